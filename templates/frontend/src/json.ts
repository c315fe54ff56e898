import { parse } from "partial-json";

/** The value of a JSON text, or `undefined` while the text is incomplete or wrong. */
export function parseWhole(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** As much of an object as has arrived. */
export function parsePartial(text: string): Record<string, unknown> {
  try {
    return { ...parse(text) };
  } catch {
    return {};
  }
}

/** Text as it is, and anything else as indented JSON. */
export function readable(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
