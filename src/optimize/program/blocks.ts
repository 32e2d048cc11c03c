import { NONE, type Value } from "../../ir/code.ts";

export class Block {
  /** The id of its label in the input, or 0. */
  label = 0;
  /** A phi has one operand for each of `predecessors`, in their order. */
  phis: Value[] = [];
  body: Value[] = [];
  /** A row without the labels, which are in `targets`. */
  terminator: Value = NONE;
  targets: Block[] = [];
  /** Each once, however many of its targets lead here. */
  predecessors: Block[] = [];
  /** On a header: its merge instruction without the labels, and the blocks that it names. */
  control: Value = NONE;
  merge: Block | undefined = undefined;
  continueTarget: Block | undefined = undefined;

  // `orderBlocks` sets these.
  index = -1;
  /** The header of the innermost construct around the block. A header is outside its own. */
  construct: Block | undefined = undefined;
  depth = 0;
  /** Likewise, of the innermost construct that a branch may break from. */
  breakable: Block | undefined = undefined;
  /** The header of the innermost loop. A loop's header is inside its own. */
  loop: Block | undefined = undefined;
  /** Whether it is in the continue construct of any loop. */
  inContinue = false;
  isMerge = false;
  isContinueTarget = false;
  visit = 0;

  /** Where `replacePredecessor` last found one. */
  lastReplaced = 0;

  // Each pass uses these as it likes.
  twin: Block | undefined = undefined;
  note = 0;
}

export class Func {
  parameters: Value[] = [];
  variables: Value[] = [];
  /** The entry block is first. A declaration has none, and nor has a function that is kept as it came. */
  blocks: Block[] = [];
  /** Set if it holds something outside the grammar, and so is copied word for word. */
  isOpaque = false;
  isEntryPoint = false;

  /** @param start, end Its word offsets in the input. */
  constructor(
    readonly id: Value,
    readonly start: number,
    readonly end: number,
  ) {}
}

/** One past the index of the last block of a header's construct. */
export function constructEnd(header: Block): number {
  return header.merge?.index ?? header.index + 1;
}

/** Whether nothing reaches the block, which is there only because a merge instruction names it. */
export function isStub(block: Block): boolean {
  return block.predecessors.length === 0 && block.index > 0;
}

/** Whether the block is in the header's construct, in no other within it, and heads none. The header counts. */
export function isDirectlyIn(block: Block, header: Block): boolean {
  return block === header || (block.construct === header && block.merge === undefined);
}

/** Whether the way into a loop's continue target would need no construct once the loop is gone. */
export function continuesPlainly(header: Block): boolean {
  const { continueTarget, merge } = header;
  if (continueTarget === header) return true;
  const [from, second] = continueTarget?.predecessors ?? [];
  if (from === undefined || second !== undefined || !isDirectlyIn(from, header)) return false;
  return from.targets.every((target) => target === continueTarget || target === merge);
}

export function replaceBlock(list: Block[], from: Block, to: Block): void {
  for (let i = 0; i < list.length; i++) if (list[i] === from) list[i] = to;
}

/** Passes go through blocks in order, so searching on from the last place keeps a block with many ways in linear. */
export function replacePredecessor(block: Block, from: Block, to: Block): void {
  const { predecessors } = block;
  let at = predecessors.indexOf(from, block.lastReplaced);
  if (at < 0) at = predecessors.indexOf(from);
  if (at < 0) return;
  predecessors[at] = to;
  block.lastReplaced = at;
}

/** Gives `to` the terminator of `from`, with its edges. */
export function moveExit(from: Block, to: Block): void {
  to.terminator = from.terminator;
  to.targets = from.targets;
  from.targets = [];
  for (const target of to.targets) replacePredecessor(target, from, to);
}

/** Makes `to` the header of the construct that `from` heads, if any. */
export function moveConstruct(from: Block, to: Block): void {
  to.control = from.control;
  to.merge = from.merge;
  to.continueTarget = from.continueTarget;
  dropConstruct(from);
}

export function dropConstruct(header: Block): void {
  header.control = NONE;
  header.merge = undefined;
  header.continueTarget = undefined;
}
