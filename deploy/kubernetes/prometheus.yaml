# For the autoscaler and the alerts. Its history goes with its pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: prometheus}
spec:
  selector: {matchLabels: {app: prometheus}}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      containers:
        - name: prometheus
          image: prom/prometheus:v3.5.0
          args:
            - --config.file=/etc/prometheus/prometheus.yml
            - --storage.tsdb.path=/prometheus
            - --storage.tsdb.retention.size=2GB
          readinessProbe: {httpGet: {path: /-/ready, port: 9090}}
          livenessProbe: {httpGet: {path: /-/healthy, port: 9090}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/prometheus, readOnly: true}
            - {name: data, mountPath: /prometheus}
      volumes:
        - {name: config, configMap: {name: prometheus}}
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: prometheus}
spec:
  selector: {app: prometheus}
  ports:
    - {name: http, port: 9090}
---
# The names that it looks up, across roles and shards. The indexer has its own already.
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {garosu-service: gateway}
  ports: [{name: metrics, port: 9400}]
---
apiVersion: v1
kind: Service
metadata: {name: extractor}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {garosu-service: extractor}
  ports: [{name: metrics, port: 9400}]
---
apiVersion: v1
kind: Service
metadata: {name: retriever}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {garosu-service: retriever}
  ports: [{name: metrics, port: 9400}]
---
apiVersion: v1
kind: Service
metadata: {name: verifier}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {garosu-service: verifier}
  ports: [{name: metrics, port: 9400}]
