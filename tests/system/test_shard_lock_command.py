"""`ringfeed shard-lock`, and what diagnose, verify and cutover make of merged tables that are being written."""

import json
import threading
from contextlib import contextmanager
from itertools import count

import pytest
from harness import ringfeed

CONFIG = """
shard-mode = "pessimistic"
[sink]
dispatchers = [{matcher = ["shop.orders_*"], target-table = "orders"}]
"""


@pytest.fixture
def merge(source, second_source, target, new_appliance):
    """Runs, with two shards on the source a and one on b."""
    for server, numbers in (source, (1, 2)), (second_source, (3,)):
        server.sql("CREATE DATABASE shop")
        for number in numbers:
            server.sql(f"CREATE TABLE shop.orders_{number} (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
                       f"INSERT INTO shop.orders_{number} VALUES ({(4 - number) * 1000000}, 0)")
    merge = new_appliance({"a": source, "b": second_source}, target, mode="all", config=CONFIG).start()
    merge.catch_up()
    return merge


def shard_lock(merge, *arguments):
    return ringfeed("shard-lock", *arguments, "--data-dir", merge.data_dir)


def locks(merge):
    done = shard_lock(merge, "list", "--json")
    return json.loads(done.stdout) if done.returncode == 0 else None


@pytest.mark.flavors("mariadb")
def test_a_lock_is_shown_and_forced_under_run(source, target, merge):
    assert shard_lock(merge, "list").stdout == "No shard lock is open.\n"
    source.sql("ALTER TABLE shop.orders_1 ADD note INT", "INSERT INTO shop.orders_1 VALUES (1, 0, 7)")
    awaited = [{"source": "a", "table": "`shop`.`orders_2`"}, {"source": "b", "table": "`shop`.`orders_3`"}]
    (lock,) = merge.wait_until("the lock", lambda: [lock for lock in locks(merge) if lock["awaited"] == awaited])
    assert (lock["target"], lock["holds_rows"], len(lock["arrived"])) == ("`shop`.`orders`", True, 1)
    assert "awaited     a: `shop`.`orders_2`\n              b: `shop`.`orders_3`" in shard_lock(merge, "list").stdout
    (found,) = json.loads(merge.command("diagnose", "--json").stdout)["items"]
    assert all(f"{shard['table']} of {shard['source']}" in "\n".join(found["evidence"]) for shard in awaited)
    merge.wait_until("the verdict", lambda: "test: shard_lock" in merge.command("diagnose").stdout)
    for command in "verify", "cutover":
        assert "in the middle of a DDL" in merge.command(command).stderr

    assert "needs --lock-id, and --action" in shard_lock(merge, "unlock", "--lock-id", lock["id"]).stderr
    assert "no shard lock" in shard_lock(merge, "unlock", "--lock-id", "0", "--action", "exec").stderr
    assert shard_lock(merge, "unlock", "--lock-id", lock["id"], "--action", "exec").returncode == 0
    merge.kill()
    merge.catch_up()
    assert target.sql("SELECT note FROM shop.orders WHERE id = 1") == ((7,),)


@contextmanager
def writing(server, table):
    def write():
        for number in count():
            if is_over.wait(0.005):
                return
            server.sql(f"INSERT INTO shop.{table} (n) VALUES ({number})")

    is_over = threading.Event()
    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def test_a_merged_table_is_verified_under_writes_and_cut_over(source, second_source, target, merge):
    with writing(source, "orders_2"), writing(second_source, "orders_3"):
        for _ in range(3):
            done = merge.command("verify")
            assert done.returncode == 0 and "equal     3 shards -> `shop`.`orders`" in done.stdout, done

    source.sql("ALTER TABLE shop.orders_1 AUTO_INCREMENT = 9000000",
               "ALTER TABLE shop.orders_2 AUTO_INCREMENT = 8000000")
    second_source.sql("CREATE TRIGGER shop.bump BEFORE INSERT ON shop.orders_3 FOR EACH ROW SET NEW.n = 1")
    done = merge.command("cutover", "--quiet-for", "100ms")
    assert "The source b is quiet" in done.stdout and "`shop`.`bump` of the source b" in done.stdout, done
    assert target.sql("INSERT INTO shop.orders (n) VALUES (0)", "SELECT LAST_INSERT_ID()") == ((9000000,),)


@pytest.mark.flavors("mariadb")
def test_a_repair_spares_the_rows_of_a_dropped_shard(source, second_source, target, new_appliance):
    for number, server in enumerate((source, second_source)):
        server.sql("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY)",
                   f"INSERT INTO shop.t VALUES ({number})")
    merge = new_appliance({"a": source, "b": second_source}, target, mode="all").start()
    merge.catch_up()
    assert "equal     2 shards -> `shop`.`t`" in merge.command("verify").stdout
    second_source.sql("DROP TABLE shop.t")
    report = merge.command("verify", "--repair").stdout
    assert "extra on the target: id=1" in report and "not repaired: a merged table" in report
    assert target.sql("SELECT COUNT(*) FROM shop.t") == ((2,),)
