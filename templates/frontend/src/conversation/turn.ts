import type { Interrupt, Message, ResumeEntry, RunAgentInput, ToolCall, ToolMessage } from "@ag-ui/client";
import { zodToJsonSchema } from "zod-to-json-schema";
import { parseWhole } from "../json";
import type { Tool } from "../tools/tool";
import type { Outbox, Unsent } from "./outbox";
import type { Replica } from "./replica";

/** A model that calls the page's tools over and over is not answered for ever. */
const MAX_REPLIES_IN_A_TURN = 50;

/** What the thread waits for, and what of that the outbox and the page's own tools can supply. */
export interface Turn {
  /** Calls that wait for the user. */
  questions: Set<string>;
  interrupts: Interrupt[];
  /** What the user has said and answered that the bridge does not have. */
  unsent: Message[];
  /** What to send next, if anything is ready. */
  ready?: { messages: Message[]; resume?: ResumeEntry[] };
  /** Whether the bridge has this action, or has taken another's answer in its place. */
  isSettled: (item: Unsent) => boolean;
}

export function turnOf({ messages, interrupts, runId }: Replica, outbox: Outbox, tools: Tool[]): Turn {
  const calls = pendingCalls(messages).filter(({ id }) => !interrupts.some((it) => it.toolCallId === id));
  const isSettled = (item: Unsent): boolean =>
    (item.kind === "message" && messages.some(({ id }) => id === item.id)) ||
    (item.kind === "answer" && !calls.some(({ id }) => id === item.callId)) ||
    (item.kind === "resume" && !interrupts.some(({ id }) => id === item.entry.interruptId));

  const said = outbox.all("message").filter((item) => !isSettled(item));
  const unsent = said.map(({ id, text }): Message => ({ id, role: "user", content: text }));
  const questions = new Set<string>();
  const results: ToolMessage[] = [];
  for (const call of runId ? [] : calls) {
    const tool = tools.find(({ name }) => name === call.function.name);
    const answer = outbox.all("answer").find(({ callId }) => callId === call.id);
    const result = tool && (answer ? resultOf(call, answer.text) : ownResult(call, tool));
    if (result) results.push(result);
    else if (tool) questions.add(call.id);
  }
  const answerTo = ({ id }: Interrupt): ResumeEntry | undefined =>
    outbox.all("resume").find(({ entry }) => entry.interruptId === id)?.entry;
  const resume = interrupts.flatMap((interrupt) => answerTo(interrupt) ?? []);
  const open = interrupts.filter((interrupt) => !answerTo(interrupt));

  let ready: Turn["ready"] = unsent[0] && { messages: [...results, unsent[0]] };
  if (questions.size + open.length === 0 && results.length + resume.length > 0) {
    ready = { messages: results, resume: resume.length > 0 ? resume : undefined };
  }
  return { questions, interrupts: open, unsent: [...results, ...unsent], ready, isSettled };
}

/** The tools as the agent is told of them. */
export function offered(tools: Tool[]): RunAgentInput["tools"] {
  const plain = { $refStrategy: "none", rejectedAdditionalProperties: undefined } as const;
  return tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: { ...zodToJsonSchema(parameters, plain), $schema: undefined },
  }));
}

function pendingCalls(messages: Message[]): ToolCall[] {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const replies = turn.filter((message) => message.role === "assistant");
  const answered = new Set(turn.map((message) => message.role === "tool" && message.toolCallId));
  if (replies.length > MAX_REPLIES_IN_A_TURN) return [];
  return replies.flatMap(({ toolCalls = [] }) => toolCalls).filter(({ id }) => !answered.has(id));
}

/** Drawing has no side effects, so any page that has the thread open may answer. */
function ownResult(call: ToolCall, tool: Tool): ToolMessage | undefined {
  const issues = tool.parameters.safeParse(parseWhole(call.function.arguments || "{}")).error?.issues;
  if (!issues) return tool.asksUser ? undefined : resultOf(call, "Shown to the user.");
  const faults = issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ");
  const refusal = resultOf(call, `Nothing was shown, because the arguments are not valid. ${faults}`);
  return { ...refusal, metadata: { status: "failed" } };
}

function resultOf({ id }: ToolCall, content: string): ToolMessage {
  return { id: crypto.randomUUID(), role: "tool", toolCallId: id, content };
}
