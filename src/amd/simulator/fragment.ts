import type { DrawEnvironment, FragmentResults, QuadBatch } from "../../job/engine.ts";
import { floatBits, toFloat } from "../../semantics/bits.ts";
import { InterpolationParameter } from "../isa/formats.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import type { AmdProgram, SystemArgument } from "../program.ts";
import { PixelExports } from "./pixel-exports.ts";
import type { Rules } from "./rules.ts";
import { LoadedShader } from "./shader.ts";
import type { Step } from "./step.ts";
import { type Parameters, PRIMITIVE_ID_TOKEN, type VertexSimulator } from "./vertex.ts";
import { type StageUnits, Wave } from "./wave.ts";

/** Fields of SPI_PS_INPUT_CNTL. A point sprite's coordinates replace an input for points only, and draws have none. */
enum InputControl {
  Slot = 0x1f,
  UsesDefault = 0x20,
  DefaultShift = 8,
  Flat = 1 << 10,
  /** P10 and P20 are the other two vertices' values, and no differences. */
  Passthrough = UsesDefault | Flat,
  /** Those then come in the order of the API, however the rasterizer has turned the triangle. */
  InOrder = 1 << 11,
}
/** A bit of PGM_RSRC1, from GFX10.3. */
const LOADS_PROVOKING_VERTICES = 1 << 27;
const DEFAULT_VALUES = [
  [0, 0, 0, 0],
  [0, 0, 0, 1],
  [1, 1, 1, 0],
  [1, 1, 1, 1],
];

/** A bit of SPI_BARYC_CNTL: the facing is 1 or 0, not the float 1 or -1. */
const FRONT_FACE_ALL_BITS = 1 << 24;
/** One primitive, with its parameters at some place in LDS. Interpolation checks that m0 holds just this. */
const PRIMITIVE_MASK = 0x1a40;
const TRIANGLE_TYPE = 2;

type Batch = QuadBatch<Parameters>;
/** An array of floats, or a function that gives bits. */
type InputSource = "perspectiveI" | "perspectiveJ" | "linearI" | "linearJ" | "x" | "y" | "z" | "w" | LaneBits;
type LaneBits = (batch: Batch, lane: number) => number;

/** The VGPRs of each bit of SPI_PS_INPUT_ENA. With one sample in a pixel, sample, centre and centroid coincide. */
function inputSources(facingAsInteger: boolean): InputSource[][] {
  const perspective: InputSource[] = ["perspectiveI", "perspectiveJ"];
  const linear: InputSource[] = ["linearI", "linearJ"];
  const pullModel: LaneBits[] = [
    (batch, lane) => floatBits(batch.perspectiveI[lane] / batch.w[lane]),
    (batch, lane) => floatBits(batch.perspectiveJ[lane] / batch.w[lane]),
    (batch, lane) => floatBits(1 / batch.w[lane]),
  ];
  const lineStipple: LaneBits = () => 0;
  const facing: LaneBits = ({ frontFacing }) => (facingAsInteger ? +frontFacing : floatBits(frontFacing ? 1 : -1));
  const ancillary: LaneBits = () => TRIANGLE_TYPE;
  const coverage: LaneBits = (batch, lane) => batch.covered[lane];
  const pixel: LaneBits = (batch, lane) => (batch.x[lane] & 0xffff) | (batch.y[lane] << 16);
  const singles: InputSource[] = [lineStipple, "x", "y", "z", "w", facing, ancillary, coverage, pixel];
  return [
    perspective,
    perspective,
    perspective,
    pullModel,
    linear,
    linear,
    linear,
    ...singles.map((source) => [source]),
  ];
}

function passesThrough(control: number): boolean {
  return (control & InputControl.Passthrough) === InputControl.Passthrough;
}

