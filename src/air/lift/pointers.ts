/**
 * A pointer into one known region is an offset, kept as a sum so that fixed parts stay fixed. Any other is 64 bits: a
 * device address, or an offset below a tag that no address has. Following such a pointer tests the tag.
 */
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Instruction, Opcode } from "../bitcode/module.ts";
import { AddressSpace, I32, I64, type Type, TypeKind } from "../bitcode/types.ts";
import { byLanes, pack, packedTypes, unpack } from "./composites.ts";
import { integer, zeroValue } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { fixedNumber } from "./copies.ts";
import { type Fact, hasAddresses, isOffsetEnough } from "./facts.ts";
import { arithmetic, compareIntegers, compareWith, Predicate, resize, withConstant } from "./integers.ts";
import { lowestBit } from "./regions.ts";
import {
  NO_REGIONS,
  nativeValue,
  type Pointer,
  pointerValue,
  type Region,
  RegionKind,
  type Regions,
  type Term,
  type Value,
} from "./values.ts";
import { upperWord } from "./wide-integers.ts";

const FIRST_TAG = 0x7f000000;
const NO_TERMS: readonly Term[] = [];
/** A longer sum is added up, so that a chain of steps does not cost its square. */
const MAX_TERMS = 4;
const MAX_CHOICES = 256;

export function tagOf(region: Region): bigint {
  return BigInt(FIRST_TAG + region.number) << 32n;
}

export function regionStart(type: Type, region: Region): Value {
  return pointerValue(type, { regions: region.alone, base: 0, terms: NO_TERMS, constant: 0 });
}

export function pointerOf(cx: Lifting, { pointer }: Value): Pointer {
  return pointer ?? cx.invalid("an operand is not a pointer");
}

export function advance(cx: Lifting, value: Value, bytes: number): Value {
  const pointer = pointerOf(cx, value);
  const constant = pointer.constant + bytes;
  if (pointer.base === 0 || constant === (constant | 0))
    return pointerValue(value.type, { ...pointer, constant: constant | 0 });
  const base = withConstant(cx, Opcode.Add, nativeValue(I64, pointer.base), constant).id;
  return pointerValue(value.type, { ...pointer, base, constant: 0 });
}

/** `stride` bytes on for each of `index`, which is signed. */
export function advanceBy(cx: Lifting, value: Value, index: Value, stride: number): Value {
  const pointer = pointerOf(cx, value);
  if (pointer.base !== 0) {
    const wide = resize(cx, index, I64, true);
    const step = stride === 1 ? wide : withConstant(cx, Opcode.Mul, wide, stride);
    return pointerValue(value.type, {
      ...pointer,
      base: arithmetic(cx, Opcode.Add, nativeValue(I64, pointer.base), step).id,
    });
  }
  let terms = [...pointer.terms, { index: narrowed(cx, index), stride: stride | 0 }];
  if (terms.length > MAX_TERMS) {
    const unit = Math.min(alignmentOfTerms(terms), 16);
    terms = [{ index: sumOf(cx, terms, unit), stride: unit }];
  }
  return pointerValue(value.type, { ...pointer, terms });
}

/** Most indices were 32 bits wide a moment before. */
function narrowed(cx: Lifting, index: Value): Id {
  const { editor } = cx;
  const opcode = index.type.bits === 64 ? editor.opcodeOf(index.id) : Op.Nop;
  const source = opcode === Op.UConvert || opcode === Op.SConvert ? editor.wordOf(index.id, 3) : 0;
  return source !== 0 && editor.typeOf(source) === editor.types.u32 ? source : resize(cx, index, I32, true).id;
}

/** The largest power of two that divides every stride. */
export function alignmentOfTerms(terms: readonly Term[]): number {
  return lowestBit(terms.reduce((all, { stride }) => all | stride, 1 << 30));
}

