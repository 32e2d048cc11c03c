// Decides, for each result, whether it nests in its user, gets a name in place, or is declared at the function's top.
import { Scratch } from "../base/scratch.ts";
import { instructionShapes } from "../spirv/binary.ts";
import { Glsl, Op } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";
import type { Structure } from "./structure.ts";
import type { Block } from "./tree.ts";

export enum Use {
  Never,
  /** One use, in the same block, with no side effect in between. */
  Once,
  /** Every use lies within the braces of the definition. */
  Inside,
  Outside,
}

/** As a stretch: the value is used twice, or where it may not be evaluated. */
const NO_STRETCH = -1;

const spaces = [new Scratch(), new Scratch(), new Scratch(), new Scratch()];

/** Valid until the next one is made. */
export class Uses {
  /** By id. */
  readonly kinds: Int32Array;
  /** By id: the stretch of its only use, named by the word offset of the side effect or terminator that ends it. */
  private readonly stretches: Int32Array;
  /** By id: the order of the last block that uses it. */
  private readonly lastBlocks: Int32Array;
  /** By variable: the word offset of a store that comes before every other use, within braces that hold them all. */
  readonly firstStores: Int32Array;
  private readonly offsets: number[] = [];

  constructor(private readonly module: Module) {
    [this.kinds, this.stretches, this.lastBlocks, this.firstStores] = spaces.map((space) => space.take(module.bound));
  }

  analyze({ reached, blocks }: Structure): void {
    const { words } = this.module;
    for (const { phis } of reached) {
      if (!phis) continue;
      for (const at of phis) {
        for (let i = at + 3, end = at + (words[at] >>> 16); i + 1 < end; i += 2) {
          const from = blocks.get(words[i + 1]);
          if (!from?.order) continue;
          const isUnconditional = (words[from.terminator] & 0xffff) === Op.Branch;
          this.note(words[i], isUnconditional ? from.terminator : NO_STRETCH, from.order);
        }
      }
    }
    for (let i = reached.length - 1; i >= 0; i--) this.analyzeBlock(reached[i]);
  }

  private note(id: number, stretch: number, order: number): void {
    if (id >= this.module.bound) return;
    this.stretches[id] = this.stretches[id] === 0 ? stretch : NO_STRETCH;
    this.firstStores[id] = 0;
    if (order > this.lastBlocks[id]) this.lastBlocks[id] = order;
  }

  /** Walks backward, so that all uses of a result are known when its definition is met. */
  private analyzeBlock({ start, terminator, order, scope }: Block): void {
    const { offsets, kinds, stretches, lastBlocks } = this;
    const { words } = this.module;
    const shapes = instructionShapes();
    const last = scope?.last ?? 0;
    let count = 0;
    for (let at = start; at < terminator; at += words[at] >>> 16) offsets[count++] = at;
    const ending = words[terminator] & 0xffff;
    if (ending === Op.BranchConditional || ending === Op.Switch || ending === Op.ReturnValue) {
      this.note(words[terminator + 1], terminator, order);
    }
    let stretch = terminator;
    while (count > 0) {
      const at = offsets[--count];
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Line || (opcode >= Op.Phi && opcode <= Op.SelectionMerge)) continue;
      const position = shapes[Math.min(opcode, shapes.length - 1)] & 3;
      let operandStretch = stretch;
      let operandOrder = order;
      if (position === 2) {
        const id = words[at + 2];
        const used = stretches[id];
        const kind =
          used === 0 ? Use.Never : used === stretch ? Use.Once : lastBlocks[id] > last ? Use.Outside : Use.Inside;
        kinds[id] = kind;
        if (kind > Use.Once && this.isKeptAsText(opcode, at)) {
          operandStretch = NO_STRETCH;
          operandOrder = lastBlocks[id];
        }
      }
      if (hasEffect(words, opcode, at)) stretch = operandStretch = at;
      const end = this.isSplat(opcode, at) ? at + 4 : endOfIds(words, opcode, at);
      for (let i = at + (opcode === Op.ExtInst ? 5 : position + 1); i < end; i++) {
        this.note(words[i], operandStretch, operandOrder);
      }
      if (opcode === Op.Store && lastBlocks[words[at + 1]] <= last) this.firstStores[words[at + 1]] = at;
    }
  }

  /** Whether the instruction makes a vector of one scalar, which is then written once. */
  private isSplat(opcode: Op, at: number): boolean {
    if (opcode !== Op.CompositeConstruct) return false;
    const { words, definitions } = this.module;
    const type = definitions[words[at + 1]];
    const count = (words[at] >>> 16) - 3;
    if ((words[type] & 0xffff) !== Op.TypeVector || words[type + 3] !== count) return false;
    for (let i = 1; i < count; i++) if (words[at + 3 + i] !== words[at + 3]) return false;
    return true;
  }

  /** Pointers and handles have no variable: their operands are evaluated wherever they are used. */
  private isKeptAsText(opcode: Op, at: number): boolean {
    if (opcode >= Op.AccessChain && opcode <= Op.InBoundsPtrAccessChain) return opcode !== Op.ArrayLength;
    if (opcode !== Op.Load) {
      return (
        opcode === Op.CopyObject || opcode === Op.SampledImage || opcode === Op.Image || opcode === Op.ImageTexelPointer
      );
    }
    const { words, definitions } = this.module;
    const type = words[definitions[words[at + 1]]] & 0xffff;
    return type >= Op.TypeImage && type <= Op.TypeSampledImage;
  }
}

function hasEffect(words: Uint32Array, opcode: Op, at: number): boolean {
  if (opcode < Op.ImageWrite)
    return (
      opcode === Op.Store ||
      opcode === Op.FunctionCall ||
      opcode === Op.CopyMemory ||
      (opcode === Op.ExtInst && (words[at + 4] === Glsl.Modf || words[at + 4] === Glsl.Frexp))
    );
  // Barriers, atomics, subgroup operations and every extension count, to be safe.
  return opcode === Op.ImageWrite || (opcode >= Op.ControlBarrier && opcode !== Op.NoLine);
}

/** Where an instruction's id operands end. A literal that is taken for an id only costs a needless name. */
function endOfIds(words: Uint32Array, opcode: Op, at: number): number {
  switch (opcode) {
    case Op.Store:
      return at + 3;
    case Op.Load:
    case Op.CompositeExtract:
      return at + 4;
    case Op.VectorShuffle:
      return words[at + 3] === words[at + 4] ? at + 4 : at + 5;
    case Op.CompositeInsert:
      return at + 5;
    default:
      return at + (words[at] >>> 16);
  }
}
