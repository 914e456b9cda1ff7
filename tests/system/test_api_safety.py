"""Who may use the API, what it takes, and what it keeps to itself."""

import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from harness import PASSWORD, USER, ApiError, ringfeed
from harness.messages import assert_refusal
from harness.programs import ringfeed_binary

pytestmark = pytest.mark.flavors("mariadb")
TOKEN = "0123456789abcdef0123"
OTHER_ADDRESS = "192.0.2.1"  # exists only in the tests' own network namespace


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api-keys")
    for name in "own", "other":
        subprocess.run(["openssl", "req", "-x509", "-days", "2", "-nodes", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out",
                        f"{name}.pem", "-addext", f"subjectAltName=IP:{OTHER_ADDRESS}"],
                       cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(TOKEN + "\n")
    (folder / "wrong-token").write_text(TOKEN[::-1])
    (folder / "short-token").write_text("abc\n")
    return folder


@pytest.fixture
def isolated(new_service):
    """A Service, not yet started, whose network is its own: loopback and OTHER_ADDRESS."""
    unshare = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a network namespace")
    service = new_service()
    prepare = f'PATH=$PATH:/usr/sbin; ip link set lo up && ip address add {OTHER_ADDRESS}/32 dev lo && exec "$@"'
    service.launcher = [*unshare, "sh", "-c", prepare, "sh", ringfeed_binary()]
    return service


def inside(service, *arguments):
    command = ["nsenter", "--target", service.process.pid, "--user", "--net", "--preserve-credentials",
               ringfeed_binary(), *arguments]
    return subprocess.run(list(map(str, command)), cwd=service.folder, capture_output=True, text=True, timeout=60)


def test_the_default_address_is_on_loopback(isolated):
    isolated.address = None
    isolated.start()
    assert inside(isolated, "changefeed", "list").stdout == "[]\n"
    assert_refusal(inside(isolated, "changefeed", "list", "--server", f"{OTHER_ADDRESS}:8300").stderr, "no appliance")


def test_another_address_works_with_a_token_over_tls(isolated, keys):
    isolated.address = "0.0.0.0:8300"
    isolated.start("--token-file", keys / "token", "--cert", keys / "own.pem", "--key", keys / "own.key")

    def call(scheme="https", ca="own.pem", token="token"):
        return inside(isolated, "changefeed", "list", "--server", f"{scheme}://{OTHER_ADDRESS}:8300", "--ca", keys / ca,
                      *(["--token-file", keys / token] if token else []))

    assert call().stdout == "[]\n"
    assert_refusal(call(token=None).stderr, "token is missing or wrong")
    assert_refusal(call(token="wrong-token").stderr, "token is missing or wrong")
    assert_refusal(call(ca="other.pem").stderr, "could not trust", "--ca")
    assert call(scheme="http").returncode == 1
    assert TOKEN not in isolated.log


@pytest.mark.parametrize("flags, part", [
    ("", "needs a token and TLS"),
    ("--token-file token", "needs a token and TLS"),
    ("--cert own.pem --key own.key", "needs a token and TLS"),
    ("--token-file token --cert own.pem", "Give both"),
    ("--token-file short-token --cert own.pem --key own.key", "--token-file"),
    ("--token-file token --cert own.pem --key missing", "could not read --key"),
    ("--token-file token --cert own.pem --key other.key", "its own key"),
])
def test_another_address_is_refused_without_them(flags, part, isolated, keys):
    done = subprocess.run([*isolated.launcher, "serve", "--data-dir", isolated.data_dir, "--addr", "0.0.0.0:8300",
                           *flags.split()], cwd=keys, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert_refusal(done.stderr, part)


def test_a_token_guards_all_but_the_page(new_service, keys):
    service = new_service().start("--token-file", keys / "token")
    for path in "/api/v2/changefeeds", "/api/v2/health", "/metrics", "/status":
        assert service.request("GET", path).status == 401
        assert service.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"}).status == 200
    assert service.request("GET", "/").status == 200


def test_only_its_own_page_may_call_it(service):
    for headers, status in [
        ({"Host": "example.org"}, 403),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": f"http://127.0.0.1:{service.port + 1}"}, 403),
        ({"Origin": service.url}, 200),
        ({"Host": f"localhost:{service.port}", "Origin": f"http://localhost:{service.port}"}, 200),
    ]:
        assert service.request("GET", "/api/v2/changefeeds", headers=headers).status == status
        assert service.request("DELETE", "/api/v2/changefeeds/x", headers=headers).status == status


def test_bodies_have_limits(service):
    def post(body, headers=None):
        response = service.request("POST", "/api/v2/changefeeds", body, headers)
        assert PASSWORD not in response.text
        return response.status, json.loads(response.text)["error_msg"]

    assert post(None, {"Content-Length": str(1 << 30)})[0] == 413  # without waiting for the body
    assert post(iter([b" " * 65536] * 20))[0] == 413  # of unknown length
    for body, words in [("[" * 100_000, "nested"), ("[]", "list"), (f'{{"sink_uri": {PASSWORD}}}', "column")]:
        status, message = post(body)
        assert status == 400 and words in message
    assert set(service.restarts().values()) == {0}


def test_health_tells_of_a_role_that_is_down(service):
    assert service.api("GET", "/health") == {}

    def is_unhealthy():
        if pid := service.api("GET", "/appliance")["processes"][0]["pid"]:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        response = service.request("GET", "/api/v2/health")
        return response.status == 500 and "ErrClusterIsUnhealthy" in response.text

    service.wait_until("the health to fail", is_unhealthy)
    service.wait_until("the health to return", lambda: service.request("GET", "/api/v2/health").status == 200)


def test_passwords_stay_in_the_private_folder(source, target, new_service):
    service = new_service()
    service.data_dir.mkdir(mode=0o755)
    service.start().create("shop", source, target)
    source.sql("CREATE DATABASE d")
    service.catch_up("shop")
    for path in "/api/v2/changefeeds/shop", "/api/v2/appliance", "/api/v2/diagnosis", "/metrics", "/local/definition":
        assert PASSWORD not in service.request("GET", path).text
    assert PASSWORD not in service.log
    for pid in service.pids().values():
        assert PASSWORD.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
    for path in service.data_dir, *service.data_dir.rglob("*"):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_a_masked_uri_keeps_the_password_for_its_own_server_only(source, target, service):
    shown = service.create("shop", source, target)
    assert shown["sink_uri"] == target.uri_for(USER, "xxxxx")
    service.pause("shop")
    with pytest.raises(ApiError, match="masked password"):
        service.update("shop", sink_uri=shown["source_uri"])
    service.update("shop", source_uri=shown["source_uri"], sink_uri=shown["sink_uri"] + "?worker-count=1")
    service.resume("shop")
    source.sql("CREATE DATABASE d")
    service.catch_up("shop")
    assert target.sql("SHOW DATABASES LIKE 'd'")


def test_the_secrets_of_the_service_are_not_for_any_local_user(source, target, new_service, keys, tmp_path):
    (tmp_path / "password").write_text(PASSWORD)
    by_file = f"mysql://{USER}@127.0.0.1:{source.port}/?password-file={tmp_path}/password"
    by_variable = f"mysql://{USER}@127.0.0.1:{target.port}/?password-env=SECRET"
    service = new_service(env={"SECRET": PASSWORD}).start()

    def assert_forbidden(call, *arguments, **fields):
        with pytest.raises(ApiError, match="--data-dir") as caught:
            call(*arguments, **fields)
        assert caught.value.status == 403

    assert_forbidden(service.create, "shop", by_file, target)
    assert_forbidden(service.create, "shop", by_file + "-missing", target)
    assert_forbidden(service.create, "shop", source, by_variable)
    assert_forbidden(service.create, "shop", source, target, config={"sink": {"mysql_config": {"ssl_key": "/key"}}})

    source.sql("CREATE DATABASE d")
    create = ["changefeed", "create", "--source", by_file, "--sink-uri", by_variable, "--mode", "incremental"]
    assert ringfeed(*create, "-c", "shop", "--data-dir", service.data_dir).returncode == 0
    source.sql("CREATE TABLE d.t (id INT)")
    service.wait_for_state("shop", "failed")
    assert_forbidden(service.update, "shop", sink_uri=target.uri)  # that would get the source's rows
    assert_forbidden(service.replace, "shop", "CREATE DATABASE e")
    service.remove("shop")

    service.stop()
    token = ["--token-file", keys / "token"]
    service.start(*token)
    assert ringfeed(*create, "--server", service.url, *token).returncode == 0


def test_run_has_the_same_guards(tmp_path):
    uri = "mysql://feed@127.0.0.1:1/"  # never connected to
    done = ringfeed("run", "--source", uri, "--sink-uri", uri, "--token-file", "token", cwd=tmp_path)
    assert_refusal(done.stderr, "--addr")
