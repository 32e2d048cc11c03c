/**
 * Copies a function in one walk, in which variables become SSA values, each instruction goes through the builder, and
 * code behind a constant condition is never visited. The blocks that it was given are left as they were.
 */
import { NONE, type Value } from "../../ir/code.ts";
import type { State } from "../../ir/variables.ts";
import { Op, ShaderDebugInfo } from "../../spirv/enums.generated.ts";
import { Block, constructEnd, type Func } from "../program/blocks.ts";
import { isAccessChain, isConstant, pointeeOf } from "../program/constants.ts";
import { DEBUG_SUBJECT, Freedom, freedomOf, isWeak } from "../program/effects.ts";
import { Flag, type Program, Trait } from "../program/program.ts";
import { takenTarget } from "./branches.ts";
import { Builder } from "./builder.ts";
import { Locals, type Part } from "./locals.ts";
import { MemoryTracker } from "./memory.ts";
import { Promotion } from "./promotion.ts";

/** What a visited block leaves to those after it. */
interface Visit {
  node: number;
  state: State;
  /** Where it branches, if its condition is constant. */
  taken: Block | undefined;
  /** On a loop header: the phis of the copy, in order, are for these slots and then for the original's phis. */
  carried: readonly Part[];
}

export class Rebuilder {
  /** Set if an index became constant, so that another round may promote its variable. */
  foundMore = false;
  private readonly b: Builder;
  private readonly locals: Locals;
  private readonly memory: MemoryTracker;
  private readonly promotion: Promotion;
  private readonly visits: (Visit | undefined)[] = [];

  constructor(
    private readonly p: Program,
    private readonly fn: Func,
    privates: readonly Value[],
    promotesHandles: boolean,
  ) {
    const { code } = p;
    for (const block of fn.blocks) {
      block.twin = new Block();
      block.twin.label = block.label;
      for (const row of block.phis) p.setLink(row, NONE);
      for (const row of block.body) p.setLink(row, NONE);
    }
    this.locals = new Locals(p, fn, privates, promotesHandles);
    this.b = new Builder(p, twinOf(fn.blocks[0]));
    this.b.dominators.enterChildOf(0);
    this.memory = new MemoryTracker(this.b);
    for (const variable of fn.variables) p.setLink(variable, NONE);
    for (const parameter of fn.parameters) {
      p.setLink(parameter, parameter);
      code.setBlock(parameter, 1);
    }
    this.promotion = new Promotion(this.b, this.locals, this.memory);
  }

  /** Replaces the function's blocks by the new entry block, which leads to the others, and its variables. */
  run(): void {
    const { fn } = this;
    for (const block of fn.blocks) {
      const carried = block.index === 0 ? [] : this.enter(block);
      if (carried === undefined) continue;
      for (const row of block.body) this.copy(row);
      this.leave(block, carried);
    }
    this.locals.release();
    fn.blocks = [twinOf(fn.blocks[0])];
    fn.variables = this.promotion.variables;
  }

  /** Returns the slots that a loop header carries, or `undefined` if nothing reaches the block. */
  private enter(block: Block): readonly Part[] | undefined {
    const { p, b, promotion, locals } = this;
    const { code } = p;
    const twin = twinOf(block);
    const edges: number[] = [];
    const from: Visit[] = [];
    for (let i = 0; i < block.predecessors.length; i++) {
      const visit = this.visits[block.predecessors[i].index];
      if (visit === undefined || (visit.taken !== undefined && visit.taken !== block)) continue;
      edges.push(i);
      from.push(visit);
      twin.predecessors.push(twinOf(block.predecessors[i]));
    }
    if (edges.length === 0) return undefined;
    while (b.loops.length > 0 && constructEnd(b.loops[b.loops.length - 1].header) <= block.index) b.loops.pop();
    b.dominators.enterChildOf(
      from.length === 1 ? from[0].node : b.dominators.commonDominator(from.map(({ node }) => node)),
    );
    b.block = twin;
    b.moment++;
    p.standAt(block.body[0] ?? block.terminator);

    const changed: Part[] = [];
    const inputs: Value[][] = [];
    if (from.length === 1) promotion.values.restore(from[0].state);
    else if (locals.slots.length > 0) {
      promotion.releaseBefore(block.index);
      const { slots, values } = promotion.values.join(from.map(({ state }) => state));
      locals.dominators.enter(block.index + 1);
      for (const [n, slot] of slots.entries()) {
        const part = locals.slots[slot];
        const { definedAt } = part.local;
        if (definedAt >= 0 && (definedAt === block.index + 1 || !locals.dominators.dominatesCurrent(definedAt)))
          continue;

        changed.push(part);
        inputs.push(values[n].map((value) => promotion.valueOr(value, part)));
      }
    }
    const incoming = (phi: Value): Value[] => edges.map((edge) => this.linked(code.operand(phi, edge)));
    if (block.continueTarget === undefined) {
      for (const [n, part] of changed.entries())
        this.assign(part, b.phi(part.type, inputs[n], promotion.flagsOf(part)));
      for (const phi of block.phis) {
        p.standAt(phi);
        p.setLink(phi, b.phi(code.type(phi), incoming(phi), code.flags(phi)));
      }
      return [];
    }

    const carried =
      changed.length === 0
        ? (locals.carried.get(block) ?? [])
        : [...new Set([...changed, ...(locals.carried.get(block) ?? [])])];
    const openPhi = (type: Value, values: Value[], flags: number): Value => {
      const phi = p.make(Op.Phi, type, values, flags);
      code.setBlock(phi, b.dominators.current);
      twin.phis.push(phi);
      return phi;
    };
    for (const [n, part] of carried.entries()) {
      const values = inputs[n] ?? edges.map(() => promotion.load(part));
      this.assign(part, openPhi(part.type, values, promotion.flagsOf(part)));
    }
    for (const phi of block.phis) {
      p.standAt(phi);
      p.setLink(phi, openPhi(code.type(phi), incoming(phi), code.flags(phi)));
    }
    this.memory.forget();
    // The block before is no place for invariants if it ends another loop.
    const before = block.predecessors[edges[0]];
    const hasPlace = edges.length === 1 && before.loop === block.construct?.loop;
    b.loops.push({
      header: block,
      node: b.dominators.current,
      before: hasPlace ? before.twin : undefined,
      beforeNode: from[0].node,
    });
    return carried;
  }

