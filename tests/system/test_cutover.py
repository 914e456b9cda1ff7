"""`ringfeed cutover`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PASSWORD, STREAM_USER, Load, assert_equal

SHOP = ["CREATE DATABASE shop", "USE shop", "CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, note VARCHAR(40))",
        "CREATE TABLE audit (id INT)"]
AUDIT = "CREATE TRIGGER shop.audited AFTER INSERT ON shop.item FOR EACH ROW INSERT INTO audit VALUES (NEW.id)"
TRIGGERS = ("SELECT trigger_name, event_object_table, action_order, action_statement, definer, sql_mode,"
            " character_set_client, collation_connection FROM information_schema.triggers"
            " WHERE trigger_schema = 'shop' ORDER BY 1")
EVENTS = ("SELECT event_name, event_definition, definer, sql_mode, time_zone, starts, status, event_comment,"
          " character_set_client, collation_connection FROM information_schema.events ORDER BY 1")

# As a latin1 client sends it.
PROGRAMS = """
SET NAMES latin1 COLLATE latin1_german1_ci, sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT', time_zone = '-03:00';
USE shop;
CREATE DEFINER = owner@localhost TRIGGER "añadir" BEFORE INSERT ON item FOR EACH ROW SET NEW.note = NEW.note || 'é';
CREATE DEFINER = owner@localhost EVENT "mañana" ON SCHEDULE EVERY 1 DAY STARTS '2035-01-02 03:04:05' COMMENT 'é'
  DO INSERT INTO item (note) VALUES ('é');
