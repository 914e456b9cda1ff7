"""PD: members, timestamps, the directory of regions and stores, and GC safepoints."""

import time
from typing import NamedTuple

import grpc

from .encoding import comparable, from_comparable
from .messages import wire
from .mvcc import LAST_KEY, milliseconds
from .node import Node, streaming, unary


class Hold(NamedTuple):
    ts: int
    ttl: int
    since: float


class SafePoints:
    def __init__(self):
        self.collected = 0
        self.dropped = set()
        self._holds = {}

    @property
    def holds(self):
        """By service id."""
        return {name: hold for name, hold in self._holds.copy().items() if time.monotonic() < hold.since + hold.ttl}

    def update(self, service, ttl, ts):
        """Returns the lowest safepoint, the collector's included. One that is too old is ignored without a word."""
        if ttl <= 0:
            self._holds.pop(service, None)
            self.dropped.add(service)
        elif ts >= self.collected:
            self._holds[service] = Hold(ts, ttl, time.monotonic())
        return self.collected

    def advance(self, ts):
        self.collected = max(self.collected, min([ts, *(hold.ts for hold in self.holds.values())]))
        return self.collected


class Pd(Node):
    def services(self):
        return {"pdpb.PD": {
            "GetMembers": unary(self._members, wire.PdRequest),
            "Tso": streaming(self._timestamps, wire.TsoRequest),
            "ScanRegions": self._led(self._regions, wire.RegionsRequest),
            "GetStore": self._led(self._store, wire.StoreRequest),
            "GetGCSafePoint": self._led(self._safe_point, wire.PdRequest),
            "UpdateServiceGCSafePoint": self._led(self._hold, wire.ServiceSafePoint)}}

    def _led(self, answer, request_class):
        return unary(lambda request, context: self._answer_as_leader(answer, request, context), request_class)

    def _answer_as_leader(self, answer, request, context):
        with self.cluster.mutex:
            self.cluster.calls[answer.__name__.lstrip("_")] += 1
            if self.cluster.pd_leader is not self:
                context.abort(grpc.StatusCode.UNAVAILABLE, "not leader")
            if request.header.cluster_id != self.cluster.id:
                context.abort(grpc.StatusCode.FAILED_PRECONDITION, "mismatch cluster id")
            response = answer(request)
            response.header.cluster_id = self.cluster.id
            return response

    def _describe(self):
        scheme = "https" if self.cluster.tls else "http"
        return {"name": f"pd-{self.id}", "id": self.id, "client_urls": [f"{scheme}://{self.address}"]}

    def _members(self, request, context):
        leader = self.cluster.pd_leader
        return wire.MembersResponse(header={"cluster_id": self.cluster.id}, leader=leader and leader._describe(),
                                    members=[member._describe() for member in self.cluster.pds])

    def _timestamps(self, requests, context):
        for request in requests:
            yield self._answer_as_leader(self._timestamp, request, context).SerializeToString()

    def _timestamp(self, request):
        if request.count != 1:
            self.cluster.complain(f"{request.count} timestamps were asked for")
        ts = self.cluster.clock.next()
        return wire.TsoResponse(count=1, timestamp={"physical": milliseconds(ts), "logical": ts & (1 << 18) - 1})

    def _regions(self, request):
        for key in request.start_key, request.end_key:
            if key and from_comparable(key) is None:
                self.cluster.complain(f"PD was asked about the raw key {key.hex()}")
        regions = self.cluster.regions
        found = [region for region in regions.reported
                 if (region.end == LAST_KEY or comparable(region.end) > request.start_key)
                 and (not request.end_key or comparable(region.start) < request.end_key)]
        found = found[:request.limit] if request.limit > 0 else found
        metas = [region.describe(regions.store_ids) for region in found]
        leaders = [region.peer(region.leader) for region in found]
        return wire.RegionsResponse(region_metas=metas, leaders=leaders,
                                    regions=[{"region": meta, "leader": peer} for meta, peer in zip(metas, leaders)])

    def _store(self, request):
        store = self.cluster.stores.get(request.store_id)
        if store is None:
            return wire.StoreResponse(header={"error": {"type": 1, "message": f"invalid store ID {request.store_id}"}})
        return wire.StoreResponse(store={"id": store.id, "address": store.address, "version": self.cluster.version})

    def _safe_point(self, request):
        return wire.SafePointResponse(safe_point=self.cluster.safe_points.collected)

    def _hold(self, request):
        if request.service_id in (b"", b"gc_worker", b"native_br"):
            self.cluster.complain(f"the service id {request.service_id} is not the client's to use")
        lowest = self.cluster.safe_points.update(request.service_id.decode(), request.ttl, request.safe_point)
        return wire.ServiceSafePoint(service_id=b"gc_worker", ttl=(1 << 62), safe_point=lowest)
