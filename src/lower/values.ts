import { Op } from "../spirv/enums.generated.ts";
import { lowerArithmetic } from "./arithmetic.ts";
import {
  lowerConstruct,
  lowerCopy,
  lowerDynamicComponent,
  lowerExtract,
  lowerInsert,
  lowerSelect,
  lowerShuffle,
} from "./composites.ts";
import type { Lowering } from "./context.ts";
import { lowerConversion } from "./conversions.ts";
import { lowerIntegerDot } from "./dot-products.ts";
import { lowerProduct, lowerTranspose } from "./matrices.ts";

/** Lowers a core instruction that only computes a value from values. Returns false for any other. */
export function lowerValue(cx: Lowering, opcode: Op): boolean {
  switch (opcode) {
    case Op.CompositeExtract:
      lowerExtract(cx);
      return true;
    case Op.CompositeConstruct:
    case Op.CompositeConstructReplicateEXT:
      lowerConstruct(cx, opcode !== Op.CompositeConstruct);
      return true;
    case Op.CompositeInsert:
      lowerInsert(cx);
      return true;
    case Op.VectorShuffle:
      lowerShuffle(cx);
      return true;
    case Op.VectorExtractDynamic:
    case Op.VectorInsertDynamic:
      lowerDynamicComponent(cx, opcode);
      return true;
    case Op.Select:
      lowerSelect(cx);
      return true;
    case Op.CopyObject:
    case Op.CopyLogical:
    case Op.ExpectKHR:
      lowerCopy(cx);
      return true;
    case Op.Transpose:
      lowerTranspose(cx);
      return true;
  }
  if (opcode >= Op.VectorTimesScalar && opcode <= Op.Dot) lowerProduct(cx, opcode);
  else if (opcode >= Op.ConvertFToU && opcode <= Op.Bitcast) lowerConversion(cx, opcode);
  else if (opcode >= Op.SDot && opcode <= Op.SUDotAccSat) lowerIntegerDot(cx, opcode);
  else return lowerArithmetic(cx, opcode);
  return true;
}
