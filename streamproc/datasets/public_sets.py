"""Adds the public training sets to a data directory, from git clones of their repositories.

usage: python -m streamproc.datasets.public_sets CLONES DATA [SET ...]

CLONES/OWNER/NAME is a clone of each GitHub repository in SOURCES. Only training images are written.
"""

import csv
import io
import random
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
from PIL import Image

from streamproc.datasets.git_snapshot import GitSnapshot
from streamproc_segmenter.attributes import CLOTHING_COLORS

SOURCES = {
    "crowdhuman": ("Jerry200404/RefCrowdHuman", "72c6f7f"),
    "upar": ("tbtl2106/CCA_Net-Pedestrian-Attribute-Recognition", "cfaf5f3"),
    "peta": ("Vladimirescu/pedestrian_attribute_recognition", "c92b3afbbf76"),
    "celeba": ("ShaharKSegal/CelebA_Samples", "2a68dac53f1a"),
    "celeba_labels": ("zgjsxx/face-property-detection-pytorch", "9baf27d6fdd8"),
    "cctv": ("seymanurakti/fight-detection-surv-dataset", "ff83b7c"),
    "night": ("Linfeng-Tang/MSRS", "5fa66e3"),
    "voc": ("Abtiotm/ObjectDetection", "d734c01"),
    "hair_types": ("KatePril/hair-classifier", "c938d07"),
    "headscarves": ("aghamohammadi94/Hijab-Detection-assignment", "0128b84"),
    "grocery": ("marcusklasson/GroceryStoreDataset", "fc80ba9"),
}
CROWDHUMAN_TEST_PERCENT = 12
PA100K_SAMPLE_COUNT = 26_000

type Cells = dict[str, str]
type OpenSource = Callable[[str], GitSnapshot]


@dataclass(frozen=True)
class TrainingImage:
    set_name: str  # "KIND/SET"
    file_name: str
    content: bytes
    cells: Cells = field(default_factory=dict)  # its row of labels.csv


def encode_webp(source: bytes | Image.Image, max_side_px: int, quality: int) -> bytes:
    image = Image.open(io.BytesIO(source)) if isinstance(source, bytes) else source
    image.thumbnail((max_side_px, max_side_px), Image.Resampling.BILINEAR, reducing_gap=1.0)
    image.convert("RGB").save(output := io.BytesIO(), "WEBP", quality=quality, method=2)
    return output.getvalue()


def format_colors(tags: set[str], prefix: str) -> str:
    """Return the cell for the clothing colors that occur in `tags` as `prefix` + "Black" and so on."""
    return "|".join(color for color in CLOTHING_COLORS if prefix + color.replace("gray", "grey").title() in tags)


def read_upar_labels(upar: GitSnapshot, prefix: str) -> dict[str, Cells]:
    """Return UPAR's labels by image path. Rows of children are dropped, and gender and age are not read."""
    header, *rows = csv.reader(upar.read_bytes("data/annotations/task1/train/gt.csv").decode().splitlines())
    labels = {}
    for path, *flags in rows:
        tags = {name for name, flag in zip(header[1:], flags, strict=True) if flag == "1"}
        if path.startswith(prefix) and "Age-Young" not in tags:
            lower_type = "shorts" if "LowerBody-Length-Short" in tags else "trousers"
            labels[path] = {
                "length": "|".join(name for name in ("bald", "short", "long") if f"Hair-Length-{name.title()}" in tags),
                "hat": str("Accessory-Hat" in tags),
                "glasses": str(not tags.isdisjoint(["Accessory-Glasses-Normal", "Accessory-Glasses-Sun"])),
                "upper_color": format_colors(tags, "UpperBody-Color-"),
                "lower_color": format_colors(tags, "LowerBody-Color-"),
                "lower_type": "skirt" if "LowerBody-Type-Skirt&Dress" in tags else lower_type,
                "backpack": str("Accessory-Backpack" in tags),
                "bag": str("Accessory-Bag" in tags),
            }
    return labels


