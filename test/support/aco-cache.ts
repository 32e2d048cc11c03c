// Reads shaders out of RADV's pipeline cache, the one place where it shows GFX6 code, and adds the register values that
// the driver would derive. The layout is private to Mesa 22.3; a cache of any other version is refused.
import { type Chip, Feature, Generation, hasFeature } from "../../src/amd/isa/chip.ts";
import type {
  AmdProgram,
  AmdRegisters,
  AmdStats,
  PlacedBinding,
  ScalarArgument,
  UserArgument,
} from "../../src/amd/program.ts";
import { PrimitiveStageSgpr } from "../../src/amd/program.ts";
import { DESCRIPTOR_TYPES, type DescriptorType } from "../../src/pipeline/state.ts";
import { alignUp } from "../../src/semantics/integer.ts";

/** A line of the driver's output. Descriptor types and formats are Vulkan's numbers. */
export interface AcoReport {
  index: number;
  pushConstantBytes: number;
  bindings: { set: number; binding: number; type: number; count: number }[];
  targets: number[];
  stages: Record<string, number>[];
}

interface StageDump {
  stats: AmdStats;
  nir: string;
}

const FIRST_RECORD = 232;

/** Byte offsets in a shader's record. */
enum At {
  Stage = 4,
  InputEnable = 36,
  InputAddress = 40,
  Rsrc1 = 52,
  Rsrc2 = 56,
  InlinePushConstants = 64,
  SetSgprs = 88,
  OtherSgprs = 152,
  ParameterSlots = 212,
  ClipMask = 276,
  CullMask = 277,
  ParameterCount = 278,
  ExportsPrimitiveId = 287,
  PositionCount = 292,
  RecordBytes = 1296,
  FullBytes = 1304,
  CodeBytes = 1308,
  StatisticsBytes = 1320,
  Code = 1324,
}

/** Places in the table at `At.OtherSgprs`. */
enum UserData {
  Scratch,
  PushConstants,
  InlinePushConstants,
  SetTable,
  ViewIndex,
  VertexBuffersOrGroupCount = 11,
  BaseVertex,
}

const MESA_STAGES = { vertex: 0, fragment: 4, compute: 5 };
const VARYING_SLOTS: Record<string, number> = {
  CLIP_DIST0: 17,
  CLIP_DIST1: 18,
  PRIMITIVE_ID: 21,
  LAYER: 22,
  VIEWPORT: 23,
  PNTC: 25,
};
const FIRST_GENERIC_SLOT = 32;
/** A parameter slot from here up stands for one of the four default values. */
const DEFAULT_PARAMETER = 64;
const DESCRIPTOR_BYTES: Partial<Record<DescriptorType, number>> = {
  combinedImageSampler: 96,
  sampledImage: 64,
  inputAttachment: 64,
  storageImage: 32,
};
/** By Vulkan format: RGBA8 as unorm, uint and sint. RGBA32 is 9. */
const EXPORT_FORMATS: Record<number, number> = { 37: 4, 41: 7, 42: 8 };

export function unpackPrograms(chip: Chip, report: AcoReport, cache: Buffer, dumps: StageDump[]): AmdProgram[] {
  const stages = dumps.length === 1 ? (["compute"] as const) : (["vertex", "fragment"] as const);
  let start = FIRST_RECORD;
  return stages.map((stage, index) => {
    const { stats, nir } = dumps[index];
    const record = cache.subarray(start);
    const word = (at: At): number => record.readInt32LE(at);
    if (record.length < At.Code || word(At.Stage) !== MESA_STAGES[stage] || word(At.CodeBytes) !== stats.codeBytes) {
      throw new Error("This pipeline cache is not laid out as that of Mesa 22.3.");
    }
    start += word(At.RecordBytes);
    const registers: AmdRegisters = { PGM_RSRC1: word(At.Rsrc1), PGM_RSRC2: word(At.Rsrc2) };
    if (stage === "compute") Object.assign(registers, computeRegisters(nir));
    else if (stage === "vertex") Object.assign(registers, vertexRegisters(record));
    else
      Object.assign(registers, inputRegisters(record, cache.subarray(FIRST_RECORD), nir), outputRegisters(report, nir));
    const code = At.Code + word(At.StatisticsBytes);
    const vertexFacts = {
      vertexBuffers: [0],
      positionExports: 0,
      parameterExports: 0,
      clipMask: 0,
      cullMask: 0,
      varyings: [],
    };
    return {
      stage,
      entry: "main",
      target: chip.name,
      waveSize: chip.waveSize,
      isFromAco: true,
      code: new Uint8Array(record.subarray(code, code + word(At.FullBytes))),
      stats,
      arguments: { sgprs: userArguments(chip, record, stage, nir), vgprs: [] },
      registers,
      addressHigh: chip.generation === Generation.Gfx6 ? 0 : 0xffff8000,
      descriptors: placeBindings(report),
      pushConstantBytes: report.pushConstantBytes,
      assumed: [],
      writesMemory: writesMemory(nir),
      vertex: stage === "vertex" ? vertexFacts : undefined,
    };
  });
}

