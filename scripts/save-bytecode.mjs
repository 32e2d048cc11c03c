// node scripts/save-bytecode.mjs MAIN ARGUMENTS...
// Runs the command, and then saves the bytecode of its bundles, with every function that has run.
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";

process.argv.splice(1, 1);
const { bundles } = createRequire(import.meta.url)(process.argv[1]);
process.on("exit", () => {
  for (const { script, bytecodePath } of bundles.values()) {
    mkdirSync(dirname(bytecodePath), { recursive: true });
    writeFileSync(bytecodePath, script.createCachedData());
  }
});
