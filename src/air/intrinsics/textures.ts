// Texture functions by name, and those that take no sampler: reads, writes, atomics and queries.
import { Capability, Dim, ImageOperands, Op, Scope, StorageClass } from "../../spirv/enums.generated.ts";
import { I32, TypeKind, VOID } from "../bitcode/types.ts";
import { fromOuter, toOuter } from "../entry/interface-types.ts";
import type { Value } from "../lift/values.ts";
import { Num } from "../num.ts";
import { atomicOpcode, ordered } from "./atomics.ts";
import { calculateLevel, gather, readCubeTexel, sample } from "./sampling.ts";
import type { Intrinsic, Result, Site } from "./site.ts";
import {
  marked,
  NULL_TEXTURE,
  Operands,
  type Shape,
  type Texture,
  withResidency,
  withTexture,
} from "./texture-access.ts";

const NAME = /^(\w+?)_(texture|depth)_(1d|2d|3d|cube|buffer_1d)(_ms)?(_array)?(_grad)?$/;

const DIMENSIONS: Record<string, [Dim, axes: number]> = {
  "1d": [Dim.Dim1D, 1],
  "2d": [Dim.Dim2D, 2],
  "3d": [Dim.Dim3D, 3],
  cube: [Dim.Cube, 3],
  buffer_1d: [Dim.Buffer, 1],
};

const FUNCTIONS: Record<string, (site: Site, shape: Shape) => Result> = {
  gather: (site, shape) => gather(site, shape, false),
  gather_compare: (site, shape) => gather(site, shape, true),
  calculate_clamped_lod: (site, shape) => calculateLevel(site, shape, true),
  calculate_unclamped_lod: (site, shape) => calculateLevel(site, shape, false),
  read,
  write,
  // In SPIR-V a thread sees its own writes to a coherent image.
  fence: () => undefined,
  get_width: (site, shape) => extent(site, shape, 0),
  get_height: (site, shape) => extent(site, shape, 1),
  get_depth: (site, shape) => extent(site, shape, 2),
  get_array_size: (site, shape) =>
    shape.isArray ? query(site, shape, (texture) => texture.size().lane(texelAxes(shape))) : site.unknown(),
  get_num_mip_levels: (site, shape) =>
    query(site, shape, (texture) => count(texture, Op.ImageQueryLevels, texture.hasLevels)),
  get_num_samples: (site, shape) =>
    query(site, shape, (texture) => count(texture, Op.ImageQuerySamples, shape.isMultisampled)),
  get_null: (site) => site.lifter.handle(NULL_TEXTURE),
  // A null descriptor has no size.
  is_null: (site, shape) =>
    site.cx.num(I32, withTexture(site, shape, I32, (texture) => texture.size().lane(0).value).id).eq(0),
};

export function textureIntrinsic({ base }: Site): Intrinsic | undefined {
  // Reads name this sampler, which has no effect on them.
  if (base === "get_read_sampler") return (site) => site.lifter.zero(site.type);
  const [, operation, family, dimension, multisampled, array, gradients] = NAME.exec(base) ?? [];
  if (operation === undefined) return undefined;
  const [dim, axes] = DIMENSIONS[dimension];
  const shape: Shape = { dim, axes, isDepth: family === "depth", isArray: !!array, isMultisampled: !!multisampled };
  if ((shape.isMultisampled && dim !== Dim.Dim2D) || (shape.isArray && (dim === Dim.Dim3D || dim === Dim.Buffer)))
    return undefined;
  if (operation === "sample" || operation === "sample_compare")
    return (site) => sample(site, shape, operation !== "sample", !!gradients);
  const atomicOperation = /^atomic_(?:fetch_)?(\w+)_explicit$/.exec(operation)?.[1];
  if (atomicOperation) return (site) => atomic(site, shape, atomicOperation);
  return Object.hasOwn(FUNCTIONS, operation) && !gradients ? (site) => FUNCTIONS[operation](site, shape) : undefined;
}

function texelAxes({ dim, axes }: Shape): number {
  return dim === Dim.Cube ? 2 : axes;
}

function query(site: Site, shape: Shape, ask: (texture: Texture) => Num): Num {
  return site.cx
    .num(I32, withTexture(site, shape, I32, (texture) => ask(texture).value).id)
    .resize(site.numberType(TypeKind.Int).bits);
}

function extent(site: Site, shape: Shape, axis: number): Num {
  const operands = new Operands(site);
  const level = operands.left === 0 || operands.skipZero() ? undefined : operands.word();
  return axis < texelAxes(shape) ? query(site, shape, (texture) => texture.size(level).lane(axis)) : site.unknown();
}

function count(texture: Texture, opcode: Op, hasSeveral: boolean): Num {
  const { cx, lifter } = texture.site;
  if (hasSeveral) cx.need(Capability.ImageQuery);
  return hasSeveral ? cx.num(I32, lifter.op(opcode, I32, texture.image)) : cx.constant(I32, 1);
}

interface Place {
  texel: Num;
  face?: Num;
  layer?: Num;
}

