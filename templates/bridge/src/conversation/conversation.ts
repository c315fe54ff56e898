// Folds events into messages and state as an AG-UI client does. The official client copies the
// whole history for every token, which a long thread cannot afford on each run.
import { isDeepStrictEqual } from "node:util";
import {
  type AGUIEvent,
  type AssistantMessage,
  type CustomEvent,
  EventType,
  type JsonPatchOperation,
  type Message,
  type RunFinishedOutcome,
  type ToolCall,
  type ToolCallStartEvent,
} from "@ag-ui/core";
import jsonPatch, { type Operation } from "fast-json-patch";
import { callsOf, unseen, withResults } from "./history";

/** What is stored after each run. */
export interface Saved {
  messages: Message[];
  state: unknown;
  /** `CUSTOM` events, from which a page draws widgets. */
  custom: CustomEvent[];
  /** Set while interrupts wait for an answer. */
  outcome?: RunFinishedOutcome;
  lastRunError?: { code?: string; message: string };
  /** How each run that did not finish ended, by the id of its last message. */
  endings?: Record<string, Ending>;
  /** The state after each of the latest runs that changed it, to merge a stale client's from. */
  earlierStates?: { after: string; state: unknown }[];
  /** The ids of the latest edits to the state. */
  edits?: string[];
}

export type Ending = "stopped" | "failed";

/** These describe a run in progress and would mislead if played again. */
const PASSING_EVENTS = new Set(["PredictState", "parlant.status"]);
/** LangGraph's interrupt before AG-UI had its own: it holds until the next run. */
const LEGACY_INTERRUPT = "on_interrupt";
const MAX_CUSTOM_EVENTS = 1_000;
const MAX_EARLIER_STATES = 10;

export class Conversation {
  /** The last full snapshot, to which a run that ends badly falls back. */
  private confirmedState: unknown;

  constructor(readonly saved: Saved = { messages: [], state: {}, custom: [] }) {
    this.confirmedState = saved.state;
  }

  /** Takes events that are in order and have no chunks, and keeps no part of them. */
  apply(original: AGUIEvent): void {
    const event = structuredClone(original);
    const { saved } = this;
    switch (event.type) {
      case EventType.RUN_STARTED:
        saved.messages = saved.messages.concat(unseen(event.input?.messages ?? [], saved.messages));
        saved.custom = saved.custom.filter(({ name }) => name !== LEGACY_INTERRUPT);
        saved.outcome = saved.lastRunError = undefined;
        break;
      case EventType.TEXT_MESSAGE_START:
      case EventType.REASONING_MESSAGE_START:
        if (!this.message(event.messageId)) {
          const { messageId: id, role = "assistant", subagentRunId } = event;
          const name = "name" in event ? event.name : undefined;
          saved.messages.push({ id, role, name, subagentRunId, content: "" });
        }
        break;
      case EventType.TEXT_MESSAGE_CONTENT:
      case EventType.REASONING_MESSAGE_CONTENT: {
        const message = this.message(event.messageId);
        if (message && message.role !== "activity") {
          const before = typeof message.content === "string" ? message.content : "";
          message.content = before + event.delta;
        }
        break;
      }
      case EventType.TOOL_CALL_START:
        if (!this.call(event.toolCallId)) this.startCall(event);
        break;
      case EventType.TOOL_CALL_ARGS: {
        const call = this.call(event.toolCallId);
        if (call) call.function.arguments += event.delta;
        break;
      }
      case EventType.TOOL_CALL_RESULT: {
        const { messageId: id, toolCallId, content, subagentRunId } = event;
        saved.messages.push({ id, role: "tool", toolCallId, content, subagentRunId });
        break;
      }
      case EventType.REASONING_ENCRYPTED_VALUE: {
        const { subtype, entityId, encryptedValue } = event;
        const entity = subtype === "tool-call" ? this.call(entityId) : this.message(entityId);
        Object.assign(entity ?? {}, { encryptedValue });
        break;
      }
      case EventType.ACTIVITY_SNAPSHOT: {
        const { messageId: id, activityType, content, subagentRunId } = event;
        const activity = { id, role: "activity" as const, activityType, content, subagentRunId };
        const existing = this.message(id);
        if (!existing) saved.messages.push(activity);
        else if (event.replace !== false) Object.assign(existing, activity);
        break;
      }
      case EventType.ACTIVITY_DELTA: {
        const message = this.message(event.messageId);
        if (message?.role === "activity") message.content = patched(message.content, event.patch);
        break;
      }
      case EventType.MESSAGES_SNAPSHOT:
        saved.messages = keepingClientOnly(event.messages, saved.messages);
        break;
      case EventType.STATE_SNAPSHOT:
        saved.state = this.confirmedState = event.snapshot;
        break;
      case EventType.STATE_DELTA:
        saved.state = patched(saved.state, event.delta);
        break;
      case EventType.CUSTOM:
        if (!PASSING_EVENTS.has(event.name)) saved.custom.push(event);
        break;
      case EventType.RUN_FINISHED:
        if (event.outcome?.type === "interrupt") saved.outcome = event.outcome;
        this.endRun(event.outcome?.type === "cancelled" ? "stopped" : undefined);
        break;
      case EventType.RUN_ERROR:
        saved.lastRunError = { code: event.code, message: event.message };
        this.endRun("failed");
        break;
    }
    if (event.metadata) this.annotate(event);
  }

