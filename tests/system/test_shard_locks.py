"""DDL on shards that are merged into one table. RINGFEED_SHARD_SEEDS=N runs the random test with N seeds."""

import os
import random
import re
import shutil
from types import SimpleNamespace

import pytest
from harness import DATA_PATH, assert_equal
from shards import (COLUMNS, MERGED, Shard, Writer, assert_union, column_names, config, has_row, shard_lock,
                    wait_for_lock)

only_mariadb = pytest.mark.flavors("mariadb")

ROUTE = {"matcher": ["part*.orders_*"], "target_schema": "shop", "target_table": "orders"}

# Each with another way to say it.
ALTERS = [
    ("ADD COLUMN extra INT NOT NULL DEFAULT 7", "ADD `extra` INTEGER DEFAULT '7' NOT NULL"),
    ("DROP COLUMN old", "DROP old"),
    ("MODIFY n BIGINT NOT NULL", "CHANGE n n BIGINT NOT NULL"),
    ("RENAME COLUMN note TO memo", "CHANGE note memo VARCHAR(20)"),
    ("ADD UNIQUE (n)", "ADD CONSTRAINT n UNIQUE KEY (`n`)"),
    ("ADD COLUMN old INT DEFAULT 3", "ADD old INT NULL DEFAULT 3"),
]


def create_shards(*servers):
    shards = [Shard(server, number).create() for number, server in enumerate(servers, 1)]
    for shard in shards:
        shard.insert()
    return shards


def start(new_appliance, sources, target, mode, extra=""):
    appliance = new_appliance(sources, target, mode="all", config=config(mode, extra)).start()
    appliance.catch_up()
    return appliance


def flows(appliance, target, shard):
    key = shard.insert()
    appliance.wait_until(f"a row of {shard.table}", lambda: has_row(target, key))


def kill_something(appliance, dice):
    if dice.random() < 0.7:
        appliance.replace_role(dice.choice([*DATA_PATH, "collector", "collector"]))
        return
    appliance.kill()
    if dice.random() < 0.5:
        shutil.rmtree(appliance.data_dir)
    appliance.start()


@pytest.mark.parametrize("seed", range(int(os.environ.get("RINGFEED_SHARD_SEEDS", "1"))))
@pytest.mark.parametrize("mode", ["pessimistic", "optimistic"])
def test_random_order_under_writes_and_kills(source, second_source, target, new_appliance, mode, seed):
    dice = random.Random(seed)
    shards = create_shards(*[source] * 4, *[second_source] * 4)
    left = {shard: list(ALTERS) for shard in shards}
    with Writer(shards, seed) as writer:
        appliance = start(new_appliance, {"a": source, "b": second_source}, target, mode)
        for step in range(len(shards) * len(ALTERS)):
            shard = dice.choice([shard for shard in shards if left[shard]])
            shard.alter(dice.choice(left[shard].pop(0)))
            count = writer.count + 6
            appliance.wait_until("more writes", lambda: writer.count >= count or writer.error)
            if step % 6 == 5:
                kill_something(appliance, dice)
    appliance.catch_up()
    assert_union(target, shards)
    assert [key[2] for key in target.sql(f"SHOW KEYS FROM {MERGED}")] == ["PRIMARY", "n"]


@only_mariadb
def test_pessimistic_lock(source, second_source, target, new_appliance):
    first, second, third = create_shards(source, source, second_source)
    source.sql("CREATE TABLE part.other (id INT PRIMARY KEY)")
    appliance = start(new_appliance, {"a": source, "b": second_source}, target, "pessimistic")

    before = source.position()
    first.alter("ADD extra INT")
    held = first.insert()
    lock = wait_for_lock(appliance, second, third)
    source.sql("CREATE VIEW part.v AS SELECT id FROM part.other", "ALTER TABLE part.other ADD n INT",
               "INSERT INTO part.other VALUES (1, 2)")
    flows(appliance, target, second)
    flows(appliance, target, third)
    appliance.wait_until("the unrelated table", lambda: target.sql("SELECT n FROM part.other") == ((2,),))

    appliance.kill()
    shutil.rmtree(appliance.data_dir)
    assert wait_for_lock(appliance.start(), second, third)["id"] == lock["id"]
    late = Shard(second_source, 4).create()
    early = Shard(source, 5).create(f"LIKE {first.table}")
    early.insert()
    source.sql(f"DROP TABLE {second.table}")
    third.alter("ADD COLUMN extra INTEGER NULL")
    wait_for_lock(appliance, late)
    assert not has_row(target, held) and "extra" not in column_names(target)
    assert target.value("SELECT binlog_offset FROM ringfeed_meta.checkpoint WHERE changefeed = 'test@a'") \
        <= before.offset

    late.alter("ADD extra INT")
    appliance.catch_up()
    target.sql(f"DELETE FROM {MERGED} WHERE id BETWEEN {second.first_id} AND {second.last_id}")
    assert_union(target, [first, third, late, early])