/** From AIR 2.8 an offset follows, in the shapes where it is a vector. */
function readPlace(operands: Operands, shape: Shape, mayHaveOffset: boolean): Place {
  const axes = texelAxes(shape);
  const texel = operands.word(axes);
  const face = shape.dim === Dim.Cube ? operands.word() : undefined;
  const layer = shape.isArray ? operands.word() : undefined;
  const hasOffset = mayHaveOffset && axes > 1 && operands.is(TypeKind.Int, axes) && !operands.skipZero();
  return { texel: hasOffset ? texel.add(operands.word(axes, true)) : texel, face, layer };
}

function coordinateOf({ texel, face, layer }: Place): number {
  const slice = face && layer ? layer.mul(6).add(face) : (face ?? layer);
  return (slice ? Num.vector([...texel.lanes, slice]) : texel).id;
}

/** A storage image is one level. Vulkan binds the level, and Metal on most GPUs allows none but the first. */
function noOtherLevel(site: Site): never {
  return site.unsupported("is not supported with a level other than 0 of a texture that may be written");
}

function read(site: Site, shape: Shape): Value {
  const operands = new Operands(site);
  if (operands.is(TypeKind.Pointer)) operands.pointer();
  if (shape.isDepth) operands.word();
  const place = readPlace(operands, shape, true);
  const levelOrSample = shape.dim === Dim.Buffer || operands.skipZero() ? undefined : operands.word();
  operands.end();
  const index = levelOrSample ?? site.cx.constant(I32, 0);
  return withResidency(site, (type) =>
    withTexture(site, shape, type, (texture) => {
      if (texture.isStorage) {
        if (levelOrSample) noOtherLevel(site);
        site.cx.need(Capability.StorageImageReadWithoutFormat);
        return texture.texel(type, Op.ImageRead, texture.image, coordinateOf(place)).value;
      }
      if (place.face) return readCubeTexel(texture, type, place.texel, place.face, place.layer, index).value;
      const options =
        shape.dim === Dim.Buffer ? [] : [shape.isMultisampled ? ImageOperands.Sample : ImageOperands.Lod, index.id];
      return texture.texel(type, Op.ImageFetch, texture.image, coordinateOf(place), ...options).value;
    }),
  );
}

function checkWritable({ isStorage, site, kind }: Texture, isFloat: boolean): void {
  if (!isStorage) site.unsupported("needs a texture that may be written");
  if (isFloat !== (kind === "float")) site.wrongSignature();
}

function write(site: Site, shape: Shape): undefined {
  const operands = new Operands(site);
  const place = readPlace(operands, shape, false);
  const color = site.number(operands.at++, undefined, 4);
  if (shape.dim !== Dim.Buffer && !operands.skipZero()) noOtherLevel(site);
  operands.end();
  withTexture(site, shape, VOID, (texture) => {
    checkWritable(texture, color.isFloat);
    site.cx.need(Capability.StorageImageWriteWithoutFormat);
    return void site.lifter.b.emit(
      Op.ImageWrite,
      texture.image,
      coordinateOf(place),
      toOuter(site.cx, color, texture.kind),
    );
  });
}

/** Texels are vectors of four here too, but the texture has one channel. */
function atomic(site: Site, shape: Shape, operation: string): Result {
  const { cx, lifter } = site;
  const { b, editor } = lifter;
  const operands = new Operands(site);
  const channel = (): Num => {
    const value = site.number(operands.at++, TypeKind.Int, 4);
    return value.width === 32 ? value.lane(0) : site.unsupported("is not supported: texture atomics have 32 bits");
  };
  const stored = operation === "store" ? channel() : undefined;
  const place = readPlace(operands, shape, true);
  const expectedAt = operation.startsWith("compare_exchange") ? operands.pointer() : undefined;
  const expected = expectedAt && cx.num(I32, lifter.load(expectedAt, I32).id);
  const value = stored ?? (operation === "load" ? undefined : channel());
  const orderAt = operands.at;
  operands.end(3);
  const update = (texture: Texture): Value => {
    checkWritable(texture, false);
    const { kind, element } = texture;
    const type = cx.outerType(kind, 1);
    const texel = b.op(
      Op.ImageTexelPointer,
      editor.types.pointer(StorageClass.Image, type),
      element.pointer,
      coordinateOf(place),
      b.word(0),
    );
    const given = [value, expected].flatMap((operand) => (operand ? [toOuter(cx, operand, kind)] : []));
    const exchanges = stored || operation === "exchange";
    const opcode = expected
      ? Op.AtomicCompareExchange
      : value
        ? atomicOpcode(site, exchanges ? "xchg" : operation)
        : Op.AtomicLoad;
    const relaxed = expected ? [b.word(0), b.word(0)] : [b.word(0)];
    const old = b.op(opcode, type, marked(site, texel, element.varies), b.word(Scope.Device), ...relaxed, ...given);
    return fromOuter(cx, old, kind, I32).value;
  };
  const old = cx.num(I32, ordered(site, orderAt, () => withTexture(site, shape, I32, update, true)).id);
  if (expectedAt && expected) {
    lifter.store(expectedAt, old.value);
    return old.eq(expected);
  }
  return site.type.kind === TypeKind.Void ? undefined : Num.vector([old, ...[0, 0, 1].map((rest) => old.like(rest))]);
}
