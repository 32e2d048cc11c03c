/** One process of header/host.cpp, which holds a job's buffers and runs its shaders. Images are sampled here. */
import { execFileSync, spawn } from "node:child_process";
import { closeSync, openSync, readFileSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, resourcesAt } from "../../src/job/engine.ts";
import { isCube } from "../../src/job/lod.ts";
import type { Memory, Region } from "../../src/job/memory.ts";
import type { Resource, Sampler } from "../../src/job/resources.ts";
import { IDENTITY_SWIZZLE } from "../../src/job/resources.ts";
import { gather, SamplePoint, sample } from "../../src/job/sample.ts";
import { Texture } from "../../src/job/texture.ts";
import type { MslProgram } from "../../src/msl/program.ts";
import { toFloat } from "../../src/semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../../src/semantics/cube.ts";
import { slotOf } from "./harness.ts";

const [MAP, READ, BIND, RUN] = [0, 1, 2, 3];
const [BUFFER, IMAGE, NUMBER] = [0, 1, 2];
const [READ_TEXEL, WRITE_TEXEL, FILTER] = [0, 1, 2];

export class Host {
  private readonly pipes: number[];
  private readonly log: string;
  /** Numbered from 1, with the bytes that each had when it was sent. */
  private readonly regions = new Map<Region, { index: number; sent: Uint8Array }>();
  private readonly textures: Texture[] = [];
  private readonly samplers: Sampler[] = [];

  constructor(
    program: string,
    folder: string,
    private readonly memory: Memory,
  ) {
    const paths = ["to", "from"].map((name) => join(folder, name));
    for (const path of paths) rmSync(path, { force: true });
    execFileSync("mkfifo", paths);
    this.log = join(folder, "log");
    const log = openSync(this.log, "w");
    spawn(program, paths, { stdio: ["ignore", log, log], env: { ASAN_OPTIONS: "symbolize=0" } }).unref();
    this.pipes = [openSync(paths[0], "w"), openSync(paths[1], "r"), log];
  }

  close(): void {
    for (const pipe of this.pipes) closeSync(pipe);
  }

  private send(...words: number[]): void {
    writeFileSync(this.pipes[0], Int32Array.from(words));
  }

  private receive(bytes: number): Uint8Array {
    const data = new Uint8Array(bytes);
    for (let at = 0; at < bytes; ) {
      const count = readSync(this.pipes[1], data, at, bytes - at, null);
      if (count === 0) throw new Error(`the shader crashed or hung ${readFileSync(this.log, "utf8").slice(0, 400)}`);
      at += count;
    }
    return data;
  }

  private words(count: number): Int32Array {
    return new Int32Array(this.receive(4 * count).buffer);
  }

  map(region: Region): number {
    const known = this.regions.get(region);
    if (known) return known.index;
    const index = this.regions.size + 1;
    this.regions.set(region, { index, sent: region.bytes.slice() });
    this.send(MAP, index, region.bytes.length, region.address % 2 ** 32, Math.floor(region.address / 2 ** 32));
    writeFileSync(this.pipes[0], region.bytes);
    return index;
  }

  /** Copies back what the shaders changed. */
  collect(): void {
    for (const [region, { index, sent }] of this.regions) {
      this.send(READ, index, sent.length);
      const bytes = this.receive(sent.length);
      if (Buffer.compare(bytes, sent) !== 0) region.bytes.set(bytes);
    }
  }

  private bindBytes(slot: number, bytes: Uint8Array): void {
    const region = this.memory.allocate("constants", bytes.length);
    region.bytes.set(bytes);
    this.send(BIND, slot, BUFFER, this.map(region));
  }

  private textureOf({ image, buffer }: Resource): Texture | undefined {
    if (image) return new Texture(this.memory, image);
    if (!buffer?.format) return undefined;
    const { address, format, size } = buffer;
    const shape = { width: Math.floor(size / format.bytes), height: 1, depth: 1, levels: 1, layers: 1, samples: 1 };
    return new Texture(this.memory, { address, format, type: "1d", swizzle: IDENTITY_SWIZZLE, ...shape });
  }

