// The API's objects keep their JSON names. docs/card.md and docs/openapi.yaml describe them in full.

export type Arguments = Record<string, unknown>;

export type Result = "success" | "failed" | "partial" | "unknown";

type Choice = { const: string | number; title: string };

/** A value that a person may change or fill in, as flat JSON Schema. */
export interface Field {
  type: "string" | "number" | "integer" | "boolean" | "array";
  title?: string;
  description?: string;
  /** Only fills the form. */
  default?: string | number | boolean | readonly (string | number)[];
  minLength?: number;
  maxLength?: number;
  format?: "email" | "date" | "date-time" | "uri";
  minimum?: number;
  maximum?: number;
  enum?: readonly (string | number)[];
  oneOf?: readonly Choice[];
  items?: { type?: "string" | "number" | "integer"; enum?: readonly (string | number)[]; anyOf?: readonly Choice[] };
  minItems?: number;
  maxItems?: number;
}

/** What a card wants from a person: approval of a call, input, or both. */
export interface Ask {
  /** One line. Required without a tool. */
  title?: string;
  tool?: string;
  arguments?: Arguments;
  /** A field named like an argument edits that argument. */
  fields?: Record<string, Field>;
  required?: readonly string[];
  /** On whose behalf the agent acts. */
  requested_by?: string;
  /** Such as `90s`, `1h` or `2d`. */
  expires_after?: string;
  group?: string;
}

/** A card without an ask also needs `current_state`, `reason`, `actions` and `next_steps`. */
export interface Card {
  /** A later card with the same id is a revision. */
  handoff_id?: string;
  created_at?: string;
  status?: string;
  goal: string;
  done_when?: string;
  current_state?: string;
  reason?: {
    code?: string;
    summary?: string;
    evidence?: string;
    hypothesis?: string;
    confidence?: "low" | "medium" | "high";
  };
  /** Only `[]` says that nothing was done. */
  actions?:
    | {
        step?: number;
        action: string;
        operation?: string;
        target?: string;
        actor?: string;
        result: Result;
        /** null when nobody knows, as after a timeout. */
        changed_state: boolean | null;
        error?: string;
        error_class?: string;
        summarized?: boolean;
      }[]
    | null;
  next_steps?: string[] | null;
  verification?: string;
  constraints?: string[];
  assumptions?: string[];
  do_not_repeat?: string[];
  artifacts?: { type?: string; location: string }[];
  objects?: { ref: string; version?: string; observed_at?: string }[];
  labels?: Record<string, string>;
  ask?: Ask;
  extra?: Record<string, unknown>;
}

/** Names one revision of a card. Save it as JSON to go on waiting in another process. */
export interface Ticket {
  id: string;
  revision: number;
}

export interface Answer {
  /** Only `continue` lets the agent go on. `done` means that the person finished the task. */
  decision: "continue" | "done" | "reject";
  note: string;
  /** What the person changed or filled in. A number that JavaScript would round is a string of its digits. */
  values: Record<string, unknown>;
  by: string;
  approvers?: string[];
  at: string;
  revision: number;
}

/** A card as the service holds it. */
export interface CardStatus extends Ticket {
  state: "open" | "claimed" | "resolved" | "withdrawn" | "expired" | "refused";
  /** The masked card, or null once it is erased. */
  card: Card | null;
  /** An erased `continue` is null too: without the person's edits, it would approve another call. */
  answer: Answer | null;
  erased?: boolean;
  consumed_at?: string;
  report?: { result: Result; summary: string; at: string; revision: number };
}

export interface Abortable {
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal;
}

/** The parts of a card that a caller may give beside an ask. */
export type CardDetails = Partial<Omit<Card, "ask" | "handoff_id">>;

export interface AskOptions extends Abortable {
  /**
   * An idempotency key, such as the tool call's id. With it, a step that runs again, in any process,
   * finds its card and its answer. Without it the card is new, and is withdrawn if `signal` aborts.
   */
  key?: string;
  /** The run's messages, in any format that `handoff draft` reads. They become the card's steps. */
  history?: unknown;
  /** The goal, the labels and the rest of the card. These replace what is drafted from `history`. */
  card?: CardDetails;
}
