"""The storage sink under kills, and with a store that is down, slow, full or wrongly named."""

import itertools
import random

import pytest
from harness import DATA_PATH, assert_equal
from harness.messages import assert_refusal
from harness.s3 import ACCESS_KEY, SECRET_KEY, Bucket, S3Server, require_s3
from harness.small_disk import start_on_small_disk
from storage_reader import Folder, Reader, checkpoint_ts, data_keys, schema_files

pytestmark = pytest.mark.flavors("mariadb")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "files")


class Changes:
    """For keyed tables only: a reader cannot tell a keyless table's repeated change from a new one."""

    def __init__(self, source):
        self._source = source
        self._dice = random.Random(1)
        self._ddl = itertools.cycle(["ALTER TABLE a ADD COLUMN extra INT DEFAULT 5",
                                     "RENAME TABLE a TO spare, b TO a, spare TO b", "ALTER TABLE b DROP COLUMN extra"])
        source.sql("CREATE DATABASE d CHARSET latin1", "USE d",
                   "CREATE TABLE a (id INT PRIMARY KEY, n INT)", "CREATE TABLE b LIKE a",
                   "INSERT INTO a SELECT seq, 0 FROM seq_1_to_300", "INSERT INTO b SELECT seq, 1 FROM seq_1_to_300")

    def write(self):
        self._source.sql("USE d", *self._rows(), next(self._ddl), *self._rows())

    def _rows(self):
        for table in "ab" * 4:
            x, y = self._dice.sample(range(300), 2)
            yield f"UPDATE {table} SET n = n + {x} WHERE id BETWEEN {y} AND {y + 5}"
            yield f"DELETE FROM {table} WHERE id = {x}"
            yield f"UPDATE {table} SET id = {x} WHERE id = {y}"
            yield f"REPLACE INTO {table} (id, n) VALUES ({y}, {x})"


@pytest.mark.parametrize("protocol", ["csv", "canal-json"])
@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_each_role_is_killed(request, source, target, new_appliance, kind, protocol):
    place = request.getfixturevalue(kind)
    changes = Changes(source)
    appliance = new_appliance(source, place.uri(protocol=protocol, flush_interval="100ms", file_size=4096), mode="all")
    appliance.start().wait_until_normal()
    reader = Reader(place, target)
    for role in DATA_PATH:
        changes.write()
        appliance.replace_role(role)
        reader.read()
    changes.write()
    appliance.kill()
    appliance.catch_up()
    reader.read().assert_files_unchanged()
    assert_equal(source, target)


def test_a_replay_across_ddl_adds_no_statement(source, target, new_appliance, folder):
    appliance = new_appliance(source, folder.uri(protocol="csv"))
    changes = Changes(source)
    for _ in range(4):
        changes.write()
    appliance.catch_up()
    schemas, file_count = schema_files(folder), len(data_keys(folder))

    replay = new_appliance(source, appliance.sink_uri, start_at=appliance.start_at)
    replay.catch_up()
    assert schema_files(folder) == schemas and len(data_keys(folder)) > file_count
    Reader(folder, target).read()
    assert_equal(source, target)


def tables_left(appliance):
    return (appliance.feed().get("copy") or {}).get("tables_left")


def test_a_copy_that_is_cut_short_goes_on(source, target, new_appliance, folder):
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE done (n INT)", "CREATE TABLE keyless (n INT)",
               "INSERT INTO done VALUES (1), (1)", "INSERT INTO keyless SELECT seq FROM seq_1_to_2000")
    appliance = new_appliance(source, folder.uri(protocol="csv", flush_interval="100ms", file_size=1024,
                                                 date_separator="none"), mode="all")
    journal = appliance.data_dir / "checkpoints" / f"{appliance.changefeed}.progress"
    with source.connect() as db:
        db.cursor().execute("LOCK TABLES d.keyless WRITE")
        appliance.start()
        appliance.wait_until("one table to be left", lambda: tables_left(appliance) == 1)
        appliance.wait_until("the journal to have the other", lambda: b"`done`" not in journal.read_bytes())
        appliance.kill()
    before_copy = journal.read_bytes()
    assert checkpoint_ts(folder) < min(file["TableVersion"] for file in schema_files(folder))

    # The source is quiet, so each try has the same snapshot.
    for _ in range(2):
        journal.write_bytes(before_copy)
        appliance.catch_up()
    truncations = [file["Query"] for file in schema_files(folder) if "TRUNCATE" in file["Query"]]
    assert truncations == ["TRUNCATE TABLE `d`.`keyless`"]
    Reader(folder, target).read()
    assert_equal(source, target)


