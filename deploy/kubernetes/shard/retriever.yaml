apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: retriever
  labels: {garosu-service: retriever}
spec:
  replicas: 2
  serviceName: retriever
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: retriever}}
  template:
    metadata:
      labels: {app: retriever, garosu-service: retriever}
    spec:
      containers:
        - name: garosu
          args: [serve, retriever]
          env:
            - name: GAROSU_SHARD
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['shard']"}}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
      volumes:
        - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: retriever}}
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
metadata: {name: retriever}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: retriever}
  ports:
    - {name: grpc, port: 7403}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: retriever}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: retriever}}
