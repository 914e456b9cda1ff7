"""A simulated TiDB cluster is copied and followed into a real target: types, keys, DDL, positions, GC and TLS."""

import random

import pytest
from harness import ApiError
from test_tls import keys  # noqa: F401
from tikv import Column, Index, Partition, Table, Tls, Transaction, run
from tikv.following import Follower, anchor, key_of, notes
from tikv.judge import assert_copied, assert_rows
from tikv.kinds import (BIGINT, EVERY_KIND, INT, LONGBLOB, VARCHAR, Bit, Decimal, Enum, Integer, Moment, Real, Set,
                        String, Time, Year)

one_flavor = pytest.mark.flavors("mariadb")

KEYS = [([Integer("bigint", signed=False)], [(0,), (1 << 63,), ((1 << 64) - 1,)]),
        ([Integer("tinyint")], [(-128,), (0,), (127,)]),
        ([String("varchar", 20, "utf8mb4_general_ci")], [("",), ("Mixed",), ("eight by",)]),
        ([String("char", 20)], [("",), ("é😀",), ("eight by",)]),
        ([Decimal(3, 1)], [("-1.5",), ("0.0",), ("99.9",)]),
        ([String("varbinary", 9), Moment("timestamp", 3), Time(), Real("double"), Enum("a", "b"), Bit(10), Year()],
         [(b"\0" * length, "2001-02-03 04:05:06.789", "-00:00:01", -2.5, 2, 513, 1999) for length in (0, 8, 9)])]

DEFAULTS = [(INT, -7), (Integer("bigint", signed=False), (1 << 64) - 1), (VARCHAR, "é"), (VARCHAR, ""),
            (Decimal(8, 2), "-12.50"), (Real("double"), 2.5), (Moment("date"), "2020-02-29"), (Year(), 2001),
            (Moment("datetime", 3), "2020-02-29 01:02:03.450"), (Time(), "-01:02:03"), (Enum("a", "b"), 2),
            (Set("x", "y", "z"), 5), (Bit(10), 0b1010000001), (String("varbinary", 4), b"ab")]


def test_every_type_arrives_in_both_row_formats_by_copy_and_by_stream(tidb, target, service):
    dice = random.Random(1)
    columns = [Column(f"c{at}", kind) for at, kind in enumerate(EVERY_KIND)]
    table = tidb.create("kinds", [Column("id", INT), *columns, Column("next", BIGINT, virtual="`id` + 1")])
    wide = tidb.create("wide", [Column("id", INT), Column("body", LONGBLOB), Column("late", INT, id=300)])

    def write_rows(first):
        for number in range(first, first + 40):
            tidb.row_format = dice.choice([1, 2])
            tidb.write(table, [{"id": number} | {column.name: column.kind.invent(dice) for column in columns
                                                 if number % 10 and dice.random() < 0.9}])
        tidb.write(wide, [{"id": first + at, "body": dice.randbytes(size), "late": at or None}
                          for at, size in enumerate([0, 70_000, 5 << 20])])

    write_rows(0)
    follower = Follower(service, tidb, target, mode="all")
    follower.assert_equal()
    write_rows(20)
    tidb.write(table, delete=tidb.rows(table)[::7])
    follower.assert_equal()
    assert target.value("SELECT COUNT(*) FROM shop.kinds WHERE next = id + 1") == len(tidb.rows(table))


def test_every_kind_of_key_is_read_from_where_tidb_keeps_it(tidb, target, service):
    tables = {}
    for clustered in True, False:
        for kinds, values in KEYS:
            names = tuple(f"k{at}" for at in range(len(kinds)))
            columns = [Column("note", VARCHAR), *reversed(list(map(Column, names, kinds)))]
            table = tidb.create(f"t{len(tables)}", columns, key=names, clustered=clustered)
            tables[table] = [dict(zip(names, value)) for value in values]
    tables[tidb.create("keyless", key=())] = notes(1, 1, 1)
    for table, rows in tables.items():
        tidb.write(table, rows[:2])
    follower = Follower(service, tidb, target, mode="all")
    follower.assert_equal()
    for table, rows in tables.items():
        first, second = tidb.rows(table)
        tidb.write(table, [first | {"note": "changed"}, rows[2]], delete=[second])
    follower.assert_equal()


