"""What the tests of the metrics, the diagnosis, top and the page share."""

import os
import re
import shutil
import signal
from contextlib import contextmanager

import pytest

_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def tool(name):
    """The path of a program that only these tests need."""
    path = shutil.which(name)
    if path is None and os.environ.get("CI") != "true":
        pytest.skip(f"{name} is missing; `make monitoring-tools` installs it")
    assert path, f"{name} is not installed"
    return path


def _unescape(value):
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], value)


class Metrics:
    """One scrape."""

    def __init__(self, service):
        response = service.request("GET", "/metrics")
        assert response.status == 200
        assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4")
        self.text = response.text
        lines = [_SAMPLE.fullmatch(line) for line in self.text.split("\n") if line and not line.startswith("#")]
        self.samples = [(line[1], {name: _unescape(value) for name, value in _LABEL.findall(line[2] or "")},
                         float(line[3])) for line in lines]

    def find(self, metric, **labels):
        """The labels and the value of each sample that has these labels."""
        return [(own, value) for name, own, value in self.samples if name == metric and labels.items() <= own.items()]

    def value(self, metric, **labels):
        ((_, value),) = self.find(metric, **labels)
        return value

    def tables(self):
        """The states that some table is in."""
        return {own["state"]: value for own, value in self.find("ticdc_scheduler_table_replication_state") if value}


def diagnosis(service, changefeed="test"):
    """With `text` for all its words."""
    (found,) = service.api("GET", f"/diagnosis?changefeed={changefeed}")["items"]
    return {**found, "text": "\n".join([found["summary"], *found["evidence"], found["next_step"]])}


def wait_for_verdict(service, verdict, words="", changefeed="test", seconds=20):
    last = {}

    def is_given():
        last.update(diagnosis(service, changefeed))
        return last["verdict"] == verdict and words in last["text"]

    try:
        service.wait_until(f"the verdict {verdict} with {words!r}", is_given, seconds)
    except AssertionError as failure:
        raise AssertionError(f"{failure}; the last was {last}") from None
    return last


def follow(service, source, sink, *tables, changefeed="test"):
    """Makes a changefeed and tables in the database d, each with one row, and waits until the sink has them."""
    service.create(changefeed, source, sink)
    source.sql("CREATE DATABASE d", "USE d",
               *(f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB)" for table in tables),
               *(f"INSERT INTO {table} VALUES ()" for table in tables))
    service.catch_up(changefeed)


def write(source, table, rows=1):
    """Rows of 1 KiB, 64 to a transaction."""
    source.sql(*(f"INSERT INTO d.{table} (body) VALUES " + ", ".join(["(RANDOM_BYTES(1024))"] * min(rows - done, 64))
                 for done in range(0, rows, 64)))


@contextmanager
def locked(target, *tables):
    with target.connect() as locker:
        locker.query("LOCK TABLES " + ", ".join(f"d.{table} READ" for table in tables))
        yield


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
