// One run: from taking the thread's lease to saving the conversation.
import { setTimeout as sleep } from "node:timers/promises";
import type { AbstractAgent } from "@ag-ui/client";
import { type AGUIEvent, EventType, type RunAgentInput, type RunErrorEvent } from "@ag-ui/core";
import type { Runtime } from "../agents";
import type { Conversation } from "../conversation/conversation";
import { titleOf, withResults } from "../conversation/history";
import { describe, report, RunFailure } from "../errors";
import { timing } from "../limits";
import type { Eraser } from "../memory/eraser";
import { lockedOut, type Slot } from "../store/account";
import { agentOf, type Head, isRunning, type Thread } from "../store/thread";
import { useSession } from "./agent";
import { Progress, refused, runError, storageFailure, THREAD_DELETED } from "./closing";
import { frameId, isTerminal, type Send } from "./frames";
import { LogLine } from "./log-line";
import { bringsBackTurns, opening, type Opening } from "./opening";
import { LeaseLost, Recorder } from "./recorder";
import { openThread, recover } from "./recovery";
import { Session } from "./session";
import { summary } from "./summary";

const BUSY = runError("THREAD_ALREADY_RUNNING", "Thread already running");
const BEHIND = runError("THREAD_CHANGED", "The thread has changed. Connect, then send this again.");
const ANSWERED = runError("ALREADY_ANSWERED", "This no longer waits for an answer.");
const TIMED_OUT = runError("RUN_TIMEOUT", "The run reached the bridge's time limit.");
const CUT_SHORT = runError("INCOMPLETE_STREAM", "The agent's stream ended in mid-run.");
const TAKEN_OVER = runError("RUN_ABANDONED", "The run lost its lease and was closed.");
/** A claim that loses to an edit or a rename finds the thread free again. */
const CLAIM_ATTEMPTS = 3;

export interface RunRequest {
  thread: Thread;
  agent: AbstractAgent;
  runtime: Runtime;
  authorization: string;
  input: RunAgentInput;
  /** The version of the thread that the client holds, if it says. */
  version: number | undefined;
  deadline: number;
  slot: Slot;
  eraser: Eraser | undefined;
}

export async function runThread(request: RunRequest, send: Send): Promise<void> {
  const { thread, input, version, slot } = request;
  const { name } = request.runtime;
  const refuse = async (...events: AGUIEvent[]): Promise<void> => {
    await slot.refund();
    for (const event of events) send(event);
  };
  for (let attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
    const { head: previous, conversation } = await openThread(thread);
    const { saved } = conversation;
    const latest = previous?.saved ?? 0;
    const isStale =
      version === undefined
        ? thread.deletedRun && bringsBackTurns(saved, input)
        : thread.wasDeletedSince(version);
    if (isStale) return refuse(THREAD_DELETED);
    if (isRunning(previous)) break;
    if (version !== undefined && version !== latest) return refuse(BEHIND);
    const owner = agentOf(previous) ?? name;
    if (owner !== name) return refuse(wrongAgent(owner, name));
    const opened = opening(saved, input, version !== undefined);
    if (!opened) return refuse(...summary(thread.id, latest, saved).slice(0, -1), ANSWERED);
    const title = titleOf(opened.input.messages);
    const head = await thread.claim(previous, { runId: input.runId, title, agent: name });
    if (head) return new Run(request, head, conversation, send).drive(opened, previous);
  }
  return refuse(BUSY);
}

function wrongAgent(owner: string, asked: string): RunErrorEvent {
  const message = `This conversation is with the agent "${owner}". Start a new one for "${asked}".`;
  return runError("WRONG_AGENT", message);
}

class Run {
  private readonly thread: Thread;
  private readonly session: Session;
  private readonly send: Send;
  private readonly progress: Progress;
  private readonly recorder: Recorder;
  /** Settles with the events that end the run, or fails if the run can no longer be stored. */
  private readonly ending: Promise<AGUIEvent[]>;
  private end!: (events: () => AGUIEvent[]) => void;
  private fail!: (error: unknown) => void;
  private isOver = false;
  private wasCut = false;
  /** Set once the agent has been called. */
  private agentDone?: Promise<unknown>;

  constructor(
    private readonly request: RunRequest,
    private readonly head: Head,
    conversation: Conversation,
    send: Send,
  ) {
    const { thread, runtime, authorization, slot } = request;
    const line = new LogLine({
      user: thread.user,
      thread: thread.id,
      run: head.runId,
      agent: runtime.name,
      release: runtime.release,
    });
    this.thread = thread;
    this.session = new Session(runtime, authorization, thread);
    this.send = (event, id) => {
      line.observe(event);
      send(event, id);
    };
    this.progress = new Progress(conversation);
    this.ending = new Promise((resolve, reject) => {
      this.fail = reject;
      this.end = (events) => {
        if (!this.isOver) resolve(events());
        this.isOver = true;
      };
    });
    // A failure can come while the first write is still awaited.
    this.ending.catch(() => (this.isOver = true));
    this.recorder = new Recorder(thread, head, slot, {
      lockedOut: () => this.cut(refused(lockedOut())),
      stopAsked: () => this.cut(),
      failed: this.fail,
    });
  }