def test_rows_are_read_by_the_definition_of_their_time(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    catalog = tidb.catalog
    table = tidb.create("t", [Column("id", INT), Column("note", VARCHAR), Column("amount", INT)], key=())
    tidb.write(table, [{"id": number, "amount": number or None} for number in range(60)])
    untouched = iter(range(60))

    def change(steps):
        """After each step, a row that is older than all the DDL is updated. Without a key, all of it must match."""
        for _ in steps:
            if (number := next(untouched, None)) is not None:
                (row,) = (row for row in tidb.rows(table) if row["id"] == number)
                tidb.write(table, [row | {"note": "changed"}])

    for at, (kind, default) in enumerate(DEFAULTS):
        (run if at else change)(catalog.add_column(table, Column(f"c{at}", kind, at % 2 == 0, default), first=at == 3))
    change(catalog.add_column(table, Column("empty", VARCHAR)))
    change(catalog.set_default(table, "c0", 8))
    change(catalog.set_default(table, "empty", "never"))
    change(catalog.widen_column(table, "c0", BIGINT))
    change(catalog.convert_column(table, "amount", VARCHAR, str))
    change(catalog.drop_column(table, "c1"))
    change(catalog.add_index(table, Index("given_up", ["id"], unique=True), succeeds=False))
    change(catalog.add_index(table, Index("kept", ["id"])))
    run(catalog.create_database("other"))
    change(catalog.rename(table, "moved", "other"))
    follower.assert_equal()


def test_tables_and_partitions_come_and_go(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    catalog = tidb.catalog
    parted = tidb.create("parted", partitions=[Partition(f"p{at}", at * 10) for at in (1, 2, 3)])
    plain, emptied, dropped = map(tidb.create, ["plain", "emptied", "dropped"])
    twins = [Table("shop", name, [Column("id", INT), Column("note", VARCHAR)]) for name in ("left", "right")]
    run(catalog.create_tables(*twins))
    for table in parted, emptied, dropped, tidb.create("gone", database="brief"), *twins:
        tidb.write(table, notes(1, 11, 21, note=table.name))
    tidb.write(plain, notes(22))
    too_late = [tidb.begin(table, notes(5)).prewrite() for table in (emptied, dropped, parted)]
    for steps in (catalog.truncate(emptied), catalog.drop_table(dropped), catalog.drop_database("brief"),
                  catalog.swap_names(*twins), catalog.add_partition(parted, Partition("p4", 40)),
                  catalog.drop_partition(parted, parted.partitions[0]),
                  catalog.truncate_partition(parted, parted.partitions[1]),
                  catalog.exchange_partition(parted, parted.partitions[2], plain)):
        run(steps)
    for transaction in too_late:
        transaction.commit()
    for table in parted, emptied, tidb.create("dropped"), *twins:
        tidb.write(table, notes(12, 22, 32, note=table.name))
    tidb.write(plain, notes(21, note="exchanged"))
    follower.assert_equal()
    follower.wait_until("the dropped table to be left", lambda: not tidb.feeds_of(dropped))


def test_rows_that_a_reorganization_moves_arrive_once(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    table = tidb.create("t", partitions=[Partition("all", 100)])
    tidb.write(table, notes(1, 51))
    steps = tidb.catalog.split_partition(table, table.partitions[0], Partition("low", 50), Partition("high", 100))
    for step, _ in enumerate(steps):
        tidb.write(table, notes(1, 51, 60 + step, note=f"step {step}"))
    follower.assert_equal()
    assert target.value("SELECT COUNT(*) FROM shop.t PARTITION (low)") == 1
    assert service.feed("test")["rows"] == 2 + 4 * 3


def test_ddl_is_fitted_to_the_target(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    catalog = tidb.catalog
    table = tidb.create("Orders")
    tidb.write(table, notes(1))
    run(catalog.alter(table, 31, "ALTER TABLE Orders SET TIFLASH REPLICA 1"))
    run(catalog.alter(table, 7, "create index by_note on SHOP.orders (note);",
                      lambda: table.indexes.append(Index("by_note", ["note"]))))
    for name in "timestamp", "datetime":
        column = Column(f"a_{name}", Moment(name), default="CURRENT_TIMESTAMP")
        run(catalog.add_column(table, column, filler="2021-03-04 05:06:07"))
    follower.assert_equal()


@one_flavor
def test_a_backlog_of_new_tables_is_scanned_at_once_and_a_restart_may_fall_inside_a_job(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    first = tidb.create("first")
    tidb.write(first, notes(1))
    dropping = tidb.catalog.drop_column(first, "note")
    next(dropping)
    next(dropping)
    follower.assert_equal()
    service.replace_role("puller")
    run(dropping)
    holding = tidb.begin(first, notes(2)).prewrite()
    later = [tidb.create(f"later{number}") for number in range(5)]
    for table in later:
        tidb.write(table, notes(1))
    follower.wait_until("feeds for all new tables", lambda: all(map(tidb.is_followed, later)))
    assert follower.checkpoint() <= holding.start_ts
    holding.commit()
    follower.assert_equal()


@one_flavor
def test_a_recovered_table_stops_only_the_changefeeds_that_take_it(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    kept, recovered = tidb.create("kept"), tidb.create("recovered")
    follower.catch_up()
    anchor(service, tidb, kept, None)
    guest = Follower(service, tidb, "blackhole://", "guest",
                     config={"filter": {"rules": ["shop.kept"]}, "scheduler": {"only_reuse": True}}).catch_up()
    tidb.write(recovered, notes(1))
    run(tidb.catalog.drop_table(recovered))
    run(tidb.catalog.recover_table(recovered))
    after_ts = tidb.write(kept, notes(1))
    failure = follower.wait_for_failure()
    assert "`shop`.`recovered`" in failure and "RECOVER" in failure and "hint" in failure
    assert follower.checkpoint() < after_ts
    guest.catch_up()
    assert service.feed("guest")["rows"] == 1


@one_flavor
def test_a_copy_may_begin_in_the_middle_of_ddl_and_of_a_commit(tidb, target, service):
    catalog = tidb.catalog
    doomed = tidb.create("doomed")
    tidb.create("doomed", database="brief")
    tables = renamed, narrowed, widened, locked = list(map(tidb.create, ["renamed", "narrowed", "widened", "locked"]))
    for table in tables:
        tidb.write(table, notes(*range(1500)))
    jobs = [catalog.rename(renamed, "new_name"), catalog.drop_column(narrowed, "note"),
            catalog.add_column(widened, Column("more", INT, default=3)), catalog.drop_table(doomed),
            catalog.drop_database("brief")]
    for steps in jobs * 2:
        next(steps)
    for number in 100, 700:
        tidb.split(key_of(locked, number))
    half_committed = tidb.begin(locked, notes(1, 800, note="committed")).prewrite().commit(key_of(locked, 1))
    undecided = tidb.begin(locked, notes(2, 900, note="later")).prewrite()
    tidb.begin(locked, notes(3)).lock_pessimistically()
    tidb.read_refusals.extend([{"server_is_busy": {}}, {"stale_command": {}}, {"epoch_not_match": {}}])
    follower = Follower(service, tidb, target, mode="all")
    follower.wait_until("the copy to meet a lock", lambda: tidb.calls["locked read"])
    tidb.move_leader(key_of(locked, 800))
    half_committed.commit()
    undecided.commit()
    for steps in jobs:
        run(steps)
    for table in tables:
        tidb.write(table, notes(2000))
    follower.assert_equal()


@one_flavor
def test_unique_values_change_hands_within_a_transaction(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    table = tidb.create("t", indexes=[Index("note", ["note"], unique=True)])
    tidb.write(table, [{"id": number, "note": note} for number, note in enumerate("abcd")])
    follower.catch_up()
    tidb.write(table, [{"id": 0, "note": "b"}, {"id": 1, "note": "a"}, {"id": -1, "note": "d"}], delete=notes(3, 99))
    follower.assert_equal()


@one_flavor
def test_a_transaction_larger_than_the_sorters_memory_arrives_once(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    table = tidb.create("t", [Column("id", INT), Column("body", LONGBLOB)], key=())
    follower.catch_up()
    dice = random.Random(1)
    tidb.write(table, [{"id": number, "body": dice.randbytes(100_000)} for number in range(200)])
    tidb.move_leader(min(tidb.catalog.stored_rows(table)))
    follower.assert_equal()


@one_flavor
def test_start_ts_is_left_out_and_target_ts_is_taken(tidb, target, new_appliance):
    table = tidb.create("t")
    target.sql("CREATE DATABASE shop", "USE shop", table.sql())
    slow = tidb.begin(table, notes(0, 10)).prewrite().commit(key_of(table, 0))
    early = tidb.begin(table, notes(2)).prewrite()
    start_ts = tidb.write(table, notes(1))
    early.commit()
    target_ts = tidb.write(table, notes(3))
    tidb.write(table, notes(4))
    appliance = new_appliance(tidb.uri, target, flags=["--start-ts", start_ts, "--target-ts", target_ts]).start()
    appliance.wait_until("the scan", lambda: any(feed.initialized for feed in tidb.feeds_of(table)))
    slow.commit()
    assert appliance.wait() == 0
    assert_rows(target, table, notes(2, 3))


def test_a_start_in_the_future_is_refused(tidb, service):
    with pytest.raises(ApiError) as refusal:
        Follower(service, tidb, "blackhole://", start_at=str(tidb.now() + (3_600_000 << 18)))
    assert "not a TSO that the cluster has reached" in refusal.value.message


@one_flavor
def test_another_cluster_is_refused(new_tidb, target, new_appliance):
    first, second = new_tidb(1), new_tidb(2)
    first.create("t")
    new_appliance(first.uri, target, mode="all").catch_up()
    failure = new_appliance(second.uri, target, mode="all").expect_failure()
    assert str(first.id) in failure and str(second.id) in failure
    assert second.registrations == []


def test_a_start_behind_gc_is_refused(tidb, service):
    start_ts = tidb.write(tidb.create("t"), notes(1))
    safe_point = tidb.collect_garbage()
    with pytest.raises(ApiError) as refusal:
        Follower(service, tidb, "blackhole://", start_at=str(start_ts))
    for words in str(start_ts), str(safe_point), "hint: ":
        assert words in refusal.value.message
    assert tidb.registrations == []


@one_flavor
def test_the_safepoint_follows_the_checkpoint_and_keeps_what_a_paused_changefeed_needs(tidb, target, service):
    follower = Follower(service, tidb, target, query="?gc-ttl=1h").catch_up()
    table = tidb.create("t")
    written_ts = tidb.write(table, notes(1, 2))
    follower.wait_until("the safepoint", lambda: any(hold.ts >= written_ts for hold in tidb.safe_points.holds.values()))
    service.pause("test")
    ((name, hold),) = tidb.safe_points.holds.items()
    assert name.startswith("ringfeed-test-") and hold.ttl == 3600
    deleted_ts = tidb.write(table, delete=notes(1))
    follower.wait_until("a renewal", lambda: tidb.safe_points.holds[name].since > hold.since)
    assert tidb.collect_garbage() <= follower.checkpoint() < deleted_ts
    service.resume("test")
    follower.assert_equal()
    service.remove("test")
    follower.wait_until("the safepoint and the feeds to go", lambda: not tidb.safe_points.holds and not tidb.feeds())


@one_flavor
def test_a_restart_after_gc_has_passed_the_checkpoint_fails(tidb, target, new_appliance):
    table = tidb.create("t")
    tidb.write(table, notes(1))
    appliance = new_appliance(tidb.uri, target, mode="all")
    appliance.catch_up()
    assert_copied(tidb, target)
    tidb.write(table, delete=notes(1))
    (name,) = tidb.safe_points.holds
    tidb.safe_points.update(name, 0, 0)  # it lapses
    safe_point = tidb.collect_garbage()
    assert str(safe_point) in appliance.expect_failure()


def test_a_flashback_stops_the_changefeed(tidb, service):
    follower = Follower(service, tidb, "blackhole://").catch_up()
    run(tidb.catalog.flash_back())
    after_ts = tidb.now()
    assert "flashback" in follower.wait_for_failure().lower()
    assert follower.checkpoint() < after_ts


@one_flavor
def test_a_damaged_row_stops_the_changefeed_before_it(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    table = tidb.create("t")
    ((key, value),) = tidb.writes(table, notes(1)).items()
    damaged = Transaction(tidb, {key: value[:-2]}).prewrite().commit()
    assert "shop" in follower.wait_for_failure()
    assert follower.checkpoint() < damaged.commit_ts


@one_flavor
def test_tls_is_checked_both_ways(keys, new_tidb, target, new_appliance):  # noqa: F811
    tidb = new_tidb(tls=Tls(keys / "ca.pem", keys / "server.pem", keys / "server.key"), pds=1)
    tidb.write(tidb.create("t"), notes(1))
    own = {"ssl-cert": keys / "client.pem", "ssl-key": keys / "client.key"}
    refused = [new_appliance(tidb.uri, target, mode="all", source_parameters=parameters).start("--until-caught-up")
               for parameters in ({"ssl-ca": keys / "other-ca.pem", **own}, {"ssl-ca": keys / "ca.pem"})]
    for appliance in refused:
        assert appliance.wait() > 0 and "ssl-" in appliance.log
    assert not tidb.calls
    new_appliance(tidb.uri, target, mode="all", source_parameters={"ssl-ca": keys / "ca.pem", **own}).catch_up()
    assert_copied(tidb, target)
