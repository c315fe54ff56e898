// Two devices send, edit, answer, stop, reload, delete and go offline at random. Both must end
// equal to the server, with nothing lost that either showed as taken. SEEDS=100 tries more.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { FINISHED, framesOf, seenBy, startBridge, text } from "#bridge/tests/harness";
import { Agents } from "#frontend/src/agents/agents";
import { Conversation } from "#frontend/src/conversation/conversation";
import { pieChart } from "#frontend/src/features/demo/charts";
import { scheduleTime } from "#frontend/src/features/demo/meeting";
import { Threads } from "#frontend/src/threads/threads";

const STEPS = 80;
const PATIENCE_MS = 60_000;
const MEETING = { reasonForScheduling: "Review", meetingDuration: 30 };
const CHART = { title: "T", description: "", data: [{ label: "a", value: 1 }] };

class Storage {
  getItem(key) {
    return this[key] ?? null;
  }
  setItem(key, value) {
    this[key] = value;
  }
  removeItem(key) {
    delete this[key];
  }
}

const window = new EventTarget();
globalThis.addEventListener = window.addEventListener.bind(window);
globalThis.document = new EventTarget();

function seeded(seed) {
  let state = seed * 2_654_435_761;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

const todo = (id) => ({ id, title: id, description: "", emoji: "", status: "pending" });

/** Does what the first word of the question says. */
async function agent(say, { messages, state, runId: id }) {
  const word = messages.at(-1).role === "user" && messages.at(-1).content.split(" ")[0];
  const call = (toolCallName, args) => [
    { type: "TOOL_CALL_START", toolCallId: `call-${id}`, toolCallName },
    { type: "TOOL_CALL_ARGS", toolCallId: `call-${id}`, delta: JSON.stringify(args) },
    { type: "TOOL_CALL_END", toolCallId: `call-${id}` },
  ];
  const [start, delta, end] = text(id, "words");
  say(start, delta);
  await sleep(word === "slowly" ? 150 : 5);
  if (word === "fail") return say({ type: "RUN_ERROR", message: "down" });
  say(end);
  if (word === "plan") {
    say({ type: "STATE_SNAPSHOT", snapshot: { todos: [...(state.todos ?? []), todo(id)] } });
  }
  if (word === "meet") say(...call("scheduleTime", MEETING));
  if (word === "chart") say(...call("pieChart", CHART));
  say(FINISHED);
}

class Device {
  network = new AbortController();
  losesNextReply = false;

  constructor(name, server, accountId) {
    this.accountId = accountId;
    this.name = name;
    this.bridge = {
      url: "https://bridge.invalid",
      fetch: async (url, { method, body, signal }) => {
        const cut = AbortSignal.any([signal, this.network.signal]);
        cut.throwIfAborted();
        const response = await server.request(method, url.slice(this.bridge.url.length), body);
        if (this.losesNextReply) {
          this.losesNextReply = false;
          throw new TypeError("Failed to fetch");
        }
        return new Response(
          response.body.pipeThrough(new TransformStream(), { signal: cut }),
          response,
        );
      },
    };
  }

  open(id) {
    this.leave?.();
    const { bridge, accountId } = this;
    const thread = { id, isNew: false };
    const [agents, tools] = [new Agents(bridge, accountId), [pieChart, scheduleTime]];
    this.conversation = new Conversation({
      bridge,
      thread,
      agents,
      tools,
      accountId,
      onSaved() {},
    });
    this.leave = this.conversation.open();
  }

  reconnect() {
    if (this.network.signal.aborted) this.network = new AbortController();
    window.dispatchEvent(new Event("online"));
  }

  get view() {
    const view = this.conversation.view.get();
    return { ...view, todos: view.state.todos ?? [] };
  }
}

async function eventually(check) {
  for (const until = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    window.dispatchEvent(new Event("focus"));
    try {
      return await check();
    } catch (error) {
      if (Date.now() > until) throw error;
    }
  }
}

async function play(t, seed) {
  globalThis.localStorage = new Storage();
  const random = seeded(seed);
  const pick = (list) => list[random(list.length)];
  const server = await startBridge(t);
  server.scripts.shift = () => (say) => agent(say, server.received.at(-1).input);
  const devices = ["a", "b"].map((name) => new Device(name, server, `${name}${seed}`));
  t.after(() => devices.forEach((device) => device.leave()));
  let thread, said, titles, ticked;
  function begin(id) {
    [thread, said, titles, ticked] = [id, [], new Map(), new Set()];
    devices.forEach((device) => device.open(thread));
  }

  /** Whether the page took the edit. */
  function edit(device, todos) {
    device.conversation.editState({ todos: device.view.todos }, { todos });
    return JSON.stringify(device.view.todos) === JSON.stringify(todos);
  }
  const own = ({ name, view }) => pick(view.todos.filter(({ id }) => id.startsWith(`${name}/`)));
  const changed = ({ view }, { id }, change) =>
    view.todos.map((each) => (each.id === id ? { ...each, ...change } : each));
  const send = (device, n) => {
    const words = `${pick(["hello", "slowly", "plan", "meet", "chart", "fail"])} ${device.name}/${n}`;
    device.conversation.send(words);
    if (device.conversation.outbox.all("message").at(-1)?.text === words) said.push(words);
  };
  const add = (device, n) => {
    const id = `${device.name}/${n}`;
    if (edit(device, [...device.view.todos, todo(id)])) titles.set(id, id);
  };
  const actions = [
    send,
    send,
    add,
    add,
    (device, n, it = own(device)) => {
      if (it && edit(device, changed(device, it, { title: `v${n}` }))) titles.set(it.id, `v${n}`);
    },
    // Odd ones are ticked, by either device, and even ones removed: the two never meet.
    (device, _, it = pick(device.view.todos.filter(({ id }) => /\/\d*[13579]$/.test(id)))) => {
      if (it && edit(device, changed(device, it, { status: "completed" }))) ticked.add(it.id);
    },
    (device, _, it = own(device)) => {
      const rest = device.view.todos.filter((each) => each !== it);
      if (it && /[02468]$/.test(it.id) && edit(device, rest)) titles.delete(it.id);
    },
    ({ conversation, view, name }) => {
      for (const { id, status } of view.entries)
        if (status === "asking") conversation.answer(id, name);
    },
    ({ conversation, view }) =>
      view.phase === "running" ? conversation.stop() : conversation.retry(),
    (device) => (random(2) ? device.network.abort() : (device.losesNextReply = true)),
    (device) => device.reconnect(),
    (device) => (random(2) ? device.reconnect() : device.open(thread)),
  ];

  begin("first");
  const deletedAt = seed % 2 === 0 ? random(STEPS / 2) : undefined;
  for (let n = 0; n < STEPS; n++) {
    const device = pick(devices);
    if (n === deletedAt) {
      devices.forEach((each) => each.reconnect());
      await eventually(async () =>
        assert.ok(await new Threads(device.bridge, device.accountId).remove(thread)),
      );
      devices.forEach((each) => send(each, n));
      await eventually(() => devices.forEach(({ view }) => assert.equal(view.phase, "gone")));
      await server.idle();
      assert.deepEqual(server.table.content(), []);
      begin("second");
    }
    pick(actions)(device, n);
    await sleep(random(40));
  }

  for (const device of devices) device.losesNextReply = false;
  devices.forEach((device) => device.reconnect());
  await eventually(async () => {
    assert.deepEqual(Object.keys(localStorage), []);
    const body = { threadId: thread, runId: "c", messages: [] };
    const frames = await framesOf(server.request("POST", "/agent/default/connect", body));
    const { messages, state } = await seenBy(frames);
    const todos = state.todos ?? [];
    const questions = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    const texts = messages
      .filter(({ role, content }) => role !== "tool" && content)
      .map(({ id }) => id);
    for (const { name, view } of devices) {
      assert.match(view.phase, /idle|asking/);
      assert.deepEqual(view.todos, todos);
      assert.deepEqual(view.entries, devices[0].view.entries);
      const shown = view.entries.filter(({ kind }) => kind === "user" || kind === "assistant");
      assert.deepEqual(
        shown.map(({ id }) => id),
        texts,
      );
      const isTheirs = (words) => words.includes(` ${name}/`);
      assert.deepEqual(questions.filter(isTheirs), said.filter(isTheirs));
    }
    const byHand = todos.filter(({ id }) => id.includes("/"));
    assert.deepEqual(new Map(byHand.map(({ id, title }) => [id, title])), titles);
    const done = todos.filter(({ status }) => status === "completed");
    assert.deepEqual(new Set(done.map(({ id }) => id)), ticked);
  });
  assert.ok(said.length > 0 && titles.size > 0, "the seed did too little");
}

for (let seed = 1; seed <= Number(process.env.SEEDS ?? 4); seed++) {
  test(`two devices end equal to the server, seed ${seed}`, (t) => play(t, seed));
}
