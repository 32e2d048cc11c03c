// A field ties some bits of the word, some members of an `Instruction` and a piece of its text to one another.
import { InternalError } from "../../base/errors.ts";
import type { Instruction } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";

/** The 64 bits of an instruction. No field crosses the middle. */
export class Word {
  low = 0;
  high = 0;

  get(at: number, width: number): number {
    return ((at < 32 ? this.low : this.high) << (32 - (at & 31) - width)) >>> (32 - width);
  }

  getSigned(at: number, width: number): number {
    return ((at < 32 ? this.low : this.high) << (32 - (at & 31) - width)) >> (32 - width);
  }

  put(at: number, value: number): void {
    if (at < 32) this.low |= value << at;
    else this.high |= value << at;
  }
}

export interface Field {
  /** Returns false if the instruction does not fit. */
  encode?(inst: Instruction, word: Word): boolean;
  decode?(word: Word, inst: Instruction): void;
  print?(inst: Instruction): string;
  /** A regular expression without capturing groups, for what `parse` takes. */
  pattern?: string;
  parse?(text: string, inst: Instruction, line: string): void;
  /** Pairs of a `Modifier` or an `Option` and its bit, which is `ELSEWHERE` if `encode` sees to it. */
  modifiers?: readonly (readonly [flag: number, at: number])[];
  options?: readonly (readonly [flag: number, at: number])[];
  operand?: OperandShape;
  /** The member that a plain number fills. */
  holds?: Slot;
}

export const ELSEWHERE = 64;

export enum Slot {
  Src0,
  Src1,
  Src2,
  Dst,
  Dst1,
  Imm,
  Count,
  Mode,
  Type,
  ResultType,
  Repeat,
}

export interface OperandShape {
  slot: Slot;
  isHalf(inst: Instruction): boolean;
  /** How many registers of its width the operand spans. */
  length(inst: Instruction): number;
}

const KEYS = ["src0", "src1", "src2", "dst", "dst1", "imm", "count", "mode", "type", "resultType", "repeat"] as const;

/** A switch, since the encoder is too hot for a look-up by name. */
export function read(inst: Instruction, slot: Slot): number {
  switch (slot) {
    case Slot.Src0:
      return inst.src0;
    case Slot.Src1:
      return inst.src1;
    case Slot.Src2:
      return inst.src2;
    case Slot.Dst:
      return inst.dst;
    case Slot.Repeat:
      return inst.repeat;
    default:
      return inst[KEYS[slot]];
  }
}

export function write(inst: Instruction, slot: Slot, value: number): void {
  inst[KEYS[slot]] = value;
}

export function quote(text: string): string {
  return text.replace(/[.()[\]+]/g, "\\$&");
}

export function fixedText(text: string): Field {
  return { print: () => text, pattern: quote(text) };
}

/** A field that has bits and no text. */
export function silent({ encode, decode, modifiers, options }: Field): Field {
  return { encode, decode, modifiers, options };
}

/** A number from `least` up. The bits hold its excess over `least`. */
export function unsigned(slot: Slot, at: number, width: number, least = 0): Field {
  return {
    holds: slot,
    encode(inst, word) {
      const value = read(inst, slot) - least;
      word.put(at, value);
      return value >>> width === 0;
    },
    decode: (word, inst) => write(inst, slot, word.get(at, width) + least),
    print: (inst) => `${read(inst, slot)}`,
    pattern: "\\d+",
    parse: (text, inst) => write(inst, slot, Number(text)),
  };
}

/** One of `names`, by its number. A number without a name is not allowed. */
export function choice(slot: Slot, at: number, width: number, names: readonly (string | undefined)[]): Field {
  return {
    ...unsigned(slot, at, width),
    encode(inst, word) {
      const value = read(inst, slot);
      word.put(at, value);
      return names[value] !== undefined;
    },
    print: (inst) => names[read(inst, slot)] ?? "",
    pattern: names.flatMap((name) => (name === undefined ? [] : [quote(name)])).join("|"),
    parse: (text, inst) => write(inst, slot, names.indexOf(text)),
  };
}

/** `imm`, added to an address. Its bits lie in `parts`, lowest first. Zero is not listed. */
export function offset(isSigned: boolean, ...parts: [at: number, width: number][]): Field {
  const unused = 32 - parts.reduce((sum, [, width]) => sum + width, 0);
  const extend = (value: number): number => (isSigned ? (value << unused) >> unused : (value << unused) >>> unused);
  return {
    encode(inst, word) {
      for (let i = 0, rest = inst.imm; i < parts.length; rest >>= parts[i++][1]) {
        word.put(parts[i][0], rest & ((1 << parts[i][1]) - 1));
      }
      return extend(inst.imm) === inst.imm;
    },
    decode(word, inst) {
      inst.imm = extend(parts.reduceRight((value, [at, width]) => (value << width) | word.get(at, width), 0));
    },
    print: ({ imm }) => (imm === 0 ? "" : `${imm > 0 ? "+" : ""}${imm}`),
    pattern: "(?:[+-]\\d+)?",
    parse: (text, inst) => write(inst, Slot.Imm, Number(text)),
  };
}

function flag(set: "modifiers" | "options", bit: number, at: number, on: string, off: string): Field {
  return {
    [set]: [[bit, at]],
    print: (inst) => (inst[set] & bit ? on : off),
    pattern: `${quote(on)}|${quote(off)}`,
    parse(text, inst) {
      if (text === on) inst[set] |= bit;
    },
  };
}

export function modifier(bit: number, at: number, text: string): Field {
  return flag("modifiers", bit, at, text, "");
}

export function option(bit: number, at: number, on: string, off = ""): Field {
  return flag("options", bit, at, on, off);
}

export function nameOf(mnemonic: Mnemonic): string {
  return Mnemonic[mnemonic].replace(/(?<!quad)_/g, ".");
}

/** How a group of instructions is laid out and listed. */
export class Form {
  readonly encoders: Required<Field>["encode"][];
  /** The bit of each `Modifier` and `Option`, by its logarithm; -1 for those that the form lacks. */
  readonly modifierBits = new Int8Array(32).fill(-1);
  readonly optionBits = new Int8Array(32).fill(-1);
  readonly operands: (OperandShape | undefined)[] = [];
  readonly repeats: boolean;

  constructor(readonly fields: readonly Field[]) {
    this.repeats = fields.some(({ holds }) => holds === Slot.Repeat);
    this.encoders = fields.flatMap((field) => field.encode ?? []);
    for (const { modifiers, options, operand } of fields) {
      for (const [bit, at] of modifiers ?? []) this.modifierBits[31 - Math.clz32(bit)] = at;
      for (const [bit, at] of options ?? []) this.optionBits[31 - Math.clz32(bit)] = at;
      if (operand === undefined) continue;
      if (this.operands[operand.slot]) throw new InternalError(`a form has ${Slot[operand.slot]} twice`);
      this.operands[operand.slot] = operand;
    }
  }
}

/** Stands for the mnemonic. */
export const NAME: Field = { print: (inst) => nameOf(inst.mnemonic) };

/** A template of the text, with fields in its holes. */
export function fields(texts: TemplateStringsArray, ...holes: (Field | Field[])[]): Field[] {
  return texts.flatMap((text, i) => [text ? [fixedText(text)] : [], holes[i] ?? []].flat());
}
