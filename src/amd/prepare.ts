// The Lane IR passes that need to know the machine: divergence, wide loads and the order within blocks.

import { type Code, NONE, type Value } from "../ir/code.ts";
import { markConstantLoads } from "../lane/constant-loads.ts";
import { Divergence, Spread } from "../lane/divergence.ts";
import { bypassEmptyArms } from "../lane/empty-arms.ts";
import { hoistInputs } from "../lane/hoist-inputs.ts";
import { hoistLoads } from "../lane/hoist-loads.ts";
import { Access, DescriptorKind, LaneOp, Space, spaceOf } from "../lane/ops.ts";
import { firstControlWithoutHelpers } from "../lane/quads.ts";
import type { LaneShader } from "../lane/shader.ts";
import { sinkToUses } from "../lane/sink.ts";
import { type LoadLimits, widenLoads } from "../lane/widen-loads.ts";
import { widenStores } from "../lane/widen-stores.ts";
import { delayPosition } from "./delay-position.ts";
import type { Arguments } from "./interface/arguments.ts";
import { type Chip, Generation } from "./isa/chip.ts";
import { spreadRule } from "./select/spread.ts";

/** By generation: what a loop's invariant loads may hold. On GFX6 SGPRs soon cost waves. */
const HOISTED_SGPRS = [12, 24, 32, 32];
/** The VGPRs that attributes or varyings may hold from the start, if they are first read after a branch. */
const HOISTED_INPUTS = 8;

export function prepare(chip: Chip, shader: LaneShader, args: Arguments): Divergence {
  markConstantLoads(shader);
  bypassEmptyArms(shader);
  // Before GFX11, interpolation has no latency to hide.
  if (shader.stage === "vertex" || (shader.stage === "fragment" && chip.generation === Generation.Gfx11))
    hoistInputs(shader, HOISTED_INPUTS);
  const divergence = new Divergence(shader, spreadRule(shader.code, chip), firstControlWithoutHelpers(shader));
  const isByValue = (load: Value): boolean => {
    const { code } = shader;
    const isFixedPush = spaceOf(code.flags(load)) === Space.Push && code.operand(load, 1) === NONE;
    return isFixedPush && args.find("pushConstantWord", code.immediate(load) >> 2) >= 0;
  };
  const sgprsOf = (inst: Value): number => scalarWords(shader.code, inst, isByValue);
  hoistLoads(shader, divergence, sgprsOf, HOISTED_SGPRS[chip.generation]);
  widenStores(shader, divergence, (store) => (spaceOf(shader.code.flags(store)) === Space.Shared ? 2 : 4));
  sinkToUses(shader);
  widenLoads(shader, divergence, loadLimits(chip, shader, divergence, isByValue));
  if (args.isPrimitiveStage) delayPosition(shader, divergence);
  return divergence;
}

/** Whether any vector instruction goes to a device address. */
export function reachesAddresses({ code, order }: LaneShader, divergence: Divergence): boolean {
  return order.some((inst) => {
    const op = code.opcode(inst);
    if (op < LaneOp.Load || op > LaneOp.Atomic || spaceOf(code.flags(inst)) !== Space.Global) return false;
    return op !== LaneOp.Load || divergence.spreadOf(inst) !== Spread.Scalar;
  });
}

function loadLimits(
  chip: Chip,
  shader: LaneShader,
  divergence: Divergence,
  isByValue: (load: Value) => boolean,
): LoadLimits {
  const { code } = shader;
  return {
    widest(load) {
      const flags = code.flags(load);
      const space = spaceOf(flags);
      if (divergence.spreadOf(load) === Spread.Scalar) return isByValue(load) ? 1 : 16;
      if (
        (space === Space.Scratch && chip.generation === Generation.Gfx6) ||
        (space === Space.Vertex && flags >>> Access.DetailShift !== 0)
      )
        return 1;
      return space === Space.Shared ? 2 : 4;
    },
    takesThree: (load) => chip.generation > Generation.Gfx6 && divergence.spreadOf(load) !== Spread.Scalar,
    readableEnd(load) {
      const space = spaceOf(code.flags(load));
      // Each word of a buffer load is checked against the buffer's size.
      if (space === Space.Buffer || space === Space.Table) return 2 ** 31;
      return space === Space.Push && code.operand(load, 1) === NONE ? shader.pushConstantBytes : 0;
    },
  };
}

/** The SGPRs that a scalar load or a descriptor takes; otherwise 0. */
function scalarWords(code: Code, inst: Value, isByValue: (load: Value) => boolean): number {
  const op = code.opcode(inst);
  if (op === LaneOp.Load) return isByValue(inst) ? 0 : code.type(inst);
  if (op !== LaneOp.Descriptor) return 0;
  return code.flags(inst) === DescriptorKind.Buffer || code.flags(inst) === DescriptorKind.Sampler ? 4 : 8;
}
