"""`make bench`: ringfeed and the server's own replica each apply one backlog of sysbench's oltp_write_only.

The last line is the ratio to the replica's best number of workers in this run.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from harness import FLAVORS, PASSWORD, USER, Appliance, Server, assert_equal
from native import LIMIT_S, NativeReplica

TABLES = 4
CHANGES_PER_TRANSACTION = 4
BIG_REDO_LOG = {"mariadb": "--innodb-log-file-size=1G", "mysql": "--innodb-redo-log-capacity=1G"}


def big_server(flavor, *, source):
    """Sized as in production, and a target syncs at each commit."""
    options = ["--innodb-buffer-pool-size=2G", "--innodb-use-native-aio=ON", BIG_REDO_LOG[flavor]]
    return Server(flavor, source=source, options=options + ([] if source else ["--innodb-flush-log-at-trx-commit=1"]))


def sysbench(source, rows, *arguments):
    subprocess.run(["sysbench", "oltp_write_only", "--mysql-host=127.0.0.1", f"--mysql-port={source.port}",
                    f"--mysql-user={USER}", f"--mysql-password={PASSWORD}", "--mysql-db=sb", f"--tables={TABLES}",
                    f"--table-size={rows}", "--rand-seed=7", "--time=0", *arguments],
                   check=True, stdout=subprocess.DEVNULL)


class Backlog:
    """A binlog that first fills the tables and then, from `start` on, has the transactions that are timed."""

    def __init__(self, source, rows, transactions):
        self.source = source
        self.changes = transactions * CHANGES_PER_TRANSACTION
        self._origin = source.position()
        source.sql("CREATE DATABASE sb")
        sysbench(source, rows, "prepare")
        self.start = source.position()
        sysbench(source, rows, "--rand-type=uniform", f"--events={transactions}", "--threads=16", "run")

    @contextmanager
    def target_at_start(self):
        with big_server(self.source.flavor, source=False) as target:
            with NativeReplica(self.source, target, self._origin) as replica:
                replica.apply_until(self.start)
            yield target

    def rate_of(self, name, catch_up):
        began = time.monotonic()
        catch_up()
        rate = self.changes / (time.monotonic() - began)
        print(f"{name:22}{rate:10.0f} changes/s", flush=True)
        return rate


def native_rate(backlog, workers):
    with backlog.target_at_start() as target, NativeReplica(backlog.source, target, backlog.start, workers) as replica:
        return backlog.rate_of(f"native, {workers} workers", replica.catch_up)


def ringfeed_rate(backlog):
    with (backlog.target_at_start() as target, tempfile.TemporaryDirectory() as folder,
          Appliance(backlog.source, target, folder, start_at=backlog.start) as appliance):
        rate = backlog.rate_of("ringfeed", lambda: appliance.catch_up(LIMIT_S))
        assert_equal(backlog.source, target)
        return rate


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavor", choices=FLAVORS, default="mariadb")
    parser.add_argument("--rows", type=int, default=100_000, help=f"in each of {TABLES} tables (100000)")
    parser.add_argument("--transactions", type=int, default=75_000, help="in the backlog (75000)")
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 4, 16, 64], help="the replica's, to try")
    parser.add_argument("--need", type=float, default=0, help="fail below this ratio")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    with big_server(arguments.flavor, source=True) as source:
        backlog = Backlog(source, arguments.rows, arguments.transactions)
        best = max(native_rate(backlog, workers) for workers in arguments.workers)
        ratio = ringfeed_rate(backlog) / best
    print(f"oltp on {arguments.flavor}: ringfeed is {ratio:.2f} times as fast as the server's own replica")
    return 0 if ratio >= arguments.need else 1


if __name__ == "__main__":
    sys.exit(main())
