/** Sampling, fetching, reading, writing and querying images. */
import { Capability, Dim, ImageFormat, Op, StorageClass } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { type Rule, type Rules, span, type Validation } from "./context.ts";
import {
  describeType,
  type Expectation,
  expectOperand,
  expectResult,
  FLOAT,
  FLOAT32,
  FLOATS32,
  INT,
  INT32,
  INTS,
  INTS32,
  like,
  NUMBERS,
  needType,
  pointerAt,
  vectorOf,
} from "./expectations.ts";
import { checkImageOperands, Does, Field, needLevels, planeSize } from "./image-operands.ts";
import { needCapability } from "./requirements.ts";
import { onlyIn, Stage } from "./stages.ts";
import { Is, Role } from "./traits.ts";

const TEXEL = vectorOf(NUMBERS, 4);
const NUMBER = like(NUMBERS, { shapes: Is.Scalar });
const NUMBERS32 = like(NUMBERS, { width: 32 });
const LEVELS = vectorOf(FLOAT, 2);
const READS_SUBPASS = onlyIn(Stage.Fragment, "reading an input attachment");

/** The OpTypeImage of the image in a word. */
function imageAt(v: Validation, index: number, withSampler: boolean): number {
  const type = v.typeAt(index);
  if (v.op(type) === (withSampler ? Op.TypeSampledImage : Op.TypeImage)) return withSampler ? v.field(type, 2) : type;
  return v.reject(
    `${v.name(v.word(index))} must be ${withSampler ? "a sampled image" : "an image"}; its type is ${describeType(v, type)}`,
  );
}

function checkCoordinate(v: Validation, index: number, expected: Expectation, least: number): void {
  expectOperand(v, index, expected, "the coordinate");
  if (v.counts[v.typeAt(index)] < least) v.reject(`the coordinate must have at least ${least} components`);
}

function needSampledType(v: Validation, image: number, texel: number): void {
  const sampled = v.field(image, Field.SampledType);
  if (v.op(sampled) !== Op.TypeVoid) needType(v, "the texel's scalar", v.scalars[texel], sampled);
}

function checkStorageAccess(v: Validation, image: number, does: number): void {
  const dim = v.field(image, Field.Dim);
  const arrayed = v.field(image, Field.Arrayed) === 1;
  v.need(v.field(image, Field.Sampled) !== 1, "only a storage image can be read or written");
  v.need(dim !== Dim.TileImageDataEXT, "a tile image has its own instructions");
  if (dim === Dim.SubpassData) {
    v.need(does === Does.Read, "an input attachment takes only OpImageRead");
    v.limitStages(READS_SUBPASS);
    const coordinate = v.word(4);
    const isZero = (index: number): boolean => v.constantValue(v.field(coordinate, index)) === 0;
    const atOrigin =
      v.op(coordinate) === Op.ConstantNull || (v.op(coordinate) === Op.ConstantComposite && isZero(3) && isZero(4));
    v.need(!v.vulkan || atOrigin, "an input attachment's coordinate must be the constant (0, 0)", "SubpassData-04660");
  } else if (v.vulkan && v.field(image, Field.Format) === ImageFormat.Unknown) {
    needCapability(
      v,
      "an image without a format",
      does & Does.Write ? Capability.StorageImageWriteWithoutFormat : Capability.StorageImageReadWithoutFormat,
    );
  }
  if (v.field(image, Field.Sampled) !== 2) return;
  if (dim === Dim.Dim1D) needCapability(v, "a 1D storage image", Capability.Image1D);
  else if (dim === Dim.Rect) needCapability(v, "a Rect storage image", Capability.ImageRect);
  else if (dim === Dim.Buffer) needCapability(v, "a storage texel buffer", Capability.ImageBuffer);
  else if (dim === Dim.Cube && arrayed) needCapability(v, "a storage cube array", Capability.ImageCubeArray);
  if (arrayed && v.field(image, Field.Multisampled) === 1)
    needCapability(v, "a multisampled storage array", Capability.ImageMSArray);
}

function texelOf(v: Validation, does: number): number {
  if (does & Does.Write) {
    expectOperand(v, 3, NUMBERS, "the texel");
    return v.typeAt(3);
  }
  let texel = v.word(1);
  if (does & Does.Sparse) {
    v.need(
      v.is[texel] & Is.Struct && v.counts[texel] === 2 && v.fits(v.field(texel, 2), Is.Scalar, Is.Int),
      "the result must be a struct of an integer and a texel",
    );
    texel = v.field(texel, 3);
  }
  if (does & Does.Read) expectResult(v, v.vulkan ? TEXEL : NUMBERS, texel, "Result-04780");
  else expectResult(v, does & Does.Compare && !(does & Does.Gather) ? NUMBER : TEXEL, texel);
  return texel;
}

