// The official CopilotKit runtime, with a runner that keeps conversations in the table.
import type { BaseEvent } from "@ag-ui/client";
import {
  AgentRunner,
  type AgentRunnerConnectRequest,
  type AgentRunnerIsRunningRequest,
  type AgentRunnerRunRequest,
  type AgentRunnerStopRequest,
  CopilotRuntime,
  createCopilotRuntimeHandler,
} from "@copilotkit/runtime/v2";
import { Observable } from "rxjs";
import { timing } from "../limits";
import { AgentCoreAgent } from "../run/agent";
import { storageFailure } from "../run/closing";
import { type Cursor, isTerminal, type Send } from "../run/frames";
import { replay } from "../run/replay";
import { runThread } from "../run/run";
import type { Slot } from "../store/account";
import { isRunning } from "../store/thread";
import type { Caller } from "./caller";

interface Asked {
  /** From `Last-Event-ID`. */
  after?: Cursor;
  version?: number;
  /** Set for a request that may start a run. */
  slot?: Slot;
}

export async function serveCopilotKit(
  request: Request,
  caller: Caller,
  asked: Asked = {},
): Promise<Response> {
  const runner = new DurableRunner(caller, asked);
  const agent = new AgentCoreAgent({ url: caller.settings.agentUrl });
  agent.key = caller.key;
  const runtime = new CopilotRuntime({
    agents: { default: agent },
    runner,
    forwardHeaders: { allow: ["authorization"] },
    sseKeepAliveIntervalSeconds: timing.heartbeatMs / 1000,
  });
  const response = await createCopilotRuntimeHandler({ runtime })(request);
  if (response.headers.get("content-type") !== "text/event-stream") {
    await asked.slot?.refund();
    return response;
  }
  return new Response(response.body?.pipeThrough(numberFrames(runner.ids)), response);
}

const DATA_FRAME = "d".charCodeAt(0);

/** The runtime writes one chunk for each event or heartbeat, and has no place for an `id:` line. */
function numberFrames(ids: (string | undefined)[]): TransformStream<Uint8Array, Uint8Array> {
  let next = 0;
  return new TransformStream({
    transform(frame, output) {
      const id = frame[0] === DATA_FRAME ? ids[next++] : undefined;
      output.enqueue(id ? Buffer.concat([Buffer.from(`id: ${id}\n`), frame]) : frame);
    },
  });
}

class DurableRunner extends AgentRunner {
  /** The id of each event handed to the runtime, in order. */
  readonly ids: (string | undefined)[] = [];

  constructor(
    private readonly caller: Caller,
    private readonly asked: Asked,
  ) {
    super();
  }

  run({ threadId, agent, input }: AgentRunnerRunRequest): Observable<BaseEvent> {
    const { threads, invocation, settings, eraser, sessionOf } = this.caller;
    const { slot, version } = this.asked;
    // An SSE client that lost its connection repeats its request, which must not run again.
    if (!slot) return this.connect({ threadId });
    const [thread, { deadline }, { release }] = [threads.open(threadId), invocation, settings];
    const request = { thread, agent, input, version, deadline, release, slot, eraser, sessionOf };
    if (eraser) invocation.waitUntil(eraser.settle());
    return this.stream((send) => runThread(request, send).finally(slot.refund));
  }

  connect({ threadId }: AgentRunnerConnectRequest): Observable<BaseEvent> {
    const { threads, invocation } = this.caller;
    const { after } = this.asked;
    return this.stream((send) => replay(threads.open(threadId), after, invocation.deadline, send));
  }

  async isRunning({ threadId }: AgentRunnerIsRunningRequest): Promise<boolean> {
    return isRunning(await this.caller.threads.open(threadId).head());
  }

  async stop({ threadId, runId }: AgentRunnerStopRequest): Promise<boolean> {
    const thread = this.caller.threads.open(threadId);
    const stopped = await thread.stop(runId);
    // The run's own token may have expired.
    if ((await thread.head())?.unstopped) await this.caller.sessionOf(thread).stop();
    return stopped;
  }

  private stream(produce: (send: Send) => Promise<void>): Observable<BaseEvent> {
    return new Observable((subscriber) => {
      const send: Send = (event, id) => {
        this.ids.push(id);
        const tellsVersion = this.asked.version !== undefined && isTerminal(event) && id;
        const metadata = tellsVersion && { ...event.metadata, version: parseInt(id) };
        subscriber.next(metadata ? { ...event, metadata } : event);
      };
      // No teardown: the work goes on when the subscriber leaves.
      this.caller.invocation.waitUntil(
        produce(send)
          .catch((error: unknown) => send(storageFailure(error)))
          .finally(() => subscriber.complete()),
      );
    });
  }
}
