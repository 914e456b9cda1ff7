"""Initialised data folders, kept under build/ so that a fresh server costs only a copy."""

import fcntl
import functools
import getpass
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from .programs import ROOT, daemon_name, program

SMALL_REDO_LOG = {"mariadb": "--innodb-log-file-size=16M", "mysql": "--innodb-redo-log-capacity=32M"}


def _initialise(flavor, folder, options):
    base = ["--no-defaults", f"--datadir={folder}", f"--user={getpass.getuser()}", SMALL_REDO_LOG[flavor], *options]
    if flavor == "mysql":
        command = [program(flavor, "mysqld"), *base, "--initialize-insecure"]
    else:
        command = [program(flavor, "mariadb-install-db"), *base, "--skip-test-db", "--skip-name-resolve",
                   "--auth-root-authentication-method=normal"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    # Each copy must make up a server UUID of its own.
    (folder / "auto.cnf").unlink(missing_ok=True)


@functools.cache
def _template(flavor, options):
    version = subprocess.check_output([program(flavor, daemon_name(flavor)), "--version"], text=True)
    digest = hashlib.sha256(repr((version, SMALL_REDO_LOG[flavor], options)).encode()).hexdigest()
    folder = ROOT / "build/server-templates" / f"{flavor}-{digest[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                _initialise(flavor, Path(scratch, "data"), options)
                Path(scratch, "data").rename(folder)
    return folder


def copy_template(flavor, destination, options=()):
    shutil.copytree(_template(flavor, tuple(options)), destination)
