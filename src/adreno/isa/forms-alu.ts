// The layouts of categories 0 to 4.
import { choice, ELSEWHERE, type Field, fields, modifier, NAME, read, Slot, silent, write } from "./field.ts";
import { type Instruction, isHalfType, Modifier, Type } from "./instruction.ts";
import {
  BY_TYPE,
  FULL,
  type Length,
  moveSource,
  narrowSource,
  ONE,
  operand,
  operandText,
  RESULT_WIDTH,
  register,
  SOURCE_WIDTH,
  stepped,
  type Width,
  wideSource,
} from "./operand-fields.ts";
import { immediate, isPredicate, Kind, kindOf, LITERAL, operandOf, Reg, valueIn } from "./operands.ts";

export const TYPE_NAMES: readonly string[] = ["f16", "f32", "u16", "u32", "s16", "s32", "u8", "u8_32"];
export const REGISTER_TYPE_NAMES: readonly string[] = TYPE_NAMES.slice(0, Type.U8In32);

export const SY: Field = modifier(Modifier.Sy, 60, "(sy)");
export const JP: Field = modifier(Modifier.Jp, 59, "(jp)");
const SS = modifier(Modifier.Ss, 44, "(ss)");
export const SYNC: Field[] = [SY, SS, JP];
const UL = modifier(Modifier.Ul, 45, "(ul)");
const SAT = modifier(Modifier.Sat, 42, "(sat)");

function repeats(width: number): Field {
  const names = Array.from({ length: 1 << width }, (_, count) => (count ? `(rpt${count})` : ""));
  return choice(Slot.Repeat, 40, width, names);
}

const step = (slot: Slot, at: number): Field => modifier(Modifier.Step0 << slot, at, "(r)");
const negate = (slot: Slot, at: number): Field => modifier(Modifier.Neg0 << slot, at, "(neg)");
const last = (slot: Slot): Field => modifier(Modifier.Last0 << slot, ELSEWHERE, "(last)");
const repeated = (inst: Instruction): number => inst.repeat + 1;

function predicate(slot: Slot, at: number): Field[] {
  const component: Field = {
    ...operand(slot, FULL, ONE),
    encode(inst, word) {
      word.put(at + 1, read(inst, slot) & 3);
      return isPredicate(read(inst, slot));
    },
    decode: (word, inst) => write(inst, slot, Reg.P0 + word.get(at + 1, 2)),
  };
  return [modifier(Modifier.Neg0 << slot, at, "!"), component];
}

const TARGET: Field = {
  encode(inst, word) {
    word.put(0, inst.imm);
    return true;
  },
  decode: (word, inst) => write(inst, Slot.Imm, word.low),
  print: (inst) => `#${inst.imm}`,
  pattern: "#-?\\d+",
  parse: (text, inst) => write(inst, Slot.Imm, Number(text.slice(1))),
};

export function plainFlow(): Field[] {
  const hints = [
    modifier(Modifier.Eolm, 32, "(eolm)"),
    modifier(Modifier.Eogm, 33, "(eogm)"),
    modifier(Modifier.Eostsc, 34, "(eostsc)"),
  ];
  return [SY, SS, modifier(Modifier.Eq, 48, "(eq)"), JP, ...hints, repeats(3), NAME];
}

export const kill = (): Field[] => fields`${SYNC}${NAME} ${predicate(Slot.Src0, 52)}`;
export const jump = (): Field[] => fields`${SYNC}${NAME} ${TARGET}`;
export const clusterJump = (): Field[] => fields`${SYNC}${NAME}.w8 ${TARGET}`;
export const branch = (): Field[] => fields`${kill()}, ${TARGET}`;
export const branchOnTwo = (): Field[] => fields`${kill()}, ${predicate(Slot.Src1, 45)}, ${TARGET}`;

const MOVE_RESULT: Width = { isHalf: (inst) => isHalfType(inst.resultType) };
const ROUNDING = choice(Slot.Mode, 55, 2, ["", "(even)", "(pos_infinity)", "(neg_infinity)"]);
const moveTypes = (): Field[] => [
  choice(Slot.Type, 50, 3, REGISTER_TYPE_NAMES),
  choice(Slot.ResultType, 46, 3, REGISTER_TYPE_NAMES),
];

function isAddressMove({ dst, type, resultType }: Instruction): boolean {
  return type === resultType && (dst === Reg.A0 ? type === Type.S16 : dst === Reg.A1 && type === Type.U16);
}

