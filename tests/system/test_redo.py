"""The redo log, and what `ringfeed redo apply` makes of it once the source is gone."""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.parse import unquote

import pymysql
import pytest
from harness import DATA_PATH, PASSWORD, STREAM_USER, USER, ApiError, Position, assert_equal, ringfeed, wait_for
from harness.programs import ringfeed_binary, spawn
from harness.rules import rows
from harness.s3 import ACCESS_KEY, SECRET_KEY, S3Server, require_s3
from harness.small_disk import start_on_small_disk
from sight import Metrics, wait_for_verdict
from test_online_ddl import create_orders, gh_ost_begins, gh_ost_cuts_over

one_flavor = pytest.mark.flavors("mariadb")
ACCOUNTS = 200
DDL_EVERY = 25
WAITING = "information_schema.processlist WHERE state LIKE 'Waiting for table%'"


@pytest.fixture(scope="module")
def own_s3():
    require_s3()
    with S3Server() as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "redo"


def consistent(storage, **more):
    return {"level": "eventual", "storage": storage, "flush-interval": 50, "meta-flush-interval": 50, **more}


def config(storage, **sections):
    return json.dumps({"consistent": consistent(storage), **sections})


def redo(command, storage, *flags):
    return ringfeed("redo", command, "--storage", storage, *flags)


def apply(storage, target, *flags):
    """Returns the position that it reached."""
    done = redo("apply", storage, "--sink-uri", target.uri, *flags)
    assert done.returncode == 0, done.stderr
    return position_in(done.stdout)


def refusal(storage, target, *flags):
    done = redo("apply", storage, "--sink-uri", target.uri, *flags)
    assert done.returncode == 1, done.stdout
    assert done.stderr.splitlines()[-1].startswith("hint: "), done.stderr
    return done.stderr


def position_in(output):
    found = re.search(r"^position: +(\S+):(\d+)$", output, re.MULTILINE)
    return found and Position(found[1], int(found[2]))


def wait_for_log(source, storage, *flags):
    end = source.position()
    wait_for("the log to reach the source's end",
             lambda: (reached := position_in(redo("meta", storage, *flags).stdout)) and reached >= end)
    return end


@contextmanager
def held_back(target, table):
    with target.connect() as locker:
        locker.query(f"LOCK TABLES {table} READ")
        yield locker


