/** The records of a function's body. Only result types are worked out here; `check.ts` holds operands to them. */
import type { Bitstream } from "./bitstream.ts";
import { FastMath, Instruction, type LlvmValue, Opcode } from "./module.ts";
import type { AttributeTable } from "./read-attributes.ts";
import { binaryOpcode, castOpcode, compareOpcode } from "./read-constants.ts";
import { NO_VALUE, type Tables } from "./tables.ts";
import { I1, pointerType, shapedLike, structType, type Type, TypeKind, VOID } from "./types.ts";

enum Code {
  Binary = 2,
  Cast = 3,
  OldElementPointer = 4,
  ExtractElement = 6,
  InsertElement = 7,
  Shuffle = 8,
  OldCompare = 9,
  Return = 10,
  Branch = 11,
  Switch = 12,
  Unreachable = 15,
  Phi = 16,
  Alloca = 19,
  Load = 20,
  OldStore = 24,
  ExtractValue = 26,
  InsertValue = 27,
  Compare = 28,
  Select = 29,
  OldInBoundsElementPointer = 30,
  Call = 34,
  Fence = 36,
  OldCompareExchange = 37,
  OldAtomic = 38,
  AtomicLoad = 41,
  OldAtomicStore = 42,
  ElementPointer = 43,
  Store = 44,
  AtomicStore = 45,
  CompareExchange = 46,
  Negate = 56,
  Freeze = 58,
  Atomic = 59,
}

const CALL_HAS_TYPE = 1 << 15;
const CALL_HAS_FAST_MATH = 1 << 17;
const ALLOCA_HAS_TYPE = 1 << 6;
/** Before the flags were told apart, this one stood for them all. */
const UNSAFE_ALGEBRA = 1;

function fastMathOf(flags: number): FastMath {
  return flags & UNSAFE_ALGEBRA ? FastMath.All : flags & FastMath.All;
}

/** Written as its logarithm plus one. */
function alignmentOf(field: number): number {
  return field === 0 ? 0 : 2 ** Math.min(field - 1, 30);
}

export class InstructionReader {
  private at = 0;
  private operands: LlvmValue[] = [];
  private readonly stream: Bitstream;

  constructor(
    private readonly tables: Tables,
    private readonly attributes: AttributeTable,
  ) {
    this.stream = tables.stream;
  }

  read(code: Code): Instruction {
    const { stream } = this;
    this.at = 0;
    this.operands = [];
    switch (code) {
      case Code.Binary: {
        const type = this.typedOperand();
        this.operand();
        return this.withFastMath(this.make(binaryOpcode(stream, this.field(), type), type), type);
      }
      case Code.Negate: {
        const type = this.typedOperand();
        this.at++;
        return this.withFastMath(this.make(Opcode.FNeg, type), type);
      }
      case Code.Cast: {
        const from = this.typedOperand();
        const type = this.type();
        return this.withFastMath(this.make(castOpcode(stream, this.field()), type), from);
      }
      case Code.Compare:
      case Code.OldCompare: {
        const type = this.typedOperand();
        this.operand();
        const predicate = this.field();
        const comparison = this.make(compareOpcode(predicate), shapedLike(type, I1));
        comparison.variant = predicate;
        return this.withFastMath(comparison, type);
      }
      case Code.Select:
        return this.readSelect();
      case Code.Freeze:
        return this.make(Opcode.Freeze, this.typedOperand());
      case Code.ExtractElement: {
        const type = this.typedOperand();
        this.typedOperand();
        return this.make(Opcode.ExtractElement, type.scalar);
      }
      case Code.InsertElement:
      case Code.Shuffle: {
        const type = this.typedOperand();
        this.operand();
        const last = this.typedOperand();
        if (code === Code.InsertElement) return this.make(Opcode.InsertElement, type);
        return this.make(Opcode.ShuffleVector, shapedLike(last, type.scalar));
      }
      case Code.ExtractValue:
      case Code.InsertValue:
        return this.readMemberAccess(code === Code.InsertValue);
      case Code.ElementPointer:
      case Code.OldElementPointer:
      case Code.OldInBoundsElementPointer:
        return this.readElementPointer(code === Code.ElementPointer);
      case Code.Call:
        return this.readCall();
      case Code.Phi:
        return this.readPhi();
      case Code.Return:
        if (stream.length > 0) this.typedOperand();
        return this.make(Opcode.Ret, VOID);
      case Code.Branch:
        this.at = 2;
        if (stream.length === 1) return this.terminator(Opcode.Br, [stream.word(0)]);
        this.operand();
        return this.terminator(Opcode.Br, [stream.word(0), stream.word(1)]);
      case Code.Switch:
        return this.readSwitch();
      case Code.Unreachable:
        return this.make(Opcode.Unreachable, VOID);
      default:
        return this.readMemoryAccess(code);
    }
  }

