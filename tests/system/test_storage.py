"""What the storage sink writes: a reader of the files must end with the source's tables."""

import datetime
import json
import re
import stat

import pytest
from column_types import COLUMN_TYPES, SQL_MODE
from harness import assert_equal, quote
from harness.merge import Merge
from harness.messages import assert_refusal
from storage_reader import Folder, Reader, checkpoint_ts, data_keys, schema_files

PROTOCOLS = ("csv", "canal-json")
only_mariadb = pytest.mark.flavors("mariadb")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "out" / "files")


def insert_every_type(source, first_id):
    # CSV has an ENUM's name, which does not tell the error value from an empty member.
    columns = [[value for value in column.values if value != "0" or "ENUM" not in column.declaration] + ["NULL"]
               for column in COLUMN_TYPES]
    rows = [f"({first_id + n}, {', '.join(values[n % len(values)] for values in columns)})"
            for n in range(max(map(len, columns)))]
    source.sql(SQL_MODE, f"INSERT INTO d.types VALUES {', '.join(rows)}")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_copy_changes_and_ddl_are_rebuilt(source, target, new_appliance, folder, protocol):
    columns = ", ".join(f"c{n} {column.declaration} NULL" for n, column in enumerate(COLUMN_TYPES))
    source.sql("CREATE DATABASE d", "USE d", f"CREATE TABLE types (id INT PRIMARY KEY, {columns}) CHARSET latin1"
               .replace("TEXT NULL", "TEXT CHARSET utf8mb4 NULL"),
               "CREATE TABLE blue (n INT, note VARCHAR(9))", "CREATE TABLE green (n INT, note VARCHAR(9))",
               "INSERT INTO blue VALUES (1, 'a,\"b\"\\r\\n'), (1, NULL), (1, NULL)",
               "CREATE VIEW z AS SELECT id FROM types", "CREATE VIEW a AS SELECT id FROM z",
               "CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2",
               "CREATE TABLE part (id INT PRIMARY KEY)", "INSERT INTO parts VALUES (1), (2)")
    insert_every_type(source, 0)
    appliance = new_appliance(source, folder.uri(protocol=protocol), mode="all")
    appliance.catch_up()
    reader = Reader(folder, target).read()
    assert_equal(source, target)
    assert not any("TRUNCATE" in file["Query"] for file in schema_files(folder))

    insert_every_type(source, 100)
    source.sql("USE d", "UPDATE types SET id = id + 1000 WHERE id < 3", "UPDATE types SET c0 = 5 WHERE id > 105",
               "DELETE FROM types WHERE id = 4", "UPDATE blue SET n = 2 WHERE note IS NULL LIMIT 1",
               "RENAME TABLE blue TO spare, green TO blue, spare TO green", "INSERT INTO blue VALUES (7, '')",
               "ALTER TABLE green ADD COLUMN extra INT DEFAULT 5 FIRST", "INSERT INTO green VALUES (1, 2, '3')",
               "CREATE TABLE made SELECT * FROM green", "ALTER TABLE made RENAME TO moved", "DELETE FROM moved LIMIT 1",
               "TRUNCATE TABLE blue", "INSERT INTO blue VALUES (8, 'x')",
               "INSERT INTO part VALUES (4)", "ALTER TABLE parts EXCHANGE PARTITION p0 WITH TABLE part",
               "INSERT INTO part VALUES (6)",
               "CREATE DATABASE e CHARSET latin1", "CREATE TABLE e.t (id INT PRIMARY KEY)",
               "INSERT INTO e.t VALUES (1)",
               "DROP DATABASE e", "CREATE DATABASE e CHARSET latin1", "CREATE TABLE e.t (id INT PRIMARY KEY)",
               "INSERT INTO e.t VALUES (2)")
    appliance.catch_up()
    reader.read().assert_files_unchanged()
    assert_equal(source, target)


