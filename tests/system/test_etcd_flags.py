"""What `ringfeed serve` refuses before it turns to etcd."""

import pytest

from harness import Keys, ringfeed

LOCAL = "--etcd http://127.0.0.1:1"
SECURE = "--etcd https://127.0.0.1:1"
OPEN_API = "--addr 0.0.0.0:8300 --token-file token --cert server.pem --key server.key"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    keys = Keys(tmp_path_factory.mktemp("flags") / "keys")
    (keys.folder / "short").write_text("secret\n")
    (keys.folder / "file").touch()
    return keys.folder


@pytest.mark.parametrize(("flags", "cause"), [
    ("--lease 5s", "--lease is for a cluster, and --etcd is missing"),
    ("--etcd=", "--etcd is empty"),
    ("--etcd 127.0.0.1:1", "--etcd cannot have the URL"),
    (f"{LOCAL},", "--etcd cannot have the URL"),
    (f"{LOCAL}/v3", "--etcd cannot have the URL"),
    ("--etcd http://root:hunter2,x@127.0.0.1:1", "names an account"),
    (f"{LOCAL},https://127.0.0.1:2", "both http:// and https://"),
    (f"{LOCAL} --cluster-id a/b", "--cluster-id cannot be"),
    (f"{LOCAL} --lease 1s", "--lease cannot be"),
    (f"{LOCAL} --lease 2500ms", "--lease cannot be"),
    (f"{LOCAL} --lease 10", "--lease cannot be"),
    (f"{LOCAL} --peer-addr 127.0.0.1", "is not HOST:PORT"),
    (f"{LOCAL} --advertise-host 127.0.0.1:8300", "--advertise-host cannot be"),
    (f"{LOCAL} --advertise-host 0.0.0.0", "--advertise-host cannot be"),
    (f"{LOCAL} --etcd-ca ca.pem", "are for TLS"),
    (f"{LOCAL} --cluster-key-file short", "does not hold 32 to 1024 bytes"),
    (f"{LOCAL} --cluster-key-file missing", "could not read --cluster-key-file"),
    (f"{LOCAL} --cluster-key-file .", "could not read --cluster-key-file"),
    (f"{SECURE} --etcd-ca token", "holds no certificate"),
    (f"{SECURE} --etcd-cert client.pem", "only one of --etcd-cert and --etcd-key"),
    (f"{SECURE} --etcd-cert client.pem --etcd-key client.pem", "holds no private key"),
    (f"{SECURE} --etcd-cert client.pem --etcd-key server.key", "does not belong to --etcd-cert"),
    (f"{SECURE} {OPEN_API} --cluster-key-file cluster-key", "--addr is a wildcard"),
    (f"{SECURE} {OPEN_API} --advertise-host 127.0.0.1", "of --addr is not a loopback address"),
    (f"{SECURE} --peer-addr 0.0.0.0:0 --advertise-host 127.0.0.1", "of --peer-addr is not a loopback address"),
    ("--etcd http://0.0.0.0:1 --cluster-key-file cluster-key", "of --etcd is not a loopback address"),
])
def test_refusal(folder, flags, cause):
    # With a file for its data folder, one that wrongly took the flags would still neither listen nor connect.
    done = ringfeed("serve", "--data-dir", "file", *flags.split(), cwd=folder)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "hint: " in done.stderr
    assert "hunter2" not in done.stderr


def test_a_damaged_id_is_refused(tmp_path):
    (tmp_path / "id").write_text("../other\n")
    done = ringfeed("serve", "--data-dir", tmp_path, *LOCAL.split())
    assert done.returncode == 1
    assert "could not read this appliance's id" in done.stderr
