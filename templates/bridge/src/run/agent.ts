// The agent behind AgentCore Runtime. The stock `HttpAgent` cannot read CRLF frames, and `fetch`
// gives up on a stream that is silent for five minutes.
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { type AbstractAgent, type BaseEvent, HttpAgent, type RunAgentInput } from "@ag-ui/client";
import { createParser } from "eventsource-parser";
import { from, type Observable } from "rxjs";
import type { Runtime } from "../agents";
import { describe, RunFailure } from "../errors";
import { MAX_EVENT_CHARS } from "../limits";
import { type BridgeKey, PROOF_HEADER } from "./proof";
import { holdsEvent, isJsonRpc, wrongProtocol } from "./protocol";
import { RETRY_STATUSES, SESSION_HEADER } from "./session";

const RETRY_DELAYS_MS = [250, 500, 1_000, 2_000];
const MAX_REASON_CHARS = 2_000;

export function useSession(agent: AbstractAgent, sessionId: string): void {
  if (agent instanceof HttpAgent) agent.headers[SESSION_HEADER] = sessionId;
}

export class AgentCoreAgent extends HttpAgent {
  readonly name: string;

  constructor(
    { name, url }: Runtime,
    private readonly key?: BridgeKey,
  ) {
    super({ url });
    this.name = name;
  }

  override clone(): AgentCoreAgent {
    return Object.assign(super.clone() as AgentCoreAgent, { name: this.name, key: this.key });
  }

  override run(input: RunAgentInput): Observable<BaseEvent> {
    return from(this.events(input));
  }

  private async *events(input: RunAgentInput): AsyncGenerator<BaseEvent> {
    try {
      const response = await this.invoke(JSON.stringify(input));
      const isStream = response.headers["content-type"]?.includes("text/event-stream");
      if (response.statusCode !== 200 || !isStream) throw await this.refusal(response);
      let isFirst = true;
      for await (const frame of frames(response)) {
        const data = this.withoutToken(frame);
        if (isFirst && !holdsEvent(data))
          throw wrongProtocol(this.name, "a stream of its own", data);
        isFirst = false;
        yield parseEvent(data);
      }
    } catch (error) {
      if (error instanceof RunFailure) throw error;
      throw new RunFailure(
        "INCOMPLETE_STREAM",
        `The connection to the agent failed: ${describe(error)}`,
      );
    }
  }

  private async invoke(body: string): Promise<IncomingMessage> {
    const { signal } = this.abortController;
    const headers = {
      ...this.headers,
      ...(this.key && { [PROOF_HEADER]: await this.key.prove(this.token() ?? "") }),
      "content-type": "application/json",
      accept: "text/event-stream",
    };
    const transport = this.url.startsWith("https:") ? https : http;
    for (let attempt = 0; ; attempt++) {
      // No pooled connection: one that idled while Lambda was frozen fails the run that reuses it.
      const options = { method: "POST", headers, signal, agent: false };
      const request = transport.request(this.url, options).end(body);
      const [response] = (await once(request, "response")) as [IncomingMessage];
      // From here on the response reports failures.
      request.on("error", () => undefined);
      const delay = RETRY_DELAYS_MS[attempt];
      if (!delay || !RETRY_STATUSES.includes(response.statusCode ?? 0)) {
        return response.setEncoding("utf8");
      }
      response.destroy();
      await sleep(delay, undefined, { signal });
    }
  }

  private async refusal(response: IncomingMessage): Promise<RunFailure> {
    let body = "";
    for await (const text of response as AsyncIterable<string>) {
      body += text;
      if (body.length > 10 * MAX_REASON_CHARS) break;
    }
    body = this.withoutToken(body);
    if (isJsonRpc(body) || (response.statusCode === 200 && body && !holdsEvent(body))) {
      const isJson = response.headers["content-type"]?.includes("json");
      return wrongProtocol(this.name, isJson ? "plain JSON" : "plain text", body);
    }
    // Under the AG-UI protocol setting, the platform's own errors are `RUN_ERROR` frames.
    const code = /"code": ?"([A-Z_]+)"/.exec(body)?.[1] ?? "AGENT_UNAVAILABLE";
    const reason = /"message": ?"((?:[^"\\]|\\.)*)"/.exec(body)?.[1] ?? body.trim();
    const answer = response.statusCode === 200 ? "no event stream" : `HTTP ${response.statusCode}`;
    const shown = reason.slice(0, MAX_REASON_CHARS);
    return new RunFailure(code, `The agent answered with ${answer}: ${shown}`);
  }

  private token(): string | undefined {
    return this.headers.authorization?.split(" ").at(-1);
  }

  /** An agent's error text can quote its request. */
  private withoutToken(text: string): string {
    const token = this.token();
    return token ? text.replaceAll(token, "[token]") : text;
  }
}

async function* frames(body: AsyncIterable<string>): AsyncGenerator<string> {
  const ready: string[] = [];
  const parser = createParser({
    onEvent: ({ data }) => ready.push(data),
    onError: (error) => {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
    maxBufferSize: MAX_EVENT_CHARS,
  });
  for await (const text of body) {
    parser.feed(text);
    yield* ready.splice(0).filter(Boolean);
  }
  // Some servers leave out the blank line after their last frame. Half an object was cut off.
  parser.feed("\n\n");
  yield* ready.filter((data) => data && (!data.startsWith("{") || data.trimEnd().endsWith("}")));
}

function tooLarge(): RunFailure {
  return new RunFailure("EVENT_TOO_LARGE", `An event is over ${MAX_EVENT_CHARS} characters.`);
}

function parseEvent(data: string): BaseEvent {
  try {
    return JSON.parse(data) as BaseEvent;
  } catch (error) {
    throw new RunFailure(
      "INVALID_EVENT",
      `The agent sent a frame that is not JSON: ${describe(error)}`,
    );
  }
}
