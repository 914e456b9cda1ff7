"""A small schema registry with Confluent's API and its default rule, backward compatibility."""

import json
import re
import threading
from base64 import b64encode
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import avro.errors
import avro.schema
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType


def _can_read(reader, writer):
    result = ReaderWriterCompatibilityChecker().get_compatibility(avro.schema.parse(reader), avro.schema.parse(writer))
    return result.compatibility is SchemaCompatibilityType.compatible


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.registry.answer(self.path, self.headers, body)
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Registry:
    """Runs on loopback inside `with`. `account` is a user and a password, and `tls` an ssl.SSLContext."""

    def __init__(self, account=None, tls=None):
        self.account = account
        self.checks_compatibility = True
        self.outage = None  # An HTTP status that every request gets.
        self.requests = 0
        self.schemas = {}
        self.subjects = defaultdict(list)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self._scheme = "https" if tls else "http"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, account=None):
        credentials = ":".join(quote(part, safe="") for part in account) + "@" if account else ""
        return f"{self._scheme}://{credentials}127.0.0.1:{self._server.server_port}"

    def parameter(self, account=None):
        """To append to a sink URI."""
        return "&schema-registry=" + quote(self.url(account or self.account), safe=":/@")

    def answer(self, path, headers, body):
        with self._lock:
            self.requests += 1
            if self.outage:
                return self.outage, {"error_code": self.outage, "message": "Not now"}
            if self.account and headers["Authorization"] != "Basic " + b64encode(
                    ":".join(self.account).encode()).decode():
                return 401, {"error_code": 401, "message": "Unauthorized"}
            route = re.fullmatch("/subjects/([^/]+)/versions", path)
            if not route or headers["Content-Type"] != "application/vnd.schemaregistry.v1+json":
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
            return self._register(self.subjects[unquote(route[1])], json.loads(body)["schema"])

    def _register(self, versions, schema):
        try:
            avro.schema.parse(schema)
        except avro.errors.AvroException as error:
            return 422, {"error_code": 42201, "message": f"Invalid schema: {error}"}
        if schema not in versions:
            if versions and self.checks_compatibility and not _can_read(schema, versions[-1]):
                return 409, {"error_code": 409, "message": "Schema being registered is incompatible"}
            versions.append(schema)
        known = {text: schema_id for schema_id, text in self.schemas.items()}
        schema_id = known.get(schema, 0x01020300 + len(self.schemas))
        self.schemas[schema_id] = schema
        return 200, {"id": schema_id}
