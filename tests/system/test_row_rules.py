"""Event filters on rows, and column selectors. The source server itself says what a condition means."""

import json

import pytest
from conditions import COLUMNS, CONDITIONS, WORDS

SESSION = "SET sql_mode = '', time_zone = '+00:00', collation_connection = utf8mb4_general_ci"
ROW_COUNT = 39


def filters(*entries):
    """YAML takes JSON as it is."""
    return json.dumps({"filter": {"event-filters": entries}}, ensure_ascii=False)


def ignoring_inserts(table, conditions):
    """Drops a row if the condition that its column `asks` picks gives the answer in its column `expects`."""
    return [{"matcher": [table],
             "ignore-insert-value-expr": f"asks = {number} AND expects <=> (({condition}) IS TRUE) + "
                                         f"2 * (({condition}) IS NULL)"}
            for number, condition in enumerate(conditions)]


def ask_server(table, conditions, copy):
    """Adds each sample once for each condition, with the server's answer; and once more with a wrong one."""
    for number, condition in enumerate(conditions):
        answer = f"(({condition}) IS TRUE) + 2 * (({condition}) IS NULL)"
        yield f"INSERT INTO {table} SELECT {copy}, {number}, {answer}, x.* FROM {table}_samples AS x"
    yield f"INSERT INTO {table} SELECT {copy}, 0, 9, x.* FROM {table}_samples AS x"


def create_tables(source, table, columns, rows):
    source.sql(SESSION, f"CREATE TABLE {table}_samples (n INT, {columns})",
               f"INSERT INTO {table}_samples VALUES " + ", ".join(f"({n}, {row})" for n, row in enumerate(rows)),
               f"CREATE TABLE {table} (copied INT, asks INT, expects INT, n INT, {columns}, "
               "PRIMARY KEY (copied, asks, expects, n))")


def assert_only_wrong_answers_arrived(target, table, conditions, wrong_count):
    disputed = target.sql(f"SELECT * FROM {table} WHERE expects <> 9 LIMIT 20")
    assert not disputed, "\n".join(f"{conditions[row[1]]} should give {row[2]} for {row[3:]}" for row in disputed)
    assert target.count(table) == wrong_count


