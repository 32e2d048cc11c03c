import type { Value } from "../ir/code.ts";
import { LaneOp, SystemValue, Type } from "../lane/ops.ts";
import { SAMPLE_LOCATIONS } from "../pipeline/sample-locations.ts";
import { Trait } from "../spirv/decorated.ts";
import { BuiltIn, Glsl } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { readBuiltIn, varyingSlotOf } from "./built-ins.ts";
import type { Lowering } from "./context.ts";
import type { InterfacePart } from "./interface.ts";
import { laneId } from "./lanes.ts";
import { singlesAt, truncate, wordsAt } from "./numbers.ts";
import { type Pointer, pointerOf, Target, type Variable } from "./pointer.ts";
import { derivative } from "./quads.ts";
import { selectParts } from "./slots.ts";
import { sameShape } from "./types.ts";

const PER_VERTEX_INPUTS = "per-vertex fragment inputs and barycentric coordinates";

/** Where in the pixel to interpolate: as the input says, at the centroid, or at an offset from the centre. */
type Position = undefined | "centroid" | readonly Value[];

export function readInput(cx: Lowering, pointer: Pointer, index: number, position?: Position): Value {
  const { b } = cx;
  const part = (pointer.variable as Variable).interface[index];
  const { builtIn, scalar } = part;
  const isFragment = cx.shader.stage === "fragment";
  if (isFragment && (builtIn === BuiltIn.BaryCoordKHR || builtIn === BuiltIn.BaryCoordNoPerspKHR))
    return readBaryCoord(cx, part, position);
  const slot = builtIn < 0 ? 0 : isFragment ? varyingSlotOf(cx, part) : undefined;
  if (slot === undefined) return readBuiltIn(cx, part);
  if (cx.shader.stage === "compute") cx.invalid("a compute shader has built-in inputs only");
  const word = slot * 4 + part.word;
  const value = isFragment ? readVarying(cx, part, word, position) : readAttribute(cx, word);
  return scalar.kind === Kind.Float && scalar.width === 16
    ? b.unary(LaneOp.FloatToHalf, value)
    : truncate(b, value, scalar.width);
}

function readAttribute({ b, options, shader }: Lowering, word: number): Value {
  return options.machineInterface?.readAttribute(b, shader, word) ?? b.pure(LaneOp.Attribute, Type.Word, word, 0);
}

function readVarying(
  cx: Lowering,
  { builtIn, scalar, traits, vertex }: InterfacePart,
  word: number,
  position: Position,
): Value {
  const { b } = cx;
  if (traits & Trait.Unsupported || (vertex >= 0 && builtIn >= 0)) {
    cx.fail("unsupported/input", "per-primitive inputs, per-vertex built-ins and ExplicitInterpAMD are not supported");
  }
  if (vertex >= 0 && !b.can.perVertexInputs) cx.lacksHardware(PER_VERTEX_INPUTS);
  const { machineInterface } = cx.options;
  const fixed = machineInterface?.fixedVarying?.(word);
  if (fixed !== undefined) return b.constant(fixed);
  const read = machineInterface?.equalVarying?.(word) ?? word;
  if (vertex >= 0 || traits & Trait.Flat || scalar.kind !== Kind.Float || scalar.width === 64) {
    return b.pure(LaneOp.FlatInput, Type.Word, read, vertex + 1);
  }
  const [i, j] = barycentrics(cx, traits, position);
  return b.pure(LaneOp.Interpolate, Type.Word, read, 0, i, j);
}

function barycentrics(cx: Lowering, traits: number, position: Position): Value[] {
  let first = SystemValue.PerspectiveCenterI;
  if (position === "centroid" || (!position && traits & Trait.Centroid)) first = SystemValue.PerspectiveCentroidI;
  else if (!position && traits & Trait.Sample) first = SystemValue.PerspectiveSampleI;
  if (traits & Trait.NoPerspective) first += SystemValue.LinearSampleI - SystemValue.PerspectiveSampleI;
  const given = [cx.b.system(first), cx.b.system(first + 1)];
  return typeof position === "object" ? given.map((value) => moved(cx, value, position)) : given;
}

