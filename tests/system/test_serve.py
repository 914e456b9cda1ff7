"""`ringfeed serve`: changefeeds come, change and go while it runs, and outlive its processes."""

import pytest
from harness import assert_equal

mariadb_only = pytest.mark.flavors("mariadb")
TABLE = ("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")


def ids(server, table="d.t"):
    return [row[0] for row in server.sql(f"SELECT id FROM {table} ORDER BY id")]


def test_the_life_of_a_changefeed(source, target, service):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    service.create("shop", source, target, mode="all")
    source.sql("INSERT INTO d.t VALUES (2)")
    service.catch_up("shop")
    assert ids(target) == [1, 2]

    service.pause("shop")
    source.sql("INSERT INTO d.t VALUES (3)")
    assert service.list() == {"shop": "stopped"}
    assert service.update("shop", sink_uri=target.uri + "?worker-count=2")["sink_uri"].endswith("worker-count=2")
    assert ids(target) == [1, 2]
    service.resume("shop")
    service.catch_up("shop")
    assert_equal(source, target)

    assert service.remove("shop") == {}
    assert service.list() == {}
    assert target.count("ringfeed_meta.checkpoint") == target.count("ringfeed_meta.progress") == 0
    assert list((service.data_dir / "changefeeds").iterdir()) == []
    service.stop()
