"""A cluster as its operator sees it: where changefeeds go, and that any appliance answers for all."""

import itertools
import json
import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import PASSWORD, SPREAD, ApiError, Load, assert_equal, ringfeed, wait_for
from harness.programs import ROOT
from test_openapi import DOCUMENTED, IN_CLUSTER, Client

pytestmark = pytest.mark.flavors("mariadb")
NOWHERE = "blackhole://"
LONG_LEASE = 600  # so that nothing can be thanks to its end


def homes(member):
    """The address of each changefeed's appliance."""
    return {item["id"]: item.get("maintainer_addr") for item in member.api("GET", "/changefeeds?state=all")["items"]}


def wait_for_loads(cluster, loads):
    wanted = {member.address: load for member, load in loads.items()}
    cluster.wait_until(f"the loads {loads}", lambda: Counter(homes(cluster.any()).values()) == wanted)


def capture(member, *arguments):
    return ringfeed("capture", *arguments, "--server", member.url)


def refusal(call, *arguments, **fields):
    with pytest.raises(ApiError) as refused:
        call(*arguments, **fields)
    return refused.value


def verdict(member, changefeed):
    (item,) = member.api("GET", f"/diagnosis?changefeed={changefeed}")["items"]
    return item["verdict"]


def metrics(member):
    return member.request("GET", "/metrics").text


def was_replaced(member):
    """On a slow machine the supervisor may lose patience with a frozen collector before the test does."""
    return "killing it" in member.log