/** In units that divide every stride; 0 if there are no terms. */
export function sumOf(cx: Lifting, terms: readonly Term[], unit: number): Id {
  const { b } = cx;
  let sum = 0;
  for (const { index, stride } of terms) {
    const step = stride === unit ? index : b.binary(Op.IMul, index, b.word(stride / unit));
    sum = sum === 0 ? step : b.binary(Op.IAdd, sum, step);
  }
  return sum;
}

/** `sum` may be 0, for none. */
export function plus({ b }: Lifting, sum: Id, constant: number): Id {
  if (sum === 0) return b.word(constant);
  return constant === 0 ? sum : b.binary(Op.IAdd, sum, b.word(constant));
}

export function offsetOf(cx: Lifting, pointer: Pointer): Id {
  if (pointer.base !== 0) return resize(cx, bitsOfPointer(cx, pointer), I32, false).id;
  return plus(cx, sumOf(cx, pointer.terms, 1), pointer.constant);
}

export function bitsOfPointer(cx: Lifting, pointer: Pointer): Value {
  const { regions, base, terms, constant } = pointer;
  if (base !== 0) return withConstant(cx, Opcode.Add, nativeValue(I64, base), constant);
  if (terms.length === 0) return integer(cx, I64, tagOf(regions[0]) + BigInt(constant));
  const offset = resize(cx, nativeValue(I32, offsetOf(cx, pointer)), I64, true);
  return withConstant(cx, Opcode.Add, offset, tagOf(regions[0]));
}

export function pointerFromBits(cx: Lifting, type: Type, fact: Fact | undefined, bits: Value): Value {
  if (fact && isOffsetEnough(fact.regions)) return unpackPointer(type, fact, resize(cx, bits, I32, false).id);
  return { ...unpackPointer(type, fact, bits.id), constant: bits.constant };
}

/** As one of the pointers that may point into `regions`. */
export function packPointer(cx: Lifting, pointer: Pointer, regions: Regions): Id {
  cx.spend(regions.length);
  const known = new Set(regions);
  if (!pointer.regions.every((region) => known.has(region))) {
    cx.fail("air/unsupported-pointer", "the memory that a pointer points into cannot be worked out");
  }
  return isOffsetEnough(regions) ? offsetOf(cx, pointer) : bitsOfPointer(cx, pointer).id;
}

export function unpackPointer(type: Type, fact: Fact | undefined, id: Id): Value {
  const regions = fact?.regions ?? NO_REGIONS;
  if (!isOffsetEnough(regions)) return pointerValue(type, { regions, base: id, terms: NO_TERMS, constant: 0 });
  const terms = fact?.offset === undefined ? [{ index: id, stride: 1 }] : NO_TERMS;
  return pointerValue(type, { regions, base: 0, terms, constant: (fact?.offset ?? 0) | 0 });
}

/** What a getelementptr adds: its fixed bytes, and a stride for each operand that is not fixed. */
export function elementSteps({ operands, elementType }: Instruction): { constant: bigint; steps: [number, number][] } {
  let type = elementType as Type;
  let constant = 0n;
  const steps: [number, number][] = [];
  for (let i = 1; i < operands.length; i++) {
    const index = fixedNumber(operands[i]);
    if (i > 1 && type.kind === TypeKind.Struct) {
      constant += BigInt(type.offsets[Number(index)]);
      type = type.members[Number(index)];
      continue;
    }
    if (i > 1) type = type.element;
    if (index === undefined) steps.push([i, type.size]);
    else constant += BigInt.asIntN(operands[i].type.scalar.bits, index) * BigInt(type.size);
  }
  return { constant: BigInt.asIntN(64, constant), steps };
}

export function elementPointer(cx: Lifting, instruction: Instruction, operands: readonly Value[]): Value {
  const { constant, steps } = elementSteps(instruction);
  const used = [operands[0], ...steps.map(([position]) => operands[position])];
  if (used.length > MAX_CHOICES) cx.fail("limit/operands", `it has more than ${MAX_CHOICES} indices`);
  return byLanes(cx, instruction.type, used, (base, ...indices) => {
    const moved = indices.reduce((pointer, index, i) => advanceBy(cx, pointer, index, steps[i][1]), base);
    if (pointerOf(cx, moved).base === 0 || constant === BigInt.asIntN(32, constant)) {
      return advance(cx, moved, Number(BigInt.asIntN(32, constant)));
    }
    return advanceBy(cx, moved, integer(cx, I64, constant), 1);
  });
}