def test_conditions_mean_what_they_do_on_the_server(source, target, new_appliance):
    def value(values, row):
        choices = [*values, "NULL"]
        return choices[(row + row // len(choices) * len(values[0])) % len(choices)]

    source.sql("CREATE DATABASE d")
    rows = [", ".join(value(values, row) for values in COLUMNS.values()) for row in range(ROW_COUNT)]
    create_tables(source, "d.t", ", ".join(COLUMNS), rows)
    source.sql(SESSION, *ask_server("d.t", CONDITIONS, copy=1))
    appliance = new_appliance(source, target, mode="all", config=filters(*ignoring_inserts("d.t", CONDITIONS)))
    appliance.catch_up()
    source.sql(SESSION, "INSERT INTO d.t SELECT 0, t.asks, t.expects, x.* FROM d.t JOIN d.t_samples AS x USING (n)")
    appliance.catch_up()
    assert_only_wrong_answers_arrived(target, "d.t", CONDITIONS, 2 * ROW_COUNT)


def test_text_is_compared_under_its_collation(flavor, source, target, new_appliance):
    newest = ["0900_ai_ci"] if flavor == "mysql" else ["uca1400_ai_ci", "general_nopad_ci"]
    collations = ["bin", "general_ci", "unicode_ci", "unicode_520_ci", *newest]
    columns = ", ".join(f"{side}_{name} VARCHAR(4) COLLATE utf8mb4_{name}" for name in collations for side in "ab")
    conditions = [f"a_{name} = b_{name}" for name in collations]
    conditions += [f"LENGTH(a_bin) = CHAR_LENGTH(a_bin) AND LENGTH(b_bin) = CHAR_LENGTH(b_bin) AND a_{name} < b_{name}"
                   for name in collations]
    words = [f"_utf8mb4 x'{word.encode().hex()}'" for word in WORDS]
    rows = [", ".join([a, b] * len(collations)) for index, a in enumerate(words) for b in words[:index]]
    appliance = new_appliance(source, target, config=filters(*ignoring_inserts("d.t", conditions)))
    source.sql("CREATE DATABASE d")
    create_tables(source, "d.t", columns, rows)
    source.sql(SESSION, *ask_server("d.t", conditions, copy=0))
    appliance.catch_up()
    assert_only_wrong_answers_arrived(target, "d.t", conditions, len(rows))


SHOP = ["CREATE DATABASE shop", "USE shop",
        "CREATE TABLE person (id INT PRIMARY KEY, pin VARCHAR(9), region CHAR(2))",
        "CREATE TABLE audit (id INT PRIMARY KEY, note VARCHAR(9))",
        "CREATE TABLE keyless (n INT, pin VARCHAR(9))"]
TOML = """\ufeffmemory-quota = "32MiB"
force-replicate = true

[[filter.event-filters]]
matcher = ["shop.person"]
ignore-insert-value-expr = "region = 'eu'"
ignore-update-old-value-expr = "region = 'eu'"
ignore-delete-value-expr = "pin = 'keep'"

[[filter.event-filters]]
matcher = ["shop.audit"]
ignore-event = ["delete"]

[[sink.column-selectors]]
matcher = ["shop.*"]
columns = ["*", "!pin"]
""".replace("\n", "\r\n")
YAML = """memory-quota: 32MiB
force-replicate: true
filter:
  event-filters:
    - matcher: [shop.person]
      ignore-insert-value-expr: &european region = 'eu'
      ignore-update-old-value-expr: *european
      ignore-delete-value-expr: pin = 'keep'
    - {matcher: [shop.audit], ignore-event: [delete]}
sink:
  column-selectors:
    - {matcher: [shop.*], columns: ['*', '!pin']}
"""


@pytest.mark.parametrize("config", [TOML, YAML], ids=["toml", "yaml"])
@pytest.mark.flavors("mariadb")
def test_a_file_filters_copied_and_streamed_rows(config, source, target, new_appliance):
    source.sql(*SHOP, "INSERT INTO person VALUES (1, 'a', 'us'), (2, 'b', 'EU'), (3, 'keep', 'us'), (4, 'd', 'us')",
               "INSERT INTO audit VALUES (1, 'first'), (2, 'first')", "INSERT INTO keyless VALUES (1, 'a'), (1, 'b')")
    appliance = new_appliance(source, target, mode="all", config=config).start()
    appliance.wait_until("the copy", lambda: target.count("shop.person") == 3 and not appliance.feed().get("copy"))
    source.sql("USE shop", "INSERT INTO person VALUES (5, 'e', 'eu'), (6, 'f', NULL)",
               "UPDATE person SET pin = 'only' WHERE id = 1", "UPDATE person SET region = 'jp' WHERE id IN (1, 2)",
               "DELETE FROM person WHERE id IN (3, 4, 5)",
               "DELETE FROM audit", "INSERT INTO audit VALUES (2, 'again')",
               "UPDATE keyless SET pin = 'c' WHERE pin = 'a'", "DELETE FROM keyless WHERE pin = 'b'")
    appliance.catch_up()
    assert target.sql("SELECT * FROM shop.person ORDER BY id") == ((1, None, "jp"), (3, None, "us"), (6, None, None))
    assert target.sql("SELECT * FROM shop.audit ORDER BY id") == ((1, "first"), (2, "again"))
    assert target.sql("SELECT * FROM shop.keyless") == ((1, None),)
    assert appliance.memory()["quota"] == 32 << 20
    assert "config:2: force-replicate has no effect" in appliance.log


@pytest.mark.flavors("mariadb")
def test_a_column_that_the_image_lacks_stops_the_changefeed_and_loses_nothing(source, target, new_appliance):
    appliance = new_appliance(source, target,
                              config=filters({"matcher": ["*.person"], "ignore-delete-value-expr": "region = 'eu'"}))
    source.sql(*SHOP, "INSERT INTO person VALUES (1, 'a', 'us'), (2, 'b', 'eu')", "SET binlog_row_image = MINIMAL",
               "DELETE FROM person")
    log = appliance.expect_failure()
    assert "`shop`.`person`: the column \"region\" is not in the binlog's image" in log
    assert "hint: Set binlog_row_image = FULL" in log
    appliance.config = filters({"matcher": ["*.person"], "ignore-delete-value-expr": "id = 2"})
    appliance.catch_up()
    assert target.sql("SELECT id FROM shop.person") == ((2,),)


@pytest.mark.flavors("mariadb")
def test_a_mistake_in_the_file_is_refused_before_anything_starts(source, target, new_appliance):
    appliance = new_appliance(source, target, config="[filter]\nrulse = ['shop.*']\n")
    assert 'config:2: unknown key "rulse" in filter\nhint: Did you mean "rules"?' in appliance.expect_failure()
    assert not appliance.data_dir.exists()
