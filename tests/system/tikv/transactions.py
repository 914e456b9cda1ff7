"""A writer's side of a transaction, a step at a time, so that a test can put anything between two steps."""

from .mvcc import Lock, Version

LONG_TTL_MS = 600_000


class Transaction:
    """`writes` has values by key, with None for a delete. The first key is the primary."""

    def __init__(self, cluster, writes, *, ttl_ms=LONG_TTL_MS, source=0, is_async=False):
        self.writes = writes
        self.primary = next(iter(writes))
        self.start_ts = cluster.now()
        self.commit_ts = 0
        self._cluster = cluster
        self._mvcc = cluster.mvcc
        self._ttl_ms = ttl_ms
        self._source = source
        self._is_async = is_async
        self._min_commit_ts = {}
        cluster.transactions[self.start_ts] = self

    def lock_pessimistically(self):
        with self._cluster.mutex:
            for key in self.writes:
                self._mvcc.prewrite(key, Lock(self.start_ts, self.primary, None, self._ttl_ms, pessimistic=True))
        return self

    def prewrite(self, *keys, generation=0):
        with self._cluster.mutex:
            for key in keys or self.writes:
                lock = Lock(self.start_ts, self.primary, self.writes[key], self._ttl_ms, self._source, generation)
                if self._is_async:
                    lock.min_commit_ts = self._min_commit_ts[key] = self._cluster.clock.last + 1
                    lock.secondaries = tuple(self.writes)[1:] if key == self.primary else ()
                self._mvcc.prewrite(key, lock)
            if len(self._min_commit_ts) == len(self.writes):
                self.commit_ts = max(self._min_commit_ts.values())
        return self

    def heartbeat(self):
        with self._cluster.mutex:
            self._mvcc.heartbeat(self.primary)
        return self

    def decide(self):
        """Takes the commit ts. Nothing shows that until the primary is committed."""
        self.commit_ts = self.commit_ts or self._cluster.now()
        return self

    def commit(self, *keys):
        with self._cluster.mutex:
            self.decide()
            for key in keys or self.writes:
                self._mvcc.commit(key, self.start_ts, self.commit_ts)
        return self

    def commit_in_one_phase(self):
        """TiKV chooses the ts here, so others may get the same. Keys in several regions need two phases."""
        with self._cluster.mutex:
            if len({self._cluster.regions.at(key) for key in self.writes}) > 1:
                return self.prewrite().commit()
            self.commit_ts = self._cluster.clock.last + 1
            for key, value in self.writes.items():
                self._mvcc.commit_at_once(key, Version(self.commit_ts, self.start_ts, value, self._source))
        return self

    def roll_back(self, *keys):
        with self._cluster.mutex:
            for key in keys or self.writes:
                self._mvcc.roll_back(key, self.start_ts)
        return self

    def outcome(self):
        """The commit ts, 0 if it is rolled back, or None while nobody may say."""
        if any((key, self.start_ts) in self._mvcc.rolled_back for key in self.writes):
            return 0
        if self._is_async:
            return self.commit_ts or None
        return self._mvcc.commit_ts_of(self.primary, self.start_ts) or (
            None if self._mvcc.lock_of(self.primary, self.start_ts) else self.commit_ts or None)
