import { NONE, type Value } from "../ir/code.ts";
import { LaneOp, Slot, SystemValue, Type } from "../lane/ops.ts";
import type { Stage } from "../pipeline/state.ts";
import { BuiltIn } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { Lowering } from "./context.ts";
import { complement } from "./integers.ts";
import type { InterfacePart } from "./interface.ts";
import { laneId } from "./lanes.ts";
import { widen } from "./numbers.ts";

/** The built-ins that pass between stages or leave a fragment shader: their slot, and how many words they may have. */
const SLOTS = new Map<BuiltIn, [Slot, number]>([
  [BuiltIn.Position, [Slot.Position, 4]],
  [BuiltIn.PointSize, [Slot.PointSize, 1]],
  [BuiltIn.Layer, [Slot.Layer, 1]],
  [BuiltIn.ViewportIndex, [Slot.ViewportIndex, 1]],
  [BuiltIn.ClipDistance, [Slot.ClipDistance, 8]],
  [BuiltIn.CullDistance, [Slot.CullDistance, 8]],
  [BuiltIn.PointCoord, [Slot.PointCoord, 2]],
  [BuiltIn.PrimitiveId, [Slot.PrimitiveId, 1]],
  [BuiltIn.FragDepth, [Slot.Depth, 1]],
  [BuiltIn.FragStencilRefEXT, [Slot.Stencil, 1]],
  [BuiltIn.SampleMask, [Slot.SampleMask, 1]],
]);

function slotWithin(cx: Lowering, part: InterfacePart, first: Slot, last: Slot): Slot | undefined {
  const found = SLOTS.get(part.builtIn);
  if (!found || found[0] < first || found[0] > last) return undefined;
  if (part.word >= found[1] || part.scalar.width !== 32) wrongShape(cx, part);
  return found[0];
}

/** The slot of a built-in that reaches a fragment shader as a varying does. */
export function varyingSlotOf(cx: Lowering, part: InterfacePart): Slot | undefined {
  return slotWithin(cx, part, Slot.Layer, Slot.PrimitiveId);
}

export function outputSlotOf(cx: Lowering, part: InterfacePart): Slot {
  const slot =
    cx.shader.stage === "vertex"
      ? slotWithin(cx, part, Slot.Position, Slot.CullDistance)
      : slotWithin(cx, part, Slot.Depth, Slot.SampleMask);
  return slot ?? unsupported(cx, part);
}

/** The built-ins that are system values as they stand: their stage, the first value, and how many there are. */
const DIRECT = new Map<BuiltIn, [Stage, SystemValue, number]>([
  [BuiltIn.VertexIndex, ["vertex", SystemValue.VertexIndex, 1]],
  [BuiltIn.InstanceIndex, ["vertex", SystemValue.InstanceIndex, 1]],
  [BuiltIn.BaseVertex, ["vertex", SystemValue.BaseVertex, 1]],
  [BuiltIn.BaseInstance, ["vertex", SystemValue.BaseInstance, 1]],
  [BuiltIn.DrawIndex, ["vertex", SystemValue.DrawIndex, 1]],
  [BuiltIn.FragCoord, ["fragment", SystemValue.FragCoordX, 4]],
  [BuiltIn.WorkgroupId, ["compute", SystemValue.GroupIdX, 3]],
  [BuiltIn.NumWorkgroups, ["compute", SystemValue.GroupCountX, 3]],
]);

export function readBuiltIn(cx: Lowering, part: InterfacePart): Value {
  const { stage } = cx.shader;
  if (cx.hasOpenGlCoordinates && (part.builtIn === BuiltIn.FragCoord || part.builtIn === BuiltIn.SamplePosition)) {
    const message = "the shader asks for OpenGL's pixel coordinates, and only Vulkan's are supported";
    cx.fail("unsupported/execution-mode", message, "Compile it for Vulkan.");
  }
  const direct = DIRECT.get(part.builtIn);
  let value: Value;
  if (direct?.[0] === stage) value = part.word < direct[2] ? cx.b.system(direct[1] + part.word) : wrongShape(cx, part);
  else if (stage === "compute") value = computeBuiltIn(cx, part) || subgroupBuiltIn(cx, part);
  else value = graphicsBuiltIn(cx, part) || subgroupBuiltIn(cx, part);
  if (value === NONE) unsupported(cx, part);
  const isMask = part.builtIn >= BuiltIn.SubgroupEqMask && part.builtIn <= BuiltIn.SubgroupLtMask;
  const width = cx.b.code.type(value) === Type.Bool ? 1 : 32;
  if (part.scalar.width !== width && !(isMask && part.scalar.width === 64)) wrongShape(cx, part);
  return value;
}

