"""What the tests of a TiDB source share."""

from canal import URI, print_to
from sight import Metrics

from .judge import assert_copied, printed_changes

WATERMARKED = URI + "&enable-tidb-extension=true"


def notes(*ids, note="first"):
    """Rows for a table with the default columns."""
    return [{"id": number, "note": note} for number in ids]


def key_of(table, number):
    return table.row_key({"id": number})


class Follower:
    """One changefeed of a running service. `query` ends the source's URI."""

    def __init__(self, service, tidb, sink, name="test", query="", **fields):
        self.service = service
        self.tidb = tidb
        self.sink = sink
        self.name = name
        service.create(name, tidb.uri + query, sink, **fields)

    def catch_up(self):
        self.service.catch_up(self.name, self.tidb, seconds=30)
        return self

    def assert_equal(self):
        self.catch_up()
        assert_copied(self.tidb, self.sink)

    def checkpoint(self):
        return int(self.service.feed(self.name)["checkpoint"]["tso"])

    def metric(self, name, **labels):
        return Metrics(self.service).value(name, changefeed=self.name, **labels)

    def wait_for_metric(self, name, holds, **labels):
        self.wait_until(f"another {name} {labels}", lambda: holds(self.metric(name, **labels)))

    def wait_until(self, what, holds):
        return self.service.wait_until(what, holds, 30)

    def wait_for_failure(self):
        """Returns the error's text."""
        self.service.wait_for_state(self.name, "failed", 30)
        return str(self.service.feed(self.name)["error"])


class Printing(Follower):
    """Starts the service too, with its standard output in a file."""

    def __init__(self, service, tidb, **fields):
        self._path = service.folder / "output"
        super().__init__(print_to(service, self._path).start(), tidb, WATERMARKED, "printed", **fields)

    def changes(self):
        self.catch_up()
        return printed_changes(self._path.read_bytes().rpartition(b"\n")[0])


def wait_for_subscription(follower, state):
    follower.wait_until(f"{follower.name}'s subscription to be {state}", lambda: Metrics(follower.service).find(
        "ringfeed_subscription_info", changefeed=follower.name, state=state))


def anchor(service, tidb, table, config):
    """Leaves a paused changefeed on the subscription with this scope, so that it keeps what later ones start from."""
    feeds = len(tidb.feeds_of(table))
    follower = Follower(service, tidb, "blackhole://", "anchor", config=config)
    wait_for_subscription(follower, "exact")
    follower.catch_up().wait_until("equal subscriptions to join", lambda: len(tidb.feeds_of(table)) == feeds)
    service.pause("anchor")
