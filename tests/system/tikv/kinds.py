"""Column types: how TiDB describes and stores each, how to invent a value, and how to read one from a target.

A value is a number, bytes, or the text that MySQL prints.
"""

import json
import re
import struct

from . import binary_json
from .encoding import comparable, decimal, ordered_float, ordered_int, shortest_int, varint, zigzag

UNSIGNED, BINARY = 32, 128


class Kind:
    """`cell` is for row format 2, `datum` for format 1, and `key_part` for a clustered key."""

    charset = collation = "binary"
    members = None
    flags = 0
    survives_in_key = True

    def __init__(self, sql, code, length=-1, scale=0):
        self.sql = sql
        self.code = code
        self.length = length
        self.scale = scale

    def describe(self, flags):
        return {"Tp": self.code, "Flag": self.flags | flags, "Flen": self.length, "Decimal": self.scale,
                "Charset": self.charset, "Collate": self.collation, "Elems": self.members,
                "ElemsIsBinaryLit": None, "Array": False}

    def key_part(self, value):
        return self.datum(value)

    def default_text(self, value):
        return str(value)

    def literal(self, value):
        return f"'{self.default_text(value)}'"

    def selected(self, column):
        return f"CAST({column} AS BINARY)"

    def read(self, selected):
        return selected.decode()


class Whole(Kind):
    """A type that is stored as an integer."""

    signed = False

    def number(self, value):
        return value

    def cell(self, value):
        return shortest_int(self.number(value), self.signed)

    def datum(self, value):
        return b"\x08" + zigzag(self.number(value)) if self.signed else b"\x09" + varint(self.number(value))

    def key_part(self, value):
        number = self.number(value)
        return b"\x03" + ordered_int(number) if self.signed else b"\x04" + number.to_bytes(8, "big")


class Counted(Whole):
    """A type whose value is that integer."""

    lowest = highest = 0

    def invent(self, random):
        near_zero = max(self.lowest, min(self.highest, random.randint(-300, 300)))
        return random.choice([self.lowest, self.highest, near_zero, random.randint(self.lowest, self.highest)])

    def selected(self, column):
        return f"CAST({column} AS {'SIGNED' if self.signed else 'UNSIGNED'})"

    def read(self, selected):
        return selected


class Integer(Counted):
    _TYPES = {"tinyint": (1, 8, 4), "smallint": (2, 16, 6), "mediumint": (9, 24, 9), "int": (3, 32, 11),
              "bigint": (8, 64, 20)}

    def __init__(self, name, signed=True):
        code, bits, length = self._TYPES[name]
        super().__init__(name if signed else f"{name} unsigned", code, length)
        self.signed = signed
        self.flags = 0 if signed else UNSIGNED
        self.lowest = -(1 << bits - 1) if signed else 0
        self.highest = self.lowest + (1 << bits) - 1


class Year(Counted):
    signed = True
    flags = UNSIGNED | 64
    lowest, highest = 1901, 2155

    def __init__(self):
        super().__init__("year", 13, 4)


class Bit(Counted):
    flags = UNSIGNED

    def __init__(self, bits):
        super().__init__(f"bit({bits})", 16, bits)
        self.highest = (1 << bits) - 1

    def literal(self, value):
        return f"b'{value:b}'"


class Enum(Counted):
    charset, collation = "utf8mb4", "utf8mb4_bin"
    lowest = 1

    def __init__(self, *members):
        super().__init__("enum('" + "','".join(members) + "')", 247)
        self.members = members
        self.highest = len(members)

    def default_text(self, value):
        return self.members[value - 1]


class Set(Counted):
    charset, collation = "utf8mb4", "utf8mb4_bin"

    def __init__(self, *members):
        super().__init__("set('" + "','".join(members) + "')", 248)
        self.members = members
        self.highest = (1 << len(members)) - 1

    def default_text(self, value):
        return ",".join(member for bit, member in enumerate(self.members) if value >> bit & 1)


def _invent_fraction(random, digits):
    return f".{random.randrange(10 ** digits):0{digits}}" if digits else ""


def _microseconds(text):
    return int(text.partition(".")[2].ljust(6, "0"))


class Moment(Whole):
    """DATE, DATETIME or TIMESTAMP, the last in UTC."""

    flags = BINARY

    def __init__(self, name, scale=0):
        code, length = {"date": (10, 10), "datetime": (12, 19), "timestamp": (7, 19)}[name]
        super().__init__(f"{name}({scale})" if scale else name, code, length + scale + bool(scale), scale)
        self._name = name

    def number(self, value):
        year, month, day, hour, minute, second = [*map(int, re.findall(r"\d+", value[:19])), 0, 0, 0][:6]
        return ((year * 13 + month) << 5 | day) << 41 | (hour << 12 | minute << 6 | second) << 24 | _microseconds(value)

    def invent(self, random):
        year = random.randint(1971, 2037) if self._name == "timestamp" else random.randint(1000, 9999)
        date = f"{year}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
        if self._name == "date":
            return date
        time = f"{random.randrange(24):02}:{random.randrange(60):02}:{random.randrange(60):02}"
        return f"{date} {time}{_invent_fraction(random, self.scale)}"


class Time(Whole):
    signed = True
    flags = BINARY

    def __init__(self, scale=0):
        super().__init__(f"time({scale})" if scale else "time", 11, 10 + scale + bool(scale), scale)

    def number(self, value):
        hours, minutes, seconds = map(int, re.findall(r"\d+", value)[:3])
        nanoseconds = (((hours * 60 + minutes) * 60 + seconds) * 10 ** 6 + _microseconds(value)) * 1000
        return -nanoseconds if value.startswith("-") else nanoseconds

    def key_part(self, value):
        return b"\x07" + ordered_int(self.number(value))

    def invent(self, random):
        hours = random.choice([0, random.randrange(838)])
        return (f"{random.choice(['', '-'])}{hours:02}:{random.randrange(60):02}:{random.randint(1, 59):02}"
                + _invent_fraction(random, self.scale))


