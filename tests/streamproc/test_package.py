"""The installed package as a user's program and type checker see it."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import streamproc

ROOT = Path(__file__).parents[2]


def test_user_modules_named_like_the_source_directories_do_not_shadow_anything(tmp_path):
    for name in "detectors", "retrieval", "segmenter":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user module was imported')")
    (tmp_path / "main.py").write_text("from streamproc import *")
    subprocess.run([sys.executable, tmp_path / "main.py"], check=True)


def test_import_loads_no_heavy_library():
    script = "import sys, streamproc; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "streamproc" in modules
    assert not {"av", "cv2", "numpy", "pydantic"} & set(modules)


def test_misspelled_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="qeury"):
        streamproc.qeury  # noqa: B018


def test_reference_lists_exactly_the_public_names():
    reference = (ROOT / "docs" / "python.md").read_text()
    assert set(re.findall(r"^\| `(\w+)[(`]", reference, re.MULTILINE)) == set(streamproc.__all__)


def test_version_option_prints_the_installed_version(cli):
    assert cli("--version").stdout == f"streamproc {version('streamproc')}\n"
