// The layouts of categories 6 and 7.
import {
  choice,
  ELSEWHERE,
  type Field,
  fields,
  fixedText,
  modifier,
  NAME,
  offset,
  option,
  read,
  Slot,
  silent,
  unsigned,
  write,
} from "./field.ts";
import { JP, SY, SYNC, TYPE_NAMES } from "./forms-alu.ts";
import { type Instruction, isHalfType, Modifier, Option, Type } from "./instruction.ts";
import {
  BY_TYPE,
  FULL,
  isRegisterOr,
  type Length,
  literalText,
  moveSource,
  ONE,
  operand,
  operandText,
  register,
  registerOr,
} from "./operand-fields.ts";
import { immediate, Kind, kindOf, valueIn } from "./operands.ts";

const TWO: Length = () => 2;
const counted: Length = (inst) => inst.count;
const head = (): Field[] => fields`${SY}${JP}${NAME}.${choice(Slot.Type, 49, 3, TYPE_NAMES)}`;
const loaded = (): Field => register(Slot.Dst, 32, BY_TYPE, counted);
const stored = (): Field => register(Slot.Src2, 1, BY_TYPE, counted);
const elements = (width: number): Field => unsigned(Slot.Count, 24, width);

/** Mesa lists the data of these instructions as a full register, whatever their type. */
function listedAsFull(field: Field, slot: Slot): Field {
  return { ...field, print: (inst) => operandText(read(inst, slot), false) };
}

/** `space` is the letter of the address space. Only a global address takes two registers. */
export function load(space: string): Field[] {
  const address = register(Slot.Src0, 14, FULL, space === "g" ? TWO : ONE);
  return fields`${head()} ${space === "l" ? listedAsFull(loaded(), Slot.Dst) : loaded()}, ${fixedText(space)}[${address}${offset(true, [1, 13])}], ${elements(space === "g" ? 3 : 8)}`;
}

export function store(space: string): Field[] {
  const address = register(Slot.Src0, 41, FULL, space === "g" ? TWO : ONE);
  return fields`${head()} ${fixedText(space)}[${address}${offset(true, [32, 8], [9, 5])}], ${space === "g" ? stored() : listedAsFull(stored(), Slot.Src2)}, ${elements(space === "g" ? 3 : 8)}`;
}

function indexedAddress(baseAt: number, indexAt: number, offsetAt: number): Field[] {
  return fields`g[${registerOr(Kind.Constant, 13, Slot.Src0, baseAt, TWO)}+${register(Slot.Src1, indexAt, FULL)}+${unsigned(Slot.Imm, offsetAt, 8)}]`;
}

export const indexedLoad = (): Field[] => fields`${head()} ${loaded()}, ${indexedAddress(14, 1, 41)}, ${elements(3)}`;
export const indexedStore = (): Field[] => fields`${head()} ${indexedAddress(41, 32, 14)}, ${stored()}, ${elements(3)}`;
export const varyingLoad = (): Field[] =>
  fields`${head()} ${listedAsFull(loaded(), Slot.Dst)}, l[${unsigned(Slot.Imm, 1, 13)}], ${elements(8)}`;
export const identity = (): Field[] => fields`${head()} ${register(Slot.Dst, 32, FULL)}`;

/** A word of the constant file, held in `slot`, to which a1.x may be added. */
function constantPlace(slot: Slot.Imm | Slot.Mode): Field[] {
  const place: Field = {
    ...unsigned(slot, 32, 8),
    options: [[Option.A1, 40]],
    print(inst) {
      const word = slot === Slot.Imm ? inst.imm : inst.mode;
      return inst.options & Option.A1 ? `a1.x${word ? `+${word}` : ""}` : `${word}`;
    },
    pattern: "a1\\.x(?:\\+\\d+)?|\\d+",
    parse(text, inst) {
      if (text.startsWith("a1.x")) inst.options |= Option.A1;
      write(inst, slot, Number(text.replace("a1.x", "")));
    },
  };
  return fields`c[${place}]`;
}

export function constantStore(): Field[] {
  return fields`${head()} ${constantPlace(Slot.Imm)}, ${register(Slot.Src2, 1, FULL, counted)}, ${elements(3)}`;
}

