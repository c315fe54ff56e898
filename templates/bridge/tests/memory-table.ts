import { setImmediate as turn } from "node:timers/promises";
import type { Fields, Item, Key, Table } from "../src/store/table";

const MAX_ITEM_BYTES = 400 * 1024;

/** A table in memory. `beforeWrite` can throw, or never return, to play a fault. */
export class MemoryTable implements Table {
  readonly items = new Map<string, Item>();
  writes = 0;
  beforeWrite: (key: Key) => void | Promise<void> = () => undefined;

  async get(key: Key) {
    await turn();
    return structuredClone(this.items.get(nameOf(key)));
  }

  async put(item: Item, expected: Fields = {}) {
    if (((item.data as Uint8Array)?.length ?? 0) > MAX_ITEM_BYTES) throw new Error("too large");
    return this.write(item, expected, () => this.items.set(nameOf(item), { ...item }));
  }

  update(key: Key, changes: Fields, expected: Fields) {
    return this.write(key, expected, (item) => Object.assign(item!, changes));
  }

  async upsert(key: Key, changes: Fields, added: Record<string, number> = {}) {
    let result!: Item;
    await this.write(key, {}, (item = { ...key }) => {
      for (const [name, value] of Object.entries(changes)) {
        if (value === undefined) delete item[name];
        else item[name] = value;
      }
      for (const [name, more] of Object.entries(added)) item[name] = Number(item[name] ?? 0) + more;
      this.items.set(nameOf(key), item);
      result = structuredClone(item);
    });
    return result;
  }

  /** What is stored of threads, tombstones aside. */
  content() {
    return [...this.items.values()].filter((item) => item.data || item.threadId);
  }

  async remove(key: Key, expected: Fields = {}) {
    let removed: Item | undefined;
    await this.write(key, expected, (item) => {
      removed = item;
      this.items.delete(nameOf(key));
    });
    return removed;
  }

  async range(pk: string, from: string, to: string) {
    await turn();
    return [...this.items.values()]
      .filter((item) => item.pk === pk && item.sk >= from && item.sk <= to)
      .sort((a, b) => (a.sk < b.sk ? -1 : 1));
  }

  async removeRange(pk: string, from: string, to: string) {
    for (const item of await this.range(pk, from, to)) await this.remove(item);
  }

  private async write(key: Key, expected: Fields, change: (item?: Item) => void) {
    await turn();
    await this.beforeWrite(key);
    this.writes++;
    const item = this.items.get(nameOf(key));
    const holds = Object.entries(expected).every(([name, value]) => item?.[name] === value);
    if (holds) change(item);
    return holds;
  }
}

function nameOf({ pk, sk }: Key) {
  return `${pk} ${sk}`;
}
