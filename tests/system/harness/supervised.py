"""What `ringfeed run` and `ringfeed serve` have in common: processes, a data folder and a log."""

import json
import os
import signal
import socket
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from .programs import ringfeed_binary, spawn
from .waiting import wait_for

DATA_PATH = ("puller", "store", "broker", "collector")
ROLES = (*DATA_PATH, "memctl", "coordinator")


def ringfeed(*arguments, env=None, seconds=60, cwd=None):
    """Runs any subcommand to its end, and returns the CompletedProcess with its output as text."""
    return subprocess.run([ringfeed_binary(), *map(str, arguments)], env={**os.environ, **(env or {})}, cwd=cwd,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                          timeout=seconds)


class FolderConnection(HTTPConnection):
    """To the socket in a data folder, whose path may be too long for an address."""

    def __init__(self, data_dir, timeout=5):
        super().__init__("localhost", timeout=timeout)
        self._data_dir = data_dir

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        folder = os.open(self._data_dir, os.O_PATH)
        try:
            self.sock.connect(f"/proc/self/fd/{folder}/api.sock")
        finally:
            os.close(folder)


class Supervised:
    def __init__(self, folder, flags, env):
        self.flags = list(flags)
        self.env = dict(env or {})
        self.launcher = [ringfeed_binary()]
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.process = None
        self._log_path = self.folder / "log"
        self._log_path.touch()
        self._log_start = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def stop(self, seconds=30):
        """Ends it as a service manager would; it must leave with status 0."""
        wait_for("the appliance to answer", self._status_while_running)
        self.process.terminate()
        self._expect_success(seconds)

    def kill(self):
        """Ends all its processes at once."""
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def wait(self, seconds=60):
        """Waits for it to end by itself, and returns its exit status."""
        wait_for("the appliance to end", lambda: not self.running, seconds)
        return self.process.returncode

    def wait_until(self, what, holds, seconds=60):
        """As wait_for, but gives up at once if the appliance ends."""
        def holds_while_running():
            assert self.running, f"the appliance ended before {what}:\n{self.last_log[-2000:]}"
            return holds()

        return wait_for(what, holds_while_running, seconds)

    def wait_for_log(self, text, seconds=60):
        wait_for(f"{text!r} in the log", lambda: text in self.last_log, seconds)

    def replace_role(self, role, how=signal.SIGKILL):
        """Signals one role, and returns the pid of its successor."""
        old = self.wait_until(f"a {role}", lambda: self.pids().get(role))
        os.kill(old, how)
        return self.wait_until(f"a new {role}", lambda: (new := self.pids().get(role)) != old and new)

    def command(self, name, *arguments, seconds=60):
        """Runs another subcommand on this data folder."""
        return ringfeed(name, "--data-dir", self.data_dir, *arguments, env=self.env, seconds=seconds)

    def status(self):
        """What `ringfeed status --json` prints, or None while nothing answers. It runs no program."""
        with suppress(OSError, HTTPException), closing(FolderConnection(self.data_dir)) as connection:
            connection.request("GET", "/api/v2/appliance")
            return json.load(connection.getresponse())
        return None

    def pids(self):
        return self._by_role("pid")

    def restarts(self):
        return self._by_role("restarts")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    @property
    def last_log(self):
        """The log since the latest start."""
        return self._log_path.read_bytes()[self._log_start:].decode(errors="replace")

    def _by_role(self, key):
        status = self.status() or {"processes": []}
        return {process["role"]: process[key] for process in status["processes"]}

    def _status_while_running(self):
        assert self.running, f"the appliance has ended:\n{self.last_log[-2000:]}"
        return self.status()

    def _expect_success(self, seconds):
        code = self.wait(seconds)
        assert code == 0, f"exit status {code}:\n{self.last_log[-2000:]}"

    def _spawn(self, name, *arguments):
        assert not self.running, "the appliance runs already"
        command = [*self.launcher, name, "--data-dir", self.data_dir, *arguments]
        self._log_start = self._log_path.stat().st_size
        with open(self._log_path, "ab") as log:
            self.process = spawn(list(map(str, command)), stdout=log, stderr=log, env={**os.environ, **self.env})
