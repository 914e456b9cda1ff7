"""`ringfeed changefeed tables` and `move-table`, and their routes."""

import json

import jsonschema
import pytest
from harness import SPREAD, ApiError, assert_equal
from test_openapi import SPEC, resolved

pytestmark = pytest.mark.flavors("mariadb")
PLACES = resolved(SPEC["components"]["schemas"]["TablePlaces"])


def printed(member, *arguments):
    done = member.cli(*arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(member, *arguments):
    done = member.cli(*arguments)
    assert done.returncode == 1, done.stdout
    assert "hint: " in done.stderr
    return done.stderr


def test_a_table_moves_to_the_appliance_that_is_named(source, target, new_cluster):
    cluster = new_cluster(2)
    cluster.create("feed", source, target, config=SPREAD)
    cluster.create("whole", source, "blackhole://")
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (n INT)", "CREATE TABLE d.`a.b &ü` (n INT)",
               "INSERT INTO d.t VALUES (1)", "INSERT INTO d.`a.b &ü` VALUES (1)")
    cluster.catch_up("feed")
    maintainer = cluster.maintainer("feed")
    (deputy,) = cluster.others(maintainer)

    for given, shown in (("d.t", "`d`.`t`"), ("`d`.`a.b &ü`", "`d`.`a.b &ü`")):
        for member in (deputy, maintainer):
            moved = printed(deputy, "move-table", "-c", "feed", "-t", given, "-d", member.id)
            assert (moved["success"], [place["table"] for place in moved["tables"]]) == (True, [shown])
            (place,) = (place for place in printed(deputy, "tables", "-c", "feed") if place["table"] == shown)
            assert (place["node_id"], place["is_pinned"]) == (member.id, True)
            source.sql(f"INSERT INTO {shown} VALUES (2)")
    cluster.catch_up("feed")
    assert_equal(source, target)
    jsonschema.validate(deputy.api("GET", "/changefeeds/feed/tables"), PLACES)
    jsonschema.validate(deputy.api("POST", f"/changefeeds/feed/move_table?table=d.t&targetNodeID={deputy.id}"), PLACES)

    def refused_move(changefeed, table, node, *more):
        return refusal(deputy, "move-table", "-c", changefeed, "-t", table, "-d", node, *more)

    assert "`d`.`missing`" in refused_move("feed", "d.missing", deputy.id)
    assert "nobody" in refused_move("feed", "d.t", "nobody")
    assert "no source" in refused_move("feed", "d.t", deputy.id, "--source-id", "east")
    assert "enable-table-across-nodes" in refused_move("whole", "d.t", deputy.id)
    deputy.pause("feed")
    assert "is stopped" in refused_move("feed", "d.t", deputy.id)


def test_a_single_appliance_and_bad_arguments_are_refused(source, service):
    service.create("feed", source, "blackhole://")
    assert "in no cluster" in refusal(service, "tables", "-c", "feed")
    assert "in no cluster" in refusal(service, "move-table", "-c", "feed", "-t", "d.t", "-d", "x")
    assert "needs --table" in refusal(service, "move-table", "-c", "feed", "-t", "d.t")
    for table in ("t", "d.", ".t", "a.b.c"):
        assert "DATABASE.TABLE" in refusal(service, "move-table", "-c", "feed", "-t", table, "-d", "x")
    for query, code in (("feed/move_table?table=d.t", "CDC:ErrAPIInvalidParam"),
                        ("feed/move_table?table=d.%FF&targetNodeID=x", "CDC:ErrAPIInvalidParam"),
                        ("missing/move_table?table=d.t&targetNodeID=x", "CDC:ErrChangeFeedNotExists")):
        with pytest.raises(ApiError) as raised:
            service.api("POST", f"/changefeeds/{query}")
        assert raised.value.code == code
