import { NONE, type Value } from "../../ir/code.ts";
import { Op, ShaderDebugInfo } from "../../spirv/enums.generated.ts";
import { isTerminator } from "../../spirv/opcodes.ts";
import { Block, type Func } from "./blocks.ts";
import { undefinedValue } from "./constants.ts";
import type { Decoder } from "./decode.ts";
import { orderBlocks } from "./order.ts";
import { type Program, Trait } from "./program.ts";

/** Whether the options leave out the instruction at `at`. */
export function isStripped(p: Program, at: number): boolean {
  const opcode = p.words[at] & 0xffff;
  if (opcode === Op.Line || opcode === Op.NoLine) return p.options.stripDebug === true;
  return (opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR) && p.has(p.words[at + 3], Trait.Stripped);
}

/** If the instruction just decoded sets a line or a scope, makes that the program's location and returns true. */
export function readMarker(p: Program, decoder: Decoder, at: number): boolean {
  const { words } = p;
  const opcode = words[at] & 0xffff;
  if (opcode !== Op.Line && opcode !== Op.NoLine && opcode !== Op.ExtInst) return false;
  let field: "line" | "debugLine" | "scope" = "line";
  let clears = opcode === Op.NoLine;
  if (opcode === Op.ExtInst) {
    const debug = p.has(words[at + 3], Trait.DebugSet) ? words[at + 4] : -1;
    if (debug === ShaderDebugInfo.DebugLine || debug === ShaderDebugInfo.DebugNoLine) field = "debugLine";
    else if (debug === ShaderDebugInfo.DebugScope || debug === ShaderDebugInfo.DebugNoScope) field = "scope";
    else return false;
    clears = debug === ShaderDebugInfo.DebugNoLine || debug === ShaderDebugInfo.DebugNoScope;
  }
  for (let i = 0; i < decoder.count; i++) {
    if (decoder.operands[i] > 0) decoder.operands[i] = p.link(decoder.operands[i]) || decoder.operands[i];
  }
  const { line, debugLine, scope } = p.locations[p.location];
  const location = { line, debugLine, scope };
  location[field] = clears ? NONE : decoder.row(at, 1);
  p.location = p.locations.push(location) - 1;
  return true;
}

export class FunctionReader {
  private readonly blocks = new Map<number, Block>();

  constructor(
    private readonly p: Program,
    private readonly decoder: Decoder,
  ) {}

  read(fn: Func): void {
    const { p, decoder } = this;
    const { words, code } = p;
    if (fn.isOpaque) return;
    this.blocks.clear();
    const undefs: Value[] = [];
    // DXC has put the DebugDeclare of a parameter right after it.
    const declarations: Value[] = [];
    let block: Block | undefined;
    for (let at = fn.start; at < fn.end; at += words[at] >>> 16) {
      const opcode: Op = words[at] & 0xffff;
      p.origin = at;
      if (opcode === Op.Label || opcode === Op.FunctionEnd) {
        if (block !== undefined) p.fail("invalid/block", "the block before this has no terminator");
        if (opcode === Op.FunctionEnd) break;
        block = this.blockFor(fn, words[at + 1]);
        if (fn.blocks.push(block) === 1) block.body = declarations;
        continue;
      }
      if (opcode === Op.Nop || isStripped(p, at)) continue;
      decoder.decode(at);
      this.resolve(fn);
      if (readMarker(p, decoder, at)) continue;
      if (block === undefined) {
        if (opcode === Op.Function) decoder.row(at, 0);
        else if (opcode === Op.FunctionParameter && fn.blocks.length === 0) fn.parameters.push(decoder.row(at, 1));
        else if (opcode === Op.ExtInst && fn.blocks.length === 0) declarations.push(decoder.row(at, 1));
        else p.fail("invalid/block", "the instruction is outside any block");
      } else if (opcode === Op.Variable && block === fn.blocks[0]) fn.variables.push(decoder.row(at, 1));
      else if (opcode === Op.Phi) block.phis.push(decoder.row(at, 1));
      else if (opcode === Op.LoopMerge || opcode === Op.SelectionMerge || isTerminator(opcode)) {
        if (this.readControl(fn, block, opcode, at)) block = undefined;
      } else {
        if (
          opcode === Op.Variable ||
          opcode === Op.FunctionParameter ||
          (opcode < Op.Function && opcode !== Op.Undef && opcode !== Op.ExtInst)
        ) {
          p.fail("invalid/layout", "the instruction is out of its place in the module");
        }
        (opcode === Op.Undef ? undefs : opcode === Op.UntypedVariableKHR ? fn.variables : block.body).push(
          decoder.row(at, 1),
        );
      }
    }
    p.location = 0;
    for (const row of undefs) p.setLink(row, undefinedValue(p, code.type(row)));
    if (undefs.length > 0) this.replaceUndefined(fn);
    for (const each of fn.blocks) if (each.phis.length > 0) this.alignPhis(each);
    if (fn.blocks.length === 0) return;
    if (fn.blocks[0].predecessors.length > 0)
      p.fail("invalid/branch", "the function's first block is branched to", fn.start);
    orderBlocks(p, fn);
  }

