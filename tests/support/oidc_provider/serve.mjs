// A company's OpenID Connect provider on loopback, at which anybody signs in with any name.
// It prints its issuer, then reads its one client from stdin.

import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);

const [client] = await once(createInterface({ input: process.stdin }), "line");
const provider = new Provider(issuer, {
  clients: [{ ...JSON.parse(client), token_endpoint_auth_method: "client_secret_post" }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  pkce: { required: () => false },
  findAccount: (_context, id) => ({
    accountId: id,
    claims: () => ({ sub: id, name: id, email: `${id}@acme.example`, email_verified: true }),
  }),
});
server.on("request", provider.callback());
console.log("ready");
