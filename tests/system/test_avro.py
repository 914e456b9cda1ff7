"""What stdout://?protocol=avro prints, and how it gets on with a schema registry."""

import ssl
import struct
import subprocess

import avro_reader
import pytest
from harness import free_port
from printing import AvroPrinter
from registry import Registry
from scripts import run_script

pytestmark = pytest.mark.flavors("mariadb")
ACCOUNT = ("feed", "p@ss/w:rd")


@pytest.fixture
def registry():
    with Registry() as started:
        yield started


def test_keys_tombstones_odd_names_and_a_schema_that_changes(source, new_appliance, registry):
    printer = AvroPrinter(new_appliance, source, registry)
    run_script(source, """
        CREATE TABLE t (`a b` INT, a_b INT, `a-b` INT NOT NULL, `名` TEXT, `1st` INT, PRIMARY KEY (a_b, `a b`));
        INSERT INTO t VALUES (1, 2, 3, 'é', 4);
        UPDATE t SET a_b = 5;
        ALTER TABLE t ADD added INT NOT NULL DEFAULT 6;
        UPDATE t SET `1st` = 7""")
    records = printer.records()
    assert [(avro_reader.decode(registry, key)[1], value is None) for key, value in records] == [
        ({"a_b": 2, "a b": 1}, False), ({"a_b": 2, "a b": 1}, True),
        ({"a_b": 5, "a b": 1}, False), ({"a_b": 5, "a b": 1}, False)]
    assert {subject: len(versions) for subject, versions in registry.subjects.items()} == {"d.t-key": 1, "d.t-value": 2}
    schema, _ = avro_reader.decode(registry, records[-1][1])
    assert [field.name for field in schema.fields] == ["a_b_806c5cd3", "a_b", "a_b_35c2229e", "_", "_1st", "added"]
    avro_reader.assert_rebuilds(avro_reader.changes(registry, records), source, "d")

    source.sql("ALTER TABLE d.t MODIFY `1st` TEXT", "UPDATE d.t SET `1st` = 'x'")
    log = printer.appliance.expect_failure()
    assert "subject d.t-value: HTTP 409, Schema being registered is incompatible" in log and "to NONE" in log
    registry.checks_compatibility = False
    printer.assert_rebuilds("d")


def test_the_extension_and_its_events(source, new_appliance, registry):
    printer = AvroPrinter(new_appliance, source, registry, "&enable-tidb-extension=true&avro-enable-watermark=true")
    run_script(source, """
        CREATE TABLE t (id INT PRIMARY KEY, v INT);
        INSERT INTO t VALUES (1, 0); TRUNCATE t;
        INSERT INTO t VALUES (2, 0), (3, 0); UPDATE t SET v = 1; DELETE FROM t WHERE id = 2""")
    records = printer.records()
    avro_reader.assert_rebuilds(avro_reader.changes(registry, records), source, "d")
    rows = [avro_reader.decode(registry, value)[1] for _, value in records if value[0] == 0]
    assert "".join(row["_tidb_op"] for row in rows) == "cccuu"
    assert abs(rows[0]["_tidb_commit_physical_time"] / 1000 - source.value("SELECT UNIX_TIMESTAMP()")) < 600
    deleted, watermark = (max(struct.unpack(">BQ", value)[1] for _, value in records if value[0] == frame)
                          for frame in (3, 2))
    assert rows[0]["_tidb_commit_ts"] < rows[-1]["_tidb_commit_ts"] < deleted <= watermark


@pytest.mark.parametrize(("script", "words"), [
    ("CREATE TABLE t (v INT); INSERT INTO t VALUES (1); DELETE FROM t", "Add avro-include-before-value=true"),
    ("CREATE TABLE t (id INT PRIMARY KEY, v INT); SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (1)",
     "column v was not logged"),
])
def test_a_change_that_no_record_can_hold_stops_it(source, new_appliance, registry, script, words):
    printer = AvroPrinter(new_appliance, source, registry)
    run_script(source, script)
    assert words in printer.appliance.expect_failure()


def test_a_registry_that_is_down_is_waited_for(source, new_appliance, registry):
    printer = AvroPrinter(new_appliance, source, registry)
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    appliance, uri = printer.appliance, printer.appliance.sink_uri
    appliance.sink_uri = f"{avro_reader.URI}&schema-registry=http://127.0.0.1:{free_port()}"
    appliance.start().wait_for_log("could not reach the schema registry")
    appliance.stop()
    appliance.sink_uri, registry.outage = uri, 503
    appliance.start().wait_until("a second try", lambda: registry.requests > 1)
    assert "HTTP 503, Not now" in appliance.log
    registry.outage = None
    printer.assert_rebuilds("d")


def test_tls_and_the_account_are_checked(source, new_appliance, tmp_path):
    certificate, key = tmp_path / "registry.pem", tmp_path / "registry.key"
    subprocess.run(["openssl", *"req -x509 -days 2 -nodes -newkey ed25519 -subj /CN=registry".split(), "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    files = f"&schema-registry-ca={certificate}&schema-registry-cert={certificate}&schema-registry-key={key}"
    with Registry(ACCOUNT, tls) as registry:
        printer = AvroPrinter(new_appliance, source, registry)
        appliance = printer.appliance
        run_script(source, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
        assert "could not set up TLS with the schema registry" in appliance.expect_failure()
        appliance.sink_uri = avro_reader.URI + registry.parameter(("feed", "mistaken")) + files
        assert "HTTP 401, Unauthorized" in appliance.expect_failure()
        appliance.sink_uri = avro_reader.URI + registry.parameter() + files
        appliance.start()
        printer.assert_rebuilds("d")
        shown = appliance.log + str(appliance.status())
        assert "mistaken" not in shown and "p@ss" not in shown and "p%40ss" not in shown and "p%2540ss" not in shown
