// Category 5: takes the sources apart, and leaves the rest to the job's textures and sampling.
import { gradientLod, isCube, projectCubeGradient, quadLod } from "../../job/lod.ts";
import type { ImageView, Sampler } from "../../job/resources.ts";
import { gather, queryLod, SamplePoint, sample } from "../../job/sample.ts";
import { readBytes } from "../../job/texel.ts";
import { minify, type Texture } from "../../job/texture.ts";
import { toFloat } from "../../semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../../semantics/cube.ts";
import { sourceWords } from "../isa/footprint.ts";
import { coordinateCount } from "../isa/forms-texture.ts";
import { type Instruction, isHalfType, Modifier, Option, RESIDENCY, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/operands.ts";
import type { Descriptor } from "./driver.ts";
import { cellOf } from "./hazards.ts";
import { a1Of, descriptorsAt, elementBytes, textureIn } from "./memory.ts";
import { floatIn, narrowed } from "./numbers.ts";
import type { Action } from "./step.ts";
import type { Row, Wave } from "./wave.ts";

/** `getlod` gives fixed-point numbers. */
const LOD_SCALE = 256;
const LOD_LIMIT = 128;

const texel = new Int32Array(8);
const point = new SamplePoint();
const gradients = new Float64Array(6);
const direction = new Float64Array(3);
/** The coordinates of a quad, as sample.ts wants them. */
const [s, t, r] = [0, 1, 2].map(() => new Float32Array(4));

/** The rows of both sources, by what they hold. */
class Address {
  readonly isHalf: boolean;
  readonly coordinates: Row[];
  readonly reference?: Row;
  readonly layer?: Row;
  readonly divisor?: Row;
  readonly sample?: Row;
  readonly gradients: Row[] = [];
  readonly offsets: Row[];
  readonly level?: Row;
  readonly minLod?: Row;
  /** The quad that was located last, for which image, and what that gave. */
  private quad = -1;
  private quadView?: ImageView;
  private quadLod = Number.NaN;

  constructor(wave: Wave, inst: Instruction) {
    const { mnemonic, options } = inst;
    this.isHalf = (inst.modifiers & Modifier.Half) !== 0;
    const count = coordinateCount(inst);
    let next = inst.src0;
    const take = (length: number): Row[] => {
      next += length;
      return wave.readRun(next - length, length, this.isHalf);
    };
    const takeIf = (isPresent: number | boolean): Row | undefined => take(isPresent ? 1 : 0)[0];
    this.coordinates = take(count);
    this.reference = takeIf(options & Option.Shadow);
    this.layer = takeIf(options & Option.Array);
    this.divisor = takeIf(options & Option.Projective);
    this.sample = takeIf(mnemonic === M.isamm);
    next = inst.src0 + sourceWords(inst, 0) - 2 * count;
    if (mnemonic === M.samgq) this.gradients = take(2 * count);
    next = inst.src1;
    this.offsets = take(options & Option.Offset ? count : 0);
    this.level = takeIf(mnemonic === M.isaml || mnemonic === M.saml || mnemonic === M.samb);
    this.minLod = takeIf(options & Option.Clamp);
  }

  float(row: Row | undefined, lane: number): number {
    return row ? floatIn(row[lane], this.isHalf) : 0;
  }

  integer(row: Row | undefined, lane: number): number {
    return !row ? 0 : this.isHalf ? (row[lane] << 16) >> 16 : row[lane];
  }

  texelAlong(axis: number, lane: number): number {
    return this.integer(this.coordinates[axis], lane) + this.integer(this.offsets[axis], lane);
  }

  /** Locates all of a lane's quad, and gives its level of detail. */
  locateQuad(view: ImageView, lane: number): number {
    if (lane >> 2 !== this.quad || view !== this.quadView) {
      for (let other = lane & ~3; other <= (lane | 3); other++) this.locate(view, other);
      this.quad = lane >> 2;
      this.quadView = view;
      this.quadLod = quadLod(view, s, t, r, 0);
    }
    return this.quadLod;
  }

  /** Leaves a lane's coordinates in `direction`, and in `s`, `t` and `r` at its place in the quad. */
  locate(view: ImageView, lane: number): void {
    const divisor = this.divisor ? this.float(this.divisor, lane) : 1;
    for (let axis = 0; axis < 3; axis++) direction[axis] = this.float(this.coordinates[axis], lane) / divisor;
    const x = direction[0];
    const y = direction[1];
    const z = direction[2];
    const scale = isCube(view) ? 0.5 / Math.abs(cubeMajor(x, y, z)) : 0;
    s[lane & 3] = isCube(view) ? cubeS(x, y, z) * scale + 0.5 : x;
    t[lane & 3] = isCube(view) ? cubeT(x, y, z) * scale + 0.5 : y;
    r[lane & 3] = isCube(view) ? cubeFace(x, y, z) : z;
  }
}

/** Makes ready for an instruction, and gives what leaves a lane's four channels in `texel`. */
type Reader = (wave: Wave, inst: Instruction) => (descriptor: Descriptor, lane: number) => void;

function textureAction(prepare: Reader): Action {
  return (wave, inst) => {
    if (inst.base < 0) wave.stop("descriptor", "uses a texture slot, where only bindless descriptors are bound");
    const descriptorOf = descriptorsAt(
      wave,
      inst.base,
      inst.src2 === Reg.None ? wave.spare().fill(inst.texture) : wave.read(inst.src2),
    );
    const read = prepare(wave, inst);
    const rows = wave.spares(4);
    for (const lane of wave.active.list) {
      texel[0] = texel[1] = texel[2] = texel[3] = 0;
      read(descriptorOf(lane), lane);
      // Every texel of a job is resident.
      if (inst.type === RESIDENCY) texel.fill(0);
      for (let channel = 0; channel < 4; channel++) rows[channel][lane] = narrowed(texel[channel], inst.type);
    }
    for (let channel = 0; channel < 4; channel++) {
      if ((inst.count >> channel) & 1) wave.write(inst.dst, isHalfType(inst.type), rows[channel], channel);
    }
  };
}

const fetch: Reader = (wave, inst) => {
  const address = new Address(wave, inst);
  const size = elementBytes(inst.type);
  return (descriptor, lane) => {
    const x = address.texelAlong(0, lane);
    const { buffer } = descriptor;
    if (buffer && inst.type !== Type.F16) {
      for (let i = 0; i < (inst.options & Option.Vector ? 4 : 1); i++) {
        const offset = (((x + inst.imm) >>> 0) + i) * size;
        if (offset + size <= buffer.byteLength) texel[i] = readBytes(buffer, offset, size);
      }
      return;
    }
    const y = address.texelAlong(1, lane);
    const z = address.texelAlong(2, lane) + address.integer(address.layer, lane);
    const level = address.integer(address.level, lane);
    textureIn(wave, descriptor)?.read(x + inst.imm, y, z, level, address.integer(address.sample, lane), texel);
  };
};

function samplers(wave: Wave, inst: Instruction): (lane: number) => Descriptor {
  const a1 = inst.options & Option.A1 ? a1Of(wave) : undefined;
  const indexes =
    inst.src2 === Reg.None ? wave.spare().fill(a1 === undefined ? inst.sampler : a1 >> 3) : wave.read(inst.src2 + 1);
  return descriptorsAt(wave, a1 === undefined ? inst.base : a1 & 7, indexes);
}

function levelOfDetail(address: Address, { view }: Texture, mnemonic: M, lane: number): number {
  if (mnemonic === M.sam || mnemonic === M.samb || mnemonic === M.getlod) {
    return address.locateQuad(view, lane) + address.float(address.level, lane);
  }
  address.locate(view, lane);
  if (mnemonic !== M.samgq) return address.float(address.level, lane);
  const axes = address.coordinates.length;
  gradients.fill(0);
  for (let i = 0; i < 2 * axes; i++) gradients[i < axes ? i : 3 + i - axes] = address.float(address.gradients[i], lane);
  if (isCube(view)) for (const first of [0, 3]) projectCubeGradient(direction, gradients, first);
  return gradientLod(view, gradients);
}

function sampling(finish: (texture: Texture, sampler: Sampler) => void): Reader {
  return (wave, inst) => {
    const address = new Address(wave, inst);
    const samplerOf = samplers(wave, inst);
    return (descriptor, lane) => {
      const texture = textureIn(wave, descriptor);
      const other = samplerOf(lane);
      const { sampler } = other;
      if (other.texture || other.buffer) wave.stop("descriptor", "uses a descriptor that is not of a sampler");
      if (!texture || !sampler) return;
      const lod = levelOfDetail(address, texture, inst.mnemonic, lane);
      point.lod = sampler.unnormalized ? 0 : lod;
      point.s = s[lane & 3];
      point.t = t[lane & 3];
      point.r = r[lane & 3];
      point.offsetX = address.integer(address.offsets[0], lane);
      point.offsetY = address.integer(address.offsets[1], lane);
      point.offsetZ = address.integer(address.offsets[2], lane);
      // Rounding a layer is the shader's job.
      point.layer = Math.floor(address.float(address.layer, lane));
      point.minLod = address.minLod ? address.float(address.minLod, lane) : Number.NEGATIVE_INFINITY;
      point.compares = address.reference !== undefined;
      point.reference =
        address.float(address.reference, lane) / (address.divisor ? address.float(address.divisor, lane) : 1);
      finish(texture, sampler);
    };
  };
}

function query(answer: (view: ImageView, level: number) => number[]): Action {
  return textureAction((wave, inst) => {
    const levels = inst.src0 === Reg.None ? undefined : wave.read(inst.src0, (inst.modifiers & Modifier.Half) !== 0);
    return (descriptor, lane) => {
      const texture = textureIn(wave, descriptor);
      if (texture) texel.set(answer(texture.view, levels?.[lane] ?? 0));
    };
  });
}

const fetchAction = textureAction(fetch);
const sampleAction = textureAction(sampling((texture, sampler) => sample(texture, sampler, point, texel)));
const gatherAction = (component: number): Action =>
  textureAction(sampling((texture, sampler) => gather(texture, sampler, point, component, texel)));

export const TEXTURE_ACTIONS: Partial<Record<M, Action>> = {
  [M.isam]: fetchAction,
  [M.isaml]: fetchAction,
  [M.isamm]: fetchAction,
  [M.sam]: sampleAction,
  [M.samb]: sampleAction,
  [M.saml]: sampleAction,
  [M.samgq]: sampleAction,
  [M.gather4r]: gatherAction(0),
  [M.gather4g]: gatherAction(1),
  [M.gather4b]: gatherAction(2),
  [M.gather4a]: gatherAction(3),
  [M.getlod]: textureAction(
    sampling(({ view }, sampler) => {
      queryLod(view, sampler, point.lod, texel);
      for (let i = 0; i < 2; i++)
        texel[i] = Math.round(LOD_SCALE * Math.min(Math.max(toFloat(texel[i]), -LOD_LIMIT), LOD_LIMIT));
    }),
  ),
  /** The third channel shrinks with the level even where it counts layers; the fourth does not. */
  [M.getsize]: query((view, level) => {
    const depth = (view.depth * view.layers) / (isCube(view) ? 6 : 1);
    return level >>> 0 < view.levels
      ? [...[view.width, view.height, depth].map((size) => minify(size, level)), depth]
      : [];
  }),
  [M.getbuf]: query(({ width }) => [width]),
  [M.getinfo]: query(({ levels, samples }) => [0, 0, levels, samples]),
  /** The one sample is in the middle of its pixel. */
  [M.rgetpos]: (wave, { dst, count, type }) => {
    for (let i = 0; i < 2; i++) if ((count >> i) & 1) wave.write(dst, isHalfType(type), wave.spare().fill(0), i);
  },
  [M.alias](wave, { dst, src0, type, mode }) {
    if (mode !== 0) wave.stop("unsupported", "aliases a render target, which this chip cannot");
    const isHalf = isHalfType(type);
    wave.aliases.set(cellOf(dst, isHalf), wave.operand(src0, isHalf, type === Type.F16).slice());
  },
};