/** The batch as a rasterizer gives it that has made the first vertex corner `turns`. */
function turned(batch: Batch, turns: number): Batch {
  const atCorners = <Item>(byVertex: readonly Item[]): Item[] =>
    byVertex.map((_, corner) => byVertex[(corner + 3 - turns) % 3]);
  const weights = (i: Float32Array, j: Float32Array): Float32Array[] =>
    atCorners([i.map((value, lane) => 1 - value - j[lane]), i, j]);
  const [, perspectiveI, perspectiveJ] = weights(batch.perspectiveI, batch.perspectiveJ);
  const [, linearI, linearJ] = weights(batch.linearI, batch.linearJ);
  return { ...batch, perspectiveI, perspectiveJ, linearI, linearJ, vertices: atCorners(batch.vertices) };
}

export class FragmentSimulator implements StageUnits {
  readonly exports: PixelExports;
  private readonly shader: LoadedShader;
  private readonly wave: Wave;
  private readonly inputs: { vgpr: number; source: InputSource }[] = [];
  private readonly controls: number[];
  private readonly seesTurns: boolean;
  private batch: Batch | undefined;
  /** The corner that is the first vertex. Triangles are turned only for a shader that asks about it. */
  private turns = 0;

  constructor(
    program: AmdProgram,
    environment: DrawEnvironment,
    rules: Rules,
    private readonly vertex: VertexSimulator,
  ) {
    const {
      SPI_PS_INPUT_ENA = 0,
      SPI_PS_INPUT_ADDR = 0,
      SPI_BARYC_CNTL = 0,
      SPI_PS_IN_CONTROL = 0,
      SPI_PS_INPUT_CNTL = [],
    } = program.registers;
    this.seesTurns = (program.registers.PGM_RSRC1 & LOADS_PROVOKING_VERTICES) !== 0;
    const loaded: SystemArgument[] = [{ kind: "primitiveMask" }];
    if (this.seesTurns) loaded.push({ kind: "provokingVertices" });
    const shader: LoadedShader = new LoadedShader(program, environment, rules, 1, loaded);
    this.shader = shader;
    this.wave = new Wave(shader, 0, this);
    this.exports = new PixelExports(shader);
    this.controls = SPI_PS_INPUT_CNTL.slice(0, SPI_PS_IN_CONTROL & 63);
    if (!(SPI_PS_INPUT_ENA & 0x7f))
      shader.refuse("enables no barycentrics in SPI_PS_INPUT_ENA, which hangs the hardware");
    if (SPI_PS_INPUT_ENA & 0x800 && !(SPI_PS_INPUT_ENA & 0xf))
      shader.refuse("enables w without perspective barycentrics in SPI_PS_INPUT_ENA");
    if (SPI_PS_INPUT_ENA & ~SPI_PS_INPUT_ADDR) shader.refuse("enables an input that SPI_PS_INPUT_ADDR gives no place");
    let vgpr = 0;
    inputSources((SPI_BARYC_CNTL & FRONT_FACE_ALL_BITS) !== 0).forEach((sources, bit) => {
      if ((SPI_PS_INPUT_ENA >> bit) & 1)
        this.inputs.push(...sources.map((source, index) => ({ vgpr: vgpr + index, source })));
      if ((SPI_PS_INPUT_ADDR >> bit) & 1) vgpr += sources.length;
    });
    shader.bind({});
  }

  shade(given: Batch, results: FragmentResults): void {
    this.turns = this.seesTurns ? given.primitiveId % 3 : 0;
    const batch = this.turns === 0 ? given : turned(given, this.turns);
    this.batch = batch;
    for (let first = 0; first < 4 * batch.quadCount; first += this.wave.size) this.shadeWave(batch, results, first);
  }

