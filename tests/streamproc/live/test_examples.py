import re
from pathlib import Path

import pytest

from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.config import live
from streamproc.config.loader import Config, resolve_config
from streamproc.config.settings import Settings
from streamproc.live.cameras import build_camera_jobs
from streamproc.store import open_store

ROOT = Path(__file__).parents[3]
PAGES = {name: (ROOT / "docs" / name).read_text() for name in ("configuration.md", "live.md", "alerts.md")}
EXAMPLES = {path.name: path.read_text() for path in (ROOT / "configs").iterdir()} | {
    f"{name} {index}": example
    for name, page in PAGES.items()
    for index, example in enumerate(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
}


@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_example_loads_with_its_cameras_and_watch_lists(name, tmp_path, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", EXAMPLES[name]):
        monkeypatch.setenv(variable, "secret")
    (tmp_path / "example.yaml").write_text(EXAMPLES[name])
    config = resolve_config(tmp_path / "example.yaml")
    if config.cameras:
        assert [job.camera for job in build_camera_jobs([], config)] == list(config.cameras)
    with open_store(tmp_path / "index", create=True) as store:
        watchlists = WatchListRegistry(store, config.watchlists, config.cameras).list_watchlists()
    assert [watchlist.name for watchlist in watchlists if watchlist.matcher] == sorted(config.watchlists)


@pytest.mark.parametrize(
    ("section", "page", "prefix"),
    [
        (Config, "configuration.md", ""),
        (live.Camera, "live.md", ""),
        (live.Recording, "live.md", "record."),
        (live.Retention, "live.md", "retention."),
        (live.WatchListDefinition, "alerts.md", ""),
        (live.Webhook, "alerts.md", ""),
        (live.Mqtt, "alerts.md", ""),
    ],
)
def test_each_key_has_a_row_in_the_manual(section, page, prefix):
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", PAGES[page], re.MULTILINE))
    keys = section.model_fields.keys() - (Settings.model_fields if section is live.Camera else set())
    assert {prefix + key for key in keys} <= set(re.findall(r"`([\w.]+)`", first_cells))