  private assign(part: Part, value: Value): void {
    this.promotion.values.write(part.slot, value);
    this.promotion.describe(part);
  }

  private leave(block: Block, carried: readonly Part[]): void {
    const { p, b, promotion } = this;
    const { code } = p;
    const twin = b.block;
    p.standAt(block.terminator);
    let terminator = this.copyOperands(block.terminator);
    const taken = p.passes.has("branches") ? takenTarget(p, block, terminator) : undefined;
    if (taken !== undefined) terminator = p.start(Op.Branch, NONE);
    twin.terminator = terminator;
    twin.targets = (taken === undefined ? block.targets : [taken]).map(twinOf);
    if (code.opcode(terminator) === Op.BranchConditional && code.operandCount(terminator) === 1) {
      const condition = code.operand(terminator, 0);
      if (code.opcode(condition) === Op.LogicalNot && p.passes.has("fold")) {
        code.setOperand(terminator, 0, code.operand(condition, 0));
        twin.targets.reverse();
      }
    }
    twin.control = block.control;
    twin.merge = block.merge?.twin;
    twin.continueTarget = block.continueTarget?.twin;
    this.visits[block.index] = { node: b.dominators.current, state: promotion.values.save(), taken, carried };

    const header = block.targets.find(({ index }) => index <= block.index);
    const slots = header && this.visits[header.index]?.carried;
    if (header === undefined || slots === undefined) return;
    const edge = header.predecessors.indexOf(block);
    const { phis, predecessors } = twinOf(header);
    predecessors.push(twin);
    for (const [n, phi] of phis.entries()) {
      const value =
        n < slots.length ? promotion.load(slots[n]) : this.value(code.operand(header.phis[n - slots.length], edge));
      p.setOperands(phi, [...p.operands(phi), value]);
    }
  }

  private linked(operand: Value): Value {
    const { p } = this;
    const value = p.isGlobal(operand) ? operand : p.link(operand);
    return value === NONE ? p.fail("invalid/dominance", "an operand is not defined on every path to here") : value;
  }

  /** The copy of an operand, for use in the current block. */
  private value(operand: Value): Value {
    const { p, b } = this;
    const { code } = p;
    if (operand < 0 || p.isGlobal(operand)) return operand;
    const value = this.linked(operand);
    const node = code.block(value);
    if (node === b.dominators.current) return value;
    if (!b.dominators.dominatesCurrent(node))
      p.fail("invalid/dominance", "an operand is not defined on every path to here");
    // It must be in the block that uses it.
    return code.opcode(value) === Op.SampledImage
      ? b.make(Op.SampledImage, code.type(value), p.operands(value), code.flags(value))
      : value;
  }

  private copyOperands(row: Value): Value {
    const { p } = this;
    const { code } = p;
    const count = code.operandCount(row);
    for (let i = 0; i < count; i++) operands[i] = this.value(code.operand(row, i));
    const copy = p.start(code.opcode(row), code.type(row), code.flags(row));
    for (let i = 0; i < count; i++) code.addOperand(operands[i]);
    return copy;
  }

