// Runs a bundle's top-level code in the engine, and saves the result as a component.

/** @import { LineMap } from "../src/types.js" */
/** @import { Bundle } from "./bundle.js" */
/** @import { Toolchain } from "./toolchain.js" */
import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Failure } from "../src/failure.js";
import { BUNDLE_FILE, framesOf } from "../src/trace.js";

const PLUGIN_WIT = fileURLToPath(new URL("../../../wit/plugin.wit", import.meta.url));
/** The WASI version in the imports of `src/host`. */
const WASI = "0.2.12";
const WASI_PACKAGES = `node_modules/@bytecodealliance/jco/lib/wit/builtin/${WASI}`;

/** @type {(toolchain: Toolchain, bundle: Bundle) => Promise<Uint8Array>} */
export async function componentize(toolchain, { code, lineMap, isService }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "agentos-build-")));
  const wit = join(folder, "wit");
  const previousFolder = process.cwd();
  try {
    cpSync(join(toolchain.folder, WASI_PACKAGES), join(wit, "deps"), { recursive: true });
    cpSync(PLUGIN_WIT, join(wit, "deps/agentos/plugin.wit"));
    writeFileSync(join(wit, "world.wit"), worldOf(isService));
    writeFileSync(join(folder, BUNDLE_FILE), code);
    // The toolchain lets top-level code see the current folder, if the source lies below it.
    process.chdir(folder);
    const options = {
      sourcePath: join(folder, BUNDLE_FILE),
      witPath: wit,
      worldName: "plugin",
      disableFeatures: ["fetch-event"],
    };
    const built = await toolchain.componentize(options, folder).catch((error) => {
      throw loadFailure(String(error.message), lineMap);
    });
    return built.component;
  } finally {
    process.chdir(previousFolder);
    rmSync(folder, { recursive: true, force: true });
  }
}

/** @param {boolean} isService */
function worldOf(isService) {
  return `package agentos:javascript;
world plugin {
  include agentos:plugin/${isService ? "service" : "function"}-plugin@1.0.0;
  import wasi:filesystem/preopens@${WASI};
  import wasi:http/outgoing-handler@${WASI};
}
`;
}

/** @type {(report: string, lineMap: LineMap) => Failure} */
function loadFailure(report, lineMap) {
  const imported = /unknown imported function: [`']([^@`']+)/.exec(report)?.[1];
  if (imported) {
    return new Failure(`top-level code used ${imported}, but it runs during the build`, {
      hint: "Move that use into a tool, a handler or a service's start.",
    });
  }
  const thrown = /agentos-bundle\.js:\d+:\d+ (.+)/.exec(report)?.[1];
  if (!thrown) return new Failure("cannot build the component", { hint: report.trim() });
  const frames = framesOf(report, lineMap).map((frame) => `at ${frame}`);
  return new Failure([`the plugin failed as it loaded: ${thrown}`, ...frames].join("\n  "));
}
