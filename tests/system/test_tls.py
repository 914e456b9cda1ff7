"""TLS to both servers, and passwords that stay out of sight."""

import subprocess
from pathlib import Path

import pytest
from harness import PASSWORD, STREAM_USER, USER, assert_equal


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Two authorities. The first signs the servers' certificate, for 127.0.0.1, and a client's."""
    folder = tmp_path_factory.mktemp("tls")
    new_key = "req -x509 -days 2 -nodes -newkey rsa:2048"
    for name in "ca", "other-ca":
        openssl(folder, f"{new_key} -subj /CN={name} -keyout {name}.key -out {name}.pem")
    for name in "server", "client":
        openssl(folder, f"{new_key} -subj /CN={name} -keyout {name}.key -out {name}.pem -CA ca.pem -CAkey ca.key "
                        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE")
    return folder


def write_something(source):
    source.sql("CREATE DATABASE a", "CREATE TABLE a.t (id INT PRIMARY KEY)", "INSERT INTO a.t VALUES (1)")


def test_certificates_are_checked_both_ways(keys, new_pair, new_appliance):
    options = [f"--ssl-ca={keys}/ca.pem", f"--ssl-cert={keys}/server.pem", f"--ssl-key={keys}/server.key"]
    source, target = new_pair(options, options)
    for server in source, target:
        server.sql("SET sql_log_bin = 0", f"CREATE USER safe@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' REQUIRE X509",
                   "GRANT ALL ON *.* TO safe@'127.0.0.1'")
    write_something(source)

    def appliance(source_ca="ca", sink_ca="ca", host="127.0.0.1"):
        own = {"ssl-cert": f"{keys}/client.pem", "ssl-key": f"{keys}/client.key"}
        return new_appliance(source.uri_for("safe").replace("127.0.0.1", host), target.uri_for("safe"), mode="all",
                             source_parameters={"ssl-ca": f"{keys}/{source_ca}.pem", **own},
                             sink_parameters={"ssl-ca": f"{keys}/{sink_ca}.pem", **own})

    for refused in appliance(source_ca="other-ca"), appliance(sink_ca="other-ca"), appliance(host="localhost"):
        assert "Check ssl-ca" in refused.expect_failure()
    trusting = appliance().start()
    trusting.wait_until("the copy", lambda: target.count("a.t") == 1)
    source.cut_connections()
    source.sql("INSERT INTO a.t VALUES (2)")
    trusting.wait_until("the change", lambda: target.count("a.t") == 2)
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_tls_is_never_dropped_in_silence(source, target, new_appliance):
    log = new_appliance(source, target, sink_parameters={"ssl-mode": "required"}).expect_failure()
    assert "TLS" in log or "SSL" in log
    assert target.sql("SHOW DATABASES LIKE 'ringfeed_meta'") == ()


def visible_text(appliance):
    pids = [appliance.process.pid, *appliance.pids().values()]
    arguments = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    files = [path.read_bytes().decode(errors="replace") for path in appliance.data_dir.rglob("*") if path.is_file()]
    return "".join([*arguments, *files, appliance.log, str(appliance.status()), appliance.command("status").stdout])


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("is_inline", [True, False], ids=["in-the-uri", "from-file-and-environment"])
def test_passwords_do_not_show(source, target, appliance, tmp_path, is_inline):
    if not is_inline:
        (tmp_path / "password").write_text(PASSWORD + "\n")
        appliance.source_uri = f"mysql://{STREAM_USER}@127.0.0.1:{source.port}/?password-file={tmp_path}/password"
        appliance.sink_uri = f"mysql://{USER}@127.0.0.1:{target.port}/?password-env=TARGET_PASSWORD"
        appliance.env["TARGET_PASSWORD"] = PASSWORD
    write_something(source)
    appliance.start().catch_up()
    source.cut_connections()
    appliance.wait_for_log("connecting again")
    assert_equal(source, target)
    assert PASSWORD not in visible_text(appliance)
