import { alignUp } from "../semantics/integer.ts";
import { Decorated, decorateMembers } from "../spirv/decorated.ts";
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { DeclaredType } from "../spirv/types.ts";
import type { Lowering } from "./context.ts";

export interface Member {
  type: ShaderType;
  decorated: Decorated;
  firstPart: number;
  /** Where we put it in memory whose layout is ours to choose. */
  packedOffset: number;
}

const UNDECORATED = new Decorated();
const NO_MEMBERS: readonly Member[] = [];
const MAX_TYPE_DEPTH = 256;
/** Parts in one value, such as a whole array that is loaded or stored. */
export const MAX_VALUE_PARTS = 1 << 16;

/** A value of a type is a flat list of parts: Bools and Words. A 64-bit scalar is two parts, low word first. */
export class ShaderType extends DeclaredType {
  parts = 0;
  members = NO_MEMBERS;
  packedBytes = 0;
  packedAlignment = 4;
  depth = 0;
  /** Whether it is or holds a runtime array. */
  unsized = false;
}

/** Whether values of the two types have the same parts with the same widths. */
export function sameShape(a: ShaderType, b: ShaderType): boolean {
  if (a === b) return true;
  if (a.parts !== b.parts || a.length !== b.length || a.parts > MAX_VALUE_PARTS) return false;
  if (a.isNumeric || b.isNumeric) return a.isNumeric && b.isNumeric && a.width === b.width;
  if (a.kind !== b.kind) return false;
  if (a.kind === Kind.Struct) return a.parts === 0 || sameMembers(a, b);
  return a.kind >= Kind.Pointer || a.element === a || sameShape(a.element, b.element);
}

/** Reads the type that the instruction at `cx.at` declares. Array lengths follow the specialization. */
function sameMembers(a: ShaderType, b: ShaderType): boolean {
  return a.members.every((member, i) => sameShape(member.type, b.members[i].type));
}

export function readType(cx: Lowering, opcode: Op): ShaderType {
  const type = describe(cx, opcode, cx.word(1));
  if (type.depth > MAX_TYPE_DEPTH) cx.fail("limit/nesting", `types nest more than ${MAX_TYPE_DEPTH} deep`);
  return type;
}

function describe(cx: Lowering, opcode: Op, id: number): ShaderType {
  switch (opcode) {
    case Op.TypeVoid:
      return new ShaderType(id, Kind.Void);
    case Op.TypeBool:
      return scalar(id, Kind.Bool, 1);
    case Op.TypeInt:
    case Op.TypeFloat:
      return number(cx, id, opcode === Op.TypeInt);
    case Op.TypeVector:
      return sequence(cx, id, Kind.Vector, cx.word(3));
    case Op.TypeMatrix:
      return sequence(cx, id, Kind.Matrix, cx.word(3));
    case Op.TypeArray:
      return sequence(cx, id, Kind.Array, cx.constantAt(3));
    case Op.TypeRuntimeArray:
      return sequence(cx, id, Kind.RuntimeArray, 0);
    case Op.TypeStruct:
      return struct(cx, id);
    case Op.TypePointer: {
      const storage: StorageClass = cx.word(2);
      const isTwoWords = storage === StorageClass.PhysicalStorageBuffer || storage === StorageClass.StorageBuffer;
      const type = opaque(id, Kind.Pointer, isTwoWords ? 2 : 1);
      type.storage = storage;
      type.pointeeId = cx.word(3);
      type.stride = cx.declarations.parameter(id, Decoration.ArrayStride) ?? -1;
      return type;
    }
    case Op.TypeSampler:
      return opaque(id, Kind.Sampler, 1);
    case Op.TypeImage:
    case Op.TypeSampledImage: {
      const type = opcode === Op.TypeImage ? opaque(id, Kind.Image, 1) : opaque(id, Kind.SampledImage, 2);
      type.readImage(cx, cx.typeAt(2));
      return type;
    }
    default:
      return cx.unsupportedInstruction();
  }
}

function scalar(id: number, kind: Kind, width: number): ShaderType {
  const type = new ShaderType(id, kind);
  type.width = width;
  type.parts = width === 64 ? 2 : 1;
  type.packedBytes = type.packedAlignment = width === 1 ? 4 : width / 8;
  return type;
}

function number(cx: Lowering, id: number, isInteger: boolean): ShaderType {
  const width = cx.word(2);
  if (!isInteger && cx.hasWord(3)) cx.lacksHardware("bfloat16 and 8-bit floats");
  if (width !== 16 && width !== 32 && width !== 64 && !(isInteger && width === 8)) {
    cx.fail("unsupported/type", `${width}-bit ${isInteger ? "integers" : "floats"} are not supported`);
  }
  const type = scalar(id, isInteger ? Kind.Int : Kind.Float, width);
  type.signed = isInteger && cx.word(3) !== 0;
  return type;
}

function opaque(id: number, kind: Kind, parts: number): ShaderType {
  const type = new ShaderType(id, kind);
  type.parts = parts;
  type.packedBytes = type.packedAlignment = 4 * parts;
  return type;
}

function sequence(cx: Lowering, id: number, kind: Kind, length: number): ShaderType {
  const type = new ShaderType(id, kind);
  const element = cx.typeAt(2);
  if (type.isArray) {
    if (element.kind === Kind.Void || (kind === Kind.Array && length === 0)) cx.invalid("the array has no elements");
    type.stride = cx.declarations.parameter(id, Decoration.ArrayStride) ?? -1;
    type.element = element;
    type.length = length;
  } else {
    type.readVectorOrMatrix(cx, element);
  }
  type.unsized = element.unsized || kind === Kind.RuntimeArray;
  type.parts = length && element.parts * length;
  type.packedBytes = length && element.packedBytes * length;
  type.packedAlignment = element.packedAlignment;
  type.depth = element.depth + 1;
  return type;
}

function struct(cx: Lowering, id: number): ShaderType {
  const type = new ShaderType(id, Kind.Struct);
  const members: Member[] = new Array(cx.end - cx.at - 2);
  const isDecorated = cx.declarations.of(id) !== undefined;
  for (let word = 2; cx.hasWord(word); word++) {
    const member = cx.typeAt(word);
    const packedOffset = alignUp(type.packedBytes, member.packedAlignment);
    members[word - 2] = {
      type: member,
      decorated: isDecorated ? new Decorated() : UNDECORATED,
      firstPart: type.parts,
      packedOffset,
    };
    type.parts += member.parts;
    type.unsized ||= member.unsized;
    type.packedBytes = packedOffset + member.packedBytes;
    type.packedAlignment = Math.max(type.packedAlignment, member.packedAlignment);
    type.depth = Math.max(type.depth, member.depth + 1);
  }
  decorateMembers(cx.declarations, id, members);
  type.packedBytes = alignUp(type.packedBytes, type.packedAlignment);
  type.members = members;
  type.length = members.length;
  return type;
}
