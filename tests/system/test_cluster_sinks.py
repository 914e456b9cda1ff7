"""Changefeeds to Kafka and to files, whose checkpoints a cluster keeps in etcd."""

import json
import random

import canal
import kafka_cluster
import pytest
from harness import assert_equal
from storage_reader import Folder, Reader, checkpoint_ts, data_keys

pytestmark = pytest.mark.flavors("mariadb")
KEPT = "/ringfeed/default/files/"
SHORT_LEASE = 3


@pytest.fixture
def kafka():
    with kafka_cluster.Cluster() as running:
        running.create_topic("t", 1)
        yield running


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "files")


def fill(source):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, n INT)",
               "INSERT INTO d.t SELECT seq, 0 FROM d.seq_1_to_300")


def change(source, number):
    source.sql(f"UPDATE d.t SET n = n + {number} WHERE id % 7 = {number}", f"DELETE FROM d.t WHERE id = {number}",
               f"INSERT INTO d.t (id, n) VALUES ({1000 + number}, 0)")


def create_with_files(cluster, source, folder, mode="all"):
    cluster.any().is_trusted = True
    cluster.create("feed", source, folder.uri(protocol="csv", flush_interval="100ms"), mode=mode)


def messages_of(kafka):
    return [json.loads(message.value) for message in kafka.read("t")]


def commit_ts(message):
    return message["_tidb"]["commitTs"]


def count_of(messages, kind):
    return [message["type"] for message in messages].count(kind)


def test_files_go_on_after_a_kill_and_back_on_the_first_appliance(source, target, new_cluster, folder):
    cluster = new_cluster(2, lease=SHORT_LEASE)
    fill(source)
    create_with_files(cluster, source, folder)
    cluster.catch_up("feed")
    reader = Reader(folder, target).read()
    first = cluster.maintainer("feed")
    change(source, 1)
    source.sql("ALTER TABLE d.t ADD COLUMN extra INT DEFAULT 5")
    change(source, 2)
    first.kill()
    reader.read()
    change(source, 3)
    cluster.catch_up("feed")
    reader.read()

    # The first still has the files of its own turn, which would repeat all since.
    first.start()
    cluster.wait_for_members()
    keys = data_keys(folder)
    cluster.others(first)[0].stop()
    cluster.catch_up("feed")
    assert data_keys(folder) == keys
    change(source, 4)
    cluster.catch_up("feed")
    reader.read().assert_files_unchanged()
    assert_equal(source, target)


def test_kafka_goes_on_after_a_kill_in_the_copy_and_one_after_it(source, new_cluster, kafka):
    cluster = new_cluster(3, lease=SHORT_LEASE)
    fill(source)
    kafka.refuse_writes(kafka_cluster.NOT_ENOUGH_REPLICAS, 10_000, after=4)
    cluster.create("feed", source, kafka.uri("t", "canal-json", max_message_bytes=2000, write_timeout="5m"), mode="all")
    cluster.wait_until("the first rows", lambda: count_of(messages_of(kafka), "INSERT"))
    cluster.maintainer("feed").kill()
    source.sql("DELETE FROM d.t WHERE id BETWEEN 5 AND 100")
    kafka.accept_writes()
    cluster.catch_up("feed")
    change(source, 1)
    cluster.catch_up("feed")  # Only a checkpoint behind the copy shows that it is saved.
    truncations = count_of(messages_of(kafka), "TRUNCATE")
    assert truncations >= 1

    change(source, 2)
    cluster.maintainer("feed").kill()
    change(source, 3)
    cluster.catch_up("feed")
    assert count_of(messages_of(kafka), "TRUNCATE") == truncations
    canal.assert_rebuilds(messages_of(kafka), source, "d")


def test_without_etcd_rows_flow_and_the_checkpoint_stands(source, target, new_cluster, folder):
    cluster = new_cluster(1, lease=60)
    fill(source)
    create_with_files(cluster, source, folder)
    cluster.catch_up("feed")
    published = checkpoint_ts(folder)
    cluster.etcd.kill()
    for number in (1, 2):
        keys = data_keys(folder)
        source.sql(f"DELETE FROM d.t WHERE id = {number}")
        cluster.wait_until("another file", lambda: data_keys(folder) != keys)
    assert checkpoint_ts(folder) == published
    cluster.etcd.start()
    cluster.catch_up("feed")
    assert checkpoint_ts(folder) > published

    cluster.any().replace_role("coordinator")
    change(source, 3)
    cluster.catch_up("feed")
    assert cluster.any().log.count("changefeed feed goes on from") == 1
    Reader(folder, target).read()
    assert_equal(source, target)


def test_a_new_coordinator_role_knows_what_another_appliance_has_kept(source, target, new_cluster, folder):
    cluster = new_cluster(2)
    fill(source)
    create_with_files(cluster, source, folder)
    cluster.catch_up("feed")
    cluster.any().pause("feed")
    cluster.maintainer("feed").stop()
    member = cluster.any()
    member.wait_for_log("feed is assigned to this appliance")
    member.replace_role("coordinator")
    cluster.wait_until("a resume", lambda: member.resume("feed") == {})
    change(source, 1)
    cluster.catch_up("feed")
    Reader(folder, target).read()
    assert_equal(source, target)

    member.pause("feed")
    member.replace_role("coordinator")
    cluster.wait_until("a removal", lambda: member.remove("feed") == {})
    assert cluster.etcd.items(KEPT) == {}


