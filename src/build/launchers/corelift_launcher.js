// @ts-check
// Added by corelift: fetches the agent's secrets, starts tracing, then runs the agent.
// The agent's package.json decides whether this is a module or a script, so it must be valid as both.

const ENTRYPOINT = "{entrypoint}";
const TRACING = "@aws/aws-distro-opentelemetry-node-autoinstrumentation/register";

/**
 * Sessions are restored from one snapshot, after which only the kernel's generator is seeded anew.
 * @returns {Promise<void>}
 */
async function keepSessionsFromRepeating() {
  const { default: crypto } = await import("node:crypto");
  const fs = await import("node:fs");
  const kernel = fs.openSync("/dev/urandom", "r");
  /** @type {<T extends ArrayBufferView | ArrayBufferLike>(target: T) => T} */
  const refill = (target) => {
    const bytes = ArrayBuffer.isView(target)
      ? new Uint8Array(target.buffer, target.byteOffset, target.byteLength)
      : new Uint8Array(target);
    for (let done = 0; done < bytes.length;) done += fs.readSync(kernel, bytes.subarray(done));
    return target;
  };
  const randomUUID = () => {
    const bytes = refill(Buffer.alloc(16));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  };
  const { randomBytes, randomFillSync } = crypto;
  Math.random = () => Number(refill(new BigUint64Array(1))[0] >> 11n) / 2 ** 53;
  Object.assign(crypto.webcrypto, { randomUUID, getRandomValues: refill });
  Object.assign(crypto, {
    randomUUID,
    /** @type {(size: number, done?: (error: Error | null, bytes: Buffer) => void) => Buffer | void} */
    randomBytes: (size, done) =>
      done
        ? randomBytes(size, (error, bytes) => done(error, error ? bytes : refill(bytes)))
        : refill(randomBytes(size)),
    /** @type {(target: Uint8Array, offset?: number, size?: number) => Uint8Array} */
    randomFillSync: (target, offset = 0, size = undefined) => {
      randomFillSync(target, offset, size);
      refill(target.subarray?.(offset, size === undefined ? undefined : offset + size) ?? target);
      return target;
    },
  });
}

/**
 * AgentCore takes no control character in a variable, so these came as JSON strings.
 * @returns {void}
 */
function restoreLineBreaks() {
  for (const name of process.env.CORELIFT_ESCAPED?.split(",") ?? []) {
    process.env[name] = JSON.parse(process.env[name] ?? '""');
  }
  delete process.env.CORELIFT_ESCAPED;
}

/** @returns {Promise<void>} */
async function launch() {
  const { default: Module } = await import("node:module");
  const path = await import("node:path");
  const root = path.dirname(process.argv[1]);
  const entry = path.join(root, ENTRYPOINT);
  process.env.PATH = [path.join(root, "node_modules/.bin"), process.env.PATH].join(path.delimiter);

  if (process.platform === "linux") await keepSessionsFromRepeating();
  Module.syncBuiltinESMExports();

  restoreLineBreaks();
  if (process.env.CORELIFT_SECRETS) await import("./corelift_secrets.mjs");
  if (process.env.AGENT_OBSERVABILITY_ENABLED === "true") {
    try {
      Module.createRequire(entry)(TRACING);
    } catch (error) {
      console.error(`corelift: no traces: ${String(error).split("\n")[0]}`);
    }
  }
  // Unlike an import, this lets the entry file see that it is the main module.
  process.argv[1] = entry;
  Module.runMain(entry);
}

void launch();
