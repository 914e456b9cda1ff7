"""Ordinary column types, DDL and keyless tables arrive as they are."""

from harness import assert_equal

MEMBERS = ",".join(f"'m{n}'" for n in range(64))
COLUMNS = {
    "TINYINT": ["-128", "127"],
    "TINYINT UNSIGNED": ["0", "255"],
    "SMALLINT": ["-32768", "32767"],
    "SMALLINT UNSIGNED": ["0", "65535"],
    "MEDIUMINT": ["-8388608", "8388607"],
    "MEDIUMINT UNSIGNED": ["0", "16777215"],
    "INT": ["-2147483648", "2147483647"],
    "INT UNSIGNED": ["0", "4294967295"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "BIGINT UNSIGNED": ["0", "18446744073709551615"],
    "DECIMAL(5,2)": ["-0.01", "999.99"],
    "DECIMAL(65,30)": [f"-{'9' * 35}.{'9' * 30}", f"0.{'0' * 29}1"],
    "FLOAT": ["0.1", "-3.4e38"],
    "DOUBLE": ["0.30000000000000004", "1.7976931348623157e308"],
    "BIT(1)": ["0", "1"],
    "BIT(64)": ["1", "0xffffffffffffffff"],
    "DATE": ["'1000-01-01'", "'9999-12-31'"],
    "TIME": ["'-838:59:59'", "'838:59:59'"],
    "TIME(6)": ["'-00:00:00.000001'", "'12:34:56.789012'"],
    "DATETIME": ["'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"],
    "DATETIME(3)": ["'2024-02-29 00:00:00.001'", "'9999-12-31 23:59:59.999'"],
    "TIMESTAMP(6) NULL": ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999999'"],
    "YEAR": ["1901", "2155"],
    "CHAR(255)": ["''", "REPEAT('😀', 255)"],
    "VARCHAR(20) CHARACTER SET latin1": ["'é€ '", "'x'"],
    "VARCHAR(300)": [r"'a\0b\'c\\d\n\Z\"'", "REPEAT('ü', 300)"],
    "BINARY(4)": ["0x01", "0xff00ff00"],
    "VARBINARY(10)": ["''", "0x00275cff"],
    "TINYTEXT": ["''", "'日本語'"],
    "TEXT": ["' '", "REPEAT('t', 65535)"],
    "BLOB": ["''", "0x00ff"],
    "LONGBLOB": ["0x00", "REPEAT(0x00ff275c, 100000)"],
    "ENUM('a','b','ç')": ["'a'", "'ç'"],
    f"SET({MEMBERS})": ["''", "'m0,m63'"],
    "JSON": ["'null'", """'{"a": [1, 2.5, "é", true], "b": {}}'"""],
    "GEOMETRY": ["POINT(1, 2)", "ST_GeomFromText('LINESTRING(0 0, 1.5 1)')"],
}
ROWS = [[values[0] for values in COLUMNS.values()], [values[1] for values in COLUMNS.values()],
        ["NULL"] * len(COLUMNS)]


def create_typed_table(source, key):
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(COLUMNS))
    rows = ", ".join(f"({n}, {', '.join(ROWS[n % 3])})" for n in range(9))
    source.sql("SET time_zone = '+00:00'", "CREATE DATABASE d", f"CREATE TABLE d.t (id INT {key}, {columns})",
               f"INSERT INTO d.t VALUES {rows}")


def change_typed_rows(source):
    """Moves each of the three rows to the values of another, and deletes one of each."""
    for row in range(3):
        changes = ", ".join(f"c{n} = {value}" for n, value in enumerate(ROWS[(row + 1) % 3]))
        source.sql("SET time_zone = '+00:00'", f"UPDATE d.t SET {changes} WHERE id = {row}")
    source.sql("DELETE FROM d.t WHERE id >= 6")


def check_column_types(source, target, appliance, key):
    create_typed_table(source, key)
    appliance.catch_up()
    assert_equal(source, target)
    change_typed_rows(source)
    appliance.catch_up()
    assert target.count("d.t") == 6
    assert_equal(source, target)


def test_column_types(source, target, appliance):
    check_column_types(source, target, appliance, "PRIMARY KEY")


