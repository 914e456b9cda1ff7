"""Three appliances on loopback, under load: how long rows wait when one dies, and when work is moved."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from harness import SPREAD, Cluster, Etcd, Load, Member, Server, assert_equal, wait_for
from report import Figure, progress
from stage import big_options

PLAIN = ("north", "east", "south")
CHANGEFEEDS = (*PLAIN, "spread")
SPREAD_PINGS = [f"spread.ping{number}" for number in range(6)]
PINGS = [*(f"{name}.ping" for name in PLAIN), *SPREAD_PINGS]
BEAT_S = 0.02
FAILOVER_NEED_S = 15
MOVE_NEED_S = 2


class Pulse(ExitStack):
    """Writes the time into each of PINGS at every beat, and reads from the target what has arrived."""

    def __init__(self, source, target):
        super().__init__()
        self._newest = dict.fromkeys(PINGS, 0)
        self._arrivals = {table: [] for table in PINGS}  # when a newer row was seen, and when that was written
        self._done = Event()
        for table in PINGS:
            source.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, at DOUBLE)", f"INSERT INTO {table} VALUES (1, 0)")
        wait_for("the tables", lambda: all(map(target.count, PINGS)))
        pool = self.enter_context(ThreadPoolExecutor())
        self.callback(self._done.set)
        self._jobs = [pool.submit(self._repeat, source, self._write), pool.submit(self._repeat, target, self._read)]

    def seconds_until_flow(self, tables, since):
        """Until each table has a row that was written after `since`."""
        def arrival(table):
            for job in self._jobs:
                if job.done():
                    job.result()
            return next((seen for seen, written in self._arrivals[table] if written > since), None)

        return max(wait_for(f"a new row of {table}", lambda: arrival(table)) for table in tables) - since

    def longest_pause(self, tables, since):
        """Between two arrivals in one table, from `since` until rows written from now on have come."""
        self.seconds_until_flow(tables, time.monotonic())
        return max(later - earlier for table in tables
                   for (earlier, _), (later, _) in zip(self._arrivals[table], self._arrivals[table][1:])
                   if later > since)

    def _repeat(self, server, step):
        with server.connect() as db, db.cursor() as cursor:
            while not self._done.wait(BEAT_S):
                step(cursor)

    def _write(self, cursor):
        for table in PINGS:
            cursor.execute(f"UPDATE {table} SET at = {time.monotonic()}")

    def _read(self, cursor):
        cursor.execute(" UNION ALL ".join(f"SELECT '{table}', at FROM {table}" for table in PINGS))
        for table, written in cursor.fetchall():
            if written > self._newest[table]:
                self._newest[table] = written
                self._arrivals[table].append((time.monotonic(), written))


@contextmanager
def _busy_cluster(stage):
    """Gives the Cluster, with the default lease, and a Pulse. Afterwards the target must equal the source."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = stack.enter_context(Server(stage.flavor, source=True, options=big_options(stage.flavor)))
        target = stack.enter_context(stage.empty_target())
        etcd = stack.enter_context(Etcd(folder / "etcd")).start()
        cluster = stack.enter_context(Cluster(folder, etcd)).start(3)
        with ExitStack() as writers:
            for name in CHANGEFEEDS:
                config = {"filter": {"rules": [f"{name}.*"]}, **({} if name in PLAIN else SPREAD)}
                cluster.create(name, source, target, config=config)
                writers.enter_context(Load(source, database=name, writers=1))
            yield cluster, writers.enter_context(Pulse(source, target))
        for name in CHANGEFEEDS:
            cluster.catch_up(name)
        assert_equal(source, target)


def _settle(cluster, pulse):
    """Until every appliance maintains a changefeed and applies a table that the pulse watches."""
    def all_work():
        everyone = set(cluster.members)
        return set(map(cluster.maintainer, CHANGEFEEDS)) == everyone == set(cluster.tables("spread").values())

    cluster.wait_for_members()
    cluster.wait_until("all to have work", all_work)
    for table, member in zip(SPREAD_PINGS, cluster.members):  # balancing may have given one only the load's tables
        cluster.move_table("spread", table, member)
    pulse.seconds_until_flow(PINGS, time.monotonic())


def _figure(race, what, times, need):
    progress(race, what, ", ".join(f"{seconds:.2f} s" for seconds in times))
    return Figure(race, f"{max(times):.2f} s", note=f"{what}; the worst of {len(times)}, and must be under {need} s",
                  falls_short=max(times) >= need)


def _seconds_after_death(cluster, pulse, choose, end):
    _settle(cluster, pulse)
    victim, tables = choose(cluster)
    end(victim)
    seconds = pulse.seconds_until_flow(tables, time.monotonic())
    victim.kill()
    victim.start()
    return seconds


def _elected(cluster):
    return cluster.elected(), PINGS


def _maintainer(cluster):
    """Not the elected one; of the others, the spread changefeed's if that is among them."""
    return max(cluster.others(cluster.elected()), key=lambda member: member is cluster.maintainer("spread")), PINGS


def _deputy(cluster):
    return cluster.others(cluster.elected(), cluster.maintainer("spread"))[0], SPREAD_PINGS


VICTIMS = {"the elected one": _elected, "a maintainer": _maintainer, "a deputy": _deputy}
# A frozen one is like a machine that has lost power: its connections stay open, and so do its locks on the target.
ENDS = {"killed": Member.kill, "frozen": Member.freeze}


def _failover_times(stage, choose, end):
    """In a new cluster, since a deputy that keeps dying is given no tables for a while."""
    with _busy_cluster(stage) as (cluster, pulse):
        return [_seconds_after_death(cluster, pulse, choose, end) for _ in range(2)]


def failover(stage):
    """From the death of an appliance until all its tables get new rows again."""
    return [_figure("failover", f"{who}, {how}", _failover_times(stage, choose, end), FAILOVER_NEED_S)
            for who, choose in VICTIMS.items() for how, end in ENDS.items()]


def _pause_of_drain(cluster, pulse, member):
    _settle(cluster, pulse)
    began = time.monotonic()
    cluster.drain(member)
    seconds = pulse.longest_pause(PINGS, began)
    member.stop()
    member.start()
    return seconds


def _pause_of_move(cluster, pulse, table):
    onward = cluster.after(cluster.home("spread", table))
    began = time.monotonic()
    cluster.move_table("spread", table, onward)
    return pulse.longest_pause([table], began)


def move(stage):
    """The longest that a table goes without rows under `capture drain` and `changefeed move-table`."""
    with _busy_cluster(stage) as (cluster, pulse):
        drains = [_pause_of_drain(cluster, pulse, member) for member in cluster.members]
        _settle(cluster, pulse)
        moves = [_pause_of_move(cluster, pulse, table) for table in SPREAD_PINGS * len(cluster.members)]
    return [_figure("move", "drain", drains, MOVE_NEED_S), _figure("move", "move-table", moves, MOVE_NEED_S)]
