import { InternalError } from "../../base/errors.ts";
import type { Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Slot } from "../../lane/ops.ts";
import type { LocationType, MachineInterface, ShaderInterface } from "../../lane/shader.ts";
import { checkColorTarget } from "../../machine/output-limits.ts";
import { type Format, isIntegerFormat, parseFormat } from "../../pipeline/formats.ts";
import type { PipelineState } from "../../pipeline/state.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { ExportTarget } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";
import type { AmdRegisters, FragmentFacts } from "../program.ts";
import { type Export, emitExport, emptyExportTarget, lastPixelExport } from "./exports.ts";
import { describeVaryings, type Interpolant, type NeedlessVaryings } from "./varyings.ts";

/** Codes of SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT. */
enum ExportFormat {
  None,
  R32,
  RG32,
  RA32,
  Half,
  Uint16 = 7,
  Sint16,
  RGBA32,
}

/** Fields of DB_SHADER_CONTROL. */
enum DepthControl {
  ExportsDepth = 1 << 0,
  ExportsStencil = 1 << 1,
  EarlyThenLate = 1 << 4,
  Kills = 1 << 6,
  ExportsMask = 1 << 8,
  RunsOnDepthFail = (1 << 9) | (1 << 10),
  DepthBeforeShader = 1 << 12,
}

/** Fields of SPI_PS_INPUT_CNTL. */
enum InputControl {
  UseDefault = 0x20,
  Flat = 1 << 10,
  /** The three vertices' values as they are, in the order of the API. */
  PerVertex = UseDefault | Flat | (1 << 11),
  PointSprite = 1 << 17,
}

/** In SPI_PS_IN_CONTROL. It makes the hardware work out centroids even for fully covered pixels. */
const ALWAYS_COMPUTE_CENTROID = 1 << 14;
const WAVE32 = 1 << 15;
/** In SPI_BARYC_CNTL. */
const POSITION_AT_SAMPLE = 2 << 16;
const FRONT_FACE_AS_BITS = 1 << 24;

const ASSUMED_FORMATS = { float: "r8g8b8a8_unorm", sint: "r8g8b8a8_sint", uint: "r8g8b8a8_uint" };

/** What the selected code shows, beyond the exports. */
export interface FragmentUsage {
  interpolants: readonly Interpolant[];
  isLinked: boolean;
  inputEnable: number;
  discards: boolean;
  writesMemory: boolean;
}

/** The exports of a fragment shader, and what the driver must know of them. */
export class FragmentStage implements MachineInterface {
  private colorCount = 0;
  private colorFormat = 0;
  private colorMask = 0;
  /** Depth, stencil, sample mask and, on GFX11, alpha. */
  private depthValues: (Value | undefined)[] = [];

  constructor(
    private readonly state: PipelineState,
    private readonly chip: Chip,
    private readonly needless?: NeedlessVaryings,
  ) {}

  fixedVarying(word: number): number | undefined {
    return this.needless?.constants.get(word);
  }

  equalVarying(word: number): number | undefined {
    return this.needless?.repeats.get(word);
  }

  colorFormats({ colors }: ShaderInterface): (string | null)[] {
    if (this.state.colorFormats) return [...this.state.colorFormats];
    const formats: (string | null)[] = [];
    for (const { location, kind } of colors) formats[location] = ASSUMED_FORMATS[kind];
    for (let location = 0; location < formats.length; location++) formats[location] ??= null;
    return formats;
  }

  readAttribute(): never {
    throw new InternalError("a fragment shader has no attributes");
  }

