"""The cluster's data: versions and locks, by Percolator's rules. Callers hold the cluster's mutex."""

import time
from bisect import bisect_left, insort
from dataclasses import dataclass
from typing import NamedTuple

PREWRITE, COMMIT, ROLLBACK, COMMITTED, INITIALIZED = range(1, 6)
PUT, DELETE = 1, 2
LAST_KEY = b"\xff" * 9  # stands for "no upper bound"


def milliseconds(ts):
    return ts >> 18


class Clock:
    def __init__(self):
        self.last = 0

    def next(self):
        self.last = max(self.last + 1, time.time_ns() // 10 ** 6 << 18)
        return self.last


class Version(NamedTuple):
    commit_ts: int
    start_ts: int
    value: bytes | None
    source: int = 0


@dataclass
class Lock:
    start_ts: int
    primary: bytes
    value: bytes | None
    ttl_ms: int
    source: int = 0
    generation: int = 0
    pessimistic: bool = False
    min_commit_ts: int = 0  # set by an asynchronous commit
    secondaries: tuple = ()

    def has_expired(self, ts):
        return milliseconds(self.start_ts) + self.ttl_ms < milliseconds(ts)


def _operation(value):
    return DELETE if value is None else PUT


class Mvcc:
    """`observe` is given each change, as the fields of a feed's row."""

    def __init__(self, observe):
        self.locks = {}
        self.rolled_back = set()
        self._keys = []
        self._versions = {}
        self._observe = observe

    def keys(self, start, end):
        return self._keys[bisect_left(self._keys, start):bisect_left(self._keys, end)]

    def versions(self, key):
        return self._versions.get(key, [])

    def read(self, key, ts=1 << 64):
        return next((version.value for version in reversed(self.versions(key)) if version.commit_ts <= ts), None)

    def lock_of(self, key, start_ts):
        lock = self.locks.get(key)
        return lock if lock and lock.start_ts == start_ts else None

    def commit_ts_of(self, key, start_ts):
        return next((version.commit_ts for version in self.versions(key) if version.start_ts == start_ts), 0)

    def prewrite(self, key, lock):
        assert self.locks.get(key, lock).start_ts == lock.start_ts, "two transactions write one key"
        self._note(key)
        self.locks[key] = lock
        if not lock.pessimistic:
            self._observe(self._prewrite_row(key, lock))

    def heartbeat(self, key):
        """The lock is written again, without the value."""
        self._observe(self._prewrite_row(key, self.locks[key]) | {"value": b""})

    def commit(self, key, start_ts, commit_ts):
        if lock := self.lock_of(key, start_ts):
            del self.locks[key]
            if not lock.pessimistic:
                self._append(key, Version(commit_ts, start_ts, lock.value, lock.source))
                self._observe({"type": COMMIT, "op": _operation(lock.value), "key": key, "start_ts": start_ts,
                               "commit_ts": commit_ts, "txn_source": lock.source})

    def commit_at_once(self, key, version):
        assert key not in self.locks, "two transactions write one key"
        self._note(key)
        self._append(key, version)
        self._observe(self._committed_row(key, version))

    def roll_back(self, key, start_ts):
        assert not self.commit_ts_of(key, start_ts), "a committed key is rolled back"
        if self.lock_of(key, start_ts):
            del self.locks[key]
        self.rolled_back.add((key, start_ts))
        self._observe({"type": ROLLBACK, "key": key, "start_ts": start_ts})

    def changes_since(self, start, end, ts):
        """What an incremental scan finds: for each key its lock, then its versions, newest first."""
        for key in self.keys(start, end):
            if (lock := self.locks.get(key)) and not lock.pessimistic:
                yield self._prewrite_row(key, lock)
            for version in reversed(self.versions(key)):
                if version.commit_ts > ts:
                    yield self._committed_row(key, version)

    def collect_garbage(self, safe_point):
        for versions in self._versions.values():
            old = [version for version in versions if version.commit_ts <= safe_point]
            versions[:len(old)] = [version for version in old[-1:] if version.value is not None]

    def _note(self, key):
        if key not in self._versions:
            self._versions[key] = []
            insort(self._keys, key)

    def _append(self, key, version):
        versions = self._versions[key]
        assert not versions or versions[-1].commit_ts < version.commit_ts, "a key's versions are out of order"
        versions.append(version)

    def _prewrite_row(self, key, lock):
        return {"type": PREWRITE, "op": _operation(lock.value), "key": key, "start_ts": lock.start_ts,
                "value": lock.value, "old_value": self.read(key), "txn_source": lock.source,
                "generation": lock.generation}

    def _committed_row(self, key, version):
        return {"type": COMMITTED, "op": _operation(version.value), "key": key, "start_ts": version.start_ts,
                "commit_ts": version.commit_ts, "value": version.value,
                "old_value": self.read(key, version.commit_ts - 1), "txn_source": version.source}
