apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: verifier
  labels: {garosu-service: verifier}
spec:
  replicas: 2
  serviceName: verifier
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: verifier}}
  template:
    metadata:
      labels: {app: verifier, garosu-service: verifier}
    spec:
      containers:
        - name: garosu
          args: [serve, verifier]
          env:
            - name: GAROSU_SHARD
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['shard']"}}
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {memory: 8Gi}
      volumes:
        - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: verifier}}
  # Only a copy, but with it a replica starts from its snapshot and not from the whole log.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
---
# Callers balance over the replicas themselves, and ask each whether it is ready.
apiVersion: v1
kind: Service
metadata: {name: verifier}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: verifier}
  ports:
    - {name: grpc, port: 7404}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: verifier}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: verifier}}
