apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: garosu}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    # Other namespaces reach only the gateway, and Prometheus.
    - ports: [{port: 7400}, {port: 7480}, {port: 9090}]
