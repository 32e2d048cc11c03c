import type { Value } from "../ir/code.ts";
import { LaneOp } from "../lane/ops.ts";
import { Glsl } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { repack } from "./conversions.ts";
import { numberAt, numberResult, signExtend, singlesAt, truncate } from "./numbers.ts";

/** Bits in each field of the normalized forms; negative where they are signed. */
const FIELDS = new Map<Glsl, number>([
  [Glsl.PackSnorm4x8, -8],
  [Glsl.PackUnorm4x8, 8],
  [Glsl.PackSnorm2x16, -16],
  [Glsl.PackUnorm2x16, 16],
  [Glsl.UnpackSnorm4x8, -8],
  [Glsl.UnpackUnorm4x8, 8],
  [Glsl.UnpackSnorm2x16, -16],
  [Glsl.UnpackUnorm2x16, 16],
]);

/** GLSL.std.450's PackSnorm4x8 to UnpackDouble2x32. */
export function lowerPacking(cx: Lowering, instruction: Glsl): void {
  const { b } = cx;
  if (instruction === Glsl.PackDouble2x32 || instruction === Glsl.UnpackDouble2x32) {
    const packs = instruction === Glsl.PackDouble2x32;
    if (numberResult(cx, packs ? Kind.Float : Kind.Int).width !== (packs ? 64 : 32)) cx.wrongResultType();
    cx.define(numberAt(cx, 5, packs ? Kind.Int : Kind.Float).parts);
    return;
  }
  const field = FIELDS.get(instruction);
  const width = Math.abs(field ?? 16);
  const signed = field !== undefined && field < 0;
  const most = b.float(2 ** (signed ? width - 1 : width) - 1);
  const packs = instruction <= Glsl.PackHalf2x16;
  if (numberResult(cx, packs ? Kind.Int : Kind.Float).width !== 32) cx.wrongResultType();

  const pack = (x: Value): Value => {
    if (field === undefined) return b.unary(LaneOp.FloatToHalf, x);
    const clamped = b.binary(LaneOp.FMin, b.binary(LaneOp.FMax, x, b.float(signed ? -1 : 0)), b.float(1));
    const whole = b.unary(LaneOp.FToS, b.unary(LaneOp.FRoundEven, b.fmul(clamped, most)));
    return signed ? truncate(b, whole, width) : whole;
  };
  const unpack = (bits: Value): Value => {
    if (field === undefined) return b.unary(LaneOp.HalfToFloat, bits);
    if (!signed) return b.fdiv(b.unary(LaneOp.UToF, bits), most);
    return b.binary(LaneOp.FMax, b.fdiv(b.unary(LaneOp.SToF, signExtend(b, bits, width)), most), b.float(-1));
  };
  if (packs) cx.define(repack(b, singlesAt(cx, 5, 32 / width).map(pack), width, 32));
  else cx.define(repack(b, numberAt(cx, 5, Kind.Int, 1).parts, 32, width).map(unpack));
}
