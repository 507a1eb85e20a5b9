"""Requests made up from the OpenAPI description, valid and not, never cause a server error."""

import shutil

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from stack_pipeline.errors import BusyError
from stack_pipeline.web.app import create_app
from stack_pipeline.web.launcher import Launcher


@pytest.fixture(scope="module")
def described(threads_once, tmp_path_factory):
    root = shutil.copytree(threads_once.root, tmp_path_factory.mktemp("fuzzed") / "workspace")
    app = create_app(root)
    schema = schemathesis.openapi.from_dict(app.openapi())
    schema.app = app
    schema.config.update(base_url="http://localhost")
    schema.config.phases.coverage.enabled = False
    return schema


schema = schemathesis.pytest.from_fixture("described")


@schema.parametrize()
@settings(max_examples=10, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
def test_no_request_is_a_server_error(case, monkeypatch):
    def busy(*_):
        raise BusyError("a real run would turn every later write into a 409")

    monkeypatch.setattr(Launcher, "start", busy)
    case.call_and_validate(
        checks=[not_a_server_error, response_schema_conformance], allow_redirects=False
    )
