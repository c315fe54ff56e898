// The AG-UI agents that the bridge serves, by name.
import { Refusal } from "./errors";

/** The config's `backend`. */
export const DEFAULT_AGENT = "default";

export interface Runtime {
  name: string;
  url: string;
  release?: string;
}

/** Compact, because Lambda has 4 KB for all of a function's variables. */
type Others = Record<string, [runtimeId: string, qualifier: string, release: string]>;

/** `default` comes first. There may be none at all. */
export function readAgents(env: NodeJS.ProcessEnv): Runtime[] {
  const { AGENTCORE_AG_UI_URL: url, AGENTS, AGENT_URL_TEMPLATE: template = "" } = env;
  if (AGENTS && !template) throw new Error("AGENTS is set, and AGENT_URL_TEMPLATE is not.");
  const others = Object.entries(JSON.parse(AGENTS || "{}") as Others).map(
    ([name, [id, qualifier, release]]) => ({
      name,
      url: template.replace("{id}", id).replace("{qualifier}", qualifier),
      release,
    }),
  );
  return url ? [{ name: DEFAULT_AGENT, url, release: env.RELEASE }, ...others] : others;
}

export function agentNamed(agents: Runtime[], name: string): Runtime {
  const found = agents.find((agent) => agent.name === name);
  if (found) return found;
  const names = agents.map((agent) => `"${agent.name}"`).join(", ");
  const choice = names ? `This app has ${names}.` : "None of this app's agents speaks AG-UI.";
  throw new Refusal(404, "no_such_agent", `There is no agent "${name}" to chat with. ${choice}`);
}