/** Copies `count` words of the push constants, from word `mode`, to word `imm` of the constant file. */
export function pushConstantStore(): Field[] {
  const place = { ...unsigned(Slot.Imm, 32, 8), ...silent(offset(false, [32, 8], [9, 5])) };
  return fields`${head()} c[${place}], ${unsigned(Slot.Mode, 1, 8)}, ${elements(8)}`;
}

/** Copies `count` vec4s to word `mode` of the constant file. */
export function globalConstantLoad(): Field[] {
  return fields`${head()} ${constantPlace(Slot.Mode)}, g[${register(Slot.Src0, 14, FULL, TWO)}${offset(true, [1, 13])}], ${unsigned(Slot.Count, 24, 8, 1)}`;
}

const DESCRIPTOR_SUFFIX: Field = {
  print({ src1, options, base }) {
    const mode = src1 < 0 ? "imm" : options & Option.NonUniform ? "nonuniform" : "uniform";
    return base < 0 ? mode : `${mode}.base${base}`;
  },
  pattern: "(?:imm|(?:non)?uniform)(?:\\.base\\d)?",
  parse(text, inst) {
    if (text.startsWith("non")) inst.options |= Option.NonUniform;
    if (text.includes("base")) inst.base = Number(text.at(-1));
  },
};

function descriptor(): Field {
  return {
    ...operand(Slot.Src1, FULL, ONE),
    options: [[Option.NonUniform, ELSEWHERE]],
    encode({ src1, options, base }, word) {
      word.put(41, valueIn(src1));
      if (src1 >= 0) word.put(6, options & Option.NonUniform ? 2 : 1);
      if (base >= 0) word.put(1, base | 0x80);
      return base < 8 && isRegisterOr(Kind.Immediate, src1);
    },
    decode(word, inst) {
      const mode = word.get(6, 2);
      inst.src1 = mode ? word.get(41, 8) : immediate(word.get(41, 8));
      if (mode === 2) inst.options |= Option.NonUniform;
      if (word.get(8, 1)) inst.base = word.get(1, 3);
    },
  };
}

const components = (): Field => unsigned(Slot.Count, 12, 2, 1);
const uniformSources = (): Field[] => fields`${registerOr(Kind.Immediate, 23, Slot.Src0, 24)}, ${descriptor()}`;

export function uniformLoad(): Field[] {
  const suffixes = fields`${option(Option.Uniform, 11, ".u")}.offset${unsigned(Slot.Imm, 9, 2)}.${components()}.${DESCRIPTOR_SUFFIX}`;
  return fields`${SY}${JP}${NAME}${suffixes} ${register(Slot.Dst, 32, FULL, counted)}, ${uniformSources()}`;
}

export function uniformCopy(): Field[] {
  return fields`${SY}${JP}ldc.${unsigned(Slot.Count, 32, 8, 1)}.k.${DESCRIPTOR_SUFFIX} c[a1.x], ${uniformSources()}`;
}

const ATOMIC_TYPE_NAMES = [...TYPE_NAMES.slice(0, Type.U8), "u64"];

function resourceHead(types: readonly string[]): Field[] {
  const typed = option(Option.Typed, 11, "typed", "untyped");
  return fields`${SY}${JP}${NAME}.${typed}.${unsigned(Slot.Mode, 9, 2, 1)}d.${choice(Slot.Type, 49, 3, types)}.${components()}.${DESCRIPTOR_SUFFIX}`;
}

const coordinates = (): Field => register(Slot.Src0, 24, FULL, (inst) => inst.mode);

export function resourceAccess(data: Slot): Field[] {
  const text = offset(false, [54, 5], [4, 2]);
  const added: Field = {
    ...text,
    options: [[Option.AddsImmediate, 23]],
    encode: (inst, word) =>
      text.encode?.(inst, word) === true && (inst.imm === 0 || (inst.options & Option.AddsImmediate) !== 0),
    parse(sum, inst) {
      inst.imm = Number(sum);
      if (sum) inst.options |= Option.AddsImmediate;
    },
  };
  return fields`${resourceHead(TYPE_NAMES)} ${register(data, 32, BY_TYPE, counted)}, ${coordinates()}${added}, ${descriptor()}`;
}

export const resourceSize = (): Field[] =>
  fields`${resourceHead(TYPE_NAMES)} ${register(Slot.Dst, 32, FULL, () => 3)}, ${descriptor()}`;

