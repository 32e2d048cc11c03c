// Translates the corpus, compiles the results under the test header, and prints the failures by kind.
// npm run metal-corpus -- [--every N] [--cross] [--alone] [--no-clang] [--msl JSON] [--out FOLDER] [PART-OF-NAME...]
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { compile } from "../../src/index.ts";
import { checkMetal, type MetalSource } from "./clang.ts";
import { crossMsl, metalModules } from "./corpus.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    every: { type: "string" },
    cross: { type: "boolean" },
    alone: { type: "boolean" },
    "no-clang": { type: "boolean" },
    msl: { type: "string" },
    out: { type: "string" },
  },
});
const modules = metalModules()
  .filter(({ name }) => positionals.length === 0 || positionals.some((part) => name.includes(part)))
  .filter((_, index) => index % Number(values.every ?? 1) === 0);

const kinds = new Map<string, string[]>();
function record(step: string, name: string, message: string): void {
  const gist = message.split(/\n| \(at /)[0].replace(/ \(aka '.*?'\)/g, "");
  const kind = `${step}: ${gist.replace(/(?<!function for call to )'[^']*'(?= |$)|"[^"]*"|\b\d+\b/g, "_").slice(0, 110)}`;
  kinds.set(kind, [...(kinds.get(kind) ?? []), `${name}: ${message.slice(0, 420)}`]);
}

const sources: (MetalSource & { name: string })[] = [];
let refused = 0;
for (const { name, bytes } of modules) {
  if (values.cross) {
    const code = crossMsl(bytes);
    if (code) sources.push({ name, code });
    else refused++;
    continue;
  }
  try {
    const { stages, errors } = compile(bytes, { target: "msl", msl: JSON.parse(values.msl ?? "{}") });
    for (const [index, stage] of stages.entries()) sources.push({ ...stage, name: index ? `${name}.${index}` : name });
    if (errors?.length) throw Object.assign(new Error(errors[0].message), { name: "ShaderError" });
  } catch (thrown) {
    const error = thrown as Error;
    refused++;
    if (error.name !== "ShaderError") record("CRASH", name, error.stack ?? "");
    else record(crossMsl(bytes) ? "refused" : "refused, as by SPIRV-Cross", name, error.message);
  }
}
if (values.out) {
  mkdirSync(values.out, { recursive: true });
  for (const { name, code } of sources) writeFileSync(join(values.out, `${name.replaceAll("/", "_")}.metal`), code);
}
const faults = values["no-clang"] ? [] : await checkMetal(sources, values.alone);
for (const [index, fault] of faults.entries()) if (fault) record("clang", sources[index].name, fault);

for (const [kind, found] of [...kinds].sort((a, b) => b[1].length - a[1].length)) {
  console.log(`${found.length} x ${kind}`);
  for (const example of found.slice(0, positionals.length > 0 ? 20 : 2))
    console.log(`    ${example.replaceAll("\n", "\n    ")}`);
}
const rejected = faults.filter(Boolean).length;
console.log(`${modules.length} modules, ${refused} refused; ${faults.length} sources checked, ${rejected} rejected`);
