"""One changefeed with several sources, as the operator sees it."""

import pytest

pytestmark = pytest.mark.flavors("mariadb")


def create_table(server, database):
    server.sql(f"CREATE DATABASE {database}", f"CREATE TABLE {database}.t (id INT PRIMARY KEY)",
               f"INSERT INTO {database}.t VALUES (1)")


def ids(server, database):
    return [row[0] for row in server.sql(f"SELECT id FROM {database}.t ORDER BY id")]


def test_run_keeps_a_checkpoint_for_each_source(source, second_source, target, new_appliance):
    create_table(source, "east")
    create_table(second_source, "west")
    merge = new_appliance({"a": source, "b": second_source}, target, mode="all", flags=["--memory-quota", "32MiB"])
    merge.catch_up()
    assert "has caught up with each of its sources" in merge.last_log
    assert target.sql("SELECT changefeed FROM ringfeed_meta.checkpoint ORDER BY 1") == ((b"test@a",), (b"test@b",))

    merge.start().wait_until_normal()
    merge.replace_role("coordinator")
    source.sql("INSERT INTO east.t VALUES (2)")
    second_source.sql("INSERT INTO west.t VALUES (3)")
    merge.catch_up()
    assert (ids(target, "east"), ids(target, "west")) == ([1, 2], [1, 3])
    (feed,) = merge.status()["changefeeds"]
    assert (feed["id"], feed["memory"]["quota"]) == ("test", 32 << 20)
    assert [leg["memory"]["quota"] for leg in feed["sources"]] == [16 << 20, 16 << 20]

    target.sql("DROP TABLE west.t")
    second_source.sql("INSERT INTO west.t VALUES (4)")
    assert "changefeed test failed: source b: " in merge.expect_failure()
