"""Where a changefeed starts, and what it remembers."""

import shutil

import pytest
from harness import assert_equal

SCHEMA = ["CREATE DATABASE d", "CREATE TABLE d.t (n INT)"]


@pytest.fixture
def history(source, target):
    """Both servers have the table. The source's binlog has a row that comes before any start."""
    source.sql(*SCHEMA, "INSERT INTO d.t VALUES (1)")
    target.sql(*SCHEMA)


def numbers(server):
    return [n for (n,) in server.sql("SELECT n FROM d.t ORDER BY n")]


@pytest.mark.parametrize("kind", ["position", "gtids"])
def test_start_at(history, source, target, new_appliance, kind):
    start = source.position() if kind == "position" else source.gtids()
    source.sql("INSERT INTO d.t VALUES (2)", "FLUSH BINARY LOGS", "INSERT INTO d.t VALUES (3)")
    new_appliance(source, target, start_at=start).catch_up()
    assert numbers(target) == [2, 3]


def test_the_default_start_is_the_end_of_the_binlog(history, source, target, new_appliance):
    appliance = new_appliance(source, target, start_at=None).start().wait_until_normal()
    source.sql("INSERT INTO d.t VALUES (2)")
    appliance.catch_up()
    assert numbers(target) == [2]


def test_a_stored_checkpoint_wins_over_start_at_and_mode(history, source, target, new_appliance):
    appliance = new_appliance(source, target)
    appliance.catch_up()
    source.sql("INSERT INTO d.t VALUES (2)")
    appliance.start_at = source.position()
    appliance.catch_up()
    assert numbers(target) == [2]

    source.sql("INSERT INTO d.t VALUES (3)")
    new_appliance(source, target, mode="all").catch_up()
    assert numbers(target) == [2, 3]


def test_a_lost_data_folder_costs_no_change(source, target, appliance):
    source.sql(*SCHEMA, "INSERT INTO d.t VALUES (1), (1)")
    appliance.start().catch_up()
    source.sql("INSERT INTO d.t VALUES (2)")
    appliance.kill()
    shutil.rmtree(appliance.data_dir)
    source.sql("INSERT INTO d.t VALUES (3)")
    appliance.start_at = None
    appliance.catch_up()
    assert_equal(source, target)


def test_the_blackhole_keeps_its_checkpoint_in_the_data_folder(source, new_appliance):
    appliance = new_appliance(source, "blackhole://")
    source.sql(*SCHEMA, "INSERT INTO d.t VALUES (1), (2), (3)")
    appliance.start().catch_up()
    assert appliance.feed()["rows"] == 3
    appliance.stop()

    source.sql("INSERT INTO d.t VALUES (4), (5)")
    appliance.start().catch_up()
    assert appliance.feed()["rows"] == 2
    assert appliance.checkpoint() == source.position()
