"""Stands before a mock cluster of one broker, and does what that cannot: TLS, SASL, topics that must be created,
and a limit on the size of a batch."""

import base64
import hashlib
import hmac
import io
import socket
import socketserver
import struct
import threading
from contextlib import suppress

from kafka_cluster import PRODUCE, kafka_uri

METADATA, SASL_HANDSHAKE, API_VERSIONS, CREATE_TOPICS, DESCRIBE_CONFIGS, SASL_AUTHENTICATE = 3, 17, 18, 19, 32, 36
FETCH, FIND_COORDINATOR, INIT_PRODUCER_ID = 1, 10, 22
NEWEST_VERSIONS = {PRODUCE: 7, FETCH: 11, METADATA: 1, FIND_COORDINATOR: 2, SASL_HANDSHAKE: 1, API_VERSIONS: 2,
                   CREATE_TOPICS: 0, INIT_PRODUCER_ID: 1, DESCRIBE_CONFIGS: 0, SASL_AUTHENTICATE: 0}
UNKNOWN_TOPIC, MESSAGE_TOO_LARGE, AUTHENTICATION_FAILED = 3, 10, 58
NULL_TEXT = struct.pack(">h", -1)
BROKER = 1


def _pack(form, *values):
    return struct.pack(">" + form, *values)


def _text(text):
    return _pack("h", len(text)) + text.encode()


def _array(items):
    return _pack("i", len(items)) + b"".join(items)


def _sized(data):
    return _pack("i", len(data)) + data


def _read_frame(stream):
    head = stream.read(4)
    if len(head) < 4:
        raise EOFError
    return stream.read(*struct.unpack(">i", head))


class _Request(io.BytesIO):
    def numbers(self, form):
        return struct.unpack(">" + form, self.read(struct.calcsize(">" + form)))

    def text(self):
        return self.read(max(*self.numbers("h"), 0)).decode()


def _plain(front, message):
    yield b"" if message.decode().split("\0")[1:] == [front.user, front.secret] else None


def _bearer(front, message):
    yield b"" if f"\1auth=Bearer {front.secret}\1" in message.decode() else None


