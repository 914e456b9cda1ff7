"""What the storage sink and the redo log need of the way to a bucket: TLS, late requests and hung ones."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import assert_equal
from harness.messages import assert_refusal
from s3_front import S3Front
from storage_reader import Reader

pytestmark = pytest.mark.flavors("mariadb")


@pytest.fixture
def front(bucket, tmp_path):
    with S3Front(bucket.server, tmp_path) as running:
        yield running


def start_both(source, target, service, bucket, front):
    """The changefeed `files` writes into the bucket, and `logged` keeps its redo log there."""
    service.is_trusted = True
    service.create("files", source, front.uri(bucket, "files", protocol="csv", flush_interval="100ms",
                                              date_separator="none", timeout="10m"))
    service.create("logged", source, target,
                   config={"consistent": {"level": "eventual", "storage": front.uri(bucket, "redo", timeout="10m")}})
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    catch_up_both(service)


def catch_up_both(service):
    service.catch_up("files")
    service.catch_up("logged")


def test_a_put_that_arrives_late_takes_nothing_back(source, target, service, bucket, front):
    start_both(source, target, service, bucket, front)
    for number in range(3):
        source.sql(f"INSERT INTO d.t VALUES ({number})")
        catch_up_both(service)
    service.pause("files")
    service.pause("logged")
    kept = {key: bucket.read(key) for key in bucket.keys() if "/rows/" not in key}
    puts = [request for request in front.requests if request.method == "PUT" and "/rows/" not in request.path]
    for name in "/files/metadata", "/CDC.index", "/redo/logged/meta/":
        assert len({request.body for request in puts if name in request.path}) >= 3
    for request in reversed(puts):
        front.deliver(request)
    assert {key: bucket.read(key) for key in kept} == kept


def test_a_pause_does_not_wait_for_a_request_that_hangs(source, target, service, bucket, front):
    """Their timeout is longer than the test waits."""
    start_both(source, target, service, bucket, front)
    front.answers.clear()
    front.requests.clear()
    source.sql("INSERT INTO d.t VALUES (1)")
    service.wait_until("the redo log to hang", lambda: any("redo" in request.path for request in front.requests))
    service.wait_until("the sink to hang", lambda: any("files" in request.path for request in front.requests))
    with ThreadPoolExecutor() as threads:
        list(threads.map(service.pause, ["files", "logged"]))
    assert service.list() == {"files": "stopped", "logged": "stopped"}
    assert target.count("d.t") == 0
    front.answers.set()
    service.resume("files")
    service.resume("logged")
    catch_up_both(service)
    assert_equal(source, target)
    assert b'"I","t","d",1\r\n' in map(bucket.read, bucket.keys("files/d/t/"))


def test_the_certificate_is_checked_and_if_match_is_not_required(source, target, new_appliance, bucket, front):
    appliance = new_appliance(source, front.uri(bucket, protocol="csv", ca=None), env={"AWS_CA_BUNDLE": ""})
    assert_refusal(appliance.expect_failure(), "certificate", "ca=")
    appliance.sink_uri = front.uri(bucket, protocol="csv", endpoint=front.endpoint.replace("127.0.0.1", "localhost"))
    assert_refusal(appliance.expect_failure(), "localhost", "ca=")
    assert front.requests == []

    front.refuses_if_match = True
    appliance.sink_uri = front.uri(bucket, protocol="csv")
    source.sql("CREATE DATABASE d CHARSET latin1", "CREATE TABLE d.t (id INT PRIMARY KEY)",
               "INSERT INTO d.t VALUES (1)")
    appliance.catch_up()
    Reader(bucket, target).read()
    assert_equal(source, target)
