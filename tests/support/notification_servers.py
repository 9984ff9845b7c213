"""Receivers of notifications on loopback: a webhook endpoint, and a real Mosquitto with a subscriber."""

import getpass
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.camera_servers import find_free_port, is_listening, wait_until

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
MQTT_USERNAME, MQTT_PASSWORD = "hub", "mqtt-s3cret"


class WebhookReceiver(ThreadingHTTPServer):
    """Answers each POST with `status`. `alerts` has the accepted bodies, and `requests` every path and its headers."""

    def __init__(self, status=200, port=0):
        self.status, self.alerts, self.requests = status, [], []
        super().__init__(("127.0.0.1", port), WebhookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def list_track_ids(self):
        return [alert["track"]["id"] for alert in self.alerts]

    def close(self):
        self.shutdown()
        self.server_close()


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        alert, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.requests.append((self.path, self.headers))
        self.send_response(status)
        self.end_headers()
        if status == 200:
            self.server.alerts.append(alert)

    def log_message(self, *_):
        pass


class MqttBroker:
    """Requires MQTT_USERNAME and MQTT_PASSWORD. Subscribers' sessions and their messages survive a restart."""

    def __init__(self, directory, tls=None):
        self.port, self.tls_port = find_free_port(), find_free_port()
        password_path = directory / "mosquitto.passwords"
        subprocess.run(["mosquitto_passwd", "-c", "-b", password_path, MQTT_USERNAME, MQTT_PASSWORD], check=True)
        lines = [f"user {getpass.getuser()}", f"password_file {password_path}", "log_dest none"]
        lines += ["persistence true", f"persistence_location {directory}/", f"listener {self.port} 127.0.0.1"]
        if tls:
            lines += [f"listener {self.tls_port} 127.0.0.1", f"certfile {tls}", f"keyfile {tls.with_suffix('.key')}"]
        self._config_path = directory / "mosquitto.conf"
        self._config_path.write_text("\n".join(lines) + "\n")
        self.start()

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config_path])
        wait_until(lambda: is_listening(self.port))

    def close(self):
        self._process.terminate()
        self._process.wait()


class MqttSubscriber:
    """Receives every topic."""

    def __init__(self, broker, name="subscriber"):
        self.messages = []
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        self._client.username_pw_set(MQTT_USERNAME, MQTT_PASSWORD)
        self._client.on_message = lambda _client, _userdata, message: self.messages.append(message)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.reconnect_delay_set(1, 1)
        self._client.connect("127.0.0.1", broker.port)
        self._client.subscribe("#", 1)
        self._client.loop_start()
        wait_until(subscribed.is_set)

    def list_payloads(self, topic):
        return [message.payload for message in self.messages if message.topic == topic]

    def wait_for_payload(self, topic, expected=None):
        """Wait until the topic's latest payload is `expected`, or by default not empty, and return it."""

        def is_ready():
            payloads = self.list_payloads(topic)
            return payloads and (payloads[-1] if expected is None else payloads[-1] == expected)

        wait_until(is_ready)
        return self.list_payloads(topic)[-1]

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
