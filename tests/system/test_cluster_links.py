"""The peer port, with callers that are no appliance of its cluster."""

import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress

import pytest
from harness import free_port, ringfeed

pytestmark = pytest.mark.flavors("mariadb")
PREAMBLE = b"rf-peerc"
ALERT = 21


def hello_with_another_key():
    """What OpenSSL's client sends first."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["openssl", "s_client", "-connect", f"127.0.0.1:{listener.getsockname()[1]}", "-tls1_3",
                   "-psk_identity", "ringfeed", "-psk", "ab" * 32]
        listener.settimeout(60)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                header = stream.read(5)
                return header + stream.read(int.from_bytes(header[3:]))


def call(port, words):
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    connection.sendall(words)
    return connection


def read_to_end(connection):
    answer = b""
    with connection, suppress(ConnectionResetError):
        while part := connection.recv(4096):
            answer += part
    return answer


def test_a_wrong_key_garbage_and_silence_are_refused_without_harm(source, new_cluster):
    port = free_port()
    cluster = new_cluster(0)
    first = cluster.add("--peer-addr", f"127.0.0.1:{port}")
    pids = first.pids()

    assert read_to_end(call(port, PREAMBLE + hello_with_another_key()))[0] == ALERT
    first.wait_for_log("refused a link from 127.0.0.1")
    assert "the same --cluster-key-file" in first.log
    with call(port, PREAMBLE) as keyless, pytest.raises((ssl.SSLError, ConnectionResetError)):
        ssl.create_default_context().wrap_socket(keyless, server_hostname="127.0.0.1")
    assert read_to_end(call(port, b"GET / HTTP/1.1\r\n\r\n")) == b""
    assert read_to_end(call(port, PREAMBLE + bytes(range(256))))[:1] in (b"", bytes([ALERT]))

    with ExitStack() as stack:
        # Of each kind, more than may wait at a time.
        silent = [stack.enter_context(call(port, words)) for words in (b"", b"rf-", PREAMBLE) for _ in range(140)]
        cluster.add().create("feed", source, "blackhole://")  # It passes the order on, over a link.
        cluster.catch_up("feed", source)
        assert all(read_to_end(connection) == b"" for connection in silent)
    assert first.pids() == pids


def test_a_peer_port_that_is_taken_is_refused(etcd, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = ringfeed("serve", *etcd.flags, "--data-dir", tmp_path / "data", "--addr", f"127.0.0.1:{free_port()}",
                        "--peer-addr", f"127.0.0.1:{taken.getsockname()[1]}")
    assert done.returncode != 0 and "hint: Give --peer-addr a free port" in done.stderr
