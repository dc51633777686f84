"""Approvals for the OpenAI Agents SDK, on its interruptions and its RunState."""

import copy
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agents import FunctionTool, RunState, ToolApprovalItem, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from . import _json
from ._adapter import Adapter, Call, Decision, Turn, decide
from ._client import BaseClient
from ._errors import HandoffError, NotApproved
from ._notice import approval_notice, edits_in, refusal_notice
from ._types import Asks, Card, Ticket

__all__ = ["Approvals"]


class Approvals:
    """Takes the calls of tools made with `tool` to a person. One instance serves any number of runs."""

    def __init__(
        self,
        *,
        handoff: BaseClient | None = None,
        asks: Asks | None = None,
        reads: Sequence[str] = (),
        writes: Sequence[str] = (),
    ) -> None:
        self._adapter = Adapter(handoff, asks, reads, writes)
        # Decisions that have not been acted on, by run and fingerprint. They stay out of the saved state,
        # from which any number of workers could resume. A run is known by the id of its usage object,
        # which its state shares with the context that a tool gets.
        self._decisions: dict[int, dict[str, Decision]] = {}

    def tool(self, tool: FunctionTool) -> FunctionTool:
        """Return a tool whose calls pause the run. An approved call runs once, with the edits, and is reported.

        If the tool's `needs_approval` is a function, that picks the calls that pause.
        """
        if not isinstance(tool, FunctionTool):
            raise TypeError("approvals.tool takes what function_tool returns, so put it above @function_tool")
        return replace(tool, on_invoke_tool=_Invoker(tool, self._decisions), needs_approval=tool.needs_approval or True)

    async def send(
        self, state: RunState[Any], *, run: str, requested_by: str | None = None, card: Card | None = None
    ) -> list[Ticket]:
        """Send a card for each pending call, and do not wait. Save the state first; then the process may exit."""
        return list((await self._send(state, run, requested_by, card)).values())

    async def resume(
        self,
        state: RunState[Any],
        *,
        run: str,
        requested_by: str | None = None,
        card: Card | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> bool:
        """Ask about each pending call, wait for the answers, and record them in `state`.

        It returns True if it did: run the state next, in this process. If another worker has taken the
        approvals, it raises HandoffError with the rule "consumed", and leaves the state alone.
        """
        tickets = await self._send(state, run, requested_by, card)
        decisions = await decide(self._adapter.client(blocking=False), tickets, wait=wait, timeout=timeout)
        if not decisions or state._context is None:
            return False
        usage = state._context.usage
        self._decisions[id(usage)] = decisions
        weakref.finalize(usage, self._decisions.pop, id(usage), None)
        # The framework's own rejection has no place for a reason, so the tool gives a refusal as its output.
        for item in state.get_interruptions():
            state.approve(item)
        return True

    async def _send(
        self, state: RunState[Any], run: str, requested_by: str | None, card: Card | None
    ) -> dict[str, Ticket]:
        calls = [self._pending_call(item) for item in state.get_interruptions()]
        if not calls:
            return {}
        client = self._adapter.client(blocking=False)
        return await self._adapter.send(client, _turn(state, run, calls), calls, requested_by=requested_by, card=card)

    def _pending_call(self, item: ToolApprovalItem) -> Call:
        for tool in item.agent.tools:
            invoker = tool.on_invoke_tool if isinstance(tool, FunctionTool) and tool.name == item.name else None
            if isinstance(invoker, _Invoker) and invoker.decisions is self._decisions:
                return Call(item.call_id or "", tool.name, _parse_arguments(item.arguments))
        raise TypeError(f"{item.name} needs approval, so it must come from this object's tool()")


@dataclass(frozen=True, eq=False)
class _Invoker:
    """Stands in for a tool's on_invoke_tool. A call that paused the run needs a consumed approval to pass."""

    tool: FunctionTool
    decisions: Mapping[int, dict[str, Decision]]

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        call = Call(context.tool_call_id, self.tool.name, _parse_arguments(arguments))
        decision = self._take_decision(context, call)
        if isinstance(decision, NotApproved):
            return refusal_notice(decision)
        if decision is None:
            if callable(self.tool.needs_approval) and not context.is_tool_approved(call.tool, call.id):
                return await self.tool.on_invoke_tool(context, arguments)
            message = f"This process holds no approval from handoff for {call.tool}. Another may have made the call."
            raise HandoffError("not_consumed", message)

        if decision.answer.values:
            context.tool_arguments = arguments = _json.dumps(decision.edit(call.arguments))
        # A tool turns its errors into outputs, which would be reported as successes. This copy raises them.
        raising = set_function_tool_failure_error_function(copy.copy(self.tool), None)
        try:
            output = await decision.run(lambda: raising.on_invoke_tool(context, arguments))
        except Exception as error:
            output = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self.tool, context=context, error=error
            )
            if output is None:
                raise
        return _with_notice(output, approval_notice(decision.answer))

    def _take_decision(self, context: ToolContext[Any], call: Call) -> Decision | None:
        if (of_run := self.decisions.get(id(context.usage))) is not None:
            return of_run.pop(call.fingerprint, None)
        # A nested agent that was restored from text has a usage object of its own. Its run is
        # then known by the call, unless several runs wait to make the very same one.
        runs = [of_run for of_run in list(self.decisions.values()) if call.fingerprint in of_run]
        if len(runs) == 1 and context.is_tool_approved(call.tool, call.id):
            return runs[0].pop(call.fingerprint, None)
        return None


