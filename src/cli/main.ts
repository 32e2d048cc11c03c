/**
 * The one file that Node itself compiles. It loads the other bundles with the bytecode that the build saved for them,
 * since parsing them takes longer than a small job does.
 */
import { existsSync, readFileSync } from "node:fs";
import { Script } from "node:vm";

/** V8 checks its own version and flags, but not Node's patches to it, so bytecode serves only the Node that made it. */
const BYTECODE_FOLDER = `${import.meta.dirname}/bytecode-${process.version}-${process.platform}-${process.arch}`;

interface Bundle {
  exports: unknown;
  script: Script;
  bytecodePath: string;
}

/** Exported for the build, which saves their bytecode. */
export const bundles: Map<string, Bundle> = new Map();

/** The bundles' `require`. They name one another as `./name.cjs`. */
function load(name: string): unknown {
  if (!name.startsWith("./")) return require(name);
  const loaded = bundles.get(name);
  if (loaded) return loaded.exports;
  const filename = import.meta.dirname + name.slice(1);
  const bytecodePath = `${BYTECODE_FOLDER}${name.slice(1)}.bin`;
  const source = `(function(module,exports,require,__filename,__dirname){${readFileSync(filename, "utf8")}\n})`;
  const cachedData = existsSync(bytecodePath) ? readFileSync(bytecodePath) : undefined;
  const bundle = { exports: {}, script: new Script(source, { filename, cachedData }), bytecodePath };
  bundle.script.runInThisContext()(bundle, bundle.exports, load, filename, import.meta.dirname);
  bundles.set(name, bundle);
  return bundle.exports;
}

load("./start.cjs");
