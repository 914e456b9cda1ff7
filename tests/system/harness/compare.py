"""Compares two servers' databases: definitions, then every row, byte for byte."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from .server import Server

SYSTEM_DATABASES = {"mysql", "sys", "information_schema", "performance_schema"}
NOT_USER_DATA = SYSTEM_DATABASES | {"ringfeed_meta"}
SESSION = "SET time_zone = '+00:00', sql_mode = '', character_set_results = binary"


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def databases(server: Server) -> set[str]:
    return {row[0] for row in server.sql("SHOW DATABASES")} - NOT_USER_DATA


def _objects(server: Server, database: str) -> dict[str, str]:
    """The database's tables, views and sequences, each with its kind."""
    return dict(server.sql(f"SHOW FULL TABLES FROM {quote(database)}"))


def _definition(server: Server, kind: str, name: str) -> bytes:
    text = server.sql(SESSION, f"SHOW CREATE {kind} {name}")[0][1]
    text = text if isinstance(text, bytes) else text.encode()
    # The counter is no data, and MySQL spells one charset and collation in several ways.
    return re.sub(rb" AUTO_INCREMENT=\d+| CHARACTER SET \w+(?= COLLATE)|"
                  rb" (CHARACTER SET utf8mb3|COLLATE utf8mb3_general_ci)\b(?! COLLATE)", b"", text)


def _cell(name: str, kind: str | bytes) -> str:
    column = quote(name)
    kind = re.split(r"\W", kind.decode(errors="replace") if isinstance(kind, bytes) else kind)[0]
    if kind in ("float", "double"):
        return f"CAST({column} AS DOUBLE)"  # a FLOAT prints only six digits
    if kind in ("enum", "set"):
        return f"CAST({column} AS UNSIGNED)"  # the error value prints like an empty member
    value = f"CAST({column} AS BINARY)"
    cell = f"IF(LENGTH({value}) > 200, CAST(SHA2({value}, 256) AS BINARY), {value})"
    return f"{cell}, JSON_TYPE({column})" if kind == "json" else cell


def _rows(server: Server, table: str) -> Counter[tuple[Any, ...]]:
    cells = [_cell(name, kind) for name, kind, *_ in server.sql(f"SHOW COLUMNS FROM {table}")]
    history = " FOR SYSTEM_TIME ALL" if b"WITH SYSTEM VERSIONING" in _definition(server, "TABLE", table) else ""
    return Counter(server.sql(SESSION, f"SELECT {', '.join(cells)} FROM {table}{history}"))


def _programs(server: Server) -> set[tuple[Any, ...]]:
    """The text of every user view and routine."""
    users = "NOT IN ('sys', 'mysql')"
    views = f"SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE table_schema {users}"
    routines = ("SELECT routine_schema, routine_name, routine_definition FROM information_schema.routines "
                f"WHERE routine_schema {users}")
    return {*server.sql(SESSION, views), *server.sql(SESSION, routines)}


def _definitions_differ(source: Server, target: Server, kind: str, name: str) -> str | None:
    if source.flavor != target.flavor:
        return None
    wanted, got = _definition(source, kind, name), _definition(target, kind, name)
    return None if wanted == got else f"{name}: source is {wanted!r}, target {got!r}"


def rows_differ(source: Server, target: Server, table: str) -> str | None:
    wanted, got = _rows(source, table), _rows(target, table)
    missing, extra = wanted - got, got - wanted
    if not missing and not extra:
        return None
    return (f"{table}: {missing.total()} rows missing, e.g. {next(iter(missing), None)}; "
            f"{extra.total()} extra, e.g. {next(iter(extra), None)}")


def differences(source: Server, target: Server) -> list[str]:
    """What differs between the two servers' user databases; empty where they agree."""
    names = databases(source)
    if names != databases(target):
        return [f"databases: source {sorted(names)}, target {sorted(databases(target))}"]
    found = []
    if source.flavor == target.flavor and (odd := _programs(source) ^ _programs(target)):
        found.append(f"views or routines differ: {odd}")
    for database in sorted(names):
        found.append(_definitions_differ(source, target, "DATABASE", quote(database)))
        objects = _objects(source, database)
        if objects != _objects(target, database):
            found.append(f"{database}: source has {objects}, target {_objects(target, database)}")
            continue
        for name, kind in sorted(objects.items()):
            table = f"{quote(database)}.{quote(name)}"
            if kind != "VIEW":
                found.append(_definitions_differ(source, target, "TABLE", table) or rows_differ(source, target, table))
    return [fault for fault in found if fault]


def assert_equal(source: Server, target: Server) -> None:
    """Two empty servers prove nothing, so that fails too."""
    assert databases(source), "the source has no database to compare"
    found = differences(source, target)
    assert not found, "\n".join(found)
