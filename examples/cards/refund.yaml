handoff_id: refund-1042
goal: Refund order 1042
done_when: The order shows one refund
current_state: The parcel came back damaged. No money has moved.
actions:
  - {step: 1, action: Read order 1042, result: success, changed_state: false}
next_steps: [Check that order 1042 has no refund yet]
ask:
  title: Refund order 1042
  tool: refund_order
  arguments: {order: "1042", amount: 400, currency: EUR, iban: DE89370400440532013000}
  fields:
    amount: {type: number, minimum: 0, maximum: 400}
