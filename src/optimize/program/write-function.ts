import { NONE, type Value } from "../../ir/code.ts";
import { Op, ShaderDebugInfo } from "../../spirv/enums.generated.ts";
import type { Block, Func } from "./blocks.ts";
import type { Program } from "./program.ts";
import { isStripped } from "./read-function.ts";
import type { Writer } from "./writer.ts";

/** Returns where the function's words end. */
export function writeFunction(p: Program, out: Writer, fn: Func): number {
  const { words } = p;
  if (fn.isOpaque) {
    for (let at = fn.start; at < fn.end; at += words[at] >>> 16) {
      if (!isStripped(p, at)) out.copy(at, at + (words[at] >>> 16));
    }
    return out.length;
  }
  for (const row of [fn.id, ...fn.parameters]) writeWithLine(p, out, row);
  for (const block of fn.blocks) block.note = out.claim(block.label);
  for (const block of fn.blocks) writeBlock(p, out, block, block === fn.blocks[0] ? fn.variables : []);
  out.word((1 << 16) | Op.FunctionEnd);
  out.line = NONE;
  if (out.undefinedCount !== 0) p.fail("invalid/id", "the function uses an id as a value that is none", fn.start);
  return out.length;
}

function writeWithLine(p: Program, out: Writer, row: Value): void {
  out.markLine(p.locations[p.locationOf(row)].line);
  out.instruction(row);
}

function writeBlock(p: Program, out: Writer, block: Block, variables: readonly Value[]): void {
  const { code, locations } = p;
  out.word((2 << 16) | Op.Label);
  out.word(block.note);
  for (const variable of variables) writeWithLine(p, out, variable);
  for (const phi of block.phis) {
    out.markLine(locations[p.locationOf(phi)].line);
    const start = out.head(phi);
    for (let i = 0; i < block.predecessors.length; i++) {
      out.operands(phi, i, i + 1);
      out.word(block.predecessors[i].note);
    }
    out.close(start, Op.Phi);
  }
  let scope = NONE;
  let debugLine = NONE;
  for (let i = 0; i <= block.body.length; i++) {
    const row = i < block.body.length ? block.body[i] : block.terminator;
    if (code.opcode(row) === Op.Nop) continue;
    if (locations.length > 1) {
      const location = locations[p.locationOf(row === block.terminator ? block.control || row : row)];
      scope = markDebug(p, out, scope, location.scope, ShaderDebugInfo.DebugNoScope);
      debugLine = markDebug(p, out, debugLine, location.debugLine, ShaderDebugInfo.DebugNoLine);
      out.markLine(location.line);
    }
    if (row !== block.terminator) out.instruction(row);
  }
  writeExit(p, out, block);
  out.line = NONE;
}

/** Changes the scope or the debug line in force from `current` to `wanted`. */
function markDebug(p: Program, out: Writer, current: Value, wanted: Value, clearing: ShaderDebugInfo): Value {
  if (out.isSame(current, wanted)) return wanted;
  if (wanted !== NONE) out.instruction(wanted, true);
  else {
    const start = out.head(current, true);
    out.word(out.id(p.code.operand(current, 0)));
    out.word(clearing);
    out.close(start, Op.ExtInst);
  }
  return wanted;
}

function writeExit(p: Program, out: Writer, block: Block): void {
  const { code } = p;
  const { terminator, targets, control } = block;
  if (block.merge !== undefined) {
    const start = out.open();
    out.word(block.merge.note);
    if (block.continueTarget !== undefined) out.word(block.continueTarget.note);
    out.operands(control, 0, code.operandCount(control));
    out.close(start, code.opcode(control));
  }
  const opcode = code.opcode(terminator);
  const count = code.operandCount(terminator);
  const start = out.open();
  let next = Math.min(count, 1);
  out.operands(terminator, 0, next);
  const caseWords = opcode === Op.Switch && targets.length > 1 ? (count - 1) / (targets.length - 1) : 0;
  for (let i = 0; i < targets.length; i++) {
    const words = i === 0 ? 0 : caseWords;
    out.operands(terminator, next, next + words);
    next += words;
    out.word(targets[i].note);
  }
  out.operands(terminator, next, count);
  out.close(start, opcode);
}
