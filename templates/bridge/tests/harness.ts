// The routes on a table in memory, with an agent on loopback that each test scripts.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { HttpAgent, type RunAgentInput } from "@ag-ui/client";
import { createRoutes } from "../src/http/routes";
import { timing } from "../src/limits";
import type { Memory } from "../src/memory/memory";
import { SESSION_HEADER } from "../src/run/session";
import { MemoryTable } from "./memory-table";

Object.assign(timing, {
  watchMs: 10,
  followMs: 5,
  minFlushMs: 10,
  maxFlushMs: 100,
  followedFlushMs: 10,
});

export type Event = { type: string; [field: string]: unknown };
export type Frame = { id?: string; event: Event };
export type Script = (say: (...events: Event[]) => void, response: ServerResponse) => unknown;

export const FINISHED = { type: "RUN_FINISHED", threadId: "theirs", runId: "theirs" };

export const user = (id: string) => ({ id, role: "user", content: `said ${id}` });

export function text(messageId: string, ...deltas: string[]): Event[] {
  return [
    { type: "TEXT_MESSAGE_START", messageId, role: "assistant" },
    ...deltas.map((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId, delta })),
    { type: "TEXT_MESSAGE_END", messageId },
  ];
}

export function call(toolCallId: string, delta = "{}"): Event[] {
  return [
    { type: "TOOL_CALL_START", toolCallId, toolCallName: "pick" },
    { type: "TOOL_CALL_ARGS", toolCallId, delta },
    { type: "TOOL_CALL_END", toolCallId },
  ];
}

export async function framesOf(response: Response | Promise<Response>): Promise<Frame[]> {
  const body = await (await response).text();
  return [...body.matchAll(/^(?:id: (.*)\n)?data: (.*)\n\n/gm)].map(([, id, data]) => ({
    id,
    event: JSON.parse(data!),
  }));
}

/** What the official client makes of the frames. It throws if they break the protocol. */
export async function seenBy(frames: Frame[]) {
  const body = frames.map(({ event }) => `data: ${JSON.stringify(event)}\n\n`).join("");
  const client = new HttpAgent({ url: "", fetch: async () => new Response(body) });
  await client.runAgent();
  return { messages: client.messages, state: client.state };
}

export function gate() {
  let open!: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}

export async function startBridge(t: TestContext, memory?: Memory) {
  const logged = t.mock.method(console, "log", () => undefined).mock;
  t.mock.method(console, "error", () => undefined);
  const table = new MemoryTable();
  const received: { url?: string; headers: IncomingHttpHeaders; input: RunAgentInput }[] = [];
  const scripts: Script[] = [];
  const stopped: unknown[] = [];
  const agent = createServer(async (request, response) => {
    if (request.url!.startsWith("/stopruntimesession")) {
      if (bridge.refusedStops-- > 0) return response.writeHead(401).end();
      stopped.push(request.headers[SESSION_HEADER]);
      return response.end();
    }
    received.push({
      url: request.url,
      headers: request.headers,
      input: (await json(request)) as RunAgentInput,
    });
    response.setHeader("content-type", "text/event-stream");
    let started = false;
    await scripts.shift()?.((...events) => {
      if (!started) events.unshift({ ...FINISHED, type: "RUN_STARTED" });
      started = true;
      for (const event of events) response.write(`data: ${JSON.stringify(event)}\n\n`);
    }, response);
    response.end();
  });
  await once(agent.listen(0, "127.0.0.1"), "listening");
  t.after(() => agent.close().closeAllConnections());

  const url = `http://127.0.0.1:${(agent.address() as AddressInfo).port}/invocations`;
  const settings = {
    agents: [{ name: "default", url, release: "1" }],
    tableName: "",
    issuer: "",
    clientIds: [],
    allowedOrigins: ["https://app.example"],
    retentionDays: 30,
    concurrentRuns: 8,
    runsPerDay: 2_000,
  };
  const verifier = {
    userOf: async (header: string | null) => header!.slice(14),
    warm: async () => {},
  };
  const routes = createRoutes({ settings, table, verifier, memory });
  const pending: Promise<unknown>[] = [];

  const bridge = {
    table,
    settings,
    received,
    stopped,
    logLines: () => logged.calls.map((call) => JSON.parse(call.arguments[0])),
    scripts,
    timeLimitMs: 20_000,
    refusedStops: 0,
    idle: () => Promise.all(pending),
    request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
      const request = new Request(`https://bridge.invalid/copilotkit${path}`, {
        method,
        headers: { authorization: "Bearer secret-ada", ...headers },
        body: typeof body === "string" ? body : JSON.stringify(body),
      });
      const deadline = Date.now() + bridge.timeLimitMs;
      return routes(request, { deadline, waitUntil: (work) => pending.push(work) });
    },
    start(script: Script | Event[], input: object = {}, headers?: Record<string, string>) {
      scripts.push(Array.isArray(script) ? (say) => say(...script, FINISHED) : script);
      const body = { threadId: "t", runId: randomUUID(), messages: [user("u1")], ...input };
      return bridge.request("POST", "/agent/default/run", body, headers);
    },
    run: (script: Script | Event[], input?: object, headers?: Record<string, string>) =>
      framesOf(bridge.start(script, input, headers)),
    connect(headers: Record<string, string> = {}) {
      const body = { threadId: "t", runId: "c", messages: [] };
      return framesOf(bridge.request("POST", "/agent/default/connect", body, headers));
    },
    async json(method: string, path: string, body?: unknown) {
      const response = await bridge.request(method, path, body);
      return { status: response.status, ...((await response.json()) as object) } as Record<
        string,
        unknown
      >;
    },
    history: async () => seenBy(await bridge.connect()),
    /** Starts a run that sends `first`, and `rest` once it is released. */
    async hold(first: Event[], rest: Event[] = [FINISHED]) {
      const [arrived, released] = [gate(), gate()];
      const frames = bridge.run(async (say) => {
        say(...first);
        arrived.open();
        await released.opened;
        say(...rest);
      });
      await arrived.opened;
      while (![...table.items.keys()].some((name) => /#log#0+1$/.test(name))) {
        await table.get({ pk: "", sk: "" });
      }
      return { frames, release: released.open };
    },
  };
  return bridge;
}
