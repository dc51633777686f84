# A team with an on-call channel in Slack, and owners who read mail.
# Try it offline: handoff check --config examples/config/handoff.yaml examples/cards/migration.json
slack:
  token: ${SLACK_BOT_TOKEN}
  app_token: ${SLACK_APP_TOKEN} # Socket Mode: buttons work with no public address
smtp:
  host: mail.example.com
  from: handoff@example.com
  username: handoff
  password: ${SMTP_PASSWORD}
public_url: https://handoff.example.com

destinations:
  oncall: {slack: C0123ABCD, fallback: owners}
  orders: {slack: C0456EFGH, fallback: oncall, language: ru}
  owners: {email: [owners@example.com]}

enrich:
  - {when: {agent: "billing-*"}, labels: {team: billing}, runbook: "https://wiki.example.com/billing"}

routes:
  - {name: approvals, reason: [approval_required], to: [owners], expire_after: 2d}
  - {name: orders-team, labels: {team: orders}, to: [orders], continue: true}
  - name: something-changed
    changed: true # or may have
    to: [oncall]
    escalate:
      - {after: 15m, to: [oncall], mention: [here]}
      - {after: 45m, to: [owners]}
  - {to: [oncall]}

tokens:
  - {name: billing-bot, role: agent, token: "${HANDOFF_BILLING_BOT}"}
  - {name: oncall, role: responder, token: "${HANDOFF_ONCALL}"}
