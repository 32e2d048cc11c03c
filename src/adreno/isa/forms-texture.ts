// The layouts of category 5.
import { choice, ELSEWHERE, type Field, fields, NAME, option, Slot, silent, write } from "./field.ts";
import { JP, REGISTER_TYPE_NAMES, SY } from "./forms-alu.ts";
import { type Instruction, Modifier, Option, RESIDENCY, Type } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import {
  BY_TYPE,
  type Length,
  ONE,
  operandText,
  parseOperand,
  REGISTER_PATTERN,
  register,
  SOURCE_WIDTH,
} from "./operand-fields.ts";
import { Reg } from "./operands.ts";

export enum Descriptors {
  None,
  Texture,
  Both,
}

const has = (inst: Instruction, option: Option): number => (inst.options & option ? 1 : 0);

export function coordinateCount(inst: Instruction): number {
  return inst.options & Option.Linear && inst.mnemonic === Mnemonic.isam ? 1 : 2 + has(inst, Option.ThreeD);
}

/** Coordinates, reference, layer, divisor and sample; or, from the fifth register on, the gradients in x and then in y. */
export const addressLength: Length = (inst) => {
  const count = coordinateCount(inst);
  const length = count + has(inst, Option.Shadow) + has(inst, Option.Array) + has(inst, Option.Projective);
  if (inst.mnemonic === Mnemonic.samgq) return Math.max(length, 4) + 2 * count;
  return inst.mnemonic === Mnemonic.isamm ? length + 1 : length;
};

export const channelSpan: Length = (inst) => 32 - Math.clz32(inst.count);

const MASKS = Array.from({ length: 16 }, (_, mask) => [..."xyzw"].filter((_, i) => mask & (1 << i)).join(""));

/** A float, of the width that the result's name shows. */
const UNLISTED_TYPE: Field = {
  ...silent(choice(Slot.Type, 44, 3, ["f16", "f32"])),
  print: () => "",
  pattern: "",
  parse: (_, inst, line) => write(inst, Slot.Type, line.includes(")h") ? Type.F16 : Type.F32),
};

const LISTED_TYPES = REGISTER_TYPE_NAMES.map((name) => `(${name})`);
/** A residency check lists a suffix in place of its type. */
const TEXEL_TYPES = Object.assign([...LISTED_TYPES], { [RESIDENCY]: "" });
const RESIDENCY_SUFFIX: Field = {
  print: ({ type }) => (type === RESIDENCY ? ".rck" : ""),
  pattern: "(?:\\.rck)?",
  parse() {},
};

function result(types: readonly string[] | undefined): Field[] {
  const type = types ? choice(Slot.Type, 44, 3, types) : UNLISTED_TYPE;
  return fields`${type}(${choice(Slot.Count, 40, 4, MASKS)})${register(Slot.Dst, 32, BY_TYPE, channelSpan)}`;
}

function firstSource(length: Length): Field[] {
  const width: Field = {
    modifiers: [[Modifier.Half, ELSEWHERE]],
    encode(inst, word) {
      word.put(0, inst.modifiers & Modifier.Half ? 0 : 1);
      return true;
    },
    decode(word, inst) {
      if (!word.get(0, 1)) inst.modifiers |= Modifier.Half;
    },
  };
  return fields`, ${width}${register(Slot.Src0, 1, SOURCE_WIDTH, length)}`;
}

/** Offsets, a level or bias, and a least level. Where `isam` adds an immediate, that takes its bits. */
function secondSource(hasLevel: boolean): Field {
  const length: Length = (inst) =>
    has(inst, Option.Offset) * coordinateCount(inst) + Number(hasLevel) + has(inst, Option.Clamp);
  const field = register(Slot.Src1, 9, SOURCE_WIDTH, length);
  return {
    operand: field.operand,
    encode(inst, word) {
      const value = length(inst) > 0 ? inst.src1 : has(inst, Option.AddsImmediate) * inst.imm;
      word.put(9, value);
      return value >>> 0 < (length(inst) > 0 ? Reg.A0 : 256);
    },
    decode: (word, inst) => write(inst, length(inst) > 0 ? Slot.Src1 : Slot.Imm, word.get(9, 8)),
    print: (inst) => (length(inst) > 0 ? `, ${field.print?.(inst)}` : inst.imm ? `+${inst.imm}` : ""),
    pattern: `\\+\\d+|(?:, ${REGISTER_PATTERN})${hasLevel ? "" : "??"}`,
    parse(text, inst) {
      if (text.startsWith("+")) {
        inst.imm = Number(text);
        inst.options |= Option.AddsImmediate;
      } else if (text) field.parse?.(text.slice(2), inst, text);
    },
  };
}

/** What each value of bits 29 to 31 says. */
const ADDRESSING = [
  { isBindless: false, byRegister: true, options: 0 },
  { isBindless: true, byRegister: true, options: Option.A1 },
  { isBindless: true, byRegister: true, options: Option.NonUniform },
  { isBindless: true, byRegister: true, options: Option.A1 | Option.NonUniform },
  { isBindless: false, byRegister: true, options: Option.NonUniform },
  { isBindless: true, byRegister: true, options: 0 },
  { isBindless: true, byRegister: false, options: 0 },
  { isBindless: true, byRegister: false, options: Option.A1 },
];

