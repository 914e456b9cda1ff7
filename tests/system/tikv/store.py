"""A TiKV store: snapshot reads and the calls about locks. The feed is in feed.py."""

from functools import partial

from .feed import serve_stream
from .messages import wire
from .mvcc import LAST_KEY
from .node import Node, streaming, unary

_EXPIRED, _NEVER_LOCKED = 1, 2


def _describe(key, lock):
    return {"key": key, "primary": lock.primary, "start_ts": lock.start_ts, "ttl_ms": lock.ttl_ms,
            "type": 5 if lock.pessimistic else int(lock.value is None), "use_async_commit": bool(lock.min_commit_ts),
            "min_commit_ts": lock.min_commit_ts, "secondaries": lock.secondaries}


def _named_keys(request):
    single = [getattr(request, name) for name in ("key", "primary", "start_key") if getattr(request, name, b"")]
    return [*single, *getattr(request, "keys", ())]


class Store(Node):
    def services(self):
        calls = [("KvGet", self._get, wire.GetRequest, wire.GetResponse),
                 ("KvScan", self._scan, wire.ScanRequest, wire.ScanResponse),
                 ("KvScanLock", self._scan_locks, wire.ScanLockRequest, wire.LocksResponse),
                 ("KvCheckTxnStatus", self._check_status, wire.TxnStatusRequest, wire.TxnStatusResponse),
                 ("KvCheckSecondaryLocks", self._check_secondaries, wire.SecondariesRequest, wire.LocksResponse),
                 ("KvResolveLock", self._resolve, wire.ResolveRequest, wire.ResolveResponse)]
        return {"cdcpb.ChangeData": {"EventFeedV2": streaming(partial(serve_stream, self), wire.FeedRequest)},
                "tikvpb.Tikv": {name: unary(partial(self._call, name, answer, response_class), request_class)
                                for name, answer, request_class, response_class in calls}}

    @property
    def _mvcc(self):
        return self.cluster.mvcc

    def _call(self, name, answer, response_class, request, _):
        with self.cluster.mutex:
            self.cluster.calls[name] += 1
            if error := self._refusal(request):
                return response_class(region_error={"message": next(iter(error)), **error})
            return response_class(**answer(request, self.cluster.regions.by_id(request.context.region_id)))

    def _refusal(self, request):
        context, regions = request.context, self.cluster.regions
        if context.peer.store_id != self.id:
            return {"store_not_match": {}}
        if self.cluster.read_refusals:
            return self.cluster.read_refusals.popleft()
        if error := regions.refusal(self.id, context.region_id, context.epoch.version):
            return error
        if not all(map(regions.by_id(context.region_id).holds, _named_keys(request))):
            self.cluster.complain(f"region {context.region_id} was asked about a key that it does not hold")
            return {"key_not_in_region": {}}
        return None

    def _read(self, key, request):
        """The value, and the error if a lock hides it."""
        lock = self._mvcc.locks.get(key)
        if (lock is None or lock.pessimistic or max(lock.start_ts, lock.min_commit_ts) > request.version
                or lock.start_ts in request.context.resolved_locks):
            return self._mvcc.read(key, request.version), None
        if lock.start_ts in request.context.committed_locks:
            return lock.value, None
        self.cluster.calls["locked read"] += 1
        return None, {"locked": _describe(key, lock)}

    def _note_read(self, request):
        if request.version > self.cluster.clock.last + 1:
            self.cluster.complain(f"a read at {request.version} lies in the future")

    def _get(self, request, region):
        self._note_read(request)
        value, error = self._read(request.key, request)
        return {"error": error, "value": value, "not_found": value is None and error is None}

    def _scan(self, request, region):
        self._note_read(request)
        if request.reverse:
            self.cluster.complain("reverse scans are not simulated")
        pairs = []
        for key in self._mvcc.keys(max(request.start_key, region.start), min(request.end_key or LAST_KEY, region.end)):
            if len(pairs) == request.limit:
                break
            value, error = self._read(key, request)
            if error and self.cluster.random.random() < 0.3:
                return {"error": error}
            if error:
                pairs.append({"error": error, "key": self.cluster.random.choice([key, b""])})
            elif value is not None:
                pairs.append({"key": key, "value": b"" if request.key_only else value})
        return {"pairs": pairs}

    def _scan_locks(self, request, region):
        if self.cluster.memory_locks > 0:
            self.cluster.memory_locks -= 1
            return {"error": {"locked": {"key": request.start_key, "start_ts": request.max_version}}}
        locks = [_describe(key, lock) for key, lock in sorted(self._mvcc.locks.items())
                 if region.holds(key) and request.start_key <= key < (request.end_key or LAST_KEY)
                 and lock.start_ts <= request.max_version]
        return {"locks": locks[:request.limit or None]}

    def _check_status(self, request, region):
        key, start_ts = request.primary, request.start_ts
        if lock := self._mvcc.lock_of(key, start_ts):
            return self._check_lock(request, lock)
        if commit_ts := self._mvcc.commit_ts_of(key, start_ts):
            return {"commit_ts": commit_ts}
        if (key, start_ts) in self._mvcc.rolled_back:
            return {}
        if not request.rollback_if_not_exist:
            return {"error": {"txn_not_found": {"start_ts": start_ts, "primary": key}}}
        locks = [lock for lock in self._mvcc.locks.values() if lock.start_ts == start_ts]
        if not all(lock.has_expired(self.cluster.clock.next()) for lock in locks):
            self.cluster.complain(f"the live transaction {start_ts} was rolled back before it locked its primary")
        self._settle(key, start_ts, 0)
        return {"action": _NEVER_LOCKED}

    def _check_lock(self, request, lock):
        if lock.primary != request.primary:
            self.cluster.complain("a secondary was asked for its transaction's status")
        if (lock.min_commit_ts and not request.force_sync_commit) or not lock.has_expired(request.current_ts):
            return {"ttl_ms": lock.ttl_ms, "lock": _describe(request.primary, lock)}
        if not lock.has_expired(self.cluster.clock.next()):
            self.cluster.complain(f"the live transaction {lock.start_ts} was rolled back")
        self._settle(request.primary, lock.start_ts, 0)
        return {"action": _EXPIRED}

    def _check_secondaries(self, request, region):
        locks = []
        for key in request.keys:
            if lock := self._mvcc.lock_of(key, request.start_ts):
                locks.append(_describe(key, lock))
            elif commit_ts := self._mvcc.commit_ts_of(key, request.start_ts):
                return {"commit_ts": commit_ts}
            else:
                self._settle(key, request.start_ts, 0)
                return {}
        return {"locks": locks}

    def _resolve(self, request, region):
        for key in request.keys or list(filter(region.holds, self._mvcc.locks)):
            if self._mvcc.lock_of(key, request.start_ts):
                if self.cluster.transactions[request.start_ts].outcome() != request.commit_ts:
                    self.cluster.complain(f"transaction {request.start_ts} was wrongly resolved to {request.commit_ts}")
                self._settle(key, request.start_ts, request.commit_ts)
        return {}

    def _settle(self, key, start_ts, commit_ts):
        self.cluster.calls["write"] += 1
        if commit_ts:
            self._mvcc.commit(key, start_ts, commit_ts)
        else:
            self._mvcc.roll_back(key, start_ts)
