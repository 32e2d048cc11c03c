import { Scratch } from "../base/scratch.ts";
import { type Code, NONE, type Value } from "./code.ts";
import type { DominatorTree } from "./dominators.ts";

const INITIAL_SIZE = 512;
const sharedWorkspace = new Scratch();

/** Value numbering while code is built: finds an earlier, equal row that dominates the current block. */
export class ValueNumbering {
  private size = INITIAL_SIZE;
  private table: Int32Array;
  private used = 0;

  /** @param workspace Numberings that are in use at the same time need one each. */
  constructor(
    private readonly code: Code,
    private readonly dominators: DominatorTree,
    private readonly workspace: Scratch = sharedWorkspace,
  ) {
    this.table = workspace.take(INITIAL_SIZE);
  }

  /** Takes the last row of the code. Returns it, or drops it and returns its equal. */
  number(inst: Value): Value {
    const found = this.find(inst);
    if (found !== inst) this.code.removeLast();
    return found;
  }

  /** Takes any row. Returns its equal, or else remembers it and returns it. */
  find(inst: Value): Value {
    const { code, table } = this;
    const mask = this.size - 1;
    let at = code.hash(inst) & mask;
    for (let other = table[at]; other !== NONE; other = table[at]) {
      if (code.equal(inst, other)) {
        if (this.dominators.offersValues(code.block(other))) return other;
        table[at] = inst;
        return inst;
      }
      at = (at + 1) & mask;
    }
    table[at] = inst;
    if (++this.used * 2 > this.size) this.grow();
    return inst;
  }

  private grow(): void {
    const old = this.table.slice(0, this.size);
    this.size *= 4;
    const table = this.workspace.take(this.size);
    const mask = this.size - 1;
    for (let i = 0; i < old.length; i++) {
      if (old[i] === NONE) continue;
      let at = this.code.hash(old[i]) & mask;
      while (table[at] !== NONE) at = (at + 1) & mask;
      table[at] = old[i];
    }
    this.table = table;
  }
}
