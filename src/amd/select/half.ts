// 16-bit and packed arithmetic. A float holds more than twice a half's digits, so one sum or product of halves that is
// rounded to a float and then to a half equals the 16-bit instruction's result.
import { NONE, type Value } from "../../ir/code.ts";
import { FloatRule, LaneOp } from "../../lane/ops.ts";
import { ABSENT, isVirtual, type Operand } from "../../machine/program.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { Modifier, OpSel } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { SdwaSelect, sdwaImmediate } from "../isa/operand-controls.ts";
import { inlineConstant16, Reg } from "../isa/registers.ts";
import { emitSelecting, type Half, type HalfSource, halfOf, halfSourceOf, lowHalf, wholeWord } from "./half-sources.ts";
import type { Selection } from "./selection.ts";

const NATIVE = new Map<LaneOp, M>([
  [LaneOp.FAdd, M.v_add_f16],
  [LaneOp.FMul, M.v_mul_f16],
  [LaneOp.FMin, M.v_min_f16],
  [LaneOp.FMax, M.v_max_f16],
  [LaneOp.FFloor, M.v_floor_f16],
  [LaneOp.FCeil, M.v_ceil_f16],
  [LaneOp.FTrunc, M.v_trunc_f16],
  [LaneOp.FRoundEven, M.v_rndne_f16],
  [LaneOp.FRcp, M.v_rcp_f16],
  [LaneOp.FSqrt, M.v_sqrt_f16],
  [LaneOp.FRsq, M.v_rsq_f16],
  [LaneOp.FExp2, M.v_exp_f16],
  [LaneOp.FLog2, M.v_log_f16],
]);

const PACKED = new Map<M, M>([
  [M.v_add_f16, M.v_pk_add_f16],
  [M.v_mul_f16, M.v_pk_mul_f16],
  [M.v_min_f16, M.v_pk_min_f16],
  [M.v_max_f16, M.v_pk_max_f16],
  [M.v_fma_f16, M.v_pk_fma_f16],
]);

interface HalfOperation {
  mnemonic: M;
  sources: HalfSource[];
}

function operationOf(s: Selection, float: Value): HalfOperation | undefined {
  const { code } = s;
  const mnemonic = NATIVE.get(s.opcode(float));
  if (mnemonic === undefined) return undefined;
  const sources: HalfSource[] = [];
  for (let n = 0; n < code.operandCount(float); n++) {
    const source = halfSourceOf(s, code.operand(float, n));
    if (!source) return undefined;
    sources.push(source);
  }
  return { mnemonic, sources };
}

/** Whether a float operation should wait for the conversion that makes it one on halves. */
export function isHalfOperation(s: Selection, float: Value): boolean {
  return s.computesHalves && s.code.opcode(s.uses.soleUser(float)) === LaneOp.FloatToHalf && !!operationOf(s, float);
}

/** Whether a conversion to a half rounds a product that may instead be fused with the one sum that reads it. */
export function feedsHalfMultiplyAdd(s: Selection, conversion: Value): boolean {
  const { code, uses } = s;
  const product = code.operand(conversion, 0);
  const widened = uses.soleUser(conversion);
  if (s.opcode(product) !== LaneOp.FMul || code.opcode(widened) !== LaneOp.HalfToFloat) return false;
  let sum = uses.soleUser(widened);
  if (code.opcode(sum) === LaneOp.FNeg) sum = uses.soleUser(sum);
  if (code.opcode(sum) !== LaneOp.FAdd || (code.flags(product) | code.flags(sum)) !== FloatRule.None) return false;
  return isHalfOperation(s, product) && isHalfOperation(s, sum);
}

/** The instruction that a conversion to a half stands for, if its operand has waited for it. */
function waitingOperation(s: Selection, conversion: Value): HalfOperation | undefined {
  const float = s.code.operand(conversion, 0);
  const operation = s.isPending(float) && isHalfOperation(s, float) ? operationOf(s, float) : undefined;
  if (operation?.mnemonic !== M.v_add_f16) return operation;
  for (const [n, { word, modifiers }] of operation.sources.entries()) {
    if (s.opcode(word) !== LaneOp.FloatToHalf || s.halves.has(word) || !feedsHalfMultiplyAdd(s, word)) continue;
    const [first, second] = (operationOf(s, s.code.operand(word, 0)) as HalfOperation).sources;
    first.modifiers ^= modifiers;
    return { mnemonic: M.v_fma_f16, sources: [first, second, operation.sources[1 - n]] };
  }
  return operation;
}

/**
 * Computes a FloatToHalf into `Selection.halves`, together with `next` if that is the same on another component.
 * `convert` emits the plain conversion.
 */
export function makeHalf(s: Selection, inst: Value, next: Value, convert: () => Operand): void {
  if (s.halves.has(inst)) return;
  const operation = s.computesHalves ? waitingOperation(s, inst) : undefined;
  const isSibling = s.code.opcode(next) === LaneOp.FloatToHalf && s.code.origin(next) === s.code.origin(inst);
  const sibling = operation && isSibling && !feedsHalfMultiplyAdd(s, next) ? waitingOperation(s, next) : undefined;
  const both = operation && sibling ? emitPacked(s, operation, sibling) : ABSENT;
  if (both !== ABSENT) {
    s.halves.set(inst, { operand: both, isHigh: false });
    s.halves.set(next, { operand: both, isHigh: true });
    return;
  }
  const operand = operation ? emitSingle(s, operation) : convert();
  s.halves.set(inst, { operand, isHigh: false });
  // Up to GFX9 all but a multiply-add clear the other half of their register.
  if (s.chip.generation < Generation.Gfx10 && operation?.mnemonic !== M.v_fma_f16) s.define(inst, operand);
}

