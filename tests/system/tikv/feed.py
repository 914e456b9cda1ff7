"""TiKV's change feed: streams, and on each a feed for every subscribed region."""

import queue
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field

import grpc

from .encoding import from_comparable
from .messages import wire
from .mvcc import INITIALIZED, LAST_KEY

_SCAN_EVENT_BYTES = 32 << 10
_SCAN_PAUSE_BYTES = 1 << 20
_UNSENT_SOURCES = 0x1ff00  # a column's backfill, and a physical import
_LOOP_SOURCES = 0xff


@dataclass(eq=False)
class Feed:
    stream: "Stream"
    request_id: int
    region_id: int
    start: bytes
    end: bytes
    checkpoint_ts: int
    filter_loop: bool
    registered_at: float = field(default_factory=time.monotonic)
    backlog: deque | None = None  # what the scan has yet to send, once it has its snapshot
    initialized: bool = False
    resolved_ts: int = 0

    def overlaps(self, start, end):
        return self.start < end and start < self.end

    def wants(self, row):
        hidden = _UNSENT_SOURCES | (_LOOP_SOURCES if self.filter_loop else 0)
        return self.start <= row["key"] < self.end and not row.get("txn_source", 0) & hidden

    def send(self, **event):
        self.stream.send(events=[{"region_id": self.region_id, "request_id": self.request_id, **event}])

    def fail(self, error):
        del self.stream.feeds[self.request_id, self.region_id]
        self.send(error=error)

    def take_snapshot(self, mvcc):
        self.backlog = deque(filter(self.wants, mvcc.changes_since(self.start, self.end, self.checkpoint_ts)))
        self.backlog.append({"type": INITIALIZED})

    def scan(self, most_rows):
        while self.backlog and most_rows > 0 and self.stream.unsent_bytes < _SCAN_PAUSE_BYTES:
            rows, size = [], 0
            while self.backlog and len(rows) < most_rows and size < _SCAN_EVENT_BYTES:
                rows.append(self.backlog.popleft())
                size += len(rows[-1].get("value") or b"")
            most_rows -= len(rows)
            self.send(entries={"rows": rows})
        self.initialized = not self.backlog


