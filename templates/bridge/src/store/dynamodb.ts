// The table on DynamoDB.
import { setTimeout as sleep } from "node:timers/promises";
import { AwsError, type AwsService, backoffMs, MAX_ATTEMPTS } from "../aws";
import type { Fields, Item, Key, Table, Value } from "./table";

type Attribute = { S?: string; N?: string; B?: string };
type Attributes = Record<string, Attribute>;

/** The fields in use, of all the operations' answers. */
interface Answer {
  Item?: Attributes;
  Attributes?: Attributes;
  Items?: Attributes[];
  LastEvaluatedKey?: Attributes;
  UnprocessedItems?: Record<string, object[]>;
}

const BATCH_SIZE = 25;

export class DynamoTable implements Table {
  constructor(
    private readonly service: AwsService,
    private readonly name: string,
  ) {}

  async get(key: Key): Promise<Item | undefined> {
    const { Item } = await this.call("GetItem", { Key: keyOf(key), ConsistentRead: true });
    return Item && fromAttributes(Item);
  }

  async put(item: Item, expected: Fields = {}): Promise<boolean> {
    const input = { Item: toAttributes(item), ...expressions(expected) };
    return !!(await ifExpected(this.call("PutItem", input)));
  }

  async update(key: Key, changes: Fields, expected: Fields): Promise<boolean> {
    const input = { Key: keyOf(key), ...expressions(expected, changes) };
    return !!(await ifExpected(this.call("UpdateItem", input)));
  }

  async upsert(key: Key, changes: Fields, added: Record<string, number> = {}): Promise<Item> {
    const input = { Key: keyOf(key), ...expressions({}, changes, added), ReturnValues: "ALL_NEW" };
    return fromAttributes((await this.call("UpdateItem", input)).Attributes ?? {});
  }

  async remove(key: Key, expected: Fields = {}): Promise<Item | undefined> {
    const input = { Key: keyOf(key), ...expressions(expected), ReturnValues: "ALL_OLD" };
    const removed = await ifExpected(this.call("DeleteItem", input));
    return removed?.Attributes && fromAttributes(removed.Attributes);
  }

  async range(pk: string, from: string, to: string): Promise<Item[]> {
    return (await this.query(pk, from, to)).map(fromAttributes);
  }

  async removeRange(pk: string, from: string, to: string): Promise<void> {
    const keys = await this.query(pk, from, to, "pk, sk");
    for (let start = 0; start < keys.length; start += BATCH_SIZE) {
      const batch = keys.slice(start, start + BATCH_SIZE);
      await this.writeAll(batch.map((Key) => ({ DeleteRequest: { Key } })));
    }
  }

  private call(operation: string, input: object): Promise<Answer> {
    return this.send(operation, { TableName: this.name, ...input });
  }

  private send(operation: string, body: object): Promise<Answer> {
    const headers = {
      "content-type": "application/x-amz-json-1.0",
      "x-amz-target": `DynamoDB_20120810.${operation}`,
    };
    return this.service.call(operation, { headers, body });
  }

  private async query(pk: string, from: string, to: string, only?: string): Promise<Attributes[]> {
    const pages: Attributes[][] = [];
    let start: Attributes | undefined;
    do {
      const page = await this.call("Query", {
        KeyConditionExpression: "pk = :pk AND sk BETWEEN :low AND :high",
        ExpressionAttributeValues: toAttributes({ ":pk": pk, ":low": from, ":high": to }),
        ProjectionExpression: only,
        ConsistentRead: true,
        ExclusiveStartKey: start,
      });
      pages.push(page.Items ?? []);
      start = page.LastEvaluatedKey;
    } while (start);
    return pages.flat();
  }

  /** A throttled batch succeeds in part, and names what is left. */
  private async writeAll(requests: object[]): Promise<void> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const input = { RequestItems: { [this.name]: requests } };
      const answer = await this.send("BatchWriteItem", input);
      requests = answer.UnprocessedItems?.[this.name] ?? [];
      if (requests.length === 0) return;
      await sleep(backoffMs(attempt));
    }
    throw new Error(`DynamoDB left ${requests.length} items unprocessed`);
  }
}

function ifExpected<T>(write: Promise<T>): Promise<T | undefined> {
  return write.catch((error: unknown) => {
    if (error instanceof AwsError && error.name === "ConditionalCheckFailedException")
      return undefined;
    throw error;
  });
}

interface Expressions {
  ConditionExpression?: string;
  UpdateExpression?: string;
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Attributes;
}

/** DynamoDB refuses an empty expression or map, so each is left out unless it has content. */
function expressions(expected: Fields, changes: Fields = {}, added: Fields = {}): Expressions {
  const result: Expressions = {};
  let count = 0;
  /** A clause for each field, with placeholders for its name and, if it has one, its value. */
  const clauses = (fields: Fields, write: (name: string, value?: string) => string): string[] =>
    Object.entries(fields).map(([name, value]) => {
      (result.ExpressionAttributeNames ??= {})[`#f${++count}`] = name;
      if (value === undefined) return write(`#f${count}`);
      (result.ExpressionAttributeValues ??= {})[`:f${count}`] = toAttribute(value);
      return write(`#f${count}`, `:f${count}`);
    });
  const conditions = clauses(expected, (name, value) =>
    value ? `${name} = ${value}` : `attribute_not_exists(${name})`,
  );
  const changed = clauses(changes, (name, value) => (value ? `${name} = ${value}` : name));
  const updates = Object.entries({
    SET: changed.filter((clause) => clause.includes("=")),
    REMOVE: changed.filter((clause) => !clause.includes("=")),
    ADD: clauses(added, (name, value) => `${name} ${value}`),
  }).flatMap(([verb, list]) => (list.length > 0 ? `${verb} ${list.join(", ")}` : []));
  if (conditions.length > 0) result.ConditionExpression = conditions.join(" AND ");
  if (updates.length > 0) result.UpdateExpression = updates.join(" ");
  return result;
}

function toAttribute(value: Value): Attribute {
  if (typeof value === "string") return { S: value };
  return typeof value === "number"
    ? { N: String(value) }
    : { B: Buffer.from(value).toString("base64") };
}

function toAttributes(fields: Fields): Attributes {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, toAttribute(value)]],
    ),
  );
}

function keyOf({ pk, sk }: Key): Attributes {
  return toAttributes({ pk, sk });
}

function fromAttributes(attributes: Attributes): Item {
  const fields = Object.entries(attributes).map(([name, { S, N, B }]) => [
    name,
    S ?? (B === undefined ? Number(N) : Buffer.from(B, "base64")),
  ]);
  return Object.fromEntries(fields) as Item;
}
