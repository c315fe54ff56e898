import type { Interrupt, ResumeEntry } from "@ag-ui/client";
import { DEFAULT_AGENT } from "../agents/agents";
import { ask, Refusal } from "../bridge";
import { Store } from "../store";
import type { SharedState } from "./draft";
import { readHead } from "./head";
import { Outbox, type Action } from "./outbox";
import { Sync, type Options } from "./sync";
import { transcriptOf, type Entry } from "./transcript";

/** Events come faster than a screen can show them, so they are drawn in batches. */
const DRAW_EVERY_MS = 30;
/** Typing in the canvas is saved at most this often. */
const SAVE_EVERY_MS = 400;

export type Phase = "loading" | "idle" | "running" | "asking" | "reconnecting" | "unavailable" | "gone";

const EDITABLE: Phase[] = ["idle", "asking", "reconnecting"];

export interface ConversationView {
  phase: Phase;
  title?: string;
  /** Unset until the first message is written. */
  agent?: string;
  entries: Entry[];
  /** Those that are open, and not yet answered here. */
  interrupts: Interrupt[];
  /** With the user's edits that are not saved yet. */
  state: SharedState;
  /** The keys of the state that the agent is still writing. */
  draft: SharedState;
  /** A run replaces a key's whole value, so an edit made during one would be lost. */
  canEdit: boolean;
  narration?: string;
  problem?: string;
}

/** One thread, as components see it. What the user does goes into an outbox, and is shown at once. */
export class Conversation {
  readonly view = new Store<ConversationView>({
    phase: "loading",
    entries: [],
    interrupts: [],
    state: {},
    draft: {},
    canEdit: false,
  });

  private readonly outbox: Outbox;
  private readonly sync: Sync;
  /** The latest edit, while no request has carried it and it can still grow. */
  private openEdit?: string;
  /** A stop that reaches the bridge before its run does stops nothing, so it is sent again. */
  private stopping?: { runId?: string };
  private saveTimer?: ReturnType<typeof setTimeout>;
  private drawTimer?: ReturnType<typeof setTimeout>;

  constructor(private readonly options: Options & { accountId: string }) {
    this.outbox = new Outbox(options.accountId, options.thread.id);
    this.sync = new Sync(options, this.outbox, {
      onChange: () => (this.drawTimer ??= setTimeout(() => this.draw(), DRAW_EVERY_MS)),
      onEditSent: () => (this.openEdit = undefined),
      onRunStarted: () => {
        const { runId } = this.sync.replica;
        if (runId && this.stopping && (this.stopping.runId ?? runId) === runId) this.stop();
        if (runId && !this.view.get().title) void this.look();
      },
    });
  }

  /** Loads the thread and follows it. Returns the function that leaves it. */
  open(): () => void {
    const listening = new AbortController();
    const { signal } = listening;
    const returned = (): void => void (document.hidden || this.look());
    addEventListener("online", () => void this.sync.work(), { signal });
    addEventListener("focus", returned, { signal });
    document.addEventListener("visibilitychange", returned, { signal });
    this.sync.open();
    if (!this.options.thread.isNew) void this.look();
    this.draw();
    return () => {
      listening.abort();
      clearTimeout(this.saveTimer);
      this.sync.leave();
      void this.sync.work();
    };
  }

  readonly send = (text: string): void => {
    const agent = this.options.agents.view.get().chosen;
    if (["idle", "reconnecting"].includes(this.phase())) this.act({ kind: "message", text, agent });
  };

  readonly answer = (callId: string, text: string): void => {
    if (this.sync.turn.questions.has(callId)) this.act({ kind: "answer", callId, text });
  };

  readonly resolve = (interruptId: string, answer: Omit<ResumeEntry, "interruptId">): void => {
    const isOpen = this.sync.turn.interrupts.some(({ id }) => id === interruptId);
    if (isOpen) this.act({ kind: "resume", entry: { ...answer, interruptId } });
  };

  /** Takes some keys of the state, before and after the edit. It is merged with other pages' edits. */
  readonly editState = (before: SharedState, after: SharedState): void => {
    if (!EDITABLE.includes(this.phase())) return;
    const latest = this.outbox.all("edit").at(-1);
    const grown = latest?.id === this.openEdit ? latest : undefined;
    this.outbox.remove(({ id }) => id === grown?.id);
    const [base, state] = [
      { ...before, ...grown?.base },
      { ...grown?.state, ...after },
    ];
    this.openEdit = this.outbox.add({ kind: "edit", base, state });
    this.draw();
    this.saveTimer ??= setTimeout(() => {
      this.saveTimer = undefined;
      void this.sync.work();
    }, SAVE_EVERY_MS);
  };

