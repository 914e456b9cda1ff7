"""A throw-away etcd of one member."""

import base64
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from .programs import spawn
from .server import free_port
from .waiting import wait_for


class Etcd:
    """Not yet started. With `keys` it speaks TLS and wants a client certificate. `launcher` precedes its programs."""

    def __init__(self, folder, *, keys=None, host="127.0.0.1", launcher=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.keys = keys
        self.port = free_port()
        self.url = f"{'https' if keys else 'http'}://{host}:{self.port}"
        self.process = None
        self._peer_url = f"http://127.0.0.1:{free_port()}"
        self._launcher = list(launcher)
        (self.folder / "log").touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.wipe()

    def start(self, *options):
        """Returns once it answers; `options` hold for this start only."""
        assert shutil.which("etcd"), "etcd is missing: `make test` installs it"
        command = [*self._launcher, "etcd", "--name=only", f"--data-dir={self.folder}/data",
                   f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}",
                   f"--listen-peer-urls={self._peer_url}", f"--initial-advertise-peer-urls={self._peer_url}",
                   f"--initial-cluster=only={self._peer_url}", "--heartbeat-interval=50", "--election-timeout=500",
                   *self._tls_options(), *options]
        with open(self.folder / "log", "ab") as log:
            self.process = spawn(command, stdout=log, stderr=log)
        wait_for("etcd to start", self._answers)
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)

    def wipe(self):
        """Makes a stopped one forget everything."""
        shutil.rmtree(self.folder / "data", ignore_errors=True)

    def restore(self, snapshot):
        """Starts it again with the keys and leases of that file, from `etcdctl snapshot save`."""
        self.kill()
        self.wipe()
        self.ctl("snapshot", "restore", snapshot, "--name=only", f"--data-dir={self.folder}/data",
                 f"--initial-advertise-peer-urls={self._peer_url}", f"--initial-cluster=only={self._peer_url}")
        self.start()

    def ctl(self, *arguments, given=""):
        """Runs etcdctl, which must succeed, and returns what it prints."""
        done = self._ctl("--dial-timeout=30s", "--command-timeout=30s", *arguments, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def items(self, prefix=""):
        """The values, as bytes, of the keys that begin so."""
        found = json.loads(self.ctl("get", "--prefix", prefix, "--write-out=json")).get("kvs", [])
        return {base64.b64decode(item["key"]).decode(): base64.b64decode(item.get("value", "")) for item in found}

    @property
    def flags(self):
        """With which `ringfeed serve` reaches it."""
        if not self.keys:
            return ["--etcd", self.url]
        return ["--etcd", self.url, "--etcd-ca", self.keys.ca, "--etcd-cert", self.keys.client_cert,
                "--etcd-key", self.keys.client_key]

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _tls_options(self):
        if not self.keys:
            return []
        return [f"--cert-file={self.keys.server_cert}", f"--key-file={self.keys.server_key}",
                f"--trusted-ca-file={self.keys.ca}", "--client-cert-auth"]

    def _ctl(self, *arguments, given=""):
        command = [*self._launcher, "etcdctl", f"--endpoints={self.url}"]
        if self.keys:
            command += [f"--cacert={self.keys.ca}", f"--cert={self.keys.client_cert}", f"--key={self.keys.client_key}"]
        return subprocess.run([*command, *arguments], env={**os.environ, "ETCDCTL_API": "3"},
                              input=given, capture_output=True, text=True, errors="replace")

    def _answers(self):
        assert self.running, "etcd did not start:\n" + self.log[-2000:]
        return self._ctl("--dial-timeout=500ms", "--command-timeout=500ms", "endpoint", "health").returncode == 0
