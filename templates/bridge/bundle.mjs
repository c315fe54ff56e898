// How the bridge is bundled. Lambda parses and runs all of it on each cold start, so it is kept lean.
import { fileURLToPath } from "node:url";

/**
 * What the runtime imports for features that the bridge does not use. Each import is replaced by a
 * stand-in that throws when it is used. To turn a feature on, take its line out.
 */
const LEFT_OUT = {
  A2UI: /^@ag-ui\/a2ui-middleware$|^@copilotkit\/shared\/event-transforms$/,
  "Generative UI middleware": /generative-ui-middleware\.mjs$/,
  "MCP middleware": /^@ag-ui\/mcp-(apps-)?middleware$|mcp-client-cache\.mjs$/,
  "CopilotKit Intelligence": /\/intelligence(\/.*|-platform\/(client|learning-.*|traj.*))?\.mjs$/,
  "The licence check": /^@copilotkit\/license-verifier$/,
  Channels: /channel-manager\.mjs$/,
  "The in-memory runner": /in-memory\.mjs$/,
  "The debug log": /^pino(-pretty)?$/,
  Protobuf: /^@ag-ui\/proto$/,
};

const leaveOut = {
  name: "leave-out",
  setup(bundler) {
    for (const [feature, filter] of Object.entries(LEFT_OUT)) {
      bundler.onResolve({ filter }, ({ importer }) =>
        importer.includes("node_modules") ? { path: feature, namespace: "left-out" } : undefined,
      );
    }
    bundler.onLoad({ filter: /./, namespace: "left-out" }, ({ path: feature }) => ({
      contents: `
        function refuse() {
          throw new Error("${feature} is not in the bridge's bundle: see LEFT_OUT in bundle.mjs");
        }
        module.exports = Object.create(new Proxy({}, { get: () => refuse }));`,
    }));
  },
};

const trim = {
  name: "trim",
  setup(bundler) {
    // zod's error messages in some fifty languages.
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
    // This package builds a catalogue of components when it loads, whether or not it is used.
    bundler.onResolve({ filter: /^\./ }, async ({ path, importer, kind, resolveDir }) =>
      /@copilotkit.shared/.test(importer)
        ? { ...(await bundler.resolve(path, { kind, resolveDir })), sideEffects: false }
        : undefined,
    );
  },
};

const inPackages = (path) => fileURLToPath(new URL(`node_modules/${path}`, import.meta.url));

export const options = {
  bundle: true,
  platform: "node",
  target: "node20",
  // ES modules, from which unused code can be dropped.
  mainFields: ["module", "main"],
  alias: {
    rxjs: inPackages("rxjs/dist/esm/index.js"),
    "rxjs/operators": inPackages("rxjs/dist/esm/operators/index.js"),
  },
  // Read when the runtime loads, so no setting can turn its telemetry on.
  banner: { js: 'process.env.COPILOTKIT_TELEMETRY_DISABLED = "true";' },
  plugins: [leaveOut, trim],
};
