// How a model learns of a person's edits and note: from a notice in the call's output.

import { type Approval, noteOf } from "./approval.ts";
import { isPlainObject } from "./json.ts";
import type { Arguments } from "./types.ts";

const editsPhrase = "approved the call with these arguments in place of yours:";
const editsLine = new RegExp(`${editsPhrase} (\\{[^\\n]*\\})$`, "gm");

/** It is empty if the person changed nothing and wrote no note. */
export function noticeOf({ answer }: Approval): string {
  if (Object.keys(answer.values).length === 0) return noteOf(answer);
  return `${answer.by} ${editsPhrase} ${JSON.stringify(answer.values)}\n${noteOf(answer)}`.trim();
}

/** Adds a notice to a tool's output, and keeps the output's shape where it can. */
export function withNotice(output: unknown, notice: string): unknown {
  if (!notice) return output;
  if (typeof output === "string") return `${output}\n\n${notice}`;
  return { ...(isPlainObject(output) ? output : { result: output }), handoff_approval: notice };
}

/**
 * Reads the edits back from an output. A framework's history keeps the arguments that the model
 * gave, so without this a later card would show a step that was never made.
 */
export function editsIn(output: unknown): Arguments | undefined {
  if (Array.isArray(output)) return editsIn(output.at(-1));
  if (isPlainObject(output)) return editsIn(output.handoff_approval ?? output.text);
  const edits = typeof output === "string" ? [...output.matchAll(editsLine)].at(-1)?.[1] : undefined;
  try {
    return edits ? JSON.parse(edits) : undefined;
  } catch {
    return undefined; // The tool's own text only looked like a notice.
  }
}
