// AgentCore Memory, a second store of what was said. It has no call that erases a session.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsError, type AwsService } from "../aws";
import { timing } from "../limits";

/** Under each, a user's records are in `/<user>/<session>`, or else all together in `/<user>`. */
const NAMESPACES = ["/facts", "/preferences"];
const SESSION_ID = /^[a-zA-Z0-9][\w-]{0,99}$/;
const PAGE_SIZE = 100;

export interface MemoryEvent {
  eventId: string;
  eventTimestamp: number;
}

interface MemoryRecord {
  memoryRecordId: string;
  namespaces: string[];
  /** The time of the event that it was learnt from. */
  timestamp?: number;
}

export class Memory {
  constructor(
    private readonly service: AwsService,
    private readonly id: string,
  ) {}

  events(user: string, thread: string): Promise<MemoryEvent[]> {
    const path = `/actor/${user}/sessions/${sessionOf(thread)}`;
    return this.list("ListEvents", path, { includePayloads: false }, "events");
  }

  async eraseEvents(user: string, thread: string, events: MemoryEvent[]): Promise<void> {
    const session = `/memories/${this.id}/actor/${user}/sessions/${sessionOf(thread)}`;
    for (const [index, { eventId }] of events.entries()) {
      if (index > 0) await sleep(timing.eraseEventMs);
      const path = `${session}/events/${encodeURIComponent(eventId)}`;
      await unlessMissing(this.service.call("DeleteEvent", { method: "DELETE", path }));
    }
  }

  /** A record that is in no thread's namespace can be traced only by the time of its `events`. */
  async eraseRecords(user: string, threads: string[], events: MemoryEvent[] = []): Promise<void> {
    const times = new Set(events.map((event) => event.eventTimestamp));
    const eraseUnder = async (root: string): Promise<void> => {
      const doomed = new Set(threads.map((thread) => `${root}/${sessionOf(thread)}`));
      const isDoomed = ({ namespaces, timestamp = NaN }: MemoryRecord): boolean =>
        namespaces.some((name) => doomed.has(name) || (name === root && times.has(timestamp)));
      const records = await this.list<MemoryRecord>(
        "ListMemoryRecords",
        "/memoryRecords",
        { namespacePath: root },
        "memoryRecordSummaries",
      );
      const ids = records.filter(isDoomed).map(({ memoryRecordId }) => ({ memoryRecordId }));
      while (ids.length > 0) await this.eraseBatch(ids.splice(0, PAGE_SIZE));
    };
    await Promise.all(NAMESPACES.map((namespace) => eraseUnder(`${namespace}/${user}`)));
  }

  private async eraseBatch(records: object[]): Promise<void> {
    const path = `/memories/${this.id}/memoryRecords/batchDelete`;
    const { failedRecords } = await this.service.call<{ failedRecords: { errorCode?: number }[] }>(
      "BatchDeleteMemoryRecords",
      { path, body: { records } },
    );
    const left = failedRecords.filter(({ errorCode }) => errorCode !== 404);
    if (left.length > 0) throw new Error(`Memory kept ${left.length} records`);
  }

  private async list<T>(operation: string, path: string, input: object, of: string): Promise<T[]> {
    const items: T[] = [];
    let nextToken: unknown;
    do {
      const body = { ...input, maxResults: PAGE_SIZE, nextToken };
      const request = { path: `/memories/${this.id}${path}`, body };
      const page = await unlessMissing(
        this.service.call<Record<string, unknown>>(operation, request),
      );
      items.push(...((page?.[of] ?? []) as T[]));
      nextToken = page?.nextToken;
    } while (nextToken);
    return items;
  }
}

/** The session that the starter agents keep a thread's events in. */
function sessionOf(thread: string): string {
  return SESSION_ID.test(thread) ? thread : createHash("sha256").update(thread).digest("hex");
}

function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof AwsError && error.status === 404) return undefined;
    throw error;
  });
}
