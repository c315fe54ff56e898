import { fireEvent, render, screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import { Interruption } from "../src/chat/Interruption";

const approval = { type: "object", properties: { approved: { type: "boolean" } }, required: ["approved"] };

function show(interrupt, call) {
  const onResolve = vi.fn();
  render(
    <Interruption interrupt={{ id: "i", reason: "any", ...interrupt }} call={call} onResolve={onResolve} />,
  );
  return onResolve;
}

function approve(entered = {}) {
  for (const [label, value] of Object.entries(entered)) {
    fireEvent.change(screen.getByLabelText(label), { target: { value } });
  }
  fireEvent.submit(screen.getByRole("form"));
}

const properties = {
  approved: { type: "boolean" },
  count: { type: "integer" },
  size: { enum: ["S", 2] },
  note: { type: "string" },
  urgent: { type: "boolean" },
  tags: { type: "array" },
};

test.each([
  [{ toolCallId: "c", responseSchema: approval }, {}, { approved: true }],
  [{ toolCallId: "c" }, {}, { approved: true }],
  [{}, {}, { approved: true }],
  [{}, { Answer: "42" }, "42"],
  [{ responseSchema: { type: "number" } }, { Answer: "1.5" }, 1.5],
  [
    { responseSchema: { properties } },
    { count: "3", size: "2", tags: '["a"]' },
    { approved: true, count: 3, size: 2, urgent: false, tags: ["a"] },
  ],
])("an approval has the shape that the interrupt asks for (%#)", (interrupt, entered, payload) => {
  const onResolve = show(interrupt);
  approve(entered);
  expect(onResolve.mock.calls).toEqual([["i", { status: "resolved", payload }]]);
});

test.each([
  [{ expiresAt: "2001-01-01T00:00:00Z" }, {}, "expired"],
  [{ responseSchema: { properties } }, { tags: "[a" }, "tags must be written as JSON"],
])("what cannot be approved says why, and can be denied (%#)", (interrupt, entered, problem) => {
  const onResolve = show(interrupt);
  approve(entered);
  expect(screen.getByRole("alert").textContent).toContain(problem);
  fireEvent.click(screen.getByText("Deny"));
  expect(onResolve.mock.calls).toEqual([["i", { status: "cancelled" }]]);
});

test.each([
  ['{"account":12345678901234567891}', "12345678901234567891"],
  ['{"to":"\\u202eevil"}', "\\u{202e}evil"],
])("the arguments are shown as they will be used: %s", (args, shown) => {
  show({ toolCallId: "c" }, { name: "bank___pay", args });
  expect(screen.getByLabelText("Arguments").textContent).toContain(shown);
});
