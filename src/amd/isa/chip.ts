// What differs between the chips, other than their opcodes and encodings.
import { alignUp } from "../../semantics/integer.ts";

/** In the order of the instruction table's columns. `Gfx10` is GFX10.3 alone. */
export enum Generation {
  Gfx6,
  Gfx9,
  Gfx10,
  Gfx11,
}

export const CHIP_NAMES = ["gfx600", "gfx900", "gfx1030", "gfx1100"] as const;
export type ChipName = (typeof CHIP_NAMES)[number];
export type WaveSize = 32 | 64;

/** What `hasInstruction` cannot tell. */
export enum Feature {
  Wave32 = 1 << 0,
  /** 16-bit and packed arithmetic. */
  Half = 1 << 1,
  Dpp = 1 << 2,
  /** The DPP controls that reach across rows of 16 lanes: wave shifts and row broadcasts. */
  DppAcrossRows = 1 << 3,
  /** Eight-lane DPP, and the row share and row xor controls. */
  Dpp8 = 1 << 4,
  Sdwa = 1 << 5,
  Vop3Literal = 1 << 6,
  Vop3Dpp = 1 << 7,
  /** The `addr64` mode of buffer instructions. The other chips have `global_*` and `scratch_*`. */
  Addr64 = 1 << 8,
  /** LDS accesses are checked against M0. */
  LdsLimit = 1 << 9,
  /** Stores count on `vscnt`, and not on `vmcnt`. */
  StoreCounter = 1 << 10,
  /** Image instructions name their dimension, and may take their address from scattered VGPRs. */
  ImageDimension = 1 << 11,
  /** One code names a format, instead of a data format and a number format. */
  UnifiedFormats = 1 << 12,
  /** `v_cmpx_*` writes nothing but EXEC. */
  ExecOnlyCompare = 1 << 13,
  /** `Reg.Null` exists. */
  NullRegister = 1 << 14,
  /** The vertex stage is the merged primitive stage, and its parameters go through the attribute ring. */
  PrimitiveStage = 1 << 15,
  /** The three local ids share `v0`. */
  PackedLocalIds = 1 << 16,
  /** The hardware gives each wave its scratch address, so there is no offset SGPR and nothing to set up. */
  ScratchBase = 1 << 17,
}

/** A chip, running waves of one size. */
export interface Chip {
  readonly name: ChipName;
  /** Such as `GFX10.3`, for messages. */
  readonly family: string;
  readonly generation: Generation;
  /** A set of `Feature` bits. */
  readonly features: number;
  readonly waveSize: WaveSize;
  /** SGPRs in a lane mask. */
  readonly maskWords: number;
  /** The lanes that run together, beyond which `ds_bpermute_b32` does not reach. */
  readonly simdLanes: number;

  /** How many SGPRs an instruction can name. */
  readonly sgprs: number;
  /** Those that an allocation holds above the named ones, for VCC and the like. */
  readonly extraSgprs: number;
  readonly sgprGranule: number;
  /** Infinite where every wave gets them all. */
  readonly sgprsPerSimd: number;
  /** For each lane of this wave size. */
  readonly vgprsPerSimd: number;
  /** The step in which VGPRs are allocated, and the one in which PGM_RSRC1 counts them. */
  readonly vgprGranule: number;
  readonly vgprEncodingGranule: number;
  readonly graphicsUserSgprs: number;
  readonly maxWavesPerSimd: number;
  /** Of the unit that holds a workgroup: a compute unit, or from GFX10 a workgroup processor. */
  readonly simdsPerUnit: number;
  readonly ldsPerUnit: number;
  readonly maxLdsBytes: number;
  /** The step in which LDS is allocated, and the one in which PGM_RSRC2 counts it. */
  readonly ldsGranule: number;
  readonly ldsEncodingGranule: number;

  /** Scalar values, literals included, that one vector instruction can read. 64-bit shifts always take one. */
  readonly constantBus: number;
  /** In bytes. */
  readonly maxScalarOffset: number;
  /** Of `global_*` and `scratch_*`. The least is one below its negative. */
  readonly maxFlatOffset: number;
  /** The longest image address that may be scattered. */
  readonly scatteredAddresses: number;
  /** Word 3 of a descriptor of plain 32-bit data. */
  readonly rawBufferFormat: number;
  readonly maxVmcnt: number;
  readonly maxLgkmcnt: number;
}

export const COMPUTE_USER_SGPRS = 16;

export const GFX600: Chip = {
  name: "gfx600",
  family: "GFX6",
  generation: Generation.Gfx6,
  features: Feature.Addr64 | Feature.LdsLimit,
  waveSize: 64,
  maskWords: 2,
  simdLanes: 64,
  sgprs: 104,
  extraSgprs: 2,
  sgprGranule: 8,
  sgprsPerSimd: 512,
  vgprsPerSimd: 256,
  vgprGranule: 4,
  vgprEncodingGranule: 4,
  graphicsUserSgprs: 16,
  maxWavesPerSimd: 10,
  simdsPerUnit: 4,
  ldsPerUnit: 65536,
  maxLdsBytes: 32768,
  ldsGranule: 256,
  ldsEncodingGranule: 256,
  constantBus: 1,
  maxScalarOffset: 1020,
  maxFlatOffset: 0,
  scatteredAddresses: 0,
  rawBufferFormat: 0x00027fac,
  maxVmcnt: 15,
  maxLgkmcnt: 15,
};

