"""How a TiDB source fits the appliance: split tables, shared subscriptions, safepoints, other sinks, refusals."""

import json
import random
import re
from contextlib import closing

import pytest
from canal import URI
from harness import ringfeed, wait_for
from tikv import Column, Index, Tidb, run
from tikv.judge import assert_copied, assert_rows
from tikv.kinds import INT

pytestmark = pytest.mark.flavors("mariadb")
SPLITTING = {"scheduler": {"enable_table_across_nodes": True, "region_threshold": 1, "region_count_per_span": 1}}


@pytest.fixture
def cluster():
    with Tidb() as tidb:
        yield tidb
        assert not tidb.complaints


def notes(ids, text):
    return [{"id": number, "note": text} for number in ids]


def series(service, name, changefeed):
    """The rest of that metric's line: any further label, and the value."""
    found = re.search(rf'^ringfeed_{name}{{.*changefeed="{changefeed}",?(.*)$',
                      service.request("GET", "/metrics").text, re.MULTILINE)
    return found and found[1]


def wait_for_ranges(service, count):
    wait_for(f"{count} key ranges", lambda: series(service, "key_ranges", "feed") == f"}} {count}")


def wait_for_subscription(service, changefeed, state):
    wait_for(f"a subscription that is {state}",
             lambda: series(service, "subscription_info", changefeed) == f'state="{state}"}} 1')


def checkpoint(service, changefeed):
    return int(service.query(changefeed)["checkpoint"]["tso"])


def catch_up(service, changefeed, cluster):
    end = cluster.now()
    service.wait_until("the checkpoint", lambda: checkpoint(service, changefeed) >= end)


def churn(cluster, table, choices):
    """Inserts and deletes, which the target would refuse a second time."""
    for _ in range(10):
        present = {row["id"] for row in cluster.rows(table)}
        chosen = set(choices.sample(range(400), 20))
        blank = {column.name: None for column in table.columns}
        cluster.write(table, put=[blank | row for row in notes(chosen - present, "new")],
                      delete=notes(chosen & present, ""))


def test_a_split_table_stays_exact_through_kills_ddl_and_new_splits(cluster, service, target):
    table = cluster.create("large")
    unique = cluster.create("other", indexes=[Index("note", ["note"], unique=True)])
    for number in 100, 200:
        cluster.split(table.row_key({"id": number}))
        cluster.split(unique.row_key({"id": number}))
    cluster.write(table, put=notes([1000], "old") + notes([-1], "old"))
    service.create("feed", cluster.uri, target, mode="all", config=SPLITTING)
    wait_for_ranges(service, 3)

    with closing(target.connect()) as holder:
        holder.cursor().execute("BEGIN")
        holder.cursor().execute("SELECT * FROM shop.large WHERE id = 1000 FOR UPDATE")
        cluster.write(table, put=notes([1000], "held"))
        cluster.write(table, delete=notes([-1], ""))
        wait_for("another range to pass the locked one",
                 lambda: not target.sql("SELECT * FROM shop.large WHERE id = -1"))
        service.replace_role("collector")

    choices = random.Random(1)
    for role in "broker", "collector", "store":
        churn(cluster, table, choices)
        service.replace_role(role)
    cluster.split(table.row_key({"id": 300}))
    churn(cluster, table, choices)
    run(cluster.catalog.add_column(table, Column("extra", INT)))
    churn(cluster, table, choices)
    wait_for_ranges(service, 4)
    churn(cluster, table, choices)
    catch_up(service, "feed", cluster)
    assert_copied(cluster, target)

    service.pause("feed")
    service.update("feed", config={})
    churn(cluster, table, choices)
    service.resume("feed")
    catch_up(service, "feed", cluster)
    wait_for("the merge", lambda: not target.sql("SELECT * FROM ringfeed_meta.progress WHERE span LIKE '%#%'"))
    assert_copied(cluster, target)


