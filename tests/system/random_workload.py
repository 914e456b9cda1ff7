"""A seeded stream of schemas, DML and DDL. It reads the catalog instead of keeping a model, and the server may
refuse any statement: what counts is that the target ends like the source."""

import random
from contextlib import suppress

import pymysql
from column_types import COLUMN_TYPES, SQL_MODE

TABLE_NAMES = ("t0", "t1", "t2", "t3")
IDS = 12  # few, so that keys collide and come back
NUMBER = "n"  # a column whose name starts so holds small numbers; "c7_..." holds COLUMN_TYPES[7]


class Workload:
    def __init__(self, server, seed):
        self._random = random.Random(seed)
        self._is_mariadb = server.flavor == "mariadb"
        self._cursor = server.connect().cursor()
        self._serial = 0
        self._image = "FULL"
        self.accepted = []
        self._run("CREATE DATABASE d", "USE d", SQL_MODE)
        for table in TABLE_NAMES:
            self._create(table)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cursor.connection.close()

    def step(self):
        actions = {self._change_rows: 10, self._transaction: 4, self._alter: 2, self._move_tables: 1,
                   self._change_session: 1}
        self._random.choices(list(actions), list(actions.values()))[0]()

    def _run(self, *statements):
        for statement in statements:
            with suppress(pymysql.DatabaseError):
                self._cursor.execute(statement)
                self.accepted.append(statement)
            assert self._cursor.connection.open, f"the source went away at: {statement}"

    def _choose(self, *choices):
        return self._random.choice(choices)

    def _chance(self, share):
        return self._random.random() < share

    def _id(self):
        return self._random.randrange(IDS)

    def _table(self):
        return self._random.choice(TABLE_NAMES)

    def _columns(self, table):
        self._cursor.execute("SELECT column_name FROM information_schema.columns WHERE table_schema = 'd' "
                             "AND table_name = %s ORDER BY ordinal_position", table)
        return [name for (name,) in self._cursor.fetchall() if name[0] in (NUMBER, "c")] or ["n"]

    def _new_column(self):
        self._serial += 1
        index = self._random.randrange(len(COLUMN_TYPES))
        return f"c{index}_{self._serial}", COLUMN_TYPES[index]

    def _value(self, column):
        if column != "n" and self._chance(0.15):
            return "NULL"
        if column.startswith(NUMBER):
            return str(self._id())
        return self._random.choice(COLUMN_TYPES[int(column[1:].split("_")[0])].values)

    def _create(self, table):
        columns = [self._new_column() for _ in range(self._random.randint(1, 4))]
        keyable = [name for name, kind in columns if kind.can_be_key] or ["n2"]
        parts = ["n INT NOT NULL", "n2 INT", *(f"{name} {kind.declaration}" for name, kind in columns)]
        parts += self._choose([], ["PRIMARY KEY (n)"], ["PRIMARY KEY (n)"], ["UNIQUE (n)"],
                              [f"PRIMARY KEY ({keyable[0]})"], [f"PRIMARY KEY ({keyable[0]}, n)"])
        parts += self._choose([], [], ["UNIQUE (n2)"], [f"UNIQUE ({keyable[-1]})"])
        parts += self._choose([], [], ["g BIGINT AS (n + n2) STORED"], ["g BIGINT AS (n * 2) VIRTUAL"],
                              ["touched TIMESTAMP(6) DEFAULT NOW(6) ON UPDATE NOW(6)"])
        rare = "WITH SYSTEM VERSIONING" if self._is_mariadb else "ROW_FORMAT = COMPACT"
        options = self._choose("", "", "", "ENGINE = MyISAM", rare)
        self._run(f"CREATE TABLE {table} ({', '.join(parts)}) {options}")

    def _rows(self, columns):
        return ", ".join(f"({', '.join(map(self._value, columns))})" for _ in range(self._random.randint(1, 6)))

    def _change_rows(self):
        table = self._table()
        columns = self._columns(table)
        column = self._random.choice(columns)
        assignment = f"{column} = {self._value(column)}"
        some = self._choose(f"n = {self._id()}", f"n % 3 = {self._id() % 3}", f"n > {self._id()} LIMIT 2")
        rows = f"INTO {table} ({', '.join(columns)}) VALUES {self._rows(columns)}"
        # The servers log a REPLACE as an update, and a partial image then omits what it reset.
        replace = "REPLACE" if self._image == "FULL" else "INSERT"
        self._run(self._choose(
            f"INSERT IGNORE {rows}", f"INSERT IGNORE {rows}", f"INSERT {rows}", f"{replace} {rows}",
            f"INSERT {rows} ON DUPLICATE KEY UPDATE {assignment}",
            f"UPDATE {table} SET {assignment} WHERE {some}",
            f"UPDATE IGNORE {table} SET {assignment}",
            f"UPDATE {table} SET n = n + 1 ORDER BY n DESC",
            f"UPDATE {table} SET n2 = n2 - 1 ORDER BY n2",
            f"DELETE FROM {table} WHERE {some}"))

    def _transaction(self):
        is_xa = self._chance(0.25)
        self._run("XA START 'x'" if is_xa else "BEGIN")
        for _ in range(self._random.randint(2, 6)):
            self._change_rows()
            if self._chance(0.3):
                self._run(self._choose("SAVEPOINT s", "ROLLBACK TO s"))
        end = self._choose("COMMIT", "COMMIT", "ROLLBACK")
        self._run(*(["XA END 'x'", "XA PREPARE 'x'", f"XA {end} 'x'"] if is_xa else [end]))

    def _alter(self):
        table = self._table()
        column = self._random.choice(self._columns(table))
        name, kind = self._new_column()
        action = self._choose("CASCADE", "SET NULL", "RESTRICT")
        self._run(f"ALTER TABLE {table} " + self._choose(
            f"ADD {name} {kind.declaration} NULL {self._choose('', 'FIRST', f'AFTER {column}')}",
            f"DROP {column}" if column != "n" else "FORCE",
            f"RENAME COLUMN {column} TO {column}_" if column[0] != NUMBER else "MODIFY n BIGINT NOT NULL",
            f"ADD UNIQUE ({column})", f"ADD INDEX ({column})", "ADD PRIMARY KEY (n)", "DROP PRIMARY KEY",
            f"ENGINE = {self._choose('InnoDB', 'MyISAM')}",
            f"ADD FOREIGN KEY (n2) REFERENCES {self._table()} (n) ON DELETE {action} ON UPDATE {action}",
            f"DROP FOREIGN KEY {table}_ibfk_1"))

    def _move_tables(self):
        first, second = self._random.sample(TABLE_NAMES, 2)
        self._run(*self._choose(
            [f"RENAME TABLE {first} TO spare, {second} TO {first}, spare TO {second}"],
            [f"TRUNCATE {first}"],
            [f"DROP TABLE {first}"],
            [f"DROP TABLE {first}", f"CREATE TABLE {first} LIKE {second}"],
            [f"DROP TABLE {first}", f"CREATE TABLE {first} SELECT n, n2 FROM {second}"]))
        self._create(first)

    def _change_session(self):
        self._image = self._choose("FULL", "FULL", "MINIMAL", "NOBLOB")
        self._run(f"SET binlog_row_image = {self._image}")
        self._run(self._choose(
            "SET time_zone = " + self._choose("'+00:00'", "'-07:30'"),
            "SET GLOBAL log_bin_compress = 1" if self._is_mariadb else "SET binlog_transaction_compression = 1",
            "FLUSH BINARY LOGS"))
