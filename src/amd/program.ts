import { ShaderError } from "../base/errors.ts";
import type { SourceMap } from "../machine/source-map.ts";
import type { DescriptorBinding, Stage, VertexInput } from "../pipeline/state.ts";
import { CHIP_NAMES, CHIPS, type Chip, findChip, type WaveSize } from "./isa/chip.ts";

/** What the driver puts in a user SGPR. Table pointers are the low 32 bits of an address. */
export type UserArgument =
  /** Two SGPRs. Compute: words 0 and 1 of the scratch descriptor. Graphics: the 64-bit address of the ring table, which starts with those words. */
  | { kind: "scratch" }
  /** Points to one buffer descriptor for each entry of `vertexBuffers`. */
  | { kind: "vertexBuffers" }
  | { kind: "baseVertex" }
  | { kind: "drawIndex" }
  | { kind: "baseInstance" }
  | { kind: "viewIndex" }
  | { kind: "descriptorSet"; set: number }
  /** Points to an array of set pointers, indexed by set number. */
  | { kind: "descriptorSetTable" }
  /** Points to the push constants, which the dynamic buffer descriptors follow. */
  | { kind: "pushConstants" }
  /** One word of the push constants, by value. */
  | { kind: "pushConstantWord"; word: number }
  /** Two SGPRs: the 64-bit address of the three workgroup counts. */
  | { kind: "workgroupCount" }
  /** Three SGPRs: the counts themselves. */
  | { kind: "workgroupCountValues" };

/** What the hardware loads after the user SGPRs, as the register values ask; in the primitive stage, before them. */
export type SystemArgument =
  | { kind: "workgroupId"; axis: number }
  | { kind: "groupInfo" }
  | { kind: "primitiveMask" }
  /** Two bits for each quad: which corner of its triangle is the provoking vertex. */
  | { kind: "provokingVertices" }
  | { kind: "scratchOffset" }
  /** Primitive stage: the wave's vertex count (7:0), primitive count (15:8) and index in its group (27:24). */
  | { kind: "waveInfo" }
  /** Primitive stage: the group's place in the attribute ring (14:0), in units of 512 bytes. */
  | { kind: "attributeOffset" };

/** Where the primitive stage finds its arguments. Its `scratch` argument is always `s[0:1]`. */
export enum PrimitiveStageSgpr {
  /** The group's vertex count (20:12) and primitive count (30:22). */
  GroupInfo = 2,
  WaveInfo = 3,
  AttributeOffset = 5,
  FirstUser = 8,
}

export enum PrimitiveStageVgpr {
  /** As `exp prim` takes it. */
  Primitive = 0,
  PrimitiveId = 2,
  VertexId = 5,
  InstanceId = 8,
}

/** The byte offset of the attribute ring's descriptor in the ring table. */
export const ATTRIBUTE_RING_OFFSET = 0xa0;
/** The ring takes stores fastest in whole blocks of this many lanes. */
export const RING_LANES = 8;

export type ScalarArgument = (UserArgument | SystemArgument) & { sgpr: number };

export interface VectorArgument {
  /** Such as `vertexId`, `localIdX` or `perspectiveCenter`. */
  kind: string;
  vgpr: number;
  count: number;
}

/** A binding and its place in memory. */
export interface PlacedBinding extends Required<DescriptorBinding> {
  /** Bytes from the set's pointer, or from the push-constant pointer for a dynamic buffer. */
  offset: number;
  stride: number;
}

