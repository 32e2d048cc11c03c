/**
 * Removes control flow that decides nothing: constructs with one way through, empty blocks, and branches between
 * blocks that can be one. Nothing moves into or out of a construct that stays, so the same invocations meet at each
 * derivative, barrier and subgroup operation.
 */
import { NONE } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import {
  type Block,
  continuesPlainly,
  dropConstruct,
  type Func,
  isStub,
  moveConstruct,
  moveExit,
  replacePredecessor,
} from "../program/blocks.ts";
import { isConstant, uintConstant } from "../program/constants.ts";
import { isWeak } from "../program/effects.ts";
import { keepPredecessors, orderBlocks, setBranch } from "../program/order.ts";
import type { Program } from "../program/program.ts";
import { convertToSelects } from "./selects.ts";

/** Returns whether values changed in a way that another round may simplify. */
export function tidyControl(p: Program, fn: Func): boolean {
  if (fn.blocks.length === 1) return false;
  let changed = false;
  const sweep = (step: (p: Program, header: Block) => boolean): boolean => {
    let any = false;
    for (const block of fn.blocks) if (block.merge !== undefined && step(p, block)) any = true;
    if (any) orderBlocks(p, fn);
    return any;
  };
  if (p.passes.has("branches")) changed = sweep(openLoop);
  sweep(openSelection);
  if (p.passes.has("merge-blocks")) mergeBlocks(p, fn);
  if (p.passes.has("if-conversion") && convertToSelects(p, fn)) {
    orderBlocks(p, fn);
    changed = true;
  }
  if (p.passes.has("merge-blocks")) {
    sweep(skipEmptyArms);
    mergeBlocks(p, fn);
  }
  return changed;
}

function isPlainBranch(p: Program, block: Block): boolean {
  return p.code.opcode(block.terminator) === Op.Branch;
}

/** Turns a loop that never goes round into a selection with one arm. */
function openLoop(p: Program, header: Block): boolean {
  const { code } = p;
  const { merge, continueTarget: latch } = header;
  if (merge === undefined || latch === undefined || header.predecessors.length !== 2) return false;

  if (merge.predecessors.some((from) => from !== header && from.breakable !== header)) return false;
  if (latch !== header && !isPlainBranch(p, header)) return false;
  if (latch.predecessors.length > 0) {
    if (code.opcode(latch.terminator) !== Op.BranchConditional || !latch.targets.includes(header)) return false;
    const condition = code.operand(latch.terminator, 0);
    if (!isConstant(p, condition) || latch.targets[code.immediate(condition) ? 0 : 1] !== merge) return false;
    if (!continuesPlainly(header)) return false;
    setBranch(p, latch, merge);
  }
  keepPredecessors(p, header, (from) => from !== latch);
  p.standAt(header.control);
  header.control = p.make(Op.SelectionMerge, NONE, [~0]);
  header.continueTarget = undefined;
  return true;
}

/**
 * Takes the construct off a selection with one arm. If the arm has conditional exits, the first of them becomes the
 * header. If it breaks from inside other constructs, or from where no header can stand, it stays, as a switch.
 */
function openSelection(p: Program, header: Block): boolean {
  const { merge } = header;
  if (merge === undefined || header.continueTarget !== undefined || !isPlainBranch(p, header)) return false;
  let first: Block | undefined;
  for (const from of merge.predecessors) {
    // A merge block that heads a loop is also reached by its own back edge.
    if (from === header || from.index >= merge.index) continue;
    if (from.construct !== header || from.merge !== undefined) {
      p.standAt(header.terminator);
      header.terminator = p.make(Op.Switch, NONE, [uintConstant(p, 0)]);
      return false;
    }
    if (from.targets.length > 1 && (first === undefined || from.index < first.index)) first = from;
  }
  if (first === undefined) dropConstruct(header);
  else moveConstruct(header, first);
  return true;
}

function isEmpty(p: Program, block: Block): boolean {
  return block.phis.length === 0 && block.body.every((row) => isWeak(p, row));
}

/** Lets an `if` branch straight to where an empty arm leads. With a break or continue there, it needs no construct. */
function skipEmptyArms(p: Program, header: Block): boolean {
  const { targets, merge } = header;
  if (header.continueTarget !== undefined || p.code.opcode(header.terminator) !== Op.BranchConditional) return false;
  let changed = false;
  for (const [i, arm] of targets.entries()) {
    const [next] = arm.targets;
    const isOwn = arm.predecessors.length === 1 && !arm.isMerge && !arm.isContinueTarget && arm.merge === undefined;
    if (!isOwn || !isPlainBranch(p, arm) || !isEmpty(p, arm) || targets.includes(next) || targets[0] === targets[1])
      continue;
    const leaves = next !== merge;
    const isExit = next === header.loop?.merge || next === header.loop?.continueTarget;
    if (leaves && !(isExit && targets[1 - i] === merge && merge.predecessors.length === 1 && !merge.isContinueTarget))
      continue;
    targets[i] = next;
    replacePredecessor(next, arm, header);
    if (leaves) dropConstruct(header);
    changed = true;
  }
  return changed;
}

function mergeBlocks(p: Program, fn: Func): void {
  const merged = p.newMark();
  let changed = false;
  for (const block of fn.blocks) {
    if (block.visit === merged) continue;
    for (let next = block.targets[0]; isPlainBranch(p, block) && canMerge(block, next); next = block.targets[0]) {
      for (const phi of next.phis) {
        p.code.setOpcode(phi, Op.CopyObject);
        block.body.push(phi);
      }
      for (const row of next.body) block.body.push(row);
      moveExit(next, block);
      if (next.merge !== undefined) moveConstruct(next, block);
      if (next.isContinueTarget && block.loop !== undefined) {
        block.loop.continueTarget = block;
        block.isContinueTarget = true;
      }
      next.visit = merged;
      changed = true;
    }
  }
  if (changed) orderBlocks(p, fn);
}

function canMerge(block: Block, next: Block): boolean {
  if (next.predecessors.length !== 1 || next.isMerge || next.continueTarget !== undefined) return false;
  // A continue target with no way in is a stub, which must stay as it is.
  if (isStub(block)) return false;
  if (block.merge !== undefined) {
    if (block.continueTarget === undefined || next.merge !== undefined || next.targets.length === 0) return false;
    return !next.isContinueTarget || (next.targets.includes(block) && !block.isContinueTarget);
  }
  if (!next.isContinueTarget) return true;
  return !block.isMerge && block.construct === block.loop && block.loop?.continueTarget === next;
}
