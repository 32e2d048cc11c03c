import type { Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Slot, SystemValue } from "../../lane/ops.ts";
import type { MachineInterface, ShaderInterface } from "../../lane/shader.ts";
import { checkDistances } from "../../machine/output-limits.ts";
import type { VertexInput } from "../../pipeline/state.ts";
import { type Chip, Feature, Generation, hasFeature } from "../isa/chip.ts";
import { ExportTarget } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";
import type { AmdOptions } from "../options.ts";
import type { AmdRegisters, VertexFacts } from "../program.ts";
import { emitExport } from "./exports.ts";
import {
  type Channels,
  describeVaryings,
  type Interpolant,
  MAX_PARAMETERS,
  NeedlessVaryings,
  tooManyVaryings,
} from "./varyings.ts";
import { deriveVertexInput, fetchAttribute } from "./vertex-fetch.ts";

/** Bits of PA_CL_VS_OUT_CNTL, above the two masks of distances. */
enum OutputControl {
  PointSize = 1 << 16,
  Layer = 1 << 18,
  Viewport = 1 << 19,
  MiscVector = (1 << 21) | (1 << 24),
  SideBus = 1 << 24,
  FirstDistanceVector = 1 << 22,
}

/** Fields of VGT_SHADER_STAGES_EN. */
enum Stages {
  /** The vertex shader runs as the first half of the merged stage. */
  PrimitiveStage = (2 << 3) | (1 << 13),
  TwoPrimitiveGroupsInWave = 2 << 15,
  PrimitiveWave32 = 1 << 22,
  VertexWave32 = 1 << 23,
  /** Primitives pass through unchanged, and the shader need not ask for export space. */
  Passthrough = 3 << 25,
}

/** In SPI_VS_OUT_CONFIG, from GFX10. */
const NO_PARAMETERS = 1 << 7;
/** In VGT_PRIMITIVEID_EN: no two primitives share their provoking vertex. */
const OWN_PROVOKING_VERTEX = 1 << 2;
const ONE_COMPONENT = 1;
const FOUR_COMPONENTS = 4;
/** The mode in which a vertex shader gets primitive ids. */
const GS_SCENARIO_A = 1;

/** The fetches and exports of a vertex shader, and what the driver must know of them. */
export class VertexStage implements MachineInterface {
  /** Known once a linked shader is lowered. */
  needless: NeedlessVaryings | undefined;
  private input: VertexInput | undefined;
  private parameters: (Channels | undefined)[] = [];
  private positionCount = 1;
  private clipMask = 0;
  private cullMask = 0;
  private control = 0;
  private passesPrimitiveId = false;

  /** @param consumer The interpolants of the fragment shader, where it is known. */
  constructor(
    private readonly options: AmdOptions,
    private readonly chip: Chip,
    private readonly consumer: readonly Interpolant[] | undefined,
  ) {
    this.input = options.vertexInput;
  }

  vertexInput(shader: ShaderInterface): VertexInput {
    this.input ??= deriveVertexInput(shader.attributes);
    return this.input;
  }

  readAttribute(b: LaneBuilder, shader: ShaderInterface, word: number): Value {
    return fetchAttribute(this.chip, b, shader, this.vertexInput(shader), word);
  }

  writeOutputs(b: LaneBuilder, shader: ShaderInterface, written: ReadonlyMap<number, Value>): void {
    const words = new Map(written);
    this.needless = this.consumer && new NeedlessVaryings(b, this.consumer, written);
    // The hardware knows nothing of views: the driver draws once for each.
    if (this.options.multiview ?? shader.readsViewIndex) words.set(Slot.Layer * 4, b.system(SystemValue.ViewIndex));
    this.passesPrimitiveId =
      this.consumer?.some(({ channels }) => channels.includes(Slot.PrimitiveId * 4)) ?? !!this.options.passPrimitiveId;
    if (this.passesPrimitiveId) words.set(Slot.PrimitiveId * 4, b.system(SystemValue.PrimitiveId));
    const positions = this.positionsOf(b, shader, words);
    this.positionCount = positions.length;
    positions.forEach((values, n) => {
      emitExport(b, {
        target: ExportTarget.Position + n,
        values,
        modifiers: n === positions.length - 1 ? Modifier.Done : 0,
      });
    });
    const fed = this.consumer?.filter(({ slot }) => slot !== Slot.PointCoord);
    this.parameters = fed?.map(({ channels }) => channels) ?? parametersByLocation(words);
    if (this.parameters.length > MAX_PARAMETERS) tooManyVaryings(shader, fed !== undefined);
    this.parameters.forEach((channels, n) => {
      const values = channels?.map((word) => (word === undefined ? word : (words.get(word) ?? b.constant(0))));
      if (values) emitExport(b, { target: ExportTarget.Parameter + n, values, modifiers: 0 });
    });
  }

