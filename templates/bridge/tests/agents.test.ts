import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test, type TestContext } from "node:test";
import { readAgents } from "../src/agents";
import { SESSION_HEADER } from "../src/run/session";
import { FINISHED, framesOf, type Script, startBridge, text, user } from "./harness";

async function withBilling(t: TestContext) {
  const bridge = await startBridge(t);
  const url = `${bridge.settings.agents[0]!.url}?qualifier=billing`;
  bridge.settings.agents.push({ name: "billing", url, release: "7" });
  const start = (agent: string, input: object = {}, script?: Script) => {
    bridge.scripts[0] = script ?? ((say) => say(...text(randomUUID(), "hello"), FINISHED));
    const body = { threadId: "t", runId: randomUUID(), messages: [user(randomUUID())], ...input };
    return bridge.request("POST", `/agent/${agent}/run`, body);
  };
  const ending = async (...given: Parameters<typeof start>) =>
    (await framesOf(start(...given))).at(-1)!.event;
  const agentOfThread = async () => (await bridge.json("GET", "/threads/t")).agent;
  return { bridge, start, ending, agentOfThread };
}

test("the agents are read from the variables, with or without a default", () => {
  const others = {
    AGENTS: '{"billing": ["shop_billing-a1", "blue", "3"]}',
    AGENT_URL_TEMPLATE: "https://agentcore.invalid/{id}/invocations?qualifier={qualifier}",
  };
  const url = "https://agentcore.invalid/shop_billing-a1/invocations?qualifier=blue";
  const billing = { name: "billing", url, release: "3" };
  assert.deepEqual(readAgents({}), []);
  assert.deepEqual(readAgents(others), [billing]);
  assert.deepEqual(readAgents({ ...others, AGENTCORE_AG_UI_URL: "first", RELEASE: "1" }), [
    { name: "default", url: "first", release: "1" },
    billing,
  ]);
  assert.throws(() => readAgents({ AGENTS: others.AGENTS }), /AGENT_URL_TEMPLATE/);
});

test("each agent is served under its name, and keeps the threads that it began", async (t) => {
  const { bridge, ending, agentOfThread } = await withBilling(t);
  assert.equal((await ending("billing")).type, "RUN_FINISHED");
  await bridge.json("PATCH", "/threads/t/state", { id: "e", base: {}, state: { n: 1 } });
  const refused = await ending("default");
  assert.equal(refused.code, "WRONG_AGENT");
  assert.match(String(refused.message), /"billing".*"default"/);
  assert.equal((await bridge.history()).messages.length, 2);
  assert.equal(await agentOfThread(), "billing");

  await ending("default", { threadId: "other" });
  assert.deepEqual(
    bridge.received.map(({ url }) => url),
    ["/invocations?qualifier=billing", "/invocations"],
  );
  assert.deepEqual(
    bridge.logLines().map(({ agent, release }) => `${agent} ${release}`),
    ["billing 7", "default 1"],
  );
  const { threads } = await bridge.json("GET", "/threads");
  assert.deepEqual(
    (threads as { agent: string }[]).map(({ agent }) => agent),
    ["default", "billing"],
  );
});

test("a thread that was stored with no agent is the default's", async (t) => {
  const { bridge, ending, agentOfThread } = await withBilling(t);
  await ending("default");
  delete bridge.table.items.get("user#ada t")!.agent;
  assert.equal(await agentOfThread(), "default");
  await bridge.json("PATCH", "/threads/t/state", { id: "e", base: {}, state: { n: 1 } });
  assert.equal((await ending("billing")).code, "WRONG_AGENT");
  assert.equal((await ending("default")).type, "RUN_FINISHED");
});

test("a thread that has only a state, or was deleted, goes to any agent", async (t) => {
  const { bridge, ending, agentOfThread } = await withBilling(t);
  await bridge.json("PATCH", "/threads/t/state", { id: "e", base: {}, state: { n: 1 } });
  assert.equal(await agentOfThread(), null);
  await ending("billing");
  assert.equal(await agentOfThread(), "billing");
  await bridge.json("DELETE", "/threads/t");
  await ending("default");
  assert.equal(await agentOfThread(), "default");
});

test("of two agents that begin one thread at once, one gets it", async (t) => {
  const { bridge, ending, agentOfThread } = await withBilling(t);
  const [first] = await Promise.all([ending("default"), ending("billing")]);
  assert.equal(bridge.received.length, 1);
  assert.equal(await agentOfThread(), first.type === "RUN_FINISHED" ? "default" : "billing");
});

