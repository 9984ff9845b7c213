"""The event socket, and the subscriber that the manual shows."""

import re
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import zmq

from streamproc.live.events import Event, publish_events
from streamproc.search.searcher import Searcher
from streamproc.server.zeromq.server import serve_zeromq
from streamproc.server.zeromq.sockets import bind_socket
from tests.support.camera_servers import wait_until
from tests.support.factories import make_stored_track

DOCS = Path(__file__).parents[3] / "docs"


class PowerLossRelay:
    """A TCP relay whose connections can fall silent without closing, as those of a server that loses power do."""

    def __init__(self, endpoint):
        self._target_port = int(endpoint.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._silenced = [], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_power(self):
        self._silenced.update(self._sockets)

    def close(self):
        for open_socket in self._listener, *self._sockets:
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
            open_socket.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._target_port))
                self._sockets += pair
                for ends in pair, pair[::-1]:
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, destination):
        with suppress(OSError):
            while (data := source.recv(65536)) and source not in self._silenced:
                destination.sendall(data)


def test_subscriber_that_never_reads_misses_events_and_blocks_nothing():
    with bind_socket(zmq.PUB, "tcp://127.0.0.1:*") as publisher, zmq.Context.instance().socket(zmq.SUB) as subscriber:
        subscriber.subscribe("")
        subscriber.connect(publisher.endpoint)
        wait_until(lambda: publish_events(publisher, [Event("hello", {})]) or subscriber.poll(0))
        publish_events(publisher, [Event("alert/a", {"padding": "x" * 10_000})] * 10_000)
        received_count = sum(1 for _ in iter(lambda: subscriber.poll(300) and subscriber.recv_multipart(), 0))
    assert 0 < received_count < 10_000


def run_example(page, endpoints, output_path):
    [program] = re.findall(r"```python\n(import (?:zmq|time)\n.*?)```", (DOCS / page).read_text(), re.DOTALL)
    for documented, actual in endpoints.items():
        program = program.replace(documented, actual)
    with output_path.open("w") as output:
        return subprocess.Popen([sys.executable, "-uc", program], stdout=output)


def test_documented_subscriber_reconnects_after_the_server_loses_power(tmp_path):
    output_path = tmp_path / "output"
    with bind_socket(zmq.PUB, "tcp://127.0.0.1:*") as publisher, closing(PowerLossRelay(publisher.endpoint)) as relay:

        def is_received(topic):
            publish_events(publisher, [Event(topic, {"id": "t1"})])
            return topic in output_path.read_text()

        with run_example("live.md", {"tcp://127.0.0.1:5556": relay.endpoint}, output_path) as process:
            try:
                wait_until(lambda: is_received("alert/before"))
                relay.cut_power()
                wait_until(lambda: is_received("alert/after"))
            finally:
                process.kill()


def test_documented_poller_receives_each_alert_once(simulate, tmp_path):
    service, output_path = simulate(blond="blond hair"), tmp_path / "output"
    service.show("door", make_stored_track("t1", color="blond"))
    with (
        Searcher(tmp_path) as searcher,
        serve_zeromq(searcher, "tcp://127.0.0.1:*") as endpoint,
        run_example("alerts.md", {"tcp://127.0.0.1:5555": endpoint}, output_path) as process,
    ):
        try:
            wait_until(output_path.read_text)
            service.show("yard", make_stored_track("t2", color="blond"))
            wait_until(lambda: "yard" in output_path.read_text())
        finally:
            process.kill()
    assert output_path.read_text().splitlines() == ["blond door t1", "blond yard t2"]
