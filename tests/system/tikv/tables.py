"""A table's definition: as TiDB's JSON, as SQL, and as the way to encode its rows."""

import base64
from dataclasses import dataclass, field

from .encoding import ordered_int, row_prefix, row_v1, row_v2
from .kinds import Bit, Integer, Kind

DELETE_ONLY, WRITE_ONLY, WRITE_REORG, PUBLIC = 1, 2, 3, 5
ROW_ID = "_tidb_rowid"


def cased(name):
    return {"O": name, "L": name.lower()}


def quoted(*names):
    return ",".join(f"`{name}`" for name in names)


class StoredRow(bytes):
    """An encoded row that remembers its values by column id, so that the simulation needs no decoder."""

    values: dict


@dataclass(eq=False)
class Column:
    name: str
    kind: Kind
    nullable: bool = True
    default: object = None
    virtual: str = ""  # the expression of a virtual generated column
    id: int = 0
    state: int = PUBLIC
    origin_default: object = None  # for the rows that are older than the column
    converts: tuple = ()  # while it is about to replace a column: that one, and the conversion

    def sql(self):
        words = [quoted(self.name), self.kind.sql]
        if self.kind.collation not in ("binary", "utf8mb4_bin"):
            words.append(f"CHARACTER SET {self.kind.charset} COLLATE {self.kind.collation}")
        if self.virtual:
            return " ".join([*words, f"AS ({self.virtual}) VIRTUAL"])
        words.append("NULL" if self.nullable else "NOT NULL")
        if self.default is not None:
            words.append(f"DEFAULT {self.kind.literal(self.default)}")
        return " ".join(words)

    def describe(self, offset, is_key):
        flags = 0 if self.nullable else 1 | (4096 if self.default is None else 0)
        return {"id": self.id, "name": cased(self.name), "offset": offset, "state": self.state,
                **self._describe_default("origin_default", self.origin_default),
                **self._describe_default("default", self.default), "default_is_expr": False,
                "generated_expr_string": self.virtual, "generated_stored": False, "dependences": None,
                "type": self.kind.describe(flags | 2 * is_key), "comment": "", "hidden": False, "version": 2}

    def _describe_default(self, name, value):
        if value is not None and isinstance(self.kind, Bit):
            raw = value.to_bytes((self.kind.length + 7) // 8, "big")
            return {name: raw.decode(errors="replace"), f"{name}_bit": base64.b64encode(raw).decode()}
        return {name: None if value is None else self.kind.default_text(value), f"{name}_bit": None}


@dataclass
class Index:
    name: str
    columns: list
    unique: bool = False
    id: int = 0

    def sql(self):
        return f"{'UNIQUE ' * self.unique}KEY {quoted(self.name)} ({quoted(*self.columns)})"


@dataclass
class Partition:
    """A range of the key's first column."""

    name: str
    below: int
    id: int = 0

    def sql(self):
        return f"PARTITION {quoted(self.name)} VALUES LESS THAN ({self.below})"


@dataclass(eq=False)
class Table:
    database: str
    name: str
    columns: list
    key: tuple = ("id",)
    clustered: bool = True
    indexes: list = field(default_factory=list)
    partitions: list = field(default_factory=list)
    id: int = 0
    revision: int = 0  # moves with each step of a DDL
    last_column_id: int = 0

    def __post_init__(self):
        for column in self.columns:
            self.number(column)
            column.nullable &= column.name not in self.key

    def number(self, column):
        column.id = self.last_column_id = max(column.id, self.last_column_id + 1)

    @property
    def path(self):
        return f"{quoted(self.database)}.{quoted(self.name)}"

    @property
    def public_columns(self):
        return [column for column in self.columns if column.state == PUBLIC]

    @property
    def physical_ids(self):
        return [partition.id for partition in self.partitions] or [self.id]

    @property
    def has_row_id(self):
        return not (self.key and self.clustered)

    @property
    def has_integer_key(self):
        return not self.has_row_id and len(self.key) == 1 and isinstance(self.column(self.key[0]).kind, Integer)

    def column(self, name):
        return next(column for column in self.columns if column.name == name)

    def sql(self):
        parts = [column.sql() for column in self.public_columns]
        if self.key:
            parts.append(f"PRIMARY KEY ({quoted(*self.key)}) "
                         f"/*T![clustered_index] {'' if self.clustered else 'NON'}CLUSTERED */")
        parts += [index.sql() for index in self.indexes]
        text = f"CREATE TABLE {quoted(self.name)} ({', '.join(parts)})"
        if self.partitions:
            ranges = ", ".join(partition.sql() for partition in self.partitions)
            text += f" PARTITION BY RANGE ({quoted(self.key[0])}) ({ranges})"
        return text

    def describe(self):
        primary = [Index("PRIMARY", self.key, True, 1)] if self.key and not self.has_integer_key else []
        is_common = not self.has_row_id and not self.has_integer_key
        return {"id": self.id, "name": cased(self.name), "charset": "utf8mb4", "collate": "utf8mb4_bin",
                "cols": [column.describe(at, column.name in self.key) for at, column in enumerate(self.columns)],
                "index_info": [self._describe_index(index) for index in primary + self.indexes] or None,
                "constraint_info": None, "fk_info": None, "state": PUBLIC, "pk_is_handle": self.has_integer_key,
                "is_common_handle": is_common, "common_handle_version": int(is_common), "comment": "",
                "auto_inc_id": 0, "max_col_id": self.last_column_id, "update_timestamp": (1 << 59) + 1,
                "partition": self._describe_partitions(), "view": None, "sequence": None, "version": 5}

    def _describe_index(self, index):
        parts = [{"name": cased(name), "offset": self.columns.index(self.column(name)), "length": -1}
                 for name in index.columns]
        return {"id": index.id, "idx_name": cased(index.name), "tbl_name": cased(""), "idx_cols": parts,
                "state": PUBLIC, "comment": "", "index_type": 1, "is_unique": index.unique,
                "is_primary": index.name == "PRIMARY", "is_invisible": False, "is_global": False}

    def _describe_partitions(self):
        if not self.partitions:
            return None
        definitions = [{"id": partition.id, "name": cased(partition.name), "less_than": [str(partition.below)],
                        "in_values": None} for partition in self.partitions]
        return {"type": 1, "expr": quoted(self.key[0]), "columns": None, "enable": True, "definitions": definitions,
                "adding_definitions": None, "dropping_definitions": None, "num": 0}

    def row_key(self, row):
        """`row` has values by column name."""
        ids = [partition.id for partition in self.partitions if row[self.key[0]] < partition.below]
        return row_prefix(ids[0] if self.partitions else self.id) + self._handle(row)

    def _handle(self, row):
        if self.has_row_id:
            return ordered_int(row[ROW_ID])
        if self.has_integer_key:
            number = row[self.key[0]]
            return ordered_int(number - (1 << 64) if number >= 1 << 63 else number)
        return b"".join(self.column(name).kind.key_part(row[name]) for name in self.key).ljust(9, b"\0")

    def encode(self, row, row_format=2, with_checksum=False):
        values = {column: self._written(column, row) for column in self.columns
                  if column.state != DELETE_ONLY and not column.virtual}
        cells = {column.id: None if value is None else (column.kind.cell, column.kind.datum)[row_format == 1](value)
                 for column, value in values.items() if self._is_stored(column, value)}
        stored = StoredRow(row_v1(cells) if row_format == 1 else row_v2(cells, with_checksum))
        stored.values = {ROW_ID: row.get(ROW_ID)} | {column.id: value for column, value in values.items()}
        return stored

    def decode(self, stored):
        return {ROW_ID: stored.values[ROW_ID]} | {column.name: stored.values.get(column.id, column.origin_default)
                                                  for column in self.columns if not column.virtual}

    @staticmethod
    def _written(column, row):
        if column.converts:
            original, convert = column.converts
            return None if row.get(original.name) is None else convert(row[original.name])
        return row.get(column.name, column.default)

    def _is_stored(self, column, value):
        if column.name in self.key and not self.has_row_id:
            return not column.kind.survives_in_key
        return not (value is None and column.default is None and column.origin_default is None)
