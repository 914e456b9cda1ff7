"""kafka:// with brokers that fail, refuse, or ask who is calling."""

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import canal
import pytest
from harness import ApiError
from kafka_cluster import NOT_ENOUGH_REPLICAS, STORAGE_ERROR, TOPIC_AUTHORIZATION_FAILED, Cluster
from kafka_front import Front
from scripts import run_script

pytestmark = pytest.mark.flavors("mariadb")
QUOTA = 8 << 20
SECRET = "s3cr&t @pass"
SOME_ROWS = "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t SELECT seq, 'x' FROM seq_1_to_300"


@pytest.fixture
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def front():
    with Cluster(broker_count=1) as cluster, Front(cluster) as running:
        yield running


def assert_has_all(cluster, source, topic="t"):
    rows = [value for message in cluster.read(topic) if (value := json.loads(message.value))["data"]]
    canal.assert_rebuilds(rows, source, "d")
    return rows


def refusal_of(service, *arguments, **fields):
    with pytest.raises(ApiError) as refusal:
        service.create(*arguments, **fields)
    assert refusal.value.code == "CDC:ErrSinkURIInvalid"
    return refusal.value.message


def test_an_outage_holds_back_memory_and_the_checkpoint_and_loses_nothing(source, new_appliance, cluster):
    uri = cluster.uri("t", "canal-json", compression="lz4", write_timeout="5m")
    appliance = new_appliance(source, uri, flags=["--memory-quota", QUOTA])
    run_script(source, SOME_ROWS)
    appliance.start().catch_up()
    before = source.position()
    cluster.go_down()
    source.sql("INSERT INTO d.t SELECT seq, REPEAT('x', 2000) FROM d.seq_301_to_8000")
    appliance.wait_until("rows to wait", lambda: appliance.memory()["pending"] > QUOTA / 8)
    assert appliance.memory()["pending"] <= QUOTA
    assert appliance.checkpoint() == before
    appliance.stop()
    cluster.come_up()
    appliance.catch_up()
    assert_has_all(cluster, source)


def test_brokers_that_are_full_slow_or_down_and_leaders_that_move(source, service, cluster):
    cluster.create_topic("t", 1)
    service.create("feed", source, cluster.uri("t", "canal-json", write_timeout="5m"))
    run_script(source, SOME_ROWS)
    service.catch_up("feed")
    for number, fault in enumerate([lambda: cluster.refuse_writes(NOT_ENOUGH_REPLICAS, 3),
                                    lambda: cluster.refuse_writes(STORAGE_ERROR, 1),
                                    lambda: cluster.move_leader("t", 0, 2), lambda: cluster.delay_answers(200)]):
        fault()
        source.sql(f"UPDATE d.t SET v = {number}")
        service.catch_up("feed")
    cluster.delay_answers(0)
    assert len(assert_has_all(cluster, source)) == 5 * 300, "a retry must repeat nothing"

    cluster.refuse_writes(NOT_ENOUGH_REPLICAS, 10_000)
    source.sql("UPDATE d.t SET v = 'held'")
    service.wait_until("rows to wait", lambda: service.feed("feed")["memory"]["pending"] > 0)
    service.pause("feed")
    service.wait_for_state("feed", "stopped")
    service.update("feed", sink_uri=cluster.uri("t", "canal-json", write_timeout="1s"))
    service.resume("feed")
    problem = service.wait_for_state("feed", "warning")["error"]["message"]
    assert "has acknowledged nothing" in problem and "\nhint: " in problem
    cluster.accept_writes()
    service.catch_up("feed")
    assert_has_all(cluster, source)

    cluster.refuse_writes(TOPIC_AUTHORIZATION_FAILED, 10_000)
    source.sql("UPDATE d.t SET v = 'refused'")
    problem = service.wait_for_state("feed", "failed")["error"]["message"]
    assert "topic t: Broker: Topic authorization failed\nhint: Give the account" in problem
    cluster.accept_writes()
    service.resume("feed")
    service.catch_up("feed")
    assert_has_all(cluster, source)


def test_a_copy_that_is_killed_starts_over_behind_a_truncate(source, new_appliance, cluster):
    cluster.create_topic("t", 1)
    run_script(source, SOME_ROWS)
    cluster.refuse_writes(NOT_ENOUGH_REPLICAS, 10_000, after=4)
    uri = cluster.uri("t", "canal-json", max_message_bytes=2000, write_timeout="5m")
    appliance = new_appliance(source, uri, mode="all").start()
    appliance.wait_until("the first rows", lambda: any(b'"INSERT"' in sent.value for sent in cluster.read("t")))
    appliance.kill()
    source.sql("DELETE FROM d.t WHERE id < 100")
    cluster.accept_writes()
    appliance.catch_up()
    messages = [json.loads(message.value) for message in cluster.read("t")]
    assert [message["type"] for message in messages].count("TRUNCATE") == 1
    canal.assert_rebuilds(messages, source, "d")


