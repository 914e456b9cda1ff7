"""Regions, and PD's view of them, which may be behind. Callers hold the cluster's mutex."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import count

from .encoding import comparable
from .mvcc import LAST_KEY


@dataclass(frozen=True)
class Region:
    id: int
    start: bytes
    end: bytes
    leader: int  # a store's id; 0 during an election
    version: int = 1

    def holds(self, key):
        return self.start <= key < self.end

    def peer(self, store_id):
        return {"id": self.id * 100 + store_id, "store_id": store_id} if store_id else {}

    def describe(self, store_ids):
        return {"id": self.id, "start_key": self.start and comparable(self.start),
                "end_key": b"" if self.end == LAST_KEY else comparable(self.end),
                "epoch": {"conf_ver": 5, "version": self.version}, "peers": list(map(self.peer, store_ids))}


class Regions:
    def __init__(self, store_ids):
        self.store_ids = store_ids
        self._ids = count(10)
        self.all = [Region(next(self._ids), b"", LAST_KEY, store_ids[0])]
        self.stale_view = None

    @property
    def reported(self):
        return self.all if self.stale_view is None else self.stale_view

    def at(self, key):
        return self.all[bisect_right(self.all, key, key=lambda region: region.start) - 1]

    def by_id(self, region_id):
        return next((region for region in self.all if region.id == region_id), None)

    def split(self, region, key):
        """The right half keeps the id."""
        left = replace(region, id=next(self._ids), end=key, version=region.version + 1)
        right = replace(region, start=key, version=region.version + 1)
        self._replace([region], [left, right])
        return left, right

    def merge(self, source, target):
        merged = replace(target, start=min(source.start, target.start), end=max(source.end, target.end),
                         version=max(source.version + 1, target.version) + 1)
        self._replace([source, target], [merged])

    def move(self, region, store_id):
        self._replace([region], [replace(region, leader=store_id)])

    def refusal(self, store_id, region_id, version):
        """The fields of the error for a request that does not fit the region, or None."""
        region = self.by_id(region_id)
        if region is None:
            return {"region_not_found": {"region_id": region_id}}
        if region.leader != store_id:
            return {"not_leader": {"region_id": region_id, "leader": region.peer(region.leader) or None}}
        if region.version != version:
            return {"epoch_not_match": {"current_regions": [region.describe(self.store_ids)]}}
        return None

    def _replace(self, old, new):
        self.all = sorted([region for region in self.all if region not in old] + new, key=lambda region: region.start)
