import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Section } from "../../spirv/edit/sections.ts";
import { Decoration, Op } from "../../spirv/enums.generated.ts";
import { isAccessChain } from "../opcodes.ts";
import type { Path, Subscript } from "./path.ts";

/** The names and decorations whose first operand is their target. */
const TARGETING = [Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString];

/** Image processing looks for these on the very pointer that its descriptor is loaded from. */
const PROCESSING_ROLES = [
  Decoration.WeightTextureQCOM,
  Decoration.BlockMatchTextureQCOM,
  Decoration.BlockMatchSamplerQCOM,
];

/** Derives values again within a check, and then removes the unchecked ones that this left unused. */
export class Rebuilder {
  private readonly nonUniform = new Set<Id>();
  private readonly replaced = new Set<Id>();

  constructor(private readonly editor: Editor) {}

  /** Compilers differ in which of a path's values they decorate, so any of them counts. */
  isNonUniform(path: Path): boolean {
    const { editor } = this;
    const isMarked = (id: Id): boolean => this.nonUniform.has(id) || editor.declarations.has(id, Decoration.NonUniform);
    return (
      isMarked(path.root) ||
      path.links.some(
        ({ inst }) =>
          isMarked(editor.result(inst)) ||
          (isAccessChain(editor.opcode(inst)) && editor.wordCount(inst) > 4 && isMarked(editor.word(inst, 4))),
      )
    );
  }

  markNonUniform(id: Id): void {
    if (this.nonUniform.has(id) || this.editor.declarations.has(id, Decoration.NonUniform)) return;
    this.nonUniform.add(id);
    this.editor.decorate(id, Decoration.NonUniform);
  }

  /** Writes the path's links again and returns its value. The subscripts in `swaps` get new indices. */
  rebuild(b: Builder, path: Path, swaps: readonly Subscript[] = []): Id {
    const { editor } = this;
    const isNonUniform = this.isNonUniform(path);
    if (isNonUniform) for (const { index } of swaps) this.markNonUniform(index);
    let value = path.root;
    for (const { inst, input } of path.links) {
      const copy = editor.makeValue(editor.opcode(inst), editor.word(inst, 1), editor.wordsFrom(inst, 3));
      editor.setOrigin(copy, inst);
      editor.setWord(copy, input, value);
      for (const { chain, word, index } of swaps) if (chain === inst) editor.setWord(copy, word, index);
      b.add(copy);
      value = editor.result(copy);
      if (isNonUniform) this.markNonUniform(value);
      const original = editor.result(inst);
      for (const role of PROCESSING_ROLES) if (editor.declarations.has(original, role)) editor.decorate(value, role);
      this.replaced.add(original);
    }
    return value;
  }

  /** Any word that equals an id counts as a use of it, which at worst keeps an instruction whose result is unused. */
  removeUnused(): void {
    const { editor, replaced } = this;
    if (replaced.size === 0) return;
    const used = new Uint8Array(editor.bound);
    const removed = new Set<Id>();
    const markOperands = (inst: Inst): void => {
      for (let word = editor.wordCount(inst) - 1; word > 0; word--) {
        const id = editor.word(inst, word);
        if (id < used.length && editor.definition(id) !== inst) used[id] = 1;
      }
    };
    const notes = [editor.section(Section.Names), editor.section(Section.Annotations)];
    for (const inst of notes[1]) if (editor.opcode(inst) === Op.GroupDecorate) markOperands(inst);
    for (const { blocks } of editor.functions) {
      for (const { code } of blocks) for (const inst of code) if (editor.opcode(inst) === Op.Phi) markOperands(inst);
      for (const block of blocks.toReversed()) {
        const kept: Inst[] = [];
        for (const inst of block.code.toReversed()) {
          const result = editor.result(inst);
          const isSpare = replaced.has(result) || editor.opcode(inst) === Op.SampledImage;
          if (isSpare && used[result] === 0) {
            removed.add(result);
          } else {
            kept.push(inst);
            if (editor.opcode(inst) !== Op.Line) markOperands(inst);
          }
        }
        block.code = kept.reverse();
      }
    }
    for (const list of notes) {
      let length = 0;
      for (const inst of list) {
        if (!(TARGETING.includes(editor.opcode(inst)) && removed.has(editor.word(inst, 1)))) list[length++] = inst;
      }
      list.length = length;
    }
  }
}
