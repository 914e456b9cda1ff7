"""Many shards' rows in one table: the copy, keys that collide, and shards whose columns differ."""

import json
import random
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

on_mariadb = pytest.mark.flavors("mariadb")

ORDERS = "id INT PRIMARY KEY, code VARCHAR(20) UNIQUE, n INT"
BIG_ROWS = 12_000  # of 3.5 kB each: two ranges into the stage, and two commits out of it
COPY_STAGED = 3


def merging(mode="pessimistic", filters=(), **route):
    routes = [{"matcher": [f"d.{name}_*"], "target-schema": "d", "target-table": name, **route}
              for name in ("orders", "log")]
    return json.dumps({"shard-mode": mode, "sink": {"dispatchers": routes}, "filter": {"event-filters": filters}})


def create_shards(server, numbers, columns=ORDERS, name="orders"):
    server.sql("CREATE DATABASE IF NOT EXISTS d", *(f"CREATE TABLE d.{name}_{n} ({columns})" for n in numbers))


def series(first, count):
    """A table of the numbers `i` from `first` on, up to 100,000 of them."""
    digit = "(" + " UNION ALL ".join(f"SELECT {n} n" for n in range(10)) + ")"
    places = range(len(str(count - 1)))
    number = " + ".join(f"{10 ** place} * d{place}.n" for place in places)
    digits = ", ".join(f"{digit} d{place}" for place in places)
    return f"(SELECT {first} + {number} i FROM {digits} WHERE {number} < {count}) numbers"


def assert_union(target, name, shards, cells="*"):
    """`shards` are (server, number)."""
    wanted = Counter(row for server, n in shards for row in server.sql(f"SELECT {cells} FROM d.{name}_{n}"))
    found = Counter(target.sql(f"SELECT {cells} FROM d.{name}"))
    assert wanted and not wanted - found and not found - wanted


def stages(target):
    return target.sql("SHOW TABLES FROM ringfeed_meta LIKE 'stage%'")


@contextmanager
def changing(server, table):
    done = threading.Event()

    def write():
        dice = random.Random(5)
        with server.connect() as db:
            while not done.wait(0.01):
                row = dice.randrange(0, BIG_ROWS, 10)
                db.cursor().execute(dice.choice([f"UPDATE {table} SET n = n + 1 WHERE id = {row}",
                                                 f"UPDATE IGNORE {table} SET id = -id WHERE id = {row}",
                                                 f"DELETE FROM {table} WHERE id = {row}"]))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


@on_mariadb
def test_a_copy_leaves_other_shards_alone_and_outlasts_ddl_and_kills(source, target, new_appliance):
    source.sql("SET GLOBAL binlog_row_metadata = 'NO_LOG'")
    mood = "mood ENUM('', 'glad') NOT NULL DEFAULT 'glad'"
    create_shards(source, [1, 2], f"{ORDERS}, twice INT AS (n * 2), body VARCHAR(3500), {mood}")
    create_shards(source, [1, 2], f"n INT, body TEXT, {mood}", "log")
    source.sql("SET sql_mode = ''", "USE d",
               "INSERT INTO orders_1 (id, code, n, body, mood) "
               f"SELECT i, i, 0, REPEAT('x', 3500), i % 3 FROM {series(0, BIG_ROWS)}",
               "ANALYZE TABLE orders_1",  # The first range goes by its estimate.
               "INSERT INTO orders_2 (id, n) VALUES (100000, 1)",
               *(f"INSERT INTO log_{n} SELECT i % 2, REPEAT('x', 2000), i % 3 FROM {series(0, 1500)}" for n in (1, 2)))
    appliance = new_appliance(source, target, mode="all", config=merging())
    progress = "SELECT copy_state, copy_cursor FROM ringfeed_meta.progress WHERE span = '`d`.`orders_1`'"
    with source.connect() as upstream, target.connect() as downstream:
        upstream.cursor().execute("LOCK TABLES d.orders_1 WRITE")
        appliance.start().wait_until("the small shard", lambda: target.count("d.orders") == 1)
        downstream.begin()
        downstream.cursor().execute(f"{progress} AND changefeed = 'test' FOR UPDATE")
        upstream.cursor().execute("UNLOCK TABLES")
        appliance.wait_for_log("`d`.`orders_1` is locked on the target")
        source.sql(*(f"ALTER TABLE d.orders_{n} ADD late INT DEFAULT 3 FIRST" for n in (1, 2)))  # after the first range
        upstream.cursor().execute("LOCK TABLES d.orders_1 WRITE")
        downstream.rollback()
        appliance.wait_until("the new column", lambda: target.sql("SHOW COLUMNS FROM d.orders LIKE 'late'"))
        downstream.begin()
        downstream.cursor().execute(f"INSERT INTO d.orders (id) VALUES ({BIG_ROWS - 1})")
        upstream.cursor().execute("UNLOCK TABLES")
        with changing(source, "d.orders_1"):
            appliance.wait_until("rows in the stage", lambda: target.sql(progress)[0][0] > 1)
            appliance.replace_role("collector")
            appliance.wait_until("half of the stage to go on",
                                 lambda: any(state == COPY_STAGED and cursor for state, cursor in target.sql(progress)))
            appliance.kill()
            source.sql("UPDATE d.orders_2 SET n = 2", "DELETE FROM d.log_1 LIMIT 7")
            appliance.start().wait_until("the other shard to flow",
                                         lambda: target.value("SELECT n FROM d.orders WHERE id = 100000") == 2)
            downstream.rollback()
    appliance.catch_up()
    shards = [(source, 1), (source, 2)]
    assert_union(target, "orders", shards, "late, id, code, n, twice, LENGTH(body), mood + 0")
    assert_union(target, "log", shards, "n, LENGTH(body), mood + 0")
    appliance.wait_until("the stages to go", lambda: not stages(target))


