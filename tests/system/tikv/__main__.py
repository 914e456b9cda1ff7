"""Runs a simulated cluster under a random workload, for trying things by hand."""

import argparse
import time

from . import Tidb
from .faults import Faults
from .workload import Workload


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tikv", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--ddl", action="store_true", help="also change the schema")
    parser.add_argument("--faults", action="store_true", help="also split, merge and move regions, and break streams")
    options = parser.parse_args()
    with Tidb(options.seed) as tidb:
        workload, faults = Workload(tidb, options.seed), Faults(tidb, options.seed)
        workload.with_ddl = options.ddl
        print(f"--source {tidb.uri} --start-ts {tidb.now()}")
        print(*(f"{table.path} has the ids {table.physical_ids}" for table in workload.tables), sep="\n", flush=True)
        for turn in range(options.seconds * 10):
            for _ in range(20):
                workload.step()
            if options.faults and turn % 3 == 0:
                faults.strike()
            while tidb.complaints:
                print("complaint:", tidb.complaints.pop(0), flush=True)
            time.sleep(0.1)


main()