@only_mariadb
def test_the_layout_and_the_csv_settings(source, new_appliance, folder):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, name VARCHAR(9), raw BLOB, "
               "price DECIMAL(5,2), size ENUM('<s>', 'l')) CHARSET utf8mb4")
    appliance = new_appliance(source, folder.uri(), config="""
        [sink]
        protocol = "csv"
        terminator = "\\n"
        date-separator = "none"
        file-index-digit = 6
        [sink.csv]
        delimiter = "|"
        quote = ""
        null = ""
        binary-encoding-method = "hex"
        include-commit-ts = true
        output-old-value = true
        output-field-header = true
        [sink.cloud-storage-config]
        flush-interval = "1m"
        file-size = 1024
        """)
    source.sql("INSERT INTO d.t VALUES (1, 'a|b\\n', x'00ff', 1.5, NULL)", "UPDATE d.t SET size = 'l'")
    appliance.catch_up()
    (schema,) = schema_files(folder)
    version = schema["TableVersion"]
    assert schema == {
        "Table": "t", "Schema": "d", "Version": 1, "TableVersion": version, "Query": "", "Type": 0,
        "TableColumns": [
            {"ColumnName": "id", "ColumnType": "INT", "ColumnPrecision": "11", "ColumnNullable": "false",
             "ColumnIsPk": "true"},
            {"ColumnName": "name", "ColumnType": "VARCHAR", "ColumnPrecision": "9"},
            {"ColumnName": "raw", "ColumnType": "BLOB", "ColumnPrecision": "65535"},
            {"ColumnName": "price", "ColumnType": "DECIMAL", "ColumnPrecision": "5", "ColumnScale": "2"},
            {"ColumnName": "size", "ColumnType": "ENUM", "ColumnElems": ["<s>", "l"]}],
        "TableColumnsTotal": 5}
    header, *records = folder.read(f"d/t/{version}/CDC000001.csv").decode().splitlines(keepends=True)
    assert header == ("ticdc-meta$operation|ticdc-meta$table|ticdc-meta$schema|ticdc-meta$commit-ts|"
                      "ticdc-meta$is-update|id|name|raw|price|size\n")
    update_ts = int(records[1].split("|")[3])
    assert records == [f"I|t|d|{version}|false|1|a\\|b\\n|00ff|1.50|\n",
                       f"D|t|d|{update_ts}|true|1|a\\|b\\n|00ff|1.50|\n",
                       f"I|t|d|{update_ts}|true|1|a\\|b\\n|00ff|1.50|l\n"]
    assert version < update_ts <= checkpoint_ts(folder)
    assert stat.filemode(folder.path.stat().st_mode) == "drwx------"
    assert {stat.filemode(path.stat().st_mode) for path in folder.path.rglob("*")} == {"drwxr-xr-x", "-rw-r--r--"}

    # As a kill between a file and its index would leave it.
    folder.write(f"d/t/{version}/CDC000002.csv", b"left behind")
    source.sql("INSERT INTO d.t (id) SELECT seq FROM d.seq_100_to_199")
    appliance.catch_up()
    _, left, *added = map(folder.read, data_keys(folder))
    assert left == b"left behind"
    assert all(content.startswith(header.encode()) for content in added)
    assert all(1024 <= len(content) < 1024 + len(records[0]) for content in added[:-1])
    assert sum(content.count(b"\n") - 1 for content in added) == 100
    assert folder.read(f"d/t/{version}/meta/CDC.index") == f"CDC{2 + len(added):06}.csv\n".encode()


@only_mariadb
@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_names_stay_inside_and_apart(request, source, target, new_appliance, tmp_path, kind):
    place = request.getfixturevalue(kind)
    appliance = new_appliance(source, place.uri(protocol="csv", date_separator="month"))
    tables = ("..", ".", "../../x", "a/b", "a%2Fb", "meta", "a\\\nb", "é +&?#<\"")
    for database in ("..", "metadata"):
        source.sql(f"CREATE DATABASE {quote(database)} CHARSET latin1")
        for n, table in enumerate(tables):
            name = f"{quote(database)}.{quote(table)}"
            source.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY)", f"INSERT INTO {name} VALUES ({n})")
    appliance.catch_up()
    Reader(place, target).read()
    assert_equal(source, target)
    keys = data_keys(place)
    assert len({key.rsplit("/", 3)[0] for key in keys}) == 2 * len(tables)
    assert all(re.fullmatch(r"(%2E\.|%6Detadata)/[^/]+/\d+/\d{4}-\d\d/CDC0{19}1\.csv", key) for key in keys)
    assert [path.name for path in tmp_path.glob("out/*")] == (["files"] if kind == "folder" else [])


@only_mariadb
def test_a_trickle_waits_for_the_flush_interval_or_a_stop(source, new_appliance, folder):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    appliance = new_appliance(source, folder.uri(protocol="canal-json", flush_interval="10m")).start()
    appliance.wait_until_normal()
    for n in range(20):
        source.sql(f"INSERT INTO d.t VALUES ({n})")
        appliance.wait_until("the row to be taken", lambda: appliance.feed()["rows"] > n)
    appliance.stop()
    contents = list(map(folder.read, data_keys(folder)))
    assert len(contents) <= 2  # The first checkpoint comes at once.
    assert [json.loads(line)["data"] for line in b"".join(contents).splitlines()] == [
        [{"id": str(n)}] for n in range(20)]


