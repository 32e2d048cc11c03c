import { type Bitstream, Entry } from "./bitstream.ts";
import type { Attributes } from "./module.ts";

/** Those that bear on translation or on an interface. `byval` holds a type's number, where one is written. */
const NAMES: Readonly<Record<number, string>> = {
  1: "align",
  3: "byval",
  9: "noalias",
  20: "readnone",
  21: "readonly",
  29: "sret",
  39: "nonnull",
  41: "dereferenceable",
  42: "dereferenceable_or_null",
  52: "writeonly",
};

enum Form {
  Flag = 0,
  Number = 1,
  Untyped = 5,
  Typed = 6,
}

const LIST = 2;
const GROUP = 3;

const NO_ATTRIBUTES: Attributes = new Map();
/** The position of the attributes of a function itself, which nothing needs. */
const OF_FUNCTION = 0xffffffff;

export class AttributeTable {
  private readonly groups = new Map<number, { position: number; attributes: Attributes }>();
  private readonly lists: number[][] = [];
  private readonly byPosition: Map<number, Attributes>[] = [];

  constructor(private readonly stream: Bitstream) {}

  /** Reads the block of groups or the block of lists. */
  read(): void {
    const { stream } = this;
    stream.enter();
    for (let code = stream.nextRecord(); code !== Entry.End; code = stream.nextRecord()) {
      if (code === GROUP) this.groups.set(stream.word(0), { position: stream.word(1), attributes: this.readGroup() });
      else this.lists.push(code === LIST ? Array.from({ length: stream.length }, (_, i) => stream.word(i)) : []);
    }
  }

  /** The attributes at a position of a list. Lists and parameters count from 1. */
  of(list: number, position: number): Attributes {
    if (list === 0 || list > this.lists.length) return NO_ATTRIBUTES;
    if (!this.byPosition[list]) {
      this.byPosition[list] = new Map();
      for (const id of this.lists[list - 1]) {
        const group = this.groups.get(id);
        if (group) this.byPosition[list].set(group.position, group.attributes);
      }
    }
    return this.byPosition[list].get(position) ?? NO_ATTRIBUTES;
  }

  /** Those with text or with ranges come after all that have a name above. */
  private readGroup(): Attributes {
    const { stream } = this;
    if (stream.word(1) === OF_FUNCTION) return NO_ATTRIBUTES;
    const attributes = new Map<string, number | true>();
    for (let at = 2; at < stream.length; ) {
      const form: Form = stream.word(at++);
      if (!(form in Form)) break;
      const name = NAMES[stream.word(at++)];
      const value = form === Form.Number || form === Form.Typed ? stream.number(at++) : true;
      if (name !== undefined) attributes.set(name, value);
    }
    return attributes;
  }
}
