// Joins a stage's code, constants and interface into its binary and `.ir3.json`.
import type { LaneShader } from "../lane/shader.ts";
import { alignUp } from "../semantics/integer.ts";
import { WAVE_SIZE } from "./capabilities.ts";
import { CONSTANT_FILE_BYTES } from "./constants/file.ts";
import { UPLOAD_GRANULE } from "./constants/promote.ts";
import type { Layout } from "./interface/bindings.ts";
import { VaryingSlot } from "./interface/slots.ts";
import { GROUP_BYTES, paddedBytes } from "./isa/padding.ts";
import { type Ir3Record, MAX_BINDINGS } from "./program.ts";
import type { CompiledCode, StageContext } from "./stage.ts";

const MAX_BRANCH_STACK = 64;
/** What is left to each stage when five must share the constant file. */
const SAFE_VEC4 = 100;

export function finishBinary(
  shader: LaneShader,
  compiled: CompiledCode,
  { constants, bindings, varyings }: StageContext,
  layout: Layout,
): { code: Uint8Array; ir3: Ir3Record } {
  const slots = bindings.slots();
  const table = slots.some(({ kind }) => kind === "constant_data") ? shader.table : [];
  const codeBytes = compiled.code.length;
  const dataOffset = paddedBytes(codeBytes);
  const code = new Uint8Array(alignUp(dataOffset + 4 * table.length, GROUP_BYTES));
  code.set(compiled.code);
  const view = new DataView(code.buffer);
  for (let i = 0; i < table.length; i++) view.setUint32(dataOffset + 4 * i, table[i], true);

  const { constant_bytes, allocations, ubo_ranges, source_reads, immediates, driver_parameters } = constants.fields();
  const { stage } = shader;
  const { outputs } = compiled;
  const wholeFile = CONSTANT_FILE_BYTES / 16;
  const ir3: Ir3Record = {
    format_version: 1,
    stage,
    generation: 7,
    gpu_name: "FD740",
    chip_id: "0x43050a01",
    binary_bytes: code.length,
    code_dwords: codeBytes / 4,
    binary_alignment_bytes: GROUP_BYTES,
    instruction_groups: Math.ceil(codeBytes / GROUP_BYTES),
    constant_bytes,
    upload_alignment_bytes: UPLOAD_GRANULE,
    max_full_register: compiled.maxFullRegister,
    max_half_register: compiled.maxHalfRegister,
    branch_stack: compiled.branchStack,
    subgroup_size: WAVE_SIZE,
    double_threadsize: false,
    private_bytes_per_fiber: compiled.privateBytes,
    private_per_wave: false,
    main_instructions: codeBytes / 8,
    preamble_instructions: 0,
    early_preamble: false,
    constant_data_offset: table.length > 0 ? dataOffset : 0,
    constant_data_bytes: 4 * table.length,
    app_ubo_slots: bindings.buffers.length,
    remaining_ubo_slots: slots.filter(({ loaded, slot }) => loaded && slot < MAX_BINDINGS).length,
    driver_parameter_words: driver_parameters.length,
    driver_params_ubo: -1,
    primitive_params_ubo: -1,
    primitive_map_ubo: -1,
    push_ubo_with_preamble: false,
    load_shader_consts_via_preamble: false,
    input_attribute_slots: compiled.inputs.filter(({ system_value }) => !system_value).length,
    output_words: 4 * outputs.length,
    writes_position: stage === "vertex" && outputs.some(({ slot }) => slot === VaryingSlot.Position),
    runtime_binding_qualified: false,
    gpu_executed: false,
    binding_state: {
      branch_stack_hw: alignUp(Math.min(compiled.branchStack, MAX_BRANCH_STACK), 2),
      merged_registers: true,
      input_words: varyings.words,
      need_full_quad: compiled.needFullQuad,
      need_pixel_lod: compiled.needPixelLod,
    },
    constant_limits_vec4: { pipeline: wholeFile, geometry: wholeFile, fragment: wholeFile, safe: SAFE_VEC4 },
    allocations,
    ubo_ranges,
    source_reads,
    immediates,
    inputs: [...compiled.inputs, ...varyings.inputs],
    outputs,
    driver_parameters,
    buffer_slots: slots,
    descriptors: layout.bindings,
    writes_memory: compiled.writesMemory,
  };
  if (stage === "compute") {
    ir3.workgroup_size = shader.workgroupSize;
    ir3.shared_bytes = shader.sharedBytes;
  } else if (stage === "fragment") {
    ir3.fragment = {
      discards: compiled.discards,
      early_fragment_tests: shader.earlyFragmentTests,
      per_sample: shader.perSample,
      dual_source: shader.dualSource,
    };
  }
  return { code, ir3 };
}
