"""The blocking client."""

import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._client import AsyncHandoff, BaseClient
from ._http import run_blocking
from ._types import CardStatus

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncHandoff, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Handoff", P], T]:
    @functools.wraps(method)
    def call(self: "Handoff", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(self._bind(blocking=True), *args, **kwargs))

    return call


class Handoff(BaseClient):
    """A blocking client, with the methods of AsyncHandoff. It holds no connection, and threads can share it."""

    ask = _blocking(AsyncHandoff.ask)
    choose = _blocking(AsyncHandoff.choose)
    send = _blocking(AsyncHandoff.send)
    get = _blocking(AsyncHandoff.get)
    wait = _blocking(AsyncHandoff.wait)
    withdraw = _blocking(AsyncHandoff.withdraw)
    consume = _blocking(AsyncHandoff.consume)
    report = _blocking(AsyncHandoff.report)
    draft = _blocking(AsyncHandoff.draft)

    def answers(self, cursor: str = "") -> Iterator[CardStatus]:
        """Follow this agent's cards as they close, without end, as AsyncHandoff.answers does."""
        feed = self._bind(blocking=True).answers(cursor)
        while True:
            yield run_blocking(_next_entry(feed))


async def _next_entry(feed: AsyncIterator[CardStatus]) -> CardStatus:
    return await anext(feed)
