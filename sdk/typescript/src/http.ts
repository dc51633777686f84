// Requests to the service, with retries.

import { HandoffError, messageOf, NotApproved } from "./errors.ts";
import { parseExactly } from "./json.ts";
import type { Abortable } from "./types.ts";

const longPollSeconds = 30;
const attemptTimeoutMs = 60_000;
const firstBackoffMs = 100;
const maxBackoffMs = 5_000;
const minPollIntervalMs = 250;

/** The rules by which the service says that no worker may act on a card. */
const notApprovedRules = ["not_approved", "approval_expired", "erased"];

interface Call extends Abortable {
  /** Makes it a POST. Every retry sends the same bytes. */
  body?: unknown;
  contentType?: string;
  /** How long to keep trying while the service is unavailable. */
  timeoutMs: number;
}

interface Reply {
  status: number;
  text: string;
  retryAfterMs: number;
}

interface Problem {
  rule: string;
  path: string;
  message: string;
}

export class Transport {
  readonly #server: string;
  readonly #token: string | undefined;

  constructor(server: string, token: string | undefined) {
    const url = new URL(server.includes("://") ? server : `http://${server}`);
    if (!["http:", "https:"].includes(url.protocol) || url.username || url.password) {
      throw new TypeError("the server must be an http:// or https:// URL without credentials");
    }
    if (token && /[^\x20-\x7e]/.test(token)) throw new TypeError("the token must be printable ASCII");
    this.#server = (url.origin + url.pathname).replace(/\/+$/, "");
    this.#token = token;
  }

  /** Makes a request, and repeats it after a lost connection, a 429 or a 5xx. */
  async request<Body>(path: string, call: Call): Promise<Body> {
    const headers = new Headers({ "Content-Type": call.contentType ?? "application/json" });
    if (this.#token) headers.set("Authorization", `Bearer ${this.#token}`);
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const init: RequestInit = { method: body === undefined ? "GET" : "POST", headers, body, redirect: "manual" };
    const deadline = performance.now() + call.timeoutMs;

    for (let backoffMs = firstBackoffMs; ; backoffMs = Math.min(2 * backoffMs, maxBackoffMs)) {
      const reply = await this.#attempt(path, init, deadline, call.signal);
      if (reply.status < 500 && reply.status !== 429) return decode(reply) as Body;
      const delayMs = Math.max(reply.retryAfterMs, backoffMs * (0.5 + Math.random() / 2));
      if (performance.now() + delayMs >= deadline) {
        throw new HandoffError("unavailable", `${this.#server} is unavailable: ${failure(reply).message}`);
      }
      await sleep(delayMs, call.signal);
    }
  }

  /** Makes a long poll, retrying for as long as it takes. It returns the body once `done` accepts it. */
  async poll<Body>(path: string, done: (body: Body) => boolean, signal?: AbortSignal): Promise<Body> {
    for (;;) {
      const body = await this.request<Body>(`${path}&wait=${longPollSeconds}s`, { timeoutMs: Infinity, signal });
      if (done(body)) return body;
      await sleep(minPollIntervalMs, signal); // A service that is shutting down replies at once.
    }
  }

  /** A connection that fails or times out counts as a 503. */
  async #attempt(path: string, init: RequestInit, deadline: number, signal?: AbortSignal): Promise<Reply> {
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(new Error("no reply in time"));
    const timer = setTimeout(abort, Math.min(attemptTimeoutMs, Math.max(deadline - performance.now(), 0)));
    signal?.addEventListener("abort", abort);
    try {
      const response = await fetch(this.#server + path, { ...init, signal: attempt.signal });
      const retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
      return { status: response.status, text: await response.text(), retryAfterMs };
    } catch (error) {
      signal?.throwIfAborted();
      const cause = error instanceof Error && error.cause ? error.cause : error;
      const errors = [{ rule: "unavailable", path: "", message: messageOf(cause) || messageOf(error) }];
      return { status: 503, text: JSON.stringify({ errors }), retryAfterMs: 0 };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

function decode(reply: Reply): object {
  const body = reply.status < 300 ? parseObject(reply.text) : undefined;
  if (!body) throw failure(reply);
  return body;
}

function failure({ status, text }: Reply): HandoffError {
  const { errors } = (parseObject(text) ?? {}) as { errors?: Problem[] };
  if (!Array.isArray(errors) || !errors[0]) {
    return new HandoffError("bad_reply", `the reply, with HTTP status ${status}, is not from handoff`);
  }
  const { rule } = errors[0];
  const message = errors.map((problem) => (problem.path ? `${problem.path}: ` : "") + problem.message).join("; ");
  return notApprovedRules.includes(rule) ? new NotApproved(rule, message) : new HandoffError(rule, message);
}

function parseObject(text: string): object | undefined {
  try {
    const value = parseExactly(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Ends early if the signal aborts; the next attempt then throws. */
function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}
