"""An appliance's lease, registration and election, as etcd shows them."""

import base64
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from etcd_front import EtcdFront
from harness import free_port, wait_for

ROOT = "/ringfeed/default/"
MEMBERS = ROOT + "cluster/members/"
ELECTED = ROOT + "cluster/elected"
FORMAT = ROOT + "cluster/format"
JOINED = "has joined the cluster"
LOST = "has lost its lease"
LONG_LEASE = ("--lease", "10m")


def id_of(service):
    return (service.data_dir / "id").read_text().strip()


def registrations(etcd):
    """The lease of each registered id."""
    found = json.loads(etcd.ctl("get", "--prefix", MEMBERS, "--write-out=json")).get("kvs", [])
    return {base64.b64decode(item["key"]).decode().removeprefix(MEMBERS): item["lease"] for item in found}


def revision_of(etcd, key):
    return json.loads(etcd.ctl("get", key, "--write-out=json"))["kvs"][0]["mod_revision"]


def elected(etcd):
    return etcd.items(ELECTED).get(ELECTED, b"")[1:].decode()


def await_election(etcd, *services):
    return wait_for("an election", lambda: next((one for one in services if id_of(one) == elected(etcd)), None))


def await_new_lease(etcd, service, old):
    service.wait_until("a new lease", lambda: registrations(etcd).get(id_of(service), old) != old)


def await_renewal(etcd, lease):
    def seconds_left():
        return json.loads(etcd.ctl("lease", "timetolive", f"{lease:x}", "--write-out=json"))["ttl"]

    latest_end = seconds_left() + 1 + time.monotonic()
    wait_for("a renewal", lambda: time.monotonic() + seconds_left() > latest_end)


def revoke(etcd, lease):
    etcd.ctl("lease", "revoke", f"{lease:x}")


@pytest.fixture
def join(new_service):
    def start(*flags):
        service = new_service(flags=flags).start()
        service.wait_for_log(JOINED)
        return service

    return start


def refusal(service):
    """Starts one that must end by itself, and returns what it says."""
    done = service.command("serve", "--addr", service.address, *service.flags)
    assert done.returncode == 1, done.stderr
    assert "hint: " in done.stderr
    return done.stderr


def test_it_waits_for_etcd_and_warns_of_what_loopback_leaves_open(new_etcd, new_service):
    etcd = new_etcd()
    service = new_service(flags=etcd.flags).start()
    service.wait_for_log("waiting for etcd")
    etcd.start()
    await_election(etcd, service)
    assert list(registrations(etcd)) == [id_of(service)]
    assert "--etcd has http://" in service.log
    assert "secret is kept in etcd" in service.log
    assert etcd.items(ROOT + "secret")[ROOT + "secret"][1:].decode() not in service.log


def test_one_is_elected_and_another_follows_when_its_lease_ends(etcd, join):
    services = [join(*etcd.flags, *LONG_LEASE) for _ in range(3)]
    first = await_election(etcd, *services)
    services.remove(first)
    assert not any("is the elected coordinator" in service.log for service in services)
    first.kill()
    revoke(etcd, registrations(etcd)[id_of(first)])
    await_election(etcd, *services).wait_for_log("is the elected coordinator")
    assert sum("is the elected coordinator" in service.log for service in services) == 1


def test_clusters_with_other_ids_do_not_meet(etcd, join):
    first = join(*etcd.flags)
    second = join(*etcd.flags, "--cluster-id", "default-2")
    second.wait_for_log("is the elected coordinator")
    await_election(etcd, first)
    assert list(registrations(etcd)) == [id_of(first)]


def test_a_new_coordinator_role_and_a_restart_of_etcd_keep_the_lease(etcd, join):
    service = join(*etcd.flags, *LONG_LEASE)
    service.wait_for_log("is the elected coordinator")
    before = registrations(etcd)
    service.replace_role("coordinator")
    service.wait_until("the successor's view", lambda: service.log.count("is the elected coordinator") == 2)
    await_renewal(etcd, before[id_of(service)])
    etcd.kill()
    service.wait_for_log("waiting for etcd")
    etcd.start()
    service.wait_for_log("etcd serves again")
    assert registrations(etcd) == before
    assert LOST not in service.log


