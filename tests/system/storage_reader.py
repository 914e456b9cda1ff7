"""Follows a storage sink's files as TiCDC's consumer does, and rebuilds the tables on a server."""

import base64
import csv
import io
import json
import re
import zlib
from pathlib import Path
from urllib.parse import quote as quote_url, urlencode

from harness import quote
from harness.s3 import Bucket

SCHEMA_KEY = re.compile(r"([^/]+)/(?:([^/]+)/)?meta/schema_(\d+)_(\d{10})\.json")
INDEX_KEY = re.compile(r"([^/]+)/([^/]+)/(\d+)/((?:[\d-]+/)?)meta/CDC\.index")
DATA_NAME = re.compile(r"CDC(\d+)\.(csv|json)")
SESSION = "SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', foreign_key_checks = 0"
csv.field_size_limit(1 << 30)


class Folder:
    """Has the methods of harness.s3.Bucket."""

    def __init__(self, path):
        self.path = Path(path)

    def uri(self, **parameters):
        query = {name.replace("_", "-"): value for name, value in parameters.items()}
        return f"file://{quote_url(str(self.path))}?{urlencode(query, quote_via=quote_url)}"

    def keys(self):
        return sorted(str(path.relative_to(self.path)) for path in self.path.rglob("*") if path.is_file())

    def read(self, key):
        return (self.path / key).read_bytes() if (self.path / key).exists() else None

    def write(self, key, content):
        (self.path / key).parent.mkdir(parents=True, exist_ok=True)
        (self.path / key).write_bytes(content)


Place = Folder | Bucket


def checkpoint_ts(place: Place):
    return json.loads(place.read("metadata") or '{"checkpoint-ts": 0}')["checkpoint-ts"]


def data_keys(place: Place):
    return [key for key in place.keys() if DATA_NAME.fullmatch(key.rpartition("/")[2])]


def schema_files(place: Place):
    """In the order in which they are to be read."""
    files = [_read_schema(place, key) for key in place.keys() if SCHEMA_KEY.fullmatch(key)]
    return sorted(files, key=lambda file: (file["TableVersion"], file["Schema"], file["Table"]))


