apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: extractor-ingest}
spec:
  scaleTargetRef: {name: extractor-ingest}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.garosu.svc:9090 # KEDA asks from a namespace of its own
        query: max(garosu_queue_depth)
        threshold: "50" # jobs for each replica
        ignoreNullValues: "false" # no indexer is not an empty queue
