// Instructions that look at other lanes.
import { floatBits, halfBits } from "../../semantics/bits.ts";
import { type Instruction, isHalfType, Modifier, Option, Shuffle, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { floatIn, nearestFloat } from "./numbers.ts";
import type { Action } from "./step.ts";
import type { Wave } from "./wave.ts";

const hasHalfSources = ({ modifiers }: Instruction): boolean => (modifiers & Modifier.Half) !== 0;

function permute(wave: Wave, inst: Instruction, isHalf: boolean, from: (lane: number) => number): void {
  const source = wave.read(inst.src0, isHalf);
  const result = wave.spare();
  for (const lane of wave.active.list) result[lane] = source[from(lane) & (source.length - 1)];
  wave.write(inst.dst, isHalfType(inst.type), result);
}

function quadSwap(distance: number): Action {
  return (wave, inst) => permute(wave, inst, hasHalfSources(inst), (lane) => lane ^ distance);
}

/** `axis` is 1 for x and 2 for y. A coarse derivative is that of the quad's first lane. */
function derivative(axis: number, isFine: boolean): Action {
  return (wave, inst) => {
    // A fine one takes two instructions, and only the second, with `.p`, completes it.
    if (isFine && !(inst.options & Option.Projective)) return;
    const isHalf = hasHalfSources(inst);
    for (let channel = 0; channel < 4; channel++) {
      if (!((inst.count >> channel) & 1)) continue;
      const source = wave.read(inst.src0 + channel, isHalf);
      const result = wave.spare();
      for (const lane of wave.active.list) {
        const origin = lane & ~(isFine ? axis : 3);
        const slope = nearestFloat(floatIn(source[origin + axis], isHalf) - floatIn(source[origin], isHalf), false);
        result[lane] = inst.type === Type.F16 ? halfBits(slope) : floatBits(slope);
      }
      wave.write(inst.dst, isHalfType(inst.type), result, channel);
    }
  };
}

function identity(valueAt: (wave: Wave, lane: number) => number): Action {
  return (wave, { dst }) =>
    wave.write(
      dst,
      false,
      wave.spare().map((_, lane) => valueAt(wave, lane)),
    );
}

export const CROSS_LANE_ACTIONS: Partial<Record<M, Action>> = {
  [M.dsx]: derivative(1, false),
  [M.dsy]: derivative(2, false),
  [M.dsxpp_1]: derivative(1, true),
  [M.dsypp_1]: derivative(2, true),
  [M.quad_shuffle_horiz]: quadSwap(1),
  [M.quad_shuffle_vert]: quadSwap(2),
  [M.quad_shuffle_diag]: quadSwap(3),
  [M.quad_shuffle_brcst](wave, inst) {
    const index = wave.read(inst.src1, hasHalfSources(inst));
    permute(wave, inst, hasHalfSources(inst), (lane) => (lane & ~3) | (index[lane] & 3));
  },
  /** The upper half of each cluster takes the value of the last active lane in its lower half, if there is one. */
  [M.brcst_active](wave, inst) {
    const half = 1 << inst.mode;
    const source = wave.read(inst.src0, hasHalfSources(inst));
    const result = wave.spare();
    let giver = -1;
    const takers = wave.active.where((lane) => {
      if (!(lane & half)) giver = lane;
      result[lane] = source[giver];
      return (lane & half) !== 0 && giver >= 0 && (giver ^ lane) < 2 * half;
    });
    wave.write(inst.dst, isHalfType(inst.type), result, 0, 0, takers);
  },
  [M.shfl](wave, inst) {
    const distance = wave.uniform(wave.operand(inst.src1));
    const added = inst.mode === Shuffle.Up || inst.mode === Shuffle.RotateUp ? -distance : distance;
    permute(wave, inst, isHalfType(inst.type), (lane) => (inst.mode === Shuffle.Xor ? lane ^ distance : lane + added));
  },
  [M.getfiberid]: identity((_, lane) => lane),
  [M.getwid]: identity((wave) => wave.index),
};
