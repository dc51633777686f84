// One process of a test agent. It pauses a new run, or resumes a saved one once its parent says so.

import { once } from "node:events";
import { Handoff } from "@handoff-pipeline/sdk";

const { framework, run, turns, saved } = JSON.parse(process.argv[2]);
const { createAgent } = await import(`../build/${framework}.js`);
const shop = { handoff: new Handoff(), turns, paid: [], seen: "" };
const agent = createAgent(shop);

process.send("ready");
await once(process, "message");
const outcome = await (saved ? agent.resume(saved, { run }) : agent.pause(run)).then(
  (saved) => ({ saved }),
  (error) => ({ error: error.rule ?? error.stack }),
);
process.send({ ...outcome, paid: shop.paid, seen: shop.seen }, () => process.disconnect());
