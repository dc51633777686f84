import { Approvals } from "@handoff-pipeline/sdk/ai";
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";
import { nextCalls, pay, prompt, refundSchema, type Shop, type TestAgent } from "./shop.ts";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

export function scriptedModel(shop: Shop): MockLanguageModelV3 {
  const doGenerate: MockLanguageModelV3["doGenerate"] = async ({ prompt }) => {
    const results = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
    shop.seen = JSON.stringify(results);
    const calls = nextCalls(shop, results.length).map(({ id, name, input }) => ({
      type: "tool-call" as const,
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(input),
    }));
    const finishReason = { unified: calls.length > 0 ? "tool-calls" : "stop", raw: undefined } as const;
    return { content: calls.length > 0 ? calls : [{ type: "text", text: "Done." }], finishReason, usage, warnings: [] };
  };
  return new MockLanguageModelV3({ doGenerate });
}

export function createAgent(shop: Shop): TestAgent {
  const approvals = new Approvals({ handoff: shop.handoff });
  const tools = approvals.tools({
    get_order: tool({ inputSchema: z.object({ order: z.string() }), execute: () => ({ total: 400 }) }),
    refund_order: tool({ inputSchema: refundSchema, needsApproval: true, execute: (refund) => pay(shop, refund) }),
  });
  const settings = {
    model: scriptedModel(shop),
    tools,
    stopWhen: stepCountIs(9),
    experimental_toolApprovalSecret: "test",
  };

  async function step(messages: ModelMessage[]): Promise<string> {
    const result: { response: { messages: ModelMessage[] }; responseMessages?: ModelMessage[] } = await generateText({
      ...settings,
      messages,
    });
    // Version 7 keeps only the last step's messages under response.
    messages.push(...(result.responseMessages ?? result.response.messages));
    return JSON.stringify(messages);
  }

  return {
    async run(run) {
      const messages: ModelMessage[] = [{ role: "user", content: prompt }];
      do await step(messages);
      while (await approvals.resume(messages, { run }));
    },
    async pause(run) {
      const messages: ModelMessage[] = [{ role: "user", content: prompt }];
      const saved = await step(messages);
      await approvals.send(messages, { run });
      return saved;
    },
    async resume(saved, options) {
      const messages: ModelMessage[] = JSON.parse(saved);
      return (await approvals.resume(messages, options)) ? step(messages) : undefined;
    },
    async bypass(saved) {
      const approvalId = /"approvalId":"(.*?)"/.exec(saved)?.[1] ?? "";
      const content = [{ type: "tool-approval-response", approvalId, approved: true }];
      await step([...JSON.parse(saved), { role: "tool", content }]);
    },
  };
}
