// The one line that is logged for each run. It holds no content; `corelift status` sums these.
import { type AGUIEvent, EventType } from "@ag-ui/core";
import { isTerminal } from "./frames";

interface Identity {
  user: string;
  thread: string;
  run: string;
  agent: string;
  release: string | undefined;
}

const TOKEN_EVENTS: EventType[] = [EventType.TEXT_MESSAGE_CONTENT, EventType.TOOL_CALL_START];

export class LogLine {
  private readonly startedAt = Date.now();
  private firstTokenMs?: number;

  constructor(private readonly identity: Identity) {}

  /** Writes the line at the run's last event. */
  observe(event: AGUIEvent): void {
    const elapsed = Date.now() - this.startedAt;
    if (TOKEN_EVENTS.includes(event.type)) this.firstTokenMs ??= elapsed;
    if (!isTerminal(event)) return;
    const failed = event.type === EventType.RUN_ERROR;
    const total = (of: "inputTokens" | "outputTokens"): number =>
      (event.usage ?? []).reduce((sum, usage) => sum + (usage[of] ?? 0), 0);
    const line = {
      event: "run_ended",
      ...this.identity,
      outcome: failed ? "failed" : (event.outcome?.type ?? "success"),
      code: failed ? event.code : undefined,
      firstTokenMs: this.firstTokenMs,
      durationMs: elapsed,
      inputTokens: total("inputTokens"),
      outputTokens: total("outputTokens"),
    };
    console.log(JSON.stringify(line));
  }
}
