// What the colour and depth units make of a fragment shader's exports.

import { type FragmentResults, LANES, MAX_COLOR_TARGETS } from "../../job/engine.ts";
import { floatBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { extractUnsigned, signed16 } from "../../semantics/integer.ts";
import { Generation } from "../isa/chip.ts";
import { ExportTarget, isDualSource } from "../isa/formats.ts";
import { Instruction, Modifier } from "../isa/instruction.ts";
import type { LoadedShader } from "./shader.ts";
import type { Wave } from "./wave.ts";

/** Bits of DB_SHADER_CONTROL. */
export enum DepthControl {
  ExportsDepth = 1 << 0,
  ExportsStencil = 1 << 1,
  Kills = 1 << 6,
  ExportsMask = 1 << 8,
  RunsOnDepthFail = 1 << 9,
  DepthBeforeShader = 1 << 12,
}

interface ExportFormat {
  channels: number;
  /** For a packed format, the 32 bits that a 16-bit field stands for. */
  unpack?: (field: number) => number;
}

/** By their code in SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT. */
const EXPORT_FORMATS: (ExportFormat | undefined)[] = [
  undefined,
  { channels: 0b0001 },
  { channels: 0b0011 },
  { channels: 0b1001 },
  { channels: 15, unpack: (field) => floatBits(toHalf(field)) },
  { channels: 15, unpack: (field) => floatBits(field / 0xffff) },
  { channels: 15, unpack: (field) => floatBits(Math.max(signed16(field) / 0x7fff, -1)) },
  { channels: 15, unpack: (field) => field },
  { channels: 15, unpack: signed16 },
  { channels: 15 },
];

const DEPTH_CHANNEL = 0;
const SAMPLE_MASK_CHANNEL = 2;

export class PixelExports {
  readonly depthControl: number;
  /** By export target, up to the depth target. */
  private readonly formats: (ExportFormat | undefined)[] = [];
  /** The colour target that each colour export feeds. */
  private readonly colorTargets: number[];
  private readonly shaderMask: number;

  private readonly generation: Generation;
  /** The lane of the results that is the wave's lane 0. */
  private first = 0;
  private results!: FragmentResults;
  private readonly depthBits = new Int32Array(LANES);
  private exportedTargets = 0;
  private isDone = false;
  private hasValidMask = false;
  /** Lane masks: the real fragments, those of them that the shader kept, and those that every export included. */
  private readonly covered = new Int32Array(2);
  private readonly valid = new Int32Array(2);
  private readonly supplied = new Int32Array(2);

  constructor(shader: LoadedShader) {
    const {
      SPI_SHADER_COL_FORMAT = 0,
      SPI_SHADER_Z_FORMAT = 0,
      CB_SHADER_MASK = 0,
      DB_SHADER_CONTROL = 0,
    } = shader.program.registers;
    this.generation = shader.chip.generation;
    this.depthControl = DB_SHADER_CONTROL;
    this.shaderMask = CB_SHADER_MASK;
    const all = Array.from({ length: MAX_COLOR_TARGETS }, (_, target) => target);
    const codes = all.map((target) => extractUnsigned(SPI_SHADER_COL_FORMAT, 4 * target, 4));
    const count = codes.findLastIndex((code) => code !== 0) + 1;
    if (codes.slice(0, count).includes(0)) {
      shader.refuse(
        "has a gap in SPI_SHADER_COL_FORMAT, which hangs the hardware; number the exports without gaps, or fill it with R32",
      );
    }
    this.formats = [...codes, SPI_SHADER_Z_FORMAT & 15].map((code) => EXPORT_FORMATS[code]);
    // Exports that are numbered without gaps feed the targets of CB_SHADER_MASK in turn.
    const masked = all.filter((target) => extractUnsigned(CB_SHADER_MASK, 4 * target, 4) !== 0);
    this.colorTargets = masked.length === count ? masked : all;
  }

  /** Call it while EXEC still holds the covered lanes. */
  begin(wave: Wave, results: FragmentResults, first: number): void {
    this.first = first;
    this.results = results;
    this.exportedTargets = 0;
    this.isDone = false;
    this.hasValidMask = false;
    this.supplied.fill(-1);
    for (let half = 0; half < 2; half++) this.covered[half] = wave.exec(half);
  }

  accept(wave: Wave, inst: Instruction): void {
    const isDual = isDualSource(inst.imm);
    const target = isDual ? inst.imm - ExportTarget.DualSource : inst.imm;
    if (this.isDone) wave.stop("export", "exports after the export that has done");
    if (target > ExportTarget.Null) wave.stop("export", "exports to a target of the vertex stage");
    this.isDone = (inst.modifiers & Modifier.Done) !== 0;
    const isGfx11 = this.generation === Generation.Gfx11;
    const setsValidMask = isGfx11 || (inst.modifiers & Modifier.Vm) !== 0;
    this.hasValidMask ||= setsValidMask;
    for (let half = 0; half < 2 && setsValidMask; half++) this.valid[half] = wave.exec(half) & this.covered[half];
    if (target === ExportTarget.Null || inst.mask === 0) return;

    const format =
      this.formats[target] ?? wave.stop("export", "exports to a target that its register values give no format");
    if ((this.exportedTargets >> target) & 1) wave.stop("export", "exports to the same target twice");
    if (!(inst.mask & 1) && this.generation === Generation.Gfx6)
      wave.stop("export", "leaves bit 0 of the export's mask clear, the only one that most GFX6 chips look at");
    if (!isGfx11 && !format.unpack !== !(inst.modifiers & Modifier.Compr))
      wave.stop("export", "sets compr otherwise than the export's format needs");
    this.exportedTargets |= 1 << target;
    for (let half = 0; half < 2; half++) this.supplied[half] &= wave.exec(half);
    const plain = this.inGfx6Form(inst, format);
    if (target === ExportTarget.Depth) this.acceptDepth(wave, plain, format);
    else if (isDual) this.acceptSources(wave, plain, format, target);
    else this.acceptColor(wave, plain, format, this.colorTargets[target]);
  }

  /** GFX11 has a mask bit for each packed register. From GFX10, the alpha of a red and alpha pair comes second. */
  private inGfx6Form(inst: Instruction, format: ExportFormat): Instruction {
    const { mask } = inst;
    if (format.unpack && this.generation === Generation.Gfx11)
      return Object.assign(new Instruction(), inst, { mask: 3 * (mask & 1) + 6 * (mask & 2) });
    if (format.channels !== 0b1001 || this.generation < Generation.Gfx10) return inst;
    return Object.assign(new Instruction(), inst, { mask: (mask & 1) | ((mask & 2) << 2), src3: inst.src1 });
  }

  private acceptColor(wave: Wave, inst: Instruction, format: ExportFormat, target: number): void {
    const channels = inst.mask & format.channels & (this.shaderMask >> (4 * target));
    this.results.colorMask |= channels << (4 * target);
    for (let channel = 0; channel < 4; channel++) {
      if ((channels >> channel) & 1)
        copyChannel(wave, inst, format, channel, this.results.colors[target], channel * LANES + this.first);
    }
  }

  /** One export has both blend sources of the even pixels, side by side, and the other has those of the odd pixels. */
  private acceptSources(wave: Wave, inst: Instruction, format: ExportFormat, parity: number): void {
    for (let channel = 0; channel < 4; channel++) {
      if (!(((inst.mask & format.channels) >> channel) & 1)) continue;
      const row = wave.row(inst.source(format.unpack ? channel >> 1 : channel));
      for (let source = 0; source < 2; source++) {
        this.results.colorMask |= 1 << (4 * source + channel);
        for (const lane of wave.lanes.subarray(0, wave.laneCount)) {
          if ((lane & 1) !== parity) continue;
          this.results.colors[source][channel * LANES + this.first + lane] = channelOf(
            format,
            row[lane - parity + source],
            channel,
          );
        }
      }
    }
  }

  private acceptDepth(wave: Wave, inst: Instruction, format: ExportFormat): void {
    const copy = (channel: number, out: Int32Array): void => {
      if (!(((inst.mask & format.channels) >> channel) & 1))
        wave.stop("export", "leaves out a value that DB_SHADER_CONTROL says it exports");
      copyChannel(wave, inst, format, channel, out, this.first);
    };
    if (this.depthControl & DepthControl.ExportsMask) copy(SAMPLE_MASK_CHANNEL, this.results.sampleMask);
    if (!(this.depthControl & DepthControl.ExportsDepth)) return;
    copy(DEPTH_CHANNEL, this.depthBits);
    for (let i = 0; i < wave.laneCount; i++) {
      const lane = this.first + wave.lanes[i];
      this.results.depth[lane] = toFloat(this.depthBits[lane]);
    }
  }

  finish(wave: Wave): void {
    const { covered, valid, supplied, depthControl } = this;
    // From GFX10 a shader that has nothing to say need not export.
    const isSilent = !(depthControl & DepthControl.Kills) && !this.formats.some(Boolean) && !this.hasValidMask;
    if (isSilent && this.generation >= Generation.Gfx10) return;
    if (!this.isDone) wave.stop("export", "ends without an export that has done");
    if (!this.hasValidMask) wave.stop("export", "ends without an export that has vm");
    if ((valid[0] !== covered[0] || valid[1] !== covered[1]) && !(depthControl & DepthControl.Kills)) {
      wave.stop("export", "discards fragments, but DB_SHADER_CONTROL does not enable that");
    }
    if ((valid[0] & ~supplied[0]) | (valid[1] & ~supplied[1]))
      wave.stop("export", "keeps fragments that one of its exports left out");
    const owesDepth =
      depthControl & (DepthControl.ExportsDepth | DepthControl.ExportsStencil | DepthControl.ExportsMask);
    if (owesDepth && valid[0] | valid[1] && !((this.exportedTargets >> ExportTarget.Depth) & 1)) {
      wave.stop("export", "ends without the depth export that DB_SHADER_CONTROL announces");
    }
    for (let lane = 0; lane < wave.size; lane++) this.results.alive[this.first + lane] &= valid[lane >> 5] >>> lane;
  }
}

function channelOf({ unpack }: ExportFormat, word: number, channel: number): number {
  return unpack ? unpack((word >>> (16 * channel)) & 0xffff) : word;
}

function copyChannel(
  wave: Wave,
  inst: Instruction,
  format: ExportFormat,
  channel: number,
  out: Int32Array,
  start: number,
): void {
  const code = inst.source(format.unpack ? channel >> 1 : channel);
  wave.checkWritten(code);
  const row = wave.row(code);
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    out[start + lane] = channelOf(format, row[lane], channel);
  }
}
