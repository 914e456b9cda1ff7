"""The servers and the workload that the races share."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import PASSWORD, USER, Appliance, Server, quote
from native import NativeReplica

TABLES = 4
REDO_LOG = {"mariadb": "--innodb-log-file-size", "mysql": "--innodb-redo-log-capacity"}
SYNCS = "--innodb-flush-log-at-trx-commit=1"


def big_options(flavor, redo_log="1G"):
    """Sized as in production. The harness's servers do not sync at commit unless told to."""
    return ["--innodb-buffer-pool-size=2G", "--innodb-use-native-aio=ON", f"{REDO_LOG[flavor]}={redo_log}"]


def client_flags(server):
    return ["--no-defaults", "--host=127.0.0.1", f"--port={server.port}", f"--user={USER}", f"--password={PASSWORD}"]


@contextmanager
def new_appliance(source, sink, **arguments):
    with tempfile.TemporaryDirectory() as folder, Appliance(source, sink, folder, **arguments) as appliance:
        yield appliance


def check_equal(source, target, database):
    tables = ", ".join(f"{database}.{quote(name)}" for (name,) in source.sql(f"SHOW TABLES FROM {database}"))
    if source.sql(f"CHECKSUM TABLE {tables}") != target.sql(f"CHECKSUM TABLE {tables}"):
        raise RuntimeError(f"the target's database {database} differs from the source's")


class _Twin(Server):
    """A target that begins with a copy of a stopped server's data."""

    def __init__(self, original, options):
        super().__init__(original.flavor, source=False, options=options)
        self._original = original

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"ringfeed-{self.flavor}-"))
        with ExitStack() as on_failure:
            on_failure.push(self)
            shutil.copytree(self._original.folder / "data", self.folder / "data")
            self.start()
            on_failure.pop_all()
        return self


class Stage(ExitStack):
    """One source with sysbench's tables, to which the races add their backlogs in turn."""

    def __init__(self, flavor, scale, worker_counts):
        super().__init__()
        self.flavor = flavor
        self.worker_counts = worker_counts
        self._scale = scale
        self.rows = TABLES * self.scaled(100_000)
        self._source = None
        self.origin = None
        self.backlog = None  # the name of the last one written
        self.backlog_start = None
        self._model = None
        self._model_position = None

    def scaled(self, number, least=10):
        return max(round(number * self._scale), least)

    @property
    def source(self):
        if self._source is None:
            self._source = self.enter_context(Server(self.flavor, source=True, options=big_options(self.flavor)))
            self.origin = self.backlog_start = self._model_position = self._source.position()
            self._source.sql("CREATE DATABASE sb")
            self._sysbench("oltp_write_only", "prepare")
        return self._source

    def write_backlog(self, name, *arguments, for_targets=True):
        """Does nothing if that backlog is the last one written."""
        if self.backlog == name:
            return
        start = self.source.position()
        if for_targets:
            self._bring_model_up()
        self.backlog, self.backlog_start = name, start
        self._sysbench(*arguments, "--threads=16", "run")

    def empty_target(self):
        return Server(self.flavor, source=False, options=[*big_options(self.flavor), SYNCS])

    @contextmanager
    def target_before_backlog(self, *, syncs=True):
        """Its tables and their indexes are in memory, as on a replica that has been running."""
        with _Twin(self._model, [*big_options(self.flavor), *([SYNCS] if syncs else [])]) as target:
            for n in range(1, TABLES + 1):
                target.sql(f"SELECT COUNT(pad) FROM sb.sbtest{n} WHERE c <> ''",
                           f"SELECT SUM(k) FROM sb.sbtest{n} FORCE INDEX (k_{n})")
            yield target

    def _bring_model_up(self):
        """The model, which the targets are copies of, gets all that the source has. Its redo log is small."""
        if self._model is None:
            options = big_options(self.flavor, redo_log="128M")
            self._model = self.enter_context(Server(self.flavor, source=False, options=options))
        else:
            self._model.start()
        with NativeReplica(self.source, self._model, self._model_position, workers=4) as replica:
            replica.catch_up()
        self._model_position = self.source.position()
        self._model.stop()

    def _sysbench(self, *arguments):
        subprocess.run(["sysbench", "--mysql-host=127.0.0.1", f"--mysql-port={self.source.port}",
                        f"--mysql-user={USER}", f"--mysql-password={PASSWORD}", "--mysql-db=sb", f"--tables={TABLES}",
                        f"--table-size={self.rows // TABLES}", "--rand-seed=7", "--time=0", *arguments],
                       check=True, stdout=subprocess.DEVNULL)