class Stream:
    """One EventFeedV2 call. All but `responses` and `read` need the cluster's mutex."""

    def __init__(self, store, is_multiplexed):
        self.store = store
        self.feeds = {}
        self.sent_bytes = 0
        self._cluster = store.cluster
        self._is_multiplexed = is_multiplexed
        self._version = None
        self._queued_bytes = 0
        self._outbox = queue.SimpleQueue()

    @property
    def unsent_bytes(self):
        return self._queued_bytes - self.sent_bytes

    def send(self, **fields):
        message = wire.FeedResponse(**fields).SerializeToString()
        self._queued_bytes += len(message)
        self._outbox.put(("events" in fields, message))

    def end(self, status=grpc.StatusCode.UNAVAILABLE):
        with self._cluster.mutex:
            if self in self._cluster.streams:
                self._cluster.streams.remove(self)
                self.feeds.clear()
                self._outbox.put((False, status))

    def responses(self, context):
        """Events that wait together go in one message. gRPC takes the next only when the client has room."""
        following = None
        while True:
            are_events, message = following or self._outbox.get()
            following = None
            if message is grpc.StatusCode.OK:
                return
            if isinstance(message, grpc.StatusCode):
                context.abort(message, "the stream is broken")
            while are_events and not following and len(message) < 1 << 18 and not self._outbox.empty():
                following = self._outbox.get()
                if following[0]:
                    message, following = message + following[1], None
            yield message
            self.sent_bytes += len(message)

    def read(self, requests):
        with suppress(grpc.RpcError):
            for request in requests:
                with self._cluster.mutex:
                    if self in self._cluster.streams:
                        self._take(request)
        self.end(grpc.StatusCode.OK)

    def resolve(self, now, locks):
        """A batch carries the lowest ts of its regions, so a region may seem to step back."""
        if not self.feeds or self._version < (4, 0, 8):
            return
        by_request = defaultdict(list)
        for feed in self.feeds.values():
            if feed.initialized:
                watched = self._watched_keys(feed)
                oldest = min((ts for key, ts in locks if watched.start <= key < watched.end), default=now)
                feed.resolved_ts = max(feed.resolved_ts, oldest)
                by_request[feed.request_id if self._is_multiplexed else 0].append(feed)
        for request_id, feeds in by_request.items():
            feeds.sort(key=lambda feed: feed.resolved_ts)
            size = 2
            while feeds:
                batch, feeds, size = feeds[:size], feeds[size:], size * 4
                self.send(resolved={"regions": [feed.region_id for feed in batch], "ts": batch[0].resolved_ts,
                                    "request_id": request_id})

    def _watched_keys(self, feed):
        """Before 8.3, a region has one resolved-ts for all its feeds."""
        release = tuple(map(int, self._cluster.version.split(".")))
        return feed if release >= (8, 3) else self._cluster.regions.at(feed.start)

    def _take(self, request):
        if self._version is None:
            found = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(-.*)?", request.header.version)
            self._version = tuple(map(int, found.groups()[:3])) if found else (0, 0, 0)
        kind = request.WhichOneof("request")
        if kind == "notify_txn_status":
            self._cluster.complain("notify_txn_status would crash TiKV")
        elif kind == "deregister":
            for feed in list(self.feeds.values()):
                if feed.request_id == request.request_id and request.region_id in (0, feed.region_id):
                    feed.fail({"region_not_found": {"region_id": feed.region_id}})
        else:
            self._register(request)

    def _register(self, request):
        feed = Feed(self, request.request_id, request.region_id, *self._range(request), request.checkpoint_ts,
                    request.filter_loop)
        self._cluster.registrations.append(feed)
        if (error := self._refusal(request)) is not None:
            feed.send(error=error)
            return
        region = self._cluster.regions.by_id(feed.region_id)
        feed.start, feed.end = max(feed.start, region.start), min(feed.end, region.end)
        if feed.start >= feed.end:
            self._cluster.complain(f"region {region.id} was asked for keys that it does not hold")
        self.feeds[feed.request_id, feed.region_id] = feed

    def _range(self, request):
        start = request.start_key and from_comparable(request.start_key)
        end = from_comparable(request.end_key) if request.end_key else LAST_KEY
        if start is None or end is None:
            self._cluster.complain("a feed's range is not encoded, so TiKV would send the whole region")
            return b"", LAST_KEY
        return start, end

    def _refusal(self, request):
        cluster = self._cluster
        if self._version >= (5, 3, 0) and request.header.cluster_id != cluster.id:
            return {"cluster_id_mismatch": {"current": cluster.id, "request": request.header.cluster_id}}
        if request.kv_api != 0:
            return {"compatibility": {"required_version": "6.2.0"}}
        if (request.request_id, request.region_id) in self.feeds:
            cluster.complain(f"request {request.request_id} subscribed to region {request.region_id} twice")
            return {"duplicate_request": {"region_id": request.region_id}}
        if request.extra_op != 1:
            cluster.complain("old values were not asked for")
        if cluster.feed_refusals:
            return cluster.feed_refusals.popleft()
        return cluster.regions.refusal(self.store.id, request.region_id, request.epoch.version)


def serve_stream(store, requests, context):
    features = set(filter(None, dict(context.invocation_metadata()).get("features", "").split(",")))
    if features - {"stream-multiplexing"}:
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "unknown feature")
    stream = Stream(store, bool(features))
    with store.cluster.mutex:
        store.cluster.streams.append(stream)
        store.cluster.calls["stream"] += 1
    threading.Thread(target=stream.read, args=[requests], daemon=True).start()
    return stream.responses(context)
