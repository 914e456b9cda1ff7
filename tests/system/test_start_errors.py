"""A start that cannot work ends with one message, the remedy and no password."""

import socket
from contextlib import contextmanager

import pytest
from harness import PASSWORD, USER, wait_for
from harness.messages import assert_refusal

WRONG_PASSWORD = "not-the-pw"


@contextmanager
def port_without_server():
    """Bound but not listening, so that nothing else can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def purge_binlogs(source):
    source.sql("CREATE DATABASE purged", "FLUSH BINARY LOGS")
    # MariaDB keeps a file until its transactions are durable in the engine.
    wait_for("the purge", lambda: len(source.sql(f"PURGE BINARY LOGS TO '{source.position().file}'",
                                                 "SHOW BINARY LOGS")) == 1)


def test_a_wrong_password_for_the_source(source, appliance):
    appliance.source_uri = source.uri_for(USER, WRONG_PASSWORD)
    assert_refusal(appliance.expect_failure(), f"source 127.0.0.1:{source.port}", "password", secret=WRONG_PASSWORD)


def test_a_wrong_password_for_the_target(target, appliance):
    appliance.sink_uri = target.uri_for(USER, WRONG_PASSWORD)
    assert_refusal(appliance.expect_failure(), f"target 127.0.0.1:{target.port}", "password", secret=WRONG_PASSWORD)


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("attribute", ["source_uri", "sink_uri"])
def test_a_wrong_port(appliance, attribute):
    with port_without_server() as port:
        setattr(appliance, attribute, f"mysql://{USER}:{PASSWORD}@127.0.0.1:{port}/")
        assert_refusal(appliance.expect_failure(), f"127.0.0.1:{port}", "port")


def test_an_account_that_may_not_read_the_binlog(source, appliance):
    source.sql("SET sql_log_bin = 0", f"CREATE USER nobody@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
    appliance.source_uri = source.uri_for("nobody")
    assert_refusal(appliance.expect_failure(), "GRANT", "REPLICATION SLAVE")


@pytest.mark.parametrize("name, wrong, wanted", [
    ("binlog_format", "STATEMENT", "ROW"),
    ("binlog_format", "MIXED", "ROW"),
])
def test_a_wrong_server_setting(source, appliance, name, wrong, wanted):
    source.sql(f"SET GLOBAL {name} = '{wrong}'")
    assert_refusal(appliance.expect_failure(), wrong, f"{name} = '{wanted}'")


def test_a_source_without_a_binlog(target, new_appliance):
    appliance = new_appliance(target, "blackhole://", start_at=None)
    assert_refusal(appliance.expect_failure(), "--log-bin")


@pytest.mark.parametrize("kind", ["position", "gtids"])
def test_a_purged_start(source, appliance, kind):
    source.sql("CREATE DATABASE d")
    appliance.start_at = source.position() if kind == "position" else source.gtids()
    purge_binlogs(source)
    assert_refusal(appliance.expect_failure(), str(appliance.start_at), "purged")


def test_a_purged_checkpoint(source, appliance):
    appliance.catch_up()
    source.cut_connections()
    purge_binlogs(source)
    assert_refusal(appliance.expect_failure(), appliance.start_at.file, "purged")


def test_a_start_beyond_the_end(source, appliance):
    end = source.position()
    appliance.start_at = end._replace(offset=end.offset + 1000)
    assert_refusal(appliance.expect_failure(), str(end))
