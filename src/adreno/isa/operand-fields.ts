// The ways in which an operand is encoded and listed.
import { floatBits, halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { ELSEWHERE, type Field, read, Slot, type Word, write } from "./field.ts";
import { type Instruction, isHalfType, Modifier, Type } from "./instruction.ts";
import {
  CONSTANT_WORDS,
  constant,
  FLOATS,
  immediate,
  Kind,
  kindOf,
  LITERAL,
  operandOf,
  Reg,
  valueIn,
} from "./operands.ts";

/** What makes an operand a half register. If a modifier does, its text sets that. */
export interface Width {
  isHalf(inst: Instruction): boolean;
  modifier?: Modifier;
}

export const FULL: Width = { isHalf: () => false };
export const HALF: Width = { isHalf: () => true };
export const BY_TYPE: Width = { isHalf: (inst) => isHalfType(inst.type) };
export const SOURCE_WIDTH: Width = {
  isHalf: (inst) => (inst.modifiers & Modifier.Half) !== 0,
  modifier: Modifier.Half,
};
export const RESULT_WIDTH: Width = {
  isHalf: (inst) => (inst.modifiers & Modifier.HalfResult) !== 0 && inst.dst < Reg.P0,
  modifier: Modifier.HalfResult,
};

export type Length = (inst: Instruction) => number;
export const ONE: Length = () => 1;

const COMPONENTS = "xyzw";
const FLOAT_NAMES = "0.0 0.5 1.0 2.0 e pi 1/pi 1/log2(e) log2(e) 1/log2(10) log2(10) 4.0".split(" ");
const SPECIAL_NAMES: Record<number, string> = { [Reg.A0 >> 2]: "a0", [Reg.P0 >> 2]: "p0" };

export const REGISTER_PATTERN = "h?u?[rcap]\\d+\\.[xyzw]";
const OPERAND_PATTERN = `${REGISTER_PATTERN}|h?[rc]<a0\\.x(?: \\+ -?\\d+)?>|h?\\([^ ,]+\\)|-?\\d+|0x[\\da-f]+`;

export function operandText(operand: number, isHalf: boolean): string {
  const half = isHalf ? "h" : "";
  const value = valueIn(operand);
  switch (kindOf(operand)) {
    case Kind.Register:
      return `${half}${SPECIAL_NAMES[value >> 2] ?? `r${value >> 2}`}.${COMPONENTS[value & 3]}`;
    case Kind.Constant:
      return `${half}c${value >> 2}.${COMPONENTS[value & 3]}`;
    case Kind.Float:
      return `${half}(${FLOAT_NAMES[value]})`;
    case Kind.Immediate:
      return isHalf ? `h(${value})` : `${value}`;
    default:
      return `${half}${kindOf(operand) === Kind.RelativeConstant ? "c" : "r"}<a0.x${value ? ` + ${value}` : ""}>`;
  }
}

export function parseOperand(text: string): number {
  const named = /^h?(up|[rcap])(\d+)\.(.)$/.exec(text);
  if (named) {
    const index = 4 * Number(named[2]) + COMPONENTS.indexOf(named[3]);
    if (named[1] === "c") return constant(index);
    return named[1] === "r" ? index : index + (named[1] === "p" ? Reg.P0 : Reg.A0);
  }
  const relative = /^h?([rc])<a0\.x(?: \+ (.+))?>$/.exec(text);
  if (relative)
    return operandOf(relative[1] === "c" ? Kind.RelativeConstant : Kind.RelativeRegister, Number(relative[2] ?? 0));
  const inner = text.replace(/^h?\((.*)\)$/, "$1");
  return FLOAT_NAMES.includes(inner) ? operandOf(Kind.Float, FLOAT_NAMES.indexOf(inner)) : immediate(Number(inner));
}

/** The text and the shape of an operand, without its bits. */
export function operand(slot: Slot, width: Width, length: Length): Field & Required<Pick<Field, "print" | "parse">> {
  return {
    operand: { slot, isHalf: width.isHalf, length },
    print: (inst) => operandText(read(inst, slot), width.isHalf(inst)),
    pattern: OPERAND_PATTERN,
    parse(text, inst) {
      write(inst, slot, parseOperand(text));
      if (text.startsWith("h")) inst.modifiers |= width.modifier ?? 0;
    },
  };
}

export function register(slot: Slot, at: number, width: Width, length: Length = ONE): Field {
  return {
    ...operand(slot, width, length),
    encode(inst, word) {
      const value = read(inst, slot);
      word.put(at, value);
      return value >>> 0 < (slot < Slot.Dst ? Reg.A0 : 256);
    },
    decode: (word, inst) => write(inst, slot, word.get(at, 8)),
  };
}

export function isRegisterOr(kind: Kind, operand: number): boolean {
  return operand >= 0 ? operand < Reg.A0 : kindOf(operand) === kind && valueIn(operand) >>> 8 === 0;
}

/** A full register, or under the bit `flagAt` an immediate or a constant below 256. */
export function registerOr(kind: Kind, flagAt: number, slot: Slot, at: number, length: Length = ONE): Field {
  return {
    ...operand(slot, FULL, length),
    encode(inst, word) {
      const value = read(inst, slot);
      word.put(at, valueIn(value));
      if (value < 0) word.put(flagAt, 1);
      return isRegisterOr(kind, value);
    },
    decode: (word, inst) => write(inst, slot, operandOf(word.get(flagAt, 1) ? kind : Kind.Register, word.get(at, 8))),
  };
}

/** The registers that a source of categories 1 to 4 reads over all repeats. */
export function stepped(slot: Slot): Length {
  return (inst) => (inst.modifiers & (Modifier.Step0 << slot) ? inst.repeat + 1 : 1);
}

const LAST_BIT = 1 << 10;
const RELATIVE_BIT = 1 << 11;
const CONSTANT_BIT = 1 << 12;
const IMMEDIATE_BIT = 1 << 13;

function fitsSigned(value: number, width: number): boolean {
  return (value << (32 - width)) >> (32 - width) === value;
}

/** The 13 bits that categories 1 to 4 have in common, or -1. */
function packSource(inst: Instruction, slot: Slot, source: number): number {
  if (source >= 0) return source > 255 ? -1 : source | (inst.modifiers & (Modifier.Last0 << slot) ? LAST_BIT : 0);
  const kind = kindOf(source);
  const value = valueIn(source);
  if (kind === Kind.Constant) return value >= 0 && value < CONSTANT_WORDS ? value | CONSTANT_BIT : -1;
  if ((kind !== Kind.RelativeRegister && kind !== Kind.RelativeConstant) || !fitsSigned(value, 10)) return -1;
  return RELATIVE_BIT | (kind === Kind.RelativeConstant ? LAST_BIT : 0) | (value & 0x3ff);
}

function unpackSource(inst: Instruction, slot: Slot, bits: number): number {
  if (bits & CONSTANT_BIT) return constant(bits & (CONSTANT_WORDS - 1));
  if (bits & RELATIVE_BIT)
    return operandOf(bits & LAST_BIT ? Kind.RelativeConstant : Kind.RelativeRegister, (bits << 22) >> 22);
  if (bits & LAST_BIT) inst.modifiers |= Modifier.Last0 << slot;
  return bits & 0xff;
}

/** A source of category 2 or 4. */
export function wideSource(slot: Slot, at: number, length: Length = stepped(slot)): Field {
  return {
    ...operand(slot, SOURCE_WIDTH, length),
    encode(inst, word) {
      const source = read(inst, slot);
      const kind = kindOf(source);
      const value = valueIn(source);
      let bits = -1;
      if (kind === Kind.Immediate) {
        if (fitsSigned(value, 11)) bits = IMMEDIATE_BIT | (value & 0x7ff);
      } else if (kind === Kind.Float) {
        const half = inst.modifiers & Modifier.Half ? LAST_BIT : 0;
        if (value >>> 0 < FLOATS.length) bits = IMMEDIATE_BIT | RELATIVE_BIT | half | value;
      } else bits = packSource(inst, slot, source);
      word.put(at, bits);
      return bits >= 0;
    },
    decode(word, inst) {
      const bits = word.get(at, 14);
      if (!(bits & IMMEDIATE_BIT)) write(inst, slot, unpackSource(inst, slot, bits));
      else
        write(
          inst,
          slot,
          bits & RELATIVE_BIT ? operandOf(Kind.Float, bits & 0x3ff) : immediate(word.getSigned(at, 11)),
        );
    },
  };
}

/** The first or third source of category 3. It takes either constants or immediates of 12 bits. */
export function narrowSource(slot: Slot, at: number, width: Width, takes: Kind): Field {
  const text = operand(slot, width, stepped(slot));
  return {
    ...text,
    encode(inst, word) {
      const source = read(inst, slot);
      const kind = kindOf(source);
      if ((kind === Kind.Constant || kind === Kind.Immediate) && kind !== takes) return false;
      const bits = kind === Kind.Immediate ? valueIn(source) | CONSTANT_BIT : packSource(inst, slot, source);
      word.put(at, bits);
      return bits >= 0 && valueIn(source) < CONSTANT_BIT;
    },
    decode(word, inst) {
      const bits = word.get(at, 13);
      const isImmediate = takes === Kind.Immediate && bits & CONSTANT_BIT;
      write(inst, slot, isImmediate ? immediate(bits - CONSTANT_BIT) : unpackSource(inst, slot, bits));
    },
    print(inst) {
      const source = read(inst, slot);
      if (kindOf(source) === Kind.Immediate) return `${valueIn(source)}`;
      return text.print(inst).replace("<a0.x>", "<a0.x + 0>");
    },
  };
}

/** A whole number with one decimal, and any other as C's `%g` gives it. */
function floatText(value: number, digits: number): string {
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  const size = Math.abs(value);
  if (!Number.isFinite(size)) return Number.isNaN(size) ? "nan" : `${sign}inf`;
  if (Number.isInteger(size)) return `${sign}${BigInt(size)}.0`;
  // JavaScript rounds a tie away from zero, and C to an even digit.
  const [longer, exponent] = size.toExponential(digits).split("e");
  const isTie = /[02468]5$/.test(longer) && /^0*e/.test(size.toExponential(100).slice(digits + 2));
  const rounded = Number(isTie ? `${longer.slice(0, -1)}e${exponent}` : size.toPrecision(digits));
  return sign + (rounded < 1e-4 ? rounded.toExponential().replace(/-(\d)$/, "-0$1") : rounded);
}

/** The text of a NaN loses its other bits. */
export function literalText(bits: number, type: Type): string {
  if (type === Type.F32) return `(${floatText(toFloat(bits), 9).replace("nan", bits < 0 ? "-nan" : "nan")})`;
  if (type === Type.F16) return `h(${floatText(toHalf(bits), 5).replace("nan", bits & 0x8000 ? "-nan" : "nan")})`;
  if (type === Type.S16) return `${(bits << 16) >> 16}`;
  if (type === Type.S32) return `${bits}`;
  return type === Type.U32 && bits >>> 0 > 0x1000 ? `0x${(bits >>> 0).toString(16)}` : `${bits >>> 0}`;
}

function parseLiteral(text: string, type: Type): number {
  const value = Number(text.replace(/^h?\((.*)\)$/, "$1").replace("inf", "Infinity"));
  if (type === Type.F32) return floatBits(value);
  if (type === Type.F16) return halfBits(value);
  return type === Type.S16 ? value & 0xffff : value | 0;
}

/** The source of a move, which fills the low word. Two bits at `kindAt` tell a register, a constant and a literal apart. */
export function moveSource(kindAt: number, show: typeof literalText = literalText): Field {
  const text = operand(Slot.Src0, BY_TYPE, stepped(Slot.Src0));
  const putLiteral = (inst: Instruction, word: Word, bits: number): boolean => {
    word.put(0, isHalfType(inst.type) ? bits & 0xffff : bits);
    word.put(kindAt, 2);
    return true;
  };
  return {
    ...text,
    modifiers: [[Modifier.Last0, ELSEWHERE]],
    encode(inst, word) {
      const kind = kindOf(inst.src0);
      if (kind === Kind.Literal) return putLiteral(inst, word, inst.imm);
      if (kind === Kind.Immediate) return putLiteral(inst, word, valueIn(inst.src0));
      const bits = packSource(inst, Slot.Src0, inst.src0);
      word.put(0, bits & ~CONSTANT_BIT);
      if (kind === Kind.Constant) word.put(kindAt, 1);
      return bits >= 0;
    },
    decode(word, inst) {
      const kind = word.get(kindAt, 2);
      inst.src0 = kind === 2 ? LITERAL : unpackSource(inst, Slot.Src0, word.get(0, 12) | (kind ? CONSTANT_BIT : 0));
      if (kind === 2) inst.imm = word.low;
    },
    print: (inst) => (inst.src0 === LITERAL ? show(inst.imm, inst.type) : text.print(inst)),
    parse(source, inst, line) {
      if (/^h?[rcap]/.test(source)) return text.parse(source, inst, line);
      inst.src0 = LITERAL;
      inst.imm = parseLiteral(source, inst.type);
    },
  };
}
