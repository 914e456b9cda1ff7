"""The private network in which the tests of a cluster's faults run."""

import subprocess
import sys

from harness.deployment import RemoteServer

CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), float(sys.argv[3]))"


def test_a_cut_is_silent_and_parts_only_those_it_names(network):
    near, far = network.new_machine(), network.new_machine()
    with RemoteServer(network.new_machine(), "mariadb", source=False) as server:
        def complaint(machine, seconds=60):
            command = [*machine.launcher, sys.executable, "-c", CONNECT, server.host, str(server.port), str(seconds)]
            return subprocess.run(command, capture_output=True, text=True).stderr

        assert complaint(far) == ""
        far.cut_from(server.machine)
        assert "timed out" in complaint(far, seconds=0.5)
        assert complaint(near) == ""
        far.rejoin(server.machine)
        assert complaint(far) == ""
