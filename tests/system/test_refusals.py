"""What cannot be replicated stops the changefeed with its place, cause and remedy, and nothing is lost."""

import os
import struct
import subprocess
import zlib

import pytest
from harness import assert_equal, rows_differ, wait_for

CHECKSUM_SIZE, TYPE_AT = 4, 4


@pytest.fixture
def following(source, target, appliance):
    """An appliance that has replicated a.t, with three rows, and has stopped."""
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (id INT PRIMARY KEY, v INT)",
               "INSERT INTO a.t VALUES (1, 0), (2, 0), (3, 0)")
    appliance.catch_up()
    return appliance


def assert_explains(log, *parts):
    message = log[log.rindex("ringfeed: "):]
    assert all(str(part) in message for part in parts), message
    assert message.strip().splitlines()[-1].startswith("hint: "), message


CONFLICTS = {
    "update": ("DELETE FROM a.t WHERE id = 2", "UPDATE a.t SET v = 5", "INSERT INTO a.t VALUES (2, 0)", "`id`=2"),
    "delete": ("DELETE FROM a.t WHERE id = 2", "DELETE FROM a.t WHERE id > 1", "INSERT INTO a.t VALUES (2, 0)",
               "`id`=2"),
    "insert": ("INSERT INTO a.t VALUES (5, 9)", "INSERT INTO a.t VALUES (4, 0), (5, 0)", "DELETE FROM a.t WHERE id = 5",
               "Duplicate entry '5'"),
}


@pytest.mark.parametrize("kind", CONFLICTS)
def test_a_row_conflict_stops_until_it_is_mended(source, target, following, kind):
    damage, change, remedy, cause = CONFLICTS[kind]
    target.sql(damage)
    source.sql("UPDATE a.t SET v = 1 WHERE id = 1")
    place = source.position()
    source.sql(change, "INSERT INTO a.t VALUES (9, 9)")
    assert_explains(following.expect_failure(), "`a`.`t`", place, cause, "safe-mode=true")
    target.sql(remedy)
    following.catch_up()
    assert_equal(source, target)


def test_safe_mode_overwrites_instead(source, target, following):
    target.sql("DELETE FROM a.t WHERE id > 1", "INSERT INTO a.t VALUES (5, 9)")
    source.sql("UPDATE a.t SET v = 5 WHERE id = 2", "DELETE FROM a.t WHERE id = 3", "INSERT INTO a.t VALUES (5, 0)")
    following.sink_uri += "?safe-mode=true"
    following.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("damage, remedy, cause", [
    ("RENAME TABLE a.t TO a.away", "RENAME TABLE a.away TO a.t", "lacks the table"),
    ("ALTER TABLE a.t CHANGE v w INT", "ALTER TABLE a.t CHANGE w v INT", "lacks the column v"),
    ("ALTER TABLE a.t MODIFY v FLOAT", "ALTER TABLE a.t MODIFY v INT", "would alter the source's values"),
    ("ALTER TABLE a.t MODIFY v TINYINT", "ALTER TABLE a.t MODIFY v INT", "Out of range"),
])
def test_a_table_that_differs_stops_until_it_is_mended(source, target, following, damage, remedy, cause):
    target.sql(damage)
    place = source.position()
    source.sql("INSERT INTO a.t VALUES (4, 16777217)")
    assert_explains(following.expect_failure(), "`a`.`t`", place, cause)
    target.sql(remedy)
    following.catch_up()
    assert_equal(source, target)


def test_statement_format_stops_after_all_that_came_before(source, target, following):
    source.sql("INSERT INTO a.t VALUES (4, 0)")
    place = source.position()
    source.sql("SET binlog_format = 'STATEMENT'", "UPDATE a.t SET v = v + 1")
    source.sql("INSERT INTO a.t VALUES (5, 0)")
    for _ in range(2):
        assert_explains(following.expect_failure(), "UPDATE a.t", place, "binlog_format=ROW")
    assert target.sql("SELECT MAX(id), MAX(v) FROM a.t") == ((4, 0),)


