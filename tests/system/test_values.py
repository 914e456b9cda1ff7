"""Every value arrives exactly, from the binlog and by copy."""

import pytest
from column_types import COLUMN_TYPES, SQL_MODE
from harness import FLAVORS, assert_equal
from scripts import check_script, on_flavors, run_script

PERIOD = "s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)"


def exercise(column_types):
    """Uses each type as a value, to match a keyless row, and as a key."""
    lines = [SQL_MODE]
    for number, (declaration, values, can_be_key) in enumerate(column_types):
        rows = ", ".join(f"({value}, {index})" for index, value in enumerate(values))
        tables = {f"keyless{number}": "NULL"} | ({f"keyed{number}": "PRIMARY KEY"} if can_be_key else {})
        for table, attribute in tables.items():
            lines += [f"CREATE TABLE {table} (v {declaration} {attribute}, i INT)",
                      f"INSERT IGNORE INTO {table} VALUES {rows}",
                      "SET binlog_row_image = MINIMAL",
                      f"UPDATE {table} SET i = i + 100",
                      "SET binlog_row_image = FULL",
                      f"UPDATE {table} SET i = i + 100",
                      f"DELETE FROM {table} WHERE i = 201"]
            if declaration.startswith("SET"):  # MySQL reads the mask through a double, so compare its text.
                lines.append(f"ALTER TABLE {table} MODIFY v VARCHAR(20) NOT NULL")
    return ";\n".join(lines)


SCRIPTS = {
    "types": exercise(COLUMN_TYPES),
    "two_zeros_without_a_key": """
        CREATE TABLE t (f FLOAT);
        INSERT INTO t VALUES (0), (-1e-60);
        DELETE FROM t WHERE ATAN2(f, -1) < 0;
        ALTER TABLE t ADD angle INT AS (ATAN2(f, -1))""",
    "partial_images": """
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT DEFAULT 5, g INT AS (a * 2) STORED, b TEXT,
                        at TIMESTAMP(6) DEFAULT NOW(6) ON UPDATE NOW(6), u CHAR(36) DEFAULT (UUID()));
        CREATE TABLE keyless (a INT DEFAULT 1, b TEXT, g INT AS (a + 1));
        SET binlog_row_image = MINIMAL;
        INSERT INTO t () VALUES (), ();
        INSERT INTO keyless (b) VALUES ('x'), ('y'), (NULL), (NULL);
        UPDATE t SET b = 'x', at = at WHERE id = 1;
        DELETE FROM keyless WHERE b IS NULL LIMIT 1;
        SET binlog_row_image = NOBLOB;
        UPDATE t SET a = a + 1;
        UPDATE keyless SET a = 3 WHERE b = 'y'""",
    "savepoint_names_ignore_accents": """
        CREATE TABLE i (id INT PRIMARY KEY);
        CREATE TABLE m (id INT) ENGINE = MyISAM;
        BEGIN;
        INSERT INTO m VALUES (1);
        INSERT INTO i VALUES (1);
        SAVEPOINT `é`;
        INSERT INTO i VALUES (2);
        ROLLBACK TO `E`;
        COMMIT""",
    "merge_table_and_its_members": """
        CREATE TABLE a (id INT PRIMARY KEY) ENGINE = MyISAM;
        CREATE TABLE b LIKE a;
        CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MERGE UNION = (a, b) INSERT_METHOD = LAST;
        INSERT INTO a VALUES (1), (2);
        INSERT INTO m VALUES (3), (4);
        UPDATE m SET id = id + 10;
        DELETE FROM b WHERE id = 13;
        DELETE FROM a WHERE id = 11""",
    "mariadb_rollback_keeps_rows_without_transactions": """
        CREATE TABLE i (id INT PRIMARY KEY);
        CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM;
        CREATE TABLE a (id INT) ENGINE = Aria;
        BEGIN;
        INSERT INTO i VALUES (1);
        INSERT INTO m VALUES (1);
        CREATE TEMPORARY TABLE makes_it_log_the_rollback (n INT);
        UPDATE i, m SET i.id = 2, m.id = 2;
        INSERT INTO a SELECT * FROM i;
        ROLLBACK""",
    "mariadb_sequence_in_minimal_images": """
        CREATE SEQUENCE s START 5 INCREMENT 3 MAXVALUE 20 CACHE 2 CYCLE;
        SET binlog_row_image = MINIMAL;
        SELECT NEXTVAL(s) FROM seq_1_to_9""",
    "mariadb_key_without_overlaps": "".join(f"""
        CREATE TABLE {engine} (id INT, s DATE, e DATE, v INT, PERIOD FOR p (s, e),
                               PRIMARY KEY (id, p WITHOUT OVERLAPS)) ENGINE = {engine};
        INSERT INTO {engine} VALUES (1, '2000-01-01', '2010-01-01', 1), (1, '2010-01-01', '2020-01-01', 2);
        UPDATE {engine} FOR PORTION OF p FROM '2003-01-01' TO '2012-01-01' SET v = 9;
        ALTER TABLE {engine} COMMENT 'ends the window';
        UPDATE {engine} SET v = v + 1;""" for engine in ("InnoDB", "MyISAM")),
    "mariadb_geometry_of_no_bytes": """
        SET sql_mode = '';
        CREATE TABLE t (id INT PRIMARY KEY, v INT);
        INSERT INTO t VALUES (1, 1), (2, 2);
        ALTER TABLE t ADD g GEOMETRY NOT NULL;
        UPDATE t SET v = 3 WHERE id = 1""",
    "mariadb_versions_of_one_moment": f"""
        CREATE TABLE t (id INT PRIMARY KEY, v INT, {PERIOD}) WITH SYSTEM VERSIONING;
        SET timestamp = 1000;
        INSERT INTO t (id, v) VALUES (1, 1), (2, 2), (3, 3), (4, 4);
        UPDATE t SET v = v + 1;
        DELETE FROM t WHERE id = 1;
        REPLACE INTO t (id, v) VALUES (2, 7);
        SET timestamp = 500;
        DELETE FROM t WHERE id = 3;
        SET timestamp = 2000;
        REPLACE INTO t (id, v) VALUES (4, 5), (4, 6)""",
    "mariadb_versions_without_a_key": f"""
        CREATE TABLE t (v INT, w INT WITHOUT SYSTEM VERSIONING, {PERIOD}) WITH SYSTEM VERSIONING;
        SET timestamp = 1000;
        INSERT INTO t (v) VALUES (1), (1);
        SET timestamp = 2000;
        INSERT INTO t (v) VALUES (1);
        SET timestamp = 3000;
        UPDATE t SET v = 5 WHERE s > FROM_UNIXTIME(1500);
        SET timestamp = 4000;
        UPDATE t SET w = 7;
        UPDATE t SET v = v;
        SET system_versioning_insert_history = 1;
        INSERT INTO t VALUES (7, 7, '2001-01-01', '2002-01-01'), (7, 7, '2001-01-01', '2002-01-01')""",
    "mariadb_versions_in_partial_images": "".join(f"""
        CREATE TABLE {engine} (id INT PRIMARY KEY, v INT, b TEXT, {PERIOD}) ENGINE = {engine} WITH SYSTEM VERSIONING;
        SET binlog_row_image = MINIMAL, timestamp = 1000;
        INSERT INTO {engine} (id, v, b) VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c');
        SET timestamp = 2000;
        UPDATE {engine} SET v = 5;
        SET timestamp = 3000;
        DELETE FROM {engine} WHERE id = 2;
        DELETE HISTORY FROM {engine} BEFORE SYSTEM_TIME FROM_UNIXTIME(2500);
        SET binlog_row_image = NOBLOB, timestamp = 4000;
        UPDATE {engine} SET v = 6;""" for engine in ("InnoDB", "MyISAM")),
    "mysql_archive_engine": """
        CREATE TABLE t (id INT) ENGINE = ARCHIVE;
        INSERT INTO t VALUES (1), (2)""",
    "mysql_table_named_like_the_upsert_alias": """
        CREATE TABLE ringfeed_new (id INT PRIMARY KEY, v INT);
        INSERT INTO ringfeed_new VALUES (1, 1), (2, 2);
        ALTER TABLE ringfeed_new COMMENT 'ends the window';
        UPDATE ringfeed_new SET v = 3""",
}


