"""Random schemas, DML and DDL end equal. RINGFEED_SEEDS=100-199 runs those seeds instead of the usual few."""

import os

import pytest
from harness import assert_equal
from random_workload import Workload

ROUNDS = 4
STEPS = 100


def seeds():
    first, _, last = os.environ.get("RINGFEED_SEEDS", "1-3").partition("-")
    return range(int(first), int(last or first) + 1)


@pytest.mark.parametrize("seed", seeds())
def test_random_workload(source, target, appliance, new_appliance, tmp_path, seed):
    with Workload(source, seed) as workload:
        for round_number in range(ROUNDS):
            if round_number == ROUNDS // 2:  # Before, it meets a backlog in large windows; after, small ones.
                appliance.start()
            for _ in range(STEPS):
                workload.step()
            (tmp_path / "statements.sql").write_text(";\n".join(workload.accepted))
            appliance.catch_up()
            assert_equal(source, target)
        assert len(workload.accepted) > ROUNDS * STEPS, "the source refused too much for this to show anything"
    appliance.stop()
    target.wipe()
    new_appliance(source, target, mode="all").catch_up()
    assert_equal(source, target)
