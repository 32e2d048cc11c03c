/**
 * Keeps what has an effect, what that needs, and the constructs around both. Starting from effects, rather than
 * removing what has no uses, also finds dead cycles of phis, and loops and selections that compute nothing.
 */
import type { Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Block, dropConstruct, type Func, isStub } from "../program/blocks.ts";
import { DEBUG_SUBJECT, Freedom, freedomOf, isWeak, Memory, memoryOf, rootOf } from "../program/effects.ts";
import { keepPredecessors, orderBlocks, setBranch } from "../program/order.ts";
import type { Program } from "../program/program.ts";

export function removeDeadCode(p: Program, fn: Func): void {
  const live = new Liveness(p, fn).find();
  const { code } = p;
  const isLive = (row: Value): boolean => p.mark(row) === live;
  const stays = (row: Value): boolean => {
    if (isLive(row) || !isWeak(p, row)) return isLive(row);
    const subject = code.operand(row, DEBUG_SUBJECT);
    return p.operands(row, DEBUG_SUBJECT).every((value) => p.isGlobal(value) || isLive(value)) && subject > 0;
  };
  for (const parameter of fn.parameters) p.setMark(parameter, live);
  fn.variables = fn.variables.filter(isLive);
  let reshaped = false;
  for (const block of fn.blocks) {
    if (block.phis.length > 0) block.phis = block.phis.filter(isLive);
    block.body = block.body.filter(stays);
  }
  for (let i = 0; i < fn.blocks.length; i++) {
    const block = fn.blocks[i];
    const { merge } = block;
    if (merge === undefined || isLive(block.control)) continue;
    keepPredecessors(p, block, (from) => from.index < block.index);
    // The merge block may head a loop of its own. It has no live phis, or this construct would be live.
    merge.predecessors = [block, ...merge.predecessors.filter((from) => from.index >= merge.index)];
    setBranch(p, block, merge);
    dropConstruct(block);
    i = merge.index - 1;
    reshaped = true;
  }
  if (reshaped) orderBlocks(p, fn);
}

class Liveness {
  private readonly live: number;
  private readonly pending: Value[] = [];
  /** Stores into local variables, which matter only once the variable is read. */
  private readonly stores = new Map<Value, Value[]>();
  /** By header: the blocks directly in its construct. */
  private readonly members: Block[][] = [];

  constructor(
    private readonly p: Program,
    private readonly fn: Func,
  ) {
    this.live = p.newMark();
  }

  /** Returns the mark of the live rows. A construct is live if its merge instruction is. */
  find(): number {
    const { p, fn, pending } = this;
    const { code } = p;
    for (const variable of fn.variables) code.setBlock(variable, 1);
    for (const block of fn.blocks) this.seed(block);
    for (let row = pending.pop(); row !== undefined; row = pending.pop()) {
      for (let i = code.operandCount(row) - 1; i >= 0; i--) {
        const operand = code.operand(row, i);
        if (operand > 0 && !p.isGlobal(operand)) this.need(operand);
      }
      const block = fn.blocks[code.block(row) - 1];
      const opcode = code.opcode(row);
      if (opcode === Op.Variable) this.stores.get(row)?.forEach(this.need, this);
      else if (opcode === Op.FunctionParameter) continue;
      else if (row === block.control) this.needConstruct(block);
      else {
        this.needBlock(block);
        if (opcode === Op.Phi) for (const from of block.predecessors) this.needEdgesOf(from);
      }
    }
    return this.live;
  }

  private seed(block: Block): void {
    const { p } = this;
    const { code } = p;
    const number = block.index + 1;
    for (const phi of block.phis) code.setBlock(phi, number);
    code.setBlock(block.terminator, number);
    for (const row of block.body) {
      code.setBlock(row, number);
      if (freedomOf(p, row) !== Freedom.None) continue;
      const root = code.opcode(row) === Op.Store ? rootOf(p, code.operand(row, 0)) : row;
      if (root === row || p.isGlobal(root) || memoryOf(p, row) !== Memory.Variable) this.need(row);
      else if (this.stores.has(root)) this.stores.get(root)?.push(row);
      else this.stores.set(root, [row]);
    }
    if (block.merge !== undefined) {
      code.setBlock(block.control, number);
      if (block.merge.predecessors.length === 0) this.need(block.control);
    } else if (block.construct === undefined || block.targets.length === 0) {
      if (!isStub(block)) this.need(block.terminator);
    } else {
      this.members[block.construct.index] ??= [];
      this.members[block.construct.index].push(block);
    }
  }

  private need(row: Value): void {
    if (this.p.mark(row) === this.live) return;
    this.p.setMark(row, this.live);
    this.pending.push(row);
  }

  /** Whether and how often the block runs matters. */
  private needBlock(block: Block): void {
    const header = block.continueTarget === undefined ? block.construct : block;
    if (header !== undefined) this.need(header.control);
  }

  /** Which way the block branches matters. */
  private needEdgesOf(block: Block): void {
    this.need(block.merge === undefined ? block.terminator : block.control);
  }

  /** Its breaks and continues decide what runs in it, so the constructs that hold them are needed too. */
  private needConstruct(header: Block): void {
    this.need(header.terminator);
    if (header.construct !== undefined) this.need(header.construct.control);
    for (const member of this.members[header.index] ?? []) this.need(member.terminator);
    for (const from of header.merge?.predecessors ?? [])
      if (from.index < (header.merge?.index ?? 0)) this.needEdgesOf(from);
    for (const from of header.continueTarget?.predecessors ?? []) this.needEdgesOf(from);
    // A case may fall into the next from inside a construct.
    for (const target of header.targets)
      for (const from of target.predecessors)
        if (
          from.construct !== header &&
          from.index > header.index &&
          from.index < target.index &&
          target.construct === header
        )
          this.needEdgesOf(from);
  }
}
