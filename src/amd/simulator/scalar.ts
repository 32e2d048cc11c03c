// The scalar ALU and program control.
import { addressHigh, joinAddress } from "../../job/memory.ts";
import { highWord, joinWords, lowWord } from "../../semantics/bits.ts";
import {
  countBits,
  leadingZeros,
  maxUnsigned,
  minUnsigned,
  mulHighSigned,
  mulHighUnsigned,
  reverseBits,
  selectBits,
  trailingZeros,
} from "../../semantics/integer.ts";
import { Generation } from "../isa/chip.ts";
import { FLAT_SCRATCH_REGISTER, Format, Message } from "../isa/formats.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, resultSize, sourceCount, traitsOf } from "../isa/table.ts";
import { MODE_REGISTER, setMode } from "./mode.ts";
import type { Action, MarkAware, Step } from "./step.ts";
import { Status, type Wave } from "./wave.ts";

type WordOperation = (a: number, b: number, scc: number) => number;
type Condition = (exact: number, a: number, b: number) => boolean;

const carries: Condition = (exact) => exact !== exact >>> 0;
const overflows: Condition = (exact) => exact !== (exact | 0);
const shiftAndAdd =
  (count: number): WordOperation =>
  (a, b) =>
    (a >>> 0) * (1 << count) + (b >>> 0);
const isNonZero: Condition = (exact) => (exact | 0) !== 0;

/** Each gives its result before wrapping to 32 bits, and then what SCC says of it; by default, that it is not zero. */
const WORD_OPERATIONS: Partial<Record<M, [WordOperation, Condition?]>> = {
  [M.s_add_u32]: [(a, b) => (a >>> 0) + (b >>> 0), carries],
  [M.s_sub_u32]: [(a, b) => (a >>> 0) - (b >>> 0), carries],
  [M.s_addc_u32]: [(a, b, scc) => (a >>> 0) + (b >>> 0) + scc, carries],
  [M.s_subb_u32]: [(a, b, scc) => (a >>> 0) - (b >>> 0) - scc, carries],
  [M.s_add_i32]: [(a, b) => a + b, overflows],
  [M.s_addk_i32]: [(a, b) => a + b, overflows],
  [M.s_sub_i32]: [(a, b) => a - b, overflows],
  [M.s_min_i32]: [(a, b) => Math.min(a, b), (_, a, b) => a < b],
  [M.s_min_u32]: [minUnsigned, (_, a, b) => a >>> 0 < b >>> 0],
  [M.s_max_i32]: [(a, b) => Math.max(a, b), (_, a, b) => a > b],
  [M.s_max_u32]: [maxUnsigned, (_, a, b) => a >>> 0 > b >>> 0],
  [M.s_mul_i32]: [Math.imul],
  [M.s_mulk_i32]: [Math.imul],
  [M.s_movk_i32]: [(_, b) => b],
  [M.s_lshl_b32]: [(a, b) => a << b],
  [M.s_lshr_b32]: [(a, b) => a >>> b],
  [M.s_ashr_i32]: [(a, b) => a >> b],
  [M.s_bfm_b32]: [(a, b) => ~(-1 << a) << b],
  [M.s_absdiff_i32]: [(a, b) => Math.abs((a - b) | 0)],
  [M.s_abs_i32]: [Math.abs],
  [M.s_brev_b32]: [reverseBits],
  [M.s_sext_i32_i8]: [(a) => (a << 24) >> 24],
  [M.s_sext_i32_i16]: [(a) => (a << 16) >> 16],
  [M.s_bcnt0_i32_b32]: [(a) => countBits(~a)],
  [M.s_bcnt1_i32_b32]: [countBits],
  [M.s_ff0_i32_b32]: [(a) => trailingZeros(~a)],
  [M.s_ff1_i32_b32]: [trailingZeros],
  [M.s_flbit_i32_b32]: [leadingZeros],
  [M.s_flbit_i32]: [(a) => leadingZeros(a ^ (a >> 31))],
  [M.s_bitset0_b32]: [(old, bit) => old & ~(1 << bit)],
  [M.s_bitset1_b32]: [(old, bit) => old | (1 << bit)],
  [M.s_bitcmp0_b32]: [(a, b) => ~(a >> b) & 1],
  [M.s_bitcmp1_b32]: [(a, b) => (a >> b) & 1],
  [M.s_quadmask_b32]: [quadMask],
  [M.s_mul_hi_u32]: [mulHighUnsigned],
  [M.s_mul_hi_i32]: [mulHighSigned],
  [M.s_lshl1_add_u32]: [shiftAndAdd(1), carries],
  [M.s_lshl2_add_u32]: [shiftAndAdd(2), carries],
  [M.s_lshl3_add_u32]: [shiftAndAdd(3), carries],
  [M.s_lshl4_add_u32]: [shiftAndAdd(4), carries],
  [M.s_pack_ll_b32_b16]: [(a, b) => (a & 0xffff) | (b << 16)],
  [M.s_pack_lh_b32_b16]: [(a, b) => selectBits(0xffff, a, b)],
  [M.s_pack_hl_b32_b16]: [(a, b) => (a >>> 16) | (b << 16)],
  [M.s_pack_hh_b32_b16]: [(a, b) => selectBits(0xffff, a >>> 16, b)],
};

