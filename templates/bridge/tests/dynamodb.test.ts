import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { DynamoTable } from "../src/store/dynamodb";
import { AwsService } from "../src/aws";

const KEY = { pk: "p", sk: "s" };
const STORED = { pk: { S: "p" }, sk: { S: "s" } };
const error = (name: string) => ({
  __type: `com.amazonaws.dynamodb.v20120810#${name}`,
  message: "why",
});

/** A table whose service gives these answers in turn; status 0 drops the connection. */
async function tableAnswering(t: TestContext, ...answers: [number, object][]) {
  const requests: Record<string, unknown>[] = [];
  const server = createServer(async (request, response) => {
    requests.push((await json(request)) as Record<string, unknown>);
    const [status, body] = answers.shift()!;
    if (status === 0) response.destroy();
    else response.writeHead(status).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const api = new AwsService({
    service: "dynamodb",
    endpoint,
    region: "us-east-1",
    accessKeyId: "a",
    secretAccessKey: "b",
  });
  return { table: new DynamoTable(api, "t"), requests };
}

test("a write is retried when it is throttled, fails in the service or is cut off", async (t) => {
  const { table, requests } = await tableAnswering(
    t,
    [400, error("ProvisionedThroughputExceededException")],
    [500, error("InternalServerError")],
    [0, {}],
    [200, {}],
  );
  assert.equal(await table.put(KEY), true);
  assert.equal(requests.length, 4);
});

test("a failed condition is an answer, and a refusal an error that is not retried", async (t) => {
  const { table } = await tableAnswering(
    t,
    [400, error("ConditionalCheckFailedException")],
    [400, error("AccessDeniedException")],
  );
  assert.equal(await table.put(KEY, { pk: undefined }), false);
  await assert.rejects(table.put(KEY), { name: "AccessDeniedException", message: "PutItem: why" });
});

test("removing a range follows pages and repeats what a batch left", async (t) => {
  const left = { t: [{ DeleteRequest: { Key: STORED } }] };
  const { table, requests } = await tableAnswering(
    t,
    [200, { Items: [STORED], LastEvaluatedKey: STORED }],
    [200, { Items: [{ ...STORED, sk: { S: "t" } }] }],
    [200, { UnprocessedItems: left }],
    [200, { UnprocessedItems: {} }],
  );
  await table.removeRange("p", "a", "z");
  assert.deepEqual(requests[1]!.ExclusiveStartKey, STORED);
  assert.deepEqual(requests[3]!.RequestItems, left);
});
