// Writes a run's events to its log in batches, and keeps its lease and its slot.
import type { AGUIEvent } from "@ag-ui/core";
import { timing } from "../limits";
import type { Slot } from "../store/account";
import type { Head, Thread } from "../store/thread";

/** The thread was deleted, or another instance took the run for dead and closed it. */
export class LeaseLost extends Error {}

export interface Listener {
  stopAsked(): void;
  lockedOut(): void;
  failed(error: unknown): void;
}

export class Recorder {
  private pending: AGUIEvent[] = [];
  private recorded = 0;
  private batches = 0;
  /** Writes go one after another, and none is made after one has failed. */
  private writing: Promise<void> = Promise.resolve();
  private flushTimer?: NodeJS.Timeout;
  private flushMs = timing.minFlushMs;
  private watchTimer?: NodeJS.Timeout;
  private renewedAt = Date.now();
  private followed = false;
  private closed = false;

  constructor(
    private readonly thread: Thread,
    private readonly head: Head,
    private readonly slot: Slot,
    private readonly listener: Listener,
  ) {
    this.watchLater();
  }

  /** Returns the event's position in the run. */
  add(event: AGUIEvent): number {
    this.pending.push(event);
    this.flushTimer ??= setTimeout(
      () => {
        this.flushMs = Math.min(this.flushMs * 2, timing.maxFlushMs);
        this.flushSoon();
      },
      this.followed ? timing.followedFlushMs : this.flushMs,
    );
    return this.recorded++;
  }

  flush(): Promise<void> {
    clearTimeout(this.flushTimer);
    this.flushTimer = undefined;
    return (this.writing = this.writing.then(async () => {
      const events = this.pending.splice(0);
      if (events.length === 0) return;
      const batch = { index: this.batches++, first: this.recorded - events.length, events };
      if (!(await this.thread.append(this.head.run, batch))) throw new LeaseLost();
    }));
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.flushTimer);
    clearTimeout(this.watchTimer);
  }

  private flushSoon(): void {
    this.flush().catch((error: unknown) => this.listener.failed(error));
  }

  private watchLater(): void {
    if (this.closed) return;
    this.watchTimer = setTimeout(() => {
      this.watch().then(
        () => this.watchLater(),
        (error: unknown) => this.listener.failed(error),
      );
    }, timing.watchMs);
  }

  private async watch(): Promise<void> {
    const now = await this.thread.head();
    if (this.closed) return;
    if (now?.writer !== this.head.writer || now.saved === now.run) throw new LeaseLost();
    if (now.stopAsked) this.listener.stopAsked();
    if (now.followed && !this.followed) {
      this.followed = true;
      this.flushSoon();
    }
    if (Date.now() - this.renewedAt >= timing.renewMs) {
      this.renewedAt = Date.now();
      await this.thread.mark(this.head, { leaseUntil: this.renewedAt + timing.leaseMs });
      if (!(await this.slot.renew())) this.listener.lockedOut();
    }
  }
}
