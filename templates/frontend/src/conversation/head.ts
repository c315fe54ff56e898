import { z } from "zod";
import { DEFAULT_AGENT } from "../agents/agents";
import { ask, type Bridge } from "../bridge";

const headSchema = z.object({
  title: z.string(),
  /** `null` until the thread's first run. */
  agent: z.string().nullable().default(DEFAULT_AGENT),
  version: z.number(),
  running: z.boolean(),
});

/** What the bridge says of a thread, without its content. */
export async function readHead(bridge: Bridge, threadId: string): Promise<z.infer<typeof headSchema>> {
  return headSchema.parse(await ask(bridge, "GET", `/threads/${encodeURIComponent(threadId)}`));
}
