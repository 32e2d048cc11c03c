import { BuiltIn, Dim, Op } from "../../spirv/enums.generated.ts";
import { optionalOperands } from "../../spirv/image-operands.ts";
import { isAtomic } from "../../spirv/opcodes.ts";
import type { Translation } from "../context.ts";
import { attributeOf } from "../interface/built-ins.ts";
import type { Entry } from "../interface/entry.ts";
import { ImageHandle, type Texture } from "../interface/image-handle.ts";
import { Binding, handleOf } from "../value.ts";
import { texelPointer, textureAtomic } from "./atomics.ts";
import { handleAt, part, partAt, settleDerivatives, texelArguments, texelResult, textureAt } from "./operands.ts";
import { gather, queryLod, sample } from "./sample.ts";

/** False if the instruction is not one on images. */
export function imageInstruction(entry: Entry, opcode: Op): boolean {
  const { cx } = entry;
  if (opcode >= Op.ImageSampleImplicitLod && opcode <= Op.ImageSampleProjDrefExplicitLod) sample(cx, opcode);
  else if (opcode === Op.SampledImage || opcode === Op.Image) recombine(cx, opcode === Op.SampledImage);
  else if (opcode === Op.ImageFetch || opcode === Op.ImageRead) read(entry);
  else if (opcode === Op.ImageWrite) write(entry);
  else if (opcode === Op.ImageGather || opcode === Op.ImageDrefGather) gather(cx, opcode === Op.ImageDrefGather);
  else if (opcode === Op.ImageQuerySize || opcode === Op.ImageQuerySizeLod)
    querySize(cx, opcode === Op.ImageQuerySizeLod);
  else if (opcode === Op.ImageQueryLod) queryLod(cx);
  else if (opcode === Op.ImageQueryLevels || opcode === Op.ImageQuerySamples)
    queryCount(cx, opcode === Op.ImageQuerySamples);
  else if (opcode === Op.ImageTexelPointer) texelPointer(entry);
  else if (isAtomic(opcode)) textureAtomic(cx, opcode);
  else return false;
  return true;
}

function recombine(cx: Translation, withSampler: boolean): void {
  const { texture, parts } = textureAt(cx, 3);
  const kept = parts.filter(({ role }) => role !== "sampler");
  if (withSampler) kept.push(handleAt(cx, 4).parts.find(({ role }) => role === "sampler") ?? cx.wrongType(cx.word(4)));
  cx.bind(cx.resultId, handleOf(cx.resultType, new ImageHandle(texture, kept, 0)));
}

function hasLevels({ dim, multisampled, isWidened }: Texture): boolean {
  return !multisampled && dim !== Dim.Buffer && (dim !== Dim.Dim1D || isWidened);
}

function read(entry: Entry): void {
  const { cx } = entry;
  const handle = textureAt(cx, 3);
  const { texture } = handle;
  const { lod, offset, sample } = optionalOperands(cx, 5);
  let place: string;
  if (texture.dim === Dim.SubpassData) {
    place = `uint2(${cx.use(attributeOf(entry, BuiltIn.FragCoord))}.xy)`;
    if (texture.arrayed) place += `, ${cx.use(attributeOf(entry, BuiltIn.Layer))}`;
  } else {
    place = texelArguments(entry, texture, 4, offset);
  }
  if (texture.multisampled) place += `, ${sample ? partAt(cx, sample, 1, "uint") : "0u"}`;
  else if (lod && hasLevels(texture)) place += `, ${partAt(cx, lod, 1, "uint")}`;
  if (texture.access === "write")
    cx.fail("unsupported/image-handle", "the image that is read cannot be traced to a binding");
  const name = handle.text("texture");
  const text = texelResult(cx, handle, `${name}.read(${place})`);
  // Without a fence, a thread may not see its own writes.
  if (texture.access === "read_write") cx.statement(`${name}.fence()`);
  if (texture.access === "sample") cx.define(text);
  else cx.defineNow(text);
}

function write(entry: Entry): void {
  const { cx } = entry;
  const handle = textureAt(cx, 1);
  const { texture } = handle;
  if (!texture.access.endsWith("write"))
    cx.fail("unsupported/image-handle", "the image that is written cannot be traced to a binding");
  const { lod, offset } = optionalOperands(cx, 4);
  settleDerivatives(entry, 2, 3);
  let place = texelArguments(entry, texture, 2, offset);
  if (lod && hasLevels(texture)) place += `, ${partAt(cx, lod, 1, "uint")}`;
  const value = cx.operandAt(3);
  const { length } = value.type;
  let texel = part(cx, value, 0, length, texture.scalar);
  if (length < 4) texel = `${texture.scalar}4(${texel}${", 0".repeat(4 - length)})`;
  const call = `${handle.text("texture")}.write(${texel}, ${place})`;
  const condition = cx.hooks.storeCondition(cx);
  if (condition === "") cx.statement(call);
  else cx.statement(cx.fn.inLoopHead ? `(${condition} ? ${call} : void())` : `if (${condition}) ${call}`);
}

function querySize(cx: Translation, hasLod: boolean): void {
  const handle = textureAt(cx, 3);
  const { dim, arrayed, isWidened } = handle.texture;
  const name = handle.text("texture");
  const lod = hasLod && hasLevels(handle.texture) ? part(cx, cx.named(cx.operandAt(4)), 0, 1, "uint") : "";
  const sizes = [`${name}.get_width(${lod})`];
  if (dim === Dim.Buffer && isWidened) sizes[0] += ` * ${name}.get_height()`;
  if (dim !== Dim.Dim1D && dim !== Dim.Buffer) sizes.push(`${name}.get_height(${lod})`);
  if (dim === Dim.Dim3D) sizes.push(`${name}.get_depth(${lod})`);
  if (arrayed) sizes.push(`${name}.get_array_size()`);
  const type = cx.resultType;
  if (!type.isNumeric || type.length !== sizes.length) cx.wrongResultType();
  const text = `${type.name}(${sizes.join(", ")})`;
  const exists = handle.text("exists");
  if (exists) cx.define(`${exists} ? ${text} : ${type.name}(0)`, Binding.Loose);
  else cx.define(text);
}

function queryCount(cx: Translation, ofSamples: boolean): void {
  const handle = textureAt(cx, 3);
  const { multisampled, dim } = handle.texture;
  if (ofSamples !== multisampled || dim === Dim.Buffer) cx.wrongType(cx.word(3));
  cx.define(`${cx.resultType.name}(${handle.text("texture")}.get_num_${ofSamples ? "samples" : "mip_levels"}())`);
}
