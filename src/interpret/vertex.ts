import type { DrawEnvironment, ShadedVertex, VertexBatch } from "../job/engine.ts";
import type { Region } from "../job/memory.ts";
import { decodeTexel, oneBits } from "../job/texel.ts";
import { LaneOp, Slot, SystemValue } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { type Format, parseFormat } from "../pipeline/formats.ts";
import type { VertexBinding } from "../pipeline/state.ts";
import { DescriptorTable } from "./descriptors.ts";
import { Program, type Register, type Step, ZERO } from "./program.ts";
import { type StageInputs, Subgroup } from "./subgroup.ts";

/** What feeds one location. */
interface Attribute {
  format: Format;
  binding: VertexBinding;
  data: DataView;
  /** Where the first element is in `data`, and where the buffer ends. */
  start: number;
  end: number;
  /** 4 for the second location of a long vector of 64-bit components. */
  firstWord: number;
}

const texel = new Int32Array(8);

/** A vertex's outputs are the words that the shader writes, in the order of `outputWords`. */
export class VertexInterpreter implements StageInputs {
  /** Slot * 4 + component of each. */
  readonly outputWords: number[];
  private readonly outputRegisters: Register[];
  private readonly position: Register[];
  private readonly clipDistances: Register[];
  private readonly cullDistances: Register[];
  private readonly attributes: Attribute[] = [];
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
    this.group = new Subgroup(program, environment, new DescriptorTable(shader, environment), this);
    for (const binding of environment.vertexInput.bindings) this.addAttributes(binding, environment);
  }

  private addAttributes(binding: VertexBinding, { vertexInput, vertexBuffers, memory }: DrawEnvironment): void {
    const { address, size } = vertexBuffers.get(binding.binding) ?? { address: 0, size: 0 };
    const region = memory.find(address, size) as Region;
    const first = address - region.address;
    for (const { location, offset, ...given } of vertexInput.attributes) {
      if (given.binding !== binding.binding) continue;
      const format = parseFormat(given.format);
      const attribute = { format, binding, data: region.view, start: first + offset, end: first + size, firstWord: 0 };
      this.attributes[location] = attribute;
      if (format.bytes > 16) this.attributes[location + 1] = { ...attribute, firstWord: 4 };
    }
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
        outputs: new Int32Array(this.outputRegisters.map((register) => group.words[register + lane])),
      };
    });
  }

  read({ words, active }: Subgroup, { op, immediate, result }: Step): void {
    for (let i = 0; i < active.count; i++) {
      const lane = active.lanes[i];
      words[result + lane] = op === LaneOp.System ? this.systemValue(immediate, lane) : this.fetch(immediate, lane);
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

  /** Past the end of the buffer, the channels that the format has read as zero. */
  private fetch(word: number, lane: number): number {
    const { format, binding, data, start, end, firstWord } = this.attributes[word >> 2];
    const { instanceId, baseInstance } = this.batch;
    const { divisor = 1 } = binding;
    const instance = baseInstance + (divisor === 0 ? 0 : Math.floor(instanceId / divisor));
    const element = binding.rate === "instance" ? instance : this.systemValue(SystemValue.VertexIndex, lane);
    const offset = start + (element >>> 0) * binding.stride;
    const component = firstWord + (word & 3);
    if (offset + format.bytes > end)
      return component === 3 && format.widths.length < 4 && format.widths[0] < 64 ? oneBits(format) : 0;
    texel.fill(0, 4);
    decodeTexel(format, data, offset, texel);
    return texel[component];
  }
}
