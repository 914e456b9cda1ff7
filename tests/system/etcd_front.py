"""The network between an appliance and etcd."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass


@dataclass
class _Connection:
    loses_requests: bool = False
    loses_answers: bool = False


class EtcdFront:
    """Leads to `etcd`, through `url`. What it swallows is lost without a sign, and the connections stay open.

    A request is picked by `parts`, which are bytes that it has all of.
    """

    def __init__(self, etcd):
        self.swallows_all = False
        self._port = etcd.port
        self._awaited = None
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def lose_answer_to(self, parts):
        """The next such request reaches etcd, whose answers on that connection are lost from then on."""
        self._awaited = (parts, lambda connection: setattr(connection, "loses_answers", True))

    def precede(self, parts, action):
        """The next such request, and all others, wait until `action()` has run."""
        self._awaited = (parts, lambda _: action())

    @property
    def has_met_request(self):
        with self._lock:
            return self._awaited is None

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                connection = _Connection()
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=(*ends, connection), daemon=True).start()

    def _look_at(self, chunk, connection):
        with self._lock:
            if self._awaited and all(part in chunk for part in self._awaited[0]):
                self._awaited[1](connection)
                self._awaited = None

    def _carry(self, sender, receiver, is_from_client, connection):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(65536):
                if is_from_client:
                    self._look_at(chunk, connection)
                if self.swallows_all:
                    connection.loses_requests = connection.loses_answers = True
                if not (connection.loses_requests if is_from_client else connection.loses_answers):
                    receiver.sendall(chunk)
            if not connection.loses_requests:
                receiver.shutdown(socket.SHUT_WR)