/** Sources come zero-extended. SCC tells whether the result is not zero. */
const WIDE_OPERATIONS: Partial<Record<M, (a: bigint, b: bigint) => bigint | number>> = {
  [M.s_lshl_b64]: (a, b) => a << (b & 63n),
  [M.s_lshr_b64]: (a, b) => a >> (b & 63n),
  [M.s_ashr_i64]: (a, b) => BigInt.asIntN(64, a) >> (b & 63n),
  [M.s_bfm_b64]: (a, b) => ~(-1n << (a & 63n)) << (b & 63n),
  [M.s_bfe_u32]: (a, b) => BigInt.asUintN(fieldWidth(b), a >> (b & 31n)),
  [M.s_bfe_i32]: (a, b) => BigInt.asIntN(fieldWidth(b), BigInt.asIntN(32, a) >> (b & 31n)),
  [M.s_bfe_u64]: (a, b) => BigInt.asUintN(fieldWidth(b), a >> (b & 63n)),
  [M.s_bfe_i64]: (a, b) => BigInt.asIntN(fieldWidth(b), BigInt.asIntN(64, a) >> (b & 63n)),
  [M.s_brev_b64]: (a) => joinWords(reverseBits(highWord(a)), reverseBits(lowWord(a))),
  [M.s_bcnt0_i32_b64]: (a) => countBits(lowWord(~a)) + countBits(highWord(~a)),
  [M.s_bcnt1_i32_b64]: (a) => countBits(lowWord(a)) + countBits(highWord(a)),
  [M.s_ff0_i32_b64]: (a) => trailingZeros64(~a),
  [M.s_ff1_i32_b64]: trailingZeros64,
  [M.s_flbit_i32_b64]: leadingZeros64,
  [M.s_flbit_i32_i64]: (a) => leadingZeros64(highWord(a) < 0 ? ~a : a),
  [M.s_bitset0_b64]: (old, bit) => old & ~(1n << (bit & 63n)),
  [M.s_bitset1_b64]: (old, bit) => old | (1n << (bit & 63n)),
  [M.s_bitcmp0_b64]: (a, b) => ~(a >> (b & 63n)) & 1n,
  [M.s_bitcmp1_b64]: (a, b) => (a >> (b & 63n)) & 1n,
  [M.s_cmp_eq_u64]: (a, b) => +(a === b),
  [M.s_cmp_lg_u64]: (a, b) => +(a !== b),
  // Binary digits that are read in base 4 land on the even bits.
  [M.s_bitreplicate_b64_b32]: (a) => 3n * [...a.toString(2)].reduce((spread, bit) => 4n * spread + BigInt(bit), 0n),
  [M.s_quadmask_b64]: (a) => quadMask(lowWord(a)) | (quadMask(highWord(a)) << 8),
};

