import { render } from "@testing-library/react";
import { expect, test } from "vitest";
import { Message } from "../src/chat/Message";
import { Notice } from "../src/ui/Notice";

test.each(["user", "assistant"])("markup from the %s stays text", (kind) => {
  const markup = '<img src="x" onerror="go()"> <script>go()</script> <b>bold</b>';
  const { container } = render(
    <Message kind={kind} text={`${markup} ![pic](https://example.com/p) [go](javascript:go())`} />,
  );
  expect(container.textContent).toContain(markup);
  expect(container.querySelector("img, script, b, a:not([href^=https])")).toBeNull();
});

test.each([
  ["if x==1 or y==2", "<p>if x==1 or y==2</p>"],
  ["one\ntwo", "<p>one<br>two</p>"],
  ['```js style="position:fixed"\ngo()\n```', "<pre><code>go()</code></pre>"],
])("Markdown shows what was meant: %j", (source, html) => {
  expect(render(<Message kind="assistant" text={source} />).container.innerHTML).toContain(html);
});

test.each(["\n", " "])("a long error shows its start and its end (%j)", (separator) => {
  const lines = ["Traceback", ...Array(40).fill('File "agent.py"'), "KeyError: 'region'"];
  const shown = render(<Notice text={lines.join(separator)} />).container.querySelector("p").textContent;
  expect(shown).toMatch(/^Traceback.{0,400}KeyError: 'region'$/s);
});
