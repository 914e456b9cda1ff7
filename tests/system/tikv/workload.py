"""Seeded writers whose transactions and DDL jobs are interleaved step by step."""

import random
from itertools import count

from .encoding import index_key
from .kinds import BIGINT, EVERY_KIND, INT, VARCHAR, Bit, Decimal, Enum, Integer, Moment, Set, String, Time
from .tables import Column, Index, Partition, Table
from .tidb import run
from .transactions import Transaction

_PARTITION_WIDTH = 40
_DEFAULTS = [(INT, -7), (VARCHAR, "é x"), (Decimal(8, 2), "-12.50"), (Moment("datetime", 3), "2020-02-29 01:02:03.450"),
             (Enum("a", "b"), 2), (Set("x", "y", "z"), 5), (Bit(10), 0b1010000001), (Time(), "-01:02:03")]

# For each shape of table: the key's columns, with the way from a number to a value; and whether it is clustered.
_SHAPES = {
    "integer": ([(BIGINT, lambda number: number - 20)], True),
    "unsigned": ([(Integer("bigint", signed=False), lambda number: (1 << 63) - 20 + number)], True),
    "text": ([(String("varchar", 20, "utf8mb4_general_ci"), "Key-{}".format)], True),
    "composite": ([(String("char", 9), lambda number: "abcdefgh"[:number % 9]), (INT, lambda number: -number),
                   (Moment("date"), lambda number: f"{2000 + number}-01-31")], True),
    "short": ([(Decimal(5, 1), "{}.5".format)], True),
    "unclustered": ([(INT, int)], False),
    "keyless": ([], False),
    "partitioned": ([(INT, int)], True),
}


