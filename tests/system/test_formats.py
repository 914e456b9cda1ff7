"""What a newer ringfeed has stored is refused and left as it is."""

import ctypes
import ctypes.util

import pytest
from harness.messages import assert_refusal

pytestmark = pytest.mark.flavors("mariadb")
NEWER = 99


def put_in_rocksdb(folder, key, value):
    library = ctypes.CDLL(ctypes.util.find_library("rocksdb"))

    def call(name, *arguments):
        function = getattr(library, f"rocksdb_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    problem = ctypes.c_char_p()
    db = call("open", call("options_create"), bytes(folder), ctypes.byref(problem))
    assert problem.value is None
    call("put", db, call("writeoptions_create"), key, ctypes.c_size_t(len(key)), value, ctypes.c_size_t(len(value)),
         ctypes.byref(problem))
    call("close", db)
    assert problem.value is None


def assert_refused_as_newer(appliance, place):
    # The second start shows that the first did not write over the version.
    for _ in range(2):
        assert_refusal(appliance.expect_failure(), place, str(NEWER), "newer ringfeed")


def test_the_data_folder(appliance):
    appliance.catch_up()
    (appliance.data_dir / "format").write_text(f"{NEWER}\n")
    assert_refused_as_newer(appliance, "data folder")


def test_the_store(source, appliance):
    appliance.catch_up()
    put_in_rocksdb(appliance.data_dir / "store", b"v", str(NEWER).encode())
    source.sql("CREATE DATABASE d")
    assert_refused_as_newer(appliance, "store")


def test_the_tables_in_the_target(target, appliance):
    appliance.catch_up()
    target.sql(f"UPDATE ringfeed_meta.format SET version = {NEWER}")
    assert_refused_as_newer(appliance, "ringfeed_meta")


def test_a_checkpoint_file(source, new_appliance):
    appliance = new_appliance(source, "blackhole://")
    appliance.catch_up()
    path = appliance.data_dir / "checkpoints" / appliance.changefeed
    path.write_bytes(bytes([NEWER]) + path.read_bytes()[1:])
    assert_refused_as_newer(appliance, str(path))
