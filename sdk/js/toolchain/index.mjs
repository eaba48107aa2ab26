// Copied beside the installed packages, so that Node resolves them from there.

import { _addPreopen } from "@bytecodealliance/preview2-shim/filesystem";

export * as esbuild from "esbuild";

/** Runs componentize-js, imported late so that a build with a syntax error saves its second. */
export async function componentize(options, readableFolder) {
  // The toolchain is itself WebAssembly, and reads WIT only from folders opened to it.
  _addPreopen(readableFolder, readableFolder);
  const { componentize } = await import("@bytecodealliance/componentize-js");
  return componentize(options);
}
