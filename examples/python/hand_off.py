"""Hand a whole task to a person, and wait for the answer with asyncio."""

import asyncio
import sys

from handoff import AsyncHandoff, HandoffError

CARD = {
    "goal": "Refund order 1042 in full",
    "done_when": "Order 1042 shows one refund of 900 EUR",
    "current_state": "The return is booked in. No money has moved.",
    "reason": {
        "code": "permission_denied",
        "summary": "The refund is over the agent's limit",
        "evidence": "The order total is 900 EUR and the limit is 500 EUR",
    },
    "actions": [{"step": 1, "action": "Booked in the return", "result": "success", "changed_state": True}],
    "next_steps": ["Check that order 1042 has no refund yet", "Refund it and answer done, or raise the limit"],
    "verification": "Read order 1042 and count its refunds",
    "do_not_repeat": ["Do not book in the return again"],
}


async def main() -> int:
    handoff = AsyncHandoff()
    answer = await handoff.wait(await handoff.send(CARD))
    print(f"{answer.decision}: {answer.note}")
    return 0 if answer.decision == "continue" else 1  # Only continue lets the agent go on.


if __name__ == "__main__":
    try:
        sys.exit(asyncio.run(main()))
    except HandoffError as error:
        sys.exit(f"{error.rule}: {error}")
