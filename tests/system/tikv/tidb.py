"""The cluster as its SQL users see it: tables and rows."""

from itertools import count

from .catalog import Catalog
from .cluster import Cluster
from .encoding import row_range
from .kinds import INT, VARCHAR
from .tables import ROW_ID, Column, Table
from .transactions import Transaction


def run(steps):
    """Takes a DDL to its end."""
    for _ in steps:
        pass


class Tidb(Cluster):
    """A row is a dict of values by column name."""

    def __init__(self, seed=0, **arguments):
        super().__init__(seed, **arguments)
        self.catalog = Catalog(self)
        self.row_format = 2
        self._row_ids = count(1)

    def create(self, name, columns=None, database="shop", **arguments):
        """Also the database, if it is new. The columns are by default `id` and `note`."""
        if database not in self.catalog.databases:
            run(self.catalog.create_database(database))
        table = Table(database, name, columns or [Column("id", INT), Column("note", VARCHAR)], **arguments)
        run(self.catalog.create_table(table))
        return table

    def writes(self, table, put=(), delete=()):
        """For a Transaction."""
        writes = {table.row_key(row): None for row in delete}
        for row in put:
            if table.has_row_id and ROW_ID not in row:
                row = row | {ROW_ID: next(self._row_ids)}
            writes[table.row_key(row)] = table.encode(row, self.row_format, with_checksum=len(writes) % 5 == 4)
        return writes

    def begin(self, table, put=(), delete=(), **arguments):
        return Transaction(self, self.writes(table, put, delete), **arguments)

    def write(self, table, put=(), delete=()):
        """Returns the commit ts."""
        return self.begin(table, put, delete).prewrite().commit().commit_ts

    def rows(self, table):
        return [table.decode(stored) for stored in self.catalog.stored_rows(table).values()]

    def is_followed(self, table):
        """Whether feeds, initialized or not, cover all its keys."""
        for physical_id in table.physical_ids:
            reached, end = row_range(physical_id)
            for feed in sorted(self.feeds(reached, end), key=lambda feed: feed.start):
                reached = max(reached, feed.end) if feed.start <= reached else reached
            if reached < end:
                return False
        return True

    def feeds_of(self, table):
        return [feed for physical_id in table.physical_ids for feed in self.feeds(*row_range(physical_id))]
