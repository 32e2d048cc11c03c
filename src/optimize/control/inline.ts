/**
 * Replaces calls by copies of their functions. Callers go first and copy their callees as they came, so the work is
 * the size of the result: optimizing callees first would go over the deepest code once for each level of calls.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { FunctionControl, Op, ShaderDebugInfo } from "../../spirv/enums.generated.ts";
import { Block, type Func, isStub, moveConstruct, moveExit } from "../program/blocks.ts";
import { uintConstant } from "../program/constants.ts";
import { erase, isFunctionDefinition, isWeak } from "../program/effects.ts";
import { orderBlocks, setBranch } from "../program/order.ts";
import { Flag, type Program, Trait } from "../program/program.ts";
import { Copier, sizeOf } from "./copy.ts";
import type { Growth } from "./growth.ts";
import { isReturn, mergeReturns } from "./returns.ts";

/** When size is the goal, a function with several callers is inlined up to this many instructions. */
const SMALL_FUNCTION = 24;

/** A little under the 1023 levels that SPIR-V allows. */
const DEEPEST_NESTING = 1000;

interface Callee {
  size: number;
  depth: number;
  /** Whether it can end other than by returning, which a continue construct must not. */
  aborts: boolean;
}

export class Inliner {
  /** `undefined` for a function that stays a call. */
  private readonly callees = new Map<Func, Callee | undefined>();

  /** @param calls How often each function is called. */
  constructor(
    private readonly p: Program,
    private readonly calls: ReadonlyMap<Func, number>,
    private readonly growth: Growth,
  ) {}

  inlineInto(fn: Func): void {
    const { p } = this;
    const pending = [...fn.blocks];
    let changed = false;
    for (let block = pending.pop(); block !== undefined; block = pending.pop()) {
      if (!block.body.some((row) => p.code.opcode(row) === Op.FunctionCall)) continue;
      const start = block.continueTarget === undefined ? block : leaveHeader(p, block);
      if (start === undefined) continue;
      changed = true;
      this.inlineCalls(fn, start, pending);
    }
    if (changed) orderBlocks(p, fn);
  }

  /** Adds to `pending` the copied blocks, which may hold calls of their own. */
  private inlineCalls(fn: Func, start: Block, pending: Block[]): void {
    const { p } = this;
    const { code } = p;
    const exit = new Block();
    moveExit(start, exit);
    moveConstruct(start, exit);
    // The rows yet to be placed, last first. The first and last blocks of a copy join them.
    const rows = start.body.reverse();
    const resume: { depth: number; block: Block; exit: Block }[] = [];
    let block = start;
    block.body = [];
    while (rows.length > 0 || resume.length > 0) {
      if (resume.length > 0 && resume[resume.length - 1].depth === rows.length) {
        const [next] = resume.splice(-1);
        moveExit(next.exit, block);
        moveConstruct(next.exit, block);
        block = next.block;
        continue;
      }
      const row = rows.pop() ?? NONE;
      const callee = code.opcode(row) === Op.FunctionCall ? this.choose(row, block) : undefined;
      if (callee === undefined) {
        block.body.push(row);
        continue;
      }
      const copies = this.copyBody(fn, callee, row, block);
      const [first] = copies;
      const last = copies.find((copy) => isReturn(p, copy)) ?? first;
      if (code.operandCount(last.terminator) > 0) {
        code.setOpcode(row, Op.CopyObject);
        code.setFlags(row, code.flags(row) & Flag.NonUniform);
        p.setOperands(row, [code.operand(last.terminator, 0)]);
        rows.push(row);
      }
      for (const copy of copies) {
        copy.inContinue ||= start.inContinue;
        copy.depth += block.depth;
        if (copy !== first && copy !== last) pending.push(copy);
      }
      if (last !== first) {
        while (last.body.length > 0) rows.push(last.body.pop() ?? NONE);
        resume.push({ depth: rows.length, block: last, exit: first });
      }
      while (first.body.length > 0) rows.push(first.body.pop() ?? NONE);
    }
    moveExit(exit, block);
    moveConstruct(exit, block);
  }

  private choose(call: Value, block: Block): Func | undefined {
    const { p } = this;
    const fn = p.functions.get(p.code.operand(call, 0));
    if (fn === undefined) return p.fail("invalid/call", "what is called is not a function", p.code.origin(call));
    if (!this.callees.has(fn)) this.callees.set(fn, this.prepare(fn));
    const callee = this.callees.get(fn);
    if (callee === undefined || (callee.aborts && block.inContinue)) return undefined;
    if (block.depth + callee.depth > DEEPEST_NESTING) return undefined;
    if (fn.parameters.length !== p.code.operandCount(call) - 1) {
      p.fail("invalid/call", "the call has the wrong number of arguments", p.code.origin(call));
    }
    return this.growth.allows(callee.size) ? fn : undefined;
  }

