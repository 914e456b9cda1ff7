"""tuning/cpus.sh and tuning/memory.sh against a fake host, and a real appliance on what they write."""

import os
import re
from pathlib import Path

import pytest
from harness import DATA_PATH, ROLES, Load, assert_equal, free_port, ringfeed
from tuning_host import TuningHost

pytestmark = pytest.mark.flavors("mariadb")
MIB = 1 << 20


def plain_cores(count):
    return [[cpu] for cpu in range(count)]


@pytest.fixture
def cpus(tmp_path):
    host = TuningHost(tmp_path, "cpus")
    host.set_cores(plain_cores(8))
    return host


@pytest.fixture
def memory(tmp_path):
    host = TuningHost(tmp_path, "memory")
    host.set_memory(4096)
    return host


@pytest.fixture(params=["cpus", "memory"])
def host(request):
    return request.getfixturevalue(request.param)


def test_check_apply_and_revert_say_what_they_change_and_change_it_once(host):
    checked = host.run("check")
    assert checked.returncode == 1
    assert "from unset to" in checked.stdout
    assert not host.settings_file.exists()

    assert host.output_of("apply").startswith(checked.stdout)
    assert "Nothing to change" in host.output_of("apply")
    assert "unset" not in host.output_of("check")

    assert "to unset" in host.output_of("revert")
    assert "Nothing to change" in host.output_of("revert")
    assert not host.settings_file.exists()


def test_a_file_of_the_operators_is_left_alone(host):
    host.write(host.settings_file, "RINGFEED_DISK_CAP=1GiB")
    assert "not written by this script" in host.refusal_of("apply")
    assert "not written by this script" in host.refusal_of("revert")
    assert host.settings_file.read_text() == "RINGFEED_DISK_CAP=1GiB\n"


def test_wrong_arguments_show_the_usage(host):
    for arguments in [], ["grow"], ["apply", "lots"], ["apply", "3-1"], ["apply", "010"], ["apply", "512", "512"]:
        done = host.run(*arguments)
        assert (done.returncode, done.stderr[:6]) == (2, "Usage:"), arguments
    assert not host.settings_file.exists()


def test_check_names_a_setting_that_the_operator_overrides(memory):
    memory.write("etc/ringfeed/ringfeed.env", "#RINGFEED_MEMORY_LIMIT=1GiB\nRINGFEED_RING_SIZE=2MiB")
    assert re.findall(r"sets it to (\w+), which wins", memory.run("check").stdout) == ["2MiB"]


@pytest.mark.parametrize("cores, arguments, pins", [
    (plain_cores(8), [], "memctl=0,coordinator=0,puller=1-2,store=3-4,broker=5,collector=6-7"),
    (plain_cores(16), ["2-11,15"], "memctl=2,coordinator=2,puller=3-5,store=6-7,broker=8,collector=9-11,15"),
    ([[cpu, cpu + 8] for cpu in range(8)], [],
     "memctl=0,8,coordinator=0,8,puller=1-2,9-10,store=3-4,11-12,broker=5,13,collector=6-7,14-15"),
])
def test_each_spinning_role_gets_whole_cores_of_its_own(cpus, cores, arguments, pins):
    cpus.set_cores(cores)
    assert cpus.applied(*arguments) == {"RINGFEED_PIN_CPUS": pins, "RINGFEED_BUSY_POLL": "yes"}


@pytest.mark.parametrize("files, cause", [
    ({"sys/devices/system/cpu/online": "0-6"}, "on 7 cores"),
    ({"sys/devices/system/cpu/isolated": "2-3"}, "on 6 cores"),
    ({"sys/devices/system/cpu/cpu7/topology/core_id": 6}, "on 7 cores"),
    ({"proc/self/cgroup": "0::/box", "sys/fs/cgroup/box/cpuset.cpus.effective": "0-3"}, "on 4 cores"),
    ({"proc/self/cgroup": "0::/box/in", "sys/fs/cgroup/box/cpu.max": "400000 100000"}, "time of 4 CPUs"),
    ({"proc/self/cgroup": "2:cpu,cpuacct:/box\n0::/", "sys/fs/cgroup/cpu/box/cpu.cfs_quota_us": 300000,
      "sys/fs/cgroup/cpu/box/cpu.cfs_period_us": 100000}, "time of 3 CPUs"),
])
def test_busy_polling_is_refused_on_too_few_cores(cpus, files, cause):
    for path, text in files.items():
        cpus.write(path, text)
    assert cause in cpus.refusal_of("apply")
    assert not cpus.settings_file.exists()
    assert cpus.applied("--no-busy-poll")["RINGFEED_BUSY_POLL"] == "no"


def test_missing_cpus_and_a_single_core_are_refused(cpus):
    assert "CPU 8 is offline" in cpus.refusal_of("apply", "0-8")
    assert "at least 2 cores" in cpus.refusal_of("apply", "--no-busy-poll", "3")


