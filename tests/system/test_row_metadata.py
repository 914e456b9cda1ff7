"""Sources whose binlog does not name its columns, as the servers' defaults have it."""

import json

import pytest
from harness import assert_equal

on_mariadb = pytest.mark.flavors("mariadb")

COLUMNS = ("id BINARY(4) PRIMARY KEY, tiny TINYINT UNSIGNED, medium MEDIUMINT UNSIGNED, big BIGINT UNSIGNED, "
           "signed INT, twice BIGINT AS (signed * 2), kept BIGINT AS (signed + 1) STORED, hidden INT INVISIBLE, "
           "mood ENUM('sad', 'glad'), tags SET('a', 'b', 'c'), old VARCHAR(9) CHARSET latin1, "
           "wide TEXT CHARSET utf16, price DECIMAL(9, 2) UNSIGNED, moment DATETIME(3), bits BIT(9), born YEAR, "
           "doc JSON")
VALUES = "255, 16777215, 18446744073709551615, -7, 5, 'glad', 'a,c', 'é', '語', 1.5, '2020-2-3 4:5:6.789', 257, 1999"
NAMED = "id, tiny, medium, big, signed, hidden, mood, tags, old, wide, price, moment, bits, born"


def log_metadata(source, level=None):
    """Without a level, the server's own default."""
    level = level or ("NO_LOG" if source.flavor == "mariadb" else "MINIMAL")
    source.sql(f"SET GLOBAL binlog_row_metadata = '{level}'")


def write_rows(source, letter):
    source.sql("USE d",
               f"INSERT INTO t ({NAMED}) VALUES ('{letter}', {VALUES}), ('{letter}x', {VALUES})",
               f"UPDATE t SET tiny = 200, doc = '[1]' WHERE id = '{letter}\\0\\0\\0'",
               f"DELETE FROM t WHERE id = '{letter}x\\0\\0'",
               f"INSERT INTO bag VALUES (4000000000, '{letter}'), (4000000001, '{letter}')",
               "DELETE FROM bag WHERE n = 4000000000")


def test_columns_go_by_position_while_the_setting_and_the_table_change(source, target, appliance):
    log_metadata(source)
    source.sql("CREATE DATABASE d", f"CREATE TABLE d.t ({COLUMNS})", "CREATE TABLE d.bag (n INT UNSIGNED, b BINARY(3))")
    write_rows(source, "a")
    appliance.start().wait_until_normal()
    for letter, level in zip("bcd", ["FULL", "MINIMAL", None]):
        log_metadata(source, level)
        write_rows(source, letter)
    source.sql("ALTER TABLE d.t MODIFY signed INT AFTER id, MODIFY tiny SMALLINT AFTER big, ADD u INT UNSIGNED FIRST")
    write_rows(source, "e")
    source.sql("UPDATE d.t SET tiny = -1, u = 4294967295")
    appliance.catch_up()
    assert_equal(source, target)


@on_mariadb
def test_columns_that_the_catalog_hides(source, target, appliance):
    log_metadata(source)
    source.sql("CREATE DATABASE d", "USE d",
               "CREATE TABLE t (id UUID PRIMARY KEY, DB_ROW_HASH_1 BIGINT UNSIGNED, body TEXT UNIQUE) "
               "WITH SYSTEM VERSIONING",
               "CREATE TABLE memory (id INT PRIMARY KEY, n INT UNIQUE) ENGINE=MEMORY",
               "INSERT INTO t VALUES ('12345678-0000-1000-8000-000000000000', ~0, 'one')", "UPDATE t SET body = 'two'",
               "INSERT INTO memory VALUES (1, 2)")
    appliance.catch_up()
    assert_equal(source, target)


@on_mariadb
def test_a_table_that_disagrees_stops_it_until_it_is_mended(source, target, new_appliance):
    log_metadata(source, "MINIMAL")
    right = "id INT PRIMARY KEY, n INT UNSIGNED, mood ENUM('sad', 'glad')"
    source.sql("CREATE DATABASE d", f"CREATE TABLE d.t ({right})")
    target.sql("CREATE DATABASE d CHARSET utf8mb4 COLLATE utf8mb4_general_ci")
    appliance = new_appliance(source, target)
    source.sql("INSERT INTO d.t VALUES (1, 4294967295, 'glad')")
    for wrong, cause in [
        (right + ", more INT", "its rows have 3 columns, and its table on the target has 4"),
        (right.replace("n INT", "n BIGINT"), "column 2 of its rows is INT UNSIGNED NULL, and that of its table on the "
                                             "target is n BIGINT UNSIGNED NULL"),
        (right.replace(" UNSIGNED", ""), "is n INT NULL"),
        (right.replace(", 'glad'", ""), "column 3 of a row holds a member that its table on the target does not list"),
    ]:
        target.sql(f"CREATE OR REPLACE TABLE d.t ({wrong})")
        log = appliance.expect_failure()
        assert cause in log and "`d`.`t`" in log and log.splitlines()[-1].startswith("hint: ")
        assert target.count("d.t") == 0
    target.sql(f"CREATE OR REPLACE TABLE d.t ({right})")
    appliance.catch_up()
    assert_equal(source, target)


@on_mariadb
def test_row_rules_find_their_columns_and_an_ignored_alter_stops_it(source, target, new_appliance):
    log_metadata(source)
    rules = {"filter": {"event-filters": [{"matcher": ["d.t"], "ignore-event": ["modify column"],
                                           "ignore-insert-value-expr": "n > 3000000000 OR mood = 'sad'"}]},
             "sink": {"column-selectors": [{"matcher": ["d.t"], "columns": ["*", "!secret"]}]}}
    appliance = new_appliance(source, target, config=json.dumps(rules))
    source.sql("CREATE DATABASE d", "USE d",
               "CREATE TABLE t (id INT PRIMARY KEY, secret INT, n INT UNSIGNED, mood ENUM('sad', 'glad'))",
               "INSERT INTO t VALUES (1, 7, 4000000000, 'glad'), (2, 7, 3000000000, 'glad'), (3, 7, 0, 'sad')",
               "ALTER TABLE t ADD note INT FIRST", "INSERT INTO t VALUES (9, 4, 7, 1, 'glad'), (9, 5, 7, 1, 'sad')")
    appliance.catch_up()
    kept = ((None, 2, None, 3000000000, "glad"), (9, 4, None, 1, "glad"))
    assert target.sql("SELECT * FROM d.t ORDER BY id") == kept

    source.sql("ALTER TABLE d.t MODIFY note INT AFTER secret", "INSERT INTO d.t VALUES (6, 7, 9, 1, 'glad')")
    assert "would fall out of step" in appliance.expect_failure()
    assert target.sql("SELECT * FROM d.t ORDER BY id") == kept


@on_mariadb
def test_other_sinks_refuse_it(source, new_appliance):
    appliance = new_appliance(source, "stdout://?protocol=canal-json")
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    log_metadata(source)
    assert "binlog_row_metadata=NO_LOG, and ringfeed needs FULL" in appliance.expect_failure()

    source.sql("INSERT INTO d.t VALUES (1)")
    log_metadata(source, "FULL")
    log = appliance.expect_failure()
    assert "could not take the rows of `d`.`t`" in log and "binlog_row_metadata = 'FULL'" in log
