import asyncio
import pickle
import sys
from pathlib import Path
from typing import Any

import pytest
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


class Shop(BaseShop):
    def __init__(self, folder, variant):
        super().__init__(folder)
        self.variant = variant

    @property
    def config(self):
        return {"configurable": {"thread_id": self.run}}

    def load(self):
        @tool
        def get_order(order: str) -> str:
            """Read an order."""
            return "400 EUR"

        @tool
        def refund_order(order: str, amount: float, iban: str) -> str:
            """Refund an order."""
            return self.pay(order, amount, iban)

        saver = InMemorySaver()
        if self.saved.exists():
            storage, writes, blobs = pickle.loads(self.saved.read_bytes())
            for thread, namespaces in storage.items():
                saver.storage[thread].update(namespaces)
            saver.writes.update(writes)
            saver.blobs.update(blobs)
        model, tools = ScriptedModel(shop=self), [get_order, refund_order]
        approvals = Approvals(["refund_order"], asks=self.asks)
        if self.variant.startswith("agent"):
            return approvals, create_agent(model, tools, middleware=[approvals], checkpointer=saver)
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
        graph.add_node("tools", approvals.tool_node(tools))
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        return approvals, graph.compile(checkpointer=saver)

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


if __name__ == "__main__":
    print(Shop(Path(sys.argv[1]), sys.argv[2]).resume())
