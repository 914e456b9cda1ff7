"""A table of awkward values, and conditions on it whose answer ringfeed must share with the server."""

COLUMNS = {
    "i INT": ["0", "1", "-1", "7", "-7", "2147483647", "-2147483648", "100", "15"],
    "j SMALLINT": ["3", "0", "-2", "7", "1"],
    "big BIGINT": ["9007199254740993", "9007199254740992", "-9223372036854775808", "9223372036854775807", "0", "-1"],
    "u BIGINT UNSIGNED": ["18446744073709551615", "9223372036854775808", "0", "9007199254740993"],
    "price DECIMAL(12,2)": ["0.10", "0.30", "-2.50", "2.50", "19.99", "9999999999.99", "0", "1500"],
    "wide DECIMAL(65,30)": ["1.000000000000000000000000000001", "1", "-0.000000000000000000000000000001",
                            "12345678901234567890123456789012345.5"],
    "r DOUBLE": ["0.1", "0.30000000000000004", "-2.5", "2.5", "1e300", "0", "3.5"],
    "f FLOAT": ["0.5", "1.1", "-3", "16777216"],
    "bits BIT(8)": ["0", "5", "255"],
    "y YEAR": ["2024", "1901", "0"],
    "d DATE": ["'2024-02-29'", "'1999-12-31'", "'0000-00-00'", "'2024-03-01'"],
    "dt DATETIME(3)": ["'2024-02-29 00:00:00'", "'2024-02-29 13:05:07.250'", "'9999-12-31 23:59:59.999'",
                       "'1000-01-01 01:01:01'", "'2024-03-01 00:00:00.001'"],
    "ts TIMESTAMP NULL": ["'2024-02-29 23:30:00'", "'1970-01-01 00:00:01'", "'2024-03-01 00:00:00'"],
    "t TIME(1)": ["'-838:59:59'", "'13:05:00'", "'00:00:00.5'", "'100:00:00'", "'-00:00:00.5'"],
    "s VARCHAR(20) COLLATE utf8mb4_general_ci": ["''", "'abc'", "'ABC '", "' abc'", "'Äbç'", "'a%c'", "'a_c'",
                                                 "'it''s'", "'Straße'", "'Жук'", "'a😀'", "'a\\\\b'"],
    "digits VARCHAR(20) COLLATE utf8mb4_general_ci": ["'7'", "'07'", "' 7.0'", "'7up'", "'1e2'", "'-.5'", "'x'", "''"],
    "exact VARCHAR(20) COLLATE utf8mb4_bin": ["'abc'", "'ABC'", "'abc '", "'é'", "'abc\\t'"],
    "l1 CHAR(10) CHARACTER SET latin1": ["'abc'", "'Åsa'", "'éa'", "'Zoo'", "'€'", "'müller'"],
    "u16 VARCHAR(10) CHARACTER SET utf16": ["'abc'", "'ÉA'", "'😀'"],
    "raw VARBINARY(10)": ["'abc'", "'abc '", "x'00ff'", "''", "'ABC'"],
    "fixed BINARY(4)": ["x'7f000001'", "'ab'"],
    "state ENUM('new','paid','Gone','5')": ["'new'", "'paid'", "'Gone'", "4", "0"],
    "tags SET('red','green','blue')": ["''", "'red'", "'green,blue'", "'red,green,blue'"],
    "doc JSON": ["'null'", "'{\"a\": 1}'"],
    "`odd ``name` INT": ["1", "2"],
}

