import {
  useCallback,
  useLayoutEffect,
  useRef,
  type KeyboardEvent,
  type ReactNode,
  type UIEvent,
} from "react";
import { AgentChoice } from "../agents/AgentChoice";
import type { Agents } from "../agents/agents";
import { useAccount } from "../auth/account";
import type { Conversation } from "../conversation/conversation";
import type { Entry, ToolEntry } from "../conversation/transcript";
import { useStore } from "../store";
import type { OpenThread } from "../threads/useOpenThread";
import { ToolCall } from "../tools/ToolCall";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { Composer } from "./Composer";
import { Interruption } from "./Interruption";
import { Message } from "./Message";
import type { Suggestion } from "./suggestions";
import { useDraft } from "./useDraft";

const NEAR_END_PX = 48;

interface Props {
  conversation: Conversation;
  thread: OpenThread;
  agents: Agents;
  suggestions: Suggestion[];
  onNew: () => void;
}

export function Chat({ conversation, thread, agents, suggestions, onNew }: Props): ReactNode {
  const { phase, agent, entries, interrupts, narration, problem } = useStore(conversation.view);
  const isEmpty = entries.length === 0 && phase === "idle";
  const [draft, setDraft] = useDraft(useAccount().id, thread, isEmpty);
  const scroller = useRef<HTMLDivElement>(null);
  const scroll = useRef({ top: 0, following: true });

  // Follow the newest text, unless the reader has scrolled up.
  const follow = useCallback(() => {
    if (scroll.current.following) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, []);

  useLayoutEffect(() => {
    if (entries.at(-1)?.kind === "user") scroll.current.following = true;
    follow();
  }, [entries, phase, follow]);

  // A phone's keyboard, a turn of the screen or a change of pane would hide the end.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, [follow]);

  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent): void {
    const nearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    const following = nearEnd || (scroll.current.following && scrollTop >= scroll.current.top);
    scroll.current = { top: scrollTop, following };
  }

  function onKeyDown({ key, nativeEvent }: KeyboardEvent): void {
    if (key === "Escape" && phase === "running" && !nativeEvent.isComposing) conversation.stop();
  }

  const tryAgain = <button onClick={conversation.retry}>Try again</button>;
  return (
    <section className="chat" aria-label="Chat" data-phase={phase} tabIndex={-1} onKeyDown={onKeyDown}>
      <div className="scroller" ref={scroller} tabIndex={0} onScroll={onScroll}>
        {isEmpty && (
          <Welcome suggestions={suggestions} onPick={conversation.send}>
            {!agent && <AgentChoice agents={agents} />}
          </Welcome>
        )}
        <div className="transcript" role="log" aria-busy={phase === "running" || phase === "loading"}>
          {entries.map((entry) => (
            <Row key={`${entry.kind}/${entry.id}`} entry={entry} conversation={conversation} />
          ))}
          {phase !== "running" &&
            interrupts.map((interrupt) => (
              <Interruption
                key={interrupt.id}
                interrupt={interrupt}
                call={entries.find(
                  (entry): entry is ToolEntry => entry.kind === "tool" && entry.id === interrupt.toolCallId,
                )}
                onResolve={conversation.resolve}
              />
            ))}
        </div>
        <p className="activity muted pulse" role="status">
          {phase === "loading" && "Loading the conversation…"}
          {phase === "running" && (narration ?? "Working…")}
        </p>
      </div>
      <footer>
        {phase === "reconnecting" && (
          <Notice tone="calm" text="Connection lost. Reconnecting…">
            {tryAgain}
          </Notice>
        )}
        {phase === "gone" && (
          <Notice text="This conversation was deleted.">
            <button onClick={onNew}>Start a new one</button>
          </Notice>
        )}
        {problem && phase !== "running" && <Notice text={problem}>{tryAgain}</Notice>}
        <Composer
          phase={phase}
          text={draft}
          onChange={setDraft}
          onSend={conversation.send}
          onStop={conversation.stop}
        />
      </footer>
    </section>
  );
}

function Row({ entry, conversation }: { entry: Entry; conversation: Conversation }): ReactNode {
  if (entry.kind === "tool") return <ToolCall {...entry} onAnswer={conversation.answer} />;
  if (entry.kind === "mark")
    return (
      <p className="mark muted" data-mark={entry.mark}>
        {entry.text}
      </p>
    );
  return (
    <>
      <Message kind={entry.kind} text={entry.text} />
      {entry.unsent && (
        <p className="unsent muted">
          Not sent yet<button onClick={() => conversation.discard(entry.id)}>Discard</button>
        </p>
      )}
    </>
  );
}

function Welcome({
  suggestions,
  onPick,
  children,
}: {
  suggestions: Suggestion[];
  onPick: (prompt: string) => void;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="welcome">
      <img src="./icon.svg" alt="" width={44} height={44} />
      <h2>How can I help?</h2>
      {children}
      <div className="suggestions">
        {suggestions.map(({ icon, prompt }) => (
          <button key={prompt} onClick={() => onPick(prompt)}>
            <Icon name={icon} />
            {prompt}
          </button>
        ))}
      </div>
    </div>
  );
}
