"""Orders and readings in a cluster, at the moments when an appliance or etcd is not what it was."""

import json
import os
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from etcd_front import EtcdFront
from harness import ApiError, assert_equal, free_port, ringfeed, wait_for
from shards import Shard, assert_union, shard_lock, wait_for_lock
from storage_reader import Folder
from test_ddl import holding, thread_where

pytestmark = pytest.mark.flavors("mariadb")
ROOT = "/ringfeed/default/"
NOWHERE = "blackhole://"
LONG_LEASE = 600
OUT_OF_DATE = "may be out of date"


def make_tables(source):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "CREATE TABLE d.u (id INT PRIMARY KEY)")


def end_lease(cluster, member):
    (item,) = json.loads(cluster.etcd.ctl("get", f"{ROOT}cluster/members/{member.id}", "--write-out=json"))["kvs"]
    cluster.etcd.ctl("lease", "revoke", f"{item['lease']:x}")


def lose(cluster, member):
    member.kill()
    end_lease(cluster, member)


def status_of(call, *arguments, **fields):
    try:
        call(*arguments, **fields)
    except ApiError as refusal:
        return refusal.status
    return 200


def test_three_that_start_before_etcd_outlast_their_supervisors(source, target, new_etcd, new_cluster):
    cluster = new_cluster(0, etcd=new_etcd())
    for _ in range(3):
        cluster.new_member().start()
    cluster.etcd.start()
    cluster.wait_for_members()
    for name, member in zip("abc", cluster.members, strict=True):
        source.sql(f"CREATE DATABASE {name}", f"CREATE TABLE {name}.t (id INT PRIMARY KEY)")
        member.create(name, source, target, mode="all", config={"filter": {"rules": [f"{name}.*"]}})
    for number, member in enumerate(cluster.members):
        member.process.kill()
        member.process.wait()
        source.sql(*(f"INSERT INTO {name}.t VALUES ({number})" for name in "abc"))
        member.start()
    for name in "abc":
        cluster.catch_up(name, source)
    assert_equal(source, target)
    assert len(json.loads(ringfeed("capture", "list", "--server", cluster.any().url).stdout)) == 3


