/**
 * Deals with local variables that are written once, as a whole, and stay in memory only to be indexed at run time.
 * One that holds a constant gets it as its initializer, and is shared with others that hold the same. One that holds
 * a copy of read-only memory is read from there instead.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Func } from "../program/blocks.ts";
import { isAccessChain, isConstant, partCount, partType, pointeeOf, storageOf } from "../program/constants.ts";
import { erase, isPlainAccess, isWeak, Memory, memoryOf, rootOf } from "../program/effects.ts";
import { Flag, type Program } from "../program/program.ts";

interface Uses {
  store: Value;
  /** The last block, in order, that the store is known to dominate. */
  lastBlock: number;
  chains: Value[];
  loads: Value[];
  isSimple: boolean;
}

/** How deep a copy made part by part is compared with its source. */
const DEEPEST = 8;

export function propagateCopies(p: Program, fn: Func): boolean {
  const { code } = p;
  let changed = false;
  const byConstant = new Map<Value, Value>();
  for (const [variable, uses] of findUses(p, fn)) {
    if (!uses.isSimple || uses.store === NONE || code.flags(variable) > Flag.RelaxedPrecision) continue;
    const value = code.operand(uses.store, 1);
    if (isConstant(p, value)) {
      const earlier = byConstant.get(value);
      if (earlier !== undefined && code.type(earlier) === code.type(variable)) redirect(p, uses, variable, earlier);
      else {
        p.setOperands(variable, [code.operand(variable, 0), value]);
        byConstant.set(value, variable);
      }
    } else if (!readFromSource(p, variable, uses, value)) continue;
    erase(p, uses.store);
    changed = true;
  }
  return changed;
}

function findUses(p: Program, fn: Func): Map<Value, Uses> {
  const { code } = p;
  const all = new Map<Value, Uses>();
  for (const variable of fn.variables) {
    if (code.opcode(variable) !== Op.Variable || code.operandCount(variable) > 1) continue;
    all.set(variable, { store: NONE, lastBlock: 0, chains: [], loads: [], isSimple: true });
  }
  if (all.size === 0) return all;
  const byPointer = new Map(all);
  for (const block of fn.blocks) {
    for (const row of [...block.body, block.terminator]) {
      const opcode = code.opcode(row);
      for (let i = 0; i < code.operandCount(row); i++) {
        const pointer = code.operand(row, i);
        const uses = byPointer.get(pointer);
        if (uses === undefined || isWeak(p, row)) continue;
        if (i === 0 && opcode === Op.Store && uses.store === NONE && all.has(pointer) && isPlainAccess(p, row)) {
          uses.store = row;

          uses.lastBlock = lastDominated(fn, block.index);
          uses.isSimple &&= uses.chains.length + uses.loads.length === 0;
          continue;
        }
        if (block.index > uses.lastBlock) uses.isSimple = false;
        if (i === 0 && isAccessChain(opcode)) {
          uses.chains.push(row);
          byPointer.set(row, uses);
        } else if (opcode === Op.Load && memoryOf(p, row) === Memory.Variable) uses.loads.push(row);
        else uses.isSimple = false;
      }
    }
  }
  for (const { phis } of fn.blocks) {
    for (const phi of phis)
      for (const uses of p.operands(phi).map((value) => byPointer.get(value))) if (uses) uses.isSimple = false;
  }
  return all;
}

/** The furthest block that a search of a few can show the block at `first` to dominate, with all between. */
function lastDominated({ blocks }: Func, first: number): number {
  if (blocks[first].construct === undefined) return blocks.length;
  let last = first;
  const isEnteredFromWithin = (index: number): boolean =>
    blocks[index].predecessors.every((from) => from.index >= first);
  while (last + 1 < blocks.length && last - first < 256 && isEnteredFromWithin(last + 1)) last++;
  return last;
}

function readFromSource(p: Program, variable: Value, uses: Uses, value: Value): boolean {
  const { code } = p;
  const source = originOf(p, value, 0);
  if (source === undefined) return false;
  const [load, ...path] = source;
  const pointer = code.operand(load, 0);
  if (path.length > 0 || code.opcode(load) !== Op.Load || memoryOf(p, load) !== Memory.ReadOnly) return false;
  if (code.flags(load) > Flag.RelaxedPrecision || (!p.isGlobal(pointer) && code.flags(pointer) !== 0)) return false;
  if (code.operandCount(load) > 1 || code.opcode(rootOf(p, pointer)) !== Op.Variable) return false;
  // A copy's aggregates may be of other types than their sources, which have a layout.
  const isSame = code.type(load) === code.type(value);
  const isAggregate = (type: Value): boolean => code.opcode(type) > Op.TypeMatrix;
  if (!isSame && uses.chains.some((chain) => isAggregate(pointeeOf(p, chain)))) return false;
  if (!isSame && uses.loads.some((row) => isAggregate(code.type(row)))) return false;
  const storage = ~storageOf(p, pointer);
  for (const chain of uses.chains) code.setType(chain, p.global(Op.TypePointer, NONE, [storage, pointeeOf(p, chain)]));
  redirect(p, uses, variable, pointer);
  return true;
}

function redirect(p: Program, { chains, loads }: Uses, variable: Value, to: Value): void {
  for (const row of [...chains, ...loads]) if (p.code.operand(row, 0) === variable) p.code.setOperand(row, 0, to);
}

/** The value, and the path of indices into it, that `value` is a copy of, whole or part by part. */
function originOf(p: Program, value: Value, depth: number): number[] | undefined {
  const { code } = p;
  const opcode = code.opcode(value);
  if (opcode === Op.CopyLogical) return [code.operand(value, 0)];
  if (opcode === Op.CompositeExtract) return p.operands(value);
  if (opcode !== Op.CompositeConstruct) return [value];
  const count = code.operandCount(value);
  if (depth === DEEPEST || count === 0 || count !== partCount(p, code.type(value))) return undefined;
  let whole: number[] | undefined;
  for (let i = 0; i < count; i++) {
    const part = originOf(p, code.operand(value, i), depth + 1);
    if (part === undefined || part.pop() !== ~i || part.some((step, k) => step !== (whole ?? part)[k]))
      return undefined;
    if (whole !== undefined && whole.length !== part.length) return undefined;
    whole = part;
  }
  const type = whole?.slice(1).reduce((above, index) => partType(p, above, ~index), code.type(whole[0]));
  const matches =
    type !== undefined && partCount(p, type) === count && code.opcode(type) === code.opcode(code.type(value));
  return matches ? whole : undefined;
}
