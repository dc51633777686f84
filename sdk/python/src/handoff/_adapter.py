"""The part of an adapter that is the same for every framework: from a paused run to a decision on each call."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _json
from ._approval import Approval, ask_for_call, card_for, describe, draft_steps, require_continue
from ._client import AsyncHandoff, BaseClient, is_waiting
from ._errors import NotApproved
from ._types import Asks, Card, Ticket

# A longer message is not quoted as the goal: cutting it here could split a secret before it is masked.
_MAX_GOAL = 2000


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: Mapping[str, Any]

    @property
    def fingerprint(self) -> str:
        """Differs if anything about the call does, so that a changed call never finds the old approval."""
        return _json.digest(_json.dumps([self.id, self.tool, self.arguments], sort_keys=True))


@dataclass(frozen=True)
class Turn:
    """A model's reply whose calls wait for approval."""

    run: str
    id: str
    """Tells the run's turns apart, since some models use a call id again."""
    calls: Sequence[Call]
    request: str
    """The user's last message."""
    history: object
    """What the steps are drafted from."""

    def __post_init__(self) -> None:
        if not self.run:
            raise ValueError("run must name the run, to keep its cards apart from those of other runs")
        if len({call.id for call in self.calls}) < len(self.calls):
            raise ValueError("two pending calls have the same id, so their approvals cannot be told apart")


Decision = Approval | NotApproved


class Adapter:
    def __init__(
        self, handoff: BaseClient | None, asks: Asks | None, reads: Sequence[str], writes: Sequence[str]
    ) -> None:
        self._handoff = handoff or AsyncHandoff()
        self._asks = asks or {}
        self._reads, self._writes = reads, writes

    def client(self, *, blocking: bool) -> AsyncHandoff:
        return self._handoff._bind(blocking=blocking)

    async def send(
        self,
        client: AsyncHandoff,
        turn: Turn,
        calls: Sequence[Call],
        *,
        requested_by: str | None = None,
        card: Card | None = None,
    ) -> dict[str, Ticket]:
        """Send a card for each of some of a turn's calls, or find the one that was sent before.

        Other arguments make a revision. The tickets are keyed by the calls' fingerprints.
        """
        steps = await draft_steps(client, turn.history, self._reads, self._writes)
        request, card = turn.request.strip(), card or {}
        goal = f"The user asked: {request}" if 0 < len(request) <= _MAX_GOAL else None
        details = {"goal": goal, **card, "labels": {**card.get("labels", {}), "run": turn.run}}
        of_run = {"group": turn.run} | ({"requested_by": requested_by} if requested_by else {})
        tickets = {}
        for call in calls:
            # A model writes 400 for a float too, and the framework checks the type of an edit.
            ask = ask_for_call(
                call.tool, call.arguments, {**self._asks.get(call.tool, {}), **of_run}, int_type="number"
            )
            key = _json.dumps([turn.run, turn.id, call.id])
            tickets[call.fingerprint] = await client.send(card_for(ask, steps, details), key=key)
        return tickets


async def decide(
    client: AsyncHandoff, tickets: Mapping[str, Ticket], *, wait: bool, timeout: float | None
) -> dict[str, Decision]:
    """Wait for every card, and consume the approvals. The result is empty if the run cannot go on now."""
    # Nothing is consumed until every card is closed, so the process may exit at any time before.
    started = time.monotonic()
    decisions: dict[str, Decision] = {}
    for fingerprint, ticket in tickets.items():
        if not wait and is_waiting(await client.get(ticket), ticket):
            return {}
        try:
            remaining = None if timeout is None else timeout - (time.monotonic() - started)
            require_continue(await client.wait(ticket, timeout=remaining))
        except NotApproved as refusal:
            decisions[fingerprint] = refusal
    # Every worker consumes in the same order and stops at its first loss, so one of them gets all the calls.
    try:
        for fingerprint in sorted(tickets.keys() - decisions.keys()):
            decisions[fingerprint] = await _consume(client, tickets[fingerprint])
    except BaseException as error:
        for decision in decisions.values():
            if isinstance(decision, Approval):
                await decision.abandon(describe(error))
        raise
    return decisions


async def _consume(client: AsyncHandoff, ticket: Ticket) -> Decision:
    try:
        return Approval(client, ticket, await client.consume(ticket))
    except NotApproved as refusal:
        return refusal
