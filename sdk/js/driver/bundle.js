// Joins a project, its packages and the SDK into the one module that the engine takes.

/** @import { BuildFailure, Message, Plugin } from "esbuild" */
/** @import { Project } from "./project.js" */
import { isBuiltin } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Failure } from "../src/failure.js";
import { BUNDLE_FILE } from "../src/trace.js";
import { alternativeTo } from "./builtins.js";
import { lineMapOf } from "./line-map.js";

/** @typedef {Awaited<ReturnType<typeof bundle>>} Bundle */

const SDK = fileURLToPath(new URL("../src/", import.meta.url));
const ENTRY_FILE = "<plugin>";

/**
 * @param {typeof import("esbuild")} esbuild
 * @param {Project} project
 */
export async function bundle(esbuild, project) {
  const { outputFiles, metafile, warnings } = await esbuild
    .build({
      stdin: { contents: entryOf(project), resolveDir: project.folder, sourcefile: ENTRY_FILE },
      absWorkingDir: project.folder,
      outfile: BUNDLE_FILE,
      bundle: true,
      write: false,
      metafile: true,
      sourcemap: "external",
      sourcesContent: false,
      format: "esm",
      platform: "browser",
      // The engine has the web's APIs but no document, as a worker does.
      conditions: ["agentos", "worker", "module"],
      target: "es2023",
      // The engine lacks these, and one literal in code that never runs would stop the whole load.
      supported: { "regexp-unicode-property-escapes": false },
      define: { "process.env.NODE_ENV": '"production"' },
      external: ["agentos:*", "wasi:*"],
      plugins: [RESOLVER],
      logLevel: "silent",
    })
    .catch((/** @type {BuildFailure} */ error) => {
      if (!error.errors) throw error;
      throw new Failure(error.errors.map(formatMessage).join("\nerror: "));
    });
  for (const warning of warnings) console.error(`warning: ${formatMessage(warning)}`);

  /** @param {string} ending */
  const output = (ending) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  /** @param {string} source */
  const absolute = (source) => resolve(project.folder, source);
  const lineMap = lineMapOf(
    JSON.parse(output(".map")),
    (source) => decodeURI(source) !== ENTRY_FILE && !absolute(source).startsWith(SDK),
  );
  const isService = Object.entries(metafile.outputs[BUNDLE_FILE]?.inputs ?? {}).some(
    ([source, { bytesInOutput }]) => absolute(source) === join(SDK, "service.js") && bytesInOutput,
  );
  // Declarations are hoisted, so these can come last and move no line.
  const code = `${output(".js")}
function agentosLineMap() { return JSON.parse(${JSON.stringify(JSON.stringify(lineMap))}); }
function agentosIsService() { return ${isService}; }
`;
  return { code, lineMap, isService };
}

/** @param {Project} project */
function entryOf({ entry, defaults }) {
  const quoted = JSON.stringify;
  return `
import { finishLoading } from ${quoted(join(SDK, "host/globals.js"))};
import { componentOf } from ${quoted(join(SDK, "component.js"))};
import definition from ${quoted(entry)};
if (typeof definition !== "object" || Boolean(definition.start) !== agentosIsService()) {
  throw new TypeError("export service({ ... }) or plugin({ ... }) as the default, and use only that one");
}
export const { handler, lifecycle } = componentOf(definition, ${quoted(defaults)}, agentosLineMap);
finishLoading();
`;
}

/** @type {Plugin} */
const RESOLVER = {
  name: "agentos",
  setup(build) {
    // Whatever package.json says, the SDK must be the one that this driver belongs to.
    build.onResolve({ filter: /^#agentos$/ }, () => ({
      path: join(SDK, "index.js"),
      sideEffects: false,
    }));
    build.onResolve({ filter: /^#agentos\/testing$/ }, () => ({
      errors: [{ text: "#agentos/testing runs only in Node. Import it from tests alone." }],
    }));
  },
};

/** @param {Message} message */
function formatMessage({ text, location }) {
  if (location?.file === ENTRY_FILE && text.includes('for import "default"')) {
    return "the main file exports no plugin\n  End it with: export default plugin({ tools: { ... } });";
  }
  const missing = /^Could not resolve "([^"]+)"/.exec(text)?.[1];
  const isPackage = missing !== undefined && !/^[./#]/.test(missing);
  const isNode = isPackage && (missing.startsWith("node:") || isBuiltin(missing));
  const lines = [isNode ? `${missing} is part of Node, and a plugin does not run in Node` : text];
  if (location) {
    lines.push(`at ${location.file}:${location.line}:${location.column + 1}`);
    // A minified package is one enormous line.
    if (location.lineText.length < 200) lines.push(`| ${location.lineText.trim()}`);
  }
  if (isNode) lines.push(alternativeTo(missing));
  if (isNode && location?.file.includes("node_modules/")) {
    lines.push("A package imports it, so look for one that runs in browsers.");
  }
  if (isPackage && !isNode) {
    const name = missing.split("/", missing.startsWith("@") ? 2 : 1).join("/");
    lines.push(`To install it: npm install ${name}`);
  }
  return lines.join("\n  ");
}