  /** Binds by the program's record alone, as a user's host would. */
  bind(program: MslProgram, environment: Environment): void {
    const sizes = new Uint32Array(1024);
    for (const resource of program.resources) {
      const slot = (kind: "buffer" | "texture" | "sampler", element = 0): number =>
        slotOf(kind, (resource[kind] as number) + element, resource.argumentBuffer);
      if (resource.set === undefined || resource.binding === undefined) {
        this.bindBytes(slot("buffer"), environment.pushConstants);
        continue;
      }
      const elements = resourcesAt(environment, resource.set, resource.binding).slice(0, resource.count);
      for (const [element, bound] of elements.entries()) {
        const view = bound?.buffer ?? bound?.image;
        const region = view && this.memory.find(view.address, 0);
        const texture = bound && this.textureOf(bound);
        if (region && resource.buffer !== undefined) this.send(BIND, slot("buffer", element), BUFFER, this.map(region));
        if (resource.sizeIndex !== undefined) sizes[resource.sizeIndex + element] = bound?.buffer?.size ?? 0;
        if (bound?.sampler && resource.sampler !== undefined)
          this.send(BIND, slot("sampler", element), NUMBER, this.samplers.push(bound.sampler) - 1);
        if (!texture || resource.texture === undefined) continue;
        const { width, height, depth, layers, samples, format } = texture.view;
        const hasAtomics = resource.writable && /^r32_.int$/.test(format.name) && /atomic/.test(program.code);
        const words = hasAtomics && samples === 1 ? this.map(texture.region) : 0;
        const id = this.textures.push(texture) - 1;
        this.send(BIND, slot("texture", element), IMAGE, words, id, width, height, depth, layers, samples);
      }
    }
    const { bufferSizes } = program.implicitBuffers;
    if (bufferSizes !== undefined) this.bindBytes(bufferSizes, new Uint8Array(sizes.buffer));
  }

  /** A lane starts with whether it is a helper, and its answer with whether it was discarded. */
  run(shader: number, lanes: number[][], outputWords: number, isThreaded: boolean): Int32Array[] {
    writeFileSync(
      this.pipes[0],
      Int32Array.from([RUN, shader, lanes.length, lanes[0].length - 1, +isThreaded, ...lanes.flat()]),
    );
    while (this.words(1)[0]) this.send(...this.answer(this.words(16)));
    return lanes.map(() => this.words(1 + outputWords));
  }

  private answer(request: Int32Array): Int32Array {
    const [operation, image, sampler, , x, y, z, which, layer, channel, compares, reference, ...offset] = request;
    const texture = this.textures[image];
    const out = new Int32Array(8);
    if (operation === READ_TEXEL) texture.read(x, y, z, request[8], which, out);
    else if (operation === WRITE_TEXEL) texture.write(x, y, z, 0, 0, request.slice(8));
    else {
      const at = Object.assign(new SamplePoint(), { layer: layer >>> 0, compares: compares === 1 });
      const [s, t, r] = [x, y, z].map(toFloat);
      const onFace = (value: number): number => value / (2 * Math.abs(cubeMajor(s, t, r))) + 0.5;
      [at.s, at.t, at.r] = isCube(texture.view)
        ? [onFace(cubeS(s, t, r)), onFace(cubeT(s, t, r)), cubeFace(s, t, r)]
        : [s, t, r];
      [at.reference, at.offsetX, at.offsetY, at.offsetZ] = [toFloat(reference), ...offset];
      if (operation === FILTER) sample(texture, this.samplers[sampler], at, out);
      else gather(texture, this.samplers[sampler], at, channel, out);
    }
    return out.subarray(0, 4);
  }
}
