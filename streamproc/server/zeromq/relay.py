"""A byte relay in front of a ZeroMQ socket, for two checks that libzmq lacks.

libzmq does not identify the account behind a TCP connection, and it limits the size of a frame but buffers any number
of frames for one message. The relay accepts the connections, applies both checks, and forwards the bytes unchanged.
"""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from streamproc.server.peers import PeerPolicy

READ_BYTES = 1 << 18
FLUSH_TIMEOUT_S = 0.5  # at shutdown, for the last messages to reach slow peers

# ZMTP 3 framing, from https://rfc.zeromq.org/spec/23/.
GREETING_BYTES = 64
MORE_FLAG, LONG_FLAG, COMMAND_FLAG = 1, 2, 4
FRAME_OVERHEAD_BYTES = 1024  # counted for each frame, so that a message of empty frames reaches the limit quickly

logger = logging.getLogger(__name__)


@dataclass
class MessageMeter:
    """Measures the message that a peer is sending, from the frame headers in its byte stream."""

    max_bytes: int
    is_encrypted: bool  # CURVE hides where a message ends, so the count restarts at each reply instead
    _message_bytes: int = 0
    _bytes_to_next_header: int = GREETING_BYTES
    _partial_header: bytes = b""

    def count_received(self, data: bytes) -> None:
        """Take the next bytes of the stream. Raise ConnectionAbortedError if a message exceeds `max_bytes`."""
        data, offset = self._partial_header + data, self._bytes_to_next_header
        while offset < len(data):
            flags = data[offset]
            body_offset = offset + (9 if flags & LONG_FLAG else 2)
            if body_offset > len(data):
                break
            body_bytes = int.from_bytes(data[offset + 1 : body_offset])
            self._count_frame(flags, body_bytes)
            offset = body_offset + body_bytes
        self._partial_header, self._bytes_to_next_header = data[offset:], max(offset - len(data), 0)

    def count_sent(self) -> None:
        if self.is_encrypted:
            self._message_bytes = 0

    def _count_frame(self, flags: int, body_bytes: int) -> None:
        if flags & COMMAND_FLAG:  # handshakes and heartbeats, which libzmq does not queue
            return
        self._message_bytes += body_bytes + FRAME_OVERHEAD_BYTES
        if self._message_bytes > self.max_bytes:
            raise ConnectionAbortedError(f"a message is above the limit of {self.max_bytes} bytes")
        if not flags & MORE_FLAG and not self.is_encrypted:
            self._message_bytes = 0


@dataclass
class Relay:
    backend_path: str  # the Unix socket on which ZeroMQ listens
    peers: PeerPolicy
    max_message_bytes: int
    is_encrypted: bool
    _has_warned: bool = False
    _connections: set[asyncio.Task] = field(default_factory=set)

    @contextmanager
    def run_in_thread(self, listener: socket.socket) -> Iterator[None]:
        """Relay the connections to `listener` until the block ends."""
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        arguments = {"main": self._serve(listener, stop), "loop_factory": lambda: loop}
        thread = threading.Thread(target=asyncio.run, kwargs=arguments, name="zeromq-relay", daemon=True)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()

    async def _serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        server = await asyncio.start_server(self._accept, sock=listener, backlog=socket.SOMAXCONN)
        await stop.wait()
        server.close()
        if self._connections:
            await asyncio.wait(self._connections, timeout=FLUSH_TIMEOUT_S)
        server.abort_clients()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, server = writer.get_extra_info("peername"), writer.get_extra_info("sockname")
        if peer is not None and self.peers.admits(peer, server):
            connection = asyncio.create_task(self._forward(reader, writer))
            self._connections.add(connection)
            connection.add_done_callback(self._connections.discard)
            return
        writer.close()
        if not self._has_warned:  # a refused ZeroMQ client reconnects ten times a second
            self._has_warned = True
            logger.warning("refused a ZeroMQ client of another account; to admit it, add --allow-user or use keys")

    async def _forward(self, client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        meter = MessageMeter(self.max_message_bytes, self.is_encrypted)

        async def forward_requests() -> None:
            try:
                with suppress(OSError):
                    while data := await client_reader.read(READ_BYTES):
                        meter.count_received(data)
                        backend_writer.write(data)
                        await backend_writer.drain()
            finally:
                backend_writer.close()  # which also ends the loop over the replies

        try:
            with suppress(OSError):
                backend_reader, backend_writer = await asyncio.open_unix_connection(self.backend_path)
                requests = asyncio.create_task(forward_requests())
                try:
                    while data := await backend_reader.read(READ_BYTES):
                        meter.count_sent()
                        client_writer.write(data)
                        await client_writer.drain()
                finally:
                    requests.cancel()
        finally:
            client_writer.close()