/** The types and the result decide what a move is called. On a move to an address register, `(r)` is listed as `.u`. */
const MOVE_NAME: Field = {
  print(inst) {
    const { type, resultType } = inst;
    if (!isAddressMove(inst))
      return `${type === resultType ? "mov" : "cov"}.${TYPE_NAMES[type]}${TYPE_NAMES[resultType]}`;
    return `${inst.dst === Reg.A0 ? "mova" : "mova1"}${inst.modifiers & Modifier.Step0 ? ".u" : ""}`;
  },
  pattern: "mova1?(?:\\.u)?|[mc]ov\\.\\w+",
  parse(text, inst) {
    const [name, suffix = ""] = text.split(".");
    const [from, to] = suffix.split(/(?=[fus])/);
    if (suffix === "u") inst.modifiers |= Modifier.Step0;
    if (name.startsWith("mova")) inst.type = inst.resultType = name === "mova" ? Type.S16 : Type.U16;
    else [inst.type, inst.resultType] = [TYPE_NAMES.indexOf(from), TYPE_NAMES.indexOf(to)];
  },
};

function moveResult(): Field {
  const text = operand(Slot.Dst, MOVE_RESULT, repeated);
  return {
    ...text,
    encode({ dst }, word) {
      word.put(32, valueIn(dst));
      if (dst < 0) word.put(49, 1);
      return valueIn(dst) >>> 8 === 0 && (dst >= 0 || kindOf(dst) === Kind.RelativeRegister);
    },
    decode: (word, inst) =>
      write(inst, Slot.Dst, operandOf(word.get(49, 1) ? Kind.RelativeRegister : Kind.Register, word.get(32, 8))),
    print: (inst) => (isAddressMove(inst) ? `a${inst.dst - Reg.A0}.x` : text.print(inst)),
    parse: (name, inst, line) => text.parse(name.replace("a1.x", "a0.y"), inst, line),
  };
}

export function move(): Field[] {
  const steps = {
    ...step(Slot.Src0, 43),
    print: (inst: Instruction) => (inst.modifiers & Modifier.Step0 && inst.src0 !== LITERAL ? "(r)" : ""),
  };
  return fields`${SYNC}${repeats(2)}${UL}${moveTypes().map(silent)}${MOVE_NAME} ${ROUNDING}${SAT}${moveResult()}, ${last(Slot.Src0)}${steps}${moveSource(53)}`;
}

export function broadcast(): Field[] {
  const lane: Field = {
    ...operand(Slot.Src1, FULL, ONE),
    encode({ src1 }, word) {
      word.put(23, src1 === Reg.A0 ? 128 : valueIn(src1));
      return src1 === Reg.A0 || (kindOf(src1) === Kind.Immediate && valueIn(src1) >>> 7 === 0);
    },
    decode: (word, inst) => write(inst, Slot.Src1, word.get(30, 1) ? Reg.A0 : immediate(word.get(23, 7))),
  };
  const source = [modifier(Modifier.Last0, 10, "(last)"), register(Slot.Src0, 0, BY_TYPE)];
  return fields`${SYNC}${UL}${NAME}.${moveTypes()} ${ROUNDING}${register(Slot.Dst, 32, MOVE_RESULT)}, ${source}, ${lane}`;
}

export function swap(): Field[] {
  const results = fields`${register(Slot.Dst, 32, MOVE_RESULT)}, ${register(Slot.Dst1, 16, MOVE_RESULT)}`;
  return fields`${SYNC}${UL}${NAME}.${moveTypes()} ${results}, ${register(Slot.Src0, 0, BY_TYPE)}, ${register(Slot.Src1, 8, BY_TYPE)}`;
}

export function laneMask(): Field[] {
  return fields`${SYNC}${UL}${NAME}.w${choice(Slot.Repeat, 40, 2, ["32", "64", "96", "128"])} ${register(Slot.Dst, 32, FULL, repeated)}`;
}

/** Where nothing repeats, the `(r)` bits of the first two sources count delay slots. */
function delaySlots(secondAt: number): Field {
  const steps = Modifier.Step0 | Modifier.Step1;
  return {
    encode({ nops, repeat, modifiers }, word) {
      if (repeat > 0) return nops === 0;
      word.put(43, nops & 1);
      word.put(secondAt, nops >> 1);
      return nops >>> 2 === 0 && !(modifiers & (steps | Modifier.Step2));
    },
    decode(word, inst) {
      if (word.get(40, 2) > 0) return;
      inst.nops = word.get(43, 1) + 2 * word.get(secondAt, 1);
      inst.modifiers &= ~steps;
    },
    print: (inst) => (inst.nops ? `(nop${inst.nops}) ` : ""),
    pattern: "(?:\\(nop\\d\\) )?",
    parse(text, inst) {
      inst.nops = text ? Number(text[4]) : 0;
    },
  };
}

/** Bit 46 says that the result has the other width than the sources. `fullAt` is absent where the mnemonic gives theirs. */
function widths(sources: Width, fullAt?: number): Field {
  return {
    modifiers: [
      [Modifier.Half, ELSEWHERE],
      [Modifier.HalfResult, ELSEWHERE],
    ],
    encode(inst, word) {
      const isHalf = sources.isHalf(inst);
      if (fullAt !== undefined && !isHalf) word.put(fullAt, 1);
      if (inst.dst < Reg.P0 && isHalf !== ((inst.modifiers & Modifier.HalfResult) !== 0)) word.put(46, 1);
      return true;
    },
    decode(word, inst) {
      if (fullAt !== undefined && !word.get(fullAt, 1)) inst.modifiers |= Modifier.Half;
      if (word.get(32, 8) < Reg.P0 && sources.isHalf(inst) !== (word.get(46, 1) === 1))
        inst.modifiers |= Modifier.HalfResult;
    },
  };
}