@on_mariadb
@pytest.mark.parametrize("rows", [300, 3000], ids=["direct", "staged"])
def test_a_key_in_two_shards_stops_the_copy(source, second_source, target, new_appliance, rows):
    for server, n in ((source, 1), (second_source, 2)):
        create_shards(server, [n], f"{ORDERS}, body VARCHAR(1000)")
        server.sql(f"INSERT INTO d.orders_{n} SELECT i, i, {n}, REPEAT('x', 1000) FROM {series(n * rows, rows)}",
                   f"UPDATE d.orders_{n} SET code = '{'twin' if n == 1 else 'TWIN'}' WHERE id = {n * rows + 77}")
    log = new_appliance({"a": source, "b": second_source}, target, mode="all", config=merging()).expect_failure()
    assert "`d`.`orders_1` on source a" in log and "`d`.`orders_2` on source b" in log
    assert "have the key (`code`='twin') of `d`.`orders`".lower() in log.lower()
    assert target.sql("SELECT COUNT(*), COUNT(DISTINCT n) FROM d.orders") == ((rows, 1),)


MANY = f"INSERT INTO d.orders_2 SELECT i, NULL, 2 FROM {series(3, 3000)}"
COLLISIONS = {
    "one insert": ({}, "INSERT INTO d.orders_2 VALUES (500, 'other', 2)", "`id`=500"),
    "an update": ({}, "UPDATE d.orders_2 SET code = 'Taken'", "`code`='Taken'"),
    "compacted away": ({}, "INSERT INTO d.orders_2 VALUES (500, NULL, 2); DELETE FROM d.orders_2 WHERE id > 1; "
                           + "UPDATE d.orders_2 SET n = n + 1; " * 5, "`id`=500"),
    "binlog": ({}, MANY, "`id`=500"),
    "load data": ({"binlog-statement": "false"}, MANY, "`id`=500"),
    "replace": ({"safe-mode": "true"}, MANY, "`id`=500"),
    "overwriting update": ({"safe-mode": "true"}, "UPDATE d.orders_2 SET code = 'taken'", "`code`='taken'"),
}


@on_mariadb
def test_no_statement_shape_hides_a_collision(source, target, new_appliance):
    create_shards(source, [1, 2, 3])
    source.sql("INSERT INTO d.orders_3 VALUES (500, 'taken', 3)", "INSERT INTO d.orders_2 VALUES (1, NULL, 2)")
    appliance = new_appliance(source, target, mode="all", config=merging())
    appliance.catch_up()
    before = target.sql("SELECT * FROM d.orders ORDER BY id")
    for number, (name, (parameters, statement, key)) in enumerate(COLLISIONS.items()):
        appliance = new_appliance(source, target, config=merging(), sink_parameters=parameters, changefeed=f"c{number}")
        appliance.source_uri = source.uri
        source.sql("BEGIN", *filter(str.strip, statement.split(";")), "COMMIT")
        assert f"both `d`.`orders_2` and `d`.`orders_3` have the key ({key})" in appliance.expect_failure(), name
        assert target.sql("SELECT * FROM d.orders ORDER BY id") == before, name
        source.sql("DELETE FROM d.orders_2 WHERE id > 1", "UPDATE d.orders_2 SET code = NULL")

    unable = new_appliance(source, target, config=merging(), changefeed="without-select")
    source.sql("INSERT INTO d.orders_2 VALUES (500, NULL, 2)")
    log = unable.expect_failure()
    assert "`d`.`orders_2` writes the key (`id`=500)" in log and "hint: Grant it SELECT" in log


