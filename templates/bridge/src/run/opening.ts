// How a run begins: what of a request is new, the history and state that the agent gets, and the
// events that record them.
import { isDeepStrictEqual } from "node:util";
import {
  type AGUIEvent,
  EventType,
  type Message,
  type RunAgentInput,
  type ToolMessage,
} from "@ag-ui/core";
import type { Saved } from "../conversation/conversation";
import { askAgain, unseen, withResults } from "../conversation/history";
import { mergeState } from "../conversation/state";
import { MAX_SNAPSHOT_CHARS } from "../limits";

export interface Opening {
  /** What the agent is sent. */
  input: RunAgentInput;
  events: AGUIEvent[];
}

/**
 * Nothing if the request only answers what has been answered: the first answer stands.
 * `isCurrent` is for a client that is known to hold the whole thread, whatever it sent.
 */
export function opening(
  saved: Saved,
  input: RunAgentInput,
  isCurrent: boolean,
): Opening | undefined {
  const { threadId, runId, parentRunId, messages: sent } = input;
  const open = saved.outcome?.type === "interrupt" ? saved.outcome.interrupts : [];
  const resume = input.resume?.filter((entry) => open.some(({ id }) => id === entry.interruptId));
  const settled = new Set([
    ...saved.messages.filter(isResult).map((result) => result.toolCallId),
    ...open.map((interrupt) => interrupt.toolCallId),
  ]);
  const fresh = unseen(sent, saved.messages);
  const added = fresh.filter((message) =>
    message.role === "tool"
      ? !settled.has(message.toolCallId)
      : // An approval is for the calls that are stored, and the client cannot add to those.
        !(message.role === "assistant" && resume?.length),
  );
  const addsNothing = added.length === 0 && !resume?.length;
  if (addsNothing && (fresh.length > 0 || input.resume?.length)) return undefined;

  const extended = [...saved.messages, ...added];
  const isAskingAgain = addsNothing && (isCurrent || sent.length > 0);
  const history = isAskingAgain ? askAgain(saved.messages, sent) : extended;
  const messages = withResults(history, saved.messages);
  const sentState: unknown = input.state ?? {};
  const hasState = !isDeepStrictEqual(sentState, {});
  const state = hasState
    ? mergeState(stateKnownTo(saved, sent, sentState), sentState, saved.state)
    : saved.state;

  // Only the new messages: the rest is stored, and forwarded properties can hold secrets.
  const recorded = { threadId, runId, messages: added, tools: [], context: [] };
  const events: AGUIEvent[] = [
    { type: EventType.RUN_STARTED, threadId, runId, parentRunId, input: recorded },
  ];
  const isBehind = !isCurrent && differ(messages, sent) && fitsOneEvent(messages);
  const shared = unseen(sent, fresh);
  if (isBehind && shared.length > 0 && added.length > 0) {
    // A client appends what a snapshot adds, so its own turn is first taken off the end.
    events.push({ type: EventType.MESSAGES_SNAPSHOT, messages: shared });
  }
  const isReworded = isAskingAgain && !isDeepStrictEqual(messages, extended);
  if (isBehind || isReworded || differ(messages, extended)) {
    events.push({ type: EventType.MESSAGES_SNAPSHOT, messages });
  }
  if (!isDeepStrictEqual(state, saved.state) || !isDeepStrictEqual(state, sentState)) {
    events.push({ type: EventType.STATE_SNAPSHOT, snapshot: state });
  }
  return {
    input: { ...input, messages, state, resume: resume?.length ? resume : undefined },
    events,
  };
}

/** The state that a client began from, told by the messages that it holds. */
function stateKnownTo(saved: Saved, sent: Message[], sentState: unknown): unknown {
  const holds = new Set(sent.map((message) => message.id));
  const earlier = saved.earlierStates?.findLast(({ after }) => holds.has(after));
  if (earlier) return earlier.state;
  const lastHeld = saved.messages.findLastIndex(({ id }) => holds.has(id));
  const isBehind = lastHeld >= 0 && lastHeld < saved.messages.findLastIndex(isQuestion);
  // Its own edits can no longer be told from what it missed, so it changes nothing.
  return isBehind ? sentState : saved.state;
}

/** Whether a request holds turns from before the thread was deleted, and not just a new question. */
export function bringsBackTurns(saved: Saved, { messages }: RunAgentInput): boolean {
  const fresh = unseen(messages, saved.messages);
  const isLateAnswer = saved.messages.length === 0 && fresh.some(({ role }) => role === "tool");
  return (
    isLateAnswer ||
    fresh.some(({ role }) => role === "assistant") ||
    fresh.filter(isQuestion).length > 1
  );
}

/** CopilotKit replaces this placeholder, with which some agents hand a call to the page. */
function isResult(message: Message): message is ToolMessage {
  return message.role === "tool" && message.content !== "Forwarded to client";
}

function isQuestion(message: Message): boolean {
  return message.role === "user";
}

function fitsOneEvent(messages: Message[]): boolean {
  return JSON.stringify(messages).length <= MAX_SNAPSHOT_CHARS;
}

/** Clients do not send activity messages back, so those do not count. */
function differ(a: Message[], b: Message[]): boolean {
  return [...unseen(a, b), ...unseen(b, a)].some((message) => message.role !== "activity");
}
