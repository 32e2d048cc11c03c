// Category 6. Through a descriptor, what lies out of range reads as zero and is not written; elsewhere it is a stop.
import { updateAtomically } from "../../job/atomic.ts";
import { joinAddress } from "../../job/memory.ts";
import { readBytes, writeBytes } from "../../job/texel.ts";
import type { Texture } from "../../job/texture.ts";
import { AtomicOp } from "../../lane/ops.ts";
import { highWord, joinWords, lowWord } from "../../semantics/bits.ts";
import { UNIFORM_REACH } from "../capabilities.ts";
import { type Instruction, isHalfType, Option, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { CONSTANT_WORDS, Reg } from "../isa/operands.ts";
import type { Descriptor } from "./driver.ts";
import { narrowed, widened } from "./numbers.ts";
import type { Action } from "./step.ts";
import type { Row, Wave } from "./wave.ts";

/** Where a lane's access starts, and how many bytes from there it may touch. */
class Place {
  data: DataView = new DataView(new ArrayBuffer(0));
  offset = 0;
  room = 0;

  at(data: DataView | undefined, offset: number): this {
    if (data) this.data = data;
    this.offset = offset;
    this.room = data && offset >= 0 ? data.byteLength - offset : 0;
    return this;
  }

  read(element: number, size: number): number {
    return (element + 1) * size <= this.room ? readBytes(this.data, this.offset + element * size, size) : 0;
  }
}

const place = new Place();
const texel = new Int32Array(8);
const laneValues = new Int32Array(8);

/** Reads an instruction's address, for accesses of `bytes`. */
type Space = (wave: Wave, inst: Instruction, bytes: number) => (lane: number) => Place;

export function elementBytes(type: Type): number {
  return type >= Type.U8 ? 1 : isHalfType(type) ? 2 : 4;
}

function checkAlignment(wave: Wave, inst: Instruction, address: number): void {
  const size = elementBytes(inst.type);
  if (address % size !== 0)
    wave.stop("misaligned-address", `accesses ${size}-byte elements at 0x${address.toString(16)}`);
}

const globalSpace: Space = (wave, inst, bytes) => {
  const [low, high] = [0, 1].map((word) => wave.operand(inst.src0, false, false, word));
  const added = inst.src1 === Reg.None ? undefined : wave.read(inst.src1);
  return (lane) => {
    const address = joinAddress(low[lane], high[lane]) + (added ? added[lane] >>> 0 : 0) + inst.imm;
    const region = wave.shader.environment.memory.find(address, bytes);
    if (region) return place.at(region.view, address - region.address);
    if (!wave.isHelper[lane])
      wave.stop("unmapped-address", `accesses ${bytes} bytes of unmapped memory at 0x${address.toString(16)}`);
    return place.at(undefined, 0);
  };
};

function boundedSpace(name: "local" | "private"): Space {
  return (wave, inst, bytes) => {
    const addresses = wave.operand(inst.src0);
    const data = name === "local" ? wave.shader.localMemory : wave.privateMemory;
    const size = name === "local" ? data.byteLength : wave.shader.record.private_bytes_per_fiber;
    return (lane) => {
      const address = (addresses[lane] + inst.imm) >>> 0;
      if (address + bytes > size) {
        if (wave.isHelper[lane]) return place.at(undefined, 0);
        wave.stop(
          `${name}-range`,
          `accesses ${bytes} bytes at ${address}, outside its ${size} bytes of ${name} memory`,
        );
      }
      checkAlignment(wave, inst, address);
      return place.at(data, address + (name === "local" ? 0 : lane * size));
    };
  };
}

const localSpace = boundedSpace("local");
const privateSpace = boundedSpace("private");

/** Each lane's descriptor. Unless the instruction says that they differ, the first lane picks it for all. */
export function descriptorsAt(wave: Wave, base: number, indexes: Row): (lane: number) => Descriptor {
  const differs = wave.step.inst.options & Option.NonUniform;
  const first = wave.uniform(indexes) >>> 0;
  const common = wave.shader.driver.descriptor(base, first);
  return (lane) => {
    const index = differs ? indexes[lane] >>> 0 : first;
    const descriptor = index === first ? common : wave.shader.driver.descriptor(base, index);
    if (descriptor || wave.isHelper[lane]) return descriptor ?? {};
    return wave.stop(
      "descriptor",
      `uses ${base < 0 ? `buffer slot ${index}` : `descriptor ${index} of base ${base}`}, which its record does not bind`,
    );
  };
}

function descriptors(wave: Wave, inst: Instruction): (lane: number) => Descriptor {
  return descriptorsAt(wave, inst.base, wave.operand(inst.src1));
}

function wrongKind(wave: Wave, kind: string): never {
  return wave.stop("descriptor", `uses a descriptor that is not of ${kind}`);
}

export function textureIn(wave: Wave, { texture, buffer, sampler }: Descriptor): Texture | undefined {
  return buffer || sampler ? wrongKind(wave, "an image") : texture;
}

/** `unit` is the bytes that the address counts, if not those of an element. */
function bufferSpace(unit?: number): Space {
  return (wave, inst, bytes) => {
    const descriptorOf = descriptors(wave, inst);
    const indexes = wave.operand(inst.src0);
    const size = bytes / inst.count;
    return (lane) => {
      const { buffer, texture, sampler } = descriptorOf(lane);
      if (texture || sampler) wrongKind(wave, "a buffer");
      return place.at(
        buffer,
        unit ? (indexes[lane] >>> 0) * unit + inst.imm * size : ((indexes[lane] + inst.imm) >>> 0) * size,
      );
    };
  };
}

const elementSpace = bufferSpace();
/** For 64-bit atomics. */
const halfWordSpace = bufferSpace(2);
const wholeVec4Space = bufferSpace(16);

/** A uniform buffer's size is counted in vec4, so a last word that it fills only partly can be read. */
const vec4Space: Space = (wave, inst, bytes) => {
  const placeOf = wholeVec4Space(wave, inst, bytes);
  return (lane) => {
    const { data, offset, room } = placeOf(lane);
    if (room <= 0) return place;
    if (offset + bytes > UNIFORM_REACH && !wave.isHelper[lane])
      wave.stop("descriptor", `reads byte ${offset} of a uniform buffer, of which ldc reaches ${UNIFORM_REACH}`);
    if (room >= bytes) return place;
    const padded = new Uint8Array(bytes);
    padded.set(new Uint8Array(data.buffer, data.byteOffset + offset, room));
    return place.at(new DataView(padded.buffer), 0);
  };
};

/** Calls `use` with the texel of each lane whose descriptor is not null. A layer follows the image's own coordinates. */
function imageAccess<Result>(
  wave: Wave,
  inst: Instruction,
  use: (texture: Texture, x: number, y: number, z: number, lane: number) => Result,
): (lane: number) => Result | undefined {
  const descriptorOf = descriptors(wave, inst);
  const coordinates = wave.readRun(inst.src0, inst.mode);
  return (lane) => {
    const texture = textureIn(wave, descriptorOf(lane));
    const x = coordinates[0][lane];
    const y = coordinates.length > 1 ? coordinates[1][lane] : 0;
    const z = coordinates.length > 2 ? coordinates[2][lane] : 0;
    return (
      texture &&
      (texture.view.type === "1dArray" ? use(texture, x, 0, y, lane) : use(texture, x + inst.imm, y, z, lane))
    );
  };
}

const texelSpace: Space = (wave, inst, bytes) => {
  const locate = imageAccess(wave, inst, (texture, x, y, z) => {
    if (texture.view.format.bytes !== bytes)
      wave.stop("descriptor", `uses a ${bytes}-byte atomic on ${texture.view.format.name}`);
    return place.at(texture.region.view, texture.offsetOf(x, y, z, 0, 0));
  });
  return (lane) => locate(lane) ?? place.at(undefined, 0);
};

/** Writes `count` results. `fill` leaves a lane's values in the array that it is given. */
function deliver(
  wave: Wave,
  { dst }: Instruction,
  count: number,
  isHalf: boolean,
  fill: (lane: number, values: Int32Array) => void,
): void {
  const rows = wave.spares(count);
  const values = count <= laneValues.length ? laneValues : new Int32Array(count);
  for (const lane of wave.active.list) {
    fill(lane, values);
    for (let i = 0; i < count; i++) rows[i][lane] = values[i];
  }
  for (let i = 0; i < count; i++) wave.write(dst, isHalf, rows[i], i);
}

function load(space: Space): Action {
  return (wave, inst) => {
    const size = elementBytes(inst.type);
    const locate = space(wave, inst, size * inst.count);
    deliver(wave, inst, inst.count, isHalfType(inst.type), (lane, values) => {
      const from = locate(lane);
      for (let i = 0; i < inst.count; i++) values[i] = from.read(i, size);
    });
  };
}

function store(space: Space): Action {
  return (wave, inst) => {
    const size = elementBytes(inst.type);
    const locate = space(wave, inst, size * inst.count);
    const rows = wave.readRun(inst.src2, inst.count, isHalfType(inst.type));
    for (const lane of wave.active.list) {
      if (wave.isHelper[lane] && space !== privateSpace) continue;
      const { data, offset, room } = locate(lane);
      for (let i = 0; i < inst.count && (i + 1) * size <= room; i++)
        writeBytes(data, offset + i * size, size, rows[i][lane]);
    }
  };
}

const loadTexels: Action = (wave, inst) => {
  const read = imageAccess(wave, inst, (texture, x, y, z) => texture.read(x, y, z, 0, 0, texel));
  deliver(wave, inst, inst.count, isHalfType(inst.type), (lane, values) => {
    texel.fill(0);
    read(lane);
    for (let i = 0; i < inst.count; i++) values[i] = narrowed(texel[i], inst.type);
  });
};

const storeTexels: Action = (wave, inst) => {
  const rows: Row[] = [];
  const write = imageAccess(wave, inst, (texture, x, y, z, lane) => {
    const { format, swizzle } = texture.view;
    texel.fill(0);
    for (let i = 0; i < inst.count; i++) {
      // What the format lacks need not be in registers at all.
      if (!format.components.includes(swizzle[i])) continue;
      rows[i] ??= wave.read(inst.src2 + i, isHalfType(inst.type));
      texel[i] = widened(rows[i][lane], inst.type);
    }
    // A byte is cut from its half register, not clamped.
    if (inst.type === Type.U16 && format.name === "r8_uint") texel[0] &= 0xff;
    texture.write(x, y, z, 0, 0, texel);
  });
  for (const lane of wave.active.list) if (!wave.isHelper[lane]) write(lane);
};

/** By the last part of the mnemonic: for unsigned values, and for signed ones if that differs. */
const ATOMICS: Record<string, AtomicOp[]> = {
  add: [AtomicOp.Add],
  sub: [AtomicOp.Sub],
  xchg: [AtomicOp.Exchange],
  cmpxchg: [AtomicOp.CompareExchange],
  min: [AtomicOp.UMin, AtomicOp.SMin],
  max: [AtomicOp.UMax, AtomicOp.SMax],
  and: [AtomicOp.And],
  or: [AtomicOp.Or],
  xor: [AtomicOp.Xor],
};

export function atomic(inst: Instruction): Action | undefined {
  const [, kind, name = kind] = M[inst.mnemonic].split("_");
  const op = ATOMICS[name].at(inst.type === Type.S32 ? -1 : 0) as AtomicOp;
  const words = inst.type === Type.U8 ? 2 : 1;
  if (inst.type !== Type.U32 && inst.type !== Type.S32 && words === 1) return undefined;
  const resourceSpace = inst.options & Option.Typed ? texelSpace : words > 1 ? halfWordSpace : elementSpace;
  const space = kind === "b" ? resourceSpace : kind === "g" ? globalSpace : localSpace;
  return (wave) => {
    const locate = space(wave, inst, 4 * words);
    const length = op === AtomicOp.CompareExchange ? 2 * words : words;
    const rows = Array.from({ length }, (_, i) => wave.operand(inst.src2, false, false, kind === "b" ? words + i : i));
    deliver(wave, inst, words, false, (lane, values) => {
      const valueAt = (first: number): bigint =>
        first < length ? joinWords(rows[first][lane], words > 1 ? rows[first + 1][lane] : 0) : 0n;
      const { data, offset, room } = locate(lane);
      const old =
        room < 4 * words || wave.isHelper[lane]
          ? 0n
          : updateAtomically(op, data, offset, words > 1, valueAt(0), valueAt(words));
      values[0] = lowWord(old);
      values[1] = highWord(old);
    });
  };
}

/** A buffer counts 16-bit units. */
const resourceSize: Action = (wave, inst) => {
  const descriptorOf = descriptors(wave, inst);
  deliver(wave, inst, 3, false, (lane, values) => {
    const { buffer, texture } = descriptorOf(lane);
    const view = texture?.view;
    if (view) values.set([view.width, view.type === "1dArray" ? view.layers : view.height, view.depth * view.layers]);
    else values.set([Math.ceil((buffer?.byteLength ?? 0) / 2), 0, 0]);
  });
};

function setConstants(wave: Wave, first: number, count: number, valueAt: (word: number) => number): void {
  if (first + count > CONSTANT_WORDS) wave.stop("constants", "writes beyond the constant file");
  for (let i = 0; i < count; i++) {
    wave.shader.constants[first + i] = valueAt(i);
    wave.hazards.wroteConstant(first + i);
  }
}

export function a1Of(wave: Wave): number {
  return wave.uniform(wave.read(Reg.A1, true));
}

function copyToConstants(space: Space): Action {
  return (wave, inst) => {
    const from = space(wave, inst, 16 * inst.count)(wave.active.list[0]);
    const first = inst.mnemonic === M.ldc_k || inst.options & Option.A1 ? a1Of(wave) : inst.mode;
    setConstants(wave, first, 4 * inst.count, (word) => from.read(word, 4));
  };
}

const byType =
  (untyped: Action, typed: Action): Action =>
  (wave, inst) =>
    (inst.options & Option.Typed ? typed : untyped)(wave, inst);

export const MEMORY_ACTIONS: Partial<Record<M, Action>> = {
  [M.ldg]: load(globalSpace),
  [M.ldg_a]: load(globalSpace),
  [M.ldl]: load(localSpace),
  [M.ldp]: load(privateSpace),
  [M.ldc]: load(vec4Space),
  [M.ldib_b]: byType(load(elementSpace), loadTexels),
  [M.stg]: store(globalSpace),
  [M.stg_a]: store(globalSpace),
  [M.stl]: store(localSpace),
  [M.stp]: store(privateSpace),
  [M.stib_b]: byType(store(elementSpace), storeTexels),
  [M.resinfo_b]: resourceSize,
  [M.ldg_k]: copyToConstants(globalSpace),
  [M.ldc_k]: copyToConstants(vec4Space),
  [M.stc](wave, { src2, imm, count, options, type }) {
    if (isHalfType(type)) wave.stop("unsupported", "stores halves in the constant file");
    setConstants(wave, imm + (options & Option.A1 ? a1Of(wave) : 0), count, (word) =>
      wave.uniform(wave.read(src2 + word)),
    );
  },
  [M.stsc](wave, { imm, mode, count }) {
    const { buffer, byteOffset, length } = wave.shader.environment.pushConstants;
    place.at(new DataView(buffer, byteOffset, length), 4 * mode);
    setConstants(wave, imm, count, (word) => place.read(word, 4));
  },
};
