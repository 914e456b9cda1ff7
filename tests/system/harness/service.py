"""Drives `ringfeed serve` from outside, over its API."""

import json
from http.client import HTTPConnection

from .appliance import has_reached
from .server import Server, free_port
from .supervised import FolderConnection, Supervised, ringfeed


class ApiError(AssertionError):
    def __init__(self, status, body):
        super().__init__(f"HTTP {status}: {body}")
        self.status = status
        self.code = body["error_code"]
        self.message = body["error_msg"]


def _uri(server):
    return server.uri if isinstance(server, Server) else server


def _source_fields(source):
    if isinstance(source, dict):
        return {"sources": [{"id": name, "source_uri": _uri(server)} for name, server in source.items()]}
    return {"source_uri": _uri(source)}


class Service(Supervised):
    """One `ringfeed serve` and its data folder, on a free port of loopback.

    With `is_trusted` set, it is called through the data folder, as an order that uses the service's files must be.
    """

    def __init__(self, folder, *, flags=(), env=None):
        super().__init__(folder, flags, env)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.is_trusted = False
        self._sources = {}

    def start(self, *flags):
        """Returns once it answers; `flags` hold for this start only."""
        self._spawn("serve", *(["--addr", self.address] if self.address else []), *self.flags, *flags)
        self.wait_until("the API to answer", self.status)
        return self

    def request(self, method, path, body=None, headers=None):
        """Returns the HTTPResponse, with its body as `text`. A dict or list is sent as JSON."""
        connection = (FolderConnection(self.data_dir, timeout=60) if self.is_trusted
                      else HTTPConnection("127.0.0.1", self.port, timeout=60))
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, (dict, list)) else body,
                               headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def api(self, method, path, body=None):
        """Calls a route under /api/v2 and returns its JSON, or raises ApiError."""
        response = self.request(method, "/api/v2" + path, body)
        if response.status != 200:
            raise ApiError(response.status, json.loads(response.text))
        return json.loads(response.text)

    def cli(self, *arguments):
        """Runs `ringfeed changefeed ...` against it."""
        way = ["--data-dir", self.data_dir] if self.is_trusted else ["--server", self.url]
        return ringfeed("changefeed", *arguments, *way, env=self.env)

    def create(self, changefeed, source, sink, *, mode="incremental", config=None, **fields):
        """`source` and `sink` are each a Server or a URI, and `config` is a replica_config. Returns the Info.

        `source` may also be a dict of those by id.
        """
        info = self.api("POST", "/changefeeds", {"changefeed_id": changefeed, **_source_fields(source), "mode": mode,
                                                 "sink_uri": _uri(sink), "replica_config": config, **fields})
        self._sources[info["id"]] = source
        return info

    def query(self, changefeed):
        return self.api("GET", f"/changefeeds/{changefeed}")

    def list(self, state="all"):
        """The states by id."""
        return {item["id"]: item["state"] for item in self.api("GET", f"/changefeeds?state={state}")["items"]}

    def update(self, changefeed, *, config=None, **fields):
        return self.api("PUT", f"/changefeeds/{changefeed}", {"replica_config": config, **fields})

    def pause(self, changefeed):
        return self.api("POST", f"/changefeeds/{changefeed}/pause")

    def resume(self, changefeed, **fields):
        return self.api("POST", f"/changefeeds/{changefeed}/resume", fields)

    def remove(self, changefeed):
        return self.api("DELETE", f"/changefeeds/{changefeed}")

    def skip(self, changefeed, **fields):
        return self.api("POST", f"/changefeeds/{changefeed}/skip", fields)

    def replace(self, changefeed, *statements):
        return self.api("POST", f"/changefeeds/{changefeed}/replace", {"statements": statements})

    def feed(self, changefeed):
        """Its part of `ringfeed status`: rows, ddls, lag_ms, copy, memory and more."""
        return {feed["id"]: feed for feed in self.api("GET", "/appliance")["changefeeds"]}[changefeed]

    def wait_for_state(self, changefeed, state, seconds=60):
        """Returns the Info."""
        return self.wait_until(f"{changefeed} to be {state}",
                               lambda: (info := self.query(changefeed))["state"] == state and info, seconds)

    def catch_up(self, changefeed, source=None, seconds=60):
        """Returns once its sink has all that the source has now, any copy included."""
        source = source or self._sources[changefeed]
        for source_id, server in source.items() if isinstance(source, dict) else [(None, source)]:
            self._reach(changefeed, source_id, server.position(), seconds)

    def has_reached(self, changefeed, source_id, end):
        feed = self.feed(changefeed)
        if source_id is not None:
            (feed,) = (leg for leg in feed["sources"] if leg["id"] == source_id)
        assert feed["state"] != "failed", feed["error"]
        return feed["state"] != "starting" and has_reached(feed, end)

    def _reach(self, changefeed, source_id, end, seconds):
        self.wait_until(f"{changefeed} to reach {end}", lambda: self.has_reached(changefeed, source_id, end), seconds)
