/** Functions as lists of blocks, and what can be read off one block. */

import { Op } from "../enums.generated.ts";
import { isTerminator } from "../opcodes.ts";
import type { Editor, Id, Inst } from "./editor.ts";

export interface Block {
  readonly label: Id;
  /** From the OpLabel to the terminator. */
  code: Inst[];
}

export interface Func {
  readonly id: Id;
  /** The OpFunction and its parameters. */
  head: Inst[];
  blocks: Block[];
  /** The OpFunctionEnd, and the debug instructions that follow it. */
  readonly tail: Inst[];
}

/** Debug markers between two blocks are dropped, so that a block's last instruction is its terminator. */
export function readFunctions(editor: Editor): Func[] {
  const { words, firstFunction } = editor.module;
  const functions: Func[] = [];
  let fn: Func | undefined;
  let block: Block | undefined;
  for (let at = firstFunction; at < words.length; at += words[at] >>> 16) {
    const opcode: Op = words[at] & 0xffff;
    if (block) {
      if (opcode === Op.Label || opcode === Op.FunctionEnd) {
        throw editor.error(at, "invalid/control-flow", "the block before this ends with no branch or return");
      }
      block.code.push(at);
      if (isTerminator(opcode)) block = undefined;
    } else if (!fn || opcode === Op.Function) {
      fn = { id: words[at + 2], head: [at], blocks: [], tail: [] };
      functions.push(fn);
    } else if (opcode === Op.FunctionEnd || fn.tail.length > 0) {
      fn.tail.push(at);
    } else if (opcode === Op.Label) {
      block = { label: words[at + 1], code: [at] };
      fn.blocks.push(block);
    } else if (fn.blocks.length === 0) {
      fn.head.push(at);
    } else if (opcode !== Op.Line && opcode !== Op.NoLine && opcode !== Op.ExtInst) {
      throw editor.error(at, "invalid/control-flow", "the instruction is in no block");
    }
  }
  return functions;
}

export function terminatorOf(block: Block): Inst {
  return block.code[block.code.length - 1];
}

/** The block's OpSelectionMerge or OpLoopMerge, or 0. */
export function mergeOf(editor: Editor, block: Block): Inst {
  let i = block.code.length - 2;
  while (editor.opcode(block.code[i]) === Op.Line || editor.opcode(block.code[i]) === Op.NoLine) i--;
  const opcode = editor.opcode(block.code[i]);
  return opcode === Op.SelectionMerge || opcode === Op.LoopMerge ? block.code[i] : 0;
}

/** The labels that the block branches to. One may occur twice. */
export function successorsOf(editor: Editor, block: Block): Id[] {
  const inst = terminatorOf(block);
  switch (editor.opcode(inst)) {
    case Op.Branch:
      return [editor.word(inst, 1)];
    case Op.BranchConditional:
      return [editor.word(inst, 2), editor.word(inst, 3)];
    case Op.Switch: {
      const step = editor.wordOf(editor.typeOf(editor.word(inst, 1)), 2) === 64 ? 3 : 2;
      const labels = [editor.word(inst, 2)];
      for (let i = 2 + step; i < editor.wordCount(inst); i += step) labels.push(editor.word(inst, i));
      return labels;
    }
    default:
      return [];
  }
}

export function branchesTo(editor: Editor, block: Block, label: Id): boolean {
  return successorsOf(editor, block).includes(label);
}

/** The place in `block.code` just past its label, its phis and its variables. */
export function bodyStart(editor: Editor, block: Block): number {
  let start = 1;
  for (let i = 1; i < block.code.length; i++) {
    const opcode = editor.opcode(block.code[i]);
    if (opcode === Op.Phi || opcode === Op.Variable || opcode === Op.UntypedVariableKHR) start = i + 1;
    else if (opcode !== Op.Line && opcode !== Op.NoLine && opcode !== Op.ExtInst) break;
  }
  return start;
}

/** Puts an OpNop at the start of the block's body, for a rewrite to replace. */
export function markStart(editor: Editor, block: Block): Inst {
  const marker = editor.make(Op.Nop, []);
  block.code.splice(bodyStart(editor, block), 0, marker);
  return marker;
}
