import type { ReactNode } from "react";
import { useStore } from "../store";
import { isWorthNaming, labelOf, type Agents } from "./agents";

/** Draws nothing in an app with one agent. */
export function AgentChoice({ agents }: { agents: Agents }): ReactNode {
  const { names, chosen } = useStore(agents.view);
  if (names?.length === 0) return <p className="muted">This app has no agent to chat with.</p>;
  if (!names || names.length === 1) return null;
  return (
    <fieldset className="agent-choice">
      <legend className="muted">Agent</legend>
      {names.map((name) => (
        <label key={name}>
          <input type="radio" name="agent" checked={name === chosen} onChange={() => agents.choose(name)} />
          {labelOf(name)}
        </label>
      ))}
    </fieldset>
  );
}

export function AgentName({ agents, agent }: { agents: Agents; agent?: string | null }): ReactNode {
  const { names } = useStore(agents.view);
  if (!agent || !isWorthNaming(agent, names)) return null;
  return <span className="agent-name">with {labelOf(agent)}</span>;
}
