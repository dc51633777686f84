# The configuration that both compose files mount. Every card goes by mail to Mailpit.
public_url: ${HANDOFF_PUBLIC_URL:-http://localhost:8080}

nats:
  url: ${NATS_URL}
  monitor_url: ${NATS_MONITOR_URL}
  replicas: ${NATS_REPLICAS:-1}
  user: ${NATS_USER:-handoff}
  password: ${NATS_PASSWORD}

smtp:
  host: ${SMTP_HOST}
  port: ${SMTP_PORT}
  tls: none
  from: handoff@example.com

destinations:
  oncall: {email: [oncall@example.com]}

routes:
  - {to: [oncall]}

# These are for HTTP. Who may use NATS is set in nats/accounts.conf.
tokens:
  - {name: my-agent, role: agent, token: "${HANDOFF_AGENT_TOKEN}"}
  - {name: admin, role: admin, token: "${HANDOFF_ADMIN_TOKEN}"}
