// The built-in arguments of Metal.
import type { MetalInput } from "../../pipeline/metal-function.ts";
import type { Stage } from "../../pipeline/state.ts";
import { BuiltIn, Capability, Decoration, ExecutionMode, Op } from "../../spirv/enums.generated.ts";
import { FLOAT, I1, I32, type Type, vectorType } from "../bitcode/types.ts";
import { isNative, type Value } from "../lift/values.ts";
import { Num } from "../num.ts";
import { type EntryContext, FirstSpecId } from "./context.ts";
import { badMetadata, type Declaration } from "./metadata.ts";

const UINT3 = vectorType(I32, 3);

type Read = (cx: EntryContext, declaration?: Declaration) => Num;

function direct(builtIn: BuiltIn, type: Type, capability?: Capability): Read {
  return (cx) => {
    if (capability !== undefined) cx.need(capability);
    return cx.builtIn(builtIn, type);
  };
}

export const laneIndex: Read = direct(BuiltIn.SubgroupLocalInvocationId, I32, Capability.GroupNonUniform);
export const laneCount: Read = direct(BuiltIn.SubgroupSize, I32, Capability.GroupNonUniform);
export const fragmentPosition: Read = direct(BuiltIn.FragCoord, vectorType(FLOAT, 4));
const groupSize: Read = (cx) => cx.num(UINT3, cx.workgroupSize);
const groupCount = direct(BuiltIn.NumWorkgroups, UINT3);
const gridSize: Read = (cx) => groupCount(cx).mul(groupSize(cx));
const localIndex = direct(BuiltIn.LocalInvocationIndex, I32);
const simdgroupCount = direct(BuiltIn.NumSubgroups, I32, Capability.GroupNonUniform);
const quadgroupCount: Read = (cx) =>
  groupSize(cx)
    .lanes.reduce((product, size) => product.mul(size))
    .add(3)
    .shr(2);

const sampleMask: Read = (cx, declaration) => {
  const { b, editor } = cx.lifter;
  if (declaration?.has("air.post_depth_coverage")) {
    cx.need(Capability.SampleMaskPostDepthCoverage, "SPV_KHR_post_depth_coverage");
    editor.declare(Op.ExecutionMode, [cx.lifter.entry, ExecutionMode.PostDepthCoverage]);
  }
  const array = editor.types.type(Op.TypeArray, editor.types.u32, b.word(1));
  return cx.num(I32, b.load(b.chain(editor.types.u32, cx.builtInVariable(BuiltIn.SampleMask, array, true), b.word(0))));
};

const barycentric: Read = (cx, declaration) => {
  cx.need(Capability.FragmentBarycentricKHR, "SPV_KHR_fragment_shader_barycentric");
  const builtIn = declaration?.has("air.no_perspective") ? BuiltIn.BaryCoordNoPerspKHR : BuiltIn.BaryCoordKHR;
  return cx.builtIn(builtIn, vectorType(FLOAT, 3));
};

/** With no vertex amplification, there is one view. */
const amplification: Record<string, Read> = {
  amplification_id: (cx) => cx.constant(I32, 0),
  amplification_count: (cx) => cx.constant(I32, 1),
};

const ANY_STAGE: Record<string, Read> = {
  thread_index_in_simdgroup: laneIndex,
  thread_index_in_quadgroup: (cx) => laneIndex(cx).and(3),
  threads_per_simdgroup: laneCount,
  thread_execution_width: laneCount,
};

