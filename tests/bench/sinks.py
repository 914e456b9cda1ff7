"""The binlog of bulk and oltp into each sink and protocol. ringfeed's time includes its start and its exit."""

import os
import subprocess
import tempfile

from canal import print_to
from catch_up import figure_of, seconds_of, show_rate, write_oltp
from harness import program
from harness.s3 import S3Server, minio_program
from kafka_cluster import Cluster
from registry import Registry
from report import progress
from stage import client_flags, new_appliance
from storage_reader import Folder, data_keys
from usage import cpu_seconds, watch_catch_up

MESSAGE_FORMATS = {
    "canal-json": "canal-json",
    "debezium": "debezium",
    "debezium, no schema": "debezium&debezium-disable-schema=true",
    "open-protocol": "open-protocol",
    "avro": "avro",
}
FILE_FORMATS = ("canal-json", "csv")
TOPIC_PER_TABLE = '[[sink.dispatchers]]\nmatcher = ["*.*"]\ntopic = "{schema}_{table}"\n'


def _changes(stage):
    return stage.rows + write_oltp(stage, for_targets=False)


def _printer_rates(race, stage):
    """The server's binlog printer, reading from the server as ringfeed does, and straight from its files."""
    name = "mysqlbinlog" if stage.flavor == "mysql" else "mariadb-binlog"
    source = stage.source
    folder = os.path.dirname(source.value("SELECT @@log_bin_basename"))
    files = [f"{folder}/{file}" for file, *_ in source.sql("SHOW BINARY LOGS") if file >= stage.origin.file]
    ways = {f"{name}, remote": [*client_flags(source), "--read-from-remote-server", "--to-last-log", stage.origin.file],
            f"{name}, local": ["--no-defaults", *files]}
    rates = {}
    for way, arguments in ways.items():
        command = [program(stage.flavor, name), *arguments, "--verbose", "--base64-output=decode-rows"]
        with tempfile.TemporaryFile() as output:
            seconds = seconds_of(lambda: subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL, check=True))
        rates[way] = show_rate(race, way, _changes(stage), seconds)
    return rates


def _race(race, stage, appliance, peer_rates=None):
    os.sync()  # What the last runner has left in the page cache is not this one's to write.
    cpu_before = cpu_seconds(stage.source.process.pid)
    usage = watch_catch_up(appliance)
    source_cpu = cpu_seconds(stage.source.process.pid) - cpu_before
    return figure_of(race, _changes(stage), usage, peer_rates, {"source": source_cpu})


def _check_count(stage, rows):
    """A statement of sysbench may find that another thread has just deleted its row."""
    if not 0.98 * _changes(stage) <= rows <= _changes(stage):
        raise RuntimeError(f"{rows} rows were written for {_changes(stage)} changes")


def _into_files(race, stage, place, protocol, peer_rates=None):
    with new_appliance(stage.source, place.uri(protocol=protocol), start_at=stage.origin) as appliance:
        figure = _race(race, stage, appliance, peer_rates)
    _check_count(stage, sum(place.read(key).count(b"\n") for key in data_keys(place)))
    return figure


def _folder_figures(stage, printer_rates):
    for protocol in FILE_FORMATS:
        with tempfile.TemporaryDirectory() as path:
            peer_rates = printer_rates if protocol == "canal-json" else None
            yield _into_files(f"file {protocol}", stage, Folder(path), protocol, peer_rates)


def _bucket_figures(stage):
    if minio_program() is None:
        progress("s3", "left out", "`make s3` installs its server")
        return
    with S3Server() as server:
        for protocol in FILE_FORMATS:
            yield _into_files(f"s3 {protocol}", stage, server.new_bucket(), protocol)


def _message_formats(registry):
    for name, parameters in MESSAGE_FORMATS.items():
        yield name, parameters + (registry.parameter() if name == "avro" else "")


def _stdout_figures(stage, registry):
    for name, parameters in _message_formats(registry):
        with new_appliance(stage.source, f"stdout://?protocol={parameters}", start_at=stage.origin) as appliance:
            yield _race(f"stdout {name}", stage, print_to(appliance, os.devnull))


def _kafka_figures(stage, registry):
    for name, parameters in _message_formats(registry):
        with Cluster(broker_count=1) as cluster:
            uri = f"kafka://{cluster.brokers}/bench?protocol={parameters}"
            with new_appliance(stage.source, uri, start_at=stage.origin, config=TOPIC_PER_TABLE) as appliance:
                yield _race(f"kafka {name}", stage, appliance)


def decode(stage):
    """The binlog of bulk and oltp as text in a file: canal-json against the server's binlog printer."""
    _changes(stage)
    peer_rates = _printer_rates("decode", stage)
    with new_appliance(stage.source, "stdout://?protocol=canal-json", start_at=stage.origin) as appliance:
        figure = _race("decode", stage, print_to(appliance, appliance.folder / "output"), peer_rates)
        with open(appliance.folder / "output", "rb") as lines:
            _check_count(stage, sum(b'"isDdl":false' in line for line in lines))
    return [figure]


def sinks(stage):
    """The same binlog in each protocol: to files, to MinIO, to /dev/null by stdout, and to Kafka's mock cluster."""
    _changes(stage)
    yield from _folder_figures(stage, _printer_rates("file", stage))
    yield from _bucket_figures(stage)
    with Registry() as registry:
        yield from _stdout_figures(stage, registry)
        yield from _kafka_figures(stage, registry)
