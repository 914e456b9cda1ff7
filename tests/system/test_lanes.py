"""One hot table is written over several connections, and each change still arrives once."""

import random
from contextlib import contextmanager

import pytest
from harness import assert_equal, wait_for
from scripts import run_script

ROWS = 6000
DIGITS = "(" + " UNION ".join(f"SELECT {digit} AS n" for digit in range(10)) + ")"
NUMBERS = (f"(SELECT 1 + a.n + 10 * b.n + 100 * c.n + 1000 * d.n AS n FROM {DIGITS} a, {DIGITS} b, {DIGITS} c, "
           f"{DIGITS} d HAVING n <= {ROWS} ORDER BY n) numbers")
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(20) COLLATE utf8mb4_general_ci, code VARBINARY(20), v INT)"
FILL = f"INSERT INTO t SELECT n, CONCAT('name', n), CONCAT(LPAD(n, 6, 0), 'old'), 0 FROM {NUMBERS}"
# Each row of the upper half takes the unique values of one in the lower half, in another spelling.
HAND_OVER = [f"UPDATE d.t SET name = NULL, code = NULL WHERE id <= {ROWS // 2}",
             f"UPDATE d.t SET name = CONCAT('NAME', id - {ROWS // 2}, ' '), "
             f"code = CONCAT(LPAD(id - {ROWS // 2}, 6, 0), 'new') WHERE id > {ROWS // 2}"]


def committed_lanes(target):
    return target.value("SELECT COUNT(*) FROM ringfeed_meta.lane WHERE LENGTH(applied) > 0")


def record_lanes(target):
    """From now on each lane that commits leaves its connection's id."""
    target.sql("CREATE TABLE ringfeed_meta.seen (connection INT)",
               "CREATE TRIGGER ringfeed_meta.see AFTER UPDATE ON ringfeed_meta.lane FOR EACH ROW "
               "INSERT INTO ringfeed_meta.seen VALUES (CONNECTION_ID())")


def lane_connections(target):
    return target.value("SELECT COUNT(DISTINCT connection) FROM ringfeed_meta.seen")


@contextmanager
def locked(target, query):
    with target.connect() as locker:
        locker.begin()
        locker.cursor().execute(query)
        yield


@pytest.fixture
def filled(source, appliance):
    run_script(source, f"{TABLE}; {FILL}")
    appliance.catch_up()
    return appliance


def test_a_large_window_is_written_over_several_connections(source, target, filled):
    record_lanes(target)
    source.sql("UPDATE d.t SET v = id")
    filled.catch_up()
    assert_equal(source, target)
    assert lane_connections(target) == 4
    assert target.count("ringfeed_meta.lane") == 0


def test_unique_values_pass_between_rows_in_lanes(source, target, filled):
    """InnoDB may make lanes deadlock here, so only one is sure to commit."""
    record_lanes(target)
    source.sql("ALTER TABLE d.t ADD UNIQUE (name), ADD UNIQUE (code(6))", "BEGIN", *HAND_OVER, "COMMIT")
    filled.catch_up()
    assert_equal(source, target)
    assert lane_connections(target) > 0
    assert target.count("ringfeed_meta.lane") == 0


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("parameter", ["lane-count=1", "transaction-atomicity=table"])
def test_lanes_can_be_done_without(parameter, source, target, filled):
    record_lanes(target)
    filled.sink_uri += f"?compact=false&{parameter}"
    source.sql("UPDATE d.t SET v = 1")
    filled.catch_up()
    assert_equal(source, target)
    assert lane_connections(target) == 0


@pytest.mark.parametrize("ending", ["the lock is released", "killed", "killed, and less memory"])
def test_lanes_that_committed_are_not_applied_again(ending, source, target, filled):
    """Every row gets another key, so a second try would not find it."""
    source.sql(f"UPDATE d.t SET id = id + {ROWS}")
    with locked(target, "SELECT * FROM d.t WHERE id = 1 FOR UPDATE"):
        filled.start()
        wait_for("the other lanes to commit", lambda: committed_lanes(target) > 0)
        if "killed" in ending:
            filled.kill()
        else:
            filled.wait_until("the table to count as locked", lambda: "is locked on the target" in filled.log)
        assert 0 < target.value(f"SELECT COUNT(*) FROM d.t WHERE id > {ROWS}") < ROWS
    if "less memory" in ending:
        filled.flags = ["--memory-quota", "128KiB"]
    filled.catch_up()
    assert_equal(source, target)
    assert committed_lanes(target) == 0


