import subprocess

from PIL import Image

from streamproc.datasets import public_sets
from streamproc.datasets.samples import read_sets

ANNOTATIONS = """image,Age-Young,Hair-Length-Long,UpperBody-Color-Grey,LowerBody-Length-Short,Accessory-Bag
Market1501/0007_c1.jpg,0,1,1,1,0
Market1501/0008_c1.jpg,1,0,0,0,1
"""


def test_upar_labels_are_converted_and_children_are_dropped(tmp_path, monkeypatch):
    clone = tmp_path / "clones/owner/upar"
    for directory in "Market1501", "annotations/task1/train":
        (clone / "data" / directory).mkdir(parents=True)
    (clone / "data/annotations/task1/train/gt.csv").write_text(ANNOTATIONS)
    for name in "0007_c1.jpg", "0008_c1.jpg":
        Image.new("RGB", (8, 16)).save(clone / "data/Market1501" / name)
    for command in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m images":
        subprocess.run(["git", *command.split()], cwd=clone, check=True, capture_output=True)
    monkeypatch.setitem(public_sets.SOURCES, "upar", ("owner/upar", "HEAD"))

    public_sets.add_public_sets(tmp_path / "clones", tmp_path / "data", ["market"])

    [sample] = read_sets(tmp_path / "data", "train")["attributes/market"]
    assert (sample.person, sample.image.shape) == ("market-0007", (16, 8, 3))
    fields = "length", "upper_color", "lower_color", "lower_type", "bag"
    assert [sample.get_label(field) for field in fields] == ["long", "gray", None, "shorts", "no"]