  /** `first` is the lane of the batch that becomes lane 0. */
  private shadeWave(batch: Batch, results: FragmentResults, first: number): void {
    const { shader, wave } = this;
    shader.launch(wave, 0, this.seesTurns ? [PRIMITIVE_MASK, (0x55555555 * this.turns) | 0] : [PRIMITIVE_MASK]);
    const covered = [0, 0];
    for (let lane = 0; first + lane < 4 * batch.quadCount; lane++)
      covered[lane >> 5] |= batch.covered[first + lane] << lane;
    wave.setExec(covered[0], covered[1]);
    for (const { vgpr, source } of this.inputs) {
      const row = wave.inputRow(vgpr);
      if (typeof source === "string") wave.floatRow(Reg.V0 + vgpr).set(batch[source].subarray(first));
      else for (let lane = 0; lane < wave.size; lane++) row[lane] = source(batch, first + lane);
    }
    this.exports.begin(wave, results, first);
    shader.runAlone(wave);
    this.exports.finish(wave);
  }

  exportLanes(wave: Wave, step: Step): void {
    this.exports.accept(wave, step.inst);
  }

  interpolate(wave: Wave, { inst }: Step): void {
    const { lanes, laneCount } = wave;
    if (wave.scalars[Reg.M0] !== PRIMITIVE_MASK)
      wave.stop("interpolation", "interpolates without the primitive mask in m0");
    const control = this.controls[inst.imm >> 2];
    if (control === undefined)
      wave.stop("interpolation", `has only ${this.controls.length} interpolants by its register values`);
    const origin = this.parameterBits(wave, control, inst.imm & 3, 0);
    const isMove = inst.mnemonic === Mnemonic.v_interp_mov_f32;
    const isConstant = (control & (InputControl.Flat | InputControl.UsesDefault)) !== 0;
    const usesI = isMove ? inst.format === InterpolationParameter.P10 : inst.mnemonic === Mnemonic.v_interp_p1_f32;
    const p0 = toFloat(origin);
    const slopeBits = (corner: number): number => {
      const bits = this.parameterBits(wave, control, inst.imm & 3, corner);
      return passesThrough(control) ? bits : isConstant ? 0 : floatBits(toFloat(bits) - p0);
    };
    if (inst.mnemonic === Mnemonic.lds_param_load) {
      // It fills every quad that has a lane on.
      for (let i = 0; i < laneCount; i++) {
        const quad = lanes[i] & ~3;
        wave.row(inst.dst).set([origin, slopeBits(1), slopeBits(2), 0], quad);
        wave.markLanes(inst.dst, quad >> 5, 15 << quad, 0);
      }
      return;
    }
    const slope = slopeBits(usesI ? 1 : 2);
    if (isMove) {
      // Only flat shading makes P0 the provoking vertex.
      if (inst.format === InterpolationParameter.P0 && !isConstant)
        wave.stop("interpolation", "reads an input as flat that SPI_PS_INPUT_CNTL does not make flat");
      const row = wave.row(inst.dst);
      for (let i = 0; i < laneCount; i++) row[lanes[i]] = inst.format === InterpolationParameter.P0 ? origin : slope;
      return;
    }
    const weights = wave.floatRow(inst.src0);
    const values = wave.floatRow(inst.dst);
    for (let i = 0; i < laneCount; i++)
      values[lanes[i]] = (usesI ? p0 : values[lanes[i]]) + toFloat(slope) * weights[lanes[i]];
  }

  private parameterBits(wave: Wave, control: number, channel: number, corner: number): number {
    if (control & InputControl.UsesDefault && !passesThrough(control))
      return floatBits(DEFAULT_VALUES[(control >> InputControl.DefaultShift) & 3][channel]);
    const { vertices, primitiveId } = this.batch as Batch;
    const slot = control & InputControl.Slot;
    if (slot >= this.vertex.parameterCount) {
      wave.stop(
        "interpolation",
        `reads parameter ${slot}, but the vertex shader exports ${this.vertex.parameterCount}`,
      );
    }
    const isInOrder = control & (passesThrough(control) ? InputControl.InOrder : InputControl.Flat);
    const bits = vertices[isInOrder ? (corner + this.turns) % 3 : corner][4 * slot + channel];
    return bits === PRIMITIVE_ID_TOKEN && this.vertex.loadsPrimitiveId ? primitiveId : bits;
  }
}
