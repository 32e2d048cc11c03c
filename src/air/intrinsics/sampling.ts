// The texture functions that take a sampler.
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, Dim, Glsl, ImageOperands, Op } from "../../spirv/enums.generated.ts";
import { FLOAT, type Type, TypeKind, vectorType } from "../bitcode/types.ts";
import {
  constexprSampler,
  isNearest,
  NEAREST_TEXEL,
  PIXEL_COORDINATES,
  packedState,
} from "../entry/constexpr-samplers.ts";
import { Descriptor } from "../entry/resources.ts";
import { RegionKind, type Value } from "../lift/values.ts";
import { Num } from "../num.ts";
import type { Site } from "./site.ts";
import {
  constantLanes,
  type Element,
  elementOf,
  marked,
  notAHandle,
  Operands,
  type Shape,
  type Texture,
  withResidency,
  withTexture,
} from "./texture-access.ts";

interface Request {
  coordinate: Num;
  layer?: Num;
  reference?: Num;
  offset?: Value;
  bias?: Num;
  level?: Num;
  minLevel?: Num;
  gradients?: Num[];
  /** Only a gather has one. */
  component?: number;
  asksLevel?: boolean;
}

interface SamplerRequest extends Request {
  sampler: Value;
}

/** The sampler, the coordinate, the layer and the value to compare with, which start every form. */
function readStart(operands: Operands, shape: Shape, compares: boolean): SamplerRequest {
  const sampler = operands.pointer();
  // A depth texture states its format here.
  if (shape.isDepth) operands.word();
  const coordinate = operands.float(shape.axes);
  const layer = shape.isArray ? operands.word() : undefined;
  return { sampler, coordinate, layer, reference: compares ? operands.float() : undefined };
}

function readOffset(site: Site, operands: Operands, shape: Shape): Value | undefined {
  if (shape.dim === Dim.Cube) return undefined;
  const isEnabled = operands.constant("offset flag") !== 0;
  if (operands.skipZero()) return undefined;
  const offset = site.call.args[operands.at];
  operands.word(shape.axes);
  return isEnabled ? offset : undefined;
}

const readMinLevel = (operands: Operands): Num | undefined =>
  operands.is(TypeKind.Float) && !operands.skipZero() ? operands.float() : undefined;

export function sample(site: Site, shape: Shape, compares: boolean, hasGradients: boolean): Value {
  const operands = new Operands(site);
  const request = readStart(operands, shape, compares);
  if (hasGradients) {
    request.gradients = [operands.float(shape.axes), operands.float(shape.axes)];
    request.minLevel = readMinLevel(operands);
    request.offset = readOffset(site, operands, shape);
  } else {
    request.offset = readOffset(site, operands, shape);
    if (operands.constant("kind of level") !== 0) request.level = operands.float();
    else if (!operands.skipZero()) request.bias = operands.float();
    request.minLevel = readMinLevel(operands);
  }
  operands.end();
  return withResidency(site, (type) => withSampler(site, shape, type, request, write));
}

export function gather(site: Site, shape: Shape, compares: boolean): Value {
  const operands = new Operands(site);
  const request = readStart(operands, shape, compares);
  request.offset = readOffset(site, operands, shape);
  request.component = shape.isDepth ? 0 : operands.constant("component") & 3;
  operands.end();
  if (shape.dim !== Dim.Dim2D && shape.dim !== Dim.Cube) site.unknown();
  return withResidency(site, (type) => withSampler(site, shape, type, request, write));
}

export function calculateLevel(site: Site, shape: Shape, isClamped: boolean): Value {
  site.onlyIn("fragment");
  const operands = new Operands(site);
  const request: SamplerRequest = {
    sampler: operands.pointer(),
    coordinate: operands.float(shape.axes),
    asksLevel: true,
  };
  operands.end();
  return withSampler(site, shape, FLOAT, request, (_, sampled, { coordinate }) => {
    site.cx.need(Capability.ImageQuery);
    return coordinate.make(Op.ImageQueryLod, vectorType(FLOAT, 2), sampled, coordinate.id).lane(isClamped ? 0 : 1);
  });
}

type Write = (texture: Texture, sampled: Id, request: Request, type: Type) => Num;

function combined(texture: Texture, sampler: Element): Id {
  const { site } = texture;
  const { b, editor } = site.lifter;
  if (!texture.hasLevels) site.unsupported("needs a texture that may be sampled");
  const type = editor.types.type(Op.TypeSampledImage, texture.typeId);
  const loaded = marked(site, b.load(sampler.pointer), sampler.varies);
  return marked(site, b.op(Op.SampledImage, type, texture.image, loaded), sampler.varies || texture.element.varies);
}

function withSampler(site: Site, shape: Shape, type: Type, request: SamplerRequest, use: Write): Value {
  const { cx, lifter } = site;
  const withState = (texture: Texture, packed: bigint): Value => {
    const adapted = packed & PIXEL_COORDINATES ? inPixels(texture, packed, request) : request;
    return use(
      texture,
      combined(texture, { pointer: constexprSampler(cx, packed & ~PIXEL_COORDINATES), varies: false }),
      adapted,
      type,
    ).value;
  };
  return withTexture(site, shape, type, (texture) => {
    // The oldest compilers pass the state itself, cast to a pointer.
    if (request.sampler.constant) return withState(texture, request.sampler.constant);
    return lifter.resolve(request.sampler, type, ({ kind, meaning, global }, handle) => {
      if (kind === RegionKind.Null) return lifter.zero(type);
      if (global) return withState(texture, packedState(cx, global));
      if (!(meaning instanceof Descriptor) || meaning.input.kind !== "air.sampler") notAHandle(site, "sampler");
      const samplerType = lifter.editor.types.type(Op.TypeSampler);
      const sampler = elementOf(site, meaning, handle, samplerType, Capability.SampledImageArrayNonUniformIndexing);
      return use(texture, combined(texture, sampler), request, type).value;
    });
  });
}

