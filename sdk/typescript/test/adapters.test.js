// What every adapter promises, on the real framework and the real service.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { describe, it } from "node:test";
import { Handoff } from "@handoff-pipeline/sdk";
import { startService } from "./service.js";

const service = await startService();
const handoff = new Handoff(service);
const refund = { order: "1042", amount: 400, iban: "DE89370400440532013000" };
const second = { ...refund, order: "1043", amount: 70 };

/** Runs each job in a process of its own, all from the same moment. */
async function inProcesses(...jobs) {
  const env = { HANDOFF_SERVER: service.server, HANDOFF_TOKEN: service.token };
  const workers = jobs.map((job) => fork(new URL("worker.js", import.meta.url), [JSON.stringify(job)], { env }));
  await Promise.all(workers.map((worker) => once(worker, "message")));
  return Promise.all(
    workers.map(async (worker) => {
      worker.send("go");
      const [[outcome], [status]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
      assert.equal(status, 0);
      return outcome;
    }),
  );
}

for (const framework of ["ai", "openai-agents"]) {
  const { createAgent } = await import(`../build/${framework}.js`);

  function setUp(turns = [[refund]]) {
    const shop = { handoff, turns, paid: [], seen: "" };
    return { shop, agent: createAgent(shop), run: randomUUID() };
  }

  /** Runs the agent to its end, with one answer. */
  async function answerOnce(decision, rest) {
    const { shop, agent, run } = setUp();
    const running = agent.run(run);
    const card = await service.open(run);
    assert.deepEqual(shop.paid, []);
    await service.answer(card, decision, rest);
    await running;
    return { shop, status: await service.show(card) };
  }

  describe(framework, () => {
    it("shows the call and the run's steps, and runs the unmasked call on approval", async () => {
      const { shop, status } = await answerOnce("continue");
      const { goal, ask, actions, reason } = status.card;
      assert.equal(goal, "The user asked: Refund order 1042");
      assert.equal(reason.code, "approval_required");
      assert.equal(ask.tool, "refund_order");
      assert.deepEqual(ask.arguments, { ...refund, iban: "[masked:iban …3000]" });
      assert.equal(actions[0].operation, "get_order");
      assert.ok(actions.every((action) => action.changed_state === false));
      assert.deepEqual(shop.paid, [refund]);
      assert.doesNotMatch(shop.seen, /dana/);
      assert.deepEqual([status.report.result, status.report.summary], ["success", '{"refunded":400}']);
    });

    it("runs an edit, and tells the model of it and of the note", async () => {
      const { shop } = await answerOnce("continue", { values: { amount: 40 }, note: "Write to ann@example.com" });
      assert.deepEqual(shop.paid, [{ ...refund, amount: 40 }]);
      assert.match(shop.seen, /refunded\W+40\b.*in place of yours\W+amount\W+40\b.*Write to ann@example.com/);
    });

    it("tells the model why a call was rejected", async () => {
      const { shop, status } = await answerOnce("reject", { note: "It was never delivered" });
      assert.deepEqual(shop.paid, []);
      assert.match(shop.seen, /dana rejected this.*It was never delivered/);
      assert.equal(status.consumed_at, undefined);
    });

    it("tells the model that the person did it", async () => {
      const { shop } = await answerOnce("done");
      assert.deepEqual(shop.paid, []);
      assert.match(shop.seen, /dana has done this by hand/);
    });

    it("reports a call that fails, and still tells the model of the edit", async () => {
      const { shop, status } = await answerOnce("continue", { values: { amount: 13 } });
      assert.deepEqual([status.report.result, status.report.summary], ["failed", "the bank declined"]);
      assert.match(shop.seen, /error.*in place of yours/i);
    });

    it("does not run an edit that the tool's schema refuses", async () => {
      const { shop, status } = await answerOnce("continue", { values: { amount: 501 } });
      assert.deepEqual(shop.paid, []);
      assert.match(status.report.summary, /not made.*do not fit the tool/);
    });

    it("does not run a call whose card was withdrawn", async () => {
      const { shop, agent, run } = setUp();
      const saved = await agent.pause(run);
      await handoff.withdraw(await service.open(run));
      await agent.resume(saved, { run });
      assert.deepEqual(shop.paid, []);
      assert.match(shop.seen, /Nobody approved this.*withdrawn/);
    });

    it("does not run a call that was approved without handoff", async () => {
      const { shop, agent, run } = setUp();
      await agent.bypass(await agent.pause(run));
      assert.deepEqual(shop.paid, []);
      assert.match(shop.seen, /error/i);
    });

    it("finds the same card when the step is repeated, even if drafting fails", async (t) => {
      const { shop, agent, run } = setUp();
      await agent.pause(run);
      await service.answer(await service.open(run), "continue");
      t.mock.method(handoff, "draft", () => Promise.reject(new Error("no drafts today")));
      t.mock.method(console, "warn", () => {});
      await agent.resume(await agent.pause(run), { run });
      assert.deepEqual(shop.paid, [refund]);
      const revisions = (await service.cards(run)).map((card) => card.revision);
      assert.deepEqual(revisions, [1]);
    });

    it("asks again if the arguments differ from those approved, even in a masked value", async () => {
      const { shop, agent, run } = setUp();
      await agent.pause(run);
      await service.answer(await service.open(run), "continue");
      const other = { ...refund, iban: "DE62370400440532013001" };
      shop.turns = [[other]];
      const saved = await agent.pause(run);
      assert.equal(await agent.resume(saved, { run, wait: false }), undefined);
      const card = await service.open(run);
      assert.equal(card.revision, 2);
      assert.deepEqual(shop.paid, []);
      await service.answer(card, "continue");
      await agent.resume(saved, { run });
      assert.deepEqual(shop.paid, [other]);
    });

    it("asks about two calls at once, and consumes nothing until both are answered", async () => {
      const { shop, agent, run } = setUp([[refund, second]]);
      const saved = await agent.pause(run);
      const [a, b] = await service.cards(run);
      assert.equal((await service.show(a)).group[0].id, b.id);
      await service.answer(a, "continue", { values: { amount: 40 } });
      assert.equal(await agent.resume(saved, { run, wait: false }), undefined);
      assert.equal((await service.show(a)).consumed_at, undefined);
      await service.answer(b, "reject", { note: "Not this one" });
      await agent.resume(saved, { run, wait: false });
      assert.deepEqual(shop.paid, [{ ...refund, amount: 40 }]);
      assert.match(shop.seen, /Not this one/);
    });

    for (const [decision, values, changed] of [
      ["continue", { amount: 40 }, true],
      ["reject", undefined, false],
    ]) {
      it(`shows on the next card what came of ${decision}`, async () => {
        const { agent, run } = setUp([[refund], [second]]);
        const running = agent.run(run);
        await service.answer(await service.open(run), decision, { values, note: "Checked" });
        const next = await service.open(run);
        await service.answer(next, "reject");
        await running;
        assert.equal(next.card.ask.arguments.order, "1043");
        assert.deepEqual(
          [next.card.actions[1].operation, next.card.actions[1].changed_state],
          ["refund_order", changed],
        );
        assert.match(next.card.actions[1].target, values ? /amount=40\b/ : /amount=400/);
      });
    }

    it("exits, and is resumed by another process that finds the run in the feed", async () => {
      const job = { framework, run: randomUUID(), turns: [[refund]] };
      const [{ saved, paid }] = await inProcesses(job);
      assert.deepEqual(paid, []);
      const card = await service.open(job.run);
      await service.answer(card, "continue", { values: { amount: 40 } });
      for await (const entry of handoff.answers()) {
        if (entry.id !== card.id) continue;
        const [resumed] = await inProcesses({ ...job, run: entry.card.labels.run, saved });
        assert.deepEqual(resumed.paid, [{ ...refund, amount: 40 }]);
        break;
      }
      assert.equal((await service.show(card)).report.result, "success");
    });

    it("lets one of two workers make both calls, while the other tells the model nothing", async () => {
      const turns = [[refund, second]];
      const { agent, run } = setUp(turns);
      const job = { framework, run, turns, saved: await agent.pause(run) };
      for (const card of await service.cards(run)) await service.answer(card, "continue");
      const outcomes = await inProcesses(job, job);
      const winner = outcomes.find((outcome) => !outcome.error);
      assert.deepEqual(winner.paid.map((paid) => paid.order).sort(), ["1042", "1043"]);
      assert.deepEqual(outcomes[1 - outcomes.indexOf(winner)], { error: "consumed", paid: [], seen: "" });
      for (const card of await service.cards(run)) assert.equal((await service.show(card)).report.result, "success");
    });
  });
}
