// What happens around the fragment shader: the depth test, blending and the writes to the targets.
import { clamp, saturate } from "../semantics/float.ts";
import type { BlendEquation, BlendFactor, ColorTarget, DepthTarget, DrawState, Viewport } from "./draw-state.ts";
import { type DrawEngine, type FragmentResults, LANES, MAX_COLOR_TARGETS, type QuadBatch } from "./engine.ts";
import { compare } from "./resources.ts";
import { decodeTexel, encodeTexel } from "./texel.ts";

const LANE_VALUES = ["perspectiveI", "perspectiveJ", "linearI", "linearJ", "x", "y", "z", "w"] as const;

const incoming = new Int32Array(4);
const stored = new Int32Array(4);
const source = new Float32Array(incoming.buffer);
const destination = new Float32Array(stored.buffer);
const constant = new Float32Array(4);
const blended = new Float32Array(4);
const quantized = new DataView(new ArrayBuffer(4));

export class FragmentStage<Outputs> {
  private readonly state: DrawState;
  private readonly engine: DrawEngine<Outputs>;
  private readonly results: FragmentResults = {
    alive: new Uint8Array(LANES),
    colors: Array.from({ length: MAX_COLOR_TARGETS }, () => new Int32Array(4 * LANES)),
    colorMask: 0,
    depth: new Float32Array(LANES),
    sampleMask: new Int32Array(LANES),
  };

  constructor(state: DrawState, engine: DrawEngine<Outputs>) {
    this.state = state;
    this.engine = engine;
  }

  shade(batch: QuadBatch<Outputs>): void {
    const { results, engine } = this;
    const { depth, colors, viewport } = this.state;
    const { earlyFragmentTests, writesDepth, writesMemory } = engine.fragment;
    // Where nobody can tell, hidden fragments are dropped early too; the late test then only writes.
    if (depth && (earlyFragmentTests || !(writesDepth || writesMemory))) {
      testDepth(depth, viewport, batch, batch.z, batch.covered, earlyFragmentTests && depth.write);
      dropEmptyQuads(batch);
      if (batch.quadCount === 0) return;
    }
    results.alive.set(batch.covered);
    results.depth.set(batch.z);
    results.sampleMask.fill(-1);
    results.colorMask = 0;
    engine.shadeQuads(batch, results);
    for (let lane = 0; lane < LANES; lane++) results.alive[lane] &= batch.covered[lane] & results.sampleMask[lane];
    if (depth && !earlyFragmentTests) testDepth(depth, viewport, batch, results.depth, results.alive, depth.write);
    for (let index = 0; index < colors.length; index++) {
      const target = colors[index];
      if (target) this.writeColors(target, batch, results.colors[index], (results.colorMask >> (index * 4)) & 15);
    }
  }

  /** Components that the shader did not write keep their stored values. */
  private writeColors(target: ColorTarget, batch: QuadBatch<Outputs>, colors: Int32Array, written: number): void {
    const mask = written & target.writeMask;
    if (mask === 0) return;
    const { texture, blend } = target;
    const { kind } = texture.view.format;
    const most = kind === "unorm" || kind === "srgb" || kind === "snorm" ? 1 : Number.POSITIVE_INFINITY;
    const least = kind === "unorm" || kind === "srgb" ? 0 : -most;
    if (blend) constant.set(this.state.blendConstants.map((value) => clamp(value, least, most)));
    for (let lane = 0; lane < batch.quadCount * 4; lane++) {
      if (!this.results.alive[lane]) continue;
      const x = batch.x[lane] | 0;
      const y = batch.y[lane] | 0;
      for (let component = 0; component < 4; component++) incoming[component] = colors[component * LANES + lane];
      if (blend || mask !== 15) texture.read(x, y, 0, 0, 0, stored);
      if (blend) {
        if (!(written & 8)) source[3] = 1;
        for (let component = 0; component < 4; component++) source[component] = clamp(source[component], least, most);
        for (let component = 0; component < 4; component++) {
          blended[component] = blendComponent(component === 3 ? blend.alpha : blend.color, component);
        }
        source.set(blended);
      }
      for (let component = 0; component < 4; component++) {
        if (!((mask >> component) & 1)) incoming[component] = stored[component];
      }
      texture.write(x, y, 0, 0, 0, incoming);
    }
  }
}

/** Clears the lanes of `passing` that fail. Depths are compared as the target would store them. */
function testDepth(
  target: DepthTarget,
  { minDepth, maxDepth }: Viewport,
  batch: QuadBatch<unknown>,
  depths: Float32Array,
  passing: Uint8Array,
  write: boolean,
): void {
  const { texture } = target;
  const { format } = texture.view;
  const least = target.clamp ? Math.min(minDepth, maxDepth) : 0;
  const most = target.clamp ? Math.max(minDepth, maxDepth) : 1;
  for (let lane = 0; lane < batch.quadCount * 4; lane++) {
    if (!passing[lane]) continue;
    const x = batch.x[lane] | 0;
    const y = batch.y[lane] | 0;
    source[0] = clamp(saturate(depths[lane]), least, most);
    if (format.kind === "unorm") {
      encodeTexel(format, quantized, 0, incoming);
      decodeTexel(format, quantized, 0, incoming);
    }
    texture.read(x, y, 0, 0, 0, stored);
    if (!compare(target.compare, source[0], destination[0])) passing[lane] = 0;
    else if (write) texture.write(x, y, 0, 0, 0, incoming);
  }
}

function dropEmptyQuads(batch: QuadBatch<unknown>): void {
  const { covered } = batch;
  let kept = 0;
  for (let first = 0; first < batch.quadCount * 4; first += 4) {
    if (!(covered[first] | covered[first + 1] | covered[first + 2] | covered[first + 3])) continue;
    if (kept !== first) {
      covered.copyWithin(kept, first, first + 4);
      for (const name of LANE_VALUES) batch[name].copyWithin(kept, first, first + 4);
    }
    kept += 4;
  }
  covered.fill(0, kept);
  batch.quadCount = kept / 4;
}

function blendComponent({ src, dst, op }: BlendEquation, component: number): number {
  if (op === "min") return Math.min(source[component], destination[component]);
  if (op === "max") return Math.max(source[component], destination[component]);
  const added = source[component] * blendFactor(src, component);
  const kept = destination[component] * blendFactor(dst, component);
  return op === "add" ? added + kept : op === "subtract" ? added - kept : kept - added;
}

function blendFactor(factor: BlendFactor, component: number): number {
  switch (factor) {
    case "zero":
      return 0;
    case "one":
      return 1;
    case "srcColor":
      return source[component];
    case "oneMinusSrcColor":
      return 1 - source[component];
    case "dstColor":
      return destination[component];
    case "oneMinusDstColor":
      return 1 - destination[component];
    case "srcAlpha":
      return source[3];
    case "oneMinusSrcAlpha":
      return 1 - source[3];
    case "dstAlpha":
      return destination[3];
    case "oneMinusDstAlpha":
      return 1 - destination[3];
    case "constantColor":
      return constant[component];
    case "oneMinusConstantColor":
      return 1 - constant[component];
    case "constantAlpha":
      return constant[3];
    case "oneMinusConstantAlpha":
      return 1 - constant[3];
    case "srcAlphaSaturate":
      return component === 3 ? 1 : Math.min(source[3], 1 - destination[3]);
  }
}
