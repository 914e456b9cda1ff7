"""Seeded writers, DDL, region faults and kills: the target equals the cluster, and no row follows its watermark.

RINGFEED_TIDB_SEEDS=1-50 runs those seeds, and RINGFEED_TIDB_SEEDS=7 one.
"""

import os
import random

import pytest
from harness import ROLES
from tikv.faults import Faults
from tikv.following import Follower, Printing
from tikv.workload import Workload

ROUNDS = 24
STEPS_PER_ROUND = 50


def seeds():
    first, _, last = os.environ.get("RINGFEED_TIDB_SEEDS", "1-3").partition("-")
    return range(int(first), int(last or first) + 1)


def let_feeds_return(tidb):
    """Without this most changes would come by scan, and few live. It need not succeed."""
    for _ in range(4):
        tidb.wait_ticks(1)
        if all(map(tidb.is_followed, tidb.catalog.tables)):
            return


@pytest.mark.flavors("mysql")
@pytest.mark.parametrize("seed", seeds())
def test_the_target_equals_the_cluster_and_no_row_is_late(seed, new_tidb, target, new_service):
    dice = random.Random(seed)
    tidb = new_tidb(seed)
    printing = Printing(new_service(), tidb)
    service = printing.service
    workload, faults = Workload(tidb, seed), Faults(tidb, seed)
    tidb.scans = "slow"
    first_round = dice.randrange(ROUNDS // 2)
    kills = dice.sample(range(first_round + 1, ROUNDS), 3)

    for turn in range(ROUNDS):
        if turn == first_round:
            faults.heal()
            follower = Follower(service, tidb, target, mode="all")
        for _ in range(STEPS_PER_ROUND):
            workload.step()
            if dice.random() < 0.02:
                faults.strike()
            if dice.random() < 0.1:
                dice.choice([tidb.advance_scans, tidb.resolve])()
        if turn in kills:
            service.replace_role(dice.choice(ROLES))
        let_feeds_return(tidb)
    workload.finish()
    faults.heal()
    tidb.scans = "run"

    follower.assert_equal()
    printed = {int(change["data"][0]["stamp"]): change["_tidb"]["commitTs"]
               for change in printing.changes() if change["type"] != "DELETE"}
    assert printed == workload.committed
    assert tidb.calls["write"] == 0
    assert sum(service.restarts().values()) == len(kills), "a role died by itself"
