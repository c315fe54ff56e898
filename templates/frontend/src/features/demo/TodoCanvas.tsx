import { memo, useRef, useState, type FormEvent, type KeyboardEvent, type ReactNode } from "react";
import { Icon, IconButton } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { newTodo, type Todo } from "./todo";

interface Props {
  todos: Todo[];
  drafting: boolean;
  locked: boolean;
  onChange: (todos: Todo[]) => void;
}

export const TodoCanvas = memo(function TodoCanvas({ todos, drafting, locked, onChange }: Props): ReactNode {
  const [title, setTitle] = useState("");
  const [deleted, setDeleted] = useState<{ todo: Todo; index: number }[]>([]);
  const lastDeleted = deleted.at(-1);
  const done = todos.filter(({ status }) => status === "completed").length;

  function add(event: FormEvent): void {
    event.preventDefault();
    onChange([...todos, newTodo(title.trim())]);
    setTitle("");
  }

  function remove(todo: Todo, index: number): void {
    onChange(todos.toSpliced(index, 1));
    setDeleted([...deleted, { todo, index }]);
  }

  function undo(): void {
    if (lastDeleted) onChange(todos.toSpliced(lastDeleted.index, 0, lastDeleted.todo));
    setDeleted(deleted.slice(0, -1));
  }

  // By id, so that a change from another page does not move the cursor to another todo.
  // A model may repeat an id or leave it out, and then the position must do.
  const hasUniqueIds = new Set(todos.map(({ id }) => String(id))).size === todos.length;

  return (
    <section className="canvas" aria-label="Todos" aria-busy={drafting} tabIndex={-1}>
      <header>
        <h2>Todos</h2>
        <span className={drafting ? "muted pulse" : "muted"} role="status">
          {drafting ? "Drafting…" : todos.length > 0 && `${done} of ${todos.length} done`}
        </span>
      </header>
      {todos.length === 0 ? (
        <div className="empty">
          <Icon name="list" />
          <strong>Nothing to do yet</strong>
          <p className="muted">You and the assistant share this list. Add a todo, or ask for a plan.</p>
        </div>
      ) : (
        <ul>
          {todos.map((todo, index) => (
            <TodoCard
              key={hasUniqueIds ? todo.id : index}
              todo={todo}
              locked={locked}
              onEdit={(change) => onChange(todos.with(index, { ...todo, ...change }))}
              onRemove={() => remove(todo, index)}
            />
          ))}
        </ul>
      )}
      {lastDeleted && (
        <Notice tone="calm" text={`Deleted “${lastDeleted.todo.title}”`}>
          <button key={deleted.length} autoFocus disabled={locked} onClick={undo}>
            Undo
          </button>
          <IconButton icon="close" label="Dismiss" onClick={() => setDeleted([])} />
        </Notice>
      )}
      <form className="field" onSubmit={add}>
        <input
          aria-label="New todo"
          data-home
          placeholder="Add a todo"
          value={title}
          onChange={({ target }) => setTitle(target.value)}
          onKeyDown={({ key }) => key === "Escape" && setTitle("")}
        />
        <IconButton icon="plus" label="Add todo" type="submit" disabled={locked || !title.trim()} />
      </form>
    </section>
  );
});

type TextField = "title" | "description";

interface CardProps {
  todo: Todo;
  locked: boolean;
  onEdit: (change: Partial<Todo>) => void;
  onRemove: () => void;
}

function TodoCard({ todo, locked, onEdit, onRemove }: CardProps): ReactNode {
  const textAtFocus = useRef("");

  function onKeyDown(event: KeyboardEvent, field: TextField): void {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter" && field === "title") event.preventDefault();
    if (event.key === "Escape" && !locked && todo[field] !== textAtFocus.current) {
      event.stopPropagation();
      onEdit({ [field]: textAtFocus.current });
    }
  }

  const text = (field: TextField, label: string): ReactNode => (
    // The wrapper repeats the text unseen, which makes the box as tall as its content.
    <div className={`todo-text ${field}`} data-text={todo[field]}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={locked ? "" : label}
        value={todo[field]}
        readOnly={locked}
        onChange={({ target }) => onEdit({ [field]: target.value })}
        onFocus={() => (textAtFocus.current = todo[field])}
        onKeyDown={(event) => onKeyDown(event, field)}
      />
    </div>
  );
  return (
    <li className="todo card" data-status={todo.status}>
      <input
        type="checkbox"
        aria-label={`Done: ${todo.title}`}
        checked={todo.status === "completed"}
        disabled={locked}
        onChange={({ target }) => onEdit({ status: target.checked ? "completed" : "pending" })}
      />
      <span aria-hidden>{todo.emoji}</span>
      <div>
        {text("title", "Title")}
        {text("description", "Details")}
      </div>
      <IconButton
        icon="trash"
        label={`Delete ${todo.title}`}
        className="on-hover"
        disabled={locked}
        onClick={onRemove}
      />
    </li>
  );
}
