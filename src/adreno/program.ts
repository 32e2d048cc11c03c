// What a compilation for the Adreno 740 gives. The two records are stored as JSON, so their keys are the files' own.
// Sizes and offsets are bytes unless a name says otherwise.
import type { SourceMap } from "../machine/source-map.ts";
import type { MetalSampler } from "../pipeline/metal-function.ts";
import type { DescriptorType, Stage } from "../pipeline/state.ts";

/** The buffer slots that the packer takes. */
export const MAX_BINDINGS = 16;

/** Bytes [source_begin, source_end) of a buffer slot go to `destination_begin` in the constant image. */
export interface UploadRange {
  binding: number;
  source_begin: number;
  source_end: number;
  destination_begin: number;
  bindless: boolean;
  global: boolean;
  descriptor_set: number;
}

/** A load that the code makes from an upload range. */
export interface SourceRead {
  binding: number;
  offset: number;
  bytes: number;
}

export interface ConstantAllocation {
  type: number;
  name: string;
  begin: number;
  bytes: number;
  reserved_vec4: number;
  reserved_alignment_vec4: number;
}

export interface LiteralPool {
  destination_begin: number;
  logical_words: number;
  padded_words: number;
  cpu_upload: boolean;
  values: number[];
}

/** A word that the driver writes into the `driver_params` allocation. */
export type DriverParameter =
  "group_count_x" | "group_count_y" | "group_count_z" | "base_vertex" | "base_instance" | "draw_index" | "view_index";

/** What the driver binds at a slot, for the packer and for `ldc`. */
export type BufferSlot = {
  slot: number;
  /** Whether the code still loads from it, so that the packer's copy is not enough. */
  loaded: boolean;
  /** The least that the driver may bind. */
  minimum_bytes: number;
} & ({ kind: "buffer"; set: number; binding: number } | { kind: "push_constants" } | { kind: "constant_data" });

/**
 * A binding's 64-byte descriptors. Those of element n start at `index + n * stride` under the bindless `base`.
 * A combined image and sampler has the image first. A storage buffer has one for words and halves, then one for bytes.
 */
export interface BindlessBinding {
  set: number;
  binding: number;
  type: DescriptorType;
  count: number;
  base: number;
  index: number;
  stride: number;
}

/** An attribute, a varying or a system value. Slots have Mesa's numbers. */
export interface Ir3Input {
  slot: number;
  /** 4 * register + component of the first component, or `NO_REGISTER` for a varying. */
  register_id: number;
  component_mask: number;
  /** For a varying: where its first component lies among those that the code interpolates. */
  inloc: number;
  system_value: boolean;
  half: boolean;
  /** For a varying: the components that are not interpolated. */
  flat_mask?: number;
}

export interface Ir3Output {
  slot: number;
  /** Its components are in the registers from this one up. */
  register_id: number;
  view: number;
  aliased_components: number;
  half: boolean;
  /** The components that the shader writes. */
  component_mask: number;
}

/** r63.x */
export const NO_REGISTER = 252;

export interface FragmentState {
  discards: boolean;
  early_fragment_tests: boolean;
  per_sample: boolean;
  /** Whether colour output 1 is the second blend source of target 0. */
  dual_source: boolean;
}

/** `.ir3.json`: what the hardware needs. */
export interface Ir3Record {
  format_version: 1;
  stage: Stage;
  generation: number;
  gpu_name: string;
  chip_id: string;
  binary_bytes: number;
  code_dwords: number;
  binary_alignment_bytes: number;
  instruction_groups: number;
  constant_bytes: number;
  upload_alignment_bytes: number;
  max_full_register: number;
  max_half_register: number;
  branch_stack: number;
  subgroup_size: number;
  double_threadsize: boolean;
  private_bytes_per_fiber: number;
  private_per_wave: boolean;
  main_instructions: number;
  preamble_instructions: number;
  early_preamble: boolean;
  constant_data_offset: number;
  constant_data_bytes: number;
  app_ubo_slots: number;
  remaining_ubo_slots: number;
  driver_parameter_words: number;
  driver_params_ubo: number;
  primitive_params_ubo: number;
  primitive_map_ubo: number;
  push_ubo_with_preamble: boolean;
  load_shader_consts_via_preamble: boolean;
  input_attribute_slots: number;
  output_words: number;
  writes_position: boolean;
  runtime_binding_qualified: false;
  gpu_executed: false;
  binding_state: {
    branch_stack_hw: number;
    merged_registers: boolean;
    input_words: number;
    need_full_quad: boolean;
    need_pixel_lod: boolean;
  };
  constant_limits_vec4: { pipeline: number; geometry: number; fragment: number; safe: number };
  allocations: ConstantAllocation[];
  ubo_ranges: UploadRange[];
  source_reads: SourceRead[];
  immediates: LiteralPool;
  inputs: Ir3Input[];
  outputs: Ir3Output[];
  /** The words of the `driver_params` allocation, in order. */
  driver_parameters: DriverParameter[];
  buffer_slots: BufferSlot[];
  descriptors: BindlessBinding[];
  writes_memory: boolean;
  workgroup_size?: [number, number, number];
  shared_bytes?: number;
  fragment?: FragmentState;
}

/** A parameter of a Metal function, or what stands for one in SPIR-V. */
export interface InterfaceInput {
  argument: number;
  kind: string;
  unused: boolean;
  index: number;
  components: number;
  minimum_bytes: number;
  bound_source: string;
  minimum_alignment: number;
  identity?: string;
  interpolation?: string;
  sampling?: string;
  name?: string;
  /** For a resource: its place among the `descriptors` of the other record. */
  set?: number;
  binding?: number;
  access?: string;
  /** For a Metal buffer: 1 device, 2 constant or 3 threadgroup. Threadgroup memory has its own numbers for `index`. */
  address_space?: number;
  /** For a member of an argument buffer: its byte offset there. */
  offset?: number;
  /** Whether a function constant decides that it exists. */
  optional?: boolean;
  /** For an attribute or a varying of a Metal function: the `n` from which its slot in the other record is counted. */
  location?: number;
}

export interface InterfaceOutput {
  slot: number;
  components: number;
  identity: string;
  /** For a varying of a Metal function, as for an input. */
  location?: number;
  target?: number;
  blend_index?: number;
}

/** `.interface.json`: what the source function declares. */
export interface InterfaceRecord {
  format_version: 1;
  function: string;
  stage: Stage;
  runtime_resource_layout_qualified: false;
  inputs: InterfaceInput[];
  outputs: InterfaceOutput[];
  /** For a Metal function: its `constexpr` samplers, which the driver must bind. */
  samplers?: MetalSampler[];
}

export interface AdrenoStats {
  /** With the nops. */
  instructions: number;
  /** Bytes of instructions, without the padding and the constant data that follow them. */
  codeBytes: number;
  /** In vec4 registers. */
  fullRegisters: number;
  halfRegisters: number;
  spilledRegisters: number;
  privateBytes: number;
  constantBytes: number;
}

/** Machine code for one entry point, and all that a driver needs to launch it. */
export interface AdrenoProgram {
  stage: Stage;
  entry: string;
  target: "a740";
  /** Instructions, padding, then constant data. Load it on a 128-byte boundary. */
  code: Uint8Array;
  stats: AdrenoStats;
  ir3: Ir3Record;
  interface: InterfaceRecord;
  /** Which parts of the pipeline state were derived from the shaders, such as `descriptors`. */
  assumed: string[];
  sourceMap?: SourceMap;
}
