// Approvals for the OpenAI Agents SDK.

import { type RunContext, type RunState, type RunToolApprovalItem, tool, type Usage } from "@openai/agents";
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
import { isPlainObject } from "./json.ts";
import { editsIn, noticeOf, withNotice } from "./notice.ts";
import type { Arguments, Ticket } from "./types.ts";

/** The parts of a `RunState` that do not depend on its agent's type. */
type State = Pick<RunState<unknown, never>, "approve" | "getInterruptions" | "history" | "reject" | "toJSON" | "usage">;

interface Interruption extends PendingCall {
  item: RunToolApprovalItem;
}

interface CallDetails {
  toolCall?: { callId: string; name: string };
}

/** The options of `tool` that are read here, without their type parameters. */
interface ToolOptions {
  name?: string;
  parameters?: { "~standard"?: StandardSchema };
  outputSchema?: unknown;
  needsApproval?: unknown;
  execute(input: unknown, context?: RunContext, details?: CallDetails): unknown;
  errorFunction?: ((context: RunContext, error: unknown, details?: CallDetails) => unknown) | null;
}

type Validation = { value?: unknown; issues?: readonly { message: string }[] };

interface StandardSchema {
  validate(value: unknown): Validation | Promise<Validation>;
}

/** Takes the calls of tools with `needsApproval` to a person. One instance serves any number of runs. */
export class Approvals {
  readonly #adapter: Adapter;
  /** The `invoke` function of each tool made here. It survives the copy that `toolNamespace` makes. */
  readonly #wrapped = new WeakSet<object>();
  /**
   * Approvals that are consumed and have not run yet, by run and call id. A run is known by its usage
   * object, which its state shares with the context that a tool gets, in a nested agent too.
   */
  readonly #approvals = new WeakMap<Usage, Map<string, Approval>>();

  constructor(options: ApprovalsOptions = {}) {
    this.#adapter = new Adapter(options);
  }

  /** Use it in place of the framework's `tool`. An approved call runs once, with the edits, and is reported. */
  readonly tool = ((options: ToolOptions) => {
    if (options.outputSchema) throw new TypeError("an outputSchema leaves no place to tell the model of an edit");
    const execute: ToolOptions["execute"] = (input, context, details) =>
      this.#execute(options, input, context, details);
    const made = tool({ ...options, name: options.name ?? options.execute.name, execute } as never);
    this.#wrapped.add(made.invoke);
    return made;
  }) as unknown as typeof tool;

  /** Sends a card for each pending call, and does not wait. Save the state first; then the process may exit. */
  async send(state: State, options: RunOptions): Promise<Ticket[]> {
    return (await this.#adapter.send(this.#paused(state), options)).map((sent) => sent.ticket);
  }

  /**
   * Asks about each pending call, waits for the answers, and records them in `state`. It returns true if
   * it did: run the state next, in this process. If another worker has taken the approvals, it throws
   * `HandoffError` with the rule `consumed`, and leaves the state alone.
   */
  async resume(state: State, options: ResumeOptions): Promise<boolean> {
    const decisions = await this.#adapter.decide(this.#paused(state), options);
    const approvals = new Map<string, Approval>();
    for (const [{ id, item }, decision] of decisions) {
      if (decision instanceof Approval) {
        approvals.set(id, decision);
        state.approve(item);
      } else {
        state.reject(item, { message: decision.message });
      }
    }
    this.#approvals.set(state.usage, approvals);
    return decisions.size > 0;
  }

  #paused(state: State): PausedRun<Interruption> {
    const calls = state.getInterruptions().map((item): Interruption => {
      const call = item.rawItem;
      const wrapped = item.agent.tools.filter((tool) => tool.type === "function" && this.#wrapped.has(tool.invoke));
      if (call.type !== "function_call" || !wrapped.some((tool) => tool.name === call.name)) {
        throw new TypeError(`${item.name} needs approval, so it must come from approvals.tool()`);
      }
      return { id: call.callId, tool: item.name ?? call.name, arguments: JSON.parse(call.arguments || "{}"), item };
    });
    if (new Set(calls.map((call) => call.id)).size < calls.length) {
      throw new TypeError("two pending calls have the same id, so their approvals cannot be told apart");
    }
    return { calls, history: calls.length > 0 ? transcript(state) : undefined, messages: state.history };
  }

  async #execute(options: ToolOptions, input: unknown, context?: RunContext, details?: CallDetails): Promise<unknown> {
    const { callId = "", name = "the tool" } = details?.toolCall ?? {};
    const approvals = context && this.#approvals.get(context.usage);
    const approval = approvals?.get(callId);
    if (!context || !approval) {
      const wasPaused = options.needsApproval === true || context?.isToolApproved({ toolName: name, callId });
      if (wasPaused) throw notConsumed(name);
      return options.execute(input, context, details);
    }

    approvals?.delete(callId);
    const notice = noticeOf(approval);
    try {
      const call = (edited: unknown): unknown => options.execute(edited, context, details);
      return addNotice(await approval.run(call, (args) => validate(options, args)), notice);
    } catch (error) {
      if (!notice || options.errorFunction === null) throw error;
      // Like the framework, keep the cause from the model unless the tool has an errorFunction.
      const output = await options.errorFunction?.(context, error, details);
      return addNotice(output ?? "An error occurred while running the tool.", notice);
    }
  }
}

/**
 * Returns what a draft reads of a state, with each call's arguments as it ran.
 * The application's context, which may hold secrets, is left out.
 */
function transcript(state: State): object {
  const json: ReturnType<State["toJSON"]> = JSON.parse(JSON.stringify(state.toJSON()));
  const calls = new Map<string, { arguments: string }>();
  for (const item of json.generatedItems) {
    if (item.type === "tool_call_item" && item.rawItem.type === "function_call")
      calls.set(item.rawItem.callId, item.rawItem);
    if (item.type !== "tool_call_output_item" || item.rawItem.type !== "function_call_result") continue;
    const call = calls.get(item.rawItem.callId);
    const edits = editsIn(item.output);
    if (call && edits) call.arguments = JSON.stringify({ ...JSON.parse(call.arguments || "{}"), ...edits });
  }
  const { $schemaVersion, originalInput, generatedItems, currentStep, conversationId, previousResponseId } = json;
  const context = { approvals: json.context.approvals, functionApprovals: json.context.functionApprovals };
  return { $schemaVersion, originalInput, generatedItems, currentStep, conversationId, previousResponseId, context };
}

async function validate({ parameters }: ToolOptions, args: Arguments): Promise<unknown> {
  const { value, issues } = (await parameters?.["~standard"]?.validate(args)) ?? { value: args };
  if (!issues) return value;
  throw new Error(`the approved arguments do not fit the tool: ${issues.map((issue) => issue.message).join("; ")}`);
}

function addNotice(output: unknown, notice: string): unknown {
  const parts: unknown[] = [output].flat();
  const isContent = (part: unknown): boolean => isPlainObject(part) && /^(text|image|file)$/.test(String(part.type));
  if (notice && parts.length > 0 && parts.every(isContent)) return [...parts, { type: "text", text: notice }];
  return withNotice(output, notice);
}
