"""An appliance that has caught up: its delay, and what it costs while nothing happens."""

import statistics
import time

from harness import wait_for
from native import NativeReplica
from report import Figure, progress
from stage import new_appliance
from usage import cpu_seconds, processes

PAUSE_S = 0.005
POLL_S = 0.0001


def _create_table(source, database):
    source.sql(f"CREATE DATABASE {database}", f"CREATE TABLE {database}.ping (id INT PRIMARY KEY)",
               f"INSERT INTO {database}.ping VALUES (0)")


def _delay_ms(writer, reader, table, key):
    """From before a row is written on the source until it can be read on the target."""
    began = time.monotonic()
    writer.execute(f"INSERT INTO {table} VALUES ({key})")
    while not reader.execute(f"SELECT 1 FROM {table} WHERE id = {key}"):
        if time.monotonic() > began + 30:
            raise RuntimeError(f"row {key} of {table} did not arrive")
        time.sleep(POLL_S)
    return 1000 * (time.monotonic() - began)


def _start_flow(source, target, database):
    _create_table(source, database)
    wait_for("the first row", lambda: target.sql(f"SELECT 1 FROM {database}.ping"))


def _median_delay(stage, target, runner):
    """Returns the median in ms, and a text with the 99th percentile too."""
    _start_flow(stage.source, target, runner)
    delays = []
    with stage.source.connect() as writer, target.connect() as reader:
        for key in range(1, stage.scaled(1000, least=100) + 1):
            time.sleep(PAUSE_S)
            delays.append(_delay_ms(writer.cursor(), reader.cursor(), f"{runner}.ping", key))
    median = statistics.median(delays)
    text = f"{median:.2f} ms, p99 {statistics.quantiles(delays, n=100)[-1]:.2f}"
    progress("latency", runner, text)
    return median, text


def latency(stage):
    """The median delay of single inserts."""
    with stage.empty_target() as target:
        with NativeReplica(stage.source, target, stage.source.position()) as replica:
            replica.catch_up()
            peer, peer_text = _median_delay(stage, target, "replica")
        with new_appliance(stage.source, target) as appliance:
            appliance.start()
            ours, text = _median_delay(stage, target, "ringfeed")
    return [Figure("latency", text, peer_text, peer / ours)]


def idle(stage):
    """The share of one core that all processes take while the source is quiet."""
    seconds = stage.scaled(10, least=2)
    with stage.empty_target() as target, new_appliance(stage.source, target) as appliance:
        appliance.start()
        _start_flow(stage.source, target, "idle")
        appliance.catch_up()
        pids = processes(appliance).values()
        before = sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        text = f"{(sum(map(cpu_seconds, pids)) - before) / seconds:.2%} of a core"
    progress("idle", "ringfeed", text)
    return [Figure("idle", text, note=f"over {seconds} s")]
