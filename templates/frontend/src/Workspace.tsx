import { useEffect, useMemo, useState, type ReactNode } from "react";
import { AgentName } from "./agents/AgentChoice";
import { Agents } from "./agents/agents";
import { useAccount } from "./auth/account";
import type { Session } from "./auth/session";
import { Chat } from "./chat/Chat";
import { suggestions } from "./chat/suggestions";
import { forgetDraft } from "./chat/useDraft";
import { Conversation } from "./conversation/conversation";
import { canvas } from "./features";
import type { Settings } from "./settings";
import { useStore } from "./store";
import { Sidebar } from "./threads/Sidebar";
import { Threads } from "./threads/threads";
import { threadInAddress, useOpenThread } from "./threads/useOpenThread";
import { tools } from "./tools";
import { IconButton } from "./ui/Icon";

interface Props {
  settings: Settings;
  session: Session;
}

/** Which part a narrow screen shows. A wide one shows all three. */
type Pane = "threads" | "chat" | "canvas";

export default function Workspace({ settings, session }: Props): ReactNode {
  const { id: accountId } = useAccount();
  const [pane, setPane] = useState<Pane>("chat");
  const [failed, setFailed] = useState<{ problem?: string; again: () => void }>();
  const [thread, openThread] = useOpenThread();
  const bridge = useMemo(
    () => ({ url: settings.copilotKitRuntimeUrl, fetch: session.fetchAs(accountId) }),
    [settings, session, accountId],
  );
  const threads = useMemo(() => new Threads(bridge, accountId), [bridge, accountId]);
  const agents = useMemo(() => new Agents(bridge, accountId), [bridge, accountId]);
  const conversation = useMemo(
    () =>
      new Conversation({
        bridge,
        thread,
        agents,
        tools,
        predictions: canvas?.predictions,
        accountId,
        onSaved: threads.refresh,
      }),
    [bridge, thread, agents, accountId, threads],
  );
  useEffect(() => conversation.open(), [conversation]);
  useEffect(() => void threads.refresh(), [threads]);
  // The list of threads reports a bridge that is out of reach, and a run asks for the agents again.
  useEffect(() => void agents.load().catch(() => undefined), [agents, thread]);
  const listedTitle = useStore(threads.view).threads?.find(({ id }) => id === thread.id)?.title;

  function open(id?: string): void {
    openThread(id);
    setPane("chat");
  }

  function offerAgain(again: () => void): void {
    setFailed({ problem: threads.view.get().problem, again });
  }

  function retry(): void {
    setFailed(undefined);
    if (failed && failed.problem === threads.view.get().problem) failed.again();
    else void threads.refresh();
  }

  async function rename(id: string, title: string): Promise<void> {
    if (!(await threads.rename(id, title))) return offerAgain(() => rename(id, title));
    if (id === thread.id) conversation.view.update({ title });
  }

  async function remove(id: string): Promise<void> {
    if (!(await threads.remove(id))) return offerAgain(() => remove(id));
    forgetDraft(accountId, id);
    if (id === threadInAddress().id) openThread();
  }

  const toggle = (other: Pane): void => setPane(pane === other ? "chat" : other);

  return (
    <div className="workspace" data-pane={pane} onKeyDown={({ key }) => key === "Escape" && setPane("chat")}>
      <header className="topbar">
        <IconButton
          icon="menu"
          label="Conversations"
          className="threads-toggle"
          aria-expanded={pane === "threads"}
          onClick={() => toggle("threads")}
        />
        <Title conversation={conversation} agents={agents} listed={listedTitle} appName={settings.appName} />
        {canvas && (
          <button className="canvas-toggle" aria-pressed={pane === "canvas"} onClick={() => toggle("canvas")}>
            <canvas.Label conversation={conversation} />
          </button>
        )}
      </header>
      {/* The chat comes first, so that Tab leads from the message box to "New conversation". */}
      <main key={thread.id} onFocus={() => pane === "threads" && setPane("chat")}>
        <Chat
          conversation={conversation}
          thread={thread}
          agents={agents}
          suggestions={suggestions}
          onNew={() => open()}
        />
      </main>
      <Sidebar
        appName={settings.appName}
        threads={threads}
        agents={agents}
        openId={thread.id}
        isDrawer={pane === "threads"}
        onNew={() => open()}
        onOpen={open}
        onRename={rename}
        onRemove={remove}
        onRetry={retry}
        onSignOut={session.signOut}
      />
      <div className="scrim" onClick={() => setPane("chat")} />
      {canvas && <canvas.Pane key={`canvas/${thread.id}`} conversation={conversation} />}
    </div>
  );
}

interface TitleProps {
  conversation: Conversation;
  agents: Agents;
  /** Known sooner than the conversation's own, but only if the list has reached it. */
  listed?: string;
  appName: string;
}

/** Names the page and the browser's tab. */
function Title({ conversation, agents, listed, appName }: TitleProps): ReactNode {
  const { title: own, agent, phase, entries } = useStore(conversation.view);
  const title = listed || own;
  useEffect(() => {
    document.title = title ? `${title} · ${appName}` : appName;
    return () => void (document.title = appName);
  }, [title, appName]);
  const isNew = phase === "idle" && entries.length === 0;
  return (
    <>
      <h1>{title || (isNew ? "New conversation" : "Conversation")}</h1>
      <AgentName agents={agents} agent={agent} />
    </>
  );
}
