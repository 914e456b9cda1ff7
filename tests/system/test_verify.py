"""`ringfeed verify`, its repairs, and periodic sync points."""

import random
import re
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PASSWORD, STREAM_USER, Load, assert_equal, ringfeed

LAX = "SET NAMES utf8mb4, sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00'"
SHOP = [LAX, "CREATE DATABASE shop CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci", "USE shop"]

# A type, a value, and the nearest value that is not the same.
NEAR_MISSES = [
    ("FLOAT", "1.0000001", "1.0000002"),
    ("FLOAT", "-1e-60", "0"),
    ("DOUBLE", "-1.2345678901234567e-105", "-1.2345678901234565e-105"),
    ("DOUBLE", "5e-324", "0"),
    ("DOUBLE(20, 10)", "-0.0000000001", "0"),
    ("DECIMAL(40, 30)", "1e-30", "0"),
    ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551614"),
    ("BIT(64)", "18446744073709551615", "18446744073709551614"),
    ("ENUM('', 'a')", "0", "1"),
    ("SET('a', 'b')", "'a,b'", "'a'"),
    ("VARCHAR(9)", "NULL", "''"),
    ("VARCHAR(9)", "'N'", "NULL"),
    ("VARCHAR(9)", "'a'", "'a '"),
    ("CHAR(3) CHARACTER SET latin1", "'é'", "'É'"),
    ("TEXT", "'😀'", "'😁'"),
    ("BINARY(3)", "x'ff0027'", "x'ff005c'"),
    ("LONGBLOB", "REPEAT('x', 7000)", "CONCAT(REPEAT('x', 6999), 'y')"),
    ("DATE", "'2021-02-31'", "'0000-00-00'"),
    ("TIME(6)", "'-00:00:00.000001'", "'00:00:00.000001'"),
    ("TIMESTAMP(6) NULL", "'2021-10-31 00:30:00.000001'", "'2021-10-31 00:30:00'"),
    ("YEAR", "0", "2000"),
    ("JSON", "JSON_OBJECT('a', 1.5, 'b', JSON_ARRAY(1, 'é'))", "JSON_OBJECT('a', 1.5, 'b', JSON_ARRAY('1', 'é'))"),
    ("JSON", "'null'", "NULL"),
    ("GEOMETRY", "POINT(1, 2)", "POINT(2, 1)"),
]


@pytest.fixture
def verify(tmp_path):
    """Runs it with no appliance."""
    def run(source, target, *flags):
        done = ringfeed("verify", "--source", source.uri, "--sink-uri", target.uri, "--data-dir", tmp_path, *flags)
        assert PASSWORD not in done.stdout + done.stderr
        return done

    return run


def passes(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fails(done):
    assert done.returncode == 1 and "the target differs" in done.stderr, done.stdout + done.stderr
    return done.stdout


def on_both(source, target, *statements):
    for server in (source, target):
        server.sql(*SHOP, *statements)


def numbers(count):
    """A derived table whose column n counts from 0."""
    digit = "(" + " UNION ALL ".join(f"SELECT {n} AS d" for n in range(10)) + ")"
    places = range(len(str(count - 1)))
    total = " + ".join(f"p{place}.d * {10 ** place}" for place in places)
    return f"(SELECT {total} AS n FROM {', '.join(f'{digit} p{place}' for place in places)} HAVING n < {count}) numbers"


@pytest.mark.parametrize("from_flavor, to_flavor", [("mariadb", "mariadb"), ("mysql", "mysql"),
                                                    ("mariadb", "mysql"), ("mysql", "mariadb")])
def test_the_least_difference_is_found_and_repaired(shared_server, verify, from_flavor, to_flavor):
    source, target = shared_server(from_flavor, source=True), shared_server(to_flavor, source=False)
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(NEAR_MISSES))
    values = ", ".join(value for _, value, _ in NEAR_MISSES)
    dice = random.Random(1)
    doubles = ", ".join(f"({dice.uniform(-1, 1) * 10 ** dice.randint(-20, 25):.16e})" for _ in range(1000))
    on_both(source, target,
            f"CREATE TABLE keyed (id INT PRIMARY KEY, {columns}, twice INT AS (id * 2))",
            f"CREATE TABLE keyless (id INT, {columns})",
            f"INSERT INTO keyless SELECT n, {values} FROM {numbers(len(NEAR_MISSES) + 1)}",
            f"INSERT INTO keyed (id, {', '.join(f'c{n}' for n in range(len(NEAR_MISSES)))}) SELECT * FROM keyless",
            "CREATE TABLE reals (d DOUBLE, f FLOAT)", f"INSERT INTO reals (d) VALUES {doubles}",
            "UPDATE reals SET f = d", "INSERT INTO reals SELECT d * IF(d < 0, 1e-290, 1e280), 0 FROM reals")
    assert "No appliance runs" in passes(verify(source, target))
    target.sql(LAX, *(f"UPDATE shop.{table} SET c{n} = {other} WHERE id = {n}"
                      for n, (_, _, other) in enumerate(NEAR_MISSES) for table in ("keyed", "keyless")))
    report = fails(verify(source, target, "--max-keys", 100))
    for part in report.split("`keyless`"):
        assert set(map(int, re.findall(r"on the target: id=(\d+)", part))) == set(range(len(NEAR_MISSES)))
    passes(verify(source, target, "--repair"))
    assert "The target equals the source" in passes(verify(source, target))
    if from_flavor == to_flavor:
        assert_equal(source, target)