SET NAMES utf8mb4, sql_mode = 'TRADITIONAL', time_zone = 'SYSTEM';
DELIMITER //
CREATE TRIGGER z_first BEFORE INSERT ON item FOR EACH ROW PRECEDES `añadir` BEGIN DO 1; SET NEW.note = '1'; END//
DELIMITER ;
CREATE EVENT idle ON SCHEDULE EVERY 1 HOUR DISABLE DO DELETE FROM audit;
"""


@pytest.fixture
def appliance(source, target, new_appliance):
    source.sql(*SHOP)
    return new_appliance(source, target, mode="all")


def cutover(appliance, *flags):
    done = appliance.command("cutover", "--quiet-for", "100ms", *flags)
    assert PASSWORD not in done.stdout + done.stderr
    return done


def is_ready(done):
    assert done.returncode == 0 and "The target is ready" in done.stdout, done.stdout + done.stderr
    return done.stdout


def refusal(done):
    assert done.returncode == 1 and "ready" not in done.stdout, done.stdout + done.stderr
    return done.stderr


def test_triggers_and_events_arrive_as_they_were_made(source, target, appliance):
    for server in (source, target):
        server.root_sql("CREATE USER owner@localhost", "GRANT ALL ON shop.* TO owner@localhost")
    before, after = PROGRAMS.split("SET NAMES utf8mb4")
    source.script(before.encode("latin1") + f"SET NAMES utf8mb4{after}".encode())
    source.sql("SET GLOBAL event_scheduler = ON")
    target.sql("SET GLOBAL event_scheduler = OFF")
    appliance.start().wait_until_normal()
    assert "SET GLOBAL event_scheduler = OFF" in refusal(cutover(appliance))
    source.sql("SET GLOBAL event_scheduler = OFF")

    report = is_ready(cutover(appliance))
    assert "2 triggers and 2 events; 4 created now" in report
    assert "event_scheduler = ON" in report
    assert "0 created now" in is_ready(cutover(appliance))
    target.sql("DROP TRIGGER shop.z_first")
    is_ready(cutover(appliance))
    assert target.sql(TRIGGERS) == source.sql(TRIGGERS)
    assert target.sql(EVENTS) == source.sql(EVENTS)
    assert target.value("INSERT INTO shop.item VALUES ()", "SELECT note FROM shop.item") == "1é"


def test_counters_are_raised_and_never_lowered(source, target, appliance):
    appliance.start().catch_up()
    for server in (source, target):  # fills MySQL's cache of statistics
        server.sql("SELECT auto_increment FROM information_schema.tables WHERE table_schema = 'shop'")
    source.sql("INSERT INTO shop.item VALUES (7, '')", "BEGIN", "INSERT INTO shop.item VALUES (99, '')", "ROLLBACK")
    assert "Raised 1 AUTO_INCREMENT counter" in is_ready(cutover(appliance))
    assert_equal(source, target)
    assert target.value("BEGIN", "INSERT INTO shop.item VALUES ()", "SELECT LAST_INSERT_ID()") == 100
    assert "Raised 0" in is_ready(cutover(appliance))


def test_it_waits_for_the_writers_to_stop(source, target, appliance):
    source.sql(AUDIT)
    load = Load(source, database="busy")
    appliance.start().wait_until_normal()
    with ThreadPoolExecutor() as pool:
        with load:
            load.wait_for_commits(5)
            assert "hint: Stop its writers" in refusal(cutover(appliance, "--quiet-for", "5s", "--timeout", "300ms"))
            assert not target.sql(TRIGGERS)
            waiting = pool.submit(cutover, appliance, "--quiet-for", "1s")
            load.wait_for_commits(30)
        is_ready(waiting.result())
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_it_refuses_during_the_copy_and_with_an_open_transaction(source, target, appliance):
    source.sql("CREATE TABLE shop.plain (n INT) ENGINE=MyISAM", "INSERT INTO shop.plain VALUES (1)")
    appliance.start().catch_up()
    with source.connect() as writer:
        writer.begin()
        writer.query("INSERT INTO shop.audit VALUES (1)")
        assert f"KILL {writer.thread_id()}" in refusal(cutover(appliance, "--timeout", "1ms"))
    appliance.stop()
    target.sql("UPDATE ringfeed_meta.progress SET copy_state = 1 WHERE span = '`shop`.`plain`'")
    with source.connect() as blocker:
        blocker.query("LOCK TABLES shop.plain WRITE")
        appliance.start().wait_until("the copy", lambda: appliance.feed().get("copy"))
        assert "initial copy is still running" in refusal(cutover(appliance, "--timeout", "1ms"))


def test_a_late_write_fires_no_trigger_twice(source, target, appliance):
    source.sql(AUDIT)
    appliance.start().catch_up()
    source.sql("INSERT INTO shop.item VALUES (1, 'in time')")
    assert "late write" in is_ready(cutover(appliance))
    source.sql("INSERT INTO shop.item VALUES (2, 'late')")
    assert "has a trigger" in appliance.expect_failure()
    target.sql("DROP TRIGGER shop.audited")
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_write_during_the_cutover_is_applied_without_the_triggers(source, target, appliance):
    source.sql(AUDIT)
    appliance.start().catch_up()
    with target.connect() as blocker, ThreadPoolExecutor() as pool:
        blocker.begin()
        blocker.query("SELECT * FROM shop.item")
        running = pool.submit(cutover, appliance)
        appliance.wait_until("the trigger's creation", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'CREATE%TRIGGER%'"))
        source.sql("INSERT INTO shop.item VALUES (1, 'meanwhile')")
        blocker.rollback()
        assert str(source.position()) in is_ready(running.result())
    assert_equal(source, target)
    assert target.sql(TRIGGERS) == source.sql(TRIGGERS)


@pytest.mark.flavors("mariadb")
def test_an_online_schema_change_must_be_over(source, target, appliance):
    source.sql("CREATE TRIGGER shop.pt_osc_shop_audit_ins AFTER INSERT ON shop.audit FOR EACH ROW DO 0")
    done = cutover(appliance, "--source", source.uri, "--sink-uri", target.uri)
    assert "of pt-online-schema-change" in refusal(done)


def test_without_an_appliance_the_checkpoint_must_be_at_the_end(source, target, appliance):
    source.sql(AUDIT.replace("CREATE", "CREATE DEFINER = nobody@localhost"))
    flags = ["--source", source.uri, "--sink-uri", target.uri, "--changefeed-id", appliance.changefeed]
    assert "no changefeed has written" in refusal(cutover(appliance, *flags))
    appliance.catch_up()
    source.sql("INSERT INTO shop.audit VALUES (1)")
    assert "the source has gone on" in refusal(cutover(appliance, *flags))
    appliance.catch_up()
    as_stream_user = cutover(appliance, "--source", source.uri_for(STREAM_USER), *flags[2:])
    assert "GRANT SELECT, TRIGGER, EVENT" in refusal(as_stream_user)
    assert "nobody@localhost" in is_ready(cutover(appliance, *flags))


def test_repair_spares_what_was_written_after_the_cutover(source, target, appliance):
    appliance.start().catch_up()
    is_ready(cutover(appliance))
    target.sql("INSERT INTO shop.item VALUES (1, 'production')")
    assert "DELETE FROM ringfeed_meta.cutover" in refusal(appliance.command("verify", "--repair"))
    appliance.stop()
    flags = ["--source", source.uri, "--sink-uri", target.uri, "--changefeed-id", appliance.changefeed]
    assert "--repair" not in refusal(appliance.command("verify", *flags))
    assert "DELETE FROM ringfeed_meta.cutover" in refusal(appliance.command("verify", "--repair", *flags))
    assert target.count("shop.item") == 1
    target.sql("DELETE FROM ringfeed_meta.checkpoint")
    assert target.count("ringfeed_meta.cutover") == 0


def test_no_event_runs_in_a_cutover_that_is_taken_back(source, target, appliance):
    source.sql("SET GLOBAL event_scheduler = OFF",
               "CREATE EVENT shop.due ON SCHEDULE EVERY 1 SECOND DO INSERT INTO audit VALUES (1)")
    appliance.start().catch_up()
    target.sql("CREATE TRIGGER ringfeed_meta.refuse BEFORE INSERT ON ringfeed_meta.cutover FOR EACH ROW "
               "SIGNAL SQLSTATE '45000'", "SET GLOBAL event_scheduler = ON")
    try:
        with target.connect() as blocker, ThreadPoolExecutor() as pool:
            blocker.query("LOCK TABLES ringfeed_meta.cutover READ")
            running = pool.submit(cutover, appliance, "--timeout", "1ms")
            waiter = "SELECT MAX(id) FROM information_schema.processlist WHERE info LIKE 'REPLACE%cutover%'"
            appliance.wait_until("the last step", lambda: target.value(waiter))
            events = target.sql(EVENTS)
            blocker.query("UNLOCK TABLES")
            refusal(running.result())
    finally:
        target.sql("SET GLOBAL event_scheduler = OFF")
    assert not events and target.count("shop.audit") == 0
