"""BINLOG statements that write the rows of shapes.py's table."""

import base64
import struct

FORMAT_DESCRIPTION, TABLE_MAP, WRITE_ROWS, UPDATE_ROWS = 15, 19, 30, 31
TABLE_ID = (1).to_bytes(6, "little")
END_OF_STATEMENT = 1
ALL_COLUMNS, KEY_COLUMN = 0b1111, 0b0001
POST_HEADER_SIZES = {2: 13, 4: 8, FORMAT_DESCRIPTION: 92, TABLE_MAP: 8, 30: 10, 31: 10, 32: 10}


def event(kind, body):
    return struct.pack("<IBIIIH", 0, kind, 1, 19 + len(body), 0, 0) + body


def statement(*events):
    return "BINLOG '" + "\n".join(base64.b64encode(one).decode() for one in events) + "'"


def format_description():
    """As from a server so old that it writes no checksums."""
    sizes = bytes(POST_HEADER_SIZES.get(kind, 0) for kind in range(1, 36))
    return event(FORMAT_DESCRIPTION, struct.pack("<H50sIB", 4, b"5.6.0", 0, 19) + sizes)


def table_map():
    types = bytes([3, 3, 254, 254])
    char_480_and_240 = bytes([0xEE, 480 & 0xFF, 0xFE, 240])
    return event(TABLE_MAP, TABLE_ID + b"\0\0" + b"\1s\0\1t\0" + b"\4" + types + b"\4" + char_480_and_240 + b"\0")


def cell(row, place):
    if place < 2:
        return struct.pack("<i", row[place])
    return struct.pack("<H" if place == 2 else "<B", len(row[place])) + row[place].encode()


def rows_event(rows, changed):
    head = TABLE_ID + struct.pack("<HHB", END_OF_STATEMENT, 2, 4)
    if changed is None:
        images = (b"\0" + b"".join(cell(row, place) for place in range(4)) for row in rows)
        return event(WRITE_ROWS, head + bytes([ALL_COLUMNS]) + b"".join(images))
    images = (b"\0" + cell(row, 0) + b"\0" + cell(row, changed) for row in rows)
    return event(UPDATE_ROWS, head + bytes([KEY_COLUMN, 1 << changed]) + b"".join(images))


def binlog_statements(flavor, pieces, changed):
    """Inserts, or with `changed` minimal updates of the column at that place."""
    opening = [statement(format_description())]
    if flavor == "mysql":
        opening = ["COMMIT", *opening, "SET gtid_next = 'AUTOMATIC'", "BEGIN"]
    return opening + [statement(table_map(), rows_event(piece, changed)) for piece in pieces]