/** By the second part of the mnemonic. They serve both widths, and the `saveexec` forms. */
const BITWISE_OPERATIONS: Record<string, (a: number, b: number) => number> = {
  mov: (a) => a,
  not: (a) => ~a,
  wqm: (a) => Math.imul(quadBits(a), 15),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  andn2: (a, b) => a & ~b,
  orn2: (a, b) => a | ~b,
  andn1: (a, b) => ~a & b,
  orn1: (a, b) => ~a | b,
  nand: (a, b) => ~(a & b),
  nor: (a, b) => ~(a | b),
  xnor: (a, b) => ~(a ^ b),
};

/** Bits for less, equal and greater. */
const COMPARISONS: Record<string, number> = { lt: 1, eq: 2, le: 3, gt: 4, lg: 5, ge: 6 };

const BRANCH_CONDITIONS: Partial<Record<M, (wave: Wave) => boolean>> = {
  [M.s_branch]: () => true,
  [M.s_cbranch_scc0]: (wave) => wave.scalars[Reg.Scc] === 0,
  [M.s_cbranch_scc1]: (wave) => wave.scalars[Reg.Scc] !== 0,
  [M.s_cbranch_vccz]: (wave) => wave.isZeroMask(Reg.Vcc),
  [M.s_cbranch_vccnz]: (wave) => !wave.isZeroMask(Reg.Vcc),
  [M.s_cbranch_execz]: (wave) => wave.laneCount === 0,
  [M.s_cbranch_execnz]: (wave) => wave.laneCount !== 0,
};

/** The lowest bit of each quad that has any set. */
function quadBits(mask: number): number {
  return (mask | (mask >>> 1) | (mask >>> 2) | (mask >>> 3)) & 0x11111111;
}

function quadMask(mask: number): number {
  let packed = 0;
  for (let quad = 0; quad < 8; quad++) packed |= ((quadBits(mask) >>> (4 * quad)) & 1) << quad;
  return packed;
}

function fieldWidth(operand: bigint): number {
  return (lowWord(operand) >> 16) & 127;
}

function trailingZeros64(a: bigint): number {
  if (lowWord(a) !== 0 || highWord(a) === 0) return trailingZeros(lowWord(a));
  return 32 + trailingZeros(highWord(a));
}

function leadingZeros64(a: bigint): number {
  if (highWord(a) !== 0 || lowWord(a) === 0) return leadingZeros(highWord(a));
  return 32 + leadingZeros(lowWord(a));
}

export function scalarAction(inst: Instruction): Action | MarkAware | undefined {
  const { mnemonic } = inst;
  const [, stem, relation, type] = M[mnemonic].split("_");
  const word = WORD_OPERATIONS[mnemonic];
  if (word) return wordAction(inst, word[0], word[1] ?? isNonZero);
  const wide = WIDE_OPERATIONS[mnemonic];
  if (wide) return wideAction(inst, wide);
  if (stem in BITWISE_OPERATIONS) return { markAware: bitwiseAction(inst, BITWISE_OPERATIONS[stem]) };
  if (stem === "cmp" || stem === "cmpk") {
    const flip = type === "u32" ? 1 << 31 : 0;
    const passing = COMPARISONS[relation];
    return wordAction(inst, (a, b) => passing & ((a ^ flip) < (b ^ flip) ? 1 : a === b ? 2 : 4), isNonZero);
  }
  if (stem === "cselect" || stem === "cmov" || stem === "cmovk") return { markAware: select };
  if (stem === "movrels" || stem === "movreld") return { markAware: moveRelative };
  return controlAction(mnemonic);
}

function wordAction(inst: Instruction, operation: WordOperation, condition: Condition): Action {
  const traits = traitsOf(inst.mnemonic);
  const hasImmediate = formatOf(inst.mnemonic) === Format.SOPK;
  const readsResult = (traits & Trait.ReadsResult) !== 0;
  return (wave, step) => {
    const a = readsResult ? wave.scalars[inst.dst] : wave.scalarSource(step, 0);
    const b = hasImmediate ? inst.imm : wave.scalarSource(step, readsResult ? 0 : 1);
    const exact = operation(a, b, wave.scalars[Reg.Scc]);
    if (inst.dst !== Reg.None) wave.setScalar(inst.dst, exact);
    if (traits & Trait.WritesScc) wave.setScalar(Reg.Scc, +condition(exact, a, b));
  };
}

