"""TiDB's keys, datums and row formats."""

import struct
from itertools import accumulate

_DECIMAL_GROUP_BYTES = (0, 1, 1, 2, 2, 3, 3, 4, 4, 4)


def comparable(raw):
    """The form in which PD and the feed's requests hold keys."""
    groups = (raw[at:at + 8] for at in range(0, len(raw) + 1, 8))
    return b"".join(group.ljust(8, b"\0") + bytes([247 + len(group)]) for group in groups)


def from_comparable(encoded):
    """None if it is not in that form."""
    raw = b"".join(encoded[at:at + 8] for at in range(0, len(encoded), 9))
    raw = raw[:len(raw) - (255 - encoded[-1])]
    return raw if comparable(raw) == encoded else None


def ordered_int(number):
    return (number + (1 << 63)).to_bytes(8, "big")


def ordered_float(number):
    (bits,) = struct.unpack(">Q", struct.pack(">d", number))
    return (bits | 1 << 63 if number >= 0 else bits ^ (1 << 64) - 1).to_bytes(8, "big")


def varint(number):
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])


def zigzag(number):
    return varint(number * 2 if number >= 0 else -number * 2 - 1)


def shortest_int(number, signed):
    for size in (1, 2, 4):
        lowest = -(1 << size * 8 - 1) if signed else 0
        if lowest <= number < lowest + (1 << size * 8):
            return number.to_bytes(size, "little", signed=signed)
    return number.to_bytes(8, "little", signed=signed)


def decimal(text, precision, scale):
    whole, _, fraction = text.lstrip("-").partition(".")
    whole = whole.lstrip("0").rjust(precision - scale, "0")
    fraction = fraction.ljust(scale, "0")
    odd = len(whole) % 9
    groups = [whole[:odd], *(whole[at:at + 9] for at in range(odd, len(whole), 9)),
              *(fraction[at:at + 9] for at in range(0, scale, 9))]
    body = b"".join(int(group).to_bytes(_DECIMAL_GROUP_BYTES[len(group)], "big") for group in groups if group)
    if text.startswith("-"):
        body = bytes(byte ^ 255 for byte in body)
    return bytes([precision, scale, body[0] ^ 128]) + body[1:]


def row_prefix(table_id):
    return b"t" + ordered_int(table_id) + b"_r"


def row_range(table_id):
    return row_prefix(table_id), b"t" + ordered_int(table_id) + b"_s"


def index_key(table_id, index_id, rest):
    return b"t" + ordered_int(table_id) + b"_i" + ordered_int(index_id) + rest


def hash_key(name, field):
    return b"m" + comparable(name.encode()) + ord("h").to_bytes(8, "big") + comparable(field.encode())


def string_key(name):
    return b"m" + comparable(name.encode()) + ord("s").to_bytes(8, "big")


def row_v1(datums):
    """`datums` are by column id, with None for NULL."""
    return b"".join(b"\x08" + zigzag(column) + (datum or b"\0") for column, datum in datums.items()) or b"\0"


def row_v2(cells, with_checksum=False):
    """`cells` are by column id, with None for NULL. The checksum only takes up room."""
    present = sorted(column for column, cell in cells.items() if cell is not None)
    null = sorted(cells.keys() - present)
    data = [cells[column] for column in present]
    is_large = max(cells, default=0) > 255 or sum(map(len, data)) > 65535
    id_code, offset_code = "II" if is_large else "BH"
    head = struct.pack(f"<BBHH{len(cells)}{id_code}{len(data)}{offset_code}", 128, is_large | with_checksum << 1,
                       len(present), len(null), *present, *null, *accumulate(map(len, data)))
    return head + b"".join(data) + (b"\x02\xde\xad\xbe\xef" if with_checksum else b"")
