"""Requests made up from the service's own OpenAPI schema."""

import os

import pytest
from hypothesis import HealthCheck, given, settings

schemathesis = pytest.importorskip("schemathesis")

EXAMPLES = int(os.environ.get("PARCELWORTH_EXAMPLES", 15))


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_causes_a_server_error_or_an_undocumented_answer(app, serving, mode):
    schemathesis.checks.load_all_checks()
    names = ["not_a_server_error", "status_code_conformance", "response_schema_conformance"]
    checks = schemathesis.checks.CHECKS.get_by_names(names)

    def probe(operation):
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def run(case):
            case.call_and_validate(checks=checks)

        run()

    with serving(app()) as url:
        schema = schemathesis.openapi.from_url(f"{url}/openapi.json")
        operations = [found.ok() for found in schema.get_all_operations()]
        assert len(operations) == 7
        for operation in operations:
            # A route that takes nothing has no invalid request.
            if mode.is_positive or operation.body or operation.query:
                probe(operation)
