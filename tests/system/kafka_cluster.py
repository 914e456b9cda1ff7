"""librdkafka's mock cluster, run inside this process, and kcat to read it.

The mock speaks Kafka's protocol on loopback. It keeps the last 5 MiB of each partition, makes up any topic that it
is asked about with 4 partitions, and has no TLS, SASL or administration: kafka_front.py adds those.
"""

import ctypes
import io
import subprocess
from typing import NamedTuple
from urllib.parse import quote, urlencode

PRODUCE = 0
NOT_ENOUGH_REPLICAS = 19
TOPIC_AUTHORIZATION_FAILED = 29
STORAGE_ERROR = 56


class Message(NamedTuple):
    partition: int
    key: bytes | None
    value: bytes | None


def kafka_uri(brokers, topic, protocol, scheme="kafka", **parameters):
    """A parameter's underscores become hyphens."""
    named = {name.replace("_", "-"): value for name, value in parameters.items()}
    return f"{scheme}://{brokers}/{topic}?{urlencode({'protocol': protocol, **named}, safe='/', quote_via=quote)}"


def _load_library():
    library = ctypes.CDLL("librdkafka.so.1")
    for name in ("conf_new", "new", "mock_cluster_new"):
        getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    return library


class Cluster:
    """Runs inside a `with` block. Brokers count from 1."""

    def __init__(self, broker_count=3):
        self.broker_count = broker_count
        self._library = _load_library()

    def __enter__(self):
        settings = ctypes.c_void_p(self._library.rd_kafka_conf_new())
        self._library.rd_kafka_conf_set(settings, b"log_level", b"0", None, ctypes.c_size_t(0))
        self._client = ctypes.c_void_p(self._library.rd_kafka_new(0, settings, None, ctypes.c_size_t(0)))
        self._mock = ctypes.c_void_p(self._library.rd_kafka_mock_cluster_new(self._client, self.broker_count))
        self.brokers = self._call("cluster_bootstraps").decode()
        return self

    def __exit__(self, *_):
        self._call("cluster_destroy")
        self._library.rd_kafka_destroy(self._client)

    def _call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._mock, *arguments)

    def _call_for_each_broker(self, name, *arguments):
        for broker in range(1, self.broker_count + 1):
            assert self._call(name, broker, *arguments) == 0

    def uri(self, topic, protocol, **parameters):
        return kafka_uri(self.brokers, topic, protocol, **parameters)

    def create_topic(self, topic, partition_count):
        assert self._call("topic_create", topic.encode(), partition_count, self.broker_count) == 0

    def move_leader(self, topic, partition, broker):
        assert self._call("partition_set_leader", topic.encode(), partition, broker) == 0

    def go_down(self):
        self._call_for_each_broker("broker_set_down")

    def come_up(self):
        self._call_for_each_broker("broker_set_up")

    def delay_answers(self, milliseconds):
        self._call_for_each_broker("broker_set_rtt", milliseconds)

    def refuse_writes(self, error, count, after=0):
        """Takes the next `after` requests, and then answers `count` with that error."""
        errors = (ctypes.c_int * (after + count))(*[0] * after, *[error] * count)
        self._call("push_request_errors_array", PRODUCE, ctypes.c_size_t(len(errors)), errors)

    def accept_writes(self):
        self._call("clear_request_errors", PRODUCE)

    def read(self, topic):
        """All of the topic's messages, one partition after the other."""
        command = ["kcat", "-C", "-e", "-q", "-b", self.brokers, "-t", topic, "-X", "fetch.wait.max.ms=10",
                   "-f", r"%p %o %K %S\n%k%s"]
        output = io.BytesIO(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=60).stdout)
        partitions = {}
        while head := output.readline():
            partition, offset, *sizes = map(int, head.split())
            messages = partitions.setdefault(partition, [])
            assert offset == len(messages), "the mock has dropped the oldest messages"
            messages.append(Message(partition, *(None if size < 0 else output.read(size) for size in sizes)))
        return [message for partition in sorted(partitions) for message in partitions[partition]]
