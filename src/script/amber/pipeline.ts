// What stands between AmberScript's PIPELINE and its END.
import { BLEND_FACTORS, BLEND_OPERATIONS, type BlendEquation, POLYGON_MODES } from "../../job/draw-state.ts";
import { MAX_COLOR_TARGETS } from "../../job/engine.ts";
import { JOB_LIMITS } from "../../job/limits.ts";
import { COMPARISONS } from "../../job/resources.ts";
import type { Stage } from "../../pipeline/state.ts";
import { readFormat } from "../buffers.ts";
import type { Pipeline, ScriptBinding, ScriptBuffer } from "../script.ts";
import { stageNamed } from "../shaders.ts";
import type { Lines, Statement } from "../statement.ts";
import type { AmberData } from "./data.ts";

/** A `multi` shader has no stage until it is attached. */
export interface AmberShader {
  stage?: Stage;
  code: Uint8Array;
}

const USES = new Map<string, ScriptBinding["use"]>([
  ["uniform", "buffer"],
  ["storage", "buffer"],
  ["uniform_dynamic", "buffer"],
  ["storage_dynamic", "buffer"],
  ["uniform_texel_buffer", "texels"],
  ["storage_texel_buffer", "texels"],
  ["sampled_image", "image"],
  ["combined_image_sampler", "image"],
  ["storage_image", "storageImage"],
]);

