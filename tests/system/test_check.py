"""`ringfeed check`, and the same checks at the start of `ringfeed run`."""

import re

import pytest

from harness import PASSWORD, STREAM_USER, assert_equal, free_port, ringfeed

SHOP = ["CREATE DATABASE shop", "CREATE TABLE shop.item (id INT PRIMARY KEY)"]
TRIGGER = "CREATE TRIGGER shop.bump BEFORE INSERT ON shop.item FOR EACH ROW SET NEW.id = NEW.id + 1"


@pytest.fixture
def check(tmp_path):
    def run(source_uri, sink_uri, *flags):
        done = ringfeed("check", "--source", source_uri, "--sink-uri", sink_uri, "--data-dir", tmp_path / "data",
                        *flags)
        assert PASSWORD not in done.stdout + done.stderr
        return done

    return run


def verdict(done, subject):
    return re.search(rf"^(\w+) +{subject} ", done.stdout, re.MULTILINE)[1]


def mend(server, done, subject):
    """Runs the command in the hint under that line."""
    command = re.search(rf"^\w+ +{subject} .*\n +hint: .*?[Rr]un (.+?);? (?:there|on the source)", done.stdout,
                        re.MULTILINE)[1]
    server.root_sql(command)


def add_user(server, name, *grants):
    account = f"{name}@'127.0.0.1'"
    server.root_sql("SET sql_log_bin = 0", f"CREATE USER {account} IDENTIFIED BY '{PASSWORD}'",
                    *(f"GRANT {grant} TO {account}" for grant in grants))
    return server.uri_for(name)


def test_a_sound_pair_passes_and_nothing_is_changed(source, target, check, tmp_path):
    source.sql(*SHOP)
    done = check(source.uri, target.uri)
    assert done.returncode == 0, done.stdout
    for subject in ("source version", "binlog_format", "source privileges", "target privileges", "target triggers",
                    "keyless tables"):
        assert verdict(done, subject) == "ok"
    assert verdict(done, "hugepages") in ("ok", "warning")
    assert not target.sql("SHOW DATABASES LIKE 'ringfeed_meta'")
    assert not (tmp_path / "data").exists()


def test_every_failure_is_listed_and_its_hint_mends_it(source, target, check):
    source.sql(*SHOP, "SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_row_metadata = 'MINIMAL'")
    target.sql(*SHOP, TRIGGER, "SET GLOBAL read_only = ON")
    uris = add_user(source, "reader", "SELECT ON *.*"), add_user(target, "writer", "TRIGGER ON *.*")
    done = check(*uris)
    assert done.returncode == 1
    assert "columns go by position" in done.stdout and verdict(done, "binlog_row_metadata") != "FAILED"
    failures = {"binlog_format": source, "source privileges": source,
                "target writable": target, "target privileges": target, "target triggers": target}
    for subject, server in failures.items():
        assert verdict(done, subject) == "FAILED"
        mend(server, done, subject)
    done = check(*uris)
    assert done.returncode == 0, done.stdout
    assert verdict(done, "target privileges") == "ok"


def test_a_keyless_table_only_warns(source, target, check):
    source.sql(*SHOP, "CREATE TABLE shop.`a log` (n INT UNIQUE)", "CREATE TABLE shop.coded (n INT NOT NULL UNIQUE)",
               "CREATE VIEW shop.v AS SELECT 1")
    done = check(source.uri, target.uri)
    assert done.returncode == 0
    assert "no key in `shop`.`a log`, so" in done.stdout
    mend(source, done, "keyless tables")
    assert verdict(check(source.uri, target.uri), "keyless tables") == "ok"


