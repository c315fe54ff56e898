import { memo, type KeyboardEvent, type ReactNode, type SyntheticEvent } from "react";
import type { Phase } from "../conversation/conversation";
import { IconButton } from "../ui/Icon";
import { hasMouse } from "../ui/input";

interface Props {
  phase: Phase;
  text: string;
  onChange: (text: string) => void;
  onSend: (text: string) => void;
  onStop: () => void;
}

export const Composer = memo(function Composer({ phase, text, onChange, onSend, onStop }: Props): ReactNode {
  const canSend = (phase === "idle" || phase === "reconnecting") && text.trim() !== "";

  function send(event: SyntheticEvent): void {
    event.preventDefault();
    if (!canSend) return;
    onSend(text.trim());
    onChange("");
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) send(event);
  }

  return (
    <form className="composer field" onSubmit={send}>
      <textarea
        rows={1}
        autoFocus={hasMouse()}
        data-home
        aria-label="Message"
        data-testid="copilot-chat-textarea"
        placeholder={phase === "asking" ? "Answer or decline above to go on" : "Message the assistant"}
        value={text}
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={onKeyDown}
      />
      {phase === "running" ? (
        <IconButton key="stop" icon="stop" label="Stop" className="primary" onClick={onStop} />
      ) : (
        <IconButton
          icon="send"
          label="Send"
          type="submit"
          className="primary"
          data-testid="copilot-send-button"
          disabled={!canSend}
        />
      )}
    </form>
  );
});
