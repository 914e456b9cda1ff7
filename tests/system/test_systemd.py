"""tuning/ringfeed.service, and what the supervisor tells its service manager."""

import os
import re
import select
import signal
import socket
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import ROLES, free_port, ringfeed, wait_for
from harness.programs import ROOT, ringfeed_binary, spawn

UNIT = ROOT / "tuning/ringfeed.service"


class Service:
    """Starts the unit's command as systemd would, and listens to it."""

    def __init__(self, folder, address, environment):
        self.data_dir = folder / "data"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(re.sub("^@", "\0", address))
        self.socket.settimeout(60)
        command = re.search(r"^ExecStart=/usr/bin/ringfeed (.*)", UNIT.read_text(), re.MULTILINE)[1]
        command = command.replace("$RINGFEED_OPTIONS", f"--addr 127.0.0.1:{free_port()}")
        self.process = spawn([ringfeed_binary(), *command.split()], env={
            **os.environ, "RINGFEED_DATA_DIR": str(self.data_dir), "NOTIFY_SOCKET": address, **environment})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.socket.close()

    def hear_until(self, state):
        heard = []
        while state not in heard:
            heard.append(self.socket.recv(4096).decode())
        return heard

    def has_spoken(self):
        return bool(select.select([self.socket], [], [], 0)[0])

    def role_pids(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.fixture
def start_service(tmp_path_factory):
    with ExitStack() as stack:
        def start(*, abstract=False, folder=None, **environment):
            folder = folder or tmp_path_factory.mktemp("unit")
            address = f"@ringfeed-test-{uuid.uuid4()}" if abstract else str(folder / "notify")
            return stack.enter_context(Service(folder, address, environment))

        yield start


@pytest.mark.parametrize("abstract", [False, True])
def test_it_says_ready_then_alive_then_stopping(start_service, abstract):
    service = start_service(abstract=abstract, WATCHDOG_USEC="1000000")
    service.hear_until("READY=1")
    assert ringfeed("status", "--data-dir", service.data_dir).returncode == 0
    pids = service.role_pids()
    assert len(pids) == len(ROLES)
    assert not any(b"NOTIFY_SOCKET" in Path(f"/proc/{pid}/environ").read_bytes() for pid in pids)

    os.kill(pids[0], signal.SIGKILL)
    for _ in range(3):
        assert service.hear_until("WATCHDOG=1") == ["WATCHDOG=1"]
    service.process.terminate()
    assert "READY=1" not in service.hear_until("STOPPING=1")
    assert service.process.wait(30) == 0


def test_a_watchdog_for_another_process_is_not_fed(start_service):
    service = start_service(WATCHDOG_USEC="4000", WATCHDOG_PID=str(os.getpid()))
    assert service.hear_until("READY=1") == ["READY=1"]
    service.process.terminate()
    assert service.hear_until("STOPPING=1") == ["STOPPING=1"]


def test_a_manager_that_is_gone_stops_nothing(start_service):
    service = start_service(WATCHDOG_USEC="4000")
    service.socket.close()
    wait_for("the status", lambda: ringfeed("status", "--data-dir", service.data_dir).returncode == 0)
    service.process.terminate()
    assert service.process.wait(30) == 0


def test_a_start_that_fails_is_never_ready(start_service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unit")
    (folder / "data").mkdir(mode=0o700)
    (folder / "data/format").write_text("999\n")
    service = start_service(folder=folder)
    assert service.process.wait(30) == 1
    assert not service.has_spoken()


def test_the_unit_is_hardened():
    # The threshold is in tenths, on a scale on which an ordinary service has 9.6.
    done = subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=15", UNIT],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
