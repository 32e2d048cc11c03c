import { type DrawEnvironment, LANES, type ShadedVertex, type VertexBatch } from "../../job/engine.ts";
import { toFloat } from "../../semantics/bits.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { ExportTarget } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";
import { type AmdProgram, chipOf } from "../program.ts";
import { mostWavesInGroup, PrimitiveStage } from "./primitive-stage.ts";
import type { Rules } from "./rules.ts";
import { LoadedShader } from "./shader.ts";
import type { Step } from "./step.ts";
import { type StageUnits, Wave } from "./wave.ts";

/** Four words for each parameter export of one vertex. */
export type Parameters = Int32Array;

/**
 * What a vertex shader gets as its primitive id. Hardware shades a vertex anew for each primitive when the id is
 * needed. Here vertices are shared, so the fragment stage puts the real id wherever this value was exported.
 */
export const PRIMITIVE_ID_TOKEN = 0x7fb1d1d5;

const POSITION_SLOTS = 4;
const FOUR_COMPONENTS = 4;
/** The bit of PA_CL_VS_OUT_CNTL for the vector of point size, layer and viewport. Two for distances follow it. */
const MISC_VECTOR_BIT = 21;
const POINT_SIZE_BIT = 16;

interface Outputs {
  positions: Int32Array[];
  parameters: Parameters[];
  exported: Set<number>;
  isDone: boolean;
}

export class VertexSimulator implements StageUnits {
  readonly parameterCount: number;
  readonly loadsPrimitiveId: boolean;
  private readonly shader: LoadedShader;
  private readonly waves: Wave[];
  private readonly primitiveStage: PrimitiveStage | undefined;
  private readonly highestInput: number;
  private readonly positionCount: number;
  private readonly usesPointSize: boolean;
  /** Where each enabled distance lies among the words of the position exports. */
  private readonly clipWords: number[] = [];
  private readonly cullWords: number[] = [];

  /** By wave. */
  private outputs: Outputs[] = [];

  constructor(program: AmdProgram, environment: DrawEnvironment, rules: Rules) {
    const { PGM_RSRC1, SPI_VS_OUT_CONFIG = 0, SPI_SHADER_POS_FORMAT = 0, PA_CL_VS_OUT_CNTL = 0 } = program.registers;
    const chip = chipOf(program);
    const length = hasFeature(chip, Feature.PrimitiveStage) ? mostWavesInGroup(chip) : LANES / chip.waveSize;
    const shader: LoadedShader = new LoadedShader(program, environment, rules, length, []);
    this.shader = shader;
    this.waves = Array.from({ length }, (_, index) => new Wave(shader, index, this));
    this.highestInput = extractUnsigned(PGM_RSRC1, 24, 2);
    this.primitiveStage = shader.isPrimitiveStage ? new PrimitiveStage(shader, PRIMITIVE_ID_TOKEN) : undefined;
    this.loadsPrimitiveId =
      shader.isPrimitiveStage || (this.highestInput >= 2 && program.registers.VGT_PRIMITIVEID_EN === 1);
    this.parameterCount = extractUnsigned(SPI_VS_OUT_CONFIG, 1, 5) + 1;

    this.usesPointSize = extractUnsigned(PA_CL_VS_OUT_CNTL, POINT_SIZE_BIT, 1) === 1;
    let count = 1 + extractUnsigned(PA_CL_VS_OUT_CNTL, MISC_VECTOR_BIT, 1);
    for (let vector = 0; vector < 2; vector++) {
      const isExported = extractUnsigned(PA_CL_VS_OUT_CNTL, MISC_VECTOR_BIT + 1 + vector, 1);
      for (let channel = 0; channel < 4; channel++) {
        const uses = PA_CL_VS_OUT_CNTL >> (4 * vector + channel);
        if (uses & 0x101 && !isExported) shader.refuse("enables a distance in PA_CL_VS_OUT_CNTL, but not its export");
        if (uses & 1) this.clipWords.push(4 * count + channel);
        if (uses & 0x100) this.cullWords.push(4 * count + channel);
      }
      count += isExported;
    }
    this.positionCount = count;
    for (let slot = 0; slot < POSITION_SLOTS; slot++) {
      if (extractUnsigned(SPI_SHADER_POS_FORMAT, 4 * slot, 4) === (slot < count ? FOUR_COMPONENTS : 0)) continue;
      shader.refuse(`has ${count} position exports by PA_CL_VS_OUT_CNTL, but SPI_SHADER_POS_FORMAT says otherwise`);
    }
  }

