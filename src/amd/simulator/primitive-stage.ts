// GFX11's merged primitive stage, as it runs a vertex shader. A batch of vertices is one group. Its primitives are made
// up, since the draw assembles the real ones: the shader only has to pass them on. Their number varies, so that some
// waves get only vertices and some only primitives.

import { LANES } from "../../job/engine.ts";
import type { Region } from "../../job/memory.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import type { Chip } from "../isa/chip.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Reg } from "../isa/registers.ts";
import { PrimitiveStageSgpr, PrimitiveStageVgpr, RING_LANES } from "../program.ts";
import { EventKind } from "./counters.ts";
import { RING_INDEX_STRIDE } from "./driver.ts";
import { Rules } from "./rules.ts";
import type { LoadedShader } from "./shader.ts";
import type { Wave } from "./wave.ts";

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

/** What one wave of the group has to do, and has done. */
interface Share {
  first: number;
  vertices: number;
  primitives: number;
  hasExported: boolean;
  /** How many stores had been done at the last position export. */
  storesAtPosition: number;
}

export function mostWavesInGroup({ waveSize }: Chip): number {
  return LANES / waveSize + 1;
}

export class PrimitiveStage {
  private readonly stages: number;
  private readonly ring: Region;
  private vertices = 0;
  private primitives = 0;
  private isAllocated = false;
  private shares: Share[] = [];

  /** Each primitive gets an id of its own, which becomes `primitiveId` only in its provoking vertex. */
  constructor(
    private readonly shader: LoadedShader,
    private readonly primitiveId: number,
  ) {
    this.stages = shader.program.registers.VGT_SHADER_STAGES_EN ?? 0;
    if (!(this.stages & Stages.PrimitiveStage))
      shader.refuse("does not enable the primitive stage in VGT_SHADER_STAGES_EN");
    this.ring = shader.driver.attributeRing();
  }

  /** They count down, so that a primitive's vertices may be in another wave. */
  private corner(primitive: number, corner: number): number {
    return this.vertices - 1 - ((primitive + corner) % this.vertices);
  }

  private packed(primitive: number): number {
    return this.corner(primitive, 0) | (this.corner(primitive, 1) << 10) | (this.corner(primitive, 2) << 20);
  }

  private idAt(vertex: number): number {
    return this.primitiveId + 1 + vertex;
  }

  /** Returns the waves that the group needs. */
  launch(waves: readonly Wave[], vertexIds: Int32Array, instanceId: number): Wave[] {
    const { waveSize } = this.shader.chip;
    const passesThrough = (this.stages & Stages.Passthrough) !== 0;
    const vertices = vertexIds.length;
    // Where ids are wanted, every vertex must provoke a primitive.
    const fewest = passesThrough ? Math.ceil(vertices / 3) : vertices;
    const primitives = vertices % 2 === 0 ? vertices + waveSize : fewest;
    this.vertices = vertices;
    this.primitives = primitives;
    this.isAllocated = passesThrough && (this.stages & Stages.NoAllocationMessage) !== 0;
    this.ring.words.fill(0);
    this.shader.lds.clear();
    const group = waves.slice(0, Math.ceil(Math.max(vertices, primitives) / waveSize));
    this.shares = group.map(({ index }) => {
      const first = index * waveSize;
      const shareOf = (count: number): number => Math.max(0, Math.min(count - first, waveSize));
      return {
        first,
        vertices: shareOf(vertices),
        primitives: shareOf(primitives),
        hasExported: false,
        storesAtPosition: 0,
      };
    });
    for (const wave of group) this.load(wave, vertexIds, instanceId);
    return group;
  }

  private load(wave: Wave, vertexIds: Int32Array, instanceId: number): void {
    const { PGM_RSRC1, PGM_RSRC2 } = this.shader.program.registers;
    const { first, vertices, primitives } = this.shares[wave.index];
    // The hardware does not set EXEC for a merged stage.
    this.shader.launch(wave, 1, []);
    for (let lane = vertices; lane % RING_LANES !== 0; lane++) wave.padding[lane >> 5] |= 1 << lane;
    wave.setScalar(PrimitiveStageSgpr.GroupInfo, (this.vertices << 12) | (this.primitives << 22));
    wave.setScalar(
      PrimitiveStageSgpr.WaveInfo,
      vertices | (primitives << 8) | (wave.index << 24) | (this.shares.length << 28),
    );
    wave.setScalar(PrimitiveStageSgpr.AttributeOffset, RING_OFFSET | OTHER_FIELDS);
    const inputs: ((primitive: number) => number)[] = [
      (n) => (this.stages & Stages.Passthrough ? this.packed(n) : this.corner(n, 0) | (this.corner(n, 1) << 16)),
      (n) => this.corner(n, 2),
      (n) => this.idAt(this.corner(n, 0)),
      () => 0,
    ];
    inputs.slice(0, extractUnsigned(PGM_RSRC1, 29, 2) + 1).forEach((input, vgpr) => {
      const row = wave.inputRow(vgpr);
      for (let lane = 0; lane < primitives; lane++) row[lane] = input(first + lane);
    });
    wave.inputRow(PrimitiveStageVgpr.VertexId).set(vertexIds.subarray(first, first + vertices));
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
    const share = this.shares[wave.index];
    if (!this.isAllocated) wave.stop("export", "exports before it has asked for export space");
    if (share.primitives === 0) wave.stop("export", "exports primitives in a wave that has none");
    if (share.hasExported || inst.mask !== 1 || !(inst.modifiers & Modifier.Done)) {
      wave.stop("export", "must export its primitives once, with one channel and done");
    }
    const row = wave.row(inst.src0);
    const isIntact = wave.lanes
      .subarray(0, wave.laneCount)
      .every((lane, n) => lane === n && (row[lane] & INDEX_BITS) === this.packed(share.first + lane));
    if (wave.laneCount !== share.primitives || !isIntact)
      wave.stop("export", "exports other primitives than it was given");
    share.hasExported = true;
  }

  /** Fragments may start as soon as the last position is out. */
  finishPositions(wave: Wave): void {
    if (!this.isAllocated) wave.stop("export", "exports before it has asked for export space");
    this.shares[wave.index].storesAtPosition = wave.counters.retired[EventKind.Store];
  }

  /** Copies the parameters of the wave's vertices out of the ring. */
  finish(wave: Wave, parameters: Int32Array[]): void {
    const { first, primitives, hasExported, storesAtPosition } = this.shares[wave.index];
    if (primitives > 0 && !hasExported) wave.stop("export", "ends without exporting its primitives");
    if (this.shader.rules === Rules.Current && wave.lastRingStore > storesAtPosition) {
      wave.stop(
        "missing-wait",
        "exports its last position before its parameters are in the attribute ring; it needs s_waitcnt_vscnt",
      );
    }
    parameters.forEach((words, lane) => {
      const vertex = first + lane;
      const block = 128 * RING_OFFSET + Math.floor(vertex / RING_INDEX_STRIDE) * RING_INDEX_STRIDE * words.length;
      for (let word = 0; word < words.length; word++) {
        const bits =
          this.ring.words[block + (word & ~3) * RING_INDEX_STRIDE + 4 * (vertex % RING_INDEX_STRIDE) + (word & 3)];
        words[word] = bits === this.idAt(vertex) ? this.primitiveId : bits;
      }
    });
  }
}
