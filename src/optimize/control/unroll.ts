/** Unrolls loops that carry the Unroll hint, have one exit and run a number of times that folding can find. */
import { NONE, type Value } from "../../ir/code.ts";
import { LoopControl, Op } from "../../spirv/enums.generated.ts";
import {
  type Block,
  constructEnd,
  continuesPlainly,
  dropConstruct,
  type Func,
  isDirectlyIn,
  replaceBlock,
} from "../program/blocks.ts";
import { isConstant } from "../program/constants.ts";
import { Freedom, freedomOf } from "../program/effects.ts";
import { foldOperation } from "../program/fold.ts";
import { orderBlocks, setBranch } from "../program/order.ts";
import { Flag, type Program } from "../program/program.ts";
import { Copier, sizeOf } from "./copy.ts";
import type { Growth } from "./growth.ts";

const MOST_TRIPS = 1024;
/** The most instructions that may decide whether a loop goes on. */
const LARGEST_TEST = 32;

interface Shape {
  header: Block;
  merge: Block;
  /** The block with the one branch out, and the one with the branch back. */
  test: Block;
  latch: Block;
}

/** Takes the outermost loops that it can, since that may make the counts of inner ones known. */
export function unrollLoops(p: Program, fn: Func, growth: Growth): boolean {
  let changed = false;
  for (let i = 0; i < fn.blocks.length; i++) {
    const header = fn.blocks[i];
    if (header.continueTarget === undefined || (~p.code.operand(header.control, 0) & LoopControl.Unroll) === 0)
      continue;
    const shape = shapeOf(p, header);
    const trips = shape === undefined ? -1 : countTrips(p, shape);
    if (shape === undefined || trips < 0) continue;
    const blocks = fn.blocks.slice(i, constructEnd(header));
    if (!growth.allows(trips * sizeOf(blocks))) continue;
    unroll(p, shape, blocks, trips);
    i += blocks.length - 1;
    changed = true;
  }
  if (changed) orderBlocks(p, fn);
  return changed;
}

function shapeOf(p: Program, header: Block): Shape | undefined {
  const { merge, predecessors } = header;
  if (merge?.predecessors.length !== 1 || predecessors.length !== 2) return undefined;
  const [test] = merge.predecessors;
  const latch = predecessors.find(({ index }) => index >= header.index);

  if (latch === undefined || !isDirectlyIn(test, header) || !isDirectlyIn(latch, header)) return undefined;
  if (p.code.opcode(test.terminator) !== Op.BranchConditional || test.targets[0] === test.targets[1]) return undefined;
  if (header !== test && header.targets.length !== 1) return undefined;
  return continuesPlainly(header) ? { header, merge, test, latch } : undefined;
}

/** How often the back edge is taken, or -1. It runs the instructions that the exit depends on. */
function countTrips(p: Program, { header, merge, test, latch }: Shape): number {
  const { code } = p;
  const back = header.predecessors.indexOf(latch);
  const condition = code.operand(test.terminator, 0);
  const phis: Value[] = [];
  const slice = new Set<Value>();
  for (const pending = [condition]; pending.length > 0; ) {
    const value = pending.pop() ?? NONE;
    if (value < 0 || p.isGlobal(value) || slice.has(value)) continue;
    if (slice.add(value).size > LARGEST_TEST) return -1;
    if (header.phis.includes(value)) {
      phis.push(value);
      pending.push(code.operand(value, back));
    } else if (freedomOf(p, value) >= Freedom.Reuse && code.flags(value) < 1 << Flag.Shift)
      pending.push(...p.operands(value));
    else return -1;
  }
  // Rows are made in the order of their definitions.
  const steps = [...slice].filter((value) => !phis.includes(value)).sort((a, b) => a - b);
  const known = new Map<Value, Value>();
  const now = (value: Value): Value => known.get(value) ?? value;
  for (const phi of phis) known.set(phi, code.operand(phi, 1 - back));
  for (let trips = 0; trips <= MOST_TRIPS; trips++) {
    for (const step of steps) {
      const result = foldOperation(p, code.opcode(step), code.type(step), p.operands(step).map(now));
      if (result === NONE) return -1;
      known.set(step, result);
    }
    if (!isConstant(p, now(condition))) return -1;
    if (test.targets[code.immediate(now(condition)) ? 0 : 1] === merge) return trips;
    for (const [i, value] of phis.map((phi) => now(code.operand(phi, back))).entries()) known.set(phis[i], value);
  }
  return -1;
}

/** The loop's own blocks become the last pass, which leaves, so that what follows can go on using their values. */
function unroll(p: Program, { header, merge, test, latch }: Shape, blocks: readonly Block[], trips: number): void {
  const { code } = p;
  const back = header.predecessors.indexOf(latch);
  const stay = test.targets[0] === merge ? 1 : 0;
  let values = header.phis.map((phi) => code.operand(phi, 1 - back));
  let previous = header.predecessors[1 - back];
  let previousTarget = header;
  const enter = (first: Block): void => {
    replaceBlock(previous.targets, previousTarget, first);
    first.predecessors = [previous];
    dropConstruct(first);
  };
  // If the header is also where an earlier construct merges or an outer loop continues, the first pass takes that on.
  const roles = header.isMerge || header.isContinueTarget ? headersNaming(header) : [];
  for (let trip = 0; trip < trips; trip++) {
    const copier = new Copier(p);
    for (const [i, phi] of header.phis.entries()) copier.substitute(phi, values[i]);
    const copies = copier.blocks(blocks);
    const twin = (block: Block): Block => copies[block.index - header.index];
    setBranch(p, twin(test), twin(test).targets[stay]);
    enter(copies[0]);
    for (const outer of roles.splice(0)) {
      if (outer.merge === header) outer.merge = copies[0];
      if (outer.continueTarget === header) outer.continueTarget = copies[0];
    }
    values = header.phis.map((phi) => copier.valueOf(code.operand(phi, back)));
    previous = twin(latch);
    previousTarget = copies[0];
  }
  enter(header);
  for (const [i, phi] of header.phis.entries()) p.setOperands(phi, [values[i]]);
  setBranch(p, test, merge);
}

function headersNaming(block: Block): Block[] {
  const headers: Block[] = [];
  const [first, second] = block.predecessors;
  const before = first.index < block.index ? first : second;
  for (let outer: Block | undefined = before; outer !== undefined; outer = outer.construct) {
    if (outer.merge === block || outer.continueTarget === block) headers.push(outer);
  }
  return headers;
}
