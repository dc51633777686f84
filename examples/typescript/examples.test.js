// Runs each built example against a live service, through to a person's answer.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { it } from "node:test";
import { startService, until } from "../../sdk/typescript/test/service.js";

const service = await startService();

/** Runs an example, and returns its exit status and output. */
function run([example, ...args], server = service.server) {
  const env = {
    PATH: dirname(service.bin) + delimiter + process.env.PATH,
    HANDOFF_SERVER: server,
    HANDOFF_NATS_URL: service.natsURL,
    HANDOFF_TOKEN: service.token,
    HANDOFF_AGENT: "shop-bot",
  };
  return new Promise((resolve) => {
    execFile(process.execPath, [`dist/${example}.js`, ...args], { env, timeout: 120_000 }, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}

async function answer(decision, values) {
  const card = await until(async () => {
    const { handoffs } = await service.api("/handoffs?state=open");
    return handoffs.find(({ card }) => card.handoff_id !== "certificate-staging");
  });
  await service.answer(card, decision, { note: "seen by on-call", values });
}

for (const decision of ["continue", "reject"]) {
  for (const [command, overNATS] of [
    [["approve", `order-to-${decision}`]],
    [["cloudevents-nats", "structured"]],
    [["cloudevents-nats", "binary"]],
    [["mcp-client"]],
    [["mcp-client"], true],
  ]) {
    it(`${command.join(" ")}${overNATS ? " over NATS" : ""}: ${decision}`, async () => {
      const running = run(command, overNATS ? service.natsURL : service.server);
      await answer(decision);
      const { status, stdout, stderr } = await running;
      assert.match(stdout, new RegExp(`^${decision}: .*seen by on-call`), stderr);
      assert.equal(status, decision === "continue" ? 0 : 1);
    });
  }
}

it("approve pays the edited amount, once", async () => {
  const [first] = await Promise.all([run(["approve"]), answer("continue", { amount: 40 })]);
  assert.match(first.stdout, /paying 40 EUR to DE89370400440532013000/);
  assert.match((await run(["approve"])).stdout, /^consumed: /);
});