def test_a_reading_says_when_it_is_not_the_maintainer_s(source, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    cluster.create("shop", source, NOWHERE)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    (other,) = cluster.others(holder)

    def readings():
        return [other.cli("list").stderr, other.cli("query", "-c", "shop").stderr, other.command("status").stderr]

    wait_for("readings without a warning", lambda: readings() == [""] * 3)
    holder.kill()
    assert all(OUT_OF_DATE in said and holder.address in said for said in readings())
    assert status_of(other.api, "GET", "/changefeeds/shop/synced") == 503


def test_a_pause_for_a_frozen_maintainer_goes_to_its_successor(source, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    cluster.create("shop", source, NOWHERE)
    holder = cluster.maintainer("shop")
    (other,) = cluster.others(holder)

    def forwarded():
        return re.findall(r"\nringfeed_cluster_forwarded_requests_total.*", other.request("GET", "/metrics").text)

    other.query("shop")
    before = forwarded()
    holder.freeze()
    with ThreadPoolExecutor(1) as pool:
        pause = pool.submit(other.pause, "shop")
        wait_for("the order to be sent on", lambda: forwarded() != before)
        lose(cluster, holder)
        assert pause.result() == {}
    assert other.list() == {"shop": "stopped"}


def test_one_that_cannot_be_dialled_is_answered_on_its_own_link(new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    (other,) = cluster.others(cluster.elected())
    port = free_port()
    with socket.create_server(("127.0.0.2", port)) as silent, ThreadPoolExecutor(1) as pool:
        hidden = cluster.add("--peer-addr", f"127.0.0.1:{port}", "--advertise-host", "127.0.0.2")
        pool.submit(other.api, "GET", f"/captures/{hidden.id}")
        silent.settimeout(60)
        with silent.accept()[0]:
            wait_for("its own answer", lambda: "deputy_table_count" in hidden.api("GET", f"/captures/{other.id}"))


@contextmanager
def killing_each_collector(member):
    def is_collector(pid):
        return b"\0collector\0" in Path(f"/proc/{pid}/cmdline").read_bytes()

    def kill_each():
        while not ends.wait(0.001):
            with suppress(OSError):
                for pid in filter(is_collector, children.read_text().split()):
                    os.kill(int(pid), signal.SIGKILL)

    children = Path(f"/proc/{member.process.pid}/task/{member.process.pid}/children")
    ends = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kill_each)
        try:
            yield
        finally:
            ends.set()


def test_one_whose_collector_keeps_dying_can_be_drained(source, target, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    cluster.create("shop", source, target)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    with killing_each_collector(holder):
        wait_for("its deaths", lambda: holder.restarts().get("collector", 0) >= 2)
        make_tables(source)
        cluster.drain(holder)
        cluster.catch_up("shop")
    assert_equal(source, target)


def test_changefeeds_go_on_when_etcd_is_put_back(source, target, new_cluster, tmp_path):
    cluster = new_cluster(2, lease=LONG_LEASE)
    etcd = cluster.etcd
    cluster.create("shop", source, target)
    cluster.catch_up("shop")
    first = cluster.maintainer("shop")
    etcd.ctl("snapshot", "save", tmp_path / "snapshot")
    cluster.drain(first)
    make_tables(source)
    cluster.catch_up("shop")

    etcd.restore(tmp_path / "snapshot")
    for member in cluster.members:
        member.wait_for_log("etcd has lost")
    source.sql("INSERT INTO d.t VALUES (1)")
    cluster.catch_up("shop")
    assert_equal(source, target)


def test_of_two_that_claim_one_place_the_second_is_refused(source, second_source, etcd, new_cluster):
    with EtcdFront(etcd) as front:
        cluster = new_cluster(1, etcd=etcd, lease=LONG_LEASE)
        elected = cluster.elected()
        slow = cluster.add("--etcd", front.url)
        cluster.create("one", {"a": source}, NOWHERE)
        cluster.drain(elected)
        slow.pause("one")
        both = [{"id": "a"}, {"id": "b", "source_uri": second_source.uri}]
        front.precede([b"/cluster/places/1"], lambda: elected.create("two", source, NOWHERE))
        assert status_of(slow.update, "one", sources=both) == 503
        slow.update("one", sources=both)
        slow.resume("one")
        places = etcd.items(ROOT + "cluster/places/")
        assert [value[1:] for value in places.values()] == [b"one", b"two", b"one"]
        source.sql("CREATE DATABASE a")
        second_source.sql("CREATE DATABASE b")
        cluster.catch_up("one", {"a": source, "b": second_source})
        cluster.catch_up("two", source)


def test_a_removal_that_its_appliance_does_not_outlive_leaves_no_checkpoint(source, new_cluster, tmp_path):
    cluster = new_cluster(2, lease=LONG_LEASE)
    for member in cluster.members:
        member.is_trusted = True
    cluster.create("shop", source, Folder(tmp_path / "old").uri(protocol="csv", flush_interval="100ms"))
    make_tables(source)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    (other,) = cluster.others(holder)
    os.kill(holder.pids()["collector"], signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(other.remove, "shop")
        cluster.wait_until("the removal to begin", lambda: other.list() == {})
        lose(cluster, holder)
    created = other.create("shop", source, Folder(tmp_path / "new").uri(protocol="csv", flush_interval="100ms"))
    assert "has a checkpoint" not in str(created)
    assert list(cluster.etcd.items(ROOT + "cluster/places/")) == [ROOT + "cluster/places/0"]
    source.sql("INSERT INTO d.t VALUES (1)")
    cluster.catch_up("shop", source)


@pytest.mark.parametrize("is_known_to_be_long", [True, False])
def test_other_tables_flow_while_a_handover_meets_a_long_ddl(is_known_to_be_long, source, target, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    cluster.create("shop", source, target)
    make_tables(source)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    with holding(target, "SELECT * FROM d.t"):
        source.sql("ALTER TABLE d.t ADD a INT", "INSERT INTO d.t VALUES (1, 1)")
        wait_for("the DDL to wait", lambda: thread_where(target, "state LIKE '%metadata lock'"))
        if is_known_to_be_long:
            wait_for("it to be long", lambda: thread_where(target, "state LIKE '%metadata lock' AND time >= 2"))
            wait_for("a diagnosis", lambda: holder.api("GET", "/diagnosis")["items"][0]["verdict"] == "barrier")
        holder.api("POST", f"/captures/{holder.id}/drain")
        for number in range(3):
            source.sql(f"INSERT INTO d.u VALUES ({number})")
            wait_for("the other table", lambda: target.count("d.u") == source.count("d.u"))
        assert not is_known_to_be_long or holder.log.count("goes on from") == 1
    cluster.drain(holder)
    cluster.catch_up("shop")
    assert_equal(source, target)


def test_a_merge_fails_over_with_its_shard_lock_which_any_appliance_forces(source, second_source, target, new_cluster):
    cluster = new_cluster(3, lease=LONG_LEASE)
    first, second = shards = Shard(source, 1).create(), Shard(second_source, 2).create()
    route = {"matcher": ["part.orders_*"], "target_schema": "shop", "target_table": "orders"}
    cluster.create("merge", {"a": source, "b": second_source}, target, mode="all",
                   config={"shard_mode": "pessimistic", "sink": {"dispatchers": [route]}})
    cluster.catch_up("merge")
    first.alter("ADD extra INT")
    first.insert()
    second.insert()
    lock = wait_for_lock(cluster.any(), second)
    lose(cluster, cluster.maintainer("merge"))
    (other,) = cluster.others(cluster.maintainer("merge"))
    assert wait_for_lock(other, second)["id"] == lock["id"]
    shard_lock(other, "unlock", "--lock-id", lock["id"], "--action", "exec")
    second.alter("ADD extra INT")
    second.insert()
    cluster.catch_up("merge")
    assert_union(target, shards)


def test_replace_and_cutover_work_through_another_appliance(source, target, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    cluster.create("shop", source, target)
    make_tables(source)
    cluster.catch_up("shop")
    (other,) = cluster.others(cluster.maintainer("shop"))
    target.sql("ALTER TABLE d.t ADD a BIGINT")
    source.sql("ALTER TABLE d.t ADD a INT", "INSERT INTO d.t VALUES (1, 2)")
    other.wait_for_state("shop", "failed")
    other.replace("shop", "ALTER TABLE d.t MODIFY a INT")
    cluster.catch_up("shop")
    done = other.command("cutover", "--quiet-for", "100ms")
    assert "The target is ready" in done.stdout, done.stdout + done.stderr
    assert_equal(source, target)
