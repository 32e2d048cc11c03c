// An entry point: its parameters from SPIR-V's inputs and descriptors, its body, and its result into outputs.
import { ShaderError } from "../base/errors.ts";
import type { MetalFunction, MetalInput } from "../pipeline/metal-function.ts";
import type { Stage } from "../pipeline/state.ts";
import { ExecutionMode, ExecutionModel, Op } from "../spirv/enums.generated.ts";
import { Buffers } from "./entry/buffers.ts";
import { builtInInput, declareWorkgroupSize } from "./entry/built-ins.ts";
import { declareFunctionConstants } from "./entry/constants.ts";
import { EntryContext, type TranslationOptions } from "./entry/context.ts";
import { type Declaration, type Entry, hasAttribute, inputsOf, outputsOf } from "./entry/metadata.ts";
import { writeOutputs } from "./entry/outputs.ts";
import { opaqueArgument } from "./entry/resources.ts";
import { StageInputs } from "./entry/stage-inputs.ts";
import { intrinsic } from "./intrinsics/intrinsic.ts";
import type { LibraryWork } from "./lift/context.ts";
import { liftEntryPoint } from "./lift/lift.ts";
import type { Call, Lifter } from "./lift/lifter.ts";
import type { Value } from "./lift/values.ts";

export interface Translation {
  code: Uint8Array;
  metal: MetalFunction;
}

const STAGES: Record<string, [Stage, ExecutionModel] | undefined> = {
  vertex: ["vertex", ExecutionModel.Vertex],
  fragment: ["fragment", ExecutionModel.Fragment],
  kernel: ["compute", ExecutionModel.GLCompute],
};

function unsupportedStage(kind: string): never {
  const message = `${kind} functions are not supported, only vertex, fragment and kernel functions`;
  throw new ShaderError({ code: "unsupported/stage", message });
}

export function translateEntry(entry: Entry, options: TranslationOptions, work: LibraryWork): Translation {
  const [stage, model] = STAGES[entry.kind] ?? unsupportedStage(entry.kind);
  if (hasAttribute(entry, "air.patch")) unsupportedStage("post-tessellation vertex");
  const { name } = entry.fn;
  const metal: MetalFunction = { name, stage, inputs: [], outputs: [], constants: [], samplers: [], assumed: [] };
  let cx: EntryContext;
  const intrinsics = (_: Lifter, call: Call): Value | undefined => intrinsic(cx, call);
  const code = liftEntryPoint(entry.module, { name, model, intrinsics, work }, (lifter) => {
    cx = new EntryContext(lifter, metal, options);
    writeEntry(cx, entry);
  });
  return { code, metal };
}

function writeEntry(cx: EntryContext, entry: Entry): void {
  const { lifter, record } = cx;
  if (record.stage === "compute") declareWorkgroupSize(cx);
  if (record.stage === "fragment") {
    lifter.editor.declare(Op.ExecutionMode, [lifter.entry, ExecutionMode.OriginUpperLeft]);
    if (hasAttribute(entry, "early_fragment_tests"))
      lifter.editor.declare(Op.ExecutionMode, [lifter.entry, ExecutionMode.EarlyFragmentTests]);
  }
  declareFunctionConstants(cx);
  lifter.runConstructors();
  const declarations = inputsOf(entry);
  const buffers = new Buffers(cx, declarations, entry.fn);
  const stageInputs = new StageInputs(cx);
  const args = declarations.map((declaration, position): Value => {
    const parameter = entry.fn.parameters[position];
    const input = describeInput(cx, declaration, position);
    if (declaration.has("air.raster_order_group") && record.stage === "fragment" && !input.unused)
      lifter.fail("unsupported/argument", `${declaration.label} is in a raster order group, which is not supported`);
    switch (declaration.kind) {
      case "air.buffer":
      case "air.indirect_buffer":
        return buffers.argument(declaration, input, parameter);
      case "air.texture":
      case "air.sampler":
        return opaqueArgument(cx, declaration, input, parameter.type);
      case "air.vertex_input":
      case "air.fragment_input":
      case "air.render_target":
        return stageInputs.argument(declaration, input, parameter.type);
      default:
        return builtInInput(cx, declaration, input, parameter.type);
    }
  });
  writeOutputs(cx, outputsOf(entry), lifter.call(entry.fn, args));
  buffers.finish();
}

function describeInput({ record }: EntryContext, declaration: Declaration, argument: number): MetalInput {
  const { kind, name, typeName, predicate } = declaration;
  const unused = declaration.has("air.arg_unused");
  const input: MetalInput = { argument, kind, name, type: typeName, unused, index: 0, components: 0 };
  if (predicate) input.optional = true;
  record.inputs.push(input);
  return input;
}
