// Signed calls to AWS. The SDK would be half of the bundle and a quarter of a cold start.
import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";

/** With the waits between them, these outlast a few seconds of throttling. */
export const MAX_ATTEMPTS = 7;
const TIMEOUT_MS = 5_000;
const THROTTLED = /Throttl|ProvisionedThroughputExceeded|RequestLimitExceeded/;

export interface Connection {
  service: string;
  endpoint: string;
  region: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

interface AwsRequest {
  method?: string;
  path?: string;
  headers?: Record<string, string>;
  body?: object;
}

export class AwsError extends Error {
  constructor(
    override readonly name: string,
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function backoffMs(attempt: number): number {
  return 25 * 2 ** attempt * (0.5 + Math.random() / 2);
}

export class AwsService {
  private readonly signingKeys = new Map<string, ArrayBuffer>();

  constructor(private readonly connection: Connection) {}

  async call<T>(operation: string, request: AwsRequest): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return (await this.send(operation, request)) as T;
      } catch (error) {
        const isFinal =
          error instanceof AwsError && error.status < 500 && !THROTTLED.test(error.name);
        if (isFinal || attempt === MAX_ATTEMPTS) throw error;
      }
      await sleep(backoffMs(attempt));
    }
  }

  private async send(operation: string, request: AwsRequest): Promise<unknown> {
    const { url, ...signed } = await new AwsV4Signer({
      ...this.connection,
      url: this.connection.endpoint.replace(/\/$/, "") + (request.path ?? "/"),
      cache: this.signingKeys,
      method: request.method ?? "POST",
      headers: { "content-type": "application/json", ...request.headers },
      body: request.body && JSON.stringify(request.body),
    }).sign();
    const response = await fetch(url, { ...signed, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const answer = (await response.json()) as Partial<Record<string, string>>;
    if (response.ok) return answer;
    const name =
      response.headers.get("x-amzn-errortype")?.split(":")[0] ??
      answer.__type?.split("#").at(-1) ??
      `HTTP ${response.status}`;
    const reason = answer.message ?? answer.Message ?? "no reason given";
    throw new AwsError(name, `${operation}: ${reason}`, response.status);
  }
}
