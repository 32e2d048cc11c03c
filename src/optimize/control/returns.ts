/**
 * Gives a function one return, outside every construct, so that its body can stand in for a call.
 *
 * The body is wrapped in a switch with one case, and each return breaks from it. A break leaves only the innermost
 * loop or switch, so a return inside others breaks from each in turn: their merge blocks get a phi that says whether
 * to go on breaking, and one for the value.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import { Block, constructEnd, type Func, moveConstruct, moveExit } from "../program/blocks.ts";
import { boolConstant, uintConstant, undefinedValue } from "../program/constants.ts";
import { erase, isFunctionDefinition, isWeak } from "../program/effects.ts";
import { orderBlocks, setBranch } from "../program/order.ts";
import { Flag, type Program, Trait } from "../program/program.ts";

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

    if ((code.operandCount(block.terminator) === 0) !== (type === NONE))
      p.fail("invalid/return", "the return does not suit its function's type", code.origin(block.terminator));
    const exit = { block, value: NONE };
    exits.get(block.breakable)?.push(exit);
    exitFrom.set(block, exit);
  }
  const headers = fn.blocks.filter((block) => exits.has(block));
  const hasRole = ({ merge }: Block): boolean =>
    merge?.continueTarget !== undefined || merge?.isContinueTarget === true;
  if (headers.some((header) => header.inContinue || hasRole(header))) return false;
  if (headers.length > 0 && !spillLeavingValues(p, fn, headers)) return false;

  for (const [block, exit] of exitFrom) {
    if (type !== NONE) exit.value = code.operand(block.terminator, 0);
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

/**
 * New edges into a merge block leave the construct's values undefined on some paths to their later uses. Those go
 * through variables, for the next walk to make phis of. Returns false, having changed nothing, if one cannot.
 */
function spillLeavingValues(p: Program, fn: Func, headers: readonly Block[]): boolean {
  const { code } = p;
  const broken = new Set(headers);
  // By block and by value: where the innermost such construct around it ends.
  const limits: number[] = [];
  const limitOf = new Map<Value, number>();
  for (const block of fn.blocks) {
    const around = block.construct;
    limits.push(around === undefined ? Infinity : broken.has(around) ? constructEnd(around) : limits[around.index]);
    for (const row of [...block.phis, ...block.body]) limitOf.set(row, limits[block.index]);
  }
  const uses: { row: Value; operand: number; block: Block }[] = [];
  for (const block of fn.blocks) {
    for (const row of [...block.phis, ...block.body, block.terminator]) {
      for (const [operand, value] of p.operands(row).entries()) {
        const at = code.opcode(row) === Op.Phi ? block.predecessors[operand] : block;
        if (at.index < (limitOf.get(value) ?? Infinity)) continue;
        if (isWeak(p, row)) erase(p, row);
        else if (p.has(code.type(value), Trait.Handle)) return false;
        else if (code.opcode(row) !== Op.Nop) uses.push({ row, operand, block: at });
      }
    }
  }
  if (uses.length === 0) return true;

  const variables = new Map<Value, Value>();
  const loadsBefore = new Map<Value, Value[]>();
  for (const { row, operand, block } of uses) {
    const value = code.operand(row, operand);
    p.standAt(value);
    let variable = variables.get(value);
    if (variable === undefined) {
      const type = p.global(Op.TypePointer, NONE, [~StorageClass.Function, code.type(value)]);
      variable = p.make(Op.Variable, type, [~StorageClass.Function]);
      variables.set(value, variable);
      fn.variables.push(variable);
    }
    const load = p.make(Op.Load, code.type(value), [variable], code.flags(value) & Flag.NonUniform);
    code.setOperand(row, operand, load);
    const user = code.opcode(row) === Op.Phi ? block.terminator : row;
    if (loadsBefore.has(user)) loadsBefore.get(user)?.push(load);
    else loadsBefore.set(user, [load]);
  }
  const storeOf = (value: Value): Value[] => {
    const variable = variables.get(value);
    return variable === undefined ? [] : [p.make(Op.Store, NONE, [variable, value])];
  };
  for (const block of fn.blocks) {
    const body = block.body.flatMap((row) => [...(loadsBefore.get(row) ?? []), row, ...storeOf(row)]);
    block.body = block.phis.flatMap(storeOf).concat(body, loadsBefore.get(block.terminator) ?? []);
  }
  return true;
}