function graphicsBuiltIn(cx: Lowering, { builtIn, word }: InterfacePart): Value {
  const { b, shader } = cx;
  if (builtIn === BuiltIn.ViewIndex) {
    shader.readsViewIndex = true;
    return b.system(SystemValue.ViewIndex);
  }
  if (shader.stage !== "fragment") return NONE;
  switch (builtIn) {
    case BuiltIn.FrontFacing:
      return b.system(SystemValue.FrontFacing, Type.Bool);
    case BuiltIn.HelperInvocation:
      return b.row(LaneOp.IsHelper, Type.Bool);
    case BuiltIn.SampleId:
      return b.system(SystemValue.SampleId);
    case BuiltIn.SamplePosition:
      return word < 2 ? b.unary(LaneOp.FFract, b.system(SystemValue.FragCoordX + word)) : NONE;
    case BuiltIn.SampleMask: {
      if (word > 0) return b.constant(0);
      const coverage = b.system(SystemValue.SampleCoverage);
      if (!shader.perSample) return coverage;
      return b.binary(LaneOp.And, coverage, b.binary(LaneOp.Shl, b.constant(1), b.system(SystemValue.SampleId)));
    }
    default:
      return NONE;
  }
}

function computeBuiltIn(cx: Lowering, { builtIn, word }: InterfacePart): Value {
  const { b } = cx;
  const size = cx.shader.workgroupSize;
  const subgroups = Math.ceil((size[0] * size[1] * size[2]) / b.can.subgroupSize);
  if (word > 2) return NONE;
  switch (builtIn) {
    case BuiltIn.LocalInvocationId:
      return localId(cx, word);
    case BuiltIn.GlobalInvocationId: {
      const first = b.withConstant(LaneOp.IMul, b.system(SystemValue.GroupIdX + word), size[word]);
      return b.binary(LaneOp.IAdd, first, localId(cx, word));
    }
    case BuiltIn.LocalInvocationIndex:
      return linearIndex(cx, (axis) => localId(cx, axis));
    case BuiltIn.WorkgroupSize:
      return b.constant(size[word]);
    case BuiltIn.NumSubgroups:
      return b.constant(subgroups);
    case BuiltIn.SubgroupId:
      return subgroups === 1 ? b.constant(0) : b.system(SystemValue.SubgroupId);
    default:
      return NONE;
  }
}

function launchedId(cx: Lowering, axis: number): Value {
  return cx.shader.workgroupSize[axis] === 1 ? cx.b.constant(0) : cx.b.system(SystemValue.LocalIdX + axis);
}

function linearIndex(cx: Lowering, id: (axis: number) => Value): Value {
  const { b } = cx;
  const [width, height] = cx.shader.workgroupSize;
  const row = b.binary(LaneOp.IAdd, b.withConstant(LaneOp.IMul, id(2), height), id(1));
  return b.binary(LaneOp.IAdd, b.withConstant(LaneOp.IMul, row, width), id(0));
}

/** The invocation's place in the order of launch. */
export function localIndex(cx: Lowering): Value {
  return linearIndex(cx, (axis) => launchedId(cx, axis));
}

function localId(cx: Lowering, axis: number): Value {
  const { b } = cx;
  if (!cx.quadsAreSquare || axis === 2) return launchedId(cx, axis);
  const width = cx.shader.workgroupSize[0];
  const index = b.binary(LaneOp.IAdd, b.withConstant(LaneOp.IMul, launchedId(cx, 1), width), launchedId(cx, 0));
  const quad = b.withConstant(axis === 0 ? LaneOp.URem : LaneOp.UDiv, b.withConstant(LaneOp.UShr, index, 2), width / 2);
  const corner = b.withConstant(LaneOp.And, b.withConstant(LaneOp.UShr, index, axis), 1);
  return b.binary(LaneOp.Or, b.withConstant(LaneOp.Shl, quad, 1), corner);
}

function subgroupBuiltIn(cx: Lowering, { builtIn, word }: InterfacePart): Value {
  const { b } = cx;
  if (builtIn === BuiltIn.DeviceIndex) return b.constant(0);
  if (builtIn === BuiltIn.SubgroupSize) return b.constant(b.can.subgroupSize);
  if (builtIn === BuiltIn.SubgroupLocalInvocationId) return laneId(b);
  if (builtIn < BuiltIn.SubgroupEqMask || builtIn > BuiltIn.SubgroupLtMask) return NONE;
  if (word * 32 >= b.can.subgroupSize) return b.constant(0);
  const isStrict = builtIn === BuiltIn.SubgroupGtMask || builtIn === BuiltIn.SubgroupLeMask;
  const seed = builtIn === BuiltIn.SubgroupEqMask ? 1 : isStrict ? -2 : -1;
  const above = b.binary(LaneOp.Shl, widen(b, b.constant(seed), true), laneId(b));
  return b.extract(builtIn >= BuiltIn.SubgroupLeMask ? complement(b, above) : above, word);
}

function wrongShape(cx: Lowering, { builtIn }: InterfacePart): never {
  return cx.fail("invalid/type", `the built-in ${enumerantName("BuiltIn", builtIn)} has the wrong type`);
}

function unsupported(cx: Lowering, { builtIn }: InterfacePart): never {
  const name = enumerantName("BuiltIn", builtIn);
  if (/ShadingRate|FragSize|FragmentSize|InvocationCount|PerPixel/.test(name)) cx.lacksHardware("shading rates");
  if (/FullyCovered/.test(name)) cx.lacksHardware("conservative rasterization");
  return cx.fail("unsupported/built-in", `the built-in ${name} is not supported in a ${cx.shader.stage} shader`);
}
