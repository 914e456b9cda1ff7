"""The server's own replica, as the peer for speed."""

from harness import PASSWORD, USER

LIMIT_S = 3600


def _point_at(source, target, start, workers):
    if target.flavor == "mariadb":
        target.sql(f"SET GLOBAL slave_parallel_threads = {workers}",
                   f"CHANGE MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT={source.port}, MASTER_USER='{USER}', "
                   f"MASTER_PASSWORD='{PASSWORD}', MASTER_LOG_FILE='{start.file}', MASTER_LOG_POS={start.offset}")
        return
    if int(target.value("SELECT VERSION()").split(".")[0]) >= 9:
        workers = max(workers, 1)  # MySQL 9 has no single-threaded applier
    target.sql(f"SET GLOBAL replica_parallel_workers = {workers}",
               f"CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT={source.port}, "
               f"SOURCE_USER='{USER}', SOURCE_PASSWORD='{PASSWORD}', GET_SOURCE_PUBLIC_KEY=1, "
               f"SOURCE_LOG_FILE='{start.file}', SOURCE_LOG_POS={start.offset}")


class NativeReplica:
    """Set up on entry and removed on exit, so that a race times neither."""

    def __init__(self, source, target, start, workers=0):
        self._source = source
        self._target = target
        self._start = start
        self._workers = workers
        self._word = "SOURCE" if target.flavor == "mysql" else "MASTER"

    def __enter__(self):
        _point_at(self._source, self._target, self._start, self._workers)
        return self

    def __exit__(self, *_):
        self._target.sql("STOP REPLICA", "RESET REPLICA ALL")

    def catch_up(self):
        self._target.sql("START REPLICA")
        self._wait_for(self._source.position())

    def _wait_for(self, end):
        events = self._target.value(f"SELECT {self._word}_POS_WAIT('{end.file}', {end.offset}, {LIMIT_S})")
        if events is None or events < 0:
            raise RuntimeError(f"the replica did not reach {end}:\n{self._target.log[-2000:]}")