@only_mariadb
def test_unlock_and_conflict(source, target, new_appliance, new_service):
    first, second = create_shards(source, source)
    appliance = start(new_appliance, source, target, "pessimistic")

    first.alter("ADD extra INT")
    shard_lock(appliance, "unlock", "--lock-id", wait_for_lock(appliance, second)["id"], "--action", "exec")
    flows(appliance, target, first)
    second.alter("ADD extra INT")
    first.alter("ADD KEY (n)")
    shard_lock(appliance, "unlock", "--lock-id", wait_for_lock(appliance, second)["id"], "--action", "skip")
    flows(appliance, target, first)
    assert len(target.sql(f"SHOW KEYS FROM {MERGED}")) == 1
    first.alter("DROP KEY n")
    appliance.catch_up()
    assert_union(target, [first, second])

    first.alter("ADD a INT")
    second.alter("ADD b INT")
    log = appliance.expect_failure()
    assert "they have come to different DDL" in log and "`a` int" in log and "`b` int" in log

    service = new_service().start()
    service.create("test", source, target, mode="all",
                   config={"shard_mode": "pessimistic", "sink": {"dispatchers": [ROUTE]}})
    service.wait_for_state("test", "failed")
    shard_lock(service, "unlock", "--lock-id", re.search(r"--lock-id (\d+)", log)[1], "--action", "exec")
    service.resume("test")
    service.wait_until("either column", lambda: {"a", "b"} & set(column_names(target)))


@only_mariadb
def test_optimistic_join(source, target, new_appliance):
    first, second = create_shards(source, source)
    target.sql("CREATE DATABASE shop", f"CREATE TABLE {MERGED} {COLUMNS[:-1]}, mine INT DEFAULT 5, KEY (mine))")
    appliance = start(new_appliance, source, target, "optimistic")

    first.alter("ADD extra INT DEFAULT 1, DROP old")
    flows(appliance, target, first)
    flows(appliance, target, second)
    assert sorted(column_names(target)) == ["extra", "id", "mine", "n", "note", "old"]
    assert wait_for_lock(appliance, second)["holds_rows"] is False
    second.alter("DROP old")
    second.alter("ADD extra INT DEFAULT 1")
    appliance.catch_up()
    assert target.sql(f"SELECT DISTINCT mine FROM {MERGED} FORCE INDEX (mine)") == ((5,),)
    target.sql(f"ALTER TABLE {MERGED} DROP mine")
    assert_union(target, [first, second])

    first.alter("ADD twin INT DEFAULT 1")
    second.alter("ADD twin INT DEFAULT 2")
    log = appliance.expect_failure()
    assert "another type or default" in log and "DEFAULT 1" in log and "DEFAULT 2" in log


@only_mariadb
@pytest.mark.parametrize("mode, extra, message", [
    ("", "", "hint: Set shard-mode"),
    ("optimistic", "strict-optimistic-shard-mode = true", "hint: Turn strict-optimistic-shard-mode off"),
], ids=["none", "strict"])
def test_a_mode_that_cannot_wait_stops(source, target, new_appliance, mode, extra, message):
    shards = create_shards(source, source)
    appliance = new_appliance(source, target, mode="all", config=config(mode, extra))
    appliance.catch_up()
    for shard in shards:
        shard.alter("RENAME COLUMN note TO memo")
        shard.insert()
    assert message in appliance.expect_failure()
    appliance.config = config("pessimistic")
    appliance.catch_up()
    assert_union(target, shards)


