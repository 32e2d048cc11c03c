import { type Code, NONE, type Value } from "../ir/code.ts";
import { DominatorTree } from "../ir/dominators.ts";
import { ValueNumbering } from "../ir/numbering.ts";
import { doubleBits, floatBits, highWord, joinWords, lowWord } from "../semantics/bits.ts";
import { memoryOf } from "./accesses.ts";
import { evaluate, evaluateWide } from "./evaluate.ts";
import { expand } from "./expand.ts";
import { Access, type AtomicOp, FloatRule, LaneOp, type SystemValue, Type } from "./ops.ts";
import type { Capabilities } from "./shader.ts";
import { simplifyBinary, simplifySelect, simplifyUnary } from "./simplify.ts";

/** Makes Lane IR values. Each is folded, simplified, expanded for the target and numbered as it is made. */
export class LaneBuilder {
  readonly dominators = new DominatorTree();
  /** Given to each new row. */
  origin = 0;
  floatRule = FloatRule.None;
  /** Off where the shader's float mode differs from the folder's: nearest, with denormals. */
  foldsFloats = true;
  /** Whether 32-bit denormals must survive every operation. */
  keepsDenormals = false;
  private readonly numbering: ValueNumbering;
  /** Loads are equal only if no write lies between them, so each carries the count of writes so far. */
  private readonly writes = [0, 0, 0];

  constructor(
    readonly code: Code,
    readonly can: Capabilities,
  ) {
    code.clear();
    this.numbering = new ValueNumbering(code, this.dominators);
  }

  constant(bits: number): Value {
    return this.numbering.number(this.code.append(LaneOp.Const, Type.Word, bits, 0, 0, 0));
  }

  bool(value: boolean): Value {
    return this.numbering.number(this.code.append(LaneOp.Const, Type.Bool, +value, 0, 0, 0));
  }

  undefined(type: Type): Value {
    return this.numbering.number(this.code.append(LaneOp.Undef, type, 0, 0, 0, 0));
  }

  wideConstant(bits: bigint): Value {
    return this.pair(this.constant(lowWord(bits)), this.constant(highWord(bits)));
  }

  /** A float or a double, as `like` is. */
  float(value: number, like: Value = NONE): Value {
    return this.isWide(like) ? this.wideConstant(doubleBits(value)) : this.constant(floatBits(value));
  }

  isWide(value: Value): boolean {
    return this.code.type(value) === Type.Pair;
  }

  /** Undef counts, as zero. */
  isConstant(value: Value): boolean {
    const op = this.code.opcode(value);
    return op === LaneOp.Const || op === LaneOp.Undef;
  }

  holds(value: Value, bits: number): boolean {
    return this.isConstant(value) && this.code.immediate(value) === bits;
  }

  /** The bits of a constant Word or Pair. */
  wideBits(value: Value): bigint | undefined {
    const { code } = this;
    if (value === NONE || this.isConstant(value)) return joinWords(code.immediate(value), 0);
    if (code.opcode(value) !== LaneOp.Vec) return undefined;
    const low = code.operand(value, 0);
    const high = code.operand(value, 1);
    if (!this.isConstant(low) || !this.isConstant(high)) return undefined;
    return joinWords(code.immediate(low), code.immediate(high));
  }

  /** A row that is neither numbered nor simplified. Its operands follow through `code.addOperand`. */
  row(op: LaneOp, type: Type, immediate = 0, flags = 0): Value {
    return this.code.append(op, type, immediate, flags, this.origin, this.dominators.current);
  }

  /** A row with one operand, never shared with an equal one. */
  effect(op: LaneOp, type: Type, immediate: number, operand: Value): Value {
    const inst = this.row(op, type, immediate);
    this.code.addOperand(operand);
    return inst;
  }

  /** A numbered row. Trailing NONE operands are left out. */
  pure(op: LaneOp, type: Type, immediate: number, flags: number, a = NONE, b = NONE, c = NONE): Value {
    const { code } = this;
    const inst = this.row(op, type, immediate, flags);
    if (a !== NONE) code.addOperand(a);
    if (b !== NONE) code.addOperand(b);
    if (c !== NONE) code.addOperand(c);
    return this.numbering.number(inst);
  }

