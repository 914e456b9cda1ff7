"""Waiting for a condition instead of a time."""

import time
from contextlib import suppress

import pymysql


def wait_for(what, holds, seconds=60):
    """Polls until `holds()` is true and returns its value. A server's refusal counts as not yet."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while time.monotonic() < deadline:
        with suppress(pymysql.MySQLError):
            if value := holds():
                return value
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    raise AssertionError(f"waited {seconds:.0f} s in vain for {what}")
