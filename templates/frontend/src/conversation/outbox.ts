import type { ResumeEntry } from "@ag-ui/client";
import { parseWhole } from "../json";
import { userKey } from "../storage";
import type { SharedState } from "./draft";

export type Action =
  | { kind: "message"; text: string; agent?: string }
  | { kind: "answer"; callId: string; text: string }
  | { kind: "resume"; entry: ResumeEntry }
  | { kind: "edit"; base: SharedState; state: SharedState };

/** The bridge knows an action by its `id`, so sending one twice, or from two tabs, does no harm. */
export type Unsent = Action & { id: string; threadId: string; at: number };

const prefixOf = (accountId: string): string => userKey(accountId, "outbox/v1/");

/** What the user has done in any thread that the bridge does not have yet, oldest first. */
export function storedUnsent(accountId: string): Unsent[] {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(prefixOf(accountId)))
    .flatMap((key) => (parseWhole(localStorage.getItem(key) ?? "") as Unsent | undefined) ?? [])
    .sort((a, b) => a.at - b.at);
}

/** One thread's unsent actions. Each has a key of its own, so that tabs do not overwrite each other. */
export class Outbox {
  private items: Unsent[] = [];
  /** Those that the browser had no room for last as long as the page. */
  private readonly unstored = new Set<Unsent>();

  constructor(
    private readonly accountId: string,
    private readonly threadId: string,
  ) {
    this.reload();
  }

  /** Takes in what other tabs have added and sent. */
  reload(): void {
    const stored = storedUnsent(this.accountId).filter(({ threadId }) => threadId === this.threadId);
    this.items = [...stored, ...this.unstored].sort((a, b) => a.at - b.at);
  }

  all<Kind extends Action["kind"]>(kind: Kind): (Unsent & { kind: Kind })[] {
    return this.items.filter((item): item is Unsent & { kind: Kind } => item.kind === kind);
  }

  /** The keys of the state that were edited, with their latest values. */
  get edited(): SharedState {
    return this.all("edit").reduce((edited, { state }) => ({ ...edited, ...state }), {});
  }

  add(action: Action): string {
    const at = Math.max(Date.now(), (this.items.at(-1)?.at ?? 0) + 1);
    const item = { ...action, id: crypto.randomUUID(), threadId: this.threadId, at };
    this.items.push(item);
    try {
      localStorage.setItem(prefixOf(this.accountId) + item.id, JSON.stringify(item));
    } catch {
      this.unstored.add(item);
    }
    return item.id;
  }

  remove(isDone: (item: Unsent) => boolean = () => true): void {
    const done = this.items.filter(isDone);
    this.items = this.items.filter((item) => !done.includes(item));
    for (const item of done) {
      localStorage.removeItem(prefixOf(this.accountId) + item.id);
      this.unstored.delete(item);
    }
  }
}
