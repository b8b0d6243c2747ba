configMapGenerator:
  - name: dashboards
    files: [dashboards/recognition.json, dashboards/ingest.json, dashboards/health.json]
    options:
      labels: {grafana_dashboard: "1"} # for the sidecar of Grafana's Helm chart
      disableNameSuffixHash: true # or each change would leave a copy behind