  unansweredCalls(): ToolCall[] {
    const { messages } = this.saved;
    const answered = new Set(messages.map((m) => m.role === "tool" && m.toolCallId));
    return messages.flatMap(callsOf).filter(({ id }) => !answered.has(id));
  }

  // Both search from the end, where the target of a delta nearly always is.
  private message(id: string): Message | undefined {
    return this.saved.messages.findLast((message) => message.id === id);
  }

  private call(id: string): ToolCall | undefined {
    const isIt = (call: ToolCall): boolean => call.id === id;
    const owner = this.saved.messages.findLast((message) => callsOf(message).some(isIt));
    return owner && callsOf(owner).find(isIt);
  }

  private startCall(event: ToolCallStartEvent): void {
    const { toolCallId: id, toolCallName: name, parentMessageId, subagentRunId } = event;
    const parent = parentMessageId ? this.message(parentMessageId) : undefined;
    const owner: AssistantMessage =
      parent?.role === "assistant"
        ? parent
        : { id: (!parent && parentMessageId) || id, role: "assistant", subagentRunId };
    if (owner !== parent) this.saved.messages.push(owner);
    (owner.toolCalls ??= []).push({ id, type: "function", function: { name, arguments: "" } });
  }

  private annotate(event: AGUIEvent): void {
    const { messageId, toolCallId } = event as { messageId?: string; toolCallId?: string };
    const target = messageId ? this.message(messageId) : toolCallId && this.call(toolCallId);
    if (target) target.metadata = { ...target.metadata, ...event.metadata };
  }

  private endRun(ending: Ending | undefined): void {
    const { saved } = this;
    saved.messages = withResults(saved.messages, []);
    saved.custom = saved.custom.slice(-MAX_CUSTOM_EVENTS);
    const last = saved.messages.at(-1)?.id ?? "";
    if (ending) {
      saved.endings = { ...saved.endings, [last]: ending };
      saved.state = this.confirmedState;
      // Half-written arguments would make the model refuse the thread from here on.
      for (const call of saved.messages.flatMap(callsOf)) {
        if (!isJson(call.function.arguments)) call.function.arguments = "{}";
      }
    }
    const earlier = saved.earlierStates ?? [];
    if (!isDeepStrictEqual(earlier.at(-1)?.state, saved.state)) {
      const latest = { after: last, state: saved.state };
      saved.earlierStates = [...earlier, latest].slice(-MAX_EARLIER_STATES);
    }
  }
}

/** A snapshot with no activity or no reasoning in it says nothing about those, so they stay. */
function keepingClientOnly(snapshot: Message[], before: Message[]): Message[] {
  const covered = new Set(snapshot.map((message) => message.role));
  const ids = new Set(snapshot.map((message) => message.id));
  const ahead = new Map<string, Message[]>();
  let waiting: Message[] = [];
  for (const message of before) {
    if (ids.has(message.id)) {
      ahead.set(message.id, waiting);
      waiting = [];
    } else if (["activity", "reasoning"].includes(message.role) && !covered.has(message.role)) {
      waiting.push(message);
    }
  }
  return snapshot.flatMap((message) => [...(ahead.get(message.id) ?? []), message]).concat(waiting);
}

/** A patch that does not apply changes nothing, as in the official client. */
function patched<T>(document: T, patch: JsonPatchOperation[]): T {
  try {
    return jsonPatch.applyPatch(document, patch as Operation[], true, false).newDocument;
  } catch {
    return document;
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
