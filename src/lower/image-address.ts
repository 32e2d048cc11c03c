import { NONE, type Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { ImageDim, ImageFlag, LaneOp } from "../lane/ops.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import { Dim } from "../spirv/enums.generated.ts";
import type { ImageTraits } from "../spirv/types.ts";
import type { Lowering } from "./context.ts";

export interface SampleAddress {
  offset: readonly Value[] | undefined;
  bias: Value;
  compare: Value;
  /** All d/dx, then all d/dy. */
  gradients: readonly Value[];
  coordinates: readonly Value[];
  lod: Value;
  minLod: Value;
}

export function dimOf(cx: Lowering, { dim }: ImageTraits): ImageDim {
  if (dim === Dim.Rect || dim === Dim.SubpassData) return ImageDim.Plane;
  if (dim === Dim.Buffer) return ImageDim.Buffer;
  if (dim > Dim.Cube) cx.lacksHardware("tile images");
  return [ImageDim.Line, ImageDim.Plane, ImageDim.Volume, ImageDim.Cube][dim];
}

/** Returns the flags that say which parts are there, and the address. */
export function packAddress(b: LaneBuilder, address: SampleAddress): { flags: number; value: Value } {
  const words: Value[] = [];
  let flags = 0;
  const add = (flag: ImageFlag, value: Value): void => {
    if (value === NONE) return;
    flags |= flag;
    words.push(value);
  };
  if (address.offset) {
    const offset = b.can.plainAddresses ? address.offset : [packOffset(b, address.offset)];
    if (!offset.every((word) => b.holds(word, 0))) for (const word of offset) add(ImageFlag.Offset, word);
  }
  if (!isZero(b, address.bias)) add(ImageFlag.Bias, address.bias);
  add(ImageFlag.Compare, address.compare);
  for (const gradient of address.gradients) add(ImageFlag.Gradients, gradient);
  words.push(...address.coordinates);
  if (isZero(b, address.lod)) flags |= ImageFlag.LodZero;
  else add(ImageFlag.Lod, address.lod);
  add(ImageFlag.MinLod, address.minLod);
  return { flags, value: b.vec(words) };
}

function isZero(b: LaneBuilder, value: Value): boolean {
  return b.holds(value, 0) || b.holds(value, SIGN_BIT);
}

function packOffset(b: LaneBuilder, offset: readonly Value[]): Value {
  const fields = offset.map((value, axis) =>
    b.withConstant(LaneOp.Shl, b.withConstant(LaneOp.And, value, 63), 8 * axis),
  );
  return fields.reduce((packed, field) => b.binary(LaneOp.Or, packed, field));
}

/** Turns a direction, its gradients and a rounded layer into those on the face that it points at, if need be. */
export function projectCube(b: LaneBuilder, address: SampleAddress): void {
  if (b.can.plainAddresses) return;
  const [x, y, z, layer] = address.coordinates;
  const major = b.ternary(LaneOp.CubeMajor, x, y, z);
  const face = b.ternary(LaneOp.CubeFace, x, y, z);
  const scale = b.unary(LaneOp.FRcp, b.fabs(major));
  const onFace = [LaneOp.CubeS, LaneOp.CubeT].map((op) => b.fmul(b.ternary(op, x, y, z), scale));
  // The hardware clamps layer and face as one number, which would turn a negative layer into the wrong face.
  const slice = layer === undefined ? face : b.fadd(b.fmul(b.binary(LaneOp.FMax, layer, b.float(0)), b.float(8)), face);
  address.coordinates = [...onFace.map((value) => b.fadd(value, b.float(1.5))), slice];
  if (address.gradients.length === 0) return;

  const isZ = b.binary(LaneOp.FLe, b.float(4), face);
  const isX = b.binary(LaneOp.FLt, face, b.float(2));
  const isY = b.not(b.binary(LaneOp.Or, isX, isZ));
  const sign = b.select(b.binary(LaneOp.FLt, major, b.float(0)), b.float(-1), b.float(1));
  const project = ([dx, dy, dz]: readonly Value[]): Value[] => {
    const ds = b.select(isY, dx, b.fmul(sign, b.select(isX, b.fneg(dz), dx)));
    const dt = b.select(isY, b.fmul(sign, dz), b.fneg(dy));
    const growth = b.fmul(b.fmul(sign, b.select(isX, dx, b.select(isY, dy, dz))), b.float(2));
    return [ds, dt].map((d, i) => b.fmul(b.fsub(d, b.fmul(onFace[i], growth)), scale));
  };
  address.gradients = [...project(address.gradients.slice(0, 3)), ...project(address.gradients.slice(3))];
}
