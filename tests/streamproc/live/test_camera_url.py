from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamproc.config.live import Camera
from streamproc.config.loader import Config
from streamproc.errors import UsageError
from streamproc.live.camera_url import CameraUrl
from streamproc.live.cameras import build_camera_jobs

LOCATION = "127.0.0.1:8554/lobby"


def decode_credentials(camera_url):
    """Return the credentials that FFmpeg reads from each candidate."""
    assert all(url.endswith(f"@{LOCATION}") for url in camera_url.candidates)
    return [unquote(urlsplit(url).netloc.rpartition("@")[0]) for url in camera_url.candidates]


@given(st.text("#@/%?:&=+ \\é41ab", min_size=1))
def test_any_password_works_unescaped_escaped_or_as_its_own_key(password):
    for camera in (
        Camera(url=f"rtsp://admin:{password}@{LOCATION}"),
        Camera(url=f"rtsp://admin:{quote(password, safe='')}@{LOCATION}"),
        Camera(url=f"rtsp://{LOCATION}", username="admin", password=password),
    ):
        camera_url = CameraUrl.from_camera(camera)
        assert f"admin:{password}" in decode_credentials(camera_url)
        assert camera_url.redacted == f"rtsp://{LOCATION}"


def test_password_or_the_whole_url_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SECRET", "a@b.c/#${HOME}")
    monkeypatch.setenv("WHOLE", f"rtsp://admin:x#y@{LOCATION}")
    assert decode_credentials(CameraUrl.from_camera(Camera(url=f"rtsp://admin:${{SECRET}}@{LOCATION}"))) == [
        "admin:a@b.c/#${HOME}"
    ]
    assert decode_credentials(CameraUrl.from_camera(Camera(url="${WHOLE}"))) == ["admin:x#y"]


@pytest.mark.parametrize(
    ("url", "redacted"),
    [
        ("RTSP://admin:hunter2@[::1]:554/a/b.sdp", "rtsp://[::1]:554/a/b.sdp"),
        ("http://localhost/video.cgi?user=admin&pwd=hunter2", "http://localhost/video.cgi"),
        ("rtsp://localhost/user=admin_password=hunter2_channel=3_stream=0.sdp", "rtsp://localhost?channel=3"),
        ("rtsp://localhost/live/${SECRET}", "rtsp://localhost/live"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_redacted_url_contains_no_secret(monkeypatch, url, redacted):
    monkeypatch.setenv("SECRET", "hunter2")
    [job] = build_camera_jobs([url], Config())
    assert job.url.redacted == redacted
    assert "hunter2" not in repr(job)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["rtps://admin:hunter2@localhost/a"], "source 1: expected an rtsp://"),
        (["0", "admin:hunter2@localhost/a"], "source 2: expected an rtsp://"),
        (["clip.mp4"], "use `streamproc index`"),
        (["rtsp://admin:hunter2/a"], "no valid host and port"),
        (["rtsp://admin:hunter2@127.0.0.1/live@main"], "write every other @ as %40"),
        (["rtsp://admin:${NOT_SET}@localhost"], "NOT_SET is not set"),
        (["rtsp://a:hunter2@localhost/a", "rtsp://localhost/a"], "two cameras are called localhost/a"),
        ([], "no camera to watch"),
    ],
)
def test_invalid_source_is_refused_without_quoting_it(sources, message):
    with pytest.raises(UsageError) as raised:
        build_camera_jobs(sources, Config())
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_sources_select_from_the_configuration_or_add_to_it():
    config = Config(fps=2, cameras={"a": {"url": "0", "fps": 3}, "b": "1"})

    def list_jobs(*sources):
        return [(job.camera, job.url.redacted, job.settings.fps) for job in build_camera_jobs(sources, config)]

    assert list_jobs() == [("a", "0", 3), ("b", "1", 2)]
    assert list_jobs("a", "side door=2", "rtsp://localhost/c?channel=1") == [
        ("a", "0", 3),
        ("side door", "2", 2),
        ("localhost/c?channel=1", "rtsp://localhost/c?channel=1", 2),
    ]
