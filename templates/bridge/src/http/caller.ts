// One verified request, and all that it may reach: its own user's data and nobody else's.
import { Eraser } from "../memory/eraser";
import type { Memory } from "../memory/memory";
import type { BridgeKey } from "../run/proof";
import { Session } from "../run/session";
import type { Settings } from "../settings";
import type { Account } from "../store/account";
import type { Table } from "../store/table";
import { agentOf, type Head, type Thread } from "../store/thread";
import { Threads } from "../store/threads";
import type { Verifier } from "./auth";
import type { Invocation } from "./lambda";

export interface Services {
  settings: Settings;
  table: Table;
  verifier: Verifier;
  memory?: Memory;
  key?: BridgeKey;
}

export interface Caller {
  settings: Settings;
  invocation: Invocation;
  authorization: string;
  account: Account;
  threads: Threads;
  eraser?: Eraser;
  key?: BridgeKey;
  /** Nothing for a thread with no agent, or one that the app no longer has. */
  sessionOf: (thread: Thread, head: Head | undefined) => Session | undefined;
}

/** Written by `corelift deploy`, so that a release that is rolled back to does not undo it. */
const RETENTION = { pk: "settings", sk: "retention" };

export async function callerOf(
  { settings, table, memory, key }: Services,
  account: Account,
  authorization: string,
  invocation: Invocation,
): Promise<Caller> {
  const days = (await table.get(RETENTION))?.days ?? settings.retentionDays;
  const threads = new Threads(table, account.user, Number(days));
  return {
    settings,
    invocation,
    authorization,
    account,
    threads,
    eraser: memory && new Eraser(memory, account, threads),
    key,
    sessionOf: (thread, head) => {
      const runtime = settings.agents.find(({ name }) => name === agentOf(head));
      return runtime && new Session(runtime, authorization, thread);
    },
  };
}
