import { useEffect, useRef, type ReactNode } from "react";
import { useAccount } from "../auth/account";
import { useStore } from "../store";
import { Icon, IconButton } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { toggleTheme } from "../ui/theme";
import { ThreadList, type ThreadActions } from "./ThreadList";
import type { Threads } from "./threads";

interface Props extends ThreadActions {
  appName: string;
  threads: Threads;
  openId: string;
  /** A narrow screen has slid it over the chat. */
  isDrawer: boolean;
  onNew: () => void;
  onSignOut: () => void;
}

export function Sidebar({ appName, threads, isDrawer, onNew, onSignOut, ...list }: Props): ReactNode {
  const { email } = useAccount();
  const { threads: listed, nextCursor, problem } = useStore(threads.view);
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
      {problem && (
        <Notice text={problem}>
          <button onClick={threads.refresh}>Try again</button>
        </Notice>
      )}
      <nav aria-label="Conversations">
        {!listed && !problem && <p className="muted pulse">Loading…</p>}
        {listed?.length === 0 && <p className="muted">Your conversations will appear here.</p>}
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
