// Refund an order only as a person approves it. Run it twice with one order, at once or in turn,
// and the refund is made once.

import { type Answer, Handoff, HandoffError } from "@handoff-pipeline/sdk";

interface Refund {
  order: string;
  amount: number;
  iban: string;
}

/** The agent's tool, which stands in for a payment API. */
function refundOrder({ amount, iban }: Refund, { decision, note }: Answer): string {
  console.log(`${decision}: ${note}\npaying ${amount} EUR to ${iban}`);
  return `Refunded ${amount} EUR`;
}

const order = process.argv[2] ?? "1042";
const refund = new Handoff().approve(refundOrder, {
  title: `Refund order ${order}`,
  tool: "refund_order",
  fields: { amount: { type: "integer", minimum: 1, maximum: 400 } },
});

try {
  await refund({ order, amount: 400, iban: "DE89370400440532013000" }, { key: `refund-${order}` });
} catch (error) {
  if (!(error instanceof HandoffError)) throw error;
  console.log(`${error.rule}: ${error.message}`);
  process.exitCode = 1;
}
