"""What canal-json, debezium and avro must all do. They share each test's source, since filling it is the cost."""

import pytest
from column_types import COLUMN_TYPES, SQL_MODE, ColumnType
from harness import ROLES, Load
from printing import AvroPrinter, CanalPrinter, DebeziumPrinter
from registry import Registry
from scripts import run_script

MORE_TYPES = (
    ColumnType("TINYINT UNSIGNED", ("0", "255")),
    ColumnType("SMALLINT UNSIGNED", ("0", "65535")),
    ColumnType("DECIMAL(65,0)", ("0", "127", "128", "-128", "-129", "9" * 65, "-" + "9" * 65)),
    ColumnType("DECIMAL(5,5) UNSIGNED", ("0", "0.00256")),
    ColumnType("BIT(1)", ("0", "1")),
    ColumnType("DATETIME", ("'0001-01-01 00:00:00'", "'1969-12-31 23:59:59'")),
    ColumnType("DATETIME(2)", ("'1969-12-31 23:59:59.99'", "'2024-02-29 00:00:00.01'")),
    ColumnType("ENUM('é', 'a,\"b') CHARACTER SET latin1", ("1", "2")),
    ColumnType("SET('表', 'b') CHARACTER SET sjis", ("0", "1", "3")),
    ColumnType("ENUM('😀', 'b') CHARACTER SET utf16", ("1", "2")),
    ColumnType("ENUM('yes', '?')", ("0", "1", "2")),
    *(ColumnType(f"SET('', 'a😀', 'Ⰰ', 'b😁') CHARACTER SET {name}", ("1", "11", "12"))
      for name in ("utf8mb4", "utf16", "utf16le", "utf32")),
    ColumnType("POINT", ("POINT(1.5, -2)",)),
)
EXACT_DEBEZIUM = ("&debezium-decimal-handling-mode=precise&debezium-bigint-unsigned-handling-mode=precise"
                  "&debezium-binary-handling-mode=bytes")
TEXT_AVRO = "&avro-decimal-handling-mode=string&avro-bigint-unsigned-handling-mode=string"


@pytest.fixture
def registry():
    with Registry() as started:
        yield started


@pytest.fixture
def printers(source, new_appliance, registry):
    """printers(...) makes one for each protocol."""
    def make(options="", debezium="", avro="", **arguments):
        return (CanalPrinter(new_appliance, source, options, **arguments),
                DebeziumPrinter(new_appliance, source, options + debezium, **arguments),
                AvroPrinter(new_appliance, source, registry, options + avro, **arguments))

    return make


def test_all_column_types_rebuild_the_tables(source, printers, registry):
    registry.checks_compatibility = False
    followers = printers(avro="&avro-include-before-value=true")
    lines = [SQL_MODE]
    for number, (declaration, values, _) in enumerate(COLUMN_TYPES + MORE_TYPES):
        rows = ", ".join(f"({value}, {index})" for index, value in enumerate((*values, "NULL", values[0])))
        lines += [f"CREATE TABLE t{number} (v {declaration} NULL, i INT)",
                  f"INSERT IGNORE INTO t{number} VALUES {rows}",
                  f"UPDATE t{number} SET i = i + 100",
                  f"DELETE FROM t{number} WHERE i = 100"]
    run_script(source, ";\n".join(lines))
    streamed, *_ = [printer.assert_rebuilds("d") for printer in followers]
    copiers = printers(debezium=EXACT_DEBEZIUM, avro=TEXT_AVRO, mode="all")
    copied, *_ = [printer.assert_rebuilds("d") for printer in copiers]

    types = dict(source.sql("SELECT table_name, REPLACE(data_type, 'point', 'geometry') FROM "
                            "information_schema.columns WHERE table_schema = 'd' AND column_name = 'v'"))
    for messages in streamed, copied:
        assert {m["table"]: m["mysqlType"]["v"].removesuffix(" unsigned") for m in messages if m["data"]} == types
    assert sorted(m["table"] for m in copied if m["type"] == "CREATE") == sorted(types)
    assert {m["type"] for m in copied} == {"QUERY", "CREATE", "INSERT"}


def test_every_character_set_is_read_as_the_server_reads_it(source, printers):
    """All codes of one byte, and a spread of the longer ones, that the server has a character for."""
    followers = printers("&replace-invalid-text=true")
    codes = [*range(256), *range(0x8140, 0x10000, 23), *range(0x8fa1a1, 0x8fff00, 97), 0xa6d9, 0x82359037, 0x9439fc36]
    source.sql("SET sql_log_bin = 0", "CREATE DATABASE d", "CREATE TABLE d.code (id BIGINT PRIMARY KEY)",
               "INSERT INTO d.code VALUES " + ",".join(f"({code})" for code in codes))
    names = [row[0] for row in source.sql("SHOW CHARACTER SET") if row[0] != "binary"]
    for name in names:
        text = f"CONVERT(CHAR(id) USING {name})"
        source.sql("USE d", "SET group_concat_max_len = 100000",
                   f"CREATE TABLE `{name}` (part INT, v TEXT CHARACTER SET {name})",
                   f"INSERT IGNORE INTO `{name}` SELECT id % 8, GROUP_CONCAT({text} ORDER BY id SEPARATOR '') "
                   f"FROM code WHERE CHAR_LENGTH({text}) = 1 "
                   f"AND HEX(CONVERT({text} USING utf8mb4)) NOT REGEXP '^(3F|ED[AB].*|EFBFBD|F[5-9A-F].*)$' "
                   f"AND (id < 0x110000 OR '{name}' <> 'utf32') GROUP BY 1")
        assert source.value(f"SELECT SUM(CHAR_LENGTH(v)) FROM d.`{name}`") > 120
    for printer in followers:
        printer.assert_rebuilds("d", names)


@pytest.mark.flavors("mariadb")
def test_debezium_and_avro_have_every_change_after_each_kill(source, printers):
    _, *both = printers(debezium="&debezium-disable-schema=true", avro="&avro-include-before-value=true")
    keys = {"account": ["id"], "seat": ["id"], "parent": ["id"]}
    with Load(source, writers=1) as load:
        for printer in both:
            printer.appliance.start()
        for role in ROLES:
            for printer in both:
                load.wait_for_commits(5)
                printer.appliance.replace_role(role)
        for printer in both:
            printer.appliance.kill()
    for printer in both:
        printer.assert_rebuilds("shop", list(keys), keys)
