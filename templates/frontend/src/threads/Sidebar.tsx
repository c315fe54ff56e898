import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from "react";
import type { Agents } from "../agents/agents";
import { useAccount } from "../auth/account";
import { useStore } from "../store";
import { Icon, IconButton } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { toggleTheme } from "../ui/theme";
import { ThreadList, type ThreadActions } from "./ThreadList";
import type { Threads } from "./threads";

/** A search reads every conversation, so it waits for a pause in the typing. */
const SEARCH_AFTER_MS = 300;

interface Props extends ThreadActions {
  appName: string;
  threads: Threads;
  agents: Agents;
  openId: string;
  /** A narrow screen has slid it over the chat. */
  isDrawer: boolean;
  onNew: () => void;
  /** Repeats whatever the list's problem is about. */
  onRetry: () => void;
  onSignOut: () => void;
}

export function Sidebar({
  appName,
  threads,
  isDrawer,
  onNew,
  onRetry,
  onSignOut,
  ...list
}: Props): ReactNode {
  const { email } = useAccount();
  const { threads: listed, nextCursor, search, problem } = useStore(threads.view);
  const newButton = useRef<HTMLButtonElement>(null);
  useEffect(() => void (isDrawer && newButton.current?.focus()), [isDrawer]);

  return (
    <aside className="sidebar" tabIndex={-1}>
      <div className="brand">
        <img src="./icon.svg" alt="" width={26} height={26} />
        <strong>{appName}</strong>
      </div>
      <button ref={newButton} data-home onClick={onNew}>
        <Icon name="plus" />
        New conversation
      </button>
      <Search onSearch={threads.search} />
      {problem && (
        <Notice text={problem}>
          <button onClick={onRetry}>Try again</button>
        </Notice>
      )}
      <nav aria-label="Conversations">
        {!listed && !problem && <p className="muted pulse">Loading…</p>}
        {listed?.length === 0 && (
          <p className="muted" role="status">
            {search ? "No conversation matches." : "Your conversations will appear here."}
          </p>
        )}
        <ThreadList threads={listed ?? []} {...list} />
        {nextCursor && <button onClick={threads.loadMore}>Show older</button>}
      </nav>
      <footer>
        <span className="muted" title={email}>
          {email}
        </span>
        <IconButton icon="sun" label="Switch between light and dark" onClick={toggleTheme} />
        <IconButton icon="exit" label="Sign out" onClick={onSignOut} />
      </footer>
    </aside>
  );
}

function Search({ onSearch }: { onSearch: (text: string) => void }): ReactNode {
  const [text, setText] = useState("");
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);

  function change(next: string): void {
    setText(next);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => onSearch(next), SEARCH_AFTER_MS);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape" || !text) return;
    event.stopPropagation();
    change("");
  }

  return (
    <input
      type="search"
      aria-label="Search conversations"
      placeholder="Search"
      value={text}
      onChange={({ target }) => change(target.value)}
      onKeyDown={onKeyDown}
    />
  );
}