def test_topics_are_created_and_their_limits_kept(source, service, front):
    front.max_message_bytes = 3000
    front.create_topic("narrow", 2)
    front.topic_errors["forbidden"] = TOPIC_AUTHORIZATION_FAILED
    service.create("usual", source, front.uri("usual", "canal-json", required_acks=1))
    service.create("wide", source, front.uri("rest", "canal-json", partition_num=5),
                   config={"sink": {"dispatchers": [{"matcher": ["*.*"], "topic": "{table}"}]}})
    refusals = {
        "missing": (front.uri("missing", "canal-json", auto_create_topic="false"), "has no topic missing\nhint: "),
        "narrow": (front.uri("narrow", "canal-json", partition_num=3), "the topic narrow has 2\nhint: "),
        "forbidden": (front.uri("forbidden", "canal-json"), "Topic authorization failed\nhint: Give the account"),
    }
    for name, (uri, words) in refusals.items():
        assert words in refusal_of(service, name, source, uri)
    service.create("routed", source, front.uri("narrow", "canal-json"),
                   config={"sink": {"dispatchers": [{"matcher": ["*.*"], "topic": "forbidden"}]}})
    run_script(source, SOME_ROWS)
    for name, topic in ("usual", "usual"), ("wide", "t"):
        service.catch_up(name)
        assert_has_all(front.cluster, source, topic)
    assert front.topics == {"narrow": (2, 1), "usual": (3, 1), "rest": (5, 1), "t": (5, 1)}
    assert "Topic authorization failed" in service.wait_for_state("routed", "failed")["error"]["message"]
    source.sql("UPDATE d.t SET v = REPEAT('x', 3000) WHERE id = 1")
    assert "the topic usual takes 3000" in service.wait_for_state("usual", "failed")["error"]["message"]


def make_certificates(folder):
    def make(name, *more):
        subprocess.run(["openssl", "req", "-x509", "-days", "2", "-nodes", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out",
                        f"{name}.pem", *more], cwd=folder, check=True, capture_output=True)

    make("ca")
    make("other-ca")
    addresses = {"broker": "IP:127.0.0.1", "misnamed": "DNS:elsewhere.invalid", "client": "DNS:client.invalid"}
    for name, address in addresses.items():
        make(name, "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName={address}",
             "-addext", "basicConstraints=CA:FALSE")


def test_certificates_are_checked_both_ways(source, new_appliance, front, tmp_path):
    make_certificates(tmp_path)
    front.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem")
    front.tls.verify_mode = ssl.CERT_REQUIRED
    front.mechanism, front.user, front.secret = "PLAIN", "feeder", SECRET
    own = {"cert": tmp_path / "client.pem", "key": tmp_path / "client.key"}
    run_script(source, SOME_ROWS)

    def appliance(topic, shown="broker", authority="ca", **parameters):
        front.tls.load_cert_chain(tmp_path / f"{shown}.pem", tmp_path / f"{shown}.key")
        uri = front.uri(topic, "canal-json", scheme="kafka+ssl", ca=tmp_path / f"{authority}.pem",
                        sasl_mechanism="PLAIN", sasl_user="feeder", sasl_password=SECRET, **parameters)
        return new_appliance(source, uri, mode="all")

    assert "certificate verify failed" in appliance("t", authority="other-ca", **own).expect_failure()
    assert "certificate verify failed" in appliance("t", shown="misnamed", **own).expect_failure()
    assert "could not connect to Kafka" in appliance("t", dial_timeout="1s").expect_failure()
    assert "could not set up the Kafka client" in appliance("t", authority="absent").expect_failure()
    assert front.topics == {}
    accepted = appliance("t", **own).start()
    accepted.catch_up()
    arguments = [Path(f"/proc/{pid}/cmdline").read_text() for pid in (accepted.process.pid, *accepted.pids().values())]
    assert "s3cr" not in "".join([*arguments, accepted.log, str(accepted.status())])
    accepted.stop()
    assert_has_all(front.cluster, source)
    appliance("trusting", shown="misnamed", authority="other-ca", insecure_skip_verify="true", **own).catch_up()
    assert_has_all(front.cluster, source, "trusting")


class TokenServer(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        is_right = (self.headers["Authorization"] == "Basic " + b64encode(b"feeder:s3cr%26t%20%40pass").decode()
                    and form == {"grant_type": ["client_credentials"], "scope": ["a b"], "audience": ["kafka"]})
        self.send_response(200 if is_right else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": "token", "expires_in": 600} if is_right else {}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def token_url():
    with HTTPServer(("127.0.0.1", 0), TokenServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


def test_logins_and_their_secrets(source, service, front, token_url):
    def config(mechanism, secret):
        keys = {"sasl_mechanism": mechanism, "sasl_user": "feeder", "sasl_password": secret,
                "sasl_oauth_client_id": "feeder", "sasl_oauth_client_secret": b64encode(secret.encode()).decode(),
                "sasl_oauth_token_url": token_url, "sasl_oauth_scopes": ["a", "b"], "sasl_oauth_audience": "kafka"}
        return {"sink": {"kafka_config": keys}}

    run_script(source, SOME_ROWS)
    shown = []
    for mechanism in "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER":
        front.mechanism, front.user = mechanism, "feeder"
        front.secret = "token" if mechanism == "OAUTHBEARER" else SECRET
        uri = front.uri(mechanism, "canal-json")
        shown.append(refusal_of(service, mechanism, source, uri, config=config(mechanism, "wrong-s3cr")))
        assert "\nhint: Check sasl-mechanism" in shown[-1]
        shown.append(service.create(mechanism, source, uri, config=config(mechanism, SECRET)))
        service.pause(mechanism)
        service.update(mechanism, config=shown[-1]["config"], sink_uri=uri)
        with pytest.raises(ApiError, match="would go to another server"):
            service.update(mechanism, sink_uri=front.cluster.uri(mechanism, "canal-json"))
        service.resume(mechanism)
        source.sql(f"UPDATE d.t SET v = '{mechanism}'")
        service.catch_up(mechanism)
        assert_has_all(front.cluster, source, mechanism)
        service.pause(mechanism)
    front.mechanism, front.secret = "PLAIN", "changed"
    service.resume("PLAIN")
    shown.append(service.wait_for_state("PLAIN", "warning"))
    assert "\nhint: Check sasl-mechanism" in shown[-1]["error"]["message"]
    everything = json.dumps(shown) + service.log + service.request("GET", "/api/v2/appliance").text
    assert "s3cr" not in everything and b64encode(SECRET.encode()).decode() not in everything
