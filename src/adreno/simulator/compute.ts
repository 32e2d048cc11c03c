import type { ComputeEngine, Environment } from "../../job/engine.ts";
import { SystemSlot } from "../interface/slots.ts";
import type { AdrenoProgram } from "../program.ts";
import { Status } from "./flow.ts";
import { Lanes } from "./lanes.ts";
import { type InputSource, LoadedShader } from "./shader.ts";
import { Wave } from "./wave.ts";

/** Runs workgroups one after another, and the waves of each in turn from barrier to barrier. */
export class ComputeSimulator implements ComputeEngine {
  private readonly shader: LoadedShader;
  private readonly size: readonly number[];
  private readonly waves: { wave: Wave; lanes: Lanes }[] = [];

  constructor(program: AdrenoProgram, environment: Environment) {
    const { workgroup_size = [1, 1, 1], subgroup_size } = program.ir3;
    this.shader = new LoadedShader(program, environment);
    this.size = workgroup_size;
    for (let left = this.size[0] * this.size[1] * this.size[2]; left > 0; left -= subgroup_size) {
      this.waves.push({
        wave: new Wave(this.shader, this.waves.length),
        lanes: Lanes.first(Math.min(left, subgroup_size)),
      });
    }
  }

  dispatch(groups: readonly [number, number, number]): void {
    this.shader.bind({ group_count_x: groups[0], group_count_y: groups[1], group_count_z: groups[2] });
    for (let z = 0; z < groups[2]; z++) {
      for (let y = 0; y < groups[1]; y++) {
        for (let x = 0; x < groups[0]; x++) this.runGroup([x, y, z]);
      }
    }
  }

  private runGroup(id: number[]): void {
    const { shader, size } = this;
    const pitches = [1, size[0], size[0] * size[1]];
    new Uint8Array(shader.localMemory.buffer).fill(0);
    for (const { wave, lanes } of this.waves) {
      const first = wave.index * shader.record.subgroup_size;
      const sources: Record<number, InputSource> = {
        [SystemSlot.WorkgroupId]: (axis) => id[axis],
        [SystemSlot.LocalInvocationId]: (axis, lane) => Math.floor((first + lane) / pitches[axis]) % size[axis],
      };
      shader.launch(wave, lanes, ({ slot }) => sources[slot]);
    }
    // A barrier does not wait for waves that have ended.
    for (let running = this.waves; running.length > 0; ) {
      for (const { wave } of running) shader.run(wave);
      running = running.filter(({ wave }) => wave.flow.status !== Status.Ended);
    }
  }
}