@only_mariadb
def test_no_shard_empties_the_merged_table(source, target, new_appliance):
    shards = create_shards(source, source, source, source)
    away = Shard(source, 5, "part2").create()
    parted = Shard(source, 6).create(f"{COLUMNS} PARTITION BY RANGE (id) "
                                     "(PARTITION a VALUES LESS THAN (7000000), PARTITION b VALUES LESS THAN MAXVALUE)")
    away.insert()
    parted.insert()
    source.sql("CREATE TABLE part.other (id INT PRIMARY KEY)")
    appliance = start(new_appliance, source, target, "pessimistic")

    renamed = Shard(source, 7)
    parted.alter("DROP PARTITION a")
    source.sql(f"TRUNCATE {shards[0].table}", f"DROP TABLE {shards[1].table}, part.other", "DROP DATABASE part2",
               f"CREATE OR REPLACE TABLE {shards[2].table} {COLUMNS}",
               f"RENAME TABLE {shards[3].table} TO {renamed.table}")
    for shard in (shards[0], shards[2], parted, renamed):
        shard.alter("ADD extra INT")
    renamed.insert()
    appliance.catch_up()
    assert target.count(MERGED) == 7 and "extra" in column_names(target)
    assert target.sql("SHOW TABLES FROM part") == ()

    source.sql(f"RENAME TABLE {renamed.table} TO part.archive")
    assert "renames a shard" in appliance.expect_failure()


@only_mariadb
def test_incremental_waits_for_shards_and_sources_that_it_has_not_heard_of(source, second_source, target,
                                                                           new_appliance):
    first, silent = Shard(source, 1).create(), Shard(source, 2).create()
    target.sql("CREATE DATABASE shop", f"CREATE TABLE {MERGED} {COLUMNS}")
    appliance = new_appliance({"a": source, "b": second_source}, target, config=config("pessimistic"))
    second_source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    appliance.start().catch_up()
    with target.connect() as blocker:
        blocker.cursor().execute("LOCK TABLES d.t READ")
        # All later DDL of this source waits behind the view, and that for the locked table.
        second_source.sql("ALTER TABLE d.t ADD n INT", "CREATE VIEW d.v AS SELECT n FROM d.t")
        late = Shard(second_source, 3).create()
        late.insert()
        first.alter("RENAME COLUMN note TO memo")
        wait_for_lock(appliance, silent, None)
        silent.alter("RENAME COLUMN note TO memo")
        wait_for_lock(appliance, None)
    wait_for_lock(appliance, late)
    late.alter("RENAME COLUMN note TO memo")
    first.insert()
    appliance.catch_up()
    assert_union(target, [first, silent, late])


@only_mariadb
def test_a_table_becomes_merged_when_a_second_source_brings_its_name(source, second_source, target, new_appliance):
    appliance = new_appliance({"a": source, "b": second_source}, target, mode="all",
                              config='shard-mode = "pessimistic"').start().wait_until_normal()
    source.sql("CREATE DATABASE d", "CREATE TABLE d.old (id INT PRIMARY KEY)", "INSERT INTO d.old VALUES (9)",
               "TRUNCATE d.old", "RENAME TABLE d.old TO d.t", "ALTER TABLE d.t ADD n INT",
               "INSERT INTO d.t VALUES (1, 1)")
    appliance.catch_up()
    assert_equal(source, target)

    second_source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, n INT)",
                      "INSERT INTO d.t VALUES (2, 2)")
    appliance.catch_up()
    source.sql("TRUNCATE d.t", "ALTER TABLE d.t RENAME COLUMN n TO m", "INSERT INTO d.t VALUES (3, 3)")
    second_source.sql("INSERT INTO d.t VALUES (4, 4)", "DROP DATABASE d")
    appliance.catch_up()
    assert target.sql("SELECT m FROM d.t ORDER BY id") == ((1,), (2,), (3,), (4,))


