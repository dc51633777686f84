import type { Arguments } from "./types.ts";

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Like `JSON.parse`, except that a number which would be rounded becomes a string of its digits. */
export function parseExactly(text: string): unknown {
  const quoteInexact = (token: string): string => (token.startsWith('"') || isExact(token) ? token : `"${token}"`);
  return JSON.parse(text.replace(stringOrNumber, quoteInexact));
}

function isExact(literal: string): boolean {
  const number = Number(literal);
  return Number.isFinite(number) && normalize(literal) === normalize(String(number));
}

/** Gives every spelling of a decimal's magnitude one form: 1.50, 15e-1 and 0.15e1 all become `15e1`. */
function normalize(literal: string): string {
  const [mantissa = "", exponent = "0"] = literal.replace(/^-/, "").split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return "0";
  return `${digits.replace(/0+$/, "")}e${Number(exponent) + digits.length - fraction.length}`;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/**
 * Copies a call's arguments, and refuses those that JSON would alter, since the person would not see what runs.
 * Keys are sorted, so a store that reorders them, as PostgreSQL's jsonb does, does not make it another call.
 */
export function copyArguments(args: unknown): Arguments {
  if (!isPlainObject(args)) throw new TypeError("the arguments of a call must be a plain object");
  return copy(args, "arguments") as Arguments;
}

function copy(value: unknown, path: string): unknown {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (Array.isArray(value)) return Array.from(value, (item, i) => copy(item, `${path}[${i}]`));
  if (!isPlainObject(value)) throw new TypeError(`${path} is not JSON, so a card cannot show it`);
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return Object.fromEntries(names.sort().map((name) => [name, copy(value[name], `${path}.${name}`)]));
}
