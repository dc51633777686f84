import asyncio
import json
import sys
from pathlib import Path

import pytest
from agents import Agent, Model, ModelResponse, Runner, RunState, Usage, UserError, function_tool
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

    def agent(self, approvals):
        @function_tool
        def get_order(order: str) -> str:
            return "400 EUR"

        @approvals.tool
        @function_tool(needs_approval=self.needs_approval)
        def refund_order(order: str, amount: float, iban: str) -> str:
            return self.pay(order, amount, iban)

        return Agent(name="shop", model=ScriptedModel(self), tools=[get_order, refund_order])

    def load(self):
        approvals = Approvals(asks=self.asks)
        agent = self.agent(approvals)
        return approvals, agent, asyncio.run(RunState.from_string(agent, self.saved.read_text()))

    def invoke(self, approvals, agent, given):
        """Returns the model's last words, or None if the run has paused."""
        result = asyncio.run(Runner.run(agent, given))
        self.saved.write_text(result.to_state().to_string())
        asyncio.run(approvals.send(result.to_state(), run=self.run))
        return result.final_output

    def begin(self):
        approvals = Approvals(asks=self.asks)
        assert self.invoke(approvals, self.agent(approvals), "Refund order 1042") is None

    def repeat_step(self):
        assert self.invoke(*self.load()) is None

    def resume(self, loaded=None, **options):
        approvals, agent, state = loaded or self.load()
        resumed = asyncio.run(approvals.resume(state, run=self.run, **options))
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


if __name__ == "__main__":
    print(Shop(Path(sys.argv[1])).resume())
