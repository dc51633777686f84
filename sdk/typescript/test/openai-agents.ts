import { Approvals } from "@handoff-pipeline/sdk/openai-agents";
import { Agent, RunState, run, setTracingDisabled, tool } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { z } from "zod";
import { nextCalls, pay, prompt, refundSchema, type Shop, type TestAgent } from "./shop.ts";

setTracingDisabled(true);

export function scriptedModel(shop: Shop): ScriptedModel {
  const step = modelResponder(({ request: { input } }) => {
    const results = typeof input === "string" ? [] : input.filter((item) => item.type === "function_call_result");
    shop.seen = JSON.stringify(results);
    const calls = nextCalls(shop, results.length);
    if (calls.length === 0) return [assistantMessage("Done.")];
    return calls.map(({ id, name, input }) => functionCall(name, JSON.stringify(input), { callId: id }));
  });
  return new ScriptedModel(Array(20).fill(step));
}

export function createAgent(shop: Shop): TestAgent {
  const approvals = new Approvals({ handoff: shop.handoff });
  const getOrder = tool({
    name: "get_order",
    description: "Read an order",
    parameters: z.object({ order: z.string() }),
    execute: () => ({ total: 400 }),
  });
  const refundOrder = approvals.tool({
    name: "refund_order",
    description: "Refund an order",
    parameters: refundSchema,
    needsApproval: async (_context, refund) => refund.amount > 0,
    execute: (refund) => pay(shop, refund),
  });
  const agent = new Agent({ name: "shop", model: scriptedModel(shop), tools: [getOrder, refundOrder] });

  return {
    async run(id) {
      let result = await run(agent, prompt);
      while (await approvals.resume(result.state, { run: id })) result = await run(agent, result.state);
    },
    async pause(id) {
      const { state } = await run(agent, prompt);
      await approvals.send(state, { run: id });
      return state.toString();
    },
    async resume(saved, options) {
      const state = await RunState.fromString(agent, saved);
      return (await approvals.resume(state, options)) ? (await run(agent, state)).state.toString() : undefined;
    },
    async bypass(saved) {
      const state = await RunState.fromString(agent, saved);
      for (const item of state.getInterruptions()) state.approve(item);
      await run(agent, state);
    },
  };
}
