/** What the image instructions share: their image, coordinate, optional operands and result. */

import { Dim } from "../../spirv/enums.generated.ts";
import { Kind } from "../../spirv/type-kind.ts";
import type { Translation } from "../context.ts";
import type { Entry } from "../interface/entry.ts";
import { ImageHandle, type Texture } from "../interface/image-handle.ts";
import { vectorName } from "../types.ts";
import { Use } from "../uses.ts";
import { Binding, bound, type Value } from "../value.ts";

export type TextureHandle = ImageHandle & { texture: Texture };

export function handleAt(cx: Translation, word: number): ImageHandle {
  const { handle } = cx.valueAt(word);
  if (handle instanceof ImageHandle) return handle;
  return cx.fail("unsupported/image-handle", `the handle ${cx.name(cx.word(word))} cannot be traced to a binding`);
}

export function textureAt(cx: Translation, word: number): TextureHandle {
  const handle = handleAt(cx, word);
  if (!handle.texture) cx.wrongType(cx.word(word));
  return handle as TextureHandle;
}

/** The components of a coordinate before its layer. */
export function axesOf({ dim }: Texture): number {
  return dim === Dim.Dim1D || dim === Dim.Buffer ? 1 : dim === Dim.Dim3D || dim === Dim.Cube ? 3 : 2;
}

/** Some components of a value, as a scalar or vector of the given type. */
export function part(cx: Translation, value: Value, first: number, count: number, scalar: string): string {
  const { type } = value;
  if (!type.isNumeric || type.scalar.kind === Kind.Bool || first + count > type.length) {
    cx.invalid("an operand has too few components for this image");
  }
  const text =
    count === type.length ? value.text : `${bound(value, Binding.Postfix)}.${"xyzw".slice(first, first + count)}`;
  return type.scalar.name === scalar ? text : `${vectorName(scalar, count)}(${text})`;
}

export function partAt(cx: Translation, word: number, count: number, scalar: string): string {
  return part(cx, cx.operandAt(word), 0, count, scalar);
}

/** Evaluates operands ahead of a store's condition, since helper invocations must still take part in derivatives. */
export function settleDerivatives({ cx, usage }: Entry, ...words: number[]): void {
  if (!usage.discards || !cx.fn.hasDerivative) return;
  for (const word of words) {
    const id = cx.word(word);
    if (cx.uses.kinds[id] === Use.Once) cx.bind(id, cx.named(cx.operandAt(word)));
  }
}

/** The arguments that name a texel: its position, and then its face and layer. */
export function texelArguments(entry: Entry, texture: Texture, word: number, offsetWord = 0): string {
  const { cx } = entry;
  const { dim, arrayed, isWidened } = texture;
  const axes = dim === Dim.Cube ? 2 : axesOf(texture);
  const value = arrayed || dim === Dim.Cube ? cx.named(cx.operandAt(word)) : cx.operandAt(word);
  let text = offsetWord
    ? `${vectorName("uint", axes)}((${part(cx, value, 0, axes, "int")}) + (${partAt(cx, offsetWord, axes, "int")}))`
    : part(cx, value, 0, axes, "uint");
  if (isWidened && dim === Dim.Buffer) {
    const width = entry.options.texelBufferWidth ?? 4096;
    const source = `inline uint2 spvTexelBufferCoord(uint index) {\n    return uint2(index % ${width}u, index / ${width}u);\n}`;
    return `${cx.helper("spvTexelBufferCoord", source)}(${text})`;
  }
  if (isWidened) text = `uint2(${text}, 0u)`;
  if (!arrayed && dim !== Dim.Cube) return text;
  const layer = part(cx, value, axes, 1, "uint");
  return arrayed && dim === Dim.Cube ? `${text}, ${layer} % 6u, ${layer} / 6u` : `${text}, ${layer}`;
}

const SWIZZLE = `// A swizzle has a byte for each component: 0 itself, 1 zero, 2 one, and 3 to 6 red to alpha.
template <typename T>
inline T spvPick(uint choice, T own, T r, T g, T b, T a) {
    switch (choice & 0xffu) {
        case 1u: return T(0);
        case 2u: return T(1);
        case 3u: return r;
        case 4u: return g;
        case 5u: return b;
        case 6u: return a;
        default: return own;
    }
}

template <typename V>
inline V spvSwizzle(V t, uint s) {
    return V(spvPick(s, t.x, t.x, t.y, t.z, t.w), spvPick(s >> 8, t.y, t.x, t.y, t.z, t.w),
        spvPick(s >> 16, t.z, t.x, t.y, t.z, t.w), spvPick(s >> 24, t.w, t.x, t.y, t.z, t.w));
}`;

export function declareSwizzle(cx: Translation): string {
  return cx.helper("spvSwizzle", SWIZZLE);
}

/** What Metal read or sampled, as the instruction's result. */
export function texelResult(cx: Translation, handle: TextureHandle, call: string): string {
  const swizzle = handle.text("swizzle");
  const text = handle.texture.isDepth ? `float4(${call}, 0.0f, 0.0f, 1.0f)` : call;
  return fromFour(cx, handle.texture, swizzle ? `${declareSwizzle(cx)}(${text}, ${swizzle})` : text);
}

export function fromFour(cx: Translation, { scalar }: Texture, four: string): string {
  const type = cx.resultType;
  if (!type.isNumeric) cx.wrongResultType();
  const text = type.length === 4 ? four : `${four}.${"xyzw".slice(0, type.length)}`;
  return type.scalar.name === scalar ? text : `${type.name}(${text})`;
}
