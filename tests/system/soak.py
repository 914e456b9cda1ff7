"""`make soak`: kills everything in turn under a write load with DDL; the target must stay equal to the source."""

import argparse
import functools
import random
import shutil
import signal
import sys
import tempfile
import time

from harness import FLAVORS, ROLES, Appliance, Load, Server, assert_equal, is_installed


def kill_appliance(appliance, lose_data=False):
    appliance.kill()
    if lose_data:
        shutil.rmtree(appliance.data_dir)
    appliance.start()


def restart_appliance(appliance):
    appliance.stop()
    appliance.start()


def faults(appliance, source, target, dice):
    return {
        **{f"{role} killed": functools.partial(appliance.replace_role, role) for role in ROLES},
        "a role frozen": lambda: appliance.replace_role(dice.choice(ROLES), signal.SIGSTOP),
        "appliance killed": lambda: kill_appliance(appliance),
        "appliance restarted": lambda: restart_appliance(appliance),
        "data folder lost": lambda: kill_appliance(appliance, lose_data=True),
        "source's connections cut": source.cut_connections,
        "target's connections cut": target.cut_connections,
        "source crashed": source.crash_and_restart,
        "target crashed": target.crash_and_restart,
        "binlog rotated": lambda: source.sql("FLUSH BINARY LOGS"),
    }


def run_round(appliance, load, target, dice):
    """Causes each fault once, and returns the longest pause in the flow with its cause."""
    planned = list(faults(appliance, load.source, target, dice).items())
    dice.shuffle(planned)
    pauses = []
    with load:
        for name, fault in planned:
            load.wait_for_commits(dice.randrange(1, 200))
            fault()
            began = time.monotonic()
            load.wait_for_flow(target)
            pauses.append((time.monotonic() - began, name))
    appliance.catch_up()
    assert_equal(load.source, target)
    return max(pauses)


def soak(flavor, minutes, seed):
    dice = random.Random(seed)
    with (Server(flavor, source=True) as source, Server(flavor, source=False) as target,
          tempfile.TemporaryDirectory() as folder, Appliance(source, target, folder) as appliance):
        load = Load(source, ddl=True, seed=seed)
        appliance.start().wait_until_normal()
        deadline = time.monotonic() + 60 * minutes
        try:
            while time.monotonic() < deadline:
                pause, cause = run_round(appliance, load, target, dice)
                print(f"{flavor}: equal after {load.commits} transactions; "
                      f"the longest pause was {pause:.1f} s ({cause})", flush=True)
        except Exception:
            print(f"The appliance's log ends with:\n{appliance.log[-4000:]}", file=sys.stderr)
            raise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavor", choices=FLAVORS, help="only this one")
    parser.add_argument("--minutes", type=float, default=15, help="for each flavor (15)")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    for flavor in [arguments.flavor] if arguments.flavor else FLAVORS:
        if arguments.flavor or is_installed(flavor):
            soak(flavor, arguments.minutes, arguments.seed)
        else:
            print(f"{flavor}: skipped, since it is not installed; `make mysql` installs MySQL")


if __name__ == "__main__":
    main()