def lose_appliance(appliance):
    appliance.kill()
    with open(appliance.data_dir / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Until the last of its processes has gone.
        shutil.rmtree(appliance.data_dir)


def end_in_disaster(appliance, target):
    """A statement that waits for a lock would go on once that is released."""
    lose_appliance(appliance)
    for (connection,) in target.sql(f"SELECT id FROM {WAITING}"):
        with suppress(pymysql.MySQLError):
            target.sql(f"KILL {connection}")


class Bank(threading.Thread):
    """Moves money from `checking` to `saving`, and numbers each transfer in a journal that has no key."""

    def __init__(self, source):
        super().__init__(daemon=True)
        self.source = source
        self.count = 0
        self.pause = threading.Event()
        source.sql("CREATE DATABASE bank", "CREATE TABLE bank.journal (n INT, payer INT, payee INT, amount INT)",
                   "CREATE TABLE bank.receipt (n INT PRIMARY KEY)",
                   "CREATE TABLE bank.line (n INT PRIMARY KEY, FOREIGN KEY (n) REFERENCES bank.receipt (n) "
                   "ON DELETE CASCADE)")
        for table in "checking", "saving":
            source.sql(f"CREATE TABLE bank.{table} (id INT PRIMARY KEY, balance INT, note VARCHAR(600))",
                       f"INSERT INTO bank.{table} VALUES " + ",".join(f"({n}, 0, '')" for n in range(ACCOUNTS)))

    def run(self):
        dice = random.Random(3)
        with suppress(pymysql.MySQLError), self.source.connect(database="bank") as db:
            while not self.pause.wait(0.01):
                self.transfer(db, self.count + 1, dice.randrange(ACCOUNTS), dice.randrange(ACCOUNTS),
                              dice.randrange(1, 100))
                self.count += 1

    @staticmethod
    def transfer(db, n, payer, payee, amount):
        db.begin()
        db.query(f"UPDATE checking SET balance = balance - {amount} WHERE id = {payer}")
        if n % DDL_EVERY == 1:  # Larger than a segment, and than what the quota lets the log hold.
            db.query(f"UPDATE checking SET note = RPAD({n}, 500, 'x')")
        db.query(f"UPDATE saving SET balance = balance + {amount} WHERE id = {payee}")
        db.query(f"INSERT INTO journal VALUES ({n}, {payer}, {payee}, {amount})")
        db.query(f"INSERT INTO receipt VALUES ({n})")
        db.query(f"INSERT INTO line VALUES ({n})")
        db.query(f"DELETE FROM receipt WHERE n = {n - 3}")
        db.commit()
        if n % DDL_EVERY == 0:
            db.query(f"ALTER TABLE saving COMMENT '{n}', ADD COLUMN c{n} BIT")

    def wait_for_more(self, target, count):
        """Until the target has that many transfers more than the source has now."""
        wanted = self.count + count
        wait_for("transfers to arrive", lambda: target.count("bank.journal") >= wanted)


def total(target):
    return target.value("SELECT (SELECT SUM(balance) FROM bank.checking) + (SELECT SUM(balance) FROM bank.saving)")


def audit(target):
    """The target is the bank as it was after some transfer. Returns which."""
    assert total(target) == 0
    journal = target.sql("SELECT * FROM bank.journal ORDER BY n")
    count = len(journal)
    assert [entry[0] for entry in journal] == list(range(1, count + 1))
    paid, received = Counter(), Counter()
    for _, payer, payee, amount in journal:
        paid[payer] += amount
        received[payee] += amount
    assert dict(target.sql("SELECT id, -balance FROM bank.checking WHERE balance <> 0")) == paid
    assert dict(target.sql("SELECT id, balance FROM bank.saving WHERE balance <> 0")) == received
    assert target.value("SELECT COUNT(DISTINCT note) FROM bank.checking") == 1
    assert rows(target, "bank.receipt") == rows(target, "bank.line") == [count - 2, count - 1, count]
    added = len(target.sql("SHOW COLUMNS FROM bank.saving")) - 3
    assert added in {count // DDL_EVERY, (count - 1) // DDL_EVERY}
    return count


def stop_apply(storage, target, tmp_path, how):
    """Signals it while it waits for the table that is held back. Returns its exit status."""
    log = tmp_path / f"apply{how}.log"
    with open(log, "wb") as output:
        process = spawn([ringfeed_binary(), "redo", "apply", "--storage", storage, "--sink-uri", target.uri,
                         "--tmp-dir", tmp_path / "tmp"], stdout=output, stderr=output)
    try:
        wait_for("apply to begin", lambda: process.poll() is not None or "goes on from" in log.read_text())
        assert process.poll() is None, log.read_text()
        wait_for("apply to meet the lock", lambda: target.count(WAITING))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, how)
    return process.wait()


def survive_disaster(source, target, new_appliance, tmp_path, storage, **settings):
    appliance = new_appliance(source, target, flags=["--memory-quota", "512KiB"], env={"RINGFEED_DROP_PERCENT": "1"},
                              config=json.dumps({"consistent": consistent(storage, **settings)}))
    bank = Bank(source)
    appliance.start().catch_up()
    with held_back(target, "bank.saving"):
        bank.start()
        try:
            for role in DATA_PATH:
                bank.wait_for_more(target, 5)
                appliance.replace_role(role)
            bank.wait_for_more(target, DDL_EVERY)
            wait_for("money to be missing", lambda: total(target) < 0)
            end_in_disaster(appliance, target)
            source.kill()
        finally:
            bank.pause.set()
            bank.join()
        assert total(target) < 0
        applied = target.count("bank.journal")
        assert stop_apply(storage, target, tmp_path, signal.SIGKILL) == -signal.SIGKILL
    reached = apply(storage, target)
    assert reached == position_in(redo("meta", storage).stdout)
    assert applied <= audit(target) <= bank.count + 1
    return appliance


def test_the_bank_is_whole_after_a_disaster_and_the_changefeed_can_go_on(source, target, new_appliance, tmp_path,
                                                                         folder):
    appliance = survive_disaster(source, target, new_appliance, tmp_path, folder.as_uri())
    count = audit(target)
    apply(folder.as_uri(), target)
    assert audit(target) == count

    source.start()
    source.sql("INSERT INTO bank.receipt VALUES (0)")
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_the_bank_is_whole_after_a_disaster_with_the_log_on_s3(source, target, new_appliance, tmp_path, bucket):
    survive_disaster(source, target, new_appliance, tmp_path, bucket.uri("redo"), compression="lz4")


def start_two_tables(source, target, new_appliance, **arguments):
    appliance = new_appliance(source, target, **arguments)
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY, body TEXT)", "CREATE TABLE d.b LIKE d.a")
    appliance.start().catch_up()
    return appliance