def read_pa100k(open_source: OpenSource) -> Iterator[TrainingImage]:
    """Neighboring files show one person, so a sample that favors rare values loses little."""
    upar, rng = open_source("upar"), random.Random(0)
    labels = read_upar_labels(upar, "PA100k")
    counts = Counter((name, value) for cells in labels.values() for name in cells for value in cells[name].split("|"))

    def draw_rank(path: str) -> float:
        rarest = min(counts[name, cell.split("|")[0]] for name, cell in labels[path].items() if cell)
        return rng.expovariate(rarest**-0.5)

    for path in sorted(sorted(labels, key=draw_rank)[:PA100K_SAMPLE_COUNT]):
        yield TrainingImage("attributes/pa100k", Path(path).name, upar.read_bytes(f"data/{path}"), labels[path])


def read_market(open_source: OpenSource) -> Iterator[TrainingImage]:
    upar = open_source("upar")
    for path, cells in read_upar_labels(upar, "Market1501").items():
        name = Path(path).name
        cells["person"] = f"market-{name[:4]}"
        yield TrainingImage("attributes/market", name, upar.read_bytes(f"data/{path}"), cells)


def read_celeba(open_source: OpenSource) -> Iterator[TrainingImage]:
    """The label file covers a part of the images. A sample of the others is kept for distillation."""
    celeba, rng = open_source("celeba"), random.Random(0)
    _, header, *lines = open_source("celeba_labels").read_bytes("list_attr_celeba.txt").decode().splitlines()
    rows = {name: flags for name, *flags in map(str.split, lines)}
    for name, path in {path.split("_")[-1]: path for path in celeba.list_files("celeba_identity_samples")}.items():
        if name in rows:
            tags = {tag for tag, flag in zip(header.split(), rows[name], strict=False) if flag == "1"}
            colors = [color for color in ("black", "brown", "blond", "gray") if f"{color.title()}_Hair" in tags]
            cells = {
                "color": "|".join(colors).replace("brown", "brown|red"),  # CelebA has no red
                "length": "bald" if "Bald" in tags else "",
                "hat": str("Wearing_Hat" in tags),
                "glasses": str("Eyeglasses" in tags),
            }
            yield TrainingImage("attributes/celeba", name, celeba.read_bytes(path), cells)
        elif rng.random() < 0.06:
            yield TrainingImage("attributes/celeba", name, celeba.read_bytes(path))


def read_hair_types(open_source: OpenSource) -> Iterator[TrainingImage]:
    source = open_source("hair_types")
    for index, path in enumerate(source.list_files("data")):
        if path.lower().endswith((".jpg", ".jpeg", ".png")):
            texture = Path(path).parent.name.lower()  # hair of any texture may be tied or cropped
            cells = {"style": texture if texture == "dreadlocks" else f"{texture}|tied|cropped"}
            content = encode_webp(source.read_bytes(path), 256, 70)
            yield TrainingImage("attributes/hair_types", f"{index}.webp", content, cells)


def read_headscarves(open_source: OpenSource) -> Iterator[TrainingImage]:
    source, cells = open_source("headscarves"), {"color": "hidden", "length": "hidden", "style": "hidden", "hat": "1"}
    paths = [path for path in source.list_files("downloads") if Path(path).name.startswith("yes")]
    for index, path in enumerate(paths):
        if index % 10:  # every tenth image is reserved for testing
            content = encode_webp(source.read_bytes(path), 224, 70)
            yield TrainingImage("attributes/headscarves", f"{index}.webp", content, cells)


def read_crowdhuman(open_source: OpenSource) -> Iterator[TrainingImage]:
    source = open_source("crowdhuman")
    for path in source.list_files("images"):
        stem = Path(path).stem.replace(",", "_")
        if zlib.crc32(stem.encode()) % 100 >= CROWDHUMAN_TEST_PERCENT:
            yield TrainingImage("scenes/crowdhuman", f"{stem}.webp", encode_webp(source.read_bytes(path), 960, 60))


