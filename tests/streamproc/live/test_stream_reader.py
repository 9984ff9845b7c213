"""Reading real RTSP and HTTP cameras."""

import socket

import numpy as np
import pytest

from streamproc.config.loader import Config
from streamproc.live.cameras import build_camera_jobs
from streamproc.live.reasons import DisconnectReason
from streamproc.live.stream_reader import ClockOffsetEstimator, ReceivedPacket, StreamReader
from streamproc.media.errors import DisconnectCause
from tests.support.camera_servers import HttpCameraServer, Publisher, wait_until
from tests.support.certificates import create_certificate
from tests.support.clips import write_clip


@pytest.fixture
def open_reader(close_on_teardown):
    def open_camera(url, **keys):
        [job] = build_camera_jobs([], Config(cameras={"camera": {"url": url, **keys}}))
        return close_on_teardown(StreamReader(job))

    return open_camera


@pytest.fixture
def start_camera(start_rtsp_server, close_on_teardown, pacing_clip):
    """Returns a server with a stream at the path `a`."""

    def start(*arguments, clip=pacing_clip, **options):
        server = start_rtsp_server(*arguments, **options)
        close_on_teardown(Publisher(server.make_url("a"), clip))
        return server

    return start


def read_item(reader):
    """Return the next packet or disconnect reason, once the publisher has connected."""

    def read():
        item = reader.read(1)
        return None if isinstance(item, DisconnectReason) and item.cause == DisconnectCause.NOT_FOUND else item

    return wait_until(read)


def assert_delivers_packets(reader, count=3):
    items = [read_item(reader) for _ in range(count)]
    assert all(isinstance(item, ReceivedPacket) for item in items), items


def test_rtsp_over_udp(start_camera, open_reader):
    assert_delivers_packets(open_reader(start_camera(udp=True).make_url("a"), transport="udp"))
    assert isinstance(read_item(open_reader(start_camera().make_url("a"), transport="udp")), DisconnectReason)


def test_rtsp_with_digest_authentication(start_camera, open_reader):
    server = start_camera("s3cr#t", digest=True)
    assert_delivers_packets(open_reader(server.make_url("a", "admin:s3cr#t@")))
    assert read_item(open_reader(server.make_url("a", "admin:wrong@"))).cause == DisconnectCause.UNAUTHORIZED


def test_rtsps_trusts_the_systems_store(start_camera, open_reader, tmp_path, monkeypatch):
    authority = create_certificate(tmp_path, "authority")
    server = start_camera(tls=create_certificate(tmp_path, "camera", "127.0.0.1", authority))
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert_delivers_packets(open_reader(server.make_url("a", tls=True)))


def test_rtsps_trusts_a_self_signed_certificate_only_if_it_is_configured(start_camera, open_reader, tmp_path):
    certificate = create_certificate(tmp_path, "factory-default")
    url = start_camera(tls=certificate).make_url("a", tls=True)
    assert_delivers_packets(open_reader(url, certificate=certificate))
    for keys in {}, {"certificate": create_certificate(tmp_path, "another")}:
        reason = read_item(open_reader(url, **keys))
        assert reason.cause == DisconnectCause.CERTIFICATE
        assert "self-signed" in reason.message


def test_proxy_variables_divert_no_camera(start_camera, open_reader, close_on_teardown, tmp_path, monkeypatch):
    proxy = close_on_teardown(socket.create_server(("127.0.0.1", 0)))
    certificate = create_certificate(tmp_path, "camera")
    server, http_camera = start_camera(tls=certificate), close_on_teardown(HttpCameraServer([], 1))
    for name in "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY":
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.setenv(name, "")
    for url in server.make_url("a"), server.make_url("a", tls=True), http_camera.make_url():
        assert_delivers_packets(open_reader(url, certificate=certificate))
    proxy.setblocking(False)
    with pytest.raises(BlockingIOError):
        proxy.accept()


def test_rtsp_redirect_on_the_same_host_keeps_the_login(start_camera, start_rtsp_server, open_reader):
    target = start_camera("secret")
    redirect = {"moved": {"source": "redirect", "sourceRedirect": target.make_url("a")}}
    assert_delivers_packets(open_reader(start_rtsp_server("secret", paths=redirect).make_url("moved", "admin:secret@")))


def test_snapshot_url_is_polled(open_reader, close_on_teardown):
    camera = close_on_teardown(HttpCameraServer([], 1, "secret"))
    assert_delivers_packets(open_reader(camera.make_url("admin:secret@", "snapshot.jpg")), 10)


def test_cameras_that_send_a_frame_every_six_seconds_stay_connected(
    start_camera, open_reader, close_on_teardown, tmp_path
):
    encoding = {"gop_size": 1, "times": lambda index: 6 * index, "options": {"tune": "zerolatency"}}
    rtsp_url = start_camera(clip=write_clip(tmp_path / "slow.ts", 1, **encoding)).make_url("a")
    http_url = close_on_teardown(HttpCameraServer([], 1, interval_s=6)).make_url()
    readers = [open_reader(rtsp_url), open_reader(http_url)]
    readers[1].read(0)  # connects
    for reader in readers:
        assert_delivers_packets(reader, 4)
        assert reader.frame_interval_s == pytest.approx(6, abs=1)


def test_clock_offset_removes_jitter_and_follows_drift():
    estimator, delays_s = ClockOffsetEstimator(), np.random.default_rng(0).exponential(0.05, 30_000)
    true_s = np.arange(30_000) / 25
    camera_s = 7000 + true_s * 0.999
    local_s = camera_s + list(map(estimator.update, camera_s, true_s + delays_s, strict=True))
    assert np.abs(local_s - true_s)[50:].max() < 0.02