  writeOutputs(b: LaneBuilder, shader: ShaderInterface, words: ReadonlyMap<number, Value>): void {
    const exports: Export[] = [];
    this.colorCount = this.colorFormat = this.colorMask = 0;
    this.depthValues = [Slot.Depth, Slot.Stencil, Slot.SampleMask].map((slot) => words.get(4 * slot));
    const isGfx11 = this.chip.generation === Generation.Gfx11;
    if (this.depthValues.some(Boolean)) {
      // GFX11 takes the alpha for coverage from this export, if there is one.
      if (isGfx11 && this.state.alphaToCoverage) this.depthValues.push(words.get(3));
      exports.push({ target: ExportTarget.Depth, values: this.depthValues, modifiers: 0 });
    }
    const pairsSources = isGfx11 && shader.dualSource;
    const formats = this.colorFormats(shader);
    const targets = pairsSources ? bothSources(shader) : shader.colors.toSorted((p, q) => p.location - q.location);
    for (const target of targets) {
      checkColorTarget(shader, target);
      const { location } = target;
      const needsAlpha = location === 0 && this.state.alphaToCoverage;
      const format = formats[shader.dualSource ? 0 : location] ?? (needsAlpha ? "r32_sfloat" : null);
      const values = [0, 1, 2, 3].map(
        (channel) => words.get(4 * location + channel) ?? (pairsSources ? b.constant(0) : undefined),
      );
      if (!format || !values.some(Boolean)) continue;
      const color = this.colorExport(b, location, parseFormat(format), values);
      exports.push(pairsSources ? { ...color, target: ExportTarget.DualSource + location } : color);
    }
    if (exports.length === 0) exports.push({ target: emptyExportTarget(this.chip), values: [], modifiers: 0 });
    exports[exports.length - 1].modifiers |= lastPixelExport(this.chip);
    for (const { target, values, modifiers } of exports) {
      // Most GFX6 chips look only at the first channel's bit of the mask.
      const first =
        values[0] ?? (values.length > 0 && this.chip.generation === Generation.Gfx6 ? b.constant(0) : undefined);
      emitExport(b, { target, values: [first, ...values.slice(1)], modifiers });
    }
  }

  facts(shader: ShaderInterface, { interpolants, discards }: FragmentUsage): FragmentFacts {
    const [writesDepth, writesStencil, writesSampleMask] = [0, 1, 2].map((i) => this.depthValues[i] !== undefined);
    return {
      interpolants: interpolants.length,
      varyings: describeVaryings(interpolants.map(({ channels }) => channels)),
      colorWriteMask: this.colorMask >>> 0,
      writesDepth,
      writesStencil,
      writesSampleMask,
      discards,
      earlyFragmentTests: shader.earlyFragmentTests,
      perSample: shader.perSample,
    };
  }

  registers(shader: ShaderInterface, usage: FragmentUsage): Partial<AmdRegisters> {
    const [depth, stencil, mask, alpha] = this.depthValues;
    const depthFormat =
      mask || alpha ? ExportFormat.RGBA32 : stencil ? ExportFormat.RG32 : depth ? ExportFormat.R32 : ExportFormat.None;
    const runsLate = usage.writesMemory && !shader.earlyFragmentTests;
    return {
      SPI_PS_INPUT_ENA: usage.inputEnable,
      SPI_PS_INPUT_ADDR: usage.inputEnable,
      SPI_PS_IN_CONTROL: usage.interpolants.length | ALWAYS_COMPUTE_CENTROID | (this.chip.waveSize === 32 ? WAVE32 : 0),
      SPI_BARYC_CNTL: FRONT_FACE_AS_BITS | (shader.perSample ? POSITION_AT_SAMPLE : 0),
      SPI_PS_INPUT_CNTL: usage.interpolants.map((interpolant, n) =>
        inputControl(interpolant, usage.isLinked ? n : undefined),
      ),
      SPI_SHADER_Z_FORMAT: depthFormat,
      // With no export memory at all, the hardware would ignore discards.
      SPI_SHADER_COL_FORMAT: (this.colorFormat || (depthFormat ? 0 : ExportFormat.R32)) >>> 0,
      CB_SHADER_MASK: this.colorMask >>> 0,
      DB_SHADER_CONTROL:
        (depth ? DepthControl.ExportsDepth : 0) |
        (stencil ? DepthControl.ExportsStencil : 0) |
        (mask ? DepthControl.ExportsMask : 0) |
        (usage.discards ? DepthControl.Kills : 0) |
        (runsLate ? 0 : DepthControl.EarlyThenLate) |
        (usage.writesMemory ? DepthControl.RunsOnDepthFail : 0) |
        (shader.earlyFragmentTests ? DepthControl.DepthBeforeShader : 0),
    };
  }

