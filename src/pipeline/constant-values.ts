/** Works out the constants that must be known before a shader runs, such as array lengths and workgroup sizes. */
import { joinWords } from "../semantics/bits.ts";
import type { Declarations } from "../spirv/declarations.ts";
import { Decoration, Op } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";
import { specializedBits } from "./specialization.ts";
import type { Specialization } from "./state.ts";

const MAX_DEPTH = 256;

/** `at` is the word offset of the constant. */
export type Refuse = (code: string, message: string, at: number) => never;

export class ConstantValues {
  private readonly module: Module;
  /** By id, or by id and the indices of a part of it. */
  private readonly known = new Map<number | string, bigint>();

  constructor(
    private readonly declarations: Declarations,
    private readonly specialization: Specialization | undefined,
    private readonly refuse: Refuse,
  ) {
    this.module = declarations.module;
  }

  /** The bits that the caller gives a scalar specialization constant, if any. */
  given(id: number): bigint | undefined {
    const specId = this.declarations.parameter(id, Decoration.SpecId);
    const given = specId === undefined ? undefined : this.specialization?.[specId];
    if (specId === undefined || given === undefined) return undefined;
    const { words, definitions } = this.module;
    const opcode = words[this.scalarType(id)] & 0xffff;
    const kind = opcode === Op.TypeBool ? "boolean" : opcode === Op.TypeInt ? "integer" : "float";
    const width = this.width(id);
    const fail = (code: string, message: string): never => this.refuse(code, message, definitions[id]);
    return BigInt.asUintN(width, specializedBits(specId, given, kind, width, fail));
  }

  /** The bits of a scalar that is written out, whatever the caller gives it. */
  written(id: number): bigint {
    const { words, definitions } = this.module;
    const at = definitions[id];
    const opcode = words[at] & 0xffff;
    if (opcode !== Op.Constant && opcode !== Op.SpecConstant) {
      return opcode === Op.ConstantTrue || opcode === Op.SpecConstantTrue ? 1n : 0n;
    }
    return BigInt.asUintN(this.width(id), joinWords(words[at + 3], words[at + 4] ?? 0));
  }

  /** Of a scalar, or of a vector's components. A Boolean has one bit. */
  width(id: number): number {
    const type = this.scalarType(id);
    const opcode = this.module.words[type] & 0xffff;
    if (opcode === Op.TypeBool) return 1;
    return opcode === Op.TypeInt || opcode === Op.TypeFloat ? Math.min(this.module.words[type + 2], 64) : 64;
  }

  /** The bits of an integer or a Boolean after specialization. `path` picks it out of a composite. */
  bits(id: number, path: readonly number[] = [], depth = 0): bigint {
    const key = path.length === 0 ? id : `${id} ${path}`;
    let bits = this.known.get(key);
    if (bits === undefined) {
      bits = this.evaluate(id, path, depth + 1);
      this.known.set(key, bits);
    }
    return bits;
  }

  private typeOf(id: number): number {
    const { words, definitions } = this.module;
    return definitions[words[(definitions[id] ?? 0) + 1]] ?? 0;
  }

  private isVector(id: number): boolean {
    return (this.module.words[this.typeOf(id)] & 0xffff) === Op.TypeVector;
  }

  private scalarType(id: number): number {
    const type = this.typeOf(id);
    return this.isVector(id) ? (this.module.definitions[this.module.words[type + 2]] ?? 0) : type;
  }

