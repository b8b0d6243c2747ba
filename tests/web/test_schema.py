import os
from contextlib import suppress

import pytest
import schemathesis
from facade_photos import reference_photo
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from store import street
from web.serving import AT_THE_STREET, footprints

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
EXAMPLES = int(os.environ.get("GAROSU_FUZZ_EXAMPLES", 10))


def test_no_generated_request_gets_a_500_or_an_answer_outside_the_schema(serve, street_db):
    server = serve(street_db)
    schema = schemathesis.openapi.from_dict(server.visitor.ok("GET", "/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 20
    # With a capture here, each of its examples would take a second.
    for operation in sorted(operations, key=lambda operation: operation.path == "/v1/reindex"):
        if operation.path == "/v1/reindex":
            street_db.remove_captures([info.record.id for info in street_db.captures()])
        _try(server, operation, schemathesis.GenerationMode.POSITIVE)
        with suppress(Unsatisfiable):  # some take nothing that could be wrong
            _try(server, operation, schemathesis.GenerationMode.NEGATIVE)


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


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_values_beside_real_ids_and_files_get_no_500(serve, street_db):
    """Generated requests seldom get past the check of their id or their file."""
    api, statuses = serve(street_db).operator, {}

    def send(method, path, **options):
        statuses[f"{path} {options}"[:200]] = api.request(method, path, **options).status_code

    panorama = {"image": ("p.jpg", street.panorama_file("front", "opposite"))}
    for field in ("east_m", "north_m", "pitch_deg", "roll_deg", "altitude_m", "camera_height_m"):
        send("GET", "/v1/capture/preview", params={"id": "p", "width": 256, field: 1e308})
    send("GET", "/v1/capture/preview", params={"id": "p", "width": 256, "lat": 90, "lon": 0, "east_m": 1e300})
    send("PATCH", "/v1/capture/pose?id=p", json={"camera_height_m": -1e308})
    send(
        "POST",
        "/v1/captures",
        data={"id": "q", "heading": 1e308, "alt": 1e308, **AT_THE_STREET},
        files=panorama,
    )
    for date in ("0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00", "0001-01-01", "9" * 400):
        fields = {"id": "r", "building_id": "\0", "captured_at": date}
        send("POST", "/v1/captures", data=fields, files={"image": ("\0/..", reference_photo(0))})
        send("GET", "/v1/captures", params={"before": date})
        send("GET", "/v1/coverage", params={"after": date})
    send("PATCH", "/v1/building?id=front", json={"\ud800": "a", "b": "\ud800"})
    send("POST", "/v1/jobs/retry", json={"ids": [2**70]})
    for name in ("", ".", "\0.geojson", "a" * 999 + ".geojson", "\\1.json"):
        send("POST", "/v1/site", data={"dry_run": True}, files={"file": (name, footprints("front"))})
    send("GET", "/static/%00")
    assert [call for call, status in statuses.items() if status == 500] == []
