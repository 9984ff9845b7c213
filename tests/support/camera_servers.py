"""Cameras on loopback: a real RTSP server with publishers, and an HTTP camera."""

import base64
import contextlib
import hashlib
import itertools
import json
import socket
import subprocess
import threading
import time
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

from streamproc.analysis.track_images import encode_jpeg
from tests.support.clips import FPS, render_frames

UNUSED_MEDIAMTX_SERVERS = "rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, timeout_s=120):
    """Return the first true value of `condition()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"the condition is still false after {timeout_s} s"
        time.sleep(0.1)
    return value


class RtspServer:
    """MediaMTX. Anyone may publish over TCP.

    Args:
        password: If given, only the user `admin` may read.
        digest: Whether readers must use digest authentication.
        udp: Whether readers may use UDP.
        tls: A certificate from `create_certificate`, to serve rtsps:// too.
        paths: More entries for MediaMTX's `paths`.
    """

    def __init__(self, directory, password=None, *, digest=False, udp=False, tls=None, paths=None):
        self.port, self.tls_port = find_free_port(), find_free_port()
        reader = {"user": "any"}
        if password:  # MediaMTX accepts few symbols in a plain password, and digest authentication needs a plain one
            hashed = f"sha256:{base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()}"
            reader = {"user": "admin", "pass": password if digest else hashed}
        options = dict.fromkeys(UNUSED_MEDIAMTX_SERVERS, False) | {
            "logLevel": "error",
            "readTimeout": "10m",  # a frozen publisher stays connected
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp", "udp"] if udp else ["tcp"],
            "rtspAuthMethods": ["digest" if digest else "basic"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}, **(paths or {})},
        }
        if udp:
            rtp_port = find_free_port() & ~1  # RTP needs an even port, and RTCP the next one
            options |= {"rtpAddress": f"127.0.0.1:{rtp_port}", "rtcpAddress": f"127.0.0.1:{rtp_port + 1}"}
        if tls:
            options |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            options |= {"rtspServerCert": str(tls), "rtspServerKey": str(tls.with_suffix(".key"))}
        self._config_path = directory / f"mediamtx-{self.port}.yml"
        self._config_path.write_text(json.dumps(options))
        self.start()

    def make_url(self, path, userinfo="", tls=False):
        return f"{'rtsps' if tls else 'rtsp'}://{userinfo}127.0.0.1:{self.tls_port if tls else self.port}/{path}"

    def start(self):
        command = ["mediamtx", self._config_path]
        self._process = subprocess.Popen(command, cwd=self._config_path.parent, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def close(self):
        self._process.kill()
        self._process.wait()


class Publisher:
    """Sends a clip's packets in a loop in real time, and reconnects as a camera would.

    It starts at the packet `first_packet`. Assigning `clip` takes effect in the next loop, and while `is_frozen` it
    stays connected but sends nothing.
    """

    def __init__(self, url, clip, first_packet=0):
        self.url, self.clip, self.is_frozen = url, clip, False
        self._first_packet = first_packet
        self.start()

    def start(self):
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.wait(0.2):
            with contextlib.suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
                self._send_packets(out)

    def _send_packets(self, output):
        with av.open(self.clip) as clip:
            stream = output.add_stream_from_template(clip.streams.video[0])
        started_s, offset_s = time.monotonic(), Fraction()
        while True:
            with av.open(self.clip) as clip:
                packets = [packet for packet in clip.demux(video=0) if packet.size]
                first_dts, time_base = packets[0].dts, packets[0].time_base
                duration_s = len(packets) * (packets[1].dts - first_dts) * time_base
            if not offset_s and (skipped_count := self._first_packet % len(packets)):
                started_s -= duration_s * skipped_count / len(packets)
                packets = packets[skipped_count:]
            shift = round(offset_s / time_base) - first_dts
            for packet in packets:
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                if self._stop.wait(max(0, started_s + packet.dts * time_base - time.monotonic())):
                    return
                if not self.is_frozen:
                    packet.stream = stream
                    output.mux(packet)
            offset_s += duration_s


class HttpCameraServer(ThreadingHTTPServer):
    """Shows `walks` in a loop of `seconds`: as MJPEG at /video.cgi, and as single images at /snapshot.jpg.

    With a `password`, only the user `admin` may read. The stream has one image every `interval_s`.
    """

    def __init__(self, walks, seconds=5, password=None, interval_s=1 / FPS):
        self.images = [encode_jpeg(rgb, 85) for rgb in render_frames(seconds, walks)]
        self.authorization = password and f"Basic {base64.b64encode(f'admin:{password}'.encode()).decode()}"
        self.interval_s = interval_s
        super().__init__(("127.0.0.1", 0), HttpCameraHandler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def make_url(self, userinfo="", path="video.cgi"):
        return f"http://{userinfo}127.0.0.1:{self.server_port}/{path}"

    def close(self):
        self.shutdown()
        self.server_close()


class QuietRequestHandler(BaseHTTPRequestHandler):
    """A request handler that writes no access log."""

    def send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class HttpCameraHandler(QuietRequestHandler):
    def do_GET(self):
        images = self.server.images
        with contextlib.suppress(OSError):
            if self.headers["Authorization"] != self.server.authorization:
                self.send_headers(401, {"WWW-Authenticate": 'Basic realm="camera"'})
            elif self.path == "/snapshot.jpg":
                self.send_headers(200, {"Content-Type": "image/jpeg"})
                self.wfile.write(images[int(time.monotonic() * FPS) % len(images)])
            else:
                self.send_headers(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                for image in itertools.cycle(images):
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}\r\n\r\n"
                    self.wfile.write(head.encode() + image + b"\r\n")
                    time.sleep(self.server.interval_s)
