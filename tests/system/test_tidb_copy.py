"""The initial copy of a TiDB cluster: definitions that the target must take, and tables of several ranges."""

import zlib
from dataclasses import dataclass, field

import pytest
from tikv import Column, Index, Partition, Table, run
from tikv.following import Follower, key_of, notes
from tikv.kinds import INT, LONGBLOB, VARCHAR, Moment, String
from tikv.tables import PUBLIC, cased

CASCADE = 2
AUTO_INCREMENT, ON_UPDATE_NOW = 512, 8192


@dataclass(eq=False)
class Amended(Table):
    """With fields that the simulation does not write: the table's own, and its columns' by name."""

    fields: dict = field(default_factory=dict)
    column_fields: dict = field(default_factory=dict)

    def describe(self):
        definition = super().describe() | self.fields
        for column in definition["cols"]:
            column |= self.column_fields.get(column["name"]["O"], {})
        return definition


def create(tidb, name, columns=None, **arguments):
    if "shop" not in tidb.catalog.databases:
        run(tidb.catalog.create_database("shop"))
    table = Amended("shop", name, columns or [Column("id", INT), Column("note", VARCHAR)], **arguments)
    run(tidb.catalog.create_table(table))
    return table


def partitioned(method, *definitions, **fields):
    """The tables stay empty, so their partitions can share any ids."""
    return {"partition": {"type": method, "enable": True, **fields, "definitions": [
        {"id": 9000 + at, "name": cased(f"p{at}"), **definition} for at, definition in enumerate(definitions)]}}


def test_the_target_takes_defaults_checks_views_and_partitions(tidb, target, service):
    moment = Moment("timestamp", 3)
    check = {"constraint_name": cased("positive"), "expr_string": "`base` > 0", "enforced": True, "state": PUBLIC}
    columns = [Column("id", INT), Column("seen", moment), Column("since", moment), Column("base", INT, default=1),
               Column("twice", INT)]
    create(tidb, "rich", columns, fields={"comment": "it's é", "constraint_info": [check]},
           column_fields={"id": {"type": INT.describe(3 | AUTO_INCREMENT)},
                          "seen": {"type": moment.describe(ON_UPDATE_NOW), "default": "CURRENT_TIMESTAMP"},
                          "since": {"default": "2020-01-02 03:04:05.678"},
                          "twice": {"generated_expr_string": "`base` * 2"}})
    for name, source in ("outer", "inner"), ("inner", "rich"):
        create(tidb, name, [Column("id", INT)], key=(), fields={"view": {
            "view_security": 1, "view_select": f"SELECT `id` AS `id` FROM `shop`.`{source}`"}})
    methods = {"HASH": partitioned(2, {}, {}, expr="`id`"),
               "KEY": partitioned(4, {}, {}, columns=[cased("id")]),
               "LIST": partitioned(3, {"in_values": [["1"], ["2"]]}, {"in_values": [["3"]]}, expr="`id`"),
               "RANGE COLUMNS": partitioned(1, {"less_than": ["5"]}, {"less_than": ["MAXVALUE"]},
                                            columns=[cased("id")])}
    for name, fields in methods.items():
        create(tidb, name, fields=fields)
    Follower(service, tidb, target, mode="all").catch_up()

    target.sql("INSERT INTO shop.rich () VALUES ()")
    found = target.sql("SET time_zone = '+00:00'", "SELECT id, seen IS NULL, CAST(since AS CHAR), twice FROM shop.rich")
    assert list(found) == [(1, 0, "2020-01-02 03:04:05.678", 2)]
    assert target.value("SELECT id FROM shop.outer") == 1
    statement = target.sql("SHOW CREATE TABLE shop.rich")[0][1].lower()
    for words in "on update current_timestamp(3)", "constraint `positive` check", "comment='it''s é'":
        assert words in statement
    found = target.sql("SELECT table_name, partition_method FROM information_schema.partitions "
                       "WHERE table_schema = 'shop' AND partition_name = 'p1'")
    assert dict(found) == {name: name for name in methods}


def test_a_cascade_is_not_run_a_second_time(tidb, target, service):
    key = {"fk_name": cased("owner"), "ref_schema": cased("shop"), "ref_table": cased("parent"), "state": PUBLIC,
           "cols": [cased("note")], "ref_cols": [cased("note")], "on_delete": CASCADE, "version": 1}
    child = create(tidb, "child", indexes=[Index("owner", ["note"])], fields={"fk_info": [key]})
    parent = create(tidb, "parent", [Column("id", INT), Column("note", VARCHAR), Column("rank", INT)],
                    indexes=[Index("note", ["note"], unique=True), Index("rank", ["rank"], unique=True)])
    tidb.write(parent, [{"id": 1, "note": "first", "rank": 1}])
    tidb.write(child, notes(1, 2))
    follower = Follower(service, tidb, target, mode="all")
    follower.assert_equal()
    assert "ON DELETE CASCADE" in target.sql("SHOW CREATE TABLE shop.child")[0][1]
    tidb.write(parent, [{"id": 1, "note": "first", "rank": 2}])  # It arrives as a delete and an insert.
    follower.assert_equal()


