"""Races over a backlog, or over existing rows. ringfeed's time includes its start and its exit."""

import subprocess
import time

from harness import DATA_PATH, program
from native import NativeReplica
from report import Figure, progress
from stage import check_equal, client_flags, new_appliance
from usage import cpu_seconds, watch_catch_up

OLTP_CHANGES_PER_TRANSACTION = 4


def seconds_of(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def show_rate(race, runner, changes, seconds):
    progress(race, runner, f"{changes / seconds:,.0f} changes/s")
    return changes / seconds


def figure_of(race, changes, usage, peer_rates, server_cpu):
    rate = show_rate(race, "ringfeed", changes, usage.seconds)
    cpu = {role: usage.cpu_seconds.get(role, 0) for role in DATA_PATH}
    cpu["others"] = sum(usage.cpu_seconds.values()) - sum(cpu.values())
    shares = ", ".join(f"{name} {1e6 * seconds / changes:.2f}" for name, seconds in (cpu | server_cpu).items())
    figure = Figure(race, f"{rate:,.0f}/s", note=f"CPU µs a change: {shares}")
    if not peer_rates:
        return figure
    best = max(peer_rates, key=peer_rates.get)
    return figure._replace(peer=f"{peer_rates[best]:,.0f}/s, {best}", ratio=rate / peer_rates[best])


def _ringfeed_into(target, stage, **arguments):
    with new_appliance(stage.source, target, **arguments) as appliance:
        cpu_before = cpu_seconds(target.process.pid)
        usage = watch_catch_up(appliance)
        target_cpu = cpu_seconds(target.process.pid) - cpu_before
    check_equal(stage.source, target, "sb")
    return usage, {"target": target_cpu}


def _race_replica(race, stage, changes, new_target):
    source, start = stage.source, stage.backlog_start
    peer_rates = {}
    for workers in stage.worker_counts:
        name = f"replica, {workers} workers"
        with new_target() as target, NativeReplica(source, target, start, workers) as replica:
            peer_rates[name] = show_rate(race, name, changes, seconds_of(replica.catch_up))
    with new_target() as target:
        usage, server_cpu = _ringfeed_into(target, stage, start_at=start)
    return [figure_of(race, changes, usage, peer_rates, server_cpu)]


def write_oltp(stage, *, for_targets=True):
    transactions = stage.scaled(75_000)
    stage.write_backlog("oltp", "oltp_write_only", "--rand-type=uniform", f"--events={transactions}",
                        for_targets=for_targets)
    return OLTP_CHANGES_PER_TRANSACTION * transactions


def bulk(stage):
    """The multi-row inserts that fill sysbench's tables, and the indexes that it adds."""
    return _race_replica("bulk", stage, stage.rows, stage.empty_target)


def oltp(stage):
    """Transactions of two updates, a delete and an insert, spread evenly."""
    return _race_replica("oltp", stage, write_oltp(stage), stage.target_before_backlog)


def relaxed(stage):
    """oltp, into a target that does not sync at commit."""
    return _race_replica("relaxed", stage, write_oltp(stage), lambda: stage.target_before_backlog(syncs=False))


def hot(stage):
    """Single updates, most of them of a few rows."""
    changes = stage.scaled(200_000)
    stage.write_backlog("hot", "oltp_update_index", "--rand-type=pareto", "--rand-pareto-h=0.05", f"--events={changes}")
    return _race_replica("hot", stage, changes, stage.target_before_backlog)


def _dump_into(target, source):
    is_mysql = source.flavor == "mysql"
    dump = [program(source.flavor, "mysqldump" if is_mysql else "mariadb-dump"), *client_flags(source),
            "--single-transaction", *(["--set-gtid-purged=OFF"] if is_mysql else []), "--databases", "sb"]
    with subprocess.Popen(dump, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dumper:
        subprocess.run([program(source.flavor, source.flavor), *client_flags(target)], stdin=dumper.stdout,
                       stderr=subprocess.DEVNULL, check=True)


def copy(stage):
    """The initial copy of sysbench's tables, against the server's dump piped into its client."""
    source, name = stage.source, "dump into client"
    with stage.empty_target() as target:
        peer_rates = {name: show_rate("copy", name, stage.rows, seconds_of(lambda: _dump_into(target, source)))}
        check_equal(source, target, "sb")
    with stage.empty_target() as target:
        usage, server_cpu = _ringfeed_into(target, stage, mode="all")
    return [figure_of("copy", stage.rows, usage, peer_rates, server_cpu)]
