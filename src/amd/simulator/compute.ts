import type { ComputeEngine, Environment } from "../../job/engine.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import { Feature, Generation } from "../isa/chip.ts";
import { type AmdProgram, chipOf, type SystemArgument } from "../program.ts";
import type { Rules } from "./rules.ts";
import { LoadedShader } from "./shader.ts";
import { stopped } from "./stop.ts";
import { Wave } from "./wave.ts";

const FIRST_WAVE = 1 << 31;
const MAX_THREADS = 1024;

/** Runs workgroups one after another, and the waves of each in turn from barrier to barrier. */
export class ComputeSimulator implements ComputeEngine {
  private readonly shader: LoadedShader;
  private readonly waves: Wave[];
  private readonly size: number[];
  private readonly threadCount: number;
  private readonly systemArguments: SystemArgument[] = [];
  private readonly localIdCount: number;

  constructor(program: AmdProgram, environment: Environment, rules: Rules) {
    const { PGM_RSRC2, COMPUTE_NUM_THREAD_X, COMPUTE_NUM_THREAD_Y, COMPUTE_NUM_THREAD_Z } = program.registers;
    this.size = [COMPUTE_NUM_THREAD_X, COMPUTE_NUM_THREAD_Y, COMPUTE_NUM_THREAD_Z].map((count = 0) => count & 0xffff);
    this.threadCount = this.size[0] * this.size[1] * this.size[2];
    const waveCount = Math.ceil(this.threadCount / chipOf(program).waveSize);
    if (waveCount < 1 || this.threadCount > MAX_THREADS) {
      const cause = `has ${this.threadCount} threads in a workgroup, which takes 1 to ${MAX_THREADS}`;
      throw stopped(program.stage, "register-value", cause);
    }
    for (let axis = 0; axis < 3; axis++) {
      if (extractUnsigned(PGM_RSRC2, 7 + axis, 1)) this.systemArguments.push({ kind: "workgroupId", axis });
    }
    if (extractUnsigned(PGM_RSRC2, 10, 1)) this.systemArguments.push({ kind: "groupInfo" });
    this.localIdCount = Math.min(extractUnsigned(PGM_RSRC2, 11, 2) + 1, 3);
    this.shader = new LoadedShader(program, environment, rules, waveCount, this.systemArguments);
    this.waves = Array.from({ length: waveCount }, (_, index) => new Wave(this.shader, index));
  }

  dispatch(groups: readonly [number, number, number]): void {
    this.shader.bind({ groups });
    for (let z = 0; z < groups[2]; z++) {
      for (let y = 0; y < groups[1]; y++) {
        for (let x = 0; x < groups[0]; x++) this.runGroup([x, y, z]);
      }
    }
  }

  private runGroup(id: number[]): void {
    const { shader } = this;
    shader.lds.clear();
    for (const wave of this.waves) this.launch(wave, id);
    shader.runGroup(this.waves);
  }

  private launch(wave: Wave, id: number[]): void {
    const firstThread = wave.index * wave.size;
    const { features, generation } = this.shader.chip;
    const waveId = generation >= Generation.Gfx10 ? wave.index << 20 : 0;
    const groupInfo = waveId | (wave.index === 0 ? FIRST_WAVE : 0) | (wave.index << 6) | this.waves.length;
    const values = this.systemArguments.map((argument) => ("axis" in argument ? id[argument.axis] : groupInfo));
    this.shader.launch(wave, Math.min(this.threadCount - firstThread, wave.size), values);
    for (let axis = 0, pitch = 1; axis < this.localIdCount; pitch *= this.size[axis++]) {
      const isPacked = features & Feature.PackedLocalIds && axis > 0;
      const ids = wave.inputRow(isPacked ? 0 : axis);
      for (let lane = 0; lane < wave.size; lane++) {
        const id = Math.floor((firstThread + lane) / pitch) % this.size[axis];
        ids[lane] = isPacked ? ids[lane] | (id << (10 * axis)) : id;
      }
    }
  }
}
