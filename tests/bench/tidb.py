"""The parts of the TiDB source that need no cluster, as tidb_speed.c measures them."""

import os
import subprocess

from report import Figure, progress


def tidb(stage):
    """A TiDB source's frontier over 100,000 regions, and its row decoder."""
    regions, rows = stage.scaled(100_000), stage.scaled(20_000_000)
    cases = {"frontier": ("updates/s", f"the frontier over {regions:,} regions"),
             "format-1": ("rows/s", "sysbench's rows in format 1"),
             "format-2": ("rows/s", "sysbench's rows in format 2")}
    program = os.environ.get("TIDB_SPEED", "build/tidb-speed")
    figures = []
    for line in subprocess.check_output([program, str(regions), str(rows)], text=True).splitlines():
        name, rate = line.split()
        unit, note = cases[name]
        figures.append(Figure("tidb", f"{int(rate):,} {unit}", note=note))
        progress("tidb", figures[-1].ringfeed, note)
    return figures
