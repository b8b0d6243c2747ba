apiVersion: apps/v1
kind: Deployment
metadata:
  name: extractor-query
  labels: {garosu-service: extractor}
spec:
  replicas: 2
  selector: {matchLabels: {app: extractor-query}}
  template:
    metadata:
      labels: {app: extractor-query, garosu-service: extractor}
    spec:
      containers:
        - name: garosu
          args: [serve, extractor]
          env:
            - {name: GAROSU_ROLE, value: query}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 3Gi}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: extractor-query}}
---
# Callers balance over the replicas themselves, and ask each whether it is ready.
apiVersion: v1
kind: Service
metadata: {name: extractor-query}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: extractor-query}
  ports:
    - {name: grpc, port: 7401}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: extractor-query}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: extractor-query}}