def test_gbk_text_is_converted_from_the_utf8_in_which_tidb_keeps_it(tidb, target, service):
    gbk = VARCHAR.describe(0) | {"Charset": "gbk", "Collate": "gbk_chinese_ci"}
    table = create(tidb, "t", column_fields={"note": {"type": gbk}})
    tidb.write(table, notes(*range(300), note="哈哈"))
    follower = Follower(service, tidb, target, mode="all").catch_up()
    tidb.write(table, notes(*range(300, 600), note="哈哈"))
    follower.catch_up()
    found = target.sql("SELECT CAST(note AS BINARY), COUNT(*) FROM shop.t GROUP BY 1")
    assert dict(found) == {"哈哈".encode("gbk"): 600}


@pytest.mark.flavors("mariadb")
def test_a_range_goes_on_after_the_last_key_of_the_one_before(tidb, target, service, monkeypatch):
    table = tidb.create("t", [Column("id", INT), Column("body", LONGBLOB)],
                        partitions=[Partition("low", 10), Partition("middle", 40), Partition("high", 100)])
    rows = [{"id": number, "body": bytes([number]) * (1 << 20 if number < 34 else 1)} for number in range(50)]
    tidb.write(table, rows)
    snapshots, read = {}, tidb.mvcc.read

    def noting(key, *version):
        snapshots.setdefault(key, []).extend(version)
        return read(key, *version)

    monkeypatch.setattr(tidb.mvcc, "read", noting)
    Follower(service, tidb, target, mode="all").catch_up()
    assert max(snapshots[key_of(table, 31)]) < min(snapshots[key_of(table, 49)])
    assert service.feed("test")["rows"] == len(rows)
    assert dict(target.sql("SELECT id, CRC32(body) FROM shop.t")) == {
        row["id"]: zlib.crc32(row["body"]) for row in rows}


@pytest.mark.flavors("mariadb")
def test_definitions_are_read_again_if_their_version_was_raised_before_they_changed(tidb, target, service):
    holding = [tidb.begin(tidb.create(name), notes(1)).prewrite() for name in "abcd"]  # as many as are read at once
    table = tidb.create("later")
    tidb.write(table, notes(1, 2))
    truncating = tidb.catalog.truncate(table)
    next(truncating)
    tidb.catalog.raise_version()
    follower = Follower(service, tidb, target, mode="all")
    follower.wait_until("the copy to meet the locks", lambda: tidb.calls["locked read"] >= len(holding))
    run(truncating)
    tidb.write(table, notes(4))
    for transaction in holding:
        transaction.commit()
    follower.assert_equal()


def test_a_character_set_without_a_collation_gets_tidbs_on_the_target(tidb, target, service):
    table = tidb.create("t", indexes=[Index("note", ["note"], unique=True)])
    tidb.write(table, notes(1, note="a") + notes(2, note="A"))
    follower = Follower(service, tidb, target, mode="all").catch_up()

    def widen():
        table.column("note").kind = String("varchar", 300)

    run(tidb.catalog.alter(table, 12, "ALTER TABLE t MODIFY note VARCHAR(300) CHARSET utf8mb4 NULL", widen))
    follower.assert_equal()


@pytest.mark.flavors("mariadb")
def test_an_import_stops_the_changefeed_since_its_rows_are_never_sent(tidb, target, service):
    table = create(tidb, "t")
    follower = Follower(service, tidb, target, mode="all").catch_up()
    run(tidb.catalog.alter(table, 75, "skip", lambda: table.fields.update(mode=1)))
    after_ts = tidb.now()
    failure = follower.wait_for_failure()
    assert "`shop`.`t`" in failure and "IMPORT INTO" in failure and "hint" in failure
    assert follower.checkpoint() < after_ts


@pytest.mark.flavors("mariadb")
def test_a_sequence_is_created_altered_and_dropped_by_the_stream(tidb, target, service):
    follower = Follower(service, tidb, target).catch_up()
    options = {"sequence_start": 5, "sequence_min_value": 1, "sequence_max_value": 100, "sequence_increment": 2}
    sequence = create(tidb, "s", key=(), fields={"sequence": options})
    follower.catch_up()
    assert target.value("SELECT NEXTVAL(shop.s)") == 5
    query = "ALTER SEQUENCE S INCREMENT BY 3"
    run(tidb.catalog.alter(sequence, 35, query, lambda: options.update(sequence_increment=3)))
    follower.catch_up()
    assert target.value("SELECT increment FROM shop.s") == 3
    run(tidb.catalog.drop_table(sequence))
    follower.catch_up()
    assert not target.sql("SHOW TABLES FROM shop")
