# Three NATS servers, two replicas of handoff and Mailpit, with every port on loopback.
#
#   docker compose -f deploy/docker-compose.cluster.yml up
#
# Every value that ends in "-for-development" is public. Before anyone else can
# reach this, set those variables in deploy/.env: see docs/deployment.md.
name: handoff-cluster

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_MONITOR: 0.0.0.0:8222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_CLUSTER_PASSWORD: ${NATS_CLUSTER_PASSWORD:-cluster-password-for-development}
  NATS_ROUTE_1: '"nats://cluster:${NATS_CLUSTER_PASSWORD:-cluster-password-for-development}@nats-1:6222"'
  NATS_ROUTE_2: '"nats://cluster:${NATS_CLUSTER_PASSWORD:-cluster-password-for-development}@nats-2:6222"'
  NATS_ROUTE_3: '"nats://cluster:${NATS_CLUSTER_PASSWORD:-cluster-password-for-development}@nats-3:6222"'
  NATS_STORE: /data
  NATS_STORE_KEY: ${NATS_STORE_KEY:-store-key-for-development}
  NATS_SERVICE_PASSWORD: ${NATS_SERVICE_PASSWORD:-service-password-for-development}
  NATS_RESTORE_PASSWORD: ${NATS_RESTORE_PASSWORD:-restore-password-for-development}
  HANDOFF_AGENT_TOKEN: ${HANDOFF_AGENT_TOKEN:-agent-token-for-development}

x-nats: &nats
  image: nats:2.15.3-alpine
  command: [--config, /etc/nats/cluster.conf]
  healthcheck:
    # handoff waits for the election by itself.
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz?js-server-only=true"]
    interval: 2s
    start_period: 2m
  restart: unless-stopped

x-handoff: &handoff
  build: ..
  environment:
    NATS_URL: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    NATS_MONITOR_URL: http://nats-1:8222,http://nats-2:8222,http://nats-3:8222
    NATS_REPLICAS: "3"
    NATS_PASSWORD: ${NATS_SERVICE_PASSWORD:-service-password-for-development}
    NATS_USER: handoff
    SMTP_HOST: mailpit
    SMTP_PORT: "1025"
    HANDOFF_PUBLIC_URL: ${HANDOFF_PUBLIC_URL:-http://localhost:8080}
    HANDOFF_SECRET: ${HANDOFF_SECRET:-secret-of-all-replicas-for-development}
    HANDOFF_AGENT_TOKEN: ${HANDOFF_AGENT_TOKEN:-agent-token-for-development}
    HANDOFF_ADMIN_TOKEN: ${HANDOFF_ADMIN_TOKEN:-admin-token-for-development}
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
    mailpit: {condition: service_started}
  read_only: true
  tmpfs: ["/tmp:uid=65532,gid=65532,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  nats-1:
    <<: *nats
    environment:
      <<: *nats-environment
      NATS_NAME: nats-1
    volumes: ["./nats:/etc/nats:ro", "nats-1:/data"]
    ports: ["127.0.0.1:4222:4222"]

  nats-2:
    <<: *nats
    environment:
      <<: *nats-environment
      NATS_NAME: nats-2
    volumes: ["./nats:/etc/nats:ro", "nats-2:/data"]
    ports: ["127.0.0.1:4223:4222"]

  nats-3:
    <<: *nats
    environment:
      <<: *nats-environment
      NATS_NAME: nats-3
    volumes: ["./nats:/etc/nats:ro", "nats-3:/data"]
    ports: ["127.0.0.1:4224:4222"]

  handoff-1:
    <<: *handoff
    volumes: ["./handoff.yaml:/etc/handoff/handoff.yaml:ro", "handoff-1:/data"]
    ports: ["127.0.0.1:8080:8080"]

  handoff-2:
    <<: *handoff
    volumes: ["./handoff.yaml:/etc/handoff/handoff.yaml:ro", "handoff-2:/data"]
    ports: ["127.0.0.1:8081:8080"]

  mailpit:
    image: axllent/mailpit:v1.30.1
    ports: ["127.0.0.1:8025:8025"]
    restart: unless-stopped

volumes:
  nats-1:
  nats-2:
  nats-3:
  handoff-1:
  handoff-2:
