# See docs/deployment.md.
name: garosu

x-container: &container
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # which rotates

# The servers run as the image's user too, since only that user can read their configuration.
x-server: &server
  <<: *container
  user: "10001:10001"
  depends_on:
    configure: {condition: service_completed_successfully}

x-environment: &environment
  GAROSU_SECRETS: /etc/garosu
  GAROSU_NATS_URL: nats://nats:4222
  GAROSU_REDIS_URL: redis://redis:6379
  GAROSU_EXTRACTORS: extractor:7401
  GAROSU_INDEXERS: indexer:7402
  GAROSU_RETRIEVERS: retriever:7403
  GAROSU_VERIFIERS: verifier:7404
  # These come from your shell or from .env, if they are set there.
  GAROSU_TOKEN:
  GAROSU_RECOGNIZE_TOKEN:
  GAROSU_PROFILE:
  GAROSU_QUEUE_LIMIT:
  GAROSU_LOG_LEVEL:

x-service: &service
  <<: *container
  build: &build {context: ., dockerfile: deploy/Dockerfile}
  environment: *environment
  volumes:
    - secrets:/etc/garosu:ro
    - state:/var/lib/garosu
    - cache:/var/cache/garosu
  depends_on:
    nats: {condition: service_healthy}
    redis: {condition: service_healthy}
  init: true
  stop_grace_period: 30s # draining takes up to 20
  healthcheck:
    test:
      - CMD
      - python
      - -ISc
      - >-
        import http.client as h; c = h.HTTPConnection("127.0.0.1:9400");
        c.request("GET", "/readyz"); raise SystemExit(c.getresponse().status != 200)
    interval: 10s
    timeout: 5s
    start_period: 10m # the first start compiles kernels, and downloads the model

services:
  configure:
    <<: *container
    restart: "no"
    build: *build
    command: [configure, /etc/garosu, --host, 0.0.0.0, --nats-store, /var/lib/nats, --nats-monitor-port, "8222"]
    environment: *environment
    volumes:
      - secrets:/etc/garosu
      - nats:/var/lib/nats # mounted here first, so that it gets an owner other than root

  nats:
    <<: *server
    image: nats:2.10.29-alpine
    command: [nats-server, --config, /etc/garosu/nats.conf]
    volumes:
      - secrets:/etc/garosu:ro
      - nats:/var/lib/nats:nocopy
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, wget, -qO-, -Y, "off", "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 10m # after a crash it checks its whole store

  redis:
    <<: *server
    image: redis:7.2.11-alpine
    command: [redis-server, /etc/garosu/redis.conf]
    volumes:
      - secrets:/etc/garosu:ro
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /etc/garosu/redis_password) redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG
      interval: 5s

  gateway:
    <<: *service
    command: [serve, gateway]
    ports:
      - ${GAROSU_PUBLISH_ON:-127.0.0.1}:7400:7400
      - ${GAROSU_PUBLISH_ON:-127.0.0.1}:7480:7480

  extractor:
    <<: *service
    command: [serve, extractor]

  indexer:
    <<: *service
    command: [serve, indexer]

  retriever:
    <<: *service
    command: [serve, retriever]

  verifier:
    <<: *service
    command: [serve, verifier]

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -qO-, -Y, "off", "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 2m

  grafana:
    <<: *container
    image: grafana/grafana:12.1.1
    # Left alone, its password would be "admin".
    entrypoint:
      - sh
      - -euc
      - |
        file=$$GF_SECURITY_ADMIN_PASSWORD__FILE
        [ -s "$$file" ] || (umask 077; head -c 24 /dev/urandom | base64 > "$$file")
        [ -s "$$file" ]
        exec /run.sh
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /var/lib/grafana/admin_password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/recognition.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -qO-, -Y, "off", "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 2m

volumes:
  nats: # the database: back this one up
  secrets:
  state:
  cache:
  prometheus:
  grafana:
