// The commands that set a field of Vulkan's pipeline state, by its own name.
import { show } from "../../base/errors.ts";
import {
  BLEND_FACTORS,
  BLEND_OPERATIONS,
  type BlendEquation,
  CULL_MODES,
  FRONT_FACES,
  POLYGON_MODES,
  TOPOLOGIES,
} from "../../job/draw-state.ts";
import { COMPARISONS } from "../../job/resources.ts";
import { copyOf, type Pipeline } from "../script.ts";
import type { Statement } from "../statement.ts";

const LACKING = new Map([
  ["stencilTestEnable", "a stencil test"],
  ["depthBoundsTestEnable", "a depth bounds test"],
  ["logicOpEnable", "logic operations on colours"],
  ["rasterizerDiscardEnable", "a draw that is not rasterized"],
]);
/** These matter only once one of the above is on. */
const IDLE = /^((front|back)\.\w+|logicOp|(min|max)DepthBounds|patchControlPoints)$/;
const BIAS_PARTS = new Map<string, "constant" | "clamp" | "slope">([
  ["depthBiasConstantFactor", "constant"],
  ["depthBiasClamp", "clamp"],
  ["depthBiasSlopeFactor", "slope"],
]);

export class PipelineState {
  private readonly bias = { constant: 0, clamp: 0, slope: 0 };
  private readonly blend: Record<"color" | "alpha", Partial<BlendEquation>> = { color: {}, alpha: {} };
  private isBiased = false;
  private blends = false;
  private write = "rgba";

  constructor(readonly pipeline: Pipeline) {}

  /** The pipeline as it is now. */
  snapshot(): Pipeline {
    const pipeline = copyOf(this.pipeline);
    if (this.isBiased) pipeline.depth.bias = { ...this.bias };
    pipeline.blending = { write: this.write, blend: this.blends ? structuredClone(this.blend) : undefined };
    return pipeline;
  }

  set(name: string, statement: Statement): void {
    const { state, depth } = this.pipeline;
    const [lacking, biasPart] = [LACKING.get(name), BIAS_PARTS.get(name)];
    const [, side, part] = /^(src|dst)?(color|alpha)Blend(?:Factor|Op)$/i.exec(name) ?? [];
    const equation = this.blend[part?.toLowerCase() === "color" ? "color" : "alpha"];
    if (lacking) {
      if (statement.flag()) throw statement.unsupported(lacking);
    } else if (IDLE.test(name)) statement.rest();
    else if (biasPart) this.bias[biasPart] = statement.number();
    else if (side) equation[side === "src" ? "src" : "dst"] = statement.choice(BLEND_FACTORS, "blend factor");
    else if (part) equation.op = statement.choice(BLEND_OPERATIONS, "blend operation");
    else if (name === "blendEnable") this.blends = statement.flag();
    else if (name === "colorWriteMask") this.write = readWriteMask(statement);
    else if (name === "depthBiasEnable") this.isBiased = statement.flag();
    else if (name === "depthTestEnable") this.pipeline.testsDepth = statement.flag();
    else if (name === "depthWriteEnable") depth.write = statement.flag();
    else if (name === "depthClampEnable") depth.clamp = statement.flag();
    else if (name === "depthCompareOp") depth.compare = statement.choice(COMPARISONS, "comparison");
    else if (name === "primitiveRestartEnable") state.primitiveRestart = statement.flag();
    else if (name === "polygonMode") state.polygonMode = statement.choice(POLYGON_MODES, "polygon mode");
    else if (name === "frontFace") state.frontFace = statement.choice(FRONT_FACES, "winding");
    else if (name === "cullMode") state.cull = statement.choice(CULL_MODES, "cull mode");
    // Each draw names its own.
    else if (name === "topology") statement.choice(TOPOLOGIES, "topology");
    else if (name !== "lineWidth") throw statement.error(`${JSON.stringify(name.slice(0, 80))} is no test command`);
    else if (statement.number() !== 1) throw statement.unsupported("wide lines");
  }
}

/** The letters of a mask: numbers, or Vulkan's names for the bits, joined by bars. */
function readWriteMask(statement: Statement): string {
  if (statement.isDone) throw statement.expected("a colour mask");
  let mask = 0;
  for (const part of statement.rest().join("|").match(/[^|]+/g) ?? []) {
    const letter = /^VK_COLOR_COMPONENT_([RGBA])_BIT$/.exec(part)?.[1];
    if (!letter && !/^(\d+|0x[\da-f]+)$/i.test(part))
      throw statement.error(`${show(part)} is no part of a colour mask`);
    mask |= letter ? 1 << "RGBA".indexOf(letter) : Number(part);
  }
  return [..."rgba"].filter((_, bit) => mask & (1 << bit)).join("");
}
