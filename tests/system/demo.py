"""`make demo`: replicates a live workload between two throw-away MariaDB servers, and kills a role midway."""

import argparse
import sys
import tempfile
import textwrap
import time
from contextlib import ExitStack

from harness import PASSWORD, ROLES, Appliance, Load, Server, differences


def heading(text):
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def say(text):
    print(textwrap.indent(text.rstrip(), "   "), flush=True)


def start_servers(stack):
    heading("1. Start two throw-away MariaDB servers")
    source = stack.enter_context(Server("mariadb", source=True))
    say(f"source  127.0.0.1:{source.port}")
    target = stack.enter_context(Server("mariadb", source=False))
    say(f"target  127.0.0.1:{target.port}")
    return source, target


def start_appliance(stack, source, target):
    heading("2. Start ringfeed")
    appliance = stack.enter_context(Appliance(source, target, stack.enter_context(tempfile.TemporaryDirectory())))
    command = f"$ ringfeed run --mode incremental --source {appliance.source_uri} \\\n    --sink-uri {target.uri}"
    say(command.replace(PASSWORD, "***"))
    return appliance.start().wait_until_normal()


def watch(appliance, load, seconds):
    say(f"{'transactions written':>20}{'rows applied':>16}{'lag':>12}")
    for _ in range(seconds):
        time.sleep(1)
        feed = appliance.wait_until("the status", appliance.feed)
        say(f"{load.commits:20,}{feed['rows']:16,}{feed['lag_ms']:9} ms")


def kill_role(appliance, load, target, role):
    heading(f"4. Kill the {role} in mid-flight")
    before = appliance.pids()
    say(f"$ kill -9 {before[role]}")
    began = time.monotonic()
    successor = appliance.replace_role(role)
    load.wait_for_flow(target)
    say(f"Its successor is pid {successor}. A new row reached the target {time.monotonic() - began:.2f} s "
        "after the kill.")
    kept = [name for name, pid in appliance.pids().items() if pid == before[name]]
    say(f"These kept their pids: {', '.join(kept)}.\n ")


def compare(source, target, database):
    heading("6. Compare the two servers")
    say(f"{'table':16}{'source rows':>12}{'target rows':>14}")
    for (name,) in source.sql(f"SHOW TABLES FROM {database}"):
        table = f"{database}.{name}"
        say(f"{table:16}{source.count(table):12,}{target.count(table):14,}")
    found = differences(source, target)
    heading("They differ:\n" + "\n".join(found) if found else "Equal: every definition and every row, byte for byte.")
    return not found


def demonstrate(stack, role, seconds):
    source, target = start_servers(stack)
    appliance = start_appliance(stack, source, target)
    heading("3. Write to the source: transfers, keyless tables, unique-key swaps, cascading deletes")
    with Load(source, pause=0.001) as load:
        watch(appliance, load, seconds)
        kill_role(appliance, load, target, role)
        watch(appliance, load, seconds)
    heading("5. Stop writing, and let the target catch up")
    appliance.catch_up()
    say("$ ringfeed status\n" + appliance.command("status").stdout)
    appliance.stop()
    return compare(source, target, load.database)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kill", choices=ROLES, default="collector", help="the role to kill (collector)")
    parser.add_argument("--seconds", type=int, default=5, help="of writing, before the kill and after it (5)")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        return 0 if demonstrate(stack, arguments.kill, arguments.seconds) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
