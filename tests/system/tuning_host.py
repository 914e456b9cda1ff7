"""A fake /proc, /sys and /etc for the scripts in tuning/."""

import os
import subprocess

from harness.programs import ROOT


class TuningHost:
    def __init__(self, root, script, folder=ROOT / "tuning"):
        self.root = root
        self.script = folder / f"{script}.sh"
        self.settings_file = root / f"etc/ringfeed/{script}.env"

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def run(self, *arguments):
        return subprocess.run([self.script, *arguments], capture_output=True, text=True,
                              env={**os.environ, "TUNING_ROOT": str(self.root)})

    def output_of(self, *arguments):
        done = self.run(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def refusal_of(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 1
        assert done.stderr.splitlines()[-1].startswith("hint: ")
        return done.stderr

    def applied(self, *arguments):
        """Runs apply, and returns the environment that the service would get from it."""
        self.output_of("apply", *arguments)
        lines = self.settings_file.read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if not line.startswith("#"))

    def set_memory(self, mib):
        self.write("proc/meminfo", f"MemTotal: {mib * 1024} kB")

    def set_cores(self, cores):
        """`cores` has the CPUs of each core."""
        self.write("sys/devices/system/cpu/online", ",".join(str(cpu) for core in cores for cpu in core))
        self.write("sys/devices/system/cpu/isolated", "")
        for number, core in enumerate(cores):
            for cpu in core:
                self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", 0)
                self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/core_id", number)