  facts(vertexBuffers: number[]): VertexFacts {
    const { positionCount, parameters, clipMask, cullMask } = this;
    const varyings = describeVaryings(parameters);
    return {
      vertexBuffers,
      positionExports: positionCount,
      parameterExports: parameters.length,
      clipMask,
      cullMask,
      varyings,
    };
  }

  registers(): Partial<AmdRegisters> {
    const distances = this.clipMask | this.cullMask;
    const lacksParameters = this.parameters.length === 0 && this.chip.generation >= Generation.Gfx10;
    return {
      SPI_VS_OUT_CONFIG: lacksParameters ? NO_PARAMETERS : (Math.max(this.parameters.length, 1) - 1) << 1,
      SPI_SHADER_POS_FORMAT: (FOUR_COMPONENTS * 0x1111) & ((1 << (4 * this.positionCount)) - 1),
      PA_CL_VS_OUT_CNTL: this.control | (distances << 8) | this.clipMask,
      VGT_PRIMITIVEID_EN: +this.passesPrimitiveId,
      VGT_GS_MODE: this.passesPrimitiveId ? GS_SCENARIO_A : 0,
      VGT_REUSE_OFF: this.control & OutputControl.Viewport && this.chip.generation === Generation.Gfx6 ? 1 : 0,
      ...this.stageRegisters(),
    };
  }

  private stageRegisters(): Partial<AmdRegisters> {
    const { chip, passesPrimitiveId } = this;
    if (chip.generation === Generation.Gfx6) return {};
    const isNarrow = chip.waveSize === 32;
    if (!hasFeature(chip, Feature.PrimitiveStage)) {
      return { VGT_SHADER_STAGES_EN: Stages.TwoPrimitiveGroupsInWave | (isNarrow ? Stages.VertexWave32 : 0) };
    }
    return {
      VGT_SHADER_STAGES_EN:
        Stages.PrimitiveStage |
        Stages.TwoPrimitiveGroupsInWave |
        (isNarrow ? Stages.PrimitiveWave32 : 0) |
        (passesPrimitiveId ? 0 : Stages.Passthrough),
      VGT_PRIMITIVEID_EN: passesPrimitiveId ? 1 | OWN_PROVOKING_VERTEX : 0,
      VGT_GS_MODE: 0,
      SPI_SHADER_IDX_FORMAT: ONE_COMPONENT,
    };
  }

  /** The position, then point size, layer and viewport if there is any of them, then the clip and cull distances. */
  private positionsOf(
    b: LaneBuilder,
    shader: ShaderInterface,
    words: ReadonlyMap<number, Value>,
  ): (Value | undefined)[][] {
    const zero = b.constant(0);
    const position = [0, 1, 2, 3].map((i) => words.get(Slot.Position * 4 + i) ?? (i < 3 ? zero : b.float(1)));
    const misc = [
      words.get(Slot.PointSize * 4),
      undefined,
      words.get(Slot.Layer * 4),
      words.get(Slot.ViewportIndex * 4),
    ];
    const positions: (Value | undefined)[][] = [position];
    this.control =
      (misc[0] ? OutputControl.PointSize : 0) |
      (misc[2] ? OutputControl.Layer : 0) |
      (misc[3] ? OutputControl.Viewport : 0);
    if (misc[3] && this.chip.generation >= Generation.Gfx9) {
      // The viewport shares a word with the layer.
      misc[2] = b.binary(LaneOp.Or, misc[2] ?? zero, b.withConstant(LaneOp.Shl, misc[3], 16));
      misc[3] = undefined;
    }
    if (this.control !== 0) {
      this.control |= OutputControl.MiscVector;
      positions.push(misc);
    }
    const written = (slot: Slot): Value[] => [0, 1, 2, 3, 4, 5, 6, 7].flatMap((i) => words.get(slot * 4 + i) ?? []);
    const clips = written(Slot.ClipDistance);
    const distances = [...clips, ...written(Slot.CullDistance)];
    checkDistances(shader, distances.length);
    this.clipMask = (1 << clips.length) - 1;
    this.cullMask = ((1 << distances.length) - 1) & ~this.clipMask;
    for (let first = 0; first < distances.length; first += 4) {
      this.control |= OutputControl.FirstDistanceVector << (first / 4);
      positions.push(distances.slice(first, first + 4));
    }
    if (positions.length > 1 && this.chip.generation >= Generation.Gfx10) this.control |= OutputControl.SideBus;
    return positions;
  }
}

/** With no fragment shader at hand, a location's parameter has its number. Built-ins that one may read follow. */
function parametersByLocation(words: ReadonlyMap<number, Value>): (Channels | undefined)[] {
  const parameters: (Channels | undefined)[] = [];
  let lastSlot = -1;
  for (const word of Int32Array.from(words.keys()).sort()) {
    const slot = word >> 2;
    if (slot === Slot.Position || slot === Slot.PointSize) continue;
    if (slot !== lastSlot) parameters[slot < Slot.Position ? slot : parameters.length] = [];
    lastSlot = slot;
    (parameters[parameters.length - 1] as Channels)[word & 3] = word;
  }
  return parameters;
}
