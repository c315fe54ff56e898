// Moves a server that asks for its protocol's port to the loopback port that it was offered.
const { writeFileSync } = require("node:fs");
const { Server } = require("node:net");

const PROTOCOL_PORTS = [8000, 8080, 9000];
const offered = Number(process.env.CORELIFT_PORT);
const expected = Number(process.env.CORELIFT_CONTRACT_PORT);
const listen = Server.prototype.listen;

/** @param {...any} args */
Server.prototype.listen = function (...args) {
  const asked = Number(args[0]?.port ?? args[0]);
  const port = asked === expected ? offered : asked;
  if (port !== offered) {
    if (!PROTOCOL_PORTS.includes(port)) return listen.apply(this, args);
    writeFileSync(String(process.env.CORELIFT_OTHER_PORT_FILE), String(port));
  }
  const callback = args.find((arg) => typeof arg === "function");
  return listen.call(this, { port, host: "127.0.0.1" }, callback);
};
