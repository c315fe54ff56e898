import { memo, type ReactNode } from "react";
import { Markdown } from "./Markdown";

interface Props {
  kind: "user" | "assistant";
  text: string;
}

export const Message = memo(function Message({ kind, text }: Props): ReactNode {
  return (
    <div className={`message ${kind}`} data-testid={`copilot-${kind}-message`}>
      <span className="visually-hidden">{kind === "user" ? "You: " : "Assistant: "}</span>
      {kind === "user" ? text : <Markdown text={text} />}
    </div>
  );
});