function signedSource(slot: Slot, stepAt: number, length = stepped(slot)): Field[] {
  const at = 16 * slot;
  const [neg, abs] = [Modifier.Neg0 << slot, Modifier.Abs0 << slot];
  const signs: Field = {
    modifiers: [
      [neg, at + 14],
      [abs, at + 15],
    ],
    print: ({ modifiers }) =>
      modifiers & (neg | abs) ? `(${modifiers & abs ? "abs" : ""}${modifiers & neg ? "neg" : ""})` : "",
    pattern: "(?:\\((?:abs|neg|absneg)\\))?",
    parse(text, inst) {
      inst.modifiers |= (text.includes("abs") ? abs : 0) | (text.includes("neg") ? neg : 0);
    },
  };
  return [last(slot), signs, step(slot, stepAt), wideSource(slot, at, length)];
}

/** In category 2, a0 stands for p0 as the scalar unit writes it. */
function firstOperands(suffix: Field[], listsSatFirst: boolean): Field[] {
  const result = register(Slot.Dst, 32, RESULT_WIDTH, repeated);
  result.print = (inst) => operandText(inst.dst, RESULT_WIDTH.isHalf(inst)).replace("a0", "up0");
  const prefix = [...SYNC, ...(listsSatFirst ? [SAT] : []), repeats(2), delaySlots(51), UL, widths(SOURCE_WIDTH, 52)];
  return fields`${prefix}${NAME}${suffix} ${listsSatFirst ? [] : SAT}${modifier(Modifier.Ei, 47, "(ei)")}${result}, ${signedSource(Slot.Src0, 43)}`;
}

export const unary = (): Field[] => firstOperands([], false);
export const binary = (): Field[] => fields`${unary()}, ${signedSource(Slot.Src1, 51)}`;
export const varying = (length: Length): Field[] =>
  fields`${firstOperands([], true)}, ${signedSource(Slot.Src1, 51, length)}`;

export function comparison(): Field[] {
  const condition = choice(Slot.Mode, 48, 3, [".lt", ".le", ".gt", ".ge", ".eq", ".ne"]);
  return fields`${firstOperands([condition], true)}, ${signedSource(Slot.Src1, 51)}`;
}

function threeSources(width: Width, takes: Kind, signs: Field[][]): Field[] {
  const first = [...signs[0], step(Slot.Src0, 43), last(Slot.Src0), narrowSource(Slot.Src0, 0, width, takes)];
  const second = [...signs[1], step(Slot.Src1, 15), register(Slot.Src1, 47, width, stepped(Slot.Src1))];
  const third = [
    negate(Slot.Src2, 31),
    step(Slot.Src2, 29),
    last(Slot.Src2),
    narrowSource(Slot.Src2, 16, width, takes),
  ];
  // The second source has no bit for the hint.
  return fields`${first}, ${second}, ${third}${{ modifiers: [[Modifier.Last1, ELSEWHERE]] }}`;
}

function ternaryWith(saturation: Field[], width: Width, takes: Kind, fullAt?: number): Field[] {
  const prefix = [...SYNC, repeats(2), delaySlots(15), UL, widths(width, fullAt)];
  const sources = threeSources(width, takes, [[negate(Slot.Src0, 14)], [negate(Slot.Src1, 30)]]);
  return fields`${prefix}${NAME} ${saturation}${register(Slot.Dst, 32, RESULT_WIDTH, repeated)}, ${sources}`;
}

export const ternary = (width: Width): Field[] => ternaryWith([SAT], width, Kind.Constant);
export const shiftAndMask = (): Field[] => ternaryWith([], SOURCE_WIDTH, Kind.Immediate, 42);

/** `mode` is 1 if the bytes of `src0` are signed. `imm` is 1 for the high halves. */
export function dotProduct(): Field[] {
  const suffixes = [choice(Slot.Mode, 14, 1, [".unsigned", ".mixed"]), choice(Slot.Imm, 30, 1, [".low", ".high"])];
  return fields`${SYNC}${delaySlots(15)}${UL}${NAME}${suffixes} ${SAT}${register(Slot.Dst, 32, FULL)}, ${threeSources(FULL, Kind.None, [[], []])}`;
}

export function special(): Field[] {
  const prefix = [...SYNC, SAT, repeats(2), UL, widths(SOURCE_WIDTH, 52)];
  return fields`${prefix}${NAME} ${register(Slot.Dst, 32, RESULT_WIDTH, repeated)}, ${signedSource(Slot.Src0, 43)}`;
}
