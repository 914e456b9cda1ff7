"""The network between an appliance and etcd."""

import socket
import threading
from contextlib import suppress


class EtcdFront:
    """Leads to `etcd`, through `url`. What it swallows is lost without a sign, and the connections stay open."""

    def __init__(self, etcd):
        self.swallows_all = False
        self._port = etcd.port
        self._fatal_bytes = None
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

    def lose_answer_to(self, part):
        """The next request with these bytes reaches etcd, whose answers on that connection are lost from then on."""
        self._fatal_bytes = part

    @property
    def has_lost_answer(self):
        return self._fatal_bytes is None

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                state = {"is_broken": False, "is_doomed": False}
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=(*ends, state), daemon=True).start()

    def _carry(self, sender, receiver, is_from_client, state):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(65536):
                if is_from_client and self._fatal_bytes and self._fatal_bytes in chunk:
                    self._fatal_bytes = None
                    state["is_doomed"] = True
                state["is_broken"] |= self.swallows_all
                if not state["is_broken"] and (is_from_client or not state["is_doomed"]):
                    receiver.sendall(chunk)
            if not state["is_broken"]:
                receiver.shutdown(socket.SHUT_WR)
