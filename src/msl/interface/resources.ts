/** Descriptors and push constants, as the body sees them. Their slots are settled afterwards. */

import { imageDescriptorType } from "../../pipeline/image-descriptor.ts";
import { decorationsOf, Trait } from "../../spirv/decorated.ts";
import { Decoration, Dim, ImageFormat, StorageClass } from "../../spirv/enums.generated.ts";
import { Kind } from "../../spirv/type-kind.ts";
import { layoutOfValue } from "../layout.ts";
import type { MslBinding } from "../options.ts";
import type { MslResource, MslShape } from "../program.ts";
import { ACCELERATION_STRUCTURE } from "../rays.ts";
import type { MslType } from "../types.ts";
import { type Ambient, handleOf, placeOf, type Value } from "../value.ts";
import type { Entry } from "./entry.ts";
import { ImageHandle, type Piece, type Role, SUFFIXES, type Texture } from "./image-handle.ts";
import { shapeOf, textureOf } from "./texture-type.ts";
import { Used } from "./usage.ts";

export type SlotKind = "buffer" | "texture" | "sampler";

const MAX_ARGUMENT_BUFFERS = 8;
const MAX_COUNT = 2 ** 20;

/** What takes one index, or one for each element. */
export interface Argument {
  kind: SlotKind;
  name: string;
  /** Of one element. For a buffer, what the pointer points to. */
  type: string;
  /** A buffer that the body names as a pointer, not a reference. */
  isPointer: boolean;
}

export interface Resource {
  /** Word offset of the variable. */
  at: number;
  record: MslResource;
  isArray: boolean;
  inArgumentBuffer: boolean;
  row: MslBinding | undefined;
  arguments: Argument[];
  /** Pointers into the implicit buffers. */
  size?: Ambient;
  swizzle?: Ambient;
  atomic?: { shape: MslShape; format: "r32ui" | "r32i" };
}

export function rowsOf({ options, stage }: Entry, set: number): MslBinding[] {
  const rows = (options.table ?? []).filter((row) => row.set === set && (row.stage ?? stage) === stage);
  const ofStage = new Set(rows.filter((row) => row.stage).map((row) => row.binding));
  return rows.filter((row) => row.stage || !ofStage.has(row.binding));
}

export function isArgumentBuffer({ options }: Entry, set: number | undefined): boolean {
  return (
    options.argumentBuffers === true &&
    set !== undefined &&
    set < MAX_ARGUMENT_BUFFERS &&
    !options.discreteSets?.includes(set)
  );
}

export function resourceVariable(entry: Entry, id: number, pointerType: MslType): Value {
  const { cx, options } = entry;
  const whole = cx.pointee(pointerType);
  const isPush = pointerType.storage === StorageClass.PushConstant;
  const isArray = whole.isArray && !isPush;
  const type = isArray ? whole.element : whole;
  if (type.isArray) cx.fail("unsupported/descriptor-array", "an array of descriptors must have one dimension");
  const { set, binding, traits } = decorationsOf(cx.declarations, id);
  if (!isPush && (set < 0 || binding < 0))
    cx.fail("invalid/binding", `${cx.name(id)} has no descriptor set or binding`);
  const row = options.table && !isPush ? rowsOf(entry, set).find((each) => each.binding === binding) : undefined;
  const count = isArray ? whole.length || row?.count || options.runtimeArrayLength : 1;
  if (!count) {
    const hint = "Give it a count in the table, or set runtimeArrayLength.";
    if (entry.usage.flags[id] & Used.Atomic) {
      const message = `an atomic on the bindless image ${cx.name(id)} cannot be resolved to a handle and its word buffer`;
      cx.fail("unsupported/atomic-handle", message, hint);
    }
    return cx.fail(
      "unsupported/descriptor-array",
      `Metal needs the length of the descriptor array ${cx.name(id)}`,
      hint,
    );
  }
  if (count > MAX_COUNT) cx.fail("limit/descriptors", `an array has more than ${MAX_COUNT} descriptors`);
  const name = cx.names.global(cx.survey.name(id), `_${id}`);
  const record: MslResource = isPush
    ? { name, type: "pushConstants", count, writable: false }
    : { name, type: "sampler", set, binding, count, writable: false };
  const inArgumentBuffer = isArgumentBuffer(entry, record.set);
  const resource: Resource = { at: cx.at, record, isArray, inArgumentBuffer, row, arguments: [] };
  entry.resources.push(resource);
  entry.resourceOf.set(id, resource);
  if (type.name === ACCELERATION_STRUCTURE) return accelerationVariable(entry, resource, pointerType, type);
  return type.opaque
    ? imageVariable(entry, resource, id, pointerType, type, traits)
    : bufferVariable(entry, resource, pointerType, type, traits);
}

/** The type of the name by which the body knows an argument. */
export function ambientType(
  { isArray, inArgumentBuffer, record, row }: Resource,
  { kind, type, isPointer }: Argument,
): string {
  if (kind !== "buffer" || type === ACCELERATION_STRUCTURE) {
    return isArray ? `${inArgumentBuffer ? "constant" : "thread const"} array<${type}, ${record.count}>&` : type;
  }
  if (isArray) return `${type}* const ${inArgumentBuffer && row?.dynamicOffset === undefined ? "constant" : "thread"}*`;
  return isPointer ? `${type}*` : `${type}&`;
}

