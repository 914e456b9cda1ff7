"""Three appliances on machines of their own, under load, and all that can befall them."""

import itertools
from contextlib import ExitStack

import pytest
from harness import ROLES, SPREAD, Load, assert_equal
from harness.deployment import Deployment, RemoteServer

# With two for each appliance, every one maintains a plain changefeed.
PLAIN = ("ash", "birch", "cedar", "elm", "fir")
CHANGEFEEDS = (*PLAIN, "spread")
SHORT_LEASE_S = 5
LONG_LEASE_S = 120  # outlasts every wait, so no test passes because a lease has run out


class Trial(ExitStack):
    """Each changefeed takes the database of its own name, which has a Load with DDL."""

    def __init__(self, cluster, source, target):
        super().__init__()
        self.cluster = self.enter_context(cluster)
        self.source = source
        self.target = target
        self.loads = {}

    def start(self):
        self.cluster.start(3)
        for seed, name in enumerate(CHANGEFEEDS):
            config = {"filter": {"rules": [f"{name}.*"]}, **({} if name in PLAIN else SPREAD)}
            self.cluster.create(name, self.source, self.target, config=config)
            pause = 0.05 if name in PLAIN else 0.01
            self.loads[name] = Load(self.source, database=name, writers=1, ddl=True, pause=pause, seed=seed)
        for load in self.loads.values():
            self.enter_context(load)
        self.expect_flow()
        return self

    def expect_flow(self):
        """Every table of every changefeed gets changes that are written from now on."""
        self.write_more()
        end = self.source.position()
        for name, load in self.loads.items():
            load.wait_for_flow(self.target)
            self.cluster.reach(name, end)

    def write_more(self):
        goals = {load: load.commits + 3 for load in self.loads.values()}
        self.cluster.wait_until("the load", lambda: all(load.commits >= goal for load, goal in goals.items()))

    def expect_work_on(self, member):
        """It maintains a plain changefeed, applies tables of the spread one, and is connected to the target."""
        def has_work():
            return (member in map(self.cluster.maintainer, PLAIN) and member in self.cluster.tables("spread").values()
                    and member.machine.host in self.target.client_hosts())

        self.cluster.wait_until(f"{member} to have work", has_work)

    def expect_takeover_from(self, member):
        self.cluster.wait_for_members()
        self.expect_flow()
        assert member not in self.cluster.tables("spread").values()

    def expect_return_of(self, member):
        self.cluster.wait_for_members()
        self.cluster.wait_until(f"{member} to have tables", lambda: member in self.cluster.tables("spread").values())
        self.expect_flow()

    def maintainers(self):
        return {name: self.cluster.maintainer(name) for name in CHANGEFEEDS}

    def deputy_then_maintainer(self):
        """Of the spread changefeed, as they are when each is asked for."""
        yield self.cluster.others(self.cluster.maintainer("spread"))[0]
        yield self.cluster.maintainer("spread")

    def finish(self):
        for load in self.loads.values():
            load.__exit__()
        for name in CHANGEFEEDS:
            self.cluster.catch_up(name)
        assert_equal(self.source, self.target)


@pytest.fixture(scope="module")
def servers(network):
    with (RemoteServer(network.new_machine(), "mariadb", source=True) as source,
          RemoteServer(network.new_machine(), "mariadb", source=False) as target):
        yield source, target


@pytest.fixture
def new_trial(network, servers, tmp_path):
    with ExitStack() as stack:
        def start(lease):
            for server in servers:
                server.wipe()
            trial = stack.enter_context(Trial(Deployment(tmp_path, network, lease=lease), *servers))
            stack.callback(lambda: print(trial.cluster.log_ends()))
            return trial.start()

        yield start


def kill_and_bring_back(trial, victim):
    trial.expect_work_on(victim)
    victim.kill()
    trial.expect_takeover_from(victim)
    victim.start()
    trial.expect_return_of(victim)


def test_killing_the_coordinator(new_trial):
    trial = new_trial(SHORT_LEASE_S)
    victim = trial.cluster.elected()
    kill_and_bring_back(trial, victim)
    trial.expect_work_on(victim)
    trial.finish()


def test_killing_each_worker(new_trial):
    trial = new_trial(SHORT_LEASE_S)
    for victim in trial.cluster.others(trial.cluster.elected()):
        kill_and_bring_back(trial, victim)
    trial.finish()


def test_freezing_one_past_its_lease_and_waking_it(new_trial):
    trial = new_trial(SHORT_LEASE_S)
    for victim in trial.deputy_then_maintainer():
        trial.expect_work_on(victim)
        victim.freeze()
        trial.expect_takeover_from(victim)
        victim.wake()
        trial.expect_return_of(victim)
    trial.finish()


