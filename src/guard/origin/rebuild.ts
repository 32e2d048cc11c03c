import { Scratch } from "../../base/scratch.ts";
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { bodyStart } from "../../spirv/edit/functions.ts";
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

enum State {
  Unused,
  /** It was derived again, and has no use so far. */
  Spare,
  Used,
  Removed,
}

const idStates = new Scratch();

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
    const states = idStates.take(editor.bound);
    for (const id of replaced) states[id] = State.Spare;
    const notes = [editor.section(Section.Names), editor.section(Section.Annotations)];
    for (const inst of notes[1]) if (editor.opcode(inst) === Op.GroupDecorate) markOperands(editor, inst, states);
    for (const { id, blocks } of editor.functions) {
      if (id >= editor.module.bound) break;
      for (const block of blocks) {
        const { code } = block;
        for (let i = 1, end = bodyStart(editor, block); i < end; i++)
          if (editor.opcode(code[i]) === Op.Phi) markOperands(editor, code[i], states);
      }
      for (let i = blocks.length - 1; i >= 0; i--) removeSpare(editor, blocks[i].code, states);
    }
    for (const list of notes) {
      let length = 0;
      for (const inst of list) {
        if (
          !(
            TARGETING.includes(editor.opcode(inst)) &&
            editor.word(inst, 1) < editor.bound &&
            states[editor.word(inst, 1)] === State.Removed
          )
        )
          list[length++] = inst;
      }
      list.length = length;
    }
  }
}

function markOperands(editor: Editor, inst: Inst, states: Int32Array): void {
  for (let word = editor.wordCount(inst) - 1; word > 0; word--) {
    const id = editor.word(inst, word);
    if (id < editor.bound && states[id] < State.Used && editor.definition(id) !== inst) states[id] = State.Used;
  }
}

/** From the block's end, so that what only a removed instruction used goes too. */
function removeSpare(editor: Editor, code: Inst[], states: Int32Array): void {
  let first = code.length;
  for (let i = code.length - 1; i >= 0; i--) {
    const inst = code[i];
    const opcode = editor.opcode(inst);
    const result = editor.result(inst);
    if (states[result] === State.Spare || (opcode === Op.SampledImage && states[result] === State.Unused)) {
      states[result] = State.Removed;
    } else {
      code[--first] = inst;
      if (opcode !== Op.Line) markOperands(editor, inst, states);
    }
  }
  if (first > 0) code.splice(0, first);
}
