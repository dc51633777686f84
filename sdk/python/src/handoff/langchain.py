"""Approvals for LangChain agents and LangGraph graphs, on LangGraph's interrupts."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NoReturn

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, StateSnapshot, interrupt

from ._adapter import Adapter, Call, Decision, Turn, decide
from ._approval import describe
from ._client import AsyncHandoff, BaseClient
from ._errors import NotApproved
from ._http import log, run_blocking
from ._notice import approval_notice, edits_in, refusal_notice
from ._types import Asks, Result, Ticket

__all__ = ["Approvals"]

_Graph = Pregel[Any, Any, Any, Any]
_Output = ToolMessage | Command[Any]
_AsyncHandler = Callable[[ToolCallRequest], Awaitable[_Output]]


class Approvals(AgentMiddleware):
    """Middleware that pauses a run at each call of the given tools, and sends its card.

    One instance serves any number of runs. A run is known by its `thread_id`.
    """

    def __init__(
        self,
        tools: Iterable[BaseTool | Callable[..., Any] | str],
        *,
        handoff: BaseClient | None = None,
        asks: Asks | None = None,
        reads: Sequence[str] = (),
        writes: Sequence[str] = (),
    ) -> None:
        if isinstance(tools, str | BaseTool):
            raise TypeError("tools must be a list of tools or of their names")
        self._names = set(map(_name_of, tools))
        if unknown := (asks or {}).keys() - self._names:
            raise ValueError(f"asks names {sorted(unknown)}, which tools lacks")
        self._adapter = Adapter(handoff, asks, reads, writes)
        # Decisions that have not been acted on, by run and fingerprint. They stay out of the
        # checkpoint, from which any number of workers could resume.
        self._decisions: dict[tuple[str, str], Decision] = {}

    def resume(self, graph: _Graph, config: RunnableConfig, *, wait: bool = True, timeout: float | None = None) -> bool:
        """Wait for the answers to a paused run's cards, and take them for this process.

        It returns True if it did: invoke or stream the graph next, with None as its input. If another
        worker has taken the approvals, it raises HandoffError with the rule "consumed".
        """
        client = self._adapter.client(blocking=True)
        return run_blocking(self._resume(client, graph.get_state(config), config, wait, timeout))

    async def aresume(
        self, graph: _Graph, config: RunnableConfig, *, wait: bool = True, timeout: float | None = None
    ) -> bool:
        """`resume` for asyncio."""
        client = self._adapter.client(blocking=False)
        return await self._resume(client, await graph.aget_state(config), config, wait, timeout)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]]) -> Runnable[Any, Any]:
        """Return a node that takes the place of ToolNode in a graph of your own."""

        # An interrupt runs its whole node again, so the node pauses before any of its tools starts.
        async def pause_first(state: Any, config: RunnableConfig, blocking: bool = False) -> Any:
            calls = self._calls(_messages(state))
            if calls := [call for call in calls if (_run_id(config), call.fingerprint) not in self._decisions]:
                await self._pause(self._adapter.client(blocking=blocking), state, config, calls)
            return state

        def pause_first_blocking(state: Any, config: RunnableConfig) -> Any:
            return run_blocking(pause_first(state, config, blocking=True))

        node = ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call)
        return RunnableLambda(pause_first_blocking, pause_first) | node

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Output]) -> _Output:
        if request.tool_call["name"] not in self._names:
            return handler(request)

        async def handle(edited: ToolCallRequest) -> _Output:
            return handler(edited)

        return run_blocking(self._call(self._adapter.client(blocking=True), request, handle))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: _AsyncHandler) -> _Output:
        if request.tool_call["name"] not in self._names:
            return await handler(request)
        return await self._call(self._adapter.client(blocking=False), request, handler)

    async def _resume(
        self, client: AsyncHandoff, state: StateSnapshot, config: RunnableConfig, wait: bool, timeout: float | None
    ) -> bool:
        values = [pause.value for task in state.tasks if not task.result for pause in task.interrupts]
        if not values and state.tasks and (state.metadata or {}).get("source") == "update":
            # update_state drops the interrupts. The step has to run again, to find its card or to ask anew.
            return bool(self._calls(_messages(state.values)))
        tickets = {
            pending["call"]: Ticket(pending["id"], pending["revision"])
            for value in values
            if isinstance(value, dict)
            for pending in value.get("handoff", [])
            if pending["tool"] in self._names
        }
        decisions = await decide(client, tickets, wait=wait, timeout=timeout)
        self._decisions |= {(_run_id(config), fingerprint): decision for fingerprint, decision in decisions.items()}
        return bool(decisions)

    async def _call(self, client: AsyncHandoff, request: ToolCallRequest, handler: _AsyncHandler) -> _Output:
        call, config = _call_of(request.tool_call), request.runtime.config
        decision = self._decisions.pop((_run_id(config), call.fingerprint), None)
        if decision is None:
            await self._pause(client, request.state, config, [call])
        if isinstance(decision, NotApproved):
            return _error_message(call, refusal_notice(decision))

        approval = replace(decision, client=client)  # A run may be resumed with blocking calls and run with async ones.
        edited = request.override(tool_call={**request.tool_call, "args": approval.edit(call.arguments)})
        try:
            output = await approval.run(lambda: handler(edited), lambda output: _outcome(_message_in(output, call)))
        except Exception as error:
            # The approval is spent, so a run that ended on this error could never be resumed.
            log.exception("the approved call of %s failed", call.tool)
            output = _error_message(call, f"Error: {describe(error)}")
        _append(_message_in(output, call), approval_notice(approval.answer))
        return output

    async def _pause(self, client: AsyncHandoff, state: Any, config: RunnableConfig, calls: Sequence[Call]) -> NoReturn:
        turn = self._turn(_run_id(config), _messages(state))
        tickets = await self._adapter.send(client, turn, calls, **config["configurable"].get("handoff", {}))
        pending = [{"tool": call.tool, "call": call.fingerprint, **asdict(tickets[call.fingerprint])} for call in calls]
        while True:  # A resume value is no approval.
            interrupt({"handoff": pending})

    def _calls(self, messages: Sequence[BaseMessage]) -> list[Call]:
        """Return the calls in the model's last reply that need approval."""
        return [_call_of(call) for call in _last_reply(messages).tool_calls if call["name"] in self._names]

    def _turn(self, run: str, messages: Sequence[BaseMessage]) -> Turn:
        calls = self._calls(messages)
        request = next((str(message.text) for message in reversed(messages) if isinstance(message, HumanMessage)), "")
        waiting = [{"name": call.tool, "args": call.arguments} for call in calls]
        history = {"messages": self._transcript(messages), "interrupts": [{"value": {"action_requests": waiting}}]}
        return Turn(run, _last_reply(messages).id or str(len(messages)), calls, request, history)

    def _transcript(self, messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
        """Return the messages as JSON, with each call's arguments as it ran."""
        records = [message.model_dump(exclude={"artifact", "response_metadata"}) for message in messages]
        calls: dict[str, dict[str, Any]] = {}
        for record in records:
            calls |= {call["id"]: call for call in record.get("tool_calls", []) if call["name"] in self._names}
            if call := calls.pop(record.get("tool_call_id", ""), None):
                call["args"] = {**call["args"], **edits_in(record["content"])}
        return records


def _name_of(tool: BaseTool | Callable[..., Any] | str) -> str:
    if isinstance(tool, str):
        return tool
    return tool.name if isinstance(tool, BaseTool) else tool.__name__


def _run_id(config: RunnableConfig) -> str:
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None:
        raise ValueError("a run can pause only with a checkpointer and a thread_id")
    return str(thread_id)


def _call_of(tool_call: ToolCall) -> Call:
    return Call(tool_call["id"] or "", tool_call["name"], tool_call["args"])


def _messages(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return state
    return list(state.get("messages", []) if isinstance(state, Mapping) else state.messages)


def _last_reply(messages: Sequence[BaseMessage]) -> AIMessage:
    return next((message for message in reversed(messages) if isinstance(message, AIMessage)), AIMessage(""))


def _error_message(call: Call, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call.id, name=call.tool, status="error")


def _message_in(output: _Output, call: Call) -> ToolMessage | None:
    if isinstance(output, ToolMessage):
        return output
    messages = output.update.get("messages", []) if isinstance(output.update, dict) else []
    return next((m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call.id), None)


def _outcome(message: ToolMessage | None) -> tuple[Result, str]:
    if message is None:
        return "success", ""
    return "failed" if message.status == "error" else "success", str(message.text)


def _append(message: ToolMessage | None, notice: str) -> None:
    if message is None or not notice:
        return
    if isinstance(message.content, str):
        message.content += "\n\n" + notice
    else:
        message.content = [*message.content, {"type": "text", "text": notice}]