/**
 * Vulkan's pixel coordinates serve only plain samples of images with one level, so the shader divides. Where whole
 * texels are picked it first moves away from their edges, which the division might round across.
 */
function inPixels(texture: Texture, packed: bigint, request: Request): Request {
  const { shape, site } = texture;
  const { layer, reference, component, offset } = request;
  const level = component === undefined ? site.cx.constant(FLOAT, 0) : undefined;
  let { coordinate } = request;
  if (shape.dim !== Dim.Cube) {
    if (component !== undefined) coordinate = coordinate.sub(0.5).glsl(Glsl.Floor).add(1);
    else if (isNearest(packed) && !request.asksLevel) coordinate = coordinate.glsl(Glsl.Floor).add(0.5);
    if (offset) coordinate = coordinate.add(site.cx.num(offset.type, offset.id).toFloat(true));
    coordinate = coordinate.div(Num.vector(texture.size().lanes.slice(0, shape.axes)).toFloat());
  }
  return { coordinate, layer, reference, component, level };
}

function write(texture: Texture, sampled: Id, request: Request, type: Type): Num {
  const { site } = texture;
  const { cx } = site;
  const { layer, reference, component, gradients, offset } = request;
  let { level, bias, minLevel } = request;
  const isGather = component !== undefined;
  // Outside a fragment function there are no derivatives, and Metal starts from the first level.
  if (!level && !gradients && !isGather && cx.record.stage !== "fragment")
    [level, bias] = [bias ?? cx.constant(FLOAT, 0), undefined];
  if (level && minLevel) [level, minLevel] = [level.max(minLevel), undefined];
  if (minLevel) cx.need(Capability.MinLod);
  const options: [ImageOperands, Id[] | undefined][] = [
    [ImageOperands.Bias, bias && [bias.id]],
    [ImageOperands.Lod, level && [level.id]],
    [ImageOperands.Grad, gradients?.map(({ id }) => id)],
    offset ? offsetOperand(site, offset, isGather) : [ImageOperands.None, undefined],
    [ImageOperands.MinLod, minLevel && [minLevel.id]],
  ];
  const mask = options.reduce((all, [bit, ids]) => (ids ? all | bit : all), 0);
  const rest = mask === 0 ? [] : [mask, ...options.flatMap(([, ids]) => ids ?? [])];
  const { id } = layer ? Num.vector([...request.coordinate.lanes, layer.toFloat()]) : request.coordinate;
  const isExplicit = level !== undefined || gradients !== undefined;
  if (isGather) {
    const opcode = reference ? Op.ImageDrefGather : Op.ImageGather;
    return texture.texel(type, opcode, sampled, id, reference?.id ?? site.lifter.b.word(component), ...rest);
  }
  if (!reference)
    return texture.texel(
      type,
      isExplicit ? Op.ImageSampleExplicitLod : Op.ImageSampleImplicitLod,
      sampled,
      id,
      ...rest,
    );
  if (type.kind !== TypeKind.Float || texture.kind !== "float") site.wrongSignature();
  const opcode = isExplicit ? Op.ImageSampleDrefExplicitLod : Op.ImageSampleDrefImplicitLod;
  return reference.make(opcode, FLOAT, sampled, id, reference.id, ...rest).resize(type.bits);
}

function offsetOperand(site: Site, offset: Value, isGather: boolean): [ImageOperands, Id[]] {
  const { cx, lifter } = site;
  const { types } = lifter.editor;
  const type = cx.outerType("int", offset.type.lanes);
  const lanes = constantLanes(site, offset)?.map((lane) => types.constant(Op.Constant, cx.outerType("int", 1), lane));
  if (lanes)
    return [
      ImageOperands.ConstOffset,
      [lanes.length === 1 ? lanes[0] : types.constant(Op.ConstantComposite, type, ...lanes)],
    ];
  if (!isGather) site.unsupported("is not supported with an offset that is chosen at run time");
  cx.need(Capability.ImageGatherExtended);
  return [ImageOperands.Offset, [lifter.b.op(Op.Bitcast, type, cx.num(offset.type, offset.id).resize(32, true).id)]];
}

/** SPIR-V cannot fetch from a sampled cube, so this samples the middle of the texel. */
export function readCubeTexel(
  texture: Texture,
  type: Type,
  texel: Num,
  face: Num,
  layer: Num | undefined,
  level: Num,
): Num {
  const { cx } = texture.site;
  const side = texture.size(level).lane(0).toFloat();
  const [s, t] = texel.lanes.map((axis) => axis.toFloat().mul(2).add(1).sub(side));
  const directions = [
    [side, t.neg(), s.neg()],
    [side.neg(), t.neg(), s],
    [s, side, t],
    [s, side.neg(), t.neg()],
    [s, t.neg(), side],
    [s.neg(), t.neg(), side.neg()],
  ].map((direction) => Num.vector(direction));
  const coordinate = directions.reduce((chosen, direction, index) => chosen.unless(face.eq(index), direction));
  const sampled = combined(texture, { pointer: constexprSampler(cx, NEAREST_TEXEL), varies: false });
  return write(texture, sampled, { coordinate, layer, level: level.toFloat() }, type);
}
