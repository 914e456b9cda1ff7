"""/metrics, and the dashboard, alert rules and manual that name its metrics."""

import json
import re
import subprocess

import pytest
from harness import PASSWORD, ROLES, quote
from harness.programs import ROOT
from sight import Metrics, follow, frozen, locked, tool, write

pytestmark = pytest.mark.flavors("mariadb")

ODD_NAME = 'a"b\\c\n} 1'
METRIC_NAME = re.compile(r"\b(?:ticdc|ringfeed|process)_\w+")
ALERTS = ROOT / "tuning/alerts.yml"
CLUSTER_ALERTS = ROOT / "tuning/cluster-alerts.yml"
DASHBOARD = ROOT / "tuning/grafana-dashboard.json"


def promtool(*arguments, text=None):
    done = subprocess.run([tool("promtool"), *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def dashboard_queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [query["expr"] for panel in panels for query in panel.get("targets", [])]


def test_the_counters_count(source, target, service):
    follow(service, source, target, "a", "b")
    write(source, "a", 100)
    source.sql("UPDATE d.a SET body = ''")
    service.catch_up("test")
    metrics = Metrics(service)
    feed = {"namespace": "default", "changefeed": "test"}
    assert metrics.value("ticdc_owner_status", **feed) == 0
    assert metrics.value("ticdc_sink_batch_row_count_sum", **feed) == 2 + 100 + 101
    assert metrics.value("ticdc_ddl_execution", **feed) == 3
    assert metrics.tables() == {"Replicating": 2}
    assert metrics.value("ticdc_dynamic_stream_memory_usage", area="test", type="used") == 0
    assert (metrics.value("ticdc_dynamic_stream_memory_usage", area="test", type="max") ==
            service.feed("test")["memory"]["quota"])
    assert metrics.value("ringfeed_source_streams") == 1
    for stage in ("source_read", "puller_sent", "broker_sent"):
        assert 200 * 1024 < metrics.value(f"ringfeed_{stage}_bytes_total") < 300 * 1024
    for timed in ("event_store_write", "event_store_read", "sink_txn_worker_flush", "sink_txn_conflict_detect"):
        assert metrics.value(f"ticdc_{timed}_duration_count") > 0
        assert metrics.value(f"ticdc_{timed}_duration_sum") > 0
    assert metrics.value("ticdc_sink_txn_worker_batch_flush_duration_sum") > 0
    for role in ("supervisor", *ROLES):
        assert metrics.value("process_resident_memory_bytes", role=role) > 1 << 20

    service.replace_role("broker")
    service.replace_role("coordinator")
    metrics = Metrics(service)
    assert {own["role"] for own, count in metrics.find("ringfeed_process_restarts_total") if count} == {
        "broker", "coordinator"}
    assert metrics.value("ticdc_sink_batch_row_count_sum") == 203

    service.remove("test")
    assert 'changefeed="test"' not in Metrics(service).text
    service.create("test", source, "blackhole://")
    assert Metrics(service).value("ticdc_sink_batch_row_count_sum") == 0


def test_a_link_fills_while_its_reader_is_stuck(source, service):
    follow(service, source, "blackhole://", "t")
    link = {"from": "puller", "to": "store"}
    with frozen(service.pids()["store"]):
        write(source, "t", 500)
        service.wait_until("the link to fill",
                           lambda: Metrics(service).value("ringfeed_link_used_bytes", **link) > 500 * 1024)
        assert Metrics(service).value("ringfeed_link_size_bytes", **link) > 500 * 1024
    service.wait_until("the link to empty", lambda: Metrics(service).value("ringfeed_link_used_bytes", **link) < 1024)


def test_released_tables_are_absent_until_they_are_reset(source, target, new_service):
    service = new_service(flags=["--deadlock-window", "1s"]).start()
    tables = [f"t{n}" for n in range(6)]
    follow(service, source, target, *tables)
    service.pause("test")
    service.update("test", config={"memory_quota": 2 << 20})
    with locked(target, *tables):
        service.resume("test")
        for table in tables:
            write(source, table, 1000)
        metrics = service.wait_until("a release", lambda: "Absent" in (now := Metrics(service)).tables() and
                                     now.value("ringfeed_memory_releases_total") and now)
        assert sum(metrics.tables().values()) == metrics.value("ticdc_scheduler_table_count") == 6
        assert metrics.value("ringfeed_locked_tables") > 0
    service.catch_up("test")
    metrics = Metrics(service)
    assert metrics.tables() == {"Replicating": 6}
    assert metrics.value("ringfeed_dispatcher_resets_total") > 0


def test_names_stay_text_and_the_files_name_real_metrics(source, target, service):
    follow(service, source, target, quote(ODD_NAME))
    with locked(target, quote(ODD_NAME)):  # some metrics exist only while a table lags
        write(source, quote(ODD_NAME))
        metrics = service.wait_until("a locked table", lambda: (now := Metrics(service)).find(
            "ringfeed_slowest_table_info", waits_for="lock") and now)
    assert metrics.value("ringfeed_slowest_table_info", table=f"`d`.{quote(ODD_NAME)}") == 1
    assert PASSWORD not in metrics.text
    real = {name for name, _, _ in metrics.samples}
    assert set(METRIC_NAME.findall(ALERTS.read_text())) <= real
    assert set(METRIC_NAME.findall(DASHBOARD.read_text())) <= real
    for query in dashboard_queries():
        for name, selector in re.findall(r"(\w+)\{(.*?)\}", query):
            assert metrics.find(name, **dict(re.findall(r'(\w+)="(.*?)"', selector))), query
            assert "changefeed" not in selector or metrics.find(name, changefeed="test"), query
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(METRIC_NAME.findall(manual)) == set(re.findall(r"^# TYPE (\w+)", metrics.text, re.MULTILINE))
    promtool("check", "metrics", text=metrics.text)


def test_the_alert_rules():
    promtool("check", "rules", "--lint-fatal", ALERTS)
    promtool("test", "rules", ROOT / "tests/system/alerts_test.yml")


def test_a_clusters_alert_rules(new_cluster):
    real = {name for name, _, _ in Metrics(new_cluster(1).any()).samples}
    assert set(METRIC_NAME.findall(CLUSTER_ALERTS.read_text())) <= real
    promtool("check", "rules", "--lint-fatal", CLUSTER_ALERTS)
    promtool("test", "rules", ROOT / "tests/system/cluster_alerts_test.yml")


def test_the_dashboard_keeps_a_changefeeds_sources_apart():
    label_lists = [labels for query in dashboard_queries() for labels in re.findall(r"(?:by|on) \((.*?)\)", query)]
    assert {"source" in labels for labels in label_lists if "changefeed" in labels} == {True}


def test_the_dashboards_queries_are_promql(tmp_path):
    rules = [{"record": f"query{n}", "expr": query.replace("$__rate_interval", "1m")}
             for n, query in enumerate(dashboard_queries())]
    assert rules
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.json")
