// Publish a card to JetStream with the official CloudEvents and NATS libraries, and wait for the answer.
// With the argument "binary", the event's attributes travel as headers.

import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { connect, headers } from "@nats-io/transport-node";
import { CloudEvent, HTTP } from "cloudevents";
import { type Answer, card, report } from "./card.ts";

interface Reply {
  status: "not_yet" | "answered" | "closed" | "error";
  verdict: { errors: { message: string }[] | null } | null;
  answer: Answer | null;
}

const agent = process.env.HANDOFF_AGENT ?? "anonymous";
const nats = await connect({
  servers: process.env.HANDOFF_NATS_URL ?? "nats://127.0.0.1:4222",
  token: process.env.HANDOFF_TOKEN,
  maxReconnectAttempts: -1,
});

// The NATS binding names its headers as the HTTP binding does.
const event = new CloudEvent({
  type: "handoff.requested.v1",
  source: "examples/typescript",
  datacontenttype: "application/json",
  data: card,
});
const message = process.argv[2] === "binary" ? HTTP.binary(event) : HTTP.structured(event);
const attributes = headers();
for (const [name, value] of Object.entries(message.headers)) attributes.set(name, String(value));

// The ack means that the card is kept. Set no msgID: the service finds duplicates itself.
await jetstream(nats).publish(`handoff.events.${agent}`, String(message.body), { headers: attributes });

const inquiry = JSON.stringify({ source: event.source, event_id: event.id, wait: "10s" });
for (;;) {
  const reply = await nats
    .request(`handoff.answers.${agent}`, inquiry, { timeout: 15_000 })
    .then((response) => response.json<Reply>())
    .catch((error: unknown) => console.error(`retrying: ${error}`));
  if (reply?.status === "answered" || reply?.status === "closed") {
    for (const refusal of reply.verdict?.errors ?? []) console.error(refusal.message);
    report(reply.answer);
    break;
  }
  await sleep(1000);
}
await nats.close();
