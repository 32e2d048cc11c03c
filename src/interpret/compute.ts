import { type ComputeEngine, type Environment, LANES } from "../job/engine.ts";
import { SystemValue } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { DescriptorTable } from "./descriptors.ts";
import { Program, type Step } from "./program.ts";
import { type StageInputs, Subgroup } from "./subgroup.ts";

/** Runs workgroups one after another, x fastest, and each one's subgroups in turn from barrier to barrier. */
export class ComputeInterpreter implements ComputeEngine, StageInputs {
  private readonly size: readonly number[];
  private readonly invocations: number;
  private readonly shared: Uint8Array;
  /** Without barriers, one serves the whole workgroup. */
  private readonly subgroups: Subgroup[];
  private readonly groupId = [0, 0, 0];
  private groups: readonly number[] = [];

  constructor(shader: LaneShader, environment: Environment) {
    const program = new Program(shader);
    const table = new DescriptorTable(shader, environment);
    this.size = shader.workgroupSize;
    this.invocations = this.size[0] * this.size[1] * this.size[2];
    this.shared = new Uint8Array(shader.sharedBytes);
    const shared = new DataView(this.shared.buffer);
    const length = program.hasBarrier ? Math.ceil(this.invocations / LANES) : 1;
    program.checkRoomFor(length);
    this.subgroups = Array.from({ length }, () => new Subgroup(program, environment, table, this, shared));
  }

  dispatch(groups: readonly [number, number, number]): void {
    const id = this.groupId;
    this.groups = groups;
    for (id[2] = 0; id[2] < groups[2]; id[2]++) {
      for (id[1] = 0; id[1] < groups[1]; id[1]++) {
        for (id[0] = 0; id[0] < groups[0]; id[0]++) this.runWorkgroup();
      }
    }
  }

  private runWorkgroup(): void {
    let waiting: Subgroup[] = [];
    this.shared.fill(0);
    this.subgroups[0].environment.steps.countClearing(this.shared.length);
    for (let index = 0; index * LANES < this.invocations; index++) {
      const group = this.subgroups[index % this.subgroups.length];
      group.index = index;
      group.active.setFirst(Math.min(this.invocations - index * LANES, LANES));
      group.restart();
      if (group.run()) waiting.push(group);
    }
    while (waiting.length > 0) waiting = waiting.filter((group) => group.run());
  }

  read(group: Subgroup, { immediate, result }: Step): void {
    const { lanes, count } = group.active;
    for (let i = 0; i < count; i++) group.words[result + lanes[i]] = this.systemValue(immediate, group, lanes[i]);
  }

  describe(group: Subgroup, lane: number): string {
    const local = [0, 1, 2].map((axis) => this.systemValue(SystemValue.LocalIdX + axis, group, lane));
    return `invocation (${local.join(", ")}) of workgroup (${this.groupId.join(", ")})`;
  }

  private systemValue(value: SystemValue, group: Subgroup, lane: number): number {
    const { size } = this;
    const invocation = group.index * LANES + lane;
    if (value === SystemValue.LocalIdX) return invocation % size[0];
    if (value === SystemValue.LocalIdY) return Math.floor(invocation / size[0]) % size[1];
    if (value === SystemValue.LocalIdZ) return Math.floor(invocation / (size[0] * size[1]));
    if (value === SystemValue.SubgroupId) return group.index;
    if (value < SystemValue.GroupIdX) return 0;
    return value <= SystemValue.GroupIdZ
      ? this.groupId[value - SystemValue.GroupIdX]
      : this.groups[value - SystemValue.GroupCountX];
  }
}