def test_a_containing_subscription_serves_until_the_exact_one_has_caught_up(cluster, service, target):
    first, second, unwanted = cluster.create("a"), cluster.create("b"), cluster.create("c", database="other")
    target.sql("CREATE DATABASE shop", *[f"CREATE TABLE shop.{name} (id INT PRIMARY KEY, note TEXT)" for name in "ab"])
    start = cluster.now()
    service.create("guest", cluster.uri, target, start_ts=start,
                   config={"filter": {"rules": ["shop.b"]}, "scheduler": {"only_reuse": True}})
    assert "only-reuse" in service.wait_for_state("guest", "warning")["error"]["message"]
    assert not cluster.feeds_of(second)
    service.remove("guest")

    service.create("wide", cluster.uri, "blackhole://", config={"filter": {"rules": ["shop.*"]}})
    service.create("anchor", cluster.uri, "blackhole://", config={"filter": {"rules": ["shop.*"]}})
    catch_up(service, "anchor", cluster)
    wait_for("equal subscriptions to join", lambda: len(cluster.feeds_of(first)) == 1)
    service.pause("anchor")  # Its hold keeps what the others start from.
    start = cluster.now()
    catch_up(service, "wide", cluster)
    cluster.scans = "held"
    service.create("guest", cluster.uri, target, start_ts=start,
                   config={"filter": {"rules": ["shop.b"]}, "scheduler": {"only_reuse": True}})
    service.create("narrow", cluster.uri, target, start_ts=start, config={"filter": {"rules": ["shop.a"]}})
    cluster.write(first, put=notes([1], "pending"))
    cluster.write(second, put=notes([1], "shared"))
    catch_up(service, "narrow", cluster)
    wait_for_subscription(service, "narrow", "pending")
    assert_rows(target, first, cluster.rows(first))

    cluster.write(first, put=notes([2], "meanwhile"))
    cluster.scans = "run"
    wait_for_subscription(service, "narrow", "exact")
    wait_for_subscription(service, "guest", "containing")
    assert [len(cluster.feeds_of(table)) for table in (first, second, unwanted)] == [2, 1, 0]
    service.replace_role("store")
    cluster.write(first, put=notes([3], "exact"))
    for changefeed, table in ("narrow", first), ("guest", second):
        catch_up(service, changefeed, cluster)
        assert_rows(target, table, cluster.rows(table))


def test_the_safepoint_stays_at_a_paused_checkpoint_and_goes_with_the_changefeed(cluster, service, target):
    table = cluster.create("t")
    service.create("feed", cluster.uri, target, mode="all")
    catch_up(service, "feed", cluster)
    service.pause("feed")
    paused_at = checkpoint(service, "feed")
    wait_for("the safepoint", lambda: [hold.ts for hold in cluster.safe_points.holds.values()] == [paused_at])
    cluster.write(table, put=notes([1], "kept"))
    assert cluster.collect_garbage() == paused_at
    service.resume("feed")
    catch_up(service, "feed", cluster)
    assert_copied(cluster, target)
    service.remove("feed")
    wait_for("the safepoint to go", lambda: not cluster.safe_points.holds)


def test_messages_have_the_commits_between_two_tsos(cluster, flavor, tmp_path):
    table = cluster.create("t")
    commits = [cluster.write(table, put=notes([number], "x")) for number in range(4)]
    done = ringfeed("run", "--source", cluster.uri, "--sink-uri", URI, "--data-dir", tmp_path / "data",
                    "--start-ts", commits[0], "--target-ts", commits[2])
    assert done.returncode == 0, done.stderr
    assert [row["id"] for line in done.stdout.splitlines() for row in json.loads(line)["data"]] == ["1", "2"]
    assert f"reached its target, at {commits[2]}" in done.stderr
    assert [hold.ts for hold in cluster.safe_points.holds.values()] == [commits[2]]


def test_the_redo_log_brings_the_target_up_without_the_cluster(cluster, service, target, tmp_path):
    table = cluster.create("t")
    storage = f"file://{tmp_path}/redo"
    service.is_trusted = True
    service.create("feed", cluster.uri, target, mode="all", config={
        "consistent": {"level": "eventual", "storage": storage, "flush_interval": 50, "meta_flush_interval": 50}})
    wait_for("the copy", lambda: target.sql("SHOW DATABASES LIKE 'shop'") and service.feed("feed")["copy"] is None)
    catch_up(service, "feed", cluster)

    def logged_ts():
        found = re.search(r"^position: +(\d+)$", ringfeed("redo", "meta", "--storage", storage).stdout, re.MULTILINE)
        return int(found[1]) if found else 0

    with closing(target.connect()) as holder:
        holder.cursor().execute("LOCK TABLES shop.t WRITE")
        end = cluster.write(table, put=notes([1, 2], "logged"))
        wait_for("the log", lambda: logged_ts() >= end)
        service.kill()
    done = ringfeed("redo", "apply", "--storage", storage, "--sink-uri", target.uri)
    assert done.returncode == 0, done.stderr
    assert_copied(cluster, target)


def test_check_passes_and_what_cannot_work_is_refused(cluster, target, tmp_path):
    common = ["--sink-uri", target.uri, "--data-dir", tmp_path]
    checked = ringfeed("check", "--source", cluster.uri, *common)
    assert checked.returncode == 0, checked.stdout
    assert str(cluster.id) in checked.stdout and "simulation" in checked.stdout
    for words, arguments in [("verify and cutover", ["verify", "--source", cluster.uri]),
                             ("verify and cutover", ["cutover", "--source", cluster.uri]),
                             ("sync points", ["run", "--source", cluster.uri, "--sync-point-interval", "5s"]),
                             ("named sources", ["run", "--source", f"a={cluster.uri}", "--source", f"b={target.uri}"]),
                             ("not a TSO", ["run", "--source", cluster.uri, "--start-ts", "binlog.000001:4"]),
                             ("is for a tidb://", ["run", "--source", target.uri, "--start-ts", "5"])]:
        refused = ringfeed(*arguments, *common)
        assert refused.returncode == 1 and words in refused.stderr, refused.stderr
        assert refused.stderr.splitlines()[-1].startswith("hint: ")
