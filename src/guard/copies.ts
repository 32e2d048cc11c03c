import type { Editor, Inst } from "../spirv/edit/editor.ts";
import type { Func } from "../spirv/edit/functions.ts";
import { MemoryAccess, Op } from "../spirv/enums.generated.ts";
import { memoryOperandWords, WITH_PARAMETER } from "../spirv/opcodes.ts";

/** Turns each OpCopyMemory between typed pointers into a load and a store, so that each side has its own checks. */
export function splitCopies(editor: Editor, fn: Func): void {
  for (const block of fn.blocks) {
    if (!block.code.some((inst) => editor.opcode(inst) === Op.CopyMemory)) continue;
    block.code = block.code.flatMap((inst) => (editor.opcode(inst) === Op.CopyMemory ? split(editor, inst) : inst));
  }
}

function split(editor: Editor, copy: Inst): Inst[] {
  const [target, source, ...operands] = editor.wordsFrom(copy, 1);
  const typed = [source, target].map((id) => editor.typeOf(id)).find((id) => editor.opcodeOf(id) === Op.TypePointer);
  if (typed === undefined) return [copy];
  // One set of memory operands serves both sides; of two, the first is the target's.
  const firstLength = memoryOperandWords(operands[0]);
  const forSource = operands.length > firstLength ? operands.slice(firstLength) : operands;
  const type = editor.wordOf(typed, 3);
  const load = editor.makeValue(Op.Load, type, [source, ...without(forSource, MemoryAccess.MakePointerAvailable)]);
  const store = editor.make(Op.Store, [
    target,
    editor.result(load),
    ...without(operands, MemoryAccess.MakePointerVisible),
  ]);
  editor.setOrigin(load, copy);
  editor.setOrigin(store, copy);
  return [load, store];
}

/** The first set of memory operands, less one bit. */
function without([mask, ...parameters]: number[], unwanted: MemoryAccess): number[] {
  if (mask === undefined) return [];
  const bits = WITH_PARAMETER.filter((bit) => mask & bit);
  return [mask & ~unwanted, ...parameters.slice(0, bits.length).filter((_, i) => bits[i] !== unwanted)];
}
