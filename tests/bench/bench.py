"""`make bench`: races ringfeed against the server's own tools on the same data, and ends with one table.

Example: make bench ARGS="oltp decode --scale 0.1"
"""

import argparse
import sys

from catch_up import bulk, copy, hot, oltp, relaxed
from cluster import failover, move
from growth import tables, transaction
from harness import FLAVORS
from link import link
from quiet import idle, latency
from report import print_table
from scheduler import scheduler
from sinks import decode, sinks
from stage import Stage
from tidb import tidb

# They always run in this order, since each may build on the binlog that those before it have left.
RACES = {race.__name__: race
         for race in (link, tidb, scheduler, bulk, copy, oltp, relaxed, decode, sinks, hot, latency, idle, transaction,
                      tables, failover, move)}


def parse_arguments():
    races = "\n".join(f"  {name:13}{race.__doc__}" for name, race in RACES.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"races:\n{races}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("races", nargs="*", metavar="RACE", help="which to run (all)")
    parser.add_argument("--flavor", choices=FLAVORS, default="mariadb")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size (1)")
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 4, 16, 64],
                        help="the replica's numbers of workers to try (0 4 16 64)")
    parser.add_argument("--need", type=float, default=0, help="fail if a ratio is below this")
    arguments = parser.parse_args()
    if unknown := set(arguments.races) - set(RACES):
        parser.error(f"there is no race {unknown.pop()}; choose from {', '.join(RACES)}")
    if not arguments.scale > 0:
        parser.error("--scale must be above 0")
    return arguments


def main():
    arguments = parse_arguments()
    figures = []
    try:
        with Stage(arguments.flavor, arguments.scale, arguments.workers) as stage:
            for name, race in RACES.items():
                if name in (arguments.races or RACES):
                    figures += race(stage)
    finally:
        print(f"\nOn {arguments.flavor}, at scale {arguments.scale:g}:")
        print_table(figures)
    return any(figure.falls_short or (figure.ratio is not None and figure.ratio < arguments.need) for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
