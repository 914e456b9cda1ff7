"""`ringfeed status`, and the same over HTTP."""

import json
from http.client import HTTPConnection

import pytest
from harness import PASSWORD, ROLES, free_port
from harness.messages import assert_refusal

pytestmark = pytest.mark.flavors("mariadb")


def get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def caught_up(source, appliance, port):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (n INT)", "INSERT INTO d.t VALUES (1), (2), (3)")
    appliance.start("--memory-quota", "8MiB", "--addr", f"127.0.0.1:{port}").catch_up()
    return appliance


def test_json(source, caught_up):
    status = json.loads(caught_up.command("status", "--json").stdout)
    (feed,) = status["changefeeds"]
    assert [process["role"] for process in status["processes"]] == list(ROLES)
    assert (feed["id"], feed["state"], feed["error"]) == ("test", "normal", None)
    assert (feed["rows"], feed["ddls"]) == (3, 2)
    assert feed["checkpoint_ts"] == feed["resolved_ts"] > 0
    assert feed["checkpoint"] == {**source.position()._asdict(), "gtids": source.gtids()}
    assert (feed["memory"]["quota"], feed["memory"]["pending"], feed["memory"]["releases"]) == (8 << 20, 0, 0)


def test_table(source, caught_up):
    done = caught_up.command("status")
    rows = {cells[0]: cells[1:] for line in done.stdout.splitlines() if (cells := line.split())}
    assert done.returncode == 0
    assert {"normal", str(source.position()), "3"} <= set(rows["test"])
    for role, pid in caught_up.pids().items():
        assert rows[role] == [str(pid), "0"]


def test_http_gives_the_same_and_no_password(caught_up, port):
    code, body = get(port, "/api/v2/appliance")
    assert code == 200
    assert json.loads(body)["processes"] == caught_up.status()["processes"]
    assert PASSWORD not in body
    code, body = get(port, "/local/definition")
    assert code in (403, 404)
    assert PASSWORD not in body


def test_the_lag_grows_in_a_stall_and_falls_after_it(source, target, caught_up):
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        source.sql("INSERT INTO d.t VALUES (4)")
        caught_up.wait_until("the lag to grow", lambda: caught_up.feed()["lag_ms"] > 3000)
        assert caught_up.checkpoint() < source.position()
    caught_up.wait_until("the lag to fall", lambda: caught_up.feed()["lag_ms"] < 1500)
    assert target.count("d.t") == 4


def test_a_stopped_appliance_has_no_status(caught_up):
    caught_up.stop()
    done = caught_up.command("status", "--json")
    assert done.returncode > 0
    assert done.stdout == ""
    assert_refusal(done.stderr, "no appliance", "ringfeed run")
