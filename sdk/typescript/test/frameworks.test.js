// What is particular to one framework.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { Handoff } from "@handoff-pipeline/sdk";
import { Approvals as AIApprovals } from "@handoff-pipeline/sdk/ai";
import { Approvals as OpenAIApprovals } from "@handoff-pipeline/sdk/openai-agents";
import * as openai from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";
import { scriptedModel as aiModel } from "../build/ai.js";
import { scriptedModel as openaiModel } from "../build/openai-agents.js";
import { pay, prompt, refundSchema } from "../build/shop.js";
import { startService } from "./service.js";

const service = await startService();
const handoff = new Handoff(service);
const refund = { order: "1042", amount: 400, iban: "none" };
const newShop = () => ({ turns: [[refund]], paid: [], seen: "" });

async function editTo40(run) {
  const card = await service.open(run);
  await service.answer(card, "continue", { values: { amount: 40 } });
  return card;
}

describe("ai", () => {
  const get_order = ai.tool({ inputSchema: z.object({}), execute: () => "ok" });

  async function loop(approvals, options, generate) {
    const messages = [{ role: "user", content: prompt }];
    do {
      const result = await generate({ messages, stopWhen: ai.stepCountIs(9) });
      messages.push(...(await (result.responseMessages ?? (await result.response).messages)));
    } while (await approvals.resume(messages, options));
  }

  it("streams, with a tool that streams and a schema that transforms", async () => {
    const [shop, run] = [newShop(), randomUUID()];
    const asks = { refund_order: { fields: { amount: { type: "integer", maximum: 400 } }, expires_after: "1h" } };
    const approvals = new AIApprovals({ handoff, asks });
    const refund_order = ai.tool({
      inputSchema: refundSchema.transform((input) => ({ ...input, amount: 100 * input.amount })),
      needsApproval: true,
      async *execute(input) {
        yield "paying";
        yield pay(shop, input);
      },
    });
    const tools = approvals.tools({ get_order, refund_order });
    const model = ai.wrapLanguageModel({ model: aiModel(shop), middleware: ai.simulateStreamingMiddleware() });
    const options = { run, requestedBy: "bob", card: { goal: "Settle the claim", labels: { team: "shop" } } };
    const running = loop(approvals, options, (settings) => ai.streamText({ model, tools, ...settings }));
    const { card } = await editTo40(run);
    await running;
    assert.deepEqual(card.ask, {
      ...asks.refund_order,
      tool: "refund_order",
      arguments: refund,
      requested_by: "bob",
      group: run,
    });
    assert.deepEqual([card.goal, card.labels], ["Settle the claim", { run, team: "shop" }]);
    assert.deepEqual(shop.paid, [{ ...refund, amount: 4000 }]);
    assert.match(shop.seen, /refunded\W+4000.*in place of yours/);
  });

  it("gives the same outcome, and makes no second call, when the messages are tried again", async () => {
    const [shop, run] = [newShop(), randomUUID()];
    const approvals = new AIApprovals({ handoff });
    const refund_order = ai.tool({
      inputSchema: refundSchema,
      needsApproval: true,
      execute: (input) => pay(shop, input),
    });
    const tools = approvals.tools({ get_order, refund_order });
    const broken = new MockLanguageModelV3({ doGenerate: () => Promise.reject(new Error("overloaded")) });
    const generate = async (settings) => {
      await assert.rejects(ai.generateText({ model: broken, tools, ...settings }), /overloaded/);
      return ai.generateText({ model: aiModel(shop), tools, ...settings });
    };
    await Promise.all([loop(approvals, { run }, generate), editTo40(run)]);
    assert.deepEqual(shop.paid, [{ ...refund, amount: 40 }]);
    assert.match(shop.seen, /refunded\W+40\b.*in place of yours/);
  });

  it("refuses a tool that it has not wrapped", async () => {
    const tools = {
      get_order,
      refund_order: ai.tool({ inputSchema: refundSchema, needsApproval: true, execute() {} }),
    };
    const generate = (settings) => ai.generateText({ model: aiModel(newShop()), tools, ...settings });
    await assert.rejects(loop(new AIApprovals({ handoff }), { run: "r" }, generate), /refund_order.*approvals.tools/);
  });

  it("gives a new card to a call id that a later turn uses again", async () => {
    const approvals = new AIApprovals({ handoff });
    approvals.tools({ refund_order: get_order });
    const turn = (approvalId) => ({
      role: "assistant",
      content: [
        { type: "tool-call", toolCallId: "call_0", toolName: "refund_order", input: refund },
        { type: "tool-approval-request", toolCallId: "call_0", approvalId },
      ],
    });
    const denied = { role: "tool", content: [{ type: "tool-approval-response", approvalId: "a", approved: false }] };
    const run = randomUUID();
    const [first] = await approvals.send([turn("a")], { run });
    const [later] = await approvals.send([turn("a"), denied, turn("b")], { run });
    assert.notEqual(later.id, first.id);
  });
});

describe("openai-agents", () => {
  const getOrder = openai.tool({ name: "get_order", description: "", parameters: z.object({}), execute: () => "ok" });
  const options = { name: "refund_order", description: "", parameters: refundSchema, needsApproval: true };

  it("resumes a saved run whose call is a nested agent's, and keeps the context to itself", async (t) => {
    const [shop, run] = [newShop(), randomUUID()];
    const approvals = new OpenAIApprovals({ handoff });
    const tools = [getOrder, approvals.tool({ ...options, execute: (input) => pay(shop, input) })];
    const clerk = new openai.Agent({ name: "clerk", model: openaiModel(shop), tools }).asTool({ toolName: "clerk" });
    const script = [[functionCall("clerk", { input: prompt }, { callId: "outer" })], [assistantMessage("Done.")]];
    const agent = new openai.Agent({ name: "manager", model: new ScriptedModel(script), tools: [clerk] });
    const draft = t.mock.method(handoff, "draft");

    const paused = await openai.run(agent, prompt, { context: { session: "private" } });
    const state = await openai.RunState.fromString(agent, paused.state.toString());
    await Promise.all([approvals.resume(state, { run }), editTo40(run)]);
    assert.equal((await openai.run(agent, state)).finalOutput, "Done.");
    assert.deepEqual(shop.paid, [{ ...refund, amount: 40 }]);
    assert.match(shop.seen, /in place of yours/);
    assert.doesNotMatch(JSON.stringify(draft.mock.calls[0].arguments[0]), /private/);
  });

  it("refuses a tool that it has not made", async () => {
    const tools = [getOrder, openai.tool({ ...options, execute() {} })];
    const { state } = await openai.run(new openai.Agent({ name: "a", model: openaiModel(newShop()), tools }), prompt);
    await assert.rejects(new OpenAIApprovals({ handoff }).resume(state, { run: "r" }), /refund_order.*approvals.tool/);
  });
});
