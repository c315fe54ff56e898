import type { Interrupt } from "@ag-ui/client";
import { useState, type FormEvent, type ReactNode } from "react";
import { z } from "zod";
import type { Conversation } from "../conversation/conversation";
import type { ToolEntry } from "../conversation/transcript";
import { messageOf } from "../errors";
import { parseWhole, readable } from "../json";
import { shortName } from "../tools/ToolCall";
import { Notice } from "../ui/Notice";

const fieldSchema = z
  .object({
    type: z.string().optional().catch(undefined),
    title: z.string().optional(),
    description: z.string().optional(),
    enum: z.array(z.unknown()).optional(),
  })
  .catch({});
const formSchema = z.object({ properties: z.record(fieldSchema), required: z.array(z.string()).catch([]) });

type Field = z.infer<typeof fieldSchema> & { name: string; required: boolean };

interface Props {
  interrupt: Interrupt;
  /** The call that it holds back. */
  call?: ToolEntry;
  onResolve: Conversation["resolve"];
}

/** What to ask for besides Approve or Deny, and how that becomes the payload of an approval. */
interface Question {
  fields: Field[];
  payload: (values: Record<string, unknown>) => unknown;
}

function questionOf({ responseSchema, toolCallId }: Interrupt): Question {
  const form = formSchema.safeParse(responseSchema).data;
  if (form) {
    const fields = Object.entries(form.properties).map(([name, field]) => ({
      ...field,
      name,
      required: form.required.includes(name),
    }));
    const isVerdict = ({ name, type }: Field): boolean => name === "approved" && type === "boolean";
    const verdict = fields.some(isVerdict) ? { approved: true } : {};
    return {
      fields: fields.filter((field) => !isVerdict(field)),
      payload: (values) => ({ ...values, ...verdict }),
    };
  }
  if (responseSchema) {
    const field = { ...fieldSchema.parse(responseSchema), name: "Answer", required: true };
    return { fields: [field], payload: (values) => values.Answer };
  }
  const fields = toolCallId ? [] : [{ name: "Answer", type: "string", required: false }];
  return { fields, payload: (values) => values.Answer ?? { approved: true } };
}

/** Anything but text is entered as JSON. */
function valueOf(field: Field, entered: string | null): unknown {
  if (field.type === "boolean" && !field.enum) return entered !== null;
  if (!entered) return undefined;
  const value = field.type === "string" && !field.enum ? entered : parseWhole(entered);
  if (value === undefined) throw new Error(`${field.title ?? field.name} must be written as JSON.`);
  return value;
}

function Input({ field }: { field: Field }): ReactNode {
  const { name, type, required } = field;
  if (field.enum) {
    return (
      <select name={name} required={required}>
        <option />
        {field.enum.map((choice, index) => (
          <option key={index} value={JSON.stringify(choice)}>
            {readable(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (type === "boolean") return <input name={name} type="checkbox" />;
  if (type === "number" || type === "integer") {
    return <input name={name} required={required} type="number" step={type === "number" ? "any" : 1} />;
  }
  return <input name={name} required={required} placeholder={type === "string" ? undefined : "JSON"} />;
}

/** What is approved must be what is read: no digit is rounded, and no character is invisible. */
function exactly(json: string): string {
  const text = /\d{16}/.test(json) ? json : readable(parseWhole(json) ?? json);
  return text.replace(/\p{Cf}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** A run that waits for the user, by any agent's AG-UI interrupt. */
export function Interruption({ interrupt, call, onResolve }: Props): ReactNode {
  const [problem, setProblem] = useState<string>();
  const { id, message, metadata, expiresAt } = interrupt;
  const { fields, payload } = questionOf(interrupt);
  const details = call?.args || (metadata && JSON.stringify(metadata));

  function approve(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (expiresAt && new Date(expiresAt) < new Date())
      return setProblem("This has expired. Deny it to go on.");
    const form = new FormData(event.currentTarget);
    try {
      const values = fields.map((field) => [
        field.name,
        valueOf(field, form.get(field.name) as string | null),
      ]);
      onResolve(id, { status: "resolved", payload: payload(Object.fromEntries(values)) });
    } catch (error) {
      setProblem(messageOf(error));
    }
  }

  return (
    <form className="card tool-card" aria-label="Approval" onSubmit={approve}>
      <h3>{message || "The assistant needs your answer to go on."}</h3>
      {call && <code>{shortName(call.name)}</code>}
      {details && (
        <pre role="group" aria-label={call ? "Arguments" : "Details"}>
          {exactly(details)}
        </pre>
      )}
      {fields.map((field) => (
        <label key={field.name}>
          {field.title ?? field.description ?? field.name}
          <Input field={field} />
        </label>
      ))}
      {problem && <Notice text={problem} />}
      <div className="row">
        <button className="primary">Approve</button>
        <button type="button" onClick={() => onResolve(id, { status: "cancelled" })}>
          Deny
        </button>
      </div>
    </form>
  );
}
