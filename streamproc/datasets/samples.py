"""Reads a data directory, KIND/SET/SPLIT/NAME.EXT, as labeled samples. docs/training.md gives the layout."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from streamproc.datasets.labels import BOX_COLUMNS, LABEL_VALUES, Labels, TableRow, read_table
from streamproc.errors import UsageError
from streamproc.media.image_file import IMAGE_SUFFIXES, read_image
from streamproc_segmenter import alignment

KINDS = "heads", "masks", "attributes", "scenes"
TABLE_NAMES = "boxes.csv", "clothing.csv", "labels.csv"
HELD_OUT_MODULUS = 16
OBJECT_SETS = {"horses"}  # the IMI reproduction's set, which shares the data directory but shows no people
BODY_LABEL = 4  # in a mask file; it is read as background


@dataclass
class LabeledSample:
    """One image. A scene shows any number of heads; any other sample shows one subject."""

    path: Path
    kind: str  # one of KINDS
    set_name: str
    person: str = ""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # every head under heads/, else the subject's
    labels: Labels = field(default_factory=dict)  # of the subject
    labeled_heads: list[LabeledSample] = field(default_factory=list)  # of a scene, with one box each

    @property
    def is_scene(self) -> bool:
        return self.kind in ("heads", "scenes")

    @property
    def is_held_out(self) -> bool:
        """Whether this training sample is reserved for calibration and validation."""
        return zlib.crc32((self.person or self.path.stem).encode()) % HELD_OUT_MODULUS == 0

    @cached_property
    def image(self) -> np.ndarray:
        return read_image(self.path)

    @cached_property
    def mask(self) -> np.ndarray | None:
        return read_mask(self.path, self.image.shape[:2]) if self.kind == "masks" else None

    def get_label(self, field: str) -> str | None:
        """Return the label of `field`, or None if it has none or accepts several values."""
        values = self.labels.get(field, frozenset())
        return min(values) if len(values) == 1 else None

    def crop_mask(self, window: np.ndarray, side_px: int) -> np.ndarray:
        """Resample the mask over the square `window` (x1, y1, x2, y2) to (side_px, side_px)."""
        assert self.mask is not None
        longest_px = max(self.mask.shape)
        square = np.pad(self.mask % BODY_LABEL, [(0, longest_px - length) for length in self.mask.shape])
        return alignment.resample_to_window(square, np.array([0, 0, longest_px, longest_px]), window, side_px)


type SampleSets = dict[str, list[LabeledSample]]  # by "KIND/SET"


def read_mask(image_path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Read the labels of the image at `image_path`, whose (height, width) is `shape`."""
    path = image_path.with_suffix(".png")
    if not path.exists():
        raise UsageError(f"{image_path} has no mask; add {path.name}")
    mask = np.asarray(Image.open(path))
    if mask.shape != shape or mask.max() > BODY_LABEL:
        raise UsageError(f"{path} must be the size of its image, with one channel of labels 0 to {BODY_LABEL}")
    return mask


def list_mask_labels(samples: Iterable[LabeledSample]) -> set[int]:
    """Return the labels that occur in the masks of `samples`. Some sets annotate only hair."""
    return {int(label) for sample in samples if sample.mask is not None for label in np.unique(sample.mask)}


def select_partition(sets: SampleSets, *, held_out: bool) -> SampleSets:
    """Return the held-out samples of `sets`, or the others. Empty sets are dropped."""
    partition = {name: [s for s in samples if s.is_held_out == held_out] for name, samples in sets.items()}
    return {name: samples for name, samples in partition.items() if samples}


def read_sets(
    data_directory: Path, split: str, labels_directory: Path | None = None, skip: Collection[str] = ()
) -> SampleSets:
    """Read every set that has `split` and is not named in `skip`. The split "held-out" is a partition of "train"."""
    if split == "held-out":
        return select_partition(read_sets(data_directory, "train", labels_directory, skip), held_out=True)
    excluded = OBJECT_SETS.union(skip)
    directories = [path.parent for kind in KINDS for path in sorted(data_directory.glob(f"{kind}/*/{split}"))]
    names = [path.relative_to(data_directory).as_posix() for path in directories if path.name not in excluded]
    return {name: samples for name in names if (samples := read_split(data_directory, name, split, labels_directory))}


def read_split(
    data_directory: Path, name: str, split: str, labels_directory: Path | None = None
) -> list[LabeledSample]:
    """Read one split of a set such as "masks/lfw". Tables under `labels_directory` override the set's own."""
    kind, set_name = name.split("/")
    directory = data_directory / name / split
    suffixes = IMAGE_SUFFIXES - {".png"} if kind == "masks" else IMAGE_SUFFIXES
    paths = sorted(path for path in directory.glob("[!.]*") if path.suffix.lower() in suffixes)
    samples = {path.name.lower(): LabeledSample(path, kind, set_name) for path in paths}
    for root in filter(None, [data_directory, labels_directory]):
        tables = sorted((root / name / split).glob("*.csv", case_sensitive=False))
        for table in (path for path in tables if path.name.lower() in TABLE_NAMES):
            for row in read_table(table, ["file"]):
                if row.cells.keys().isdisjoint([*LABEL_VALUES, *BOX_COLUMNS]):
                    raise UsageError(f"{table}: the first row must name a box or a label; got {', '.join(row.cells)}")
                if sample := samples.get(row.cells["file"].lower()):
                    _apply_row(row, sample, is_box_table=table.name.lower() == "boxes.csv")
                elif root is data_directory:
                    raise UsageError(f"{row.location}: no image {row.cells['file']!r} in {directory}")
    return list(samples.values())


def _apply_row(row: TableRow, sample: LabeledSample, *, is_box_table: bool) -> None:
    box, labels = row.parse_box(), row.parse_labels()
    boxes = np.array([box]) if box and min(box[2] - box[0], box[3] - box[1]) >= 1 else None
    if not sample.is_scene:
        sample.boxes = sample.boxes if boxes is None else boxes
        sample.labels |= labels
        sample.person = row.cells.get("person") or sample.person
    elif boxes is not None:
        if labels:
            head = LabeledSample(sample.path, "attributes", sample.set_name, boxes=boxes, labels=labels)
            sample.labeled_heads.append(head)
        if is_box_table:
            sample.boxes = np.vstack([sample.boxes, boxes])