def test_an_extract_column_keeps_equal_keys_apart(source, target, new_appliance):
    source.sql("SET GLOBAL binlog_row_metadata = DEFAULT")
    columns = "id INT UNSIGNED, code VARCHAR(20) UNIQUE, body VARCHAR(1000)"
    create_shards(source, [1, 2], f"{columns}, PRIMARY KEY (id)")
    target.sql("CREATE DATABASE d CHARSET utf8mb4 COLLATE utf8mb4_general_ci",
               f"CREATE TABLE d.orders ({columns}, shard VARCHAR(9), PRIMARY KEY (id, shard))")
    source.sql(*(f"INSERT INTO d.orders_{n} SELECT i, NULL, REPEAT('x', 1000) FROM {series(4000000000, 2500)}"
                 for n in (1, 2)))
    extract = {"extract-columns": [{"from": "table", "regexp": "orders_(.*)", "target-column": "shard"}]}
    appliance = new_appliance(source, target, mode="all", config=merging(**extract))
    appliance.catch_up()
    source.sql("DELETE FROM d.orders_1 WHERE id > 4000000000", "UPDATE d.orders_1 SET code = 'x'")
    appliance.catch_up()
    counts = target.sql("SELECT shard, COUNT(*), MAX(code) FROM d.orders GROUP BY 1 ORDER BY 1")
    assert counts == (("1", 1, "x"), ("2", 2500, None))

    source.sql("UPDATE d.orders_2 SET code = 'x' WHERE id = 4000000000")
    assert "both `d`.`orders_2` and `d`.`orders_1` have the key (`code`='x')" in appliance.expect_failure()


def test_a_shard_overwrites_only_its_own_rows(source, target, new_appliance):
    create_shards(source, [1, 2])
    filters = [{"matcher": ["d.*"], "ignore-event": ["delete"], "ignore-insert-value-expr": "n < 0"}]
    appliance = new_appliance(source, target, mode="all", config=merging(filters=filters))
    source.sql("INSERT INTO d.orders_1 VALUES (1, 'a', 1)", "INSERT INTO d.orders_2 VALUES (2, 'b', 2)")
    appliance.catch_up()
    source.sql("DELETE FROM d.orders_1", "INSERT INTO d.orders_1 VALUES (1, 'c', 3)")
    appliance.catch_up()
    rows = ((1, "c", 3), (2, "b", 2))
    assert target.sql("SELECT * FROM d.orders ORDER BY id") == rows

    source.sql("INSERT INTO d.orders_1 VALUES (2, 'd', -1)", "UPDATE d.orders_1 SET n = 4 WHERE id = 2")
    assert "both `d`.`orders_1` and `d`.`orders_2` have the key (`id`=2)" in appliance.expect_failure()
    assert target.sql("SELECT * FROM d.orders ORDER BY id") == rows


@on_mariadb
def test_a_row_may_move_between_shards_but_not_be_left_behind(source, target, new_appliance):
    create_shards(source, [1, 2])
    source.sql("INSERT INTO d.orders_1 VALUES (1, 'a', 1), (2, 'b', 1)")
    appliance = new_appliance(source, target, mode="all", config=merging())
    appliance.catch_up()
    with target.connect() as holder:
        holder.begin()
        holder.cursor().execute("SELECT 1 FROM d.orders WHERE id = 2 FOR UPDATE")
        source.sql("BEGIN", "UPDATE d.orders_1 SET n = 5 WHERE id = 2", "DELETE FROM d.orders_1 WHERE id = 1",
                   "INSERT INTO d.orders_2 VALUES (1, 'a', 2)", "COMMIT")
        appliance.start().wait_for_log("`d`.`orders_2` is locked on the target")
        appliance.kill()
    appliance.catch_up()
    assert_union(target, "orders", [(source, 1), (source, 2)])

    source.sql("SET sql_log_bin = 0", "DELETE FROM d.orders_1")
    source.sql("INSERT INTO d.orders_2 VALUES (2, 'c', 2)")
    assert "no other shard of `d`.`orders` has that key any more" in appliance.expect_failure()


