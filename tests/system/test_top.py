"""`ringfeed top`, on a pseudo-terminal and without one."""

import os
import pty
import select
import signal
import subprocess
import termios

import pyte
import pytest
from harness import quote, ringfeed, wait_for
from harness.programs import ringfeed_binary
from sight import follow, locked, wait_for_verdict, write

pytestmark = pytest.mark.flavors("mariadb")

ENTER_SCREEN, LEAVE_SCREEN, SHOW_CURSOR = b"\033[?1049h", b"\033[?1049l", b"\033[?25h"
RETITLING_NAME = "x\033]0;owned\007\033[2J"


class Top:
    """Runs it on a terminal of its own, and keeps the screen that a person would see."""

    def __init__(self, service, columns=100, rows=24):
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (rows, columns))
        self.settings = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        command = ["setsid", "--ctty", ringfeed_binary(), "top", "--data-dir", service.data_dir, "--interval", "200ms"]
        self.process = subprocess.Popen(command, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                                        env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def text(self):
        while select.select([self.master], [], [], 0)[0]:
            chunk = os.read(self.master, 1 << 16)
            self.output += chunk
            self.stream.feed(chunk)
        return "\n".join(self.screen.display)

    def wait_to_show(self, *parts):
        try:
            wait_for(f"{parts} on the screen", lambda: all(part in self.text() for part in parts), 20)
        finally:
            print(self.text())

    def press(self, keys):
        os.write(self.master, keys)

    def resize(self, columns, rows):
        self.text()
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.slave, (rows, columns))

    def is_given_back(self):
        self.text()
        return self.output.endswith(SHOW_CURSOR + LEAVE_SCREEN) and termios.tcgetattr(self.slave) == self.settings


def test_it_shows_the_pipeline_live_and_names_stay_text(source, target, service):
    follow(service, source, target, quote(RETITLING_NAME))
    with Top(service) as top:
        top.wait_to_show("source", "puller", "store", "broker", "collector", "sink", "test: healthy")
        with locked(target, quote(RETITLING_NAME)):
            write(source, quote(RETITLING_NAME))
            top.wait_to_show("test: locked_table", r"`d`.`x\x1b]0;owned\x07\x1b[2J` is locked", "< limit", "█")
            words = service.command("diagnose").stdout
        assert top.screen.title == ""
        assert r"x\x1b]0;owned" in words and "\033" not in words
        service.stop()
        top.wait_to_show("These figures are old")
        service.start()
        top.wait_to_show("test: healthy")
        assert "figures are old" not in top.text()


def test_keys_reach_changefeeds_that_do_not_fit(source, service):
    for n in range(20):
        service.create(f"feed-{n:02}", source, "blackhole://")
    service.wait_until("all to be healthy", lambda: all(
        found["verdict"] == "healthy" for found in service.api("GET", "/diagnosis")["items"]))
    service.pause("feed-07")
    with Top(service) as top:
        top.wait_to_show("> feed-07", "feed-07: paused", "1 of 20")
        assert "feed-19" not in top.text()
        top.press(b"j" * 20)
        top.wait_to_show("> feed-19", "20 of 20")
        top.press(b"\033[A")
        top.wait_to_show("> feed-18")
        top.resize(10, 2)
        top.wait_to_show("q quit")
        top.resize(80, 50)
        top.wait_to_show("feed-00", "feed-19", "19 of 20")


@pytest.mark.parametrize("end", [b"q", b"\003", signal.SIGTERM], ids=["q", "ctrl-c", "sigterm"])
def test_it_gives_the_terminal_back(service, end):
    with Top(service) as top:
        top.wait_to_show("There is no changefeed")
        assert top.output.startswith(ENTER_SCREEN) and not top.is_given_back()
        top.process.send_signal(signal.SIGTSTP)
        os.waitpid(top.process.pid, os.WUNTRACED)
        wait_for("the terminal to be as it was", top.is_given_back)
        top.process.send_signal(signal.SIGCONT)
        wait_for("the screen to be taken again", lambda: top.text() and top.output.count(ENTER_SCREEN) == 2)
        if isinstance(end, bytes):
            top.press(end)
        else:
            top.process.send_signal(end)
        assert top.process.wait(20) == 0
        wait_for("the terminal to be as it was", top.is_given_back)


def test_without_a_terminal_it_prints_once(source, service):
    follow(service, source, "blackhole://", "t")
    wait_for_verdict(service, "healthy")
    done = ringfeed("top", "--server", service.url)
    assert done.returncode == 0 and "\033" not in done.stdout
    assert done.stdout.count("CHANGEFEED") == 1 and "test: healthy" in done.stdout
    assert "--interval" in service.command("top", "--interval", "1ms").stderr
    service.stop()
    done = service.command("top")
    assert done.returncode == 1 and "hint: " in done.stderr
