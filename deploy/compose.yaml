# A whole fleet on one machine: deploy/make-secrets.sh && docker compose -f deploy/compose.yaml up -d --build
name: taskfleet

x-image: &image
  build: { context: .., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *image
  restart: unless-stopped
  # Longer than --grace, which is 25 s.
  stop_grace_period: 30s
  volumes: [/tmp]
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:7071/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 10s

x-redis: &redis
  TASKFLEET_REDIS: redis://:${REDIS_PASSWORD:?run deploy/make-secrets.sh}@redis:6379

x-s3: &s3
  AWS_ACCESS_KEY_ID: taskfleet
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-secrets.sh}

x-environment: &environment
  <<: [*redis, *s3]
  TASKFLEET_BLOBS: s3://taskfleet
  AWS_ENDPOINT_URL_S3: http://s3:8333
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4318/v1/traces

services:
  redis:
    image: redis:8.2
    restart: unless-stopped
    command:
      - redis-server
      - /etc/redis.conf
      - --requirepass
      - ${REDIS_PASSWORD:?run deploy/make-secrets.sh}
      - --maxmemory
      - ${REDIS_MEMORY:-1gb}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["./redis.conf:/etc/redis.conf:ro", "redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 5m

  # It makes the bucket at the first write. Only its S3 port asks for credentials, so the others stay on its loopback.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      start_period: 1m

  # A gateway does not listen beyond its container until a token exists.
  tokens:
    <<: *image
    command:
      - sh
      - -ec
      - |
        printenv ADMIN_TOKEN | taskfleet token create --stdin --role admin --name compose
        printenv METRICS_TOKEN | taskfleet token create --stdin --role read --name prometheus
    environment:
      <<: *redis
      ADMIN_TOKEN: ${ADMIN_TOKEN:?run deploy/make-secrets.sh}
      METRICS_TOKEN: ${METRICS_TOKEN:?run deploy/make-secrets.sh}
    depends_on:
      redis: { condition: service_healthy }

  gateway:
    <<: *server
    command: [taskfleet, gateway, --host, 0.0.0.0]
    environment: *environment
    ports: ["127.0.0.1:7070:7070", "127.0.0.1:7071:7071"]
    depends_on:
      tokens: { condition: service_completed_successfully }
      s3: { condition: service_healthy }

  # More of them: docker compose -f deploy/compose.yaml up -d --scale worker=8
  worker:
    <<: *server
    command: [taskfleet, worker, --http-port, "7071", --cpus, "${WORKER_CPUS:-2}"]
    environment: *environment
    scale: 2
    depends_on:
      redis: { condition: service_healthy }
      s3: { condition: service_healthy }

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    secrets: [metrics-token]
    ports: ["127.0.0.1:9090:9090"]

secrets:
  metrics-token: { environment: METRICS_TOKEN }

volumes:
  redis:
  s3:
  prometheus:
