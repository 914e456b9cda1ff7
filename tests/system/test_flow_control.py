"""Lost messages, stalled tables, and the limits on memory and disk."""

from contextlib import suppress

import pytest
from harness import Load, assert_equal

MIB = 1 << 20
one_flavor = pytest.mark.flavors("mariadb")


def create_tables(source, *names):
    source.sql("CREATE DATABASE d",
               *(f"CREATE TABLE d.{name} (id INT AUTO_INCREMENT PRIMARY KEY, body LONGBLOB)" for name in names))


def write(source, table, mib):
    """In transactions of 64 KiB."""
    rows = ", ".join(["(RANDOM_BYTES(1024))"] * 64)
    source.sql(*[f"INSERT INTO d.{table} (body) VALUES {rows}"] * (16 * mib))


def disk_use(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def ts_before(position):
    return (int(position.file.rpartition(".")[2]) << 34 | position.offset) - 1


def test_dropped_messages_cause_resets_and_no_harm(source, target, appliance):
    appliance.env["RINGFEED_DROP_PERCENT"] = "5"
    appliance.start()
    with Load(source, ddl=True) as load:
        load.wait_for_flow(target)
        before = appliance.memory()["resets"]
        load.wait_for_commits(300)
        appliance.wait_until("ten resets", lambda: appliance.memory()["resets"] >= before + 10)
    appliance.catch_up()
    assert set(appliance.restarts().values()) == {0}
    assert_equal(source, target)


def test_locked_tables_hold_up_no_other_and_are_released(source, target, appliance):
    quota = 2 * MIB
    stuck = [f"stuck{n}" for n in range(6)]
    create_tables(source, "free", *stuck)
    appliance.start("--memory-quota", quota, "--deadlock-window", "1s").catch_up()
    samples = []

    def free_table_arrived_and_paths_released():
        samples.append(appliance.memory())
        return samples[-1]["releases"] > 0 and target.count("d.free") == source.count("d.free")

    with target.connect() as locker:
        locker.query("LOCK TABLES " + ", ".join(f"d.{name} READ" for name in stuck))
        for name in stuck:
            write(source, name, 1)
        write(source, "free", 3)
        appliance.wait_until("a release and the free table's rows", free_table_arrived_and_paths_released)
        assert target.count("d.stuck0") == 0
    appliance.catch_up()
    assert max(sample["pending"] for sample in samples) <= 1.1 * quota
    assert_equal(source, target)


@one_flavor
def test_the_disk_cap_pauses_the_puller(source, target, appliance):
    create_tables(source, "t")
    appliance.start("--disk-cap", "4MiB").catch_up()
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        write(source, "t", 5)
        appliance.wait_for_log("has reached --disk-cap")
        write(source, "t", 8)
        # An unpaused puller would have read all of it long before the lag has grown so much.
        lag_ms = appliance.feed()["lag_ms"]
        appliance.wait_until("the lag to grow", lambda: appliance.feed()["lag_ms"] > lag_ms + 1500)
        assert appliance.feed()["resolved_ts"] < ts_before(source.position()) - 4 * MIB
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_the_store_shrinks_behind_the_checkpoint(source, new_appliance):
    appliance = new_appliance(source, "blackhole://")
    create_tables(source, "t")
    # The binlog has the row before and after each update: 200 MiB in all.
    source.sql(f"INSERT INTO d.t VALUES (0, REPEAT('x', {MIB}))", *["UPDATE d.t SET id = id + 1"] * 100)
    store = appliance.data_dir / "store"
    appliance.start("--scan-rate", "64KiB")
    appliance.wait_until("the backlog", lambda: appliance.feed().get("resolved_ts") == ts_before(source.position()))
    assert disk_use(store) > 180 * MIB
    appliance.stop()

    appliance.start().catch_up()
    appliance.wait_until("the store to shrink", lambda: disk_use(store) < 64 * MIB)
    assert appliance.checkpoint() == source.position()
