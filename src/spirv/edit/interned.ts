import { Capability, Op, type StorageClass } from "../enums.generated.ts";
import type { Editor, Id } from "./editor.ts";
import { Section } from "./sections.ts";

const SHARED_TYPES = new Set([
  Op.TypeVoid,
  Op.TypeBool,
  Op.TypeInt,
  Op.TypeFloat,
  Op.TypeVector,
  Op.TypeImage,
  Op.TypeSampledImage,
  Op.TypePointer,
  Op.TypeFunction,
]);

/** Types and constants, each declared when first asked for. SPIR-V forbids declaring a simple type twice. */
export class Interned {
  private known: Map<string, Id> | undefined;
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
    const known = this.table();
    const key = keyOf(opcode, operands);
    let id = known.get(key);
    if (id === undefined) {
      id = this.distinct(opcode, ...operands);
      known.set(key, id);
    }
    return id;
  }

  /** A new array or struct type, to be decorated. */
  distinct(opcode: Op, ...operands: number[]): Id {
    const id = this.editor.newId();
    this.editor.declare(opcode, [id, ...operands]);
    return id;
  }

  constant(opcode: Op, type: Id, ...operands: number[]): Id {
    const known = this.table();
    const key = `${keyOf(opcode, operands)}:${type}`;
    let id = known.get(key);
    if (id === undefined) {
      id = this.editor.declareValue(opcode, type, operands);
      known.set(key, id);
    }
    return id;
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

  private table(): Map<string, Id> {
    if (this.known === undefined) {
      const { editor } = this;
      this.known = new Map();
      for (const inst of editor.section(Section.Globals)) {
        const opcode = editor.opcode(inst);
        if (SHARED_TYPES.has(opcode)) this.known.set(keyOf(opcode, editor.wordsFrom(inst, 2)), editor.word(inst, 1));
      }
    }
    return this.known;
  }
}

function keyOf(opcode: Op, operands: readonly number[]): string {
  let key = `${opcode}`;
  for (let i = 0; i < operands.length; i++) key += ` ${operands[i]}`;
  return key;
}
