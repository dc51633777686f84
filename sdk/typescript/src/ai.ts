// Approvals for the Vercel AI SDK.

import { asSchema, type JSONValue, type ModelMessage, type Tool, type ToolApprovalResponse, type ToolSet } from "ai";
import {
  Adapter,
  type ApprovalsOptions,
  notConsumed,
  type PausedRun,
  type PendingCall,
  type ResumeOptions,
  type RunOptions,
} from "./adapter.ts";
import { Approval } from "./approval.ts";
import { messageOf } from "./errors.ts";
import { editsIn, noticeOf, withNotice } from "./notice.ts";
import type { Arguments, Ticket } from "./types.ts";

type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

interface ApprovalRequest extends PendingCall {
  approvalId: string;
  toolCallId: string;
}

/** Takes the calls of tools with `needsApproval` to a person. One instance serves any number of runs. */
export class Approvals {
  readonly #adapter: Adapter;
  readonly #wrapped = new Set<string>();
  /** Approvals that are consumed and have not run yet, by the framework's random approval id. */
  readonly #approvals = new Map<string, Approval>();
  /** The outcomes of approved calls, for a caller that tries the same messages again after the model has failed. */
  readonly #outcomes = new WeakMap<ToolApprovalResponse, Promise<unknown>>();
  /** What to tell the model beside a call's output, by the call's input object. */
  readonly #notices = new WeakMap<object, string>();

  constructor(options: ApprovalsOptions = {}) {
    this.#adapter = new Adapter(options);
  }

