import { EventType, type AGUIEvent } from "@ag-ui/client";
import { z } from "zod";
import { parsePartial } from "../json";

const predictionSchema = z.object({ state_key: z.string(), tool: z.string(), tool_argument: z.string() });

/** Says that a tool's argument will become a key of the state. */
export type Prediction = z.infer<typeof predictionSchema>;
/** Some or all keys of the state that the page and the agent share. */
export type SharedState = Record<string, unknown>;

interface Written {
  prediction: Prediction;
  callId: string;
  args: string;
  replaces: string;
}

/** The state that the agent is still writing. It is shown as a draft and never enters the state. */
export class StateDraft {
  private readonly predictions = new Map<string, Prediction>();
  private readonly written = new Map<string, Written>();

  constructor(predictions: Prediction[] = []) {
    this.learn(predictions);
  }

  follow(event: AGUIEvent, state: SharedState): void {
    // An agent may start a run by filling a missing key with an empty value.
    const current = (key: string): string => JSON.stringify(state[key] ?? {}).replace(/^\[\]$/, "{}");
    if (event.type === EventType.CUSTOM && event.name === "PredictState") {
      this.learn(z.array(predictionSchema).safeParse(event.value).data ?? []);
    }
    for (const [key, prediction] of this.predictions) {
      const written = this.written.get(key);
      if (event.type === EventType.TOOL_CALL_START && event.toolCallName === prediction.tool) {
        this.written.set(key, { prediction, callId: event.toolCallId, args: "", replaces: current(key) });
      } else if (event.type === EventType.TOOL_CALL_ARGS && event.toolCallId === written?.callId) {
        written.args += event.delta;
      } else if (written && written.replaces !== current(key)) {
        // A snapshot may repeat the old value before the tool has run. Only a changed one ends the draft.
        this.written.delete(key);
      }
    }
  }

  drop(): void {
    this.written.clear();
  }

  /** As much of each key as has arrived. */
  get state(): SharedState {
    return Object.fromEntries(
      [...this.written].map(([key, { prediction, args }]) => [
        key,
        parsePartial(args)[prediction.tool_argument],
      ]),
    );
  }

  private learn(predictions: Prediction[]): void {
    for (const prediction of predictions) this.predictions.set(prediction.state_key, prediction);
  }
}