class Real(Kind):
    def __init__(self, name):
        super().__init__(name, *{"float": (4, 12), "double": (5, 22)}[name], -1)

    def cell(self, value):
        return ordered_float(value)

    def datum(self, value):
        return b"\x05" + self.cell(value)

    def invent(self, random):
        value = random.choice([0.0, -1.5, random.uniform(-1, 1) * 10 ** random.randint(-30, 30)])
        return struct.unpack("f", struct.pack("f", value))[0] if self.sql == "float" else value

    def selected(self, column):
        return f"CAST({column} AS DOUBLE)"

    def read(self, selected):
        return selected


class Decimal(Kind):
    def __init__(self, precision, scale):
        super().__init__(f"decimal({precision},{scale})", 246, precision, scale)

    def cell(self, value):
        """At the value's own precision, which need not be the column's."""
        whole = value.lstrip("-").partition(".")[0].lstrip("0")
        return decimal(value, max(1, len(whole) + self.scale), self.scale)

    def datum(self, value):
        return b"\x06" + decimal(value, self.length, self.scale)

    def invent(self, random):
        text = str(random.randrange(10 ** random.randint(0, self.length - self.scale)))
        text += _invent_fraction(random, self.scale)
        return random.choice(["", "-"]) + text if text.strip("0.") else text


class String(Kind):
    """Text, or bytes under the collation "binary"."""

    _CODES = {"char": 254, "binary": 254, "varchar": 15, "varbinary": 15}
    _LARGE = {"tiny": (249, 255), "": (252, 65535), "medium": (250, (1 << 24) - 1), "long": (251, (1 << 32) - 1)}

    def __init__(self, name, length=None, collation="utf8mb4_bin"):
        if length is None:
            super().__init__(name, *self._LARGE[name[:-4]])
        else:
            super().__init__(f"{name}({length})", self._CODES[name], length)
        self._name = name
        self._is_text = not name.endswith(("binary", "blob"))
        if self._is_text:
            self.charset, self.collation = collation.partition("_")[0], collation
            self.survives_in_key = name == "char" and collation.endswith("_bin")
        else:
            self.flags = BINARY

    def cell(self, value):
        return value.encode() if self._is_text else value

    def datum(self, value):
        return b"\x02" + zigzag(len(self.cell(value))) + self.cell(value)

    def key_part(self, value):
        is_weighed = self.collation.endswith("_ci")
        return b"\x01" + comparable(value.upper().encode("utf-16-be") if is_weighed else self.cell(value))

    def invent(self, random):
        length = random.randint(0, min(self.length, random.choice([8, 60])))
        if not self._is_text:
            return random.randbytes(self.length if self._name == "binary" else length)
        letters = "abcXYZ019 '\"\\%\n" + ("é哈😀" if self.charset == "utf8mb4" else "")
        return "".join(random.choices(letters, k=length)).rstrip(" ")

    def default_text(self, value):
        return value if self._is_text else value.decode()

    def read(self, selected):
        return selected.decode() if self._is_text else selected


class Json(Kind):
    """The value is the document's text, with sorted keys."""

    flags = BINARY

    def __init__(self):
        super().__init__("json", 245, (1 << 32) - 1)

    def cell(self, value):
        return binary_json.encode(json.loads(value))

    def datum(self, value):
        return b"\x0a" + self.cell(value)

    def invent(self, random):
        return json.dumps(self._document(random, 3), sort_keys=True)

    def _document(self, random, depth):
        shape = random.randrange(3) if depth else 0
        if shape == 0:
            return random.choice([None, True, False, -3, (1 << 64) - 1, -(1 << 63), 3.0, -2.5e-7, "",
                                  'é "\\\n\x01😀', "long" * 40])
        values = [self._document(random, depth - 1) for _ in range(random.randrange(4))]
        return values if shape == 1 else dict(zip(random.sample(["b", "aa", "", "é\"", "Z"], 3), values))

    def read(self, selected):
        return json.dumps(json.loads(selected), sort_keys=True)


INT = Integer("int")
BIGINT = Integer("bigint")
VARCHAR = String("varchar", 64)
LONGBLOB = String("longblob")

EVERY_KIND = [
    *(Integer(name, signed) for name in ("tinyint", "smallint", "mediumint", "int", "bigint")
      for signed in (True, False)),
    Year(), Bit(1), Bit(10), Bit(64), Real("float"), Real("double"),
    Decimal(4, 1), Decimal(18, 9), Decimal(10, 0), Decimal(5, 5), Decimal(65, 30),
    Moment("date"), Moment("datetime"), Moment("datetime", 6), Moment("timestamp"), Moment("timestamp", 3),
    Time(), Time(2), Time(6), Enum("a", "b", "é"), Set("x", "y", "z"), Set(*(f"m{bit}" for bit in range(64))),
    String("char", 10), String("char", 100), VARCHAR, String("varchar", 300, "utf8mb4_general_ci"),
    String("varchar", 20, "latin1_bin"), String("varchar", 20, "ascii_bin"), String("binary", 4),
    String("varbinary", 40),
    *(String(size + name) for size in ("tiny", "", "medium", "long") for name in ("text", "blob")), Json(),
]
