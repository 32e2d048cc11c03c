// GFX11's merged primitive stage, as it runs a vertex shader. Each wave is a group of its own. Its primitives are made
// up, since the draw assembles the real ones: the shader only has to pass them on.
import type { Region } from "../../job/memory.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Reg } from "../isa/registers.ts";
import { PrimitiveStageSgpr, PrimitiveStageVgpr } from "../program.ts";
import { EventKind } from "./counters.ts";
import { RING_INDEX_STRIDE } from "./driver.ts";
import type { LoadedShader } from "./shader.ts";
import { Rules, type Wave } from "./wave.ts";

/** Bits of VGT_SHADER_STAGES_EN. */
enum Stages {
  PrimitiveStage = 1 << 13,
  Passthrough = 1 << 25,
  NoAllocationMessage = 1 << 26,
}

/** In units of 512 bytes. It is not 0, and has other fields above it, so that code which mistreats it is caught. */
const RING_OFFSET = 3;
const OTHER_FIELDS = 0x5a5 << 15;
/** The three 9-bit vertex indices of an exported primitive, and the bit that makes it null. */
const INDEX_BITS = 0x9ff7fdff | 0;

export class PrimitiveStage {
  private readonly stages: number;
  private readonly ring: Region;
  private vertices = 0;
  private primitives = 0;
  private isAllocated = false;
  private isExported = false;
  /** How many stores had been issued at the last position export. */
  private storesAtPosition = 0;

  constructor(private readonly shader: LoadedShader) {
    this.stages = shader.program.registers.VGT_SHADER_STAGES_EN ?? 0;
    if (!(this.stages & Stages.PrimitiveStage))
      shader.refuse("does not enable the primitive stage in VGT_SHADER_STAGES_EN");
    this.ring = shader.driver.attributeRing();
  }

  private corner(primitive: number, corner: number): number {
    return (primitive + corner) % this.vertices;
  }

  private packed(primitive: number): number {
    return this.corner(primitive, 0) | (this.corner(primitive, 1) << 10) | (this.corner(primitive, 2) << 20);
  }

  /** `primitiveId` is what each primitive gets as its id. */
  launch(wave: Wave, vertexIds: Int32Array, instanceId: number, primitiveId: number): void {
    const { PGM_RSRC1, PGM_RSRC2 } = this.shader.program.registers;
    const passesThrough = (this.stages & Stages.Passthrough) !== 0;
    const vertices = vertexIds.length;
    // Otherwise each vertex provokes one primitive, and so gets an id.
    const primitives = passesThrough ? Math.ceil(vertices / 3) : vertices;
    this.vertices = vertices;
    this.primitives = primitives;
    this.isAllocated = passesThrough && (this.stages & Stages.NoAllocationMessage) !== 0;
    this.isExported = false;
    this.ring.words.fill(0);
    // The hardware does not set EXEC for a merged stage.
    this.shader.launch(wave, 1, []);
    wave.setScalar(PrimitiveStageSgpr.GroupInfo, (vertices << 12) | (primitives << 22));
    wave.setScalar(PrimitiveStageSgpr.WaveInfo, vertices | (primitives << 8) | (1 << 28));
    wave.setScalar(PrimitiveStageSgpr.AttributeOffset, RING_OFFSET | OTHER_FIELDS);
    const inputs: ((lane: number) => number)[] = [
      (lane) => (passesThrough ? this.packed(lane) : this.corner(lane, 0) | (this.corner(lane, 1) << 16)),
      (lane) => this.corner(lane, 2),
      () => primitiveId,
      () => 0,
    ];
    inputs.slice(0, extractUnsigned(PGM_RSRC1, 29, 2) + 1).forEach((input, vgpr) => {
      const row = wave.inputRow(vgpr);
      for (let lane = 0; lane < primitives; lane++) row[lane] = input(lane);
    });
    wave.inputRow(PrimitiveStageVgpr.VertexId).set(vertexIds);
    if (extractUnsigned(PGM_RSRC2, 16, 2) === 3) wave.inputRow(PrimitiveStageVgpr.InstanceId).fill(instanceId);
  }

  allocate(wave: Wave): void {
    if (this.isAllocated) wave.stop("export", "asks for export space that it already has");
    if (wave.scalars[Reg.M0] !== (this.vertices | (this.primitives << 12))) {
      wave.stop("export", "asks for export space without its group's counts in m0");
    }
    this.isAllocated = true;
  }

  exportPrimitives(wave: Wave, inst: Instruction): void {
    if (!this.isAllocated) wave.stop("export", "exports before it has asked for export space");
    if (this.isExported || inst.mask !== 1 || !(inst.modifiers & Modifier.Done)) {
      wave.stop("export", "must export its primitives once, with one channel and done");
    }
    const row = wave.row(inst.src0);
    const isIntact = wave.lanes
      .subarray(0, wave.laneCount)
      .every((lane, n) => lane === n && (row[lane] & INDEX_BITS) === this.packed(lane));
    if (wave.laneCount !== this.primitives || !isIntact)
      wave.stop("export", "exports other primitives than it was given");
    this.isExported = true;
  }

  /** Fragments may start as soon as the last position is out. */
  finishPositions(wave: Wave): void {
    if (!this.isAllocated) wave.stop("export", "exports before it has asked for export space");
    this.storesAtPosition = wave.counters.retired[EventKind.Store];
  }

  /** Copies each vertex's parameters out of the ring. */
  finish(wave: Wave, parameters: Int32Array[]): void {
    if (!this.isExported) wave.stop("export", "ends without exporting its primitives");
    if (this.shader.rules === Rules.Current && wave.lastRingStore > this.storesAtPosition) {
      wave.stop(
        "missing-wait",
        "exports its last position before its parameters are in the attribute ring; it needs s_waitcnt_vscnt",
      );
    }
    parameters.forEach((words, vertex) => {
      const block = 128 * RING_OFFSET + Math.floor(vertex / RING_INDEX_STRIDE) * RING_INDEX_STRIDE * words.length;
      for (let word = 0; word < words.length; word++) {
        words[word] =
          this.ring.words[block + (word & ~3) * RING_INDEX_STRIDE + 4 * (vertex % RING_INDEX_STRIDE) + (word & 3)];
      }
    });
  }
}
