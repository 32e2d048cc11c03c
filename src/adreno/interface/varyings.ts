import type { Code, Value } from "../../ir/code.ts";
import { LaneOp, Slot, SystemValue } from "../../lane/ops.ts";
import { entryPointError, type LaneShader, type ShaderInterface } from "../../lane/shader.ts";
import { type Ir3Input, NO_REGISTER } from "../program.ts";
import { MAX_VARYINGS, varyingSlot } from "./slots.ts";

type Mode = [interpolation: string, sampling: string];

/** What a stage interpolates. The driver matches its slots to the vertex shader's outputs. */
export class Varyings {
  readonly inputs: Ir3Input[] = [];
  /** How many places they take. */
  readonly words: number = 0;
  private readonly bySlot = new Map<number, Ir3Input>();
  private readonly modes = new Map<number, Mode>();

  constructor(shader: LaneShader) {
    if (shader.stage !== "fragment") return;
    const { code, order } = shader;
    for (let i = 0; i < order.length; i++) {
      const op = code.opcode(order[i]);
      if (op !== LaneOp.Interpolate && op !== LaneOp.FlatInput) continue;
      const { slot } = this.read(code.immediate(order[i]), op);
      if (op === LaneOp.Interpolate && !this.modes.has(slot)) this.modes.set(slot, modeAt(code, order[i]));
    }
    if (this.inputs.length > MAX_VARYINGS) tooManyVaryings(shader);
    for (const slot of this.bySlot.keys()) checkVaryingSlot(shader, slot);
    for (const input of this.inputs.sort((a, b) => a.slot - b.slot)) {
      input.inloc = this.words;
      this.words += 32 - Math.clz32(input.component_mask);
    }
  }

  /** `word` is slot * 4 + component in Lane IR. */
  inlocOf(word: number): number {
    return (this.bySlot.get(word >> 2) as Ir3Input).inloc + (word & 3);
  }

  /** Of the first read of a `VaryingSlot`. */
  modeOf(slot: number): Mode {
    return this.modes.get(slot) ?? ["flat", "center"];
  }

  /** The words of Lane IR that are read. */
  wordsRead(): number[] {
    return [...this.bySlot].flatMap(([slot, { component_mask }]) =>
      [0, 1, 2, 3].filter((component) => component_mask & (1 << component)).map((component) => 4 * slot + component),
    );
  }

  private read(word: number, op: LaneOp): Ir3Input {
    let input = this.bySlot.get(word >> 2);
    if (!input) {
      const slot = varyingSlot(word >> 2);
      input = { slot, register_id: NO_REGISTER, component_mask: 0, inloc: 0, system_value: false, half: false };
      this.bySlot.set(word >> 2, input);
      this.inputs.push(input);
    }
    input.component_mask |= 1 << (word & 3);
    input.flat_mask = (input.flat_mask ?? 0) | (op === LaneOp.FlatInput ? 1 << (word & 3) : 0);
    return input;
  }
}

function modeAt(code: Code, interpolate: Value): Mode {
  // Interpolation at an offset adds slopes to the barycentrics of the centre.
  let i = code.operand(interpolate, 0);
  while (code.opcode(i) !== LaneOp.System && code.operandCount(i) > 0) i = code.operand(i, 0);
  const pair = Math.max(code.immediate(i) - SystemValue.PerspectiveSampleI, 0) >> 1;
  return [pair < 3 ? "perspective" : "no_perspective", ["sample", "center", "centroid"][pair % 3]];
}

export function checkVaryingSlot(shader: ShaderInterface, slot: number): void {
  if (slot >= MAX_VARYINGS && slot < Slot.Position) tooManyVaryings(shader);
}

export function tooManyVaryings(shader: ShaderInterface): never {
  throw entryPointError(shader, "limit/varyings", `has varyings that need more than ${MAX_VARYINGS} locations`);
}
