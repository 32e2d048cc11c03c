import type { Declarations } from "../spirv/declarations.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { MslType } from "./types.ts";
import { Use } from "./uses.ts";
import { Binding, Value } from "./value.ts";

/** With more ids than this, the values outlive the collector's young generation. */
const MANY_IDS = 1 << 15;

/**
 * What each id stands for. Keeping an object for each costs a large module more than translating it does, so there
 * the table drops those that are used up, and those that are quick to make again.
 */
export class ValueTable {
  /** A type stands for a variable of that type, named by its id. */
  private readonly entries: (Value | MslType | undefined)[];
  private readonly isLean: boolean;
  /** Results that nest in their only user, and that the instruction at hand has read. */
  private readonly read: number[] = [];

  /** @param uses By id: its `Use`. */
  constructor(
    private readonly declarations: Declarations,
    private readonly uses: Int32Array,
  ) {
    this.entries = declarations.tableById();
    this.isLean = declarations.module.bound > MANY_IDS;
  }

  /** @param reader The word offset of the instruction that asks. */
  get(id: number, reader: number): Value | undefined {
    const entry = this.entries[id];
    if (!this.isLean || entry === undefined) return entry as Value | undefined;
    if (!(entry instanceof Value)) return new Value(entry, `_${id}`, Binding.Name);
    if (this.uses[id] === Use.Once && this.declarations.module.definitions[id] !== reader) this.read.push(id);
    return entry;
  }

  set(id: number, value: Value): void {
    if (!this.isLean || this.declarations.module.opcodeOf(id) !== Op.Constant) this.entries[id] = value;
  }

  /** @param isById Whether the name is `_` and the id. */
  setName(id: number, type: MslType, name: string, isById: boolean): void {
    this.entries[id] = this.isLean && isById ? type : new Value(type, name, Binding.Name);
  }

  /** Of an id that `setName` was given. */
  nameOf(id: number): string {
    const entry = this.entries[id];
    return entry instanceof Value ? entry.text : `_${id}`;
  }

  /** For what a branch has read, which it may read again. */
  keepRead(): void {
    if (this.isLean) this.read.length = 0;
  }

  forgetRead(): void {
    while (this.read.length > 0) this.entries[this.read.pop() as number] = undefined;
  }
}
