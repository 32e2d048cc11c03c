// npm run bench -- [--csv FILE] [--code-only] [--rounds N] [--only PART]... [--input FILE]... [--workloads PATTERN]

import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CHIPS } from "../src/amd/isa/chip.ts";
import { hasLlvm } from "../test/air/lift/kernels.ts";
import { samplesFolder } from "../test/air/metal/support.ts";
import { hasSpirvTools } from "../test/optimize/spirv-tools.ts";
import { hasAco } from "../test/support/aco.ts";
import { corpusFolder, hasCorpus } from "../test/support/corpus.ts";
import { findTool, tools } from "../test/support/oracles.ts";
import { hasValidationLayer, hasVulkan } from "../test/support/vulkan.ts";
import { hasTurnip } from "../test/turnip/driver.ts";
import { hasOracle } from "../test/validate/oracle.ts";
import { LARGEST_MODULE } from "../test/web/browser.ts";
import { printAirReading } from "./air-reading.ts";
import { printColdStart, printPeakMemory, SMALL_SHADER } from "./cold.ts";
import { printDrawTimes } from "./draw.ts";
import { printExplorerTimes } from "./explorer.ts";
import { hasSpirvToolsLibrary, printGuardingTimes } from "./guards/guarding.ts";
import { printGuardOverheads } from "./guards/on-device.ts";
import { printInterfaces } from "./interfaces.ts";
import { printLimits } from "./limits.ts";
import { hasCrossLibrary, printMetalFolder, printMetalTimes } from "./metal/times.ts";
import { printOptimizedSizes } from "./optimized-size.ts";
import { acoPeer, type Peer, TURNIP } from "./peers.ts";
import { corpusPipelines } from "./pipelines.ts";
import { loadLibrary, TARGET } from "./product.ts";
import { printScaling } from "./scaling.ts";
import { printDispatchRates, printScriptTimes } from "./scripts.ts";
import { printToolFolder, printToolMemory } from "./tools/batches.ts";
import { printToolTimes } from "./tools/warm.ts";
import { printVerdicts } from "./verdicts.ts";
import { compare, printCode, printTimes, toCsv } from "./warm.ts";
import { printWorkerTimes } from "./worker.ts";

const { values: options } = parseArgs({
  options: {
    csv: { type: "string" },
    "code-only": { type: "boolean" },
    rounds: { type: "string", default: "5" },
    workloads: { type: "string", default: "." },
    input: { type: "string", multiple: true },
    only: { type: "string", multiple: true },
  },
});
const rounds = Number(options.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds takes a whole number from 1 up.");
const library = await loadLibrary();

function printWarm(peer: Peer): void {
  const comparisons = compare(library, peer, corpusPipelines(), options["code-only"] ? 0 : rounds);
  if (!options["code-only"]) printTimes(peer, comparisons);
  printCode(peer, comparisons);
  if (options.csv) writeFileSync(options.csv, toCsv(peer, comparisons));
}

const inputs = options.input ?? [SMALL_SHADER, LARGEST_MODULE].map((name) => join(corpusFolder, name));
const corpus = { "the corpus": hasCorpus };
const inProcess = { ...corpus, "SPIRV-Tools' library": hasSpirvToolsLibrary, "a C++ compiler": findTool("g++", "c++") };
const parts: Record<string, { print(): void | Promise<void>; needs: Record<string, unknown> }> = {
  ...Object.fromEntries(
    CHIPS.map((chip) => [
      chip.waveSize === 64 ? chip.name : `${chip.name}-wave32`,
      {
        print: () => printWarm(acoPeer(chip)),
        needs: { ...corpus, "RADV and a C compiler": hasAco, "spirv-as": tools.spirvAs },
      },
    ]),
  ),
  a740: { print: () => printWarm(TURNIP), needs: { ...corpus, "Turnip, which npm run turnip unpacks": hasTurnip } },
  "air-reading": { print: () => printAirReading(rounds), needs: { ...corpus, "LLVM 22": hasLlvm } },
  cold: { print: printColdStart, needs: corpus },
  memory: { print: () => printPeakMemory("the whole corpus", corpusFolder, TARGET), needs: corpus },
  "air-memory": { print: () => printPeakMemory("the Metal samples, for a740", samplesFolder(), "a740"), needs: corpus },
  draw: { print: () => printDrawTimes(library), needs: { glslang: tools.glslang } },
  guarding: {
    print: () => printGuardingTimes(library, rounds),
    needs: inProcess,
  },
  guards: {
    print: () => printGuardOverheads(rounds, new RegExp(options.workloads)),
    needs: {
      "koffi and a Vulkan driver": hasVulkan,
      "the validation layer": hasValidationLayer,
      glslang: tools.glslang,
    },
  },
  metal: {
    print: () => printMetalTimes(library, rounds),
    needs: { ...corpus, "SPIRV-Cross and its library": tools.spirvCross && hasCrossLibrary, "a C compiler": tools.cc },
  },
  "metal-folder": { print: () => printMetalFolder(library), needs: { ...corpus, "SPIRV-Cross": tools.spirvCross } },
  "optimized-size": {
    print: () => printOptimizedSizes(library),
    needs: { ...corpus, "SPIRV-Tools' library and a C++ compiler": hasSpirvTools },
  },
  scripts: { print: printScriptTimes, needs: { ...corpus, "koffi and lavapipe": hasVulkan, glslang: tools.glslang } },
  worker: {
    print: printWorkerTimes,
    needs: { ...corpus, "spirv-opt": tools.spirvOpt, "SPIRV-Cross": tools.spirvCross },
  },
  interfaces: {
    print: () => printInterfaces(library, inputs, rounds),
    needs: { ...(options.input ? {} : corpus), "SPIRV-Tools": tools.spirvOpt, "SPIRV-Cross": tools.spirvCross },
  },
  dispatch: { print: () => printDispatchRates(library), needs: { glslang: tools.glslang } },
  tools: { print: () => printToolTimes(library, rounds, new RegExp(options.workloads)), needs: inProcess },
  "tools-folder": {
    print: () => printToolFolder(rounds, new RegExp(options.workloads)),
    needs: { ...corpus, "SPIRV-Tools": tools.spirvOpt },
  },
  "tools-memory": { print: printToolMemory, needs: corpus },
  explorer: { print: () => printExplorerTimes(inputs, rounds), needs: { ...corpus, Chromium: tools.chromium } },
  verdicts: { print: printVerdicts, needs: { ...corpus, "SPIRV-Tools and a C compiler": hasOracle } },
  limits: { print: () => printLimits(library), needs: {} },
  scaling: { print: () => printScaling(library, false), needs: {} },
  "scaling-warm": { print: () => printScaling(library, true), needs: {} },
};

console.log(`Node ${process.version} on ${cpus()[0].model}\n`);
for (const name of options.only ?? Object.keys(parts)) {
  if (!Object.hasOwn(parts, name)) throw new Error(`--only takes one of ${Object.keys(parts).join(", ")}.`);
  const missing = Object.entries(parts[name].needs).flatMap(([what, found]) => (found ? [] : [what]));
  if (missing.length === 0) await parts[name].print();
  else console.log(`Skipped ${name}, which needs ${missing.join(" and ")}.\n`);
}
