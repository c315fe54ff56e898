// The Lambda entry point: wires the real table, token verifier and agent to the routes.
import { AwsService } from "./aws";
import { createVerifier } from "./http/auth";
import { serveLambda } from "./http/lambda";
import { createRoutes } from "./http/routes";
import { Memory } from "./memory/memory";
import { BridgeKey } from "./run/proof";
import { readConnection, readSettings } from "./settings";
import { DynamoTable } from "./store/dynamodb";

const service = (name: string): AwsService => new AwsService(readConnection(process.env, name));

const settings = readSettings(process.env);
const verifier = createVerifier(settings.issuer, settings.clientIds);
const table = new DynamoTable(service("dynamodb"), settings.tableName);
const memory = settings.memoryId
  ? new Memory(service("bedrock-agentcore"), settings.memoryId)
  : undefined;
const key = settings.keySecret
  ? new BridgeKey(service("secretsmanager"), settings.keySecret)
  : undefined;

export const handler = serveLambda(createRoutes({ settings, table, verifier, memory, key }), () =>
  Promise.all([verifier.warm(), table.get({ pk: "warm", sk: "warm" })]),
);
