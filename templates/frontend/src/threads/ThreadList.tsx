import { useRef, useState, type FormEvent, type KeyboardEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { AgentName } from "../agents/AgentChoice";
import type { Agents } from "../agents/agents";
import { IconButton } from "../ui/Icon";
import type { Thread } from "./threads";

const LONGEST_TITLE = 80;

export interface ThreadActions {
  onOpen: (id: string) => void;
  onRename: (id: string, title: string) => void;
  onRemove: (id: string) => void;
}

interface ListProps extends ThreadActions {
  threads: Thread[];
  agents: Agents;
  openId: string;
}

/** Tab stops at one row only, however long the list is. The arrow keys move between rows. */
export function ThreadList({ threads, agents, openId, ...actions }: ListProps): ReactNode {
  const [focusedId, setFocusedId] = useState(openId);
  const tabStop = threads.find(({ id }) => id === focusedId) ?? threads[0];

  function onKeyDown(event: KeyboardEvent): void {
    const row = (event.target as Element).closest("li");
    const neighbour = { ArrowUp: row?.previousElementSibling, ArrowDown: row?.nextElementSibling }[event.key];
    if (!neighbour) return;
    event.preventDefault();
    neighbour.querySelector("button")?.focus();
  }

  return (
    <ul onKeyDown={onKeyDown}>
      {threads.map((thread) => (
        <li
          key={thread.id}
          aria-current={thread.id === openId ? "page" : undefined}
          onFocus={() => setFocusedId(thread.id)}
        >
          <Row thread={thread} agents={agents} tabIndex={thread === tabStop ? 0 : -1} {...actions} />
        </li>
      ))}
    </ul>
  );
}

function Row({
  thread,
  agents,
  tabIndex,
  onOpen,
  onRename,
  onRemove,
}: ThreadActions & { thread: Thread; agents: Agents; tabIndex: number }): ReactNode {
  const [task, setTask] = useState<"rename" | "delete">();
  const openButton = useRef<HTMLButtonElement>(null);
  const title = thread.title || "Untitled";

  function endTask(): void {
    flushSync(() => setTask(undefined));
    openButton.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent): void {
    event.stopPropagation();
    if (event.key === "Escape") endTask();
  }

  function rename(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const newTitle = String(new FormData(event.currentTarget).get("title")).trim();
    if (newTitle && newTitle !== thread.title) onRename(thread.id, newTitle);
    endTask();
  }

  if (task === "rename") {
    return (
      <form className="task" onSubmit={rename} onKeyDown={onKeyDown}>
        <input
          name="title"
          aria-label="New title"
          autoFocus
          maxLength={LONGEST_TITLE}
          defaultValue={thread.title}
          onFocus={({ target }) => target.select()}
        />
        <button className="primary">Save</button>
        <button type="button" onClick={endTask}>
          Cancel
        </button>
      </form>
    );
  }
  if (task === "delete") {
    return (
      <div className="task" onKeyDown={onKeyDown}>
        <p>Delete “{title}” for good?</p>
        <button className="danger" onClick={() => onRemove(thread.id)}>
          Delete
        </button>
        <button autoFocus onClick={endTask}>
          Keep
        </button>
      </div>
    );
  }
  return (
    <>
      <button ref={openButton} className="thread" tabIndex={tabIndex} onClick={() => onOpen(thread.id)}>
        <span>{title}</span>
        <AgentName agents={agents} agent={thread.agent} />
        <time className="muted">
          {thread.updatedAt.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
        </time>
      </button>
      <IconButton
        icon="pencil"
        label={`Rename ${title}`}
        className="on-hover"
        tabIndex={tabIndex}
        onClick={() => setTask("rename")}
      />
      <IconButton
        icon="trash"
        label={`Delete ${title}`}
        className="on-hover"
        tabIndex={tabIndex}
        onClick={() => setTask("delete")}
      />
    </>
  );
}
