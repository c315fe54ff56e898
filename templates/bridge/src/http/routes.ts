// The only routes that exist. The runtime has more, and none of those can be reached.
import { agentNamed } from "../agents";
import { Refusal, report } from "../errors";
import { parseCursor } from "../run/frames";
import { Account } from "../store/account";
import { callerOf, type Services } from "./caller";
import { describeAgents, serveAgent } from "./copilotkit";
import { idInPath, readRunInput, versionIn } from "./input";
import type { Invocation, Routes } from "./lambda";
import { listThreads, THREAD_ROUTES } from "./threads";

const BASE_PATH = "/copilotkit";

export function createRoutes(services: Services): Routes {
  const { settings, table, verifier } = services;

  async function route(request: Request, invocation: Invocation): Promise<Response> {
    const authorization = request.headers.get("authorization") ?? "";
    const account = new Account(table, await verifier.userOf(authorization));
    const url = new URL(request.url);
    const path = url.pathname.startsWith(BASE_PATH) ? url.pathname.slice(BASE_PATH.length) : "";
    const asked = `${request.method} ${path}`;

    const [, name, action] = /^POST \/agent\/([\w-]+)\/(run|connect)$/.exec(asked) ?? [];
    if (name) {
      const after = parseCursor(request.headers.get("last-event-id"));
      const version = versionIn(request);
      const body = await readRunInput(request);
      // An SSE client that lost its connection repeats its request, which must not run again.
      const runtime = action === "run" && !after ? agentNamed(settings.agents, name) : undefined;
      const [caller, slot] = await Promise.all([
        callerOf(services, account, authorization, invocation),
        runtime ? account.admit(settings) : account.check().then(() => undefined),
      ]);
      const run = runtime && slot && { runtime, slot };
      return serveAgent(name, new Request(request, { body }), caller, { after, version, run });
    }

    const [caller] = await Promise.all([
      callerOf(services, account, authorization, invocation),
      account.check(),
    ]);
    if (asked === "GET /info") return Response.json(await describeAgents(request, caller));
    const [, agent, stopped] = /^POST \/agent\/([\w-]+)\/stop\/([^/]+)$/.exec(asked) ?? [];
    if (agent && stopped) {
      idInPath(stopped);
      return serveAgent(agent, request, caller);
    }
    if (asked === "GET /threads") return Response.json(await listThreads(request, caller));
    const [, id, part = ""] = /^\/threads\/([^/]+)(\/state)?$/.exec(path) ?? [];
    const serve = THREAD_ROUTES[request.method + part];
    if (id && serve) {
      return Response.json(await serve(caller.threads.open(idInPath(id)), request, caller));
    }
    throw new Refusal(404, "not_found", `There is no route ${request.method} ${url.pathname}.`);
  }

  return async (request, invocation) => {
    const response =
      request.method === "OPTIONS"
        ? preflight(request)
        : await route(request, invocation).catch(errorResponse);
    const origin = request.headers.get("origin");
    if (origin && settings.allowedOrigins.includes(origin)) {
      response.headers.set("access-control-allow-origin", origin);
    }
    response.headers.set("vary", "Origin");
    response.headers.set("cache-control", "no-store");
    response.headers.delete("connection");
    return response;
  };
}

/** Has a body, because a streamed reply without one can hang in API Gateway. */
function preflight(request: Request): Response {
  const headers = {
    "access-control-allow-methods": "GET, POST, PATCH, DELETE",
    "access-control-allow-headers":
      request.headers.get("access-control-request-headers") ?? "authorization, content-type",
    "access-control-max-age": "7200",
  };
  return Response.json({}, { headers });
}

function errorResponse(error: unknown): Response {
  if (!(error instanceof Refusal)) {
    report("serving a request", error);
    return errorResponse(new Refusal(500, "internal_error", "The bridge failed. See its log."));
  }
  const { code, message, status, retryAfterSeconds } = error;
  const headers = retryAfterSeconds ? { "retry-after": String(retryAfterSeconds) } : undefined;
  return Response.json({ error: code, message }, { status, headers });
}
