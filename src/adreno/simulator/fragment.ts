import { type Environment, type FragmentResults, LANES, MAX_COLOR_TARGETS, type QuadBatch } from "../../job/engine.ts";
import { floatBits, toFloat } from "../../semantics/bits.ts";
import { ResultSlot, SystemSlot, VaryingSlot } from "../interface/slots.ts";
import { isHalfResult } from "../isa/footprint.ts";
import { type Instruction, isHalfType, Modifier } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/operands.ts";
import type { AdrenoProgram } from "../program.ts";
import { repeatedSource, Writer } from "./alu.ts";
import { Lanes } from "./lanes.ts";
import { narrowed } from "./numbers.ts";
import { outputRows } from "./outputs.ts";
import { type InputSource, LoadedShader } from "./shader.ts";
import type { VertexSimulator } from "./vertex.ts";
import { Wave } from "./wave.ts";

type Batch = QuadBatch<Int32Array>;

/** FragCoord's x and y are integers that count these parts of a pixel. */
const SUBPIXELS = 16;

interface Varying {
  slot: number;
  /** Among a vertex's outputs, or -1. */
  place: number;
  /** Undefined where the record does not say. */
  isFlat: boolean | undefined;
}

/** With one sample in a pixel, its centre, centroid and sample are the same point. */
function systemValues(batch: Batch): Record<number, InputSource> {
  const perspective: InputSource = (axis, lane) => floatBits((axis ? batch.perspectiveJ : batch.perspectiveI)[lane]);
  const linear: InputSource = (axis, lane) => floatBits((axis ? batch.linearJ : batch.linearI)[lane]);
  return {
    [SystemSlot.FragCoord]: (axis, lane) =>
      axis < 2
        ? (axis ? batch.y : batch.x)[lane] * SUBPIXELS
        : floatBits(axis === 2 ? batch.z[lane] : 1 / batch.w[lane]),
    [SystemSlot.FrontFace]: () => (batch.frontFacing ? 0 : -1),
    [SystemSlot.SampleId]: () => 0,
    [SystemSlot.SampleMaskIn]: (_, lane) => batch.covered[lane],
    [SystemSlot.PrimitiveId]: () => batch.primitiveId,
    [SystemSlot.PerspectivePixel]: perspective,
    [SystemSlot.PerspectiveSample]: perspective,
    [SystemSlot.PerspectiveCentroid]: perspective,
    [SystemSlot.PerspectiveCenterRhw]: (_, lane) => floatBits(batch.w[lane]),
    [SystemSlot.LinearPixel]: linear,
    [SystemSlot.LinearCentroid]: linear,
    [SystemSlot.LinearSample]: linear,
  };
}

export class FragmentSimulator {
  private readonly shader: LoadedShader;
  private readonly wave: Wave;
  /** By the place that instructions name. */
  private readonly varyings: Varying[] = [];
  /** By instruction. */
  private readonly writers: Writer[] = [];
  private readonly values = new Float64Array(LANES);
  private batch!: Batch;

  constructor(program: AdrenoProgram, environment: Environment, vertex: VertexSimulator) {
    this.shader = new LoadedShader(program, environment, {
      [Mnemonic.bary_f]: (wave, inst) => this.interpolate(wave, inst),
      [Mnemonic.flat_b]: (wave, inst) => this.interpolate(wave, inst),
      [Mnemonic.ldlv]: (wave, { dst, imm, count, type }) => {
        for (let i = 0; i < count; i++)
          wave.write(dst, isHalfType(type), wave.spare().fill(narrowed(this.flatValue(imm + i), type)), i);
      },
    });
    this.wave = new Wave(this.shader, 0);
    for (const { slot, inloc, component_mask, flat_mask, system_value } of program.ir3.inputs) {
      for (let component = 0; component < 4; component++) {
        if (system_value || !((component_mask >> component) & 1)) continue;
        const isFlat = flat_mask === undefined ? undefined : ((flat_mask >> component) & 1) === 1;
        this.varyings[inloc + component] = { slot, place: vertex.placeOf(slot, component), isFlat };
      }
    }
  }

  shade(batch: Batch, results: FragmentResults): void {
    const { shader, wave } = this;
    const { need_full_quad, need_pixel_lod } = shader.record.binding_state;
    const quads = Lanes.first(4 * batch.quadCount);
    const sources = systemValues(batch);
    this.batch = batch;
    shader.bind({});
    shader.launch(
      wave,
      quads.where((lane) => need_full_quad || need_pixel_lod || batch.covered[lane] === 1),
      ({ slot }) => sources[slot],
    );
    for (const lane of quads.list) wave.isHelper[lane] = batch.covered[lane] ^ 1;
    shader.runAlone(wave);
    for (const lane of quads.list) results.alive[lane] = wave.isHelper[lane] ^ 1;
    for (const output of shader.record.outputs) {
      const target = output.slot - ResultSlot.FirstColor;
      outputRows(wave, output).forEach((whole, component) => {
        const row = whole?.subarray(0, LANES);
        if (!row) return;
        if (output.slot === ResultSlot.Depth) results.depth.set(new Float32Array(row.buffer, row.byteOffset, LANES));
        if (output.slot === ResultSlot.SampleMask) results.sampleMask.set(row);
        if (target < 0 || target >= MAX_COLOR_TARGETS) return;
        results.colors[target].set(row, component * LANES);
        results.colorMask |= 1 << (4 * target + component);
      });
    }
  }

  private varyingAt(inloc: number): Varying {
    const { wave } = this;
    if (wave.hasFreedVaryings) wave.stop("interpolation", "reads a varying after (ei) has freed them");
    return this.varyings[inloc] ?? wave.stop("interpolation", `reads varying ${inloc}, which its record does not give`);
  }

  /** What the vertex shader did not write reads as zero. */
  private valueAt({ slot, place }: Varying, vertex: number): number {
    return slot === VaryingSlot.PrimitiveId ? this.batch.primitiveId : (this.batch.vertices[vertex][place] ?? 0);
  }

  private flatValue(inloc: number): number {
    const varying = this.varyingAt(inloc);
    if (varying.isFlat === false)
      this.wave.stop("interpolation", "reads a varying as flat that its record does not make flat");
    return this.valueAt(varying, 0);
  }

  private interpolate(wave: Wave, inst: Instruction): void {
    const { list } = wave.active;
    this.writers[wave.step.index] ??= new Writer(inst, false);
    for (let repeat = 0; repeat <= inst.repeat && inst.dst < Reg.Discard; repeat++) {
      const inloc = wave.uniform(repeatedSource(wave, 0, repeat, false, false));
      const result = wave.spare();
      if (inst.mnemonic === Mnemonic.flat_b) result.fill(this.flatValue(inloc));
      else {
        const varying = this.varyingAt(inloc);
        const i = wave.read(inst.src1, false, repeat);
        const j = wave.read(inst.src1 + 1, false, repeat);
        const first = toFloat(this.valueAt(varying, 0));
        const alongI = Math.fround(toFloat(this.valueAt(varying, varying.isFlat ? 0 : 1)) - first);
        const alongJ = Math.fround(toFloat(this.valueAt(varying, varying.isFlat ? 0 : 2)) - first);
        for (let n = 0; n < list.length; n++)
          this.values[n] = Math.fround(first + toFloat(i[list[n]]) * alongI) + toFloat(j[list[n]]) * alongJ;
        this.writers[wave.step.index].write(this.values, list, list.length, result);
      }
      wave.write(inst.dst, isHalfResult(inst), result, repeat);
    }
    if (inst.modifiers & Modifier.Ei) wave.hasFreedVaryings = true;
  }
}
