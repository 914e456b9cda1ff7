"""stdout:// under kills, and with readers and disks that fail."""

import fcntl
import os
import struct
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest
from canal import URI, assert_rebuilds, parse, print_to
from harness import ROLES, Load
from scripts import run_script

pytestmark = pytest.mark.flavors("mariadb")
QUOTA = 8 << 20


def fill(rows, size):
    return ("CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT); "
            f"INSERT INTO t SELECT seq, REPEAT('x', {size}) FROM seq_1_to_{rows}")


class Pipe:
    """A FIFO that the appliance prints to, and that nobody reads until the test says so."""

    def __init__(self, appliance):
        self._appliance = appliance
        path = appliance.folder / "pipe"
        os.mkfifo(path)
        self.reader = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
        os.set_blocking(self.reader.fileno(), True)
        print_to(appliance, path)

    def wait_until_full(self):
        def unread():
            return struct.unpack("i", fcntl.ioctl(self.reader, termios.FIONREAD, bytes(4)))[0]

        capacity = fcntl.fcntl(self.reader, fcntl.F_GETPIPE_SZ)
        self._appliance.wait_until("the pipe to fill", lambda: unread() > 0.7 * capacity)

    def read_to_the_end(self):
        with ThreadPoolExecutor() as pool, self.reader:
            output = pool.submit(self.reader.read)
            try:
                self._appliance.catch_up()
                self._appliance.stop()
            finally:
                self._appliance.kill()
            return output.result()


def test_a_file_has_whole_lines_and_every_change_after_each_kill(source, new_appliance, tmp_path):
    appliance = print_to(new_appliance(source, URI + "&fsync=true"), tmp_path / "output")
    with Load(source) as load:
        appliance.start()
        for role in ROLES:
            load.wait_for_commits(30)
            appliance.replace_role(role)
        load.wait_for_commits(30)
        appliance.kill()
    appliance.catch_up()
    messages = parse((tmp_path / "output").read_bytes())
    keyed = [message for message in messages if message["pkNames"]]
    assert_rebuilds(keyed, source, "shop", ["account", "seat", "parent"])
    printed = {message["data"][0]["n"] for message in messages if message["table"] == "blue" and message["data"]}
    assert printed == {str(n) for (n,) in source.sql("SELECT n FROM shop.blue")}


def test_the_lines_of_several_changefeeds_and_workers_do_not_mix(source, new_service, tmp_path):
    service = print_to(new_service(), tmp_path / "output").start()
    changefeeds = ["first", "second"]
    for changefeed in changefeeds:
        service.create(changefeed, source, URI + "&worker-count=4")
    copies = [f"CREATE TABLE t{n} (PRIMARY KEY (id)) SELECT * FROM t" for n in range(3)]
    run_script(source, ";".join([fill(300, 5000), *copies]))
    for changefeed in changefeeds:
        service.catch_up(changefeed, source)
    messages = parse((tmp_path / "output").read_bytes())
    assert [message["type"] for message in messages].count("INSERT") == 2 * 4 * 300
    assert_rebuilds(messages, source, "d")


def test_a_slow_reader_holds_back_memory_and_the_checkpoint(source, new_appliance):
    appliance = new_appliance(source, URI, flags=["--memory-quota", QUOTA])
    pipe = Pipe(appliance)
    run_script(source, fill(25_000, 1000))
    appliance.start()
    pipe.wait_until_full()
    appliance.wait_until("rows to wait", lambda: appliance.memory()["pending"] > QUOTA / 8)
    assert appliance.memory()["pending"] <= QUOTA
    assert appliance.checkpoint() < source.position()
    appliance.replace_role("collector")
    assert_rebuilds(parse(pipe.read_to_the_end()), source, "d")


def test_a_long_line_cut_in_a_pipe_is_ended_and_repeated(source, new_appliance):
    appliance = new_appliance(source, URI)
    pipe = Pipe(appliance)
    run_script(source, fill(3, 2_000_000))
    appliance.start()
    pipe.wait_until_full()
    appliance.replace_role("collector")
    lines = pipe.read_to_the_end().splitlines(keepends=True)
    (cut,) = (line for line in lines if not line.endswith(b"}\n"))
    assert cut.count(b'{"id":0,') == 1
    assert_rebuilds(parse(b"".join(line for line in lines if line is not cut)), source, "d")


def test_a_copy_that_starts_over_empties_the_table_first(source, new_appliance):
    run_script(source, fill(2000, 100))
    appliance = new_appliance(source, URI, mode="all")
    pipe = Pipe(appliance)
    appliance.start()
    pipe.wait_until_full()
    source.sql("DELETE FROM d.t WHERE id < 10")
    appliance.replace_role("collector")
    messages = parse(pipe.read_to_the_end())
    assert [message["type"] for message in messages].count("TRUNCATE") == 1
    assert_rebuilds(messages, source, "d")


@pytest.mark.parametrize("rows", [1, 2000], ids=["idle", "writing"])
def test_a_closed_pipe_stops_it(rows, source, new_appliance):
    appliance = new_appliance(source, URI)
    pipe = Pipe(appliance)
    run_script(source, fill(rows, 100))
    appliance.start().wait_until_normal()
    pipe.reader.close()
    assert "the reader of standard output has gone" in appliance.expect_failure()


def test_a_full_disk_is_waited_for_and_loses_nothing(source, new_appliance, tmp_path):
    appliance = print_to(new_appliance(source, URI), "/dev/full")
    run_script(source, fill(10, 10))
    appliance.start().wait_for_log("No space left on device")
    assert appliance.running
    appliance.kill()
    appliance.env["OUTPUT"] = str(tmp_path / "output")
    appliance.catch_up()
    assert_rebuilds(parse((tmp_path / "output").read_bytes()), source, "d")


def test_a_line_cut_in_a_file_is_taken_back(source, new_appliance, tmp_path):
    """A limit on the size of files kills the collector in mid-line. The file is too large for all else to mind."""
    output = tmp_path / "output"
    start = 1 << 30
    with open(output, "wb") as file:
        file.seek(start - 8)
        file.write(b"no end")
    appliance = print_to(new_appliance(source, URI), output)
    launcher = appliance.launcher
    appliance.launcher = ["prlimit", f"--fsize={start + 5000}", "--core=0", *launcher]
    run_script(source, fill(100, 100))
    appliance.start().wait_for_log("the collector (pid")
    appliance.kill()
    appliance.launcher = launcher
    appliance.catch_up()
    with open(output, "rb") as file:
        file.seek(start - 8)
        assert file.readline() == b"no end\n"
        assert_rebuilds(parse(file.read()), source, "d")
