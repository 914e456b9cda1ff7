"""The scheduler among simulated appliances, as scheduler_speed.c measures it."""

import os
import subprocess

from report import Figure, progress

APPLIANCES = 100


def scheduler(stage):
    """The scheduler with 100 simulated appliances and 1,000,000 spans."""
    spans = max(stage.scaled(1_000_000), APPLIANCES)
    cases = {"start": f"{spans:,} spans on {APPLIANCES} appliances",
             "join": "one joins", "loss": "one is lost", "drain": "one drains"}
    program = os.environ.get("SCHEDULER_SPEED", "build/scheduler-speed")
    figures = []
    for line in subprocess.check_output([program, str(APPLIANCES), str(spans)], text=True).splitlines():
        name, seconds, moves, rounds, unevenness = line.split()
        if int(unevenness) > 1:
            raise AssertionError(f"after the {name}, one appliance has {unevenness} spans more than another")
        note = f"{cases[name]}: {int(moves):,} placed in {rounds} rounds"
        figures.append(Figure("scheduler", f"{float(seconds) * 1000:,.1f} ms of CPU", note=note))
        progress("scheduler", figures[-1].ringfeed, note)
    return figures
