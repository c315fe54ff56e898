// @ts-check
// Added by corelift: checks a tool's arguments against the part of its schema that the gateway lacks.

import { readFileSync } from "node:fs";

/** @type {Record<string, any>} */
const SCHEMAS = JSON.parse(
  readFileSync(new URL("corelift_constraints.json", import.meta.url), "utf8"),
);
/**
 * Each keyword's type, what must hold between a value's size and the bound, and the words for it.
 * @type {[string, string, (size: number, bound: number) => boolean, string][]}
 */
const BOUNDS = [
  ["minimum", "number", (size, bound) => size >= bound, "be at least {}"],
  ["maximum", "number", (size, bound) => size <= bound, "be at most {}"],
  ["exclusiveMinimum", "number", (size, bound) => size > bound, "be more than {}"],
  ["exclusiveMaximum", "number", (size, bound) => size < bound, "be less than {}"],
  ["minLength", "string", (size, bound) => size >= bound, "have at least {} characters"],
  ["maxLength", "string", (size, bound) => size <= bound, "have at most {} characters"],
  ["minItems", "array", (size, bound) => size >= bound, "have at least {} items"],
  ["maxItems", "array", (size, bound) => size <= bound, "have at most {} items"],
  ["minProperties", "object", (size, bound) => size >= bound, "have at least {} properties"],
  ["maxProperties", "object", (size, bound) => size <= bound, "have at most {} properties"],
];
const MOST_SHOWN = 10;

/**
 * The answer for a call that breaks the schema. The gateway would hide an exception from the model.
 * @param {string} tool
 * @param {unknown} args
 * @returns {{ error: string } | undefined}
 */
export function refusal(tool, args) {
  const schema = own(SCHEMAS, tool) ?? true;
  const found = [...new Checker(schema).flaws(schema, args, "arguments")];
  return found.length ? { error: found.slice(0, MOST_SHOWN).join("; ") } : undefined;
}

/** @type {(object: Record<string, any>, name: string) => any} */
const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

/** @type {(value: unknown) => string} */
const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/**
 * The same text for values that JSON Schema counts as equal.
 * @type {(value: unknown) => string}
 */
const spelled = (value) =>
  JSON.stringify(value, (_, part) =>
    typeOf(part) === "object"
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );

/**
 * Unicode mode refuses needless escapes, which Python's patterns often have.
 * @type {(pattern: string, text: string) => boolean}
 */
const matches = (pattern, text) =>
  new RegExp(pattern.replaceAll("(?P<", "(?<"), /\\[pPu]\{/.test(pattern) ? "u" : "").test(text);

class Checker {
  /** @param {any} root */
  constructor(root) {
    this.root = root;
  }

  /** @type {(schema: any, value: unknown) => boolean} */
  fits(schema, value) {
    return this.flaws(schema, structuredClone(value), "").next().done === true;
  }

  /** @type {(schema: any, value: any, path: string) => Generator<string>} */
  *flaws(schema, value, path) {
    if (typeof schema === "boolean") {
      if (!schema) yield `${path} is not allowed`;
      return;
    }
    yield* this.ofCombinations(schema, value, path);
    if (typeOf(value) === "object") yield* this.ofObject(schema, value, path);
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        const inner = schema.prefixItems?.[index] ?? schema.items ?? true;
        yield* this.flaws(inner, item, `${path}[${index}]`);
      }
    }
    for (const rule of brokenRules(schema, value)) yield `${path} must ${rule}`;
  }

  /** @type {(schema: any, value: unknown, path: string) => Generator<string>} */
  *ofCombinations(schema, value, path) {
    if (schema.$ref) {
      let target = this.root;
      for (const key of schema.$ref.split("/").slice(1)) {
        target = target[key.replaceAll("~1", "/").replaceAll("~0", "~")];
      }
      yield* this.flaws(target, value, path);
    }
    for (const part of schema.allOf ?? []) yield* this.flaws(part, value, path);
    for (const keyword of ["anyOf", "oneOf"].filter((name) => name in schema)) {
      /** @type {unknown[]} */
      const options = schema[keyword];
      const fitting = options.filter((option) => this.fits(option, value));
      if (!fitting.length) {
        yield options.map((option) => this.flaws(option, value, path).next().value).join(", or ");
      } else if (keyword === "oneOf" && fitting.length > 1) {
        yield `${path} must fit only one of its forms`;
      } else {
        yield* this.flaws(fitting[0], value, path);
      }
    }
    if ("not" in schema && this.fits(schema.not, value)) {
      yield `${path} must not fit ${spelled(schema.not)}`;
    }
  }

  /** @type {(schema: any, value: Record<string, unknown>, path: string) => Generator<string>} */
  *ofObject(schema, value, path) {
    const listed = schema.properties ?? {};
    for (const name of schema.required ?? []) {
      if (Object.hasOwn(value, name)) continue;
      // The gateway has no null, so the model leaves such a property out.
      if (this.fits(own(listed, name) ?? false, null)) value[name] = null;
      else yield `${path}.${name} is required`;
    }
    for (const [name, member] of Object.entries(value)) {
      const inner = Object.entries(schema.patternProperties ?? {})
        .filter(([pattern]) => matches(pattern, name))
        .map(([, one]) => one);
      if (Object.hasOwn(listed, name)) inner.push(listed[name]);
      for (const one of inner.length ? inner : [schema.additionalProperties ?? true]) {
        yield* this.flaws(one, member, `${path}.${name}`);
      }
      yield* this.flaws(schema.propertyNames ?? true, name, `the name of ${path}.${name}`);
    }
  }
}

/** @type {(schema: any, value: any) => Generator<string>} */
function* brokenRules(schema, value) {
  const type = typeOf(value);
  const types = Number.isInteger(value) ? [type, "integer"] : [type];
  if (schema.type?.length && !types.some((one) => schema.type.includes(one))) {
    yield `be of type ${schema.type.join(" or ")}`;
  }
  for (const listed of ["const" in schema ? [schema.const] : undefined, schema.enum]) {
    const choices = listed?.map(spelled);
    if (choices && !choices.includes(spelled(value))) yield `be one of ${choices.join(", ")}`;
  }
  for (const [keyword, appliesTo, holds, words] of BOUNDS) {
    if (type !== appliesTo || !(keyword in schema)) continue;
    const size =
      type === "number" ? value : (type === "object" ? Object.keys(value) : [...value]).length;
    if (!holds(size, schema[keyword])) yield words.replace("{}", schema[keyword]);
  }
  if (type === "number" && schema.multipleOf) {
    // Rounding hides the error of dividing by a step such as 0.01.
    const steps = Number((value / schema.multipleOf).toPrecision(15));
    if (!Number.isInteger(steps)) yield `be a multiple of ${schema.multipleOf}`;
  }
  if (type === "string" && "pattern" in schema && !matches(schema.pattern, value)) {
    yield `match ${schema.pattern}`;
  }
  if (type === "array" && schema.uniqueItems && new Set(value.map(spelled)).size < value.length) {
    yield "not repeat an item";
  }
}
