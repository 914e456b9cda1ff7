"""Finds and starts the programs that the tests run."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

FLAVORS = ("mariadb", "mysql")
ROOT = Path(__file__).resolve().parents[3]


def ringfeed_binary():
    return os.path.abspath(os.environ.get("RINGFEED", ROOT / "build/ringfeed"))


def _find(flavor, name):
    if flavor == "mysql":
        prefix = Path(os.environ.get("MYSQL_PREFIX", "~/.cache/ringfeed/mysql")).expanduser()
        return shutil.which(name, path=prefix / "bin")
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def program(flavor, name):
    """MariaDB's programs come from PATH, Oracle's from $MYSQL_PREFIX/bin."""
    found = _find(flavor, name)
    if found is None:
        raise FileNotFoundError(f"{name} is missing: `make test` installs MariaDB, and `make mysql` MySQL")
    return found


def daemon_name(flavor):
    return "mysqld" if flavor == "mysql" else "mariadbd"


def is_installed(flavor):
    return _find(flavor, daemon_name(flavor)) is not None


def spawn(command, **arguments):
    """Starts a process in a group of its own, which does not outlive even a killed test run."""
    # The kernel sends the signal when the starting thread ends, so only the main thread can ask for it.
    if threading.current_thread() is threading.main_thread():
        command = ["setpriv", "--pdeathsig", "KILL", *command]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **arguments)
