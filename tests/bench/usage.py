"""The time, CPU and memory that an appliance takes."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness import ROLES
from native import LIMIT_S

CPU_SAMPLE_S = 0.01
MEMORY_SAMPLE_S = 0.1


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: dict[str, float]  # by process
    peak_bytes: int


def cpu_seconds(pid):
    """Of all the process's threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2)


def processes(appliance):
    """The pids by role. It asks the kernel, since asking the appliance would disturb it."""
    supervisor = appliance.process.pid
    found = {"supervisor": supervisor}
    for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
        role = Path(f"/proc/{pid}/comm").read_text().strip().removeprefix("rf-")
        if role in ROLES:
            found[role] = int(pid)
    return found


def memory_bytes(pids):
    """What they hold together, with shared pages counted once."""
    own = huge = 0
    for pid in pids:
        sizes = {name: int(kib) for name, kib in re.findall(r"^(\w+): +(\d+) kB",
                                                            Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)}
        own += sizes.get("Pss", 0) + sizes.get("Private_Hugetlb", 0)
        huge = max(huge, sizes.get("Shared_Hugetlb", 0))
    return 1024 * (own + huge)


def watch_catch_up(appliance, *, memory=False):
    """Runs the appliance from its start until it has caught up. A process's last 10 ms of CPU may be missed."""
    began = memory_due = time.monotonic()
    appliance.start("--until-caught-up")
    pids, cpu, peak = {}, {}, 0
    while appliance.running and time.monotonic() < began + LIMIT_S:
        with suppress(OSError):  # a role has just ended
            if len(pids) <= len(ROLES):
                pids = processes(appliance)
            if memory and time.monotonic() >= memory_due:
                memory_due = time.monotonic() + MEMORY_SAMPLE_S
                peak = max(peak, memory_bytes(pids.values()))
        for role, pid in pids.items():
            with suppress(OSError):
                cpu[role] = cpu_seconds(pid)
        time.sleep(CPU_SAMPLE_S)
    if appliance.process.poll() != 0:
        raise RuntimeError(f"ringfeed did not catch up:\n{appliance.last_log[-2000:]}")
    return Usage(time.monotonic() - began, cpu, peak)