def write_both(source, number, body="''"):
    source.sql("BEGIN", *(f"INSERT INTO d.{table} VALUES ({number}, {body})" for table in "ab"), "COMMIT")


def write_while_b_is_held(source, target, appliance, storage, numbers):
    """Each number gets a segment of its own."""
    with held_back(target, "d.b"):
        for number in numbers:
            write_both(source, number)
            wait_for("the row to arrive", lambda: number in rows(target, "d.a"))
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)


@one_flavor
def test_a_log_that_is_not_whole_is_refused_before_anything_is_applied(source, target, new_appliance, folder,
                                                                       tmp_path):
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    write_while_b_is_held(source, target, appliance, storage, [1, 2, 3])
    segment = sorted((folder / "test/rows").iterdir())[-2]
    whole = segment.read_bytes()
    segment.write_bytes(whole[:-1])
    assert f"{segment}: it is damaged" in refusal(storage, target)
    segment.unlink()
    assert "a segment is missing" in refusal(storage, target)
    assert rows(target, "d.b") == []
    segment.write_bytes(whole)

    target.sql("UPDATE ringfeed_meta.checkpoint SET changefeed = 'other'")
    assert "does not know the changefeed test" in refusal(storage, target)
    target.sql("UPDATE ringfeed_meta.checkpoint SET changefeed = 'test'")

    with held_back(target, "d.b"):
        assert stop_apply(storage, target, tmp_path, signal.SIGTERM) == 1
    assert list((tmp_path / "tmp").iterdir()) == []
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_lanes_that_had_committed_are_not_applied_again(source, target, new_appliance, folder):
    """Every row gets another key, so a second try would not find it."""
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    source.sql("INSERT INTO d.a SELECT seq, '' FROM d.seq_1_to_6000")
    appliance.catch_up()
    with target.connect() as locker:
        locker.begin()
        locker.query("SELECT * FROM d.a WHERE id = 1 FOR UPDATE")
        source.sql("UPDATE d.a SET id = id + 6000")
        wait_for("the other lanes to commit", lambda: target.count("ringfeed_meta.lane WHERE LENGTH(applied) > 0"))
        end_in_disaster(appliance, target)
        assert 0 < target.count("d.a WHERE id > 6000") < 6000
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_a_ddl_that_was_under_way_runs_once(source, target, new_appliance, folder):
    """The target may finish it or not, and a second swap would undo the first."""
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    source.sql("INSERT INTO d.a VALUES (1, '')")
    appliance.catch_up()
    with held_back(target, "d.b"):
        source.sql("RENAME TABLE d.a TO d.c, d.b TO d.a, d.c TO d.b", "INSERT INTO d.a VALUES (2, '')")
        wait_for_log(source, storage)
        wait_for("the DDL to meet the lock", lambda: target.count(WAITING))
        lose_appliance(appliance)
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_an_online_schema_change_is_finished(source, target, new_appliance, folder):
    """One begins before the checkpoint, and another after it."""
    storage = folder.as_uri()
    rules = {"online-ddl": True, "filter": {"rules": ["shop.orders"]}}
    appliance = new_appliance(source, target, config=config(storage, **rules))
    create_orders(source)
    gh_ost_begins(source, "add a int default 7")
    appliance.start().catch_up()
    with held_back(target, "shop.orders"):
        source.sql("UPDATE shop.orders SET n = 9")
        gh_ost_cuts_over(source)
        source.sql("DROP TABLE shop._orders_del")
        gh_ost_begins(source, "add b int", "add key (b)")
        gh_ost_cuts_over(source)
        source.sql("DROP TABLE shop._orders_del", "INSERT INTO shop.orders VALUES (4, 4, 4, 4)")
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)
    assert target.value("SELECT MAX(n) FROM shop.orders") == 3
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_ddl_that_was_skipped_or_replaced_or_that_fails_in_apply(source, target, service, folder):
    storage = folder.as_uri()
    service.is_trusted = True
    service.create("test", source, target, config={"consistent": consistent(storage)})
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY)", "CREATE TABLE d.b LIKE d.a")
    service.catch_up("test")
    target.sql("ALTER TABLE d.a ADD skipped INT", "ALTER TABLE d.a ADD replaced INT", "ALTER TABLE d.b ADD late INT")
    source.sql("ALTER TABLE d.a ADD skipped INT")
    service.wait_for_state("test", "failed")
    service.skip("test")
    service.catch_up("test")
    source.sql("ALTER TABLE d.a ADD replaced INT, ADD more INT", "INSERT INTO d.a VALUES (1, 2, 3, 4)")
    service.wait_for_state("test", "failed")
    with held_back(target, "d.a"), held_back(target, "d.b"):
        service.replace("test", "ALTER TABLE d.a ADD more INT")
        wait_for("the replacement to meet the lock", lambda: target.count(WAITING))
        source.sql("INSERT INTO d.b VALUES (1)", "ALTER TABLE d.b ADD late INT", "INSERT INTO d.b VALUES (2, 2)")
        wait_for_log(source, storage)
        end_in_disaster(service, target)

    error = refusal(storage, target)
    assert "Duplicate column name 'late'" in error
    assert "--skip-ddl is no position" in refusal(storage, target, "--skip-ddl", "4711")
    apply(storage, target, *re.search(r"(--skip-ddl) (\S+)", error).groups())
    assert_equal(source, target)