const BY_STAGE: Record<Stage, Record<string, Read>> = {
  vertex: {
    ...ANY_STAGE,
    ...amplification,
    vertex_id: direct(BuiltIn.VertexIndex, I32),
    instance_id: direct(BuiltIn.InstanceIndex, I32),
    base_vertex: direct(BuiltIn.BaseVertex, I32, Capability.DrawParameters),
    base_instance: direct(BuiltIn.BaseInstance, I32, Capability.DrawParameters),
  },
  fragment: {
    ...ANY_STAGE,
    ...amplification,
    position: fragmentPosition,
    front_facing: direct(BuiltIn.FrontFacing, I1),
    point_coord: direct(BuiltIn.PointCoord, vectorType(FLOAT, 2)),
    sample_id: direct(BuiltIn.SampleId, I32, Capability.SampleRateShading),
    sample_mask: sampleMask,
    sample_mask_in: sampleMask,
    primitive_id: direct(BuiltIn.PrimitiveId, I32, Capability.Geometry),
    render_target_array_index: direct(BuiltIn.Layer, I32, Capability.Geometry),
    viewport_array_index: direct(BuiltIn.ViewportIndex, I32, Capability.MultiViewport),
    barycentric_coord: barycentric,
  },
  // Every threadgroup is whole, so the sizes of this one and of the dispatch are the same.
  compute: {
    ...ANY_STAGE,
    thread_position_in_grid: direct(BuiltIn.GlobalInvocationId, UINT3),
    thread_position_in_threadgroup: direct(BuiltIn.LocalInvocationId, UINT3),
    threadgroup_position_in_grid: direct(BuiltIn.WorkgroupId, UINT3),
    thread_index_in_threadgroup: localIndex,
    threadgroups_per_grid: groupCount,
    threads_per_grid: gridSize,
    threads_per_threadgroup: groupSize,
    dispatch_threads_per_threadgroup: groupSize,
    simdgroup_index_in_threadgroup: direct(BuiltIn.SubgroupId, I32, Capability.GroupNonUniform),
    simdgroups_per_threadgroup: simdgroupCount,
    dispatch_simdgroups_per_threadgroup: simdgroupCount,
    quadgroup_index_in_threadgroup: (cx) => localIndex(cx).shr(2),
    quadgroups_per_threadgroup: quadgroupCount,
    dispatch_quadgroups_per_threadgroup: quadgroupCount,
  },
};

/** @param name Without its `air.`. */
export function builtInNamed({ record }: EntryContext, name: string): Read | undefined {
  const table = BY_STAGE[record.stage];
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function builtInInput(cx: EntryContext, declaration: Declaration, input: MetalInput, type: Type): Value {
  const { lifter } = cx;
  if (isNative(type)) input.components = type.lanes;
  // Asking for the sample's index makes the function run for each sample, used or not.
  if (input.unused && declaration.kind !== "air.sample_id") return lifter.zero(type);
  const read = builtInNamed(cx, declaration.kind.slice(4));
  if (!read) {
    const feature = /acceleration_structure|intersection/.test(declaration.kind)
      ? "ray tracing"
      : "an argument of this kind";
    return lifter.fail(
      "unsupported/argument",
      `${declaration.label}: ${feature} is not supported in a ${cx.record.stage} function`,
    );
  }
  const whole = read(cx, declaration);
  if (!isNative(type) || type.lanes > whole.type.lanes || type.scalar.kind !== whole.type.scalar.kind)
    badMetadata(`${declaration.label} has the wrong type`);
  const part = type.lanes === whole.type.lanes ? whole : Num.vector(whole.lanes.slice(0, type.lanes));
  return part.resize(type.scalar.bits).value;
}

export function declareWorkgroupSize(cx: EntryContext): void {
  const { editor, entry } = cx.lifter;
  const given = cx.options.workgroupSize;
  if (!given) cx.assume("workgroupSize");
  const sizes = [0, 1, 2].map((axis) => given?.[axis] ?? 1);
  const specIds = sizes.map((_, axis) => FirstSpecId.WorkgroupSize + axis);
  const ids = sizes.map((size, axis) => cx.specConstant(specIds[axis], Op.SpecConstant, editor.types.u32, size));
  cx.record.workgroupSizeSpecIds = specIds;
  cx.workgroupSize = editor.declareValue(Op.SpecConstantComposite, cx.lifter.typeId(UINT3), ids);
  editor.decorate(cx.workgroupSize, Decoration.BuiltIn, BuiltIn.WorkgroupSize);
  editor.declare(Op.ExecutionMode, [entry, ExecutionMode.LocalSize, ...sizes]);
}
