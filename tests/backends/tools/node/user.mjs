// Who is asking, for a target with `pass_user: true`. The model writes only a tool's arguments.
// The user comes from a token beside them, which Cognito signed.
import process from "node:process";
import { URL } from "node:url";
import { createRemoteJWKSet, jwtVerify } from "jose";

const { COGNITO_ISSUER: issuer, COGNITO_CLIENT_IDS: clientIds = "" } = process.env;
const keys = issuer && createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks.json`));

/**
 * Rejects unless a signed-in user is asking.
 * @param {{clientContext: {custom: Record<string, any>}}} context The handler's context.
 * @returns {Promise<{id: string, groups: string[]}>} `id` is Cognito's `sub`, which never changes.
 */
export async function userOf(context) {
  const headers = context.clientContext.custom.bedrockAgentCorePropagatedHeaders ?? {};
  const token = Object.entries(headers).find(([name]) => /^x-user-token$/i.test(name))?.[1];
  if (!token || !keys) throw new Error("No user's token came; the target needs `pass_user: true`.");
  const expected = { issuer, algorithms: ["RS256"], requiredClaims: ["exp", "sub"] };
  const { payload } = await jwtVerify(token, keys, expected);
  if (payload.token_use !== "access" || !clientIds.split(",").includes(payload.client_id)) {
    throw new Error("The user's token is not an access token of this app.");
  }
  return { id: payload.sub, groups: payload["cognito:groups"] ?? [] };
}
