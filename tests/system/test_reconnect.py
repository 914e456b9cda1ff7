"""Lost connections and crashed servers cost no change and repeat none."""

import pytest
from harness import ROLES, Load, assert_equal


@pytest.mark.parametrize("side", ["source", "target"])
def test_cut_connections(source, target, appliance, side):
    server = source if side == "source" else target
    appliance.start()
    with Load(source) as load:
        load.wait_for_flow(target)
        for _ in range(3):
            load.wait_for_commits(20)
            assert server.cut_connections() > 0
            load.wait_for_flow(target)
    appliance.catch_up()
    assert appliance.restarts() == dict.fromkeys(ROLES, 0)
    assert_equal(source, target)


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_crashed_server_is_reported_and_waited_for(source, target, appliance, side):
    server = source if side == "source" else target
    appliance.start()
    with Load(source) as load:
        load.wait_for_commits(50)
        load.wait_for_flow(target)
        server.kill()
        error = appliance.wait_until("an error in the status", lambda: appliance.feed().get("error"))
        server.start()
        load.wait_for_flow(target)
    assert f"127.0.0.1:{server.port}" in error
    appliance.wait_until_normal().catch_up()
    assert appliance.feed()["error"] is None
    assert_equal(source, target)


def test_a_source_may_change_its_checksums(source, target, appliance):
    load = Load(source)
    appliance.start().wait_until_normal()
    for checksum in "NONE", "CRC32":
        source.sql(f"SET GLOBAL binlog_checksum = {checksum}")
        load.wait_for_flow(target)
        source.cut_connections()
        load.wait_for_flow(target)
    assert_equal(source, target)
