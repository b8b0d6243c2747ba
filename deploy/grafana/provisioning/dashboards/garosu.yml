apiVersion: 1
providers:
  - name: garosu
    folder: Garosu
    type: file
    options:
      path: /etc/grafana/dashboards