  /** A gap among the exports would hang the chip, so they are numbered in turn, and the mask says where they go. */
  private colorExport(b: LaneBuilder, location: number, format: Format, values: (Value | undefined)[]): Export {
    const code = exportFormatOf(format, values[3] !== undefined);
    const channels = [0, 0b0001, 0b0011, 0b1001][code] ?? 0b1111;
    const target = this.colorCount++;
    this.colorFormat |= code << (4 * target);
    this.colorMask |= channels << (4 * location);
    if (code === ExportFormat.RA32 && this.chip.generation >= Generation.Gfx10) {
      return { target, values: [values[0], values[3]], modifiers: 0 };
    }
    if (code < ExportFormat.Half || code === ExportFormat.RGBA32) {
      return { target, values: values.map((value, i) => ((channels >> i) & 1 ? value : undefined)), modifiers: 0 };
    }
    const field = (channel: number): Value => {
      const value = values[channel] ?? b.constant(0);
      const width = format.widths[format.components.indexOf(channel)] ?? 16;
      if (code === ExportFormat.Half) return value;
      // The colour unit would wrap a narrow integer that is out of range.
      if (code === ExportFormat.Uint16) return b.withConstant(LaneOp.UMin, value, 2 ** width - 1);
      const clamped = b.withConstant(
        LaneOp.SMax,
        b.withConstant(LaneOp.SMin, value, 2 ** (width - 1) - 1),
        -(2 ** (width - 1)),
      );
      return channel & 1 ? clamped : b.withConstant(LaneOp.And, clamped, 0xffff);
    };
    const pack = (low: number): Value | undefined => {
      if (values[low] === undefined && values[low + 1] === undefined) return undefined;
      if (code === ExportFormat.Half) return b.binary(LaneOp.PackHalves, field(low), field(low + 1));
      return b.binary(LaneOp.Or, field(low), b.withConstant(LaneOp.Shl, field(low + 1), 16));
    };
    return {
      target,
      values: [pack(0), pack(2)],
      modifiers: this.chip.generation === Generation.Gfx11 ? 0 : Modifier.Compr,
    };
  }
}

/** The two blend sources, declared or not. */
function bothSources({ colors }: ShaderInterface): Pick<LocationType, "location" | "wide">[] {
  const wide = colors.some((color) => color.wide);
  return [0, 1].map((location) => ({ location, wide }));
}

/** The narrowest form that loses nothing and still allows blending, which may read the alpha that a target lacks. */
function exportFormatOf(format: Format, hasAlpha: boolean): ExportFormat {
  const width = Math.max(...format.widths);
  const isInteger = isIntegerFormat(format);
  if (isInteger && width <= 16) return format.kind === "uint" ? ExportFormat.Uint16 : ExportFormat.Sint16;
  if (width <= 11 || (width === 16 && format.kind === "sfloat")) return ExportFormat.Half;
  const blendsAlpha = hasAlpha && !isInteger;
  if (format.widths.length === 1) return blendsAlpha ? ExportFormat.RA32 : ExportFormat.R32;
  return format.widths.length === 2 && !blendsAlpha ? ExportFormat.RG32 : ExportFormat.RGBA32;
}

/** Unlinked, a location's parameter has its number, and a built-in's is for the driver to fill in. */
function inputControl({ slot, shading }: Interpolant, parameter: number | undefined): number {
  if (slot === Slot.PointCoord) return InputControl.UseDefault | InputControl.PointSprite;
  const source = parameter ?? (slot < Slot.Position ? slot : undefined);
  // With the default, the flat bit would change what the default means.
  return source === undefined
    ? InputControl.UseDefault
    : source | [0, InputControl.Flat, InputControl.PerVertex][shading];
}
