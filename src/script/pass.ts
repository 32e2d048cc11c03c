// One dispatch or draw of a script as a job, and that job's results as the script's buffers.
import { ShaderError } from "../base/errors.ts";
import type { Job, JobBuffer, JobDraw, JobImage, JobSampler, RunResult } from "../job/job.ts";
import { minify } from "../job/texture.ts";
import type { Stage } from "../pipeline/state.ts";
import { levelOffset } from "./buffers.ts";
import type { Draw, Pipeline, ScriptBinding, ScriptBuffer, ScriptShader } from "./script.ts";
import { emptyFragmentShader } from "./shaders.ts";
import { unsupported } from "./statement.ts";

/** Those that a script does not set read as zero. */
const PUSH_CONSTANT_BYTES = 128;

export class Pass {
  private readonly buffers: Record<string, JobBuffer> = {};
  private readonly images: Record<string, JobImage> = {};
  private readonly samplers: Record<string, JobSampler> = {};
  private readonly bufferNames = new Map<ScriptBuffer, string>();
  private readonly imageUses: { name: string; buffer: ScriptBuffer; level: number; end: number; writes: boolean }[] =
    [];

  /** @param contents Gives the bytes that a buffer has now, which `keep` writes to. */
  constructor(
    private readonly pipeline: Pipeline,
    private readonly contents: (buffer: ScriptBuffer) => Uint8Array,
    private readonly line: number,
  ) {
    for (const binding of pipeline.bindings) this.bind(binding);
  }

  dispatch(groups: number[]): Job {
    const { code, entry, specialization } = this.shader("compute");
    return this.job({ shader: code, entry, specialization, groups });
  }

  draw({ topology, first, count, isIndexed, instances, baseInstance }: Draw): Job {
    const { attributes, indices, colors, blending, state } = this.pipeline;
    const vertex = this.shader("vertex");
    const fragment = this.pipeline.shaders.fragment ?? { code: emptyFragmentShader(), specialization: {} };
    const specialization = { ...vertex.specialization, ...fragment.specialization };
    if (Object.entries(vertex.specialization).some(([id, value]) => specialization[Number(id)] !== value)) {
      throw unsupported("a specialization constant with two values in one pipeline", this.line);
    }
    const draw: JobDraw = {
      ...state,
      vertex: vertex.code,
      fragment: fragment.code,
      vertexEntry: vertex.entry,
      fragmentEntry: fragment.entry,
      vertexBindings: attributes.map(({ buffer, stride, rate }, binding) => ({
        binding,
        buffer: this.buffer(buffer),
        stride,
        rate,
      })),
      attributes: attributes.map(({ location, format, offset }, binding) => ({ location, binding, format, offset })),
      colors: Array.from(colors, (target) =>
        target ? { ...blending, image: this.target(target.buffer, target.level) } : null,
      ),
      depth: this.depthTarget(),
      topology,
      count,
      baseVertex: first,
      instances,
      baseInstance,
      specialization,
    };
    if (isIndexed && indices) draw.indices = this.indices(indices);
    return this.job({ draws: [draw] });
  }

  keep({ buffers, images }: RunResult): void {
    for (const [buffer, name] of this.bufferNames) {
      const bytes = this.contents(buffer);
      bytes.set(new Uint8Array(new Uint32Array(buffers[name].u32).buffer, 0, bytes.length));
    }
    for (const { name, buffer, level, writes } of this.imageUses) {
      if (writes) this.contents(buffer).set(images[name].bytes, levelOffset(buffer, level));
    }
  }

  private job(work: Job): Job {
    const { buffers, images, samplers, pipeline } = this;
    const file = pipeline.pushConstants ? this.contents(pipeline.pushConstants) : new Uint8Array();
    return {
      ...work,
      buffers,
      images,
      samplers,
      pushConstants: { file, size: Math.max(file.length, PUSH_CONSTANT_BYTES) },
    };
  }

  private error(message: string): ShaderError {
    return new ShaderError({ code: "script/pipeline", message, at: { line: this.line } });
  }

  private shader(stage: Stage): ScriptShader {
    const shader = this.pipeline.shaders[stage];
    if (!shader) throw this.error(`the pipeline has no ${stage} shader`);
    return shader;
  }

  /** A name of the job's, which messages show. */
  private name(buffer: { name: string }, taken: object): string {
    let { name } = buffer;
    for (let n = 2; name in taken; n++) name = `${buffer.name} ${n}`;
    return name;
  }

  private buffer(buffer: ScriptBuffer): string {
    let name = this.bufferNames.get(buffer);
    if (name === undefined) {
      name = this.name(buffer, this.buffers);
      const file = this.contents(buffer);
      this.buffers[name] = { file, size: Math.max(file.length, 1) };
      this.bufferNames.set(buffer, name);
    }
    return name;
  }

  private indices(buffer: ScriptBuffer): JobDraw["indices"] {
    const { bytes } = buffer.type.members[0];
    if (bytes > 1) return { buffer: this.buffer(buffer), type: bytes === 2 ? "u16" : "u32" };
    const name = this.name(buffer, this.buffers);
    this.buffers[name] = { u16: this.contents(buffer) };
    return { buffer: name, type: "u16" };
  }

  private bind({ set, binding, element, use, buffer, sampler, offset, size, level = 0 }: ScriptBinding): void {
    const place = { set, binding, element };
    const key = `${set}:${binding}[${element}]`;
    if (sampler) this.samplers[key] = buffer ? sampler : { ...sampler, ...place };
    if (!buffer) return;
    if (use === "buffer" || use === "texels") {
      const format = use === "texels" ? buffer.type.format : undefined;
      this.buffers[key] = { ...place, of: this.buffer(buffer), offset, size, format };
    } else {
      const writes = use === "storageImage";
      Object.assign(this.images[this.image(buffer, level, buffer.levels, writes)], place, { sampler: sampler && key });
    }
  }

  private depthTarget(): JobDraw["depth"] {
    const { depthBuffer, testsDepth, depth, width, height } = this.pipeline;
    if (testsDepth && depthBuffer) return { ...depth, image: this.target(depthBuffer, 0) };
    if (!depth.clamp) return undefined;
    // Clamping turns clipping off even with no depth test, and a job has it only as part of a depth target.
    const image = this.name({ name: "unused depth" }, this.images);
    this.images[image] = { format: "d16_unorm", width, height };
    return { image, clamp: true, compare: "always", write: false };
  }

  private target(buffer: ScriptBuffer, level: number): string {
    return this.image(buffer, level, level + 1, true);
  }

  /** The levels from `level` to before `end`, as an image of their own. */
  private image(buffer: ScriptBuffer, level: number, end: number, writes: boolean): string {
    const { extent, type } = buffer;
    if (!extent || level >= end)
      throw this.error(`${buffer.name} is bound as an image, but has no size or no such level`);
    const clashes = this.imageUses.some(
      (use) => use.buffer === buffer && (writes || use.writes) && level < use.end && use.level < end,
    );
    if (clashes) throw unsupported("an image that one pass writes and also binds elsewhere", this.line);
    const name = this.name(buffer, this.images);
    const [width, height, depth] = [extent.width, extent.height, extent.depth].map((size) => minify(size, level));
    const file = this.contents(buffer).subarray(levelOffset(buffer, level), levelOffset(buffer, end));
    this.images[name] = {
      type: `${extent.dimensions}d`,
      format: type.format,
      width,
      height,
      depth,
      levels: end - level,
      file,
    };
    this.imageUses.push({ name, buffer, level, end, writes });
    return name;
  }
}
