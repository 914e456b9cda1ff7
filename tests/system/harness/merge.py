"""Drives `ringfeed run` with several sources."""

from .appliance import Appliance, has_reached
from .server import PASSWORD, USER, Server


def _account(server):
    return f"{{host: 127.0.0.1, port: {server.port}, user: {USER}, password: {PASSWORD}}}"


def task_flags(folder, task, sources, target):
    """Writes DM's files, and returns the flags that name them. In `task`, {target} stands for that account."""
    (folder / "task.yaml").write_text(task.replace("{target}", _account(target)))
    flags = ["--task", folder / "task.yaml"]
    for source_id, server in sources.items():
        path = folder / f"source-{source_id}.yaml"
        path.write_text(f"source-id: {source_id}\nfrom: {_account(server)}\n")
        flags += ["--source-config", path]
    return flags


class Merge(Appliance):
    """`sources` is a dict of Servers by id, each read with an account that has all rights.

    `start_at` is a dict by id. With `task`, the text of DM's task file, that file alone defines the changefeed.
    """

    def __init__(self, sources, sink, folder, *, mode="incremental", start_at="now", task=None, **arguments):
        if start_at == "now":
            start_at = {name: server.position() for name, server in sources.items()} if mode == "incremental" else {}
        super().__init__("", sink, folder, mode=mode, start_at=start_at or {}, **arguments)
        self.sources = dict(sources)
        self.target = sink if isinstance(sink, Server) else None
        self.task = task

    def source_feeds(self):
        """Each source's part of the status, by id; empty while nothing answers."""
        return {source["id"]: source for source in self.feed().get("sources", [])}

    def _definition_flags(self):
        if self.task is not None:
            return task_flags(self.folder, self.task, self.sources, self.target)
        flags = ["--sink-uri", self.sink_uri, "--changefeed-id", self.changefeed, "--mode", self.mode]
        for name, server in self.sources.items():
            flags += ["--source", f"{name}={server.uri}"]
            flags += ["--start-at", f"{name}={self.start_at[name]}"] if name in self.start_at else []
        return [*flags, *self._config_flags()]

    def _end(self):
        return {name: server.position() for name, server in self.sources.items()}

    def _has_reached(self, end):
        feeds = self.source_feeds()
        return all(has_reached(feeds.get(name, {}), position) for name, position in end.items())