@pytest.mark.parametrize(("kind", "script"), on_flavors(SCRIPTS))
def test_values_arrive(kind, script, shared_server, new_appliance):
    check_script(shared_server(kind, source=True), shared_server(kind, source=False), new_appliance, script)


def test_values_cross_flavors(flavor, source, shared_server, new_appliance):
    other = next(name for name in FLAVORS if name != flavor)
    portable = [kind for kind in COLUMN_TYPES if kind.declaration != "JSON"]  # one keeps text, the other a tree
    script = exercise(portable).replace("SET utf8mb4", "SET utf8mb4 COLLATE utf8mb4_general_ci")
    check_script(source, shared_server(other, source=False), new_appliance, script)


@pytest.mark.flavors("mysql")
def test_vectors_without_a_key(source, target, appliance):
    if int(source.value("SELECT VERSION()").split(".")[0]) < 9:
        pytest.skip("VECTOR came with MySQL 9")
    run_script(source, """
        CREATE TABLE t (v VECTOR(3), w VECTOR);
        INSERT INTO t (v) VALUES (STRING_TO_VECTOR('[1, 2, 3]')), (STRING_TO_VECTOR('[0.5]'));
        UPDATE t SET w = v""")
    appliance.catch_up()
    assert_equal(source, target)


def test_prepared_transactions_commit_in_another_order(source, target, appliance):
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)")
    with source.connect() as first, source.connect() as second, source.connect() as third:
        cursors = dict(enumerate((first.cursor(), second.cursor(), third.cursor()), 1))
        for number, cursor in cursors.items():
            cursor.execute(f"XA START '{number}'")
            cursor.execute(f"UPDATE d.t SET v = 1 WHERE id = {number}")
            cursor.execute(f"XA END '{number}'")
            cursor.execute(f"XA PREPARE '{number}'")
        cursors[3].execute("XA COMMIT '3'")
        appliance.catch_up()
        assert target.sql("SELECT v FROM d.t ORDER BY id") == ((0,), (0,), (1,))
        cursors[2].execute("XA ROLLBACK '2'")
        cursors[1].execute("XA COMMIT '1'")
    appliance.catch_up()
    assert_equal(source, target)
