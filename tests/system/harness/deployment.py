"""A cluster as it is deployed: a machine for each part, with TLS, an API token and a cluster key."""

import pymysql

from .cluster import Cluster, Member
from .etcd import Etcd
from .keys import Keys
from .network import HOSTS, SUBNET
from .server import PASSWORD, USER, accounts_for
from .shared_server import SharedServer


class RemoteServer(SharedServer):
    """A server on a machine of a Network. The test is not in that network, so it uses the server's socket."""

    def __init__(self, machine, flavor, *, source):
        super().__init__(flavor, source=source, options=[f"--bind-address={machine.host}"])
        self.machine = machine
        self.host = machine.host
        self._launcher = machine.launcher
        self._system_user = "root"  # as which anyone appears in the namespace
        self._accounts = [*accounts_for(f"{SUBNET}.%"), *accounts_for("localhost")]

    def connect(self, **arguments):
        return pymysql.connect(unix_socket=f"{self.folder}/sock", user=USER, password=PASSWORD, autocommit=True,
                               charset="utf8mb4", **arguments)

    def client_hosts(self):
        return {host.split(":")[0] for (host,) in self.root_sql("SELECT host FROM information_schema.processlist")}


class RemoteMember(Member):
    """The test calls it through its data folder."""

    def __init__(self, machine, folder, **arguments):
        super().__init__(folder, **arguments)
        self.machine = machine
        self.launcher = [*machine.launcher, *self.launcher]
        self.port = 8300
        self.address = f"{machine.host}:{self.port}"
        self.url = f"https://{self.address}"
        self.is_trusted = True
        self._unreachable = []

    def cut_off(self, *machines):
        self.is_cut_off = True
        self._unreachable += machines
        self.machine.cut_from(*machines)

    def reconnect(self):
        self.machine.rejoin(*self._unreachable)
        self._unreachable = []
        self.is_cut_off = False


class Deployment(Cluster):
    """It has an etcd of its own, which runs from the first `start` on."""

    def __init__(self, folder, network, *, flags=(), **arguments):
        self.keys = Keys(folder / "keys", HOSTS)
        self.etcd_machine = network.new_machine()
        self._network = network
        etcd = Etcd(folder / "etcd", keys=self.keys, host=self.etcd_machine.host, launcher=self.etcd_machine.launcher)
        safety = ["--cluster-key-file", self.keys.cluster_key, "--token-file", self.keys.token,
                  "--cert", self.keys.server_cert, "--key", self.keys.server_key]
        super().__init__(folder, etcd, flags=[*safety, *flags], **arguments)

    def __exit__(self, *_):
        with self.etcd:
            super().__exit__()

    def start(self, count):
        if not self.etcd.running:
            self.etcd.start()
        return super().start(count)

    def _make_member(self, folder, flags):
        return RemoteMember(self._network.new_machine(), folder, flags=flags, env=self._env)
