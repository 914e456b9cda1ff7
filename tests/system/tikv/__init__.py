"""A simulated TiDB cluster: PD and TiKV stores that speak gRPC on loopback. It shares no code with ringfeed.

    with Tidb(seed=1) as tidb:
        table = tidb.create("orders")
        tidb.write(table, put=[{"id": 1, "note": "first"}])
        tidb.split(table.row_key({"id": 1}))
        ...  # follow tidb.uri

`python3 -m tikv`, in tests/system, runs one under a random workload.
"""

import os

# gRPC reads this when it is loaded. The tests start programs, and never use gRPC in a forked child.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

from .cluster import Tls  # noqa: E402
from .tables import Column, Index, Partition, Table  # noqa: E402
from .tidb import Tidb, run  # noqa: E402
from .transactions import Transaction  # noqa: E402

__all__ = ["Column", "Index", "Partition", "Table", "Tidb", "Tls", "Transaction", "run"]