def test_it_registers_again_after_losing_its_lease_or_its_key(etcd, join):
    service = join(*etcd.flags, *LONG_LEASE)
    for lose in (lambda lease: revoke(etcd, lease), lambda _: etcd.ctl("del", MEMBERS + id_of(service))):
        lease = registrations(etcd)[id_of(service)]
        lose(lease)
        await_new_lease(etcd, service, lease)
        await_election(etcd, service)
    assert service.log.count(LOST) == 2


def test_it_begins_the_cluster_anew_in_an_etcd_that_has_lost_everything(etcd, join):
    services = [join(*etcd.flags, *LONG_LEASE) for _ in range(2)]
    before = etcd.items(FORMAT)
    etcd.kill()
    etcd.wipe()
    etcd.start()
    wait_for("both to register", lambda: len(registrations(etcd)) == 2)
    await_election(etcd, *services)
    assert etcd.items(FORMAT) != before


def test_a_restarted_appliance_takes_its_id_over_and_a_running_copy_is_refused(etcd, join, new_service):
    service = join(*etcd.flags, *LONG_LEASE)
    lease = registrations(etcd)[id_of(service)]
    service.kill()
    copy = new_service(flags=etcd.flags)
    shutil.copytree(service.data_dir, copy.data_dir, ignore=shutil.ignore_patterns("api.sock"))
    service.start()
    await_new_lease(etcd, service, lease)
    before = registrations(etcd)
    assert f"the appliance at {service.address} runs with this one's id" in refusal(copy)
    assert registrations(etcd) == before


def test_a_moved_data_folder_joins_when_the_old_lease_has_ended(etcd, join, new_service):
    service = join(*etcd.flags, *LONG_LEASE)
    lease = registrations(etcd)[id_of(service)]
    service.kill()
    moved = new_service(flags=etcd.flags)
    shutil.copytree(service.data_dir, moved.data_dir, ignore=shutil.ignore_patterns("api.sock"))
    moved.start().wait_for_log("an earlier lease still holds this appliance's id")
    assert registrations(etcd) == {id_of(service): lease}
    revoke(etcd, lease)
    await_new_lease(etcd, moved, lease)


def test_tls_with_client_certificates_and_one_secret(new_etcd, join, new_service, tmp_path):
    etcd = new_etcd(tls=True).start()
    (tmp_path / "retyped").write_bytes(b"\xef\xbb\xbf" + etcd.keys.cluster_key.read_bytes().strip() + b"\r\n")
    services = [join(*etcd.flags, "--cluster-key-file", key) for key in (etcd.keys.cluster_key, tmp_path / "retyped")]
    await_election(etcd, *services)
    assert "--etcd has http" not in services[0].log and "secret is kept" not in services[0].log
    stored = etcd.items()
    assert ROOT + "secret" not in stored
    assert not any(etcd.keys.cluster_key.read_bytes().strip() in value for value in stored.values())

    wrong_key = ["--cluster-key-file", etcd.keys.token]
    assert "does not hold the secret" in refusal(new_service(flags=[*etcd.flags, *wrong_key]))
    assert "has a secret that is not in etcd" in refusal(new_service(flags=etcd.flags))
    strangers = [new_service(flags=flags).start() for flags in (
        ["--etcd", etcd.url, "--etcd-ca", etcd.keys.ca],
        ["--etcd", etcd.url, "--etcd-cert", etcd.keys.client_cert, "--etcd-key", etcd.keys.client_key])]
    for stranger in strangers:
        stranger.wait_for_log("come from --etcd-ca, and it may want --etcd-cert")
    assert set(registrations(etcd)) == set(map(id_of, services))


def test_etcd_s_own_accounts_go_by_the_certificate(new_etcd, new_service):
    etcd = new_etcd(tls=True).start()
    for order in ("user add root:pw", "user grant-role root root", "user add client --no-password", "role add feeds",
                  "user grant-role client feeds", "role grant-permission feeds read health", "auth enable"):
        etcd.ctl(*order.split())
    service = new_service(flags=etcd.flags).start()
    service.wait_for_log("Let the user of --etcd-cert read and write")
    etcd.ctl("--user=root:pw", "role", "grant-permission", "feeds", "--prefix", "readwrite", ROOT)
    await_election(etcd, service)


