"""Changefeeds of one cluster share subscriptions, and a large table is split over dispatchers.

RINGFEED_TIDB_SEEDS=1-50 runs the random test with those seeds.
"""

import os
import random

import pytest
from harness import DATA_PATH
from tikv import Column, run
from tikv.faults import Faults
from tikv.following import Follower, anchor, key_of, notes, wait_for_subscription
from tikv.judge import assert_rows
from tikv.kinds import INT
from tikv.workload import Workload

pytestmark = pytest.mark.flavors("mariadb")

BLACKHOLE = "blackhole://"
FIRST_SEED, _, LAST_SEED = os.environ.get("RINGFEED_TIDB_SEEDS", "1").partition("-")


def taking(*rules, **scheduler):
    return {"filter": {"rules": rules}, "scheduler": scheduler}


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


class Splittable(Workload):
    """Its tables have no unique key beside the primary one."""

    def _new_table(self, shape):
        table = super()._new_table(shape)
        table.indexes = []
        return table


@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_key_ranges_on_a_shared_subscription_stay_exact_under_faults(seed, new_tidb, target, service):
    dice = random.Random(seed)
    tidb = new_tidb(seed)
    workload, faults = Splittable(tidb, seed, tables=6), Faults(tidb, seed)
    steady = tidb.create("steady", database="still")
    tidb.split(key_of(steady, 50))
    Follower(service, tidb, BLACKHOLE, "all").catch_up()
    config = taking("shop.*", "still.*", enable_table_across_nodes=True, region_threshold=1, region_count_per_span=1)
    follower = Follower(service, tidb, target, mode="all", config=config)
    tidb.scans = "slow"
    for _ in range(2):
        follower.catch_up().wait_for_metric("ringfeed_key_ranges", lambda count: count > 0)
        for step in range(400):
            workload.with_ddl = step > 250
            workload.step()
            if dice.random() < 0.03:
                faults.strike()
                tidb.split(key_of(steady, 50))  # A merge may have left no table to split.
            if step % 20 == 0:
                chosen = set(dice.sample(range(100), 10))
                present = {row["id"] for row in tidb.rows(steady)}
                tidb.write(steady, notes(*chosen - present), delete=notes(*chosen & present))
                tidb.wait_ticks(1)
            if step % 150 == 100:
                service.replace_role(dice.choice(DATA_PATH))
        workload.finish()
        faults.heal()
    follower.assert_equal()
    assert sum(service.restarts().values()) == 4, "a role died by itself"