  shade(batch: VertexBatch): ShadedVertex<Parameters>[] {
    const { shader, waves, primitiveStage } = this;
    const { waveSize } = shader.chip;
    const ids = batch.vertexIds.subarray(0, batch.count);
    shader.bind(batch);
    this.outputs = waves.map(({ index }) => {
      const own = ids.subarray(index * waveSize, (index + 1) * waveSize);
      return {
        positions: Array.from(own, () => new Int32Array(4 * POSITION_SLOTS)),
        parameters: Array.from(own, () => new Int32Array(4 * this.parameterCount)),
        exported: new Set(),
        isDone: false,
      };
    });
    if (primitiveStage) {
      const group = primitiveStage.launch(waves, ids, batch.instanceId);
      shader.runGroup(group);
      return group.flatMap((wave) => this.collect(wave));
    }
    return waves.slice(0, Math.ceil(ids.length / waveSize)).flatMap((wave) => {
      this.launch(wave, ids.subarray(wave.index * waveSize, (wave.index + 1) * waveSize), batch.instanceId);
      shader.runAlone(wave);
      return this.collect(wave);
    });
  }

  private launch(wave: Wave, vertexIds: Int32Array, instanceId: number): void {
    const { shader } = this;
    shader.launch(wave, vertexIds.length, []);
    wave.inputRow(0).set(vertexIds);
    for (let input = 1; input <= this.highestInput; input++) {
      if (input === 2 && this.loadsPrimitiveId) wave.inputRow(input).fill(PRIMITIVE_ID_TOKEN);
      else if (input === 3 || (input === 1 && shader.chip.generation < Generation.Gfx10))
        wave.inputRow(input).fill(instanceId);
    }
  }

  private collect(wave: Wave): ShadedVertex<Parameters>[] {
    const { positions, parameters, isDone } = this.outputs[wave.index];
    if (!isDone && positions.length > 0) wave.stop("export", "ends without a position export that has done");
    this.primitiveStage?.finish(wave, parameters);
    return positions.map((words, lane) => {
      const valueAt = (word: number): number => toFloat(words[word]);
      return {
        position: [0, 1, 2, 3].map(valueAt),
        clipDistances: this.clipWords.map(valueAt),
        cullDistances: this.cullWords.map(valueAt),
        pointSize: this.usesPointSize ? valueAt(4) : undefined,
        outputs: parameters[lane],
      };
    });
  }

  interpolate(wave: Wave): void {
    wave.stop("interpolation", "interpolates, which only a fragment shader can");
  }

  allocateExports(wave: Wave): void {
    (this.primitiveStage ?? wave.stop("export", "asks for export space, which only a primitive stage can")).allocate(
      wave,
    );
  }

  exportLanes(wave: Wave, { inst }: Step): void {
    if (inst.imm === ExportTarget.Primitive && this.primitiveStage) {
      this.primitiveStage.exportPrimitives(wave, inst);
      return;
    }
    const isParameter = inst.imm >= ExportTarget.Parameter;
    const slot = inst.imm - (isParameter ? ExportTarget.Parameter : ExportTarget.Position);
    const { positions, parameters, exported } = this.outputs[wave.index];
    const vertices = isParameter ? parameters : positions;
    const slots = isParameter ? this.parameterCount : this.positionCount;
    if (slot < 0 || slot >= slots) {
      wave.stop(
        "export",
        `exports to a target outside its ${this.positionCount} positions and ${this.parameterCount} parameters`,
      );
    }
    if (inst.modifiers & Modifier.Compr) wave.stop("unsupported", "packs an export");
    if (wave.laneCount !== vertices.length || wave.lanes[wave.laneCount - 1] !== vertices.length - 1) {
      wave.stop("export", "exports with an EXEC that is not its set of vertices");
    }
    if (exported.has(inst.imm)) wave.stop("export", "exports to the same target twice");
    exported.add(inst.imm);
    if (inst.modifiers & Modifier.Done) this.finishPositions(wave, isParameter);
    for (let channel = 0; channel < 4; channel++) {
      if (!((inst.mask >> channel) & 1)) continue;
      wave.checkWritten(inst.source(channel));
      const row = wave.row(inst.source(channel));
      for (let lane = 0; lane < vertices.length; lane++) vertices[lane][4 * slot + channel] = row[lane];
    }
  }

  private finishPositions(wave: Wave, isParameter: boolean): void {
    if (isParameter) wave.stop("export", "sets done on a parameter export; it belongs on the last position export");
    for (let slot = 0; slot < this.positionCount; slot++) {
      if (!this.outputs[wave.index].exported.has(ExportTarget.Position + slot))
        wave.stop("export", `sets done before it has exported pos${slot}`);
    }
    this.primitiveStage?.finishPositions(wave);
    this.outputs[wave.index].isDone = true;
  }
}
