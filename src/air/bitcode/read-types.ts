import { ShaderError } from "../../base/errors.ts";
import { Entry } from "./bitstream.ts";
import type { Tables } from "./tables.ts";
import {
  arrayType,
  floatType,
  intType,
  otherType,
  pointerType,
  structType,
  Type,
  TypeKind,
  VOID,
  vectorType,
} from "./types.ts";

enum Code {
  Count = 1,
  Void = 2,
  Float = 3,
  Double = 4,
  Opaque = 6,
  Integer = 7,
  Pointer = 8,
  Half = 10,
  Array = 11,
  Vector = 12,
  Struct = 18,
  Name = 19,
  NamedStruct = 20,
  Function = 21,
  OpaquePointer = 25,
}

const OTHER_NAMES: Readonly<Record<number, string>> = {
  5: "label",
  13: "x86_fp80",
  14: "fp128",
  16: "metadata",
  22: "token",
  23: "bfloat",
};

const MAX_TYPE_DEPTH = 128;
const MAX_INTEGER_BITS = 4096;

export function readTypes(tables: Tables): void {
  const { stream, types } = tables;
  // A struct may hold a pointer to itself, so a pointee can come later.
  const pointees: [Type, number][] = [];
  let name = "";
  stream.enter();
  for (let code = stream.nextRecord(); code !== Entry.End; code = stream.nextRecord()) {
    if (code === Code.Count) continue;
    if (code === Code.Name) {
      name = stream.text();
      continue;
    }
    const type = readType(tables, code);
    if (type.depth > MAX_TYPE_DEPTH) {
      throw new ShaderError({ code: "limit/nesting", message: `types nest more than ${MAX_TYPE_DEPTH} deep` });
    }
    if (code === Code.Pointer) pointees.push([type, stream.word(0)]);
    if (code === Code.NamedStruct || code === Code.Opaque) type.name = name;
    name = "";
    types.push(type);
  }
  for (const [pointer, id] of pointees) pointer.element = tables.type(id);
}

function readType(tables: Tables, code: Code): Type {
  const { stream } = tables;
  switch (code) {
    case Code.Void:
      return VOID;
    case Code.Half:
      return floatType(16);
    case Code.Float:
      return floatType(32);
    case Code.Double:
      return floatType(64);
    case Code.Integer:
      if (stream.word(0) === 0) stream.damaged("an integer has no bits");
      return stream.word(0) > MAX_INTEGER_BITS ? otherType(`i${stream.word(0)}`) : intType(stream.word(0));
    case Code.Pointer:
      return pointerType(stream.optional(1));
    case Code.OpaquePointer:
      return pointerType(stream.word(0));
    case Code.Array:
      return arrayType(tables.typeAt(1), stream.number(0));
    case Code.Vector:
      if (stream.word(0) === 0 || tables.typeAt(1).depth > 0) stream.damaged("a vector needs lanes that are scalars");
      if (stream.optional(2) !== 0) stream.unsupported("scalable vectors");
      return vectorType(tables.typeAt(1), stream.word(0));
    case Code.Opaque:
      return structType([]);
    case Code.Struct:
    case Code.NamedStruct:
      return structType(typesFrom(tables, 1), stream.word(0) !== 0);
    case Code.Function: {
      const type = new Type(TypeKind.Function);
      type.element = tables.typeAt(1);
      type.members = typesFrom(tables, 2);
      return type;
    }
    default:
      return otherType(OTHER_NAMES[code] ?? `type code ${code}`);
  }
}

function typesFrom(tables: Tables, first: number): Type[] {
  const types: Type[] = [];
  for (let i = first; i < tables.stream.length; i++) types.push(tables.typeAt(i));
  return types;
}
