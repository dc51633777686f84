import type { Answer } from "./types.ts";

/** Any failure that comes from handoff. None of them is an approval. */
export class HandoffError extends Error {
  override name = "HandoffError";
  /** Names the cause for a program: the API's rule, such as `consumed`, or one listed in docs/typescript.md. */
  readonly rule: string;

  constructor(rule: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.rule = rule;
  }
}

/** The agent may not go on, and nor may any other worker. The message is written for a model. */
export class NotApproved extends HandoffError {
  override name = "NotApproved";
  /** The answer, if it was `reject` or `done`. */
  readonly answer: Answer | undefined;

  constructor(rule: string, message: string, answer?: Answer) {
    super(rule, message);
    this.answer = answer;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