/** The weight of one of the primitive's vertices. A rasterizer may have turned a triangle, to start at any corner. */
function readBaryCoord(cx: Lowering, { builtIn, scalar, traits, word }: InterfacePart, position: Position): Value {
  const { b } = cx;
  if (!b.can.perVertexInputs) cx.lacksHardware(PER_VERTEX_INPUTS);
  if (word > 2 || scalar.kind !== Kind.Float || scalar.width !== 32)
    cx.invalid("barycentric coordinates are three floats");
  const { primitives = "triangles" } = cx.options;
  cx.shader.dependsOnPrimitives = true;
  if (primitives === "points") return b.float(+(word === 0));
  const linear = builtIn === BuiltIn.BaryCoordNoPerspKHR ? Trait.NoPerspective : 0;
  const [i, j] = barycentrics(cx, (traits & ~Trait.NoPerspective) | linear, position);
  const sum = b.fadd(i, j);
  const weights = [b.fsub(b.float(1), sum), ...(primitives === "lines" ? [sum, b.float(0)] : [i, j])];
  if (primitives === "lines") return weights[word];
  const field = b.withConstant(LaneOp.And, b.withConstant(LaneOp.UShr, laneId(b), 1), ~1);
  const corner = b.ternary(LaneOp.UExtract, b.system(SystemValue.FirstCorners), field, b.constant(2));
  return [1, 2].reduce(
    (weight, turns) => b.select(b.withConstant(LaneOp.IEq, corner, turns), weights[(word + turns) % 3], weight),
    weights[word],
  );
}

/** Interpolating at an offset is allowed where the rest of the quad is off, so its derivatives are taken at the start. */
export function takeBarycentricSlopes({ b, slopes }: Lowering): void {
  for (const first of [SystemValue.PerspectiveCenterI, SystemValue.LinearCenterI]) {
    for (const barycentric of [b.system(first), b.system(first + 1)]) {
      slopes.set(barycentric, [derivative(b, barycentric, false, true), derivative(b, barycentric, true, true)]);
    }
  }
}

function moved(cx: Lowering, barycentric: Value, [x, y]: readonly Value[]): Value {
  const { b } = cx;
  const [across, down] = cx.slopes.get(barycentric) ?? cx.invalid("this needs the InterpolationFunction capability");
  return b.fadd(b.fadd(barycentric, b.fmul(across, x)), b.fmul(down, y));
}

/** InterpolateAtCentroid, InterpolateAtSample and InterpolateAtOffset. */
export function lowerInterpolation(cx: Lowering, instruction: Glsl): void {
  const pointer = pointerOf(cx, cx.pointerAt(5));
  if (pointer.target !== Target.Input || cx.shader.stage !== "fragment") {
    cx.invalid("only an input variable of a fragment shader can be interpolated");
  }
  if (!sameShape(pointer.type, cx.resultType)) cx.wrongResultType();
  let position: Position = "centroid";
  if (instruction === Glsl.InterpolateAtOffset) position = singlesAt(cx, 6, 2);
  if (instruction === Glsl.InterpolateAtSample) position = sampleOffset(cx, wordsAt(cx, 6, 1)[0]);
  cx.define(selectParts(cx, pointer, (part) => readInput(cx, pointer, part, position)));
}

function sampleOffset(cx: Lowering, sample: Value): Value[] {
  const { b } = cx;
  const samples = cx.options.samples ?? 1;
  cx.shader.dependsOnSampleCount = true;
  return [0, 1].map((axis) => {
    const offset = (n: number): Value =>
      b.float(Number.parseInt(SAMPLE_LOCATIONS[samples][2 * n + axis], 16) / 16 - 0.5);
    let chosen = offset(0);
    for (let n = 1; n < samples; n++) chosen = b.select(b.withConstant(LaneOp.IEq, sample, n), offset(n), chosen);
    return chosen;
  });
}
