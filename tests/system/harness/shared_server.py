"""A server that many tests use in turn, wiped between them."""

from contextlib import suppress

import pymysql

from .compare import SYSTEM_DATABASES, quote
from .server import Server

_USERS = "SELECT user, host FROM mysql.user"


class SharedServer(Server):
    def __enter__(self):
        super().__enter__()
        self._users = set(self.root_sql(_USERS))
        self._variables = self._global_variables()
        return self

    def wipe(self):
        """Undoes a test: its connections, XA transactions, settings, accounts, databases and binlog."""
        if not self.running:
            self.start()
        self.cut_connections()
        self._roll_back_prepared()
        self._restore_variables()
        self._drop_users()
        self._drop_databases()
        if self.is_source:
            self._reset_binlog()

    def _global_variables(self):
        return dict(self.root_sql("SHOW GLOBAL VARIABLES WHERE variable_name NOT LIKE '%gtid%'"))

    def _restore_variables(self):
        for name, value in self._global_variables().items():
            wanted = self._variables.get(name, value)
            if value != wanted:
                literal = wanted if wanted.replace(".", "").isdigit() else f"'{wanted}'"
                with suppress(pymysql.MySQLError):  # some are read-only and move by themselves
                    self.root_sql(f"SET GLOBAL {name} = {literal}")

    def _roll_back_prepared(self):
        for form, length, _, data in self.root_sql("SET character_set_results = binary", "XA RECOVER"):
            xid = data if isinstance(data, bytes) else data.encode()
            with suppress(pymysql.MySQLError):  # an empty one reports that it was rolled back
                self.root_sql(f"XA ROLLBACK X'{xid[:length].hex()}', X'{xid[length:].hex()}', {form}")

    def _drop_users(self):
        for user, host in set(self.root_sql(_USERS)) - self._users:
            is_role = self.flavor == "mariadb" and host == ""
            self.root_sql(f"DROP ROLE {quote(user)}" if is_role else f"DROP USER {quote(user)}@{quote(host)}")

    def _drop_databases(self):
        names = {row[0] for row in self.root_sql("SHOW DATABASES")} - SYSTEM_DATABASES
        self.root_sql("SET foreign_key_checks = 0", *(f"DROP DATABASE {quote(name)}" for name in names))

    def _reset_binlog(self):
        try:
            self.root_sql("RESET MASTER")
        except pymysql.ProgrammingError:  # renamed in MySQL 8.4
            self.root_sql("RESET BINARY LOGS AND GTIDS")
