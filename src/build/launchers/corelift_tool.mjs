// @ts-check
// Added by corelift: loads the tool's handler, and lets a release check that without calling it.
import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";

import { refusal } from "./corelift_constraints.mjs";

const commands = fileURLToPath(new URL("node_modules/.bin", import.meta.url));
process.env.PATH = [commands, process.env.PATH].join(delimiter);

if (process.env.CORELIFT_SECRETS) await import("./corelift_secrets.mjs");

const HANDLER = "{handler}";
const base = HANDLER.slice(0, HANDLER.lastIndexOf("."));
const name = HANDLER.slice(base.length + 1);
const files = ["js", "mjs", "cjs"].map((ending) => new URL(`${base}.${ending}`, import.meta.url));
const module = await import((files.find((file) => existsSync(file)) ?? files[0]).href);
// Node does not see every export of a CommonJS file by name.
const tool = module[name] ?? module.default?.[name];
if (typeof tool !== "function") throw new TypeError(`${HANDLER} is not an exported function`);

/**
 * @param {unknown} event
 * @param {{ clientContext?: { custom?: Record<string, unknown> } }} context
 * @returns {Promise<unknown>}
 */
export async function handler(event, context) {
  if (context.clientContext?.custom?.coreliftCheck === "load") return null;
  const called = String(context.clientContext?.custom?.bedrockAgentCoreToolName);
  return refusal(called.replace(/^.*?___/, ""), event) ?? tool(event, context);
}