class Workload:
    """Every table has a `serial` that no two rows share and a `stamp` that no two writes share."""

    def __init__(self, tidb, seed, database="shop", tables=4):
        self.tidb = tidb
        self.random = random.Random(seed)
        self.database = database
        self.with_ddl = True
        self.committed = {}  # commit ts by stamp
        self._catalog = tidb.catalog
        self._numbers = count(1)
        self._key_values = {}
        self._busy = set()
        self._transactions = []
        self._ddl = None
        run(self._catalog.create_database(database))
        for shape in self.random.sample(list(_SHAPES), tables):
            run(self._catalog.create_table(self._new_table(shape)))

    @property
    def tables(self):
        return [table for table in self._catalog.tables if table.database == self.database]

    def step(self):
        choice = self.random.random()
        if self._ddl and choice < 0.1:
            if next(self._ddl, "done") == "done":
                self._ddl = None
        elif self.with_ddl and not self._ddl and choice < 0.04:
            self._ddl = self._choose_ddl(self.random.choice(self.tables))
        elif len(self._transactions) < self.random.randint(1, 6):
            self._transactions.append(self._transaction(self.random.choice(self.tables)))
        else:
            steps = self.random.choice(self._transactions)
            if next(steps, "done") == "done":
                self._transactions.remove(steps)

    def finish(self):
        self._finish_transactions()
        run(self._ddl or ())
        self._ddl = None

    def _finish_transactions(self):
        while self._transactions:
            run(self._transactions.pop())

    def _name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def _new_table(self, shape):
        parts, clustered = _SHAPES[shape]
        key = [Column(f"k{at}", kind) for at, (kind, _) in enumerate(parts)]
        columns = [*key, Column("serial", BIGINT, nullable=False), Column("stamp", BIGINT), Column("amount", INT),
                   *(Column(self._name("c"), kind) for kind in self.random.sample(EVERY_KIND, 4))]
        self.random.shuffle(columns)
        table = Table(self.database, self._name(shape), columns, tuple(column.name for column in key), clustered)
        if shape == "partitioned":
            table.partitions = [Partition(self._name("p"), _PARTITION_WIDTH * at) for at in (1, 2, 3)]
        elif key:
            table.indexes = [Index("serial", ["serial"], unique=True)]
        self._key_values[table] = [value for _, value in parts]
        return table

    def _new_key(self, table):
        number = self.random.randrange(table.partitions[-1].below if table.partitions else 100)
        return {name: value(number) for name, value in zip(table.key, self._key_values[table])}

    def _changed(self, table, row):
        row = row | {"stamp": next(self._numbers)}
        for column in table.public_columns:
            if column.name not in (*table.key, "serial", "stamp") and (column.name not in row or self._chance(0.4)):
                row[column.name] = None if column.nullable and self._chance(0.2) else column.kind.invent(self.random)
        return row

    def _chance(self, share):
        return self.random.random() < share

    def _plan(self, table, claims):
        """Rows to put and to delete. Adds what it needs for itself to `claims`."""
        def identity(row):
            return table, tuple(row[name] for name in table.key or ["serial"])

        def claim(row):
            is_free = identity(row) not in self._busy and identity(row) not in claims
            if is_free:
                claims.add(identity(row))
            return is_free

        rows = self.tidb.rows(table)
        taken = set(map(identity, rows))
        old = list(filter(claim, self.random.sample(rows, min(len(rows), self.random.randrange(5)))))
        delete = [old.pop()] if old and self._chance(0.4) else []
        new = [self._new_key(table) | {"serial": next(self._numbers)} for _ in range(self.random.randrange(4))]
        if new and delete and table.key:
            new[0]["serial"] = delete[0]["serial"]
        new = [row for row in new if identity(row) not in taken and claim(row)]
        if len(old) > 1 and table.key and self._chance(0.3):
            old[0]["serial"], old[1]["serial"] = old[1]["serial"], old[0]["serial"]
        return [self._changed(table, row) for row in old + new], delete

    def _transaction(self, table):
        if table not in self.tables:
            return
        claims = set()
        put, delete = self._plan(table, claims)
        self.tidb.row_format = self.random.choice([1, 2, 2])
        if writes := self.tidb.writes(table, put, delete):
            writes[index_key(table.physical_ids[0], 2, self._name("entry").encode())] = b"0"
            self._busy |= claims
            if commit_ts := (yield from self._carry_out(table, writes)):
                self.committed |= {row["stamp"]: commit_ts for row in put}
            self._busy -= claims

    def _carry_out(self, table, writes):
        """Returns the commit ts, if any. As in TiDB, a transaction that a DDL has overtaken fails."""
        revision = table.revision
        manner = self.random.choice(["plain", "plain", "pessimistic", "async", "one phase", "pipelined", "failing"])
        transaction = Transaction(self.tidb, writes, is_async=manner == "async", source=int(self._chance(0.1)))
        if manner == "pessimistic":
            transaction.lock_pessimistically()
        yield
        if manner == "one phase" and table.revision == revision:
            return transaction.commit_in_one_phase().commit_ts
        if manner == "pipelined":
            transaction.prewrite(generation=1)
            yield
        for key in self.random.sample(list(writes), len(writes)):
            yield
            if table.revision != revision or (manner == "failing" and self._chance(0.5)):
                transaction.roll_back()
                return None
            transaction.prewrite(key, generation=2 if manner == "pipelined" else 0)
        transaction.decide()
        if self._chance(0.3):
            yield
            transaction.heartbeat()
        for key in writes:
            yield
            transaction.commit(key)
        return transaction.commit_ts

    def _choose_ddl(self, table):
        catalog, choose = self._catalog, self.random.choice
        kind, default = choose(_DEFAULTS)
        jobs = [catalog.create_table(self._new_table(choose(list(_SHAPES)))), catalog.truncate(table),
                catalog.rename(table, self._name("renamed")),
                catalog.add_column(table, Column(self._name("c"), choose(EVERY_KIND)), first=self._chance(0.5)),
                catalog.add_column(table, Column(self._name("c"), kind, self._chance(0.5), default)),
                catalog.add_index(table, Index(self._name("i"), ["stamp"]), succeeds=self._chance(0.7))]
        if len(self.tables) > 2:
            jobs += [catalog.drop_table(table), catalog.swap_names(*self.random.sample(self.tables, 2))]
        if extra := [column.name for column in table.columns if column.name.startswith("c")]:
            jobs.append(catalog.drop_column(table, choose(extra)))
        if table.column("amount").kind is INT:
            jobs += [catalog.widen_column(table, "amount", BIGINT), catalog.set_default(table, "amount", 9),
                     catalog.convert_column(table, "amount", VARCHAR, str, self._finish_transactions)]
        if table.indexes:
            jobs.append(catalog.drop_index(table, table.indexes[-1]))
        if table.partitions:
            added = Partition(self._name("p"), table.partitions[-1].below + _PARTITION_WIDTH)
            jobs += [catalog.add_partition(table, added), catalog.truncate_partition(table, choose(table.partitions))]
        if len(table.partitions) > 1:
            jobs.append(catalog.drop_partition(table, table.partitions[0]))
        return choose(jobs)