@pytest.mark.parametrize("other_column", ["INT", "JSON", "POINT"])
def test_many_deletes_touch_no_other_row(other_column, source, target, appliance):
    """They are most of the table, so the server would rather scan it, and wait for the locked row."""
    run_script(source, f"CREATE TABLE t (id INT PRIMARY KEY, v {other_column}); "
                       f"INSERT INTO t SELECT n, NULL FROM {NUMBERS} WHERE n <= 501")
    appliance.catch_up()
    source.sql("DELETE FROM d.t WHERE id > 1")
    with locked(target, "SELECT * FROM d.t WHERE id = 1 FOR UPDATE"):
        appliance.start()
        wait_for("the deletes", lambda: target.count("d.t") == 1)


@pytest.mark.flavors("mariadb")
def test_a_start_waits_for_a_lane_that_is_still_open(source, target, filled):
    """As one is whose host has died, until the target notices."""
    target.sql("INSERT INTO ringfeed_meta.lane VALUES ('test', '`d`.`t`', 0, 1, '')")
    source.sql("UPDATE d.t SET v = 1")
    with locked(target, "UPDATE ringfeed_meta.lane SET version = 2"):
        filled.start()
        filled.wait_until("the wait for the lane to time out", lambda: "Lock wait timeout" in filled.last_log)
    filled.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_lanes_that_committed_outlive_no_ddl(source, target, filled):
    source.sql(f"UPDATE d.t SET id = id + {ROWS}", "USE d", "RENAME TABLE t TO old", TABLE, FILL)
    with locked(target, "SELECT * FROM d.t WHERE id = 1 FOR UPDATE"):
        filled.start()
        wait_for("the other lanes to commit", lambda: committed_lanes(target) > 0)
        filled.kill()
    filled.catch_up()
    assert_equal(source, target)
    assert committed_lanes(target) == 0


def test_a_conflict_in_one_lane_names_its_row_and_can_be_mended(source, target, filled):
    row = target.sql("SELECT * FROM d.t WHERE id = 77")[0]
    target.sql("DELETE FROM d.t WHERE id = 77")
    source.sql(f"UPDATE d.t SET id = id + {ROWS}")
    assert "WHERE `id`=77" in filled.expect_failure()
    assert committed_lanes(target) > 0
    target.sql(f"INSERT INTO d.t VALUES (77, '{row[1]}', '{row[2].decode()}', 0)")
    filled.catch_up()
    assert_equal(source, target)


def test_kills_at_any_point_of_a_window(source, target, filled):
    dice = random.Random(1)
    record_lanes(target)
    filled.start()
    for _ in range(8):
        seen = target.count("ringfeed_meta.seen")
        source.sql(f"UPDATE d.t SET id = id + {ROWS}, v = v + 1 ORDER BY id DESC")
        lanes = dice.randint(1, 3)
        last = source.value("SELECT MAX(id) FROM d.t")
        wait_for("lanes to commit", lambda: target.count("ringfeed_meta.seen") >= seen + lanes
                 or target.value("SELECT MIN(id) FROM d.t") > last - ROWS)
        if dice.random() < 0.5:
            filled.replace_role("collector")
        else:
            target.cut_connections()
    filled.catch_up()
    assert_equal(source, target)
    assert lane_connections(target) > 3


def test_plain_collations_join_no_printable_text_but_by_case(target):
    """What causality.c takes for granted, for every pair of characters."""
    endings = "general_ci|general_nopad_ci|unicode_ci|unicode_520_ci|unicode_nopad_ci|0900_a._c.|uca1400_a._c."
    table, column = (("collation_character_set_applicability", "full_collation_name") if target.flavor == "mariadb"
                     else ("collations", "collation_name"))
    collations = target.sql(f"SELECT {column}, character_set_name FROM information_schema.{table} "
                            f"WHERE {column} RLIKE '^(utf8.*|ascii|latin1)_({endings})$|^latin1_swedish_ci$' "
                            f"AND ({column} NOT LIKE '%0900%' OR {column} LIKE 'utf8mb4_0900%')")
    assert len(collations) > 8
    letters = "(WITH RECURSIVE c (n) AS (SELECT 32 UNION ALL SELECT n + 1 FROM c WHERE n < 126) SELECT n FROM c)"
    for collation, charset in collations:
        text = f"CHAR(a.n, b.n USING {charset}) COLLATE {collation}"
        folded = "RTRIM(LOWER(CHAR(a.n, b.n USING ascii))) COLLATE ascii_bin"
        joined = target.sql(f"SELECT 1 FROM {letters} a, {letters} b GROUP BY {text} "
                            f"HAVING COUNT(DISTINCT {folded}) > 1")
        assert not joined, collation
