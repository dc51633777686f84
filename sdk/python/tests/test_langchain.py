import asyncio
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import pytest
from conftest import PATIENCE, count_lines, snippet
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command
from scenarios import BaseShop, Scenarios

from handoff import Handoff, HandoffError
from handoff.langchain import Approvals


class ScriptedModel(BaseChatModel):
    shop: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        results = [message.text for message in messages if isinstance(message, ToolMessage)]
        calls = [
            {"id": f"{id}-{len(results)}", "name": name, "args": args}
            for id, name, args in self.shop.calls_after(len(results))
        ]
        reply = AIMessage("" if calls else "\n".join(results), tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def build(variant, model, tools, approvals, saver):
    if variant.startswith("agent"):
        return create_agent(model, tools, middleware=[approvals], checkpointer=saver)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", approvals.tool_node(tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer=saver)


class Shop(BaseShop):
    def __init__(self, folder, variant):
        super().__init__(folder)
        self.variant = variant

    @property
    def config(self):
        return {"configurable": {"thread_id": self.run, "handoff": self.run_options}}

    def tools(self):
        @tool
        def get_order(order: str) -> str:
            """Read an order."""
            return "400 EUR"

        @tool
        def refund_order(order: str, amount: float, iban: str) -> str:
            """Refund an order."""
            return self.pay(order, amount, iban)

        return [get_order, refund_order]

    def load(self):
        saver = InMemorySaver()
        if self.saved.exists():
            storage, writes, blobs = pickle.loads(self.saved.read_bytes())
            for thread, namespaces in storage.items():
                saver.storage[thread].update(namespaces)
            saver.writes.update(writes)
            saver.blobs.update(blobs)
        model, tools = ScriptedModel(shop=self), self.tools()
        approvals = Approvals(["refund_order"], asks=self.asks, handoff=self.handoff)
        return approvals, build(self.variant, model, tools, approvals, saver)

    def save(self, graph):
        saver = graph.checkpointer
        self.saved.write_bytes(pickle.dumps((dict(saver.storage), dict(saver.writes), dict(saver.blobs))))

    def invoke(self, graph, given):
        """Returns the model's last words, or None if the run has paused."""
        if self.variant.endswith("async"):
            result = asyncio.run(graph.ainvoke(given, self.config))
        else:
            result = graph.invoke(given, self.config)
        self.save(graph)
        return None if "__interrupt__" in result else result["messages"][-1].text

    def begin(self):
        assert self.invoke(self.load()[1], {"messages": "Refund order 1042"}) is None

    def repeat_step(self):
        for given in (None, Command(resume="approve")):
            assert self.invoke(self.load()[1], given) is None

    def resume(self, loaded=None, **options):
        approvals, graph = loaded or self.load()
        if self.variant.endswith("async"):
            resumed = asyncio.run(approvals.aresume(graph, self.config, **options))
        else:
            resumed = approvals.resume(graph, self.config, **options)
        return self.invoke(graph, None) if resumed else None

    def change_amount(self, amount):
        _, graph = self.load()
        reply = graph.get_state(self.config).values["messages"][-1]
        reply.tool_calls[0]["args"]["amount"] = amount
        graph.update_state(self.config, {"messages": [reply]})
        self.save(graph)


@pytest.fixture(params=["agent", "agent-async", "graph", "graph-async"])
def shop(request, tmp_path):
    return Shop(tmp_path, request.param)


class TestLangChain(Scenarios):
    def test_a_run_that_has_ended_or_is_unknown_is_not_run(self, service, shop):
        shop.start(["1042"])
        service.answer(service.open_card())
        assert shop.resume()
        approvals, graph = shop.load()
        assert not approvals.resume(graph, shop.config)
        assert not approvals.resume(graph, {"configurable": {"thread_id": "unknown"}})
        assert shop.paid() == ["1042:400"]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_five_lines(service, background, tmp_path, page):
    code, shop = snippet(page, "create_agent"), Shop(tmp_path, "agent")
    assert count_lines(code) <= 5
    shop.plan(["1042"])
    names = {each.name: each for each in shop.tools()}
    names |= {"create_agent": create_agent, "model": ScriptedModel(shop=shop), "saver": InMemorySaver()}
    names["config"] = shop.config
    running = background(exec, code, names)
    service.answer(service.open_card(), values='{"amount": 40}')
    running.result(PATIENCE)
    assert shop.paid() == ["1042:40"]
    assert '{"amount": 40}' in names["result"]["messages"][-1].text


def test_the_manuals_worker_resumes_a_run_from_the_feed(service, tmp_path):
    shop = Shop(tmp_path, "agent")
    shop.start(["1042", "1043"])
    for card in service.open_cards(2):
        service.answer(card)
    approvals, agent = shop.load()

    def stop_once_paid(cursor):
        if shop.paid():
            raise SystemExit

    store = Mock(cursor=lambda: "", save_cursor=stop_once_paid)
    names = {"Handoff": Handoff, "HandoffError": HandoffError, "approvals": approvals, "agent": agent, "store": store}
    with pytest.raises(SystemExit):
        exec(snippet("docs/python.md", "save_cursor"), names)
    assert shop.paid() == ["1042:400", "1043:400"]


class ListedModel(ScriptedModel):
    """Makes the listed calls in one turn, and then repeats their results."""

    shop: Any = None
    calls: list[tuple[str, dict[str, Any]]]

    def _generate(self, messages, stop=None, run_manager=None, **options):
        results = [message.text for message in messages if isinstance(message, ToolMessage)]
        calls = [{"id": f"call_{i}", "name": name, "args": args} for i, (name, args) in enumerate(self.calls)]
        reply = AIMessage("\n".join(results), tool_calls=[] if results else calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def recording_tool(name, log):
    return tool(name, description=name)(lambda amount: log.append((name, amount)) or "ok")


def new_config():
    return {"configurable": {"thread_id": str(uuid.uuid4())}}


@pytest.mark.parametrize("variant", ["agent", "graph"])
def test_a_turns_other_call_runs_once_and_a_stream_resumes(service, variant):
    log, approvals, config = [], Approvals(["pay"]), new_config()
    model = ListedModel(calls=[("notify", {"amount": 1}), ("pay", {"amount": 2})])
    agent = build(
        variant, model, [recording_tool("notify", log), recording_tool("pay", log)], approvals, InMemorySaver()
    )
    list(agent.stream({"messages": "Pay"}, config))
    list(agent.stream(None, config))
    service.answer(service.open_card())
    assert approvals.resume(agent, config)
    list(agent.stream(None, config))
    assert sorted(log) == [("notify", 1), ("pay", 2)]


def test_a_plain_function_can_be_given_as_the_tool(service):
    def pay(amount: int) -> str:
        """Pay an amount."""
        pytest.fail("it ran")

    agent = build("agent", ListedModel(calls=[("pay", {"amount": 2})]), [pay], Approvals([pay]), InMemorySaver())
    assert "__interrupt__" in agent.invoke({"messages": "Pay"}, new_config())
    assert service.open_card()["card"]["ask"]["tool"] == "pay"


def test_one_runs_approval_does_not_serve_another_with_the_same_call(service):
    log, approvals, first, second = [], Approvals(["pay"]), new_config(), new_config()
    model = ListedModel(calls=[("pay", {"amount": 2})])
    agent = build("agent", model, [recording_tool("pay", log)], approvals, InMemorySaver())
    agent.invoke({"messages": "Pay"}, first)
    service.answer(service.open_card())
    assert approvals.resume(agent, first)
    assert "__interrupt__" in agent.invoke({"messages": "Pay"}, second)
    assert log == []
    agent.invoke(None, first)
    assert log == [("pay", 2)]


def test_a_subagents_calls_are_approved_one_after_another(service, tmp_path):
    shop, approvals = Shop(tmp_path, "agent"), Approvals(["refund_order"])
    shop.plan(["1042"], ["1043"])
    subagent = build("agent", ScriptedModel(shop=shop), shop.tools(), approvals, None)

    @tool
    def delegate() -> str:
        """Have the refunds made."""
        return subagent.invoke({"messages": "Refund them"})["messages"][-1].text

    agent = create_agent(ListedModel(calls=[("delegate", {})]), [delegate], checkpointer=InMemorySaver())
    agent.invoke({"messages": "Refund"}, shop.config)
    for _ in range(2):
        service.answer(service.open_card())
        assert approvals.resume(agent, shop.config)
        agent.invoke(None, shop.config)
    assert not approvals.resume(agent, shop.config)
    assert shop.paid() == ["1042:400", "1043:400"]


if __name__ == "__main__":
    print(Shop(Path(sys.argv[1]), sys.argv[2]).resume())
