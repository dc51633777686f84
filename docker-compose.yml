# NATS, handoff and Mailpit on one machine, with every port on loopback.
#
#   docker compose up
#   inbox  http://localhost:8080      mail  http://localhost:8025      NATS  nats://localhost:4222
#
# Every value that ends in "-for-development" is public. Before anyone else can
# reach this, set those variables in a file named .env: see docs/deployment.md.
name: handoff

services:
  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/nats/single.conf]
    environment:
      NATS_LISTEN: 0.0.0.0:4222
      NATS_MONITOR: 0.0.0.0:8222
      NATS_STORE: /data
      NATS_STORE_KEY: ${NATS_STORE_KEY:-store-key-for-development}
      NATS_SERVICE_PASSWORD: ${NATS_SERVICE_PASSWORD:-service-password-for-development}
      NATS_RESTORE_PASSWORD: ${NATS_RESTORE_PASSWORD:-restore-password-for-development}
      HANDOFF_AGENT_TOKEN: ${HANDOFF_AGENT_TOKEN:-agent-token-for-development}
    volumes:
      - ./deploy/nats:/etc/nats:ro
      - nats:/data
    ports: ["127.0.0.1:4222:4222"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 2m
    restart: unless-stopped

  handoff:
    build: .
    environment:
      NATS_URL: nats://nats:4222
      NATS_MONITOR_URL: http://nats:8222
      NATS_PASSWORD: ${NATS_SERVICE_PASSWORD:-service-password-for-development}
      NATS_REPLICAS: "1"
      NATS_USER: handoff
      SMTP_HOST: mailpit
      SMTP_PORT: "1025"
      HANDOFF_PUBLIC_URL: ${HANDOFF_PUBLIC_URL:-http://localhost:8080}
      # Left empty, a secret is made in the volume at the first start.
      HANDOFF_SECRET: ${HANDOFF_SECRET:-}
      HANDOFF_AGENT_TOKEN: ${HANDOFF_AGENT_TOKEN:-agent-token-for-development}
      HANDOFF_ADMIN_TOKEN: ${HANDOFF_ADMIN_TOKEN:-admin-token-for-development}
    volumes:
      - ./deploy/handoff.yaml:/etc/handoff/handoff.yaml:ro
      - handoff:/data
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      nats: {condition: service_healthy}
      mailpit: {condition: service_started}
    read_only: true
    tmpfs: ["/tmp:uid=65532,gid=65532,mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.30.1
    ports: ["127.0.0.1:8025:8025"]
    restart: unless-stopped

volumes:
  nats:
  handoff:
