// What the examples without the SDK share: a card to send, and the end of a run.

export interface Answer {
  decision: "continue" | "done" | "reject";
  note: string;
}

export const card = {
  handoff_id: "certificate-shop",
  goal: "Renew the TLS certificate of shop.example.com",
  done_when: "shop.example.com serves the new certificate",
  current_state: "Certificate 81 is issued. The load balancer still serves the old one.",
  reason: {
    code: "permission_denied",
    summary: "The load balancer refused the new certificate",
    evidence: "PUT /listeners/443 returned HTTP 403",
    hypothesis: "The agent's role may not edit listeners",
  },
  actions: [
    { step: 1, action: "Issued certificate 81", result: "success", changed_state: true },
    { step: 2, action: "Tried to attach it", result: "failed", changed_state: false, error: "HTTP 403" },
  ],
  next_steps: ["Check whether the agent's role may edit listeners", "Once it may, repeat only step 2"],
  verification: "Connect to shop.example.com and read the certificate's expiry date",
  do_not_repeat: ["Do not issue another certificate"],
};

/** Prints the answer. Only continue lets the agent go on, so only that exits with 0. */
export function report(answer: Answer | null): void {
  console.log(answer ? `${answer.decision}: ${answer.note}` : "closed with no answer");
  process.exitCode = answer?.decision === "continue" ? 0 : 1;
}