  private evaluate(id: number, path: readonly number[], depth: number): bigint {
    const { words, definitions } = this.module;
    const at = definitions[id] ?? 0;
    if (depth > MAX_DEPTH || path.length > MAX_DEPTH) {
      this.refuse("limit/nesting", `constants form a cycle, or a chain of more than ${MAX_DEPTH}`, at);
    }
    const opcode = at === 0 ? Op.Nop : words[at] & 0xffff;
    if (opcode === Op.SpecConstantOp) return BigInt.asUintN(this.width(id), this.operation(at, path, depth));
    if (opcode === Op.ConstantNull) return 0n;
    const isList = opcode === Op.ConstantComposite || opcode === Op.SpecConstantComposite;
    const repeats = opcode === Op.ConstantCompositeReplicateEXT || opcode === Op.SpecConstantCompositeReplicateEXT;
    if ((isList && 3 + path[0] < words[at] >>> 16) || (repeats && path.length > 0)) {
      return this.bits(words[at + 3 + (repeats ? 0 : path[0])], path.slice(1), depth);
    }
    const type = words[this.typeOf(id)] & 0xffff;
    if (opcode < Op.ConstantTrue || opcode > Op.SpecConstant || (type !== Op.TypeInt && type !== Op.TypeBool)) {
      this.refuse("invalid/constant", `%${this.module.originalId(id)} must be an integer constant`, at);
    }
    return (opcode >= Op.SpecConstantTrue ? this.given(id) : undefined) ?? this.written(id);
  }

  private operation(at: number, path: readonly number[], depth: number): bigint {
    const { words } = this.module;
    const opcode = words[at + 3];
    const [first, second, ...rest] = words.subarray(at + 4, at + (words[at] >>> 16));
    const unknown = (): never => {
      const message = `the value of %${this.module.originalWords[at + 2]} is needed, but cannot be worked out`;
      return this.refuse("unsupported/specialization", message, at);
    };
    switch (opcode) {
      case Op.CompositeExtract:
        return this.bits(first, [second, ...rest, ...path], depth);
      case Op.CompositeInsert:
        return rest.every((index, level) => index === path[level])
          ? this.bits(first, path.slice(rest.length), depth)
          : this.bits(second, path, depth);
      case Op.VectorShuffle: {
        const [picked, length] = [rest[path[0]], words[this.typeOf(first) + 3]];
        return picked < length ? this.bits(first, [picked], depth) : this.bits(second, [picked - length], depth);
      }
      case Op.Select:
        return this.bits(this.bits(first, this.isVector(first) ? path : [], depth) ? second : rest[0], path, depth);
    }
    if (opcode < Op.UConvert) unknown();
    const a = this.bits(first, path, depth);
    const b = second === undefined ? 0n : this.bits(second, path, depth);
    const width = this.width(first);
    if (b === 0n && opcode >= Op.UDiv && opcode <= Op.SMod) unknown();
    return BigInt(operate(opcode, a, b, BigInt.asIntN(width, a), BigInt.asIntN(width, b)) ?? unknown());
  }
}

function operate(opcode: Op, a: bigint, b: bigint, signedA: bigint, signedB: bigint): bigint | boolean | undefined {
  switch (opcode) {
    case Op.UConvert:
      return a;
    case Op.SConvert:
      return signedA;
    case Op.SNegate:
      return -a;
    case Op.Not:
    case Op.LogicalNot:
      return ~a;
    case Op.IAdd:
      return a + b;
    case Op.ISub:
      return a - b;
    case Op.IMul:
      return a * b;
    case Op.UDiv:
      return a / b;
    case Op.SDiv:
      return signedA / signedB;
    case Op.UMod:
      return a % b;
    case Op.SRem:
      return signedA % signedB;
    case Op.SMod:
      return ((signedA % signedB) + signedB) % signedB;
    case Op.ShiftRightLogical:
      return a >> (b & 63n);
    case Op.ShiftRightArithmetic:
      return signedA >> (b & 63n);
    case Op.ShiftLeftLogical:
      return a << (b & 63n);
    case Op.BitwiseOr:
    case Op.LogicalOr:
      return a | b;
    case Op.BitwiseAnd:
    case Op.LogicalAnd:
      return a & b;
    case Op.BitwiseXor:
    case Op.LogicalNotEqual:
      return a ^ b;
    case Op.IEqual:
    case Op.LogicalEqual:
      return a === b;
    case Op.INotEqual:
      return a !== b;
  }
  if (opcode < Op.UGreaterThan || opcode > Op.SLessThanEqual) return undefined;
  // The comparisons come in pairs, unsigned first.
  const [x, y] = opcode & 1 ? [signedA, signedB] : [a, b];
  return [x > y, x >= y, x < y, x <= y][(opcode - Op.UGreaterThan) >> 1];
}
