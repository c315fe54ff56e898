import { z } from "zod";
import { ask, type Bridge } from "../bridge";
import { userKey } from "../storage";
import { Store } from "../store";

/** The config's `backend`. */
export const DEFAULT_AGENT = "default";

const infoSchema = z.object({ agents: z.record(z.unknown()) });

/** The agents that the bridge serves, and the one that a new conversation goes to. */
export class Agents {
  /** Both are unset until the bridge has answered. */
  readonly view = new Store<{ names?: string[]; chosen?: string }>({});
  private readonly choiceKey: string;
  private loading?: Promise<void>;

  constructor(
    private readonly bridge: Bridge,
    accountId: string,
  ) {
    this.choiceKey = userKey(accountId, "agent");
  }

  /** Asks the bridge once, and again only after a failure. */
  load(): Promise<void> {
    return (this.loading ??= this.read().catch((error: unknown) => {
      this.loading = undefined;
      throw error;
    }));
  }

  /** The choice holds for this device's next conversations too. */
  readonly choose = (chosen: string): void => {
    this.view.update({ chosen });
    localStorage.setItem(this.choiceKey, chosen);
  };

  private async read(): Promise<void> {
    const names = Object.keys(infoSchema.parse(await ask(this.bridge, "GET", "/info")).agents);
    const remembered = localStorage.getItem(this.choiceKey);
    this.view.update({ names, chosen: names.find((name) => name === remembered) ?? names[0] });
  }
}

/** An agent's name as users see it: `order_desk` is "Order desk". */
export function labelOf(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");
}

/** A thread's agent goes without saying if it is the app's only one. */
export function isWorthNaming(agent: string, names: string[] = []): boolean {
  return names.some((name) => name !== agent);
}
