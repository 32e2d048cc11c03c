import { NO_ITEMS, withItem } from "../base/lists.ts";
import { Glsl, Op } from "../spirv/enums.generated.ts";
import type { Lowering } from "./context.ts";
import { findScopes } from "./scopes.ts";

export interface Block {
  label: number;
  /** Word offsets of its first instruction after the label, and of its terminator. */
  start: number;
  terminator: number;
  /** The merge block and continue target that it declares, then the labels that it branches to. */
  targets: readonly number[];
  /** How many of `targets` it only declares. */
  declared: number;
  /** Word offsets of its phis. */
  phis: readonly number[];
  /** Ids of the pointers that it stores through or passes on, and of the functions that it calls. */
  written: readonly number[];
  callees: readonly number[];
  /** Ids of the variables whose scopes start in it, and of those whose scopes end before it. */
  opens: readonly number[];
  closes: readonly number[];
  /** Its place in the order, or -1 if nothing reaches it. */
  index: number;
  /** For a loop header, the index of the loop's last block; otherwise -1. */
  loopEnd: number;
  /** The hints of its OpLoopMerge. */
  loopControl: number;
}

/** A function's blocks in an order where branches go forward, except to the header of a contiguous loop. */
export interface FunctionGraph {
  id: number;
  returnType: number;
  /** Word offsets of its OpFunctionParameter instructions. */
  parameters: number[];
  order: Block[];
  blocks: Map<number, Block>;
  /** By the id of a variable that has a scope: the index of the block before which it holds nothing of use. */
  scopeStarts: Map<number, number>;
}

/** SPIR-V's own limit. */
const MAX_NESTING = 1023;
/** From this depth on, finding the scopes of variables costs less than it saves. */
const DEEP = 4;

export function readFunction(cx: Lowering, id: number): FunctionGraph {
  const { words } = cx;
  const start = cx.module.definitions[id] ?? 0;
  if (start === 0 && id < cx.module.bound)
    cx.invalid(`the function ${cx.name(id)} is missing, as if the module were cut short`);
  if (start === 0 || (words[start] & 0xffff) !== Op.Function) cx.invalid(`${cx.name(id)} is not a function`);
  const graph: FunctionGraph = {
    id,
    returnType: words[start + 1],
    parameters: [],
    order: [],
    blocks: new Map(),
    scopeStarts: new Map(),
  };
  let block: Block | undefined;
  for (let at = start + (words[start] >>> 16); ; at += words[at] >>> 16) {
    const opcode: Op = words[at] & 0xffff;
    if (block) {
      if (note(cx, block, opcode, at)) block = undefined;
    } else if (opcode === Op.Label) {
      const label = words[at + 1];
      const first = at + (words[at] >>> 16);
      block = {
        label,
        start: first,
        terminator: 0,
        targets: NO_ITEMS,
        declared: 0,
        phis: NO_ITEMS,
        written: NO_ITEMS,
        callees: NO_ITEMS,
        opens: NO_ITEMS,
        closes: NO_ITEMS,
        index: -1,
        loopEnd: -1,
        loopControl: 0,
      };
      graph.blocks.set(label, block);
    } else if (opcode === Op.FunctionParameter) {
      graph.parameters.push(at);
    } else if (opcode === Op.FunctionEnd) {
      break;
    } else if (opcode !== Op.Line && opcode !== Op.NoLine && opcode !== Op.ExtInst) {
      cx.seek(at);
      cx.invalid("the instruction is in no block");
    }
  }
  if (graph.blocks.size === 0) cx.fail("unsupported/linkage", `${cx.name(id)} is declared but has no body`);
  arrange(cx, graph);
  return graph;
}

/** Returns whether the instruction ends the block. */
function note(cx: Lowering, block: Block, opcode: Op, at: number): boolean {
  const { words } = cx;
  const end = at + (words[at] >>> 16);
  switch (opcode) {
    case Op.Phi:
      block.phis = withItem(block.phis, at);
      return false;
    case Op.Store:
    case Op.CopyMemory:
      block.written = withItem(block.written, words[at + 1]);
      return false;
    case Op.ExtInst:
      if ((words[at + 4] === Glsl.Modf || words[at + 4] === Glsl.Frexp) && at + 6 < end)
        block.written = withItem(block.written, words[at + 6]);
      return false;
    case Op.FunctionCall:
      block.callees = withItem(block.callees, words[at + 3]);
      for (let i = at + 4; i < end; i++) block.written = withItem(block.written, words[i]);
      return false;
    case Op.SelectionMerge:
    case Op.LoopMerge:
      block.targets = withItem(block.targets, words[at + 1]);
      if (opcode === Op.LoopMerge) {
        block.targets = withItem(block.targets, words[at + 2]);
        block.loopControl = words[at + 3];
      }
      block.declared = block.targets.length;
      return false;
    case Op.Branch:
      block.targets = withItem(block.targets, words[at + 1]);
      break;
    case Op.BranchConditional:
      block.targets = withItem(withItem(block.targets, words[at + 2]), words[at + 3]);
      break;
    case Op.Switch: {
      block.targets = withItem(block.targets, words[at + 2]);
      const step = 1 + literalWords(cx, words[at + 1]);
      for (let i = at + 2 + step; i < end; i += step) block.targets = withItem(block.targets, words[i]);
      break;
    }
    case Op.Return:
    case Op.ReturnValue:
    case Op.Kill:
    case Op.TerminateInvocation:
    case Op.Unreachable:
      break;
    case Op.AbortKHR:
      cx.seek(at);
      return cx.unsupportedInstruction();
    case Op.Label:
    case Op.FunctionEnd:
      cx.seek(at);
      return cx.invalid(`the block ${cx.name(block.label)} ends with no branch or return that this stage has`);
    default:
      return false;
  }
  block.terminator = at;
  return true;
}

