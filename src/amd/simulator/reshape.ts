// Vector instructions that work on parts of registers or on other lanes: DPP, SDWA, `op_sel`, 16-bit results and packed
// math. Each runs as a plain instruction on temporary registers, which this file fills and empties.
import { floatBits, halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { extractSigned, extractUnsigned, selectBits } from "../../semantics/integer.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { Format, readField, SDWA } from "../isa/formats.ts";
import { ABS_SHIFT, Instruction, Modifier, OpSel } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { SdwaSelect, SdwaUnused } from "../isa/operand-controls.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { formatOf, is16Bit, isMix, resultType, sourceCount, traitsOf } from "../isa/table.ts";
import { gatherDppSource } from "./cross-lane.ts";
import { sourceLanes, unwrittenLanes } from "./operands.ts";
import { type Action, type MarkAware, Step } from "./step.ts";
import { vectorAction } from "./vector.ts";
import { TEMPORARY, type Wave } from "./wave.ts";

const SOURCES = ["src0", "src1", "src2"] as const;
const RESULT = TEMPORARY + 3;

type Convert = (word: number) => number;
type Merge = (result: number, old: number) => number;

/** How one plain instruction's operands relate to the real ones. Where a function is absent, they are the same. */
interface Plan {
  plain: Instruction;
  converts: (Convert | undefined)[];
  merge?: Merge;
  /** Whether some of the old result stays. */
  isPartial?: boolean;
}

const lowHalf: Convert = (word) => word & 0xffff;
const highHalf: Convert = (word) => word >>> 16;
const intoLow: Merge = (result, old) => selectBits(0xffff, result, old);
const intoHigh: Merge = (result, old) => selectBits(0xffff, old, result << 16);

function fieldOf(select: SdwaSelect): [offset: number, width: number] {
  return select < SdwaSelect.Word0 ? [8 * select, 8] : [16 * (select - SdwaSelect.Word0), 16];
}

export function vectorAluAction(chip: Chip, inst: Instruction): Action | MarkAware | undefined {
  const { mnemonic, modifiers, mask } = inst;
  const name = M[mnemonic];
  if (isMix(mnemonic)) return plannedAction(chip, inst, [planMix(inst)]);
  if (name.startsWith("v_pk_")) return plannedAction(chip, inst, [planPacked(inst, false), planPacked(inst, true)]);
  const isPlain =
    !(modifiers & Modifier.AnyExtension) && !is16Bit(resultType(mnemonic)) && (mask === 0 || name.includes("permlane"));
  if (isPlain) return vectorAction(chip, inst);
  if (formatOf(mnemonic) === Format.VOP3P && mask !== 0) return undefined;
  return plannedAction(chip, inst, [modifiers & Modifier.Sdwa ? planSdwa(inst) : planHalves(chip, inst)]);
}

function plainCopy(inst: Instruction, fields: Partial<Instruction> = {}): Instruction {
  return Object.assign(
    new Instruction(),
    inst,
    { mask: 0, modifiers: inst.modifiers & ~Modifier.AnyExtension },
    fields,
  );
}

/** Before GFX10 most 16-bit results clear the other half. */
function keepsHighHalf(chip: Chip, mnemonic: M): boolean {
  if (chip.generation !== Generation.Gfx9) return chip.generation > Generation.Gfx9;
  return formatOf(mnemonic) === Format.VOP3 ? !M[mnemonic].includes("legacy") : /^v_ma(c|d.k)_/.test(M[mnemonic]);
}

function planHalves(chip: Chip, inst: Instruction): Plan {
  const { mnemonic, mask } = inst;
  const converts = [0, 1, 2].map((index) => (mask & (OpSel.High0 << index) ? highHalf : undefined));
  if (!is16Bit(resultType(mnemonic)) || !keepsHighHalf(chip, mnemonic)) return { plain: plainCopy(inst), converts };
  if (mask & OpSel.HighResult) converts.push(highHalf);
  return { plain: plainCopy(inst), converts, merge: mask & OpSel.HighResult ? intoHigh : intoLow, isPartial: true };
}

function planSdwa(inst: Instruction): Plan {
  const converts = [0, 1].slice(0, sourceCount(inst.mnemonic)).map((index): Convert | undefined => {
    const select = readField(SDWA.select[index], inst.imm);
    const [offset, width] = fieldOf(select);
    const extract = readField(SDWA.signExtend[index], inst.imm) ? extractSigned : extractUnsigned;
    return select === SdwaSelect.Dword ? undefined : (word) => extract(word, offset, width);
  });
  const select = readField(SDWA.dstSelect, inst.imm);
  if (resultType(inst.mnemonic) === OperandType.LaneMask || select === SdwaSelect.Dword)
    return { plain: plainCopy(inst), converts };
  const [offset, width] = fieldOf(select);
  const unused = readField(SDWA.dstUnused, inst.imm);
  const isPartial = unused === SdwaUnused.Preserve;
  const merge: Merge = (result, old) =>
    unused === SdwaUnused.SignExtend
      ? extractSigned(result, 0, width) << offset
      : selectBits(~(-1 << width) << offset, result << offset, isPartial ? old : 0);
  return { plain: plainCopy(inst), converts, merge, isPartial };
}

function planPacked(inst: Instruction, isHigh: boolean): Plan {
  const { mask, modifiers } = inst;
  const name = M[inst.mnemonic].replace("_pk_", "_").replace(/(add|sub)_(?=[iu])/, "$1_nc_");
  const negations = (isHigh ? modifiers >> ABS_SHIFT : modifiers) & 7;
  const takesHigh = isHigh ? ~mask >> 4 : mask;
  return {
    plain: plainCopy(inst, {
      mnemonic: M[name as keyof typeof M],
      modifiers: negations | (modifiers & Modifier.Clamp),
    }),
    converts: [
      ...[0, 1, 2].map((index) => ((takesHigh >> index) & 1 ? highHalf : lowHalf)),
      isHigh ? highHalf : lowHalf,
    ],
    merge: isHigh ? intoHigh : intoLow,
  };
}

function planMix(inst: Instruction): Plan {
  const name = M[inst.mnemonic];
  const converts = [0, 1, 2].map((index): Convert => {
    if (!(inst.mask & (OpSel.MixHalf0 << index))) return (word) => word;
    const half = inst.mask & (OpSel.High0 << index) ? highHalf : lowHalf;
    return (word) => floatBits(toHalf(half(word)));
  });
  const plain = plainCopy(inst, { mnemonic: name.startsWith("v_mad") ? M.v_mad_f32 : M.v_fma_f32 });
  if (name.endsWith("f32")) return { plain, converts };
  const into = name.includes("mixhi") ? intoHigh : intoLow;
  return { plain, converts, merge: (result, old) => into(halfBits(toFloat(result)), old), isPartial: true };
}

function plannedAction(chip: Chip, inst: Instruction, plans: Plan[]): MarkAware | undefined {
  const isDpp = (inst.modifiers & (Modifier.Dpp | Modifier.Dpp8)) !== 0;
  const steps: Step[] = [];
  for (const [n, { plain, converts, merge }] of plans.entries()) {
    for (let index = Math.min(sourceCount(inst.mnemonic), 3) - 1; index >= 0; index--) {
      if (converts[index] || (isDpp && index === 0)) plain[SOURCES[index]] = TEMPORARY + index;
    }
    if (merge) plain.dst = RESULT + n;
    const action = vectorAction(chip, plain);
    if (!action) return undefined;
    steps.push(new Step(chip, plain, 0, 0, action));
  }
  const markAware: Action = (wave, step) => {
    const low = wave.exec(0);
    const high = wave.exec(1);
    if (isDpp) gatherDppSource(wave, inst);
    for (let n = 0; n < plans.length; n++) {
      fillTemporaries(wave, step, plans[n], steps[n], isDpp);
      steps[n].run(wave);
    }
    for (let n = 0; n < plans.length; n++) mergeResult(wave, inst.dst, plans[n]);
    if (isDpp && !(step.traits & Trait.WritesExec)) wave.setExec(low, high);
  };
  return { markAware };
}

function fillTemporaries(wave: Wave, step: Step, { plain, converts }: Plan, inner: Step, isDpp: boolean): void {
  const { lanes, laneCount } = wave;
  const fill = (
    to: number,
    from: Int32Array,
    convert: Convert | undefined,
    real: number,
    marks: (half: number) => number,
  ): void => {
    const row = wave.row(to);
    for (let i = 0; i < laneCount; i++) row[lanes[i]] = convert ? convert(from[lanes[i]]) : from[lanes[i]];
    for (let half = 0; half < 2; half++) {
      if (!inner.isMarkAware) wave.checkLanes(real, half, marks(half));
      wave.markLanes(to, half, -1, marks(half));
    }
  };
  for (let index = 0; index < 3; index++) {
    const to = plain.source(index);
    const real = step.inst.source(index);
    if (isDpp && index === 0) fill(to, wave.row(to), converts[0], real, (half) => wave.unwrittenLanesOf(to, half));
    else if (to >= TEMPORARY)
      fill(to, sourceLanes(wave, step, index), converts[index], real, (half) =>
        unwrittenLanes(wave, step, index, half),
      );
  }
  const { dst } = step.inst;
  if (plain.dst >= TEMPORARY && traitsOf(plain.mnemonic) & Trait.ReadsResult) {
    fill(plain.dst, wave.row(dst), converts[3], dst, (half) => wave.unwrittenLanesOf(dst, half));
  }
}

/** A register counts as written once any part of it is. */
function mergeResult(wave: Wave, dst: number, { plain, merge, isPartial }: Plan): void {
  if (!merge) return;
  const { lanes, laneCount } = wave;
  const results = wave.row(plain.dst);
  const row = wave.row(dst);
  for (let i = 0; i < laneCount; i++) row[lanes[i]] = merge(results[lanes[i]], row[lanes[i]]);
  for (let half = 0; half < 2; half++) {
    const unwritten = wave.unwrittenLanesOf(plain.dst, half) & (isPartial ? wave.unwrittenLanesOf(dst, half) : -1);
    wave.markLanes(dst, half, wave.exec(half), unwritten);
  }
}
