"""A background write load in which a change that is lost, repeated or reordered leaves a trace."""

import itertools
import random
import threading
from contextlib import suppress

import pymysql

from .waiting import wait_for

_TABLES = [
    "CREATE TABLE mark (id INT PRIMARY KEY)",
    "CREATE TABLE account (id INT PRIMARY KEY, balance BIGINT NOT NULL)",
    "CREATE TABLE journal (account INT, amount INT)",  # no key: a change applied twice shows
    "CREATE TABLE seat (id INT PRIMARY KEY, holder INT UNIQUE)",
    "CREATE TABLE parent (id INT PRIMARY KEY)",
    "CREATE TABLE child (id INT AUTO_INCREMENT PRIMARY KEY, parent INT,"
    " FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)",
    "CREATE TABLE blue (n INT)",
    "CREATE TABLE green (n INT)",
    "INSERT INTO account VALUES " + ",".join(f"({n}, 0)" for n in range(100)),
    "INSERT INTO seat VALUES " + ",".join(f"({n}, {n})" for n in range(50)),
]
_DDL = ["RENAME TABLE blue TO spare, green TO blue, spare TO green",
        "ALTER TABLE account ADD COLUMN extra INT DEFAULT 5",
        "ALTER TABLE account DROP COLUMN extra"]


def _transaction(dice):
    a, b = dice.sample(range(50), 2)
    return dice.choice([
        [f"UPDATE account SET balance = balance + IF(id = {a}, {b}, -{b}) WHERE id IN ({a}, {a + 50})",
         f"INSERT INTO journal VALUES ({a}, {b}), ({a}, {b})",
         f"INSERT INTO blue VALUES ({a})"],
        [f"DELETE FROM journal WHERE account = {a} LIMIT 1"],
        [f"SELECT holder INTO @a FROM seat WHERE id = {a} FOR UPDATE",
         f"SELECT holder INTO @b FROM seat WHERE id = {b} FOR UPDATE",
         f"UPDATE seat SET holder = NULL WHERE id = {a}",
         f"UPDATE seat SET holder = @a WHERE id = {b}",
         f"UPDATE seat SET holder = @b WHERE id = {a}"],
        [f"INSERT IGNORE INTO parent VALUES ({a})",
         f"INSERT INTO child (parent) VALUES ({a})"],
        [dice.choice([f"DELETE FROM parent WHERE id = {a}", f"UPDATE parent SET id = {b} WHERE id = {a}"])],
    ])


class Load:
    """Creates its database at once, and writes inside a `with` block. It outlasts restarts of the server.

    It has keyless tables, unique-key swaps and a cascading foreign key; the balances always add up to 0.
    """

    def __init__(self, source, *, database="shop", writers=2, ddl=False, pause=0.005, seed=1):
        self.source = source
        self.database = database
        self._commits = [0] * writers
        self._ddl_share = 0.02 if ddl else 0
        self._pause = pause
        self._dice = random.Random(seed)
        self._marks = itertools.count()
        self._done = threading.Event()
        self._threads = []
        source.sql(f"CREATE DATABASE {database}", f"USE {database}", *_TABLES)

    def __enter__(self):
        self._done.clear()
        self._threads = [threading.Thread(target=self._write, args=(n, self._dice.random()), daemon=True)
                         for n in range(len(self._commits))]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    @property
    def commits(self):
        return sum(self._commits)

    def wait_for_commits(self, count):
        """Waits for that many more transactions."""
        goal = self.commits + count
        wait_for(f"{count} transactions", lambda: self.commits >= goal)

    def wait_for_flow(self, target, seconds=60):
        """Writes a row and waits until the target has it."""
        mark = next(self._marks)
        self.source.sql(f"INSERT INTO {self.database}.mark VALUES ({mark})")
        query = f"SELECT 1 FROM {self.database}.mark WHERE id = {mark}"
        wait_for("a new row to reach the target", lambda: target.sql(query), seconds)

    def _write(self, writer, seed):
        dice = random.Random(seed)
        while not self._done.wait(self._pause):
            # Deadlocks, duplicates and restarts are part of the load. Closing the connection rolls back.
            with suppress(pymysql.MySQLError), self.source.connect(database=self.database) as db:
                while not self._done.wait(self._pause):
                    self._write_once(db.cursor(), dice)
                    self._commits[writer] += 1

    def _write_once(self, cursor, dice):
        if dice.random() < self._ddl_share:
            cursor.execute(dice.choice(_DDL))
            return
        for statement in ["BEGIN", *_transaction(dice), "COMMIT"]:
            cursor.execute(statement)
