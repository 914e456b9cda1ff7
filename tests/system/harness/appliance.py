"""Drives `ringfeed run` from outside."""

from urllib.parse import urlencode

from .server import STREAM_USER, Position, Server
from .supervised import Supervised


def _uri(uri, parameters):
    return f"{uri}?{urlencode(parameters, safe='/')}" if parameters else uri


def has_reached(progress, end):
    """`progress` is a changefeed's part of the status, or one of its sources'."""
    mark = progress.get("checkpoint")
    if mark is None or progress["copy"]:
        return False
    return (int(mark["tso"]) if "tso" in mark else Position(mark["file"], mark["offset"])) >= end


class Appliance(Supervised):
    """One `ringfeed run` and its data folder. `source` and `sink` are each a Server or a URI.

    The mode is incremental, from `start_at`: a Position, a GTID set, None for no --start-at, or by default where
    the source's binlog ends at the time of this call. Other modes get no --start-at and an account with all rights.
    `config` is the text of a --config file. The attributes may be changed between starts.
    """

    def __init__(self, source, sink, folder, *, mode="incremental", start_at="now", flags=(), env=None,
                 source_parameters=None, sink_parameters=None, changefeed="test", config=None):
        super().__init__(folder, flags, env)
        if start_at == "now":
            start_at = source.position() if mode == "incremental" and isinstance(source, Server) else None
        self.source = source
        if isinstance(source, Server):
            source = source.uri_for(STREAM_USER) if mode == "incremental" else source.uri
        self.source_uri = _uri(source, source_parameters)
        self.sink_uri = _uri(sink.uri if isinstance(sink, Server) else sink, sink_parameters)
        self.mode = mode
        self.start_at = start_at
        self.changefeed = changefeed
        self.config = config

    def start(self, *flags):
        """Starts it without waiting; `flags` hold for this start only."""
        self._spawn("run", *self._definition_flags(), *self.flags, *flags)
        return self

    def catch_up(self, seconds=120):
        """Returns once the sink has all that the source has now, any copy included.

        A stopped appliance runs only for that long.
        """
        if self.process and self.process.returncode is None:
            end = self._end()
            self.wait_until(f"the checkpoint to reach {end}", lambda: self._has_reached(end), seconds)
        else:
            self.start("--until-caught-up")
            self._expect_success(seconds)

    def expect_failure(self, seconds=60):
        """Runs it, unless it runs already, until it fails; returns that run's log."""
        if not (self.process and self.process.returncode is None):
            self.start("--until-caught-up")
        code = self.wait(seconds)
        assert code > 0, f"exit status {code}:\n{self.last_log}"
        return self.last_log

    def wait_until_normal(self):
        self.wait_until("the changefeed to be normal", lambda: self.feed().get("state") == "normal")
        return self

    def feed(self):
        """The changefeed's part of the status; empty while nothing answers."""
        status = self.status()
        return status["changefeeds"][0] if status else {}

    def memory(self):
        return self.wait_until("the status", self.feed)["memory"]

    def checkpoint(self):
        mark = self.feed().get("checkpoint")
        return Position(mark["file"], mark["offset"]) if mark else None

    def _definition_flags(self):
        return ["--source", self.source_uri, "--sink-uri", self.sink_uri, "--changefeed-id", self.changefeed,
                "--mode", self.mode, *(["--start-at", self.start_at] if self.start_at is not None else []),
                *self._config_flags()]

    def _end(self):
        return self.source.position()

    def _config_flags(self):
        if self.config is None:
            return []
        path = self.folder / "config"
        path.write_text(self.config)
        return ["--config", path]

    def _has_reached(self, end):
        return has_reached(self.feed(), end)
