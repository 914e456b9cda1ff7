"""TiDB's schema: the meta keys, and the jobs that change them.

Each DDL is a generator that yields between the job's steps, where other writers may run.
"""

import json
from copy import copy
from dataclasses import replace
from itertools import count

from .encoding import hash_key, row_prefix, row_range, string_key
from .kinds import BIGINT, INT, LONGBLOB, String
from .tables import DELETE_ONLY, PUBLIC, WRITE_ONLY, WRITE_REORG, Column, Table, cased, quoted
from .transactions import Transaction

JOB_TABLE_ID = (1 << 48) - 2
RUNNING, ROLLED_BACK, DONE, SYNCED, QUEUED = 1, 3, 4, 6, 8
BACKFILL_SOURCE = 1 << 8


def _json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def _job_table():
    text = String("mediumtext")
    columns = [Column("job_id", BIGINT), Column("reorg", INT), Column("schema_ids", text), Column("table_ids", text),
               Column("job_meta", LONGBLOB), Column("type", INT), Column("processing", INT)]
    return Table("mysql", "tidb_ddl_job", columns, key=("job_id",), id=JOB_TABLE_ID)


class Catalog:
    def __init__(self, cluster):
        self.cluster = cluster
        self.databases = {"mysql": 1}
        self.tables = []
        self.job_table = _job_table()
        self._ids = count(100)
        self._version = 0
        self._meta = {}
        self._leaving = {}  # the definitions, by key, that a DROP has hidden and not yet deleted
        self.raise_version()
        self._commit_step({})

    def create_database(self, name):
        database_id = next(self._ids)
        job = yield from self._begin(1, f"CREATE DATABASE {quoted(name)}", name, database_id=database_id)
        self.databases[name] = database_id
        yield from self._finish(job, DBInfo=self._describe_database(name))

    def drop_database(self, name):
        job = yield from self._begin(2, f"DROP DATABASE {quoted(name)}", name)
        info = self._describe_database(name)
        for table in [table for table in self.tables if table.database == name]:
            self._leaving[self._table_key(table)] = table.describe()  # these stay public to the end
            self._forget(table)
        yield from self._fade(job, hash_key("DBs", f"DB:{self.databases.pop(name)}"), info)
        yield from self._finish(job, DBInfo=info | {"state": 0})

    def create_table(self, table):
        self._renumber(table)
        for index in table.indexes:
            index.id = next(self._ids)
        job = yield from self._begin(3, table.sql(), table.database, table)
        self.tables.append(table)
        yield from self._finish(job, table)

    def create_tables(self, *tables):
        for table in tables:
            self._renumber(table)
        job = yield from self._begin(60, " ".join(table.sql() + ";" for table in tables), tables[0].database)
        self.tables += tables
        yield from self._finish(job, MultipleTableInfos=[table.describe() for table in tables])

    def drop_table(self, table):
        job = yield from self._begin(4, f"DROP TABLE {quoted(table.name)}", table.database, table)
        self._forget(table)
        yield from self._fade(job, self._table_key(table), table.describe())
        yield from self._finish(job, TableInfo=table.describe() | {"state": 0})

    def recover_table(self, table):
        """A dropped table returns under its old id, with the rows that it had."""
        job = yield from self._begin(25, f"RECOVER TABLE {quoted(table.name)}", table.database, table)
        self.tables.append(table)
        yield from self._finish(job, table)

    def truncate(self, table):
        job = yield from self._begin(11, f"TRUNCATE TABLE {quoted(table.name)}", table.database, table)
        self._renumber(table)
        yield from self._finish(job, table)

    def rename(self, table, name, database=None):
        """The meta keys show the new name a step before the job is done."""
        database = database or table.database
        query = f"RENAME TABLE {table.path} TO {quoted(database)}.{quoted(name)}"
        job = yield from self._begin(14, query, database, table)
        job["raw_args"] = {"old_schema_id": self.databases[table.database], "old_schema_name": cased(table.database),
                           "new_table_name": cased(name)}
        table.database, table.name = database, name
        yield from self._step(job, table)
        yield from self._finish(job, table)

    def swap_names(self, first, second):
        """Of two tables in one database."""
        moves = [(first, first.name, "swapping"), (second, second.name, first.name), (first, "swapping", second.name)]
        query = "RENAME TABLE " + ", ".join(f"{quoted(old)} TO {quoted(new)}" for _, old, new in moves)
        job = yield from self._begin(47, query, first.database, first)
        database_id = self.databases[first.database]
        job["raw_args"] = {"rename_table_infos": [
            {"old_schema_id": database_id, "old_schema_name": cased(first.database), "new_schema_id": database_id,
             "old_table_name": cased(old), "new_table_name": cased(new), "table_id": table.id}
            for table, old, new in moves]}
        first.name, second.name = second.name, first.name
        infos = [table.describe() | {"name": cased(new)} for table, _, new in moves]
        yield from self._finish(job, MultipleTableInfos=infos)

    def add_column(self, table, column, first=False, filler=None):
        """`filler` is what a default such as CURRENT_TIMESTAMP came to."""
        job = yield from self._alter(5, table, f"ADD COLUMN {column.sql()}{' FIRST' * first}")
        table.number(column)
        column.origin_default = filler or column.default
        table.columns.append(column)
        yield from self._pass_through(job, table, column, DELETE_ONLY, WRITE_ONLY, WRITE_REORG)
        column.state = PUBLIC
        if first:
            table.columns.insert(0, table.columns.pop())
        yield from self._finish(job, table)

    def drop_column(self, table, name):
        job = yield from self._alter(6, table, f"DROP COLUMN {quoted(name)}")
        column = table.column(name)
        table.columns.remove(column)
        table.columns.append(column)
        yield from self._pass_through(job, table, column, WRITE_ONLY, DELETE_ONLY)
        table.columns.remove(column)
        yield from self._finish(job, table)

    def widen_column(self, table, name, kind):
        """A change of type that leaves the rows as they are."""
        column = table.column(name)
        job = yield from self._alter(12, table, f"MODIFY COLUMN {replace(column, kind=kind).sql()}")
        column.kind = kind
        yield from self._finish(job, table)

    def convert_column(self, table, name, kind, convert, wait_for_writers=tuple):
        """A new column is filled, by writes that the feed does not show, and then takes the old one's place."""
        old = table.column(name)
        new = Column(name, kind, old.nullable)
        job = yield from self._alter(12, table, f"MODIFY COLUMN {new.sql()}")
        new.name, new.converts = f"_Col$_{name}_0", (old, convert)
        table.number(new)
        table.columns.append(new)
        yield from self._pass_through(job, table, new, DELETE_ONLY, WRITE_ONLY, WRITE_REORG)
        wait_for_writers()
        if rows := self.stored_rows(table):
            writes = {key: table.encode(table.decode(stored)) for key, stored in rows.items()}
            Transaction(self.cluster, writes, source=BACKFILL_SOURCE).prewrite().commit()
        new.name, new.converts, new.state = name, (), PUBLIC
        table.columns[table.columns.index(old)] = table.columns.pop()
        yield from self._finish(job, table)

    def set_default(self, table, name, value):
        column = table.column(name)
        job = yield from self._alter(15, table, f"ALTER COLUMN {quoted(name)} SET DEFAULT {column.kind.literal(value)}")
        column.default = value
        yield from self._finish(job, table)

    def add_index(self, table, index, succeeds=True):
        job = yield from self._alter(7, table, f"ADD {index.sql()}")
        yield from self._step(job, table)
        if succeeds:
            index.id = next(self._ids)
            table.indexes.append(index)
        yield from self._finish(job, table, DONE if succeeds else ROLLED_BACK)

    def drop_index(self, table, index):
        job = yield from self._alter(8, table, f"DROP INDEX {quoted(index.name)}")
        table.indexes.remove(index)
        yield from self._finish(job, table)

    def add_partition(self, table, partition):
        job = yield from self._alter(19, table, f"ADD PARTITION ({partition.sql()})")
        partition.id = next(self._ids)
        table.partitions.append(partition)
        yield from self._finish(job, table)

    def drop_partition(self, table, partition):
        job = yield from self._alter(20, table, f"DROP PARTITION {quoted(partition.name)}")
        table.partitions.remove(partition)
        yield from self._finish(job, table)

    def truncate_partition(self, table, partition):
        job = yield from self._alter(23, table, f"TRUNCATE PARTITION {quoted(partition.name)}")
        partition.id = next(self._ids)
        yield from self._finish(job, table)

    def split_partition(self, table, old, *new):
        """Rows are copied to the new partitions while those are hidden."""
        parts = ", ".join(partition.sql() for partition in new)
        job = yield from self._alter(64, table, f"REORGANIZE PARTITION {quoted(old.name)} INTO ({parts})")
        for partition in new:
            partition.id = next(self._ids)
        yield from self._step(job, table)
        at = table.partitions.index(old)
        moved = [stored for key, stored in self.stored_rows(table).items() if key.startswith(row_prefix(old.id))]
        split = copy(table)
        split.partitions = [*table.partitions[:at], *new, *table.partitions[at + 1:]]
        self._commit({split.row_key(table.decode(stored)): stored for stored in moved})
        table.partitions = split.partitions
        yield from self._step(job, table)
        yield from self._finish(job, table)

    def exchange_partition(self, table, partition, plain):
        query = f"ALTER TABLE {table.path} EXCHANGE PARTITION {quoted(partition.name)} WITH TABLE {plain.path}"
        job = yield from self._begin(42, query, plain.database, plain)
        job["raw_args"] = {"partition_id": partition.id, "pt_schema_id": self.databases[table.database],
                           "pt_table_id": table.id, "partition_name": partition.name, "with_validation": True}
        partition.id, plain.id = plain.id, partition.id
        plain.revision += 1
        yield from self._finish(job, table)

    def alter(self, table, kind, query, change=tuple):
        """A job of one step, with the text as a user typed it."""
        job = yield from self._begin(kind, query, table.database, table)
        change()
        yield from self._finish(job, table)

    def flash_back(self):
        job = yield from self._begin(62, "FLASHBACK CLUSTER TO TIMESTAMP '2024-01-01 00:00:00'", "", database_id=0)
        yield from self._finish(job)

    def raise_version(self):
        """The next step's number is taken in a transaction of its own, before that step commits."""
        self._commit({string_key("SchemaVersionKey"): str(self._version + 1).encode()})

    def stored_rows(self, table):
        """The latest committed rows, by key."""
        mvcc = self.cluster.mvcc
        with self.cluster.mutex:
            return {key: stored for physical_id in table.physical_ids for key in mvcc.keys(*row_range(physical_id))
                    if (stored := mvcc.read(key)) is not None}

    def _forget(self, table):
        self.tables.remove(table)
        table.revision += 1

    def _fade(self, job, key, definition):
        for state in WRITE_ONLY, DELETE_ONLY:
            self._leaving[key] = definition | {"state": state}
            yield from self._step(job, None)
        self._leaving.clear()

    def _table_key(self, table):
        return hash_key(f"DB:{self.databases[table.database]}", f"Table:{table.id}")

    def _renumber(self, table):
        for part in table, *table.partitions:
            part.id = next(self._ids)

    def _describe_database(self, name):
        return {"id": self.databases[name], "db_name": cased(name), "charset": "utf8mb4", "collate": "utf8mb4_bin",
                "state": PUBLIC, "policy_ref_info": None}

    def _meta_changes(self):
        meta = {}
        for name, database_id in self.databases.items():
            meta[hash_key("DBs", f"DB:{database_id}")] = _json(self._describe_database(name))
        for table in self.job_table, *self.tables:
            meta[self._table_key(table)] = _json(table.describe())
            meta[hash_key(f"DB:{self.databases[table.database]}", f"TID:{table.id}")] = b"30000"
        meta |= {key: _json(definition) for key, definition in self._leaving.items()}
        before, self._meta = self._meta, meta
        return {key: meta.get(key) for key in before | meta if meta.get(key) != before.get(key)}

    def _commit(self, writes):
        Transaction(self.cluster, writes).prewrite().commit()

    def _commit_step(self, writes):
        self._version += 1
        diff = {string_key(f"Diff:{self._version}"): _json({"version": self._version})}
        self._commit(writes | self._meta_changes() | diff)

    def _job_write(self, job, state):
        row = {"job_id": job["id"], "reorg": 0, "schema_ids": str(job["schema_id"]), "table_ids": str(job["table_id"]),
               "job_meta": _json(job | {"state": state}), "type": job["type"], "processing": int(state != QUEUED)}
        stored = self.job_table.encode(row, row_format=1 + job["id"] % 2)
        return {self.job_table.row_key(row): None if state == SYNCED else stored}

    def _begin(self, kind, query, database, table=None, database_id=None):
        job = {"id": next(self._ids), "type": kind, "schema_name": database.lower(),
               "schema_id": self.databases[database] if database_id is None else database_id,
               "table_id": table.id if table else 0, "table_name": table.name.lower() if table else "",
               "err": None, "raw_args": {}, "start_ts": self.cluster.now(), "query": query, "version": 2,
               "binlog": {"SchemaVersion": 0, "DBInfo": None, "TableInfo": None, "FinishedTS": 0,
                          "MultipleTableInfos": None}}
        self._commit(self._job_write(job, QUEUED))
        yield
        return job

    def _alter(self, kind, table, clause):
        return self._begin(kind, f"ALTER TABLE {quoted(table.name)} {clause}", table.database, table)

    def _pass_through(self, job, table, column, *states):
        for column.state in states:
            yield from self._step(job, table)

    def _step(self, job, table, state=RUNNING):
        self.raise_version()
        if table:
            table.revision += 1
        self._commit_step(self._job_write(job, state))
        yield

    def _finish(self, job, table=None, state=DONE, **binlog):
        job["binlog"] |= {"SchemaVersion": self._version + 1, "TableInfo": table and table.describe(), **binlog}
        yield from self._step(job, table, state)
        self._commit(self._job_write(job, SYNCED))