@on_mariadb
@pytest.mark.parametrize("parameters, filters", [
    ({"safe-mode": "true"}, []),
    ({}, [{"matcher": ["d.orders_2"], "ignore-insert-value-expr": "n < 0"}]),
], ids=["safe-mode", "filter"])
def test_a_late_delete_does_not_take_a_row_that_has_moved(source, target, new_appliance, parameters, filters):
    create_shards(source, [1, 2])
    source.sql("INSERT INTO d.orders_1 VALUES (1, 'a', 1), (2, 'b', 1)")
    appliance = new_appliance(source, target, mode="all", config=merging(filters=filters), sink_parameters=parameters)
    appliance.start().catch_up()
    source.sql("ALTER TABLE d.orders_1 ADD KEY (n)", "DELETE FROM d.orders_1",  # The lock holds this shard back.
               "INSERT INTO d.orders_2 VALUES (1, 'a', 1)", "ALTER TABLE d.orders_2 ADD KEY (n)")
    assert "deletes the row (`id`=1) of `d`.`orders`, but `d`.`orders_2` has that key" in appliance.expect_failure()
    assert target.count("d.orders") == 2


def test_rows_flow_while_another_source_alters_the_table(source, second_source, target, new_appliance):
    shards = [(source, 1), (second_source, 2)]
    for server, n in shards:
        server.sql(f"SET GLOBAL binlog_row_metadata = '{'MINIMAL' if n == 1 else 'FULL'}'")
        create_shards(server, [n], "id INT PRIMARY KEY, old INT NOT NULL, code INT, n INT UNSIGNED")
        create_shards(server, [n], "n INT", "log")
    appliance = new_appliance({"a": source, "b": second_source}, target, mode="all", config=merging("optimistic"))
    appliance.start().catch_up()
    firsts = iter(range(0, 10_000, 300))

    def write():
        for server, n in shards:
            old = [row[0] for row in server.sql(f"SHOW COLUMNS FROM d.orders_{n} LIKE 'old'")]
            server.sql(f"INSERT INTO d.orders_{n} ({', '.join(['id', 'code', 'n', *old])}) "
                       f"SELECT i, i, 4000000000{', 1' * len(old)} FROM {series(next(firsts), 300)}",
                       f"UPDATE d.orders_{n} SET n = n + 1", f"UPDATE d.orders_{n} SET code = -code")
        appliance.catch_up()
        assert_union(target, "orders", shards, "id, code, n")

    write()
    for change in ("ADD note INT DEFAULT 7 FIRST", "MODIFY n BIGINT UNSIGNED", "DROP old", "ADD UNIQUE one (code)"):
        for server, n in shards:
            server.sql(f"ALTER TABLE d.orders_{n} {change}")
            appliance.catch_up()
            write()
    assert_union(target, "orders", shards)

    source.sql("ALTER TABLE d.log_1 ADD note INT DEFAULT 7", "INSERT INTO d.log_1 VALUES (1, 8)")
    appliance.catch_up()
    second_source.sql("INSERT INTO d.log_2 VALUES (1), (1)", "DELETE FROM d.log_2 LIMIT 1",
                      "ALTER TABLE d.log_2 ADD note INT DEFAULT 7")
    appliance.catch_up()
    assert_union(target, "log", shards)


@on_mariadb
def test_shards_that_lock_each_other_out_all_arrive(source, target, new_appliance):
    """Their unique values alternate, and InnoDB locks the gap beside each one that is taken again."""
    numbers = range(4)
    create_shards(source, numbers, "id INT PRIMARY KEY, code INT UNIQUE, n INT")
    source.sql(*(f"INSERT INTO d.orders_{n} SELECT 4 * i + {n}, 4 * i + {n}, 0 FROM {series(0, 400)}" for n in numbers))
    appliance = new_appliance(source, target, mode="all", config=merging())
    appliance.start().catch_up()
    for _ in range(5):
        source.sql("BEGIN", *(f"UPDATE d.orders_{n} SET id = id + 2000, n = n + 1" for n in numbers), "COMMIT")
    appliance.catch_up()
    assert_union(target, "orders", [(source, n) for n in numbers])
