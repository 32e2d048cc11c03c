import { NONE, type Value } from "../../ir/code.ts";
import { FloatRule, LaneOp, Type } from "../../lane/ops.ts";
import { ABSENT, isVirtual, type Operand } from "../../machine/program.ts";
import { SIGN_BIT } from "../../semantics/bits.ts";
import { Feature, hasFeature } from "../isa/chip.ts";
import { type Instruction, Modifier, OpSel } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { DppControl, dppImmediate } from "../isa/operand-controls.ts";
import { Reg } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { hasInstruction, isFloatSource, isMix, resultType, traitsOf, Unit, unitOf } from "../isa/table.ts";
import { isLiteral } from "../machine.ts";
import { selectCombined } from "./combine.ts";
import { FloatSources } from "./float-sources.ts";
import { feedsHalfMultiplyAdd, makeHalf, selectHalfToFloat } from "./half.ts";
import { emitSelecting, halfOf, halfSourceOf, wholeWord } from "./half-sources.ts";
import type { Selection } from "./selection.ts";

/** The operations that are one instruction: the form for floats, then the one with a double on either side. */
const DIRECT = new Map<LaneOp, [M, M?]>([
  [LaneOp.FMul, [M.v_mul_f32, M.v_mul_f64]],
  [LaneOp.FFma, [M.v_fma_f32, M.v_fma_f64]],
  [LaneOp.FMin, [M.v_min_f32, M.v_min_f64]],
  [LaneOp.FMax, [M.v_max_f32, M.v_max_f64]],
  [LaneOp.FRcp, [M.v_rcp_f32, M.v_rcp_f64]],
  [LaneOp.FSqrt, [M.v_sqrt_f32]],
  [LaneOp.FRsq, [M.v_rsq_f32, M.v_rsq_f64]],
  [LaneOp.FFloor, [M.v_floor_f32, M.v_floor_f64]],
  [LaneOp.FCeil, [M.v_ceil_f32, M.v_ceil_f64]],
  [LaneOp.FTrunc, [M.v_trunc_f32, M.v_trunc_f64]],
  [LaneOp.FRoundEven, [M.v_rndne_f32, M.v_rndne_f64]],
  [LaneOp.FFract, [M.v_fract_f32, M.v_fract_f64]],
  [LaneOp.FLdexp, [M.v_ldexp_f32, M.v_ldexp_f64]],
  [LaneOp.FSignificand, [M.v_frexp_mant_f32, M.v_frexp_mant_f64]],
  [LaneOp.FExponent, [M.v_frexp_exp_i32_f32, M.v_frexp_exp_i32_f64]],
  [LaneOp.SToF, [M.v_cvt_f32_i32, M.v_cvt_f64_i32]],
  [LaneOp.UToF, [M.v_cvt_f32_u32, M.v_cvt_f64_u32]],
  [LaneOp.FToS, [M.v_cvt_i32_f32, M.v_cvt_i32_f64]],
  [LaneOp.FToU, [M.v_cvt_u32_f32, M.v_cvt_u32_f64]],
  [LaneOp.FExp2, [M.v_exp_f32]],
  [LaneOp.FLog2, [M.v_log_f32]],
  [LaneOp.FSinTurns, [M.v_sin_f32]],
  [LaneOp.FCosTurns, [M.v_cos_f32]],
  [LaneOp.PackHalves, [M.v_cvt_pkrtz_f16_f32]],
  [LaneOp.CubeFace, [M.v_cubeid_f32]],
  [LaneOp.CubeS, [M.v_cubesc_f32]],
  [LaneOp.CubeT, [M.v_cubetc_f32]],
  [LaneOp.CubeMajor, [M.v_cubema_f32]],
]);

const OUTPUT_SCALES = new Map<number, Modifier>([
  [0x40000000, Modifier.Mul2],
  [0x40800000, Modifier.Mul4],
  [0x3f000000, Modifier.Div2],
]);

