"""Reads canal-json as a consumer would, and rebuilds the tables from it."""

import json
import struct
from collections import Counter, defaultdict

from harness import quote

URI = "stdout://?protocol=canal-json"


def print_to(appliance, path):
    """Appends the appliance's standard output to a file or a FIFO."""
    appliance.env["OUTPUT"] = str(path)
    appliance.launcher = ["sh", "-c", 'exec "$@" >>"$OUTPUT"', "sh", *appliance.launcher]
    return appliance


def parse(output):
    assert output[-1:] in (b"", b"\n"), "the last line is not whole"
    return [json.loads(line) for line in output.decode().splitlines()]


def _comparable(kind, text):
    """Floats by their bits, since the servers print them in another way."""
    if text is None or kind not in ("float", "double"):
        return text
    return struct.pack("f" if kind == "float" else "d", float(text))


def _row(message, image):
    types = message["mysqlType"]
    return {name: _comparable(types[name].split()[0], value) for name, value in message[image][0].items()}


def _frozen(rows):
    return Counter(tuple(row.items()) for row in rows)


def rebuild(messages):
    """Each table's rows by key. A change to a keyed table overwrites, so that repeats do no harm."""
    tables = defaultdict(dict)
    for number, message in enumerate(messages):
        rows = tables[message["database"], message["table"]]
        if message["type"] in ("TRUNCATE", "ERASE"):
            rows.clear()
        if message["data"] is None:
            continue
        key_names = message["pkNames"]
        if message["type"] != "INSERT":
            old = _row(message, "old" if message["type"] == "UPDATE" else "data")
            if key_names:
                rows.pop(tuple(old[name] for name in key_names), None)
            else:
                del rows[next(key for key, row in rows.items() if row == old)]
        if message["type"] != "DELETE":
            new = _row(message, "data")
            rows[tuple(new[name] for name in key_names) if key_names else number] = new
    return tables


def _expression(column, kind):
    """What canal-json should have for the column, as bytes, and their encoding."""
    if kind in ("float", "double"):
        return f"CAST({column} AS DOUBLE)", "ascii"
    if kind in ("enum", "set", "bit", "year"):
        return f"CAST({column} AS UNSIGNED)", "ascii"
    if kind in ("geometry", "point") or kind.endswith(("binary", "blob")):
        return column, "latin1"
    return f"CONVERT({column} USING utf8mb4)", "utf8"


def source_rows(source, database, table):
    columns = source.sql("SELECT column_name, data_type FROM information_schema.columns "
                         f"WHERE table_schema = '{database}' AND table_name = '{table}' ORDER BY ordinal_position")
    expressions, encodings = zip(*(_expression(quote(name), kind) for name, kind in columns))
    cells = ", ".join(f"CAST({expression} AS BINARY)" for expression in expressions)
    for row in source.sql("SET time_zone = '+00:00'", f"SELECT {cells} FROM {quote(database)}.{quote(table)}"):
        yield {name: _comparable(kind, None if value is None else value.decode(encoding))
               for (name, kind), value, encoding in zip(columns, row, encodings)}


def assert_rebuilds(messages, source, database, names=None):
    tables = rebuild(messages)
    names = names or [name for (name,) in source.sql(f"SHOW TABLES FROM {quote(database)}")]
    assert names
    for name in names:
        wanted, got = _frozen(source_rows(source, database, name)), _frozen(tables[database, name].values())
        missing, extra = list(wanted - got), list(got - wanted)
        assert not missing and not extra, f"{name}: {len(missing)} missing, {missing[:3]}; extra {extra[:3]}"