  async drive({ input, events }: Opening, previous: Head | undefined): Promise<void> {
    const { agent, deadline, slot } = this.request;
    const timer = setTimeout(() => this.cut(TIMED_OUT), deadline - Date.now());
    try {
      // The user's message is safe before the client hears that the run has started.
      await this.commit(events, () => this.recorder.flush());
      if (previous?.unstopped) await this.session.stop();
      await this.forgetDeleted();
      if (!this.isOver) this.agentDone = this.listen(input);
      const ending = await this.ending;
      // Before the thread is free, or this could stop the session of its next run.
      if (this.wasCut) await this.stopAgent();
      // The thread is free before the client hears that the run has ended.
      await this.commit(ending, async () => {
        await Promise.all([this.recorder.flush(), slot.release()]);
        await this.thread.save(this.head, this.progress.conversation);
      });
    } catch (error) {
      await this.giveUp(error);
    } finally {
      clearTimeout(timer);
      this.recorder.close();
    }
    await Promise.race([this.agentDone, sleep(timing.drainMs, undefined, { ref: false })]);
    agent.abortRun();
  }

  /** The agent must not recall what the user has deleted. */
  private async forgetDeleted(): Promise<void> {
    const { eraser } = this.request;
    const isIdUsedAgain = this.head.deletedRun && !this.head.saved;
    if (isIdUsedAgain) await eraser?.erase(this.thread.id);
    await eraser?.sweep();
  }

  private async stopAgent(): Promise<void> {
    this.request.agent.abortRun();
    if (this.agentDone && !(await this.session.stop())) {
      await this.thread.mark(this.head, { unstopped: 1 });
    }
  }

  /** Ends the run from outside the agent: as failed, or else as cancelled. */
  private cut(failure?: RunErrorEvent): void {
    this.end(() => {
      this.wasCut = true;
      return this.progress.close(failure);
    });
  }

  private async listen(input: RunAgentInput): Promise<void> {
    const { agent, deadline } = this.request;
    useSession(agent, this.session.id);
    agent.setMessages(input.messages);
    agent.setState(input.state);
    // With `wholeThread`, an agent has no need to look for earlier turns in Memory.
    const forwardedProps = { ...(input.forwardedProps as object), wholeThread: true, deadline };
    let failure = CUT_SHORT;
    await agent.runAgent(
      { ...input, forwardedProps },
      {
        // Stopping here spares the agent object from building a conversation of its own.
        onEvent: ({ event }) => {
          if (!this.isOver) this.receive(event as AGUIEvent);
          return { stopPropagation: true };
        },
        onRunFailed: ({ error }) => {
          failure =
            error instanceof RunFailure
              ? runError(error.code, error.message)
              : runError("INVALID_EVENT", `The agent broke the AG-UI protocol: ${describe(error)}`);
          if (!this.isOver) report("running the agent", error);
          return { stopPropagation: true } as object;
        },
      },
    );
    this.cut(failure);
  }

  private receive(received: AGUIEvent): void {
    // `rawEvent` and `RAW` are the framework's internals, prompts included.
    const event = { ...received, rawEvent: undefined } as AGUIEvent;
    const { conversation } = this.progress;
    switch (event.type) {
      case EventType.RAW:
      case EventType.RUN_STARTED:
        return;
      case EventType.RUN_FINISHED:
        return this.end(() => [{ ...event, threadId: this.thread.id, runId: this.head.runId }]);
      case EventType.RUN_ERROR:
        return this.end(() => this.progress.close(event));
      case EventType.MESSAGES_SNAPSHOT:
        event.messages = withResults(event.messages, conversation.saved.messages);
    }
    this.send(event, this.record(event));
  }

  private record(event: AGUIEvent): string {
    this.progress.observe(event);
    const position = this.recorder.add(event);
    return frameId({ run: this.head.run, inSummary: false, position }, isTerminal(event));
  }

  /** Sends `events` only after `store` has made them durable. */
  private async commit(events: AGUIEvent[], store: () => Promise<void>): Promise<void> {
    const ids = events.map((event) => this.record(event));
    await store();
    events.forEach((event, index) => this.send(event, ids[index]));
  }

  /** Tells the client that the run could not be stored, and frees the thread if the table allows. */
  private async giveUp(error: unknown): Promise<void> {
    this.isOver = true;
    this.recorder.close();
    this.request.agent.abortRun();
    let failure = error instanceof LeaseLost ? TAKEN_OVER : storageFailure(error);
    try {
      await this.recorder.flush().catch(() => undefined);
      const now = await this.thread.head();
      const wasDeleted = !now || this.thread.wasDeletedSince(this.head.run);
      const holdsThread = now?.writer === this.head.writer && isRunning(now);
      if (wasDeleted) failure = THREAD_DELETED;
      // Otherwise the session may be serving the run that took over.
      if (wasDeleted || holdsThread) await this.stopAgent();
      if (wasDeleted) await this.thread.purge(this.head.run);
      else if (holdsThread) await recover(this.thread, this.head, failure);
    } catch (cause) {
      report("freeing the thread, which now waits for its lease to end", cause);
    }
    await this.request.slot.release();
    this.send(failure);
  }
}
