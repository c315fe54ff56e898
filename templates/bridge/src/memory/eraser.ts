// Erases deleted threads from Memory. Records are extracted some time after their events, so a
// delete is noted in the user's account, and their later requests sweep again until it is settled.
import { report } from "../errors";
import { timing } from "../limits";
import type { Account } from "../store/account";
import type { Threads } from "../store/threads";
import type { Memory } from "./memory";

/** Keeps one request from paying for a long backlog. */
const SETTLED_AT_ONCE = 10;

export class Eraser {
  constructor(
    private readonly memory: Memory,
    private readonly account: Account,
    private readonly threads: Threads,
  ) {}

  /** Whether it succeeded. What fails is left to the sweeps. */
  erase(thread: string): Promise<boolean> {
    return attempt(async () => {
      const { user } = this.account;
      const events = await this.memory.events(user, thread);
      await this.memory.eraseRecords(user, [thread], events);
      await this.memory.eraseEvents(user, thread, events);
    });
  }

  /** Erases what was learnt since from the threads that were deleted lately. */
  async sweep(): Promise<void> {
    const { user, deleted } = this.account;
    if (deleted.size > 0) await attempt(() => this.memory.eraseRecords(user, [...deleted.keys()]));
  }

  /** A last pass for the threads that nothing more can be learnt from. */
  async settle(): Promise<void> {
    const due = [...this.account.deleted].filter(([, at]) => at + timing.settleMs < Date.now());
    for (const [id] of due.slice(0, SETTLED_AT_ONCE)) {
      await attempt(async () => {
        const isUsedAgain = await this.threads.open(id).head();
        if (isUsedAgain || (await this.erase(id))) await this.account.noteDeleted(id, undefined);
      });
    }
  }
}

async function attempt(work: () => Promise<void>): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (error) {
    report("erasing a deleted thread from Memory, which a later request tries again", error);
    return false;
  }
}
