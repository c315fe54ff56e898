import { z } from "zod";
import type { Fetch } from "./auth/session";

/** The CopilotKit runtime's address, and a `fetch` that carries the user's token. */
export interface Bridge {
  url: string;
  fetch: Fetch;
}

const REQUEST_LIMIT_MS = 30_000;

const refusalBody = z.object({ message: z.string().optional(), error: z.string().optional() });

/** An HTTP error from the bridge or from API Gateway, with the reason that it gave. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    reason = `The server answered with status ${status}.`,
  ) {
    super(reason);
  }

  get isTemporary(): boolean {
    return this.status >= 500 || this.status === 429 || this.status === 408;
  }
}

export async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  const body = refusalBody.safeParse(await response.json().catch(() => undefined)).data;
  throw new Refusal(response.status, body?.message ?? body?.error);
}

/** One request with a JSON answer. */
export async function ask(bridge: Bridge, method: string, path: string, body?: object): Promise<unknown> {
  return (await send(bridge, method, path, body)).json();
}

export async function send(bridge: Bridge, method: string, path: string, body?: object): Promise<Response> {
  const content = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const signal = AbortSignal.timeout(REQUEST_LIMIT_MS);
  return accepted(await bridge.fetch(bridge.url + path, { method, signal, ...content }));
}
