import { z } from "zod";
import { ask, send, type Bridge } from "../bridge";
import { Outbox, storedUnsent } from "../conversation/outbox";
import { messageOf } from "../errors";
import { Store } from "../store";

const threadSchema = z.object({
  id: z.string(),
  title: z.string().catch(""),
  agent: z.string().nullish(),
  updatedAt: z.coerce.date(),
});
const pageSchema = z.object({ threads: z.array(threadSchema), nextCursor: z.string().nullish() });

type Page = z.infer<typeof pageSchema>;
export type Thread = z.infer<typeof threadSchema>;

const pathOf = (id: string): string => `/threads/${encodeURIComponent(id)}`;

/** The user's threads, newest first. `threads` is unset until the first page has come. */
export class Threads {
  readonly view = new Store<Partial<Page> & { search: string; problem?: string }>({ search: "" });
  private latestRequest = 0;

  constructor(
    private readonly bridge: Bridge,
    private readonly accountId: string,
  ) {}

  readonly refresh = (): Promise<void> => this.load([]);

  readonly loadMore = (): Promise<void> => {
    const { threads = [], nextCursor } = this.view.get();
    return this.load(threads, nextCursor);
  };

  /** Shows only the threads with all these words in their title or in what was said. */
  readonly search = (search: string): Promise<void> => {
    this.view.update({ search });
    return this.refresh();
  };

  /** Tells whether it has the new title. */
  async rename(id: string, title: string): Promise<boolean> {
    try {
      const renamed = threadSchema.parse(await ask(this.bridge, "PATCH", pathOf(id), { title }));
      this.change((threads) => threads.map((thread) => (thread.id === id ? renamed : thread)));
      return true;
    } catch (error) {
      this.view.update({ problem: `The conversation was not renamed: ${messageOf(error)}` });
      return false;
    }
  }

  /** Tells whether the thread is gone. */
  async remove(id: string): Promise<boolean> {
    try {
      // The body is not awaited: it ends only when the bridge has erased Memory as well.
      await send(this.bridge, "DELETE", pathOf(id));
    } catch (error) {
      this.view.update({ problem: `The conversation was not deleted: ${messageOf(error)}` });
      return false;
    }
    new Outbox(this.accountId, id).remove();
    this.change((threads) => threads.filter((thread) => thread.id !== id));
    return true;
  }

  private change(edit: (threads: Thread[]) => Thread[]): void {
    this.latestRequest++;
    this.view.update({ threads: edit(this.view.get().threads ?? []), problem: undefined });
  }

  private async load(earlier: Thread[], cursor?: string | null): Promise<void> {
    const request = ++this.latestRequest;
    const search = this.view.get().search.trim();
    try {
      const query = new URLSearchParams({ ...(cursor && { cursor }), ...(search && { search }) });
      const page = pageSchema.parse(await ask(this.bridge, "GET", `/threads?${query}`));
      if (request !== this.latestRequest) return;
      // A page of a search can find nothing and still have a successor.
      if (page.threads.length === 0 && page.nextCursor) return this.load(earlier, page.nextCursor);
      const threads = this.withUnsent([...earlier, ...page.threads]);
      this.view.update({ threads, nextCursor: page.nextCursor, problem: undefined });
    } catch (error) {
      if (request !== this.latestRequest) return;
      const threads = this.withUnsent(this.view.get().threads ?? []);
      const problem = `Conversations could not be loaded: ${messageOf(error)}`;
      this.view.update({ threads: threads.length > 0 ? threads : undefined, problem });
    }
  }

  /** A thread that the bridge has never heard of must still be reachable. Each is listed once. */
  private withUnsent(listed: Thread[]): Thread[] {
    const threads = new Map(listed.map((thread) => [thread.id, thread]));
    for (const item of this.view.get().search.trim() ? [] : storedUnsent(this.accountId)) {
      const { threadId: id, at } = item;
      const { text: title, agent } = item.kind === "message" ? item : { text: "", agent: null };
      if (!threads.has(id)) threads.set(id, { id, title, agent, updatedAt: new Date(at) });
    }
    return [...threads.values()].sort((a, b) => b.updatedAt.getTime() - a.updatedAt.getTime());
  }
}
