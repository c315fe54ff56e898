import type { ReactNode } from "react";
import type { z } from "zod";
import type { ToolStatus } from "../conversation/transcript";

export interface ToolProps<Args> {
  /** Complete, and valid by the tool's schema. */
  args: Args;
  status: ToolStatus;
  result?: string;
  /** Sends the user's answer to the agent, while `status` is "asking". */
  respond: (answer: string) => void;
}

interface Definition<Args> {
  name: string;
  description: string;
  parameters: z.ZodType<Args>;
  /** The agent waits until the component calls `respond`. */
  asksUser?: boolean;
  Component: (props: ToolProps<Args>) => ReactNode;
}

/** A tool that the page offers to the agent and draws in the chat. */
export interface Tool extends Omit<Definition<Record<string, unknown>>, "Component"> {
  /** Draws a call, or gives `undefined` if its arguments do not fit the schema. */
  draw: (props: ToolProps<unknown>) => ReactNode;
}

export function defineTool<Args extends Record<string, unknown>>({
  Component,
  ...tool
}: Definition<Args>): Tool {
  return {
    ...tool,
    draw(props) {
      const args = tool.parameters.safeParse(props.args).data;
      return args && <Component {...props} args={args} />;
    },
  };
}