/** Values for the hardware's registers. Each stage has the ones that concern it. */
export interface AmdRegisters {
  PGM_RSRC1: number;
  PGM_RSRC2: number;
  SPI_VS_OUT_CONFIG?: number;
  SPI_SHADER_POS_FORMAT?: number;
  PA_CL_VS_OUT_CNTL?: number;
  VGT_PRIMITIVEID_EN?: number;
  /** From GFX9: the kind of vertex stage, and its wave size. */
  VGT_SHADER_STAGES_EN?: number;
  SPI_SHADER_IDX_FORMAT?: number;
  VGT_GS_MODE?: number;
  VGT_REUSE_OFF?: number;
  SPI_PS_INPUT_ENA?: number;
  SPI_PS_INPUT_ADDR?: number;
  SPI_PS_IN_CONTROL?: number;
  SPI_BARYC_CNTL?: number;
  /** One for each interpolant. It names the parameter export that feeds it. */
  SPI_PS_INPUT_CNTL?: number[];
  SPI_SHADER_Z_FORMAT?: number;
  SPI_SHADER_COL_FORMAT?: number;
  CB_SHADER_MASK?: number;
  DB_SHADER_CONTROL?: number;
  /** From GFX10: the bit for the wave size, which the driver adds to its own. */
  COMPUTE_DISPATCH_INITIATOR?: number;
  COMPUTE_NUM_THREAD_X?: number;
  COMPUTE_NUM_THREAD_Y?: number;
  COMPUTE_NUM_THREAD_Z?: number;
}

/** The place of one 32-bit component of a varying among the parameter exports or the interpolants. */
export interface VaryingPlace {
  /** The varying's location, or the name of a built-in. */
  location: number | string;
  component: number;
  /** Number of the parameter export (vertex) or of the interpolant (fragment). */
  slot: number;
  channel: number;
}

export interface VertexFacts {
  /** The binding number behind each descriptor of the vertex buffer table. */
  vertexBuffers: number[];
  positionExports: number;
  parameterExports: number;
  clipMask: number;
  cullMask: number;
  varyings: VaryingPlace[];
}

export interface FragmentFacts {
  interpolants: number;
  varyings: VaryingPlace[];
  /** Four bits for each colour target. */
  colorWriteMask: number;
  writesDepth: boolean;
  writesStencil: boolean;
  writesSampleMask: boolean;
  discards: boolean;
  earlyFragmentTests: boolean;
  perSample: boolean;
}

export interface AmdStats {
  instructions: number;
  /** Bytes of instructions, without the constant data that follows them. */
  codeBytes: number;
  /** With two for VCC. */
  sgprs: number;
  vgprs: number;
  spilledSgprs: number;
  spilledVgprs: number;
  scratchBytesPerWave: number;
  ldsBytes: number;
  wavesPerSimd: number;
}

/** Machine code for one entry point, and all that a driver needs to launch it. */
export interface AmdProgram {
  stage: Stage;
  entry: string;
  target: string;
  waveSize: WaveSize;
  /** Instructions, then constant data. Load it on a 256-byte boundary. */
  code: Uint8Array;
  stats: AmdStats;
  arguments: { sgprs: ScalarArgument[]; vgprs: VectorArgument[] };
  registers: AmdRegisters;
  /** Upper half of every table pointer. */
  addressHigh: number;
  /** The pipeline state that the code was compiled for, whether given or derived. */
  descriptors: PlacedBinding[];
  pushConstantBytes: number;
  vertexInput?: VertexInput;
  colorFormats?: (string | null)[];
  /** Which parts of that state were derived from the shaders, such as `vertexInput`. */
  assumed: string[];
  writesMemory: boolean;
  workgroupSize?: [number, number, number];
  vertex?: VertexFacts;
  fragment?: FragmentFacts;
  sourceMap?: SourceMap;
}

export function chipOf({ target, waveSize = 64 }: { target: string; waveSize?: number }): Chip {
  const chip = findChip(target, waveSize);
  if (chip) return chip;
  const first = findChip(target) && CHIPS.find((other) => other.waveSize === waveSize);
  const message = first
    ? `${target} has no waves of ${waveSize} lanes; the first target that has them is ${first.name}`
    : `there is no ${target} with waves of ${waveSize} lanes; the known chips are ${CHIP_NAMES.join(", ")}`;
  throw new ShaderError({ code: "unsupported/hardware", message });
}
