"""The real `streamproc watch`, with an HTTP client and a subscriber to all its events."""

import json
import re
import subprocess
import sys
import threading
import time

import httpx
import zmq

import streamproc
from streamproc.server.zeromq.sockets import connect_socket
from tests.support.camera_servers import find_free_port, wait_until


class WatchProcess:
    """The index is `db`, or in `directory`.

    `keys` are the subscriber's CURVE keys, `prefix` precedes the command, and `options` go to Popen.
    """

    def __init__(self, directory, *arguments, config=None, keys=(), db=None, prefix=(), **options):
        self.db, self._log_path = db or directory / "index", directory / "watch.log"
        self.bind, self.events_endpoint = (f"tcp://127.0.0.1:{find_free_port()}" for _ in range(2))
        http_address = f"127.0.0.1:{find_free_port()}"
        self.http = httpx.Client(base_url=f"http://{http_address}/", trust_env=False, timeout=60)
        if config:
            (directory / "site.yaml").write_text(json.dumps(config))
            arguments += "--config", directory / "site.yaml"
        arguments += "--db", self.db, "--bind", self.bind, "--events", self.events_endpoint, "--http", http_address
        self.events = []  # (topic, record); each record gains `received_at`
        with self._log_path.open("w") as log:
            command = [*prefix, sys.executable, "-m", "streamproc", "watch", *map(str, arguments), "--debug"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
        self._listener = threading.Thread(target=self._receive_events, args=keys)
        self._listener.start()

    def read_log(self):
        return self._log_path.read_text()

    def wait_for_log(self, text):
        wait_until(lambda: text in self.read_log() or self._assert_running())

    def get_events(self, topic, since=0.0, **fields):
        """Return the records of `topic` that were received after the POSIX time `since` and contain `fields`."""
        records = [record for name, record in self.events if name == topic and record["received_at"] > since]
        return [record for record in records if fields.items() <= record.items()]

    def wait_for_event(self, topic, since=0.0, **fields):
        return wait_until(lambda: self.get_events(topic, since, **fields) or self._assert_running())[0]

    def get_camera_status(self, camera):
        return next(status for status in self.http.get("health").json()["cameras"] if status["camera"] == camera)

    def get_worker_pid(self, camera):
        return int(re.findall(rf"^{camera}: the worker is process (\d+)", self.read_log(), re.MULTILINE)[-1])

    def create_subscriber(self, *keys):
        socket = zmq.Context.instance().socket(zmq.SUB)
        socket.linger = 0
        socket.subscribe("")
        connect_socket(socket, self.events_endpoint, *keys)
        return socket

    def query_tracks(self, **filters):
        return streamproc.query(db=self.db, limit=0, include_stationary=True, **filters)

    def wait(self):
        """Return the exit status, after the last event is received."""
        status = self.process.wait(60)
        self._listener.join()
        return status

    def terminate(self):
        self.process.terminate()
        return self.wait()

    def close(self):
        self.process.kill()
        self.wait()
        self.http.close()

    def _assert_running(self):
        assert self._listener.is_alive(), self.read_log()

    def _receive_events(self, *keys):
        with self.create_subscriber(*keys) as socket:
            while (is_ready := socket.poll(500)) or self.process.poll() is None:
                if is_ready:
                    topic, body = socket.recv_multipart()
                    self.events.append((topic.decode(), json.loads(body) | {"received_at": time.time()}))
