/** Image atomics: on a buffer of words over the texture's storage, or on the texture itself from MSL 3.1. */
import { Dim, Op } from "../../spirv/enums.generated.ts";
import type { Translation } from "../context.ts";
import type { Entry } from "../interface/entry.ts";
import type { Texture } from "../interface/image-handle.ts";
import type { MslOptions } from "../options.ts";
import { type Handle, type HandlePiece, handleOf, placeOf } from "../value.ts";
import { axesOf, partAt, textureAt } from "./operands.ts";

export function alignmentOf(options: MslOptions): { alignment: number; alignmentConstant: number } {
  return {
    alignment: options.linearTextureAlignment ?? 4,
    alignmentConstant: options.linearTextureAlignmentConstant ?? 65535,
  };
}

/** A texel of a texture that has atomics of its own. */
class Texel implements Handle {
  constructor(
    private readonly cx: Translation,
    readonly texture: Texture,
    readonly name: string,
    readonly place: string,
  ) {}

  element(): Handle {
    return this.cx.invalid("a texel has no elements");
  }

  pieces(): HandlePiece[] {
    return this.cx.fail("unsupported/atomic-handle", "a texel pointer cannot be passed to a function");
  }

  renamed(): Handle {
    return this;
  }
}

function declareAddress({ cx, options }: Entry, texture: Texture): string {
  const { alignment, alignmentConstant } = alignmentOf(options);
  cx.helper(
    "spvLinearTextureStride",
    `constant uint spvLinearTextureAlignmentOverride [[function_constant(${alignmentConstant})]];
constant uint spvLinearTextureAlignment = is_function_constant_defined(spvLinearTextureAlignmentOverride) ? spvLinearTextureAlignmentOverride : ${alignment};

// The words from one row of an atomic image to the next.
inline ulong spvLinearTextureStride(uint width) {
    ulong words = ulong(spvLinearTextureAlignment / 4u);
    return (ulong(width) + words - 1ul) / words * words;
}`,
  );
  const kind = texture.type.slice(0, texture.type.indexOf("<"));
  const isPlane = kind === "texture2d";
  const row = isPlane ? "ulong(at.y)" : "(ulong(at.z) * ulong(image.get_height()) + ulong(at.y))";
  cx.helper(
    `spvImage2DAtomicCoord ${kind}`,
    `template <typename T, access A>
inline ulong spvImage2DAtomicCoord(${isPlane ? "uint2" : "uint3"} at, ${kind}<T, A> image) {
    return spvLinearTextureStride(image.get_width()) * ${row} + ulong(at.x);
}`,
  );
  return "spvImage2DAtomicCoord";
}

/** Emits no statement, since the pointer may be used in another block. */
export function texelPointer(entry: Entry): void {
  const cx: Translation = entry.cx;
  const handle = textureAt(cx, 3);
  const { texture } = handle;
  const { layout } = cx.pointee(cx.resultType);
  if (!texture.hasAtomics || !layout) {
    cx.fail("unsupported/atomic-handle", "the handle of an atomic's image cannot be traced to a binding");
  }
  const axes = axesOf(texture);
  const hasLayer = texture.arrayed && texture.dim !== Dim.Cube;
  let place = partAt(cx, 4, hasLayer ? axes + 1 : axes, "uint");
  const name = handle.text("texture");
  const words = handle.text("words");
  if (words === "") {
    const position = hasLayer ? `(${place}).${"xy".slice(0, axes)}` : place;
    const widened = texture.isWidened ? `uint2(${position}, 0u)` : position;
    place = hasLayer ? `${widened}, (${place}).${"xyz"[axes]}` : widened;
    cx.bind(cx.resultId, handleOf(cx.resultType, new Texel(cx, texture, name, place)));
    return;
  }
  if (texture.isWidened) place = hasLayer ? `uint3(${place}, 0u).xzy` : `uint2(${place}, 0u)`;
  const word = texture.dim === Dim.Buffer ? `ulong(${place})` : `${declareAddress(entry, texture)}(${place}, ${name})`;
  cx.bind(cx.resultId, placeOf(cx.resultType, `${words}[${word}]`, layout, "device"));
}

