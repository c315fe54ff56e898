import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { call, type Event, FINISHED, seenBy, startBridge, text, user } from "./harness";

const ids = ({ messages }: { messages: { id: string }[] }) => messages.map(({ id }) => id);

const EVERYTHING: Event[] = [
  { type: "STEP_STARTED", stepName: "think" },
  { type: "REASONING_MESSAGE_CHUNK", messageId: "r1", delta: "hm" },
  { type: "ACTIVITY_SNAPSHOT", messageId: "p1", activityType: "plan", content: { done: 0 } },
  {
    type: "ACTIVITY_DELTA",
    messageId: "p1",
    activityType: "plan",
    patch: [{ op: "add", path: "/done", value: 1 }],
  },
  ...text("a1", "né", "🙂"),
  {
    type: "TOOL_CALL_CHUNK",
    toolCallId: "c1",
    toolCallName: "q",
    parentMessageId: "a1",
    delta: "{}",
  },
  { type: "TEXT_MESSAGE_CHUNK", messageId: "a2", delta: "meanwhile", metadata: { model: "m" } },
  { type: "TOOL_CALL_RESULT", messageId: "t1", toolCallId: "c1", content: "42" },
  { type: "STATE_SNAPSHOT", snapshot: { todos: [] } },
  { type: "STATE_DELTA", delta: [{ op: "add", path: "/todos/-", value: "milk" }] },
  ...call("c2"),
  { type: "STEP_FINISHED", stepName: "think" },
];

test("an unseen thread has an empty history", async (t) => {
  const frames = await (await startBridge(t)).connect();
  assert.deepEqual(
    frames.map(({ event }) => event.type),
    ["RUN_STARTED", "MESSAGES_SNAPSHOT", "RUN_FINISHED"],
  );
  assert.deepEqual(frames[1]!.event.messages, []);
});

test("a replay gives the official client what the run gave it", async (t) => {
  const bridge = await startBridge(t);
  const live = await seenBy(await bridge.run(EVERYTHING));
  assert.deepEqual(ids(live), ["u1", "r1", "p1", "a1", "t1", "a2", "c2"]);
  assert.deepEqual(await bridge.history(), live);
});

test("resuming after any frame gives exactly the frames that follow it", async (t) => {
  const bridge = await startBridge(t);
  const runs = [
    ...(await bridge.run(EVERYTHING)),
    ...(await bridge.run(text("a3", "x"), { messages: [user("u2")] })),
  ];
  for (const frames of [runs, await bridge.connect()]) {
    for (const [index, { id }] of frames.entries()) {
      assert.deepEqual(await bridge.connect({ "last-event-id": id! }), frames.slice(index + 1));
    }
  }
});

test("repeating a run's request with Last-Event-ID does not run it again", async (t) => {
  const bridge = await startBridge(t);
  const frames = await bridge.run(text("a1", "x"));
  assert.deepEqual(await bridge.run([], {}, { "last-event-id": frames[0]!.id! }), frames.slice(1));
  assert.equal(bridge.received.length, 1);
});

test("an id that the log no longer reaches gets the whole conversation", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(text("a1", "x"));
  assert.deepEqual(await bridge.connect({ "last-event-id": "5-2" }), await bridge.connect());
});

test("a client that is behind loses nobody's turn, and the agent sees all of it", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(text("a1", "x"), { state: { todos: ["edited"] } });
  await bridge.run(text("a2", "y"), { messages: [user("u2")], state: {} });
  assert.deepEqual(ids(bridge.received[1]!.input), ["u1", "a1", "u2"]);
  assert.deepEqual(bridge.received[1]!.input.state, { todos: ["edited"] });
  assert.deepEqual(ids(await bridge.history()), ["u1", "a1", "u2", "a2"]);
});

test("asking again replaces the answer", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(text("a1", "x"));
  await bridge.run(text("a2", "y"));
  assert.deepEqual(ids(await bridge.history()), ["u1", "a2"]);
});

test("a call stays pending until the user answers it or speaks past it", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(call("c1"));
  assert.deepEqual(ids(await bridge.history()), ["u1", "c1"]);
  await bridge.run(call("c2"), {
    messages: [{ id: "t1", role: "tool", toolCallId: "c1", content: "9:00" }],
  });
  await bridge.run([], { messages: [user("u2")] });
  assert.deepEqual(ids(await bridge.history()), ["u1", "c1", "t1", "c2", "c2-result", "u2"]);
});

test("a snapshot that lists calls without results does not erase them", async (t) => {
  const bridge = await startBridge(t);
  const toolCalls = [{ id: "c1", type: "function", function: { name: "pick", arguments: "{}" } }];
  const frames = await bridge.run([
    ...call("c1"),
    { type: "TOOL_CALL_RESULT", messageId: "t1", toolCallId: "c1", content: "42" },
    {
      type: "MESSAGES_SNAPSHOT",
      messages: [user("u1"), { id: "c1", role: "assistant", toolCalls }],
    },
  ]);
  assert.deepEqual(ids(await seenBy(frames)), ["u1", "c1", "t1"]);
  assert.deepEqual(ids(await bridge.history()), ["u1", "c1", "t1"]);
});

test("widgets and open interrupts are replayed, and internals never leave", async (t) => {
  const bridge = await startBridge(t);
  const outcome = { type: "interrupt", interrupts: [{ id: "i1", reason: "approval" }] };
  const live = await bridge.run((say) =>
    say(
      { type: "RAW", event: "internal" },
      { type: "CUSTOM", name: "PredictState", value: [], rawEvent: "internal" },
      { type: "CUSTOM", name: "widget", value: "Bearer secret-ada" },
      { ...FINISHED, outcome },
    ),
  );
  assert.doesNotMatch(JSON.stringify(live), /internal|secret|theirs/);
  const replayed = (await bridge.connect()).map(({ event }) => event);
  assert.deepEqual(
    replayed.flatMap((event) => event.name ?? []),
    ["widget"],
  );
  assert.deepEqual(replayed.at(-1)!.outcome, outcome);
});

test("an event larger than an item is replayed whole, and deleted whole", async (t) => {
  const bridge = await startBridge(t);
  const large = randomBytes(900_000).toString("base64");
  const frames = await bridge.run(text("a1", large));
  assert.deepEqual(await bridge.connect({ "last-event-id": frames[0]!.id! }), frames.slice(1));
  await bridge.run([], { messages: [user("u2")] });
  assert.equal((await bridge.history()).messages[1]!.content, large);
  const copies = [...bridge.table.items.keys()].filter((name) =>
    /part#.*conversation.*1$/.test(name),
  );
  assert.equal(copies.length, 1);
  await bridge.request("DELETE", "/threads/t");
  assert.deepEqual(bridge.table.content(), []);
});

test("an expired thread is gone before the table has removed it", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(text("a1", "x"));
  assert.ok(bridge.table.content().every((item) => Number(item.expiresAt) > Date.now() / 1000));
  bridge.table.items.get("user#ada t")!.expiresAt = 1;
  assert.deepEqual(await (await bridge.request("GET", "/threads")).json(), {
    threads: [],
    nextCursor: null,
  });
  assert.deepEqual(ids(await bridge.history()), []);
});

test("a newer format is refused by name and left alone", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run([]);
  bridge.table.items.get("user#ada t")!.format = 2;
  const before = structuredClone(bridge.table.content());
  assert.match(String((await bridge.run([]))[0]!.event.message), /format 2 .* format 1/);
  assert.deepEqual(structuredClone(bridge.table.content()), before);
});
