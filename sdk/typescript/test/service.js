// Runs the real binary for a test file, and plays the person who answers.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

/** Polls until check returns something truthy, and returns that. */
export async function until(check) {
  const deadline = Date.now() + 120_000;
  for (;;) {
    const value = await check();
    if (value) return value;
    assert.ok(Date.now() < deadline, `still waiting for ${check}`);
    await pause(25);
  }
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

function binary(dir) {
  if (process.env.HANDOFF_BIN) return process.env.HANDOFF_BIN;
  const path = join(dir, "handoff");
  execFileSync("go", ["build", "-o", path, "./cmd/handoff"], { cwd: new URL("../../..", import.meta.url) });
  return path;
}

export async function startService() {
  const dir = mkdtempSync(join(tmpdir(), "handoff-sdk-"));
  const [http, nats] = await freePorts(2);
  const [token, responder] = [randomUUID(), randomUUID()];
  const tokens = [
    { name: "shop-bot", role: "agent", token },
    { name: "dana", role: "admin", token: responder },
  ];
  writeFileSync(join(dir, "handoff.yaml"), JSON.stringify({ tokens }));
  const bin = binary(dir);
  let child;
  let storage = ["--data", "data"];
  const command = (...args) =>
    execFileSync(bin, args, { cwd: dir, env: { HANDOFF_SERVER: service.server, HANDOFF_TOKEN: responder } });

  const service = {
    bin,
    server: `http://127.0.0.1:${http}`,
    natsURL: `nats://127.0.0.1:${nats}`,
    token,

    async start() {
      const listen = ["--listen", `127.0.0.1:${http}`, "--nats-listen", `127.0.0.1:${nats}`];
      const args = ["serve", "--config", "handoff.yaml", ...storage, "--log-level", "error", ...listen];
      child = spawn(bin, args, { cwd: dir, env: {}, stdio: ["ignore", "ignore", "inherit"] });
      await until(async () => {
        assert.equal(child.exitCode, null, "the service has exited");
        return (await fetch(`${service.server}/readyz`).catch(() => null))?.ok;
      });
    },

    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },

    erase: ({ id }) => command("audit", "erase", id, "--reason", "The customer asked", "--yes"),

    async restoreOwnBackup() {
      command("backup", "backup.zip");
      await service.kill();
      storage = ["--data", "restored", "--secret-file", "data/secret"];
      command("restore", "backup.zip", ...storage);
      await service.start();
    },

    /** Calls the API as the person. A string body is sent as it is. */
    async api(path, body) {
      const text = typeof body === "string" ? body : JSON.stringify(body);
      const headers = { Authorization: `Bearer ${responder}`, "Content-Type": "application/json" };
      const reply = await fetch(`${service.server}/v1${path}`, { method: body ? "POST" : "GET", headers, body: text });
      const json = await reply.json();
      assert.ok(reply.ok, JSON.stringify(json));
      return json;
    },

    show: ({ id }) => service.api(`/handoffs/${id}`),

    /** Lists the cards with the label `run`, oldest first. */
    async cards(run) {
      const { handoffs } = await service.api("/handoffs?limit=1000");
      return handoffs.filter(({ card }) => card?.labels?.run === run).reverse();
    },

    /** Waits for an open card with the label `run`. */
    open: (run) => until(async () => (await service.cards(run)).find((card) => card.state === "open")),

    answer: ({ id, revision }, decision, rest) =>
      service.api(`/handoffs/${id}/resolve`, { revision, decision, ...rest }),
  };

  after(async () => {
    await service.kill();
    rmSync(dir, { recursive: true });
  });
  await service.start();
  return service;
}
