import { useState } from "react";
import { fireEvent, render, screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import {
  args,
  call,
  eventually,
  openConversation,
  startCall,
  started,
  startText,
  text,
} from "../../../../tests/fake-bridge";
import { Chat } from "../../../chat/Chat";
import { StateDraft } from "../../../conversation/draft";
import { Store } from "../../../store";
import { ToolCall } from "../../../tools/ToolCall";
import { pieChart } from "../charts";
import { suggestedTimes } from "../meeting";
import { todoCanvas } from "../SharedTodos";
import { TodoCanvas } from "../TodoCanvas";

const todo = (title) => ({ id: title, title, description: "", emoji: "", status: "pending" });
const snapshot = (title) => ({ type: "STATE_SNAPSHOT", snapshot: { todos: [todo(title)] } });
const chart = {
  title: "Revenue",
  data: [
    { label: "North", value: 300 },
    { label: "South", value: 100 },
  ],
};
const meeting = { reasonForScheduling: "Review", meetingDuration: 45 };
const prefixes = (value) => [...JSON.stringify(value)].map((_, length, all) => all.slice(0, length).join(""));
const toolCall = (name, props) => (
  <ToolCall kind="tool" id="c" name={name} status="done" onAnswer={() => {}} {...props} />
);

test.each([
  ["pieChart", chart],
  ["barChart", chart],
  ["scheduleTime", meeting],
  ["any_other", chart],
])("no part of %s's arguments shows before all of them", (name, value) => {
  const { container, rerender } = render(<p />);
  for (const prefix of prefixes(value)) {
    for (const status of ["running", "stopped", "done"]) {
      rerender(toolCall(name, { args: prefix, status }));
      expect(container.textContent).not.toMatch(/Rev|North|\d/);
    }
  }
  rerender(toolCall(name, { args: JSON.stringify(value) }));
  expect(container.textContent).toMatch(/Revenue|Review/);
});

test("every prefix of a todo list gives a draft that only grows", () => {
  const counts = prefixes({ todos: [todo('a "b" \\ é 🙂'), null, 7, todo("c")] }).map((prefix) => {
    const draft = new StateDraft(todoCanvas.predictions);
    [startCall("manage_todos"), args(prefix)].forEach((event) => draft.follow(event, {}));
    const view = new Store({ state: {}, draft: draft.state });
    return render(<todoCanvas.Pane conversation={{ view }} />).container.querySelectorAll("li").length;
  });
  expect(counts).toEqual(counts.toSorted());
  expect(new Set(counts)).toEqual(new Set([0, 1, 2]));
});

test("streaming text draws neither the chart nor the canvas again", async () => {
  const draw = vi.spyOn(pieChart, "draw");
  const { conversation, agents, next, view } = openConversation();
  const { container } = render(
    <Chat conversation={conversation} thread={{ id: "t" }} agents={agents} suggestions={[]} />,
  );
  vi.stubGlobal("IS_REACT_ACT_ENVIRONMENT", false);
  conversation.send("hello");
  const run = await next("run");
  run.send(started, snapshot("A"), ...call("pieChart", chart), startText);
  await eventually(() => container.textContent).toContain("North30075%");
  const before = { draws: draw.mock.calls.length, state: view().state };
  for (const word of ["one", "two", "three"]) {
    run.send(text(word), snapshot("A"));
    await eventually(() => container.textContent).toContain(word);
  }
  expect(draw).toHaveBeenCalledTimes(before.draws);
  expect(view().state).toBe(before.state);
});

test("charts of nothing, zeros and losses hold no NaN", () => {
  for (const values of [[], [0, 0], [-5, 5]]) {
    const data = values.map((value) => ({ label: "x", value }));
    for (const name of ["pieChart", "barChart"]) {
      const { container } = render(toolCall(name, { args: JSON.stringify({ title: "T", data }) }));
      expect(container.innerHTML).not.toMatch(/NaN|Infinity/);
    }
  }
});

test("the picker starts from the model's duration and answers with the chosen time, or a refusal", () => {
  const onAnswer = vi.fn();
  render(toolCall("scheduleTime", { args: JSON.stringify(meeting), status: "asking", onAnswer }));
  fireEvent.change(screen.getByLabelText("Starts"), { target: { value: "2099-03-02T09:30" } });
  fireEvent.submit(screen.getByRole("form"));
  fireEvent.click(screen.getByText("Decline"));
  expect(onAnswer.mock.calls).toEqual([
    ["c", expect.stringMatching(/Monday 2099-03-02 at 09:30 .* 45 minutes/)],
    ["c", expect.stringContaining("declined")],
  ]);
});

test("suggested times skip the weekend", () => {
  const thursday = new Date(2027, 0, 7, 23);
  expect(suggestedTimes(thursday).map((time) => time.getDate())).toEqual([8, 11, 12]);
});

test("an edit changes one todo, even among equal ids", () => {
  const onChange = vi.fn();
  render(<TodoCanvas todos={[todo("A"), todo("A")]} drafting={false} locked={false} onChange={onChange} />);
  fireEvent.click(screen.getAllByRole("checkbox")[1]);
  expect(onChange).toHaveBeenCalledWith([todo("A"), { ...todo("A"), status: "completed" }]);
});

test("deleted todos come back in their places, and Escape takes an edit back", () => {
  function Canvas() {
    const [todos, setTodos] = useState([todo("A"), todo("B"), todo("C")]);
    return <TodoCanvas todos={todos} drafting={false} locked={false} onChange={setTodos} />;
  }
  render(<Canvas />);
  const titles = () => screen.getAllByLabelText("Title").map(({ value }) => value);
  fireEvent.click(screen.getByLabelText("Delete B"));
  fireEvent.click(screen.getByLabelText("Delete A"));
  expect(titles()).toEqual(["C"]);
  fireEvent.click(screen.getByText("Undo"));
  fireEvent.click(screen.getByText("Undo"));
  expect(titles()).toEqual(["A", "B", "C"]);

  const [first] = screen.getAllByLabelText("Title");
  fireEvent.focus(first);
  fireEvent.change(first, { target: { value: "Typo" } });
  fireEvent.keyDown(first, { key: "Escape" });
  expect(titles()).toEqual(["A", "B", "C"]);
});

test.each([8, 9, 200])("a pie of %i slices has as many colours", (count) => {
  const data = Array(count).fill({ label: "x", value: 1 });
  const { container } = render(toolCall("pieChart", { args: JSON.stringify({ title: "T", data }) }));
  const colours = [...container.querySelectorAll("circle")].map((slice) => slice.getAttribute("stroke"));
  expect(new Set(colours).size).toBe(count);
});

test.each([
  ["Minutes", "99999999", "from 1 to 1440 minutes"],
  ["Minutes", "0", "from 1 to 1440 minutes"],
  ["Starts", "2099-03-29T01:30", "does not exist"],
  ["Starts", "2001-01-01T10:00", "has passed"],
  ["Starts", "", "Give a date"],
])("the picker refuses %s of %j", (label, value, problem) => {
  vi.stubEnv("TZ", "Europe/Lisbon");
  const onAnswer = vi.fn();
  render(toolCall("scheduleTime", { args: JSON.stringify(meeting), status: "asking", onAnswer }));
  fireEvent.change(screen.getByLabelText(label), { target: { value } });
  fireEvent.submit(screen.getByRole("form"));
  expect(screen.getByRole("alert").textContent).toContain(problem);
  expect(onAnswer).not.toHaveBeenCalled();
});
