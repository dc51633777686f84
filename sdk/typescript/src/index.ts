// Hand an agent's task to a person, and act on the answer once.

export { Handoff } from "./client.ts";
export { HandoffError, NotApproved } from "./errors.ts";
export type { Answer, Ask, AskOptions, Card, CardStatus, Field, Ticket } from "./types.ts";
