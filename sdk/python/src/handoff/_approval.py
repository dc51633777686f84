"""What the wrapper and the adapters share: the card for a call, and making an approved call."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar

from . import _json
from ._errors import HandoffError, NotApproved
from ._http import log
from ._types import Answer, Card, Fields, Result, Ticket

if TYPE_CHECKING:
    from ._client import AsyncHandoff

T = TypeVar("T")

_MAX_FIELDS = 20  # The most that an ask may have.
_MAX_EDITABLE_TEXT = 3000  # The longest text that fits an input in Slack.
# Matches a name that masking leaves alone, as a field's must be.
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|-){1,40}\d?")
# Matches the class of an error after which a call may still have worked. Each HTTP library has its own.
_CUT_OFF = re.compile(r"Timeout|Connection|Interrupt|NetworkError|ProtocolError")


def ask_for_call(tool: str, arguments: Mapping[str, Any], given: Mapping[str, Any], *, int_type: str) -> dict[str, Any]:
    """Return a call's ask. `int_type` is the JSON Schema type of the field that edits an int.

    Keys are sorted, so a store that reorders them, as PostgreSQL's jsonb does, does not make it another call.
    """
    shown = _json.loads(_json.dumps(arguments, sort_keys=True))
    return {"fields": _editable_fields(arguments, int_type), **given, "tool": tool, "arguments": shown}


def _editable_fields(arguments: Mapping[str, Any], int_type: str) -> Fields:
    fields: dict[str, dict[str, str]] = {}
    for name, value in sorted(arguments.items()):
        if len(fields) == _MAX_FIELDS or isinstance(value, Enum) or not _PLAIN_NAME.fullmatch(name):
            continue
        match value:
            case bool():
                fields[name] = {"type": "boolean"}
            case int():
                fields[name] = {"type": int_type}
            case float() | Decimal():
                fields[name] = {"type": "number"}
            case str() if len(value) <= _MAX_EDITABLE_TEXT:
                fields[name] = {"type": "string"}
    return fields


async def draft_steps(
    client: "AsyncHandoff", history: object, reads: Sequence[str] = (), writes: Sequence[str] = ()
) -> Card:
    """Draft a card from a history. If that fails the person is still asked, and is told that the steps are unknown."""
    try:
        return await client.draft(history, reads=reads, writes=writes)
    except (HandoffError, TypeError, ValueError) as error:
        log.warning("the run's steps could not be drafted: %s", error)
        return {"current_state": "The run's history could not be read, so its earlier steps are unknown."}


def card_for(ask: Mapping[str, Any], drafted: Card, given: Card) -> Card:
    """Build the card for an ask.

    The service knows a repeated step by its goal and its ask, so neither comes from the draft:
    a draft's ask is masked, and its goal would be missing whenever drafting fails.
    """
    if "ask" in given or "handoff_id" in given:
        raise TypeError("card cannot hold an ask or a handoff_id: they come from the call and its key")
    ask = {name: value for name, value in ask.items() if value}
    if "tool" in ask:
        reason = {"code": "approval_required", "summary": "The agent needs approval before it makes this call."}
    else:
        reason = {"code": "required_input_missing", "summary": "The agent needs input from a person."}
    goal = given.get("goal") or ask.get("title") or f"Call {ask.get('tool')}"
    return {**drafted, "reason": reason, **given, "handoff_id": None, "goal": goal, "ask": ask}


def require_continue(answer: Answer) -> Answer:
    if answer.decision == "continue":
        return answer
    verdict = "has done this by hand, so do not do it again" if answer.decision == "done" else "rejected this"
    raise NotApproved(answer.decision, f"{answer.by} {verdict}. {note_of(answer)}".strip(), answer)


def note_of(answer: Answer) -> str:
    return f"Note from {answer.by}: {answer.note}" if answer.note else ""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _success(output: object) -> tuple[Result, str]:
    return "success", "" if output is None else str(output)


@dataclass(frozen=True)
class Approval:
    """An approval that this worker has consumed, and so must report on."""

    client: "AsyncHandoff"
    ticket: Ticket
    answer: Answer

    def edit(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Lay the person's values over the unmasked arguments. A Decimal stays a Decimal."""
        edited = dict(arguments)
        for name, value in self.answer.values.items():
            is_decimal = isinstance(arguments.get(name), Decimal) and type(value) in (int, float)
            edited[name] = Decimal(str(value)) if is_decimal else value
        return edited

    async def run(self, call: Callable[[], Awaitable[T]], outcome: Callable[[T], tuple[Result, str]] = _success) -> T:
        """Make the call, and report what came of it."""
        try:
            output = await call()
        except BaseException as error:
            await self._report("unknown" if _was_cut_off(error) else "failed", describe(error))
            raise
        await self._report(*outcome(output))
        return output

    async def abandon(self, cause: str) -> None:
        await self._report("failed", f"The call was not made: {cause}")

    async def _report(self, result: Result, summary: str) -> None:
        """Never raises HandoffError, or the caller could take a call that was made for one that failed."""
        try:
            await self.client.report(self.ticket, result, summary)
        except HandoffError as error:
            log.warning("card %s has no report (%s): %s", self.ticket.id, result, error)


def _was_cut_off(error: BaseException) -> bool:
    classes = (*type(error).__mro__, *type(error.__cause__ or error.__context__).__mro__)
    return not isinstance(error, Exception) or any(_CUT_OFF.search(each.__name__) for each in classes)
