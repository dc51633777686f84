// The part of an adapter that is the same for every framework: from a paused run to a decision on each call.

import { Approval, askForCall, cardFor, draftSteps, requireContinue } from "./approval.ts";
import { type DraftOptions, Handoff, isWaiting } from "./client.ts";
import { NotApproved } from "./errors.ts";
import type { Abortable, Ask, CardDetails, Ticket } from "./types.ts";

/** A longer message is not quoted as the goal: cutting it here could split a secret before it is masked. */
const maxGoal = 2000;

export interface ApprovalsOptions extends DraftOptions {
  /** By default `new Handoff()`. */
  handoff?: Handoff;
  /** The rest of the ask, by tool name. Without `fields`, each top-level string, number and boolean can be edited. */
  asks?: Record<string, Pick<Ask, "title" | "fields" | "required" | "expires_after">>;
}

export interface RunOptions extends Abortable {
  /** The id under which you save the run. It is each card's label `run`, and must be unique among the agent's runs. */
  run: string;
  /** On whose behalf the agent acts. */
  requestedBy?: string;
  /** The goal, the labels and the rest of each card. By default the goal is the user's last message. */
  card?: CardDetails;
}

export interface ResumeOptions extends RunOptions {
  /** If false, `resume` returns false at once, and changes nothing, while any card waits. */
  wait?: boolean;
}

export interface PendingCall {
  /** Unique in the run, and the same when the step is repeated. */
  id: string;
  tool: string;
  arguments: unknown;
}

export interface PausedRun<Call extends PendingCall> {
  calls: Call[];
  /** What the steps are drafted from. */
  history: unknown;
  /** The messages in which to look for the user's last one. */
  messages: readonly object[];
}

interface Sent<Call> {
  call: Call;
  ask: Ask;
  ticket: Ticket;
}

/** What an approved tool throws when it is run without an approval that this process has consumed. */
export function notConsumed(tool: string): Error {
  return new Error(`This process holds no approval from handoff for ${tool}. Another may have made the call.`);
}

export class Adapter {
  readonly #handoff: Handoff;
  readonly #options: ApprovalsOptions;

  constructor(options: ApprovalsOptions) {
    this.#handoff = options.handoff ?? new Handoff();
    this.#options = options;
  }

  /** Sends a card for each call, or finds the one that was sent before. Other arguments make a revision. */
  async send<Call extends PendingCall>(paused: PausedRun<Call>, options: RunOptions): Promise<Sent<Call>[]> {
    const { run, requestedBy, card, signal } = options;
    if (!run) throw new TypeError("run must name the run, to keep its cards apart from those of other runs");
    if (paused.calls.length === 0) return [];

    const { asks, reads, writes } = this.#options;
    const steps = await draftSteps(this.#handoff, paused.history, { reads, writes, signal });
    const details = { ...card, goal: card?.goal ?? quoteUser(paused.messages), labels: { ...card?.labels, run } };
    const sent: Sent<Call>[] = [];
    for (const call of paused.calls) {
      const ask = askForCall(call.tool, call.arguments, {
        ...asks?.[call.tool],
        requested_by: requestedBy,
        group: run,
      });
      const key = JSON.stringify([run, call.id]);
      sent.push({ call, ask, ticket: await this.#handoff.send(cardFor(ask, steps, details), { key, signal }) });
    }
    return sent;
  }

  /** Asks, waits for every card, and consumes the approvals. The map is empty if the run cannot go on now. */
  async decide<Call extends PendingCall>(
    paused: PausedRun<Call>,
    options: ResumeOptions,
  ): Promise<Map<Call, Approval | NotApproved>> {
    const sent = await this.send(paused, options);
    const decisions = new Map<Call, Approval | NotApproved>();
    // Nothing is consumed until every card is closed, so the process may exit at any time before.
    for (const { ticket } of sent) {
      if (options.wait === false && isWaiting(await this.#handoff.get(ticket, options), ticket)) return decisions;
      await this.#handoff.wait(ticket, options).catch(keepNotApproved);
    }
    // Every worker consumes in the same order and stops at its first loss, so one of them gets all the calls.
    try {
      for (const card of sent) decisions.set(card.call, await this.#consume(card, options).catch(keepNotApproved));
    } catch (error) {
      for (const decision of decisions.values()) {
        if (decision instanceof Approval) await decision.abandon(error);
      }
      throw error;
    }
    return decisions;
  }

  async #consume({ ticket, ask }: Sent<PendingCall>, options: Abortable): Promise<Approval> {
    requireContinue(await this.#handoff.wait(ticket, options));
    return new Approval(this.#handoff, ticket, ask, await this.#handoff.consume(ticket, options));
  }
}

function keepNotApproved(error: unknown): NotApproved {
  if (error instanceof NotApproved) return error;
  throw error;
}

/** Both frameworks give a user's message a string, or a list of parts with `text`. */
function quoteUser(messages: readonly { role?: string; content?: unknown }[]): string | undefined {
  const content = messages.findLast((message) => message.role === "user")?.content ?? "";
  const text = Array.isArray(content) ? content.map((part) => part.text ?? "").join(" ") : String(content);
  return text.trim() && text.length <= maxGoal ? `The user asked: ${text.trim()}` : undefined;
}
