"""What kafka:// sends, and where to."""

import ctypes
import json
import zlib
from base64 import b64decode
from collections import defaultdict
from pathlib import Path

import avro_reader
import canal
import debezium
import open_protocol
import pytest
from column_types import COLUMN_TYPES, SQL_MODE
from harness import ROLES, Load
from kafka_cluster import Cluster
from open_protocol import DDL, ROW, WATERMARK
from registry import Registry
from scripts import run_script

on_mariadb = pytest.mark.flavors("mariadb")


@pytest.fixture
def cluster():
    with Cluster() as running:
        yield running


def dispatchers(*rules):
    return {"sink": {"dispatchers": list(rules)}}


def values(messages):
    return [json.loads(message.value) for message in messages]


def records(messages):
    return [(message.key, message.value) for message in messages]


def assert_watermarks_hold(messages):
    """In each partition, no row comes after a watermark that covers it."""
    covered = defaultdict(int)
    for message in messages:
        for key, _ in open_protocol.events(message.key, message.value):
            if key["t"] == WATERMARK:
                assert key["ts"] >= covered[message.partition]
                covered[message.partition] = key["ts"]
            else:
                assert key["ts"] > covered[message.partition]
    assert len(covered) == 4 and all(covered.values())


@on_mariadb
def test_each_protocol_rebuilds_the_tables_after_each_kill(source, service, cluster):
    tables = ["account", "seat", "parent"]
    compressions = {"canal-json": "gzip", "open-protocol": "snappy", "debezium": "zstd", "avro": "lz4"}
    load = Load(source, writers=1)
    with Registry() as registry:
        for protocol, compression in compressions.items():
            config = dispatchers({"matcher": ["*.*"], "topic": protocol + ".{table}", "partition": "index-value"})
            uri = cluster.uri(protocol, protocol, compression=compression)
            service.create(protocol, source, uri + registry.parameter() * (protocol == "avro"), mode="all",
                           config={**config, "filter": {"rules": [f"shop.{table}" for table in tables]}})
        for protocol in compressions:
            service.catch_up(protocol)
        for role in ROLES:
            with load:
                load.wait_for_commits(25)
            service.replace_role(role)
        with load:
            load.wait_for_commits(25)
        service.kill()
        service.start()
        for protocol in compressions:
            service.catch_up(protocol)
    service.stop()

    def read(protocol):
        return [message for table in tables for message in cluster.read(f"{protocol}.{table}")]

    canal.assert_rebuilds(values(read("canal-json")), source, "shop", tables)
    open_protocol.assert_rebuilds(open_protocol.all_events(read("open-protocol")), source, "shop", tables)
    debezium.assert_rebuilds(debezium.changes(records(read("debezium"))), source, "shop", tables)
    avro_reader.assert_rebuilds(avro_reader.changes(registry, records(read("avro"))), source, "shop", tables)
    assert set(registry.subjects) == {f"avro.{table}-{part}" for table in tables for part in ("key", "value")}


def test_the_open_protocol_has_every_type_in_kafka_and_on_standard_output(source, new_service, cluster, tmp_path):
    service = canal.print_to(new_service(), tmp_path / "output").start()
    service.create("kafka", source, cluster.uri("all", "default", max_batch_size=3))
    service.create("printed", source, "stdout://?protocol=open-protocol")
    types = [kind for kind in COLUMN_TYPES if not kind.declaration.startswith(("ENUM", "SET"))]
    columns = ", ".join(f"c{n} {kind.declaration} NULL" for n, kind in enumerate(types))
    rows = (", ".join((*kind.values, *["NULL"] * 20)[number] for kind in types) for number in range(20))
    source.sql("CREATE DATABASE d", "USE d", SQL_MODE, f"CREATE TABLE t (id INT PRIMARY KEY, {columns})",
               "INSERT INTO t VALUES " + ", ".join(f"({number}, {row})" for number, row in enumerate(rows)),
               "CREATE TABLE members (e ENUM('a', 'b'), s SET('a', 'b', 'c'), n INT UNSIGNED NOT NULL)",
               "INSERT INTO members VALUES ('b', 'a,c', 1)", "UPDATE members SET n = 2", "DELETE FROM members")
    service.catch_up("kafka")
    service.catch_up("printed")
    messages = cluster.read("all")
    assert max(len(open_protocol.events(*record)) for record in records(messages)) == 3
    rows_sent = [event for event in open_protocol.all_events(messages) if event[0]["t"] == ROW]
    open_protocol.assert_rebuilds(rows_sent, source, "d")
    printed = [(line["key"], line["value"]) for line in canal.parse((tmp_path / "output").read_bytes())]
    open_protocol.assert_rebuilds(printed, source, "d")

    def image(number):
        return {"e": {"t": 247, "f": 64, "v": 2}, "s": {"t": 248, "f": 64, "v": 5},
                "n": {"t": 3, "f": 129, "v": number}}

    assert [value for key, value in rows_sent if key["tbl"] == "members"] == [
        {"u": image(1)}, {"u": image(2), "p": image(1)}, {"d": image(2)}]


