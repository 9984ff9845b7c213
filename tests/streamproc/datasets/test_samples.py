import pytest
from PIL import Image

from streamproc.datasets.samples import read_sets
from streamproc.errors import UsageError


def write_set(directory, table, image_names=()):
    directory.mkdir(parents=True)
    (directory / "labels.csv").write_text(table)
    for name in image_names:
        Image.new("RGB", (8, 8)).save(directory / name)


def test_the_labels_directory_overrides_cells_and_may_name_absent_images(tmp_path):
    write_set(tmp_path / "data/attributes/a/train", "file,color,length\n1.jpg,black,long", ["1.jpg"])
    write_set(tmp_path / "labels/attributes/a/train", "file,color,length\n1.jpg,red,\n2.jpg,gray,")
    [sample] = read_sets(tmp_path / "data", "train", tmp_path / "labels")["attributes/a"]
    assert sample.labels == {"color": {"red"}, "length": {"long"}}


def test_the_rows_of_a_scene_label_single_heads(tmp_path):
    write_set(tmp_path / "scenes/a/train", "file,x1,y1,x2,y2,head\n1.jpg,0,0,4,4,1\n1.jpg,4,4,8,8,0", ["1.jpg"])
    [scene] = read_sets(tmp_path, "train")["scenes/a"]
    assert [head.get_label("head") for head in scene.labeled_heads] == ["yes", "no"]
    assert len(scene.boxes) == 0


def test_a_person_is_held_out_with_all_images(tmp_path):
    people = {f"{person}-{view}.jpg": person for person in range(64) for view in range(2)}
    table = "file,person,hat\n" + "".join(f"{name},{person},0\n" for name, person in people.items())
    write_set(tmp_path / "attributes/a/train", table, people)
    held_out = [sample.person for sample in read_sets(tmp_path, "held-out")["attributes/a"]]
    assert 0 < len(held_out) == 2 * len(set(held_out)) < 32


def test_a_row_without_an_image_is_rejected(tmp_path):
    write_set(tmp_path / "attributes/a/train", "file,hat\n2.jpg,1", ["1.jpg"])
    with pytest.raises(UsageError, match=r"line 2: no image '2\.jpg'"):
        read_sets(tmp_path, "train")
