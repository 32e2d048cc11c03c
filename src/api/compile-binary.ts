/** The targets whose code is bytes. */
import { ShaderError } from "../base/errors.ts";
import type { Source } from "../lower/source.ts";
import { stageOf } from "../pipeline/stage.ts";
import { encodeModule } from "../spirv/module.ts";
import type { CompileOptions } from "./compile-options.ts";
import type { Machine, MachineCode } from "./machines/machine.ts";
import {
  checkInlinedSize,
  chooseSources,
  compileEach,
  type Modules,
  quotedNames,
  type Stages,
  stageName,
  withMetal,
} from "./sources.ts";

/** For the `spirv` target: the whole module that holds the entry point, little-endian. */
export interface SpirvStage {
  stage: string;
  entry: string;
  target: "spirv";
  code: Uint8Array;
  stats: { codeBytes: number };
}

export type BinaryStage = SpirvStage | MachineCode;

/** The options have been checked. */
export function compileBinary(modules: Modules, options: CompileOptions, machine: Machine): Stages<BinaryStage> {
  const { sources, errors } = chooseSources(modules, options);
  if (options.target === "spirv") return compileEach(sources.flat(), spirvStage, errors);
  if (!Array.isArray(modules)) {
    checkInlinedSize(sources[0]);
    return compileEach(sources[0], (source) => machine.compileAlone(source, options), errors);
  }
  const sourceOf = ({ stage, entry }: BinaryStage): Source | undefined =>
    sources.flat().find((source) => source.entry.name === entry && stageName(source.entry) === stage);
  return {
    stages: compilePipeline(sources, options, machine).map((stage) => withMetal(stage, sourceOf(stage))),
    errors,
  };
}

function spirvStage({ declarations, entry }: Source): SpirvStage {
  const code = encodeModule(declarations.module);
  return { stage: stageName(entry), entry: entry.name, target: "spirv", code, stats: { codeBytes: code.length } };
}

/** Where several modules have a stage, the first gives the vertex shader and the last the fragment shader. */
function compilePipeline(modules: readonly Source[][], options: CompileOptions, machine: Machine): MachineCode[] {
  const refuse = (message: string, hint?: string): never => {
    throw new ShaderError({ code: "link/stages", message, hint });
  };
  if (modules.length === 1 && modules[0].length === 1) return [machine.compileAlone(modules[0][0], options)];
  const only = (stage: string, order: readonly Source[][]): Source | undefined => {
    const found = order
      .map((sources) => sources.filter(({ entry }) => stageOf(entry) === stage))
      .find((list) => list.length > 0);
    if (found && found.length > 1)
      refuse(`there are several ${stage} shaders to link: ${quotedNames(found)}`, "Pick one by its entry name.");
    return found?.[0];
  };
  const vertex = only("vertex", modules);
  const fragment = only("fragment", modules.toReversed());
  if (vertex && fragment && modules.every((sources) => sources.includes(vertex) || sources.includes(fragment))) {
    return machine.compileLinked(vertex, fragment, options);
  }
  const stages = modules.flat().map(({ entry }) => stageName(entry));
  return refuse(
    `a pipeline is a vertex and a fragment shader, or one compute shader, but these are: ${stages.join(", ")}`,
  );
}
