/** Replaces instructions by code that may branch, and keeps the function valid around it. */

import { Op, ShaderDebugInfo } from "../enums.generated.ts";
import { isDebugInfoSet } from "../locate.ts";
import { Builder } from "./builder.ts";
import type { Editor, Id, Inst } from "./editor.ts";
import { type Block, bodyStart, branchesTo, type Func, mergeOf, terminatorOf } from "./functions.ts";

/**
 * Writes what stands in the place of an instruction, with `b.add(inst)` where it is to stay. Code in the place
 * of a terminator ends with one, and gets the OpSelectionMerge that the old one had.
 */
export type Replacement = (b: Builder, inst: Inst) => void;

/**
 * Each block keeps its label and phis on its first piece, and its terminator on its last. A loop header keeps its
 * OpLoopMerge too, and its other code moves into the loop. Labels, phis and merge instructions cannot be replaced.
 */
export function rewriteFunction(editor: Editor, fn: Func, replacements: ReadonlyMap<Inst, Replacement>): void {
  const b = new BlockSplitter(editor);
  const lastPieces = new Map<Id, Id>();
  let lowest = Number.POSITIVE_INFINITY;
  let highest = 0;
  for (const inst of replacements.keys()) {
    lowest = Math.min(lowest, inst);
    highest = Math.max(highest, inst);
  }
  for (const block of fn.blocks) {
    if (holdsAny(block, replacements, lowest, highest)) {
      b.rewrite(block, replacements);
      if (b.block.label !== block.label) lastPieces.set(block.label, b.block.label);
    } else {
      b.blocks.push(block);
    }
  }
  if (lastPieces.size > 0) for (const block of fn.blocks) renameParents(editor, block, lastPieces);
  b.finish(fn);
}

/** The bounds spare most lookups. */
function holdsAny({ code }: Block, wanted: ReadonlyMap<Inst, unknown>, lowest: Inst, highest: Inst): boolean {
  for (let i = 1; i < code.length; i++) if (code[i] >= lowest && code[i] <= highest && wanted.has(code[i])) return true;
  return false;
}

function renameParents(editor: Editor, block: Block, labels: ReadonlyMap<Id, Id>): void {
  for (let i = 1, end = bodyStart(editor, block); i < end; i++) {
    const phi = block.code[i];
    if (editor.opcode(phi) !== Op.Phi) continue;
    for (let word = 4; word < editor.wordCount(phi); word += 2) {
      editor.setWord(phi, word, labels.get(editor.word(phi, word)) ?? editor.word(phi, word));
    }
  }
}

class BlockSplitter extends Builder {
  /** The OpLine in force, which a block's end would cancel. */
  private line: Inst = 0;
  /** The same for a DebugLine, and the block that has it. Its copy must wait until after the phis. */
  private debugLine: Inst = 0;
  private debugLineBlock: Block | undefined;
  /** By result of an OpSampledImage, the block that it is in. Its users must be there too. */
  private readonly sampledImages = new Map<Id, Block>();

  rewrite(block: Block, replacements: ReadonlyMap<Inst, Replacement>): void {
    const { editor } = this;
    const { code } = block;
    const merge = mergeOf(editor, block);
    const isLoop = editor.opcode(merge) === Op.LoopMerge;
    const start = bodyStart(editor, block);
    this.line = this.debugLine = 0;
    this.block = { label: block.label, code: [] };
    this.blocks.push(this.block);
    for (let i = 0; i < start; i++) this.add(code[i]);
    if (isLoop) this.branchOnward(merge);
    for (let i = start; i < code.length - 1; i++) {
      if (code[i] !== merge) this.place(code[i], replacements.get(code[i]));
    }
    if (isLoop && editor.word(merge, 2) === block.label && branchesTo(editor, block, block.label)) {
      this.branchOnward(0);
      editor.setWord(merge, 2, this.block.label);
    }
    const terminator = terminatorOf(block);
    this.place(terminator, replacements.get(terminator));
    if (merge !== 0 && !isLoop) this.block.code.splice(-1, 0, merge);
  }

  override startBlock(label: Id): void {
    super.startBlock(label);
    if (this.line !== 0) this.block.code.push(this.line);
  }

  override add(inst: Inst): void {
    const { editor } = this;
    const opcode = editor.opcode(inst);
    if (opcode === Op.ExtInst) this.noteDebugLine(inst);
    if (this.debugLine !== 0 && this.debugLineBlock !== this.block && opcode !== Op.Phi) this.addCopy(this.debugLine);
    if (opcode === Op.Line) this.line = inst;
    else if (opcode === Op.NoLine) this.line = 0;
    else if (opcode === Op.SampledImage) this.sampledImages.set(editor.word(inst, 2), this.block);
    else if (this.sampledImages.size > 0 && takesSampledImages(opcode)) this.bringSampledImages(inst);
    super.add(inst);
  }

  private noteDebugLine(inst: Inst): void {
    const { editor } = this;
    const number = editor.word(inst, 4);
    if (number !== ShaderDebugInfo.DebugLine && number !== ShaderDebugInfo.DebugNoLine) return;
    if (!isDebugInfoSet(editor.module, editor.word(inst, 3))) return;
    this.debugLine = number === ShaderDebugInfo.DebugLine ? inst : 0;
    this.debugLineBlock = this.block;
  }

  private bringSampledImages(inst: Inst): void {
    const { editor } = this;
    const opcode = editor.opcode(inst);
    const last = opcode >= Op.ImageSampleWeightedQCOM && opcode <= Op.ImageBlockMatchGatherSADQCOM ? 5 : 3;
    for (let word = 3; word <= last; word += 2) {
      const home = this.sampledImages.get(editor.word(inst, word));
      if (home === undefined || home === this.block) continue;
      editor.setWord(inst, word, this.addCopy(editor.definition(editor.word(inst, word))));
    }
  }

  private place(inst: Inst, replacement: Replacement | undefined): void {
    if (replacement) replacement(this, inst);
    else this.add(inst);
  }

  private branchOnward(merge: Inst): void {
    const label = this.editor.newId();
    if (merge !== 0) this.add(merge);
    this.emit(Op.Branch, label);
    this.startBlock(label);
  }
}

function takesSampledImages(opcode: Op): boolean {
  return (
    (opcode >= Op.ImageSampleImplicitLod && opcode <= Op.ImageQueryLod) ||
    opcode === Op.CopyObject ||
    (opcode >= Op.ImageSparseSampleImplicitLod && opcode <= Op.ImageSparseDrefGather) ||
    (opcode >= Op.ImageSampleWeightedQCOM && opcode <= Op.ImageBlockMatchGatherSADQCOM) ||
    opcode === Op.ImageSampleFootprintNV
  );
}
