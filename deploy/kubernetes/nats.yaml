apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel # none is healthy until two have elected a leader
  selector: {matchLabels: {app: nats}}
  template:
    metadata:
      labels: {app: nats}
    spec:
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: configure
          image: garosu
          args:
            - configure
            - /etc/garosu
            - --host=0.0.0.0
            - --nats-store=/var/lib/nats
            - --nats-monitor-port=8222
            - --nats-name=$(POD)
            - --nats-cluster-port=6222
            - --nats-route=nats-0.nats:6222
            - --nats-route=nats-1.nats:6222
            - --nats-route=nats-2.nats:6222
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: GAROSU_NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: garosu, key: GAROSU_NATS_PASSWORD}}
            - name: GAROSU_PRODUCER_PASSWORD
              valueFrom: {secretKeyRef: {name: garosu, key: GAROSU_PRODUCER_PASSWORD}}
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
        - name: nats
          image: nats:2.10.29-alpine
          command: [nats-server, --config, /etc/garosu/nats.conf]
          env:
            - {name: GOMEMLIMIT, value: 3GiB} # Go does not see the container's limit
          # Its monitoring port is on loopback, where an httpGet probe cannot reach.
          startupProbe: # has caught up on every stream, so that a rollout never takes two copies down
            exec: {command: [wget, -qO-, -Y, "off", "http://127.0.0.1:8222/healthz"]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            exec: {command: [wget, -qO-, -Y, "off", "http://127.0.0.1:8222/healthz?js-server-only=true"]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [wget, -qO-, -Y, "off", "http://127.0.0.1:8222/healthz?js-enabled-only=true"]}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext: *locked
          volumeMounts:
            - {name: config, mountPath: /etc/garosu, readOnly: true}
            - {name: store, mountPath: /var/lib/nats}
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: nats}}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the nodes must find each other to become ready
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: nats}}
