"""docs/openapi.yaml, held against the running server in both directions."""

import json
import re

import jsonschema
import pytest
import yaml
from harness.programs import ROOT

pytestmark = pytest.mark.flavors("mariadb")
SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
METHODS = ("GET", "POST", "PUT", "DELETE", "PATCH")
DOCUMENTED = {(method, path) for path, item in SPEC["paths"].items() for method in METHODS if method.lower() in item}
IN_CLUSTER = {(method, path) for method, path in DOCUMENTED
              if "cluster" in SPEC["paths"][path][method.lower()].get("tags", ())}
ONE = "/api/v2/changefeeds/{id}"


def resolved(node):
    """As plain JSON Schema, without references, and with no room for a field that is not described."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        return resolved(SPEC[section][kind][name])
    result = {key: resolved(value) for key, value in node.items()}
    if node.get("nullable"):
        result["type"] = [node["type"], "null"]
    if "properties" in node:
        result["additionalProperties"] = False
    return result


class Client:
    """Validates each request and answer, and remembers which routes have succeeded."""

    def __init__(self, service):
        self.service = service
        self.covered = set()

    def __call__(self, method, route, body=None, *, status=200, name="shop"):
        operation = resolved(SPEC["paths"][route][method.lower()])
        if body is not None and status == 200:
            jsonschema.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        response = self.service.request(method, route.replace("{id}", name), body)
        assert response.status == status, response.text
        kind = response.getheader("Content-Type").split(";")[0]
        answer = json.loads(response.text) if kind == "application/json" else response.text
        described = operation["responses"]["200" if status == 200 else "default"]
        jsonschema.validate(answer, described["content"][kind]["schema"])
        if status == 200:
            self.covered.add((method, route))
        return answer

    def read_everything(self):
        for method, route in DOCUMENTED - IN_CLUSTER:
            if method == "GET":
                self(method, route)


def test_every_route_of_the_program_is_documented():
    sources = "".join(path.read_text() for path in (ROOT / "appliance/coordinator").rglob("*.c"))
    routes = set(re.findall(r'\{"([A-Z]+)", "(/[^"]*)", \w+, API_(?:GUARDED|PUBLIC), API_AT_\w+\}', sources))
    assert routes == DOCUMENTED


def test_methods_that_are_not_documented_are_refused(service):
    for path in SPEC["paths"]:
        for method in METHODS:
            if (method, path) not in DOCUMENTED:
                assert service.request(method, path.replace("{id}", "shop")).status == 405


def call_with_named_source(call, source, target):
    config = {"shard_mode": "pessimistic", "filter": {"rules": ["parts.*"]},
              "sink": {"dispatchers": [{"matcher": ["parts.t_*"], "target_table": "t"}]}}
    source.sql("CREATE DATABASE parts", *(f"CREATE TABLE parts.t_{number} (id INT PRIMARY KEY)" for number in (1, 2)))
    call("POST", "/api/v2/changefeeds", {"changefeed_id": "shop", "sink_uri": target.uri,
                                         "sources": [{"id": "a", "source_uri": source.uri, "replica_config": config}]})
    call.service.catch_up("shop", {"a": source})
    source.sql("ALTER TABLE parts.t_1 ADD a INT")
    (lock,) = call.service.wait_until("a lock", lambda: call("GET", ONE + "/shard_locks")["items"])
    call.read_everything()
    call("POST", ONE + "/pause", {"source_id": "a"})
    call("PUT", ONE, {"sources": [{"id": "a"}]})
    call("POST", ONE + "/shard_locks/unlock", {"lock_id": "0", "action": "exec"}, status=400)
    assert call("POST", ONE + "/shard_locks/unlock", {"lock_id": lock["id"], "action": "exec"})["warnings"]
    assert [lock["forced"] for lock in call("GET", ONE + "/shard_locks")["items"]] == ["exec"]
    call("POST", ONE + "/resume", {"source_id": "a"})
    call.service.catch_up("shop", {"a": source})
    assert target.sql("SELECT a FROM parts.t") == ()


def test_every_documented_route_answers_as_described(source, target, service):
    call = Client(service)
    call("GET", ONE, status=400)
    call("POST", "/api/v2/changefeeds", {"changefeed_id": "shop", "source_uri": source.uri, "sink_uri": target.uri,
                                         "mode": "incremental", "replica_config": {"force_replicate": True}})
    call.read_everything()
    call("POST", ONE + "/resume", status=400)
    call("POST", ONE + "/pause")
    call("PUT", ONE, {"replica_config": {"filter": {"rules": ["d.*"]}}})
    call.read_everything()
    call("POST", ONE + "/resume", {"start_at": "now"})

    target.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY, a INT)")
    source.sql("SET sql_log_bin = 0", "CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    source.sql("ALTER TABLE d.t ADD a INT")
    failed = service.wait_for_state("shop", "failed")["failed_ddl"]
    call.read_everything()
    call("POST", ONE + "/replace", {"statements": ["ALTER TABLE d.t ADD id INT"], "ddl_ts": failed["ts"]})
    service.wait_for_state("shop", "failed")
    call("POST", ONE + "/skip", {})
    service.catch_up("shop", source)
    source.kill()
    service.wait_for_state("shop", "warning")
    call.read_everything()
    assert call("DELETE", ONE) == {}

    source.start()
    call_with_named_source(call, source, target)
    assert call("DELETE", ONE) == {}
    assert call("DELETE", ONE) is None
    assert call.covered == DOCUMENTED - IN_CLUSTER
