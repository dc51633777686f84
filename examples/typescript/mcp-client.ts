// Drive `handoff mcp` with the official MCP SDK, as an agent's host does.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type Answer, card, report } from "./card.ts";

interface Sent {
  ticket: string;
}

type Standing = ({ status: "answered" } & Answer) | { status: "not_yet" | "closed" };

const env = getDefaultEnvironment();
for (const [name, value] of Object.entries(process.env)) {
  if (name.startsWith("HANDOFF_") && value) env[name] = value;
}
const client = new Client({ name: "example-agent", version: "1.0.0" });
const args = ["mcp", "--agent", process.env.HANDOFF_AGENT ?? "anonymous"];
await client.connect(new StdioClientTransport({ command: "handoff", args, env }));

// From here on the SDK holds each result to its tool's output schema.
const { tools } = await client.listTools();
console.error(`tools: ${tools.map((tool) => tool.name).join(", ")}`);

async function call<Result>(name: string, input: object): Promise<Result> {
  const result = await client.callTool({ name, arguments: { ...input } });
  if (result.isError) throw new Error(JSON.stringify(result.content));
  console.error(`${name}: ${JSON.stringify(result.structuredContent)}`);
  return result.structuredContent as Result;
}

try {
  await call("check_card", card);

  // A card that turns out not to be needed is taken back.
  const needless = await call<Sent>("hand_off", { ...card, handoff_id: "certificate-staging" });
  await call("get_answer", { ticket: needless.ticket, wait_seconds: 0 });
  await call("withdraw", { ticket: needless.ticket });

  const { ticket } = await call<Sent>("hand_off", card);
  let standing: Standing;
  do {
    standing = await call<Standing>("get_answer", { ticket });
  } while (standing.status === "not_yet");
  report(standing.status === "answered" ? standing : null);
} finally {
  await client.close();
}