  private prepare(fn: Func): Callee | undefined {
    const { p } = this;
    const { code } = p;
    if (fn.blocks.length === 0 || (~code.operand(fn.id, 0) & FunctionControl.DontInline) !== 0) return undefined;
    // Its accesses would lose what the parameter says of them.
    if (fn.parameters.some((parameter) => p.has(parameter, Trait.Volatile))) return undefined;
    const isForced = (~code.operand(fn.id, 0) & FunctionControl.Inline) !== 0 || this.calls.get(fn) === 1;
    if (p.options.goal === "size" && !isForced && !takesHandles(p, fn) && codeSize(p, fn) > SMALL_FUNCTION)
      return undefined;
    if (!mergeReturns(p, fn)) return undefined;
    const depth = fn.blocks.reduce((deepest, block) => Math.max(deepest, block.depth), 0);
    const aborts = fn.blocks.some((block) => block.targets.length === 0 && !isReturn(p, block) && !isStub(block));
    return { size: sizeOf(fn.blocks) + fn.variables.length, depth, aborts };
  }

  /** Adds the callee's variables to `fn`, and their initialization to `block`. */
  private copyBody(fn: Func, callee: Func, call: Value, block: Block): Block[] {
    const { p } = this;
    const { code } = p;
    const copier = new Copier(p, p.locations.length > 1 ? inlinedLocations(p, call) : undefined);
    for (const [i, parameter] of callee.parameters.entries()) {
      let argument = code.operand(call, i + 1);
      if ((code.flags(parameter) & Flag.NonUniform) !== 0) {
        p.standAt(call);
        argument = p.make(Op.CopyObject, code.type(parameter), [argument], Flag.NonUniform);
        block.body.push(argument);
      }
      copier.substitute(parameter, argument);
    }
    for (const original of callee.variables) {
      const variable = copier.row(original);
      fn.variables.push(variable);
      const initializerAt = code.opcode(variable) === Op.Variable ? 1 : 2;
      if (code.operandCount(variable) <= initializerAt) continue;
      block.body.push(p.make(Op.Store, NONE, [variable, code.operand(variable, initializerAt)]));
      p.setOperands(variable, p.operands(variable).slice(0, initializerAt));
    }
    const copies = copier.blocks(callee.blocks);
    for (const { body } of copies) for (const row of body) if (isFunctionDefinition(p, row)) erase(p, row);
    return copies;
  }
}

/** HLSL passes resources around in ways that are only legal once inlined. */
function takesHandles(p: Program, fn: Func): boolean {
  const { code } = p;
  return [fn.id, ...fn.parameters].some((row) => {
    const type = code.type(row);
    return p.has(code.opcode(type) === Op.TypePointer ? code.operand(type, 1) : type, Trait.Handle);
  });
}

function codeSize(p: Program, fn: Func): number {
  return fn.blocks.reduce((size, { body }) => size - body.filter((row) => isWeak(p, row)).length, sizeOf(fn.blocks));
}

/** Moves a loop header's instructions to a block after it, which can then be split. Not every header allows that. */
function leaveHeader(p: Program, header: Block): Block | undefined {
  const leaves = (target: Block): boolean => target === header.merge || target === header.continueTarget;
  if (header.targets.length > 1 && !header.targets.some(leaves)) return undefined;
  const block = new Block();
  block.body = header.body;
  block.inContinue = header.inContinue;
  block.depth = header.depth + 1;
  header.body = [];
  moveExit(header, block);
  setBranch(p, header, block);
  block.predecessors = [header];
  if (header.continueTarget === header) header.continueTarget = block;
  return block;
}

/** Maps a callee's locations to ones whose scopes say that they were inlined at the call. */
function inlinedLocations(p: Program, call: Value): (location: number) => number {
  const { code, locations } = p;
  const site = locations[p.locationOf(call)];
  if (site.scope === NONE) return (location) => location;
  const [set, , ...siteScope] = p.operands(site.scope);
  const type = code.type(site.scope);
  const inlinedAt = (operands: number[]): Value => {
    const row = p.make(Op.ExtInst, type, [set, ~ShaderDebugInfo.DebugInlinedAt, ...operands]);
    p.addGlobal(row);
    return row;
  };
  const lineNumber = site.line === NONE ? 0 : p.wordOf(code.operand(site.line, 1));
  let line = p.literal(lineNumber);
  if (p.has(set, Trait.NonSemanticSet))
    line = site.debugLine === NONE ? uintConstant(p, lineNumber) : code.operand(site.debugLine, 3);
  const chains = new Map<Value, Value>([[NONE, inlinedAt([line, ...siteScope])]]);
  // What was inlined into the callee before has a chain of sites, to whose end this one is added.
  const extend = (innermost: Value): Value => {
    const links: Value[] = [];
    let link = innermost;
    for (; !chains.has(link); link = code.operandCount(link) > 4 ? code.operand(link, 4) : NONE) {
      chains.set(link, NONE);
      links.push(link);
    }
    for (const inner of links.reverse()) {
      chains.set(inner, inlinedAt([code.operand(inner, 2), code.operand(inner, 3), chains.get(link) ?? NONE]));
      link = inner;
    }
    return chains.get(innermost) ?? NONE;
  };
  const made = new Map<number, number>();
  return (location) => {
    const from = locations[location];
    if (from.scope === NONE || made.has(location)) return made.get(location) ?? location;
    const [, , lexical, earlier = NONE] = p.operands(from.scope);
    const scope = p.make(Op.ExtInst, type, [set, ~ShaderDebugInfo.DebugScope, lexical, extend(earlier)]);
    made.set(location, locations.push({ line: from.line, debugLine: from.debugLine, scope }) - 1);
    return locations.length - 1;
  };
}
