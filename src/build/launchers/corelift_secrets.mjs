// @ts-check
// Added by corelift: puts secrets into the environment, before the agent or the tool is loaded.
import { createRequire } from "node:module";

// Lambda provides its SDK through NODE_PATH, which `require` follows.
const require = createRequire(import.meta.url);

/** @type {Record<string, { secret?: string, parameter?: string }>} */
const references = JSON.parse(process.env.CORELIFT_SECRETS ?? "{}");

for (const [variable, { secret, parameter }] of Object.entries(references)) {
  const name = secret ?? parameter ?? "";
  const where = name.startsWith("arn:") ? { region: name.split(":")[3] } : {};
  try {
    if (secret) {
      const { SecretsManager } = require("@aws-sdk/client-secrets-manager");
      const reply = await new SecretsManager(where).getSecretValue({ SecretId: name });
      process.env[variable] = reply.SecretString;
    } else {
      const { SSM } = require("@aws-sdk/client-ssm");
      const reply = await new SSM(where).getParameter({ Name: name, WithDecryption: true });
      process.env[variable] = reply.Parameter.Value;
    }
  } catch (error) {
    throw new Error(`could not read ${variable} from ${name}: ${error}`, { cause: error });
  }
}
