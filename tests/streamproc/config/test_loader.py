from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamproc.config.loader import resolve_config
from streamproc.config.settings import Settings
from streamproc.errors import UsageError

VALID_YAML = """\
fps: 4
method: wang2014
cameras:
  entrée:
    url: rtsp://127.0.0.1/a
    min_head_px: 30
    zones: [[[0, 0], [1, 0], [0.5, 1]]]
  yard: rtsp://127.0.0.1/b
"""


def load_yaml(directory, content):
    file = directory / "site.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return resolve_config(file)


def test_flags_override_the_camera_which_overrides_the_top_level(tmp_path):
    config = load_yaml(tmp_path, VALID_YAML + "min_head_px: 50")
    assert (
        config.resolve_settings()
        == config.resolve_settings("yard")
        == Settings(fps=4, method="wang2014", min_head_px=50)
    )
    assert config.resolve_settings("entrée", method="lee2008-cut", detector=None) == Settings(
        fps=4, method="lee2008-cut", min_head_px=30, zones=[[(0, 0), (1, 0), (0.5, 1)]]
    )


def test_flag_overrides_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    monkeypatch.delenv("STREAMPROC_DB", raising=False)
    assert load_yaml(tmp_path, "db: from-file").db == tmp_path / "from-file"
    monkeypatch.setenv("STREAMPROC_DB", "/from-environment")
    assert resolve_config(tmp_path / "site.yaml", db=None).db == Path("/from-environment")
    assert resolve_config(tmp_path / "site.yaml", db="from-flag").db == Path("from-flag")


def test_rotation_and_servers_are_read(tmp_path):
    config = load_yaml(
        tmp_path, "rotate: 270\nservers: ['tcp://127.0.0.1:1', {endpoint: 'ipc://b', key: b.key_secret}]"
    )
    assert config.resolve_settings().rotate == 270
    assert [(server.endpoint, server.key) for server in config.servers] == [
        ("tcp://127.0.0.1:1", None),
        ("ipc://b", tmp_path / "b.key_secret"),
    ]


def test_no_file_and_an_empty_file_give_the_defaults(tmp_path):
    assert (
        resolve_config(None).resolve_settings()
        == load_yaml(tmp_path, "# nothing yet\n").resolve_settings()
        == Settings()
    )


@pytest.mark.parametrize(
    "saved",
    [
        VALID_YAML.encode("utf-8-sig"),
        VALID_YAML.encode("utf-16"),
        VALID_YAML.replace("\n", "\r\n"),
        VALID_YAML.replace("\n", "  \n\n").rstrip(),
        VALID_YAML.replace("fps", "FPS").replace("wang", "Wang").replace("url", "Url").replace("_head_", "-head-"),
        VALID_YAML.replace("4\n", "'4'\n", 1) + "retention:\nwatchlists:\n# caf\xe9\xa0!",
        "---\n" + VALID_YAML.replace("    min_head_px: 30", "    <<: {min_head_px: 30}"),
    ],
)
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, saved):
    assert load_yaml(tmp_path, saved) == load_yaml(tmp_path, VALID_YAML)


def test_names_and_passwords_stay_as_typed(tmp_path):
    cameras = load_yaml(tmp_path, "cameras:\n  no: {url: 0, password: 0123}\n  01: {url: 1, password: 1e3}").cameras
    assert [(name, camera.password) for name, camera in cameras.items()] == [("no", "0123"), ("01", "1e3")]


def test_paths_are_relative_to_the_file(tmp_path):
    config = load_yaml(tmp_path, "db: people\nkey: ~/server.key_secret\nclients: [/etc/keys]")
    assert config.db == tmp_path / "people"
    assert (config.key, config.clients) == (Path.home() / "server.key_secret", [Path("/etc/keys")])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            VALID_YAML.replace("min_head_px", "min_head"),
            "cameras.entrée.min_head: unknown key; did you mean min_head_px?",
        ),
        ("retention: {weeks: 2}", "retention.weeks: unknown key; use one of days, gigabytes"),
        (VALID_YAML.replace("30", "3"), "cameras.entrée.min_head_px: should be greater than or equal to 10"),
        (VALID_YAML.replace("0.5", "640"), "cameras.entrée.zones.0.2.0: expected a list of polygons"),
        ("fps: 2,5", "fps: should be a number such as 2.5"),
        ("retention: {days: nan}", "retention.days: should be a finite number"),
        ("detector: yolo", "detector: should be 'head' or 'mediapipe'"),
        ("cameras:\n  a: {fps: 2}", "cameras.a.url: is missing"),
        ("cameras:\n  - name: a", "cameras: expected one `name: ...` entry each"),
        (VALID_YAML + "  yard: rtsp://127.0.0.1/c", "line 9: this key is given twice"),
        ("fps: 2\nFPS: 3", "fps is given twice"),
        (VALID_YAML.replace("  yard", "\tyard"), "line 8: YAML allows no tabs"),
        (VALID_YAML.replace("method: ", "method:\xa0"), "line 2: it has a no-break space"),
        (f"```yaml\n{VALID_YAML}```", "line 1: it starts with a backtick"),
        (VALID_YAML.encode("cp1252"), "save it as UTF-8"),
        ("just some words", "expected `key: value` lines"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 2**21, "at most 1 MiB", id="large"),
    ],
)
def test_error_names_its_key_or_line_and_the_remedy(tmp_path, content, message):
    with pytest.raises(UsageError, match=r"site\.yaml") as error:
        load_yaml(tmp_path, content)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "line",
    [
        *(f"password: {symbol}hunter2" for symbol in "@%*!&#'\"[{|`"),
        "password:hunter2",
        "password:hunter2: x",
        "pasword: hunter2",
        "password: a: hunter2",
        "password: [hunter2]",
        "fps: rtsp://admin:hunter2@127.0.0.1",
        "rtsp://admin:hunter2@127.0.0.1/a:",
    ],
)
def test_no_error_repeats_a_password(tmp_path, line):
    with pytest.raises(UsageError) as error:
        load_yaml(tmp_path, f"cameras:\n  a:\n    url: rtsp://127.0.0.1/a\n    {line}\n")
    assert "unter2" not in str(error.value)
    assert error.value.__context__ is None or error.value.__suppress_context__


@given(st.integers(0, len(VALID_YAML)), st.integers(0, 12), st.text(":-[]{},#&*!|>'\"%@ \n\ta0", max_size=4))
def test_any_typo_loads_or_gives_a_one_line_error(tmp_path_factory, position, deleted_count, inserted):
    try:
        load_yaml(
            tmp_path_factory.mktemp("config"), VALID_YAML[:position] + inserted + VALID_YAML[position + deleted_count :]
        ).resolve_settings("entrée")
    except UsageError as error:
        assert "\n" not in str(error)