  /** Returns the tools to give to the framework. An approved call runs once, with the edits, and is reported. */
  tools<Tools extends ToolSet>(tools: Tools): Tools {
    const entries = Object.entries(tools).map(([name, tool]) => [name, this.#wrap(name, tool as Tool)]);
    return Object.fromEntries(entries) as Tools;
  }

  /** Sends a card for each pending call, and does not wait. Save `messages` first; then the process may exit. */
  async send(messages: readonly ModelMessage[], options: RunOptions): Promise<Ticket[]> {
    return (await this.#adapter.send(this.#paused(messages), options)).map((sent) => sent.ticket);
  }

  /**
   * Asks about each pending call, waits for the answers, and appends them to `messages`. It returns true if
   * it did: pass the messages to the framework next, in this process. If another worker has taken the
   * approvals, it throws `HandoffError` with the rule `consumed`, and leaves the messages alone.
   */
  async resume(messages: ModelMessage[], options: ResumeOptions): Promise<boolean> {
    const content: ToolApprovalResponse[] = [];
    for (const [{ approvalId }, decision] of await this.#adapter.decide(this.#paused(messages), options)) {
      if (decision instanceof Approval) {
        this.#approvals.set(approvalId, decision);
        content.push({ type: "tool-approval-response", approvalId, approved: true });
      } else {
        content.push({ type: "tool-approval-response", approvalId, approved: false, reason: decision.message });
      }
    }
    if (content.length > 0) messages.push({ role: "tool", content });
    return content.length > 0;
  }

  #paused(messages: readonly ModelMessage[]): PausedRun<ApprovalRequest> {
    const answered = new Set(approvalResponses(messages).map((response) => response.approvalId));
    const calls = approvalRequests(messages).filter((request) => !answered.has(request.approvalId));
    for (const { tool } of calls) {
      if (!this.#wrapped.has(tool)) throw new TypeError(`${tool} must have execute and come from approvals.tools()`);
    }
    return { calls, history: transcript(messages), messages };
  }

  #wrap(name: string, tool: Tool): Tool {
    const execute = tool.execute?.bind(tool);
    if (!execute) return tool;
    this.#wrapped.add(name);
    const wrapped: Pick<Tool, "execute" | "toModelOutput"> = {
      // Not async, so that a tool which needs no approval can still stream its output.
      execute: (input, options) => {
        const response = approvalResponse(options.messages, options.toolCallId);
        if (!response) return execute(input, options);
        const call = (edited: unknown): unknown => finalOutput(execute(edited, options));
        const outcome = this.#outcomes.get(response) ?? this.#run(name, tool, response.approvalId, input, call);
        this.#outcomes.set(response, outcome);
        return outcome;
      },
      toModelOutput: async (call) => {
        const output = (await tool.toModelOutput?.(call)) ?? defaultModelOutput(call.output);
        return addNotice(output, this.#notices.get(call.input) ?? "");
      },
    };
    return { ...tool, ...wrapped } as Tool;
  }

  async #run(
    name: string,
    tool: Tool,
    id: string,
    input: object,
    call: (edited: unknown) => unknown,
  ): Promise<unknown> {
    const approval = this.#approvals.get(id);
    if (!approval) throw notConsumed(name);
    this.#approvals.delete(id);
    const notice = noticeOf(approval);
    this.#notices.set(input, notice);
    try {
      return await approval.run(call, (args) => validate(tool, args));
    } catch (error) {
      // The model gets an error's message as it is, without toModelOutput.
      throw notice ? new Error(`${messageOf(error)}\n\n${notice}`, { cause: error }) : error;
    }
  }
}

/** Returns the messages with each call's input as it ran. */
function transcript(messages: readonly ModelMessage[]): object[] {
  const calls = new Map<string, { input: unknown }>();
  return messages.map(({ role, content }) => {
    if (typeof content === "string") return { role, content };
    const parts = content.map((part) => ({ ...part }));
    for (const part of parts) {
      if (part.type === "tool-call") calls.set(part.toolCallId, part);
      if (part.type !== "tool-result" || !("value" in part.output)) continue;
      const call = calls.get(part.toolCallId);
      const edits = editsIn(part.output.value);
      if (call && edits) call.input = { ...(call.input as Arguments), ...edits };
    }
    return { role, content: parts };
  });
}

function approvalRequests(messages: readonly ModelMessage[]): ApprovalRequest[] {
  const calls = new Map<string, { toolName: string; input: unknown; count: number }>();
  const requests: ApprovalRequest[] = [];
  for (const { role, content } of messages) {
    if (role !== "assistant" || typeof content === "string") continue;
    for (const part of content) {
      // Some providers use a call id again in a later turn.
      if (part.type === "tool-call")
        calls.set(part.toolCallId, { ...part, count: 1 + (calls.get(part.toolCallId)?.count ?? 0) });
      if (part.type !== "tool-approval-request") continue;
      const { approvalId, toolCallId } = part;
      const call = calls.get(toolCallId);
      if (!call) throw new TypeError(`the messages lack the tool call ${toolCallId}, which needs approval`);
      // If the tool's schema transforms its input, the request has the input as the model gave it.
      const args = "inputSchemaInput" in part ? part.inputSchemaInput : call.input;
      requests.push({
        id: `${toolCallId}/${call.count}`,
        tool: call.toolName,
        arguments: args,
        approvalId,
        toolCallId,
      });
    }
  }
  return requests;
}

function approvalResponses(messages: readonly ModelMessage[]): ToolApprovalResponse[] {
  const parts = messages.flatMap((message) => (message.role === "tool" ? message.content : []));
  return parts.filter((part) => part.type === "tool-approval-response");
}

/** Returns the response that made the framework run a call, which is in the last message, if the call needed one. */
function approvalResponse(messages: readonly ModelMessage[], toolCallId: string): ToolApprovalResponse | undefined {
  const responses = approvalResponses(messages.slice(-1));
  if (responses.length === 0) return undefined;
  const ids = approvalRequests(messages).flatMap((request) =>
    request.toolCallId === toolCallId ? request.approvalId : [],
  );
  return responses.find((response) => ids.includes(response.approvalId));
}

async function validate(tool: Tool, args: Arguments): Promise<unknown> {
  const result = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
  if (!result.success) throw new Error(`the approved arguments do not fit the tool: ${result.error.message}`);
  return result.value;
}

/** The output of a tool that streams is its last value. */
async function finalOutput(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) return output;
  let last: unknown;
  for await (const value of output as AsyncIterable<unknown>) last = value;
  return last;
}

function defaultModelOutput(output: unknown): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: (output ?? null) as JSONValue };
}

function addNotice(output: ModelOutput, notice: string): ModelOutput {
  if (!notice || output.type === "execution-denied") return output;
  if (output.type === "content") return { ...output, value: [...output.value, { type: "text", text: notice }] };
  return { ...output, value: withNotice(output.value, notice) } as ModelOutput;
}
