"""Reads Debezium's JSON as a consumer would, and rebuilds the tables from it."""

import json
import struct
from base64 import b64decode
from datetime import datetime, timedelta
from decimal import Decimal

import rebuilding
from rebuilding import Change

URI = "stdout://?protocol=debezium"
_PLAIN_TYPES = {"boolean": bool, "string": str, "float": Decimal, "double": Decimal}
_MICROSECOND = timedelta(microseconds=1)


def _convert(schema, value):
    """Holds a value to its schema, as Kafka Connect's JsonConverter does."""
    kind = schema["type"]
    if value is None:
        assert schema["optional"], schema
        return None
    if kind == "struct":
        fields = {field["field"]: field for field in schema["fields"]}
        assert all(field["optional"] or name in value for name, field in fields.items())
        return {name: _convert(fields[name], member) for name, member in value.items()}
    if kind == "array":
        return [_convert(schema["items"], item) for item in value]
    if schema.get("name") == "org.apache.kafka.connect.data.Decimal":
        digits = int.from_bytes(b64decode(value, validate=True), "big", signed=True)
        return Decimal(f"{digits}e-{schema['parameters']['scale']}")
    if kind == "bytes":
        return b64decode(value, validate=True)
    if kind.startswith("int"):
        assert type(value) is int and -2 ** (int(kind[3:]) - 1) <= value < 2 ** (int(kind[3:]) - 1), (schema, value)
    else:
        assert type(value) is _PLAIN_TYPES[kind] or (kind, type(value)) == ("float", int), (schema, value)
    return value


def payload(data):
    """Of a key or a value. Numbers with a fraction are Decimals."""
    message = json.loads(data, parse_float=Decimal)
    return _convert(message["schema"], message["payload"]) if "schema" in message else message["payload"]


def _change(key, value):
    names = value["source"]["db"], value["source"]["table"]
    if "ddl" in value:
        empties = value["ddl"].upper().startswith(("TRUNCATE", "DROP TABLE"))
        return Change(*names) if empties else None
    return None if value["op"] == "m" else Change(*names, key, value.get("before"), value["after"])


def changes(records):
    """`records` are Kafka's keys and values: bytes, or None."""
    found = (_change(payload(key) if key else None, payload(value)) for key, value in records if value)
    return [change for change in found if change]


def printed_changes(values, keys):
    """Standard output has no keys, so `keys` gives the key's columns for each table that has one."""
    def key_of(value):
        row, names = value.get("after") or value.get("before"), keys.get(value["source"]["table"])
        return {name: row[name] for name in names} if row and names else None

    return [change for value in values if (change := _change(key_of(value), value))]


def _bytes(value):
    return b64decode(value, validate=True) if isinstance(value, str) else value


def _read(column, value):
    if column.kind == "bit":
        return int(value) if isinstance(value, bool) else int.from_bytes(_bytes(value), "little")
    if column.kind in rebuilding.GEOMETRIES:
        return struct.pack("<i", value["srid"] or 0) + _bytes(value["wkb"])
    if column.kind == "vector":
        return struct.pack(f"<{len(value)}f", *value)
    if rebuilding.is_number(column):
        return rebuilding.comparable_number(column, value)
    return _bytes(value) if column.is_binary else value


def _since_1970(column, text):
    try:
        time = datetime.fromisoformat(text) - datetime(1970, 1, 1)
    except ValueError:
        return None if column.is_nullable else 0
    if column.kind == "date":
        return time.days
    return time // _MICROSECOND // (1000 if column.fraction_digits <= 3 else 1)


def _expect(column, text):
    if column.kind in ("date", "datetime"):
        return _since_1970(column, text)
    if column.kind == "timestamp":
        return "1970-01-01T00:00:00Z" if text.startswith("0000") else text.replace(" ", "T") + "Z"
    if column.kind == "time":
        hours, minutes, seconds = map(Decimal, text.removeprefix("-").split(":"))
        return int((hours * 3600 + minutes * 60 + seconds) * 10 ** 6) * (-1 if text.startswith("-") else 1)
    return text


def assert_rebuilds(found, source, database, names=None):
    rebuilding.assert_rebuilds(found, source, database, names, read=_read, expect=_expect)
