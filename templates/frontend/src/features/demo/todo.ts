import { z } from "zod";

// A model wrote these, and may still be writing, so any field can be missing. Unknown fields are kept.
const todoSchema = z
  .object({
    id: z.union([z.string(), z.number()]).catch(""),
    title: z.string().catch(""),
    description: z.string().catch(""),
    emoji: z.string().catch(""),
    status: z.enum(["pending", "completed"]).catch("pending"),
  })
  .passthrough();

export type Todo = z.infer<typeof todoSchema>;

export function readTodos(value: unknown): Todo[] {
  return Array.isArray(value) ? value.flatMap((item) => todoSchema.safeParse(item).data ?? []) : [];
}

export function newTodo(title: string): Todo {
  return { id: crypto.randomUUID(), title, description: "", emoji: "📌", status: "pending" };
}