/**
 * Whether a product should wait for the addition that reads it. `v_mad_f32` rounds after each step, so it gives
 * what the two would, even where the source forbids contraction. It only cannot keep denormals. The chips without it,
 * and doubles, have only the fused form.
 */
export function feedsMultiplyAdd(s: Selection, product: Value): boolean {
  const { code, uses } = s;
  let user = uses.soleUser(product);
  if (code.opcode(user) === LaneOp.FNeg) user = uses.soleUser(user);
  if (code.opcode(user) !== LaneOp.FAdd) return false;
  if (multiplyAddFor(s, product) === M.v_mad_f32) return !s.shader.floatMode.keepDenormals32;
  return (code.flags(product) | code.flags(user)) === FloatRule.None;
}

function multiplyAddFor(s: Selection, product: Value): M {
  if (s.code.type(product) === Type.Pair) return M.v_fma_f64;
  return hasInstruction(s.chip, M.v_mad_f32) ? M.v_mad_f32 : M.v_fma_f32;
}

export function selectFloat(s: Selection, inst: Value, op: LaneOp): Operand {
  const { code } = s;
  const x = code.operand(inst, 0);
  const isWide = code.type(inst) === Type.Pair || code.type(x) === Type.Pair;
  if (op === LaneOp.FNeg || op === LaneOp.FAbs) return changeSign(s, inst, op === LaneOp.FAbs);
  if (op === LaneOp.FSaturate) return saturate(s, x, isWide);
  if (op === LaneOp.FAdd) return add(s, x, code.operand(inst, 1), isWide);
  let combined = op === LaneOp.FMin || op === LaneOp.FMax ? selectCombined(s, inst) : ABSENT;
  if (op === LaneOp.FMul && !isWide) combined = scaleResult(s, inst);
  if (combined !== ABSENT) return combined;
  if (op === LaneOp.HalfToFloat) return selectHalfToFloat(s, x);
  if (op === LaneOp.FloatToHalf) return halfAsWord(s, inst);
  const conversion = code.type(inst) === Type.Pair ? M.v_cvt_f64_f32 : M.v_cvt_f32_f64;
  return direct(s, inst, (op === LaneOp.FConvert ? conversion : DIRECT.get(op)?.[+isWide]) as M);
}

function halfAsWord(s: Selection, inst: Value): Operand {
  makeHalf(s, inst, NONE, () => direct(s, inst, M.v_cvt_f16_f32));
  return wholeWord(s, halfOf(s, inst));
}

/** A FloatToHalf where it stands, before `next`. Its word is made only if something reads it whole. */
export function selectHalf(s: Selection, inst: Value, next: Value): void {
  if (!feedsHalfMultiplyAdd(s, inst)) makeHalf(s, inst, next, () => direct(s, inst, M.v_cvt_f16_f32));
}

function direct(s: Selection, inst: Value, mnemonic: M): Operand {
  const sources = new FloatSources(s);
  const first = mnemonic === M.v_mul_f32 ? firstFactor(s, inst) : 0;
  const a = directSource(s, sources, inst, mnemonic, first);
  const b = directSource(s, sources, inst, mnemonic, 1 - first);
  const c = directSource(s, sources, inst, mnemonic, 2);
  return s.vector(mnemonic, a, b, c, sources.modifiers);
}

function directSource(s: Selection, sources: FloatSources, inst: Value, mnemonic: M, index: number): Operand {
  if (index >= s.code.operandCount(inst)) return ABSENT;
  return isFloatSource(mnemonic, index) ? sources.add(s.code.operand(inst, index)) : s.source(inst, index);
}

/** Of two scalar factors the second may need a copy in a VGPR, so that should be the one that is done with sooner. */
function firstFactor(s: Selection, product: Value): number {
  const x = s.code.operand(product, 0);
  const y = s.code.operand(product, 1);
  return +(s.isScalar(x) && s.isScalar(y) && s.bitsOf(y) === undefined && s.uses.endsSooner(x, y));
}

