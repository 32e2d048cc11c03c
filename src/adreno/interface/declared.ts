// `.interface.json`. A SPIR-V entry point is described in Metal's terms, by what its code uses.
import type { ShaderInterface } from "../../lane/shader.ts";
import type { MetalFunction, MetalInput } from "../../pipeline/metal-function.ts";
import type { InterfaceInput, InterfaceOutput, InterfaceRecord, Ir3Input, Ir3Output, Ir3Record } from "../program.ts";
import type { Bindings } from "./bindings.ts";
import type { SlottedBuffer } from "./buffer-slots.ts";
import { attributeLocation, ResultSlot, SystemSlot, VaryingSlot } from "./slots.ts";
import type { Varyings } from "./varyings.ts";

const STATIC_SPAN = "type-and-static-access-span";
/** Of a uniform block's widest members. */
const BLOCK_ALIGNMENT = 16;

const SAME_IN_METAL = [
  "identity",
  "interpolation",
  "sampling",
  "location",
  "name",
  "set",
  "binding",
  "access",
  "offset",
  "optional",
] as const;

const SYSTEM_KINDS = new Map<number, string>([
  [SystemSlot.VertexId, "air.vertex_id"],
  [SystemSlot.InstanceId, "air.instance_id"],
  [SystemSlot.FragCoord, "air.position"],
  [SystemSlot.FrontFace, "air.front_facing"],
  [SystemSlot.SampleId, "air.sample_id"],
  [SystemSlot.SampleMaskIn, "air.sample_mask_in"],
  [SystemSlot.LocalInvocationId, "air.thread_position_in_threadgroup"],
  [SystemSlot.WorkgroupId, "air.threadgroup_position_in_grid"],
]);

const VARYING_KINDS = new Map<number, string>([
  [VaryingSlot.Position, "air.position"],
  [VaryingSlot.PointSize, "air.point_size"],
  [VaryingSlot.ClipDistance, "air.clip_distance"],
  [VaryingSlot.ClipDistance + 1, "air.clip_distance"],
  [VaryingSlot.CullDistance, "cull_distance"],
  [VaryingSlot.CullDistance + 1, "cull_distance"],
  [VaryingSlot.PrimitiveId, "air.primitive_id"],
  [VaryingSlot.Layer, "air.render_target_array_index"],
  [VaryingSlot.Viewport, "air.viewport_array_index"],
  [VaryingSlot.PointCoord, "air.point_coord"],
]);

const RESULT_KINDS = new Map<number, string>([
  [ResultSlot.Depth, "air.depth"],
  [ResultSlot.Stencil, "air.stencil"],
  [ResultSlot.SampleMask, "air.sample_mask"],
]);

function recordOf(
  { entry, stage }: ShaderInterface,
  inputs: InterfaceInput[],
  outputs: InterfaceOutput[],
): InterfaceRecord {
  return { format_version: 1, function: entry, stage, runtime_resource_layout_qualified: false, inputs, outputs };
}

function plainInput(argument: number, kind: string, index: number, components: number): InterfaceInput {
  return { argument, kind, unused: false, index, components, minimum_bytes: 0, bound_source: "", minimum_alignment: 0 };
}

export function describeMetal(shader: ShaderInterface, metal: MetalFunction): InterfaceRecord {
  const outputs = metal.outputs
    .toSorted((a, b) => +(b.kind === "air.position") - +(a.kind === "air.position"))
    .map(({ components, identity, location, target, blendIndex }, slot): InterfaceOutput => {
      const output = { slot, components, identity };
      if (target !== undefined) return { ...output, target, blend_index: blendIndex ?? 0 };
      return location === undefined ? output : { ...output, location };
    });
  return { ...recordOf(shader, metal.inputs.map(metalInput), outputs), samplers: metal.samplers };
}

function metalInput(given: MetalInput): InterfaceInput {
  const input = plainInput(given.argument, given.kind, given.index, given.components);
  input.unused = given.unused;
  input.minimum_bytes = given.minimumBytes ?? 0;
  input.bound_source = given.boundSource ?? "";
  input.minimum_alignment = given.minimumAlignment ?? 0;
  for (const key of SAME_IN_METAL) if (given[key] !== undefined) Object.assign(input, { [key]: given[key] });
  if (given.addressSpace !== undefined) input.address_space = given.addressSpace;
  return input;
}

export function describeSpirv(
  shader: ShaderInterface,
  ir3: Ir3Record,
  bindings: Bindings,
  varyings: Varyings,
): InterfaceRecord {
  const inputs = bindings.buffers.map(bufferInput);
  let declared = 0;
  for (const { slot, system_value, component_mask } of ir3.inputs) {
    const components = widthOf({ component_mask });
    const builtIn = (system_value ? SYSTEM_KINDS : shader.stage === "fragment" ? VARYING_KINDS : undefined)?.get(slot);
    if (builtIn) inputs.push(plainInput(inputs.length, builtIn, 0, components));
    if (builtIn || system_value) continue;
    const input =
      shader.stage === "vertex"
        ? plainInput(inputs.length, "air.vertex_input", attributeLocation(slot), components)
        : plainInput(inputs.length, "air.fragment_input", declared++, components);
    if (shader.stage === "fragment") {
      input.identity = identityOf(slot);
      [input.interpolation, input.sampling] = varyings.modeOf(slot);
    }
    inputs.push(input);
  }
  return recordOf(shader, inputs, ir3.outputs.map(shader.stage === "vertex" ? varyingOutput : resultOutput));
}

function bufferInput({ record }: SlottedBuffer): InterfaceInput {
  const input = plainInput(record.slot, "air.buffer", record.slot, 0);
  input.minimum_bytes = record.minimum_bytes;
  input.bound_source = STATIC_SPAN;
  input.minimum_alignment = BLOCK_ALIGNMENT;
  input.access = "read";
  if (record.kind !== "buffer") input.name = record.kind;
  else [input.set, input.binding] = [record.set, record.binding];
  return input;
}

function widthOf({ component_mask }: Pick<Ir3Input, "component_mask">): number {
  return 32 - Math.clz32(component_mask);
}

function identityOf(slot: number): string {
  return VARYING_KINDS.get(slot) ?? `generated(location${slot - VaryingSlot.FirstLocation})`;
}

function varyingOutput(output: Ir3Output, slot: number): InterfaceOutput {
  return { slot, components: widthOf(output), identity: identityOf(output.slot) };
}

function resultOutput(output: Ir3Output, slot: number): InterfaceOutput {
  const components = widthOf(output);
  const identity = RESULT_KINDS.get(output.slot);
  if (identity) return { slot, components, identity };
  const isSecond = output.slot === ResultSlot.SecondBlendSource;
  const target = isSecond ? 0 : output.slot - ResultSlot.FirstColor;
  return { slot, components, identity: "air.render_target", target, blend_index: +isSecond };
}
