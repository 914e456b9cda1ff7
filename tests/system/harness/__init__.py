"""What the system tests, the demo and the benchmarks share: servers, the appliance, a load and a comparison."""

from .appliance import Appliance
from .cluster import SPREAD, Cluster, Member
from .compare import assert_equal, differences, quote, rows_differ
from .etcd import Etcd
from .keys import Keys
from .load import Load
from .merge import Merge, task_flags
from .programs import FLAVORS, is_installed, program
from .server import PASSWORD, STREAM_USER, USER, Position, Server, free_port
from .service import ApiError, Service
from .supervised import DATA_PATH, ROLES, ringfeed
from .waiting import wait_for

__all__ = [
    "DATA_PATH", "FLAVORS", "PASSWORD", "ROLES", "SPREAD", "STREAM_USER", "USER",
    "ApiError", "Appliance", "Cluster", "Etcd", "Keys", "Load", "Member", "Merge", "Position", "Server", "Service",
    "assert_equal", "differences", "free_port", "is_installed", "program", "quote", "ringfeed", "rows_differ",
    "task_flags", "wait_for",
]
