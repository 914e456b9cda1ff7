"""The initial copy, under writes, DDL and kills."""

import itertools
import os
import pty
import random
import threading
from contextlib import contextmanager, suppress

import pymysql
import pytest
from harness import Load, assert_equal
from harness.programs import ringfeed_binary, spawn

BIG_ROWS = 90_000  # of a kilobyte each, which takes several ranges
THOUSAND = "(SELECT a.n + 10 * b.n + 100 * c.n AS n FROM digit a, digit b, digit c) numbers"


def create_big(source, rows=BIG_ROWS):
    source.sql("CREATE DATABASE bulk", "USE bulk", "CREATE TABLE digit (n INT PRIMARY KEY)",
               "INSERT INTO digit VALUES " + ",".join(f"({n})" for n in range(10)),
               "CREATE TABLE big (id INT PRIMARY KEY, tag INT UNIQUE, hits INT, body VARCHAR(1100))",
               *(f"INSERT INTO big SELECT {first} + n, {first} + n, 0, REPEAT(SHA2(n, 256), 16) FROM {THOUSAND}"
                 for first in range(0, rows, 1000)))


@contextmanager
def changing_big(source):
    """Updates, deletes and key changes all over the table, on both sides of the copy's cursor."""
    done = threading.Event()

    def write():
        dice = random.Random(3)
        with source.connect(database="bulk") as db:
            while not done.wait(0.003):
                row, other = dice.randrange(BIG_ROWS), dice.randrange(BIG_ROWS)
                with suppress(pymysql.IntegrityError):
                    db.cursor().execute(dice.choice([
                        f"UPDATE big SET hits = hits + 1 WHERE id = {row}",
                        f"DELETE FROM big WHERE id = {row}",
                        f"UPDATE big SET id = -id WHERE id = {row}",
                        f"UPDATE big SET tag = -{other} WHERE id = {row}",
                        f"INSERT INTO big VALUES ({BIG_ROWS + row}, NULL, 0, 'new')"]))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def has_cursor(target):
    return target.sql("SELECT 1 FROM ringfeed_meta.progress WHERE span = '`bulk`.`big`' AND copy_cursor <> ''")


def has_rows_before(target, key):
    """Too many to have come from the stream. Counting the whole table would starve the copy."""
    return target.value(f"SELECT COUNT(*) FROM bulk.big WHERE id BETWEEN {key - 200} AND {key}") > 150


@contextmanager
def stuck_after_first_range(appliance, source, target):
    """Starts the copy, steps it along with locks, and holds it in the second range by a lock on the target."""
    with source.connect() as upstream, target.connect() as downstream:
        on_source, on_target = upstream.cursor().execute, downstream.cursor().execute
        on_source("LOCK TABLES bulk.big WRITE")
        appliance.start()
        appliance.wait_until("the table", lambda: on_target("LOCK TABLES bulk.big READ") == 0)
        on_source("UNLOCK TABLES")
        appliance.wait_for_log("`bulk`.`big` is locked on the target")
        on_source("LOCK TABLES bulk.big WRITE")
        on_target("UNLOCK TABLES")
        appliance.wait_until("the first range", lambda: has_cursor(target))
        downstream.begin()
        on_target(f"INSERT INTO bulk.big (id) VALUES ({target.count('bulk.big')})")
        on_source("UNLOCK TABLES")
        appliance.wait_until("the second range", lambda: appliance.last_log.count("`bulk`.`big` is locked") > 1)
        yield
        downstream.rollback()


def wait_for_copy(appliance):
    appliance.wait_until("the copy to end", lambda: (feed := appliance.feed()).get("state") == "normal"
                         and feed["copy"] is None, 180)