def read_cctv(open_source: OpenSource) -> Iterator[TrainingImage]:
    source = open_source("cctv")
    for path in source.list_files("noFight") + source.list_files("fight"):
        with av.open(io.BytesIO(source.read_bytes(path)), "r") as container:
            first_frame = next(container.decode(video=0)).to_image()
        yield TrainingImage("scenes/cctv", f"{Path(path).stem}.webp", encode_webp(first_frame, 960, 70))


def read_night(open_source: OpenSource) -> Iterator[TrainingImage]:
    source = open_source("night")
    for path in source.list_files("train/vi")[::3]:
        yield TrainingImage("scenes/night", f"{Path(path).stem}.webp", encode_webp(source.read_bytes(path), 640, 70))


def read_grocery(open_source: OpenSource) -> Iterator[TrainingImage]:
    source = open_source("grocery")
    for path in [path for path in source.list_files("dataset/train") if path.endswith(".jpg")][::6]:
        yield TrainingImage("heads/grocery", f"{Path(path).stem}.webp", encode_webp(source.read_bytes(path), 348, 65))


def read_voc(open_source: OpenSource) -> Iterator[TrainingImage]:
    """Images without a person are negatives. The detector's teacher boxes the heads of the others."""
    source, rng = open_source("voc"), random.Random(0)
    paths = source.list_files("VOCdevkit")
    images = {Path(path).stem: path for path in paths if "JPEGImages/" in path}
    for path in (path for path in paths if "Annotations/" in path and path.endswith(".xml")):
        if (stem := Path(path).stem) in images and rng.random() < 0.17:
            set_name = "scenes/voc" if b"<name>person</name>" in source.read_bytes(path) else "heads/voc-empty"
            yield TrainingImage(set_name, f"{stem}.webp", encode_webp(source.read_bytes(images[stem]), 448, 55))


def write_peta_clothing(peta: GitSnapshot, directory: Path) -> None:
    """Write clothing.csv for the PETA crops in `directory`, which are named SUBSET-PERSON-NUMBER.webp."""
    labels = {}
    for path in (path for path in peta.list_files("PETA_dataset") if path.endswith("/archive/Label.txt")):
        for key, *tags in map(str.split, peta.read_bytes(path).decode().splitlines()):
            cells = {f"{part}_color": format_colors(set(tags), f"{part}Body") for part in ("upper", "lower")}
            labels[f"{path.split('/')[1]}-{key.split('.')[0]}"] = cells | {"backpack": str("carryingBackpack" in tags)}
    names = sorted(path.name for path in directory.glob("*.webp"))
    write_table(directory / "clothing.csv", [{"file": name} | labels.get(name.rsplit("-", 1)[0], {}) for name in names])


def write_images(images: Iterable[TrainingImage], data_directory: Path) -> None:
    tables: dict[Path, list[Cells]] = {}
    for image in images:
        directory = data_directory / image.set_name / "train"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / image.file_name).write_bytes(image.content)
        if image.cells:
            tables.setdefault(directory / "labels.csv", []).append({"file": image.file_name} | image.cells)
    for path, rows in tables.items():
        write_table(path, rows)


def write_table(path: Path, rows: list[Cells]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)


READERS = {
    "pa100k": read_pa100k,
    "market": read_market,
    "celeba": read_celeba,
    "hair_types": read_hair_types,
    "headscarves": read_headscarves,
    "crowdhuman": read_crowdhuman,
    "cctv": read_cctv,
    "night": read_night,
    "grocery": read_grocery,
    "voc": read_voc,
}


def add_public_sets(clones_directory: Path, data_directory: Path, names: Iterable[str]) -> None:
    """Write the sets in `names`: keys of READERS, or "peta" for the clothing labels of the existing PETA crops."""

    def open_source(name: str) -> GitSnapshot:
        repository, commit = SOURCES[name]
        return GitSnapshot(clones_directory / repository, commit)

    for name in names:
        if name == "peta":
            write_peta_clothing(open_source(name), data_directory / "attributes/peta/train")
        else:
            write_images(READERS[name](open_source), data_directory)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= {*READERS, "peta"}:
        sys.exit(f"{__doc__}\nSET is one of: peta, {', '.join(READERS)}")
    add_public_sets(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["peta", *READERS])