/** Of this many values, each of one or two words. */
function atomicValues(count: number): Length {
  return (inst) => (inst.type === Type.U8 ? 2 : 1) * count;
}

export function resourceAtomic(dataValues: number): Field[] {
  const result: Field = {
    operand: operand(Slot.Dst, FULL, atomicValues(1)).operand,
    decode: (word, inst) => write(inst, Slot.Dst, word.get(32, 8)),
  };
  return fields`${resourceHead(ATOMIC_TYPE_NAMES)} ${result}${register(Slot.Src2, 32, FULL, atomicValues(1 + dataValues))}, ${coordinates()}, ${descriptor()}`;
}

export function addressedAtomic(space: string, dataValues: number): Field[] {
  const type = choice(Slot.Type, 49, 3, space === "g" ? ATOMIC_TYPE_NAMES : TYPE_NAMES.slice(0, Type.U8));
  const pointer = registerOr(Kind.Immediate, 22, Slot.Src0, 14, space === "g" ? TWO : ONE);
  const data = registerOr(Kind.Immediate, 23, Slot.Src2, 24, atomicValues(dataValues));
  const result = register(Slot.Dst, 32, FULL, atomicValues(1));
  return fields`${SY}${JP}${NAME}.untyped.1d.${type}.1.${fixedText(space)} ${result}, ${space === "g" ? pointer : fields`l[${pointer}]`}, ${data}`;
}

export function shuffle(): Field[] {
  const mode = choice(Slot.Mode, 45, 3, [undefined, "xor", "up", "down", undefined, undefined, "rup", "rdown"]);
  const operands = fields`${register(Slot.Dst, 32, BY_TYPE)}, ${register(Slot.Src0, 1, BY_TYPE)}, ${registerOr(Kind.Immediate, 23, Slot.Src1, 24)}`;
  return fields`${SY}${JP}${NAME}.${mode}.${choice(Slot.Type, 49, 3, TYPE_NAMES)} ${operands}`;
}

export const bare = (): Field[] => [...SYNC, NAME];

export function barrier(): Field[] {
  const scopes = [option(Option.Global, 54, ".g"), option(Option.Local, 53, ".l")];
  return [...bare(), ...scopes, option(Option.Reads, 52, ".r"), option(Option.Writes, 51, ".w")];
}

function aliasLiteralText(bits: number, type: Type): string {
  if (type <= Type.F32) return literalText(bits, type);
  return `${isHalfType(type) ? "h" : ""}(0x${(bits >>> 0).toString(16)})`;
}

/**
 * Makes `dst` stand for `src0`: in the next instruction of category 5 (`mode` 0), or as an output of the fragment
 * shader (`mode` 1), where `dst` is 4 * target + component. The first of a series has their number in `count`.
 */
export function alias(): Field[] {
  const type: Field = {
    ...choice(Slot.Type, 0, 0, ["f16", "f32", "b16", "b32"]),
    encode(inst, word) {
      word.put(48, (inst.type >> 1) | ((inst.type & 1) << 2));
      const kind = kindOf(inst.src0);
      const isRelative = kind === Kind.RelativeRegister || kind === Kind.RelativeConstant;
      return inst.type <= Type.U32 && !isRelative && (inst.mode === 0 || inst.dst < 32);
    },
    decode: (word, inst) => write(inst, Slot.Type, 2 * word.get(48, 1) + word.get(50, 1)),
  };
  const size: Field = {
    ...unsigned(Slot.Count, 40, 4, 1),
    print: (inst) => `${inst.count - 1}`,
    parse: (text, inst) => write(inst, Slot.Count, Number(text) + 1),
  };
  const name = register(Slot.Dst, 32, BY_TYPE);
  const place: Field = {
    ...name,
    print: (inst: Instruction) =>
      inst.mode ? `rt${inst.dst >> 2}.${"xyzw"[inst.dst & 3]}` : (name.print?.(inst) ?? ""),
    pattern: "h?rt?\\d+\\.[xyzw]",
    parse: (text, inst, line) => name.parse?.(text.replace("rt", "r"), inst, line),
  };
  const source = [modifier(Modifier.Last0, ELSEWHERE, "(last)"), moveSource(51, aliasLiteralText)];
  return fields`${bare()}.${choice(Slot.Mode, 47, 1, ["tex", "rt"])}.${type}.${size} ${place}, ${source}`;
}
