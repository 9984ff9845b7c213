import socket
import stat
from contextlib import suppress
from unittest.mock import Mock

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from streamproc.errors import UsageError
from streamproc.server.zeromq.keys import ServerKeys, generate_key_pair
from streamproc.server.zeromq.relay import FRAME_OVERHEAD_BYTES, GREETING_BYTES, MessageMeter
from streamproc.server.zeromq.sockets import MAX_BUFFERED_BYTES, bind_socket, connect_socket

ANY_PORT = "tcp://127.0.0.1:*"
TIMEOUT_MS = 60_000


@pytest.fixture
def make_client():
    with zmq.Context() as context:

        def make(endpoint, kind=zmq.DEALER, **keys):
            client = context.socket(kind)
            client.rcvtimeo, client.linger = TIMEOUT_MS, 0
            connect_socket(client, endpoint, **keys)
            clients.append(client)
            return client

        clients = []
        yield make
        context.destroy(linger=0)


@pytest.fixture
def keys(tmp_path):
    """The server's keys, and the keyword arguments of a listed client."""
    server_public, server_secret = generate_key_pair(tmp_path / "server")
    client_public, client_secret = generate_key_pair(tmp_path / "client")
    return ServerKeys(server_secret, [client_public]), {"key": client_secret, "server_key": server_public}


def receive_body(server):
    assert server.poll(TIMEOUT_MS)
    return server.recv_multipart()[1:]


def encode_message(frame_sizes):
    frames = []
    for index, size in enumerate(frame_sizes):
        has_more, is_long = index + 1 < len(frame_sizes), size > 255
        frames.append(bytes([has_more | is_long << 1]) + size.to_bytes(8 if is_long else 1) + b"\xff" * size)
    return b"".join(frames)


@given(st.lists(st.lists(st.integers(0, 600), min_size=1, max_size=5), max_size=6), st.integers(1, 300))
def test_meter_rejects_exactly_the_streams_with_an_oversized_message(messages, read_bytes):
    meter = MessageMeter(max_bytes=5000, is_encrypted=False)
    stream = bytes(GREETING_BYTES) + b"".join(map(encode_message, messages))
    try:
        for offset in range(0, len(stream), read_bytes):
            meter.count_received(stream[offset : offset + read_bytes])
        is_rejected = False
    except ConnectionAbortedError:
        is_rejected = True
    assert is_rejected == any(sum(sizes) + len(sizes) * FRAME_OVERHEAD_BYTES > 5000 for sizes in messages)


@pytest.mark.parametrize("is_encrypted", [False, True])
@pytest.mark.parametrize("frame_bytes", [0, 1 << 20])
def test_message_of_many_frames_disconnects_only_its_sender(make_client, keys, is_encrypted, frame_bytes):
    server_keys, client_keys = keys if is_encrypted else (None, {})
    frame_count = MAX_BUFFERED_BYTES // (frame_bytes + FRAME_OVERHEAD_BYTES) + 1
    with bind_socket(zmq.ROUTER, ANY_PORT, server_keys) as server:
        sender = make_client(server.endpoint, **client_keys)
        with sender.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnections:
            sender.send_multipart([bytes(frame_bytes)] * frame_count)
            assert disconnections.poll(TIMEOUT_MS)
            sender.disable_monitor()
        make_client(server.endpoint, **client_keys).send(b"next")
        assert receive_body(server) == [b"next"]


def test_ipc_socket_is_private_and_removed_on_exit(make_client, tmp_path):
    with bind_socket(zmq.ROUTER, f"ipc://{tmp_path}/s") as server:
        assert stat.S_IMODE((tmp_path / "s").stat().st_mode) == 0o600
        make_client(server.endpoint).send(b"request")
        assert receive_body(server) == [b"request"]
    assert not (tmp_path / "s").exists()


def test_ipc_does_not_replace_a_file(tmp_path):
    (tmp_path / "s").write_text("notes")
    with pytest.raises(UsageError, match="a file or a running server"), bind_socket(zmq.ROUTER, f"ipc://{tmp_path}/s"):
        pass
    assert (tmp_path / "s").read_text() == "notes"


