"""tuning/hugepages.sh, against a fake /proc and /etc."""

import pytest
from tuning_host import TuningHost


class FakeHost(TuningHost):
    def __init__(self, root):
        super().__init__(root, "hugepages")
        self.pool = root / "proc/sys/vm/nr_hugepages"
        self.record = root / "etc/sysctl.d/60-ringfeed-hugepages.conf"
        self.pool.parent.mkdir(parents=True)

    def set_pages(self, total, free=0, promised=0, page_kib=2048):
        self.pool.write_text(f"{total}\n")
        (self.root / "proc/meminfo").write_text(f"HugePages_Total: {total}\nHugePages_Free: {free}\n"
                                                f"HugePages_Rsvd: {promised}\nHugepagesize: {page_kib} kB\n")

    @property
    def pages(self):
        return int(self.pool.read_text())


@pytest.fixture
def host(tmp_path):
    host = FakeHost(tmp_path)
    host.set_pages(total=10)
    return host


@pytest.mark.parametrize("free, promised, code", [(16, 0, 0), (15, 0, 1), (16, 1, 1)])
def test_check_counts_free_pages_and_changes_nothing(host, free, promised, code):
    host.set_pages(20, free, promised)
    assert host.run("check").returncode == code
    assert host.pages == 20
    assert not host.record.exists()


def test_apply_adds_to_the_pool_once(host):
    assert "from 10 to 26" in host.output_of("apply")
    assert "vm.nr_hugepages = 26" in host.record.read_text()
    assert "Nothing to change" in host.output_of("apply")
    assert host.run("check").returncode == 0
    assert host.pages == 26


def test_apply_leaves_a_pool_with_room_alone(host):
    host.set_pages(total=100, free=50)
    assert "Nothing to change" in host.output_of("apply")
    assert host.pages == 100


def test_apply_rounds_up_to_whole_pages(host):
    host.set_pages(total=0, page_kib=1 << 20)
    host.output_of("apply")
    assert host.pages == 1


def test_the_default_follows_the_size_of_the_services_rings(host):
    host.write("etc/ringfeed/memory.env", "RINGFEED_RING_SIZE=16MiB")
    assert "from 10 to 50" in host.output_of("apply")
    host.write("etc/ringfeed/ringfeed.env", 'RINGFEED_RING_SIZE="32M"')
    assert "from 50 to 82" in host.output_of("apply")
    host.write("etc/ringfeed/ringfeed.env", "RINGFEED_RING_SIZE=1GiB")
    assert "Give MIB" in host.refusal_of("apply")
    assert host.pages == 82


def test_revert_goes_back_to_before_the_first_apply(host):
    host.output_of("apply")
    assert "from 26 to 42" in host.output_of("apply", "64")
    assert "from 42 to 10" in host.output_of("revert")
    assert "Nothing to change" in host.output_of("revert")
    assert host.pages == 10
    assert not host.record.exists()


def test_revert_does_not_guess_from_a_damaged_record(host):
    host.output_of("apply")
    host.record.write_text("vm.nr_hugepages = 26\n")
    assert host.run("revert").returncode == 1
    assert host.pages == 26


@pytest.mark.parametrize("arguments", [[], ["grow"], ["apply", "lots"], ["apply", "0"]])
def test_wrong_arguments_show_the_usage(host, arguments):
    done = host.run(*arguments)
    assert done.returncode == 2
    assert "Usage:" in done.stderr
    assert host.pages == 10