def test_a_purged_binlog_stops(source, following):
    source.sql("INSERT INTO a.t VALUES (4, 0)", "FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
    newest = source.position().file
    following_file = source.sql("SHOW BINARY LOGS")[0][0]

    def is_purged():
        return source.sql(f"PURGE BINARY LOGS TO '{newest}'", "SHOW BINARY LOGS")[0][0] != following_file

    wait_for("the purge", is_purged)
    assert_explains(following.expect_failure(), following_file, "purged")


@pytest.mark.parametrize("rows_after_reset", [0, 50], ids=["shorter", "longer"])
def test_a_reset_binlog_stops(flavor, source, target, following, rows_after_reset):
    created = source.value("SELECT UNIX_TIMESTAMP()")
    wait_for("the clock to move on", lambda: source.value("SELECT UNIX_TIMESTAMP()") > created)
    source.sql("RESET MASTER" if flavor == "mariadb" else "RESET BINARY LOGS AND GTIDS",
               *(f"INSERT INTO a.t VALUES ({10 + n}, 0)" for n in range(rows_after_reset)))
    assert_explains(following.expect_failure(), "reset")
    assert target.count("a.t") == 3


def rows_event_of_next_insert(source):
    """Returns the binlog's path, the transaction's place, and the rows event's offset and bytes."""
    place = source.position()
    source.sql("INSERT INTO a.t VALUES (4, 0)", "FLUSH BINARY LOGS")
    events = source.sql(f"SHOW BINLOG EVENTS IN '{place.file}' FROM {place.offset}")
    start, end = next((event[1], event[4]) for event in events if event[2].startswith("Write_rows"))
    path = source.folder / "data" / place.file
    return path, place, start, path.read_bytes()[start:end]


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


def test_a_bad_checksum_stops_until_the_file_is_mended(source, target, following):
    path, place, offset, event = rows_event_of_next_insert(source)
    overwrite(path, offset + len(event) - CHECKSUM_SIZE - 1, b"\x55")
    assert_explains(following.expect_failure(), place, "checksum")
    assert target.count("a.t") == 3
    overwrite(path, offset, event)
    following.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_an_unknown_event_stops(source, target, following):
    path, place, offset, event = rows_event_of_next_insert(source)
    unknown = event[:TYPE_AT] + bytes([120]) + event[TYPE_AT + 1:-CHECKSUM_SIZE]
    overwrite(path, offset, unknown + struct.pack("<I", zlib.crc32(unknown)))
    assert_explains(following.expect_failure(), place, "unknown type 120")
    assert target.count("a.t") == 3


def test_a_deadlock_on_the_target_is_retried(source, target, following):
    target.sql("CREATE TABLE ringfeed_meta.weight (n INT)")
    with target.connect() as db, db.cursor() as rival:
        db.begin()
        # The server rolls back the lighter transaction.
        rival.execute("INSERT INTO ringfeed_meta.weight VALUES " + ",".join(["(0)"] * 1000))
        rival.execute("SELECT 1 FROM a.t WHERE id = 3 FOR UPDATE")
        source.sql("UPDATE a.t SET v = 8")
        following.start()
        following.wait_until("the sink to wait", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE info RLIKE '^UPDATE `a`[^;]* WHERE `id`=3'"))
        rival.execute("SELECT 1 FROM a.t WHERE id = 1 FOR UPDATE")
        following.wait_for_log("is locked on the target")
    following.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk_is_waited_out(source, target, following):
    disk = following.data_dir
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    try:
        following.start().wait_until_normal()
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=64k"], capture_output=True)
        source.sql("CREATE TABLE a.wide (body LONGBLOB)",
                   *["INSERT INTO a.wide VALUES (REPEAT('x', 3000000))"] * 8)  # more than RocksDB reserves
        following.wait_for_log("is full")
        (disk / "filler").unlink()
        following.catch_up()
    finally:
        following.kill()
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_crash_of_the_target_is_noticed_while_the_source_is_quiet(target, following):
    following.start().wait_until_normal()
    target.crash_and_restart()
    following.wait_for_log("starts again")
    assert following.wait_until_normal().running


def test_a_generated_value_that_depends_on_the_time_zone_stops(source, target, following):
    source.sql("CREATE TABLE a.z (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED)",
               "SET time_zone = '+09:00'", "INSERT INTO a.z (id, at) VALUES (1, '2021-01-02 12:00:00'), (2, NULL)")
    following.catch_up()
    source.sql("SET time_zone = '+09:00'", "INSERT INTO a.z (id, at) VALUES (3, '2021-01-02 03:00:00')")
    assert_explains(following.expect_failure(), "`a`.`z`", "time zone")
    target.sql("ALTER TABLE a.z MODIFY day DATE")
    following.catch_up()
    assert rows_differ(source, target, "a.z") is None
