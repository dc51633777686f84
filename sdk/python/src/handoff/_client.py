"""The asynchronous client. The blocking one runs the same code."""

import contextlib
import math
import os
import re
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, Unpack, overload
from urllib.parse import quote

from . import _json
from ._approval import card_for, draft_steps, require_continue
from ._errors import HandoffError, NotApproved
from ._http import LONG_POLL_SECONDS, Transport
from ._types import Answer, Card, CardStatus, Fields, Result, Ticket
from ._wrap import ApproveOptions, wrap

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULT_SERVER = "http://127.0.0.1:8080"
_MAX_SUMMARY = 4000
# Masking would not know a part of a secret, so the word at which a summary is cut goes too.
_LAST_WORD = re.compile(r"[\w+/=.@-]{1,200}\Z", re.ASCII)
_MIN_POLL_INTERVAL_SECONDS = 0.25  # A service that is shutting down replies to a long poll at once.
_WITHDRAW_SECONDS = 2.0
# The CloudEvents source. It is part of a card's identity, so it never changes.
_SOURCE = "handoff-sdk"


class BaseClient:
    """What the blocking and the asynchronous client share."""

    def __init__(self, server: str | None = None, token: str | None = None, *, timeout: float = 30) -> None:
        """`server` and `token` default to HANDOFF_SERVER and HANDOFF_TOKEN, and the server then to a local one.

        A request is retried for `timeout` seconds, except by `wait`, `consume` and `answers`, which keep trying.
        """
        server = (server or os.environ.get("HANDOFF_SERVER") or _DEFAULT_SERVER).strip().rstrip("/")
        token = os.environ.get("HANDOFF_TOKEN", "") if token is None else token
        self._transport = Transport(server if "://" in server else f"http://{server}", token.strip(), timeout)

    @overload
    def approve(self, function: F, /, **options: Unpack[ApproveOptions]) -> F: ...

    @overload
    def approve(self, /, **options: Unpack[ApproveOptions]) -> Callable[[F], F]: ...

    def approve(self, function: F | None = None, /, **options: Unpack[ApproveOptions]) -> F | Callable[[F], F]:
        """Wrap a function, plain or async, so that each call asks, waits, consumes, runs with the edits and reports.

        Unless `fields` is given, a person may edit each string, number and boolean. A call raises NotApproved
        if the function may not run, and HandoffError with the rule "consumed" if another worker has the approval.
        """
        if function is None:
            return lambda function: wrap(self, function, options)
        return wrap(self, function, options)

    def _bind(self, *, blocking: bool) -> "AsyncHandoff":
        """Return a client of the same service whose coroutines block, or suspend."""
        client = AsyncHandoff.__new__(AsyncHandoff)
        client._transport = replace(self._transport, blocking=blocking)
        return client