def rows_in_commit_order(messages):
    """As a reader has them that sorts up to each watermark, and drops what comes behind one."""
    rows, waiting, watermark = [], [], 0
    for message in messages:
        if message["type"] == "TIDB_WATERMARK":
            watermark = max(watermark, message["_tidb"]["watermarkTs"])
            rows += sorted((row for row in waiting if commit_ts(row) <= watermark), key=commit_ts)
            waiting = [row for row in waiting if commit_ts(row) > watermark]
        elif commit_ts(message) > watermark:
            waiting.append(message)
    return rows + sorted(waiting, key=commit_ts)


def test_an_appliance_wakes_with_rows_in_hand_for_files_and_kafka(source, target, new_cluster, folder, kafka):
    cluster = new_cluster(1, lease=SHORT_LEASE)
    frozen = cluster.any()
    cluster.create("topic", source, kafka.uri("t", "canal-json", enable_tidb_extension="true", write_timeout="5m"))
    fill(source)
    create_with_files(cluster, source, folder)

    def catch_up():
        cluster.catch_up("feed")
        cluster.catch_up("topic")

    catch_up()
    reader = Reader(folder, target).read()
    kafka.refuse_writes(kafka_cluster.NOT_ENOUGH_REPLICAS, 10_000)
    source.sql("UPDATE d.t SET n = -1")
    cluster.catch_up("feed")
    change(source, 1)
    frozen.freeze()
    kafka.accept_writes()
    cluster.new_member().start()
    change(source, 2)
    catch_up()
    reader.read()
    frozen.wake()
    cluster.wait_for_members()
    change(source, 3)
    catch_up()
    reader.read().assert_files_unchanged()
    assert_equal(source, target)
    canal.assert_rebuilds(rows_in_commit_order(messages_of(kafka)), source, "d")


def test_each_leg_and_a_large_file_move_and_are_removed(source, second_source, new_cluster, folder):
    cluster = new_cluster(2)
    create_with_files(cluster, {"db.one": source, "two": second_source}, folder, mode="incremental")
    cluster.catch_up("feed")
    first = cluster.maintainer("feed")
    # This sink never reads it. It is more than etcd takes in one request.
    name = "checkpoints/feed@db.one.tables"
    for number in (1, 2):
        content = random.Random(number).randbytes(2 << 20)
        (first.data_dir / "next").write_bytes(content)
        (first.data_dir / "next").rename(first.data_dir / name)
        source.sql(f"CREATE DATABASE d{number}")
        cluster.catch_up("feed")
    kept = cluster.etcd.items(KEPT)
    assert {f"{KEPT}feed/feed@db.one/list", f"{KEPT}feed/feed@two/list"} < kept.keys()
    assert 2 << 20 < sum(map(len, kept.values())) < 3 << 20, "only the last content is kept"

    first.stop()
    fill(second_source)
    cluster.catch_up("feed")
    assert (cluster.any().data_dir / name).read_bytes() == content
    cluster.any().remove("feed")
    assert cluster.etcd.items(KEPT) == {}


def test_an_overwritten_checkpoint_and_new_rules_hold_on_the_next_appliance(source, new_cluster, kafka):
    cluster = new_cluster(2)
    fill(source)
    source.sql("CREATE TABLE d.added (id INT PRIMARY KEY) SELECT 1 AS id")
    cluster.create("feed", source, kafka.uri("t", "canal-json"), mode="all", config={"filter": {"rules": ["d.t"]}})
    cluster.catch_up("feed")
    cluster.any().pause("feed")
    cluster.any().update("feed", config={"filter": {"rules": ["d.*"]}})
    first = cluster.maintainer("feed")
    first.stop()
    cluster.wait_for_members()
    cluster.any().resume("feed")
    cluster.wait_until("the added table's row", lambda: count_of(messages_of(kafka), "INSERT") == 301)
    cluster.catch_up("feed")
    canal.assert_rebuilds(messages_of(kafka), source, "d")

    cluster.any().pause("feed")
    source.sql("DELETE FROM d.added")
    cluster.any().resume("feed", start_at=str(source.position()))
    first.start()
    cluster.wait_for_members()
    cluster.others(first)[0].stop()
    source.sql("UPDATE d.t SET n = 1 WHERE id = 1")
    cluster.catch_up("feed")
    messages = messages_of(kafka)
    assert count_of(messages, "DELETE") == 0 and count_of(messages, "UPDATE") >= 1


def test_a_lone_appliance_brings_its_checkpoint_into_a_cluster(source, new_cluster, kafka):
    cluster = new_cluster(0)
    member = cluster.new_member()
    cluster_flags, member.flags = member.flags, []
    member.start().create("feed", source, kafka.uri("t", "canal-json"))
    fill(source)
    member.catch_up("feed")
    member.stop()
    change(source, 1)
    member.start(*cluster_flags)
    cluster.wait_for_members()
    cluster.create("feed", source, kafka.uri("t", "canal-json"))
    cluster.catch_up("feed")
    assert count_of(messages_of(kafka), "INSERT") == 301
    canal.assert_rebuilds(messages_of(kafka), source, "d")