export function comparePointers(cx: Lifting, predicate: Predicate, a: Value, b: Value): Value {
  const p = pointerOf(cx, a);
  const q = pointerOf(cx, b);
  if (p.base !== 0 || q.base !== 0 || p.regions[0] !== q.regions[0]) {
    return compareIntegers(cx, predicate, bitsOfPointer(cx, p), bitsOfPointer(cx, q));
  }
  // Offsets are signed: a loop may step to just before the start.
  const isUnsignedOrder = predicate >= Predicate.Above && predicate < Predicate.Greater;
  const signed = isUnsignedOrder ? predicate - Predicate.Above + Predicate.Greater : predicate;
  return compareIntegers(cx, signed, nativeValue(I32, offsetOf(cx, p)), nativeValue(I32, offsetOf(cx, q)));
}

/**
 * Writes an access once for each region that the pointer may point into. Those that are not `likely` are left out
 * where any is: the access would be undefined there. `fact` says where the pointers in its result may point.
 */
export function resolve(
  cx: Lifting,
  value: Value,
  type: Type,
  likely: (region: Region) => boolean,
  write: (region: Region, pointer: Pointer) => Value | undefined,
  fact?: Fact,
): Value {
  const pointer = pointerOf(cx, value);
  const { addressSpace } = value.type;
  const isUntraced = pointer.regions.every(({ kind }) => kind === RegionKind.Null) && !cx.isConstant(pointer.base);
  const regions = candidates(addressSpace, isUntraced ? cx.pointsTo.anyRegions(addressSpace) : pointer.regions, likely);
  if (regions.length > MAX_CHOICES) cx.fail("limit/pointer", `a pointer may point into over ${MAX_CHOICES} objects`);
  const access = (region: Region): Value => write(region, within(cx, pointer, region)) ?? zeroValue(cx, type, true);
  // Following a null pointer is undefined.
  if (regions.length <= 1) return regions.length === 0 ? zeroValue(cx, type, true) : access(regions[0]);
  const tag = upperWord(cx, bitsOfPointer(cx, pointer));
  const types = type.kind === TypeKind.Void ? [] : packedTypes(cx, type, fact);
  const choose = (index: number): Id[] => {
    const arm = (): Id[] => pack(cx, access(regions[index]), fact);
    // Addresses come first in the list, and are what is left when no tag matches.
    if (index === 0) return arm();
    const isHere = compareWith(cx, Predicate.Equal, tag, FIRST_TAG + regions[index].number);
    return cx.b.choose(isHere.id, types, arm, () => choose(index - 1));
  };
  return unpack(type, fact, choose(regions.length - 1));
}

function candidates(space: AddressSpace, all: Regions, likely: (region: Region) => boolean): Regions {
  const narrow = (regions: Regions, test: (region: Region) => boolean): Regions =>
    regions.some(test) ? regions.filter(test) : regions;
  const real = all.filter(({ kind }) => kind !== RegionKind.Null);
  const isShared = space === AddressSpace.Threadgroup;
  const inSpace = ({ kind }: Region): boolean =>
    space === AddressSpace.Thread || (kind === RegionKind.Threadgroup) === isShared;
  return narrow(narrow(real, inSpace), likely);
}

/** The pointer, given that it points into the region. */
function within(cx: Lifting, pointer: Pointer, region: Region): Pointer {
  if (pointer.base === 0) return pointer;
  if (hasAddresses(region)) return { ...pointer, regions: region.alone };
  const index = resize(cx, nativeValue(I64, pointer.base), I32, false).id;
  return { regions: region.alone, base: 0, terms: [{ index, stride: 1 }], constant: pointer.constant };
}
