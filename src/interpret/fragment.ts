import { type Environment, type FragmentResults, LANES, MAX_COLOR_TARGETS, type QuadBatch } from "../job/engine.ts";
import { LaneOp, Slot, SystemValue } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { toFloat } from "../semantics/bits.ts";
import { DescriptorTable } from "./descriptors.ts";
import { fillLanes } from "./lanes.ts";
import { Program, type Step } from "./program.ts";
import { type StageInputs, Subgroup } from "./subgroup.ts";

export class FragmentInterpreter implements StageInputs {
  readonly program: Program;
  private readonly group: Subgroup;
  /** By slot * 4 + component: the place among a vertex's outputs, or -1. */
  private readonly places = new Int32Array(Slot.Count * 4).fill(-1);
  private batch!: QuadBatch<Int32Array>;

  constructor(shader: LaneShader, environment: Environment, vertexOutputWords: readonly number[]) {
    this.program = new Program(shader);
    this.group = new Subgroup(this.program, environment, new DescriptorTable(shader, environment), this);
    vertexOutputWords.forEach((word, place) => {
      this.places[word] = place;
    });
  }

  shade(batch: QuadBatch<Int32Array>, results: FragmentResults): void {
    const { group, program } = this;
    const laneCount = batch.quadCount * 4;
    this.batch = batch;
    group.active.count = 0;
    for (let lane = 0; lane < laneCount; lane++) {
      group.isHelper[lane] = batch.covered[lane] ^ 1;
      if (batch.covered[lane] || program.needsHelpers) group.active.add(lane);
    }
    group.restart();
    while (group.run());
    for (let lane = 0; lane < laneCount; lane++) results.alive[lane] = group.isHelper[lane] ^ 1;
    for (const [word, register] of program.outputs) {
      const end = register + laneCount;
      if (word === Slot.Depth * 4) results.depth.set(group.floats.subarray(register, end));
      else if (word === Slot.SampleMask * 4) results.sampleMask.set(group.words.subarray(register, end));
      else if (word < (program.shader.dualSource ? 1 : MAX_COLOR_TARGETS) * 4) {
        results.colors[word >> 2].set(group.words.subarray(register, end), (word & 3) * LANES);
        results.colorMask |= 1 << word;
      }
    }
  }

  read(group: Subgroup, step: Step): void {
    const { op, immediate, result } = step;
    if (op === LaneOp.Interpolate) this.interpolate(group, step);
    else if (op === LaneOp.System) this.readSystemValue(group, step);
    else {
      const bits =
        immediate === Slot.PrimitiveId * 4
          ? this.batch.primitiveId
          : this.output(Math.max(step.flags - 1, 0), immediate);
      fillLanes(group.words, group.active, result, bits);
    }
  }

  describe(_group: Subgroup, lane: number): string {
    return `the fragment at (${this.batch.x[lane] | 0}, ${this.batch.y[lane] | 0})`;
  }

  /** What the vertex shader did not write reads as zero. */
  private output(vertex: number, word: number): number {
    return this.places[word] < 0 ? 0 : this.batch.vertices[vertex][this.places[word]];
  }

  private interpolate({ floats, active }: Subgroup, { immediate, operands, result }: Step): void {
    const first = toFloat(this.output(0, immediate));
    const towardSecond = Math.fround(toFloat(this.output(1, immediate)) - first);
    const towardThird = Math.fround(toFloat(this.output(2, immediate)) - first);
    for (let i = 0; i < active.count; i++) {
      const lane = active.lanes[i];
      const partial = Math.fround(first + floats[operands[0] + lane] * towardSecond);
      floats[result + lane] = partial + floats[operands[1] + lane] * towardThird;
    }
  }

  private readSystemValue({ words, floats, active }: Subgroup, { immediate: value, result }: Step): void {
    const { batch } = this;
    const source = this.laneFloats(value);
    for (let i = 0; i < active.count; i++) {
      const lane = active.lanes[i];
      if (source) floats[result + lane] = value === SystemValue.FragCoordW ? 1 / source[lane] : source[lane];
      else if (value === SystemValue.SampleCoverage) words[result + lane] = batch.covered[lane];
      else words[result + lane] = Number(value === SystemValue.FrontFacing && batch.frontFacing);
    }
  }

  /** With one sample in a pixel, its centre, centroid and sample are the same point. */
  private laneFloats(value: SystemValue): Float32Array | undefined {
    const { batch } = this;
    const isJ = (value - SystemValue.PerspectiveSampleI) & 1;
    if (value >= SystemValue.LinearSampleI) return isJ ? batch.linearJ : batch.linearI;
    if (value >= SystemValue.PerspectiveSampleI) return isJ ? batch.perspectiveJ : batch.perspectiveI;
    return [batch.x, batch.y, batch.z, batch.w][value - SystemValue.FragCoordX];
  }
}