function writesMemory(nir: string): boolean {
  return /intrinsic (store_ssbo|store_global|\w*image_store|\w*atomic)/.test(nir);
}

function placeBindings({ bindings, pushConstantBytes }: AcoReport): PlacedBinding[] {
  const ends = new Map<number | "dynamic", number>([["dynamic", pushConstantBytes]]);
  return bindings
    .toSorted((a, b) => a.set - b.set || a.binding - b.binding)
    .map((given) => {
      const type = DESCRIPTOR_TYPES[given.type];
      const table = type.endsWith("Dynamic") ? "dynamic" : given.set;
      const stride = DESCRIPTOR_BYTES[type] ?? 16;
      const offset = alignUp(ends.get(table) ?? 0, Math.min(stride, 32));
      ends.set(table, offset + stride * given.count);
      return { ...given, type, offset, stride };
    });
}

function userArguments(chip: Chip, record: Buffer, stage: string, nir: string): ScalarArgument[] {
  const base = stage === "vertex" && hasFeature(chip, Feature.PrimitiveStage) ? PrimitiveStageSgpr.FirstUser : 0;
  const groupCount = chip.generation >= Generation.Gfx10 ? "workgroupCountValues" : "workgroupCount";
  const placed: ScalarArgument[] = [];
  // An entry is the first SGPR, or -1, and a count.
  const place = (entry: number, ...list: UserArgument[]): void => {
    const first = record.readInt8(entry);
    if (first >= 0)
      placed.push(
        ...list.map((argument, index) => ({
          ...argument,
          sgpr: (argument.kind === "scratch" ? 0 : base) + first + index,
        })),
      );
  };
  const other = (data: UserData): number => At.OtherSgprs + 2 * data;
  for (let set = 0; set < 32; set++) place(At.SetSgprs + 2 * set, { kind: "descriptorSet", set });
  const inlined = record.readBigUInt64LE(At.InlinePushConstants);
  const words = [...Array(64).keys()].filter((word) => (inlined >> BigInt(word)) & 1n);
  place(other(UserData.Scratch), { kind: "scratch" });
  place(other(UserData.PushConstants), { kind: "pushConstants" });
  place(other(UserData.InlinePushConstants), ...words.map((word) => ({ kind: "pushConstantWord", word }) as const));
  place(other(UserData.SetTable), { kind: "descriptorSetTable" });
  place(other(UserData.ViewIndex), { kind: "viewIndex" });
  place(other(UserData.VertexBuffersOrGroupCount), { kind: stage === "compute" ? groupCount : "vertexBuffers" });
  const drawIndex: UserArgument[] = nir.includes("load_draw_id") ? [{ kind: "drawIndex" }] : [];
  const bases: UserArgument[] = [{ kind: "baseVertex" }, ...drawIndex, { kind: "baseInstance" }];
  place(other(UserData.BaseVertex), ...bases.slice(0, record[other(UserData.BaseVertex) + 1]));
  return placed;
}

