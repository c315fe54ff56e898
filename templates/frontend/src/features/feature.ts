import type { ReactNode } from "react";
import type { Suggestion } from "../chat/suggestions";
import type { Conversation } from "../conversation/conversation";
import type { Prediction } from "../conversation/draft";
import type { Tool } from "../tools/tool";

/** What a folder here adds to the page: the default export of its `index.ts`. */
export interface Feature {
  tools?: Tool[];
  suggestions?: Suggestion[];
  /** The page shows the first that any feature has. */
  canvas?: Canvas;
  /** Draws the widget of a Parlant tool's result, or gives `undefined` for one of another kind. */
  drawWidget?: (widget: unknown) => ReactNode;
}

/** A pane beside the chat, for state that the user and the agent both edit. */
export interface Canvas {
  /** Draws an element of the class `canvas`. */
  Pane: (props: { conversation: Conversation }) => ReactNode;
  /** The content of the button that opens it on a phone. */
  Label: (props: { conversation: Conversation }) => ReactNode;
  /** For an agent that does not say itself which tool writes the state. */
  predictions?: Prediction[];
}
