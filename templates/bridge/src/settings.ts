import { readAgents, type Runtime } from "./agents";
import type { Connection } from "./aws";
import type { RunLimits } from "./store/account";

export interface Settings extends RunLimits {
  agents: Runtime[];
  tableName: string;
  memoryId?: string;
  /** The secret that signs calls to the agent. */
  keySecret?: string;
  issuer: string;
  clientIds: string[];
  allowedOrigins: string[];
  /** Days that a thread is kept after its last change; 0 keeps it for ever. */
  retentionDays: number;
}

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  return {
    agents: readAgents(env),
    tableName: required(env, "TABLE_NAME"),
    memoryId: env.MEMORY_ID,
    keySecret: env.BRIDGE_KEY_SECRET,
    issuer: required(env, "COGNITO_ISSUER"),
    clientIds: list(required(env, "COGNITO_CLIENT_IDS")),
    allowedOrigins: list(env.ALLOWED_ORIGINS ?? ""),
    retentionDays: wholeNumber(env, "RETENTION_DAYS", 90),
    concurrentRuns: wholeNumber(env, "CONCURRENT_RUNS", 8),
    runsPerDay: wholeNumber(env, "RUNS_PER_DAY", 2_000),
  };
}

/** From the variables that Lambda sets for the function's role, and the AWS SDKs' endpoint settings. */
export function readConnection(env: NodeJS.ProcessEnv, service: string): Connection {
  const region = required(env, "AWS_REGION");
  return {
    service,
    endpoint:
      env[`AWS_ENDPOINT_URL_${service.toUpperCase().replace("-", "_")}`] ||
      env.AWS_ENDPOINT_URL ||
      `https://${service}.${region}.amazonaws.com`,
    region,
    accessKeyId: required(env, "AWS_ACCESS_KEY_ID"),
    secretAccessKey: required(env, "AWS_SECRET_ACCESS_KEY"),
    sessionToken: env.AWS_SESSION_TOKEN,
  };
}

function wholeNumber(env: NodeJS.ProcessEnv, name: string, byDefault: number): number {
  const value = Number(env[name] || byDefault);
  if (Number.isInteger(value) && value >= 0) return value;
  throw new Error(`${name} must be a whole number, not "${env[name]}".`);
}

function required(env: NodeJS.ProcessEnv, name: string): string {
  const value = env[name]?.trim();
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

function list(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}
