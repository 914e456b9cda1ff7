"""The redo log of a changefeed that is spread over a cluster."""

import pytest
from harness import SPREAD, assert_equal, wait_for
from test_redo import Bank, apply, audit, consistent, end_in_disaster, held_back, wait_for_log

pytestmark = pytest.mark.flavors("mariadb")


def test_the_bank_is_whole_after_a_failover_and_then_a_disaster(source, target, new_cluster, tmp_path):
    storage = (tmp_path / "redo").as_uri()
    cluster = new_cluster(2, lease=3)
    cluster.any().is_trusted = True
    cluster.create("feed", source, target, config={**SPREAD, "consistent": consistent(storage)})
    bank = Bank(source)
    cluster.catch_up("feed")
    frozen = cluster.maintainer("feed")
    bank.start()
    try:
        bank.wait_for_more(target, 5)
        frozen.freeze()
        bank.wait_for_more(target, 5)
        frozen.wake()
        cluster.wait_for_members()
        (deputy,) = cluster.others(cluster.maintainer("feed"))
        cluster.move_table("feed", "bank.journal", deputy)
        with held_back(target, "bank.saving") as locker, locker.cursor() as cursor:
            # An ALTER may be waiting for this lock, and any other connection's read would queue behind that.
            cursor.execute("SELECT SUM(balance) FROM bank.saving")
            (saved,) = cursor.fetchone()
            wait_for("money to be missing", lambda: target.value("SELECT SUM(balance) FROM bank.checking") + saved < 0)
            bank.wait_for_more(target, 5)
            wait_for_log(source, storage)
            for member in cluster.members:
                end_in_disaster(member, target)
    finally:
        bank.pause.set()
        bank.join()
    applied = target.count("bank.journal")
    apply(storage, target)
    assert applied <= audit(target) <= bank.count

    cluster = new_cluster(1)
    cluster.create("feed", source, target)
    cluster.catch_up("feed")
    assert_equal(source, target)
