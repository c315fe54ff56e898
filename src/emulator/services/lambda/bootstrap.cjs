// Stands in for Lambda's Node runtime: serves one invocation at a time on a loopback port.
const { existsSync } = require("node:fs");
const { createServer } = require("node:http");
const { resolve } = require("node:path");
const { Writable } = require("node:stream");
const { json } = require("node:stream/consumers");
const { finished } = require("node:stream/promises");
const { pathToFileURL } = require("node:url");

/** @typedef {import("node:http").ServerResponse} Response */

const STREAMING = Symbol.for("aws.lambda.runtime.handler.streaming");

globalThis.awslambda = {
  /** @param {Function} handler */
  streamifyResponse: (handler) => Object.assign(handler, { [STREAMING]: true }),
  HttpResponseStream: {
    /**
     * As on AWS, the prelude goes out with the first write, and not at all without one.
     * @param {ResponseStream} stream
     * @param {object} prelude
     */
    from(stream, prelude) {
      stream.prelude = JSON.stringify(prelude) + "\0".repeat(8);
      return stream;
    },
  },
};

class ResponseStream extends Writable {
  prelude = "";

  /** @param {Response} response */
  constructor(response) {
    super({
      write: (chunk, _encoding, done) => {
        if (this.prelude) response.write(this.prelude);
        this.prelude = "";
        response.write(chunk);
        done();
      },
      final: (done) => response.end(done),
    });
  }

  setContentType() {}
}

/** @returns {Promise<Function>} */
async function load() {
  const [, base, name] = /^(.*?[^/.]+)\.([^/]+)$/.exec(process.env._HANDLER) ?? [];
  const file = [".js", ".mjs", ".cjs"].map((end) => resolve(base + end)).find(existsSync);
  if (!file) throw new Error(`Runtime.ImportModuleError: Cannot find module '${base}'`);
  // `require` spares a large CommonJS bundle the scan for its exports.
  let module;
  try {
    module = require(file);
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC_MODULE)$/.test(error.code)) throw error;
    module = await import(pathToFileURL(file).href);
  }
  if (typeof module[name] === "function") return module[name];
  throw new Error(`Runtime.HandlerNotFound: ${base}.${name} is undefined or not exported`);
}

/**
 * @param {Function} handler
 * @param {import("node:http").IncomingMessage} request
 * @param {Response} response
 */
async function invoke(handler, request, response) {
  const { deadline, ...call } = JSON.parse(Buffer.from(request.headers["x-context"], "hex"));
  const context = {
    ...call,
    logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
    getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
  };
  try {
    const event = await json(request);
    if (!handler[STREAMING]) {
      response.end(JSON.stringify((await handler(event, context)) ?? null));
      return;
    }
    response.setHeader("x-streamed", "true");
    const stream = new ResponseStream(response);
    await Promise.all([finished(stream), handler(event, stream, context)]);
  } catch (error) {
    console.error("Invoke Error", error);
    if (response.writableEnded) return;
    if (response.headersSent) {
      response.socket?.end();
      return;
    }
    const { name = "Error", message = String(error), stack = "" } = error ?? {};
    response.statusCode = 500;
    response.end(
      JSON.stringify({ errorType: name, errorMessage: message, trace: stack.split("\n") }),
    );
  }
}

load().then((handler) => {
  let running = Promise.resolve();
  // A ping is answered once the handler has returned, which can be after its reply has ended.
  createServer({ requestTimeout: 0, noDelay: true }, (request, response) => {
    if (request.method === "POST") running = invoke(handler, request, response);
    else running.then(() => response.end());
  }).listen(Number(process.env.PORT), "127.0.0.1");
});