def crc(*parts):
    return zlib.crc32("".join(map(str, parts)).encode())


@on_mariadb
def test_topics_and_partitions_go_by_the_sources_names(source, service, cluster):
    config = dispatchers(
        {"matcher": ["d.plain", "d.by_key"], "target-schema": "e", "target-table": "{table}2"},
        {"matcher": ["d.by_key"], "topic": "{schema}-{table}", "partition": "index-value"},
        {"matcher": ["d.by_index"], "topic": "{table}", "partition": "index-value", "index": "named"},
        {"matcher": ["d.by_columns"], "topic": "{table}", "partition": "columns", "columns": ["NAME", "n"]},
        {"matcher": ["d.`by tś`"], "topic": "{table}", "dispatcher": "ts"},
        {"matcher": ["d.by_index"], "target-table": "renamed"})
    service.create("feed", source.uri, cluster.uri("rest", "canal-json", enable_tidb_extension="true"), config=config)
    tables = ["plain", "by_key", "by_index", "by_columns", "by tś"]
    run_script(source, "".join(f"""
        CREATE TABLE `{table}` (id INT PRIMARY KEY, name VARCHAR(9) CHARSET latin1, n INT, UNIQUE named (name));
        INSERT INTO `{table}` SELECT seq, CONCAT('é', seq), NULLIF(seq % 3, 0) FROM seq_1_to_12;
        UPDATE `{table}` SET id = 20 WHERE id = 1;
        UPDATE `{table}` SET name = 'other' WHERE id = 2;""" for table in tables))
    service.catch_up("feed", source)

    def hash_of(table, *columns):
        def of_message(message):
            number = crc("d", table)
            for column in columns:
                value = message["data"][0][column]
                number ^= 0 if value is None else crc(column, value)
            return number

        return of_message

    key_change = ["DELETE", "INSERT"]
    for topic, names, number_of, later_types in [
            ("rest", ("e", "plain2"), hash_of("plain"), [*key_change, "UPDATE"]),
            ("d-by_key", ("e", "by_key2"), hash_of("by_key", "id"), [*key_change, "UPDATE"]),
            ("by_index", ("d", "renamed"), hash_of("by_index", "name"), key_change * 2),
            ("by_columns", ("d", "by_columns"), hash_of("by_columns", "name", "n"), [*key_change, "UPDATE"]),
            ("by_t_", ("d", "by tś"), lambda message: message["_tidb"]["commitTs"], [*key_change, "UPDATE"])]:
        sent = [(message.partition, json.loads(message.value)) for message in cluster.read(topic)]
        rows = [(partition, value) for partition, value in sent if value["data"]]
        assert sorted(value["type"] for _, value in rows) == sorted(["INSERT"] * 12 + later_types), topic
        assert all(partition == number_of(value) % 4 for partition, value in rows), topic
        assert {(value["database"], value["table"]) for _, value in rows} == {names}
        creations = [(partition, value["table"]) for partition, value in sent if value["type"] == "CREATE"]
        assert creations == [(0, names[1])]


