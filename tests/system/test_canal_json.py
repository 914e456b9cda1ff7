"""What stdout://?protocol=canal-json prints."""

import json
import random

import pytest
from canal import URI, assert_rebuilds, parse, print_to
from harness import ringfeed
from scripts import run_script

DDL_TYPES = [
    ("CREATE TABLE t (id INT NOT NULL, v INT)", "CREATE", "t"),
    ("ALTER TABLE t ADD PRIMARY KEY (id)", "CINDEX", "t"),
    ("CREATE INDEX i ON t (v)", "CINDEX", "t"),
    ("ALTER TABLE t RENAME INDEX i TO k", "ALTER", "t"),
    ("DROP INDEX k ON t", "DINDEX", "t"),
    ("ALTER TABLE t ADD w INT, ADD INDEX (w)", "ALTER", "t"),
    ("ALTER TABLE t COMMENT 'ADD INDEX é'", "ALTER", "t"),
    ("ALTER TABLE t RENAME TO u", "RENAME", "u"),
    ("RENAME TABLE u TO t", "RENAME", "t"),
    ("CREATE TABLE p LIKE t", "CREATE", "p"),
    ("ALTER TABLE p PARTITION BY HASH (id) PARTITIONS 2", "ALTER", "p"),
    ("ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE t", "QUERY", "p"),
    ("TRUNCATE TABLE t", "TRUNCATE", "t"),
]


@pytest.fixture
def printer(source, new_appliance):
    """printer(options, ...) makes an appliance; its `printed()` catches up and gives the messages."""
    def make(options="", **arguments):
        appliance = new_appliance(source, URI + options, **arguments)
        output = appliance.folder / "output"

        def printed():
            appliance.catch_up()
            return parse(output.read_bytes())

        appliance.printed = printed
        return print_to(appliance, output)

    return make


def test_ddl_types(source, printer):
    follower = printer()
    run_script(source, ";\n".join(sql for sql, _, _ in DDL_TYPES) +
               "; RENAME TABLE t TO x, p TO t; DROP TABLE t, x; CREATE VIEW v AS SELECT 1")
    first, *messages, view = follower.printed()
    assert (first["type"], first["database"], first["table"]) == ("QUERY", "d", "")
    assert (view["type"], view["table"]) == ("QUERY", "v")
    assert [(m["sql"], m["type"], m["table"]) for m in messages] == [
        *DDL_TYPES,
        ("RENAME TABLE `d`.`t` TO `d`.`x`", "RENAME", "x"), ("RENAME TABLE `d`.`p` TO `d`.`t`", "RENAME", "t"),
        ("DROP TABLE IF EXISTS `d`.`t`", "ERASE", "t"), ("DROP TABLE IF EXISTS `d`.`x`", "ERASE", "x")]


def test_full_declarations_minimal_images_and_watermarks(source, printer):
    follower = printer("&content-compatible=true&enable-tidb-extension=true&time-zone=%2B05:30")
    run_script(source, """
        CREATE TABLE t (id INT PRIMARY KEY, a DECIMAL(10,2) UNSIGNED, b CHAR(7), c ENUM('é', 'it''s') CHARSET latin1,
                        d BIT(3), e TIMESTAMP(2) NULL, f VARBINARY(9));
        INSERT INTO t (id, a, e) VALUES (1, 1, FROM_UNIXTIME(86400));
        UPDATE t SET a = 2;
        SET binlog_row_image = MINIMAL;
        UPDATE t SET b = 'x'""")
    messages = follower.printed()
    insert, update, minimal = (message for message in messages if message["data"])
    assert list(insert["mysqlType"].values()) == [
        "int", "decimal(10,2) unsigned", "char(7)", "enum('é','it''s')", "bit(3)", "timestamp(2)", "varbinary(9)"]
    assert insert["data"][0]["e"] == "1970-01-02 05:30:00.00"
    assert update["old"] == [{"a": "1.00"}]
    assert minimal["data"] == [{"id": "1", "b": "x"}]
    assert 0 <= insert["ts"] - insert["es"] < 600_000
    watermark = 0
    for message in messages:
        watermark = message["_tidb"].get("watermarkTs", watermark)
        assert message["type"] == "TIDB_WATERMARK" or message["_tidb"]["commitTs"] > watermark
    assert watermark >= minimal["_tidb"]["commitTs"] > update["_tidb"]["commitTs"]


@pytest.mark.flavors("mariadb")
def test_invalid_text_stops_until_it_may_be_replaced(source, printer):
    follower = printer()
    run_script(source, "CREATE TABLE t (v CHAR(2) CHARACTER SET ucs2); INSERT INTO t VALUES (x'0061d800')")
    log = follower.expect_failure()
    assert "`d`.`t` at binlog." in log and "column v holds bytes that are no ucs2 text" in log
    follower.sink_uri += "&replace-invalid-text=true"
    assert follower.printed()[-1]["data"] == [{"v": "a\ufffd"}]


@pytest.mark.flavors("mysql")
def test_json_diffs_give_the_whole_document(source, printer):
    follower = printer()
    document = json.dumps({"pad": "x" * 2000, "a": [1, [2, 3], {"b": 4}], 'odd "key"\n': {"é": [5]}, "": 6})
    legs = [".a", ".b", ".zz", ".é", '.""', r'."odd \"key\"\n"', "[0]", "[1]", "[7]", "[last]", "[last-1]", "[last-5]"]
    dice = random.Random(1)

    def change(value):
        path = "$" + dice.choice(legs[:6]) + "".join(dice.choices(legs, k=dice.randrange(3)))
        function = dice.choice(["SET", "SET", "REPLACE", "REMOVE"])
        new = dice.choice(["1.5", "'text'", "NULL", "JSON_ARRAY(1, 2)", "JSON_OBJECT('b', 1)"])
        return f"JSON_{function}({value}, '{path}'{'' if function == 'REMOVE' else ', ' + new})"

    rows = range(300)
    source.sql("CREATE DATABASE d", "USE d", "SET sql_mode = NO_BACKSLASH_ESCAPES",
               "CREATE TABLE t (id INT PRIMARY KEY, v JSON, untouched JSON)",
               "INSERT INTO t VALUES " + ",".join(f"({row}, '{document}', '[1]')" for row in rows),
               "SET binlog_row_value_options = PARTIAL_JSON", "BEGIN",
               *(f"UPDATE t SET v = {change(change(change('v')))} WHERE id = {row}" for row in rows), "COMMIT")
    assert_rebuilds(follower.printed(), source, "d")
    source.sql("SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL",
               "UPDATE d.t SET v = JSON_SET(v, '$.b', 'new')")
    assert "column v was logged as a JSON diff" in follower.expect_failure()


@pytest.mark.parametrize(("uri", "words"), [
    ("stdout://", "names no protocol"),
    ("stdout://?protocol=xml", "Give one of canal-json"),
    ("stdout://out.json?protocol=canal-json", "a host or a path"),
    (URI + "&enable-tidb-extention=true", 'unknown parameter "enable-tidb-extention"'),
    (URI + "&content-compatible=yes", "Give one of false, true"),
    (URI + "&time-zone=Mars", "time-zone=Mars"),
    (URI + "&worker-count=0", "from 1 to 64"),
])
def test_bad_uris_are_refused(uri, words, tmp_path):
    done = ringfeed("run", "--source", "mysql://user@127.0.0.1:1/", "--sink-uri", uri, "--data-dir", tmp_path / "data")
    assert done.returncode != 0 and words in done.stderr and "hint: " in done.stderr
    assert done.stdout == ""
