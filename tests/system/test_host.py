"""What ringfeed takes from its host: hugepages if there are any, and no privilege."""

import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Appliance, Load, assert_equal
from harness.programs import ringfeed_binary

pytestmark = pytest.mark.flavors("mariadb")
SEGMENT_MIB_MIN = 8
# Enough even while other tests' appliances come and go.
PLENTY_MIB = 128


def kib_fields(path):
    return {name: int(value) for name, value in re.findall(r"(\w+): +(\d+)", Path(path).read_text())}


def hugepages_mib():
    """The pool's size, and what is free of it."""
    memory = kib_fields("/proc/meminfo")
    page_mib = memory.get("Hugepagesize", 0) // 1024
    free = memory.get("HugePages_Free", 0) - memory.get("HugePages_Rsvd", 0)
    return memory.get("HugePages_Total", 0) * page_mib, free * page_mib


def hugepages_kib_of(pid):
    memory = kib_fields(f"/proc/{pid}/smaps_rollup")
    return memory["Shared_Hugetlb"] + memory["Private_Hugetlb"]


def replicate(source, target, appliance):
    appliance.start()
    with Load(source) as load:
        load.wait_for_commits(30)
    appliance.catch_up()
    assert_equal(source, target)


def test_the_rings_are_in_hugepages_when_some_are_free(source, target, appliance):
    if hugepages_mib()[1] < PLENTY_MIB:
        pytest.skip(f"too few hugepages are free; `tuning/hugepages.sh apply {2 * PLENTY_MIB}` reserves them")
    replicate(source, target, appliance)
    assert appliance.status()["pages"] == "huge"
    assert hugepages_kib_of(appliance.pids()["broker"]) > 0
    assert "hugepages" not in appliance.log


def test_one_log_line_says_when_none_are_free(source, target, appliance):
    if hugepages_mib()[0] >= SEGMENT_MIB_MIN:
        pytest.skip("this host has hugepages")
    replicate(source, target, appliance)
    assert appliance.status()["pages"] == "normal"
    assert appliance.log.count("tuning/hugepages.sh") == 1


def hand_to_nobody(appliance):
    """That user may not be able to reach the checkout, so it gets a copy of the binary."""
    nobody = pwd.getpwnam("nobody")
    os.chown(appliance.folder, nobody.pw_uid, nobody.pw_gid)
    appliance.launcher = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups",
                          "--pdeathsig=KILL", shutil.copy(ringfeed_binary(), appliance.folder)]


def test_it_needs_no_root(source, target):
    has_hugepages = hugepages_mib()[1] >= PLENTY_MIB
    with tempfile.TemporaryDirectory() as folder, Appliance(source, target, folder) as appliance:
        if os.geteuid() == 0:
            hand_to_nobody(appliance)
        replicate(source, target, appliance)
        assert all(Path(f"/proc/{pid}").stat().st_uid != 0 for pid in appliance.pids().values())
        assert appliance.status()["pages"] == "huge" or not has_hugepages
        appliance.stop()