def _scram(front, message):
    """RFC 5802, as the server."""
    digest = front.mechanism.removeprefix("SCRAM-").replace("-", "").lower()
    first = message.decode().split(",", 2)[2]
    given = dict(part.split("=", 1) for part in first.split(","))
    challenge = f"r={given['r']}front,s={base64.b64encode(b'salt').decode()},i=4096"
    last, proof = (yield challenge.encode()).decode().split(",p=")
    salted = hashlib.pbkdf2_hmac(digest, front.secret.encode(), b"salt", 4096)
    transcript = f"{first},{challenge},{last}".encode()
    client_key = hmac.digest(salted, b"Client Key", digest)
    signature = hmac.digest(hashlib.new(digest, client_key).digest(), transcript, digest)
    is_right = given["n"] == front.user and base64.b64decode(proof) == bytes(map(int.__xor__, client_key, signature))
    own_proof = hmac.digest(hmac.digest(salted, b"Server Key", digest), transcript, digest)
    yield b"v=" + base64.b64encode(own_proof) if is_right else None


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.front = self.server
        self.login = None
        self.is_admitted = self.front.mechanism is None
        host, port = self.front.cluster.brokers.split(":")
        with suppress(OSError, EOFError), socket.create_connection((host, int(port))) as self.mock:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = self.front.tls.wrap_socket(self.request, server_side=True) if self.front.tls else self.request
            with client, client.makefile("rb") as requests, self.mock.makefile("rb") as self.mock_answers:
                while True:
                    client.sendall(_sized(self._answer(_read_frame(requests))))

    def _answer(self, frame):
        request = _Request(frame)
        kind, version, number = request.numbers("hhi")
        request.text()
        if not self.is_admitted and kind not in (API_VERSIONS, SASL_HANDSHAKE, SASL_AUTHENTICATE):
            raise EOFError
        own = {API_VERSIONS: self._versions, SASL_HANDSHAKE: self._handshake, SASL_AUTHENTICATE: self._authenticate,
               METADATA: self._metadata, CREATE_TOPICS: self._create, DESCRIBE_CONFIGS: self._describe,
               PRODUCE: self._refuse_large_batch}.get(kind)
        if own and version <= NEWEST_VERSIONS[kind] and (body := own(request)):
            return _pack("i", number) + body
        self.mock.sendall(_sized(frame))
        return _read_frame(self.mock_answers)

    def _versions(self, _):
        return _pack("h", 0) + _array([_pack("hhh", kind, 0, newest) for kind, newest in NEWEST_VERSIONS.items()])

    def _handshake(self, request):
        assert request.text() == self.front.mechanism
        return _pack("h", 0) + _array([_text(self.front.mechanism)])

    def _authenticate(self, request):
        message = request.read(*request.numbers("i"))
        if self.login is None:
            begin = {"PLAIN": _plain, "OAUTHBEARER": _bearer}.get(self.front.mechanism, _scram)
            self.login = begin(self.front, message)
            reply = next(self.login)
        else:
            reply = self.login.send(message)
        if reply is None:
            return _pack("h", AUTHENTICATION_FAILED) + _text("Authentication failed: invalid credentials") + _sized(b"")
        self.is_admitted = not reply.startswith(b"r=")
        return _pack("h", 0) + NULL_TEXT + _sized(reply)

    def _topic(self, name):
        count, _ = self.front.topics.get(name, (0, 0))
        replicas = _array([_pack("i", BROKER)])
        partitions = [_pack("hii", 0, partition, BROKER) + replicas + replicas for partition in range(count)]
        error = self.front.topic_errors.get(name, 0 if count else UNKNOWN_TOPIC)
        return _pack("h", error) + _text(name) + _pack("?", False) + _array(partitions)

    def _metadata(self, request):
        names = [request.text() for _ in range(*request.numbers("i"))]
        broker = _pack("i", BROKER) + _text("127.0.0.1") + _pack("i", self.front.port) + NULL_TEXT
        return _array([broker]) + _pack("i", BROKER) + _array([self._topic(name) for name in names])

    def _create(self, request):
        assert request.numbers("i") == (1,)
        name = request.text()
        self.front.create_topic(name, *request.numbers("ih"))
        return _array([_text(name) + _pack("h", 0)])

    def _describe(self, request):
        _, kind = request.numbers("ib")
        limit = _text("max.message.bytes") + _text(str(self.front.max_message_bytes)) + _pack("???", 0, 0, 0)
        resource = _pack("h", 0) + NULL_TEXT + _pack("b", kind) + _text(request.text()) + _array([limit])
        return _pack("i", 0) + _array([resource])

    def _refuse_large_batch(self, request):
        request.text()
        request.numbers("hii")
        topic = request.text()
        _, partition, size = request.numbers("iii")
        if size <= self.front.max_message_bytes:
            return None
        refusal = _pack("ihqqq", partition, MESSAGE_TOO_LARGE, -1, -1, -1)
        return _array([_text(topic) + _array([refusal])]) + _pack("i", 0)


class Front(socketserver.ThreadingTCPServer):
    """Runs inside a `with` block. `tls` is an SSLContext, and `secret` a password or a token."""

    daemon_threads = True

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.cluster = cluster
        self.port = self.server_address[1]
        self.topics = {}  # The counts of partitions and of replicas.
        self.topic_errors = {}
        self.max_message_bytes = 1048588
        self.tls = self.mechanism = self.user = self.secret = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def create_topic(self, name, partition_count, replica_count=1):
        self.cluster.create_topic(name, partition_count)
        self.topics[name] = partition_count, replica_count

    def uri(self, topic, protocol, **parameters):
        return kafka_uri(f"127.0.0.1:{self.port}", topic, protocol, **parameters)
