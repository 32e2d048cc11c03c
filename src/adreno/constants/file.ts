// A stage's constant registers: the driver's parameters, then the upload ranges, then the literal pool.
import { InternalError } from "../../base/errors.ts";
import type { Value } from "../../ir/code.ts";
import { LaneOp, SystemValue } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { alignUp } from "../../semantics/integer.ts";
import type { Bindings } from "../interface/bindings.ts";
import type { ConstantAllocation, DriverParameter, Ir3Record } from "../program.ts";
import { type Promotion, promoteLoads, UPLOAD_GRANULE } from "./promote.ts";

/** For one stage, and also for all the stages of a pipeline together. */
export const CONSTANT_FILE_BYTES = 8192;
/** What the ranges leave for the pool. A literal that finds it full becomes a move. */
const POOL_RESERVE = 64;
/** Fills the pool's last register. */
const POOL_PADDING = 0xd0d0d0d0;

const ALLOCATION_NAMES = [
  "push_consts",
  "dynamic_descriptor_offsets",
  "inline_uniform_addresses",
  "driver_params",
  "ubo_ranges",
  "preamble",
  "global",
  "ubo_pointers",
  "image_dimensions",
  "transform_feedback",
  "primitive_params",
  "primitive_map",
  "bindless_base_addresses",
];

const PARAMETERS = new Map<SystemValue, DriverParameter>([
  [SystemValue.GroupCountX, "group_count_x"],
  [SystemValue.GroupCountY, "group_count_y"],
  [SystemValue.GroupCountZ, "group_count_z"],
  [SystemValue.BaseVertex, "base_vertex"],
  [SystemValue.BaseInstance, "base_instance"],
  // The hardware counts instances from 0.
  [SystemValue.InstanceIndex, "base_instance"],
  [SystemValue.DrawIndex, "draw_index"],
  [SystemValue.ViewIndex, "view_index"],
]);

export type ConstantFields = Pick<
  Ir3Record,
  "constant_bytes" | "allocations" | "ubo_ranges" | "source_reads" | "immediates" | "driver_parameters"
>;

export class ConstantFile {
  private readonly parameters: DriverParameter[];
  private readonly rangesBegin: number;
  private readonly promotion: Promotion;
  /** Each literal's word in the file, in order. */
  private readonly pool = new Map<number, number>();

  /** Loads must have been marked as constant, and not yet widened. `limit` is in bytes. */
  constructor(
    shader: LaneShader,
    bindings: Bindings,
    private readonly limit: number,
  ) {
    this.parameters = parametersOf(shader);
    this.rangesBegin = alignUp(4 * this.parameters.length, UPLOAD_GRANULE);
    this.promotion = promoteLoads(shader, bindings, this.rangesBegin, limit - POOL_RESERVE);
  }

  /** The byte offset in the file of what a load reads, or -1 if it stays a real load. */
  promoted(load: Value): number {
    return this.promotion.places.get(load) ?? -1;
  }

  /** The word that holds these bits, or -1 if the file is full. */
  literal(bits: number): number {
    const known = this.pool.get(bits | 0);
    if (known !== undefined) return known;
    const word = this.promotion.end / 4 + this.pool.size;
    if (4 * word >= this.limit) return -1;
    this.pool.set(bits | 0, word);
    return word;
  }

  /** Its word in the file. */
  parameter(name: DriverParameter): number {
    const word = this.parameters.indexOf(name);
    if (word < 0) throw new InternalError(`no system value asks for the driver parameter ${name}`);
    return word;
  }

  /** Once the code is selected. */
  fields(): ConstantFields {
    const { ranges, reads, end } = this.promotion;
    const values = Array.from(this.pool.keys(), (bits) => bits >>> 0);
    while (values.length % 4 !== 0) values.push(POOL_PADDING);
    return {
      constant_bytes: alignUp(end + 4 * values.length, UPLOAD_GRANULE),
      allocations: ALLOCATION_NAMES.map((name, type) => this.allocation(name, type)),
      ubo_ranges: ranges,
      source_reads: reads,
      immediates: {
        destination_begin: end,
        logical_words: this.pool.size,
        padded_words: values.length,
        cpu_upload: true,
        values,
      },
      driver_parameters: this.parameters,
    };
  }

  private allocation(name: string, type: number): ConstantAllocation {
    const begin = name === "ubo_ranges" ? this.rangesBegin : 0;
    const end = name === "ubo_ranges" ? this.promotion.end : name === "driver_params" ? this.rangesBegin : 0;
    return { type, name, begin, bytes: end - begin, reserved_vec4: 0, reserved_alignment_vec4: 0 };
  }
}

function parametersOf({ code, order }: LaneShader): DriverParameter[] {
  const parameters: DriverParameter[] = [];
  for (let i = 0; i < order.length; i++) {
    const name = code.opcode(order[i]) === LaneOp.System ? PARAMETERS.get(code.immediate(order[i])) : undefined;
    if (name && !parameters.includes(name)) parameters.push(name);
  }
  return parameters;
}
