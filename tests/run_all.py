"""`make test`: runs the unit tests, then the system tests, and ends with one count of both.

Usage: run_all.py UNIT-TEST-PROGRAM [PYTEST-ARGUMENT...]
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

WORKERS_MAX = 4


def unit_outcomes(report):
    return ["passed" if line.startswith("ok ") else "failed"
            for line in report.read_text(errors="replace").splitlines() if line.startswith(("ok ", "not ok "))]


def system_outcome(case):
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped")
    return "passed" if skipped is None else f"skipped: {skipped.get('message')}"


def system_outcomes(report):
    return map(system_outcome, ElementTree.parse(report).iter("testcase"))


def run(title, command, report, read_outcomes):
    print(title, flush=True)
    code = subprocess.run(command).returncode
    counts = Counter(read_outcomes(report) if report.exists() else [])
    # A runner that breaks down has no failed test to show for it.
    if code != 0 and counts["failed"] == 0:
        counts["failed"] = 1
    return counts


def main(unit_tests, *pytest_arguments):
    # One more than there are cores, since a system test spends much of its time waiting.
    workers = min(len(os.sched_getaffinity(0)) + 1, WORKERS_MAX)
    with tempfile.TemporaryDirectory() as folder:
        tap = Path(folder, "unit.tap")
        xml = Path(folder, "system.xml")
        unit = ["env", f"CK_TAP_LOG_FILE_NAME={tap}", unit_tests]
        system = [sys.executable, "-m", "pytest", f"-n{workers}", f"--junitxml={xml}", *pytest_arguments]
        counts = run("Unit tests", unit, tap, unit_outcomes)
        counts += run("System tests", system, xml, system_outcomes)
    for outcome in sorted(counts.keys() - {"passed", "failed"}):
        print(counts[outcome], outcome)
    print(f"\n{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