function checkFiltering(v: Validation, image: number, does: number): void {
  const dim = v.field(image, Field.Dim);
  v.need(v.field(image, Field.Multisampled) === 0, "a multisampled image cannot be sampled or gathered");
  if (does & Does.Project) {
    v.need(
      dim <= Dim.Rect && dim !== Dim.Cube && v.field(image, Field.Arrayed) === 0,
      "projection needs a 1D, 2D, 3D or Rect image that is not arrayed",
    );
  }
  if (does & Does.Compare) {
    expectOperand(v, 5, FLOAT32, "the reference");
    v.need(!v.vulkan || dim !== Dim.Dim3D, "a 3D image cannot be compared with a reference", "OpImage-04777");
  }
  if ((does & Does.Gather) === 0) return;
  v.need(dim === Dim.Dim2D || dim === Dim.Cube || dim === Dim.Rect, "a gather needs a 2D, cube or Rect image");
  if (does & Does.Compare) return;
  expectOperand(v, 5, INT32, "the component");
  v.need(!v.vulkan || v.isConstant(v.word(5)), "the component must be a constant", "OpImageGather-04664");
}

function checkAccess(v: Validation, does: number): void {
  const direct = (does & (Does.Fetch | Does.Read | Does.Write)) !== 0;
  const start = does & Does.Write ? 1 : 3;
  const texel = texelOf(v, does);
  const image = imageAt(v, start, !direct);
  const cube = v.field(image, Field.Dim) === Dim.Cube;
  if (does & Does.Compare) needType(v, "the texel's scalar", v.scalars[texel], v.field(image, Field.SampledType));
  else needSampledType(v, image, texel);
  const size = planeSize(v, image) + (does & Does.Project ? 1 : direct && cube ? 0 : v.field(image, Field.Arrayed));
  const anyNumber =
    does & (Does.Read | Does.Write) || (v.opcode === Op.ImageSampleExplicitLod && v.has(Capability.Kernel));
  checkCoordinate(v, start + 1, anyNumber ? NUMBERS32 : direct ? INTS32 : FLOATS32, size);
  if (does & Does.Fetch)
    v.need(!cube && v.field(image, Field.Sampled) === 1, "a fetch needs an image with Sampled 1 that is no cube");
  else if (direct) checkStorageAccess(v, image, does);
  else checkFiltering(v, image, does);
  checkImageOperands(v, does & Does.Write ? 4 : does & (Does.Compare | Does.Gather) ? 6 : 5, image, does, texel);
}

/** What the instruction does is spelt in its name. */
function accessRule(opcode: Op): Rule {
  const name = opcodeName(opcode);
  const parts = {
    ImplicitLod: Does.ImplicitLod,
    ExplicitLod: Does.ExplicitLod,
    Fetch: Does.Fetch,
    Gather: Does.Gather,
    Read: Does.Read,
    Write: Does.Write,
    Dref: Does.Compare,
    Proj: Does.Project,
    Sparse: Does.Sparse,
  };
  const does = Object.entries(parts).reduce((bits, [part, bit]) => (name.includes(part) ? bits | bit : bits), 0);
  if (does & Does.Sparse && does & Does.Project) return (v) => v.reject("this instruction is reserved");
  return (v) => checkAccess(v, does);
}

function checkSampledImage(v: Validation): void {
  v.need(v.op(v.word(1)) === Op.TypeSampledImage, "the result must be a sampled image");
  const image = imageAt(v, 3, false);
  const wanted = v.field(v.word(1), 2);
  for (let field = Field.SampledType; field <= Field.Format; field++) {
    v.need(
      field === Field.Depth || v.field(image, field) === v.field(wanted, field),
      "the image must have the result's image type, apart from Depth",
    );
  }
  v.need(v.op(v.typeAt(4)) === Op.TypeSampler, "the second operand must be a sampler");
  v.roles[v.word(2)] |= Role.SampledImage;
}

export function checkSampledImageUse(v: Validation, id: number): void {
  if (v.blocks[id] !== v.block) v.reject(`the sampled image ${v.name(id)} must be used in the block that makes it`);
  if (v.opcode >= Op.ImageSampleImplicitLod && v.opcode <= Op.ImageSampleProjDrefExplicitLod) return;
  if (/^Op(Image|CopyObject|Store|Convert)/.test(opcodeName(v.opcode))) return;
  v.reject(`${v.name(id)} comes from OpSampledImage, and cannot be used here`);
}