@pytest.mark.flavors("mysql")
def test_json_values_that_print_alike_differ(source, target, verify):
    on_both(source, target, "CREATE TABLE doc (id INT PRIMARY KEY, body JSON)")
    source.sql("INSERT INTO shop.doc VALUES (1, JSON_ARRAY(1.5)), (2, JSON_OBJECT('on', DATE'2020-01-02'))")
    target.sql("""INSERT INTO shop.doc VALUES (1, '[1.5]'), (2, '{"on": "2020-01-02"}')""")
    assert "2 different" in passes(verify(source, target, "--repair"))
    assert target.value("SELECT JSON_TYPE(body->'$[0]') FROM shop.doc WHERE id = 1") == "DECIMAL"
    passes(verify(source, target))


def test_keys_are_named_across_chunks(source, target, verify):
    on_both(source, target,
            "CREATE TABLE `o'dd``one` (kind ENUM('z', 'a'), `na%me` VARCHAR(9), code INT UNIQUE,"
            " PRIMARY KEY (kind, `na%me`))",
            f"INSERT INTO `o'dd``one` SELECT 1 + n % 2, CONCAT('k''', n), n FROM {numbers(7000)}",
            "CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, n INT)", "INSERT INTO parent VALUES (0, 0)",
            "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
            "INSERT INTO child VALUES (0)")
    table = "shop.`o'dd``one`"
    target.sql(f"DELETE FROM {table} WHERE code = 2", f"INSERT INTO {table} VALUES ('a', 'zz', 2), ('z', '', -1)",
               f"UPDATE {table} SET `na%me` = UPPER(`na%me`) WHERE code = 4001", "UPDATE shop.parent SET n = 1")
    report = fails(verify(source, target))
    for line in ("7000 rows, 5 different", "missing on the target: kind='z', na%me='k\\'2'",
                 "extra on the target: kind='a', na%me='zz'", "extra on the target: kind='z', na%me=''",
                 "extra on the target: kind='a', na%me='K\\'4001'"):
        assert line in report
    passes(verify(source, target, "--repair"))
    assert_equal(source, target)


def test_duplicates_in_a_keyless_table_count(source, target, verify):
    on_both(source, target, "CREATE TABLE log (a VARCHAR(9), b VARCHAR(9)) ENGINE=MyISAM")
    source.sql("INSERT INTO shop.log VALUES ('x', 'x'), ('x', 'x'), ('y', 'y'), ('a,', 'b')")
    target.sql("INSERT INTO shop.log VALUES ('y', 'y'), ('y', 'y'), ('y', 'y'), ('a', ',b')")
    report = fails(verify(source, target))
    assert "2 on the source, 0 on the target: a='x', b='x'" in report
    assert "1 on the source, 3 on the target: a='y', b='y'" in report
    assert "6 different" in passes(verify(source, target, "--repair"))
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_large_table_without_ranges_is_narrowed_by_buckets(source, target, verify):
    on_both(source, target, "CREATE TABLE log (n INT) ENGINE=MyISAM", "INSERT INTO log SELECT * FROM seq_1_to_250001")
    target.sql("DELETE FROM shop.log WHERE n = 4711")
    assert "missing on the target: n=4711" in passes(verify(source, target, "--repair"))
    assert target.count("shop.log") == 250001


def test_keys_that_sort_differently_and_wider_columns_compare_equal(source, target, verify):
    source.sql(*SHOP, "CREATE TABLE word (w VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY, d DECIMAL(5), t DATETIME)")
    target.sql(*SHOP,
               "CREATE TABLE word (w VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY, d DECIMAL(9, 2), t DATETIME(3))")
    source.sql(f"INSERT INTO shop.word SELECT CONCAT(ELT(1 + n % 3, 'a', 'B', 'é'), n), n, NOW() FROM {numbers(3000)}")
    assert "3000 different" in passes(verify(source, target, "--repair"))
    assert "equal     `shop`.`word`: 3000 rows" in passes(verify(source, target))