  private copy(row: Value): void {
    const { p, b, locals, memory } = this;
    const { code } = p;
    const opcode: Op = code.opcode(row);
    p.standAt(row);
    if (opcode === Op.Nop) return;
    if (opcode === Op.Load) {
      const part = locals.promoted(code.operand(row, 0));
      const flags = code.flags(row) & (Flag.RelaxedPrecision | Flag.NonUniform);
      p.setLink(row, part === undefined ? memory.load(this.copyOperands(row)) : this.promotion.load(part, flags));
    } else if (opcode === Op.Store) {
      const part = locals.promoted(code.operand(row, 0));
      if (part === undefined) memory.store(this.copyOperands(row));
      else this.promotion.store(part, this.value(code.operand(row, 1)));
    } else if (opcode === Op.CopyMemory && p.operands(row).some((pointer) => locals.promoted(pointer)))
      this.copyMemory(row);
    else if ((isAccessChain(opcode) || opcode === Op.CopyObject) && locals.promoted(code.operand(row, 0)))
      this.copyChain(row);
    else if (opcode === Op.ExtInst && isWeak(p, row)) this.copyDebug(row);
    else {
      const copy = this.copyOperands(row);
      const freedom = freedomOf(p, copy);
      if (freedom === Freedom.None && p.extended(row, Trait.DebugSet) < 0) memory.forget();
      else if (freedom < Freedom.Reuse && freedom !== Freedom.None) memory.noteRead();
      if (isAccessChain(opcode)) this.noteIndices(row, copy);
      p.setLink(row, b.add(copy, freedom));
    }
  }

  private noteIndices(chain: Value, copy: Value): void {
    const { p } = this;
    if (!this.locals.dynamicChains.has(chain)) return;
    const areConstant = (row: Value): boolean => p.operands(row, 1).every((index) => isConstant(p, index));
    this.foundMore ||= areConstant(copy) && !areConstant(chain);
  }

  private copyMemory(row: Value): void {
    const { p, locals, memory, promotion } = this;
    const [target, source] = p.operands(row);
    const [to, from] = [locals.promoted(target), locals.promoted(source)];
    const value =
      from === undefined
        ? memory.load(p.make(Op.Load, pointeeOf(p, source), [this.value(source)]))
        : promotion.load(from);
    if (to === undefined) memory.store(p.make(Op.Store, NONE, [this.value(target), value]));
    else promotion.store(to, value);
  }

  /** A chain from a promoted part needs an instruction only from where it reaches a piece in memory. */
  private copyChain(row: Value): void {
    const { p, locals } = this;
    const { code } = p;
    let part = locals.promoted(code.operand(row, 0));
    for (let i = 1; i < code.operandCount(row) && part !== undefined; i++) {
      part = locals.pieceOf(part, code.operand(row, i));
      if (part === undefined || part.memory === NONE) continue;
      const indices = p.operands(row, i + 1).map((index) => this.value(index));
      p.setLink(
        row,
        indices.length === 0
          ? part.memory
          : this.b.make(code.opcode(row), code.type(row), [part.memory, ...indices], code.flags(row)),
      );
      this.foundMore ||= locals.dynamicChains.has(row) && indices.every((index) => isConstant(p, index));
      return;
    }
  }

  private copyDebug(row: Value): void {
    const { p, b } = this;
    const { code } = p;
    if (code.operandCount(row) < DEBUG_SUBJECT + 2) p.fail("invalid/operands", "the debug instruction lacks operands");
    const part = this.locals.promoted(code.operand(row, DEBUG_SUBJECT));
    if (part !== undefined) {
      if (p.extended(row, Trait.DebugSet) === ShaderDebugInfo.DebugDeclare) this.promotion.noteDeclaration(part, row);
      return;
    }
    const copies = p.operands(row).map((operand) => (operand < 0 || p.isGlobal(operand) ? operand : p.link(operand)));
    const isAvailable = (value: Value): boolean =>
      value < 0 || (value !== NONE && b.dominators.dominatesCurrent(code.block(value)));
    if (!copies.every(isAvailable)) return;
    // An inlined parameter may have become a value that DebugDeclare cannot take.
    const subject = code.opcode(copies[DEBUG_SUBJECT]);
    const isDeclaration = p.extended(row, Trait.DebugSet) === ShaderDebugInfo.DebugDeclare;
    if (isDeclaration && subject !== Op.Variable && subject !== Op.FunctionParameter)
      copies[1] = ~ShaderDebugInfo.DebugValue;
    b.place(p.make(Op.ExtInst, code.type(row), copies));
  }
}

const operands: number[] = [];

function twinOf(block: Block): Block {
  return block.twin ?? block;
}
