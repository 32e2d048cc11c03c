/** Compiles a module for one output pane. */
import { machineOf } from "../../src/api/machines/all.ts";
import type { MachineCode } from "../../src/api/machines/machine.ts";
import {
  type CompiledStage,
  type CompileOptions,
  compile,
  type Diagnostic,
  disassemble,
  guard,
  type MslProgram,
  optimize,
  type SourceMap,
  type SpirvStage,
  statistics,
} from "../../src/index.ts";
import { parseJsonObject } from "../../src/job/json.ts";
import { decodeModule, type Module } from "../../src/spirv/module.ts";
import type { Compilation, Output, Pressure, Problem, Request, Settings, Subject } from "../protocol.ts";
import { countLines, Derived, linesByWord, wordsByLine } from "./lines.ts";
import { RULES, refusalOf } from "./problems.ts";

type Listed = Pick<Output, "language" | "text" | "code" | "statistics" | "pressure"> & { words: Int32Array };

/** Starts the lines of a listing that hold instructions, until they have been counted. */
const MARK = "\u0001";

export function compileOutput({ subject, entry, settings }: Request<"compile">): Compilation {
  const start = performance.now();
  const shown = decodeModule(subject.binary);
  let derived: Derived | undefined;
  const place = (refusal: Diagnostic): Problem => derived?.place(refusal) ?? { ...refusal, spirv: 0, source: 0 };
  try {
    const options: CompileOptions = {
      ...optionsIn(settings),
      target: settings.target,
      entry: entry?.name,
      sourceMap: true,
    };
    let binary = translated(subject, options);
    const sharesIds = binary === subject.binary || hasSameIds(shown, decodeModule(binary));
    const follow = (): Derived =>
      new Derived(subject, shown, binary === subject.binary ? shown : decodeModule(binary), sharesIds);
    derived = follow();
    // Guards come first, since optimizing may move or drop the accesses that they name.
    for (const step of stepsOf(settings)) {
      binary = step(binary);
      derived = follow();
    }
    const isRewritten = settings.guard || settings.optimize !== undefined;
    const { stages, errors } = compile(subject.metal && !isRewritten ? subject.metal.bytes : binary, options);
    // Entry points of different stages may share a name.
    const refused = errors.find(({ stage }) => stage === entry?.stage);
    if (refused) throw refused.error;
    const stage = stages.find(({ stage }) => stage === entry?.stage) ?? stages[0];
    const milliseconds = performance.now() - start;
    const { words, ...listed } = listStage(stage);
    return { output: { ...listed, target: settings.target, links: derived.linksOf(words) }, milliseconds };
  } catch (error) {
    return { problem: place(refusalOf(error)), milliseconds: performance.now() - start };
  }
}

function optionsIn({ options }: Settings): Partial<CompileOptions> {
  return options.trim() === "" ? {} : parseJsonObject(new TextEncoder().encode(options), "the set of options");
}

function stepsOf(settings: Settings): ((module: Uint8Array) => Uint8Array)[] {
  return [
    ...(settings.guard ? [(module: Uint8Array) => guard(module).code] : []),
    ...(settings.optimize
      ? [(module: Uint8Array) => optimize(module, { goal: settings.optimize, validation: RULES })]
      : []),
  ];
}

/** Options such as the workgroup size can give a Metal function another module than the one shown. */
function translated({ binary, metal }: Subject, options: CompileOptions): Uint8Array {
  if (!metal) return binary;
  const [{ code }] = compile(metal.bytes, { ...options, target: "spirv" }).stages;
  return code.length === binary.length && code.every((byte, at) => byte === binary[at]) ? binary : code;
}

function hasSameIds({ definitions }: Module, other: Module): boolean {
  return definitions.length === other.definitions.length && definitions.every((at, id) => at === other.definitions[id]);
}

function listStage(stage: CompiledStage): Listed {
  if (stage.target === "msl") return listMetal(stage as MslProgram);
  return stage.target === "spirv" ? listSpirv(stage as SpirvStage) : listMachineCode(stage as MachineCode);
}

function listMetal({ code, stats, lineOrigins }: MslProgram): Listed {
  const words = new Int32Array(countLines(code) + 1);
  words.set(lineOrigins ?? [], 1);
  const statistics = { ...stats, lines: words.length - 2 };
  return { language: "metal", text: code, code: new TextEncoder().encode(code), statistics, words };
}

function listSpirv({ code, stats }: SpirvStage): Listed {
  const text = disassemble(code);
  const words = wordsByLine(linesByWord(decodeModule(code), text), text);
  const instructions = words.filter((word) => word !== 0).length;
  return { language: "spirv", text, code, statistics: { instructions, ...stats }, words };
}

function listMachineCode(stage: MachineCode): Listed {
  const { instructions } = stage.sourceMap as SourceMap;
  let next = 0;
  const marked = machineOf(stage.target).listing(stage, (line, offset) => {
    if (instructions[next]?.offset !== offset) return line;
    next++;
    return MARK + line;
  });
  const lines = Int32Array.from(marked.split("\n").flatMap((line, n) => (line.includes(MARK) ? n + 1 : [])));
  const words = new Int32Array(countLines(marked) + 1);
  for (const [n, line] of lines.entries()) words[line] = instructions[n].word;
  const files = Object.keys(instructions[0].live).map((name) => ({
    name,
    live: lines.map((_, n) => instructions[n].live[name]),
  }));
  const pressure: Pressure = { lines, files };
  const text = marked.replaceAll(MARK, "");
  return { language: "machine", text, code: stage.code, statistics: { ...statistics(stage) }, pressure, words };
}
