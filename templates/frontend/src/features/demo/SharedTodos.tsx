// Ties the canvas to the conversation's `state.todos`.
import { useCallback, useMemo, type ReactNode } from "react";
import type { Conversation } from "../../conversation/conversation";
import { useStore } from "../../store";
import type { Canvas } from "../feature";
import { readTodos, type Todo } from "./todo";
import { TodoCanvas } from "./TodoCanvas";

interface Props {
  conversation: Conversation;
}

/** The list that the agent is writing takes the saved one's place once it has a title to show. */
function useTodos(conversation: Conversation): { todos: Todo[]; drafting: boolean } {
  const { state, draft } = useStore(conversation.view);
  return useMemo(() => {
    const drafted = readTodos(draft.todos).filter(({ title }) => title !== "");
    const drafting = drafted.length > 0;
    return { todos: drafting ? drafted : readTodos(state.todos), drafting };
  }, [state, draft]);
}

function Pane({ conversation }: Props): ReactNode {
  const { todos, drafting } = useTodos(conversation);
  const { canEdit } = useStore(conversation.view);
  const save = useCallback(
    (edited: Todo[]) => conversation.editState({ todos }, { todos: edited }),
    [conversation, todos],
  );
  return <TodoCanvas todos={todos} drafting={drafting} locked={!canEdit} onChange={save} />;
}

function Label({ conversation }: Props): ReactNode {
  const open = useTodos(conversation).todos.filter(({ status }) => status === "pending").length;
  return <>Todos {open > 0 && <span className="badge">{open}</span>}</>;
}

export const todoCanvas: Canvas = {
  Pane,
  Label,
  predictions: [{ state_key: "todos", tool: "manage_todos", tool_argument: "todos" }],
};
