// node first-call.mjs COMMAND MODULE TEXT: prints the wall ms of importing the library, and of its first call.
import { readFileSync } from "node:fs";
import { commandsOf } from "./commands.ts";
import { wallMilliseconds } from "./measure.ts";
import { loadLibrary } from "./product.ts";

const [name, modulePath, textPath] = process.argv.slice(2);
const [module, text] = [readFileSync(modulePath), readFileSync(textPath, "utf8")];
const start = performance.now();
const library = await loadLibrary();
const imported = performance.now() - start;
const { call } = commandsOf(library)[name];
console.log(JSON.stringify([imported, wallMilliseconds(() => call({ module, text: () => text }))]));
