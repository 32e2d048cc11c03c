/** An image type's fields, and the optional operands of image instructions. */
import { Capability, Dim, ImageFormat, ImageOperands } from "../spirv/enums.generated.ts";
import type { Validation } from "./context.ts";
import {
  ANY,
  type Expectation,
  expectOperand,
  FLOAT32,
  FLOATS32,
  INT32,
  INTS32,
  like,
  vectorOf,
} from "./expectations.ts";
import { checkMemoryScope } from "./synchronization.ts";
import { Is } from "./traits.ts";

/** The words of an OpTypeImage. */
export enum Field {
  SampledType = 2,
  Dim,
  Depth,
  Arrayed,
  Multisampled,
  Sampled,
  Format,
}

/** What an image instruction does, as bits. */
export enum Does {
  ImplicitLod = 1 << 0,
  ExplicitLod = 1 << 1,
  Fetch = 1 << 2,
  Gather = 1 << 3,
  Read = 1 << 4,
  Write = 1 << 5,
  Compare = 1 << 6,
  Project = 1 << 7,
  Sparse = 1 << 8,
}

/** How many coordinates pick a texel within one layer. */
export function planeSize(v: Validation, image: number): number {
  const dim = v.field(image, Field.Dim);
  return dim === Dim.Dim1D || dim === Dim.Buffer ? 1 : dim === Dim.Dim3D || dim === Dim.Cube ? 3 : 2;
}

export function needLevels(v: Validation, image: number): void {
  v.need(v.field(image, Field.Dim) <= Dim.Cube, "only 1D, 2D, 3D and cube images have levels");
}

const FOUR_OFFSETS = like(ANY, { shapes: Is.Array, count: 4, element: vectorOf(INT32, 2), constant: true });
const CONSTANT_OFFSET = like(INTS32, { constant: true });
const ANY_OFFSET =
  ImageOperands.ConstOffset | ImageOperands.Offset | ImageOperands.ConstOffsets | ImageOperands.Offsets;

function expectPerAxis(v: Validation, index: number, image: number, expected: Expectation, what: string): void {
  expectOperand(v, index, expected, what);
  if (v.counts[v.typeAt(index)] !== planeSize(v, image))
    v.reject(`${what} must have ${planeSize(v, image)} components`);
}

function checkLevel(v: Validation, index: number, image: number, expected: Expectation, what: string): void {
  expectOperand(v, index, expected, what);
  needLevels(v, image);
  v.need(v.field(image, Field.Multisampled) === 0, "a multisampled image has no levels");
}

/** An integer format has the sign of the sampled type, unless an operand says how to extend it. */
function checkSign(v: Validation, image: number, mask: number): void {
  const format = v.field(image, Field.Format);
  if (!v.vulkan || format < ImageFormat.Rgba32i) return;
  const extension = mask & (ImageOperands.SignExtend | ImageOperands.ZeroExtend);
  const signed = extension
    ? extension === ImageOperands.SignExtend
    : (v.is[v.field(image, Field.SampledType)] & Is.Unsigned) === 0;
  v.need(
    signed === (format < ImageFormat.Rgba32ui || format === ImageFormat.R64i),
    "the image's format and the access differ in sign",
    "Image-04965",
  );
}

/** `start` is the word of the mask, which may be absent. `texel` is the type that is read or written. */
export function checkImageOperands(v: Validation, start: number, image: number, does: number, texel: number): void {
  const mask = start < v.length ? v.word(start) : 0;
  const multisampled = v.field(image, Field.Multisampled) === 1;
  v.need(
    multisampled === ((mask & ImageOperands.Sample) !== 0),
    "a multisampled image needs a Sample operand, and no other takes one",
  );
  checkSign(v, image, mask);
  if (mask === 0) return;
  const offsets = mask & ANY_OFFSET;
  v.need((offsets & (offsets - 1)) === 0, "only one kind of offset may be given");
  v.need(offsets === 0 || v.field(image, Field.Dim) !== Dim.Cube, "a cube image takes no offset");
  const gathersAtLevel = does & Does.Gather && !(does & Does.Compare) && v.has(Capability.ImageGatherBiasLodAMD);
  let index = start + 1;
  if (mask & ImageOperands.Bias) {
    v.need(does & Does.ImplicitLod || gathersAtLevel, "Bias is only for an implicit level of detail");
    checkLevel(v, index++, image, FLOAT32, "the bias");
  }
  if (mask & ImageOperands.Lod) {
    const accessesLevel = does & (Does.Read | Does.Write) && v.has(Capability.ImageReadWriteLodAMD);
    v.need(
      does & (Does.ExplicitLod | Does.Fetch) || gathersAtLevel || accessesLevel,
      "Lod is only for explicit sampling and fetches",
    );
    v.need((mask & ImageOperands.Grad) === 0, "Lod and Grad rule each other out");
    checkLevel(v, index++, image, does & (Does.ExplicitLod | Does.Gather) ? FLOAT32 : INT32, "the level");
  }
  if (mask & ImageOperands.Grad) {
    v.need(does & Does.ExplicitLod, "Grad is only for explicit sampling");
    expectPerAxis(v, index++, image, FLOATS32, "the gradient");
    expectPerAxis(v, index++, image, FLOATS32, "the gradient");
  }
  if (mask & ImageOperands.ConstOffset) expectPerAxis(v, index++, image, CONSTANT_OFFSET, "the offset");
  if (mask & ImageOperands.Offset) {
    expectPerAxis(v, index++, image, INTS32, "the offset");
    const allowed =
      !v.vulkan || does & Does.Gather || v.settings.allowOffsetTextureOperand || v.settings.beforeHlslLegalization;
    v.need(
      allowed,
      "only a gather takes a run-time offset, unless the device has maintenance8",
      "VUID-RuntimeSpirv-Offset-10213",
    );
  }
  if (mask & ImageOperands.ConstOffsets) {
    v.need(does & Does.Gather, "ConstOffsets is only for gathers");
    expectOperand(v, index++, FOUR_OFFSETS, "the offsets");
  }
  if (mask & ImageOperands.Sample) expectOperand(v, index++, INT32, "the sample");
  if (mask & ImageOperands.MinLod) {
    v.need(does & Does.ImplicitLod || mask & ImageOperands.Grad, "MinLod needs an implicit level of detail, or Grad");
    checkLevel(v, index++, image, FLOAT32, "the least level");
  }
  if (mask & (ImageOperands.MakeTexelAvailable | ImageOperands.MakeTexelVisible)) {
    v.need(
      (mask & ImageOperands.MakeTexelAvailable) === 0 || does & Does.Write,
      "MakeTexelAvailable is only for writes",
    );
    v.need((mask & ImageOperands.MakeTexelVisible) === 0 || does & Does.Read, "MakeTexelVisible is only for reads");
    v.need(mask & ImageOperands.NonPrivateTexel, "availability and visibility need NonPrivateTexel");
    checkMemoryScope(v, v.word(index));
  }

  if (does & Does.Write) return;
  if (mask & ImageOperands.SignExtend) v.need(v.is[texel] & Is.Int, "SignExtend needs an integer result");
  if (mask & ImageOperands.ZeroExtend) v.need(v.is[texel] & Is.Unsigned, "ZeroExtend needs an unsigned result");
}