  system(value: SystemValue, type = Type.Word): Value {
    return this.pure(LaneOp.System, type, value, 0);
  }

  pair(low: Value, high: Value): Value {
    const { code } = this;
    if (code.opcode(low) === LaneOp.Extract && code.opcode(high) === LaneOp.Extract) {
      const whole = code.operand(low, 0);
      const inOrder = code.immediate(low) === 0 && code.immediate(high) === 1;
      if (inOrder && whole === code.operand(high, 0) && this.isWide(whole)) return whole;
    }
    return this.pure(LaneOp.Vec, Type.Pair, 0, 0, low, high);
  }

  vec(words: readonly Value[]): Value {
    if (words.length <= 2) return words.length === 1 ? words[0] : this.pair(words[0], words[1]);
    const inst = this.row(LaneOp.Vec, words.length);
    for (const word of words) this.code.addOperand(word);
    return this.numbering.number(inst);
  }

  extract(value: Value, word: number): Value {
    if (this.code.type(value) === Type.Word) return value;
    if (this.code.opcode(value) === LaneOp.Vec) return this.code.operand(value, word);
    return this.pure(LaneOp.Extract, Type.Word, word, 0, value);
  }

  /** The result has the operand's type, unless `type` gives another. */
  unary(op: LaneOp, a: Value, type: Type = this.code.type(a)): Value {
    return this.fold(op, type, a, NONE, NONE) || simplifyUnary(this, op, a) || this.arithmetic(op, type, a, NONE, NONE);
  }

  binary(op: LaneOp, a: Value, b: Value): Value {
    // One order for commuting operands, constants last, lets numbering and the rules see one form.
    if (COMMUTES[op] && (this.isConstant(a) || a > b) && !this.isConstant(b)) return this.ordered(op, b, a);
    return this.ordered(op, a, b);
  }

  ternary(op: LaneOp, a: Value, b: Value, c: Value): Value {
    const type = this.code.type(a);
    return this.fold(op, type, a, b, c) || this.arithmetic(op, type, a, b, c);
  }

  select(condition: Value, a: Value, b: Value): Value {
    if (this.isWide(a)) {
      const low = this.select(condition, this.extract(a, 0), this.extract(b, 0));
      return this.pair(low, this.select(condition, this.extract(a, 1), this.extract(b, 1)));
    }
    return simplifySelect(this, condition, a, b) || this.pure(LaneOp.Select, this.code.type(a), 0, 0, condition, a, b);
  }

  /** A binary operation whose second operand is a constant Word. */
  withConstant(op: LaneOp, a: Value, bits: number): Value {
    return this.ordered(op, a, this.constant(bits));
  }

  not(a: Value): Value {
    return this.unary(LaneOp.Not, a);
  }

  fadd(a: Value, b: Value): Value {
    return this.binary(LaneOp.FAdd, a, b);
  }

  fsub(a: Value, b: Value): Value {
    return this.binary(LaneOp.FAdd, a, this.fneg(b));
  }

  fmul(a: Value, b: Value): Value {
    return this.binary(LaneOp.FMul, a, b);
  }

  fdiv(a: Value, b: Value): Value {
    return this.binary(LaneOp.FDiv, a, b);
  }

  fneg(a: Value): Value {
    return this.unary(LaneOp.FNeg, a);
  }

  fabs(a: Value): Value {
    return this.unary(LaneOp.FAbs, a);
  }

  /** Builds values that keep IEEE semantics whatever the source allows. */
  exactly<T>(build: () => T): T {
    const rule = this.floatRule;
    this.floatRule = FloatRule.Exact;
    const result = build();
    this.floatRule = rule;
    return result;
  }

  load(access: number, base: Value, offset: Value, bytes: number, type = Type.Word): Value {
    const writes = access & Access.Constant ? 0 : this.writes[memoryOf(access)];
    const inst = this.row(LaneOp.Load, type, bytes, access | (writes << Access.DetailShift));
    this.code.addOperand(base);
    this.code.addOperand(offset);
    return access & Access.Coherent ? inst : this.numbering.number(inst);
  }

