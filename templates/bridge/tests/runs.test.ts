import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { timing } from "../src/limits";
import {
  call,
  FINISHED,
  type Frame,
  gate,
  type Script,
  seenBy,
  startBridge,
  text,
  user,
} from "./harness";

const HALF = [{ type: "STEP_STARTED", stepName: "s" }, ...text("a1", "half").slice(0, 2)];
const REST = [
  ...text("a1", " and half").slice(1),
  { type: "STEP_FINISHED", stepName: "s" },
  FINISHED,
];
const last = (frames: Frame[]) => frames.at(-1)!.event;
const types = (frames: Frame[]) => frames.map(({ event }) => event.type);

test("a follower catches up and gets the same frames as the caller", async (t) => {
  const bridge = await startBridge(t);
  const run = await bridge.hold(HALF, REST);
  const follower = bridge.connect();
  await sleep(30);
  run.release();
  assert.deepEqual(await follower, await run.frames);
});

test("a run goes on when its caller leaves", async (t) => {
  const bridge = await startBridge(t);
  const left = gate();
  const response = await bridge.start((say) => left.opened.then(() => say(...HALF, ...REST)));
  await response.body!.cancel();
  left.open();
  await bridge.idle();
  assert.equal((await bridge.history()).messages[1]!.content, "half and half");
});

test("of two runs at once, one is refused and leaves no trace", async (t) => {
  const bridge = await startBridge(t);
  const runs = await Promise.all(
    ["u1", "u2"].map((id) => bridge.run([], { messages: [user(id)] })),
  );
  assert.deepEqual(runs.map((frames) => last(frames).code).sort(), [
    "THREAD_ALREADY_RUNNING",
    undefined,
  ]);
  assert.equal((await bridge.history()).messages.length, 1);
});

test("a stop closes what is open, steps included, and cancels the run", async (t) => {
  const bridge = await startBridge(t);
  const run = await bridge.hold([...HALF, ...call("c1", '{"ha').slice(0, 2)]);
  const stop = async (body?: object) =>
    (
      (await (await bridge.request("POST", "/agent/default/stop/t", body)).json()) as {
        stopped: boolean;
      }
    ).stopped;
  assert.equal(await stop({ runId: "another" }), false);
  assert.equal(await stop(), true);
  assert.equal(await stop(), false);
  assert.deepEqual(last(await run.frames).outcome, { type: "cancelled" });
  await seenBy(await run.frames);
  assert.match(JSON.stringify((await bridge.history()).messages), /"arguments":"{}"/);
});

const FAILURES: [string, Script][] = [
  ["INCOMPLETE_STREAM", (say) => say(...HALF)],
  [
    "INCOMPLETE_STREAM",
    (say, response) => (say(...HALF), sleep(20).then(() => response.destroy())),
  ],
  ["INVALID_EVENT", (say, response) => (say(...HALF), response.write("data: {oops\n\n"))],
  ["INVALID_EVENT", (say) => say(...HALF, FINISHED)],
  ["EVENT_TOO_LARGE", (say) => say(...HALF, ...text("a2", "x".repeat(9 << 20)))],
  ["MODEL", (say) => say(...HALF, { type: "RUN_ERROR", code: "MODEL", message: "no" })],
];
for (const [index, [code, script]] of FAILURES.entries()) {
  test(`failure ${index + 1} closes the message, ends with ${code} and replays as finished`, async (t) => {
    const bridge = await startBridge(t);
    const frames = await bridge.run(script);
    assert.deepEqual(types(frames).slice(-2), ["TEXT_MESSAGE_END", "RUN_ERROR"]);
    assert.equal(last(frames).code, code);
    const replayed = await bridge.connect();
    assert.deepEqual(last(replayed).metadata, {
      lastRunError: { code, message: last(frames).message },
      endings: { [(await seenBy(replayed)).messages.at(-1)!.id]: "failed" },
    });
    assert.equal((await seenBy(replayed)).messages[1]!.content, "half");
  });
}

test("a failed run keeps the last snapshot of the state and not the deltas after it", async (t) => {
  const bridge = await startBridge(t);
  const delta = [{ op: "add", path: "/n", value: 2 }];
  await bridge.run((say) => say({ type: "STATE_DELTA", delta }), { state: { n: 1 } });
  assert.deepEqual((await bridge.history()).state, { n: 1 });
});

