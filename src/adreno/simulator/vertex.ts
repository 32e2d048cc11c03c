import type { DrawEnvironment, ShadedVertex, VertexBatch } from "../../job/engine.ts";
import { VertexFetcher } from "../../job/vertex-fetch.ts";
import { toFloat } from "../../semantics/bits.ts";
import { attributeLocation, SystemSlot, VaryingSlot } from "../interface/slots.ts";
import type { AdrenoProgram, Ir3Input } from "../program.ts";
import { Lanes } from "./lanes.ts";
import { outputRows } from "./outputs.ts";
import { type InputSource, LoadedShader } from "./shader.ts";
import { Wave } from "./wave.ts";

/** A vertex's outputs are four words for each of the record's, in its order. */
export class VertexSimulator {
  private readonly shader: LoadedShader;
  private readonly wave: Wave;
  private readonly fetcher: VertexFetcher;

  constructor(program: AdrenoProgram, environment: DrawEnvironment) {
    this.shader = new LoadedShader(program, environment);
    this.wave = new Wave(this.shader, 0);
    this.fetcher = new VertexFetcher(environment);
  }

  /** Where a component of a `VaryingSlot` lies among a vertex's outputs, or -1 if it is not written. */
  placeOf(slot: number, component: number): number {
    const index = this.shader.record.outputs.findIndex(
      (output) => output.slot === slot && (output.component_mask >> component) & 1,
    );
    return index < 0 ? -1 : 4 * index + component;
  }

  shade(batch: VertexBatch): ShadedVertex<Int32Array>[] {
    const { shader, wave } = this;
    shader.bind({ base_vertex: batch.baseVertex, base_instance: batch.baseInstance });
    shader.launch(wave, Lanes.first(batch.count), (input) => this.sourceOf(input, batch));
    shader.runAlone(wave);
    const rows = shader.record.outputs.flatMap((output) => outputRows(wave, output));
    const places = (slot: number, length: number): number[] =>
      Array.from({ length }, (_, word) => this.placeOf(slot + (word >> 2), word & 3));
    const position = places(VaryingSlot.Position, 4);
    const [pointSize] = places(VaryingSlot.PointSize, 1);
    const [clip, cull] = [VaryingSlot.ClipDistance, VaryingSlot.CullDistance].map((slot) =>
      places(slot, 8).filter((place) => place >= 0),
    );
    return Array.from({ length: batch.count }, (_, lane) => {
      const outputs = Int32Array.from(rows, (row) => row?.[lane] ?? 0);
      const floatAt = (place: number): number => toFloat(outputs[place] ?? 0);
      return {
        position: position.map(floatAt),
        clipDistances: clip.map(floatAt),
        cullDistances: cull.map(floatAt),
        pointSize: pointSize < 0 ? undefined : floatAt(pointSize),
        outputs,
      };
    });
  }

  private sourceOf({ slot, system_value, half }: Ir3Input, batch: VertexBatch): InputSource | undefined {
    if (half) return undefined;
    if (!system_value)
      return (component, lane) => this.fetcher.fetch(batch, 4 * attributeLocation(slot) + component, lane);
    if (slot === SystemSlot.VertexId) return (_, lane) => batch.vertexIds[lane] + batch.baseVertex;
    if (slot === SystemSlot.InstanceId) return () => batch.instanceId;
    return slot === SystemSlot.ViewIndex ? () => 0 : undefined;
  }
}