@one_flavor
def test_a_log_that_has_filled_its_disk_makes_room_once_the_checkpoint_moves(source, target, new_appliance, folder):
    appliance = new_appliance(source, target, flags=["--memory-quota", "2MiB"], config=config(folder.as_uri()))
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY, body TEXT)", "CREATE TABLE d.b LIKE d.a")
    start_on_small_disk(appliance, folder, "2m")
    appliance.catch_up()
    with held_back(target, "d.b"):
        for number in range(30):
            write_both(source, number, "REPEAT('x', 40000)")
        appliance.wait_for_log("No space left on device")
        assert target.count("d.a") < 30
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_check_lists_the_storage(source, target, tmp_path, bucket):
    def check(storage):
        (tmp_path / "feed.yaml").write_text(config(storage))
        return ringfeed("check", "--source", source.uri, "--sink-uri", target.uri, "--config", tmp_path / "feed.yaml",
                        "--data-dir", tmp_path / "data").stdout

    assert re.search(rf"^ok +redo log +s3://{bucket.name}/redo ", check(bucket.uri("redo")), re.MULTILINE)
    refused = check(bucket.uri("redo", secret_access_key="wrong-secret"))
    assert re.search("^FAILED +redo log .*SignatureDoesNotMatch", refused, re.MULTILINE)
    assert "wrong-secret" not in refused


@one_flavor
def test_tables_that_join_a_busy_log_lose_no_rows(source, target, new_appliance, folder):
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    with held_back(target, "d.b"):
        source.sql("INSERT INTO d.b VALUES (0, '')",
                   *(statement for n in range(1, 40) for statement in (
                       f"CREATE TABLE d.t{n} LIKE d.b", f"INSERT INTO d.t{n} VALUES ({n}, '')",
                       f"INSERT INTO d.b VALUES ({n}, REPEAT('x', 60000))")))
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)
    assert len(target.sql("SHOW TABLES FROM d")) == 2
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_the_log_is_turned_off_and_on_again(source, target, new_appliance, folder):
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    appliance.stop()
    appliance.config = None
    write_both(source, 1)
    appliance.catch_up()
    with held_back(target, "d.b"):
        write_both(source, 2)
        appliance.start().wait_until("the row to arrive", lambda: 2 in rows(target, "d.a"))
        end_in_disaster(appliance, target)
        assert "the target has changes up to" in refusal(storage, target)

        appliance.config = config(storage)
        appliance.start()
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)
    assert rows(target, "d.b") == [1]
    apply(storage, target)
    assert_equal(source, target)


