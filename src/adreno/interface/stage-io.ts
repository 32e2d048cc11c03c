// A stage's attributes and outputs in Lane IR. The hardware fetches the first, and reads the second from registers.
import { NONE, type Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Slot, SystemValue, Type } from "../../lane/ops.ts";
import { entryPointError, type MachineInterface, type ShaderInterface } from "../../lane/shader.ts";
import { checkColorTarget, checkDistances } from "../../machine/output-limits.ts";
import type { PipelineState } from "../../pipeline/state.ts";
import { MAX_ATTRIBUTES, MAX_VARYINGS, ResultSlot, VaryingSlot, varyingSlot } from "./slots.ts";
import { checkVaryingSlot, tooManyVaryings, type Varyings } from "./varyings.ts";

const RESULT_SLOTS = new Map<number, ResultSlot>([
  [Slot.Depth, ResultSlot.Depth],
  [Slot.Stencil, ResultSlot.Stencil],
  [Slot.SampleMask, ResultSlot.SampleMask],
]);

/** By output slot: x, y, z and w, with NONE for those that are not written. */
type Outputs = Map<number, Value[]>;

/** Each output becomes an Export whose immediate is its slot. */
export class StageIo implements MachineInterface {
  /** Once a linked vertex shader is lowered: the bits of the varying words that are read, and always the same. */
  readonly constantOutputs = new Map<number, number>();

  /**
   * @param consumer What the fragment shader reads, where this is the vertex shader that is linked to it.
   * @param constantInputs That vertex shader's `constantOutputs`, where this is the fragment shader.
   */
  constructor(
    private readonly state: PipelineState,
    private readonly consumer?: Varyings,
    private readonly constantInputs?: ReadonlyMap<number, number>,
  ) {}

  fixedVarying(word: number): number | undefined {
    return this.constantInputs?.get(word);
  }

  readAttribute(b: LaneBuilder, shader: ShaderInterface, word: number): Value {
    if (word >> 2 >= MAX_ATTRIBUTES) {
      throw entryPointError(shader, "limit/locations", `reads attribute ${word >> 2}, and a740 has ${MAX_ATTRIBUTES}`);
    }
    return b.pure(LaneOp.Attribute, Type.Word, word, 0);
  }

  writeOutputs(b: LaneBuilder, shader: ShaderInterface, words: ReadonlyMap<number, Value>): void {
    const outputs = shader.stage === "vertex" ? this.vertexOutputs(b, shader, words) : this.results(shader, words);
    for (const [slot, values] of [...outputs].sort(([p], [q]) => p - q)) {
      b.row(LaneOp.Export, Type.Void, slot, 0);
      for (const value of values) b.code.addOperand(value);
    }
  }

  private vertexOutputs(b: LaneBuilder, shader: ShaderInterface, words: ReadonlyMap<number, Value>): Outputs {
    const outputs: Outputs = new Map();
    let distances = 0;
    // Lowering may have started over.
    this.constantOutputs.clear();
    for (const [word, value] of words) {
      const slot = word >> 2;
      if (slot >= Slot.ClipDistance && slot < Slot.PointCoord) distances++;
      if (this.consumer && slot < Slot.Position) continue;
      checkVaryingSlot(shader, slot);
      put(outputs, varyingSlot(slot), word, value);
    }
    checkDistances(shader, distances);
    for (const word of this.consumer?.wordsRead() ?? []) {
      // The rasterizer makes point coordinates and primitive ids.
      if (word >> 2 >= Slot.PointCoord) continue;
      const value = words.get(word) ?? b.constant(0);
      put(outputs, varyingSlot(word >> 2), word, value);
      if (word >> 2 < Slot.Position && b.isConstant(value)) this.constantOutputs.set(word, b.code.immediate(value));
    }
    // The driver draws once for each view.
    if (this.state.multiview ?? shader.readsViewIndex) {
      put(outputs, VaryingSlot.Layer, 0, b.system(SystemValue.ViewIndex));
    }
    outputs.get(VaryingSlot.Position)?.forEach((value, i, position) => {
      if (value === NONE) position[i] = i < 3 ? b.constant(0) : b.float(1);
    });
    if (outputs.size > MAX_VARYINGS) tooManyVaryings(shader);
    return outputs;
  }

  private results(shader: ShaderInterface, words: ReadonlyMap<number, Value>): Outputs {
    const { colorFormats, alphaToCoverage } = this.state;
    for (const color of shader.colors) checkColorTarget(shader, color);
    const outputs: Outputs = new Map();
    for (const [word, value] of words) {
      const slot = word >> 2;
      const isSecond = shader.dualSource && slot === 1;
      const hasTarget = !colorFormats || colorFormats[isSecond ? 0 : slot] || (slot === 0 && alphaToCoverage);
      const color = isSecond ? ResultSlot.SecondBlendSource : ResultSlot.FirstColor + slot;
      if (slot >= Slot.Position || hasTarget) put(outputs, RESULT_SLOTS.get(slot) ?? color, word, value);
    }
    return outputs;
  }
}

function put(outputs: Outputs, slot: number, word: number, value: Value): void {
  const values = outputs.get(slot) ?? [NONE, NONE, NONE, NONE];
  values[word & 3] = value;
  outputs.set(slot, values);
}
