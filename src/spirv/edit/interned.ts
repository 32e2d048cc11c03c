import { Capability, Op, type StorageClass } from "../enums.generated.ts";
import type { Editor, Id, Inst } from "./editor.ts";
import { Section } from "./sections.ts";

function isShared(opcode: Op): boolean {
  return (
    (opcode >= Op.TypeVoid && opcode <= Op.TypeVector) ||
    opcode === Op.TypeImage ||
    opcode === Op.TypeSampledImage ||
    opcode === Op.TypePointer ||
    opcode === Op.TypeFunction
  );
}

/** Types and constants, each declared when first asked for. SPIR-V forbids declaring a simple type twice. */
export class Interned {
  /** By a hash of all words but the result. One whose hash is taken has the next that is free. */
  private known: Map<number, Inst> | undefined;
  private readonly words = new Map<number, Id>();
  private boolType = 0;
  private u32Type = 0;
  private u64Type = 0;

  constructor(private readonly editor: Editor) {}

  get void(): Id {
    return this.type(Op.TypeVoid);
  }

  get bool(): Id {
    this.boolType ||= this.type(Op.TypeBool);
    return this.boolType;
  }

  get u32(): Id {
    this.u32Type ||= this.type(Op.TypeInt, 32, 0);
    return this.u32Type;
  }

  /** Also declares the Int64 capability. */
  get u64(): Id {
    if (this.u64Type === 0) {
      this.editor.addCapability(Capability.Int64);
      this.u64Type = this.type(Op.TypeInt, 64, 0);
    }
    return this.u64Type;
  }

  vector(component: Id, count: number): Id {
    return count === 1 ? component : this.type(Op.TypeVector, component, count);
  }

  pointer(storage: StorageClass, pointee: Id): Id {
    return this.type(Op.TypePointer, storage, pointee);
  }

  /** A type that decorations do not tell apart from its like. */
  type(opcode: Op, ...operands: number[]): Id {
    return this.intern(opcode, 0, operands);
  }

  /** A new array or struct type, to be decorated. */
  distinct(opcode: Op, ...operands: number[]): Id {
    const id = this.editor.newId();
    this.editor.declare(opcode, [id, ...operands]);
    return id;
  }

  constant(opcode: Op, type: Id, ...operands: number[]): Id {
    return this.intern(opcode, type, operands);
  }

  /** An unsigned 32-bit constant. */
  word(value: number): Id {
    let id = this.words.get(value | 0);
    if (id === undefined) {
      id = this.editor.declareValue(Op.Constant, this.u32, [value]);
      this.words.set(value | 0, id);
    }
    return id;
  }

  /** An unsigned 64-bit constant. A negative value wraps. */
  long(value: number | bigint): Id {
    const bits = BigInt.asUintN(64, BigInt(value));
    return this.constant(Op.Constant, this.u64, Number(bits & 0xffffffffn), Number(bits >> 32n));
  }

  boolean(value: boolean): Id {
    return this.constant(value ? Op.ConstantTrue : Op.ConstantFalse, this.bool);
  }

  null(type: Id): Id {
    return this.constant(Op.ConstantNull, type);
  }

  /** A type has no `type`, which is then 0. */
  private intern(opcode: Op, type: Id, operands: readonly number[]): Id {
    const { editor } = this;
    const known = this.known ?? this.readTypes();
    const key = this.keyOf(known, opcode, type, operands);
    const inst = known.get(key);
    if (inst !== undefined) return editor.result(inst);
    const id = type === 0 ? this.distinct(opcode, ...operands) : editor.declareValue(opcode, type, operands);
    known.set(key, editor.definition(id));
    return id;
  }

  /** The key that the declaration has, or that it would get. */
  private keyOf(known: Map<number, Inst>, opcode: Op, type: Id, operands: readonly number[]): number {
    let hash = opcode + (type << 9);
    for (let i = 0; i < operands.length; i++) hash = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) + operands[i];
    for (let key = Math.imul(hash, 0x85ebca6b) >>> 3; ; key++) {
      const inst = known.get(key);
      if (inst === undefined || this.declares(inst, opcode, type, operands)) return key;
    }
  }

  private declares(inst: Inst, opcode: Op, type: Id, operands: readonly number[]): boolean {
    const { editor } = this;
    const first = type === 0 ? 2 : 3;
    if (editor.opcode(inst) !== opcode || editor.resultType(inst) !== type) return false;
    if (editor.wordCount(inst) !== first + operands.length) return false;
    for (let i = 0; i < operands.length; i++) if (editor.word(inst, first + i) !== operands[i] >>> 0) return false;
    return true;
  }

  private readTypes(): Map<number, Inst> {
    const { editor } = this;
    const known = new Map<number, Inst>();
    for (const inst of editor.section(Section.Globals)) {
      const opcode = editor.opcode(inst);
      if (isShared(opcode)) known.set(this.keyOf(known, opcode, 0, editor.wordsFrom(inst, 2)), inst);
    }
    this.known = known;
    return known;
  }
}