class AsyncHandoff(BaseClient):
    """A client for asyncio. It holds no connection, and can be shared."""

    async def ask(
        self,
        title: str,
        fields: Fields | None = None,
        *,
        required: Sequence[str] = (),
        requested_by: str | None = None,
        expires_after: str | None = None,
        key: str | None = None,
        history: object = None,
        card: Card | None = None,
        timeout: float | None = None,
    ) -> Answer:
        """Ask a person to fill in `fields`, or with none to write a note. Raises NotApproved unless they continue."""
        ask = {
            "title": title,
            "fields": fields,
            "required": required,
            "requested_by": requested_by,
            "expires_after": expires_after,
        }
        _, answer = await self._ask(ask, key, history, card, timeout)
        return answer

    async def choose(
        self,
        title: str,
        choices: Sequence[str] | Mapping[str, str],
        *,
        key: str | None = None,
        history: object = None,
        card: Card | None = None,
        timeout: float | None = None,
    ) -> str:
        """Ask a person to pick one of a list of values, or of a mapping's keys, which are shown by their titles."""
        if isinstance(choices, str):
            raise TypeError("choices must be a list or a mapping, not one string")
        field: dict[str, object] = {"type": "string"}
        if isinstance(choices, Mapping):
            field["oneOf"] = [{"const": value, "title": shown} for value, shown in choices.items()]
        else:
            field["enum"] = list(choices)
        ask = {"title": title, "fields": {"choice": field}, "required": ["choice"]}
        _, answer = await self._ask(ask, key, history, card, timeout)
        return str(answer.values["choice"])

    async def send(self, card: Card, *, key: str | None = None) -> Ticket:
        """Send a card. A retry is never a second card.

        With an idempotency `key`, nor is a repeat in any process, as long as the goal and the ask
        are the same; otherwise it is a revision.
        """
        event: dict[str, object] = {
            "specversion": "1.0",
            "type": "handoff.requested.v1",
            "source": _SOURCE,
            "id": str(uuid.uuid4()),
            "data": card,
        }
        if key:
            event["idempotencykey"] = step = _json.digest(key)
            event["data"] = {**card, "handoff_id": card.get("handoff_id") or f"step-{step}"}
        verdict = await self._transport.request("/v1/handoffs", event, content_type="application/cloudevents+json")
        with _reading_reply():
            return Ticket(verdict["id"], verdict["revision"])

    async def get(self, ticket: Ticket) -> CardStatus:
        """Return the card as it stands, with the answer to the ticket's revision or None."""
        return _status(await self._transport.request(_path(ticket), params={"revision": str(ticket.revision)}))

    async def wait(self, ticket: Ticket, *, timeout: float | None = None) -> Answer:
        """Wait for the answer, whatever its decision, through lost connections and restarts of the service.

        Raises NotApproved if the card is withdrawn, expires or is erased, and TimeoutError after `timeout` seconds.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            remaining = max(0, deadline - time.monotonic())
            params = {"revision": str(ticket.revision), "wait": f"{min(remaining, LONG_POLL_SECONDS):.3f}s"}
            status = _status(await self._transport.request(_path(ticket), params=params, timeout=remaining))
            if not is_waiting(status, ticket):
                return _answer(status, ticket)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"card {ticket.id} has no answer yet")
            await self._transport.sleep(_MIN_POLL_INTERVAL_SECONDS)

    async def withdraw(self, ticket: Ticket) -> None:
        """Close a card that needs no answer. Raises HandoffError if it has been answered or revised."""
        await self._transport.request(_path(ticket) + "/withdraw", {"revision": ticket.revision})

    async def consume(self, ticket: Ticket) -> Answer:
        """Take a "continue" for this worker. It succeeds once among all workers; then the rule is "consumed"."""
        body = {"revision": ticket.revision, "key": str(uuid.uuid4())}
        # Giving up could lose an approval that the service has already handed to this key.
        answer = _status(await self._transport.request(_path(ticket) + "/consume", body, timeout=math.inf)).answer
        if answer is None or answer.decision != "continue":
            raise HandoffError("bad_reply", "the reply holds no approval")
        return answer

    async def report(self, ticket: Ticket, result: Result, summary: str = "") -> None:
        """Say what came of a "continue". The summary is cut to 4,000 characters."""
        if len(summary) > _MAX_SUMMARY:
            summary = _LAST_WORD.sub("", summary[: _MAX_SUMMARY - 1]) + "…"
        body = {"revision": ticket.revision, "result": result, "summary": summary}
        await self._transport.request(_path(ticket) + "/report", body)

    async def answers(self, cursor: str = "") -> AsyncIterator[CardStatus]:
        """Follow this agent's cards as they close, without end.

        Save an entry's `cursor` once it is handled, and pass it to go on from there.
        Entries may then come again, but none is missed.
        """
        while True:
            params = {"cursor": cursor, "wait": f"{LONG_POLL_SECONDS}s"}
            page = await self._transport.request("/v1/answers", params=params, timeout=math.inf)
            with _reading_reply():
                entries, following = page["answers"], page["next"]
            for entry in entries:
                yield replace(_status(entry), cursor=following if entry is entries[-1] else cursor)
            if following == cursor:
                await self._transport.sleep(_MIN_POLL_INTERVAL_SECONDS)
            cursor = following

    async def draft(self, history: object, *, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> dict[str, Any]:
        """Turn a run's messages into a masked card. The service stores neither."""
        return await self._transport.request("/v1/drafts", history or [], params={"reads": reads, "writes": writes})

    async def _ask(
        self, ask: Mapping[str, Any], key: str | None, history: object, card: Card | None, timeout: float | None
    ) -> tuple[Ticket, Answer]:
        """Send an ask and wait. It returns only on "continue"."""
        steps = {} if history is None else await draft_steps(self, history)
        ticket = await self.send(card_for(ask, steps, card or {}), key=key or str(uuid.uuid4()))
        try:
            answer = await self.wait(ticket, timeout=timeout)
        except NotApproved:
            raise
        except BaseException:
            if not key:  # Nothing can find this card again. If the withdrawal fails, an answer is still never consumed.
                with contextlib.suppress(HandoffError):
                    body = {"revision": ticket.revision}
                    await self._transport.request(_path(ticket) + "/withdraw", body, timeout=_WITHDRAW_SECONDS)
            raise
        return ticket, require_continue(answer)


def is_waiting(status: CardStatus, ticket: Ticket) -> bool:
    return status.revision == ticket.revision and status.state in ("open", "claimed")


def _answer(status: CardStatus, ticket: Ticket) -> Answer:
    """Return the answer of a card that waits no longer, or raise the reason why it has none."""
    if status.answer:
        return status.answer
    if status.consumed_at:
        raise HandoffError("consumed", "the approval was consumed, and then erased")
    if status.revision != ticket.revision:
        raise HandoffError("revised", "a later revision has replaced this card")
    if status.erased:
        raise NotApproved("erased", "The card was erased, and any approval with it.")
    raise NotApproved(status.state, f"Nobody approved this: the request was closed as {status.state}.")


def _path(ticket: Ticket) -> str:
    return "/v1/handoffs/" + quote(ticket.id, safe="")


def _status(reply: Mapping[str, Any]) -> CardStatus:
    with _reading_reply():
        erased, given, answer = reply.get("erased", False), reply["answer"], None
        if given and not (erased and given["decision"] == "continue"):
            values, approvers = given.get("values", {}), given.get("approvers", [])
            answer = Answer(given["decision"], given["note"], values, given["by"], approvers)
        consumed_at, report = reply.get("consumed_at"), reply.get("report")
        return CardStatus(
            reply["id"], reply["revision"], reply["state"], reply["card"], answer, erased, consumed_at, report
        )


@contextlib.contextmanager
def _reading_reply() -> Iterator[None]:
    try:
        yield
    except KeyError as missing:
        raise HandoffError("bad_reply", f"the reply lacks {missing}, so it is not from handoff") from None
