"""DM's task files, from the command line to the target's rows."""

import pytest

from harness.rules import tables

pytestmark = pytest.mark.flavors("mariadb")

FILTERS = """
name: test
task-mode: all
target-database: {target}
mysql-instances:
  - source-id: a
    block-allow-list: shop
    filter-rules: [no-inserts, guard]
    expression-filters: [hidden, unfit]
    syncer-config-name: global
block-allow-list:
  shop:
    do-dbs: [shop]
    ignore-tables: [{db-name: shop, tbl-name: "~^tmp"}]
filters:
  no-inserts: {schema-pattern: shop, table-pattern: log, events: [delete], action: Do}
  guard: {schema-pattern: "*", events: [truncate table], action: Error}
expression-filter:
  hidden: {schema: shop, table: item, update-old-value-expr: n = 1, update-new-value-expr: n > 10}
  unfit: {schema: shop, table: item, insert-value-expr: gone = 1}
syncers:
  global: {worker-count: 2, batch: 100}
"""

EXTRACT = r"""
name: test
task-mode: all
shard-mode: pessimistic
target-database: {target}
mysql-instances:
  - {source-id: east, route-rules: [orders]}
  - {source-id: west, route-rules: [orders]}
routes:
  orders:
    schema-pattern: shop
    table-pattern: orders_*
    target-schema: shop
    target-table: orders
    extract-table: {table-regexp: 'orders_(.*)', target-column: shard}
    extract-source: {source-regexp: '(.)', target-column: side}
"""


def test_filters_work_as_in_dm(source, target, new_appliance):
    source.sql("CREATE DATABASE other", "CREATE DATABASE shop", "USE shop", "CREATE TABLE tmp_1 (id INT)",
               "CREATE TABLE log (id INT PRIMARY KEY)", "INSERT INTO log VALUES (1), (2)",
               "CREATE TABLE item (id INT PRIMARY KEY, n INT)", "INSERT INTO item VALUES (1, 1), (2, 1), (3, 2)")
    appliance = new_appliance({"a": source}, target, task=FILTERS).start()
    appliance.catch_up()
    assert "task.yaml:22: syncers.global.batch has no effect" in appliance.log
    source.sql("USE shop", "INSERT INTO log VALUES (3)", "DELETE FROM log WHERE id = 1",
               "UPDATE item SET n = IF(id = 2, 5, 50)", "INSERT INTO item VALUES (4, 4)")
    appliance.catch_up()
    assert tables(target) == {"shop.log", "shop.item"}
    assert target.sql("SELECT id FROM shop.log") == ((2,),)
    assert target.sql("SELECT * FROM shop.item ORDER BY id") == ((1, 1), (2, 5), (3, 50), (4, 4))

    source.sql("TRUNCATE shop.tmp_1", "TRUNCATE shop.item")
    assert "(TRUNCATE shop.item): an event filter stops the changefeed at it" in appliance.expect_failure()
    assert target.count("shop.item") == 4


def test_extract_columns_keep_equal_keys_apart(source, second_source, target, new_appliance):
    for server in (source, second_source):
        server.sql("CREATE DATABASE shop")
        for shard in ("1", "é"):
            server.sql(f"CREATE TABLE shop.`orders_{shard}` (id INT PRIMARY KEY, n INT)",
                       f"INSERT INTO shop.`orders_{shard}` VALUES (1, 0), (2, 0)")
    appliance = new_appliance({"east": source, "west": second_source}, target, task=EXTRACT)
    assert "the route's extract columns" in appliance.expect_failure()
    target.sql("CREATE TABLE shop.orders (id INT, n INT, shard VARCHAR(4) CHARSET latin1, "
               "side CHAR(1), PRIMARY KEY (id, shard, side))")
    appliance.start().catch_up()
    source.sql("UPDATE shop.orders_1 SET n = 5 WHERE id = 1", "DELETE FROM shop.`orders_é`")
    second_source.sql("SET binlog_row_image = MINIMAL", "UPDATE shop.`orders_é` SET id = 3 WHERE id = 2",
                      "DELETE FROM shop.orders_1 WHERE id = 2", "INSERT INTO shop.orders_1 VALUES (4, 4)")
    for server in (source, second_source):
        for shard in ("1", "é"):
            server.sql(f"ALTER TABLE shop.`orders_{shard}` ADD note TEXT")
    source.sql("CREATE TABLE shop.orders_2 LIKE shop.orders_1", "INSERT INTO shop.orders_2 VALUES (1, 8, 'late')")
    appliance.catch_up()
    assert target.sql("SELECT side, shard FROM shop.orders WHERE note = 'late'") == (("e", "2"),)
    assert set(target.sql("SELECT side, shard, id, n FROM shop.orders WHERE note IS NULL")) == {
        ("e", "1", 1, 5), ("e", "1", 2, 0), ("w", "1", 1, 0), ("w", "1", 4, 4), ("w", "é", 1, 0), ("w", "é", 3, 0)}


THREE = """
name: test
task-mode: all
shard-mode: pessimistic
target-database: {target}
mysql-instances:
  - {source-id: a, block-allow-list: east, route-rules: [orders], filter-rules: [keep-columns]}
  - {source-id: b, route-rules: [orders], filter-rules: [keep-columns]}
  - {source-id: c, block-allow-list: north, route-rules: [orders], filter-rules: [keep-columns]}
block-allow-list:
  east: {do-dbs: [east]}
  north: {do-dbs: [north]}
routes:
  orders: {schema-pattern: "*", table-pattern: orders, target-schema: shop, target-table: orders}
filters:
  keep-columns: {schema-pattern: "*", table-pattern: orders, events: [drop column], action: Ignore}
"""


def test_three_sources_meet_at_the_clauses_that_filters_keep(source, second_source, target, new_appliance):
    shards = [(source, "east"), (second_source, "west"), (source, "north")]
    for number, (server, database) in enumerate(shards):
        server.sql(f"CREATE DATABASE {database}", f"CREATE TABLE {database}.orders (id INT PRIMARY KEY, old INT)",
                   f"INSERT INTO {database}.orders VALUES ({number}, 7)")
    appliance = new_appliance({"a": source, "b": second_source, "c": source}, target, task=THREE).start()
    appliance.catch_up()
    for number, (server, database) in enumerate(shards):
        server.sql(f"ALTER TABLE {database}.orders DROP old, ADD new INT",
                   f"INSERT INTO {database}.orders VALUES ({number + 3}, 8)")
    appliance.catch_up()
    assert target.sql("SELECT id, old, new FROM shop.orders ORDER BY id") == (
        (0, 7, None), (1, 7, None), (2, 7, None), (3, None, 8), (4, None, 8), (5, None, 8))
