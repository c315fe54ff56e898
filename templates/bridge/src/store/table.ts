// What the bridge needs of a table. Reads are strongly consistent.

export type Value = string | number | Uint8Array;

export type Key = {
  pk: string;
  sk: string;
};

export type Fields = Record<string, Value | undefined>;
export type Item = Key & Fields;

/** A write with `expected` happens only if those fields have those values (`undefined`: absent). */
export interface Table {
  get(key: Key): Promise<Item | undefined>;
  put(item: Item, expected?: Fields): Promise<boolean>;
  /** A change to `undefined` removes the field. */
  update(key: Key, changes: Fields, expected: Fields): Promise<boolean>;
  /** Changes the item, which is made if need be, adds to its numbers, and gives the result. */
  upsert(key: Key, changes: Fields, added?: Record<string, number>): Promise<Item>;
  /** The item that was removed, if any. */
  remove(key: Key, expected?: Fields): Promise<Item | undefined>;
  /** Items from `from` to `to`, both included, in order. */
  range(pk: string, from: string, to: string): Promise<Item[]>;
  removeRange(pk: string, from: string, to: string): Promise<void>;
}

/** Sorts after every character that a key can hold. */
export const LAST = "~";
