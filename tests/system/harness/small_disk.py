"""A file system that can be filled, which only one appliance sees."""

import subprocess
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def start_on_small_disk(appliance, disk, size):
    """Starts it with a tmpfs at the new folder `disk`. Returns the path under which the test reaches that."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        pytest.skip("a small disk needs a mount namespace")
    disk.mkdir()
    mount = f'mount -t tmpfs -o size={size} tmpfs "{disk}" && exec "$@"'
    appliance.launcher = [*UNSHARE, "sh", "-c", mount, "sh", *appliance.launcher]
    appliance.start()
    return Path(f"/proc/{appliance.process.pid}/root{disk}")
