"""Configurations with table rules, and a short look at what a target has."""

import json

from .compare import databases, quote


def config(rules=("*.*",), routes=(), filters=()):
    """The text of a --config file; JSON is YAML too. A route is (matcher, target-schema, target-table)."""
    dispatchers = [{"matcher": [matcher], "target-schema": schema, "target-table": table}
                   for matcher, schema, table in routes]
    return json.dumps({"filter": {"rules": list(rules), "event-filters": list(filters)},
                       "sink": {"dispatchers": dispatchers}}, ensure_ascii=False)


def tables(server):
    """Every user table and view, as "database.table"."""
    return {f"{database}.{row[0]}" for database in databases(server)
            for row in server.sql(f"SHOW TABLES FROM {quote(database)}")}


def rows(server, table):
    """The first column's values, in order."""
    return sorted(row[0] for row in server.sql(f"SELECT * FROM {table}"))
