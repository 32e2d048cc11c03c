import type { DrawEnvironment, ShadedVertex, VertexBatch } from "../job/engine.ts";
import { VertexFetcher } from "../job/vertex-fetch.ts";
import { LaneOp, Slot, SystemValue } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { DescriptorTable } from "./descriptors.ts";
import { Program, type Register, type Step, ZERO } from "./program.ts";
import { type StageInputs, Subgroup } from "./subgroup.ts";

/** A vertex's outputs are the words that the shader writes, in the order of `outputWords`. */
export class VertexInterpreter implements StageInputs {
  /** Slot * 4 + component of each. */
  readonly outputWords: number[];
  private readonly outputRegisters: Register[];
  private readonly position: Register[];
  private readonly clipDistances: Register[];
  private readonly cullDistances: Register[];
  private readonly pointSize: Register | undefined;
  private readonly fetcher: VertexFetcher;
  private readonly group: Subgroup;
  private batch!: VertexBatch;

  constructor(shader: LaneShader, environment: DrawEnvironment) {
    const program = new Program(shader);
    const { outputs } = program;
    const registersOf = (slot: Slot, length: number): Register[] =>
      Array.from({ length }, (_, word) => outputs.get(slot * 4 + word) ?? ZERO);
    this.outputWords = [...outputs.keys()];
    this.outputRegisters = [...outputs.values()];
    this.position = registersOf(Slot.Position, 4);
    this.clipDistances = registersOf(Slot.ClipDistance, 8).filter((register) => register !== ZERO);
    this.cullDistances = registersOf(Slot.CullDistance, 8).filter((register) => register !== ZERO);
    this.pointSize = outputs.get(Slot.PointSize * 4);
    this.group = new Subgroup(program, environment, new DescriptorTable(shader, environment), this);
    this.fetcher = new VertexFetcher(environment);
  }

  shade(batch: VertexBatch): ShadedVertex<Int32Array>[] {
    const { group } = this;
    this.batch = batch;
    group.active.setFirst(batch.count);
    group.restart();
    while (group.run());
    return Array.from({ length: batch.count }, (_, lane) => {
      const floatsOf = (registers: Register[]): number[] => registers.map((register) => group.floats[register + lane]);
      return {
        position: floatsOf(this.position),
        clipDistances: floatsOf(this.clipDistances),
        cullDistances: floatsOf(this.cullDistances),
        pointSize: this.pointSize === undefined ? undefined : group.floats[this.pointSize + lane],
        outputs: new Int32Array(this.outputRegisters.map((register) => group.words[register + lane])),
      };
    });
  }

  read({ words, active }: Subgroup, { op, immediate, result }: Step): void {
    for (let i = 0; i < active.count; i++) {
      const lane = active.lanes[i];
      words[result + lane] =
        op === LaneOp.System ? this.systemValue(immediate, lane) : this.fetcher.fetch(this.batch, immediate, lane);
    }
  }

  describe(_group: Subgroup, lane: number): string {
    return `vertex ${this.systemValue(SystemValue.VertexIndex, lane)} of instance ${this.systemValue(SystemValue.InstanceIndex, lane)}`;
  }

  private systemValue(value: SystemValue, lane: number): number {
    const { batch } = this;
    if (value === SystemValue.VertexIndex) return batch.vertexIds[lane] + batch.baseVertex;
    if (value === SystemValue.InstanceIndex) return batch.instanceId + batch.baseInstance;
    if (value === SystemValue.BaseVertex) return batch.baseVertex;
    return value === SystemValue.BaseInstance ? batch.baseInstance : 0;
  }
}
