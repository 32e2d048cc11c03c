/** The instructions that use a sampler. */

import { Dim, Op } from "../../spirv/enums.generated.ts";
import { optionalOperands } from "../../spirv/image-operands.ts";
import type { Translation } from "../context.ts";
import type { Texture } from "../interface/image-handle.ts";
import {
  axesOf,
  declareSwizzle,
  fromFour,
  part,
  partAt,
  type TextureHandle,
  texelResult,
  textureAt,
} from "./operands.ts";

function samplerOf(cx: Translation, handle: TextureHandle): string {
  if (handle.texture.access !== "sample") cx.invalid("this image cannot be sampled");
  return handle.text("sampler") || cx.wrongType(cx.word(3));
}

function isLine({ dim, isWidened }: Texture): boolean {
  return dim === Dim.Dim1D && !isWidened;
}

/** The coordinate, the layer and the reference, as arguments. */
function placeArguments(
  cx: Translation,
  handle: TextureHandle,
  projects: boolean,
  compares: boolean,
  offsetWord: number,
): string {
  const { texture } = handle;
  const axes = axesOf(texture);
  const value = texture.arrayed || projects ? cx.named(cx.operandAt(4)) : cx.operandAt(4);
  const divisor = projects ? ` / ${part(cx, value, axes, 1, "float")}` : "";
  let text = part(cx, value, 0, axes, "float") + divisor;
  if (isLine(texture) && offsetWord) {
    text = `(${text}) + float(${cx.textAt(offsetWord)}) / float(${handle.text("texture")}.get_width())`;
  }
  if (texture.isWidened) text = `float2(${text}, 0.5f)`;
  if (texture.arrayed) text += `, uint(max(rint(${part(cx, value, axes, 1, "float")}), 0.0f))`;
  if (!compares) return text;
  if (!texture.isDepth) cx.fail("unsupported/image-handle", "the compared image cannot be traced to a binding");
  return projects ? `${text}, float(${cx.textAt(5)})${divisor}` : `${text}, ${partAt(cx, 5, 1, "float")}`;
}

/** An offset or a gradient. */
function vectorAt(cx: Translation, texture: Texture, word: number, scalar: string): string {
  const text = partAt(cx, word, axesOf(texture), scalar);
  return texture.isWidened ? `${scalar}2(${text}, 0)` : text;
}

export function sample(cx: Translation, opcode: Op): void {
  const form = opcode - Op.ImageSampleImplicitLod;
  const compares = (form & 2) !== 0;
  const handle = textureAt(cx, 3);
  const { texture } = handle;
  const { bias, lod, gradients, minLod, offset } = optionalOperands(cx, compares ? 6 : 5);
  let text = `${samplerOf(cx, handle)}, ${placeArguments(cx, handle, (form & 4) !== 0, compares, offset)}`;
  // Metal's 1D textures have one level.
  if (!isLine(texture)) {
    if (compares && (bias || gradients) && !cx.options.ios)
      cx.needsVersion(20300, "a comparison with a bias or gradients");
    if (bias) text += `, bias(${partAt(cx, bias, 1, "float")})`;
    if (lod) text += `, level(${partAt(cx, lod, 1, "float")})`;
    if (gradients) {
      const kind = texture.dim === Dim.Cube ? "cube" : texture.dim === Dim.Dim3D ? "3d" : "2d";
      text += `, gradient${kind}(${vectorAt(cx, texture, gradients, "float")}, ${vectorAt(cx, texture, gradients + 1, "float")})`;
    }
    if (minLod) {
      cx.needsVersion(20200, "a minimum level of detail");
      text += `, min_lod_clamp(${partAt(cx, minLod, 1, "float")})`;
    }
    if (offset) text += `, ${vectorAt(cx, texture, offset, "int")}`;
  }
  if ((form & 1) === 0) cx.fn.hasDerivative = true;
  const call = `${handle.text("texture")}.${compares ? "sample_compare" : "sample"}(${text})`;
  if (!compares) cx.define(texelResult(cx, handle, call));
  else cx.define(cx.resultType.name === "float" ? call : `${cx.resultType.name}(${call})`);
}

export function gather(cx: Translation, compares: boolean): void {
  const handle = textureAt(cx, 3);
  const { texture } = handle;
  const { offset, offsets, bias, lod } = optionalOperands(cx, 6);
  if (bias || lod) cx.lacks("gather with a level of detail");
  if (texture.dim !== Dim.Dim2D && texture.dim !== Dim.Cube) cx.invalid("only 2D and cube images can be gathered");
  const component = compares ? 0 : cx.constantAt(5);
  if (component < 0 || component > 3) cx.invalid("the component must be 0, 1, 2 or 3");
  const method = `${handle.text("texture")}.${compares ? "gather_compare" : "gather"}`;
  const start = `${method}(${samplerOf(cx, handle)}, ${placeArguments(cx, handle, false, compares, 0)}`;
  const swizzle = compares ? "" : handle.text("swizzle");
  const channel = (shift: string, index: number): string => {
    const shifted = texture.dim === Dim.Cube ? start : `${start}, ${shift}`;
    if (!texture.isDepth) return `${shifted}, component::${"xyzw"[index]})`;
    return index === 0 ? `${shifted})` : `float4(${index === 3 ? 1 : 0}.0f)`;
  };
  const at = (shift: string): string => {
    if (!swizzle) return channel(shift, component);
    declareSwizzle(cx);
    return `spvPick(${swizzle} >> ${8 * component}, ${[component, 0, 1, 2, 3].map((index) => channel(shift, index)).join(", ")})`;
  };
  if (offsets) {
    // Each offset gives one texel: the first of its footprint, which a gather puts last.
    const list = cx.nameAt(offsets);
    const texels = [0, 1, 2, 3].map((i) => `${at(`int2(${list}[${i}])`)}.w`);
    cx.define(fromFour(cx, texture, `${texture.scalar}4(${texels.join(", ")})`));
  } else {
    cx.define(fromFour(cx, texture, at(offset ? vectorAt(cx, texture, offset, "int") : "int2(0)")));
  }
}

export function queryLod(cx: Translation): void {
  const handle = textureAt(cx, 3);
  const { texture } = handle;
  cx.needsVersion(20200, "a query of the level of detail");
  if (isLine(texture))
    cx.fail("unsupported/metal", "Metal's 1D textures have no level of detail", "Set texture1DAs2D.");
  const place = part(cx, cx.named(cx.operandAt(4)), 0, axesOf(texture), "float");
  const rest = `_lod(${samplerOf(cx, handle)}, ${texture.isWidened ? `float2(${place}, 0.5f)` : place})`;
  const name = handle.text("texture");
  cx.fn.hasDerivative = true;
  cx.defineNow(`${cx.resultType.name}(${name}.calculate_clamped${rest}, ${name}.calculate_unclamped${rest})`);
}
