"""TiDB's binary JSON."""

import struct

from .encoding import varint

_OBJECT, _ARRAY, _LITERAL, _INT, _UNSIGNED, _DOUBLE, _STRING = 1, 3, 4, 9, 10, 11, 12


def _container(keys, values):
    at = 8 + 6 * len(keys) + 5 * len(values)
    entries, tail = b"", b""
    for key in keys:
        entries += struct.pack("<IH", at + len(tail), len(key))
        tail += key
    for value in map(encode, values):
        if value[0] == _LITERAL:
            entries += value.ljust(5, b"\0")
        else:
            entries += struct.pack("<BI", value[0], at + len(tail))
            tail += value[1:]
    return struct.pack("<II", len(values), at + len(tail)) + entries + tail


def encode(value):
    """The type byte and the body."""
    if value is None or isinstance(value, bool):
        return bytes([_LITERAL, {None: 0, True: 1, False: 2}[value]])
    if isinstance(value, int):
        return struct.pack("<Bq", _INT, value) if value < 1 << 63 else struct.pack("<BQ", _UNSIGNED, value)
    if isinstance(value, float):
        return struct.pack("<Bd", _DOUBLE, value)
    if isinstance(value, str):
        return bytes([_STRING]) + varint(len(value.encode())) + value.encode()
    if isinstance(value, list):
        return bytes([_ARRAY]) + _container([], value)
    keys = sorted(key.encode() for key in value)
    return bytes([_OBJECT]) + _container(keys, [value[key.decode()] for key in keys])
