import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { defineFloats, floatsAt, numberResult } from "./numbers.ts";

export const QUAD = [0, 1, 2, 3];

/** `lanes` names the source of each lane of a quad. The block in the flags keeps it from being reused elsewhere. */
export function swizzle(b: LaneBuilder, value: Value, lanes: readonly number[]): Value {
  if (b.isConstant(value)) return value;
  const pattern = lanes[0] | (lanes[1] << 2) | (lanes[2] << 4) | (lanes[3] << 6);
  return b.pure(LaneOp.QuadSwizzle, Type.Word, pattern, b.dominators.current, value);
}

export function derivative(b: LaneBuilder, value: Value, vertical: boolean, fine: boolean): Value {
  const step = vertical ? 2 : 1;
  const from = QUAD.map((lane) => (fine ? lane & ~step : 0));
  const to = from.map((lane) => lane | step);
  return b.fsub(swizzle(b, value, to), swizzle(b, value, from));
}

export function requireQuads(cx: Lowering): void {
  if (!cx.hasQuads) cx.invalid("derivatives need a fragment shader, or a compute shader with a derivative group");
}

/** OpDPdx to OpFwidthCoarse: x, y and width; unqualified, fine, then coarse. */
export function lowerDerivative(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  requireQuads(cx);
  const type = numberResult(cx, Kind.Float);
  if (type.width === 64) cx.wrongResultType();
  const axis = (opcode - Op.DPdx) % 3;
  const fine = opcode >= Op.DPdxFine && opcode <= Op.FwidthFine;
  const differentiate = (x: Value): Value =>
    axis < 2
      ? derivative(b, x, axis === 1, fine)
      : b.fadd(b.fabs(derivative(b, x, false, fine)), b.fabs(derivative(b, x, true, fine)));
  defineFloats(cx, floatsAt(cx, 3, type).map(differentiate));
}
