import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { describe, it } from "node:test";
import { Handoff, NotApproved } from "@handoff-pipeline/sdk";
import { startService, until } from "./service.js";

const service = await startService();
const handoff = new Handoff(service);
const refund = { order: "1042", amount: 400 };
const card = { goal: "Refund order 1042", ask: { tool: "refund_order", arguments: refund } };
const send = (ask) => handoff.send({ ...card, ask: { ...card.ask, ...ask } }, { key: randomUUID() });

/** Starts an ask with a label of its own, and returns its open card and its outcome: a value or an error. */
async function start(asking) {
  const run = randomUUID();
  const outcome = asking({ card: { labels: { run } } }).then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
  return { run, outcome, open: await service.open(run) };
}

/** Returns a client behind a proxy. `intercept` may handle a request itself, by returning true. */
async function behindProxy(t, intercept, options) {
  const proxy = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const forward = async () => {
      const kept = { authorization: headers.authorization, "content-type": headers["content-type"] };
      const reply = await fetch(service.server + url, { method, headers: kept, body });
      return { status: reply.status, text: await reply.text() };
    };
    if (await intercept(url, response, forward)) return;
    const { status, text } = await forward();
    response.writeHead(status).end(text);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.after(() => proxy.close().closeAllConnections());
  return new Handoff({ server: `127.0.0.1:${proxy.address().port}/`, token: service.token, ...options });
}

