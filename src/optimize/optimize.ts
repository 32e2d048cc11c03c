/** The optimizer's pipeline. */
import type { Value } from "../ir/code.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";
import { renumber } from "../spirv/renumber.ts";
import { calleesOf, callersFirst } from "./control/calls.ts";
import { removeDeadCode } from "./control/dead-code.ts";
import { Growth } from "./control/growth.ts";
import { Inliner } from "./control/inline.ts";
import { mergeReturns } from "./control/returns.ts";
import { tidyControl } from "./control/tidy.ts";
import { unrollLoops } from "./control/unroll.ts";
import { removeDeadMembers } from "./members.ts";
import { type OptimizeOptions, PASSES_FOR } from "./options.ts";
import type { Func } from "./program/blocks.ts";
import { storageOf } from "./program/constants.ts";
import { isWeak } from "./program/effects.ts";
import { withoutDecorationGroups } from "./program/groups.ts";
import { connectStubs, orderBlocks } from "./program/order.ts";
import { Program, Trait } from "./program/program.ts";
import { readProgram } from "./program/read.ts";
import { writeProgram } from "./program/write.ts";
import { propagateCopies } from "./values/arrays.ts";
import { demotePhis } from "./values/demote-phis.ts";
import { removeTrivialPhis } from "./values/loop-phis.ts";
import { Rebuilder } from "./values/rebuild.ts";

/** A function is gone over again while a round leaves work for the next, but at most this often. */
const MOST_ROUNDS = 8;

export function optimizeModule(module: Module, options: OptimizeOptions): Uint32Array {
  const p = new Program(
    withoutDecorationGroups(module),
    options,
    new Set(options.passes ?? PASSES_FOR[options.goal ?? "speed"]),
  );
  readProgram(p);
  const growth = new Growth(p.instructionCount);
  const { functions, called } = inlineAll(p, growth);
  const privates = promotablePrivates(p, functions, called);
  for (const fn of functions) if (fn.blocks.length > 0) optimizeFunction(p, fn, privates.get(fn) ?? [], growth);
  if (p.passes.has("dead-members")) removeDeadMembers(p, functions);
  const words = writeProgram(p);
  // Ids among words outside the grammar cannot be told from literals.
  return options.compactIds && !p.hasOpaque ? renumber(words).words : words;
}

/** Returns the functions that are still needed, and those of them that are still called. */
function inlineAll(p: Program, growth: Growth): { functions: Func[]; called: Set<Func> } {
  const keepsAll = !p.passes.has("dead-code");
  const isRoot = (fn: Func): boolean => keepsAll || p.has(fn.id, Trait.Kept | Trait.Pinned);
  const calls = callersFirst(p, [...p.functions.values()].filter(isRoot));
  const inliner = new Inliner(p, calls, growth);
  const called = new Set<Func>();
  const functions: Func[] = [];
  for (const fn of calls.keys()) {
    if (!isRoot(fn) && !called.has(fn)) continue;
    functions.push(fn);
    if (p.passes.has("merge-returns") && fn.blocks.length > 0) mergeReturns(p, fn);
    if (calls.size === 1) break;
    if (p.passes.has("inline")) inliner.inlineInto(fn);
    for (const callee of calleesOf(p, fn)) called.add(callee);
  }
  return { functions, called };
}

/** By entry point: the Private variables that it uses and no called function does, which are then as good as local. */
function promotablePrivates(p: Program, functions: readonly Func[], called: ReadonlySet<Func>): Map<Func, Value[]> {
  const { code } = p;
  const isPrivate = (row: Value): boolean =>
    row > 0 && code.opcode(row) === Op.Variable && storageOf(p, row) === StorageClass.Private;
  const byFunction = new Map<Func, Value[]>();
  if (!p.passes.has("ssa") || !p.globals.some(isPrivate)) return byFunction;
  const shared = new Set<Value>();
  for (const row of p.globals)
    if (code.opcode(row) === Op.Variable && code.operandCount(row) > 1) shared.add(code.operand(row, 1));
  for (const fn of functions) {
    const runsOnce = fn.isEntryPoint && !called.has(fn) && !p.has(fn.id, Trait.Pinned);
    const used = runsOnce ? new Set<Value>() : shared;
    const note = (row: Value, users: Set<Value>): void => {
      for (let i = code.operandCount(row) - 1; i >= 0; i--) {
        if (isPrivate(code.operand(row, i)) && !isWeak(p, row)) users.add(code.operand(row, i));
      }
    };
    for (const variable of fn.variables) note(variable, shared);
    for (const block of fn.blocks) {
      for (const row of block.phis) note(row, used);
      for (const row of block.body) note(row, used);
      note(block.terminator, used);
    }
    if (runsOnce) byFunction.set(fn, [...used]);
  }
  for (const [fn, used] of byFunction)
    byFunction.set(
      fn,
      used.filter((row) => !shared.has(row) && !p.has(row, Trait.Pinned)),
    );
  return byFunction;
}

function optimizeFunction(p: Program, fn: Func, privates: readonly Value[], growth: Growth): void {
  let promotesHandles = true;
  for (let round = 1, again = true; again; round++) {
    const { blocks, variables } = fn;
    const rebuilder = new Rebuilder(p, fn, privates, promotesHandles);
    rebuilder.run();
    orderBlocks(p, fn);
    if (p.passes.has("dead-code") || p.passes.has("ssa")) removeDeadCode(p, fn);
    again = removeTrivialPhis(p, fn) || rebuilder.foundMore;
    if (promotesHandles && countHandlePhis(p, fn.blocks) > countHandlePhis(p, blocks)) {
      // Vulkan allows no phi of images or logical pointers, so their variables must stay.
      fn.blocks = blocks;
      fn.variables = variables;
      promotesHandles = false;
      again = true;
      continue;
    }
    again = tidyControl(p, fn) || again;
    if (!again && fn.variables.length > 0 && p.passes.has("memory")) again = propagateCopies(p, fn);
    if (round < MOST_ROUNDS && p.passes.has("unroll")) again = (!again && unrollLoops(p, fn, growth)) || again;
    again &&= round < MOST_ROUNDS;
  }
  connectStubs(p, fn);
  demotePhis(p, fn);
}

function countHandlePhis(p: Program, blocks: Func["blocks"]): number {
  let count = 0;
  for (const { phis } of blocks) for (const phi of phis) if (p.has(p.code.type(phi), Trait.Handle)) count++;
  return count;
}
