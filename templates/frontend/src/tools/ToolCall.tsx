import { memo, type ReactNode } from "react";
import type { ToolEntry, ToolStatus } from "../conversation/transcript";
import { features } from "../features";
import { parseWhole, readable } from "../json";
import { Boundary } from "../ui/Boundary";
import { Icon } from "../ui/Icon";
import { tools } from ".";

interface Props extends ToolEntry {
  onAnswer: (toolCallId: string, answer: string) => void;
}

const STATUS_TEXT: Record<ToolStatus, string> = {
  running: "Running…",
  asking: "Waiting for you",
  done: "Done",
  failed: "Failed",
  stopped: "Stopped",
  denied: "Denied",
};

/** One tool call: its own component or widget if it has one, else a plain record of the call. */
export const ToolCall = memo(function ToolCall({ onAnswer, ...call }: Props): ReactNode {
  const { id, name, status, result, widget } = call;
  const tool = tools.find((candidate) => candidate.name === name);
  const args = parseWhole(call.args);
  if (tool && args === undefined && status === "running") {
    return <div className="card tool-card skeleton" role="img" aria-label="Preparing…" />;
  }
  // A failed call's arguments may have been cut short, and must not be drawn as if whole.
  if (status === "failed") return <PlainCall {...call} />;
  const drawn =
    tool?.draw({ args, status, result, respond: (answer) => onAnswer(id, answer) }) ?? drawWidget(widget);
  // Arguments that were cut off, or that the page's own tool refused, are never a success.
  const unusable = tool ? !drawn : args === undefined && call.args !== "";
  const plain = <PlainCall {...call} status={unusable && status === "done" ? "failed" : status} />;
  return drawn ? <Boundary fallback={plain}>{drawn}</Boundary> : plain;
});

function drawWidget(widget: unknown): ReactNode {
  return features.map((feature) => feature.drawWidget?.(widget)).find(Boolean);
}

/** The gateway puts its target's name in front of each tool's. */
export function shortName(name: string): string {
  return name.split("___").at(-1) ?? name;
}

function PlainCall({ name, args, status, result }: ToolEntry): ReactNode {
  const input = parseWhole(args);
  return (
    <details className="plain-call" data-status={status}>
      <summary>
        <Icon name="chevron" />
        <code>{shortName(name)}</code>
        <span className={status === "running" ? "pulse" : undefined}>{STATUS_TEXT[status]}</span>
      </summary>
      {input !== undefined && (
        <pre role="group" aria-label="Arguments">
          {readable(input)}
        </pre>
      )}
      {result && (
        <pre role="group" aria-label="Result">
          {readable(parseWhole(result) ?? result)}
        </pre>
      )}
    </details>
  );
}