def _as_go_prints(value):
    text = json.dumps(value, indent=4, ensure_ascii=False)
    return re.sub("[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _read_schema(place, key):
    content = place.read(key)
    file = json.loads(content)
    columns = sorted(file["TableColumns"] or [], key=lambda column: column["ColumnName"].encode())
    summed = {"Table": file["Table"], "Schema": file["Schema"], "Version": 0, "TableColumns": columns,
              "TableColumnsTotal": len(columns)}
    assert content == _as_go_prints(file)
    assert key.endswith(f"schema_{file['TableVersion']}_{zlib.crc32(_as_go_prints(summed)):010}.json")
    return file


def _is_binary(kind):
    return kind == "GEOMETRY" or kind.endswith(("BINARY", "BLOB"))


def _csv_value(kind, text):
    if text == "\\N":
        return None
    if _is_binary(kind):
        return base64.b64decode(text)
    return int(text) if kind in ("BIT", "YEAR") else text


def _csv_changes(schema, content):
    """Each is (old row or None, new row or None)."""
    columns = schema["TableColumns"]
    for operation, table, database, *texts in csv.reader(io.StringIO(content.decode(), newline=""), strict=True):
        assert (database, table) == (schema["Schema"], schema["Table"])
        row = {column["ColumnName"]: _csv_value(column["ColumnType"], text)
               for column, text in zip(columns, texts, strict=True)}
        yield {"I": (None, row), "U": (row, row), "D": (row, None)}[operation]


def _canal_value(kind, text):
    if text is not None and _is_binary(kind):
        return text.encode("latin1")
    return int(text) if text is not None and kind in ("BIT", "YEAR", "ENUM", "SET") else text


def _canal_changes(schema, content):
    for line in content.decode().splitlines():
        message = json.loads(line)
        assert (message["database"], message["table"]) == (schema["Schema"], schema["Table"])
        old, data = (image and {name: _canal_value(message["mysqlType"][name].upper(), text)
                                for name, text in image[0].items()}
                     for image in (message["old"], message["data"]))
        yield {"INSERT": (None, data), "UPDATE": (old, data), "DELETE": (data, None)}[message["type"]]


class Reader:
    """Each call of read() applies what has come since the last. It checks that no file it has read changes."""

    def __init__(self, place: Place, target):
        self.place = place
        self.target = target
        self._schemas = {}  # by (database's folder, table's folder, version)
        self._files_read = {}  # by data folder
        self._ddl_versions = {}
        self._contents = {}
        self._checkpoint = 0

    def read(self):
        checkpoint = checkpoint_ts(self.place)
        assert checkpoint >= self._checkpoint, "metadata went back"
        self._checkpoint = checkpoint
        with self.target.connect() as db:
            cursor = db.cursor()
            cursor.execute(SESSION)
            for version, is_data, date, database, table, key in sorted(self._visible_keys()):
                if is_data:
                    self._read_series(cursor, (database, table, version), key)
                elif (database, table, version) not in self._schemas:
                    self._run_schema(cursor, (database, table, version), key)
        return self

    def assert_files_unchanged(self):
        assert all(self.place.read(key) == content for key, content in self._contents.items())

    def _visible_keys(self):
        for key in self.place.keys():
            if (match := SCHEMA_KEY.fullmatch(key)) and int(match[3]) <= self._checkpoint:
                yield int(match[3]), False, "", match[1], match[2] or "", key
            elif (match := INDEX_KEY.fullmatch(key)) and int(match[3]) <= self._checkpoint:
                yield int(match[3]), True, match[4], match[1], match[2], key

    def _run_schema(self, cursor, name, key):
        schema = self._schemas[name] = _read_schema(self.place, key)
        if not schema["Query"]:
            return
        assert name[2] > self._ddl_versions.get(name[:2], 0), f"{key} came after a later statement"
        self._ddl_versions[name[:2]] = name[2]
        if schema["Type"] != 1:
            cursor.execute(f"USE {quote(schema['Schema'])}")
        cursor.execute(schema["Query"])

    def _read_series(self, cursor, name, index_key):
        if name[2] < self._ddl_versions.get(name[:2], 0):
            return
        folder = index_key.removesuffix("meta/CDC.index")
        digits, extension = DATA_NAME.fullmatch(self.place.read(index_key).decode().removesuffix("\n")).groups()
        for number in range(self._files_read.get(folder, 0) + 1, int(digits) + 1):
            key = f"{folder}CDC{number:0{len(digits)}}.{extension}"
            content = self._contents[key] = self.place.read(key)
            assert content.endswith(b"\r\n"), f"{key} is not whole"
            schema = self._schemas[name]
            self._apply(cursor, schema, (_csv_changes if extension == "csv" else _canal_changes)(schema, content))
            self._files_read[folder] = number

    @staticmethod
    def _apply(cursor, schema, changes):
        def literal(value):
            return f"x'{value.hex()}'" if isinstance(value, bytes) else cursor.connection.escape(value)

        table = f"{quote(schema['Schema'])}.{quote(schema['Table'])}"
        key = [column["ColumnName"] for column in schema["TableColumns"] if column.get("ColumnIsPk")]
        new_rows = []

        def write_new_rows():
            if new_rows:
                values = ",".join(f"({','.join(map(literal, row.values()))})" for row in new_rows)
                cursor.execute(f"REPLACE INTO {table} ({','.join(map(quote, new_rows[0]))}) VALUES {values}")
            new_rows.clear()

        for old, new in changes:
            if old and not (key and new):  # With a key, an update overwrites.
                write_new_rows()
                where = " AND ".join(f"{quote(name)} <=> {literal(old[name])}" for name in key or old)
                cursor.execute(f"DELETE FROM {table} WHERE {where} LIMIT 1")
            if new:
                new_rows.append(new)
        write_new_rows()