function wideSource(wave: Wave, step: Step, index: number): bigint {
  const high = step.inst.sourceWords(index) === 2 ? wave.scalarSource(step, index, 1) : 0;
  return joinWords(wave.scalarSource(step, index), high);
}

function wideAction(inst: Instruction, operation: (a: bigint, b: bigint) => bigint | number): Action {
  const { dst } = inst;
  const readsResult = (traitsOf(inst.mnemonic) & Trait.ReadsResult) !== 0;
  const size = resultSize(inst.mnemonic);
  return (wave, step) => {
    const a = readsResult ? joinWords(wave.scalars[dst], wave.scalars[dst + 1]) : wideSource(wave, step, 0);
    const result = BigInt.asUintN(
      size === 2 ? 64 : 32,
      BigInt(operation(a, wideSource(wave, step, readsResult ? 0 : 1))),
    );
    if (size > 0) wave.setScalar(dst, lowWord(result));
    if (size > 1) wave.setScalar(dst + 1, highWord(result));
    if (step.traits & Trait.WritesScc) wave.setScalar(Reg.Scc, +(result !== 0n));
  };
}

/** A bit of the result counts as unwritten only if an unwritten bit of a source could change it. */
function bitwiseAction(inst: Instruction, operation: (a: number, b: number) => number): Action {
  const size = resultSize(inst.mnemonic);
  const savesExec = (traitsOf(inst.mnemonic) & Trait.WritesExec) !== 0;
  const savesResult = M[inst.mnemonic].includes("wrexec");
  const addsHelpers = M[inst.mnemonic].includes("wqm");
  const isBinary = sourceCount(inst.mnemonic) === 2;
  return (wave, step) => {
    let knownSet = 0;
    let anyUnwritten = 0;
    for (let word = 0; word < size; word++) {
      const a = wave.scalarSource(step, 0, word);
      const b = savesExec ? wave.exec(word) : wave.scalarSource(step, 1, word);
      const openA = wave.unwrittenSourceBits(step, 0, word);
      const openB = isBinary ? wave.unwrittenSourceBits(step, 1, word) : 0;
      const result = operation(a, b);
      let unwritten = 0;
      for (let guess = 0; guess < 4 && (openA | openB) !== 0; guess++) {
        unwritten |= result ^ operation(selectBits(openA, -(guess & 1), a), selectBits(openB, -(guess >> 1), b));
      }
      if (savesExec) wave.setScalar(inst.dst + word, savesResult ? result : b);
      wave.setScalar((savesExec ? Reg.Exec : inst.dst) + word, result, unwritten);
      if (addsHelpers) wave.helpers[word] |= result & ~a;
      knownSet |= result & ~unwritten;
      anyUnwritten |= unwritten;
    }
    if (step.traits & Trait.WritesScc) wave.setScalar(Reg.Scc, +(knownSet !== 0), knownSet !== 0 ? 0 : anyUnwritten);
  };
}

function select(wave: Wave, step: Step): void {
  const { inst } = step;
  wave.checkWritten(Reg.Scc);
  const index = wave.scalars[Reg.Scc] ? 0 : 1;
  if (index === 1 && step.traits & Trait.ReadsResult) return;
  if (inst.mnemonic === M.s_cmovk_i32) wave.setScalar(inst.dst, inst.imm);
  else {
    for (let word = 0; word < step.writes.length; word++) {
      wave.setScalar(
        inst.dst + word,
        wave.scalarSource(step, index, word),
        wave.unwrittenSourceBits(step, index, word),
      );
    }
  }
}

