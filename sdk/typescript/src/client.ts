import { Approval, askForCall, cardFor, checkExact, draftSteps, requireContinue } from "./approval.ts";
import { HandoffError, NotApproved } from "./errors.ts";
import { Transport } from "./http.ts";
import type { Abortable, Answer, Ask, AskOptions, Card, CardStatus, Field, Result, Ticket } from "./types.ts";

const defaultServer = "http://127.0.0.1:8080";
const defaultTimeoutMs = 30_000;
const withdrawTimeoutMs = 2_000;
const maxSummary = 4000;
/** The CloudEvents source. It is part of a card's identity, so it never changes. */
const source = "handoff-sdk";

interface Options {
  /** By default `HANDOFF_SERVER`, else a service on this machine. */
  server?: string;
  /** By default `HANDOFF_TOKEN`. */
  token?: string;
  /** How long a request is retried: 30 s by default. `wait`, `consume` and `answers` retry until they are aborted. */
  timeoutMs?: number;
}

export interface DraftOptions {
  /** Patterns of tools that change nothing, such as `lookup_*`. */
  reads?: readonly string[];
  /** Patterns of tools that change something. */
  writes?: readonly string[];
}

/** A client of the handoff service. It holds no connection, and can be shared. */
export class Handoff {
  readonly #transport: Transport;
  readonly #timeoutMs: number;

  constructor({ server, token, timeoutMs = defaultTimeoutMs }: Options = {}) {
    const env = globalThis.process?.env ?? {};
    this.#transport = new Transport(
      server || env.HANDOFF_SERVER || defaultServer,
      (token ?? env.HANDOFF_TOKEN)?.trim(),
    );
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Wraps a function so that each call asks a person, waits, consumes the approval, runs with the
   * person's edits, and reports. The function also gets the answer, for its note.
   *
   * The tool's name defaults to the function's. Unless `fields` is given, a person may edit each
   * top-level string, number and boolean. A call throws `NotApproved` if the function may not run,
   * and `HandoffError` with the rule `consumed` if another worker has the approval.
   */
  approve<Args extends object, Output>(
    fn: (args: Args, answer: Answer) => Output | Promise<Output>,
    ask: Omit<Ask, "arguments"> = {},
  ): (args: Args, options?: AskOptions) => Promise<Output> {
    const tool = ask.tool ?? fn.name;
    if (!tool) throw new TypeError("the function has no name, so give the ask a tool");
    return async (args, options = {}) => {
      const call = askForCall(tool, args, ask);
      const { ticket } = await this.#ask(call, options);
      const approval = new Approval(this, ticket, call, await this.consume(ticket, options));
      return approval.run((edited) => fn(edited as Args, approval.answer));
    };
  }

  /** Asks a person to fill in `fields`, or with none to write a note. It throws `NotApproved` unless they continue. */
  async ask(ask: Omit<Ask, "tool" | "arguments"> & { title: string }, options: AskOptions = {}): Promise<Answer> {
    const { answer } = await this.#ask(ask, options);
    checkExact(ask, answer);
    return answer;
  }

  /** Asks a person to pick one of a list of values, or of an object's keys, which are shown by their titles. */
  async choose<const Choice extends string>(
    title: string,
    choices: readonly Choice[] | Readonly<Record<Choice, string>>,
    options: AskOptions = {},
  ): Promise<Choice> {
    const choice: Field = Array.isArray(choices)
      ? { type: "string", enum: choices }
      : { type: "string", oneOf: Object.entries(choices).map(([value, title]) => ({ const: value, title })) };
    const { values } = await this.ask({ title, fields: { choice }, required: ["choice"] }, options);
    return values.choice as Choice;
  }

