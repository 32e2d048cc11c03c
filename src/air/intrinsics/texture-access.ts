// What texture functions share: the shape in their names, their operands, and the descriptors behind their handles.
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, Decoration, Dim, ImageFormat, Op } from "../../spirv/enums.generated.ts";
import { I32, type Type, TypeKind, vectorType } from "../bitcode/types.ts";
import type { NumberKind } from "../entry/context.ts";
import { fromOuter, kindOfName } from "../entry/interface-types.ts";
import { Descriptor } from "../entry/resources.ts";
import { isNative, type Pointer, RegionKind, type Value } from "../lift/values.ts";
import { Num } from "../num.ts";
import type { Site } from "./site.ts";

export interface Shape {
  dim: Dim;
  /** Of a coordinate that samples it. */
  axes: number;
  isDepth: boolean;
  isArray: boolean;
  isMultisampled: boolean;
}

/** The meaning of the handle of a texture that was never given one. */
export const NULL_TEXTURE = Symbol("null texture");

/** Reads a call's operands in order. Later versions of AIR add theirs in between, so their types tell which are there. */
export class Operands {
  /** After the texture. */
  at = 1;

  constructor(private readonly site: Site) {}

  get left(): number {
    return this.site.call.args.length - this.at;
  }

  is(kind: TypeKind, lanes = 1): boolean {
    const type = this.site.call.args[this.at]?.type;
    return type?.scalar.kind === kind && type.lanes === lanes;
  }

  pointer(): Value {
    return this.site.pointer(this.at++);
  }

  float(lanes = 1): Num {
    return this.site.number(this.at++, TypeKind.Float, lanes).resize(32);
  }

  word(lanes = 1, signed = false): Num {
    return this.site.word(this.at++, lanes, signed);
  }

  /** Its value as well, which must be known now. */
  constant(what: string): number {
    this.site.number(this.at, TypeKind.Int, 1);
    return (
      this.site.constant(this.at++) ??
      this.site.unsupported(`is not supported with a ${what} that is chosen at run time`)
    );
  }

  /** Takes an operand that is a constant zero, and leaves any other. */
  skipZero(): boolean {
    const arg = this.site.call.args[this.at];
    const lanes = arg && isNative(arg.type) ? constantLanes(this.site, arg) : undefined;
    const isZero = lanes?.every((lane) => lane === 0) ?? false;
    if (isZero) this.at++;
    return isZero;
  }

  /** All that may be left is the given number of integers, such as the access qualifier. */
  end(most = 1): void {
    for (let count = 0; count < most && this.is(TypeKind.Int); count++) this.at++;
    if (this.left !== 0) this.site.wrongSignature();
  }
}

/** The lanes of a constant: integers as signed, and floats as their bits. */
export function constantLanes({ lifter }: Site, { type, id, constant }: Value): number[] | undefined {
  const { editor } = lifter;
  const opcode = editor.opcodeOf(id);
  if (opcode === Op.ConstantNull || opcode === Op.Undef) return new Array(type.lanes).fill(0);
  const values =
    opcode === Op.ConstantComposite
      ? editor.wordsFrom(editor.definition(id), 3).map((lane) => editor.constantValue(lane))
      : [constant ?? editor.constantValue(id)];
  return values.every((value) => value !== undefined)
    ? values.map((value) => Number(BigInt.asIntN(type.scalar.bits, value)))
    : undefined;
}

/** The pointer to a descriptor, and whether threads may differ in it. */
export interface Element {
  pointer: Id;
  varies: boolean;
}

export function elementOf(
  site: Site,
  descriptor: Descriptor,
  handle: Pointer,
  type: Id,
  capability: Capability,
  decorations: Decoration[] = [],
): Element {
  const { cx, lifter } = site;
  const { b, editor } = lifter;
  const { count, binding, input, variables } = descriptor;
  let variable = variables.get(type);
  if (variable === undefined) {
    variable = cx.descriptor(
      count === 1 ? type : editor.types.type(Op.TypeArray, type, b.word(count)),
      binding,
      input.name,
    );
    for (const decoration of decorations) editor.decorate(variable, decoration);
    variables.set(type, variable);
  }
  if (count === 1) return { pointer: variable, varies: false };
  const index = lifter.offsetOf(handle);
  const varies = editor.constantValue(index) === undefined;
  if (varies) for (const needed of [Capability.ShaderNonUniform, capability]) cx.need(needed);
  return { pointer: marked(site, b.chain(type, variable, index), varies), varies };
}

export function marked({ lifter }: Site, id: Id, varies: boolean): Id {
  if (varies) lifter.editor.decorate(id, Decoration.NonUniform);
  return id;
}

/** A texture operand, once it is known which descriptor it is. */
export class Texture {
  readonly kind: NumberKind;
  readonly isStorage: boolean;
  readonly typeId: Id;
  readonly element: Element;

