"""Hand a task to a person and wait for the answer, with the standard library alone."""

import json
import os
import sys
import time
import uuid
from collections.abc import Mapping
from http.client import HTTPException
from typing import Literal, TypedDict, cast
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SERVER = os.environ.get("HANDOFF_SERVER", "http://127.0.0.1:8080")
TOKEN = os.environ.get("HANDOFF_TOKEN", "")


class Answer(TypedDict):
    decision: Literal["continue", "done", "reject"]
    note: str


class Verdict(TypedDict):
    id: str
    revision: int


class Handoff(Verdict):
    state: str
    answer: Answer | None


def call(path: str, body: bytes | None = None) -> object:
    """Retry until the service replies. One Idempotency-Key keeps the retries one card."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    while True:
        try:
            with urlopen(Request(SERVER + path, body, headers), timeout=60) as reply:
                return json.load(reply)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                raise RuntimeError(error.read().decode()) from error
            print(f"retrying: {error}", file=sys.stderr)
            time.sleep(2)


def hand_off(card: Mapping[str, object]) -> Answer | None:
    """Return the answer, or None if the card was withdrawn, revised or left to expire."""
    sent = cast(Verdict, call("/v1/handoffs", json.dumps(card).encode()))
    while True:
        now = cast(Handoff, call(f"/v1/handoffs/{sent['id']}?wait=30s&revision={sent['revision']}"))
        if now["answer"] or now["state"] not in ("open", "claimed") or now["revision"] != sent["revision"]:
            return now["answer"]


CARD = {
    "handoff_id": "refund-1042",
    "goal": "Refund order 1042 in full",
    "done_when": "Order 1042 shows one refund of 900 EUR",
    "current_state": "The return is booked in. No money has moved.",
    "reason": {
        "code": "approval_required",
        "summary": "The refund is over the agent's limit",
        "evidence": "The order total is 900 EUR and the limit is 500 EUR",
    },
    "actions": [{"step": 1, "action": "Booked in the return", "result": "success", "changed_state": True}],
    "next_steps": ["Check that order 1042 has no refund yet", "Answer continue to approve 900 EUR, or reject"],
    "verification": "Read order 1042 and count its refunds",
    "do_not_repeat": ["Do not book in the return again"],
}

if __name__ == "__main__":
    answer = hand_off(CARD)
    print(f"{answer['decision']}: {answer['note']}" if answer else "closed with no answer")
    sys.exit(0 if answer and answer["decision"] == "continue" else 1)  # only continue lets the agent go on