function addressingOf({ base, src2, options }: Instruction): number {
  for (let mode = 0; mode < ADDRESSING.length; mode++) {
    const way = ADDRESSING[mode];
    if (way.isBindless !== base >= 0 || way.byRegister !== (src2 !== Reg.None)) continue;
    if (way.options === (options & (Option.A1 | Option.NonUniform))) return mode;
  }
  return -1;
}

const ADDRESSING_SUFFIX: Field = {
  print({ src2, options, base }) {
    const indirect = src2 === Reg.None ? "" : `.s2en.${options & Option.NonUniform ? "non" : ""}uniform`;
    return base < 0 ? indirect : `${indirect}.base${base}`;
  },
  pattern: "(?:\\.s2en\\.(?:non)?uniform)?(?:\\.base\\d)?",
  parse(text, inst) {
    if (text.includes("non")) inst.options |= Option.NonUniform;
    if (text.includes("base")) inst.base = Number(text.at(-1));
  },
};

function descriptors(which: Descriptors): Field {
  const hasSampler = which === Descriptors.Both;
  return {
    operand: { slot: Slot.Src2, isHalf: (inst) => inst.base < 0, length: () => (hasSampler ? 2 : 1) },
    options: [
      [Option.A1, ELSEWHERE],
      [Option.NonUniform, ELSEWHERE],
    ],
    encode(inst, word) {
      const { base, src2, texture } = inst;
      const sampler = hasSampler && !has(inst, Option.A1) ? inst.sampler : 0;
      if (base < 0 && src2 === Reg.None) {
        word.put(21, sampler | (texture << 4));
        return sampler >>> 4 === 0 && texture >>> 7 === 0;
      }
      const mode = addressingOf(inst);
      const bits = src2 !== Reg.None ? src2 : has(inst, Option.A1) ? texture : sampler | (texture << 4);
      word.put(51, 1);
      word.put(21, bits | (mode << 8));
      if (base > 0) word.put(47, base & 1);
      if (base > 0) word.put(19, base >> 1);
      return mode >= 0 && base < 8 && src2 < Reg.A0 && bits >>> 8 === 0 && sampler >>> 4 === 0;
    },
    decode(word, inst) {
      const way = word.get(51, 1) ? ADDRESSING[word.get(29, 3)] : undefined;
      inst.options |= way?.options ?? 0;
      if (way?.isBindless) inst.base = word.get(47, 1) + 2 * word.get(19, 2);
      if (way?.byRegister) inst.src2 = word.get(21, 8);
      else if (way?.options) inst.texture = word.get(21, 8);
      else [inst.sampler, inst.texture] = [word.get(21, 4), word.get(25, way ? 4 : 7)];
    },
    print(inst) {
      const a1 = has(inst, Option.A1) ? ", a1.x" : "";
      if (inst.src2 !== Reg.None) return `, ${operandText(inst.src2, inst.base < 0)}${a1}`;
      return `${hasSampler && !a1 ? `, s#${inst.sampler}` : ""}, t#${inst.texture}${a1}`;
    },
    pattern: "(?:, h?r\\d+\\.[xyzw]|(?:, s#\\d+)?, t#\\d+)(?:, a1\\.x)?",
    parse(text, inst) {
      for (const part of text.split(", ").slice(1)) {
        if (part === "a1.x") inst.options |= Option.A1;
        else if (part[1] === "#") inst[part[0] === "s" ? "sampler" : "texture"] = Number(part.slice(2));
        else inst.src2 = parseOperand(part);
      }
    },
  };
}

const shape = (): Field[] => [
  SY,
  JP,
  NAME,
  option(Option.ThreeD, 48, ".3d"),
  option(Option.Array, 49, ".a"),
  option(Option.Offset, 52, ".o"),
];

/** `source` is absent where there is none. */
export function texture(source: Length | undefined, hasLevel: boolean, which: Descriptors, hasType = true): Field[] {
  const suffixes = [
    option(Option.Projective, 53, ".p"),
    option(Option.Shadow, 50, ".s"),
    ADDRESSING_SUFFIX,
    option(Option.Clamp, 18, ".clp"),
    RESIDENCY_SUFFIX,
  ];
  const types = which === Descriptors.Both ? TEXEL_TYPES : LISTED_TYPES;
  const sources = source ? [...firstSource(source), secondSource(hasLevel)] : [];
  const head = source ? [...shape(), ...suffixes] : [...shape().slice(0, -1), ADDRESSING_SUFFIX];
  return fields`${head} ${result(hasType ? types : undefined)}${sources}${which === Descriptors.None ? [] : descriptors(which)}`;
}

export function fetch(): Field[] {
  const suffixes = [
    option(Option.Vector, 50, ".v"),
    ADDRESSING_SUFFIX,
    option(Option.Linear, 18, "", ".1d"),
    silent(option(Option.AddsImmediate, 53, "")),
  ];
  return fields`${shape()}${suffixes} ${result(LISTED_TYPES)}${firstSource(addressLength)}${secondSource(false)}${descriptors(Descriptors.Both)}`;
}

export function clusterBroadcast(): Field[] {
  return fields`${SY}${JP}${NAME}.w${choice(Slot.Mode, 19, 2, ["2", "4", "8", "16"])} ${result(LISTED_TYPES)}${firstSource(ONE)}`;
}

export const quadSwap = (): Field[] => fields`${SY}${JP}${NAME} ${result(LISTED_TYPES)}${firstSource(ONE)}`;
export const quadBroadcast = (): Field[] => fields`${quadSwap()}, ${register(Slot.Src1, 9, SOURCE_WIDTH)}`;
