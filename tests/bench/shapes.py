"""Tries statement shapes against each other on one connection to a real server, on sysbench's table.

The figure is the server's CPU for each row, since that is what limits a catch-up. Every statement is made before
the clock starts, and the rows are in key order.
"""

import argparse
import random
import time
from pathlib import Path

from harness import FLAVORS, Server
from shapes_binlog import binlog_statements
from shapes_prepared import PreparedClient

ROWS_PER_STATEMENT = 1000
COLUMNS = ("id", "k", "c", "pad")
CREATE = ("CREATE TABLE s.t (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL DEFAULT 0, "
          "c CHAR(120) NOT NULL DEFAULT '', pad CHAR(60) NOT NULL DEFAULT '', KEY (k)) CHARSET utf8mb4")
BIG_REDO_LOG = {"mariadb": "--innodb-log-file-size=512M", "mysql": "--innodb-redo-log-capacity=512M"}


def pieces(rows, size=ROWS_PER_STATEMENT):
    return [rows[first:first + size] for first in range(0, len(rows), size)]


def project(row, columns):
    return tuple(row[COLUMNS.index(name)] for name in columns)


def tuples(rows, columns):
    return ",".join(repr(project(row, columns)) for row in rows)


def upsert_tail(columns):
    return " ON DUPLICATE KEY UPDATE " + ",".join(f"{name}=VALUES({name})" for name in columns if name != "id")


class Shapes:
    """Each shape takes the rows as they are to be, and returns the call that writes them."""

    def __init__(self, server, client):
        self.server = server
        self.client = client

    def _run(self, statements):
        packets = [statement.encode() for statement in statements]
        return lambda: self.client.run(packets)

    def values(self, rows, verb="INSERT", columns=COLUMNS, tail=""):
        return self._run(f"{verb} INTO s.t ({','.join(columns)}) VALUES {tuples(piece, columns)}{tail}"
                         for piece in pieces(rows))

    def single_updates(self, rows, column):
        return self._run(";".join(f"UPDATE s.t SET {column}={project(row, [column])[0]!r} WHERE id={row[0]}"
                                  for row in piece) for piece in pieces(rows, 500))

    def searched_update(self, rows, column):
        def statement(piece):
            keys = [str(row[0]) for row in piece]
            values = ",".join(repr(project(row, [column])[0]) for row in piece)
            return f"UPDATE s.t SET {column}=ELT(INTERVAL(id,{','.join(keys)}),{values}) WHERE id IN ({','.join(keys)})"

        return self._run(";".join(map(statement, pieces(piece, 200))) for piece in pieces(rows))

    def load_data(self, rows, mode=""):
        path = self.server.folder / "rows"
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return self._run([f"LOAD DATA LOCAL INFILE '{path}' {mode} INTO TABLE s.t CHARACTER SET binary"])

    def prepared(self, rows, tail=""):
        sql = "INSERT INTO s.t VALUES " + ",".join(["(?,?,?,?)"] * ROWS_PER_STATEMENT) + tail
        return self.client.prepared(sql, [[value for row in piece for value in row] for piece in pieces(rows)])

    def bulk(self, rows, sql, columns):
        if self.server.flavor != "mariadb":
            return None
        return self.client.bulk(sql, pieces([project(row, columns) for row in rows]))

    def binlog(self, rows, changed=None):
        return self._run(binlog_statements(self.server.flavor, pieces(rows), changed))


def insert_shapes(shapes):
    return {
        "multi-row INSERT": shapes.values,
        "prepared multi-row INSERT": shapes.prepared,
        "bulk INSERT": lambda rows: shapes.bulk(rows, "INSERT INTO s.t VALUES (?,?,?,?)", COLUMNS),
        "LOAD DATA": shapes.load_data,
        "BINLOG": shapes.binlog,
    }


