"""The API's objects keep their JSON names. docs/card.md and docs/openapi.yaml describe them in full."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Card = Mapping[str, Any]
Fields = Mapping[str, Mapping[str, Any]]
Asks = Mapping[str, Mapping[str, Any]]
Result = Literal["success", "failed", "partial", "unknown"]


@dataclass(frozen=True)
class Ticket:
    """Names one revision of a card. Save both fields to go on waiting in another process."""

    id: str
    revision: int


@dataclass(frozen=True)
class Answer:
    """A person's answer. Only the decision "continue" lets the agent go on."""

    decision: Literal["continue", "done", "reject"]
    note: str
    values: dict[str, Any]
    """What the person changed or filled in. A number that a float would round is a Decimal."""
    by: str
    approvers: list[str]


@dataclass(frozen=True)
class CardStatus(Ticket):
    """A card as the service holds it."""

    state: Literal["open", "claimed", "resolved", "withdrawn", "expired", "refused"]
    card: dict[str, Any] | None
    """The masked card, or None once it is erased."""
    answer: Answer | None
    """An erased "continue" is None too: without the person's edits, it would approve another call."""
    erased: bool
    consumed_at: str | None
    report: dict[str, Any] | None
    cursor: str = ""
    """In the feed, where to go on from once this entry is handled."""
