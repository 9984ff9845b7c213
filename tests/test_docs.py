import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_a_target(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(t, anchor) for t, anchor in targets if not t.exists() or (anchor and anchor not in list_anchors(t))] == []


def test_command_reference_is_current():
    printed = subprocess.run([sys.executable, "-m", "docs.commands"], cwd=ROOT, capture_output=True, text=True).stdout
    assert printed.split() == (ROOT / "docs" / "commands.md").read_text().split(), "run: make docs/commands.md"
