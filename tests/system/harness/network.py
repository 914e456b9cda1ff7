"""Machines on a private network, each a network namespace. The host's own network is never changed.

The namespaces have no names. Each lasts as long as its processes, which do not outlive the test run.
"""

import functools
import itertools
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from .programs import spawn
from .waiting import wait_for

SUBNET = "192.0.2"  # reserved for documentation
HOSTS = [f"{SUBNET}.{number}" for number in range(1, 255)]
_NOBODYS_MAC = "02:00:00:00:00:00"
_WITH_SBIN = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"}


@functools.cache
def _way_to_unshare():
    """Root can do without a user namespace. None if there is no way."""
    for options in ["--net"], ["--net", "--map-root-user"]:
        trial = ["unshare", *options, "ip", "link", "add", "one", "type", "veth", "peer", "name", "two"]
        if subprocess.run(trial, env=_WITH_SBIN, capture_output=True).returncode == 0:
            return options
    return None


def can_make_network():
    return _way_to_unshare() is not None


class _Namespace:
    """`launcher` runs a command in it."""

    def __init__(self, unshare):
        self._holder = spawn([*unshare, "sleep", "infinity"])
        self.pid = self._holder.pid
        user = ["--user", "--preserve-credentials"] if "--map-root-user" in _way_to_unshare() else []
        self.launcher = ["nsenter", f"--target={self.pid}", "--net", *user]
        # Until then the launcher would lead into the host's own namespace.
        wait_for("a network namespace", self._exists)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.kill()
        self._holder.wait()

    def ip(self, *commands):
        done = subprocess.run([*self.launcher, "ip", "-batch", "-"], input="\n".join(commands) + "\n", env=_WITH_SBIN,
                              capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def _exists(self):
        assert self._holder.poll() is None, "could not make a network namespace"
        return Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n"


class Machine(_Namespace):
    def __init__(self, unshare, host):
        super().__init__(unshare)
        self.host = host

    def cut_from(self, *others):
        """Packets between it and those vanish. Nobody is told, as a link that is down or a failed ARP would."""
        for one, other in self._both_ways(others):
            one.ip(f"neighbor replace {other.host} lladdr {_NOBODYS_MAC} nud permanent dev eth0")

    def rejoin(self, *others):
        for one, other in self._both_ways(others):
            one.ip(f"neighbor delete {other.host} dev eth0")

    def _both_ways(self, others):
        return [pair for other in others for pair in [(self, other), (other, self)]]


class Network(ExitStack):
    """A bridge, in a namespace of its own."""

    def __enter__(self):
        self._numbers = itertools.count()
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._switch = self.enter_context(_Namespace(["unshare", *_way_to_unshare()]))
            self._switch.ip("link add switch type bridge", "link set switch up")
            on_failure.pop_all()
        return self

    def new_machine(self):
        """It has an address that none had before, and lasts as long as the network."""
        number = next(self._numbers)
        machine = self.enter_context(Machine([*self._switch.launcher, "unshare", "--net"], HOSTS[number]))
        self._switch.ip(f"link add port{number} type veth peer name eth0 netns {machine.pid}",
                        f"link set port{number} master switch up")
        machine.ip("link set lo up", f"address add {machine.host}/24 dev eth0", "link set eth0 up")
        return machine
