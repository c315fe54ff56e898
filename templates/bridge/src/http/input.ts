// Checks on what a caller sends, made before anything is read or written.
import { unescape } from "node:querystring";
import { Refusal } from "../errors";
import { MAX_BODY_BYTES, MAX_NESTING } from "../limits";

const ID = /^[\w-][\w.:@=-]{0,127}$/;

export function checkId(name: string, value: unknown): string {
  if (typeof value === "string" && ID.test(value)) return value;
  throw new Refusal(
    400,
    "invalid_id",
    `${name} must be 1 to 128 letters, digits or "_-.:@=", and start with a letter, digit, "_" or "-".`,
  );
}

export function idInPath(segment: string): string {
  return checkId("threadId", unescape(segment));
}

/** The version of the thread that the client says it holds. */
export function versionIn(request: Request): number | undefined {
  const version = new URL(request.url).searchParams.get("version");
  if (version === null) return undefined;
  if (/^\d{1,15}$/.test(version)) return Number(version);
  throw new Refusal(400, "invalid_version", "version must be one that the bridge gave, or 0.");
}

/** The text of a RunAgentInput. The runtime checks the rest of its shape. */
export async function readRunInput(request: Request): Promise<string> {
  const input = await readJson(request);
  checkId("threadId", input.threadId);
  checkId("runId", input.runId);
  if (!Array.isArray(input.messages)) {
    throw new Refusal(400, "invalid_messages", "messages must be a list.");
  }
  return JSON.stringify(input);
}

export async function readJson(request: Request): Promise<Record<string, unknown>> {
  const bytes = await request.arrayBuffer();
  if (bytes.byteLength > MAX_BODY_BYTES) {
    throw new Refusal(
      413,
      "body_too_large",
      `The body has ${bytes.byteLength} bytes; the limit is ${MAX_BODY_BYTES}. ` +
        "Send only the new messages: the bridge adds the thread's history.",
    );
  }
  const input = parse(new TextDecoder().decode(bytes));
  if (isTooDeep(input)) {
    throw new Refusal(400, "too_deep", `The body is nested more than ${MAX_NESTING} levels deep.`);
  }
  return input ?? {};
}

function parse(text: string): Record<string, unknown> | null {
  try {
    return JSON.parse(text) as Record<string, unknown> | null;
  } catch (error) {
    throw new Refusal(400, "invalid_json", `The body is not JSON: ${(error as Error).message}`);
  }
}

function isTooDeep(value: unknown, depth = 1): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth > MAX_NESTING || Object.values(value).some((child) => isTooDeep(child, depth + 1));
}
