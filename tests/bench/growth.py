"""How time and memory grow from a tenth of a size to all of it, under a small quota."""

from harness import Server
from report import Figure, progress
from stage import big_options, check_equal, new_appliance
from usage import watch_catch_up

MIB = 1 << 20
QUOTA = 32 * MIB
WRITES_PER_TABLE = 5


def _write_transaction(source, megabytes):
    source.sql("USE grow", "CREATE TABLE number (n INT PRIMARY KEY)",
               "INSERT INTO number VALUES " + ",".join(f"({n})" for n in range(1000)),
               "CREATE TABLE big (id INT PRIMARY KEY, body VARCHAR(1024))", "BEGIN",
               *(f"INSERT INTO big SELECT {1000 * step} + n, REPEAT(SHA2(RAND(), 512), 8) FROM number"
                 for step in range(megabytes)),
               "COMMIT")


def _write_tables(source, count):
    source.sql("USE grow", *(f"CREATE TABLE t{n} (id INT PRIMARY KEY, body VARCHAR(1024))" for n in range(count)),
               *(f"INSERT INTO t{n} VALUES ({key}, 'text')" for key in range(WRITES_PER_TABLE) for n in range(count)))


def _catch_up(stage, write, size):
    with (Server(stage.flavor, source=True, options=big_options(stage.flavor)) as source,
          stage.empty_target() as target, new_appliance(source, target, flags=["--memory-quota", QUOTA]) as appliance):
        source.sql("CREATE DATABASE grow")
        write(source, size)
        usage = watch_catch_up(appliance, memory=True)
        check_equal(source, target, "grow")
        return usage


def _grow(race, stage, write, size, unit):
    texts, seconds = [], []
    for part in size // 10, size:
        usage = _catch_up(stage, write, part)
        texts.append(f"{usage.seconds:.1f} s, {usage.peak_bytes // MIB} MiB")
        seconds.append(usage.seconds)
        progress(race, f"{part} {unit}", texts[-1])
    return [Figure(race, texts[1], note=f"{size} {unit}: {seconds[1] / seconds[0]:.1f} times the time of a tenth "
                                        f"({texts[0]})")]


def transaction(stage):
    """One transaction of 2000 MB."""
    return _grow("transaction", stage, _write_transaction, stage.scaled(2000), "MB")


def tables(stage):
    """10,000 tables, each created and then written five times."""
    return _grow("tables", stage, _write_tables, stage.scaled(10_000), "tables")
