"""A slow network on loopback."""

import socket
import threading
import time
from contextlib import suppress

CHUNK_BYTES = 4096
HANG_SECONDS = 0.5


class NarrowLink:
    """Leads to `server`, and passes `bytes_per_second` each way on each connection. `uri` goes through it.

    A connection on which the client sends `fatal_bytes` hangs for a moment, and is then cut.
    """

    def __init__(self, server, bytes_per_second):
        self.bytes_per_second = bytes_per_second
        self.fatal_bytes = None
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.uri = server.uri.replace(f":{server.port}/", f":{self._listener.getsockname()[1]}/")

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def widen(self):
        self.bytes_per_second = float("inf")

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._server.port))
                self._sockets += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, sender, receiver, is_from_client):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(CHUNK_BYTES):
                if is_from_client and self.fatal_bytes and self.fatal_bytes in chunk:
                    time.sleep(HANG_SECONDS)
                    break
                time.sleep(len(chunk) / self.bytes_per_second)
                receiver.sendall(chunk)
            receiver.shutdown(socket.SHUT_WR)
