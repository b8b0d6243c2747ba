apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {garosu-service: gateway}
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata:
      labels: {app: gateway, garosu-service: gateway}
    spec:
      containers:
        - name: garosu
          args: [serve, gateway]
          lifecycle:
            # The Service takes a moment to stop sending connections here.
            preStop: {exec: {command: [sleep, "5"]}}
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
          labelSelector: {matchLabels: {app: gateway}}
---
apiVersion: v1
kind: Service
metadata: {name: garosu}
spec:
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7480}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: gateway}}
