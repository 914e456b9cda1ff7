"""Reads TiCDC's open protocol as a consumer would, and rebuilds the tables from it."""

import codecs
import json
import struct
from base64 import b64decode
from decimal import Decimal

import rebuilding
from rebuilding import Change

ROW, DDL, WATERMARK = 1, 2, 3
_DROP_TABLE, _TRUNCATE_TABLE = 4, 11
_STRINGS, _BLOBS = (15, 254), range(249, 253)
_BINARY_FLAG = 1


def _pieces(data):
    while data:
        (size,) = struct.unpack_from(">Q", data)
        assert len(data) >= 8 + size
        yield data[8:8 + size]
        data = data[8 + size:]


def events(key, value, decompress=bytes):
    """The keys and values in one of Kafka's messages."""
    assert key[:8] == struct.pack(">Q", 1)
    return [(json.loads(inner_key), json.loads(decompress(inner), parse_float=Decimal) if inner else None)
            for inner_key, inner in zip(_pieces(key[8:]), _pieces(value), strict=True)]


def all_events(messages):
    return [event for message in messages for event in events(message.key, message.value)]


def _value(column):
    value, is_binary = column["v"], column["f"] & _BINARY_FLAG
    if value is not None and column["t"] in _BLOBS:
        data = b64decode(value, validate=True)
        return data if is_binary else data.decode()
    if value is not None and column["t"] in _STRINGS and is_binary:
        return codecs.escape_decode(value)[0]
    return value


def row(image):
    return image and {name: _value(column) for name, column in image.items()}


def _change(key, value):
    if key["t"] == DDL and value["t"] in (_DROP_TABLE, _TRUNCATE_TABLE):
        return Change(key["scm"], key["tbl"])
    if key["t"] != ROW:
        return None
    handle = {name: column for name, column in (value.get("u") or value["d"]).items() if column.get("h")}
    before = value.get("p") or value.get("d")
    return Change(key["scm"], key["tbl"], row(handle) or None, row(before), row(value.get("u")))


def _read(column, value):
    return rebuilding.comparable_number(column, value) if rebuilding.is_number(column) else value


def assert_rebuilds(found, source, database, names=None):
    changes = [change for event in found if (change := _change(*event))]
    rebuilding.assert_rebuilds(changes, source, database, names, read=_read)
