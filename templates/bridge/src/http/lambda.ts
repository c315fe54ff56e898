// Adapts API Gateway's streaming proxy integration to a function from Request to Response.
import type { APIGatewayProxyEvent } from "aws-lambda";
import { timing } from "../limits";

export interface Invocation {
  /** When work must wind up, in epoch milliseconds. */
  deadline: number;
  /** Keeps the function running until `work` is done, whether or not the client is still there. */
  waitUntil(work: Promise<unknown>): void;
}

export type Routes = (request: Request, invocation: Invocation) => Promise<Response>;

type LambdaEvent = APIGatewayProxyEvent | { warm: true };

export function serveLambda(routes: Routes, warm: () => Promise<unknown>): unknown {
  return awslambda.streamifyResponse<LambdaEvent>(async (event, output, context) => {
    // A client that leaves must not take the run with it.
    output.on("error", () => undefined);
    if ("warm" in event) {
      await warm();
      output.end(JSON.stringify({ warm: true }));
      return;
    }
    const remaining = context.getRemainingTimeInMillis();
    const pending: Promise<unknown>[] = [];
    const response = await routes(toRequest(event), {
      deadline: Date.now() + remaining - Math.min(timing.closingMs, remaining / 3),
      waitUntil: (work) => pending.push(work),
    });
    const stream = awslambda.HttpResponseStream.from(output, {
      statusCode: response.status,
      headers: Object.fromEntries(response.headers),
    });
    // The status and headers leave with the first write, so there is always one.
    stream.write("");
    for await (const chunk of response.body ?? []) {
      if (!stream.destroyed) stream.write(chunk);
    }
    // Lambda may freeze the instance as soon as the stream ends.
    await Promise.all(pending);
    stream.end();
  });
}

function toRequest(event: APIGatewayProxyEvent): Request {
  const url = new URL("https://bridge.invalid");
  url.pathname = event.path;
  url.search = new URLSearchParams(defined(event.queryStringParameters)).toString();
  const hasBody = event.body && !["GET", "HEAD"].includes(event.httpMethod);
  return new Request(url, {
    method: event.httpMethod,
    headers: defined(event.headers).filter(
      ([name, value]) => HEADERS_IN_USE.test(name) && /^[ -~]*$/.test(value),
    ),
    body: hasBody ? Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8") : null,
  });
}

/** Everything else that a browser sends stops here. */
const HEADERS_IN_USE = /^(authorization|origin|last-event-id|access-control-request-headers)$/i;

function defined(fields: Record<string, string | undefined> | null): [string, string][] {
  return Object.entries(fields ?? {}).filter((field): field is [string, string] => !!field[1]);
}
