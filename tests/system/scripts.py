"""Runs a SQL script on a source and checks that the target ends equal."""

import pytest
from harness import FLAVORS, assert_equal


def on_flavors(scripts):
    """Parameters (flavor, script). A name that starts with a flavor runs only on that one."""
    cases = []
    for name, script in scripts.items():
        flavors = [flavor for flavor in FLAVORS if name.startswith(flavor)] or FLAVORS
        cases += [pytest.param(flavor, script, id=name if len(flavors) == 1 else f"{flavor}_{name}")
                  for flavor in flavors]
    return cases


def run_script(source, script):
    source.script(f"CREATE DATABASE d; USE d;\n{script}")


def check_script(source, target, new_appliance, script):
    """Replicates the script from the binlog, and then its outcome by copy."""
    follower = new_appliance(source, target)
    run_script(source, script)
    follower.catch_up()
    assert_equal(source, target)
    target.wipe()
    new_appliance(source, target, mode="all").catch_up()
    assert_equal(source, target)
