// Runs the page's data layer against the bridge. Give it the folder that holds both templates,
// each with its packages installed.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [bridge, frontend] = ["bridge", "frontend"].map((name) => resolve(process.argv[2], name));
const { build } = createRequire(`${bridge}/`)("esbuild");
const { options } = await import(pathToFileURL(`${bridge}/bundle.mjs`));
const outfile = `${bridge}/.test-build/two-clients.js`;
await build({
  ...options,
  entryPoints: [fileURLToPath(new URL("two-clients.mjs", import.meta.url))],
  alias: { ...options.alias, "#bridge": bridge, "#frontend": frontend },
  outfile,
});
// A stream that was cut leaves the page's one-minute timer running.
const command = ["--test", "--test-force-exit", outfile];
process.exit(spawnSync(process.execPath, command, { stdio: "inherit" }).status ?? 1);
