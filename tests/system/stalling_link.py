"""A network on loopback that can hold up what clients send."""

import socket
import threading
from contextlib import suppress

CHUNK_BYTES = 65536


class Stall:
    def __init__(self, texts):
        self.texts = texts
        self.is_reached = False

    def matches(self, sent):
        at = 0
        for text in self.texts:
            if (at := sent.find(text, at)) < 0:
                return False
        return True


class StallingLink:
    """Leads from its own `port` to a server's. What it holds up arrives after `release`, however late that is."""

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = [self._listener]
        self._stall = None
        self._is_cut = False
        self._is_released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self.release()

    def stall_at(self, *texts):
        """Holds up the first connection that sends these texts in this order, from the chunk with the last on."""
        self._stall = Stall(texts)
        return self._stall

    def cut(self):
        """Holds up every connection."""
        self._is_cut = True

    def release(self):
        self._is_released.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._server_port))
                self._sockets += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _must_hold(self, sent):
        stall = self._stall
        if stall is None or stall.is_reached or not stall.matches(sent):
            return self._is_cut
        stall.is_reached = True
        return True

    def _carry(self, sender, receiver, is_from_client):
        sent = bytearray()
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(CHUNK_BYTES):
                sent += chunk
                if is_from_client and self._must_hold(sent):
                    self._is_released.wait()
                receiver.sendall(chunk)
        with suppress(OSError):
            receiver.shutdown(socket.SHUT_WR)
