/**
 * Puts a function's blocks in structured order, in which each construct is one run that ends before its merge block.
 * Passes change edges and leave the rest to this: it drops what cannot be reached, and the phi operands that came
 * from there, but keeps the stubs that merge instructions must still name.
 */
import { NONE } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Block, constructEnd, dropConstruct, type Func, isStub } from "./blocks.ts";
import { undefinedValue } from "./constants.ts";
import type { Program } from "./program.ts";

export function orderBlocks(p: Program, fn: Func): void {
  const entry = fn.blocks[0];
  if (entry.targets.length === 0 && entry.merge === undefined) {
    if (fn.blocks.length > 1) fn.blocks = [entry];
    entry.index = 0;
    return;
  }
  prune(p, entry);
  fn.blocks = structuredOrder(p, entry);
  findConstructs(p, fn.blocks);
}

/** Ends the block with a plain branch. The target's predecessors are the caller's to mend. */
export function setBranch(p: Program, block: Block, target: Block): void {
  if (block.terminator !== NONE) p.standAt(block.terminator);
  block.terminator = p.start(Op.Branch, NONE);
  block.targets = [target];
}

/** Keeps the predecessors that pass the test, and their phi operands. */
export function keepPredecessors(p: Program, block: Block, test: (predecessor: Block) => boolean): void {
  const kept = block.predecessors.map(test);
  block.predecessors = block.predecessors.filter((_, i) => kept[i]);
  for (const phi of block.phis)
    p.setOperands(
      phi,
      p.operands(phi).filter((_, i) => kept[i]),
    );
}

/** Every path through a continue construct must lead to its back edge, so stubs there go on. This comes last. */
export function connectStubs(p: Program, fn: Func): void {
  for (const stub of fn.blocks) {
    const around = stub.construct;
    if (!stub.inContinue || !isStub(stub) || stub.targets.length > 0 || around?.merge === undefined) continue;
    const next =
      around.continueTarget !== undefined && around.continueTarget.index <= stub.index ? around : around.merge;
    setBranch(p, stub, next);
    if (isStub(next)) continue;
    next.predecessors.push(stub);
    for (const phi of next.phis) p.setOperands(phi, [...p.operands(phi), undefinedValue(p, p.code.type(phi))]);
  }
}

function prune(p: Program, entry: Block): void {
  const reached = p.newMark();
  const blocks = [entry];
  entry.visit = reached;
  for (let i = 0; i < blocks.length; i++) {
    const { targets } = blocks[i];
    for (let k = 0; k < targets.length; k++) {
      if (targets[k].visit === reached) continue;
      targets[k].visit = reached;
      blocks.push(targets[k]);
    }
  }
  const isReached = (block: Block): boolean => block.visit === reached;
  for (const block of blocks) {
    if (!block.predecessors.every(isReached)) keepPredecessors(p, block, isReached);
    if (block.merge !== undefined && !isReached(block.merge)) makeStub(p, block.merge);
  }
  for (const header of blocks) {
    const stub = header.continueTarget;
    if (stub === undefined || isReached(stub)) continue;
    makeStub(p, stub);
    setBranch(p, stub, header);
    header.predecessors.push(stub);
    for (const phi of header.phis) p.setOperands(phi, [...p.operands(phi), phi]);
  }
}

function makeStub(p: Program, block: Block): void {
  p.location = 0;
  block.phis = [];
  block.body = [];
  block.terminator = p.start(Op.Unreachable, NONE);
  block.targets = [];
  block.predecessors = [];
  dropConstruct(block);
}

/** Reverse postorder, with a header's merge block and continue target searched before its targets. */
function structuredOrder(p: Program, entry: Block): Block[] {
  const seen = p.newMark();
  const order: Block[] = [];
  const stack = [entry];
  entry.visit = seen;
  entry.index = 0;
  while (stack.length > 0) {
    const block = stack[stack.length - 1];
    const step = block.index++;
    if (step === block.targets.length + 2) {
      order.push(block);
      stack.pop();
      continue;
    }
    const next =
      step === 0 ? block.merge : step === 1 ? block.continueTarget : block.targets[block.targets.length + 1 - step];
    if (next === undefined || next.visit === seen) continue;
    next.visit = seen;
    next.index = 0;
    stack.push(next);
  }
  order.reverse();
  for (let i = 0; i < order.length; i++) {
    order[i].index = i;
    order[i].isMerge = order[i].isContinueTarget = false;
  }
  return order;
}

function findConstructs(p: Program, blocks: readonly Block[]): void {
  let construct: Block | undefined;
  for (const block of blocks) {
    while (construct !== undefined && constructEnd(construct) <= block.index) construct = construct.construct;
    const outerLoop = construct?.loop;
    const isBreakable =
      construct !== undefined &&
      (construct.continueTarget !== undefined || p.code.opcode(construct.terminator) !== Op.BranchConditional);
    block.construct = construct;
    block.depth = construct === undefined ? 0 : construct.depth + 1;
    block.breakable = isBreakable ? construct : construct?.breakable;
    block.loop = block.continueTarget === undefined ? outerLoop : block;
    block.inContinue =
      block.continueTarget === block ||
      (outerLoop?.continueTarget !== undefined &&
        (outerLoop.inContinue || block.index >= outerLoop.continueTarget.index));
    for (const from of block.predecessors) {
      if (construct === undefined || from.index >= construct.index) continue;
      p.fail("invalid/structure", "the branch enters a construct past its header", p.code.origin(from.terminator));
    }
    for (const target of block.targets) {
      if (target.index > block.index || target === block.loop || target === outerLoop) continue;
      p.fail(
        "invalid/structure",
        "the branch goes back to a block that is not its loop's header",
        p.code.origin(block.terminator),
      );
    }
    if (block.merge === undefined) continue;
    if (
      block.merge.isMerge ||
      block.merge.index <= block.index ||
      (construct !== undefined && block.merge.index > constructEnd(construct))
    ) {
      p.fail("invalid/structure", "the construct does not nest in the ones around it", p.code.origin(block.control));
    }
    const stray = block.merge.predecessors.find((from) => from.index < block.index);
    if (stray !== undefined)
      p.fail("invalid/structure", "the branch goes round a header to its merge block", p.code.origin(stray.terminator));
    block.merge.isMerge = true;
    if (block.continueTarget !== undefined) block.continueTarget.isContinueTarget = true;
    construct = block;
  }
}
