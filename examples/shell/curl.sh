#!/usr/bin/env bash
# Hand a card to a person over HTTP and wait for the answer. Needs curl and jq.
set -euo pipefail

card=${1:-$(dirname "$0")/card.json}
handoffs=${HANDOFF_SERVER:-http://127.0.0.1:8080}/v1/handoffs
reply=$(mktemp)
trap 'rm -f "$reply"' EXIT

# Leaves the body in $reply. curl retries lost connections, 429 and 5xx.
call() {
  local status
  status=$(curl --silent --show-error --retry 150 --retry-delay 2 --retry-all-errors --output "$reply" \
    --write-out '%{http_code}' ${HANDOFF_TOKEN:+--oauth2-bearer "$HANDOFF_TOKEN"} "$@")
  [[ $status == 2* ]] || { cat "$reply" >&2; exit 1; }
}

# The Idempotency-Key keeps the retries one card.
call "$handoffs" -H 'Content-Type: application/json' -H "Idempotency-Key: $(date +%s)-$$" --data-binary "@$card"
id=$(jq -r .id "$reply")
revision=$(jq -r .revision "$reply")

while true; do
  call "$handoffs/$id?wait=30s&revision=$revision"
  jq -e "(.state | IN(\"open\", \"claimed\")) and .revision == $revision" "$reply" >/dev/null || break
done

jq -r 'if .answer then "\(.answer.decision): \(.answer.note)" else "closed with no answer" end' "$reply"
[[ $(jq -r .answer.decision "$reply") == continue ]] # only continue lets the agent go on