@on_mariadb
def test_ddl_and_watermarks_keep_their_place_in_every_partition(source, new_appliance, cluster):
    config = 'sink.dispatchers = [{matcher = ["d.*"], topic = "{table}", partition = "index-value"}]'
    appliance = new_appliance(source, cluster.uri("rest", "open-protocol"), config=config)
    run_script(source, """
        CREATE TABLE t (id INT PRIMARY KEY);
        INSERT INTO t SELECT seq FROM seq_1_to_40;
        ALTER TABLE t ADD v INT;
        INSERT INTO t SELECT seq, 1 FROM seq_41_to_80;
        CREATE TABLE old (id INT);
        RENAME TABLE old TO gone;
        DROP TABLE gone""")
    appliance.start().catch_up()
    appliance.replace_role("collector")
    source.sql("CREATE TABLE d.later (id INT PRIMARY KEY)")
    appliance.catch_up()
    appliance.stop()

    def statements(topic):
        return [(value["t"], value["q"].split()[0]) for key, value in open_protocol.all_events(cluster.read(topic))
                if key["t"] == DDL]

    assert statements("rest") == [(1, "CREATE")] * 4
    assert statements("old") == [(3, "CREATE"), (14, "RENAME")] * 4
    assert statements("gone") == [(4, "DROP")] * 4
    messages = cluster.read("t")
    assert_watermarks_hold(messages)
    later_ts = next(key["ts"] for key, _ in open_protocol.all_events(cluster.read("later")) if key["t"] == DDL)
    for partition in range(4):
        found = open_protocol.all_events(message for message in messages if message.partition == partition)
        steps = [value["t"] if key["t"] == DDL else tuple(value["u"]) for key, value in found if key["t"] != WATERMARK]
        assert [step for step, before in zip(steps, [None, *steps]) if step != before] == [3, ("id",), 5, ("id", "v")]
        assert found[-1][0]["ts"] >= later_ts, "a table that is idle since the restart gets no watermarks"
    assert all(key["ts"] < later_ts for key, _ in open_protocol.all_events(cluster.read("gone")))

    listed = appliance.data_dir / "checkpoints" / "test.tables"
    listed.write_bytes(b"\x63")
    assert f"{listed} has a newer format" in appliance.expect_failure()


@on_mariadb
def test_a_table_that_is_added_comes_after_the_last_watermark(source, service, cluster):
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u (PRIMARY KEY (id)) SELECT 1 AS id")
    service.create("feed", source, cluster.uri("t", "open-protocol"), mode="all", config={"filter": {"rules": ["d.t"]}})

    def wait_for(what, is_wanted):
        service.wait_until(what, lambda: any(is_wanted(key) for key, _ in open_protocol.all_events(cluster.read("t"))))

    wait_for("a watermark", lambda key: key["t"] == WATERMARK)
    service.pause("feed")
    service.update("feed", config={"filter": {"rules": ["d.*"]}})
    service.resume("feed")
    wait_for("the new table's row", lambda key: key["t"] == ROW)
    assert_watermarks_hold(cluster.read("t"))


def unsnappy(data):
    out, size = ctypes.create_string_buffer(1 << 20), ctypes.c_size_t(1 << 20)
    library = ctypes.CDLL("libsnappy.so.1")
    assert library.snappy_uncompress(data, ctypes.c_size_t(len(data)), out, ctypes.byref(size)) == 0
    return out.raw[:size.value]


def unlz4(data):
    library, context = ctypes.CDLL("liblz4.so.1"), ctypes.c_void_p()
    out, size, taken = ctypes.create_string_buffer(1 << 20), ctypes.c_size_t(1 << 20), ctypes.c_size_t(len(data))
    library.LZ4F_createDecompressionContext(ctypes.byref(context), 100)
    assert library.LZ4F_decompress(context, out, ctypes.byref(size), data, ctypes.byref(taken), None) == 0
    library.LZ4F_freeDecompressionContext(context)
    return out.raw[:size.value]


@on_mariadb
def test_a_row_that_is_too_large(source, service, cluster, tmp_path):
    service.is_trusted = True
    claims = {"large_message_handle_option": "claim-check", "claim_check_storage_uri": f"file://{tmp_path}/claims"}
    cases = {
        "stops": ("canal-json", {}),
        "canal-key": ("canal-json", {"large_message_handle_option": "handle-key-only"}),
        "canal-claim": ("canal-json", {**claims, "claim_check_raw_value": True}),
        "canal-lz4": ("canal-json", {"large_message_handle_compression": "lz4"}),
        "open-key": ("open-protocol", {"large_message_handle_option": "handle-key-only"}),
        "open-claim": ("open-protocol", claims),
        "open-snappy": ("open-protocol", {"large_message_handle_compression": "snappy"}),
    }
    for name, (protocol, handle) in cases.items():
        service.create(name, source, cluster.uri(name, protocol, max_message_bytes=2000, enable_tidb_extension="true"),
                       config={"sink": {"kafka_config": {"large_message_handle": handle}}})
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, REPEAT('x', 5000))")
    problem = service.wait_for_state("stops", "failed")["error"]["message"]
    assert "`d`.`t`" in problem and "the topic stops takes 2000" in problem and "large-message-handle-option" in problem
    for name in list(cases)[1:]:
        service.catch_up(name)

    def canal_row(topic, decompress=bytes):
        (found,) = (value for _, _, data in cluster.read(topic) if (value := json.loads(decompress(data)))["data"])
        return found

    def open_row(topic, decompress=bytes):
        (found,) = (event for record in records(cluster.read(topic))
                    for event in open_protocol.events(*record, decompress) if event[0]["t"] == ROW)
        return found

    def claimed(location):
        return json.loads(Path(location.removeprefix("file://")).read_bytes())

    stand_in = canal_row("canal-key")
    assert (stand_in["data"], stand_in["_tidb"]["onlyHandleKey"]) == ([{"id": "1"}], True)
    canal.assert_rebuilds([claimed(canal_row("canal-claim")["_tidb"]["claimCheckLocation"])], source, "d")
    canal.assert_rebuilds([canal_row("canal-lz4", unlz4)], source, "d")
    key, value = open_row("open-key")
    assert (key["ohk"], open_protocol.row(value["u"])) == (True, {"id": 1})
    whole = claimed(open_row("open-claim")[0]["ccl"])
    open_protocol.assert_rebuilds(open_protocol.events(b64decode(whole["key"]), b64decode(whole["value"])), source, "d")
    open_protocol.assert_rebuilds([open_row("open-snappy", unsnappy)], source, "d")


