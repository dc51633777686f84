// Hand a task to a person and wait for the answer, with the standard library alone.

import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, type Card, card, report } from "./card.ts";

const server = process.env.HANDOFF_SERVER ?? "http://127.0.0.1:8080";
const token = process.env.HANDOFF_TOKEN;

interface Verdict {
  id: string;
  revision: number;
}

interface Handoff extends Verdict {
  state: string;
  answer: Answer | null;
}

/** Retries until the service replies. One Idempotency-Key keeps the retries one card. */
async function call<Reply>(path: string, body?: Card): Promise<Reply> {
  const headers = new Headers({ "Content-Type": "application/json", "Idempotency-Key": crypto.randomUUID() });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const init = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  for (;;) {
    const { status, text } = await fetch(server + path, { ...init, signal: AbortSignal.timeout(60_000) })
      .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
      .catch((error: unknown) => ({ status: 503, text: String(error) }));
    if (status < 300) return JSON.parse(text) as Reply;
    if (status < 500 && status !== 429) throw new Error(text);
    console.error(`retrying: ${text}`);
    await sleep(2000);
  }
}

/** Returns the answer, or null if the card was withdrawn, revised or left to expire. */
async function handOff(card: Card): Promise<Answer | null> {
  const sent = await call<Verdict>("/v1/handoffs", card);
  for (;;) {
    const now = await call<Handoff>(`/v1/handoffs/${sent.id}?wait=30s&revision=${sent.revision}`);
    if (now.answer || !["open", "claimed"].includes(now.state) || now.revision !== sent.revision) return now.answer;
  }
}

report(await handOff(card));
