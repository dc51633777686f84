"""Refund an order only as a person approves it.

Run it twice with one order, at once or in turn, and the refund is made once.
"""

import sys

from handoff import Handoff, HandoffError


@Handoff().approve(
    fields={"amount": {"type": "integer", "minimum": 1, "maximum": 400}},
    key=lambda order, **_: f"refund-{order}",
)
def refund_order(order: str, *, amount: int, iban: str) -> str:
    """The agent's tool, which stands in for a payment API."""
    print(f"paying {amount} EUR to {iban}")
    return f"Refunded {amount} EUR on order {order}"


if __name__ == "__main__":
    try:
        refund_order(sys.argv[1] if len(sys.argv) > 1 else "1042", amount=400, iban="DE89370400440532013000")
    except HandoffError as error:
        sys.exit(f"{error.rule}: {error}")
