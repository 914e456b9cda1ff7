"""A changefeed moves to a promoted replica by GTID."""

import shutil

import pytest
from harness import PASSWORD, STREAM_USER, USER, Load, assert_equal, wait_for


@pytest.fixture
def replica(flavor, source, new_server):
    """Follows `source`, and writes a binlog whose files and offsets differ from it."""
    server = new_server(flavor, source=True, options=["--log-slave-updates", "--relay-log=relay"])
    server.sql("SET sql_log_bin = 0", "FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
    if flavor == "mysql":
        server.sql(f"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {source.port}, "
                   f"SOURCE_USER = '{USER}', SOURCE_PASSWORD = '{PASSWORD}', GET_SOURCE_PUBLIC_KEY = 1, "
                   "SOURCE_AUTO_POSITION = 1")
    else:
        server.sql(f"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {source.port}, "
                   f"MASTER_USER = '{USER}', MASTER_PASSWORD = '{PASSWORD}', MASTER_USE_GTID = slave_pos")
    server.sql("START REPLICA")
    return server


def promote(source, replica):
    gtids = source.gtids()
    wait_for("the replica to catch up", lambda: replica.gtids() == gtids)
    replica.sql("STOP REPLICA", "RESET REPLICA ALL")


def dump_count(server):
    return server.count("information_schema.processlist WHERE command LIKE 'Binlog Dump%'")


def point_at(appliance, server):
    appliance.source = server
    appliance.source_uri = server.uri_for(STREAM_USER)


def test_moves_while_tables_are_at_different_positions(source, replica, target, appliance):
    load = Load(source, ddl=True)
    appliance.start()
    load.wait_for_flow(target)
    with target.connect() as locker:
        locker.cursor().execute("LOCK TABLES shop.journal READ")
        with load:
            load.wait_for_commits(100)
            load.wait_for_flow(target)
            appliance.kill()
            load.wait_for_commits(100)
    promote(source, replica)
    source.kill()
    load.source = replica
    point_at(appliance, replica)
    with load:
        appliance.start()
        load.wait_for_flow(target)
        appliance.replace_role("collector")
        load.wait_for_flow(target)
    appliance.catch_up()
    assert "moves from the server" in appliance.log
    assert_equal(replica, target)


def test_follows_an_address_to_its_new_server(source, replica, target, appliance):
    with Load(source) as load:
        appliance.start()
        load.wait_for_commits(100)
        load.wait_for_flow(target)
    promote(source, replica)
    source.kill()
    replica.sql("INSERT INTO shop.journal VALUES (-1, -1)")
    replica.stop()
    own_port, replica.port = replica.port, source.port
    replica.start(f"--server-id={own_port}")
    appliance.wait_until("the new server's row", lambda: target.sql("SELECT 1 FROM shop.journal WHERE account = -1"))
    assert_equal(replica, target)


def test_refuses_a_replica_that_lacks_an_applied_transaction(source, replica, target, appliance):
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (n INT)", "INSERT INTO a.t VALUES (1)")
    promote(source, replica)
    source.sql("INSERT INTO a.t VALUES (2)")
    replica.sql("INSERT INTO a.t VALUES (3)", "INSERT INTO a.t VALUES (4)")
    appliance.catch_up()
    point_at(appliance, replica)
    log = appliance.expect_failure()
    assert "cannot move from the server" in log and "hint: " in log
    point_at(appliance, source)
    source.sql("INSERT INTO a.t VALUES (5)")
    appliance.catch_up()
    assert_equal(source, target)


def test_moves_without_its_data_folder(source, replica, target, appliance):
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (n INT)", "INSERT INTO a.t VALUES (1)")
    appliance.catch_up()
    source.sql("INSERT INTO a.t VALUES (2)")
    promote(source, replica)
    replica.sql("INSERT INTO a.t VALUES (3)")
    shutil.rmtree(appliance.data_dir)
    point_at(appliance, replica)
    appliance.catch_up()
    assert_equal(replica, target)


@pytest.mark.flavors("mariadb")
def test_a_target_position_is_on_the_server_of_the_checkpoint(source, replica, target, appliance):
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (n INT)", "INSERT INTO a.t VALUES (1)")
    appliance.catch_up()
    promote(source, replica)
    point_at(appliance, replica)
    appliance.start("--target-ts", str(replica.position()))
    assert "the target is a place on the server" in appliance.expect_failure()
    appliance.catch_up()
    replica.sql("INSERT INTO a.t VALUES (2)")
    stop = replica.position()
    replica.sql("INSERT INTO a.t VALUES (3)")
    assert appliance.start("--target-ts", str(stop)).wait() == 0
    assert f"reached its target, at {stop}" in appliance.last_log
    assert target.sql("SELECT n FROM a.t ORDER BY n") == ((1,), (2,))


def test_changefeeds_that_share_a_stream_move_and_share_again(source, replica, target, service):
    changefeeds = {"table": target, "hole": "blackhole://"}
    for name, sink in changefeeds.items():
        service.create(name, source, sink)
    with Load(source) as load:
        load.wait_for_commits(50)
        wait_for("one binlog connection beside the replica's", lambda: dump_count(source) == 2)
    promote(source, replica)
    replica.sql("INSERT INTO shop.journal VALUES (-1, -1)")
    for name in changefeeds:
        service.pause(name)
        service.update(name, source_uri=replica.uri)
        service.resume(name)
        wait_for("the move", lambda: f"changefeed {name} moves from the server" in service.log)
    service.wait_until("the new server's row", lambda: target.sql("SELECT 1 FROM shop.journal WHERE account = -1"))
    wait_for("one binlog connection", lambda: dump_count(replica) == 1)
    assert_equal(replica, target)
