import hashlib
import json
import shutil
import stat
import zipfile
from importlib.metadata import version
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from streamproc.cases.api import add_to_case, report_case
from streamproc.errors import UsageError
from streamproc.store import open_store
from streamproc_retrieval.records import Source
from tests.support import browser, clips
from tests.support.factories import NINE, make_image, make_live_source, make_stored_track

NAME = "Theft <script>document.title = 'x'</script> 12/3"
NOTE = "<img src=x> café & {{ 1 + 1 }}"


def hash_bytes(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """An index whose case has a track of a recording and, 60 s after its end, a live track without footage."""
    directory = tmp_path_factory.mktemp("case")
    video = clips.write_clip(directory / "gate.mp4", 3)
    source = Source(
        "a", "hall", "gate.mp4", str(video), NINE, video.stat().st_size, hash_bytes(video.read_bytes()), 3, True
    )
    images = {"thumbnail": make_image("brown"), "context": make_image("gray", size=(640, 360))}
    path = [[1, 600, 300, 900, 700], [2, 700, 300, 1000, 700]]
    with open_store(directory / "index", create=True) as store:
        store.put_source(source, [make_stored_track("recorded", path=path, upper_color="red", images=images)])
        store.put_source(make_live_source("b", NINE.timestamp()), [make_stored_track("live", 62.0, images=images)])
    add_to_case(NAME, ["live", "recorded"], note=NOTE, db=directory / "index")
    return directory / "index"


@pytest.fixture(scope="module")
def report(db):
    return report_case(NAME, db.parent / "report", db=db)


def test_manifest_lists_the_hash_of_every_file_and_source(report):
    manifest = json.loads((report / "manifest.json").read_text())
    hashes = {str(path.relative_to(report)): hash_bytes(path.read_bytes()) for path in report.rglob("*.*")}
    assert dict(line.split()[::-1] for line in (report / "SHA256SUMS").read_text().splitlines()) == hashes
    del hashes["manifest.json"]
    assert {file["path"]: file["sha256"] for file in manifest["files"]} == hashes
    assert (manifest["version"], manifest["case"]["name"]) == (version("streamproc"), NAME)
    recorded, live = manifest["tracks"]
    assert recorded["source_sha256"] == hash_bytes((report.parent / "gate.mp4").read_bytes())
    assert (recorded["started_at"], recorded["note"]) == ("2026-01-05T09:00:01.000+01:00", NOTE)
    assert "live camera" in live["no_clip"]
    assert stat.S_IMODE(report.stat().st_mode) == 0o700


@pytest.mark.parametrize("stem", ["recorded/frame", "live/context"])
def test_marked_image_differs_from_the_unmarked_one_by_an_outline(report, stem):
    unmarked, marked = (
        np.asarray(Image.open(report / f"tracks/{stem}{suffix}.jpg"), int) for suffix in ("", ".marked")
    )
    assert 0 < (abs(marked - unmarked).max(-1) > 60).mean() < 0.05


def test_timeline_shows_text_as_text_and_loads_its_media_offline(report):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with browser.launch_chromium() as chromium:
        page = chromium.new_page(offline=True)
        page.goto((report / "report.html").as_uri())
        page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.duration > 1)")
        assert page.locator("video").count() == 2
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 8
        assert page.inner_text("h1") == NAME
        assert page.locator("section .note").all_inner_texts() == [NOTE, NOTE]
        assert page.locator("tbody td:nth-child(5)").all_inner_texts() == ["", "0:01:00"]
        assert "upper clothing color: red (90%)" in page.inner_text("#track-1")


def test_zip_holds_the_same_files_as_the_directory(cli, db, report, tmp_path):
    result = cli("case", "report", NAME, "--out", tmp_path / "case.zip", "--db", db)
    assert result.stdout == f"{tmp_path / 'case.zip'}\n"
    with zipfile.ZipFile(tmp_path / "case.zip") as archive:
        assert set(archive.namelist()) == {
            str(path.relative_to(report)) for path in report.rglob("*") if path.is_file()
        }
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.iterdir()] == [("case.zip", 0o600)]


def test_report_fills_an_empty_directory_but_replaces_nothing(db, tmp_path):
    report_case(NAME, tmp_path, db=db)
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "manifest.json", "SHA256SUMS", "tracks"}
    for existing_path in tmp_path, tmp_path / "report.html":
        with pytest.raises(UsageError, match="already exists"):
            report_case(NAME, existing_path, db=db)


def test_interrupted_report_leaves_no_file(db, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        report_case(NAME, tmp_path / "report", db=db, on_progress=Mock(side_effect=KeyboardInterrupt))
    assert list(tmp_path.iterdir()) == []
