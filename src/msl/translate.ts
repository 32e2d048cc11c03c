/** Translates one entry point to a Metal source file. */
import { supportedStageOf } from "../pipeline/stage.ts";
import { HEADER_WORDS } from "../spirv/binary.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import { BuiltIn, Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { type BodyOptions, Translation } from "./context.ts";
import { translateEntry } from "./functions.ts";
import { InterfaceHooks } from "./hooks.ts";
import { alignmentOf } from "./images/atomics.ts";
import { type ArgumentText, declareArguments } from "./interface/arguments.ts";
import { attributeOf, finishVertexOutputs } from "./interface/built-ins.ts";
import { Entry } from "./interface/entry.ts";
import { readModes } from "./interface/modes.ts";
import { isArgumentBuffer, type Resource } from "./interface/resources.ts";
import { assignSlots, countResources, findAliases, sdlSets } from "./interface/slots.ts";
import { Usage } from "./interface/usage.ts";
import { finishStruct } from "./interface/varyings.ts";
import { type MslOptions, versionNumber } from "./options.ts";
import { takeOrigins } from "./origins.ts";
import { MSL_LOWERING_VERSION, type MslAtomicImage, type MslProgram } from "./program.ts";

const PRELUDE = "#include <metal_stdlib>\n#include <simd/simd.h>\n\nusing namespace metal;\n\n";

export function translate(
  declarations: Declarations,
  point: EntryPoint,
  options: MslOptions,
  sourceMap = false,
): MslProgram {
  const stage = supportedStageOf(declarations, point);
  const hooks = new InterfaceHooks(stage);
  const cx = new Translation(declarations, bodyOptionsOf(options, sourceMap), hooks);
  const name = cx.names.global(point.name === "main" ? "main0" : point.name, "main0");
  const entry = new Entry(
    cx,
    stage,
    name,
    options,
    readModes(cx, point, stage),
    new Usage(cx.module, point.functionId),
  );
  hooks.entry = entry;
  cx.seek(point.at);
  declareListed(entry, point);
  const body = translateEntry(cx, point.functionId);
  cx.seek(point.at);
  if (options.bindings === "sdl" || options.forceActiveArgumentBuffers) declareUnused(entry);
  if (stage === "vertex") finishVertexOutputs(entry);
  finishStruct(entry.inputs);
  finishStruct(entry.outputs);
  entry.resources.sort(byBinding);
  const aliases = findAliases(entry.resources);
  const assignment = assignSlots(entry, aliases);
  const code = sourceOf(entry, declareArguments(entry, assignment, aliases), body);
  const program: MslProgram = {
    target: "msl",
    stage,
    entry: point.name,
    entryName: name,
    code,
    mslVersion: options.version ?? "2.3",
    platform: options.platform ?? "macos",
    loweringVersion: MSL_LOWERING_VERSION,
    resources: entry.resources.map(({ record }) => record),
    argumentBuffers: assignment.argumentBuffers,
    implicitBuffers: assignment.implicitBuffers,
    counts: countResources(entry, aliases),
    atomicImages: atomicImagesOf(entry),
    inputs: entry.inputs.varyings,
    outputs: entry.outputs.varyings,
    functionConstants: cx.functionConstants,
    stats: { codeBytes: 0 },
  };
  if (sourceMap) Object.assign(program, takeOrigins(code));
  // Only the file names of `#line` can be other than ASCII.
  program.stats.codeBytes = options.lineDirectives
    ? new TextEncoder().encode(program.code).length
    : program.code.length;
  if (stage === "compute") {
    program.workgroupSize = entry.modes.workgroupSize;
    program.workgroupSizeConstants = entry.modes.workgroupSizeConstants;
  }
  return program;
}

function bodyOptionsOf(options: MslOptions, sourceMap: boolean): BodyOptions {
  const ios = options.platform === "ios";
  return {
    version: versionNumber(options),
    ios,
    lineDirectives: options.lineDirectives,
    sourceMap,
    specialization: options.specialization,
    emulateSubgroups: options.emulateSubgroups,
    quadSubgroups: ios && !options.iosSimdgroupFunctions,
  };
}

