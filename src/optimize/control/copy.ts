import { NONE, type Value } from "../../ir/code.ts";
import { Block } from "../program/blocks.ts";
import type { Program } from "../program/program.ts";

/** Copies blocks, for inlining and unrolling. Values and blocks that it was not given stay as they are. */
export class Copier {
  private readonly mark: number;
  private readonly rows: Value[] = [];

  /** @param relocate Gives the location of a copy from that of its original. */
  constructor(
    private readonly p: Program,
    private readonly relocate: (location: number) => number = (location) => location,
  ) {
    this.mark = p.newMark();
  }

  substitute(original: Value, value: Value): void {
    this.p.setMark(original, this.mark);
    this.p.setLink(original, value);
  }

  valueOf(original: Value): Value {
    return original > 0 && this.p.mark(original) === this.mark ? this.p.link(original) : original;
  }

  /** The copy's operands are still the original's until `blocks` is called. */
  row(original: Value): Value {
    const { p } = this;
    const { code } = p;
    if (original === NONE) return NONE;
    p.origin = code.origin(original);
    p.location = this.relocate(p.locationOf(original));
    const row = p.start(code.opcode(original), code.type(original), code.flags(original));
    for (let i = 0, count = code.operandCount(original); i < count; i++) code.addOperand(code.operand(original, i));
    this.substitute(original, row);
    this.rows.push(row);
    return row;
  }

  /** Phis that already have a substitute are left out. Each original's `twin` is its copy. */
  blocks(originals: readonly Block[]): Block[] {
    const { p, mark } = this;
    const { code } = p;
    for (const block of originals) {
      block.visit = mark;
      block.twin = new Block();
    }
    const twin = (block: Block): Block => (block.visit === mark ? (block.twin ?? block) : block);
    const copy = (row: Value): Value => this.row(row);
    const copies = originals.map((block) => {
      const to = twin(block);
      to.phis = block.phis.filter((phi) => p.mark(phi) !== mark).map(copy);
      to.body = block.body.map(copy);
      to.terminator = copy(block.terminator);
      to.control = copy(block.control);
      to.targets = block.targets.map(twin);
      to.predecessors = block.predecessors.map(twin);
      to.merge = block.merge && twin(block.merge);
      to.continueTarget = block.continueTarget && twin(block.continueTarget);
      to.inContinue = block.inContinue;
      to.depth = block.depth;
      return to;
    });
    for (const row of this.rows) {
      for (let i = code.operandCount(row) - 1; i >= 0; i--) code.setOperand(row, i, this.valueOf(code.operand(row, i)));
    }
    return copies;
  }
}

export function sizeOf(blocks: readonly Block[]): number {
  let size = 0;
  for (const block of blocks) size += block.phis.length + block.body.length + 2;
  return size;
}
