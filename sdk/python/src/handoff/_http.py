"""Requests to the service, with retries.

The SDK's logic is written once, as coroutines. On a blocking transport they never
suspend, so `run_blocking` can run them without an event loop.
"""

import asyncio
import functools
import logging
import random
import ssl
import time
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx

from . import _json
from ._errors import HandoffError, NotApproved

T = TypeVar("T")

log = logging.getLogger("handoff")

LONG_POLL_SECONDS = 30.0
_MIN_ATTEMPT_SECONDS = 10.0
_MAX_ATTEMPT_SECONDS = 60.0
_FIRST_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 5.0
# The rules by which the service says that no worker may act on a card.
_NOT_APPROVED_RULES = ("not_approved", "approval_expired", "erased")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise RuntimeError("a blocking call tried to suspend")


@dataclass(frozen=True)
class Transport:
    """It keeps no socket open, so threads and event loops can share it."""

    server: str
    token: str = field(repr=False)
    timeout: float
    blocking: bool = False

    def __post_init__(self) -> None:
        url = httpx.URL(self.server)
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            raise ValueError("the server must be an http:// or https:// URL without credentials")
        if not (self.token.isascii() and self.token.isprintable()):
            raise ValueError("the token must be printable ASCII")

    async def request(
        self,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | Sequence[str]] | None = None,
        content_type: str = "application/json",
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Make a GET, or with a body a POST, and repeat it after a lost connection, a 429 or a 5xx."""
        headers = {"Content-Type": content_type}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        method, content = ("GET", None) if body is None else ("POST", _json.to_bytes(_json.dumps(body)))
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            delay = backoff * random.uniform(0.5, 1)
            request = httpx.Request(method, self.server + path, params=params, headers=headers, content=content)
            try:
                response = await self._attempt(request, deadline)
            except httpx.RequestError as error:
                cause = f"{type(error).__name__}: {error}"
            else:
                if response.status_code < 500 and response.status_code != 429:
                    return _decode(response)
                cause = str(_failure(response))
                if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
                    delay = max(delay, float(retry_after))
            if time.monotonic() + delay >= deadline:
                raise HandoffError("unavailable", f"{self.server} is unavailable: {cause}")
            if backoff == _FIRST_BACKOFF_SECONDS:
                log.warning("%s is unavailable, retrying: %s", self.server, cause)
            await self.sleep(delay)
            backoff = min(2 * backoff, _MAX_BACKOFF_SECONDS)

    async def _attempt(self, request: httpx.Request, deadline: float) -> httpx.Response:
        # A long poll is answered at the deadline, so an attempt may end a little after it.
        timeout = min(max(deadline - time.monotonic(), 0) + _MIN_ATTEMPT_SECONDS, _MAX_ATTEMPT_SECONDS)
        if self.blocking:
            with httpx.Client(verify=_ssl_context(), timeout=timeout) as client:
                return client.send(request)
        async with httpx.AsyncClient(verify=_ssl_context(), timeout=timeout) as async_client:
            return await async_client.send(request)

    async def sleep(self, seconds: float) -> None:
        if self.blocking:
            time.sleep(seconds)
        else:
            await asyncio.sleep(seconds)


@functools.cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _decode(response: httpx.Response) -> dict[str, Any]:
    if response.is_success and (body := _json_object(response)):
        return body
    raise _failure(response)


def _failure(response: httpx.Response) -> HandoffError:
    try:
        problems = _json_object(response)["errors"]
        rule = problems[0]["rule"]
        message = "; ".join(
            f"{problem.get('path', '')}: {problem['message']}".removeprefix(": ") for problem in problems
        )
    except (LookupError, TypeError):
        return HandoffError("bad_reply", f"the reply, with HTTP status {response.status_code}, is not from handoff")
    return NotApproved(rule, message) if rule in _NOT_APPROVED_RULES else HandoffError(rule, message)


def _json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        body = _json.loads(response.content)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
