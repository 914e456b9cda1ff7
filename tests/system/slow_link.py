"""A slow network on loopback before an appliance's peer port."""

import socket
import threading
import time
from contextlib import suppress

CHUNK_BYTES = 16384
BROKER_PREAMBLE = b"rf-peerb"
FRONT = "127.0.0.2"


class SlowLink:
    """Give the appliance `flags`. Only what its broker sends is slow."""

    def __init__(self, bytes_per_second):
        self._bytes_per_second = bytes_per_second
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
            self._sockets = [socket.create_server((FRONT, self._port))]
        self.flags = ["--peer-addr", f"127.0.0.1:{self._port}", "--advertise-host", FRONT]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=[self._sockets[0].accept()[0]], daemon=True).start()

    def _join(self, near):
        self._sockets.append(near)
        with suppress(OSError):
            preamble = near.recv(len(BROKER_PREAMBLE), socket.MSG_WAITALL)
            far = socket.create_connection(("127.0.0.1", self._port))
            self._sockets.append(far)
            far.sendall(preamble)
            threading.Thread(target=self._carry, args=(near, far, False), daemon=True).start()
            self._carry(far, near, preamble == BROKER_PREAMBLE)

    def _carry(self, sender, receiver, is_slow):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(CHUNK_BYTES):
                if is_slow:
                    time.sleep(len(chunk) / self._bytes_per_second)
                receiver.sendall(chunk)
        with suppress(OSError):
            receiver.shutdown(socket.SHUT_WR)