@one_flavor
def test_the_rules_hold_and_what_they_remove_is_not_logged(source, target, new_appliance, folder):
    storage = folder.as_uri()
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY, body TEXT)",
               "CREATE TABLE d.left_out LIKE d.a")
    target.sql("CREATE DATABASE e", "CREATE TABLE e.a (id INT PRIMARY KEY)")
    rules = {"filter": {"rules": ["d.*", "!d.left_out"],
                        "event-filters": [{"matcher": ["d.a"], "ignore-insert-value-expr": "body = 'secret 2'"}]},
             "sink": {"dispatchers": [{"matcher": ["d.*"], "target-schema": "e"}],
                      "column-selectors": [{"matcher": ["d.a"], "columns": ["id"]}]}}
    appliance = new_appliance(source, target, config=config(storage, **rules))
    appliance.start().catch_up()
    with held_back(target, "e.a"):
        source.sql("INSERT INTO d.a VALUES (1, 'secret 1'), (2, 'secret 2'), (3, 'secret 3')",
                   "INSERT INTO d.left_out VALUES (1, 'secret')", "RENAME TABLE d.a TO d.b",
                   "CREATE TABLE d.c (id INT PRIMARY KEY) SELECT id FROM d.b", "INSERT INTO d.c VALUES (4)")
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)
    assert not any(path.stat().st_mode & 0o077 for path in folder.rglob("*"))
    assert not any(b"secret" in path.read_bytes() for path in folder.glob("test/*/*"))
    apply(storage, target)
    assert rows(target, "e.b") == [1, 3]
    assert rows(target, "e.c") == [1, 2, 3, 4]


@one_flavor
def test_apply_goes_no_further_than_the_target_ts(source, target, new_appliance, folder):
    storage = folder.as_uri()
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    appliance.stop()
    write_both(source, 1)
    stop = source.position()
    write_both(source, 2)
    with held_back(target, "d.b"):
        appliance.start("--target-ts", str(stop))
        wait_for_log(source, storage)
        end_in_disaster(appliance, target)
    assert apply(storage, target) == stop
    assert rows(target, "d.a") == rows(target, "d.b") == [1]


@one_flavor
def test_a_table_that_was_being_copied_is_refused_or_left_out(source, target, new_appliance, folder):
    storage = folder.as_uri()
    source.sql("CREATE DATABASE d", *(f"CREATE TABLE d.{table} (id INT PRIMARY KEY, body TEXT)" for table in "abc"),
               "INSERT INTO d.c VALUES (1, '')")
    appliance = new_appliance(source, target, mode="all", config=config(storage, filter={"rules": ["d.a", "d.b"]}))
    appliance.catch_up()
    appliance.config = config(storage, filter={"rules": ["d.*"]})
    with held_back(target, "d.b"):
        with source.connect() as locker:
            locker.query("LOCK TABLES d.c WRITE")
            appliance.start().wait_until("d.c to be created", lambda: target.sql("SHOW TABLES FROM d LIKE 'c'"))
            write_both(source, 1)
            wait_for_log(source, storage)
            end_in_disaster(appliance, target)
    assert "the copy of `d`.`c` was not finished" in refusal(storage, target)
    apply(storage, target, "--skip-uncopied-tables")
    apply(storage, target, "--skip-uncopied-tables")
    assert (rows(target, "d.a"), rows(target, "d.b"), rows(target, "d.c")) == ([1], [1], [])
    target.sql("DROP TABLE d.c")
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_a_new_log_begins_after_a_failover(source, target, new_appliance, new_server, folder):
    storage = folder.as_uri()
    replica = new_server("mariadb", source=True, options=["--log-slave-updates", "--relay-log=relay"])
    replica.sql(f"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {source.port}, MASTER_USER = '{USER}', "
                f"MASTER_PASSWORD = '{PASSWORD}', MASTER_USE_GTID = slave_pos", "START REPLICA")
    appliance = start_two_tables(source, target, new_appliance, config=config(storage))
    appliance.stop()
    wait_for("the replica to catch up", lambda: replica.gtids() == source.gtids())
    replica.sql("STOP REPLICA", "RESET REPLICA ALL")
    appliance.source_uri = replica.uri_for(STREAM_USER)
    appliance.start()
    write_while_b_is_held(replica, target, appliance, storage, [1])
    apply(storage, target)
    assert_equal(replica, target)