def test_privileges_depend_on_the_mode(source, target, check):
    stream = source.uri_for(STREAM_USER)
    assert check(stream, target.uri, "--mode", "incremental").returncode == 0
    assert check(stream, "blackhole://", "--mode", "incremental").returncode == 0
    narrow = add_user(source, "narrow", "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "ALL ON shop.*")
    assert "GRANT SELECT, SHOW VIEW, LOCK TABLES ON *.* TO `narrow`@`127.0.0.1`" in check(narrow, target.uri).stdout


def test_privileges_may_come_through_nested_roles(flavor, source, target, check):
    source.root_sql("CREATE ROLE inner_role", "CREATE ROLE outer_role", "GRANT inner_role TO outer_role",
                    "GRANT SELECT, SHOW VIEW, LOCK TABLES ON *.* TO inner_role")
    uri = add_user(source, "member", "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "outer_role")
    assert verdict(check(uri, target.uri), "source privileges") == "FAILED"
    source.root_sql(f"SET DEFAULT ROLE outer_role {'TO' if flavor == 'mysql' else 'FOR'} member@'127.0.0.1'")
    assert verdict(check(uri, target.uri), "source privileges") == "ok"


def test_what_works_on_the_target_is_not_refused(source, target, check):
    source.sql("CREATE DATABASE other")
    target.sql(*SHOP, TRIGGER)
    assert verdict(check(source.uri, target.uri), "target triggers") == "ok"
    done = check(source.uri, add_user(target, "narrow", "ALL ON other.*", "ALL ON `ringfeed\\_%`.*"))
    assert (done.returncode, verdict(done, "target privileges")) == (0, "warning")


def test_servers_that_cannot_serve(source, target, check):
    assert verdict(check(source.uri, source.uri), "two servers") == "FAILED"
    assert verdict(check(target.uri, source.uri), "log_bin") == "FAILED"
    done = check(source.uri_for("feed", "wrong-pw"), f"mysql://feed:{PASSWORD}@127.0.0.1:{free_port()}/")
    assert (verdict(done, "source"), verdict(done, "target")) == ("FAILED", "FAILED")
    assert "wrong-pw" not in done.stdout


def test_run_ends_with_the_failure_and_its_hint(source, target, new_appliance):
    source.sql(*SHOP)
    target.sql(*SHOP, TRIGGER)
    log = new_appliance(source, target, mode="all").expect_failure()
    assert "DROP TRIGGER `shop`.`bump`" in log.splitlines()[-1]
    assert not target.sql("SHOW DATABASES LIKE 'ringfeed_meta'")


def test_a_checkpoint_wins_over_the_mode(source, target, new_appliance):
    source.sql(*SHOP, "CREATE TABLE shop.log (n INT)")
    appliance = new_appliance(source, target, mode="all")
    appliance.catch_up()
    assert "no key in `shop`.`log`" in appliance.log
    assert appliance.log.count("no hugepages") <= 1
    source.sql("INSERT INTO shop.item VALUES (1)")
    appliance.source_uri = source.uri_for(STREAM_USER)
    appliance.start().catch_up()
    assert_equal(source, target)
    done = appliance.command("check")
    assert (done.returncode, verdict(done, "checkpoint")) == (0, "ok")
    assert PASSWORD not in done.stdout


def test_without_servers_it_says_what_to_give(tmp_path):
    done = ringfeed("check", "--data-dir", tmp_path)
    assert done.returncode == 1
    assert "both --source and --sink-uri" in done.stderr


@pytest.mark.flavors("mysql")
def test_an_account_that_cannot_see_triggers_fails(source, target, check):
    uris = source.uri, add_user(target, "blind", "SELECT, INSERT, UPDATE, DELETE, CREATE ON *.*")
    done = check(*uris)
    assert (verdict(done, "target privileges"), verdict(done, "definers")) == ("FAILED", "warning")
    mend(target, done, "target privileges")
    assert verdict(check(*uris), "target privileges") == "ok"


def test_a_table_that_the_copy_would_lock_for_long_warns(source, target, check):
    source.sql(*SHOP, "CREATE TABLE shop.log (n INT) ENGINE = MyISAM")
    mend(source, check(source.uri, target.uri), "long locks")
    assert "long locks" not in check(source.uri, target.uri).stdout


def test_an_unescaped_at_sign_does_not_show_the_password(check):
    done = check("mysql://feed:top@secret@127.0.0.1:1/", "blackhole://")
    assert done.returncode == 1
    assert "%XX" in done.stderr and "secret" not in done.stdout + done.stderr
