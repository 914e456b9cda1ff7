"""Sharded tables on real sources, and what their merged table should hold."""

import json
import random
import threading

import pymysql
from harness import ringfeed

MERGED = "shop.orders"
COLUMNS = "(id INT PRIMARY KEY, n INT NOT NULL, note VARCHAR(20), old INT NOT NULL)"


def config(mode, extra=""):
    return (f'shard-mode = "{mode}"\n' if mode else "") + f"""{extra}
[[sink.dispatchers]]
matcher = ["part*.orders_*"]
target-schema = "shop"
target-table = "orders"
"""


class Shard:
    """Its keys are its own: they begin at 1,000,000 times its number."""

    def __init__(self, server, number, database="part"):
        self.server = server
        self.database = database
        self.table = f"{database}.orders_{number}"
        self.span = f"`{database}`.`orders_{number}`"
        self.first_id = self.last_id = number * 1_000_000

    def create(self, columns=COLUMNS):
        self.server.sql(f"CREATE DATABASE IF NOT EXISTS {self.database}", f"CREATE TABLE {self.table} {columns}")
        return self

    def alter(self, clause):
        self.server.sql(f"ALTER TABLE {self.table} {clause}")

    def column_names(self):
        return [row[0] for row in self.server.sql(f"SHOW COLUMNS FROM {self.table}")]

    def insert_text(self, names):
        self.last_id += 1
        return f"INSERT INTO {self.table} VALUES ({', '.join([str(self.last_id)] * len(names))})"

    def insert(self):
        """Every column gets the new key, which it returns."""
        self.server.sql(self.insert_text(self.column_names()))
        return self.last_id


class Writer(threading.Thread):
    """Changes rows of random shards, with whatever columns each has just then."""

    def __init__(self, shards, seed):
        super().__init__()
        self.shards = shards
        self.random = random.Random(seed)
        self.count = 0
        self.error = None
        self._ends = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ends.set()
        self.join()
        assert self.error is None

    def run(self):
        connections = {shard.server: shard.server.connect() for shard in self.shards}
        try:
            while not self._ends.wait(0.004):
                shard = self.random.choice(self.shards)
                with connections[shard.server].cursor() as cursor:
                    self._change(shard, cursor)
                self.count += 1
        except pymysql.MySQLError as error:
            self.error = error
        finally:
            for connection in connections.values():
                connection.close()

    def _change(self, shard, cursor):
        cursor.execute("BEGIN")
        cursor.execute(f"SELECT * FROM {shard.table} LIMIT 0 FOR UPDATE")  # Holds off an ALTER.
        names = [column[0] for column in cursor.description]
        key = self.random.randint(shard.first_id, shard.last_id)
        cursor.execute(shard.insert_text(names))
        if self.random.random() < 0.2:
            cursor.execute(f"DELETE FROM {shard.table} WHERE id = {key}")
        else:
            shard.last_id += 1
            cursor.execute(f"UPDATE {shard.table} SET {self.random.choice(names[1:])} = {shard.last_id} "
                           f"WHERE id = {key}")
        cursor.execute("COMMIT")


def columns(server, table):
    return [row[:5] for row in server.sql(f"SHOW COLUMNS FROM {table}")]


def column_names(server, table=MERGED):
    return [row[0] for row in columns(server, table)]


def has_row(target, key):
    return target.value(f"SELECT COUNT(*) FROM {MERGED} WHERE id = {key}") == 1


def rows(server, table):
    return list(server.sql("SET time_zone = '+00:00'", f"SELECT * FROM {table} ORDER BY id"))


def assert_union(target, shards):
    for shard in shards:
        assert columns(target, MERGED) == columns(shard.server, shard.table)
    union = sorted(row for shard in shards for row in rows(shard.server, shard.table))
    assert rows(target, MERGED) == union


def shard_lock(appliance, *arguments):
    done = ringfeed("shard-lock", *arguments, "--data-dir", appliance.data_dir)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for_lock(appliance, *awaited):
    """Returns the one lock, once it awaits exactly these shards."""
    def find():
        done = ringfeed("shard-lock", "list", "--json", "--data-dir", appliance.data_dir)
        answer = json.loads(done.stdout) if done.returncode == 0 else []
        locks = answer["items"] if isinstance(answer, dict) else answer
        spans = [sorted(shard["table"] or "" for shard in lock["awaited"]) for lock in locks]
        return locks[0] if spans == [sorted(shard.span if shard else "" for shard in awaited)] else None

    return appliance.wait_until(f"a lock that awaits {len(awaited)} shards", find)
