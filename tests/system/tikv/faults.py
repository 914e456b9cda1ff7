"""Seeded trouble for a cluster."""

import random
from dataclasses import replace

import grpc

from .catalog import JOB_TABLE_ID
from .encoding import row_prefix


class Faults:
    def __init__(self, tidb, seed):
        self.tidb = tidb
        self.random = random.Random(seed)
        self._faults = {self._split: 8, self._merge: 4, self._move_leader: 5, self._fail_feed: 4, self._refuse: 2,
                        self._confuse_pd: 2, self._send_noise: 2, self._break_stream: 1, tidb.change_pd_leader: 1,
                        self._restart_store: 0.5, self._restart_pd: 0.5}

    def strike(self):
        if self.random.random() < 0.5:
            self.tidb.regions.stale_view = None
        self.random.choices(list(self._faults), self._faults.values())[0]()

    def heal(self):
        self.tidb.regions.stale_view = None
        self.tidb.feed_refusals.clear()
        self.tidb.read_refusals.clear()

    def _key(self):
        """Mostly a row's key; also the beginning of one, an index's or a meta key."""
        catalog = self.tidb.catalog
        rows = [key for table in catalog.tables for key in catalog.stored_rows(table)]
        if rows and self.random.random() < 0.7:
            key = self.random.choice(rows)
            return self.random.choice([key, key, key + b"\0", key[:self.random.randint(9, len(key))]])
        with self.tidb.mutex:
            return self.random.choice([row_prefix(JOB_TABLE_ID), *self.tidb.mvcc.keys(b"m", b"u")])

    def _split(self):
        self.tidb.split(self._key())

    def _merge(self):
        self.tidb.merge(self._key(), leftward=self.random.random() < 0.5)

    def _move_leader(self):
        self.tidb.move_leader(self._key(), tell=self.random.random() < 0.7)

    def _passing_error(self):
        return self.random.choice([{"region_not_found": {}}, {"server_is_busy": {"reason": "too many scans"}},
                                   {"server_is_busy": {"backoff_ms": 30}}, {"congested": {}}, {"not_leader": {}},
                                   {"epoch_not_match": {}}, {}])

    def _fail_feed(self):
        key = self._key()
        self.tidb.fail_feeds(self._passing_error(), key, key + b"\0")

    def _refuse(self):
        self.tidb.feed_refusals.append(self._passing_error())
        self.tidb.read_refusals.append({self.random.choice(["server_is_busy", "stale_command", "not_leader"]): {}})

    def _confuse_pd(self):
        """PD misses the next changes, and has a hole or a region without a leader."""
        regions = self.tidb.regions
        view, region = list(regions.all), regions.at(self._key())
        at = view.index(region)
        view[at:at + 1] = self.random.choice([[], [region], [replace(region, leader=0)]])
        regions.stale_view = view
        self._split()

    def _send_noise(self):
        """What a client must ignore."""
        with self.tidb.mutex:
            for feed in self.tidb.feeds():
                feed.send(admin={})
                feed.send(long_txn={})
                feed.send(entries={"rows": [{}]})  # what TiKV makes of the commit of a mere lock
                feed.stream.send(resolved={"regions": [feed.region_id], "request_id": feed.request_id, "ts": 0})
                feed.stream.send(resolved={"regions": [feed.region_id], "request_id": 1 << 62, "ts": self.tidb.now()})
                feed.stream.send(events=[{"region_id": 1, "request_id": feed.request_id, "error": {"not_leader": {}}}])

    def _break_stream(self):
        status = self.random.choice([grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNKNOWN])
        self.tidb.break_streams(self.random.choice(list(self.tidb.stores)), status)

    def _restart_store(self):
        store_id = self.random.choice(list(self.tidb.stores))
        self.tidb.stop_store(store_id)
        self.tidb.stores[store_id].start()

    def _restart_pd(self):
        leader = self.tidb.pd_leader
        leader.stop()
        self.tidb.change_pd_leader()
        leader.start()