  constructor(
    readonly site: Site,
    readonly shape: Shape,
    descriptor: Descriptor,
    handle: Pointer,
    isAtomic: boolean,
  ) {
    const { cx, lifter } = site;
    const { type, access } = descriptor.input;
    const channel = /(?:texture|depth)\w*<\s*(\w+)/.exec(type)?.[1];
    this.kind = channel ? kindOfName(channel) : site.isSigned ? "int" : site.suffixes.includes("u") ? "uint" : "float";
    this.isStorage = access === "write" || access === "read_write";
    const { dim, isDepth, isArray, isMultisampled } = shape;
    const format = !isAtomic ? ImageFormat.Unknown : this.kind === "int" ? ImageFormat.R32i : ImageFormat.R32ui;
    const traits = [isDepth, isArray, isMultisampled].map(Number);
    this.typeId = lifter.editor.types.type(
      Op.TypeImage,
      cx.outerType(this.kind, 1),
      dim,
      ...traits,
      this.isStorage ? 2 : 1,
      format,
    );
    const pick = (sampled: Capability, storage: Capability): Capability => (this.isStorage ? storage : sampled);
    if (dim === Dim.Dim1D) cx.need(pick(Capability.Sampled1D, Capability.Image1D));
    if (dim === Dim.Buffer) cx.need(pick(Capability.SampledBuffer, Capability.ImageBuffer));
    if (dim === Dim.Cube && isArray) cx.need(pick(Capability.SampledCubeArray, Capability.ImageCubeArray));
    if (isMultisampled && this.isStorage)
      site.unsupported("is not supported on a multisampled texture that may be written");
    const indexing =
      dim === Dim.Buffer
        ? pick(
            Capability.UniformTexelBufferArrayNonUniformIndexing,
            Capability.StorageTexelBufferArrayNonUniformIndexing,
          )
        : pick(Capability.SampledImageArrayNonUniformIndexing, Capability.StorageImageArrayNonUniformIndexing);
    const decorations =
      access === "write" ? [Decoration.NonReadable] : access === "read_write" ? [Decoration.Coherent] : [];
    this.element = elementOf(site, descriptor, handle, this.typeId, indexing, decorations);
  }

  /** Loaded at each use, since the uses may be in different arms of a choice among samplers. */
  get image(): Id {
    return marked(this.site, this.site.lifter.b.load(this.element.pointer), this.element.varies);
  }

  get hasLevels(): boolean {
    return !this.isStorage && !this.shape.isMultisampled && this.shape.dim !== Dim.Buffer;
  }

  /** The width, the height and the depth, as far as it has them, and then the number of layers or cubes. */
  size(level?: Num): Num {
    const { cx, lifter } = this.site;
    const lanes = (this.shape.dim === Dim.Cube ? 2 : this.shape.axes) + Number(this.shape.isArray);
    const type = lanes === 1 ? I32 : vectorType(I32, lanes);
    cx.need(Capability.ImageQuery);
    if (this.hasLevels)
      return cx.num(type, lifter.op(Op.ImageQuerySizeLod, type, this.image, level?.id ?? lifter.b.word(0)));
    const size = cx.num(type, lifter.op(Op.ImageQuerySize, type, this.image));
    return level ? size.shr(level.splat(lanes)).max(1) : size;
  }

  /** Runs an instruction that gives four channels, and returns as many as `type` has. */
  texel(type: Type, opcode: Op, ...operands: number[]): Num {
    const { cx, lifter } = this.site;
    if (!isNative(type) || (type.scalar.kind === TypeKind.Float) !== (this.kind === "float"))
      this.site.wrongSignature();
    const all = fromOuter(
      cx,
      lifter.b.op(opcode, cx.outerType(this.kind, 4), ...operands),
      this.kind,
      vectorType(type.scalar, 4),
    );
    return type.lanes === 4 ? all : Num.vector(all.lanes.slice(0, type.lanes));
  }
}

export function notAHandle(site: Site, what: string): never {
  return site.unsupported(
    `needs a ${what} that is an argument, or a member of an argument buffer that is passed by reference`,
  );
}

/** Writes `use` for each texture that the first operand may be. A null texture gives zeros. */
export function withTexture(
  site: Site,
  shape: Shape,
  type: Type,
  use: (texture: Texture) => Value | undefined,
  isAtomic = false,
): Value {
  return site.lifter.resolve(site.pointer(0), type, ({ kind, meaning }, handle) => {
    if (kind === RegionKind.Null || meaning === NULL_TEXTURE)
      return type.kind === TypeKind.Void ? undefined : site.lifter.zero(type);
    if (!(meaning instanceof Descriptor) || meaning.input.kind !== "air.texture") notAHandle(site, "texture");
    return use(new Texture(site, shape, meaning, handle, isAtomic));
  });
}

/** From AIR 2.2 a texel comes with a byte that is 0 where the texture is resident. */
export function withResidency(site: Site, read: (type: Type) => Value): Value {
  const { type, lifter } = site;
  if (type.kind !== TypeKind.Struct) return read(site.numberType());
  if (type.members.length !== 2 || !type.members.every(isNative)) site.wrongSignature();
  return lifter.aggregate(type, [read(type.members[0]), lifter.zero(type.members[1])]);
}