export const GFX900: Chip = {
  ...GFX600,
  name: "gfx900",
  family: "GFX9",
  generation: Generation.Gfx9,
  features: Feature.Half | Feature.Dpp | Feature.DppAcrossRows | Feature.Sdwa,
  sgprs: 102,
  sgprGranule: 16,
  sgprsPerSimd: 800,
  graphicsUserSgprs: 32,
  maxLdsBytes: 65536,
  ldsGranule: 512,
  ldsEncodingGranule: 512,
  maxScalarOffset: 0xffffc,
  maxFlatOffset: 4095,
  maxVmcnt: 63,
};

const RDNA_FEATURES =
  Feature.Wave32 |
  Feature.Half |
  Feature.Dpp |
  Feature.Dpp8 |
  Feature.Vop3Literal |
  Feature.StoreCounter |
  Feature.ImageDimension |
  Feature.UnifiedFormats |
  Feature.ExecOnlyCompare |
  Feature.NullRegister;

export const GFX1030: Chip = {
  ...GFX900,
  name: "gfx1030",
  family: "GFX10.3",
  generation: Generation.Gfx10,
  features: RDNA_FEATURES | Feature.Sdwa,
  simdLanes: 32,
  sgprs: 106,
  sgprsPerSimd: Number.POSITIVE_INFINITY,
  vgprsPerSimd: 512,
  vgprGranule: 8,
  maxWavesPerSimd: 16,
  ldsPerUnit: 131072,
  ldsGranule: 1024,
  constantBus: 2,
  maxFlatOffset: 2047,
  scatteredAddresses: 13,
  rawBufferFormat: 0x31016fac,
  maxLgkmcnt: 63,
};

export const GFX1100: Chip = {
  ...GFX1030,
  name: "gfx1100",
  family: "GFX11",
  generation: Generation.Gfx11,
  features: RDNA_FEATURES | Feature.Vop3Dpp | Feature.PrimitiveStage | Feature.PackedLocalIds | Feature.ScratchBase,
  vgprsPerSimd: 768,
  vgprGranule: 12,
  maxFlatOffset: 4095,
  scatteredAddresses: 5,
  rawBufferFormat: 0x30016fac,
};

/** Half the lanes leave room for twice the registers. */
function inWave32(chip: Chip): Chip {
  const { vgprsPerSimd, vgprGranule, vgprEncodingGranule } = chip;
  return {
    ...chip,
    waveSize: 32,
    maskWords: 1,
    vgprsPerSimd: 2 * vgprsPerSimd,
    vgprGranule: 2 * vgprGranule,
    vgprEncodingGranule: 2 * vgprEncodingGranule,
  };
}

/** Oldest first, and those with waves of 64 before the rest. */
export const CHIPS: readonly Chip[] = [GFX600, GFX900, GFX1030, GFX1100, inWave32(GFX1030), inWave32(GFX1100)];

export function findChip(name: string, waveSize = 64): Chip | undefined {
  return CHIPS.find((chip) => chip.name === name && chip.waveSize === waveSize);
}

export function hasFeature(chip: Chip, feature: Feature): boolean {
  return (chip.features & feature) !== 0;
}

/** The SGPRs that a wave takes besides those that its code names. Before GFX10, `flat_scratch` lies six from the top. */
export function reservedSgprs(chip: Chip, usesScratch: boolean): number {
  return usesScratch && chip.generation === Generation.Gfx9 ? 6 : chip.extraSgprs;
}

/** The most VGPRs that a wave can have if so many are to share a SIMD. */
export function vgprsForWaves(chip: Chip, waves: number): number {
  return Math.min(256, Math.floor(chip.vgprsPerSimd / waves / chip.vgprGranule) * chip.vgprGranule);
}

/** `sgprs` includes the reserved ones. */
export function wavesPerSimd(chip: Chip, sgprs: number, vgprs: number, ldsBytes = 0, wavesPerGroup = 1): number {
  const groups = Math.floor(chip.ldsPerUnit / alignUp(ldsBytes, chip.ldsGranule));
  return Math.min(
    chip.maxWavesPerSimd,
    Math.floor(chip.vgprsPerSimd / (Math.ceil(vgprs / chip.vgprGranule) * chip.vgprGranule)),
    Math.floor(chip.sgprsPerSimd / alignUp(sgprs, chip.sgprGranule)),
    Math.ceil((groups * wavesPerGroup) / chip.simdsPerUnit),
  );
}
