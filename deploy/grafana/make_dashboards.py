"""Write the dashboards that Grafana loads. Run it after changing a panel."""

import json
from dataclasses import dataclass
from pathlib import Path

_SOURCE = {"type": "prometheus", "uid": "${source}"}
_GRID_WIDTH = 24
_QUERIES = '{service="gateway", method="Recognize"}'
_REPLICA = "{{service}} {{instance}}"


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    unit: str
    queries: dict[str, str]
    """By legend."""
    kind: str = "timeseries"


def stat(title: str, unit: str, query: str) -> Panel:
    return Panel(title, unit, {title: query}, "stat")


def rate(counter: str, by: str = "") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({counter}[$__rate_interval]))"


def quantile(fraction: float, buckets: str, by: str = "") -> str:
    return f"histogram_quantile({fraction}, {rate(buckets, f'le, {by}' if by else 'le')})"


def spread(buckets: str, *percents: int) -> dict[str, str]:
    return {f"p{percent}": quantile(percent / 100, buckets) for percent in percents}


_LATENCY = f"garosu_request_seconds_bucket{_QUERIES}"
_UNKNOWN = 'garosu_answers_total{result="unknown"}'
_EXTRACTION = "garosu_extraction_seconds_bucket"
DASHBOARDS: dict[str, list[list[Panel]]] = {
    "recognition": [
        [
            stat("Queries", "reqps", rate(f"garosu_requests_total{_QUERIES}")),
            stat("Median time", "s", quantile(0.5, _LATENCY)),
            stat("Unknown", "percentunit", f"{rate(_UNKNOWN)} / {rate('garosu_answers_total')}"),
            stat("Descriptors", "short", "sum(max by (shard) (garosu_descriptors))"),
        ],
        [
            Panel(
                "Queries by status", "reqps", {"{{code}}": rate(f"garosu_requests_total{_QUERIES}", "code")}
            ),
            Panel("Time to answer", "s", spread(_LATENCY, 50, 95, 99)),
        ],
        [
            Panel(
                "Answers, by the stage that gave them",
                "reqps",
                {"{{result}}, {{stage}}": rate("garosu_answers_total", "result, stage")},
            ),
            Panel(
                "Time by stage, p95",
                "s",
                {"{{stage}}": quantile(0.95, "garosu_stage_seconds_bucket", "stage")},
            ),
        ],
        [
            Panel("Confidence", "percentunit", spread("garosu_confidence_bucket", 10, 50)),
            Panel("Candidates", "short", spread("garosu_candidates_bucket", 50, 95)),
            Panel("Lookups by position", "ops", {"{{source}}": rate("garosu_geo_lookups_total", "source")}),
        ],
    ],
    "ingest": [
        [
            stat("Queued", "short", "max(garosu_queue_depth)"),
            stat("Finishing", "ops", rate("garosu_jobs_total")),
            stat("Failed jobs", "short", "max(garosu_failed_jobs)"),
            stat("Panoramas to cut again", "short", "max(garosu_stale_panoramas)"),
        ],
        [
            Panel("Queue", "short", {"depth": "max(garosu_queue_depth)", "limit": "max(garosu_queue_limit)"}),
            Panel(
                "Jobs finished", "ops", {"{{kind}}, {{status}}": rate("garosu_jobs_total", "kind, status")}
            ),
        ],
        [
            Panel(
                "Time to extract",
                "s",
                {f"{{{{kind}}}} p{n}": quantile(n / 100, _EXTRACTION, "kind") for n in (50, 95)},
            ),
            Panel("Entries behind the log", "short", {_REPLICA: "garosu_replica_lag_entries"}),
        ],
        [
            Panel(
                "Descriptors by shard",
                "short",
                {"{{service}} {{shard}}": "max by (service, shard) (garosu_descriptors)"},
            ),
            Panel("Stored in NATS", "bytes", {"{{stream}}": "max by (stream) (garosu_stream_bytes)"}),
        ],
    ],
    "health": [
        [Panel("Ready replicas", "short", {"{{service}}": "sum by (service) (garosu_ready)"}, "stat")],
        [
            Panel("Calls", "reqps", {"{{service}}": rate("garosu_requests_total", "service")}),
            Panel(
                "Errors",
                "reqps",
                {"{{service}} {{code}}": rate('garosu_requests_total{code!="OK"}', "service, code")},
            ),
            Panel(
                "Time by call, p95",
                "s",
                {"{{method}}": quantile(0.95, "garosu_request_seconds_bucket", "method")},
            ),
        ],
        [
            Panel(
                "Cores in use",
                "short",
                {_REPLICA: rate('process_cpu_seconds_total{job="garosu"}', "service, instance")},
            ),
            Panel("Resident memory", "bytes", {_REPLICA: 'process_resident_memory_bytes{job="garosu"}'}),
            Panel("Size of the stacks", "bytes", {_REPLICA: "garosu_descriptor_bytes"}),
        ],
        [
            Panel("Uptime", "s", {_REPLICA: 'time() - process_start_time_seconds{job="garosu"}'}),
            Panel("Last entry applied", "none", {_REPLICA: "garosu_log_sequence"}),
            Panel("Rebuilds of Redis", "short", {"an hour": "sum(increase(garosu_geo_rebuilds_total[1h]))"}),
        ],
    ],
}


def _panel(panel: Panel, number: int, place: dict[str, int]) -> dict[str, object]:
    # Grafana's own thresholds would turn any figure above 80 red.
    color = {"mode": "fixed", "fixedColor": "text"} if panel.kind == "stat" else {"mode": "palette-classic"}
    return {
        "id": number,
        "title": panel.title,
        "type": panel.kind,
        "gridPos": place,
        "datasource": _SOURCE,
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0, "color": color}, "overrides": []},
        "targets": [
            # A stat of a range would go on showing the last value of a service that has died.
            {
                "refId": chr(ord("A") + n),
                "expr": query,
                "legendFormat": legend,
                "instant": panel.kind == "stat",
            }
            for n, (legend, query) in enumerate(panel.queries.items())
        ],
    }


def dashboard_json(name: str) -> str:
    """One panel a line, so that a change reads as one."""
    panels: list[str] = []
    top = 0
    for row in DASHBOARDS[name]:
        width, height = _GRID_WIDTH // len(row), 4 if row[0].kind == "stat" else 8
        for column, panel in enumerate(row):
            place = {"x": column * width, "y": top, "w": width, "h": height}
            panels.append(json.dumps(_panel(panel, len(panels) + 1, place)))
        top += height
    fields = {
        "uid": f"garosu-{name}",
        "title": f"Garosu {name}",
        "tags": ["garosu"],
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "graphTooltip": 1,
        "links": [{"type": "dashboards", "tags": ["garosu"], "keepTime": True, "includeVars": True}],
        "templating": {"list": [{"name": "source", "type": "datasource", "query": "prometheus"}]},
    }
    head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in fields.items())
    return "{\n" + head + '  "panels": [\n    ' + ",\n    ".join(panels) + "\n  ]\n}\n"


if __name__ == "__main__":
    for name in DASHBOARDS:
        (Path(__file__).parent / "dashboards" / f"{name}.json").write_text(dashboard_json(name))