def test_a_bucket_that_hangs_or_is_down_costs_no_data(source, target, new_appliance):
    require_s3()
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, text TEXT)")
    with S3Server() as server:
        bucket = server.new_bucket()
        uri = bucket.uri(protocol="csv", flush_interval="100ms", timeout="2s")
        appliance = new_appliance(source, uri, mode="all", flags=["--memory-quota", "2MiB"]).start()
        appliance.catch_up()
        checkpoint = appliance.checkpoint()
        server.freeze()
        source.sql("INSERT INTO d.t SELECT seq, REPEAT('x', 10000) FROM d.seq_1_to_600")
        appliance.wait_for_log("Check that http://")
        assert appliance.feed()["rows"] < 300, "it took in more than its memory allows"
        server.kill()
        assert appliance.checkpoint() in (checkpoint, None)
        server.start()
        appliance.catch_up()
        appliance.stop()
        Reader(bucket, target).read()
    assert_equal(source, target)


def test_a_full_disk_leaves_no_part_of_a_file(source, target, new_appliance, tmp_path):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, text TEXT)")
    disk = tmp_path / "disk"
    appliance = new_appliance(source, Folder(disk).uri(protocol="csv", flush_interval="100ms"), mode="all")
    folder = Folder(start_on_small_disk(appliance, disk, "2m"))
    appliance.catch_up()
    folder.write("ballast", bytes(1_800_000))
    source.sql("INSERT INTO d.t SELECT seq, REPEAT('x', 10000) FROM d.seq_1_to_50")
    appliance.wait_for_log("No space left on device")
    reader = Reader(folder, target).read()
    (folder.path / "ballast").unlink()
    appliance.catch_up()
    reader.read()
    assert_equal(source, target)


def test_a_file_of_another_writer_is_not_replaced(source, new_appliance, bucket):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    uri = bucket.uri(protocol="csv", flush_interval="100ms", date_separator="none")
    appliance = new_appliance(source, uri).start()
    source.sql("INSERT INTO d.t VALUES (1)")
    appliance.catch_up()
    bucket.write(data_keys(bucket)[0].replace("1.csv", "2.csv"), b"theirs")
    source.sql("INSERT INTO d.t VALUES (2)")
    appliance.catch_up()
    assert "someone else has written" in appliance.log
    assert list(map(bucket.read, data_keys(bucket))) == [b'"I","t","d",1\r\n', b"theirs", b'"I","t","d",2\r\n']


def test_credentials_and_a_missing_bucket(source, new_appliance, bucket):
    no_keys = bucket.uri("a b/c", protocol="csv", access_key=None, secret_access_key=None)
    appliance = new_appliance(source, no_keys, env={"AWS_ACCESS_KEY_ID": "", "AWS_SESSION_TOKEN": ""})
    assert_refusal(appliance.expect_failure(), "no credential", "AWS_ACCESS_KEY_ID")
    appliance.sink_uri = bucket.uri(protocol="csv", secret_access_key="not-the-secret")
    assert_refusal(appliance.expect_failure(), "SignatureDoesNotMatch", "secret-access-key")
    appliance.sink_uri = Bucket(bucket.server, "missing").uri(protocol="csv")
    assert_refusal(appliance.expect_failure(), "s3://missing", "Create the bucket")

    appliance.sink_uri = no_keys
    appliance.env.update(AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=SECRET_KEY)
    appliance.catch_up()
    assert bucket.keys() == ["a b/c/metadata"]
    assert "not-the-secret" not in appliance.log and SECRET_KEY not in appliance.log