@pytest.mark.parametrize("keeps_databases", [False, True], ids=["from-everything", "from-etcd-and-peers"])
def test_cutting_one_off(keeps_databases, new_trial):
    trial = new_trial(SHORT_LEASE_S)
    cluster = trial.cluster
    databases = [] if keeps_databases else [trial.source.machine, trial.target.machine]
    for victim in trial.deputy_then_maintainer():
        trial.expect_work_on(victim)
        victim.cut_off(cluster.etcd_machine, *(other.machine for other in cluster.others(victim)), *databases)
        trial.expect_takeover_from(victim)
        cluster.wait_until("the target to be rid of it", lambda: victim.machine.host not in trial.target.client_hosts())
        victim.reconnect()
        trial.expect_return_of(victim)
    trial.finish()


def test_draining_one_that_has_lost_only_the_target(new_trial):
    trial = new_trial(LONG_LEASE_S)
    victim = trial.cluster.maintainer("spread")
    trial.expect_work_on(victim)
    victim.machine.cut_from(trial.target.machine)
    trial.write_more()  # so that it has writes that get no answer
    trial.cluster.drain(victim)
    trial.expect_flow()
    victim.machine.rejoin(trial.target.machine)
    trial.finish()


def test_restarting_etcd(new_trial):
    trial = new_trial(LONG_LEASE_S)
    cluster = trial.cluster
    for member in cluster.members:
        trial.expect_work_on(member)
    maintainers, elected = trial.maintainers(), cluster.elected()

    cluster.etcd.kill()
    trial.write_more()
    for name, maintainer in maintainers.items():
        trial.loads[name].wait_for_flow(trial.target)
        maintainer.catch_up(name, trial.source)

    cluster.etcd.start()
    cluster.wait_for_members()
    trial.expect_flow()
    assert (trial.maintainers(), cluster.elected()) == (maintainers, elected)
    for name in PLAIN[0], "spread":
        cluster.wait_until("a pause to be taken", lambda: elected.pause(name) is not None)
        cluster.others(elected)[0].resume(name)
    trial.expect_flow()
    trial.finish()


def test_losing_etcd_for_longer_than_the_lease(new_trial):
    trial = new_trial(SHORT_LEASE_S)
    cluster = trial.cluster
    hosts = {member.machine.host for member in cluster.members}
    for member in cluster.members:
        trial.expect_work_on(member)
    cluster.etcd.kill()
    cluster.wait_until("all to leave the target", lambda: hosts.isdisjoint(trial.target.client_hosts()))
    trial.write_more()
    cluster.etcd.start()
    cluster.wait_for_members()
    trial.expect_flow()
    trial.finish()


def test_moving_tables_during_ddl(new_trial):
    trial = new_trial(LONG_LEASE_S)
    cluster = trial.cluster
    for member in cluster.members:
        trial.expect_work_on(member)
    trial.source.sql("CREATE TABLE spread.held (id INT PRIMARY KEY)", "INSERT INTO spread.held VALUES (0)")
    cluster.catch_up("spread")

    def move_on(table):
        onward = cluster.after(cluster.home("spread", table))
        cluster.move_table("spread", table, onward)
        cluster.wait_until(f"{table} to be on {onward}", lambda: cluster.home("spread", table) is onward)

    # Three rounds take each table to every appliance.
    for number, table in itertools.product(range(3), ["account", "journal", "child"]):
        trial.source.sql(f"ALTER TABLE spread.{table} COMMENT 'round {number}'")
        move_on(f"spread.{table}")

    # An open transaction on the target keeps this DDL running for as long as the test likes.
    with trial.target.connect() as reader:
        reader.begin()
        reader.query("SELECT * FROM spread.held")
        trial.source.sql("ALTER TABLE spread.held ADD note INT", "INSERT INTO spread.held VALUES (1, 1)")
        waiting = ("SELECT 1 FROM information_schema.processlist "
                   "WHERE state LIKE '%metadata lock' AND info LIKE '%note%'")
        cluster.wait_until("the DDL to wait", lambda: trial.target.sql(waiting))
        move_on("spread.journal")
        trial.loads["spread"].wait_for_flow(trial.target)
    move_on("spread.held")
    trial.expect_flow()
    trial.finish()


@pytest.mark.parametrize("drains", [True, False], ids=["drained", "not-drained"])
def test_a_rolling_restart(drains, new_trial):
    trial = new_trial(LONG_LEASE_S)
    for member in trial.cluster.members:
        trial.expect_work_on(member)
        if drains:
            trial.cluster.drain(member)
            assert member not in [*trial.maintainers().values(), *trial.cluster.tables("spread").values()]
        member.stop()
        trial.expect_takeover_from(member)
        member.start()
        trial.expect_return_of(member)
    trial.finish()


def test_killing_single_roles(new_trial):
    trial = new_trial(LONG_LEASE_S)
    for member in trial.cluster.members:
        trial.expect_work_on(member)
    maintainers = trial.maintainers()
    for member, role in itertools.product(trial.cluster.members, ROLES):
        before = member.pids()
        successor = member.replace_role(role)
        trial.expect_flow()
        assert member.pids() == {**before, role: successor}
    assert trial.maintainers() == maintainers
    trial.finish()
