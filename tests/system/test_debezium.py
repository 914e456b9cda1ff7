"""What stdout://?protocol=debezium prints."""

import json
from decimal import Decimal

import pytest
from harness import wait_for
from printing import DebeziumPrinter
from scripts import run_script


def logged_changes(source):
    """The file, offset and GTID of each event in the binlog that has rows."""
    for file, *_ in source.sql("SHOW BINARY LOGS"):
        gtid = None
        for _, offset, kind, _, _, info in source.sql(f"SHOW BINLOG EVENTS IN '{file}'"):
            if kind in ("Gtid", "Gtid_tagged_log_event"):
                gtid = info.split("'")[1] if source.flavor == "mysql" else info.split("GTID ")[1].split()[0]
            if kind.startswith(("Write_rows", "Update_rows", "Delete_rows")):
                yield file, offset, gtid


def place(value):
    return value["source"]["file"], value["source"]["pos"], value["source"]["gtid"]


def test_each_change_names_its_place_in_the_binlog(source, new_appliance):
    cuts_a_column = '[[sink.column-selectors]]\nmatcher = ["d.t"]\ncolumns = ["id"]'
    printer = DebeziumPrinter(new_appliance, source, config=cuts_a_column)
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    created = source.gtids()
    other_id = "gtid_next = '3e11fa47-71ca-11e1-9e33-c80aa9429562:tag:5000000000'" if source.flavor == "mysql" \
        else "gtid_domain_id = 7, server_id = 99, gtid_seq_no = 5000000000"
    thread = source.value("BEGIN", "INSERT INTO d.t VALUES (1, 0), (2, 0)", "UPDATE d.t SET v = 1 WHERE id = 1",
                          "COMMIT", "FLUSH LOGS", "DELETE FROM d.t WHERE id = 2", "SELECT CONNECTION_ID()")
    source.sql(f"SET {other_id}", "INSERT INTO d.t VALUES (3, 0)")
    _, create, *rows = printer.payloads()
    insert, *others = logged_changes(source)
    assert [place(row) for row in rows] == [insert, insert, *others]
    assert [row["source"]["row"] for row in rows] == [0, 1, 0, 0, 0]
    assert "".join(row["op"] for row in rows) == "ccudc"
    assert rows[-1]["source"]["gtid"].endswith("5000000000")
    own_id = source.value("SELECT @@server_id")
    assert [row["source"]["server_id"] for row in rows] == [own_id] * 4 + [own_id if source.flavor == "mysql" else 99]
    assert rows[0]["source"]["thread"] == (thread if source.flavor == "mysql" else None)
    assert create["source"]["gtid"] == created.replace(":1-", ":") and place(create)[:2] < insert[:2]


def test_copied_rows_are_reads_at_their_snapshot(source, new_appliance):
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY, v INT DEFAULT 5, p POINT);"
                       "INSERT INTO t VALUES (1, NULL, POINT(1.5, -2))")
    printer = DebeziumPrinter(new_appliance, source, mode="all")
    *schema, copied = printer.payloads()
    assert {value["source"]["snapshot"] for value in (*schema, copied)} == {"true"}
    assert (copied["op"], copied["before"], copied["after"]["v"]) == ("r", None, None)
    assert (copied["after"]["p"]["x"], copied["after"]["p"]["y"]) == (Decimal("1.5"), -2)
    assert place(copied) == (*source.position(), None)

    source.sql("UPDATE d.t SET id = 2")
    delete, insert = printer.payloads()[len(schema) + 1:]
    assert (delete["op"], delete["before"], delete["after"]) == ("d", copied["after"], None)
    assert (insert["op"], insert["before"], insert["after"]) == ("c", None, {**copied["after"], "id": 2})
    assert insert["source"]["snapshot"] == "false"