def test_column_types_identify_keyless_rows(source, target, appliance):
    check_column_types(source, target, appliance, "")


def test_keyless_duplicates_change_one_at_a_time(source, target, appliance):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (n INT, s VARCHAR(5))",
               "INSERT INTO d.t VALUES (1, 'a'), (1, 'a'), (1, 'a'), (1, 'A'), (1, 'a '), (NULL, NULL), (NULL, NULL)")
    appliance.catch_up()
    source.sql("DELETE FROM d.t WHERE s = BINARY 'a ' LIMIT 1", "UPDATE d.t SET n = 2 WHERE s = BINARY 'a' LIMIT 1",
               "UPDATE d.t SET n = 3 WHERE s = BINARY 'A'", "DELETE FROM d.t WHERE n IS NULL LIMIT 1")
    appliance.catch_up()
    assert target.count("d.t") == 5
    assert_equal(source, target)


def test_many_changes_to_one_row_leave_their_net_effect(source, target, appliance):
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE)",
               "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    appliance.catch_up()
    source.sql("USE d", "UPDATE t SET u = 0 WHERE id = 1", "UPDATE t SET u = 1 WHERE id = 2",
               "UPDATE t SET u = 2 WHERE id = 1", "UPDATE t SET id = 4 WHERE id = 3", "INSERT INTO t VALUES (3, 9)",
               "INSERT INTO t VALUES (5, 5)", "DELETE FROM t WHERE id = 5", "BEGIN", "DELETE FROM t", "ROLLBACK")
    appliance.catch_up()
    assert target.sql("SELECT * FROM d.t ORDER BY id") == ((1, 2), (2, 1), (3, 9), (4, 3))


def test_ddl_keeps_its_place_among_rows(source, target, appliance):
    source.sql("CREATE DATABASE d", "CREATE DATABASE gone", "USE d",
               "CREATE TABLE t (id INT PRIMARY KEY, a INT)", "INSERT INTO t VALUES (1, 1)",
               "ALTER TABLE t ADD b VARCHAR(5) DEFAULT 'x' AFTER id", "INSERT INTO t VALUES (2, 'y', 2)",
               "ALTER TABLE t DROP a, CHANGE b c TEXT", "UPDATE t SET c = 'z' WHERE id = 1",
               "CREATE TABLE u LIKE t", "INSERT INTO u VALUES (7, 'u')",
               "RENAME TABLE t TO spare, u TO t, spare TO u", "INSERT INTO t VALUES (8, 't')",
               "CREATE TABLE copied AS SELECT * FROM u", "TRUNCATE u", "INSERT INTO u VALUES (1, 'again')",
               "CREATE INDEX prefix ON u (c(3))", "CREATE VIEW v AS SELECT id FROM t",
               "CREATE TABLE gone.t (n INT)", "INSERT INTO gone.t VALUES (1)", "DROP DATABASE gone")
    appliance.catch_up()
    assert target.sql("SELECT * FROM d.v ORDER BY id") == ((7,), (8,))
    assert_equal(source, target)


def test_ddl_runs_under_its_session_settings(source, target, appliance):
    source.sql("CREATE DATABASE d", "USE d", "SET sql_mode = 'ANSI_QUOTES', time_zone = '-03:00'",
               """CREATE TABLE "t" (id INT PRIMARY KEY, at TIMESTAMP DEFAULT '2020-01-01 00:00:00',
                  never DATE DEFAULT '0000-00-00')""", "INSERT INTO t (id) VALUES (1)",
               "SET timestamp = 1000000000", "ALTER TABLE t ADD added DATETIME DEFAULT CURRENT_TIMESTAMP")
    appliance.catch_up()
    assert str(target.value("SELECT added FROM d.t")) == "2001-09-08 22:46:40"
    assert_equal(source, target)


def test_a_row_larger_than_a_link_and_the_quota(source, target, appliance):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, body LONGBLOB)",
               "INSERT INTO d.t VALUES (1, 'before'), (2, REPEAT(SHA2('x', 256), 100000)), (3, 'after')")
    appliance.flags += ["--memory-quota", "1MiB"]
    appliance.catch_up()
    assert_equal(source, target)