describe("approve", () => {
  const refund_order = (args, answer) => ({ ...args, note: answer.note });

  it("runs with the edits and reports", async () => {
    const { open, outcome } = await start((options) => handoff.approve(refund_order)(refund, options));
    assert.deepEqual(open.card.ask.fields, { amount: { type: "number" }, order: { type: "string" } });
    await service.answer(open, "continue", { values: { amount: 40.1 }, note: "Partly" });
    assert.deepEqual(await outcome, { value: { order: "1042", amount: 40.1, note: "Partly" } });
    assert.equal((await handoff.get(open)).report.result, "success");
  });

  it("runs what was shown, whatever the caller changes while it waits", async () => {
    const args = { lines: [1] };
    const { open, outcome } = await start((options) => handoff.approve(refund_order)(args, options));
    args.lines.push(2);
    await service.answer(open, "continue");
    assert.deepEqual((await outcome).value.lines, [1]);
  });

  it("throws NotApproved with a rejection's answer", async () => {
    const { open, outcome } = await start((options) => handoff.approve(refund_order)(refund, options));
    await service.answer(open, "reject", { note: "Too much" });
    const { error } = await outcome;
    assert.ok(error instanceof NotApproved);
    assert.deepEqual([error.rule, error.answer.note], ["reject", "Too much"]);
  });

  it("runs once for two workers with one key, whatever the order of the arguments", async () => {
    const [key, approved] = [randomUUID(), handoff.approve(refund_order)];
    const { open, outcome } = await start((options) => approved(refund, { ...options, key }));
    const other = approved({ amount: 400, order: "1042" }, { key }).catch((error) => error);
    await service.answer(open, "continue");
    const outcomes = [await outcome.then(({ value, error }) => value ?? error), await other];
    assert.deepEqual(outcomes.map((outcome) => outcome.rule ?? "ran").sort(), ["consumed", "ran"]);
    assert.ok(!outcomes.some((outcome) => outcome instanceof NotApproved));
  });

  for (const [thrown, result] of [
    [new Error(`no: ${"😀".repeat(5000)}`), "failed"],
    [new DOMException("too slow", "TimeoutError"), "unknown"],
    [new TypeError("fetch failed", { cause: Object.assign(new Error("reset"), { code: "ECONNRESET" }) }), "unknown"],
  ]) {
    it(`reports ${thrown.name} as ${result}, and throws it`, async () => {
      const approved = handoff.approve(() => Promise.reject(thrown), { tool: "refund_order" });
      const { open, outcome } = await start((options) => approved(refund, options));
      await service.answer(open, "continue");
      assert.equal((await outcome).error, thrown);
      assert.equal((await handoff.get(open)).report.result, result);
    });
  }

  for (const [typed, exact] of [
    ["9007199254740993", false],
    ["0.12345678901234567891", false],
    ["9007199254740992", true],
    ["-0.10", true],
    ["1.5e-7", true],
    ["1000000000000000000000", true],
  ]) {
    it(`${exact ? "runs" : "refuses"} an edit to ${typed}`, async () => {
      const { open, outcome } = await start((options) => handoff.approve(refund_order)(refund, options));
      await service.api(
        `/handoffs/${open.id}/resolve`,
        `{"revision":1,"decision":"continue","values":{"amount":${typed}}}`,
      );
      const { value, error } = await outcome;
      assert.deepEqual(
        [value?.amount, error?.rule],
        exact ? [Number(typed), undefined] : [undefined, "inexact_number"],
      );
      const { answer, report } = await handoff.get(open);
      assert.deepEqual([answer.values.amount, report.result], exact ? [Number(typed), "success"] : [typed, "failed"]);
    });
  }

  it("refuses arguments that a card cannot show", async () => {
    for (const amount of [Number.NaN, 1n, new Map(), new Date(), [undefined]]) {
      await assert.rejects(handoff.approve(refund_order)({ amount }), /arguments.amount.* is not JSON/);
    }
  });

  it("withdraws a card without a key when it is aborted", async (t) => {
    const [stop, wait] = [new AbortController(), t.mock.method(handoff, "wait")];
    const { open, outcome } = await start((options) =>
      handoff.approve(refund_order)(refund, { ...options, signal: stop.signal }),
    );
    await until(() => wait.mock.callCount());
    stop.abort();
    assert.equal((await outcome).error, stop.signal.reason);
    assert.equal((await handoff.get(open)).state, "withdrawn");
  });

  it("asks with unknown steps if the history cannot be read", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    const { open, outcome } = await start((options) =>
      handoff.approve(refund_order)(refund, { ...options, history: [7] }),
    );
    await service.answer(open, "reject");
    await outcome;
    assert.equal(open.card.actions[0].changed_state, null);
    assert.equal(warn.mock.callCount(), 1);
  });

  it("makes one card, one call and one report when each first reply is lost", async (t) => {
    const lost = new Set();
    const client = await behindProxy(t, async (url, response, forward) => {
      if (lost.has(url)) return false;
      lost.add(url);
      await forward();
      return response.destroy();
    });
    const call = t.mock.fn(refund_order);
    const { run, open, outcome } = await start((options) => client.approve(call)(refund, options));
    await service.answer(open, "continue");
    assert.equal((await outcome).value.amount, 400);
    assert.deepEqual([lost.size, call.mock.callCount(), (await service.cards(run)).length], [4, 1, 1]);
    assert.equal((await handoff.get(open)).report.result, "success");
  });

  it("does not run on an approval from before a restore", async (t) => {
    let restored = false;
    const client = await behindProxy(t, async (url, _response, forward) => {
      if (restored || !url.endsWith("/consume")) return false;
      restored = true;
      await forward();
      await service.restoreOwnBackup();
    });
    const { open, outcome } = await start((options) => client.approve(assert.fail)(refund, options));
    await service.answer(open, "continue");
    const { error } = await outcome;
    assert.deepEqual([error.name, error.rule], ["HandoffError", "restored"]);
  });

  it("returns the result of a call whose report is refused", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    const client = await behindProxy(t, (url, response) => url.endsWith("/report") && response.writeHead(403).end());
    const { open, outcome } = await start((options) => client.approve(refund_order)(refund, options));
    await service.answer(open, "continue");
    assert.equal((await outcome).value.amount, 400);
    assert.match(warn.mock.calls[0].arguments[0], /has no report/);
  });

  for (const [status, body, rule] of [
    [503, "", "unavailable"],
    [200, "<html>Sign in</html>", "bad_reply"],
    [200, "{}", "bad_reply"],
  ]) {
    it(`never runs on HTTP ${status} ${body}`, async (t) => {
      const options = status === 503 ? { timeoutMs: 200 } : {};
      const client = await behindProxy(t, (_url, response) => response.writeHead(status).end(body), options);
      await assert.rejects(client.approve(assert.fail)(refund), { rule });
    });
  }
});

