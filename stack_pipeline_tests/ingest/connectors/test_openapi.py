"""The stand-ins, and the requests that they get, keep to the services' own API descriptions."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from stack_pipeline.ingest.connectors.syncing import sync
from stack_pipeline_tests.ingest.connectors.syncs import only, seed_chat, synced

OPENAPI = Path(__file__).parents[4] / "shared" / "openapi"
pytestmark = pytest.mark.skipif(not OPENAPI.is_dir(), reason="needs ../shared/openapi")


def traffic(service, workspace):
    said = seed_chat(service)
    service.page_size = 2
    workspace.change_settings({"connections.chat.direct": True})
    synced(workspace)
    service.edit(said["news 0"], "corrected")
    said["news 0"].reactions = 1
    said["news 1"].is_deleted = said["recent root"].is_deleted = True
    sync(workspace, "chat")
    return service.answers


def mended(schema):
    """Slack's file of 2021 forbids fields that Slack sends, and writes "one of" as `items`."""
    if isinstance(schema, list):
        return list(map(mended, schema))
    if not isinstance(schema, dict):
        return schema
    own = {k: mended(v) for k, v in schema.items() if k not in ("additionalProperties", "minItems")}
    if isinstance(own.get("items"), list) and "type" not in own:
        own["anyOf"] = own.pop("items")
    return own


@only("slack")
def test_slack(service, workspace):
    spec = mended(json.loads((OPENAPI / "slack/slack_web_openapi_v2.json").read_text()))
    service.direct[7] = 1
    answers = traffic(service, workspace)
    for path, query, _, body in answers:
        operation = spec["paths"][path.removeprefix("/api")]["get"]
        assert query.keys() <= {one["name"] for one in operation["parameters"]}
        schema = operation["responses"]["200" if body["ok"] else "default"]["schema"]
        jsonschema.Draft4Validator(schema | {"definitions": spec["definitions"]}).validate(body)
    assert len({path for path, *_ in answers}) == 5
    assert not all(body["ok"] for *_, body in answers)


@only("discord")
def test_discord(service, workspace):
    spec = json.loads((OPENAPI / "discord/openapi.json").read_text())
    routes = set()

    def check(schema, value):
        jsonschema.Draft202012Validator(schema | {"components": spec["components"]}).validate(value)

    for path, query, status, body in traffic(service, workspace):
        pattern = re.sub(r"\d+", r"{\\w+}", path.removeprefix("/api/v10"))
        [route] = [one for one in spec["paths"] if re.fullmatch(pattern, one)]
        routes.add(route)
        operation = spec["paths"][route]["get"]
        parameters = {one["name"]: one["schema"] for one in operation.get("parameters", [])}
        for name, value in query.items():
            check(
                parameters[name], int(value) if parameters[name].get("type") == "integer" else value
            )
        if status == 200:
            check(operation["responses"]["200"]["content"]["application/json"]["schema"], body)
        else:
            check({"$ref": "#/components/schemas/ErrorResponse"}, body)
    check({"$ref": "#/components/schemas/RatelimitedResponse"}, service.rate_limited()[1])
    assert len(routes) == 11