def wake(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def test_each_order_shows_at_once_on_every_appliance(source, target, new_cluster):
    cluster = new_cluster(3)
    turn = itertools.cycle(cluster.members)

    def assert_state(state):
        for member in cluster.members:
            assert member.list() == {"shop": state}
            assert member.query("shop")["state"] == state

    next(turn).create("shop", source, target)
    assert_state("normal")
    assert refusal(next(turn).create, "shop", source, target).code == "CDC:ErrChangeFeedAlreadyExists"
    for rule in ("a.*", "b.*", "d.*"):
        next(turn).pause("shop")
        assert_state("stopped")
        next(turn).update("shop", config={"filter": {"rules": [rule]}})
        assert [member.query("shop")["config"]["filter"]["rules"] for member in cluster.members] == [[rule]] * 3
        next(turn).resume("shop")
        assert_state("normal")
        next(turn)

    target.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, a INT)")
    source.sql("SET sql_log_bin = 0", "CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    source.sql("ALTER TABLE d.t ADD a INT", "INSERT INTO d.t VALUES (1, 2)")
    failed_on = cluster.maintainer("shop")
    assert cluster.after(failed_on).wait_for_state("shop", "failed")["error"]["addr"] == failed_on.address
    assert capture(failed_on, "drain", "--capture-id", failed_on.id).returncode == 0
    assert_state("failed")
    failed_on.skip("shop")
    cluster.catch_up("shop", source)
    assert target.sql("SELECT * FROM d.t") == ((1, 2),)

    for _ in cluster.members:
        next(turn).remove("shop")
        assert [member.list() for member in cluster.members] == [{}] * 3
        assert refusal(next(turn).pause, "shop").code == "CDC:ErrChangeFeedNotExists"
        next(turn).create("shop", source, NOWHERE)
        next(turn)
    next(turn).remove("shop")
    wait_for("its keys to go", lambda: not [key for key in cluster.etcd.items("/ringfeed/") if "shop" in key])


def test_changefeeds_made_at_once_are_spread_and_follow_the_appliances(source, new_cluster):
    cluster = new_cluster(2, lease=LONG_LEASE)
    first, second = cluster.members
    names = [f"feed-{number}" for number in range(6)]

    def create(member, name):
        try:
            return member.create(name, source, NOWHERE)["id"]
        except ApiError as error:
            return error.code

    with ThreadPoolExecutor(12) as pool:
        outcomes = Counter(pool.map(create, itertools.cycle(cluster.members), sorted(names * 2)))
    assert outcomes == {**dict.fromkeys(names, 1), "CDC:ErrChangeFeedAlreadyExists": 6}
    wait_for_loads(cluster, {first: 3, second: 3})
    places = cluster.etcd.items("/ringfeed/default/cluster/places/")
    assert sorted(value[1:].decode() for value in places.values()) == names

    third = cluster.add()
    wait_for_loads(cluster, {first: 2, second: 2, third: 2})
    assert sum(member.log.count("is handed over") for member in cluster.members) == 2

    leaver = cluster.elected()
    leaver.stop()
    wait_for_loads(cluster, dict.fromkeys(cluster.well, 3))
    source.sql("CREATE DATABASE d")
    for name in names:
        cluster.catch_up(name, source)
    for member in cluster.well:
        own = {name for name, address in homes(member).items() if address == member.address}
        assert set(re.findall(r'^ticdc_owner_status\{.*changefeed="(.*?)"', metrics(member), re.MULTILINE)) == own
        assert [item["id"] for item in member.status()["changefeeds"] if item["ddls"] == 1] == names


def test_a_drain_under_load_loses_nothing_and_can_be_undone(source, target, new_cluster):
    cluster = new_cluster(2)
    load = Load(source, ddl=True)
    cluster.create("shop", source, target, mode="all")
    cluster.create("idle", source, NOWHERE)
    cluster.any().pause("idle")
    with load:
        for _ in range(2):
            load.wait_for_flow(target)
            drained = cluster.maintainer("shop")
            (other,) = cluster.others(drained)
            done = capture(other, "drain", "--capture-id", drained.address)
            assert "is drained" in done.stdout, done.stderr
            assert homes(drained) == {"idle": other.address, "shop": other.address}
            assert drained.api("GET", "/status")["liveness"] == 1
            listed = {item["id"]: (item["is-draining"], item["changefeed-count"])
                      for item in json.loads(capture(drained, "list").stdout)}
            assert listed == {drained.id: (True, 0), other.id: (False, 2)}
            assert "no other appliance" in capture(drained, "drain", "--capture-id", other.id).stderr
            assert capture(drained, "drain", "--undo", "--capture-id", drained.id).returncode == 0
    cluster.catch_up("shop")
    assert_equal(source, target)
    assert cluster.any().list() == {"idle": "stopped", "shop": "normal"}
    assert "no appliance \"nobody\"" in capture(other, "drain", "--capture-id", "nobody").stderr
    assert "needs --capture-id" in capture(other, "drain").stderr


def test_a_handover_waits_for_the_old_run_and_outlasts_the_coordinators(source, target, new_cluster):
    cluster = new_cluster(3, lease=LONG_LEASE)
    load = Load(source)
    cluster.create("shop", source, target, mode="all")
    cluster.catch_up("shop")
    if cluster.maintainer("shop") == cluster.elected():
        assert capture(cluster.any(), "drain", "--capture-id", cluster.elected().id).returncode == 0
    holder, elected = cluster.maintainer("shop"), cluster.elected()
    (heir,) = cluster.others(holder, elected)
    cluster.any().api("POST", f"/captures/{elected.id}/drain")
    load.wait_for_flow(target)

    collector, runs = holder.pids()["collector"], holder.log.count("goes on from")
    holder.replace_role("coordinator")
    cluster.wait_until("its duty", lambda: verdict(heir, "shop") == "healthy")
    load.wait_for_flow(target)
    assert holder.log.count("goes on from") == runs

    os.kill(collector, signal.SIGSTOP)
    heir.api("POST", f"/captures/{holder.id}/drain")
    cluster.wait_until("the handover to begin", lambda: verdict(heir, "shop") == "moving")
    elected.stop()
    holder.replace_role("coordinator")
    assert verdict(heir, "shop") in ("moving", "unreachable") or was_replaced(holder)
    assert "is assigned" not in heir.log or was_replaced(holder)
    wake(collector)
    cluster.wait_until("the handover to end", lambda: cluster.maintainer("shop") == heir)
    load.wait_for_flow(target)


def test_a_pause_waits_for_a_deputy(source, target, new_cluster):
    cluster = new_cluster(2)
    load = Load(source)
    cluster.create("shop", source, target, mode="all", config=SPREAD)
    cluster.catch_up("shop")
    maintainer = cluster.maintainer("shop")
    (deputy,) = cluster.others(maintainer)
    wait_for("a deputy's metrics", lambda: 'changefeed="shop"' in metrics(deputy))
    assert "ticdc_owner_status" not in metrics(deputy)
    collector = deputy.pids()["collector"]
    os.kill(collector, signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        pause = pool.submit(deputy.pause, "shop")
        maintainer.wait_for_state("shop", "stopped")
        for _ in range(20):
            deputy.query("shop")
        assert not pause.done() or was_replaced(deputy)
        wake(collector)
        assert pause.result() == {}
    deputy.resume("shop")
    load.wait_for_flow(target)
    assert deputy.remove("shop") == {}


def test_trust_and_sync_points_reach_the_appliance_that_does_the_work(source, target, new_cluster, tmp_path):
    cluster = new_cluster(2)
    Load(source)
    (tmp_path / "password").write_text(PASSWORD)
    (tmp_path / "password").chmod(0o600)
    uri = target.uri.replace(f":{PASSWORD}@", "@") + f"?password-file={tmp_path}/password"
    (caller,) = cluster.others(cluster.elected())
    assert refusal(caller.create, "shop", source, uri, mode="all").status == 403
    caller.is_trusted = True
    caller.create("shop", source, uri, mode="all")
    cluster.catch_up("shop", source)
    for member in cluster.members:
        verified = member.command("verify")
        assert verified.returncode == 0, verified.stdout + verified.stderr


def test_sources_that_are_added_get_places_of_their_own(source, second_source, new_cluster):
    cluster = new_cluster(2)
    for name in ("one", "two"):
        cluster.create(name, {"a": source}, NOWHERE)
        cluster.maintainer(name)
    for member, name in zip(cluster.members, ("one", "two"), strict=True):
        member.pause(name)
        member.update(name, sources=[{"id": "b", "source_uri": second_source.uri}, {"id": "a"}])
        member.resume(name)
    cluster.drain(cluster.any())
    source.sql("CREATE DATABASE a")
    second_source.sql("CREATE DATABASE b")
    for name in ("one", "two"):
        cluster.catch_up(name, {"a": source, "b": second_source})
    assert len(cluster.etcd.items("/ringfeed/default/cluster/places/")) == 4


def test_what_is_wrong_with_the_cluster_is_said(source, new_cluster):
    cluster = new_cluster(2, lease=3)
    cluster.create("shop", source, NOWHERE)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    (other,) = cluster.others(holder)

    cluster.etcd.kill()
    cluster.wait_until("the lease to run out", lambda: verdict(other, "shop") == "no_lease")
    assert refusal(holder.api, "GET", "/health").code == "CDC:ErrClusterIsUnhealthy"
    assert "holds no lease" in holder.command("status").stdout
    assert "ringfeed_cluster_etcd_up 0" in metrics(holder)
    assert refusal(other.pause, "shop").status == 503
    assert homes(other) == {"shop": holder.address}
    holder.kill()
    assert verdict(other, "shop") == "unreachable"
    assert other.query("shop")["maintainer_addr"] == holder.address

    cluster.etcd.start()
    cluster.wait_until("the pause", lambda: other.pause("shop") == {})
    assert other.query("shop")["maintainer_addr"] == other.address
    assert other.api("GET", "/health") == {}


def test_the_safepoint_passes_from_appliance_to_appliance(tidb, new_cluster):
    cluster = new_cluster(2)
    table = tidb.create("t")
    cluster.create("feed", tidb.uri, NOWHERE)
    first = cluster.maintainer("feed")
    (name,) = wait_for("the safepoint", lambda: dict(tidb.safe_points.holds))
    cluster.drain(first)
    written_ts = tidb.write(table, [{"id": 1, "note": "x"}])
    wait_for("it to move on", lambda: tidb.safe_points.holds[name].ts >= written_ts)
    assert list(tidb.safe_points.holds) == [name] and name not in tidb.safe_points.dropped
    first.remove("feed")
    wait_for("it to go", lambda: not tidb.safe_points.holds)


def test_the_routes_and_the_metrics_are_as_documented(source, target, new_cluster):
    cluster = new_cluster(2)
    cluster.create("shop", source, target)
    cluster.catch_up("shop")
    holder = cluster.maintainer("shop")
    call = Client(*cluster.others(holder))
    call.read_everything()
    for method, route in [("POST", "/drain"), ("GET", ""), ("DELETE", "/drain")]:
        call(method, "/api/v2/captures/{id}" + route, name=holder.id)
        call(method, "/api/v2/captures/{id}" + route, name="nobody", status=400)
    assert {route for route in IN_CLUSTER if "captures" in route[1]} <= call.covered <= DOCUMENTED
    documented = re.findall(r"ringfeed_cluster_\w+", (ROOT / "docs/cluster.md").read_text())
    assert set(re.findall(r"^# TYPE (ringfeed_cluster_\w+)", metrics(holder), re.MULTILINE)) == set(documented)


def test_a_lone_appliance_lists_itself_and_cannot_be_drained(service):
    (item,) = json.loads(capture(service, "list").stdout)
    assert item["is-owner"] and item["address"] == service.address
    assert "is in no cluster" in capture(service, "drain", "--capture-id", item["id"]).stderr
