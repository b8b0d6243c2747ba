# See docs/deployment.md. It needs KEDA, and a Secret named garosu.
namespace: garosu

images:
  - name: garosu
    newName: garosu # where you pushed the image
    newTag: 0.1.0

resources:
  - nats.yaml
  - redis.yaml
  - gateway.yaml
  - extractor-query.yaml
  - extractor-ingest.yaml
  - autoscaling.yaml
  - indexer.yaml
  - shard-0
  - shard-1
  - prometheus.yaml
  - network.yaml
  - ../prometheus
  - ../grafana

configMapGenerator:
  - name: settings
    literals:
      - GAROSU_PROFILE=default
      - GAROSU_NATS_URL=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - GAROSU_STREAM_REPLICAS=3
      - GAROSU_REDIS_URL=redis://redis:6379
      - GAROSU_EXTRACTORS=extractor-query:7401
      - GAROSU_INDEXERS=indexer:7402
      - GAROSU_SHARDS=2
      - GAROSU_RETRIEVERS=retriever-0:7403;retriever-1:7403
      - GAROSU_VERIFIERS=verifier-0:7404;verifier-1:7404
      # Otherwise there is one for each core of the node, whatever the pod has asked for.
      - GAROSU_WORKERS=2

patches:
  - path: patches/every-pod.yaml
    target: {kind: Deployment|StatefulSet}
  - path: patches/every-service.yaml
    target: {kind: Deployment|StatefulSet, labelSelector: garosu-service}
  # A standby is never ready, and a rollout would wait for it for ever. gRPC's health checks find the leader.
  - target: {kind: Deployment, name: indexer}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/readinessProbe/httpGet/path, value: /healthz}