  private readMemoryAccess(code: Code): Instruction {
    const { stream, tables } = this;
    switch (code) {
      case Code.Alloca:
        return this.readAlloca();
      case Code.Load:
      case Code.AtomicLoad: {
        const pointer = this.typedOperand();
        const hasType = stream.length - this.at === (code === Code.Load ? 3 : 5);
        return this.withAccess(this.make(Opcode.Load, hasType ? this.type() : tables.pointee(pointer)));
      }
      case Code.Store:
      case Code.AtomicStore:
      case Code.OldStore:
      case Code.OldAtomicStore:
        this.typedOperand();
        if (code >= Code.Store) this.typedOperand();
        else this.operand();
        return this.withAccess(this.make(Opcode.Store, VOID));
      case Code.Fence:
        return this.withOrdering(this.make(Opcode.Fence, VOID));
      case Code.Atomic:
      case Code.OldAtomic: {
        const atomic = this.make(Opcode.AtomicRMW, this.pointerAndValue(code === Code.Atomic));
        atomic.variant = this.field();
        atomic.isVolatile = this.field() !== 0;
        return this.withOrdering(atomic);
      }
      case Code.CompareExchange:
      case Code.OldCompareExchange: {
        const type = this.pointerAndValue(code === Code.CompareExchange);
        this.operand();
        const exchange = this.make(Opcode.CmpXchg, structType([type, I1]));
        exchange.isVolatile = this.field() !== 0;
        return this.withOrdering(exchange);
      }
      default:
        return stream.unsupported(`an instruction with code ${code}`);
    }
  }

  private field(): number {
    return this.stream.word(this.at++);
  }

  private type(): Type {
    return this.tables.type(this.field());
  }

  /** Operands count back from the value being defined. Returns the number of this one. */
  private operand(): number {
    const id = (this.tables.values.length - this.field()) >>> 0;
    this.tables.append(this.operands, id);
    return id;
  }

  /** One that is defined further on comes with its type. */
  private typedOperand(): Type {
    const { values } = this.tables;
    const id = this.operand();
    return id < values.length ? values[id].type : this.type();
  }

  private pointerAndValue(isTyped: boolean): Type {
    const pointer = this.typedOperand();
    if (isTyped) return this.typedOperand();
    this.operand();
    return this.tables.pointee(pointer);
  }

  private make(opcode: Opcode, type: Type): Instruction {
    return new Instruction(opcode, type, this.operands);
  }

  private terminator(opcode: Opcode, successors: number[]): Instruction {
    const instruction = this.make(opcode, VOID);
    instruction.indices = successors;
    return instruction;
  }

  private withFastMath(instruction: Instruction, type: Type): Instruction {
    if (type.scalar.kind === TypeKind.Float) instruction.fastMath = fastMathOf(this.stream.optional(this.at));
    return instruction;
  }

  private withAccess(instruction: Instruction): Instruction {
    instruction.alignment = alignmentOf(this.field());
    instruction.isVolatile = this.field() !== 0;
    return this.withOrdering(instruction);
  }

  private withOrdering(instruction: Instruction): Instruction {
    instruction.ordering = this.stream.optional(this.at);
    return instruction;
  }

  /** The condition is written last. */
  private readSelect(): Instruction {
    const { values } = this.tables;
    const isForward = (values.length - this.stream.word(0)) >>> 0 >= values.length;
    this.at = isForward ? 3 : 2;
    this.typedOperand();
    const end = this.at;
    this.at = 0;
    const type = this.typedOperand();
    this.operand();
    this.at = end;
    return this.withFastMath(this.make(Opcode.Select, type), type);
  }