@pytest.mark.flavors("mariadb")
def test_ddl_watermarks_and_options_from_a_file(source, new_appliance):
    config = '[sink.debezium]\noutput-old-value = false\ndecimal-handling-mode = "string"\nserver-name = "east"'
    printer = DebeziumPrinter(new_appliance, source, "&enable-tidb-extension=true", config=config)
    run_script(source, """
        CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(4,2));
        INSERT INTO t VALUES (1, 1);
        XA START 'x'; UPDATE t SET v = 2; XA END 'x'; XA PREPARE 'x'""")
    source.sql("FLUSH LOGS")
    wait_for("the preparing session to end", lambda: source.sql("XA COMMIT 'x'", "SELECT 1"))
    source.sql("USE d", "ALTER TABLE t ADD w INT", "RENAME TABLE t TO u", "TRUNCATE u", "DROP TABLE u")
    values = printer.payloads()
    table_changes = [value["tableChanges"] for value in values if "ddl" in value]
    assert [[(change["type"], change["id"]) for change in changes] for changes in table_changes] == [
        [], [("CREATE", '"d"."t"')], [("ALTER", '"d"."t"')], [("ALTER", '"d"."t","d"."u"')], [], [("DROP", '"d"."u"')]]
    update = next(value for value in values if value.get("op") == "u")
    assert "before" not in update and update["after"] == {"id": 1, "v": "2.00"}
    assert update["source"]["name"] == "east" and update["source"]["file"] == source.position().file
    watermark = 0
    for value in values:
        assert value.get("op") == "m" or value["source"]["commit_ts"] > watermark
        watermark = value["source"]["commit_ts"] if value.get("op") == "m" else watermark
    assert values[-1]["op"] == "m" and place(values[-1])[:2] == source.position()


@pytest.mark.flavors("mysql")
def test_a_whole_message_is_as_debezium_writes_it(source, new_appliance):
    printer = DebeziumPrinter(new_appliance, source)
    run_script(source, """
        SET time_zone = '+01:00', binlog_transaction_compression = ON;
        CREATE TABLE sale (id BIGINT UNSIGNED PRIMARY KEY, day DATE NOT NULL, due DATETIME(3), seen TIMESTAMP(2),
                           took TIME(3), price DECIMAL(6,2), paid BIT(1), flags BIT(9), code BINARY(3),
                           size ENUM('s', 'l'), tags SET('x', 'y'), notes JSON);
        INSERT INTO sale VALUES (9223372036854775808, '1970-01-11', '1970-01-01 00:00:01.5', '2001-02-03 04:05:06.7',
                                 '-00:00:02.25', 19.5, 0, 258, 'a', 'l', 'x,y', '{"a":[]}')""")
    message = json.loads(printer.output().splitlines()[-1])

    def column(field, kind, meaning=None, optional=True, **parameters):
        return {"type": kind, "optional": optional, "field": field,
                **({"name": f"io.debezium.{meaning}", "version": 1} if meaning else {}),
                **({"parameters": parameters} if parameters else {})}

    columns = [
        column("id", "int64", optional=False), column("day", "int32", "time.Date", optional=False),
        column("due", "int64", "time.Timestamp"), column("seen", "string", "time.ZonedTimestamp"),
        column("took", "int64", "time.MicroTime"), column("price", "double"), column("paid", "boolean"),
        column("flags", "bytes", "data.Bits", length="9"), column("code", "string"),
        column("size", "string", "data.Enum", allowed="s,l"), column("tags", "string", "data.EnumSet", allowed="x,y"),
        column("notes", "string", "data.Json")]
    schema, payload = message["schema"], message["payload"]
    assert (schema["name"], schema["version"], schema["optional"]) == ("default.d.sale.Envelope", 1, False)
    assert schema["fields"][:2] == [
        {"type": "struct", "optional": True, "name": "default.d.sale.Value", "fields": columns, "field": image}
        for image in ("before", "after")]
    assert [field["field"] for field in schema["fields"][2:]] == ["source", "op", "ts_ms", "transaction"]
    assert payload["after"] == {
        "id": -2 ** 63, "day": 10, "due": 1500, "seen": "2001-02-03T03:05:06.70Z", "took": -2250000, "price": 19.5,
        "paid": False, "flags": "AgE=", "code": "YQAA", "size": "l", "tags": "x,y", "notes": '{"a": []}'}
    assert set(payload) == {"before", "after", "source", "op", "ts_ms", "transaction"}
    assert set(payload["source"]) == {field["field"] for field in schema["fields"][2]["fields"]}
    assert 0 <= payload["ts_ms"] - payload["source"]["ts_ms"] < 600_000
    events = source.sql(f"SHOW BINLOG EVENTS IN '{payload['source']['file']}' FROM {payload['source']['pos']} LIMIT 1")
    assert events[0][2] == "Transaction_payload"
