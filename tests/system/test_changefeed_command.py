"""`ringfeed changefeed`: TiCDC's flags and outputs."""

import json
import subprocess

import pytest
from harness import PASSWORD, assert_equal, free_port, ringfeed
from harness.messages import assert_refusal
from harness.programs import ringfeed_binary

pytestmark = pytest.mark.flavors("mariadb")
TABLES = ("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "CREATE TABLE d.other (id INT PRIMARY KEY)")


def output(done):
    assert done.returncode == 0, done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout


def test_create_list_query_and_remove(source, target, service, tmp_path):
    source.sql(*TABLES, "INSERT INTO d.t VALUES (1)")
    config = tmp_path / "shop.toml"
    config.write_text('memory-quota = "8MiB"\n[mounter]\nworker-num = 4\n[filter]\nrules = ["d.t"]\n')
    done = service.cli("create", "-c", "shop", "--source", source.uri, "--sink-uri", target.uri, "--config", config,
                       "--no-confirm", "--disable-gc-check", "-k", "default")
    headline, name, info, *counts = output(done).splitlines()
    assert (headline, name) == ("Create changefeed successfully!", "ID: shop")
    assert json.loads(info.removeprefix("Info: "))["sink_uri"] == target.uri.replace(PASSWORD, "xxxxx")
    assert counts == ["IneligibleTablesCount: 0", "EligibleTablesCount: 1", "AllTablesCount: 1"]
    assert "no effect" in done.stderr
    service.catch_up("shop", source)
    assert [row[0] for row in target.sql("SHOW TABLES FROM d")] == ["t"]
    assert service.feed("shop")["memory"]["quota"] == 8 << 20

    unnamed = output(service.cli("create", "--source", source.uri, "--sink-uri", "blackhole://", "--mode", "full"))
    service.wait_for_state(unnamed.splitlines()[1].removeprefix("ID: "), "finished")
    assert len(json.loads(output(service.cli("list", "--all")))) == 2
    (item,) = json.loads(output(ringfeed("changefeed", "list", "--data-dir", service.data_dir)))
    ts = service.query("shop")["checkpoint_ts"]
    summary = {"state": "normal", "tso": ts, "checkpoint": item["summary"]["checkpoint"], "error": None}
    assert item == {"id": "shop", "keyspace": "default", "summary": summary}
    full = json.loads(output(service.cli("query", "-c", "shop")))
    assert (full["checkpoint_tso"], full["error"], full["config"]["filter"]["rules"]) == (ts, None, ["d.t"])
    simple = json.loads(output(service.cli("query", "-s", "-c", "shop")))
    assert (simple["state"], simple["checkpoint_tso"], "config" in simple) == ("normal", ts, False)

    assert output(service.cli("remove", "-c", "shop")).splitlines() == [
        "Changefeed remove successfully.", "ID: shop", f"CheckpointTs: {ts}", f"SinkURI: {full['sink_uri']}"]
    assert output(service.cli("remove", "-c", "shop")).startswith("Changefeed not found.")


def test_update_and_overwriting_ask_first(source, target, service):
    service.create("shop", source, target)
    assert output(service.cli("pause", "-c", "shop")) == ""
    update = ["update", "-c", "shop", "--sink-uri", target.uri + "?safe-mode=true"]
    unanswered = service.cli(*update)
    assert f"+ sink_uri: {target.uri.replace(PASSWORD, 'xxxxx')}?safe-mode=true" in unanswered.stdout
    assert_refusal(unanswered.stderr, "nothing was changed", "--no-confirm")
    assert "safe-mode" not in service.query("shop")["sink_uri"]
    agreed = subprocess.run([ringfeed_binary(), "changefeed", *update, "--server", service.address], input="Y\n",
                            capture_output=True, text=True)
    assert "Update changefeed config successfully!" in output(agreed)
    assert "safe-mode" in service.query("shop")["sink_uri"]

    source.sql("CREATE DATABASE missed")
    resume = ["resume", "-c", "shop", "--overwrite-checkpoint-ts", "now"]
    assert_refusal(service.cli(*resume).stderr, "nothing was changed")
    output(service.cli(*resume, "--no-confirm"))
    source.sql(*TABLES)
    service.catch_up("shop")
    assert not target.sql("SHOW DATABASES LIKE 'missed'")
    assert target.count("d.t") == 0


def test_a_target_position_counts_from_the_base_of_the_ts(source, target, service):
    source.root_sql("RESET MASTER TO 500000000")  # moves the base, as a failover does
    source.sql("CREATE DATABASE before_start")
    service.create("shop", source, target)
    service.pause("shop")
    source.sql("FLUSH BINARY LOGS", "CREATE DATABASE wanted")
    stop = source.position()
    source.sql("CREATE DATABASE late")
    update = ["update", "-c", "shop", "--no-confirm", "--target-ts"]
    assert_refusal(service.cli(*update, f"other-{stop}").stderr, "is no position in the binlog")
    assert service.cli(*update, stop).returncode == 0
    service.resume("shop")
    assert service.wait_for_state("shop", "finished")["checkpoint"]["offset"] == stop.offset
    assert target.sql("SHOW DATABASES LIKE 'wanted'") and not target.sql("SHOW DATABASES LIKE 'late'")


def test_replace_and_skip(source, target, service):
    service.create("shop", source, target)
    source.sql(*TABLES)
    service.catch_up("shop")
    target.sql("ALTER TABLE d.t ADD a INT")
    source.sql("ALTER TABLE d.t ADD a INT, ADD b INT, ADD c INT")
    service.wait_for_state("shop", "failed")
    statements = ["ALTER TABLE d.t ADD b INT", "ALTER TABLE d.t ADD c INT"]
    shown = output(service.cli("replace", "-c", "shop", "--sql", statements[0], "--sql", statements[1]))
    assert json.loads(shown.splitlines()[-1].removeprefix("Record: "))["replacements"] == statements
    service.catch_up("shop")
    target.sql("ALTER TABLE d.t DROP c")
    source.sql("ALTER TABLE d.t DROP c", "INSERT INTO d.t VALUES (1, 2, 3)")
    service.wait_for_state("shop", "failed")
    output(service.cli("skip", "-c", "shop"))
    service.catch_up("shop")
    assert_equal(source, target)
    records = json.loads(output(service.cli("query", "-c", "shop")))["ddl_overrides"]
    assert [record["action"] for record in records] == ["replace", "skip"]


def test_under_run_it_only_reads(source, appliance):
    appliance.start().wait_until_normal()
    where = ["-c", appliance.changefeed, "--data-dir", appliance.data_dir]
    assert json.loads(output(ringfeed("changefeed", "query", *where)))["state"] == "normal"
    for command in "pause", "remove":
        assert_refusal(ringfeed("changefeed", command, *where).stderr, "ringfeed run", "ringfeed serve")
    assert appliance.feed()["state"] == "normal"


@pytest.mark.parametrize("arguments, part", [
    (["walk"], "needs a command"),
    (["pause"], "--changefeed-id"),
    (["query", "-c", "a/b"], "--changefeed-id"),
    (["list", "-k", "other"], "keyspace"),
    (["create", "--sink-uri", "blackhole://"], "--source"),
    (["update", "-c", "a"], "nothing to update"),
    (["update", "-c", "a", "--target-ts", "soon"], "--target-ts"),
    (["replace", "-c", "a"], "--sql"),
    (["list", "--data-dir", "elsewhere"], "Keep one"),
    (["list"], "no appliance answers at"),
])
def test_a_wrong_command(arguments, part):
    done = ringfeed("changefeed", *arguments, "--server", f"127.0.0.1:{free_port()}")
    assert (done.returncode, done.stdout) == (1, "")
    assert_refusal(done.stderr, part)
