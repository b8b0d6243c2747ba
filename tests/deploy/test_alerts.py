"""Each rule is given a fault and its nearest harmless neighbour, in promtool."""

import pytest
import yaml
from containers import DEPLOY, output_of

from garosu_services.runtime.settings import SERVICES

RULES = DEPLOY / "prometheus/alerts.yml"
RECOGNIZE = 'service="gateway", method="Recognize"'


def ready(**changed):
    return {f'garosu_ready{{service="{s}", instance="{s}"}}': changed.get(s, "1x60") for s in SERVICES}


def replicas(*readiness, shard="0"):
    series = {}
    for number, values in enumerate(readiness):
        labels = f'service="verifier", instance="{shard}-{number}"'
        series[f"garosu_ready{{{labels}}}"] = series[f'garosu_descriptors{{{labels}, shard="{shard}"}}'] = (
            values
        )
    return series


def calls(**a_minute):
    return {
        f'garosu_requests_total{{{RECOGNIZE}, code="{code}"}}': f"0+{n}x60" for code, n in a_minute.items()
    }


def latencies(quick_percent):
    counts = {"1.0": quick_percent, "2.5": 100, "+Inf": 100}
    return {
        f'garosu_request_seconds_bucket{{{RECOGNIZE}, le="{le}"}}': f"0+{n}x60" for le, n in counts.items()
    }


def counted(name, label, **a_minute):
    return {f'{name}{{{label}="{value}"}}': f"0+{n}x60" for value, n in a_minute.items()}


GONE = "1x30 stale"
STARTED = 'process_start_time_seconds{job="garosu", service="indexer"}'
FAILED = 'garosu_failed_jobs{instance="a"}'
# For each alert: an hour of samples, one a minute, that ends with it firing; and ones that do not.
CASES = {
    "GarosuServiceDown": (
        [*(ready(**{service: GONE}) for service in SERVICES), ready(indexer="0x60")],
        [ready(), ready(gateway="1x58 0 0"), ready() | {'garosu_ready{service="indexer"}': "0x60"}],
    ),
    "GarosuShardDown": (
        [replicas("1x60") | replicas(values, GONE, shard="1") for values in (GONE, "0x60")],
        [replicas("1x60") | replicas("1x60", GONE, shard="1")],
    ),
    "GarosuReplicaDown": (
        [{'up{job="garosu"}': "1x40 0x20"}, ready(retriever="0x60")],
        [ready(indexer="0x60"), ready(retriever="1x55 0x5"), {'up{job="other"}': "0x60"}],
    ),
    "GarosuRestarting": ([{STARTED: "1x40 2x5 3x5 4x10"}], [{STARTED: "1x40 2x20"}]),
    "GarosuErrors": (
        [calls(OK=95, INTERNAL=5), calls(UNAVAILABLE=1)],
        [
            calls(OK=99, INTERNAL=1),
            calls(OK=1, INVALID_ARGUMENT=50, UNAUTHENTICATED=50),
            calls(OK=0, INTERNAL=0),
        ],
    ),
    "GarosuOverloaded": ([calls(OK=98, RESOURCE_EXHAUSTED=2)], [calls(OK=200, RESOURCE_EXHAUSTED=1)]),
    "GarosuSlowQueries": ([latencies(90)], [latencies(97)]),
    "GarosuMostlyUnknown": (
        [counted("garosu_answers_total", "result", named=1, unknown=9)],
        [counted("garosu_answers_total", "result", named=n, unknown=u) for n, u in ((3, 7), (0, 1))],
    ),
    "GarosuGeoFallback": (
        [counted("garosu_geo_lookups_total", "source", stack=9)],
        [counted("garosu_geo_lookups_total", "source", stack=1, redis=9)],
    ),
    "GarosuQueueFull": (
        [{"garosu_queue_depth": "950x60", "garosu_queue_limit": "1000x60"}],
        [
            {"garosu_queue_depth": depth, "garosu_queue_limit": "1000x60"}
            for depth in ("800x60", "0x40 999x20")
        ],
    ),
    "GarosuIngestStalled": (
        [{"garosu_queue_depth": "3x60"}, {"garosu_queue_depth": "3x60", "garosu_jobs_total": "0+1x30 30x30"}],
        [{"garosu_queue_depth": "0x60"}, {"garosu_queue_depth": "3x60", "garosu_jobs_total": "0+1x60"}],
    ),
    "GarosuJobsFailing": (
        [{FAILED: "0x55 1x5"}],
        [{FAILED: "0x10 4x50"}, {FAILED: "4x55 stale", 'garosu_failed_jobs{instance="b"}': "0x55 4x5"}],
    ),
    "GarosuReplicaLagging": (
        [{"garosu_replica_lag_entries": "0x50 500x10"}],
        [{"garosu_replica_lag_entries": values} for values in ("0x57 500x3", "20x60")],
    ),
}
ALERTS = [rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def test_promtool_accepts_the_configuration_and_its_rules():
    report = output_of("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(ALERTS)} rules found" in report


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_fires_on_its_fault_and_only_then(tmp_path, alert):
    def case(series, expected):
        check = {"expr": f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})', "eval_time": "60m"}
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [check | {"exp_samples": expected}],
        }

    faults, harmless = CASES[alert]
    cases = [case(series, [{"labels": "{}", "value": 1}]) for series in faults]
    cases += [case(series, []) for series in harmless]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": cases}))
    output_of("promtool", "test", "rules", tmp_path / "cases.yml")


def test_every_alert_says_what_to_do_in_the_docs():
    page = (DEPLOY.parent / "docs/monitoring.md").read_text()
    assert [alert for alert in ALERTS if f"`{alert}`" not in page] == []
