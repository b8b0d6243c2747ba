# One holds the lease, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
  labels: {garosu-service: indexer}
spec:
  replicas: 2
  selector: {matchLabels: {app: indexer}}
  template:
    metadata:
      labels: {app: indexer, garosu-service: indexer}
    spec:
      containers:
        - name: garosu
          args: [serve, indexer]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: indexer}}
---
# Callers balance over the replicas themselves, and ask each whether it is ready.
apiVersion: v1
kind: Service
metadata: {name: indexer}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: indexer}
  ports:
    - {name: grpc, port: 7402}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: indexer}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: indexer}}