  /**
   * Sends a card. A retry is never a second card. With an idempotency `key`, nor is a repeat in any
   * process, as long as the goal and the ask are the same; otherwise it is a revision.
   */
  async send(card: Card, { key, signal }: Abortable & { key?: string } = {}): Promise<Ticket> {
    const step = key ? await digest(key) : undefined;
    const event = {
      specversion: "1.0",
      type: "handoff.requested.v1",
      source,
      id: crypto.randomUUID(),
      idempotencykey: step,
      data: { ...card, handoff_id: card.handoff_id || (step && `step-${step}`) },
    };
    const call = { body: event, contentType: "application/cloudevents+json", timeoutMs: this.#timeoutMs, signal };
    const { id, revision } = await this.#transport.request<Ticket>("/v1/handoffs", call);
    if (!id || !revision) throw new HandoffError("bad_reply", "the reply names no card, so it is not from handoff");
    return { id, revision };
  }

  /** Returns the card as it stands, with the answer to the ticket's revision or null. */
  async get(ticket: Ticket, { signal }: Abortable = {}): Promise<CardStatus> {
    const path = `${cardPath(ticket)}?revision=${ticket.revision}`;
    return readStatus(await this.#transport.request(path, { timeoutMs: this.#timeoutMs, signal }));
  }

  /**
   * Waits for the answer, whatever its decision, through lost connections and restarts of the service.
   * It throws `NotApproved` if the card is withdrawn, expires or is erased.
   */
  async wait(ticket: Ticket, { signal }: Abortable = {}): Promise<Answer> {
    const path = `${cardPath(ticket)}?revision=${ticket.revision}`;
    const status = await this.#transport.poll<CardStatus>(path, (status) => !isWaiting(status, ticket), signal);
    const { answer, consumed_at, erased, revision, state } = readStatus(status);
    if (answer) return answer;
    if (consumed_at) throw new HandoffError("consumed", "the approval was consumed, and then erased");
    if (revision !== ticket.revision) throw new HandoffError("revised", "a later revision has replaced this card");
    if (erased) throw new NotApproved("erased", "The card was erased, and any approval with it.");
    throw new NotApproved(state, `Nobody approved this: the request was closed as ${state}.`);
  }

  /** Closes a card that needs no answer. It throws if the card has been answered or revised. */
  async withdraw(ticket: Ticket, { signal }: Abortable = {}): Promise<void> {
    const body = { revision: ticket.revision };
    await this.#transport.request(`${cardPath(ticket)}/withdraw`, { body, timeoutMs: this.#timeoutMs, signal });
  }

  /** Takes a `continue` for this worker. It succeeds once among all workers; then the rule is `consumed`. */
  async consume(ticket: Ticket, { signal }: Abortable = {}): Promise<Answer> {
    // Giving up could lose an approval that the service has already handed to this key.
    const call = { body: { revision: ticket.revision, key: crypto.randomUUID() }, timeoutMs: Infinity, signal };
    const { answer } = readStatus(await this.#transport.request(`${cardPath(ticket)}/consume`, call));
    if (answer?.decision !== "continue") throw new HandoffError("bad_reply", "the reply holds no approval");
    return answer;
  }

  /** Says what came of a `continue`. The summary is cut to 4,000 characters. */
  async report(ticket: Ticket, result: Result, summary = "", { signal }: Abortable = {}): Promise<void> {
    const body = { revision: ticket.revision, result, summary: truncate(summary, maxSummary) };
    await this.#transport.request(`${cardPath(ticket)}/report`, { body, timeoutMs: this.#timeoutMs, signal });
  }

  /**
   * Follows this agent's cards as they close, without end. Save an entry's `cursor` once it is handled,
   * and pass it to go on from there. Entries may then come again, but none is missed.
   */
  async *answers(
    options: Abortable & { cursor?: string } = {},
  ): AsyncGenerator<CardStatus & { cursor: string }, never> {
    type Page = { answers: CardStatus[]; next: string };
    let cursor = options.cursor ?? "";
    for (;;) {
      const path = `/v1/answers?cursor=${encodeURIComponent(cursor)}`;
      const hasMoved = (page: Page): boolean => page.answers.length > 0 || page.next !== cursor;
      const { answers, next } = await this.#transport.poll(path, hasMoved, options.signal);
      for (const entry of answers) yield { ...readStatus(entry), cursor: entry === answers.at(-1) ? next : cursor };
      cursor = next;
    }
  }

  /** Turns a run's messages into a masked card. The service stores neither. */
  async draft(history: unknown, { reads = [], writes = [], signal }: DraftOptions & Abortable = {}): Promise<Card> {
    const query = new URLSearchParams();
    for (const pattern of reads) query.append("reads", pattern);
    for (const pattern of writes) query.append("writes", pattern);
    return this.#transport.request(`/v1/drafts?${query}`, { body: history, timeoutMs: this.#timeoutMs, signal });
  }

  /** Sends an ask and waits. It returns only on `continue`. */
  async #ask(ask: Ask, { key, history, card, signal }: AskOptions): Promise<{ ticket: Ticket; answer: Answer }> {
    const steps = history === undefined ? {} : await draftSteps(this, history, { signal });
    const ticket = await this.send(cardFor(ask, steps, card), { key: key || crypto.randomUUID(), signal });
    try {
      return { ticket, answer: requireContinue(await this.wait(ticket, { signal })) };
    } catch (error) {
      if (signal?.aborted && !key) {
        // Nothing can find this card again. If the withdrawal fails, an answer is still never consumed.
        await this.withdraw(ticket, { signal: AbortSignal.timeout(withdrawTimeoutMs) }).catch(() => {});
      }
      throw error;
    }
  }
}

export function isWaiting(status: CardStatus, ticket: Ticket): boolean {
  return status.revision === ticket.revision && (status.state === "open" || status.state === "claimed");
}

function cardPath(ticket: Ticket): string {
  return `/v1/handoffs/${encodeURIComponent(ticket.id)}`;
}

/** Drops an erased approval, and adds the `values` that the service leaves out when there are none. */
function readStatus(status: CardStatus): CardStatus {
  const { answer, erased } = status;
  if (!answer || (erased && answer.decision === "continue")) return { ...status, answer: null };
  return { ...status, answer: { ...answer, values: answer.values ?? {} } };
}

async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(hash, 0, 10), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Masking would not know a part of a secret, so the word at which the text is cut goes too. */
function truncate(text: string, max: number): string {
  const characters = Array.from(text.slice(0, 2 * max + 1));
  if (characters.length <= max) return text;
  const kept = characters.slice(0, max - 1).join("");
  return `${kept.replace(/[\w+/=.@-]{1,200}$/, "")}…`;
}