describe("input", () => {
  it("returns what the person typed", async () => {
    const ask = { title: "Where to?", fields: { to: { type: "string", format: "email" } }, required: ["to"] };
    const { open, outcome } = await start((options) => handoff.ask(ask, options));
    assert.equal(open.card.reason.code, "required_input_missing");
    await service.answer(open, "continue", { values: { to: "ann@example.com" } });
    assert.deepEqual((await outcome).value.values, { to: "ann@example.com" });
  });

  for (const choices of [["card", "credit"], { card: "To the card", credit: "As store credit" }]) {
    it(`returns one of ${JSON.stringify(choices)}`, async () => {
      const { open, outcome } = await start((options) => handoff.choose("How?", choices, options));
      await service.answer(open, "continue", { values: { choice: "credit" } });
      assert.deepEqual(await outcome, { value: "credit" });
    });
  }
});

describe("cards", () => {
  it("names every cause of a refusal", async () => {
    await assert.rejects(handoff.send({ goal: "Help" }), { rule: "required", message: /current_state.*next_steps/ });
  });

  it("waits through a crash of the service", async () => {
    const ticket = await send();
    const waiting = handoff.wait(ticket);
    await service.kill();
    await service.start();
    await service.answer(ticket, "continue");
    assert.equal((await waiting).decision, "continue");
  });

  it("takes neither a withdrawal nor an expiry for an answer", async () => {
    const [withdrawn, expired] = [await send(), await send({ expires_after: "1s" })];
    await handoff.withdraw(withdrawn);
    await assert.rejects(handoff.wait(withdrawn), { name: "NotApproved", rule: "withdrawn" });
    await assert.rejects(handoff.wait(expired), { name: "NotApproved", rule: "expired" });
    await assert.rejects(handoff.consume(expired), { name: "NotApproved", rule: "not_approved" });
  });

  it("takes an erased approval for none, and does not deny a call that was made", async () => {
    const [unused, used] = [await send(), await send()];
    for (const ticket of [unused, used]) await service.answer(ticket, "continue");
    await handoff.consume(used);
    for (const ticket of [unused, used]) service.erase(ticket);
    await assert.rejects(handoff.wait(unused), { name: "NotApproved", rule: "erased" });
    await assert.rejects(handoff.consume(unused), { name: "NotApproved", rule: "erased" });
    await assert.rejects(handoff.wait(used), { name: "HandoffError", rule: "consumed" });
    assert.equal((await handoff.get(unused)).answer, null);
    for await (const entry of handoff.answers()) {
      if (entry.id !== unused.id) continue;
      assert.deepEqual([entry.erased, entry.answer], [true, null]);
      break;
    }
  });

  it("leaves no part of a secret at the end of a long summary", async () => {
    const ticket = await send();
    await service.answer(ticket, "continue");
    await handoff.report(ticket, "success", `${"слово ".repeat(663)}ghp_${"a1B2".repeat(9)}`);
    assert.equal((await handoff.get(ticket)).report.summary, `${"слово ".repeat(663)}…`);
  });

  it("neither takes a later revision's answer nor withdraws it", async () => {
    const handoff_id = randomUUID();
    const first = await handoff.send({ ...card, handoff_id });
    const later = await handoff.send({ ...card, handoff_id, goal: "Refund it twice" });
    await assert.rejects(handoff.withdraw(first), { name: "HandoffError" });
    await service.answer(later, "continue");
    await assert.rejects(handoff.wait(first), { name: "HandoffError", rule: "revised" });
  });

  it("follows the feed, and misses nothing from a saved cursor", async () => {
    const tickets = [await send(), await send(), await send()];
    const find = async (ticket, cursor) => {
      for await (const entry of handoff.answers({ cursor })) if (entry.id === ticket.id) return entry;
    };
    await service.answer(tickets[0], "continue");
    await handoff.withdraw(tickets[1]);
    const withdrawn = await find(tickets[1], (await find(tickets[0])).cursor);
    assert.deepEqual([withdrawn.state, withdrawn.answer], ["withdrawn", null]);
    const next = handoff.answers({ cursor: withdrawn.cursor }).next();
    await service.answer(tickets[2], "reject");
    assert.equal((await next).value.id, tickets[2].id);
  });
});
