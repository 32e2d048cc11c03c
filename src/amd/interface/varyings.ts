// Where varyings travel: in which parameter export of the vertex stage, and which interpolant of the fragment stage.
import type { Code, Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Slot } from "../../lane/ops.ts";
import { entryPointError, type LaneShader, type ShaderInterface } from "../../lane/shader.ts";
import type { VaryingPlace } from "../program.ts";

export const MAX_PARAMETERS = 32;

const BUILT_IN_NAMES = new Map<number, string>([
  [Slot.Layer, "Layer"],
  [Slot.ViewportIndex, "ViewportIndex"],
  [Slot.ClipDistance, "ClipDistance"],
  [Slot.CullDistance, "CullDistance"],
  [Slot.PointCoord, "PointCoord"],
  [Slot.PrimitiveId, "PrimitiveId"],
]);

/** Four channels. Each holds a word (slot * 4 + component) of the shader's interface, or is undefined. */
export type Channels = (number | undefined)[];

export enum Shading {
  Smooth,
  Flat,
  PerVertex,
}

/** Of an Interpolate or a FlatInput. */
export function shadingOf(code: Code, inst: Value): Shading {
  if (code.opcode(inst) === LaneOp.Interpolate) return Shading.Smooth;
  return code.flags(inst) === 0 ? Shading.Flat : Shading.PerVertex;
}

export interface Interpolant {
  channels: Channels;
  shading: Shading;
  /** The slot of the interface that it mirrors, or -1 if it is packed from several. */
  slot: number;
}

/** The words that a linked vertex shader need not pass. */
export class NeedlessVaryings {
  /** By word: its bits. */
  readonly constants = new Map<number, number>();
  /** By word: another with the same value. */
  readonly repeats = new Map<number, number>();

  constructor(b: LaneBuilder, consumer: readonly Interpolant[], written: ReadonlyMap<number, Value>) {
    const firstWords = new Map<Value, number>();
    for (const { channels } of consumer) {
      for (const word of channels) {
        if (word === undefined || word >> 2 >= Slot.Position) continue;
        const value = written.get(word) ?? b.constant(0);
        const first = firstWords.get(value);
        if (b.isConstant(value)) this.constants.set(word, b.code.immediate(value));
        else if (first === undefined) firstWords.set(value, word);
        else if (first !== word) this.repeats.set(word, first);
      }
    }
  }

  get count(): number {
    return this.constants.size + this.repeats.size;
  }
}

/** The interpolants that a fragment shader needs. If `pack`, they are filled without regard to locations. */
export function planInterpolants(shader: LaneShader, pack: boolean): Interpolant[] {
  const { code, order } = shader;
  // Four times the word, plus its shading.
  const reads: number[] = [];
  for (let i = 0; i < order.length; i++) {
    const op = code.opcode(order[i]);
    if (op === LaneOp.Interpolate || op === LaneOp.FlatInput) {
      const read = 4 * code.immediate(order[i]) + shadingOf(code, order[i]);
      if (!reads.includes(read)) reads.push(read);
    }
  }
  const interpolants: Interpolant[] = [];
  for (const read of reads.sort((a, b) => a - b)) {
    const word = read >> 2;
    const shading: Shading = read & 3;
    // The rasterizer makes point coordinates, in the first two channels of an interpolant of their own.
    const slot = pack && word >> 2 !== Slot.PointCoord ? -1 : word >> 2;
    if (slot >= MAX_PARAMETERS && slot < Slot.Position) tooManyVaryings(shader, pack);
    let interpolant = interpolants.findLast((other) => other.slot === slot && other.shading === shading);
    if (!interpolant || (slot < 0 && interpolant.channels.length === 4)) {
      interpolant = { channels: [], shading, slot };
      interpolants.push(interpolant);
    }
    interpolant.channels[slot < 0 ? interpolant.channels.length : word & 3] = word;
  }
  if (interpolants.length > MAX_PARAMETERS) tooManyVaryings(shader, pack);
  // The others then have the numbers of the parameters that feed them.
  return interpolants.sort((a, b) => +(a.slot === Slot.PointCoord) - +(b.slot === Slot.PointCoord));
}

export function tooManyVaryings(shader: ShaderInterface, isLinked: boolean): never {
  const hint = isLinked ? undefined : "Linking the vertex and fragment stages packs them.";
  throw entryPointError(shader, "limit/varyings", `has varyings that need more than ${MAX_PARAMETERS} locations`, hint);
}

export function describeVaryings(slots: readonly (Channels | undefined)[]): VaryingPlace[] {
  const places: VaryingPlace[] = [];
  slots.forEach((channels, slot) => {
    channels?.forEach((word, channel) => {
      if (word === undefined) return;
      // Clip and cull distances run on into a second slot.
      const first = word >> 2 < Slot.Position || BUILT_IN_NAMES.has(word >> 2) ? word >> 2 : (word >> 2) - 1;
      places.push({ location: BUILT_IN_NAMES.get(first) ?? first, component: word - 4 * first, slot, channel });
    });
  });
  return places;
}
