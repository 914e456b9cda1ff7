"""DDL in any spelling runs exactly once, and holds up only the tables that it names."""

from contextlib import contextmanager

import pytest
from harness import assert_equal, rows_differ, wait_for
from scripts import check_script, on_flavors, run_script

SCRIPTS = {
    "session_settings": """
        CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), at TIMESTAMP NULL);
        INSERT INTO t VALUES (1, 'abcdef', '2020-06-01 10:00'), (2, 'x', '2020-01-01');
        SET time_zone = '-07:00', sql_mode = '', auto_increment_increment = 5, timestamp = 1234567890.123456;
        ALTER TABLE t MODIFY at DATETIME, MODIFY s CHAR(3), ADD n SERIAL, ADD made DATETIME(6) DEFAULT NOW(6);
        SET innodb_strict_mode = 0;
        CREATE TABLE odd (a INT) KEY_BLOCK_SIZE = 3""",
    "myisam_rows_are_numbered_as_they_lie": """
        CREATE TABLE t (a INT PRIMARY KEY, v INT) ENGINE = MyISAM;
        INSERT INTO t VALUES (3, 0), (1, 0), (2, 0);
        UPDATE t SET v = 1 WHERE a = 3;
        ALTER TABLE t ADD id SERIAL""",
    "cascades_come_and_go": """
        CREATE TABLE p (id INT PRIMARY KEY);
        CREATE TABLE c (id INT PRIMARY KEY, p INT);
        INSERT INTO p VALUES (1), (2), (3), (4);
        INSERT INTO c SELECT id, id FROM p;
        ALTER TABLE c ADD CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE;
        DELETE FROM p WHERE id = 1;
        RENAME TABLE p TO q;
        UPDATE q SET id = 20 WHERE id = 2;
        ALTER TABLE c DROP FOREIGN KEY f;
        DELETE FROM q WHERE id = 3""",
    "mariadb_statements_that_fail_halfway": """
        CREATE TABLE a (i INT);
        CREATE TABLE replaced (i INT);
        CREATE TABLE twins AS VALUES (1), (1);
        CREATE VIEW v AS SELECT 1;
        DELIMITER //
        BEGIN NOT ATOMIC
          DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
          DROP TABLE a, missing;
          DROP VIEW v, missing;
          CREATE OR REPLACE TABLE replaced (PRIMARY KEY (`1`)) SELECT * FROM twins;
        END//""",
    "mariadb_alter_keeps_history": """
        CREATE TABLE t (id INT PRIMARY KEY, v INT) WITH SYSTEM VERSIONING;
        INSERT INTO t VALUES (1, 1);
        UPDATE t SET v = 2;
        SET system_versioning_alter_history = KEEP;
        ALTER TABLE t ADD w INT""",
    "mariadb_random_default_for_no_rows": """
        CREATE TABLE t (id INT PRIMARY KEY);
        ALTER TABLE t ADD u CHAR(36) DEFAULT (UUID());
        INSERT INTO t (id) VALUES (1);
        ALTER TABLE t ADD user INT DEFAULT 1, ADD KEY user (user), MODIFY u CHAR(40) DEFAULT (UUID())""",
}

TABLES = """
    CREATE TABLE t (id INT PRIMARY KEY, x INT, y INT);
    CREATE TABLE twin LIKE t;
    CREATE TABLE parted (id INT PRIMARY KEY, x INT, y INT) PARTITION BY HASH (id) PARTITIONS 1;
    INSERT INTO t VALUES (1, 10, 11);
    INSERT INTO twin VALUES (2, 20, 21);
    INSERT INTO parted VALUES (3, 30, 31)"""

# A second run of each succeeds, and changes the outcome.
UNREPEATABLE = {
    "rename_swap": "RENAME TABLE d.t TO d.spare, d.twin TO d.t, d.spare TO d.twin",
    "column_swap": "ALTER TABLE d.t CHANGE y x INT AFTER id, CHANGE x y INT AFTER x",
    "exchange": "ALTER TABLE d.parted EXCHANGE PARTITION p0 WITH TABLE d.t",
    "unnamed_index": "ALTER TABLE d.t ADD INDEX (x)",
}


