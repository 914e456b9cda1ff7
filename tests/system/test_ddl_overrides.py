"""Getting past a DDL that failed, with skip and replace."""

import pytest
from harness import assert_equal
from harness.rules import rows


def failure(service, text):
    def message():
        info = service.query("feed")
        return info["state"] == "failed" and text in info["error"]["message"] and info["error"]["message"]

    return service.wait_until(f"a failure with {text!r}", message)


@pytest.mark.flavors("mariadb")
def test_skip_passes_over_a_refused_ddl(source, target, service):
    service.create("feed", source, target)
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    service.catch_up("feed")
    target.sql("ALTER TABLE d.t ADD n INT")
    source.sql("ALTER TABLE d.t ADD n INT", "INSERT INTO d.t VALUES (1, 2)")
    assert "`ringfeed changefeed skip`" in failure(service, "Duplicate column").splitlines()[-1]
    service.skip("feed")
    service.catch_up("feed")
    assert_equal(source, target)


def test_each_replacement_runs_once_in_the_originals_session(source, target, service):
    service.create("feed", source, target, config={"filter": {"rules": ["d.t"]}})
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)",
               "CREATE TABLE _t_new (id INT PRIMARY KEY, `né` INT)", "INSERT INTO _t_new (id) SELECT id FROM t",
               "SET sql_mode = ANSI_QUOTES", "RENAME TABLE t TO _t_old, _t_new TO t", "INSERT INTO t VALUES (2, 2)")
    failure(service, "online schema change")
    first = ["CREATE TABLE runs (n INT)", "INSERT INTO runs VALUES (1)", "INSERT INTO runs VALUES (1)"]
    service.replace("feed", *first, "ALTER TABLE t ADD oops")
    failure(service, "ALTER TABLE t ADD oops, which runs for it, failed")
    service.replace("feed", *first, 'ALTER TABLE "t" ADD "né" INT')
    service.catch_up("feed")
    assert rows(target, "d.runs") == [1, 1]
    assert list(target.sql("SELECT id, `né` FROM d.t ORDER BY id")) == [(1, None), (2, 2)]


@pytest.mark.flavors("mariadb")
def test_the_create_of_an_added_table_can_be_replaced(source, target, service):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY) SELECT 1 AS id")
    service.create("feed", source, target, mode="all", config={"filter": {"rules": ["d.other"]}})
    service.catch_up("feed")
    target.sql("CREATE TABLE d.t SELECT 9 AS id")
    service.pause("feed")
    service.update("feed", config={"filter": {"rules": ["d.*"]}})
    service.resume("feed")
    failure(service, "already exists")
    service.replace("feed", "RENAME TABLE t TO kept", "CREATE TABLE t (id INT PRIMARY KEY)")
    service.catch_up("feed")
    assert (rows(target, "d.t"), rows(target, "d.kept")) == ([1], [9])