/** Words in each case literal of a switch on `selector`. */
export function literalWords(cx: Lowering, selector: number): number {
  const { words, module } = cx;
  const type = module.definitions[words[(module.definitions[selector] ?? 0) + 1]] ?? 0;
  return (words[type] & 0xffff) === Op.TypeInt && words[type + 2] === 64 ? 2 : 1;
}

export function blockOf(cx: Lowering, graph: FunctionGraph, from: Block, label: number): Block {
  const block = graph.blocks.get(label);
  if (block) return block;
  cx.seek(from.terminator);
  return cx.invalid(`${cx.name(label)} is not a block of this function`);
}

/** Reverse postorder. Visiting a construct's merge block first puts it after the whole construct. */
function arrange(cx: Lowering, graph: FunctionGraph): void {
  const [entry] = graph.blocks.values();
  const postorder: Block[] = [];
  const stack = [entry];
  const visited = [0];
  entry.index = 0;
  while (stack.length > 0) {
    const block = stack[stack.length - 1];
    const step = visited[visited.length - 1]++;
    const { targets, declared } = block;
    if (step === targets.length) {
      postorder.push(block);
      stack.pop();
      visited.pop();
      continue;
    }
    const next = blockOf(cx, graph, block, targets[step < declared ? step : targets.length - 1 - (step - declared)]);
    if (next.index >= 0) continue;
    next.index = 0;
    stack.push(next);
    visited.push(0);
  }
  graph.order = postorder.reverse();
  for (let i = 0; i < graph.order.length; i++) graph.order[i].index = i;
  if (graph.order.length === 1 && entry.targets.length === 0) return;
  const earliest = findLoops(cx, graph);
  if (graph.order.length > DEEP && depthOf(cx, graph) >= DEEP) findScopes(cx.words, graph, earliest);
}

function depthOf(cx: Lowering, graph: FunctionGraph): number {
  const merges: number[] = [];
  let depth = 0;
  for (const block of graph.order) {
    while (merges.length > 0 && merges[merges.length - 1] <= block.index) merges.pop();
    if (block.declared > 0) depth = Math.max(depth, merges.push(blockOf(cx, graph, block, block.targets[0]).index));
    if (depth <= MAX_NESTING) continue;
    cx.seek(block.terminator);
    cx.fail("limit/nesting", `control flow nests more than ${MAX_NESTING} deep`);
  }
  return depth;
}

/** Returns, by block, the earliest one that branches forward to it. Only edges that can run count. */
function findLoops(cx: Lowering, graph: FunctionGraph): number[] {
  const { order } = graph;
  const earliest: number[] = new Array(order.length).fill(-1);
  earliest[0] = 0;
  for (const block of order) {
    if (earliest[block.index] < 0) continue;
    for (let i = block.declared; i < block.targets.length; i++) {
      const target = blockOf(cx, graph, block, block.targets[i]);
      if (target.index > block.index) {
        if (earliest[target.index] < 0) earliest[target.index] = block.index;
      } else if (target.index === 0 || earliest[target.index] < 0) unstructured(cx, block);
      else target.loopEnd = block.index;
    }
  }
  const open: Block[] = [];
  for (const block of order) {
    while (open.length > 0 && open[open.length - 1].loopEnd < block.index) open.pop();
    const loop = open.at(-1);
    const entersSideways = loop && earliest[block.index] >= 0 && earliest[block.index] < loop.index;
    if (entersSideways || (loop && block.loopEnd > loop.loopEnd)) unstructured(cx, block);
    if (block.loopEnd >= 0) open.push(block);
  }
  return earliest;
}

function unstructured(cx: Lowering, block: Block): never {
  cx.seek(block.terminator);
  return cx.fail("invalid/control-flow", `the loop around ${cx.name(block.label)} is not structured`);
}