@only_mariadb
def test_shards_that_the_account_cannot_see_stop_it_at_their_ddl(source, target, new_appliance):
    shards = [Shard(source, number).create() for number in (1, 2)]
    target.sql("CREATE DATABASE shop", f"CREATE TABLE {MERGED} {COLUMNS}")
    appliance = new_appliance(source, target, config=config("pessimistic"))
    for shard in shards:
        shard.insert()
        shard.alter("DROP old")
    assert "hint: Grant the source's account SELECT" in appliance.expect_failure()
    appliance.source_uri = source.uri
    appliance.catch_up()
    assert_union(target, shards)


@only_mariadb
def test_no_ddl_takes_the_rows_of_a_source_that_could_not_list_its_tables(source, second_source, target, new_appliance):
    for server in (source, second_source, target):
        server.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    for server in (second_source, target):
        server.sql("INSERT INTO d.t VALUES (2)")
    second_source.root_sql("SET sql_log_bin = 0", "CREATE OR REPLACE USER blind IDENTIFIED BY 'blind'",
                           "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO blind")
    blind = SimpleNamespace(uri=second_source.uri_for("blind", "blind"), position=second_source.position)
    appliance = new_appliance({"a": source, "b": blind}, target, config='shard-mode = "pessimistic"')
    source.sql("TRUNCATE d.t", "INSERT INTO d.t VALUES (1)")
    assert "the account of source b may not see whether that has `d`.`t`" in appliance.expect_failure()
    appliance.sources["b"] = second_source
    second_source.root_sql("SET sql_log_bin = 0", "DROP USER blind")
    appliance.catch_up()
    second_source.sql("DROP DATABASE d")
    appliance.catch_up()
    assert target.sql("SELECT id FROM d.t ORDER BY id") == ((1,), (2,))


@only_mariadb
def test_a_source_drops_no_table_that_only_another_has(source, second_source, target, new_appliance):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "INSERT INTO d.t VALUES (1)")
    appliance = new_appliance({"a": source, "b": second_source}, target, mode="all")
    appliance.catch_up()
    second_source.sql("CREATE DATABASE d", "DROP TABLE IF EXISTS d.t", "DROP DATABASE d")
    appliance.catch_up()
    assert target.count("d.t") == 1
    source.sql("TRUNCATE d.t")
    appliance.catch_up()
    assert target.count("d.t") == 0

    second_source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "INSERT INTO d.t VALUES (2)")
    appliance.catch_up()  # Source a has nothing to do, and must stay to hand its table over.
    assert target.count("d.t") == 1


@only_mariadb
def test_a_lock_that_outlasts_the_run_ends_it_and_a_source_may_be_removed(source, second_source, target, new_appliance):
    first, second = create_shards(source, second_source)
    appliance = new_appliance({"a": source, "b": second_source}, target, mode="all", config=config("pessimistic"))
    appliance.catch_up()
    first.alter("ADD extra INT")
    held = first.insert()
    assert f"still waits for {second.span} on source b" in appliance.expect_failure()
    assert not has_row(target, held)
    del appliance.sources["b"]
    appliance.catch_up()
    assert has_row(target, held) and "extra" in column_names(target)


def test_a_column_that_each_shard_fills_by_its_clock_stops_it(source, target, new_appliance):
    shards = create_shards(source, source)
    appliance = new_appliance(source, target, mode="all", config=config("optimistic"))
    appliance.catch_up()
    column = "seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP"
    for shard in shards:
        shard.alter("ADD twice INT DEFAULT (2 * n)")
        source.sql(f"SET timestamp = {shard.last_id}", f"ALTER TABLE {shard.table} ADD {column}")
    assert "each shard has filled the new column `seen`" in appliance.expect_failure()
    target.sql(f"ALTER TABLE {MERGED} ADD {column}", f"UPDATE {MERGED} SET seen = FROM_UNIXTIME(id)")
    appliance.catch_up()
    assert_union(target, shards)


