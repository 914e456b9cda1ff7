"""PD and TiKV as a whole, and what can befall them."""

import random
import threading
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import grpc

from harness import wait_for

from .mvcc import LAST_KEY, Clock, Mvcc
from .pd import Pd, SafePoints
from .regions import Regions
from .store import Store

TICK_SECONDS = 0.04


class Tls(NamedTuple):
    """The servers' files. Clients must show a certificate of the same authority."""

    authority: Path
    certificate: Path
    key: Path


class Cluster:
    """A context manager. One mutex guards all state, and the stores share one copy of the data.

    `complaints` lists what a client did that a real cluster would punish, or let pass with harm.
    """

    def __init__(self, seed=0, *, stores=3, pds=3, tls=None, ping_interval_ms=10_000, version="8.5.0"):
        self.random = random.Random(seed)
        self.id = 7_400_000_000_000_000_001 + seed
        self.tls = tls
        self.version = version
        self.ping_interval_ms = ping_interval_ms
        self.mutex = threading.RLock()
        self.clock = Clock()
        self.mvcc = Mvcc(self._observe)
        self.transactions = {}
        self.safe_points = SafePoints()
        self.pds = [Pd(self, number + 1) for number in range(pds)]
        self.pd_leader = self.pds[-1]
        self.stores = {number + 1: Store(self, number + 1) for number in range(stores)}
        self.regions = Regions(list(self.stores))
        self.streams = []

        self.scans = "run"  # or "queued" before the snapshot, "held" after it, or "slow"
        self.resolves = True
        self.quota_bytes = 64 << 20
        self.feed_refusals = deque()  # errors for the next registrations
        self.read_refusals = deque()  # region errors for the next Kv calls
        self.memory_locks = 0  # so many scans for locks meet a prewrite that is still on its way

        self.ticks = 0
        self.calls = Counter()
        self.registrations = []
        self.most_scans = 0  # at one store at one time
        self.complaints = []
        self._closing = threading.Event()
        self._ticker = threading.Thread(target=self._tick_until_closed, daemon=True)

    def __enter__(self):
        for node in self._nodes():
            node.start()
        self._ticker.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._ticker.join()
        self.break_streams()
        for node in self._nodes():
            node.stop()

    @property
    def uri(self):
        return "tidb://" + ",".join(pd.address for pd in self.pds)

    def now(self):
        with self.mutex:
            return self.clock.next()

    def position(self):
        """What a changefeed must reach to have caught up."""
        return self.now()

    def wait_ticks(self, count):
        """Lets that many rounds of scans and resolved-ts go by."""
        end = self.ticks + count
        wait_for("the cluster's ticks", lambda: self.ticks >= end)

    def complain(self, text):
        self.complaints.append(text)

    def feeds(self, start=b"", end=LAST_KEY):
        with self.mutex:
            return [feed for stream in self.streams for feed in stream.feeds.values() if feed.overlaps(start, end)]

    def split(self, key):
        with self.mutex:
            region = self.regions.at(key)
            if key != region.start:
                halves = [half.describe(self.regions.store_ids) for half in self.regions.split(region, key)]
                self._fail_region(region, {"epoch_not_match": {"current_regions": halves}})

    def merge(self, key, leftward=False):
        """Joins the region that holds `key` and the next one."""
        with self.mutex:
            left = self.regions.at(key)
            if left.end != LAST_KEY:
                pair = left, self.regions.at(left.end)
                self.regions.merge(*(reversed(pair) if leftward else pair))
                for region in pair:
                    self._fail_region(region, {"epoch_not_match": {}})

    def move_leader(self, key, store_id=None, tell=True):
        """By default to the next store. Without `tell`, the old leader does not know the new one."""
        with self.mutex:
            region = self.regions.at(key)
            store_id = store_id or region.leader % len(self.stores) + 1
            if store_id != region.leader:
                self.regions.move(region, store_id)
                leader = region.peer(store_id) if tell else None
                self._fail_region(region, {"not_leader": {"region_id": region.id, "leader": leader}})

    def fail_feeds(self, error, start=b"", end=LAST_KEY):
        """`error` has the fields of a FeedError."""
        with self.mutex:
            for feed in self.feeds(start, end):
                feed.fail(error)

    def break_streams(self, store_id=None, status=grpc.StatusCode.UNAVAILABLE):
        with self.mutex:
            for stream in list(self.streams):
                if store_id in (None, stream.store.id):
                    stream.end(status)

    def stop_store(self, store_id):
        """Its regions elect leaders elsewhere, and it tells nobody."""
        self.stores[store_id].stop()
        with self.mutex:
            self.break_streams(store_id)
            others = [store.id for store in self.stores.values() if store.running]
            for region in self.regions.all:
                if region.leader == store_id:
                    self.regions.move(region, self.random.choice(others))

    def change_pd_leader(self):
        self.pd_leader = self.random.choice([pd for pd in self.pds if pd.running and pd is not self.pd_leader])

    def collect_garbage(self):
        """As far as the services and open transactions allow. Returns the safepoint."""
        with self.mutex:
            safe_point = self.safe_points.advance(min([self.now(), *(ts for _, ts in self._locks())]))
            self.mvcc.collect_garbage(safe_point)
            return safe_point

    def advance_scans(self):
        with self.mutex:
            scanning = [feed for feed in self.feeds() if not feed.initialized]
            self.most_scans = max([self.most_scans, *Counter(feed.stream.store for feed in scanning).values()])
            for feed in scanning:
                self._advance_scan(feed)

    def resolve(self):
        with self.mutex:
            now, locks = self.now(), self._locks()
            for stream in self.streams:
                stream.resolve(now, locks)

    def _advance_scan(self, feed):
        if self.scans == "queued" or (self.scans == "slow" and self.random.random() < 0.5):
            return
        if feed.backlog is None:
            feed.take_snapshot(self.mvcc)
            if self.scans == "slow":
                return
        if self.scans != "held":
            feed.scan(self.random.randint(1, len(feed.backlog) + 3) if self.scans == "slow" else len(feed.backlog))

    def _nodes(self):
        return [*self.pds, *self.stores.values()]

    def _locks(self):
        return [(key, lock.start_ts) for key, lock in self.mvcc.locks.items() if not lock.pessimistic]

    def _fail_region(self, region, error):
        for feed in self.feeds():
            if feed.region_id == region.id:
                feed.fail(error)

    def _observe(self, row):
        for feed in self.feeds(row["key"], row["key"] + b"\0"):
            assert row.get("commit_ts", 1 << 64) > feed.resolved_ts, "the simulation broke its own promise"
            if feed.stream.unsent_bytes > self.quota_bytes:
                feed.fail({"congested": {"region_id": feed.region_id}})
            elif feed.wants(row):
                feed.send(entries={"rows": [row]})

    def _tick_until_closed(self):
        while not self._closing.wait(TICK_SECONDS):
            self.advance_scans()
            if self.resolves:
                self.resolve()
            self.ticks += 1
