// A thread's AgentCore session. A closed connection does not reach the agent, so ending its work
// takes stopping the session.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Runtime } from "../agents";
import { report } from "../errors";
import { timing } from "../limits";
import type { Thread } from "../store/thread";

export const SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id";
/** AgentCore answers 409 while a session starts or stops, and 429 past a rate limit. */
export const RETRY_STATUSES = [409, 429];
const RETRY_MS = 200;

export class Session {
  /**
   * AgentCore does not tie a session to a user, so the id does. A session keeps the code that it
   * began with, so the id changes with the release.
   */
  readonly id: string;

  constructor(
    private readonly runtime: Runtime,
    private readonly authorization: string,
    thread: Thread,
  ) {
    const parts = [thread.user, thread.id, thread.deletedRun, runtime.url, runtime.release];
    this.id = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  }

  /** False if it may still be running. */
  async stop(): Promise<boolean> {
    const url = new URL(this.runtime.url);
    url.pathname = url.pathname.replace(/invocations$/, "stopruntimesession");
    const request = {
      method: "POST",
      headers: {
        authorization: this.authorization,
        "content-type": "application/json",
        [SESSION_HEADER]: this.id,
      },
      body: "{}",
      signal: AbortSignal.timeout(timing.stopSessionMs),
    };
    try {
      for (;;) {
        const { ok, status, body } = await fetch(url, request);
        await body?.cancel();
        if (ok || status === 404) return true;
        if (status < 500 && !RETRY_STATUSES.includes(status)) throw new Error(`HTTP ${status}`);
        await sleep(RETRY_MS);
      }
    } catch (error) {
      report("stopping the agent's session", error);
      return false;
    }
  }
}