def test_missing_and_extra_tables_and_columns(source, target, verify):
    on_both(source, target, "CREATE TABLE same (id INT PRIMARY KEY)", "CREATE TABLE wide (id INT PRIMARY KEY, n INT)")
    source.sql("CREATE TABLE shop.missing (n INT)", "CREATE VIEW shop.v AS SELECT 1")
    target.sql("CREATE TABLE shop.extra (n INT)", "ALTER TABLE shop.wide DROP n")
    report = fails(verify(source, target, "--repair"))
    assert "`missing`: 0 rows\n  the target lacks the table\n  not repaired" in report
    assert "`extra`: 0 rows\n  only the target has the table" in report
    assert "only the source has the column `n`" in report
    assert "in 1 table" in passes(verify(source, target, "--table", "shop.s*"))
    assert "no table on either server matches" in verify(source, target, "--table", "shop.typo").stderr


@pytest.mark.flavors("mariadb")
def test_sequences_history_and_addresses(source, target, new_appliance):
    source.sql(*SHOP, "CREATE SEQUENCE ticket", "DO NEXTVAL(ticket)",
               "CREATE TABLE price (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING",
               "INSERT INTO price VALUES (1, 1)", "UPDATE price SET n = 2",
               "CREATE TABLE host (id UUID PRIMARY KEY, ip INET6)",
               "INSERT INTO host SELECT UUID(), '::1' FROM seq_1_to_2500")
    appliance = new_appliance(source, target, mode="all").start().wait_until_normal()
    assert "`price`: 2 rows" in passes(appliance.command("verify"))
    target.sql("DO SETVAL(shop.ticket, 5000)", "DELETE HISTORY FROM shop.price",
               "UPDATE shop.host SET ip = '::2' LIMIT 1")
    report = fails(appliance.command("verify", "--repair"))
    assert "repaired  `shop`.`ticket`" in report
    assert re.search(r"changed on the target: id='[-0-9a-f]{36}'", report)
    assert "not repaired: a table's history" in report
    passes(appliance.command("verify", "--table", "shop.ticket", "--table", "shop.host"))


def test_verify_and_repair_under_load(source, target, new_appliance):
    load = Load(source, ddl=True)
    source.sql("CREATE TABLE shop.plain (n INT) ENGINE=MyISAM", "INSERT INTO shop.plain VALUES (1)")
    appliance = new_appliance(source, target, mode="all").start().wait_until_normal()
    with load:
        for _ in range(3):
            load.wait_for_commits(20)
            assert "No appliance" not in passes(appliance.command("verify"))
        target.sql("INSERT INTO shop.journal VALUES (-1, -1)", "INSERT INTO shop.seat VALUES (-1, -1)",
                   "UPDATE shop.account SET balance = 1 WHERE id = 99", "DELETE FROM shop.plain",
                   "INSERT INTO shop.child VALUES (-1, NULL)")
        assert "extra on the target: id=-1" in fails(appliance.command("verify"))
        passes(appliance.command("verify", "--repair"))
        passes(appliance.command("verify"))
    appliance.catch_up()
    assert_equal(source, target)
    assert target.count("ringfeed_meta.sync_point") > 0


