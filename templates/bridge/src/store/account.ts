// One item for each user, which every instance shares: whether they are locked out, their runs in
// progress, their runs today, and their latest deletes. One write admits a run and reads it all.
import { createHash, randomUUID } from "node:crypto";
import { Refusal, report } from "../errors";
import { timing } from "../limits";
import { FORMAT } from "./format";
import type { Fields, Key, Table } from "./table";

const DAY_MS = 86_400_000;

export interface RunLimits {
  concurrentRuns: number;
  runsPerDay: number;
}

/** A run's place among its user's runs in progress. It lapses unless it is renewed. */
export interface Slot {
  /** False once the user is locked out. */
  renew(): Promise<boolean>;
  release(): Promise<void>;
  /** Releases it, and takes a run that never began off the day's count. */
  refund: () => Promise<void>;
}

export class Account {
  private readonly key: Key;
  private fields: Fields = {};

  constructor(
    private readonly table: Table,
    readonly user: string,
  ) {
    // Hashed, because the lock-out outlives an erased user.
    this.key = { pk: `account#${createHash("sha256").update(user).digest("hex")}`, sk: "account" };
  }

  /** When each thread that Memory may still learn from was deleted. Set by `check` and `admit`. */
  get deleted(): Map<string, number> {
    return new Map(this.numbers("deleted:").map(([name, at]) => [name.slice(8), at]));
  }

  async noteDeleted(thread: string, at: number | undefined): Promise<void> {
    await this.table.upsert(this.key, { format: FORMAT, [`deleted:${thread}`]: at });
  }

  async check(): Promise<void> {
    this.fields = (await this.table.get(this.key)) ?? {};
    if (this.fields.locked) throw lockedOut();
  }

  async admit(limits: RunLimits): Promise<Slot> {
    const now = Date.now();
    const [run, day] = [`run:${randomUUID()}`, `day:${new Date(now).toISOString().slice(0, 10)}`];
    const lease = (): Fields => ({ format: FORMAT, [run]: Date.now() + timing.leaseMs });
    this.fields = await this.table.upsert(this.key, lease(), { [day]: 1 });

    const runs = this.numbers("run:");
    // Long past its lease, so that its own instance is not about to renew it.
    const dead = runs.filter(([, until]) => until < now - DAY_MS);
    const stale = [...dead, ...this.numbers("day:").filter(([name]) => name < day)];
    const cleared = Object.fromEntries([[run], ...stale.map(([name]) => [name])]) as Fields;
    let renewal: Promise<Fields> = Promise.resolve({});
    let released: Promise<void> | undefined;
    const free = async (added?: Record<string, number>): Promise<void> => {
      try {
        // A renewal that landed afterwards would take the place again.
        await renewal;
        await this.table.upsert(this.key, cleared, added);
      } catch (error) {
        report("freeing a run's place, which now lapses by itself", error);
      }
    };
    const slot: Slot = {
      renew: async () =>
        !!released || !(await (renewal = this.table.upsert(this.key, lease()))).locked,
      release: () => (released ??= free()),
      refund: () => (released ??= free({ [day]: -1 })),
    };

    const running = runs.filter(([, until]) => until > now).length;
    const refusal = this.fields.locked
      ? lockedOut()
      : pastLimits(limits, running, Number(this.fields[day]), now);
    if (!refusal) return slot;
    await slot.refund();
    throw refusal;
  }

  private numbers(prefix: string): [string, number][] {
    const named = Object.entries(this.fields).filter(([name]) => name.startsWith(prefix));
    return named.map(([name, value]) => [name, Number(value)]);
  }
}

export function lockedOut(): Refusal {
  return new Refusal(403, "account_disabled", "Your account has been disabled.");
}

function pastLimits(
  { concurrentRuns, runsPerDay }: RunLimits,
  running: number,
  today: number,
  now: number,
): Refusal | undefined {
  if (today > runsPerDay) {
    const message = `You have reached today's limit of ${runsPerDay} requests to the assistant. It starts again at 00:00 UTC.`;
    return new Refusal(429, "daily_limit", message, Math.ceil((DAY_MS - (now % DAY_MS)) / 1000));
  }
  if (running > concurrentRuns) {
    const message = `You have reached the limit of ${concurrentRuns} answers at once. Wait for one to finish, or stop it.`;
    return new Refusal(429, "too_many_runs", message, 5);
  }
  return undefined;
}
