"""Help, the version, and mistakes that show without a server."""

import re

import pytest
from harness import ringfeed
from harness.messages import assert_refusal

SECRET = "s3cret"
# Never connected to: each of these runs is refused before that.
URI = f"mysql://feed:{SECRET}@127.0.0.1:1/"


def refusal_of(folder, *arguments):
    done = ringfeed(*arguments, cwd=folder)
    assert done.returncode > 0
    assert done.stdout == ""
    return done.stderr


def test_version():
    done = ringfeed("--version")
    assert done.returncode == 0
    assert re.fullmatch(r"ringfeed \d+\.\d+\.\d+\n", done.stdout)


def test_help_has_examples_and_each_command_its_own_help():
    done = ringfeed("--help")
    commands = re.findall(r"^  ([a-z-]+)  ", done.stdout, re.MULTILINE)
    assert done.returncode == 0
    assert "Examples:" in done.stdout
    assert {"run", "status"} <= set(commands)
    for command in commands:
        own = ringfeed(command, "--help")
        assert own.returncode == 0
        assert f"ringfeed {command}" in own.stdout
        assert "Example" in own.stdout


@pytest.mark.parametrize("flag", ["--source", "--sink-uri"])
@pytest.mark.parametrize("uri, part", [
    (f"feed:{SECRET}@127.0.0.1:1", "mysql://"),
    (f"postgres://feed:{SECRET}@127.0.0.1:1/", "mysql://"),
    (f"mysql://feed:{SECRET}@127.0.0.1:port/", "not a valid URI"),
    (f"mysql://feed:{SECRET}#x@127.0.0.1:1/", "%XX"),
    ("mysql://127.0.0.1:1/", "lacks a user"),
    (URI + "shop", "names a database"),
    (URI + "?colour=red", "colour"),
    (URI + "?password-env=HOME", "more than one password"),
    ("mysql://feed@127.0.0.1:1/?password-env=RINGFEED_UNSET", "RINGFEED_UNSET"),
    ("mysql://feed@127.0.0.1:1/?password-file=missing", "password-file"),
])
def test_a_wrong_uri(tmp_path, flag, uri, part):
    other = "--sink-uri" if flag == "--source" else "--source"
    assert_refusal(refusal_of(tmp_path, "run", flag, uri, other, URI), flag, part, secret=SECRET)


@pytest.mark.parametrize("flag, value", [
    ("--mode", "sideways"),
    ("--start-at", "yesterday"),
    ("--changefeed-id", "a/b"),
    ("--memory-quota", "lots"),
    ("--release-percent", "101"),
    ("--deadlock-window", "soon"),
    ("--disk-cap", "1"),
    ("--addr", "127.0.0.1"),
    ("--no-such-flag", "1"),
])
def test_a_wrong_option(tmp_path, flag, value):
    output = refusal_of(tmp_path, "run", "--source", URI, "--sink-uri", URI, "--mode", "incremental", flag, value)
    assert_refusal(output, flag, secret=SECRET)


@pytest.mark.parametrize("arguments, part", [(["run"], "--source"), (["walk"], "walk"), ([URI], "no command")])
def test_a_wrong_command(tmp_path, arguments, part):
    assert_refusal(refusal_of(tmp_path, *arguments), part, secret=SECRET)