function moveRelative(wave: Wave, step: Step): void {
  const { inst } = step;
  wave.checkWritten(Reg.M0);
  const shiftsSource = inst.mnemonic === M.s_movrels_b32 || inst.mnemonic === M.s_movrels_b64;
  for (let word = 0; word < step.writes.length; word++) {
    const moved = (shiftsSource ? inst.src0 : inst.dst) + (wave.scalars[Reg.M0] >>> 0) + word;
    if (moved >= wave.around.chip.sgprs) wave.stop("register-count", "indexes past the last SGPR");
    wave.checkLateAccess(step, moved, !shiftsSource);
    if (shiftsSource) wave.setScalar(inst.dst + word, wave.scalars[moved], wave.unwrittenBits[moved]);
    else wave.setScalar(moved, wave.scalarSource(step, 0, word), wave.unwrittenSourceBits(step, 0, word));
  }
}

function controlAction(mnemonic: M): Action | MarkAware | undefined {
  const isTaken = BRANCH_CONDITIONS[mnemonic];
  if (isTaken) {
    return (wave, step) => {
      if (isTaken(wave)) wave.pc += step.inst.imm;
    };
  }
  switch (mnemonic) {
    case M.s_nop:
    case M.s_sleep:
    case M.s_setprio:
    case M.s_clause:
    case M.s_inst_prefetch:
    case M.s_delay_alu:
    case M.s_waitcnt_depctr:
      return () => {};
    case M.s_waitcnt:
      return (wave, step) => wave.counters.wait(step.inst.imm);
    case M.s_waitcnt_vscnt:
      return (wave, step) => wave.counters.waitForStores(wave.scalarSource(step, 0) + step.inst.imm);
    case M.s_round_mode:
      return (wave, step) => setMode(wave, selectBits(0x0f, step.inst.imm, wave.mode));
    case M.s_denorm_mode:
      return (wave, step) => setMode(wave, selectBits(0xf0, step.inst.imm << 4, wave.mode));
    case M.s_sendmsg:
      return { markAware: sendMessage };
    case M.s_barrier:
    case M.s_endpgm:
      return (wave) => {
        wave.status = mnemonic === M.s_barrier ? Status.AtBarrier : Status.Ended;
      };
    case M.s_getpc_b64:
    case M.s_setpc_b64:
    case M.s_swappc_b64:
      return exchangeProgramCounter;
    case M.s_getreg_b32:
    case M.s_setreg_b32:
    case M.s_setreg_imm32_b32:
      return accessHardwareRegister;
    default:
      return undefined;
  }
}

function exchangeProgramCounter(wave: Wave, step: Step): void {
  const { inst } = step;
  const { codeAddress } = wave.around;
  if (inst.src0 !== Reg.None) {
    wave.pc = (joinAddress(wave.scalarSource(step, 0), wave.scalarSource(step, 0, 1)) - codeAddress) / 4;
  }
  if (inst.dst === Reg.None) return;
  wave.setScalar(inst.dst, codeAddress + 4 * step.next);
  wave.setScalar(inst.dst + 1, addressHigh(codeAddress + 4 * step.next));
}

function sendMessage(wave: Wave, { inst }: Step): void {
  if (inst.imm === Message.AllocateExports && wave.units?.allocateExports) wave.units.allocateExports(wave);
  else if (inst.imm !== Message.ReleaseVgprs || wave.around.chip.generation !== Generation.Gfx11) {
    wave.stop("unsupported", "sends a message that has no meaning here");
  }
}

function accessHardwareRegister(wave: Wave, step: Step): void {
  const { dst, imm } = step.inst;
  if ((imm & ~1) === FLAT_SCRATCH_REGISTER && dst === Reg.None && wave.around.chip.generation === Generation.Gfx10) {
    wave.setScalar(wave.flatScratch + (imm & 1), wave.scalarSource(step, 0));
    return;
  }
  if ((imm & 63) !== MODE_REGISTER) wave.stop("unsupported", "uses a hardware register other than MODE");
  const offset = (imm >> 6) & 31;
  const field = (-1 >>> (31 - (imm >> 11))) << offset;
  if (dst !== Reg.None) wave.setScalar(dst, (wave.mode & field) >>> offset);
  else setMode(wave, selectBits(field, wave.scalarSource(step, 0) << offset, wave.mode));
}
