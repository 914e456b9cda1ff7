"""What a reader of the target sees under each transaction-atomicity."""

import random
import threading

import pytest
from harness import assert_equal

ACCOUNTS = 400
PADDED = "REPEAT('x', 500)"


def open_bank(source):
    source.sql("CREATE DATABASE bank", "USE bank")
    for table in "checking", "saving":
        source.sql(f"CREATE TABLE bank.{table} (id INT PRIMARY KEY, balance INT, note VARCHAR(600))",
                   f"INSERT INTO bank.{table} VALUES " + ",".join(f"({n}, 0, {PADDED})" for n in range(ACCOUNTS)))
    source.sql("CREATE TABLE bank.ready (id INT PRIMARY KEY)", "INSERT INTO bank.ready VALUES (1)")


def transfer(source, payer, payee, count):
    """Every tenth transfer touches all accounts, which is several times what the quota lets a table hold."""
    dice = random.Random(5)
    with source.connect(database="bank") as db, db.cursor() as cursor:
        for number in range(count):
            amount = dice.randrange(1, 100)
            first, second = (("TRUE", "TRUE") if number % 10 == 0
                             else (f"id = {dice.randrange(ACCOUNTS)}" for _ in range(2)))
            db.begin()
            cursor.execute(f"UPDATE {payer} SET balance = balance - {amount} WHERE {first}")
            cursor.execute(f"UPDATE {payee} SET balance = balance + {amount} WHERE {second}")
            db.commit()
        cursor.execute("INSERT INTO ready VALUES (2)")


def totals_seen(appliance, target, while_running):
    """Reads the bank's total, each time in one statement, and kills a role now and then."""
    totals = set()
    with target.connect(database="bank") as db, db.cursor() as cursor:
        for role in "collector", "broker", "store":
            for _ in range(100):
                cursor.execute("SELECT (SELECT SUM(balance) FROM checking) + (SELECT SUM(balance) FROM saving)")
                totals.add(cursor.fetchone()[0])
            appliance.replace_role(role)
        while while_running.is_alive() or target.count("bank.ready") < 2:
            assert appliance.running
            cursor.execute("SELECT (SELECT SUM(balance) FROM checking) + (SELECT SUM(balance) FROM saving)")
            totals.add(cursor.fetchone()[0])
    return totals


def start_bank(source, target, new_appliance, atomicity):
    appliance = new_appliance(source, target, flags=["--memory-quota", "512KiB"],
                              sink_parameters={"transaction-atomicity": atomicity})
    open_bank(source)
    appliance.start().catch_up()
    return appliance


@pytest.mark.parametrize("atomicity, payee", [("global", "saving"), ("table", "checking")])
def test_the_total_never_moves(source, target, new_appliance, atomicity, payee):
    appliance = start_bank(source, target, new_appliance, atomicity)
    writer = threading.Thread(target=transfer, args=(source, "checking", payee, 600))
    writer.start()
    assert totals_seen(appliance, target, writer) == {0}
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("atomicity, shows_half", [("none", True), ("table", False), ("global", False)])
def test_a_lock_in_the_middle_of_a_large_transaction(source, target, new_appliance, atomicity, shows_half):
    appliance = start_bank(source, target, new_appliance, atomicity)
    with target.connect() as locker:
        locker.begin()
        locker.cursor().execute(f"SELECT 1 FROM bank.checking WHERE id = {ACCOUNTS - 1} FOR UPDATE")
        source.sql("UPDATE bank.checking SET balance = 1")
        appliance.wait_for_log("is locked on the target")
        assert (target.value("SELECT SUM(balance) FROM bank.checking") > 0) == shows_half
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_open_transactions_end_though_other_tables_hold_the_quota(source, target, new_appliance):
    appliance = new_appliance(source, target, flags=["--memory-quota", "512KiB"],
                              sink_parameters={"transaction-atomicity": "table", "worker-count": 2})
    open_bank(source)
    source.sql("USE bank", *(f"CREATE TABLE t{n} LIKE saving" for n in range(20)))
    appliance.catch_up()
    source.sql("USE bank", *(f"INSERT INTO t{n} SELECT * FROM saving" for n in range(20)))
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_lock_does_not_repeat_rows_that_cannot_be_undone(source, target, new_appliance):
    appliance = start_bank(source, target, new_appliance, "global")
    source.sql("CREATE TABLE bank.audit (n INT) ENGINE = MyISAM")
    appliance.catch_up()
    appliance.stop()
    source.sql("INSERT INTO bank.audit VALUES (1)", "UPDATE bank.saving SET balance = 1 WHERE id = 1")
    with target.connect() as locker:
        locker.begin()
        locker.cursor().execute("SELECT 1 FROM bank.saving WHERE id = 1 FOR UPDATE")
        appliance.start()
        appliance.wait_until("the sink to outwait its usual limit", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'UPDATE `bank`%' AND time >= 2"))
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_sync_point_does_not_make_all_wait_for_a_locked_table(source, target, appliance):
    open_bank(source)
    appliance.start("--sync-point-interval", "1s").catch_up()
    with target.connect() as locker:
        locker.cursor().execute("LOCK TABLES bank.saving READ")
        source.sql("UPDATE bank.saving SET balance = 1")
        appliance.wait_for_log("is locked on the target")
        source.sql("INSERT INTO bank.ready VALUES (2)")
        appliance.wait_until("the other table's row", lambda: target.count("bank.ready") == 2)
        assert "in time" not in appliance.log