export class PipelineReader {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly lines: Lines,
    private readonly data: AmberData,
    private readonly shaders: ReadonlyMap<string, AmberShader>,
  ) {}

  read(opening: Statement): void {
    for (;;) {
      const statement = this.lines.statement();
      if (!statement) throw opening.error("this has no END");
      if (statement.takes("END")) break;
      this.readCommand(statement);
      statement.end();
    }
    this.data.memory.sizeTargets(this.pipeline, opening);
  }

  private readCommand(statement: Statement): void {
    const { pipeline, lines } = this;
    const command = statement.word("");
    if (command === "ATTACH") this.attach(statement);
    else if (command === "BIND") this.bind(statement);
    else if (command === "VERTEX_DATA") this.addAttribute(statement);
    else if (command === "INDEX_DATA") pipeline.indices = this.buffer(statement);
    else if (command === "FRAMEBUFFER_SIZE") {
      [pipeline.width, pipeline.height] = [0, 1].map(() => statement.integer(1, JOB_LIMITS.imageSize));
    } else if (command === "VIEWPORT") this.readViewport(statement);
    else if (command === "POLYGON_MODE") pipeline.state.polygonMode = statement.choice(POLYGON_MODES, "polygon mode");
    else if (command === "DEPTH") this.readDepth(lines.block(statement));
    else if (command === "BLEND") this.readBlend(lines.block(statement));
    else if (command === "STENCIL") {
      if (/\bTEST on\b/.test(lines.block(statement).rest().join(" "))) throw statement.unsupported("a stencil test");
    } else if (command === "SUBGROUP") throw statement.unsupported("subgroup-size control");
    else if (command === "PATCH_CONTROL_POINTS") throw statement.unsupported("tessellation");
    // Optimizing keeps a shader's meaning, which is what the script checks.
    else if (command === "SHADER_OPTIMIZATION") lines.block(statement);
    else if (command === "COMPILE_OPTIONS" || command === "SET")
      throw statement.unsupported("an HLSL or OpenCL compiler");
    else throw statement.error(`${JSON.stringify(command)} is no command of a pipeline`);
  }

  private buffer(statement: Statement): ScriptBuffer {
    return statement.declared(this.data.buffers, "buffer");
  }

  private attach(statement: Statement): void {
    const shader = statement.declared(this.shaders, "shader");
    const stage = statement.takes("TYPE") ? stageNamed(statement.word("a stage"), statement) : shader.stage;
    if (!stage) throw statement.expected("TYPE");
    const entry = statement.takes("ENTRY_POINT") ? statement.word("a name") : undefined;
    const specialization: Record<number, number> = {};
    while (statement.takes("SPECIALIZE")) {
      const id = statement.integer();
      statement.keyword("AS").word("a type");
      specialization[id] = statement.number();
    }
    this.pipeline.shaders[stage] = { code: shader.code, entry, specialization };
  }

  private bind(statement: Statement): void {
    const { pipeline, data } = this;
    const kind = statement.word("BUFFER or SAMPLER");
    const added: Omit<ScriptBinding, "set" | "binding" | "element">[] = [];
    if (/^SAMPLER(_ARRAY)?$/.test(kind)) {
      do added.push({ use: "sampler", sampler: statement.declared(data.samplers, "sampler") });
      while (statement.next !== "DESCRIPTOR_SET");
    } else if (/^BUFFER(_ARRAY)?$/.test(kind)) {
      const buffers = [this.buffer(statement)];
      while (!statement.takes("AS")) buffers.push(this.buffer(statement));
      if (this.bindFixed(buffers[0], statement)) return;
      const use = statement.declared(USES, "kind of buffer");
      const sampler = statement.takes("SAMPLER") ? statement.declared(data.samplers, "sampler") : undefined;
      for (const buffer of buffers) added.push({ use, buffer, sampler });
    } else throw statement.error(`BIND takes a buffer or a sampler, not ${JSON.stringify(kind)}`);

    const set = statement.keyword("DESCRIPTOR_SET").integer();
    const binding = statement.keyword("BINDING").integer();
    while (!statement.isDone) {
      const level = statement.takes("BASE_MIP_LEVEL") ? statement.integer() : undefined;
      const isOffset = level === undefined && (statement.takes("OFFSET") || statement.takes("DESCRIPTOR_OFFSET"));
      if (level === undefined && !isOffset) statement.keyword("DESCRIPTOR_RANGE");
      for (const item of added) {
        if (level !== undefined) item.level = level;
        else if (isOffset) item.offset = (item.offset ?? 0) + statement.integer();
        else if (!statement.takes("-1")) item.size = statement.integer();
      }
    }
    const others = pipeline.bindings.filter((other) => other.set !== set || other.binding !== binding);
    pipeline.bindings = [...others, ...added.map((item, element) => ({ ...item, set, binding, element }))];
  }

  /** Returns false if the buffer is to have a descriptor instead. */
  private bindFixed(buffer: ScriptBuffer, statement: Statement): boolean {
    const { pipeline } = this;
    if (statement.takes("color")) {
      const location = statement.keyword("LOCATION").integer(0, MAX_COLOR_TARGETS - 1);
      const level = statement.takes("BASE_MIP_LEVEL") ? statement.integer(0, buffer.levels - 1) : 0;
      pipeline.colors[location] = { buffer, level };
    } else if (statement.takes("depth_stencil")) pipeline.depthBuffer = buffer;
    else if (statement.takes("push_constant")) pipeline.pushConstants = buffer;
    else if (statement.takes("resolve")) throw statement.unsupported("multisampling");
    else return false;
    return true;
  }

  private addAttribute(statement: Statement): void {
    const buffer = this.buffer(statement);
    const location = statement.keyword("LOCATION").integer();
    let { type } = buffer;
    let offset = 0;
    let stride: number | undefined;
    let rate: "vertex" | "instance" = "vertex";
    while (!statement.isDone) {
      if (statement.takes("RATE")) rate = statement.choice(["vertex", "instance"], "rate");
      else if (statement.takes("FORMAT")) type = readFormat(statement);
      else if (statement.takes("OFFSET")) offset = statement.integer();
      else stride = statement.keyword("STRIDE").integer();
    }
    if (!type.format) throw statement.error("an attribute is a scalar or a vector");
    const attribute = { buffer, location, format: type.format, offset, stride: stride ?? type.stride, rate };
    this.pipeline.attributes = [...this.pipeline.attributes.filter((other) => other.location !== location), attribute];
  }

  private readViewport(statement: Statement): void {
    const [x, y] = statement.numbers(2);
    const [width, height] = statement.keyword("SIZE").numbers(2);
    const viewport = { x, y, width, height, minDepth: 0, maxDepth: 1 };
    while (!statement.isDone) {
      if (statement.takes("MIN_DEPTH")) viewport.minDepth = statement.number();
      else viewport.maxDepth = statement.keyword("MAX_DEPTH").number();
    }
    this.pipeline.state.viewport = viewport;
  }

  private readDepth(body: Statement): void {
    const { pipeline } = this;
    const { depth } = pipeline;
    while (!body.isDone) {
      if (body.takes("TEST")) pipeline.testsDepth = body.flag();
      else if (body.takes("WRITE")) depth.write = body.flag();
      else if (body.takes("COMPARE_OP")) depth.compare = body.choice(COMPARISONS, "comparison");
      else if (body.takes("CLAMP")) depth.clamp = body.flag();
      // Amber takes the bounds, and never turns their test on.
      else if (body.takes("BOUNDS")) for (const end of ["min", "max"]) body.keyword(end).number();
      else {
        body.keyword("BIAS");
        const [constant, clamp, slope] = ["constant", "clamp", "slope"].map((part) => body.keyword(part).number());
        depth.bias = { constant, clamp, slope };
      }
    }
  }

  private readBlend(body: Statement): void {
    const color: Partial<BlendEquation> = {};
    const alpha: Partial<BlendEquation> = {};
    while (!body.isDone) {
      const [, side, part] = /^(SRC_|DST_|)(COLOR|ALPHA)_(?:FACTOR|OP)$/.exec(body.next) ?? [];
      if (!part) throw body.expected("a blend factor or operation");
      body.word("");
      const equation = part === "COLOR" ? color : alpha;
      if (side === "") equation.op = body.choice(BLEND_OPERATIONS, "blend operation");
      else equation[side === "SRC_" ? "src" : "dst"] = body.choice(BLEND_FACTORS, "blend factor");
    }
    this.pipeline.blending = { blend: { color, alpha } };
  }
}
