import {
  EventType,
  type AgentStateMutation,
  type AgentSubscriber,
  type AGUIEvent,
  type Interrupt,
  type Message,
  type RunAgentInput,
  type RunErrorEvent,
  type RunFinishedEvent,
  type State,
} from "@ag-ui/client";
import { ProxiedCopilotRuntimeAgent } from "@copilotkit/core";
import { z } from "zod";
import { DEFAULT_AGENT } from "../agents/agents";
import type { Bridge } from "../bridge";
import { Asides } from "./asides";
import { StateDraft, type Prediction } from "./draft";
import { openStream } from "./stream";

const failureSchema = z.object({ code: z.string().optional(), message: z.string() });
const endingsSchema = z.record(z.enum(["stopped", "failed"]));
/** What the bridge adds to a run's last event. A replay always finishes well, and tells the rest here. */
const metadataSchema = z.object({
  version: z.number().optional(),
  lastRunError: failureSchema.optional(),
  endings: endingsSchema.optional(),
});

export type Failure = z.infer<typeof failureSchema>;
export type Endings = z.infer<typeof endingsSchema>;
export type OnEvent = (event: AGUIEvent) => void;

/** The page's copy of a thread, as the bridge's events have told it to CopilotKit's client. */
export class Replica {
  /** Which of the bridge's versions of the thread this is. */
  version = 0;
  /** Set once the history is here, even if a run goes on. */
  isLoaded = false;
  /** Of the run in progress. */
  runId?: string;
  interrupts: Interrupt[] = [];
  /** Why the latest run failed. */
  failure?: Failure;
  endings: Endings = {};
  readonly draft: StateDraft;
  readonly asides = new Asides();

  private readonly agent: ProxiedCopilotRuntimeAgent;
  /** What a failed or cancelled run goes back to. */
  private confirmed: State = {};

  constructor(
    private readonly bridge: Bridge,
    threadId: string,
    predictions?: Prediction[],
  ) {
    this.draft = new StateDraft(predictions);
    // Naming the transport saves asking the runtime for it. `stream` chooses each request's path.
    const route = { runtimeUrl: bridge.url, agentId: DEFAULT_AGENT, transport: "rest" as const };
    this.agent = new ProxiedCopilotRuntimeAgent({ ...route, threadId });
  }

  get messages(): Message[] {
    return this.agent.messages;
  }

  get state(): State {
    return this.agent.state;
  }

  setState(state: State): void {
    this.agent.setState((this.confirmed = state));
  }

  /** Loads the thread, and follows a run in progress to its end. Any agent's name will do for this. */
  connect(signal: AbortSignal, onEvent: OnEvent): Promise<Failure | undefined> {
    const path = `/agent/${DEFAULT_AGENT}/connect`;
    return this.stream(path, (subscriber) => this.agent.connectAgent({}, subscriber), {}, signal, onEvent);
  }

  /** Sends only `news`, where the client would send all that it holds. */
  run(
    agent: string,
    news: Partial<RunAgentInput>,
    signal: AbortSignal,
    onEvent: OnEvent,
  ): Promise<Failure | undefined> {
    // Whether an interrupt is still open is for the bridge to say.
    this.agent.pendingInterrupts = [];
    const path = `/agent/${agent}/run`;
    return this.stream(path, (subscriber) => this.agent.runAgent({}, subscriber), news, signal, onEvent);
  }

  /** Gives the bridge's reason if it started nothing, and throws if the stream breaks. */
  private async stream(
    path: string,
    start: (subscriber: AgentSubscriber) => Promise<unknown>,
    news: Partial<RunAgentInput>,
    signal: AbortSignal,
    onEvent: OnEvent,
  ): Promise<Failure | undefined> {
    this.agent.fetch = (_, init) => {
      const input = { ...JSON.parse(init.body as string), messages: [], state: {}, ...news };
      const request = { ...init, signal, body: JSON.stringify(input) };
      return openStream(this.bridge, `${this.bridge.url}${path}?version=${this.version}`, request);
    };
    const seen: { error?: Error; started?: boolean; ended?: boolean; refusal?: Failure } = {};
    await start({
      onEvent: ({ event: received, messages, state }) => {
        const event = received as AGUIEvent;
        const isError = event.type === EventType.RUN_ERROR;
        // The client makes this one up when the browser drops the request. The run itself goes on.
        if (isError && event.code === "abort") return;
        seen.ended = isError || event.type === EventType.RUN_FINISHED;
        seen.started ||= event.type === EventType.RUN_STARTED;
        if (isError && !seen.started) return void (seen.refusal = event);
        const mutation = this.follow(event, messages.at(-1)?.id ?? "", state);
        onEvent(event);
        return mutation;
      },
      onRunFailed: ({ error }): AgentStateMutation => {
        seen.error = error;
        return { stopPropagation: true };
      },
    });
    if (seen.ended) return seen.refusal;
    this.runId = undefined;
    this.draft.drop();
    this.agent.setState(this.confirmed);
    throw seen.error ?? new Error("The connection was lost.");
  }

  private follow(event: AGUIEvent, lastId: string, state: State): AgentStateMutation | undefined {
    this.draft.follow(event, state ?? {});
    this.asides.follow(event);
    switch (event.type) {
      case EventType.RUN_STARTED:
        if (!event.runId.startsWith("history-")) {
          this.runId = event.runId;
          this.isLoaded = true;
        }
        this.interrupts = [];
        this.failure = undefined;
        return;
      case EventType.MESSAGES_SNAPSHOT:
        // The client would keep its own order.
        return { messages: event.messages, stopPropagation: true };
      case EventType.STATE_SNAPSHOT:
        this.confirmed = { ...event.snapshot };
        return { state: this.confirmed, stopPropagation: true };
      case EventType.RUN_FINISHED:
      case EventType.RUN_ERROR:
        this.endRun(event, lastId, state);
        return { state: this.confirmed };
    }
  }

  private endRun(event: RunFinishedEvent | RunErrorEvent, lastId: string, state: State): void {
    const told = metadataSchema.safeParse(event.metadata).data;
    this.version = told?.version ?? this.version;
    this.endings = { ...this.endings, ...told?.endings };
    this.failure = told?.lastRunError;
    this.runId = undefined;
    this.isLoaded = true;
    this.draft.drop();
    if (event.type === EventType.RUN_ERROR) {
      this.failure = event;
      this.endings[lastId] = "failed";
    } else if (event.outcome?.type === "cancelled") {
      this.endings[lastId] = "stopped";
    } else {
      this.confirmed = state;
      if (event.outcome?.type === "interrupt") this.interrupts = event.outcome.interrupts;
    }
  }
}
