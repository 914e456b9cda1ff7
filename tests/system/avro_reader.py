"""Reads Avro in Confluent's frames with Apache's own library, and rebuilds the tables from it."""

import functools
import io
import json
import struct
from base64 import b64decode
from decimal import localcontext

import avro.io
import avro.schema
import rebuilding
from rebuilding import Change

URI = "stdout://?protocol=avro"
_RECORD, _DDL, _WATERMARK, _DELETE = range(4)
_DROP_TABLE, _TRUNCATE_TABLE = 4, 11
_parse = functools.cache(avro.schema.parse)


def printed_records(output):
    """The keys and values that standard output has in base64."""
    lines = map(json.loads, output.decode().splitlines())
    return [tuple(line[part] and b64decode(line[part], validate=True) for part in ("key", "value")) for line in lines]


def decode(registry, data):
    """The schema and the record, whose members have the names of their columns."""
    frame, schema_id = struct.unpack_from(">BI", data)
    assert frame == _RECORD
    schema, body = _parse(registry.schemas[schema_id]), io.BytesIO(data[5:])
    with localcontext(prec=80):
        record = avro.io.DatumReader(schema).read(avro.io.BinaryDecoder(body))
    assert body.read() == b""
    return schema, {field.doc or field.name: record[field.name] for field in schema.fields}


def _change(registry, key_data, value_data):
    frame = value_data[0] if value_data else _DELETE
    if frame == _WATERMARK:
        return None
    if frame == _DDL:
        ddl = json.loads(value_data[1:])
        return Change(ddl["schema"], ddl["table"]) if ddl["type"] in (_DROP_TABLE, _TRUNCATE_TABLE) else None
    key_schema, key = decode(registry, key_data) if key_data else (None, None)
    schema, value = (key_schema, None) if frame == _DELETE else decode(registry, value_data)
    names = schema.namespace.removeprefix("default."), schema.name
    if value is None:
        return Change(*names, key)
    row = {name: member for name, member in value.items() if not name.startswith(("_tidb_", "_ticdc_"))}
    return Change(*names, key, value.get("_ticdc_before"), None if value.get("_tidb_op") == "d" else row)


def changes(registry, records):
    """`records` are Kafka's keys and values: bytes, or None."""
    return [change for key, value in records if (change := _change(registry, key, value))]


def _read(column, value):
    if column.kind == "bit":
        return int.from_bytes(value, "big")
    if column.kind == "vector":
        return b"".join(struct.pack("<f", element) for element in json.loads(value))
    return rebuilding.comparable_number(column, value) if rebuilding.is_number(column) else value


def assert_rebuilds(found, source, database, names=None):
    rebuilding.assert_rebuilds(found, source, database, names, read=_read)
