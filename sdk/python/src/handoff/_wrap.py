"""The wrapper that takes each call of a function to a person."""

import copy
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

from ._approval import Approval, ask_for_call
from ._http import run_blocking
from ._types import Card, Fields

if TYPE_CHECKING:
    from ._client import BaseClient

F = TypeVar("F", bound=Callable[..., Any])

# A function with this parameter is given the answer, for its note.
_ANSWER_PARAMETER = "handoff_answer"


class _AskOptions(TypedDict, total=False):
    title: str
    fields: Fields
    required: Sequence[str]
    requested_by: str
    expires_after: str


class ApproveOptions(_AskOptions, total=False):
    tool: str
    key: str | Callable[..., str]
    history: object
    card: Card
    timeout: float | None


def wrap(handoff: "BaseClient", function: F, options: ApproveOptions) -> F:
    tool = options.get("tool") or str(getattr(function, "__name__", ""))
    signature = inspect.signature(function)
    _check(function, tool, signature, options)
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    client = handoff._bind(blocking=not is_async)
    given = {name: value for name, value in options.items() if name in _AskOptions.__optional_keys__}
    receiver = [name for name in list(signature.parameters)[:1] if name in ("self", "cls")]
    hidden = (*receiver, _ANSWER_PARAMETER)

    async def ask_and_run(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        arguments = {name: value for name, value in call.arguments.items() if name not in hidden}
        ask = ask_for_call(tool, arguments, given, int_type="integer")
        arguments = copy.deepcopy(arguments)  # The caller's objects may change during the wait.
        key = options.get("key")
        step = key(*args, **kwargs) if callable(key) else key
        ticket, _ = await client._ask(ask, step, options.get("history"), options.get("card"), options.get("timeout"))
        approval = Approval(client, ticket, await client.consume(ticket))
        call.arguments.update(approval.edit(arguments))
        if _ANSWER_PARAMETER in signature.parameters:
            call.arguments[_ANSWER_PARAMETER] = approval.answer
        return await approval.run(lambda: run(call))

    async def run(call: inspect.BoundArguments) -> Any:
        output = function(*call.args, **call.kwargs)
        if is_async:
            return await output
        if inspect.isawaitable(output):
            raise TypeError(f"{tool} returned an awaitable, so declare it with async def")
        return output

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return run_blocking(ask_and_run(*args, **kwargs))

    return cast(F, functools.wraps(function)(ask_and_run if is_async else blocking))


def _check(function: object, tool: str, signature: inspect.Signature, options: ApproveOptions) -> None:
    if unknown := options.keys() - ApproveOptions.__optional_keys__:
        raise TypeError(f"approve has no options named {sorted(unknown)}")
    if not tool:
        raise TypeError("the function has no name, so give it one with tool=")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{tool} is a generator, so its outcome could not be reported")
    if unknown := options.get("fields", {}).keys() - signature.parameters.keys():
        raise TypeError(f"{tool} has no parameter for the fields {sorted(unknown)}")
