// Shared state that several clients change: each change is applied to what is stored now.
import { isDeepStrictEqual } from "node:util";

type Fields = Record<string, unknown>;

/**
 * `stored` with the change from `base` to `edited`. Objects merge by key, and lists of objects by
 * `id`. Where both sides changed one value, `edited` wins, as the later of the two.
 */
export function mergeState(base: unknown, edited: unknown, stored: unknown): unknown {
  if (isDeepStrictEqual(edited, base)) return stored;
  if (isDeepStrictEqual(stored, base)) return edited;
  if (isList(edited) && isList(stored)) return mergeLists(isList(base) ? base : [], edited, stored);
  if (!isObject(edited) || !isObject(stored)) return edited;
  const fields = mergeEntries(
    new Map(isObject(base) ? Object.entries(base) : []),
    new Map(Object.entries(edited)),
    new Map(Object.entries(stored)),
  );
  return Object.fromEntries(fields);
}

type Entries = Map<string, unknown>;

function mergeEntries(base: Entries, edited: Entries, stored: Entries): Entries {
  const merged: Entries = new Map();
  for (const key of new Set([...stored.keys(), ...edited.keys()])) {
    const value = mergeState(base.get(key), edited.get(key), stored.get(key));
    if (value !== undefined) merged.set(key, value);
  }
  return merged;
}

/** Keeps the stored order. An item that is new to it goes before the one that it was put before. */
function mergeLists(base: Fields[], edited: Fields[], stored: Fields[]): unknown[] {
  const [mine, theirs] = [byId(edited), byId(stored)];
  const merged = mergeEntries(byId(base), mine, theirs);
  const ahead = new Map<string, string[]>();
  let waiting: string[] = [];
  for (const key of mine.keys()) {
    if (theirs.has(key)) {
      ahead.set(key, waiting);
      waiting = [];
    } else {
      waiting.push(key);
    }
  }
  const order = [...theirs.keys()].flatMap((key) => [...(ahead.get(key) ?? []), key]);
  return [...order, ...waiting].filter((key) => merged.has(key)).map((key) => merged.get(key));
}

/** A model may repeat an id or leave it out, so repeats are numbered. */
function byId(items: Fields[]): Entries {
  const counts = new Map<string, number>();
  return new Map(
    items.map((item) => {
      const id = JSON.stringify(item.id ?? "");
      counts.set(id, (counts.get(id) ?? 0) + 1);
      return [`${id}#${counts.get(id)}`, item];
    }),
  );
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isList(value: unknown): value is Fields[] {
  return Array.isArray(value) && value.every(isObject);
}