/** A source of a 16-bit instruction that is not packed. */
export function singleSource(s: Selection, { word, bits }: HalfSource): Operand {
  if (word !== NONE) return lowHalf(s, word);
  const inline = inlineConstant16(bits);
  return inline === Reg.None ? s.constant(bits) : inline;
}

function emitSingle(s: Selection, { mnemonic, sources }: HalfOperation): Operand {
  const [a, b, c] = sources.map((source) => singleSource(s, source));
  const modifiers = sources.reduce((all, source, n) => all | (source.modifiers << n), 0);
  if (mnemonic === M.v_add_f16 && modifiers === Modifier.Neg1) return emitOnHalves(s, M.v_sub_f16, 0, a, b);
  if (mnemonic === M.v_add_f16 && modifiers === Modifier.Neg0) return emitOnHalves(s, M.v_sub_f16, 0, b, a);
  return emitOnHalves(s, mnemonic, modifiers, a, b, c);
}

/** A float's inline code would change its meaning in a copy, so one that might need a copy becomes its plain bits. */
export function emitOnHalves(
  s: Selection,
  mnemonic: M,
  modifiers: number,
  a: Operand,
  b = ABSENT,
  c = ABSENT,
): Operand {
  const keeps = c !== ABSENT || modifiers !== 0 || s.isVector(a) || s.isVector(b);
  return s.vector(mnemonic, keeps ? a : asBits(s, a), keeps ? b : asBits(s, b), c, modifiers);
}

function asBits(s: Selection, operand: Operand): Operand {
  if (operand < Reg.Half || operand >= Reg.InverseTwoPi) return operand;
  return s.constant(((operand & 1) << 15) | ((14 + ((operand - Reg.Half) >> 1)) << 10));
}

/** Returns ABSENT where the two do not pack, or where gathering their sources would cost more than it saves. */
function emitPacked(s: Selection, low: HalfOperation, high: HalfOperation): Operand {
  const mnemonic = low.mnemonic === high.mnemonic ? PACKED.get(low.mnemonic) : undefined;
  if (mnemonic === undefined || [...low.sources, ...high.sources].some(({ modifiers }) => modifiers & Modifier.Abs0))
    return ABSENT;
  const placeOf = ({ word }: HalfSource): Half | undefined => (word === NONE ? undefined : halfOf(s, word));
  const places = low.sources.map((source, n) => [placeOf(source), placeOf(high.sources[n])]);
  if (places.filter(([x, y]) => x?.operand !== y?.operand).length > 1) return ABSENT;
  let modifiers = 0;
  let mask = 0;
  const operands = places.map(([x, y], n) => {
    const [first, second] = [low.sources[n], high.sources[n]];
    modifiers |= (first.modifiers | (second.modifiers && Modifier.Abs0)) << n;
    // An inline constant would mean something else to each half, so constants come in a register.
    if (!x && !y) return s.toScalar(s.constant(first.bits | (second.bits << 16)));
    if (x?.operand !== y?.operand) return pack(s, x ?? single(s, first), y ?? single(s, second));
    mask |= ((x?.isHigh ? OpSel.High0 : 0) | (y?.isHigh ? 0 : OpSel.LowForHigh0)) << n;
    return inRegister(s, (x as Half).operand);
  });
  return emitSelecting(s, mnemonic, operands, modifiers, mask);
}

function single(s: Selection, source: HalfSource): Half {
  return { operand: singleSource(s, source), isHigh: false };
}

function inRegister(s: Selection, operand: Operand): Operand {
  return isVirtual(operand) ? operand : s.toScalar(operand);
}

function pack(s: Selection, low: Half, high: Half): Operand {
  if (low.operand === high.operand && !low.isHigh && high.isHigh) return low.operand;
  return emitSelecting(s, M.v_pack_b32_f16, [low.operand, high.operand], 0, +low.isHigh | (+high.isHigh << 1));
}

/** `low | high << 16` of two computed halves, or ABSENT if the Or is none such. */
export function selectPack(s: Selection, inst: Value): Operand {
  const { code } = s;
  for (let n = 0; n < 2 && s.computesHalves; n++) {
    const [low, shift] = [code.operand(inst, n), code.operand(inst, 1 - n)];
    if (s.opcode(shift) !== LaneOp.Shl || !s.isPending(shift) || s.bitsOf(code.operand(shift, 1)) !== 16) continue;
    const high = code.operand(shift, 0);
    if (s.opcode(low) === LaneOp.FloatToHalf && s.opcode(high) === LaneOp.FloatToHalf)
      return pack(s, halfOf(s, low), halfOf(s, high));
  }
  return ABSENT;
}

export function selectHalfToFloat(s: Selection, word: Value): Operand {
  const half = halfOf(s, word);
  const hasSdwa = hasFeature(s.chip, Feature.Sdwa);
  const source = half.isHigh && !hasSdwa ? wholeWord(s, half) : half.operand;
  // An inline constant would be read as a half.
  const result = s.vector(M.v_cvt_f32_f16, isVirtual(source) ? source : s.toVector(source));
  if (half.isHigh && hasSdwa) {
    const conversion = s.program.instructions[s.program.instructions.length - 1];
    conversion.modifiers = Modifier.Sdwa;
    conversion.imm = sdwaImmediate(SdwaSelect.Word1, 0, SdwaSelect.Dword);
  }
  return result;
}