function bufferVariable(entry: Entry, resource: Resource, pointerType: MslType, block: MslType, traits: number): Value {
  const { cx } = entry;
  const { record } = resource;
  if (block.kind !== Kind.Struct || !block.layout) return cx.lacks("uniforms outside a block");
  const isStorage =
    pointerType.storage === StorageClass.StorageBuffer || cx.declarations.has(block.id, Decoration.BufferBlock);
  let ofAll = -1;
  let ofAny = traits;
  for (const { decorated } of block.members) {
    ofAll &= decorated.traits;
    ofAny |= decorated.traits;
  }
  if (record.type !== "pushConstants") record.type = isStorage ? "storageBuffer" : "uniformBuffer";
  record.writable = isStorage && ((traits | ofAll) & Trait.NonWritable) === 0;
  const space = isStorage ? (record.writable ? "device" : "const device") : "constant";
  const argument: Argument = {
    kind: "buffer",
    name: record.name,
    type: `${space} ${block.layout.name}`,
    isPointer: false,
  };
  resource.arguments.push(argument);
  const place = placeOf(pointerType, record.name, block.layout, space);
  place.isBufferArray = resource.isArray;
  place.isVolatile = isStorage && (ofAny & (Trait.Volatile | Trait.Coherent)) !== 0;
  place.ambients = [{ name: record.name, type: ambientType(resource, argument) }];
  return place;
}

/** It takes a buffer's index, but is passed by value as a texture is. */
function accelerationVariable({ cx }: Entry, resource: Resource, pointerType: MslType, type: MslType): Value {
  const { record } = resource;
  if (resource.isArray) cx.fail("unsupported/descriptor-array", "arrays of acceleration structures are not supported");
  record.type = "accelerationStructure";
  resource.arguments.push({ kind: "buffer", name: record.name, type: type.name, isPointer: false });
  const place = placeOf(pointerType, record.name, layoutOfValue(cx, type), "thread");
  place.ambients = [{ name: record.name, type: type.name }];
  return place;
}

function imageVariable(
  entry: Entry,
  resource: Resource,
  id: number,
  pointerType: MslType,
  type: MslType,
  traits: number,
): Value {
  const { cx, options } = entry;
  const { record } = resource;
  const { image } = type;
  const parts: Piece[] = [];
  const nameFor = (role: Role): string =>
    parts.length === 0 ? record.name : cx.names.global(record.name + SUFFIXES[role], "_");
  const add = (role: Role, kind: SlotKind, metalType: string): void => {
    const argument = { kind, name: nameFor(role), type: metalType, isPointer: true };
    resource.arguments.push(argument);
    const elementType = kind === "buffer" ? `${metalType}*` : metalType;
    parts.push({
      role,
      suffix: SUFFIXES[role],
      text: argument.name,
      type: ambientType(resource, argument),
      elementType,
    });
  };
  let texture: Texture | undefined;
  if (image) {
    const used = entry.usage.flags[id];
    // Metal 3.1 has no atomics on cubes.
    const hasWords = (used & Used.Atomic) !== 0 && (cx.options.version < 30100 || image.dim === Dim.Cube);
    const sampled = type.element;
    texture = textureOf(entry, image, sampled, used, hasWords);
    add("texture", "texture", texture.type);
    record.type = imageDescriptorType(image, type.kind === Kind.SampledImage);
    record.writable = image.storage && image.dim !== Dim.SubpassData && (traits & Trait.NonWritable) === 0;
    if (
      resource.inArgumentBuffer &&
      texture.access.includes("write") &&
      cx.options.ios &&
      options.argumentBuffersTier !== 2
    ) {
      cx.fail("unsupported/metal", "on iOS, a writable texture in an argument buffer needs argumentBuffersTier 2");
    }
    if (hasWords) {
      const format = image.format === ImageFormat.R32i ? "r32i" : "r32ui";
      resource.atomic = { shape: shapeOf(image), format };
      add("words", "buffer", sampled.signed ? "device atomic_int" : "device atomic_uint");
    }
    if (options.swizzleTextureSamples && !image.storage && image.dim !== Dim.Buffer) {
      resource.swizzle = { name: nameFor("swizzle"), type: resource.isArray ? "constant uint*" : "uint" };
      const { name, type } = resource.swizzle;
      parts.push({ role: "swizzle", suffix: SUFFIXES.swizzle, text: name, type, elementType: "uint" });
    }
  }
  if (type.kind !== Kind.Image && image?.dim !== Dim.Buffer) add("sampler", "sampler", "sampler");
  const value = handleOf(pointerType, new ImageHandle(texture, parts, record.count));
  value.ambients = parts.map(({ text, type }) => ({ name: text, type }));
  return value;
}

export function bufferBytes(entry: Entry, place: Value): string {
  const { cx } = entry;
  const resource = entry.resourceOf.get(place.root);
  if (!resource)
    return cx.fail("unsupported/array-length", "the length of an array needs a buffer that is known by its binding");
  resource.size ??= {
    name: cx.names.global(`${resource.record.name}_size`, "_"),
    type: resource.isArray ? "constant uint*" : "uint",
  };
  return cx.use(resource.size) + (resource.isArray ? `[${place.descriptorIndex}]` : "");
}
