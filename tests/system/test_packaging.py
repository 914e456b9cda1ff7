"""`make install` and `make deb`, and the man page and shell completion that come with them."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import Load, assert_equal, ringfeed
from harness.programs import ROOT, ringfeed_binary
from tuning_host import TuningHost

pytestmark = pytest.mark.flavors("mariadb")


def output_of(*command, **arguments):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def make(*arguments):
    """Packs the program under test as it is, apart from any make that runs these tests."""
    program = Path(ringfeed_binary())
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    output_of("make", f"BUILD={program.parent}", f"--old-file={program}", *arguments, cwd=ROOT, env=environment,
              umask=0o077)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def commands():
    """Every command, as a tuple of words, with the commands under it and its flags."""
    found = {}

    def visit(*words):
        text = ringfeed(*words, "--help").stdout
        listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
        under = [line.split()[0] for line in listed.splitlines()]
        found[words] = under, set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))
        for command in under:
            visit(*words, command)

    visit()
    assert "--ring-size" in found[("serve",)][1]
    assert "--sink-uri" in found[("changefeed", "create")][1]
    return found


def test_install_heeds_prefix_and_destdir_and_uninstall_leaves_only_what_is_not_its_own(tmp_path):
    destination = tmp_path / "staging area"
    prefix = destination / "opt/cdc"
    make("install", f"DESTDIR={destination}", "PREFIX=/opt/cdc")
    assert all(path.startswith("opt/cdc/") for path in files_under(destination))
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in destination.rglob("*"))
    assert files_under(prefix / "share/doc/ringfeed/docs") == files_under(ROOT / "docs")
    assert files_under(prefix / "share/ringfeed/tuning") == files_under(ROOT / "tuning") - {"ringfeed.service"}
    assert 'ExecStart="/opt/cdc/bin/ringfeed" serve' in (prefix / "lib/systemd/system/ringfeed.service").read_text()
    assert output_of(prefix / "bin/ringfeed", "--version") == ringfeed("--version").stdout

    (prefix / "bin/other").touch()
    make("uninstall", f"DESTDIR={destination}", "PREFIX=/opt/cdc")
    assert files_under(destination) == {"opt/cdc/bin/other"}


def test_systemd_accepts_the_installed_unit(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    unit = tmp_path / "lib/systemd/system/ringfeed.service"
    assert output_of("systemd-analyze", "verify", "--recursive-errors=no", unit,
                     env={**os.environ, "MANPATH": str(tmp_path / "share/man")}) == ""


def test_the_package_names_its_libraries_and_replicates_outside_the_checkout(tmp_path, source, target, appliance):
    make("deb", f"DEB_DIR={tmp_path}")
    [package] = tmp_path.glob("ringfeed_*.deb")
    root = tmp_path / "root"
    output_of("dpkg-deb", "--raw-extract", package, root)
    program = root / "usr/bin/ringfeed"

    assert f"ringfeed {output_of('dpkg-deb', '--field', package, 'Version')}" == output_of(program, "--version")
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", output_of("dpkg-deb", "--field", package, "Depends"))
    provided = {Path(path).name for path in output_of("dpkg-query", "--listfiles", *depends).split()}
    needed = set(re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", program)))
    assert "libc.so.6" in needed
    assert needed <= provided
    assert {line.split()[1] for line in output_of("dpkg-deb", "--contents", package).splitlines()} == {"root/root"}
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/ringfeed/ringfeed.env\n"
    assert {"etc/ringfeed/ringfeed.env", "lib/systemd/system/ringfeed.service",
            "usr/share/man/man1/ringfeed.1.gz"} <= files_under(root)
    output_of("md5sum", "--check", "DEBIAN/md5sums", cwd=root)

    host = TuningHost(root, "memory", folder=root / "usr/share/ringfeed/tuning")
    host.set_memory(1024)
    appliance.env = host.applied()
    appliance.launcher = ["env", f"--chdir={root}", program]
    appliance.start()
    with Load(source) as load:
        load.wait_for_commits(30)
    appliance.catch_up()
    assert_equal(source, target)
    assert os.readlink(f"/proc/{appliance.pids()['collector']}/exe") == str(program)


def test_the_man_page_has_every_command_with_its_flags(commands):
    page = output_of(ROOT / "packaging/manual.sh", ringfeed_binary(), "/usr")
    text = output_of("man", "--warnings", "--local-file", "-", input=page,
                     env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
    parts = re.split(r"^(\S.*)\n", text, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    for words, (under, flags) in commands.items():
        section = sections[" ".join(["ringfeed", *words]).upper() if words else "DESCRIPTION"]
        items = set(re.findall(r"^ {7}(?:-\w, )?([\w-]+)", section, re.MULTILINE))
        assert items >= {*under, *flags} - {"--help"}
    assert "--start-at binlog.000017:4711 \\\n" in sections["RINGFEED RUN"]


def bash_offers(*words, cwd=None):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ringfeed; echo "${COMPREPLY[@]}" """
    return set(output_of("bash", "-c", script, ROOT / "packaging/completion.bash", ringfeed_binary(), *words,
                         cwd=cwd).split())


def zsh_offers(*words):
    """The completion system's own functions need a terminal, so these stand in for them."""
    script = """
        _describe() { (( ${#${(P)2}} )) && print -l -- ${${(P)2}%%:*} }
        _files() { print -- files$* }
        _message() { }
        compset() { false }
        _ringfeed() { source $script }
        script=$1 words=("${@:2}") CURRENT=$(($# - 1))
        _ringfeed"""
    return set(output_of("zsh", "-fc", script, "zsh", ROOT / "packaging/completion.zsh",
                         ringfeed_binary(), *words).split())


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers])
def test_completion_offers_every_command_and_flag(commands, offers):
    for words, (under, flags) in commands.items():
        assert offers(*words, "") == (set(under) or flags)
    assert offers("run", "--source", "") == set()
    assert offers("run", "--changefeed-id", "status", "") == commands[("run",)][1]


def test_completion_offers_folders_where_a_flag_takes_one(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data.txt").touch()
    assert bash_offers("status", "--data-dir", "da", cwd=tmp_path) == {"data"}
    assert bash_offers("status", "--data-dir", "=", cwd=tmp_path) == {"data"}
    assert bash_offers("status", "--data-dir", "=", "da", cwd=tmp_path) == {"data"}
    assert bash_offers("run", "--config", "da", cwd=tmp_path) == {"data", "data.txt"}
    assert bash_offers("sta") == {"status"}
    assert zsh_offers("status", "--data-dir", "") == {"files-/"}