  /** Checks that the operands just decoded are this function's or the module's, and follows merged constants. */
  private resolve(fn: Func): void {
    const { p } = this;
    const { operands, count } = this.decoder;
    const { definitions, firstFunction } = p.module;
    for (let i = 0; i < count; i++) {
      const id = operands[i];
      if (id < 0) continue;
      const at = definitions[id];
      if (at > fn.start && at < fn.end) continue;
      const isGlobal = at === 0 ? p.has(id, Trait.Pinned) : at < firstFunction || p.functions.has(id);
      if (!isGlobal) p.fail("invalid/id", `%${p.module.originalId(id)} is not defined in this function or the module`);
      operands[i] = p.link(id) || id;
    }
  }

  private blockFor(fn: Func, label: number): Block {
    const { p } = this;
    let block = this.blocks.get(label);
    if (block !== undefined) return block;
    const at = p.module.definitions[label];
    if (!(at > fn.start && at < fn.end) || (p.words[at] & 0xffff) !== Op.Label) {
      p.fail("invalid/branch", `%${p.module.originalId(label)} is not a label of this function`);
    }
    block = new Block();
    block.label = label;
    p.code.setBlock(label, 1);
    this.blocks.set(label, block);
    return block;
  }

  /** Returns whether the instruction ends the block. */
  private readControl(fn: Func, block: Block, opcode: Op, at: number): boolean {
    const { decoder } = this;
    const { operands, count } = decoder;
    const labels: Block[] = [];
    if (opcode <= Op.Switch) {
      decoder.count = opcode >= Op.BranchConditional ? 1 : 0;
      for (let i = decoder.count; i < count; i++) {
        if (operands[i] > 0) labels.push(this.blockFor(fn, operands[i]));
        else operands[decoder.count++] = operands[i];
      }
    }
    if (opcode === Op.LoopMerge || opcode === Op.SelectionMerge) {
      block.control = decoder.row(at, 1);
      block.merge = labels[0];
      block.continueTarget = opcode === Op.LoopMerge ? labels[1] : undefined;
      return false;
    }
    block.terminator = decoder.row(at, 1);
    block.targets = labels;
    for (const { predecessors } of labels)
      if (predecessors[predecessors.length - 1] !== block) predecessors.push(block);
    this.p.location = 0;
    return true;
  }

  /** An OpUndef in a function means the same at module level, where it dominates every use. */
  private replaceUndefined(fn: Func): void {
    const { p } = this;
    const { code } = p;
    for (const block of fn.blocks) {
      for (const row of [...block.phis, ...block.body, block.terminator]) {
        for (let i = 0; i < code.operandCount(row); i++) {
          const operand = code.operand(row, i);
          if (operand > 0 && code.opcode(operand) === Op.Undef) code.setOperand(row, i, p.link(operand) || operand);
        }
      }
    }
  }

  private alignPhis(block: Block): void {
    const { p } = this;
    const { code } = p;
    const { predecessors } = block;
    for (let i = 0; i < predecessors.length; i++) predecessors[i].note = i;
    for (const phi of block.phis) {
      const values: Value[] = new Array(predecessors.length).fill(NONE);
      for (let i = 0; i + 1 < code.operandCount(phi); i += 2) {
        const from = this.blocks.get(code.operand(phi, i + 1));
        if (from !== undefined && predecessors[from.note] === from) values[from.note] = code.operand(phi, i);
      }
      if (values.includes(NONE)) p.fail("invalid/phi", "the phi lacks a value for a predecessor", code.origin(phi));
      p.setOperands(phi, values);
    }
  }
}
