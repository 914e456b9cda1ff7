"""Stands before the S3 server, to speak TLS, to record requests, and to misbehave."""

import ssl
import subprocess
import threading
from collections import namedtuple
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Request = namedtuple("Request", "method path headers body")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def pass_on(self):
        front = self.server.front
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        front.requests.append(request)
        front.answers.wait()
        refuses = front.refuses_if_match and "if-match" in self.headers
        status, etag, content = (412, None, b"") if refuses else front.deliver(request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if etag:
            self.send_header("ETag", etag)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = pass_on

    def handle(self):
        with suppress(OSError):  # The client has given up.
            super().handle()

    def log_message(self, *_):
        pass


class S3Front:
    """Runs while it is entered. Its certificate is its own authority, in the file `ca`."""

    def __init__(self, server, folder):
        self.requests = []
        self.answers = threading.Event()  # Requests hang while it is clear.
        self.answers.set()
        self.refuses_if_match = False
        self.ca = folder / "front.pem"
        self._server_port = server.port
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.front = self
        self._http.socket = self._tls(folder / "front.key").wrap_socket(self._http.socket, server_side=True)
        self.endpoint = f"https://127.0.0.1:{self._http.server_port}"

    def _tls(self, key):
        subprocess.run(["openssl", *"req -x509 -days 2 -nodes -newkey ed25519 -subj /CN=s3".split(), "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.ca],
                       check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.ca, key)
        return tls

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers.set()
        self._http.shutdown()
        self._http.server_close()

    def uri(self, bucket, prefix="", **parameters):
        return bucket.uri(prefix, **{"endpoint": self.endpoint, "ca": self.ca, **parameters})

    def deliver(self, request):
        """Returns the server's status, ETag and body."""
        with closing(HTTPConnection("127.0.0.1", self._server_port, timeout=60)) as connection:
            connection.request(request.method, request.path, request.body or None, request.headers)
            answer = connection.getresponse()
            return answer.status, answer.getheader("ETag"), answer.read()
