"""Changefeeds of one cluster share subscriptions, and a large table is split over dispatchers."""

import pytest
from harness import DATA_PATH
from sight import Metrics
from tikv import Column, run
from tikv.following import Follower, key_of, notes
from tikv.judge import assert_rows
from tikv.kinds import INT

pytestmark = pytest.mark.flavors("mariadb")

BLACKHOLE = "blackhole://"


def taking(*rules, **scheduler):
    return {"filter": {"rules": rules}, "scheduler": scheduler}


def wait_for_subscription(follower, state):
    follower.wait_until(f"{follower.name}'s subscription to be {state}", lambda: Metrics(follower.service).find(
        "ringfeed_subscription_info", changefeed=follower.name, state=state))


def anchor(service, tidb, table, config):
    """Leaves a paused changefeed on the subscription with this scope, so that it keeps what later ones start from."""
    feeds = len(tidb.feeds_of(table))
    follower = Follower(service, tidb, BLACKHOLE, "anchor", config=config)
    wait_for_subscription(follower, "exact")
    follower.catch_up().wait_until("equal subscriptions to join", lambda: len(tidb.feeds_of(table)) == feeds)
    service.pause("anchor")


def test_a_changefeed_that_starts_now_waits_for_a_subscription_that_is_just_behind(tidb, service):
    table = tidb.create("t")
    Follower(service, tidb, BLACKHOLE, "first").catch_up()
    anchor(service, tidb, table, None)
    registrations = len(tidb.registrations)
    undecided = tidb.begin(table, notes(1)).prewrite()
    second = Follower(service, tidb, BLACKHOLE, "second")
    service.wait_for_log("changefeed second goes on from")
    tidb.wait_ticks(2)
    undecided.commit()
    second.catch_up()
    assert service.feed("second")["rows"] == 1
    assert len(tidb.registrations) == registrations


def test_equal_changefeeds_share_a_subscription_and_others_tables_are_not_read(tidb, service):
    wanted, unwanted = tidb.create("wanted"), tidb.create("unwanted")
    followers = [Follower(service, tidb, BLACKHOLE, name, config=taking("shop.wanted")).catch_up() for name in "ab"]
    followers[0].wait_until("one feed", lambda: len(tidb.feeds_of(wanted)) == 1)
    assert tidb.feeds_of(unwanted) == []
    tidb.write(wanted, notes(1, 2))
    service.remove("a")
    tidb.write(wanted, notes(3))
    followers[1].catch_up()
    assert service.feed("b")["rows"] == 3


def test_a_containing_subscription_serves_until_the_exact_one_has_caught_up(tidb, target, service):
    table, other = tidb.create("t", key=()), tidb.create("other")
    target.sql("CREATE DATABASE shop", "USE shop", table.sql())
    Follower(service, tidb, BLACKHOLE, "wide", config=taking("shop.*")).catch_up()
    anchor(service, tidb, table, taking("shop.*"))
    tidb.scans = "queued"
    narrow = Follower(service, tidb, target, config=taking("shop.t"))
    wait_for_subscription(narrow, "pending")
    tidb.write(table, notes(1))
    narrow.catch_up()
    assert_rows(target, table, notes(1))

    tidb.scans = "slow"
    for number in range(2, 20):
        tidb.write(table, notes(number))
        tidb.wait_ticks(1)
    wait_for_subscription(narrow, "exact")
    service.remove("wide")
    narrow.wait_until("the wide subscription to end", lambda: not tidb.feeds_of(other))
    tidb.write(table, notes(20))
    narrow.catch_up()
    assert_rows(target, table, notes(*range(1, 21)))


def test_only_reuse_takes_the_smallest_containing_subscription_and_never_starts_one(tidb, service):
    table = tidb.create("t")
    guest = Follower(service, tidb, BLACKHOLE, "guest", config=taking("shop.t", only_reuse=True))
    wait_for_subscription(guest, "refused")
    assert tidb.registrations == []
    start_at = str(tidb.now())
    service.remove("guest")

    Follower(service, tidb, BLACKHOLE, "all", start_at=start_at).catch_up()
    shop = Follower(service, tidb, BLACKHOLE, "shop", config=taking("shop.*"))
    wait_for_subscription(shop, "exact")
    shop.catch_up()
    anchor(service, tidb, table, taking("shop.*"))
    tidb.write(tidb.create("far", database="elsewhere"), notes(1))
    feeds = tidb.feeds_of(table)
    guest = Follower(service, tidb, BLACKHOLE, "guest", config=taking("shop.t", only_reuse=True))
    wait_for_subscription(guest, "containing")
    tidb.write(table, notes(1))
    guest.catch_up()
    assert service.feed("guest")["rows"] == 1
    assert tidb.feeds_of(table) == feeds
    service.remove("all")
    guest.wait_until("the widest subscription to end", lambda: len(tidb.feeds_of(table)) == 1)


def test_a_split_table_passes_a_locked_row_and_survives_ddl_and_kills(tidb, target, service):
    table = tidb.create("t")
    ids = range(0, 400, 10)
    tidb.write(table, notes(*ids))
    for number in ids[5::5]:
        tidb.split(key_of(table, number))
    config = taking("*.*", enable_table_across_nodes=True, region_threshold=2, region_count_per_span=2)
    follower = Follower(service, tidb, target, mode="all", config=config).catch_up()
    follower.wait_for_metric("ringfeed_key_ranges", lambda count: count == 4)

    with target.connect() as locker:
        locker.query("BEGIN")
        locker.query("SELECT * FROM shop.t WHERE id = 0 FOR UPDATE")
        tidb.write(table, notes(*ids, note="second"))
        follower.wait_until("the last range",
                            lambda: target.value("SELECT note FROM shop.t WHERE id = 390") == "second")
        service.replace_role("collector")
    for number, role in enumerate(DATA_PATH):
        tidb.write(table, notes(*(at + number + 1 for at in ids)), delete=notes(*(at + number for at in ids[::2])))
        if number == 1:
            run(tidb.catalog.add_column(table, Column("more", INT, default=1)))
        service.replace_role(role)
    follower.assert_equal()
    follower.wait_for_metric("ringfeed_key_ranges", lambda count: count == 4)
