# In Compose and in Kubernetes, a service's name resolves to every one of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: garosu
    dns_sd_configs:
      - names: [gateway, extractor, indexer, retriever, verifier]
        type: A
        port: 9400
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
