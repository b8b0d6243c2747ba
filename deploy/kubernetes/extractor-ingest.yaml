# Extractors that only take jobs. autoscaling.yaml sets their number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: extractor-ingest
  labels: {garosu-service: extractor}
spec:
  selector: {matchLabels: {app: extractor-ingest}}
  template:
    metadata:
      labels: {app: extractor-ingest, garosu-service: extractor}
    spec:
      containers:
        - name: garosu
          args: [serve, extractor]
          env:
            - {name: GAROSU_ROLE, value: ingest}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: cache, emptyDir: {}}
