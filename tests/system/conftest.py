"""Fixtures. A test that uses `flavor`, directly or through a server, runs on MariaDB and on MySQL.

`@pytest.mark.flavors("mariadb")` narrows that.
"""

import functools
import itertools
import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness")

from harness import FLAVORS, Appliance, Cluster, Etcd, Keys, Merge, Server, Service, is_installed  # noqa: E402
from harness.network import Network, can_make_network  # noqa: E402
from harness.s3 import S3Server, require_s3  # noqa: E402
from harness.shared_server import SharedServer  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "flavors(*names): run only on these of mariadb and mysql")


def pytest_generate_tests(metafunc):
    if "flavor" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("flavors")
        metafunc.parametrize("flavor", marker.args if marker else FLAVORS, indirect=True)


def _require(flavor):
    if is_installed(flavor):
        return
    if flavor == "mysql" and os.environ.get("CI") != "true":
        pytest.skip("Oracle's MySQL is not in $MYSQL_PREFIX; `make mysql` installs it")
    pytest.fail(f"{flavor} is not installed", pytrace=False)


@pytest.fixture
def flavor(request):
    _require(request.param)
    return request.param


@pytest.fixture(scope="session")
def _shared_servers():
    with ExitStack() as stack:
        yield functools.cache(lambda flavor, source, number: stack.enter_context(SharedServer(flavor, source=source)))


@pytest.fixture
def shared_server(_shared_servers):
    """shared_server(flavor, source=...) wipes and returns that long-lived server; for pairs of mixed flavors."""
    def wiped(flavor, *, source, number=0):
        _require(flavor)
        server = _shared_servers(flavor, source, number)
        server.wipe()
        return server

    return wiped


@pytest.fixture
def source(flavor, shared_server):
    """An empty server with an empty binlog. A test may kill it, add accounts and SET GLOBAL."""
    return shared_server(flavor, source=True)


@pytest.fixture
def second_source(flavor, shared_server):
    """Another server like `source`."""
    return shared_server(flavor, source=True, number=1)


@pytest.fixture
def target(flavor, shared_server):
    return shared_server(flavor, source=False)


@pytest.fixture
def new_server():
    """new_server(flavor, source=..., options=...) starts a server for this test alone."""
    with ExitStack() as stack:
        def start(flavor, **arguments):
            _require(flavor)
            return stack.enter_context(Server(flavor, **arguments))

        yield start


@pytest.fixture
def new_pair(flavor, new_server):
    """new_pair(source_options, target_options) starts a source and a target for this test alone."""
    def start(source_options=(), target_options=()):
        return (new_server(flavor, source=True, options=source_options),
                new_server(flavor, source=False, options=target_options))

    return start


@pytest.fixture(scope="session")
def _s3_server():
    require_s3()
    with S3Server() as server:
        yield server


@pytest.fixture
def bucket(_s3_server):
    """An empty bucket on a long-lived S3 server."""
    return _s3_server.new_bucket()


@pytest.fixture
def new_tidb():
    """new_tidb(seed, ...) starts a simulated cluster. The test fails if a client has misused it."""
    from tikv import Tidb  # only these tests pay for loading gRPC

    made = []
    with ExitStack() as stack:
        def start(*arguments, **named):
            made.append(stack.enter_context(Tidb(*arguments, **named)))
            return made[-1]

        yield start
    assert [complaint for tidb in made for complaint in tidb.complaints] == []


@pytest.fixture
def tidb(new_tidb):
    return new_tidb()


@pytest.fixture
def new_appliance(tmp_path):
    """new_appliance(source, sink, ...) makes an Appliance, not yet started, whose log a failed test shows.

    With a dict of sources by id it makes a Merge.
    """
    made = []

    def make(source, sink, **arguments):
        kind = Merge if isinstance(source, dict) else Appliance
        made.append(kind(source, sink, tmp_path / f"appliance{len(made)}", **arguments))
        return made[-1]

    yield make
    for appliance in made:
        appliance.kill()
        print(f"{appliance.folder}/log ends with:\n{appliance.log[-4000:]}")


@pytest.fixture
def appliance(source, target, new_appliance):
    """Follows `source` into `target` from the test's beginning, once it is started."""
    return new_appliance(source, target)


@pytest.fixture
def new_service(tmp_path):
    """new_service(flags=..., env=...) makes a Service, not yet started, whose log a failed test shows."""
    made = []

    def make(**arguments):
        made.append(Service(tmp_path / f"service{len(made)}", **arguments))
        return made[-1]

    yield make
    for service in made:
        service.kill()
        print(f"{service.folder}/log ends with:\n{service.log[-4000:]}")


@pytest.fixture
def service(new_service):
    """A running `ringfeed serve` without changefeeds."""
    return new_service().start()


@pytest.fixture
def new_etcd(tmp_path):
    """new_etcd(tls=...) makes an Etcd, not yet started. With TLS its `keys` are the certificates."""
    numbers = itertools.count()
    with ExitStack() as stack:
        def make(*, tls=False):
            number = next(numbers)
            keys = Keys(tmp_path / f"keys{number}") if tls else None
            return stack.enter_context(Etcd(tmp_path / f"etcd{number}", keys=keys))

        yield make


@pytest.fixture
def etcd(new_etcd):
    """A running, empty etcd without TLS."""
    return new_etcd().start()


@pytest.fixture
def new_cluster(tmp_path, new_etcd):
    """new_cluster(count, etcd=..., lease=..., flags=..., env=...) starts that many appliances on loopback.

    It returns once all have joined, and starts an etcd unless it is given one. A failed test shows their logs.
    """
    made = []

    def start(count, *, etcd=None, **arguments):
        made.append(Cluster(tmp_path / f"cluster{len(made)}", etcd or new_etcd().start(), **arguments))
        return made[-1].start(count)

    yield start
    for cluster in made:
        with cluster:
            print(cluster.log_ends())


@pytest.fixture(scope="module")
def network():
    """A private network, to which tests add machines."""
    if not can_make_network():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("this user may not make network namespaces with veth links")
    with Network() as made:
        yield made
