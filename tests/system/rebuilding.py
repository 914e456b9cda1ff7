"""Rebuilds tables from the changes that a reader of some protocol has found, and compares them with the source."""

import struct
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

from harness import quote

INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit")
GEOMETRIES = ("geometry", "point", "linestring", "polygon")


class Change(NamedTuple):
    """A delete has no `after`. Only a table without a key needs `before`. With nothing at all, it empties the table."""

    database: str
    table: str
    key: dict | None = None
    before: dict | None = None
    after: dict | None = None


class Column(NamedTuple):
    name: str
    kind: str
    is_nullable: bool
    is_unsigned: bool
    fraction_digits: int | None

    @property
    def is_binary(self):
        return self.kind in GEOMETRIES or self.kind.endswith(("binary", "blob"))


def rebuild(changes):
    """Each table's rows. A change to a keyed table overwrites, so that repeats do no harm."""
    tables = defaultdict(dict)
    for number, change in enumerate(changes):
        rows = tables[change.database, change.table]
        if change.key is None and change.before is not None:
            del rows[next(key for key, row in rows.items() if row == change.before)]
        key = number if change.key is None else repr(change.key)
        if change.after is not None:
            rows[key] = change.after
        elif change.key is not None:
            rows.pop(key, None)
        elif change.before is None:
            rows.clear()
    return tables


def _columns(source, database, table):
    rows = source.sql("SELECT column_name, data_type, is_nullable = 'YES', column_type LIKE '%unsigned%', "
                      "datetime_precision FROM information_schema.columns "
                      f"WHERE table_schema = '{database}' AND table_name = '{table}' ORDER BY ordinal_position")
    return [Column(*row) for row in rows]


def _expression(column):
    name = quote(column.name)
    if column.kind in ("float", "double"):
        return f"CAST({name} AS DOUBLE)"
    if column.kind in ("bit", "year"):
        return f"CAST({name} AS UNSIGNED)"
    return name if column.is_binary or column.kind == "vector" else f"CONVERT({name} USING utf8mb4)"


def comparable_number(column, value):
    """Floats by their bits, and integers as the 64 bits that a signed long has of them."""
    if column.kind in ("float", "double"):
        return struct.pack("f" if column.kind == "float" else "d", float(value))
    return int(value) % 2 ** 64 if column.kind in INTEGERS else Decimal(value)


def is_number(column):
    return column.kind in (*INTEGERS, "float", "double", "decimal")


def _source_value(column, value):
    if column.is_binary or column.kind == "vector":
        return value
    return comparable_number(column, value.decode()) if is_number(column) else value.decode()


def _count(rows, columns, *steps):
    def convert(column, value):
        for step in steps:
            value = None if value is None else step(column, value)
        return value

    return Counter(tuple(convert(column, value) for column, value in zip(columns, row, strict=True)) for row in rows)


def assert_rebuilds(changes, source, database, names, *, read, expect=lambda column, value: value):
    """`read` makes a value from the protocol comparable, and `expect` one from the source: a number, text or bytes."""
    tables = rebuild(changes)
    names = names or [name for (name,) in source.sql(f"SHOW TABLES FROM {quote(database)}")]
    assert names
    for name in names:
        columns = _columns(source, database, name)
        cells = ", ".join(f"CAST({_expression(column)} AS BINARY)" for column in columns)
        rows = source.sql("SET time_zone = '+00:00'", f"SELECT {cells} FROM {quote(database)}.{quote(name)}")
        wanted = _count(rows, columns, _source_value, expect)
        got = _count(([row[column.name] for column in columns] for row in tables[database, name].values()),
                     columns, read)
        missing, extra = list(wanted - got), list(got - wanted)
        assert not missing and not extra, f"{name}: {len(missing)} missing, {missing[:3]}; extra {extra[:3]}"
