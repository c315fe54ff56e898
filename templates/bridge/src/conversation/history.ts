// Rules for a list of messages: merging two views of it, and giving tool calls their results.
import type { Message, ToolCall, ToolMessage } from "@ag-ui/core";

const NO_RESULT = JSON.stringify({ status: "skipped", message: "The call was not answered." });
const TITLE_LENGTH = 80;

export function callsOf(message: Message): ToolCall[] {
  return (message.role === "assistant" && message.toolCalls) || [];
}

/** The messages of `sent` that `known` lacks. */
export function unseen(sent: Message[], known: Message[]): Message[] {
  const ids = new Set(known.map((message) => message.id));
  return sent.filter((message) => !ids.has(message.id));
}

/**
 * The history for a request that adds nothing. It ends at the last message that was sent, in the
 * words sent; or, if none was, at the last that the model had to answer.
 */
export function askAgain(stored: Message[], sent: Message[]): Message[] {
  const last = sent.at(-1);
  const end = stored.findLastIndex(({ id, role }) =>
    last ? id === last.id : role === "user" || role === "tool",
  );
  const reworded = new Map(sent.filter(({ role }) => role === "user").map((m) => [m.id, m]));
  return stored.slice(0, end + 1).map((message) => reworded.get(message.id) ?? message);
}

/**
 * Puts one result after each tool call: the latest in `messages`, else one from `known`, else a
 * stand-in if the user has spoken since. A call after the user's last message stays pending.
 */
export function withResults(messages: Message[], known: Message[]): Message[] {
  const results = new Map<string, ToolMessage>();
  for (const message of [...known, ...messages]) {
    if (message.role === "tool") results.set(message.toolCallId, message);
  }
  const calls = new Set(messages.flatMap(callsOf).map((call) => call.id));
  const lastTurn = messages.findLastIndex((message) => message.role === "user");
  return messages.flatMap((message, index): Message[] => {
    if (message.role === "tool" && calls.has(message.toolCallId)) return [];
    const answers = callsOf(message).flatMap(
      ({ id }) => results.get(id) ?? (index < lastTurn ? standIn(id) : []),
    );
    return [message, ...answers];
  });
}

function standIn(toolCallId: string): ToolMessage {
  const metadata = { status: "skipped" };
  return { id: `${toolCallId}-result`, role: "tool", toolCallId, content: NO_RESULT, metadata };
}

/** What the user or the assistant said in a message. */
export function textOf(message: Message): string {
  if (message.role !== "user" && message.role !== "assistant") return "";
  const content = message.content ?? "";
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : "")).join(" ");
}

/** The start of the first thing that the user said. */
export function titleOf(messages: Message[]): string {
  const first = messages.find((message) => message.role === "user");
  return first ? asTitle(textOf(first)) : "";
}

export function asTitle(text: string): string {
  const line = text
    .trim()
    .slice(0, 4 * TITLE_LENGTH)
    .replace(/[\s\p{Cc}\p{Cs}]+/gu, " ");
  return [...line].slice(0, TITLE_LENGTH).join("").trim();
}
