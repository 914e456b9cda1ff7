"""Holds a target's tables, and a printed stream, against the simulated cluster."""

import json
import re
from collections import Counter

from harness.compare import SESSION, databases

from .tables import quoted


def _plain_type(sql):
    """Without what the servers print differently."""
    sql = sql.decode() if isinstance(sql, bytes) else sql
    return re.sub(r"(?<=int)\(\d+\)|(?<=year)\(4\)", "", sql).replace("json", "longtext")


def _assert_same_definition(target, table):
    columns = [(name, _plain_type(kind), nullable == "YES")
               for name, kind, nullable, *_ in target.sql(f"SHOW COLUMNS FROM {table.path}")]
    wanted = [(column.name, _plain_type(column.kind.sql), column.nullable) for column in table.public_columns]
    assert columns == wanted, f"{table.path} has the columns {columns}, not {wanted}"
    indexes = {(name, not is_plain, column) for _, is_plain, name, _, column, *_ in
               target.sql(f"SHOW INDEX FROM {table.path}")}
    wanted = {(index.name, index.unique, column) for index in table.indexes for column in index.columns}
    wanted |= {("PRIMARY", True, column) for column in table.key}
    assert indexes == wanted, f"{table.path} has the indexes {indexes}, not {wanted}"


def assert_rows(target, table, rows):
    columns = [column for column in table.public_columns if not column.virtual]
    selected = ", ".join(column.kind.selected(quoted(column.name)) for column in columns)
    found = Counter(tuple((column.name, None if cell is None else column.kind.read(cell))
                          for column, cell in zip(columns, cells))
                    for cells in target.sql(SESSION, f"SELECT {selected} FROM {table.path}"))
    wanted = Counter(tuple((column.name, row[column.name]) for column in columns) for row in rows)
    missing, extra = wanted - found, found - wanted
    assert not missing and not extra, (f"{table.path}: {missing.total()} rows missing, {extra.total()} extra; "
                                       + _example(list(missing), list(extra)))


def _example(missing, extra):
    if not missing or not extra:
        return f"such as {str((missing or extra)[0])[:1000]}"
    wanted = set(missing[0])
    nearest = set(max(extra, key=lambda row: len(wanted & set(row))))
    return f"the target has {str(nearest - wanted)[:1000]} for {str(wanted - nearest)[:1000]}"


def assert_copied(tidb, target):
    """The target has the cluster's databases, definitions and rows, and no others."""
    tables = tidb.catalog.tables
    assert tables, "the cluster has no table to compare"
    assert databases(target) == tidb.catalog.databases.keys() - {"mysql"}, f"the target has {databases(target)}"
    for database in databases(target):
        names = {name for (name,) in target.sql(f"SHOW TABLES FROM {quoted(database)}")}
        assert names == {table.name for table in tables if table.database == database}, f"{database} has {names}"
    for table in tables:
        _assert_same_definition(target, table)
        assert_rows(target, table, tidb.rows(table))


def printed_changes(output):
    """The row messages in canal-json output. None may follow a watermark that covers it."""
    watermark, changes = 0, []
    for message in map(json.loads, output.splitlines()):
        if message["type"] == "TIDB_WATERMARK":
            watermark = max(watermark, message["_tidb"]["watermarkTs"])
        else:
            assert message["_tidb"]["commitTs"] > watermark, f"after the watermark {watermark} came {message}"
            changes += [message] if message["data"] else []
    assert watermark, "no watermark was printed"
    return changes