const METHODS: Partial<Record<Op, string>> = {
  [Op.AtomicExchange]: "exchange",
  [Op.AtomicIIncrement]: "fetch_add",
  [Op.AtomicIDecrement]: "fetch_sub",
  [Op.AtomicIAdd]: "fetch_add",
  [Op.AtomicISub]: "fetch_sub",
  [Op.AtomicSMin]: "fetch_min",
  [Op.AtomicUMin]: "fetch_min",
  [Op.AtomicSMax]: "fetch_max",
  [Op.AtomicUMax]: "fetch_max",
  [Op.AtomicAnd]: "fetch_and",
  [Op.AtomicOr]: "fetch_or",
  [Op.AtomicXor]: "fetch_xor",
};

export function textureAtomic(cx: Translation, opcode: Op): void {
  const texel = cx.valueAt(opcode === Op.AtomicStore ? 1 : 3).handle;
  if (!(texel instanceof Texel)) cx.invalid("an atomic needs a pointer");
  const { name, place, texture } = texel;
  const four = `${texture.scalar}4`;
  if (opcode === Op.AtomicLoad) {
    cx.defineNow(`${name}.atomic_load(${place}).x`);
    return;
  }
  const condition = cx.hooks.storeCondition(cx);
  if (opcode === Op.AtomicStore) {
    cx.statement(`${condition && `if (${condition}) `}${name}.atomic_store(${place}, ${four}(${cx.textAt(4)}))`);
    return;
  }
  const isSigned = opcode === Op.AtomicSMin || opcode === Op.AtomicSMax;
  const isOrdered = opcode >= Op.AtomicSMin && opcode <= Op.AtomicUMax;
  let call: string;
  let skipped = `${texture.scalar}(0)`;
  if (opcode === Op.AtomicCompareExchange || opcode === Op.AtomicCompareExchangeWeak) {
    // As on a buffer, a helper invocation seems to succeed.
    skipped = cx.nameAt(8);
    call = retried(cx, texel, "CompareExchange", "old.x == expected", cx.textAt(7), skipped);
  } else if (isOrdered && isSigned !== (texture.scalar === "int")) {
    const cast = isSigned ? "int" : "uint";
    const isMin = opcode <= Op.AtomicUMin;
    call = retried(
      cx,
      texel,
      isMin ? "OtherMin" : "OtherMax",
      `${cast}(value) ${isMin ? "<" : ">"} ${cast}(old.x)`,
      cx.textAt(6),
    );
  } else {
    const value = opcode === Op.AtomicIIncrement || opcode === Op.AtomicIDecrement ? "1" : cx.textAt(6);
    call = `${name}.atomic_${METHODS[opcode] ?? cx.unsupportedInstruction()}(${place}, ${four}(${value})).x`;
  }
  cx.defineNow(condition ? `${condition} ? ${call} : ${skipped}` : call);
}

/** Stores `value` if the texel passes `test`, and gives the old texel. Metal's exchange is weak, so it loops. */
function retried(
  cx: Translation,
  { texture, name, place }: Texel,
  operation: string,
  test: string,
  ...operands: string[]
): string {
  const { scalar, arrayed, type } = texture;
  const position = type.startsWith("texture3d") ? "uint3" : type.startsWith("texture2d") ? "uint2" : "uint";
  const at = arrayed ? "at, layer" : "at";
  const values = operands.length > 1 ? `${scalar} value, ${scalar} expected` : `${scalar} value`;
  cx.helper(
    `spvTexel${operation} ${type}`,
    `inline ${scalar} spvTexel${operation}(${type} image, ${position} at, ${arrayed ? "uint layer, " : ""}${values}) {
    ${scalar}4 old = image.atomic_load(${at});
    while (${test} && !image.atomic_compare_exchange_weak(${at}, &old, ${scalar}4(value))) {}
    return old.x;
}`,
  );
  return `spvTexel${operation}(${name}, ${place}, ${operands.join(", ")})`;
}