def update_shapes(shapes, column):
    return {
        "an UPDATE for each row": lambda rows: shapes.single_updates(rows, column),
        "upsert of all columns": lambda rows: shapes.values(rows, tail=upsert_tail(COLUMNS)),
        "upsert of changed columns": lambda rows: shapes.values(rows, "INSERT", ("id", column), upsert_tail([column])),
        "prepared upsert": lambda rows: shapes.prepared(rows, upsert_tail(COLUMNS)),
        "REPLACE": lambda rows: shapes.values(rows, "REPLACE"),
        "LOAD DATA REPLACE": lambda rows: shapes.load_data(rows, "REPLACE"),
        "bulk UPDATE": lambda rows: shapes.bulk(rows, f"UPDATE s.t SET {column}=? WHERE id=?", (column, "id")),
        "UPDATE with ELT(INTERVAL())": lambda rows: shapes.searched_update(rows, column),
        "BINLOG": lambda rows: shapes.binlog(rows, COLUMNS.index(column)),
    }


def cpu_seconds(server):
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def await_purge(server):
    """The last shape's old versions must not be cleared away on this one's time."""
    busy = 1.0
    while busy > 0.002:
        before = cpu_seconds(server)
        time.sleep(0.05)
        busy = cpu_seconds(server) - before


def microseconds_per_row(server, client, write, count):
    await_purge(server)
    before = cpu_seconds(server)
    client.run([b"BEGIN"])
    write()
    client.run([b"COMMIT"])
    return (cpu_seconds(server) - before) * 1e6 / count


class Table:
    """What the server's table must hold."""

    def __init__(self, server, size):
        self.server = server
        self.size = size
        self.dice = random.Random(7)
        self.rows = []

    def _row(self, key):
        return (key, self.dice.randrange(self.size), self.dice.randbytes(60).hex()[:119],
                self.dice.randbytes(30).hex()[:59])

    def new_rows(self):
        self.server.sql("DROP TABLE IF EXISTS s.t", CREATE)
        self.rows = [self._row(key) for key in range(1, self.size + 1)]
        return self.rows

    def changed_rows(self, column):
        place = COLUMNS.index(column)
        keys = sorted(self.dice.sample(range(self.size), self.size // 5))
        for key in keys:
            self.rows[key] = (*self.rows[key][:place], self._row(key)[place], *self.rows[key][place + 1:])
        return [self.rows[key] for key in keys]

    def check(self):
        found = self.server.sql("SELECT COUNT(*), SUM(k), SUM(ASCII(c)) FROM s.t")[0]
        assert found == (self.size, sum(row[1] for row in self.rows), sum(ord(row[2][0]) for row in self.rows))


def compare(title, table, client, shapes, next_rows, rounds):
    print(f"{title}, in microseconds of the server's CPU for each row")
    figures = {}
    for name, shape in list(shapes.items()) * rounds:
        if name.startswith("bulk") and table.server.flavor != "mariadb":
            continue
        rows = next_rows()
        figures.setdefault(name, []).append(microseconds_per_row(table.server, client, shape(rows), len(rows)))
        table.check()
    for name, taken in figures.items():
        print(f"  {name:34}{min(taken):6.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavor", choices=FLAVORS, default="mariadb")
    parser.add_argument("--rows", type=int, default=25_000, help="in the table; a multiple of 5000 (25000)")
    parser.add_argument("--rounds", type=int, default=7, help="of which the best counts, since noise only adds (7)")
    arguments = parser.parse_args()
    options = ["--innodb-buffer-pool-size=1G", "--local-infile=ON", BIG_REDO_LOG[arguments.flavor]]
    with Server(arguments.flavor, source=False, options=options) as server:
        server.sql("CREATE DATABASE s")
        client = PreparedClient(server)
        shapes = Shapes(server, client)
        table = Table(server, arguments.rows)
        compare("New rows", table, client, insert_shapes(shapes), table.new_rows, arguments.rounds)
        for column, title in (("c", "Updates of a plain column"), ("k", "Updates of an indexed column")):
            compare(title, table, client, update_shapes(shapes, column), lambda: table.changed_rows(column),
                    arguments.rounds)


if __name__ == "__main__":
    main()
