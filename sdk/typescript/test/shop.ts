// The scenario that each framework's test agent plays: look up an order, then ask for refunds.

import type { Handoff } from "@handoff-pipeline/sdk";
import { z } from "zod";

export const prompt = "Refund order 1042";

export const refundSchema = z.object({ order: z.string(), amount: z.number().max(500), iban: z.string() });

export type Refund = z.infer<typeof refundSchema>;

export interface Shop {
  handoff: Handoff;
  /** The refunds that the model asks for, by turn. */
  turns: Refund[][];
  /** The refunds that were paid. */
  paid: Refund[];
  /** The tool results in the model's latest prompt, as JSON. */
  seen: string;
}

export interface TestAgent {
  /** Runs to the end in one process, as the docs show. */
  run(run: string): Promise<void>;
  /** Runs until the first pause, sends the cards, and returns the saved run. */
  pause(run: string): Promise<string>;
  /** Returns the saved run after one more step, or undefined if it could not go on. */
  resume(saved: string, options: { run: string; wait?: boolean }): Promise<string | undefined>;
  /** Approves the pending calls through the framework alone, and goes on. */
  bypass(saved: string): Promise<void>;
}

/** Picks the model's next calls from the number of results so far, so that a second process can go on. */
export function nextCalls(shop: Shop, results: number): { id: string; name: string; input: object }[] {
  if (results === 0) return [{ id: "call_0", name: "get_order", input: { order: "1042" } }];
  let before = 1;
  for (const turn of shop.turns) {
    if (results === before) return turn.map((input, i) => ({ id: `call_${before + i}`, name: "refund_order", input }));
    before += turn.length;
  }
  return [];
}

export function pay(shop: Shop, refund: Refund): { refunded: number } {
  if (refund.amount === 13) throw new Error("the bank declined");
  shop.paid.push(refund);
  return { refunded: refund.amount };
}
