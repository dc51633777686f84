import ast
import asyncio
import json
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from agents import Agent, Model, ModelResponse, Runner, RunState, Usage, UserError, function_tool
from conftest import PATIENCE, count_lines, snippet
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from scenarios import BaseShop, Scenarios

from handoff.openai_agents import Approvals


class ScriptedModel(Model):
    def __init__(self, shop):
        self.shop = shop

    async def get_response(self, system_instructions, input, *args, **options):
        results = [item["output"] for item in input if item.get("type") == "function_call_output"]
        output = [
            ResponseFunctionToolCall(
                type="function_call", call_id=f"{id}-{len(results)}", name=name, arguments=json.dumps(args)
            )
            for id, name, args in self.shop.calls_after(len(results))
        ]
        text = ResponseOutputText(type="output_text", text="\n".join(results), annotations=[])
        message = ResponseOutputMessage(id="end", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse(output=output or [message], usage=Usage(), response_id=None)

    def stream_response(self, *args, **options):
        raise NotImplementedError


class Shop(BaseShop):
    variant = ""
    needs_approval = False

    def tools(self):
        @function_tool
        def get_order(order: str) -> str:
            return "400 EUR"

        @function_tool(needs_approval=self.needs_approval)
        def refund_order(order: str, amount: float, iban: str) -> str:
            return self.pay(order, amount, iban)

        return get_order, refund_order

    def agent(self, approvals):
        get_order, refund_order = self.tools()
        return Agent(name="shop", model=ScriptedModel(self), tools=[get_order, approvals.tool(refund_order)])

    def load(self):
        approvals = Approvals(asks=self.asks, handoff=self.handoff)
        agent = self.agent(approvals)
        return approvals, agent, asyncio.run(RunState.from_string(agent, self.saved.read_text()))

    def invoke(self, approvals, agent, given):
        """Returns the model's last words, or None if the run has paused."""
        result = asyncio.run(Runner.run(agent, given))
        self.saved.write_text(result.to_state().to_string())
        asyncio.run(approvals.send(result.to_state(), run=self.run, **self.run_options))
        return result.final_output

    def begin(self):
        approvals = Approvals(asks=self.asks, handoff=self.handoff)
        assert self.invoke(approvals, self.agent(approvals), "Refund order 1042") is None

    def repeat_step(self):
        assert self.invoke(*self.load()) is None

    def resume(self, loaded=None, **options):
        approvals, agent, state = loaded or self.load()
        resumed = asyncio.run(approvals.resume(state, run=self.run, **self.run_options, **options))
        return self.invoke(approvals, agent, state) if resumed else None

    def change_amount(self, amount):
        self.saved.write_text(self.saved.read_text().replace('amount\\": 400', f'amount\\": {amount}'))


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


class TestOpenAIAgents(Scenarios):
    def test_the_frameworks_own_approval_is_not_enough(self, service, shop):
        shop.start(["1042"])
        _, agent, state = shop.load()
        state.approve(state.get_interruptions()[0])
        with pytest.raises(UserError, match="holds no approval"):
            asyncio.run(Runner.run(agent, state))
        assert shop.paid() == []

    def test_the_tools_own_condition_picks_the_calls(self, service, shop):
        async def needs_approval(context, arguments, call_id):
            return arguments["order"] == "1043"

        shop.needs_approval = needs_approval
        shop.start(["1042"], ["1043"])
        assert shop.paid() == ["1042:400"]
        service.answer(service.open_card())
        shop.resume()
        assert shop.paid() == ["1042:400", "1043:400"]


def test_the_manuals_five_lines(service, background, shop):
    code = snippet("docs/python.md", "Runner.run")
    assert count_lines(code) <= 5
    shop.plan(["1042"])
    names = {each.name: each for each in shop.tools()}
    names |= {"Agent": Agent, "Runner": Runner, "model": ScriptedModel(shop), "run_id": shop.run}
    program = eval(compile(code, "python.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    running = background(asyncio.run, program)
    service.answer(service.open_card(), values='{"amount": 40}')
    running.result(PATIENCE)
    assert shop.paid() == ["1042:40"]
    assert '{"amount": 40}' in names["result"].final_output


def test_two_runs_with_the_same_call_keep_their_own_answers(service, shop):
    shop.plan(["1042"])
    approvals = Approvals()
    agent = shop.agent(approvals)

    async def answered(run, *answer):
        state = (await Runner.run(agent, "Refund order 1042")).to_state()
        await approvals.send(state, run=run)
        service.answer(service.open_card(), *answer)
        assert await approvals.resume(state, run=run)
        return state

    approved, rejected = asyncio.run(answered(shop.run)), asyncio.run(answered(f"other-{shop.run}", "reject"))
    assert "rejected" in asyncio.run(Runner.run(agent, rejected)).final_output
    assert shop.paid() == []
    asyncio.run(Runner.run(agent, approved))
    assert shop.paid() == ["1042:400"]


@pytest.mark.parametrize("through_text", [False, True])
def test_a_nested_agents_call_is_approved(service, shop, through_text):
    shop.plan(["1042"])
    approvals = Approvals()
    manager = Mock(calls_after=lambda results: [] if results else [("ask", "shop", {"input": "Refund order 1042"})])
    agent = Agent(
        name="manager", model=ScriptedModel(manager), tools=[shop.agent(approvals).as_tool("shop", "Refunds")]
    )

    async def run():
        state = (await Runner.run(agent, "Refund order 1042")).to_state()
        if through_text:
            state = await RunState.from_string(agent, state.to_string())
        await approvals.send(state, run=shop.run)
        service.answer(service.open_card(), values='{"amount": 40}')
        assert await approvals.resume(state, run=shop.run)
        return await Runner.run(agent, state)

    assert '{"amount": 40}' in asyncio.run(run()).final_output
    assert shop.paid() == ["1042:40"]


def test_a_state_can_be_run_again_after_the_model_has_failed(service, shop, monkeypatch):
    shop.start(["1042"])
    service.answer(service.open_card())
    approvals, agent, state = shop.load()
    assert asyncio.run(approvals.resume(state, run=shop.run, **shop.run_options))
    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(shop, "calls_after", Mock(side_effect=ConnectionError))
        asyncio.run(Runner.run(agent, state))
    assert "Refunded order 1042" in asyncio.run(Runner.run(agent, state)).final_output
    assert shop.paid() == ["1042:400"]


def test_a_tool_that_was_not_wrapped_is_named(service, shop):
    shop.plan(["1042"])
    shop.needs_approval = True
    agent = Agent(name="shop", model=ScriptedModel(shop), tools=list(shop.tools()))
    state = asyncio.run(Runner.run(agent, "Refund order 1042")).to_state()
    with pytest.raises(TypeError, match="refund_order needs approval"):
        asyncio.run(Approvals().resume(state, run=shop.run))


if __name__ == "__main__":
    print(Shop(Path(sys.argv[1])).resume())