@pytest.mark.parametrize("host_mib, files, sizes", [
    (512, {}, [1, 4, 38, 19]),
    (4096, {}, [8, 32, 752, 376]),
    (65536, {}, [16, 128, 15520, 1024]),
    (4096, {"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/b/memory.max": "max",
            "sys/fs/cgroup/a/memory.high": 1024 * MIB}, [2, 8, 268, 134]),
    (4096, {"proc/self/cgroup": "4:memory:/a\n0::/", "sys/fs/cgroup/memory/a/memory.limit_in_bytes": 1024 * MIB,
            "sys/fs/cgroup/memory/memory.limit_in_bytes": 9223372036854771712}, [2, 8, 268, 134]),
    (4096, {"proc/self/cgroup": "0::/user.slice", "sys/fs/cgroup/user.slice/memory.max": 512 * MIB,
            "run/systemd/system/x": "", "sys/fs/cgroup/system.slice/memory.max": 1024 * MIB}, [2, 8, 268, 134]),
])
def test_sizes_follow_the_hosts_memory_and_its_limits(memory, host_mib, files, sizes):
    memory.set_memory(host_mib)
    for path, text in files.items():
        memory.write(path, text)
    names = ["RING_SIZE", "STORE_BUFFER_SIZE", "MEMORY_LIMIT", "DEFAULT_MEMORY_QUOTA"]
    assert memory.applied() == {f"RINGFEED_{name}": f"{mib}MiB" for name, mib in zip(names, sizes)}


def test_a_budget_must_be_enough_and_must_fit(memory):
    assert "too little for ringfeed" in memory.refusal_of("apply", "255")
    assert "at most 3686" in memory.refusal_of("apply", "3687")
    memory.output_of("apply", "3686")
    assert "RINGFEED_RING_SIZE: from 8MiB to 1MiB" in memory.output_of("apply", "256")


def cpus_of_threads(pid):
    found = set()
    for thread in os.listdir(f"/proc/{pid}/task"):
        try:
            found |= os.sched_getaffinity(int(thread))
        except ProcessLookupError:
            continue
    return found


def segment_mib(appliance):
    mappings = Path(f"/proc/{appliance.pids()['broker']}/maps").read_text()
    start, end = re.search(r"^(\w+)-(\w+) rw-s .*(memfd:ringfeed|libhugetlbfs)", mappings, re.MULTILINE).group(1, 2)
    return (int(end, 16) - int(start, 16)) / MIB


def write_buffer_bytes(appliance):
    options = max(appliance.data_dir.rglob("OPTIONS-*[0-9]")).read_text()
    return int(re.search(r"^ +write_buffer_size=(\d+)", options, re.MULTILINE)[1])


def test_an_appliance_has_the_cpus_and_sizes_that_the_scripts_wrote(source, target, appliance, cpus, memory):
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("pinning needs two CPUs")
    cpus.set_cores([[first], [others[0]]])
    appliance.env = cpus.applied("--no-busy-poll") | memory.applied("2048")
    appliance.start()
    with Load(source) as load:
        load.wait_for_commits(20)
        appliance.replace_role("collector")
        load.wait_for_commits(20)
    appliance.catch_up()
    assert_equal(source, target)

    pinned = {role: cpus_of_threads(pid) for role, pid in appliance.pids().items()}
    assert pinned == {role: {others[0] if role in ("broker", "collector") else first} for role in ROLES}
    assert os.sched_getaffinity(appliance.process.pid) == os.sched_getaffinity(0)
    assert 3.5 * 8 < segment_mib(appliance) <= 4 * 8 + 2
    assert write_buffer_bytes(appliance) == 32 * MIB
    assert appliance.memory()["quota"] == 376 * MIB


def test_a_flag_wins_over_its_variable_and_the_smallest_rings_carry_large_rows(source, target, appliance):
    appliance.env = {"RINGFEED_RING_SIZE": "64MiB", "RINGFEED_DATA_DIR": "/nowhere"}
    appliance.start("--ring-size", "256KiB", "--store-buffer-size", "1MiB")
    source.sql("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, body LONGTEXT)",
               "INSERT INTO shop.t SELECT seq, REPEAT(MD5(seq), 5000 * seq) FROM shop.seq_1_to_12")
    appliance.catch_up()
    assert_equal(source, target)
    assert segment_mib(appliance) <= 4
    assert set(appliance.restarts().values()) == {0}


def is_asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "S"


def test_busy_polling_keeps_only_the_data_path_awake(source, new_appliance):
    appliance = new_appliance(source, "blackhole://", env={"RINGFEED_BUSY_POLL": "yes"})
    appliance.launcher.insert(0, "nice")
    pids = appliance.start().wait_until_normal().pids()
    appliance.wait_until("only the data path to be awake", lambda: all(
        is_asleep(pids[role]) != (role in DATA_PATH) for _ in range(100) for role in ROLES))


@pytest.mark.parametrize("flags, env, cause", [
    (["--ring-size", "3MiB"], {}, '--ring-size cannot be "3MiB"'),
    (["--ring-size", "2GiB"], {}, '--ring-size cannot be "2GiB"'),
    ([], {"RINGFEED_RING_SIZE": "128KiB"}, 'RINGFEED_RING_SIZE cannot be "128KiB"'),
    ([], {"RINGFEED_STORE_BUFFER_SIZE": "2GiB"}, 'RINGFEED_STORE_BUFFER_SIZE cannot be "2GiB"'),
    ([], {"RINGFEED_BUSY_POLL": "maybe"}, 'RINGFEED_BUSY_POLL cannot be "maybe"'),
    (["--pin-cpus", "pusher=0"], {}, '"pusher" is no role'),
    (["--pin-cpus", "store=1023"], {}, "CPU 1023 is offline"),
    (["--memory-limit", "1MiB"], {"RINGFEED_DEFAULT_MEMORY_QUOTA": "2MiB"}, "more than the 1MiB of --memory-limit"),
])
def test_a_bad_setting_is_refused_under_the_name_that_it_was_given(tmp_path, flags, env, cause):
    done = ringfeed("serve", "--data-dir", tmp_path / "data", "--addr", f"127.0.0.1:{free_port()}", *flags, env=env)
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.splitlines()[-1].startswith("hint: ")
    assert not (tmp_path / "data").exists()
