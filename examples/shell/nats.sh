#!/usr/bin/env bash
# Hand a card to a person over JetStream and wait for the answer. Needs the nats CLI and jq.
set -euo pipefail

card=${1:-$(dirname "$0")/card.json}
agent=${HANDOFF_AGENT:-anonymous}
id=$(date +%s)-$$
export NATS_URL=${HANDOFF_NATS_URL:-nats://127.0.0.1:4222} NATS_TOKEN=${HANDOFF_TOKEN:-}

# Without --no-templates, the CLI would expand any {{...}} in the card.
request() { nats request --raw --no-templates --timeout 15s --force-stdin "$1"; }

# A request gets JetStream's ack, which means that the card is kept.
jq -c --arg id "$id" '{specversion: "1.0", type: "handoff.requested.v1", source: "examples/shell", $id, data: .}' "$card" |
  request "handoff.events.$agent" | jq -e .stream >/dev/null

while true; do
  reply=$(jq -nc --arg id "$id" '{source: "examples/shell", event_id: $id, wait: "10s"}' | request "handoff.answers.$agent") || true
  case $(jq -r .status <<<"$reply") in
    answered | closed) break ;;
    *) sleep 1 ;;
  esac
done

jq -r '.verdict.errors[]?.message' <<<"$reply" >&2
jq -r 'if .answer then "\(.answer.decision): \(.answer.note)" else "closed with no answer" end' <<<"$reply"
[[ $(jq -r .answer.decision <<<"$reply") == continue ]] # only continue lets the agent go on