def test_a_newer_format_is_refused_at_the_start_and_later(etcd, join, new_service):
    service = join(*etcd.flags)
    etcd.ctl("put", FORMAT, "\x02whatever comes")
    assert service.wait() == 1
    for said in (service.log, refusal(new_service(flags=etcd.flags))):
        assert f"{FORMAT} in etcd has format 2, and this ringfeed reads up to 1" in said
    etcd.ctl("put", FORMAT, "\x01short")
    assert "is damaged" in refusal(new_service(flags=etcd.flags))
    etcd.ctl("put", FORMAT, "another program's")
    assert "was not written by ringfeed" in refusal(new_service(flags=etcd.flags))


def test_the_view_reads_many_pages_and_passes_over_stray_keys(etcd, join):
    service = join(*etcd.flags, *LONG_LEASE)
    service.wait_for_log("is the elected coordinator")
    for batch in range(2):
        puts = "".join(f"put {ROOT}cluster/a/{batch}-{number} stray\n" for number in range(100))
        etcd.ctl("txn", given=f"\n{puts}\n\n")
    assert len(etcd.items(ROOT + "cluster/a/")) == 200
    etcd.ctl("put", MEMBERS + "stray", "stray")
    service.replace_role("coordinator")
    service.wait_until("the successor's view", lambda: service.log.count("is the elected coordinator") == 2)
    etcd.ctl("put", ELECTED, "stray")
    await_election(etcd, service)


def test_calls_and_the_watch_leave_a_silent_url_and_catch_up_past_a_compaction(etcd, join, new_etcd):
    first = join(*etcd.flags, *LONG_LEASE)
    await_election(etcd, first)
    with EtcdFront(etcd) as near, EtcdFront(etcd) as far:
        second = join("--etcd", f"{new_etcd().url},{near.url},{far.url}", *LONG_LEASE)
        before = registrations(etcd)
        near.swallows_all = True
        first.kill()
        revoke(etcd, before.pop(id_of(first)))
        revision = json.loads(etcd.ctl("put", "other", "1", "--write-out=json"))["header"]["revision"]
        etcd.ctl("compact", str(revision))
        await_election(etcd, second)
        assert registrations(etcd) == before


def test_a_write_whose_answer_is_lost_counts_once(etcd, new_service):
    with EtcdFront(etcd) as front:
        front.lose_answer_to([b"/folders/"])
        service = new_service(flags=["--etcd", front.url, *LONG_LEASE]).start()
        await_election(etcd, service)
        service.wait_for_log(JOINED)
        assert front.has_met_request
        assert revision_of(etcd, MEMBERS + id_of(service)) == revision_of(etcd, FORMAT) + 1


def test_a_url_of_another_etcd_is_not_used(etcd, new_etcd, join):
    other = new_etcd().start()
    service = join("--etcd", f"{etcd.url},{other.url}", *LONG_LEASE)
    etcd.kill()
    service.wait_for_log("belongs to another etcd")
    assert other.items() == {}
    assert LOST not in service.log


def start_together(servers):
    """Makes them the members of one etcd."""
    peer_urls = [f"http://127.0.0.1:{free_port()}" for _ in servers]
    everyone = ",".join(f"m{number}={url}" for number, url in enumerate(peer_urls))

    def start(number):
        servers[number].start(f"--name=m{number}", f"--listen-peer-urls={peer_urls[number]}",
                              f"--initial-advertise-peer-urls={peer_urls[number]}", f"--initial-cluster={everyone}")

    with ThreadPoolExecutor(len(servers)) as threads:
        list(threads.map(start, range(len(servers))))


def is_leader(server):
    (status,) = (item["Status"] for item in json.loads(server.ctl("endpoint", "status", "--write-out=json")))
    return status.get("leader") == status["header"]["member_id"]


def test_the_lease_and_the_view_outlast_a_frozen_leader_of_etcd(new_etcd, join):
    servers = [new_etcd() for _ in range(3)]
    start_together(servers)
    servers.sort(key=is_leader, reverse=True)
    leader, follower, _ = servers
    service = join("--etcd", ",".join(server.url for server in servers), *LONG_LEASE)
    await_election(follower, service)
    before = registrations(follower)
    leader.freeze()
    wait_for("etcd's next leader", lambda: any(map(is_leader, servers[1:])))
    follower.ctl("del", ELECTED)
    await_election(follower, service)
    assert registrations(follower) == before