function changeSign(s: Selection, inst: Value, clears: boolean): Operand {
  const words = s.words(s.code.operand(inst, 0));
  const top = words[words.length - 1];
  const bits = s.constant(clears ? ~SIGN_BIT : SIGN_BIT);
  words[words.length - 1] = s.isVector(top)
    ? s.vector(clears ? M.v_and_b32 : M.v_xor_b32, bits, top)
    : s.scalar(clears ? M.s_and_b32 : M.s_xor_b32, top, bits);
  return words.length === 1 ? words[0] : s.copy(s.program.fileOf(words[1]), words);
}

/** The instruction that has just made a value for its one reader, if it can take an output modifier. */
function modifiableMaker(s: Selection, x: Value): Instruction | undefined {
  const op = s.opcode(x);
  if (s.uses.soleUser(x) === NONE || op < LaneOp.FAdd || op > LaneOp.FCosTurns) return undefined;
  const maker = op === LaneOp.FNeg || op === LaneOp.FAbs ? undefined : s.recentMaker(s.operand(x));
  if (!maker || unitOf(maker.mnemonic) !== Unit.VectorAlu || resultType(maker.mnemonic) !== OperandType.Float32)
    return undefined;
  const hasLongForm = !(traitsOf(maker.mnemonic) & Trait.ShortOnly) && (s.takesLongLiterals || !isLiteral(maker.src0));
  return hasLongForm && !isMix(maker.mnemonic) && !(maker.modifiers & Modifier.AnyExtension) ? maker : undefined;
}

function saturate(s: Selection, x: Value, isWide: boolean): Operand {
  const maker = isWide ? undefined : modifiableMaker(s, x);
  if (maker) {
    maker.modifiers |= Modifier.Clamp;
    return maker.dst;
  }
  const sources = new FloatSources(s);
  const source = sources.add(x);
  return s.vector(isWide ? M.v_add_f64 : M.v_add_f32, source, Reg.Zero, ABSENT, sources.modifiers | Modifier.Clamp);
}

/** A product with 2, 4 or 0.5 as an output modifier, or ABSENT. That loses denormals and the sign of zero. */
function scaleResult(s: Selection, product: Value): Operand {
  const scale = OUTPUT_SCALES.get(s.bitsOf(s.code.operand(product, 1)) ?? 0);
  if (scale === undefined || s.code.flags(product) !== FloatRule.None || s.shader.floatMode.keepDenormals32)
    return ABSENT;
  const maker = modifiableMaker(s, s.code.operand(product, 0));
  if (!maker || maker.modifiers & (Modifier.Div2 | Modifier.Clamp)) return ABSENT;
  maker.modifiers |= scale;
  return maker.dst;
}

/** The product that `term` is, or negates, if it still waits for its addition. */
function pendingProduct(s: Selection, term: Value): Value {
  const product = s.opcode(term) === LaneOp.FNeg ? s.code.operand(term, 0) : term;
  return s.opcode(product) === LaneOp.FMul && s.isPending(product) ? product : NONE;
}

/** Whether a swizzle should wait for a sum that can read the other lane itself. The helpers must still be on there. */
export function feedsSum(s: Selection, swizzle: Value): boolean {
  const sum = s.uses.soleUser(swizzle);
  if (!hasFeature(s.chip, Feature.Dpp) || s.code.opcode(sum) !== LaneOp.FAdd) return false;
  return s.entry.realLanes === ABSENT;
}

function addNeighbour(s: Selection, swizzle: Value, addend: Value): Operand {
  const sources = new FloatSources(s);
  sources.skip(0);
  const other = s.toVector(sources.add(addend));
  const source = s.vgpr(s.code.operand(swizzle, 0));
  const dst = s.newVector();
  const sum = s.emit(M.v_add_f32, dst, source, other);
  sum.modifiers = sources.modifiers | Modifier.Dpp;
  sum.imm = dppImmediate(DppControl.Quad + s.code.immediate(swizzle));
  return dst;
}

