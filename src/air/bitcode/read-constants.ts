import { type Bitstream, Entry } from "./bitstream.ts";
import { type Constant, ConstantForm, Instruction, type LlvmValue, Opcode } from "./module.ts";
import { constantOf, type Tables } from "./tables.ts";
import { I32, type Type, TypeKind } from "./types.ts";

enum Code {
  SetType = 1,
  Null = 2,
  Undefined = 3,
  Integer = 4,
  WideInteger = 5,
  Float = 6,
  Aggregate = 7,
  String = 8,
  TerminatedString = 9,
  Binary = 10,
  Cast = 11,
  OldElementPointer = 12,
  Select = 13,
  ExtractElement = 14,
  InsertElement = 15,
  Shuffle = 16,
  Compare = 17,
  ResizingShuffle = 19,
  InBoundsElementPointer = 20,
  Data = 22,
  IndexedElementPointer = 24,
  Negate = 25,
  Poison = 26,
  ElementPointer = 32,
}

const POINTER_TO_ADDRESS = 13;
const FLOAT_OPERATIONS = [Opcode.FAdd, Opcode.FSub, Opcode.FMul, undefined, Opcode.FDiv, undefined, Opcode.FRem];
const FIRST_INTEGER_PREDICATE = 32;

export function castOpcode(stream: Bitstream, code: number): Opcode {
  if (code === POINTER_TO_ADDRESS) return Opcode.PtrToInt;
  return code <= Opcode.AddrSpaceCast ? code : stream.damaged(`there is no cast ${code}`);
}

export function binaryOpcode(stream: Bitstream, code: number, type: Type): Opcode {
  const opcode = type.scalar.kind === TypeKind.Float ? FLOAT_OPERATIONS[code] : Opcode.Add + code;
  const isKnown = opcode !== undefined && code <= Opcode.Xor - Opcode.Add;
  return isKnown ? opcode : stream.damaged(`there is no binary operation ${code}`);
}

export function compareOpcode(predicate: number): Opcode {
  return predicate < FIRST_INTEGER_PREDICATE ? Opcode.FCmp : Opcode.ICmp;
}

export function expressionOf(instruction: Instruction): Constant {
  const constant = constantOf(instruction.type, ConstantForm.Expression);
  constant.expression = instruction;
  return constant;
}

export function readConstants(tables: Tables): void {
  const { stream, values } = tables;
  let type = I32;
  stream.enter();
  for (let code = stream.nextRecord(); code !== Entry.End; code = stream.nextRecord()) {
    if (code === Code.SetType) type = tables.typeAt(0);
    else values.push(readConstant(tables, code, type));
  }
}

/** The sign is in the lowest bit, and "minus zero" is the least number. */
function signed(bits: bigint): bigint {
  if ((bits & 1n) === 0n) return bits >> 1n;
  return bits === 1n ? -(1n << 63n) : -(bits >> 1n);
}

function numberOf(stream: Bitstream, type: Type, bits: bigint): Constant {
  if (type.kind === TypeKind.Other) return constantOf(type, ConstantForm.Unsupported);
  if (type.scalar.kind !== TypeKind.Int && type.scalar.kind !== TypeKind.Float) {
    stream.damaged("a number has a type that holds none");
  }
  return constantOf(type, ConstantForm.Number, BigInt.asUintN(type.scalar.bits, bits));
}

function aggregateOf(stream: Bitstream, type: Type, elements: LlvmValue[]): Constant {
  if (elements.length !== type.length || type.length === 0) stream.damaged("a constant does not fit its type");
  const constant = constantOf(type, ConstantForm.Aggregate);
  constant.elements = elements;
  return constant;
}

function readConstant(tables: Tables, code: Code, type: Type): Constant {
  const { stream } = tables;
  switch (code) {
    case Code.Null:
      return constantOf(type, ConstantForm.Zero);
    case Code.Undefined:
    case Code.Poison:
      return constantOf(type, ConstantForm.Undefined);
    case Code.Integer:
    case Code.WideInteger: {
      let bits = 0n;
      for (let i = Math.min(stream.length, Math.ceil(type.scalar.bits / 64)) - 1; i >= 0; i--) {
        bits = (bits << 64n) | BigInt.asUintN(64, signed(stream.bits(i)));
      }
      return numberOf(stream, type, bits);
    }
    case Code.Float:
      return numberOf(stream, type, stream.bits(0));
    case Code.Aggregate: {
      const elements: LlvmValue[] = [];
      for (let i = 0; i < stream.length; i++) tables.append(elements, stream.word(i));
      return aggregateOf(stream, type, elements);
    }
    case Code.String:
    case Code.TerminatedString:
    case Code.Data: {
      const elements: LlvmValue[] = [];
      for (let i = 0; i < stream.length; i++) elements.push(numberOf(stream, type.element, stream.bits(i)));
      if (code === Code.TerminatedString) elements.push(numberOf(stream, type.element, 0n));
      return aggregateOf(stream, type, elements);
    }
    default: {
      const expression = readExpression(tables, code, type);
      return expression ? expressionOf(expression) : constantOf(type, ConstantForm.Unsupported);
    }
  }
}

function readExpression(tables: Tables, code: Code, type: Type): Instruction | undefined {
  const { stream } = tables;
  const make = (opcode: Opcode, ...fields: number[]): Instruction => {
    const operands: LlvmValue[] = [];
    for (const field of fields) tables.append(operands, stream.word(field));
    return new Instruction(opcode, type, operands);
  };
  switch (code) {
    case Code.Binary:
      return make(binaryOpcode(stream, stream.word(0), type), 1, 2);
    case Code.Cast:
      return make(castOpcode(stream, stream.word(0)), 2);
    case Code.Negate:
      return make(Opcode.FNeg, 1);
    case Code.Select:
      return make(Opcode.Select, 0, 1, 2);
    case Code.ExtractElement:
      return make(Opcode.ExtractElement, 1, stream.length - 1);
    case Code.InsertElement:
      return make(Opcode.InsertElement, 0, 1, stream.length - 1);
    case Code.Shuffle:
      return make(Opcode.ShuffleVector, 0, 1, 2);
    case Code.ResizingShuffle:
      return make(Opcode.ShuffleVector, 1, 2, 3);
    case Code.Compare: {
      const comparison = make(compareOpcode(stream.word(3)), 1, 2);
      comparison.variant = stream.word(3);
      return comparison;
    }
    case Code.OldElementPointer:
    case Code.InBoundsElementPointer:
    case Code.IndexedElementPointer:
    case Code.ElementPointer: {
      // Pairs of a type and a value, after the element type and the flags where those are written.
      const first = code >= Code.IndexedElementPointer ? 2 : stream.length & 1;
      const pointer = make(Opcode.GetElementPtr, first + 1);
      pointer.elementType = first === 0 ? tables.pointee(tables.typeAt(0)) : tables.typeAt(0);
      for (let i = first + 3; i < stream.length; i += 2) tables.append(pointer.operands, stream.word(i));
      return pointer;
    }
    default:
      return undefined;
  }
}
