// Tells an agent that speaks another protocol from an AG-UI agent that failed.
import { EventType } from "@ag-ui/core";
import { DEFAULT_AGENT } from "../agents";
import { RunFailure } from "../errors";

const QUOTED_CHARS = 200;
const EVENT_TYPE = new RegExp(`"type"\\s*:\\s*"(${Object.values(EventType).join("|")})"`);

export function holdsEvent(answer: string): boolean {
  return EVENT_TYPE.test(answer);
}

export function isJsonRpc(answer: string): boolean {
  return /"jsonrpc"\s*:\s*"2\.0"/.test(answer);
}

/** Quotes the answer, which may be the only sign of what went wrong. */
export function wrongProtocol(agent: string, form: string, answer: string): RunFailure {
  const key = agent === DEFAULT_AGENT ? "backend.protocol" : `agents.${agent}.protocol`;
  const [spoken, value] = isJsonRpc(answer) ? ["JSON-RPC", "`a2a` or `mcp`"] : [form, "`http`"];
  return new RunFailure(
    "WRONG_PROTOCOL",
    `The agent answered with ${spoken}, not with AG-UI events. If it is meant to, set \`${key}\` ` +
      `to ${value}; the chat needs an AG-UI agent. It sent: ${answer.trim().slice(0, QUOTED_CHARS)}`,
  );
}
