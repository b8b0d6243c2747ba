import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
EXAMPLES = 10


def test_no_generated_request_gets_a_500_or_an_answer_outside_the_schema(serve, street_db):
    server = serve(street_db)
    schema = schemathesis.openapi.from_dict(server.visitor.ok("GET", "/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 20
    # With a capture here, each of its examples would take a second.
    for operation in sorted(operations, key=lambda operation: operation.path == "/v1/reindex"):
        if operation.path == "/v1/reindex":
            street_db.remove_captures([info.record.id for info in street_db.captures()])
        for mode in schemathesis.GenerationMode:
            _try(server, operation, mode)


def _try(server, operation, mode):
    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        case.call_and_validate(server.url, headers=dict(server.operator.headers), checks=CHECKS)

    check()
