"""Throw-away MySQL and MariaDB servers on loopback."""

import getpass
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pymysql

from .programs import daemon_name, program, spawn
from .template import SMALL_REDO_LOG, copy_template
from .waiting import wait_for

USER = "feed"
STREAM_USER = "stream"  # may only read the binlog
PASSWORD = "feed-pw"

_COMMON = ["--bind-address=127.0.0.1", "--innodb-buffer-pool-size=64M", "--max-allowed-packet=256M",
           "--skip-name-resolve", "--performance-schema=OFF", "--innodb-flush-log-at-trx-commit=2",
           "--sync-binlog=0", "--innodb-use-native-aio=OFF"]
_FLAVOR = {"mariadb": [], "mysql": ["--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"]}
_SOURCE = ["--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
           "--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci"]
# A target's defaults differ from the source's, so that nothing can lean on them.
_TARGET = ["--skip-log-bin", "--relay-log=relay", "--default-time-zone=+05:30", "--character-set-server=latin1",
           "--sql-mode=TRADITIONAL"]


def accounts_for(host):
    return [f"CREATE USER '{USER}'@'{host}' IDENTIFIED BY '{PASSWORD}'",
            f"GRANT ALL ON *.* TO '{USER}'@'{host}' WITH GRANT OPTION",
            f"CREATE USER '{STREAM_USER}'@'{host}' IDENTIFIED BY '{PASSWORD}'",
            f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '{STREAM_USER}'@'{host}'"]


class Position(NamedTuple):
    file: str
    offset: int

    def __str__(self):
        return f"{self.file}:{self.offset}"


def free_port():
    """A port below the ephemeral range, so that no client takes it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port


def _run(db, statements):
    with db, db.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return tuple(cursor.fetchall())


class Server:
    """One server in a temporary folder, as a context manager. A source writes a row binlog; a target writes none.

    `options` come last, so they win. `init_options` also apply when the data folder is initialised.
    """

    def __init__(self, flavor, *, source, options=(), init_options=()):
        self.flavor = flavor
        self.is_source = source
        self.options = [*init_options, *options]
        self.host = "127.0.0.1"
        self.port = free_port()
        self.folder = None
        self.process = None
        self._init_options = init_options
        self._launcher = []
        self._system_user = getpass.getuser()
        self._accounts = accounts_for(self.host)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"ringfeed-{self.flavor}-"))
        try:
            copy_template(self.flavor, self.folder / "data", self._init_options)
            self.start()
            self.root_sql("SET sql_log_bin = 0", *self._accounts)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self, *options):
        """Starts the server; `options` hold for this start only."""
        command = [program(self.flavor, daemon_name(self.flavor)), "--no-defaults", f"--datadir={self.folder}/data",
                   f"--user={self._system_user}", f"--port={self.port}", f"--server-id={self.port}",
                   f"--socket={self.folder}/sock", f"--tmpdir={self.folder}", SMALL_REDO_LOG[self.flavor],
                   *_COMMON, *_FLAVOR[self.flavor], *(_SOURCE if self.is_source else _TARGET),
                   *self.options, *options]
        with open(self.folder / "log", "ab") as log:
            self.process = spawn([*self._launcher, *command], stdout=log, stderr=log)
        wait_for("the server to start", self._answers, 120)

    def _answers(self):
        if not self.running:
            raise RuntimeError("the server did not start:\n" + self.log[-2000:])
        return self.root_sql("SELECT 1")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def crash_and_restart(self):
        self.kill()
        self.start()

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def uri_for(self, user, password=PASSWORD):
        return f"mysql://{user}:{password}@{self.host}:{self.port}/"

    @property
    def uri(self):
        return self.uri_for(USER)

    def connect(self, **arguments):
        return pymysql.connect(host=self.host, port=self.port, user=USER, password=PASSWORD, autocommit=True,
                               charset="utf8mb4", max_allowed_packet=1 << 30, **arguments)

    def sql(self, *statements):
        """Runs the statements on one connection and returns the last one's rows."""
        return _run(self.connect(), statements)

    def root_sql(self, *statements):
        return _run(pymysql.connect(unix_socket=f"{self.folder}/sock", user="root", autocommit=True), statements)

    def value(self, *statements):
        """The first cell of the last statement's answer, or None without a row."""
        rows = self.sql(*statements)
        return rows[0][0] if rows else None

    def count(self, table):
        return self.value(f"SELECT COUNT(*) FROM {table}")

    def script(self, text):
        """Runs a script, text or bytes, as the server's own command-line client would."""
        command = [program(self.flavor, self.flavor), "--no-defaults", f"--socket={self.folder}/sock", "--user=root",
                   "--default-character-set=utf8mb4", "--comments", "--max-allowed-packet=1G"]
        done = subprocess.run(command, input=text.encode() if isinstance(text, str) else text, capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.decode(errors="replace").strip()[-600:])

    def position(self):
        """Where the binlog ends now."""
        try:
            row = self.sql("SHOW MASTER STATUS")[0]
        except pymysql.ProgrammingError:  # renamed in MySQL 8.4
            row = self.sql("SHOW BINARY LOG STATUS")[0]
        return Position(row[0], row[1])

    def gtids(self):
        """The GTID set at the binlog's end."""
        variable = "gtid_executed" if self.flavor == "mysql" else "gtid_binlog_pos"
        return self.value(f"SELECT @@global.{variable}").replace("\n", "")

    def cut_connections(self):
        """Ends every client's connection, and returns how many there were."""
        threads = self.root_sql("SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() "
                                "AND user NOT IN ('system user', 'event_scheduler')")
        for (thread,) in threads:
            with suppress(pymysql.MySQLError):  # it may have left already
                self.root_sql(f"KILL {thread}")
        return len(threads)