  store(access: number, base: Value, offset: Value, bytes: number, data: Value): void {
    this.writes[memoryOf(access)]++;
    this.withOperands(this.row(LaneOp.Store, Type.Void, bytes, access), [base, offset, data]);
  }

  /** The operands are those of LaneOp.Atomic. */
  atomic(op: AtomicOp, access: number, bytes: number, operands: readonly Value[]): Value {
    this.writes[memoryOf(access)]++;
    const flags = access | (op << Access.DetailShift);
    return this.withOperands(this.row(LaneOp.Atomic, this.code.type(operands[2]), bytes, flags), operands);
  }

  /** Any memory may have changed: at a barrier, at an image write, and on entering a loop. */
  forgetLoads(): void {
    for (let memory = 0; memory < this.writes.length; memory++) this.writes[memory]++;
  }

  /** Adds operands to the last row. */
  withOperands(inst: Value, operands: readonly Value[]): Value {
    for (const operand of operands) this.code.addOperand(operand);
    return inst;
  }

  /** Shares the last row with an equal one, if there is one. */
  numbered(inst: Value): Value {
    return this.numbering.number(inst);
  }

  private ordered(op: LaneOp, a: Value, b: Value): Value {
    const type = op >= LaneOp.IEq && op <= LaneOp.FLessOrGreater ? Type.Bool : this.code.type(a);
    return this.fold(op, type, a, b, NONE) || simplifyBinary(this, op, a, b) || this.arithmetic(op, type, a, b, NONE);
  }

  private arithmetic(op: LaneOp, type: Type, a: Value, b: Value, c: Value): Value {
    const rule = op === LaneOp.FAdd || op === LaneOp.FMul || op === LaneOp.FMin ? this.floatRule : FloatRule.None;
    return expand(this, op, a, b, c) || this.pure(op, type, 0, rule, a, b, c);
  }

  private fold(op: LaneOp, type: Type, a: Value, b: Value, c: Value): Value {
    const { code } = this;
    const isWide = type === Type.Pair || this.isWide(a);
    if (!isWide && !this.isConstant(a)) return NONE;
    if (!this.foldsFloats && op >= LaneOp.FEq && op !== LaneOp.FNeg && op !== LaneOp.FAbs) return NONE;
    if (isWide) return this.foldWide(op, type, a, b, c);
    if ((b !== NONE && !this.isConstant(b)) || (c !== NONE && !this.isConstant(c))) return NONE;
    return this.typed(type, evaluate(op, type, code.immediate(a), code.immediate(b), code.immediate(c)));
  }

  private foldWide(op: LaneOp, type: Type, a: Value, b: Value, c: Value): Value {
    const x = this.wideBits(a);
    const y = this.wideBits(b);
    const z = this.wideBits(c);
    if (x === undefined || y === undefined || z === undefined) return NONE;
    const bits = evaluateWide(op, type, x, y, z);
    return type === Type.Pair ? this.wideConstant(bits) : this.typed(type, lowWord(bits));
  }

  private typed(type: Type, bits: number): Value {
    return type === Type.Bool ? this.bool(bits !== 0) : this.constant(bits);
  }
}

const COMMUTES = new Uint8Array(LaneOp.LoopBack);
for (const op of [
  LaneOp.IAdd,
  LaneOp.IMul,
  LaneOp.UMulHigh,
  LaneOp.SMulHigh,
  LaneOp.SMin,
  LaneOp.SMax,
  LaneOp.UMin,
  LaneOp.UMax,
  LaneOp.And,
  LaneOp.Or,
  LaneOp.Xor,
  LaneOp.IEq,
  LaneOp.FEq,
  LaneOp.FLessOrGreater,
  LaneOp.FAdd,
  LaneOp.FMul,
  LaneOp.FMin,
  LaneOp.FMax,
]) {
  COMMUTES[op] = 1;
}