test("a delete stops the session of the thread's own agent", async (t) => {
  const { bridge, ending } = await withBilling(t);
  await ending("billing");
  await bridge.json("DELETE", "/threads/t");
  await bridge.idle();
  assert.deepEqual(bridge.stopped, [bridge.received[0]!.headers[SESSION_HEADER]]);
});

test("a user's limits count every agent's runs, and no refused one", async (t) => {
  const { bridge, start, ending } = await withBilling(t);
  bridge.settings.runsPerDay = 2;
  await ending("billing");
  assert.equal((await ending("default")).code, "WRONG_AGENT");
  assert.equal((await start("constructor")).status, 404);
  assert.equal((await ending("default", { threadId: "second" })).type, "RUN_FINISHED");
  assert.equal((await start("billing")).status, 429);
});

test("threads outlast their agent, and the bridge works with no agent at all", async (t) => {
  const { bridge, start, ending } = await withBilling(t);
  const listed = async () => Object.keys((await bridge.json("GET", "/info")).agents as object);
  await ending("billing");
  assert.deepEqual(await listed(), ["default", "billing"]);
  bridge.settings.agents.shift();
  assert.deepEqual(await listed(), ["billing"]);
  assert.match(await (await start("default")).text(), /no_such_agent.*This app has \\"billing/);

  bridge.settings.agents.shift();
  assert.deepEqual(await listed(), []);
  assert.match(await (await start("billing")).text(), /no_such_agent.*speaks AG-UI/);
  assert.equal((await bridge.history()).messages.length, 2);
  assert.equal((await bridge.json("POST", "/agent/billing/stop/t")).stopped, false);
  assert.equal((await bridge.json("DELETE", "/threads/t")).deleted, true);
});

const JSON_RPC = '{"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "Invalid"}}';
const SSE = "text/event-stream";
const OTHER_PROTOCOLS: [status: number, type: string, body: string, told: RegExp][] = [
  [200, "application/json", '{"result": "secret-ada"}', /plain JSON.*`http`.*"\[token\]"/],
  [200, "text/plain", "hello", /plain text.*`http`.*hello/],
  [200, SSE, 'data: {"type": "AIMessageChunk"}\n\n', /stream of its own.*`http`/],
  [200, SSE, 'data: "hello"\n\n', /stream of its own.*`http`/],
  [200, SSE, "data: hello", /stream of its own.*`http`/],
  [200, SSE, `event: message\ndata: ${JSON_RPC}\n\n`, /JSON-RPC.*`a2a` or `mcp`/],
  [200, "application/json", JSON_RPC, /JSON-RPC.*`a2a` or `mcp`/],
  [400, "application/json", JSON_RPC, /JSON-RPC.*`a2a` or `mcp`/],
];

test("an agent that speaks another protocol is told which key to set", async (t) => {
  const { ending } = await withBilling(t);
  for (const [status, type, body, told] of OTHER_PROTOCOLS) {
    for (const [agent, key] of [
      ["default", "`backend.protocol`"],
      ["billing", "`agents.billing.protocol`"],
    ] as const) {
      const { code, message } = await ending(agent, { threadId: agent }, (_, response) =>
        response.writeHead(status, { "content-type": type }).write(body),
      );
      assert.equal(code, "WRONG_PROTOCOL", body);
      assert.match(String(message), told);
      assert.ok(String(message).includes(key));
    }
  }
});

test("an AG-UI agent that fails early is not taken for another protocol", async (t) => {
  const { ending } = await withBilling(t);
  const started = 'data: {"type": "RUN_STARTED", "threadId": "t", "runId": "r"}\n\n';
  for (const [status, type, body, code] of [
    [200, SSE, "", "INCOMPLETE_STREAM"],
    [200, SSE, started.slice(0, 20), "INCOMPLETE_STREAM"],
    [200, SSE, `${started}data: {"hello": 1}\n\ndata: hello\n\n`, "INVALID_EVENT"],
    [200, "text/plain", started, "AGENT_UNAVAILABLE"],
    [424, "application/json", '{"message": "it crashed"}', "AGENT_UNAVAILABLE"],
  ] as const) {
    const ended = await ending("default", {}, (_, response) =>
      response.writeHead(status, { "content-type": type }).write(body),
    );
    assert.equal(ended.code, code, body);
  }
});