@pytest.mark.flavors("mariadb")
def test_a_repair_whose_hold_is_lost_does_not_commit(source, target, new_appliance):
    source.sql(*SHOP, "CREATE TABLE item (id INT PRIMARY KEY, n INT)", "INSERT INTO item VALUES (1, 1)")
    appliance = new_appliance(source, target, mode="all")
    appliance.catch_up()
    appliance.start().wait_until_normal()
    target.sql("UPDATE shop.item SET n = 0")
    with target.connect() as blocker, ThreadPoolExecutor() as pool:
        blocker.begin()
        blocker.query("SELECT * FROM shop.item FOR UPDATE")
        repair = pool.submit(appliance.command, "verify", "--repair", "--timeout", "1ms")
        appliance.wait_until("the repair to wait", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'DELETE FROM `shop`%'"))
        appliance.kill()
        blocker.rollback()
        assert repair.result().returncode == 1
    assert target.value("SELECT n FROM shop.item") == 0


@pytest.mark.flavors("mariadb")
def test_repair_refuses_to_run_ahead_of_a_stopped_changefeed(source, target, appliance, verify):
    source.sql(*SHOP, "CREATE TABLE item (id INT PRIMARY KEY)")
    appliance.catch_up()
    source.sql("INSERT INTO shop.item VALUES (1)")
    assert "Give that as --changefeed-id" in verify(source, target, "--repair").stderr
    refusal = verify(source, target, "--repair", "--changefeed-id", "test").stderr
    assert "the source has gone on" in refusal and "safe-mode=true" in refusal
    assert target.count("shop.item") == 0


@pytest.mark.flavors("mariadb")
def test_another_account_may_stand_in_for_the_appliances(source, target, appliance):
    source.sql(*SHOP, "CREATE TABLE item (id INT PRIMARY KEY)")
    appliance.start().catch_up()
    assert f"GRANT SELECT, LOCK TABLES ON *.* TO `{STREAM_USER}`" in appliance.command("verify").stderr
    assert "No appliance" not in passes(appliance.command("verify", "--source", source.uri))
    assert "another server" in appliance.command("verify", "--source", target.uri).stderr


def test_sync_points_are_recorded_periodically(source, target, appliance):
    load = Load(source)
    appliance.start("--sync-point-interval", "1s")
    with load:
        appliance.wait_until("two sync points", lambda: target.count("ringfeed_meta.sync_point") >= 2)
    appliance.catch_up()
    last = "SELECT source_position FROM ringfeed_meta.sync_point ORDER BY ts DESC LIMIT 1"
    appliance.wait_until("a sync point at the end", lambda: target.value(last).decode() == str(source.position()))
    assert_equal(source, target)


def test_repair_neither_cuts_values_nor_pushes_out_good_rows(source, target, verify):
    for server, width, key in ((source, 9, ""), (target, 2, "UNIQUE")):
        server.sql(*SHOP, f"CREATE TABLE narrow (id INT PRIMARY KEY, v VARCHAR({width}))",
                   f"CREATE TABLE strict (id INT PRIMARY KEY, n INT {key})", "INSERT INTO strict VALUES (1, 1)")
    source.sql("INSERT INTO shop.narrow VALUES (1, 'abcdef')", "INSERT INTO shop.strict VALUES (2, 1)")
    report = fails(verify(source, target, "--repair"))
    assert "not repaired: the target does not keep" in report and "not repaired: a row collides" in report
    assert target.count("shop.narrow") == 0
    assert target.value("SELECT SUM(id) FROM shop.strict") == 1


def test_stored_generated_columns_are_compared(source, target, verify):
    on_both(source, target, "CREATE TABLE visit (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED)")
    for server, zone in ((source, "+09:00"), (target, "+00:00")):
        server.sql(f"SET time_zone = '{zone}'", "INSERT INTO shop.visit (id, at) VALUES (1, FROM_UNIXTIME(1609531200))")
    assert "stored generated column" in fails(verify(source, target, "--repair"))


def test_values_beyond_the_packet_limit_never_pass_unread(source, target, verify):
    on_both(source, target, "CREATE TABLE big (b LONGBLOB)", "CREATE TABLE doc (j JSON)")
    limits = {server: server.value("SELECT @@global.max_allowed_packet") for server in (source, target)}
    try:
        for server, letter in ((source, "a"), (target, "b")):
            server.sql(f"INSERT INTO shop.big VALUES (REPEAT('{letter}', 2000000))",
                       f"INSERT INTO shop.doc VALUES (JSON_ARRAY(REPEAT('{letter}', 2000000)))",
                       "SET GLOBAL max_allowed_packet = 1048576")
        fails(verify(source, target, "--table", "shop.big"))
        done = verify(source, target, "--table", "shop.doc")
        assert "max_allowed_packet" in done.stderr or "DIFFERS" in done.stdout
    finally:
        for server, limit in limits.items():
            server.sql(f"SET GLOBAL max_allowed_packet = {limit}")


def test_equal_is_said_only_of_what_was_compared(source, target, verify):
    on_both(source, target, "CREATE TABLE item (n INT)", "CREATE DATABASE Sys", "CREATE TABLE Sys.t (n INT)")
    source.sql("INSERT INTO Sys.t VALUES (1)")
    assert "DIFFERS   `Sys`.`t`" in fails(verify(source, target))
    assert "no others were compared" in passes(verify(source, target, "--table", "shop.item"))
    assert "is the source itself" in verify(source, source).stderr


@pytest.mark.flavors("mysql")
def test_privileges_whose_lack_shows_late_are_asked_for_first(source, target, verify):
    def account(server, privileges):
        server.root_sql(f"CREATE USER checker IDENTIFIED BY '{PASSWORD}'", f"GRANT {privileges} ON *.* TO checker")
        return types.SimpleNamespace(uri=server.uri_for("checker"))

    reader = account(source, "SELECT, LOCK TABLES, REPLICATION CLIENT")
    assert "GRANT REPLICATION SLAVE ON" in verify(reader, target).stderr
    assert "GRANT TRIGGER ON" in verify(source, account(target, "SELECT, INSERT, DELETE"), "--repair").stderr