def operations(messages):
    """Each Debezium message's id and op. A DDL has neither, and a tombstone no op."""
    return [(debezium.payload(key).get("id"), value and debezium.payload(value).get("op"))
            for key, value in records(messages)]


@on_mariadb
def test_a_changed_key_is_split_unless_raw_events_are_wanted_and_avro_shares_no_topic(source, service, cluster):
    with Registry() as registry:
        service.create("raw", source, cluster.uri("raw", "canal-json", output_raw_change_event="true"))
        service.create("debezium", source, cluster.uri("debezium", "debezium"))
        service.create("plain", source, cluster.uri("plain", "debezium"),
                       config={"sink": {"debezium": {"tombstones_on_delete": True, "include_schema_changes": False}}})
        service.create("avro", source, cluster.uri("avro", "avro") + registry.parameter())
        run_script(source, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); UPDATE t SET id = 2")
        for name in "raw", "debezium", "plain", "avro":
            service.catch_up(name)
        assert [value["type"] for value in values(cluster.read("raw")) if value["data"]] == ["INSERT", "UPDATE"]
        assert [(key, op) for key, op in operations(cluster.read("debezium")) if key] == [(1, "c"), (1, "d"), (2, "c")]
        assert operations(cluster.read("plain")) == [(1, "c"), (1, "d"), (1, None), (2, "c")]
        assert [value is None for _, value in records(cluster.read("avro"))] == [False, True, False]
        source.sql("CREATE TABLE d.u (PRIMARY KEY (id)) SELECT * FROM d.t")
        assert "needs a topic for each table" in service.wait_for_state("avro", "failed")["error"]["message"]


@on_mariadb
def test_a_changed_key_is_not_split_at_the_cost_of_unlogged_columns(source, service, cluster):
    service.create("feed", source, cluster.uri("t", "canal-json"))
    run_script(source, """
        CREATE TABLE t (id INT PRIMARY KEY, v INT);
        INSERT INTO t VALUES (1, 7);
        SET binlog_row_image = MINIMAL;
        UPDATE t SET id = 2""")
    problem = service.wait_for_state("feed", "failed")["error"]["message"]
    assert "`d`.`t`" in problem and "binlog_row_image=FULL" in problem and "output-raw-change-event" in problem
    service.update("feed", sink_uri=cluster.uri("t", "canal-json", output_raw_change_event="true"))
    service.resume("feed")
    service.catch_up("feed")
    changes = [(value["type"], value["old"], value["data"]) for value in values(cluster.read("t")) if value["data"]]
    assert changes[-1] == ("UPDATE", [{"id": "1"}], [{"id": "2"}])
    assert "DELETE" not in [kind for kind, _, _ in changes]


@on_mariadb
def test_a_claim_check_in_a_bucket(source, new_appliance, cluster, bucket):
    uri = cluster.uri("t", "canal-json", max_message_bytes=2000, enable_tidb_extension="true",
                      large_message_handle_option="claim-check", claim_check_storage_uri=bucket.uri("large"))
    appliance = new_appliance(source, uri)
    run_script(source, "CREATE TABLE t (v TEXT); INSERT INTO t VALUES (REPEAT('x', 5000))")
    appliance.catch_up()
    (stand_in,) = (value for value in values(cluster.read("t")) if value["type"] == "INSERT")
    location = stand_in["_tidb"]["claimCheckLocation"]
    (key,) = bucket.keys("large")
    assert location.startswith("s3://") and location.endswith(key) and "?" not in location
    canal.assert_rebuilds([json.loads(b64decode(json.loads(bucket.read(key))["value"]))], source, "d")