  private readMemberAccess(inserts: boolean): Instruction {
    const whole = this.typedOperand();
    if (inserts) this.typedOperand();
    const indices: number[] = [];
    let part = whole;
    do {
      const index = this.field();
      if (index >= part.length || part.kind === TypeKind.Vector) this.stream.damaged("an index is outside its type");
      indices.push(index);
      part = part.part(index);
    } while (this.at < this.stream.length);
    const access = inserts ? this.make(Opcode.InsertValue, whole) : this.make(Opcode.ExtractValue, part);
    access.indices = indices;
    return access;
  }

  private readElementPointer(hasType: boolean): Instruction {
    const { tables } = this;
    if (hasType) this.at = 2;
    const base = this.typedOperand();
    const elementType = hasType ? tables.typeAt(1) : tables.pointee(base);
    let shape = base;
    let reached = elementType;
    while (this.at < this.stream.length) {
      const type = this.typedOperand();
      if (type.kind === TypeKind.Vector) shape = type;
      if (this.operands.length === 2) continue;
      const index = this.operands[this.operands.length - 1];
      reached = reached.part("bits" in index ? Number(index.bits) : 0) ?? this.stream.damaged("no such member");
    }
    // Old loads and calls take their types from a typed pointer.
    const pointer = pointerType(base.scalar.addressSpace);
    pointer.element = reached;
    const instruction = this.make(Opcode.GetElementPtr, shapedLike(shape, pointer));
    instruction.elementType = elementType;
    return instruction;
  }

  private readAlloca(): Instruction {
    const { stream, tables } = this;
    const flags = stream.word(3);
    const elementType = flags & ALLOCA_HAS_TYPE ? tables.typeAt(0) : tables.pointee(tables.typeAt(0));
    const pointer = pointerType(stream.optional(4));
    pointer.element = elementType;
    tables.append(this.operands, stream.word(2));
    const alloca = this.make(Opcode.Alloca, pointer);
    alloca.elementType = elementType;
    alloca.alignment = alignmentOf(flags & 31);
    return alloca;
  }

  private readCall(): Instruction {
    const { stream, tables } = this;
    this.at = 1;
    const convention = this.field();
    const fastMath = convention & CALL_HAS_FAST_MATH ? fastMathOf(this.field()) : FastMath.None;
    const stated = convention & CALL_HAS_TYPE ? this.type() : undefined;
    const callee = (tables.values.length - this.field()) >>> 0;
    const pointer = tables.values[callee]?.type ?? this.type();
    const signature = stated ?? tables.pointee(pointer);
    if (signature.kind !== TypeKind.Function) stream.damaged("a call has no function type");
    for (const parameter of signature.members) {
      if (parameter.name === "metadata") {
        this.field();
        this.operands.push(NO_VALUE);
      } else {
        this.operand();
      }
    }
    while (this.at < stream.length) this.typedOperand();
    tables.append(this.operands, callee);
    const call = this.make(Opcode.Call, signature.element);
    call.fastMath = fastMath;
    call.alignment = this.leastAlignment(stream.word(0), signature);
    return call;
  }

  private leastAlignment(list: number, { members }: Type): number {
    let least = 0;
    for (let i = 0; i < members.length; i++) {
      if (members[i].kind !== TypeKind.Pointer) continue;
      const stated = Number(this.attributes.of(list, i + 1).get("align")) || 1;
      least = Math.min(least || stated, stated);
    }
    return least;
  }

  private readPhi(): Instruction {
    const { stream, tables } = this;
    const phi = this.make(Opcode.Phi, this.type());
    const predecessors: number[] = [];
    while (this.at + 1 < stream.length) {
      const distance = this.field();
      tables.append(this.operands, (tables.values.length + (distance & 1 ? 1 : -1) * (distance >>> 1)) >>> 0);
      predecessors.push(this.field());
    }
    phi.indices = predecessors;
    return this.withFastMath(phi, phi.type);
  }

  private readSwitch(): Instruction {
    this.at = 1;
    this.operand();
    const successors = [this.field()];
    while (this.at < this.stream.length) {
      this.tables.append(this.operands, this.field());
      successors.push(this.field());
    }
    return this.terminator(Opcode.Switch, successors);
  }
}
