/** A request that is turned down, with the status and reason that the caller gets. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }
}

export function threadDeleted(): Refusal {
  return new Refusal(410, "thread_deleted", "This conversation was deleted.");
}

/** Why a run ended early. It reaches the client as `RUN_ERROR`. */
export class RunFailure extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Logs the name and message only: an error's other fields can hold a request and its token. */
export function report(what: string, error: unknown): void {
  const name = error instanceof Error ? error.name : "Error";
  console.error(JSON.stringify({ level: "error", what, name, message: describe(error) }));
}