/** Some variables count even if the body never names them: the next stage may read an output. */
function declareListed(entry: Entry, { interfaceStart, interfaceEnd }: EntryPoint): void {
  const { cx } = entry;
  for (let word = interfaceStart; word < interfaceEnd; word++) {
    const id = cx.words[word];
    const at = cx.module.definitions[id];
    if (cx.opcodeOf(id) !== Op.Variable || cx.words[at + 3] !== StorageClass.Output) continue;
    const isVarying = entry.stage === "vertex" && !cx.declarations.has(id, Decoration.BuiltIn);
    if (isVarying || cx.words[at] >>> 16 > 4) cx.value(id);
  }
  if (entry.modes.perSample) attributeOf(entry, BuiltIn.SampleId);
}

/** SDL numbers every resource that a stage declares, and a host may want whole argument buffers. */
function declareUnused(entry: Entry): void {
  const { cx, options } = entry;
  const { words, firstFunction } = cx.module;
  for (let at = HEADER_WORDS; at < firstFunction; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) !== Op.Variable) continue;
    const set = cx.declarations.parameter(words[at + 2], Decoration.DescriptorSet);
    if (set === undefined) continue;
    if (options.bindings === "sdl" ? sdlSets(entry.stage).includes(set) : isArgumentBuffer(entry, set))
      cx.value(words[at + 2]);
  }
}

/** Push constants come last. Of buffers that share a binding, a writable one comes first. */
function byBinding({ record: a }: Resource, { record: b }: Resource): number {
  return (
    (a.set ?? 2 ** 32) - (b.set ?? 2 ** 32) ||
    (a.binding ?? 0) - (b.binding ?? 0) ||
    Number(b.writable) - Number(a.writable)
  );
}

function sourceOf(entry: Entry, resources: ArgumentText, body: string): string {
  const { cx, inputs, outputs, stage } = entry;
  const parameters = [...resources.parameters, ...entry.builtInParameters];
  if (inputs.members !== "") parameters.unshift(`${inputs.structName} ${inputs.name} [[stage_in]]`);
  const hasOutputs = outputs.members !== "";
  const early = stage === "fragment" && entry.modes.earlyFragmentTests ? "[[early_fragment_tests]] " : "";
  const list = parameters.length > 1 ? `\n    ${parameters.join(",\n    ")}` : parameters.join("");
  let text =
    PRELUDE + cx.helpers + cx.globals + resources.structs + inputs.declaration + outputs.declaration + cx.functions;
  text += `${early}${stage === "compute" ? "kernel" : stage} ${hasOutputs ? outputs.structName : "void"} ${entry.name}(${list})\n{\n`;
  if (hasOutputs) text += `    ${outputs.structName} ${outputs.name} = {};\n`;
  text += resources.prologue + entry.prologue + cx.entryLocals + body + entry.epilogue;
  return hasOutputs ? `${text}    return ${outputs.name};\n}\n` : `${text}}\n`;
}

function atomicImagesOf({ cx, resources, stage, options }: Entry): MslAtomicImage[] {
  const images: MslAtomicImage[] = [];
  for (const { record, atomic, at } of resources) {
    if (!atomic) continue;
    const { name, set = 0, binding = 0, count, argumentBuffer, texture = 0, buffer = 0 } = record;
    const alignment = alignmentOf(options);
    if (cx.functionConstants.some(({ id }) => id === alignment.alignmentConstant)) {
      cx.seek(at);
      const message = `function constant ${alignment.alignmentConstant} is both the shader's and the row alignment of ${name}`;
      cx.fail("binding/conflict", message, "Set linearTextureAlignmentConstant.");
    }
    images.push({ name, stage, set, binding, count, ...atomic, argumentBuffer, texture, buffer, ...alignment });
  }
  return images;
}
