"""Any process may die, and the target still ends equal."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import ROLES, Load, assert_equal, wait_for
from harness.messages import assert_refusal

SIGTERM_LIMIT_S = 10
one_flavor = pytest.mark.flavors("mariadb")


def is_alive(pid):
    """A zombie counts as dead: an orphan may have nobody to reap it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("role", ROLES)
def test_a_killed_role_restarts_alone(source, target, appliance, role):
    appliance.start()
    with Load(source) as load:
        load.wait_for_flow(target)
        before = appliance.wait_until("the pids", appliance.pids)
        for _ in range(2):
            load.wait_for_commits(40)
            successor = appliance.replace_role(role)
            load.wait_for_flow(target)
    appliance.catch_up()
    assert appliance.pids() == {**before, role: successor}
    assert appliance.restarts() == {**dict.fromkeys(ROLES, 0), role: 2}
    assert_equal(source, target)


@one_flavor
def test_a_frozen_role_is_replaced(source, target, appliance):
    appliance.start()
    with Load(source, pause=0.05) as load:
        load.wait_for_flow(target)
        before = appliance.pids()
        successor = appliance.replace_role("store", signal.SIGSTOP)
        load.wait_for_flow(target)
    appliance.catch_up()
    assert appliance.pids() == {**before, "store": successor}
    assert "has been silent" in appliance.log
    assert_equal(source, target)


def test_the_roles_die_with_the_supervisor(source, target, appliance):
    appliance.start()
    with Load(source, ddl=True) as load:
        load.wait_for_commits(100)
        load.wait_for_flow(target)
        pids = set(appliance.pids().values())
        assert len(pids) == len(ROLES)
        assert {os.getpgid(pid) for pid in pids} == {appliance.process.pid}
        appliance.process.kill()
        appliance.wait()
        wait_for("the roles to die", lambda: not any(map(is_alive, pids)))
    appliance.catch_up()
    assert_equal(source, target)


def test_sigterm_under_load(source, target, appliance):
    appliance.start()
    with Load(source) as load:
        load.wait_for_commits(50)
        load.wait_for_flow(target)
        pids = appliance.pids().values()
        appliance.stop(SIGTERM_LIMIT_S)
        assert not any(map(is_alive, pids))
        load.wait_for_commits(20)
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_sigterm_leaves_a_stalled_backlog_for_the_next_start(source, target, appliance):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (n INT)")
    appliance.start().catch_up()
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        source.sql("INSERT INTO d.t VALUES (1), (1)")
        appliance.wait_until("the rows to wait", lambda: appliance.memory()["pending"])
        appliance.stop(SIGTERM_LIMIT_S)
    appliance.catch_up()
    assert_equal(source, target)


@one_flavor
def test_a_second_appliance_on_one_folder_is_refused(source, target, appliance, new_appliance):
    load = Load(source)
    before = appliance.start().wait_until_normal().pids()
    second = new_appliance(source, target)
    second.data_dir = appliance.data_dir
    began = time.monotonic()
    assert_refusal(second.expect_failure(), "another ringfeed", str(appliance.data_dir))
    assert time.monotonic() - began >= 5, "it must first wait for a predecessor to leave"
    load.wait_for_flow(target)
    assert appliance.pids() == before
