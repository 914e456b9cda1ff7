"""Runs ringfeed with standard output in a file, and reads that in the protocol's own way."""

import avro_reader
import canal
import debezium


class Printer:
    """`options` go into the sink's URI, and `arguments` to the Appliance."""

    uri: str

    def __init__(self, new_appliance, source, options="", **arguments):
        self.source = source
        self.appliance = new_appliance(source, self.uri + options, **arguments)
        self._path = self.appliance.folder / "output"
        canal.print_to(self.appliance, self._path)

    def output(self):
        self.appliance.catch_up()
        return self._path.read_bytes()


class CanalPrinter(Printer):
    uri = canal.URI

    def assert_rebuilds(self, database, names=None, keys=None):
        messages = canal.parse(self.output())
        canal.assert_rebuilds([m for m in messages if not names or m["table"] in names], self.source, database, names)
        return messages


class DebeziumPrinter(Printer):
    uri = debezium.URI

    def payloads(self):
        return [debezium.payload(line) for line in self.output().decode().splitlines()]

    def assert_rebuilds(self, database, names=None, keys=None):
        values = [value for value in self.payloads() if not names or value["source"]["table"] in names]
        debezium.assert_rebuilds(debezium.printed_changes(values, keys or {}), self.source, database, names)


class AvroPrinter(Printer):
    uri = avro_reader.URI

    def __init__(self, new_appliance, source, registry, options="", **arguments):
        super().__init__(new_appliance, source, registry.parameter() + options, **arguments)
        self.registry = registry

    def records(self):
        return avro_reader.printed_records(self.output())

    def assert_rebuilds(self, database, names=None, keys=None):
        found = [c for c in avro_reader.changes(self.registry, self.records()) if not names or c.table in names]
        avro_reader.assert_rebuilds(found, self.source, database, names)