test("a run ends itself before the Lambda's timeout, with heartbeats until then", async (t) => {
  const bridge = await startBridge(t);
  const { heartbeatMs } = timing;
  t.after(() => (timing.heartbeatMs = heartbeatMs));
  timing.heartbeatMs = 10;
  bridge.timeLimitMs = 300;
  const body = await (await bridge.start(() => gate().opened)).text();
  assert.match(
    body,
    /id: \d+-0\ndata: .*RUN_STARTED.*\n\n(: keep-alive\n\n)+id: \d+-end\ndata: .*RUN_TIMEOUT/,
  );
});

test("a busy session is retried, and a refusal names its cause without the token", async (t) => {
  const bridge = await startBridge(t);
  bridge.scripts.push((_, response) => response.writeHead(409));
  const refusal =
    'data: {"type":"RUN_ERROR","code":"ACCESS_DENIED","message":"not secret-ada"}\n\n';
  const frames = await bridge.run((_, response) => response.writeHead(403).write(refusal));
  assert.deepEqual(last(frames), {
    type: "RUN_ERROR",
    code: "ACCESS_DENIED",
    message: "The agent answered with HTTP 403: not [token]",
  });
});

test("CRLF frames, comments and split characters are read correctly", async (t) => {
  const bridge = await startBridge(t);
  const events = [{ ...FINISHED, type: "RUN_STARTED" }, ...text("a1", "né🙂"), FINISHED];
  const wire = events.map((event) => `: ping\r\ndata: ${JSON.stringify(event)}\r\n\r\n`).join("");
  const frames = await bridge.run(async (_, response) => {
    for (const byte of Buffer.from(wire)) {
      response.write(Buffer.of(byte));
      if (byte > 127 || byte === 13) await sleep(1);
    }
  });
  assert.equal((await seenBy(frames)).messages[1]!.content, "né🙂");
  assert.equal(last(frames).type, "RUN_FINISHED");
});

test("a run whose lease has ended is closed by the next caller, once and for all", async (t) => {
  const bridge = await startBridge(t);
  const run = await bridge.hold(HALF, REST);
  const head = bridge.table.items.get("user#ada t")!;
  head.leaseUntil = 0;
  const ahead = await bridge.connect({ "last-event-id": `${head.run}-9` });
  assert.deepEqual(types(ahead), ["RUN_ERROR"]);
  const level = await bridge.connect({ "last-event-id": `${head.run}-3` });
  assert.deepEqual(types(level), ["STEP_FINISHED", "TEXT_MESSAGE_END", "RUN_ERROR"]);
  run.release();
  assert.equal(last(await run.frames).code, "RUN_ABANDONED");
  assert.equal((await bridge.history()).messages[1]!.content, "half");
  assert.equal(last(await bridge.run([], { messages: [user("u2")] })).type, "RUN_FINISHED");
});

test("whichever write fails, the client is told and the thread goes on", async (t) => {
  for (let failing = 1; failing <= 5; failing++) {
    const bridge = await startBridge(t);
    let writes = 0;
    bridge.table.beforeWrite = ({ sk }) => {
      if (sk !== "account") assert.notEqual(++writes, failing);
    };
    assert.equal(
      last(await bridge.run(text("a1", "x"))).code,
      "STORAGE_FAILED",
      `write ${failing}`,
    );
    bridge.scripts.length = 0;
    assert.equal(last(await bridge.run([], { messages: [user("u2")] })).type, "RUN_FINISHED");
    assert.equal((await bridge.history()).messages.at(-1)!.id, "u2");
  }
});

test("deleting a thread in mid-run ends the run and leaves nothing", async (t) => {
  const bridge = await startBridge(t);
  const run = await bridge.hold(HALF, REST);
  await bridge.request("DELETE", "/threads/t");
  assert.equal(last(await run.frames).code, "THREAD_DELETED");
  assert.deepEqual(bridge.table.content(), []);
});

test("a run that ends just after its thread was deleted leaves nothing either", async (t) => {
  const bridge = await startBridge(t);
  const run = await bridge.hold(HALF, REST);
  await bridge.request("DELETE", "/threads/t");
  run.release();
  await run.frames;
  assert.deepEqual(bridge.table.content(), []);
});

test("a thousand tokens take few writes", async (t) => {
  const bridge = await startBridge(t);
  await bridge.run(text("a1", ...Array(1_000).fill("word ")));
  assert.ok(bridge.table.writes <= 50, `${bridge.table.writes} writes`);
});