@contextmanager
def holding(server, query):
    """Keeps the query's locks."""
    with server.connect() as db, db.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute(query)
        yield


def thread_where(server, condition):
    return server.value(f"SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND {condition}")


def wait_for_blocked_ddl(target, appliance):
    return appliance.wait_until("the DDL to wait", lambda: thread_where(target, "state LIKE '%metadata lock'"))


@contextmanager
def between_ddl_and_record(source, target, appliance, ddl):
    """Stops the target after it has run the DDL and before it records that. Yields the connection's id."""
    with target.connect() as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM d.t")
        source.sql(ddl, "UPDATE d.t SET x = x + 100")
        thread = wait_for_blocked_ddl(target, appliance)
        with holding(target, "SELECT * FROM ringfeed_meta.ddl WHERE state = 'started' FOR UPDATE"):
            reader.commit()
            recording = f"id = {thread} AND info LIKE 'UPDATE ringfeed_meta.ddl%'"
            wait_for("the DDL to have run", lambda: thread_where(target, recording))
            yield thread


@pytest.fixture
def following(source, appliance):
    run_script(source, TABLES)
    appliance.start().catch_up()
    return appliance


@pytest.mark.parametrize(("kind", "script"), on_flavors(SCRIPTS))
def test_ddl_arrives(kind, script, shared_server, new_appliance):
    check_script(shared_server(kind, source=True), shared_server(kind, source=False), new_appliance, script)


@pytest.mark.flavors("mariadb")
def test_a_random_default_for_existing_rows_stops_it(source, target, appliance):
    ddl = "ALTER TABLE d.t ADD u CHAR(36) DEFAULT (UUID())"
    run_script(source, f"{TABLES}; {ddl}; INSERT INTO t (id) VALUES (9)")
    log = appliance.expect_failure()
    assert "not in the binlog" in log and "hint: " in log
    target.sql(ddl, "UPDATE ringfeed_meta.ddl SET state = 'done' WHERE state = 'waiting'")
    appliance.catch_up()
    assert target.count("d.t") == 2


def test_a_locked_alter_holds_up_no_other_table(source, target, following):
    with holding(target, "SELECT * FROM d.t"):
        source.sql("ALTER TABLE d.t ADD z INT", "UPDATE d.t SET z = 1")
        wait_for_blocked_ddl(target, following)
        source.sql("ALTER TABLE d.twin ADD z INT", "UPDATE d.twin SET z = 2", "CREATE TABLE d.later SELECT 3 AS z")
        following.wait_until("the other tables", lambda: not rows_differ(source, target, "d.twin")
                             and not rows_differ(source, target, "d.later"))
    following.catch_up()
    assert_equal(source, target)


def test_the_collector_dies_while_a_ddl_waits(source, target, following):
    with holding(target, "SELECT * FROM d.t"):
        source.sql(UNREPEATABLE["unnamed_index"])
        wait_for_blocked_ddl(target, following)
        following.replace_role("collector")
    following.catch_up()
    assert_equal(source, target)


def test_the_collector_dies_while_a_ddl_runs(source, target, following):
    with between_ddl_and_record(source, target, following, UNREPEATABLE["rename_swap"]):
        following.replace_role("collector")
    following.catch_up()
    assert_equal(source, target)


@pytest.mark.parametrize("ddl", UNREPEATABLE.values(), ids=UNREPEATABLE)
def test_the_record_of_a_ddl_is_lost(source, target, following, ddl):
    with between_ddl_and_record(source, target, following, ddl) as thread:
        following.kill()
        target.sql(f"KILL {thread}")
        wait_for("the connection to end", lambda: not thread_where(target, f"id = {thread}"))
    assert target.value("SELECT COUNT(*) FROM ringfeed_meta.ddl WHERE state = 'started'") == 1
    following.catch_up()
    assert_equal(source, target)