def test_copy_under_writes_ddl_and_kills(source, target, new_appliance):
    create_big(source)
    appliance = new_appliance(source, target, mode="all")
    with Load(source, ddl=True) as load, changing_big(source):
        load.wait_for_commits(50)
        appliance.start()
        victims = itertools.cycle(["collector", "puller", "appliance", "store"])
        for copied in range(5_000, BIG_ROWS - 20_000, 15_000):
            appliance.wait_until("more rows", lambda: has_rows_before(target, copied), 120)
            if (victim := next(victims)) == "appliance":
                appliance.kill()
                appliance.start()
            else:
                appliance.replace_role(victim)
        wait_for_copy(appliance)
        load.wait_for_flow(target)
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_kill_does_not_copy_finished_ranges_again(source, target, new_appliance):
    create_big(source)
    appliance = new_appliance(source, target, mode="all")
    with stuck_after_first_range(appliance, source, target):
        appliance.kill()
    # A change that only the source has would reach the target only if its range were read again.
    source.sql("SET sql_log_bin = 0", f"UPDATE bulk.big SET hits = 7 WHERE id IN (1, {BIG_ROWS - 1})")
    appliance.catch_up()
    assert target.sql("SELECT id FROM bulk.big WHERE hits = 7") == ((BIG_ROWS - 1,),)
    assert target.count("bulk.big") == BIG_ROWS


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("statements", [
    ["RENAME TABLE big TO spare, digit TO big, spare TO digit"],
    ["ALTER TABLE big DROP PRIMARY KEY, ADD PRIMARY KEY (tag), DROP COLUMN hits"],
    ["SET binlog_row_image = 'MINIMAL'", f"UPDATE big SET id = -1 WHERE id = {BIG_ROWS - 1}"],
], ids=["rename", "alter", "key-moved-by-minimal-image"])
def test_a_copy_starts_over_when_the_stream_spoils_it(source, target, new_appliance, statements):
    create_big(source)
    appliance = new_appliance(source, target, mode="all")
    with stuck_after_first_range(appliance, source, target):
        source.sql("USE bulk", *statements)
    wait_for_copy(appliance)
    appliance.catch_up()
    assert_equal(source, target)


def test_mode_full_copies_the_schema_and_ends(source, target, new_appliance):
    source.sql("CREATE DATABASE a", "USE a", "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)",
               "CREATE FUNCTION twice (n INT) RETURNS INT DETERMINISTIC RETURN 2 * n",
               "CREATE VIEW z AS SELECT twice(id) AS n FROM t", "CREATE VIEW b AS SELECT n FROM z",
               "CREATE TRIGGER later BEFORE INSERT ON t FOR EACH ROW SET NEW.id = NEW.id + 1")
    assert new_appliance(source, target, mode="full").start().wait() == 0
    assert_equal(source, target)
    assert target.sql("SELECT n FROM a.b ORDER BY n") == ((2,), (4,))
    assert target.sql("SHOW TRIGGERS FROM a") == ()


@pytest.mark.flavors("mariadb")
def test_a_table_that_is_in_the_way_is_left_alone(source, target, new_appliance):
    for server, value in (source, 1), (target, 2):
        server.sql("CREATE DATABASE a", "CREATE TABLE a.t (id INT PRIMARY KEY)", f"INSERT INTO a.t VALUES ({value})")
    appliance = new_appliance(source, target, mode="all")
    assert "DROP TABLE `a`.`t`" in appliance.expect_failure()
    assert target.sql("SELECT id FROM a.t") == ((2,),)
    target.sql("DROP TABLE a.t")
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_the_copy_reaches_any_sink(source, new_appliance):
    create_big(source, rows=3000)
    appliance = new_appliance(source, "blackhole://", mode="all").start()
    wait_for_copy(appliance)
    assert appliance.feed()["rows"] == 3010


@pytest.mark.flavors("mariadb")
def test_a_terminal_gets_a_progress_bar(source, target, tmp_path):
    create_big(source, rows=60_000)
    terminal, child_end = pty.openpty()
    process = spawn([ringfeed_binary(), "run", "--source", source.uri, "--sink-uri", target.uri, "--mode", "full",
                     "--data-dir", str(tmp_path / "data")], stderr=child_end)
    os.close(child_end)
    shown = b""
    with suppress(OSError):  # once the appliance has closed its end
        while chunk := os.read(terminal, 4096):
            shown += chunk
    os.close(terminal)
    assert process.wait() == 0
    assert b"\r\x1b[K[" in shown and b" rows/s, " in shown and b" left" in shown


@pytest.mark.flavors("mariadb")
def test_defaults_that_are_calls_reach_mysql(source, shared_server, new_appliance):
    target = shared_server("mysql", source=False)
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (id INT PRIMARY KEY, day DATE DEFAULT (CURDATE()), "
               "word CHAR(9) DEFAULT (CONCAT('a)', LOWER('B'))), note CHAR(20) DEFAULT 'DEFAULT f()', "
               "at DATETIME(3) DEFAULT NOW(3))")
    new_appliance(source, target, mode="all").catch_up()
    assert target.sql("INSERT INTO a.t (id) VALUES (1)", "SELECT word, note FROM a.t") == (("a)b", "DEFAULT f()"),)
