#!/usr/bin/env bash
# Ask for approval of a refund, make it once with the person's edit, and report. Needs handoff and jq.
set -euo pipefail

read -r id revision < <(handoff send "$(dirname "$0")/../cards/refund.yaml" --json | jq -r '"\(.id) \(.revision)"')
handoff wait "$id" --revision "$revision" # exits 0 only on continue

# Only one worker gets past this line. The person's values hold only what was changed.
amount=$(handoff consume "$id" --revision "$revision" --json | jq '.answer.values.amount // 400')

refund() { echo "refunding $1 EUR"; } # stands in for a payment API
if refund "$amount"; then
  handoff report "$id" --revision "$revision" --result success --summary "Refunded $amount EUR"
else
  handoff report "$id" --revision "$revision" --result failed --summary "The refund of $amount EUR failed"
  exit 1
fi