function checkTexelPointer(v: Validation): void {
  const result = v.word(1);
  const untyped = v.opcode === Op.UntypedImageTexelPointerEXT;
  const start = untyped ? 4 : 3;
  v.need(
    v.is[result] & Is.Pointer && v.storageOf(result) === StorageClass.Image,
    "the result must be a pointer into Image storage",
  );
  const pointer = pointerAt(v, start);
  const image = untyped ? v.word(3) : v.pointee(pointer);
  v.need(v.op(image) === Op.TypeImage, "the operand must point to an image");
  const texel = v.pointee(result);
  const halves = v.is[texel] & Is.Vector && v.width(texel) === 16 && v.has(Capability.AtomicFloat16VectorNV);
  if (texel !== 0 && !halves) needType(v, "the result's pointee", texel, v.field(image, Field.SampledType));
  const dim = v.field(image, Field.Dim);
  v.need(dim !== Dim.SubpassData && dim !== Dim.TileImageDataEXT, "an attachment has no texel pointers");
  const arrayed = v.field(image, Field.Arrayed);
  v.need(
    !arrayed || dim === Dim.Dim1D || dim === Dim.Dim2D || dim === Dim.Cube,
    "only 1D, 2D and cube images are arrayed",
  );
  const size = planeSize(v, image) + (dim === Dim.Cube ? 0 : arrayed);
  expectOperand(v, start + 1, INTS32, "the coordinate");
  if (v.counts[v.typeAt(start + 1)] !== size) v.reject(`the coordinate must have ${size} components`);
  expectOperand(v, start + 2, INT, "the sample");
  v.need(
    v.field(image, Field.Multisampled) === 1 || v.constantValue(v.word(start + 2)) === 0,
    "without multisampling, the sample must be the constant 0",
  );
  const format = v.field(image, Field.Format);
  const atomic =
    format === ImageFormat.R32f ||
    format === ImageFormat.R32i ||
    format === ImageFormat.R32ui ||
    format >= ImageFormat.R64ui;
  const vuid = untyped ? "OpUntypedImageTexelPointerEXT-11416" : "OpImageTexelPointer-04658";
  v.need(!v.vulkan || atomic || halves, "the format must be R32f, R32i, R32ui, R64i or R64ui", vuid);
}

function needSampledOnly(v: Validation, image: number): void {
  needLevels(v, image);
  v.need(
    !v.vulkan || v.field(image, Field.Sampled) === 1,
    "the image must have Sampled 1",
    "OpImageQuerySizeLod-04659",
  );
}

function checkSizeQuery(v: Validation): void {
  expectResult(v, INTS);
  const image = imageAt(v, 3, false);
  const dim = v.field(image, Field.Dim);
  const multisampled = v.field(image, Field.Multisampled) === 1;
  if (v.opcode === Op.ImageQuerySizeLod) {
    needSampledOnly(v, image);
    v.need(!multisampled, "a multisampled image has no levels");
    expectOperand(v, 4, INT32, "the level");
  } else {
    v.need(dim <= Dim.Buffer, "an attachment's size cannot be asked for");
    v.need(
      dim > Dim.Cube || multisampled || v.field(image, Field.Sampled) !== 1,
      "an image with levels needs OpImageQuerySizeLod",
    );
  }
  const size = (dim === Dim.Cube ? 2 : planeSize(v, image)) + v.field(image, Field.Arrayed);
  if (v.counts[v.word(1)] !== size) v.reject(`the result must have ${size} components`);
}

function checkLodQuery(v: Validation): void {
  expectResult(v, LEVELS);
  const image = imageAt(v, 3, true);
  needLevels(v, image);
  checkCoordinate(v, 4, v.has(Capability.Kernel) ? NUMBERS32 : FLOATS32, planeSize(v, image));
}

function checkCountQuery(v: Validation): void {
  expectResult(v, INT);
  const image = imageAt(v, 3, false);
  if (v.opcode === Op.ImageQueryLevels) needSampledOnly(v, image);
  else if (v.opcode === Op.ImageQuerySamples) {
    v.need(
      v.field(image, Field.Dim) === Dim.Dim2D && v.field(image, Field.Multisampled) === 1,
      "the image must be 2D and multisampled",
    );
  }
}

function checkColorRead(v: Validation): void {
  v.need(v.field(v.typeAt(3), Field.Dim) === Dim.TileImageDataEXT, "the operand must be a tile image");
  needSampledType(v, v.typeAt(3), v.word(1));
}

export function imageRules(): Rules {
  const accesses = [
    ...span(Op.ImageSampleImplicitLod, Op.ImageWrite),
    ...span(Op.ImageSparseSampleImplicitLod, Op.ImageSparseDrefGather),
    Op.ImageSparseRead,
  ];
  return [
    ...accesses.map((opcode) => [[opcode], accessRule(opcode)] as const),
    [[Op.SampledImage], checkSampledImage],
    [[Op.Image], (v) => needType(v, "the result", v.word(1), imageAt(v, 3, true))],
    [[Op.ImageTexelPointer, Op.UntypedImageTexelPointerEXT], checkTexelPointer],
    [[Op.ImageQuerySize, Op.ImageQuerySizeLod], checkSizeQuery],
    [[Op.ImageQueryLod], checkLodQuery],
    [[Op.ImageQueryLevels, Op.ImageQuerySamples, Op.ImageQueryFormat, Op.ImageQueryOrder], checkCountQuery],
    [[Op.ColorAttachmentReadEXT], checkColorRead],
  ];
}
