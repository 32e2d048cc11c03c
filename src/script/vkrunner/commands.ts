// The [test] section.
import { show } from "../../base/errors.ts";
import { TOPOLOGIES } from "../../job/draw-state.ts";
import { JOB_LIMITS } from "../../job/limits.ts";
import { type Buffers, cornersOf, toClipSpace } from "../buffers.ts";
import { CLOSE_PIXEL, EQUAL_FLOAT } from "../checks.ts";
import type { Action, Draw, Pipeline, Relation, ScriptBuffer, Tolerance } from "../script.ts";
import { stageNamed } from "../shaders.ts";
import type { Statement } from "../statement.ts";
import { type Arrangement, bytesOfValues, numericType } from "../values.ts";
import { PipelineState } from "./state.ts";
import { readType } from "./types.ts";

const RELATIONS = new Map(
  (["==", "!=", "<", "<=", ">", ">=", "~="] as const).map((sign): [string, Relation] => [sign, sign]),
);
const VKRUNNER_TOLERANCE: Tolerance = { amount: 0.01, isPercent: false };
const BYTES = numericType({ kind: "uint", bytes: 1 }, 1, 1);

export class TestCommands {
  private readonly state: PipelineState;
  private readonly bound = new Map<string, ScriptBuffer>();
  private readonly layouts: Record<"push" | "ubo" | "ssbo", Arrangement> = {
    push: { isArray: true },
    ubo: { isArray: true, std140: true },
    ssbo: { isArray: true },
  };
  private readonly clearValues = { color: [0, 0, 0, 0], depth: 1 };
  private tolerances: Tolerance[] | undefined;
  private isDrawn = false;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly memory: Buffers,
    private readonly isVkRunner: boolean,
  ) {
    this.state = new PipelineState(pipeline);
    pipeline.pushConstants = memory.create("push constants", BYTES);
    if (isVkRunner) this.tolerances = [VKRUNNER_TOLERANCE];
  }

  /** Gives nothing for a command that only sets what a later one does. */
  read(statement: Statement): Action | undefined {
    const command = statement.word("");
    if (command === "draw") return this.readDraw(statement);
    if (command === "clear") return this.readClear(statement);
    if (command === "relative") return this.readPixels(statement.keyword("probe"), true);
    if (command === "probe")
      return statement.takes("ssbo") ? this.readValues(statement) : this.readPixels(statement, false);
    if (command === "push" || command === "ubo" || command === "ssbo") return this.readData(command, statement);
    if (command === "uniform") {
      if (!statement.takes("ubo")) return this.readData("push", statement);
      // Amber packs the scalars and vectors of this form, where VkRunner takes them for an array.
      return this.readWrite(this.bufferAt(statement), { ...this.layouts.ubo, isArray: this.isVkRunner }, statement);
    }
    if (command === "tolerance") this.tolerances = statement.tolerances();
    else if (command === "patch" || command === "tessellation") throw statement.unsupported("tessellation");
    else if (statement.takes("entrypoint")) this.setEntry(command, statement);
    else if (command !== "compute") this.state.set(command, statement);
    else {
      const groups = [0, 1, 2].map(() => statement.integer(0, JOB_LIMITS.groupsPerAxis));
      return { kind: "dispatch", pipeline: this.state.snapshot(), groups };
    }
    return undefined;
  }

  private setEntry(name: string, statement: Statement): void {
    const { shaders } = this.pipeline;
    const stage = stageNamed(name, statement);
    const shader = shaders[stage];
    if (!shader) throw statement.error(`the script has no ${stage} shader`);
    shaders[stage] = { ...shader, entry: statement.word("a name") };
  }

  /** At `BINDING`, `SET:BINDING`, or either with `.ELEMENT`. Every pass sees every buffer. */
  private bufferAt(statement: Statement): ScriptBuffer {
    const [, ...parts] = /^(?:(\d+):)?(\d+)(?:\.(\d+))?$/.exec(statement.next) ?? [];
    if (parts.length === 0) throw statement.expected("a binding");
    statement.word("");
    const [set, binding, element] = parts.map((part) => Number(part ?? 0));
    const name = `buffer ${set}:${binding}${element > 0 ? `.${element}` : ""}`;
    let buffer = this.bound.get(name);
    if (!buffer) {
      buffer = this.memory.create(name, BYTES);
      this.bound.set(name, buffer);
      this.pipeline.bindings.push({ set, binding, element, use: "buffer", buffer });
    }
    return buffer;
  }

  private reserve(buffer: ScriptBuffer, size: number, statement: Statement): void {
    this.memory.resize(buffer, Math.max(size, buffer.bytes.length), statement);
  }

  private readData(kind: "push" | "ubo" | "ssbo", statement: Statement): Action | undefined {
    if (statement.takes("layout")) {
      const words = statement.rest();
      const unknown = words.find((word) => !/^(std140|std430|row_major|column_major)$/.test(word));
      if (unknown !== undefined) throw statement.error(`${show(unknown)} is no layout`);
      const std140 = words.includes("std140") || (kind === "ubo" && !words.includes("std430"));
      this.layouts[kind] = { isArray: true, std140, rowMajor: words.includes("row_major") };
      return undefined;
    }
    if (kind === "push")
      return this.readWrite(this.pipeline.pushConstants as ScriptBuffer, this.layouts.push, statement);
    const buffer = this.bufferAt(statement);
    if (statement.takes("subdata")) return this.readWrite(buffer, this.layouts[kind], statement);
    this.reserve(buffer, statement.integer(), statement);
    return undefined;
  }

  private readWrite(buffer: ScriptBuffer, how: Arrangement, statement: Statement): Action {
    const type = readType(statement, how);
    const offset = statement.integer();
    const values = statement.values();
    this.reserve(buffer, offset + bytesOfValues(type, values.length), statement);
    return { kind: "write", buffer, type, offset, values };
  }

  private readValues(statement: Statement): Action {
    const type = readType(statement, this.layouts.ssbo);
    const buffer = this.bufferAt(statement);
    const offset = statement.integer();
    const relation = statement.declared(RELATIONS, "comparison");
    const expected = [statement.value(), ...statement.values()];
    const tolerances = (relation === "~=" && this.tolerances) || [EQUAL_FLOAT];
    return { kind: "values", buffer, type, offset, relation, expected, tolerances };
  }

  private readPixels(statement: Statement, isRelative: boolean): Action {
    const { width, height, colors } = this.pipeline;
    if (!this.isDrawn) throw statement.error("nothing has been drawn or cleared, so there are no pixels to probe");
    const isAll = statement.takes("all");
    const isRectangle = !isAll && statement.takes("rect");
    const hasAlpha = !statement.takes("rgb") && statement.keyword("rgba");
    const given = statement.numbers(isAll ? 0 : isRectangle ? 4 : 2);
    const area = (isAll ? [0, 0, width, height] : [0, 0, 1, 1]).map((fallback, i) => {
      const scale = isRelative ? (i & 1 ? height : width) : 1;
      return i < given.length ? Math.trunc(Math.fround(Math.fround(given[i]) * scale)) : fallback;
    });
    const expected = statement.numbers(hasAlpha ? 4 : 3);
    return { kind: "pixels", buffer: colors[0].buffer, area, expected, tolerances: this.tolerances ?? [CLOSE_PIXEL] };
  }

  private readClear(statement: Statement): Action | undefined {
    if (statement.takes("color")) this.clearValues.color = statement.numbers(4);
    else if (statement.takes("depth")) this.clearValues.depth = statement.number();
    else if (statement.takes("stencil")) statement.integer();
    else {
      this.isDrawn = true;
      return { kind: "clear", pipeline: this.pipeline, ...this.clearValues };
    }
    return undefined;
  }

  private readDraw(statement: Statement): Draw {
    this.isDrawn = true;
    const pipeline = this.state.snapshot();
    const draw: Draw = { kind: "draw", pipeline, topology: "triangleStrip", first: 0, count: 4, isIndexed: false };
    const isRectangle = statement.takes("rect");
    if (!isRectangle) statement.keyword("arrays");
    const options = new Set<string>();
    while (/^(ortho|patch|indexed|instanced)$/.test(statement.next)) options.add(statement.word(""));
    if (options.has("patch")) throw statement.unsupported("tessellation");
    if (isRectangle) {
      const area = statement.numbers(4);
      const [x, y, width, height] = options.has("ortho") ? toClipSpace(area, pipeline) : area;
      // VkRunner starts at the top left corner, which changes the provoking vertex.
      const corners = this.isVkRunner
        ? [x, y, x + width, y, x, y + height, x + width, y + height]
        : cornersOf([x, y, width, height]);
      pipeline.attributes = [this.memory.positions(corners, statement)];
      return draw;
    }
    draw.isIndexed = options.has("indexed");
    if (draw.isIndexed && !pipeline.indices) throw statement.error("the script has no [indices]");
    draw.topology = statement.choice(TOPOLOGIES, "topology");
    [draw.first, draw.count] = [statement.integer(), statement.integer()];
    if (statement.hasNumber) draw.instances = statement.integer();
    return draw;
  }
}