function computeRegisters(nir: string): Partial<AmdRegisters> {
  const [, x, y, z] = (/workgroup-size: (\d+), (\d+), (\d+)/.exec(nir) ?? []).map(Number);
  return { COMPUTE_NUM_THREAD_X: x, COMPUTE_NUM_THREAD_Y: y, COMPUTE_NUM_THREAD_Z: z };
}

function vertexRegisters(record: Buffer): Partial<AmdRegisters> {
  const distances = record[At.ClipMask] | record[At.CullMask];
  const distanceVectors = +((distances & 15) !== 0) | (+(distances > 15) << 1);
  const positions = record[At.PositionCount];
  const miscVector = positions - 1 - (distanceVectors & 1) - (distanceVectors >> 1);
  return {
    SPI_VS_OUT_CONFIG: (Math.max(record[At.ParameterCount], 1) - 1) << 1,
    // The primitive stage, which passes primitives through unless it has to give their ids to vertices.
    VGT_SHADER_STAGES_EN: (1 << 13) | (record[At.ExportsPrimitiveId] ? 0 : 3 << 25),
    VGT_PRIMITIVEID_EN: record[At.ExportsPrimitiveId],
    SPI_SHADER_POS_FORMAT: 0x4444 >> (4 * (4 - positions)),
    PA_CL_VS_OUT_CNTL: record[At.ClipMask] | (distances << 8) | (miscVector << 21) | (distanceVectors << 22),
  };
}

function inputRegisters(record: Buffer, vertexRecord: Buffer, nir: string): Partial<AmdRegisters> {
  const controls: number[] = [];
  const declarations =
    /decl_var .*shader_in INTERP_MODE_(\w+) (\S+) .*\(VARYING_SLOT_([A-Z_\d]+)\S*, (\d+), \d+\)( compact)?/g;
  for (const [, mode, type, name, interpolant, compact] of nir.matchAll(declarations)) {
    const first = VARYING_SLOTS[name] ?? FIRST_GENERIC_SLOT + Number(name.slice("VAR".length));
    const elements = Number(/\[(\d+)\]/.exec(type)?.[1] ?? 1) * Number(/mat(\d)/.exec(type)?.[1] ?? 1);
    for (let element = 0; element < (compact ? Math.ceil(elements / 4) : elements); element++) {
      const slot = vertexRecord[At.ParameterSlots + first + element];
      const defaultValue = slot === 255 ? 0 : slot - DEFAULT_PARAMETER;
      controls[Number(interpolant) + element] =
        slot < 32 ? slot | (+(mode === "FLAT") << 10) : 0x20 | (defaultValue << 8);
    }
  }
  return {
    SPI_PS_INPUT_ENA: record.readInt32LE(At.InputEnable),
    SPI_PS_INPUT_ADDR: record.readInt32LE(At.InputAddress),
    SPI_PS_IN_CONTROL: controls.length,
    SPI_PS_INPUT_CNTL: controls,
    SPI_BARYC_CNTL: 1 << 24,
  };
}

function outputRegisters({ targets }: AcoReport, nir: string): Partial<AmdRegisters> {
  // Mesa numbers the results: depth, stencil, an unused one, the sample mask, then colours.
  const written = new Set(
    Array.from(nir.matchAll(/intrinsic store_output .*io location=(\d+)/g), (match) => Number(match[1])),
  );
  const [depth, stencil, mask] = [0, 1, 3].map((result) => +written.has(result));
  const colors = [...targets.keys()].filter((target) => written.has(4 + target));
  const discards = +/intrinsic (discard|demote|terminate)/.test(nir);
  return {
    SPI_SHADER_COL_FORMAT: colors.reduce(
      (all, target, slot) => all | ((EXPORT_FORMATS[targets[target]] ?? 9) << (4 * slot)),
      0,
    ),
    CB_SHADER_MASK: colors.reduce((all, target) => all | (15 << (4 * target)), 0),
    SPI_SHADER_Z_FORMAT: depth ? (mask ? 9 : 1 + stencil) : 7 * (stencil | mask),
    DB_SHADER_CONTROL: depth | (stencil << 1) | (discards << 6) | (mask << 8) | (+writesMemory(nir) << 9),
  };
}