@only_mariadb
def test_added_tables_and_a_new_changefeed_in_a_used_folder(source, target, new_appliance, folder):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (n INT)", "CREATE TABLE d.b (n INT)",
               "INSERT INTO d.a VALUES (1)", "INSERT INTO d.b VALUES (2)")
    appliance = new_appliance(source, folder.uri(protocol="csv"), mode="all", config='[filter]\nrules = ["d.a"]')
    appliance.catch_up()
    reader = Reader(folder, target).read()
    source.sql("INSERT INTO d.b VALUES (3)")
    appliance.config = '[filter]\nrules = ["d.*"]'
    appliance.catch_up()
    reader.read()
    assert_equal(source, target)

    source.sql("ALTER TABLE d.a ADD COLUMN m INT DEFAULT 4", "DELETE FROM d.b WHERE n = 2")
    new_appliance(source, folder.uri(protocol="csv"), mode="all").catch_up()
    reader.read()
    assert_equal(source, target)

    folder.write("metadata", b'{"checkpoint-ts":%d}' % (1 << 62))
    stranger = new_appliance(source, folder.uri(protocol="csv"), mode="all")
    assert_refusal(stranger.expect_failure(), "another source's", "empty folder")


@only_mariadb
def test_two_changefeeds_cannot_share_a_folder(source, service, folder):
    service.is_trusted = True
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    uri = folder.uri(protocol="csv", flush_interval="100ms")
    service.create("first", source, uri)
    service.wait_until("its metadata", lambda: checkpoint_ts(folder))
    service.create("second", source, uri)
    assert "changefeed first writes to" in service.wait_for_state("second", "failed")["error"]["message"]

    service.pause("first")
    source.sql("INSERT INTO d.t VALUES (1)")
    service.resume("first")
    service.catch_up("first")
    assert list(map(folder.read, data_keys(folder))) == [b'"I","t","d",1\r\n']


@only_mariadb
def test_each_source_has_its_own_folder(source, second_source, folder, tmp_path):
    sources = {"east": source, "west": second_source}
    for name, server in sources.items():
        server.sql("CREATE DATABASE d", f"CREATE TABLE d.t SELECT '{name}' AS name")
    with Merge(sources, folder.uri(protocol="csv"), tmp_path / "appliance", mode="all") as merge:
        merge.catch_up()
    for name in sources:
        own = Folder(folder.path / name)
        assert checkpoint_ts(own) >= schema_files(own)[-1]["TableVersion"]
        assert list(map(own.read, data_keys(own))) == [f'"I","t","d","{name}"\r\n'.encode()]


@only_mariadb
def test_only_old_data_files_expire(source, new_appliance, folder):
    recent = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days=1)
    old = ["d/t/5/2020-01-01/CDC000001.csv", "d/t/5/2020-01-01/meta/CDC.index"]
    kept = [f"d/t/5/{recent}/CDC000001.csv", f"d/2020-01-01/5/{recent}/CDC000001.csv", "d/t/5/2020-01-02/notes",
            "d/t/meta/schema_5_0000000001.json"]
    for key in old + kept:
        folder.write(key, b"x")
    appliance = new_appliance(source, folder.uri(protocol="csv", file_expiration_days=3)).start()
    appliance.wait_for_log("deleted 2 files")
    assert folder.keys() == sorted([*kept, "metadata"])
    assert not (folder.path / "d/t/5/2020-01-01").exists()


@only_mariadb
def test_csv_stops_at_a_partial_row_and_at_a_newer_journal(source, new_appliance, folder):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, a INT, b INT)",
               "INSERT INTO d.t VALUES (1, 2, 3)")
    appliance = new_appliance(source, folder.uri(protocol="csv"))
    source.sql("SET binlog_row_image = MINIMAL", "UPDATE d.t SET a = 4")
    assert_refusal(appliance.expect_failure(), "`d`.`t`", "column b", "binlog_row_image=FULL")
    assert data_keys(folder) == []

    journal = appliance.data_dir / "checkpoints" / f"{appliance.changefeed}.progress"
    journal.write_bytes(bytes([99]) + journal.read_bytes()[1:])
    assert_refusal(appliance.expect_failure(), "format 99", "newer ringfeed")