@one_flavor
def test_nothing_is_applied_or_lost_while_the_storage_is_down(source, target, service, own_s3):
    bucket = own_s3.new_bucket()
    wrong = consistent(bucket.uri("redo", secret_access_key="wrong-secret"))
    with pytest.raises(ApiError, match="could not reach the redo log") as refused:
        service.create("test", source, target, config={"consistent": wrong})
    assert "wrong-secret" not in str(refused.value)

    many = {"changefeed_id": "many", "sink_uri": target.uri, "replica_config": {"consistent": wrong},
            "sources": [{"id": name, "source_uri": source.uri} for name in ("one", "two")]}
    with pytest.raises(ApiError, match="many sources cannot have a redo log"):
        service.api("POST", "/changefeeds", many)

    quota = 1 << 20
    service.create("test", source, target, config={"consistent": consistent(bucket.uri("redo")), "memory_quota": quota})
    service.create("idle", source, target, config={"consistent": consistent(bucket.uri("redo")),
                                                   "filter": {"rules": ["idle.*"]}})
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY, body TEXT)", "CREATE TABLE d.b LIKE d.a")
    service.catch_up("test")
    service.catch_up("idle")
    assert "several changefeeds: idle, test" in redo("meta", bucket.uri("redo")).stderr

    own_s3.kill()
    for number in range(40):
        write_both(source, number, "REPEAT('x', 40000)")
    wait_for_verdict(service, "redo", "cannot be written")
    assert "could not write the redo log" in service.wait_for_state("test", "warning")["error"]["message"]
    pending = service.wait_until("rows to wait",
                                 lambda: Metrics(service).value("ringfeed_redo_pending_bytes", changefeed="test"))
    assert pending < quota / 2
    assert target.count("d.a") == 0
    own_s3.start()
    service.catch_up("test")
    assert_equal(source, target)
    assert Metrics(service).value("ringfeed_redo_written_bytes_total", changefeed="test") > 80 * 40000

    service.wait_until("the old segments to go", lambda: bucket.keys("redo/test/rows/") == [])
    stored = target.sql("SELECT coverage FROM ringfeed_meta.checkpoint")
    shown = unquote(json.dumps(service.query("test")) + service.log + repr(stored))
    assert ACCESS_KEY not in shown and SECRET_KEY not in shown
    service.remove("test")
    assert {key.split("/")[1] for key in bucket.keys()} == {"idle"}


@pytest.mark.parametrize("sink, settings, words", [
    ("blackhole://", consistent("file:///redo"), "can only be applied to MySQL"),
    ("mysql://feed@127.0.0.1:1/", {"level": "eventual"}, "consistent.storage is not set"),
    ("mysql://feed@127.0.0.1:1/", consistent("nfs:///redo"), "consistent.storage"),
    ("mysql://feed@127.0.0.1:1/", consistent("file:///redo", compression="zip"), "consistent.compression"),
])
def test_a_log_that_cannot_be_kept_is_refused(tmp_path, sink, settings, words):
    (tmp_path / "feed.yaml").write_text(json.dumps({"consistent": settings}))
    done = ringfeed("run", "--source", "mysql://feed@127.0.0.1:1/", "--sink-uri", sink, "--config",
                    tmp_path / "feed.yaml", "--data-dir", tmp_path / "data")
    assert done.returncode == 1
    assert words in done.stderr