def _parse_arguments(arguments: str | None) -> dict[str, Any]:
    """Text that is no JSON object is shown as it is. The tool refuses it, if it is approved."""
    try:
        parsed = _json.loads(arguments or "{}")
        _json.dumps(parsed)  # Python reads NaN, which is not JSON.
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unreadable_arguments": [arguments]}


def _turn(state: RunState[Any], run: str, calls: Sequence[Call]) -> Turn:
    # The application's context, which may hold secrets, is left out.
    saved = state.to_json(context_serializer=lambda _: {})
    kept = ("$schemaVersion", "original_input", "generated_items", "session_items", "current_step")
    history = copy.deepcopy({key: saved[key] for key in kept})
    history["context"] = {"approvals": saved["context"]["approvals"]}
    history |= {key: saved[key] for key in ("conversation_id", "previous_response_id") if saved.get(key)}
    inputs = history["original_input"]
    if isinstance(inputs, str):
        inputs = [{"role": "user", "content": inputs}]
    for key in ("generated_items", "session_items"):
        _apply_edits([*inputs, *(item["raw_item"] for item in history[key] if item["type"] != "tool_approval_item")])
    request = next((item["content"] for item in reversed(inputs) if item.get("role") == "user"), "")
    if not isinstance(request, str):
        request = " ".join(part.get("text", "") for part in request)
    return Turn(run, f"{len(inputs)}.{len(saved['model_responses'])}", calls, request, history)


def _apply_edits(items: list[dict[str, Any]]) -> None:
    """Give each call its arguments as it ran."""
    calls = {}
    for item in items:
        if item.get("type") == "function_call":
            calls[item["call_id"]] = item
        elif (call := calls.get(item.get("call_id"))) and (edits := edits_in(item.get("output"))):
            call["arguments"] = _json.dumps(_parse_arguments(call["arguments"]) | edits)


def _with_notice(output: Any, notice: str) -> Any:
    if not notice:
        return output
    parts = list(output) if isinstance(output, list | tuple) else [output]
    if parts and all(map(_is_content, parts)):
        return [*parts, ToolOutputText(text=notice)]
    return f"{output}\n\n{notice}"


def _is_content(part: object) -> bool:
    if isinstance(part, Mapping):
        return part.get("type") in ("text", "image", "file")
    return isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent)
