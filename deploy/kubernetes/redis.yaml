# One, with no disk: queries do without it, and the indexer fills it again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: redis}}
  template:
    metadata:
      labels: {app: redis}
    spec:
      initContainers:
        - name: configure
          image: garosu
          args: [configure, /etc/garosu, --host=0.0.0.0]
          env:
            - name: GAROSU_REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: garosu, key: GAROSU_REDIS_PASSWORD}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/garosu}
      containers:
        - name: redis
          image: redis:7.2.11-alpine
          command: [redis-server, /etc/garosu/redis.conf]
          readinessProbe: {tcpSocket: {port: 6379}}
          livenessProbe: {tcpSocket: {port: 6379}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: *locked
          volumeMounts:
            - {name: config, mountPath: /etc/garosu, readOnly: true}
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379}