CONDITIONS = r"""
i
price
r
digits
NULL
i = j
i <> j
i != 7
i < j
i <= -7
i > j
i >= 100
i <=> j
i <=> NULL
i = NULL
i > 0 AND j > 0
i > 0 OR j > 0
i > 0 XOR j > 0
i > 0 && j > 0 || price > 1
i = 1 OR i = 7 AND j = 3
NOT i = 7
!i = 0
NOT i BETWEEN 1 AND 7
i = j IS NULL
i < j = 0
i IS NULL
i IS NOT NULL
i IS TRUE
i IS NOT FALSE
(i > j) IS UNKNOWN
doc IS NULL
I = 7 /* a comment */ OR `ODD ``NAME` = 2
i IN (1, 7, -7)
i NOT IN (1, NULL)
i IN (j, 100, NULL)
i IN ('7', 100)
i BETWEEN j AND 100
i NOT BETWEEN NULL AND 5
i BETWEEN 0 AND 7 AND j = 3
price BETWEEN 0.1 AND 19.99
big = 9007199254740993
big > 9007199254740992
big = '9007199254740992'
big < u
big = -9223372036854775808
u = 18446744073709551615
u > -1
u - 0 > 9223372036854775807
u < 18446744073709551616
big DIV 10 = 900719925474099
u % 10 = 5
big > 1e15
i + j * 2 = 13
(i + j) * 2 > 10
i - -j > 5
i * i > 4000000000000000000
i DIV j = -3
i % j = -1
i MOD 2 = 1
MOD(price, 2) = 0.5
price DIV 0.3 = 8
i / j > 2
i / 2 = 3.5
i / 0 IS NULL
FLOOR(i / j) = -3
ROUND(price / 3, 2) = 0.83
i / 3 * 1000000000000 = 2333333333000
price / 7.000 * 10000000000000000000 = 3571428571428571420
price + 0.2 = 0.3
price * 3 = 0.3
price * price > 399.6
price = '19.99'
-price = 2.5
ABS(price) = 2.5
ABS(i) = 7
ABS(r) = 2.5
wide > 1
wide < 0
wide - 1 = 0.000000000000000000000000000001
wide = 12345678901234567890123456789012345.5
ROUND(wide) = 12345678901234567890123456789012346
ROUND(price) = -3
ROUND(r) = 2
ROUND(r, 1) = 0.3
ROUND(i, -1) = 20
TRUNCATE(price, 1) = 19.9
TRUNCATE(price, -3) = 1000
CEIL(price) = -2
FLOOR(r) = -3
r = 0.1
r + 0.2 = 0.3
r * 2 = price * 2
r % 2 = 0.5
r > 1e299
f = 0.5
f > 1.1e0
ROUND(f, 1) = 1.1
i & 4
i | 1 = 7
i ^ 1 = 6
~i = 6
i >> 1 = 3
1 << j = 8
i + 1 & 8
bits = 5
bits = b'101'
bits & 0x80
y = 2024
y < 2000
d = '2024-02-29'
d > '2024-2-29'
d < '2024-02-29 00:00:01'
d = dt
d < dt
d IN ('1999-12-31', '2024-03-01')
d >= DATE '2000-01-01'
dt = '2024-02-29'
dt = '2024-02-29T13:05:07.25'
dt > TIMESTAMP '2024-03-01 00:00:00'
dt BETWEEN '2024-02-29' AND '2024-03-01'
DATE(dt) = '2024-02-29'
ts < '2024-03-01'
YEAR(d) = 2024 AND MONTH(d) = 2 AND DAY(d) = 29
YEAR(d) = 0
HOUR(dt) = 13 AND MINUTE(dt) = 5 AND SECOND(dt) = 7
DATEDIFF(dt, d) = 1
DATEDIFF(d, '1999-12-31') > 8826
t > '13:05'
t < '00:00:00'
t = TIME '100:00:00'
HOUR(t) > 99
MINUTE(t) = 59
s = 'abc'
s = "ÄBC"
s < 'abc'
s > 'b'
s = ''
s = 'it''s'
s = 'it\'s'
s = 'a' 'bc'
s = 'strase'
s = 'жук'
s IN ('abc', 'a\\b', NULL)
s BETWEEN 'a' AND 'b'
s = digits
s LIKE 'a%'
s LIKE 'a_c'
s LIKE 'a\_c'
s LIKE 'a!%c' ESCAPE '!'
s LIKE '%b%'
s LIKE '%a%c_'
s LIKE '__'
s LIKE 'a\\\\b'
s NOT LIKE '%'
i LIKE '1%'
BINARY s = 'abc'
s = BINARY 'abc'
s LIKE BINARY 'A%'
s COLLATE utf8mb4_bin = 'ABC'
s COLLATE utf8mb4_bin > exact
s = 'strasse' COLLATE utf8mb4_unicode_ci
digits = 7
digits > i
digits + 1 = 8
digits = '7'
exact = 'abc'
exact < 'abc'
exact LIKE 'a%'
l1 = 'ABC'
l1 = 'ea'
l1 = 'asa'
l1 = '€'
l1 = 'myller'
l1 LIKE '_s%'
u16 = 'ea'
u16 LIKE '_'
raw = 'abc'
raw = x'00FF'
raw > 0x41
raw LIKE '__'
raw = s
fixed = x'7f000001'
fixed = 0x61620000
LENGTH(s) = 5
LENGTH(u16) = 4
LENGTH(l1) = 3
CHAR_LENGTH(s) = 3
CHAR_LENGTH(raw) = 2
CRC32(s) % 2 = 0
CRC32(i) % 4 = 2
CRC32(l1) % 3 = 1
BINARY LOWER(s) = 'äbç'
BINARY UPPER(s) = 'ЖУК'
UPPER(exact) = 'ABC'
UPPER(raw) = 'ABC'
LENGTH(TRIM(s)) = 3
LENGTH(LTRIM(s)) = 3
LENGTH(RTRIM(s)) = 3
LEFT(s, 2) = 'ab'
LEFT(s, j) = ''
RIGHT(s, 1) = 'c'
RIGHT(s, j) = 'abc'
SUBSTRING(s, 2) = 'bc'
SUBSTRING(s, j) = ''
SUBSTR(s, -2, 1) = 'b'
SUBSTR(s, -4, j) = ''
CONCAT(s, '-', i) = 'abc-1'
CONCAT(s, i) IS NULL
state = 'PAID'
state = 2
state = ''
state > 'h'
state IN ('new', 'gone')
state IN (1, 3)
state + 0 = 4
state LIKE 'p%'
tags = 'green,blue'
tags & 4
tags = ''
FIND_IN_SET('blue', tags) = 3
FIND_IN_SET(s, 'x,ABD,strase') = 3
FIND_IN_SET(i, '1,7') = 2
IFNULL(i, 7) = 7
COALESCE(i, j, price) = 7
COALESCE(s, 'abc') = 'ABC'
IFNULL(d, DATE '2024-02-29') = '2024-02-29'
ISNULL(s)
IF(i > 0, price, r) > 1
IF(i, s, NULL) = 'abc'
CASE WHEN i > 5 THEN j WHEN i < 0 THEN 0.5 END > 0
CASE state WHEN 'new' THEN 1 WHEN 'paid' THEN NULL ELSE 0 END
""".strip().splitlines()

# Words of which ringfeed knows whether they are equal under each of Unicode's common collations.
WORDS = [
    "", " ", "a", "A", "a ", "a\t", "á", "Ä", "å", "ab", "a b", "a-b", "a_b", "a\0b", "e", "é", "e\u0301", "ệ", "ss",
    "ß", "s", "ae", "æ", "oe", "œ", "o", "ø", "l", "Ł", "d", "đ", "i", "İ", "ı", "þ", "0", "9", "~", "^", "Ａ",
    "a\u00a0b", "σ", "ς", "Σ", "ά", "α", "е", "Ё", "и", "й", "Й", "ї", "і", "כ", "ך", "か", "ガ", "っ", "つ",
    "中", "国", "가", "각", "a😀",
]
