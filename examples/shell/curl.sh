#!/usr/bin/env bash
# Hand a card to a person over HTTP and wait for the answer. Needs curl and jq.
set -euo pipefail

card=${1:-$(dirname "$0")/card.json}
handoffs=${HANDOFF_SERVER:-http://127.0.0.1:8080}/v1/handoffs

call() {
  curl --silent --show-error --fail-with-body --retry 30 --retry-delay 2 --retry-connrefused \
    ${HANDOFF_TOKEN:+--oauth2-bearer "$HANDOFF_TOKEN"} "$@" | jq --slurp last
}

# The Idempotency-Key keeps curl's retries one card.
sent=$(call "$handoffs" -H 'Content-Type: application/json' -H "Idempotency-Key: $(date +%s)-$$" --data-binary "@$card") ||
  { echo "$sent" >&2; exit 1; }
id=$(jq -r .id <<<"$sent")
revision=$(jq -r .revision <<<"$sent")

while true; do
  now=$(call "$handoffs/$id?wait=30s&revision=$revision")
  jq -e "(.state | IN(\"open\", \"claimed\")) and .revision == $revision" <<<"$now" >/dev/null || break
done

jq -r 'if .answer then "\(.answer.decision): \(.answer.note)" else "closed with no answer" end' <<<"$now"
[[ $(jq -r .answer.decision <<<"$now") == continue ]] # only continue lets the agent go on