function add(s: Selection, x: Value, y: Value, isWide: boolean): Operand {
  const first = pendingProduct(s, x);
  const second = pendingProduct(s, y);
  if (first > second) return multiplyAdd(s, first, first !== x, y);
  if (second !== NONE) return multiplyAdd(s, second, second !== y, x);
  if (s.opcode(x) === LaneOp.QuadSwizzle && s.isPending(x)) return addNeighbour(s, x, y);
  if (s.opcode(y) === LaneOp.QuadSwizzle && s.isPending(y)) return addNeighbour(s, y, x);
  const sources = new FloatSources(s);
  const a = sources.add(x);
  const b = sources.add(y);
  if (isWide) return s.vector(M.v_add_f64, a, b, ABSENT, sources.modifiers);
  if (sources.modifiers === Modifier.Neg1) return s.vector(M.v_sub_f32, a, b);
  if (sources.modifiers === Modifier.Neg0) return s.vector(M.v_sub_f32, b, a);
  return s.vector(M.v_add_f32, a, b, ABSENT, sources.modifiers);
}

/** A fused multiply-add can read halves as they are. Returns ABSENT if none of its sources is one. */
function mixedMultiplyAdd(s: Selection, values: Value[], negates: boolean): Operand {
  const halves = values.map((value) => halfSourceOf(s, value));
  if (!halves.some((half) => half?.word)) return ABSENT;
  const sources = new FloatSources(s);
  let mask = 0;
  const operands = halves.map((half, n) => {
    if (!half?.word) {
      const float = sources.add(values[n]);
      // An inline float might be read as a half here.
      return isVirtual(float) || float === Reg.Zero ? float : s.toScalar(float);
    }
    const { operand, isHigh } = halfOf(s, half.word);
    sources.skip(half.modifiers);
    mask |= (OpSel.MixHalf0 | (isHigh ? OpSel.High0 : 0)) << n;
    return isVirtual(operand) ? operand : s.toScalar(operand);
  });
  return emitSelecting(s, M.v_fma_mix_f32, operands, sources.modifiers ^ (negates ? Modifier.Neg0 : 0), mask);
}

function multiplyAdd(s: Selection, product: Value, negates: boolean, addend: Value): Operand {
  const { code } = s;
  const mayMix = s.hasWaitingHalves && hasInstruction(s.chip, M.v_fma_mix_f32);
  const mixed = mayMix
    ? mixedMultiplyAdd(s, [code.operand(product, 0), code.operand(product, 1), addend], negates)
    : ABSENT;
  if (mixed !== ABSENT) return mixed;
  const factor = s.bitsOf(code.operand(product, 1));
  const first = firstFactor(s, product);
  const sources = new FloatSources(s);
  const a = sources.add(code.operand(product, first), negates && factor === undefined);
  let b = sources.add(code.operand(product, 1 - first));
  const c = sources.add(addend);
  if (negates && factor !== undefined) b = s.constant(factor ^ SIGN_BIT);
  const { modifiers } = sources;
  const mnemonic = multiplyAddFor(s, product);
  if (mnemonic !== M.v_mad_f32 || isLiteral(a) || (!isLiteral(b) && !isLiteral(c)))
    return s.vector(mnemonic, a, b, c, modifiers);
  if (modifiers === Modifier.Neg2) return s.vector(M.v_sub_f32, s.vector(M.v_mul_f32, a, b), c);
  if (modifiers !== 0) return s.vector(M.v_mad_f32, a, b, c, modifiers);
  // The two forms with a literal have no room for another scalar, and need a VGPR as their last source.
  const dst = s.newVector();
  if (!isLiteral(c)) s.emit(M.v_madmk_f32, dst, s.offBus(a), b, s.toVector(c));
  else if (s.isVector(b)) s.emit(M.v_madak_f32, dst, s.offBus(a), b, c);
  else s.emit(M.v_madak_f32, dst, s.offBus(b), s.toVector(a), c);
  return dst;
}
