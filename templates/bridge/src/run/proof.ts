// Shows the agent that a request came through the bridge, and so has passed its limits.
import { createHmac } from "node:crypto";
import type { AwsService } from "../aws";

export const PROOF_HEADER = "x-amzn-bedrock-agentcore-runtime-custom-bridge-proof";
/** The key changes only when the stack's gateway client is replaced. */
const KEY_KEPT_MS = 5 * 60_000;

export class BridgeKey {
  private key = "";
  private readAt = -Infinity;

  constructor(
    private readonly secrets: Pick<AwsService, "call">,
    private readonly secretId: string,
  ) {}

  /** A proof fits one user's token, so a leaked one is of no use to anybody else. */
  async prove(token: string): Promise<string> {
    if (Date.now() - this.readAt > KEY_KEPT_MS) {
      const secret = await this.secrets.call<{ SecretString: string }>("GetSecretValue", {
        headers: {
          "content-type": "application/x-amz-json-1.1",
          "x-amz-target": "secretsmanager.GetSecretValue",
        },
        body: { SecretId: this.secretId },
      });
      this.key = secret.SecretString;
      this.readAt = Date.now();
    }
    return createHmac("sha256", this.key).update(token).digest("hex");
  }
}
