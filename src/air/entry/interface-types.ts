// Inputs, outputs and texels are 32 bits wide in SPIR-V, whatever Metal declares, and there an integer has a sign.
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { FLOAT, I32, shapedLike, type Type, TypeKind, typeName } from "../bitcode/types.ts";
import { isNative } from "../lift/values.ts";
import type { Num } from "../num.ts";
import type { EntryContext, NumberKind } from "./context.ts";
import type { Declaration } from "./metadata.ts";

/** @param name A type as Metal's source spells it, such as `ushort2`. */
export function kindOfName(name: string): NumberKind {
  return /^(packed_)?(float|half)/.test(name)
    ? "float"
    : /^(packed_)?(int|short|char|long)/.test(name)
      ? "int"
      : "uint";
}

export function interfaceKind(cx: EntryContext, declaration: Declaration, type: Type): NumberKind {
  if (!isNative(type) || type.scalar.bits > 32)
    cx.lifter.fail(
      "unsupported/argument",
      `${declaration.label} has the type ${typeName(type)}, which cannot pass between stages`,
    );
  if (type.scalar.kind === TypeKind.Float) return "float";
  return kindOfName(declaration.typeName) === "int" ? "int" : "uint";
}

export function fromOuter(cx: EntryContext, id: Id, kind: NumberKind, type: Type): Num {
  const wide = shapedLike(type, kind === "float" ? FLOAT : I32);
  return cx.num(wide, kind === "int" ? cx.lifter.op(Op.Bitcast, wide, id) : id).resize(type.scalar.bits);
}

export function toOuter(cx: EntryContext, value: Num, kind: NumberKind): Id {
  const { id } = value.resize(32, kind === "int");
  return kind === "int" ? cx.lifter.b.op(Op.Bitcast, cx.outerType(kind, value.type.lanes), id) : id;
}
