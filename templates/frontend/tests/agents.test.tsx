import { fireEvent, render, screen } from "@testing-library/react";
import { beforeEach, expect, test } from "vitest";
import { AgentChoice, AgentName } from "../src/agents/AgentChoice";
import { eventually, finished, history, openConversation, taken } from "./fake-bridge";

const names = ["default", "order_desk"];
const asked = { id: "u", role: "user", content: "hello" };
const atVersion = (version) => ({ ...finished, metadata: { version } });

beforeEach(() => localStorage.clear());

async function opened(options) {
  const page = openConversation({ names, ...options });
  await page.agents.load();
  return page;
}

test("a new conversation goes to the chosen agent, and a later choice does not move it", async () => {
  const { agents, conversation, next, view } = await opened();
  render(<AgentChoice agents={agents} />);
  expect(screen.getByRole("radio", { checked: true })).toBe(screen.getByLabelText("Default"));
  fireEvent.click(screen.getByLabelText("Order desk"));
  conversation.send("hello");
  const first = await next("run");
  first.end(taken(first), atVersion(1));
  await eventually(view).toMatchObject({ phase: "idle", agent: "order_desk" });
  fireEvent.click(screen.getByLabelText("Default"));
  conversation.send("more");
  expect([first.agent, (await next("run")).agent]).toEqual(["order_desk", "order_desk"]);
});

test("a thread from another device goes on with its own agent", async () => {
  const { conversation, next, view } = await opened({ isNew: false, head: { agent: "order_desk" } });
  (await next("connect")).end(...history([asked]), atVersion(1));
  await eventually(view).toMatchObject({ phase: "idle", agent: "order_desk" });
  conversation.send("more");
  expect((await next("run")).agent).toBe("order_desk");
});

test("a first message that was never sent keeps its agent through a reload", async () => {
  const before = await opened();
  before.agents.choose("order_desk");
  before.conversation.send("hello");
  (await before.next("run")).refuse(429, "Too many.");
  await eventually(() => before.view().problem).toContain("Too many");
  before.agents.choose("default");
  before.leave();
  const after = await opened({ isNew: false, head: { agent: null } });
  (await after.next("connect")).end(...history([]), finished);
  expect((await after.next("run")).agent).toBe("order_desk");
});

test("a thread that another tab began first takes the message to its agent", async () => {
  const { conversation, next } = await opened({ head: { agent: "order_desk" } });
  conversation.send("mine");
  const first = await next("run");
  first.end({ type: "RUN_ERROR", code: "THREAD_CHANGED", message: "" });
  (await next("connect")).end(...history([asked]), atVersion(7));
  expect([first.agent, (await next("run")).agent]).toEqual(["default", "order_desk"]);
});

test("the choice is remembered while its agent exists", async () => {
  (await opened()).agents.choose("order_desk");
  expect((await opened()).agents.view.get().chosen).toBe("order_desk");
  expect((await opened({ names: ["billing"] })).agents.view.get().chosen).toBe("billing");
});

test("a message written before the agents are known goes to the first", async () => {
  const { conversation, next } = openConversation({ names: ["billing"] });
  conversation.send("hello");
  expect((await next("run")).agent).toBe("billing");
});

test.each([
  [["default"], "default", ""],
  [["billing"], "billing", ""],
  [["default"], "removed", "with Removed"],
  [[], "default", "This app has no agent to chat with."],
])("with the agents %j, a thread of %s shows %j", async (names, agent, shown) => {
  const { agents } = await opened({ names });
  const { container } = render(
    <>
      <AgentChoice agents={agents} />
      <AgentName agents={agents} agent={agent} />
    </>,
  );
  expect(container.textContent).toBe(shown);
});
