"""HTTP and HTTPS cameras. The tests of `live` cover RTSP."""

import base64
import hashlib
import http.server
import io
import socket
import ssl
import threading
from itertools import islice
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from PIL import Image

from streamproc.media.errors import DisconnectCause, StreamError
from streamproc.media.stream import open_stream
from tests.support.camera_servers import QuietRequestHandler
from tests.support.certificates import create_certificate

LOGIN = "admin:p%40ss"  # the password is p@ss


def encode_jpeg(level):
    Image.new("RGB", (64, 48), (level,) * 3).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def compute_md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class CameraHandler(QuietRequestHandler):
    """Serves /SCHEME/KIND, where SCHEME is open, basic or digest, and /redirect?URL. Frames get brighter by 10."""

    def do_GET(self):
        self.server.authorizations.append(self.headers["Authorization"])
        if self.path.startswith("/redirect?"):
            return self.send_headers(302, {"Location": self.path.removeprefix("/redirect?")})
        _, scheme, kind = self.path.split("/")
        if not self.is_authorized(scheme):
            return self.send_headers(401, {"WWW-Authenticate": f'{scheme} realm="camera", nonce="1", qop="auth"'})
        if kind == "snapshot":
            self.server.snapshot_count += 1
            self.send_headers(200, {"Content-Type": "image/jpeg"})
            self.wfile.write(encode_jpeg(10 * self.server.snapshot_count))
        elif kind == "mjpeg":
            self.send_headers(200, {"Content-Type": "multipart/x-mixed-replace; boundary=x"})
            for jpeg in map(encode_jpeg, range(10, 250, 10)):
                self.wfile.write(
                    b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
        elif kind == "page":
            self.send_headers(200, {"Content-Type": "text/html"})
            self.wfile.write(b"<p>Log in</p>")
        else:
            self.send_headers(int(kind), {})

    def is_authorized(self, scheme):
        name, _, credentials = self.headers.get("Authorization", "").partition(" ")
        if name == "Digest" == scheme.title():
            fields = parse_keqv_list(parse_http_list(credentials))
            secret, request = compute_md5("admin", "camera", "p@ss"), compute_md5("GET", self.path)
            return fields["response"] == compute_md5(secret, "1", fields["nc"], fields["cnonce"], "auth", request)
        return scheme == "open" or (name == scheme.title() and base64.b64decode(credentials) == b"admin:p@ss")


@pytest.fixture
def start_camera():
    servers = []

    def start(certificate=None):
        server = http.server.HTTPServer(("127.0.0.1", 0), CameraHandler)
        server.authorizations, server.snapshot_count = [], 0
        server.address = f"127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def read_levels(url, **options):
    with open_stream(url, **{"timeout_s": 60, "snapshot_interval_s": 0.05} | options) as video:
        return [round(frame.to_rgb().mean()) for frame in islice(video.decode_frames(), 3)]


def get_error(url, **options):
    with pytest.raises(StreamError) as caught:
        read_levels(url, **options)
    assert "p%40ss" not in str(caught.getrepr(funcargs=False, style="no"))
    return caught.value


@pytest.mark.parametrize("scheme", ["open", "basic", "digest"])
@pytest.mark.parametrize("kind", ["mjpeg", "snapshot"])
def test_stream_and_snapshot_urls_give_frames_after_a_redirect(start_camera, scheme, kind):
    assert read_levels(f"http://{LOGIN}@{start_camera().address}/redirect?/{scheme}/{kind}") == [10, 20, 30]


def test_frames_without_timestamps_get_their_arrival_times(start_camera):
    with open_stream(f"http://{start_camera().address}/open/snapshot", timeout_s=60, snapshot_interval_s=0.5) as video:
        times_s = [packet.seconds for packet in islice(video.packets, 7)]
    assert times_s[6] - times_s[3] > 0.9  # three frames at the default rate would take 0.12 s


def test_redirect_to_another_host_drops_the_login(start_camera):
    camera, other = start_camera(), start_camera()
    error = get_error(f"http://{LOGIN}@{camera.address}/redirect?http://localhost:{other.server_port}/basic/mjpeg")
    assert (error.cause, other.authorizations) == (DisconnectCause.UNAUTHORIZED, [None])


def test_proxy_variables_do_not_divert_camera_traffic(start_camera, monkeypatch):
    camera, proxy = start_camera(), start_camera()
    for name in "http_proxy", "HTTP_PROXY", "all_proxy":
        monkeypatch.setenv(name, f"http://{proxy.address}")
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    assert (read_levels(f"http://{camera.address}/open/mjpeg"), proxy.authorizations) == ([10, 20, 30], [])


def test_wrong_password_is_sent_once(start_camera):
    camera = start_camera()
    assert get_error(f"http://admin:wrong@{camera.address}/digest/mjpeg").cause == DisconnectCause.UNAUTHORIZED
    assert len(list(filter(None, camera.authorizations))) == 1


@pytest.mark.parametrize(
    ("kind", "cause"), [("403", "forbidden"), ("404", "not_found"), ("500", "other"), ("page", "not_video")]
)
def test_http_failure_has_its_cause(start_camera, kind, cause):
    assert get_error(f"http://{LOGIN}@{start_camera().address}/open/{kind}").cause == cause


@pytest.mark.parametrize("scheme", ["http", "https", "rtsp", "rtsps"])
def test_closed_port_is_refused_and_silent_server_times_out(scheme):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"{scheme}://{LOGIN}@127.0.0.1:{server.getsockname()[1]}/"
        assert get_error(url).cause == DisconnectCause.REFUSED
        server.listen()
        assert get_error(url, timeout_s=0.2).cause == DisconnectCause.TIMEOUT


def test_self_signed_certificate_is_trusted_only_if_configured(start_camera, tmp_path):
    certificate = create_certificate(tmp_path, "ipcam")
    url = f"https://{LOGIN}@{start_camera(certificate).address}/basic/mjpeg"
    assert "the TLS certificate is not trusted (self-signed certificate)" in str(get_error(url))
    assert get_error(url, certificate=create_certificate(tmp_path, "other")).cause == DisconnectCause.CERTIFICATE
    assert read_levels(url, certificate=certificate) == [10, 20, 30]


@pytest.mark.parametrize("is_system_store", [False, True])
def test_certificate_from_a_trusted_ca_must_name_the_host(start_camera, tmp_path, monkeypatch, is_system_store):
    authority = create_certificate(tmp_path, "authority")
    options = {} if is_system_store else {"certificate": authority}
    if is_system_store:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    named = start_camera(create_certificate(tmp_path, "named", "127.0.0.1", authority))
    misnamed = start_camera(create_certificate(tmp_path, "misnamed", issuer=authority))
    assert read_levels(f"https://{named.address}/open/mjpeg", **options) == [10, 20, 30]
    assert "mismatch" in str(get_error(f"https://{misnamed.address}/open/mjpeg", **options))