@only_mariadb
def test_nameless_shards_with_an_extract_column_are_altered_and_added(source, target, new_appliance):
    source.sql("SET GLOBAL binlog_row_metadata = 'NO_LOG'")
    shards = [Shard(source, number).create() for number in (1, 2)]
    target.sql("CREATE DATABASE shop CHARSET utf8mb4", f"CREATE TABLE {MERGED} {COLUMNS[:-1]}, shard CHAR(1))",
               f"ALTER TABLE {MERGED} DROP PRIMARY KEY, ADD PRIMARY KEY (id, shard)")
    extract = 'extract-columns = [{from = "table", regexp = "orders_(.*)", target-column = "shard"}]'
    appliance = new_appliance(source, target, config=config("optimistic") + extract)
    appliance.source_uri = source.uri
    appliance.start().catch_up()
    for clause in ("ADD extra INT UNSIGNED AFTER id", "DROP n", "RENAME COLUMN note TO memo"):
        for shard in shards:
            shard.alter(clause)
            for writing in shards:
                writing.insert()
    shards.append(Shard(source, 3).create(f"LIKE {shards[0].table}"))
    shards[-1].insert()
    appliance.catch_up()
    assert target.sql(f"SELECT COUNT(*) FROM {MERGED} WHERE shard <=> id DIV 1000000") == ((13,),)
    target.sql(f"ALTER TABLE {MERGED} DROP PRIMARY KEY, DROP shard, ADD PRIMARY KEY (id)")
    assert_union(target, shards)


def test_definitions_survive_the_shadow_and_a_refused_statement_can_be_replaced(source, target, new_service):
    source.sql("CREATE DATABASE part CHARACTER SET latin1", "CREATE TABLE part.buyer (id INT PRIMARY KEY)",
               "INSERT INTO part.buyer VALUES (1), (2)")
    shards = [Shard(source, number).create(
        "(id INT PRIMARY KEY, buyer INT, kind ENUM('a,b', 'it''s') NOT NULL DEFAULT 'a,b' COMMENT '(\\\\', "
        "doc JSON, twice BIGINT AS (id * 2) STORED, seen TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3), "
        "`odd, name` VARCHAR(9) COLLATE utf8mb4_bin, CHECK (id > 0), "
        "FOREIGN KEY (buyer) REFERENCES part.buyer (id))") for number in (1, 2)]
    service = new_service().start()
    service.create("test", source, target, mode="all",
                   config={"shard_mode": "optimistic", "sink": {"dispatchers": [ROUTE]}})
    service.catch_up("test", source)
    for shard in shards:
        source.sql(f"INSERT INTO {shard.table} (id, buyer) VALUES ({shard.first_id}, 1)")
        shard.alter("MODIFY kind ENUM('a,b', 'it''s', 'c') NOT NULL DEFAULT 'c', ADD tail VARCHAR(5) DEFAULT 'é'")
        shard.alter("ADD UNIQUE one (buyer, tail)")
    service.wait_for_state("test", "failed")
    service.replace("test", f"ALTER TABLE {MERGED} ADD UNIQUE one (buyer, tail, id)")
    service.catch_up("test", source)
    assert_union(target, shards)
    assert [row[2] for row in target.sql(f"SHOW FULL COLUMNS FROM {MERGED}")] == \
        [row[2] for row in source.sql(f"SHOW FULL COLUMNS FROM {shards[0].table}")]


def test_cascades_reach_a_merged_table(source, second_source, target, new_appliance):
    sources = {"a": source, "b": second_source}
    for key, server in enumerate(sources.values(), 1):
        server.sql("CREATE DATABASE d", "CREATE TABLE d.parent (id INT PRIMARY KEY)",
                   "CREATE TABLE d.child (id INT PRIMARY KEY, parent INT, "
                   "FOREIGN KEY (parent) REFERENCES d.parent (id) ON DELETE CASCADE)",
                   "CREATE VIEW d.v AS SELECT id FROM d.child", f"INSERT INTO d.parent VALUES ({key}), (1{key})",
                   f"INSERT INTO d.child VALUES ({key}, {key}), (1{key}, 1{key})")
    appliance = new_appliance(sources, target, mode="all", config='shard-mode = "pessimistic"').start()
    appliance.catch_up()
    for key, server in enumerate(sources.values(), 1):
        server.sql("CREATE TABLE IF NOT EXISTS d.child (other INT)", "ALTER TABLE d.child ADD n INT",
                   f"DELETE FROM d.parent WHERE id = {key}")
    appliance.catch_up()
    assert target.sql("SELECT * FROM d.child ORDER BY id") == ((11, 11, None), (12, 12, None))
    assert target.count("d.v") == 2
