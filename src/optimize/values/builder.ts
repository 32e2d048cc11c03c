/** Adds rows to a function that is being rebuilt. Each is folded, simplified, numbered and hoisted as it is made. */
import { NONE, type Value } from "../../ir/code.ts";
import { DominatorTree } from "../../ir/dominators.ts";
import { ValueNumbering } from "../../ir/numbering.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Block } from "../program/blocks.ts";
import { Freedom, freedomOf } from "../program/effects.ts";
import { Flag, type Program } from "../program/program.ts";
import { simplifyArithmetic } from "./algebra.ts";
import { simplifyComposite } from "./composites.ts";
import { keepConstantsValid } from "./constant-operands.ts";

/** A loop around the current block, and the one block before it, where what does not change in it can go. */
export interface OpenLoop {
  header: Block;
  /** Nodes of the dominator tree. Those made since the header's are in the loop. */
  node: number;
  before: Block | undefined;
  beforeNode: number;
}

/** Rules make rows that other rules simplify. Past this depth they are left as they are. */
const DEEPEST_RULES = 16;

export class Builder {
  readonly dominators = new DominatorTree();
  readonly loops: OpenLoop[] = [];
  /** Changes at each block and effect. */
  moment = 0;
  private readonly numbering: ValueNumbering;
  private readonly folds: boolean;
  private readonly numbers: boolean;
  private readonly hoists: boolean;
  private depth = 0;

  constructor(
    readonly p: Program,
    public block: Block,
  ) {
    this.numbering = new ValueNumbering(p.code, this.dominators);
    this.folds = p.passes.has("fold");
    this.numbers = p.passes.has("numbering");
    this.hoists = p.passes.has("hoist");
  }

  make(opcode: Op, type: Value, operands: readonly number[], flags = 0): Value {
    const row = this.p.make(opcode, type, operands, flags);
    return this.add(row, freedomOf(this.p, row));
  }

  /** Takes a row that has its operands. Returns it, or the value that makes it needless. */
  add(row: Value, freedom: Freedom): Value {
    const { code } = this.p;
    keepConstantsValid(this, row);
    if (freedom < Freedom.ReuseInBlock) return this.place(row);
    const simpler = this.simplify(row);
    if (simpler !== NONE && code.type(simpler) === code.type(row)) return this.standIn(simpler, code.flags(row));
    if (freedom === Freedom.ReuseInBlock) code.setImmediate(row, this.moment);
    const loop = freedom === Freedom.Speculate && this.hoists ? this.outermostInvariant(row) : undefined;
    code.setBlock(row, loop?.beforeNode ?? this.dominators.current);
    const equal = this.numbers ? this.numbering.find(row) : row;
    if (equal === row) (loop?.before ?? this.block).body.push(row);
    return equal;
  }

  /** Adds the row as it is. */
  place(row: Value): Value {
    this.p.code.setBlock(row, this.dominators.current);
    this.block.body.push(row);
    return row;
  }

  /** A phi of the current block whose operands are all known. */
  phi(type: Value, values: readonly Value[], flags: number): Value {
    const { p } = this;
    const { code } = p;
    // Any value may stand for an undefined one, if it is there on that path too.
    const sole = values.find((value) => code.opcode(value) !== Op.Undef) ?? values[0];
    const isTrivial = values.every((value) => value === sole || code.opcode(value) === Op.Undef);
    if (isTrivial && this.dominators.dominatesCurrent(code.block(sole))) return this.standIn(sole, flags);
    const row = p.make(Op.Phi, type, values, flags);
    code.setImmediate(row, this.dominators.current);
    code.setBlock(row, this.dominators.current);
    const equal = this.numbers ? this.numbering.find(row) : row;
    if (equal === row) this.block.phis.push(row);
    return equal;
  }

  /** The value to use in place of a row with these flags. NonUniform must stay on what the user put it on. */
  standIn(value: Value, flags: number): Value {
    const { p } = this;
    if ((flags & ~p.code.flags(value) & Flag.NonUniform) === 0 || p.isGlobal(value)) return value;
    if (p.code.opcode(value) === Op.SampledImage)
      return this.make(Op.SampledImage, p.code.type(value), p.operands(value), flags);
    return this.make(Op.CopyObject, p.code.type(value), [value], Flag.NonUniform);
  }

  private simplify(row: Value): Value {
    const { code } = this.p;
    const opcode: Op = code.opcode(row);
    const flags = code.flags(row);
    if (flags >= 1 << Flag.Shift) return NONE;
    if (opcode === Op.CopyObject || (opcode === Op.AccessChain && code.operandCount(row) === 1)) {
      const value = code.operand(row, 0);
      return (flags & ~code.flags(value) & Flag.NonUniform) === 0 ? value : NONE;
    }
    if (!this.folds || this.depth === DEEPEST_RULES) return NONE;
    let simpler = NONE;
    this.depth++;
    if (opcode >= Op.VectorExtractDynamic && opcode <= Op.CompositeInsert) simpler = simplifyComposite(this, row);
    else if (
      opcode === Op.ExtInst ||
      opcode === Op.Transpose ||
      opcode === Op.CopyLogical ||
      (opcode >= Op.ConvertFToU && opcode <= Op.BitCount)
    ) {
      simpler = simplifyArithmetic(this, row);
    }
    this.depth--;
    return simpler;
  }

  private outermostInvariant(row: Value): OpenLoop | undefined {
    const { loops } = this;
    const { code } = this.p;
    if (loops.length === 0) return undefined;
    let latest = 0;
    for (let i = code.operandCount(row) - 1; i >= 0; i--) {
      const operand = code.operand(row, i);
      if (operand > 0) latest = Math.max(latest, code.block(operand));
    }
    let low = 0;
    for (let high = loops.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (loops[middle].node > latest) high = middle;
      else low = middle + 1;
    }
    return low < loops.length && loops[low].before !== undefined ? loops[low] : undefined;
  }
}
