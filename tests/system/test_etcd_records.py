"""Changefeeds as etcd keeps them: sealed, and changed only by compare-and-set."""

import shutil

import pytest

from etcd_front import EtcdFront
from harness import PASSWORD, USER, ApiError, assert_equal

RECORDS = "/ringfeed/default/cluster/changefeeds/"
ORDER_WRITE = (b"/cluster/last-order", b"/cluster/changefeeds/feed")
EXPOSED = "whoever can read etcd can read them"

pytestmark = pytest.mark.flavors("mariadb")


@pytest.fixture
def tables(source, target):
    for server in (source, target):
        server.sql("CREATE DATABASE d COLLATE utf8mb4_general_ci", "CREATE TABLE d.t (id INT PRIMARY KEY)")


def test_a_changefeed_is_sealed_and_outlasts_every_data_folder(new_cluster, source, target, tables, tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    cluster = new_cluster(1, flags=["--cluster-key-file", tmp_path / "key"])
    first = cluster.any()
    assert EXPOSED not in str(cluster.create("feed", source, target))
    cluster.catch_up("feed")
    first.stop()
    shutil.rmtree(first.data_dir)
    stored = cluster.etcd.items()
    assert RECORDS + "feed" in stored
    for secret in (f":{PASSWORD}@", source.uri, "mysql://"):
        assert not any(secret.encode() in value for value in stored.values())

    source.sql("INSERT INTO d.t VALUES (1)")
    assert cluster.add().id != first.id
    cluster.catch_up("feed")
    assert_equal(source, target)


def test_without_a_key_file_only_an_inline_password_is_warned_of(new_cluster, source, target, tables):
    cluster = new_cluster(1, env={"FEED_PASSWORD": PASSWORD})
    member = cluster.any()
    member.is_trusted = True
    uris = [f"mysql://{USER}@127.0.0.1:{server.port}/?password-env=FEED_PASSWORD" for server in (source, target)]
    assert EXPOSED not in str(member.create("feed", *uris))
    cluster.maintainer("feed").pause("feed")
    assert "password-env=FEED_PASSWORD" in member.query("feed")["sink_uri"]
    assert EXPOSED in str(member.update("feed", sink_uri=target.uri))


def test_a_write_counts_once_and_never_undoes_another_s(etcd, new_cluster, source, target, tables):
    with EtcdFront(etcd) as front:
        cluster = new_cluster(0, etcd=etcd)
        member = cluster.add("--etcd", front.url, "--lease", "10m")
        cluster.create("feed", source, target)
        cluster.catch_up("feed")
        front.lose_answer_to(ORDER_WRITE)
        member.pause("feed")
        assert front.has_met_request
        assert member.list() == {"feed": "stopped"}

        front.precede(ORDER_WRITE, lambda: etcd.ctl("del", RECORDS + "feed"))
        with pytest.raises(ApiError) as refusal:
            member.resume("feed")
        assert refusal.value.status == 503
        cluster.wait_until("the changefeed to be gone", lambda: member.list() == {})
        assert etcd.items(RECORDS) == {}


def test_a_damaged_record_is_named_and_holds_up_no_other(new_cluster, source, target, tables):
    cluster = new_cluster(1)
    cluster.etcd.ctl("put", RECORDS + "broken", "\x01" + "x" * 100)
    cluster.any().wait_for_log(f"{RECORDS}broken in etcd is damaged")
    cluster.create("feed", source, target)
    cluster.catch_up("feed")
    source.sql("INSERT INTO d.t VALUES (1)")
    cluster.catch_up("feed")
    assert_equal(source, target)


def test_changefeeds_outlast_a_new_identity_of_the_cluster(new_cluster, source, target, tables):
    cluster = new_cluster(1)
    member = cluster.any()
    cluster.create("feed", source, target)
    cluster.catch_up("feed")
    member.stop()
    cluster.etcd.ctl("del", "/ringfeed/default/cluster/format")
    source.sql("INSERT INTO d.t VALUES (1)")
    member.start().wait_for_log("so this appliance begins it")
    cluster.catch_up("feed")
    assert_equal(source, target)