  /** Drops a message that has not been sent. */
  readonly discard = (messageId: string): void => {
    this.outbox.remove(({ id }) => id === messageId);
    this.proceed();
  };

  readonly stop = (): void => {
    const { bridge, thread } = this.options;
    this.stopping = { runId: this.sync.replica.runId };
    // A stop that is lost with the connection goes again when the run is next seen.
    const path = `/agent/${this.sync.agent ?? DEFAULT_AGENT}/stop/${encodeURIComponent(thread.id)}`;
    if (this.stopping.runId) ask(bridge, "POST", path, this.stopping).catch(() => undefined);
  };

  /** Tries again what the shown problem is about. */
  readonly retry = (): void => {
    const { sync } = this;
    if (sync.connection === "unavailable") sync.connection = "up";
    else if (sync.connection === "up" && !sync.refusal) sync.isAskingAgain = !!sync.replica.failure;
    this.proceed();
  };

  private act(action: Action): void {
    this.outbox.add(action);
    if (this.sync.connection !== "up") this.options.onSaved();
    this.proceed();
  }

  private proceed(): void {
    this.stopping = this.sync.refusal = undefined;
    void this.sync.work();
    this.draw();
  }

  /** Reads the title and the agent, and catches up if the thread has changed elsewhere. */
  private async look(): Promise<void> {
    const { sync, options } = this;
    try {
      const { title, agent, version, running } = await readHead(options.bridge, options.thread.id);
      sync.agent ??= agent ?? undefined;
      this.view.update({ title });
      if (!sync.isWorking && (running || version > sync.replica.version)) sync.isCurrent = false;
    } catch (error) {
      if (error instanceof Refusal && error.status === 410) sync.connection = "gone";
      else return;
    }
    void sync.work();
  }

  private phase(): Phase {
    const { connection, replica, isWorking, hasRun, turn } = this.sync;
    if (connection !== "up") return connection === "lost" ? "reconnecting" : connection;
    if (!replica.isLoaded) return "loading";
    if (replica.runId || (isWorking && hasRun)) return "running";
    return turn.questions.size + turn.interrupts.length > 0 ? "asking" : "idle";
  }

  private draw(): void {
    clearTimeout(this.drawTimer);
    this.drawTimer = undefined;
    const { replica, turn, refusal, isCurrent } = this.sync;
    const [phase, shown] = [this.phase(), this.view.get()];
    if (phase === "gone") return this.drawGone();
    const entries = transcriptOf(replica, turn, phase);
    // A run that is joined again is sent from its start. What is on screen stays until it is reached.
    const isRejoining = !isCurrent && replica.runId && entries.length < shown.entries.length;
    const failure = replica.failure && `The assistant could not finish: ${replica.failure.message}`;
    this.view.update({
      phase,
      agent:
        this.sync.agent ?? (replica.messages.length > 0 ? undefined : this.outbox.all("message")[0]?.agent),
      entries: isRejoining ? shown.entries : entries,
      interrupts: turn.interrupts,
      state: unlessEqual({ ...replica.state, ...this.outbox.edited }, shown.state),
      draft: unlessEqual(replica.draft.state, shown.draft),
      canEdit: EDITABLE.includes(phase),
      narration: replica.asides.narration,
      problem: refusal ?? (phase === "idle" ? failure : undefined),
    });
  }

  /** Nothing of the thread stays, but words that were never sent can still be copied. */
  private drawGone(): void {
    if (this.view.get().phase === "gone") return;
    const unsent = this.outbox.all("message");
    const entries = unsent.map(({ id, text }): Entry => ({ kind: "user", id, text, unsent: true }));
    this.outbox.remove();
    const nothing = { title: undefined, agent: undefined, problem: undefined, state: {}, draft: {} };
    this.view.update({ ...nothing, phase: "gone", entries, interrupts: [], canEdit: false });
    this.options.onSaved();
  }
}

/** Keeps the value that is shown if the new one is equal, so that nothing is drawn again. */
function unlessEqual<Value>(next: Value, shown: Value): Value {
  return JSON.stringify(next) === JSON.stringify(shown) ? shown : next;
}
