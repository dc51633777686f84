// What the wrapper and the adapters share: the card for a call, and making an approved call.

import type { DraftOptions, Handoff } from "./client.ts";
import { HandoffError, messageOf, NotApproved } from "./errors.ts";
import { copyArguments } from "./json.ts";
import type { Abortable, Answer, Arguments, Ask, Card, CardDetails, Field, Result, Ticket } from "./types.ts";

/** The most that an ask may have. */
const maxFields = 20;
/** The longest text that fits an input in Slack. */
const maxEditableText = 3000;
/** Matches a name that masking leaves alone, as a field's must be. */
const plainName = /^[\p{L}_-]{1,40}\d?$/u;
/** Matches the name or code of an error after which a call may still have worked. */
const cutOff = /Timeout|Abort|ETIMEDOUT|ECONNRESET|EPIPE|UND_ERR_SOCKET/i;

export function askForCall(tool: string, args: unknown, given: Ask = {}): Ask {
  const copy = copyArguments(args);
  return { ...given, tool, arguments: copy, fields: given.fields ?? editableFields(copy) };
}

function editableFields(args: Arguments): Record<string, Field> {
  const fields: [string, Field][] = [];
  for (const [name, value] of Object.entries(args)) {
    const type = typeof value;
    if (type !== "string" && type !== "number" && type !== "boolean") continue;
    if (plainName.test(name) && String(value).length <= maxEditableText) fields.push([name, { type }]);
  }
  return Object.fromEntries(fields.slice(0, maxFields));
}

/** Drafts a card from a history. If that fails the person is still asked, and is told that the steps are unknown. */
export async function draftSteps(
  handoff: Handoff,
  history: unknown,
  options: DraftOptions & Abortable,
): Promise<CardDetails> {
  try {
    return await handoff.draft(history, options);
  } catch (error) {
    options.signal?.throwIfAborted();
    console.warn(`handoff: the run's steps could not be drafted: ${messageOf(error)}`);
    return { current_state: "The run's history could not be read, so its earlier steps are unknown." };
  }
}

/**
 * Builds the card for an ask. The service knows a repeated step by its goal and its ask, so neither comes
 * from the draft: a draft's ask is masked, and its goal would be missing whenever drafting fails.
 */
export function cardFor(ask: Ask, drafted: CardDetails, given: CardDetails = {}): Card {
  const reason = ask.tool
    ? { code: "approval_required", summary: "The agent needs approval before it makes this call." }
    : { code: "required_input_missing", summary: "The agent needs input from a person." };
  const goal = given.goal || ask.title || `Call ${ask.tool}`;
  return { ...drafted, reason, ...given, handoff_id: undefined, goal, ask };
}

export function requireContinue(answer: Answer): Answer {
  if (answer.decision === "continue") return answer;
  const verdict = answer.decision === "done" ? "has done this by hand, so do not do it again" : "rejected this";
  throw new NotApproved(answer.decision, `${answer.by} ${verdict}. ${noteOf(answer)}`.trim(), answer);
}

export function noteOf(answer: Answer): string {
  return answer.note ? `Note from ${answer.by}: ${answer.note}` : "";
}

/** Refuses a number that was parsed as a string because JavaScript would round it. */
export function checkExact(ask: Ask, answer: Answer): void {
  for (const [name, { type }] of Object.entries(ask.fields ?? {})) {
    const value = answer.values[name];
    if ((type === "number" || type === "integer") && typeof value === "string") {
      throw new HandoffError("inexact_number", `JavaScript cannot hold ${value}, given for ${name}, exactly`);
    }
  }
}

/** An approval that this worker has consumed, and so must report on. */
export class Approval {
  readonly answer: Answer;
  readonly #handoff: Handoff;
  readonly #ticket: Ticket;
  readonly #ask: Ask;

  constructor(handoff: Handoff, ticket: Ticket, ask: Ask, answer: Answer) {
    this.answer = answer;
    this.#handoff = handoff;
    this.#ticket = ticket;
    this.#ask = ask;
  }

  /** Makes the call with the edited arguments, once `validate` accepts them, and reports what came of it. */
  async run<Output>(
    call: (input: unknown) => Output | Promise<Output>,
    validate: (args: Arguments) => unknown = (args) => args,
  ): Promise<Output> {
    let input: unknown;
    try {
      checkExact(this.#ask, this.answer);
      input = await validate({ ...this.#ask.arguments, ...this.answer.values });
    } catch (error) {
      await this.abandon(error);
      throw error;
    }
    try {
      const output = await call(input);
      await this.#report("success", summarize(output));
      return output;
    } catch (error) {
      await this.#report(wasCutOff(error) ? "unknown" : "failed", messageOf(error));
      throw error;
    }
  }

  /** Reports that the call will not be made. */
  abandon(cause: unknown): Promise<void> {
    return this.#report("failed", `The call was not made: ${messageOf(cause)}`);
  }

  /** Never throws, or the caller could take a call that was made for one that failed. */
  async #report(result: Result, summary: string): Promise<void> {
    try {
      await this.#handoff.report(this.#ticket, result, summary);
    } catch (error) {
      console.warn(`handoff: card ${this.#ticket.id} has no report (${result}): ${messageOf(error)}`);
    }
  }
}

function summarize(output: unknown): string {
  try {
    return typeof output === "string" ? output : (JSON.stringify(output) ?? "");
  } catch {
    return ""; // It holds a bigint or a cycle.
  }
}

function wasCutOff(error: unknown): boolean {
  const withCause = [error, error instanceof Error ? error.cause : undefined];
  return withCause.some((e) => e instanceof Error && cutOff.test(`${e.name} ${"code" in e ? e.code : ""}`));
}
