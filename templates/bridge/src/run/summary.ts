// The whole conversation as one short run, so that its cost does not depend on how it was said.
import { type AGUIEvent, EventType, type Message } from "@ag-ui/core";
import type { Saved } from "../conversation/conversation";
import { MAX_SNAPSHOT_CHARS } from "../limits";

export function summary(threadId: string, run: number, saved: Saved): AGUIEvent[] {
  const { state, custom, outcome, lastRunError, endings } = saved;
  const identity = { threadId, runId: `history-${run}` };
  const [first = [], ...rest] = inParts(saved.messages);
  return [
    { type: EventType.RUN_STARTED, ...identity },
    { type: EventType.MESSAGES_SNAPSHOT, messages: first },
    // What one event cannot hold comes as the input of further runs, which a client appends.
    ...rest.flatMap((messages): AGUIEvent[] => [
      { type: EventType.RUN_FINISHED, ...identity },
      {
        type: EventType.RUN_STARTED,
        ...identity,
        input: { ...identity, messages, tools: [], context: [] },
      },
    ]),
    ...(run > 0 ? [{ type: EventType.STATE_SNAPSHOT as const, snapshot: state }] : []),
    ...custom,
    // A `RUN_ERROR` would be raised again on every visit.
    {
      type: EventType.RUN_FINISHED,
      ...identity,
      outcome,
      metadata: (lastRunError || endings) && { lastRunError, endings },
    },
  ];
}

function inParts(messages: Message[]): Message[][] {
  const parts: Message[][] = [];
  let size = Infinity;
  for (const message of messages) {
    const length = JSON.stringify(message).length;
    if (size + length > MAX_SNAPSHOT_CHARS) {
      parts.push([]);
      size = 0;
    }
    parts.at(-1)?.push(message);
    size += length;
  }
  return parts;
}
