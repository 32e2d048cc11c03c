/** Conversions with one right answer. Every float holds a small whole number, so no rounding or fusing can differ. */
import { type Id, INT, type ModuleText, sized, type Type, typeOf, UINT } from "./text.ts";

/** No float is larger. Sums of four products of such are exact even in a half. */
export const LARGEST = 15;

/** Any value as an integer type of as many components. */
export function toInteger(text: ModuleText, id: Id, from: Type, to: Type): Id {
  if (from === to) return id;
  if (from.kind === "bool") return text.op("Select", to, id, text.constant(to, 1), text.constant(to, 0));
  if (from.kind === "float") return text.op("ConvertFToS", to, id);
  if (from.width === to.width) return text.op("Bitcast", to, id);
  return text.op(to.kind === "uint" && from.kind === "uint" ? "UConvert" : "SConvert", to, id);
}

export function fromWord(text: ModuleText, word: Id, to: Type): Id {
  if (to.size > 1) {
    const part = (_: unknown, index: number): Id =>
      fromWord(text, index ? text.op("ShiftRightLogical", UINT, word, text.uint(index)) : word, sized(to, 1));
    return text.op("CompositeConstruct", to, ...Array.from({ length: to.size }, part));
  }
  if (to.kind === "bool")
    return text.op("INotEqual", to, text.op("BitwiseAnd", UINT, word, text.uint(2)), text.uint(0));
  if (to.kind === "float")
    return text.op(
      "ConvertSToF",
      to,
      text.op("ISub", INT, text.op("BitwiseAnd", UINT, word, text.uint(15)), text.uint(7)),
    );
  const integer = toInteger(text, word, UINT, to);
  return to.width === 64 ? text.op("IMul", to, integer, text.constant(to, 0x9e3779b97f4a7c15n)) : integer;
}

/** A word that depends on every bit of the value, except the sign of a zero, which Vulkan leaves open. */
export function toWord(text: ModuleText, id: Id, from: Type): Id {
  if (from.size > 1) {
    const scalar = sized(from, 1);
    return Array.from({ length: from.size }, (_, i) =>
      toWord(text, text.op("CompositeExtract", scalar, id, i), scalar),
    ).reduce((hash, word) => mix(text, hash, word));
  }
  if (from.kind === "float") return toInteger(text, id, from, UINT);
  const halves = typeOf("uint", 32, 2);
  return from.width === 64 ? toWord(text, text.op("Bitcast", halves, id), halves) : toInteger(text, id, from, UINT);
}

export function mix(text: ModuleText, hash: Id, word: Id): Id {
  return text.op("IAdd", UINT, text.op("IMul", UINT, hash, text.uint(33)), word);
}

export function clamped(text: ModuleText, id: Id, type: Type): Id {
  return text.glsl("FClamp", type, id, text.constant(type, -LARGEST), text.constant(type, LARGEST));
}

/** A float is made odd, so that no zero's sign reaches memory. */
export function storable(text: ModuleText, id: Id, type: Type): Id {
  if (type.kind !== "float") return id;
  return clamped(text, text.op("FAdd", type, text.op("FAdd", type, id, id), text.constant(type, 1)), type);
}
