/** LLVM's types, laid out as AIR's one data layout demands. */
import { alignUp } from "../../semantics/integer.ts";

export enum TypeKind {
  Void,
  Int,
  Float,
  Pointer,
  Vector,
  Array,
  Struct,
  Function,
  /** Labels, metadata, tokens, and the floats that no GPU has. */
  Other,
}

export enum AddressSpace {
  Thread,
  Device,
  Constant,
  Threadgroup,
}

const NO_TYPES: readonly Type[] = [];
const NO_OFFSETS: readonly number[] = [];

/** Compare types with `sameType`: equal ones need not be one object. */
export class Type {
  /** Of an integer, a float or a pointer. */
  bits = 0;
  /** Lanes, elements or members. */
  length = 0;
  /** Of a vector or an array; a function's result; a typed pointer's pointee. Otherwise the type itself. */
  element: Type = this;
  /** A struct's members or a function's parameters. */
  members = NO_TYPES;
  offsets = NO_OFFSETS;
  addressSpace: AddressSpace = AddressSpace.Thread;
  /** Of a named struct, or of an Other. */
  name = "";
  /** Bytes from one element of an array to the next. */
  size = 0;
  alignment = 1;
  /** How many scalars a value holds, an empty part counting as if it were not; and how deep they nest. */
  scalars = 1;
  depth = 0;

  constructor(public kind: TypeKind) {}

  /** The lane of a vector; otherwise the type itself. */
  get scalar(): Type {
    return this.kind === TypeKind.Vector ? this.element : this;
  }

  /** 1 for all but vectors. */
  get lanes(): number {
    return this.kind === TypeKind.Vector ? this.length : 1;
  }

  /** The type of a lane, an element or a member. */
  part(index: number): Type {
    return this.kind === TypeKind.Struct ? this.members[index] : this.element;
  }

  offsetOf(index: number): number {
    return this.kind === TypeKind.Struct ? this.offsets[index] : index * this.element.size;
  }
}

function powerOfTwoAbove(bytes: number): number {
  return 1 << Math.min(32 - Math.clz32(Math.ceil(Math.max(bytes, 1)) - 1), 30);
}

function scalarType(kind: TypeKind, bits: number): Type {
  const type = new Type(kind);
  const bytes = Math.ceil(bits / 8);
  type.bits = bits;
  type.alignment = Math.min(powerOfTwoAbove(bytes), 8);
  type.size = alignUp(bytes, type.alignment);
  return type;
}

export function intType(bits: number): Type {
  return scalarType(TypeKind.Int, bits);
}

export function floatType(bits: number): Type {
  return scalarType(TypeKind.Float, bits);
}

export function pointerType(addressSpace: AddressSpace): Type {
  const type = scalarType(TypeKind.Pointer, 64);
  type.addressSpace = addressSpace;
  return type;
}

export function otherType(name: string): Type {
  const type = new Type(TypeKind.Other);
  type.name = name;
  return type;
}

function sequenceType(kind: TypeKind, element: Type, length: number): Type {
  const type = new Type(kind);
  type.element = element;
  type.length = length;
  type.scalars = element.scalars * Math.max(length, 1);
  type.depth = element.depth + 1;
  return type;
}

export function vectorType(element: Type, length: number): Type {
  const type = sequenceType(TypeKind.Vector, element, length);
  type.size = powerOfTwoAbove((element.bits * length) / 8);
  type.alignment = type.size;
  return type;
}

export function arrayType(element: Type, length: number): Type {
  const type = sequenceType(TypeKind.Array, element, length);
  type.size = element.size * length;
  type.alignment = element.alignment;
  return type;
}

export function structType(members: readonly Type[], packed = false): Type {
  const type = new Type(TypeKind.Struct);
  const offsets: number[] = [];
  let end = 0;
  let scalars = 0;
  for (const member of members) {
    const alignment = packed ? 1 : member.alignment;
    offsets.push(alignUp(end, alignment));
    end = alignUp(end, alignment) + member.size;
    scalars += member.scalars;
    type.alignment = Math.max(type.alignment, alignment);
    type.depth = Math.max(type.depth, member.depth + 1);
  }
  type.members = members;
  type.offsets = offsets;
  type.length = members.length;
  type.size = alignUp(end, type.alignment);
  type.scalars = Math.max(scalars, 1);
  return type;
}

/** `scalar` in as many lanes as `shape` has. */
export function shapedLike(shape: Type, scalar: Type): Type {
  return shape.kind === TypeKind.Vector ? vectorType(scalar, shape.length) : scalar;
}

export const VOID = new Type(TypeKind.Void);
export const I1 = intType(1);
export const I8 = intType(8);
export const I16 = intType(16);
export const I32 = intType(32);
export const I64 = intType(64);
export const FLOAT = floatType(32);

/** A larger type is for memory only, and equals nothing but itself. */
export const MAX_VALUE_SCALARS = 1 << 14;

/** Whether values of the two have one shape. Pointees and the names of structs do not count. */
export function sameType(a: Type, b: Type): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind || a.bits !== b.bits || a.length !== b.length || a.scalars !== b.scalars) return false;
  if (a.scalars > MAX_VALUE_SCALARS) return false;
  if (a.kind === TypeKind.Vector || a.kind === TypeKind.Array) return sameType(a.element, b.element);
  return a.kind !== TypeKind.Struct || a.members.every((member, i) => sameType(member, b.members[i]));
}

/** As LLVM prints it today. */
export function typeName(type: Type): string {
  switch (type.kind) {
    case TypeKind.Void:
      return "void";
    case TypeKind.Int:
      return `i${type.bits}`;
    case TypeKind.Float:
      return type.bits === 16 ? "half" : type.bits === 32 ? "float" : "double";
    case TypeKind.Pointer:
      return type.addressSpace === AddressSpace.Thread ? "ptr" : `ptr addrspace(${type.addressSpace})`;
    case TypeKind.Vector:
      return `<${type.length} x ${typeName(type.element)}>`;
    case TypeKind.Array:
      return `[${type.length} x ${typeName(type.element)}]`;
    case TypeKind.Struct:
      if (type.name) return `%${type.name}`;
      return type.scalars > 64 ? "{ ... }" : `{ ${type.members.map(typeName).join(", ")} }`;
    case TypeKind.Function:
      return "function";
    default:
      return type.name;
  }
}
