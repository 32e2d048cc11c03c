/**
 * Gives a function one return, outside every construct, so that its body can stand in for a call.
 *
 * The body is wrapped in a switch with one case, and each return breaks from it. A break leaves only the innermost
 * loop or switch, so a return inside others breaks from each in turn: their merge blocks get a phi that says whether
 * to go on breaking, and one for the value.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { Block, constructEnd, type Func, moveConstruct, moveExit } from "../program/blocks.ts";
import { boolConstant, uintConstant, undefinedValue } from "../program/constants.ts";
import { erase, isFunctionDefinition, isWeak } from "../program/effects.ts";
import { type Program, Trait } from "../program/program.ts";
import { orderBlocks, setBranch } from "./order.ts";

interface Exit {
  block: Block;
  value: Value;
}

export function isReturn(p: Program, block: Block): boolean {
  const opcode = p.code.opcode(block.terminator);
  return opcode === Op.Return || opcode === Op.ReturnValue;
}

/** Returns false, having changed nothing, if the function has no return or its returns cannot be merged. */
export function mergeReturns(p: Program, fn: Func): boolean {
  const { code } = p;
  const returns = fn.blocks.filter((block) => isReturn(p, block));
  if (returns.length === 0) return false;
  if (returns.length === 1 && returns[0].construct === undefined) return true;
  const type = code.opcode(code.type(fn.id)) === Op.TypeVoid ? NONE : code.type(fn.id);
  if (p.has(type, Trait.Handle)) return false;
  const exits = new Map<Block | undefined, Exit[]>([[undefined, []]]);
  const exitFrom = new Map<Block, Exit>();
  for (const block of returns) {
    for (let around = block.breakable; !exits.has(around); around = around?.breakable) exits.set(around, []);
    const value = code.operandCount(block.terminator) > 0 ? code.operand(block.terminator, 0) : NONE;
    if ((value === NONE) !== (type === NONE))
      p.fail("invalid/return", "the return does not suit its function's type", code.origin(block.terminator));
    const exit = { block, value };
    exits.get(block.breakable)?.push(exit);
    exitFrom.set(block, exit);
  }
  const headers = fn.blocks.filter((block) => exits.has(block));
  if (!canBreakThrough(p, fn, headers)) return false;

  for (const block of returns) {
    setBranch(p, block, block);
    block.targets = [];
  }
  p.location = 0;
  for (const header of headers.reverse()) {
    const { merge } = header;
    if (merge === undefined) continue;
    exits.get(header.breakable)?.push(breakThrough(p, merge, exits.get(header) ?? [], type));
    // If the merge block returned, that is now done by the block after it.
    const own = exitFrom.get(merge);
    if (own !== undefined) own.block = merge.targets[0];
  }
  const last = new Block();
  const value = joinExits(p, last, exits.get(undefined) ?? [], type);
  last.terminator = value === NONE ? p.start(Op.Return, NONE) : p.make(Op.ReturnValue, NONE, [value]);
  const wrapper = new Block();
  wrapper.body = fn.blocks[0].body.filter((row) => isFunctionDefinition(p, row));
  fn.blocks[0].body = fn.blocks[0].body.filter((row) => !isFunctionDefinition(p, row));
  wrapper.control = p.make(Op.SelectionMerge, NONE, [~0]);
  wrapper.merge = last;
  wrapper.terminator = p.make(Op.Switch, NONE, [uintConstant(p, 0)]);
  wrapper.targets = [fn.blocks[0]];
  fn.blocks[0].predecessors = [wrapper];
  fn.blocks = [wrapper];
  orderBlocks(p, fn);
  return true;
}

/** Adds the exits as edges into `block`, and returns the phi of their values. */
function joinExits(p: Program, block: Block, exits: readonly Exit[], type: Value): Value {
  const others = block.predecessors.length;
  for (const exit of exits) {
    exit.block.targets.unshift(block);
    block.predecessors.push(exit.block);
  }
  if (type === NONE) return NONE;
  const unused: Value[] = others === 0 ? [] : new Array(others).fill(undefinedValue(p, type));
  const phi = p.make(Op.Phi, type, unused.concat(exits.map(({ value }) => value)));
  block.phis.push(phi);
  return phi;
}

/** Sends the exits to a construct's merge block, which then breaks further if it was reached by one. */
function breakThrough(p: Program, merge: Block, exits: readonly Exit[], type: Value): Exit {
  const { code } = p;
  const others = merge.predecessors.length;
  for (const phi of merge.phis) {
    const unused = undefinedValue(p, code.type(phi));
    p.setOperands(phi, p.operands(phi).concat(exits.map(() => unused)));
  }
  const value = joinExits(p, merge, exits, type);
  if (others === 0) {
    merge.terminator = p.start(Op.Branch, NONE);
    return { block: merge, value };
  }
  const rest = new Block();
  rest.body = merge.body;
  rest.predecessors = [merge];
  moveExit(merge, rest);
  moveConstruct(merge, rest);
  const [no, yes] = [boolConstant(p, false), boolConstant(p, true)];
  const returned = p.make(
    Op.Phi,
    code.type(yes),
    merge.predecessors.map((_, i) => (i < others ? no : yes)),
  );
  merge.phis.push(returned);
  merge.body = [];
  merge.terminator = p.make(Op.BranchConditional, NONE, [returned]);
  merge.targets = [rest];
  return { block: merge, value };
}

/** New edges into a merge block would strand a value that leaves its construct other than by a phi there. */
function canBreakThrough(p: Program, fn: Func, headers: readonly Block[]): boolean {
  const { code } = p;
  if (headers.length === 0) return true;
  if (
    headers.some(
      ({ merge, inContinue }) => inContinue || merge?.continueTarget !== undefined || merge?.isContinueTarget,
    )
  )
    return false;
  const broken = new Set(headers);
  // By block: where the innermost such construct around it ends.
  const limits: number[] = [];
  const limitOfRow = new Map<Value, number>();
  for (const block of fn.blocks) {
    const around = block.construct;
    const limit =
      around === undefined ? fn.blocks.length : broken.has(around) ? constructEnd(around) : limits[around.index];
    limits.push(limit);
    for (const row of [...block.phis, ...block.body]) limitOfRow.set(row, limit);
  }
  const reaches = (value: Value, block: Block): boolean => block.index < (limitOfRow.get(value) ?? Infinity);
  return fn.blocks.every(
    (block) =>
      block.phis.every((phi) => block.predecessors.every((from, i) => reaches(code.operand(phi, i), from))) &&
      [...block.body, block.terminator].every((row) =>
        p.operands(row).every((value) => reaches(value, block) || dropIfWeak(p, row)),
      ),
  );
}

function dropIfWeak(p: Program, row: Value): boolean {
  if (!isWeak(p, row)) return false;
  erase(p, row);
  return true;
}
