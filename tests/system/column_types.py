"""Column types that both flavors have, each with the values that are most easily bent on the way."""

from typing import NamedTuple

SQL_MODE = "SET sql_mode = 'ALLOW_INVALID_DATES'"


class ColumnType(NamedTuple):
    declaration: str
    values: tuple[str, ...]
    can_be_key: bool = True


def _quoted(*texts):
    return tuple(f"'{text}'" for text in texts)


_TEXTS = (*_quoted("a", "A", "a ", "", " ", r"\\''", r"a\0"), "'é'", "'表'")
_BYTES = ("''", "'a'", "'a '", "x'00'", "x'6100'", "x'ff5c27'")
_TIMES = _quoted("-838:59:59", "838:59:59", "-00:00:00.5", "-00:00:01.000001", "24:00:00", "00:00:00")
_SET_MEMBERS = ",".join(f"'m{number}'" for number in range(64))

COLUMN_TYPES = (
    ColumnType("TINYINT", ("-128", "0", "127")),
    ColumnType("MEDIUMINT", ("-8388608", "-1", "8388607")),
    ColumnType("INT UNSIGNED", ("0", "1", "2", "3", "4294967295")),
    ColumnType("BIGINT", ("-9223372036854775808", "9223372036854775806", "9223372036854775807")),
    ColumnType("BIGINT UNSIGNED", ("0", "18446744073709551614", "18446744073709551615")),
    ColumnType("FLOAT", ("0", "1.1", "3.4e38", "1e-45")),
    ColumnType("FLOAT(7,3)", ("1.1", "-9999.999", "0.001")),
    ColumnType("DOUBLE", ("0", "0.1e0", "1.7976931348623157e308", "5e-324")),
    ColumnType("DECIMAL(65,30)", ("0", "-0." + "0" * 29 + "1", "9" * 35 + "." + "9" * 30, "9" * 35 + ".9")),
    ColumnType("BIT(13)", ("0", "49", "8191")),
    ColumnType("BIT(64)", ("1", "9223372036854775808", "18446744073709551615")),
    ColumnType("YEAR", ("0", "1901", "2000", "2155")),
    ColumnType("DATE", _quoted("0000-00-00", "2021-02-31", "2020-00-05", "9999-12-31")),
    ColumnType("DATETIME(5)", _quoted("0000-00-00", "2021-02-31 01:02:03.45678", "9999-12-31 23:59:59.99999")),
    ColumnType("TIMESTAMP(3)", _quoted("0000-00-00", "1970-01-02 00:00:01", "2038-01-18 03:14:07.999")),
    ColumnType("TIME(1)", _TIMES),
    ColumnType("TIME(6)", _TIMES),
    *(ColumnType(f"VARCHAR(9) CHARACTER SET {name}", _TEXTS) for name in ("latin1", "sjis", "utf16", "utf8mb4")),
    *(ColumnType(f"CHAR(90) CHARACTER SET {name}", _TEXTS) for name in ("gbk", "utf32")),
    ColumnType("BINARY(4)", _BYTES),
    ColumnType("VARBINARY(300)", _BYTES),
    ColumnType("ENUM('', '0', '2', '1')", ("0", "1", "2", "3", "4")),
    ColumnType(f"SET({_SET_MEMBERS})", _quoted("", "m0", "m63", "m0,m63", "m1,m63")),
    ColumnType("TEXT", (*_TEXTS, "REPEAT('😀', 3000)"), False),
    ColumnType("MEDIUMBLOB", (*_BYTES, "REPEAT(x'00', 70000)"), False),
    ColumnType("JSON", _quoted("1", "1.0", "null", '"é"', '{"a": [1, 0.1, "a text that is long"], "b": 1}'), False),
    ColumnType("GEOMETRY", ("POINT(1, 2)", "ST_GeomFromText('POINT(1 2)', 4326)"), False),
)
