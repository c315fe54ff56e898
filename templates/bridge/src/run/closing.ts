// Ending a run that its agent did not finish.
import { type AGUIEvent, EventType, PROTOCOL_VERSION, type RunErrorEvent } from "@ag-ui/core";
import { createRunEventFinalizer } from "@copilotkit/runtime/v2";
import type { Conversation } from "../conversation/conversation";
import { Refusal, report, threadDeleted } from "../errors";

export function runError(code: string, message: string): RunErrorEvent {
  return { type: EventType.RUN_ERROR, code, message };
}

export function refused({ code, message }: Refusal): RunErrorEvent {
  return runError(code.toUpperCase(), message);
}

export const THREAD_DELETED = refused(threadDeleted());

export function storageFailure(error: unknown): RunErrorEvent {
  if (error instanceof Refusal) return refused(error);
  report("using the conversation table", error);
  const cause = error instanceof Error ? error.name : "unknown error";
  return runError("STORAGE_FAILED", `The conversation could not be read or saved (${cause}).`);
}

/** Watches a run's events to know what is open, and folds them into the conversation. */
export class Progress {
  private readonly finalizer = createRunEventFinalizer();
  /** The runtime's finalizer leaves steps open, and a client refuses `RUN_FINISHED` then. */
  private readonly steps = new Map<string, AGUIEvent>();

  constructor(readonly conversation: Conversation) {}

  observe(event: AGUIEvent): void {
    this.conversation.apply(event);
    this.finalizer.observe(event);
    if (event.type === EventType.STEP_STARTED || event.type === EventType.STEP_FINISHED) {
      const { stepName, subagentRunId } = event;
      const key = JSON.stringify([subagentRunId, stepName]);
      if (event.type === EventType.STEP_FINISHED) this.steps.delete(key);
      else this.steps.set(key, { type: EventType.STEP_FINISHED, stepName, subagentRunId });
    }
  }

  /** The events that close whatever is open, and then end the run: as failed, or as cancelled. */
  close(failure?: RunErrorEvent): AGUIEvent[] {
    const events = this.finalizer.finalize({
      stopRequested: !failure,
      interruptionMessage: failure?.message,
      protocolVersion: PROTOCOL_VERSION,
    }) as AGUIEvent[];
    const cancelled = events.splice(-1);
    const steps = [...this.steps.values()].reverse();
    // The finalizer knows only this run's calls, and an approved one began in the run before.
    const closers = events.filter((event) => event.type !== EventType.TOOL_CALL_RESULT);
    const status = failure ? "failed" : "stopped";
    const message = `The run ${status} before this call had a result.`;
    const results = this.conversation.unansweredCalls().map(({ id }): AGUIEvent => ({
      type: EventType.TOOL_CALL_RESULT,
      messageId: `${id}-result`,
      toolCallId: id,
      content: JSON.stringify({ status, message }),
      metadata: { status },
    }));
    return [...steps, ...closers, ...results, ...(failure ? [failure] : cancelled)];
  }
}