def test_ipc_does_not_replace_a_running_server(make_client, tmp_path):
    with bind_socket(zmq.ROUTER, f"ipc://{tmp_path}/s") as server:
        with pytest.raises(UsageError, match="running server"), bind_socket(zmq.ROUTER, server.endpoint):
            pass
        make_client(server.endpoint).send(b"request")
        assert receive_body(server) == [b"request"]


def test_ipc_replaces_the_socket_of_a_dead_server(make_client, tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(f"{tmp_path}/s")
    with bind_socket(zmq.ROUTER, f"ipc://{tmp_path}/s") as server:
        make_client(server.endpoint).send(b"request")
        assert receive_body(server) == [b"request"]


def test_abstract_socket_needs_keys(make_client, keys, tmp_path):
    endpoint = f"ipc://@{tmp_path}"
    with pytest.raises(UsageError, match="needs CURVE keys"), bind_socket(zmq.ROUTER, endpoint):
        pass
    with bind_socket(zmq.ROUTER, endpoint, keys[0]) as server:
        make_client(endpoint, **keys[1]).send(b"request")
        assert receive_body(server) == [b"request"]


def test_messages_published_just_before_exit_are_delivered(make_client):
    with bind_socket(zmq.XPUB, ANY_PORT) as publisher:
        subscriber = make_client(publisher.endpoint, zmq.SUB)
        subscriber.subscribe("")
        assert publisher.poll(TIMEOUT_MS)
        publisher.send(b"last")
    assert subscriber.recv() == b"last"


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "eth0", "127.0.0.1.example"])
def test_binding_beyond_loopback_needs_keys(host, monkeypatch):
    monkeypatch.delattr(socket, "create_server")  # no socket is opened even if the check fails
    with pytest.raises(UsageError, match="streamproc keygen"), bind_socket(zmq.ROUTER, f"tcp://{host}:5555"):
        pass


@pytest.mark.parametrize(
    "endpoint", ["127.0.0.1:5555", "tcp://127.0.0.1", "tcp://127.0.0.1:99999", "http://localhost:80"]
)
def test_malformed_endpoint_is_rejected(endpoint):
    with pytest.raises(UsageError, match="use a form like"):
        connect_socket(Mock(), endpoint)


def test_port_in_use_is_reported():
    with bind_socket(zmq.ROUTER, ANY_PORT) as server, pytest.raises(UsageError, match="in use"):
        bind_socket(zmq.ROUTER, server.endpoint).__enter__()


def test_only_a_listed_key_is_admitted(make_client, keys, tmp_path):
    server_keys, client_keys = keys
    unlisted_keys = client_keys | {"key": generate_key_pair(tmp_path / "unlisted")[1]}
    with bind_socket(zmq.ROUTER, ANY_PORT, server_keys) as server:
        for rejected_keys in {}, unlisted_keys:
            with suppress(zmq.Again):  # the handshake has failed already
                make_client(server.endpoint, **rejected_keys).send(b"rejected", zmq.DONTWAIT)
        make_client(server.endpoint, **client_keys).send(b"listed")
        assert receive_body(server) == [b"listed"]
        assert not server.poll(500)


def test_empty_client_directory_is_rejected(tmp_path):
    server_keys = ServerKeys(generate_key_pair(tmp_path / "keys" / "server")[1], [tmp_path])
    with pytest.raises(UsageError, match="no client's key"), bind_socket(zmq.ROUTER, ANY_PORT, server_keys):
        pass


def test_keygen_writes_a_private_secret_and_overwrites_nothing(tmp_path, cli):
    assert cli("keygen", tmp_path / "desk.1").returncode == 0
    secret = tmp_path / "desk.1.key_secret"
    original = secret.read_bytes()
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert cli("keygen", tmp_path / "desk.1").returncode == 2
    assert secret.read_bytes() == original
