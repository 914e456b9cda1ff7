"""Several `ringfeed serve` that share an etcd."""

import os
import signal
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlencode

from .service import ApiError, Service
from .supervised import ringfeed
from .waiting import wait_for

SPREAD = {"scheduler": {"enable_table_across_nodes": True}}


class Member(Service):
    """One appliance of a cluster. Its id is known from its first start on."""

    def __init__(self, folder, **arguments):
        super().__init__(folder, **arguments)
        self.id = None
        self.is_frozen = False
        self.is_cut_off = False

    def __repr__(self):
        return self.folder.name

    def start(self, *flags):
        """Returns once it answers, which may be before it has joined."""
        self.is_frozen = False
        super().start(*flags)
        self.id = self.api("GET", "/status")["id"]
        return self

    def freeze(self):
        """Stops all its processes. Their connections stay open."""
        self.is_frozen = True
        os.killpg(self.process.pid, signal.SIGSTOP)

    def wake(self):
        os.killpg(self.process.pid, signal.SIGCONT)
        self.is_frozen = False

    @property
    def is_well(self):
        """Whether the test has left it able to work."""
        return self.running and not self.is_frozen and not self.is_cut_off


class Cluster:
    """Its questions go to any member that is well, and wait out the time in which the cluster has no answer."""

    def __init__(self, folder, etcd, *, lease=None, flags=(), env=None):
        self.folder = Path(folder)
        self.etcd = etcd
        self.members = []
        self._flags = [*etcd.flags, *(["--lease", f"{lease}s"] if lease else []), *flags]
        self._env = env
        self._sources = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()

    def new_member(self, *flags):
        """Not yet started."""
        self.members.append(self._make_member(self.folder / f"member{len(self.members)}", [*self._flags, *flags]))
        return self.members[-1]

    def add(self, *flags):
        """Starts one more, and returns it once it has joined."""
        member = self.new_member(*flags).start()
        self.wait_for_members()
        return member

    def start(self, count):
        for _ in range(count):
            self.new_member().start()
        if count:
            self.wait_for_members()
        return self

    @property
    def well(self):
        return [member for member in self.members if member.is_well]

    def any(self):
        return self.well[0]

    def others(self, *members):
        return [member for member in self.well if member not in members]

    def after(self, member):
        """The next in a ring of all members."""
        return self.members[(self.members.index(member) + 1) % len(self.members)]

    def wait_until(self, what, holds, seconds=60):
        """As wait_for, but a member's refusal to answer counts as not yet."""
        refusals = []

        def holds_if_answered():
            try:
                return holds()
            except (OSError, HTTPException, ApiError) as refusal:
                if isinstance(refusal, ApiError) and refusal.status < 500:
                    raise
                refusals.append(refusal)
                return None

        try:
            return wait_for(what, holds_if_answered, seconds)
        except AssertionError as failure:
            raise failure from (refusals[-1] if refusals else None)

    def wait_for_members(self, seconds=60):
        """Until each that is well lists exactly those that are, and one of them as elected."""
        def is_agreed(member):
            listed = member.api("GET", "/captures")["items"]
            return ({item["id"] for item in listed} == {other.id for other in self.well}
                    and sum(item["is_owner"] for item in listed) == 1)

        self.wait_until(f"the cluster to be {self.well}", lambda: all(map(is_agreed, self.well)), seconds)

    def elected(self, seconds=60):
        """Waits until one that is well is the coordinator."""
        def find():
            ids = [item["id"] for item in self.any().api("GET", "/captures")["items"] if item["is_owner"]]
            return next((member for member in self.well if member.id in ids), None)

        return self.wait_until("an elected coordinator", find, seconds)

    def maintainer(self, changefeed, seconds=60):
        """Waits until one that is well has been given the changefeed."""
        def find():
            address = self.any().query(changefeed).get("maintainer_addr")
            return next((member for member in self.well if member.address == address), None)

        return self.wait_until(f"a maintainer of {changefeed}", find, seconds)

    def tables(self, changefeed):
        """The member that applies each of a spread changefeed's tables, by "db.table", unless it is moving."""
        answer = self.wait_until("the tables", lambda: self.any().api("GET", f"/changefeeds/{changefeed}/tables"))
        by_id = {member.id: member for member in self.members}
        return {item["table"].replace("`", ""): by_id[item["node_id"]]
                for item in answer["items"] if item["state"] == "replicating"}

    def home(self, changefeed, table):
        return self.wait_until(f"{table} to replicate", lambda: self.tables(changefeed).get(table))

    def move_table(self, changefeed, table, member):
        """Returns once it replicates there."""
        query = urlencode({"table": table, "targetNodeID": member.id})
        self.wait_until(f"{table} to move to {member}",
                        lambda: self.any().api("POST", f"/changefeeds/{changefeed}/move_table?{query}"))

    def drain(self, member):
        """Returns once it has no work. Others may still read its store."""
        def is_empty():
            capture = self.any().api("GET", f"/captures/{member.id}")
            return capture["is_draining"] and capture["changefeed_count"] == capture.get("deputy_table_count") == 0

        done = ringfeed("capture", "drain", "--capture-id", member.id, "--no-wait", "--data-dir", self.any().data_dir)
        assert done.returncode == 0, done.stderr
        self.wait_until(f"{member} to have no work", is_empty)

    def create(self, changefeed, source, sink, **arguments):
        """As Service.create; `config=SPREAD` spreads its tables."""
        self._sources[changefeed] = source
        return self.any().create(changefeed, source, sink, **arguments)

    def catch_up(self, changefeed, source=None, seconds=60):
        """As Service.catch_up, wherever the changefeed is or goes."""
        source = source or self._sources[changefeed]
        for source_id, server in source.items() if isinstance(source, dict) else [(None, source)]:
            self.reach(changefeed, server.position(), source_id, seconds)

    def reach(self, changefeed, end, source_id=None, seconds=60):
        def is_there():
            with suppress(LookupError):  # it has just moved
                return self.maintainer(changefeed, seconds).has_reached(changefeed, source_id, end)
            return False

        self.wait_until(f"{changefeed} to reach {end}", is_there, seconds)

    def log_ends(self, characters=4000):
        return "\n".join(f"{member.folder}/log ends with:\n{member.log[-characters:]}" for member in self.members)

    def _make_member(self, folder, flags):
        return Member(folder, flags=flags, env=self._env)
