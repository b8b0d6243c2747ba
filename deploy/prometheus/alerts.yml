groups:
  - name: availability
    rules:
      # Discovery forgets a container that has stopped, so `up == 0` would miss it.
      - alert: GarosuServiceDown
        expr: |
          absent(garosu_ready{service="gateway"} == 1)
          or absent(garosu_ready{service="extractor"} == 1)
          or absent(garosu_ready{service="indexer"} == 1)
          or absent(garosu_ready{service="retriever"} == 1)
          or absent(garosu_ready{service="verifier"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A service has no ready replica}
      - alert: GarosuShardDown
        expr: |
          group by (service, shard) (max_over_time(garosu_descriptors[6h]))
          unless group by (service, shard) (garosu_descriptors and on (instance) garosu_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Shard {{ $labels.shard }} has no ready {{ $labels.service }}"}
      # A second indexer is a standby, and is meant not to be ready.
      - alert: GarosuReplicaDown
        expr: up{job="garosu"} == 0 or garosu_ready{service!="indexer"} == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} at {{ $labels.instance }} is not serving"}
      - alert: GarosuRestarting
        expr: changes(process_start_time_seconds{job="garosu"}[30m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} at {{ $labels.instance }} keeps restarting"}

  - name: recognition
    rules:
      # A bad photo or a wrong token is the caller's fault.
      - alert: GarosuErrors
        expr: |
          sum by (service) (rate(garosu_requests_total{
            code=~"INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED|FAILED_PRECONDITION|ABORTED"}[5m]))
          / sum by (service) (rate(garosu_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 2% of calls to the {{ $labels.service }} fail"}
      - alert: GarosuOverloaded
        expr: |
          sum(rate(garosu_requests_total{service="gateway", method="Recognize", code="RESOURCE_EXHAUSTED"}[5m]))
          / sum(rate(garosu_requests_total{service="gateway", method="Recognize"}[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Over 1% of queries are refused for overload}
      - alert: GarosuSlowQueries
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(garosu_request_seconds_bucket{service="gateway", method="Recognize"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of queries take more than a second}
      - alert: GarosuMostlyUnknown
        expr: |
          sum(increase(garosu_answers_total{result="unknown"}[30m])) / sum(increase(garosu_answers_total[30m])) > 0.8
          and sum(increase(garosu_answers_total[30m])) >= 50
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 80% of answers are unknown}
      - alert: GarosuGeoFallback
        expr: |
          sum(rate(garosu_geo_lookups_total{source="stack"}[5m])) / sum(rate(garosu_geo_lookups_total[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Retrievers are doing without Redis}

  - name: ingest
    rules:
      - alert: GarosuQueueFull
        expr: max(garosu_queue_depth) / max(garosu_queue_limit) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The queue is holding producers back}
      - alert: GarosuIngestStalled
        expr: max(garosu_queue_depth) > 0 unless sum(rate(garosu_jobs_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: Jobs are queued and none finishes}
      # Over all indexers, so that a standby taking over is no rise.
      - alert: GarosuJobsFailing
        expr: max(garosu_failed_jobs) > max(max_over_time(garosu_failed_jobs[15m] offset 15m))
        labels: {severity: warning}
        annotations: {summary: Jobs have failed}
      - alert: GarosuReplicaLagging
        expr: garosu_replica_lag_entries > 100
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} at {{ $labels.instance }} is behind the log"}
