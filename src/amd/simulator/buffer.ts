// Scalar loads, and vector accesses through buffer descriptors.
import { joinAddress, type Region } from "../../job/memory.ts";
import { IDENTITY_SWIZZLE, Swizzle } from "../../job/resources.ts";
import { decodeTexel, encodeTexel, oneBits, readBytes, writeBytes } from "../../job/texel.ts";
import type { Format as TexelFormat } from "../../pipeline/formats.ts";
import { floatBits } from "../../semantics/bits.ts";
import { extractSigned } from "../../semantics/integer.ts";
import { Format } from "../isa/formats.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, sourceCount, traitsOf } from "../isa/table.ts";
import { Atomic, isAtomic } from "./atomics.ts";
import { BufferDescriptor, unpackSelectors } from "./descriptors.ts";
import type { Action, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

const ADDRESS_SPACE = 2 ** 48;
const PAGE = 4096;

const texel = new Int32Array(8);

function stopOnUnmapped(wave: Wave, address: number): never {
  wave.stop("unmapped-address", `accesses address 0x${address.toString(16)}, where no memory is mapped`);
}

export function scalarLoadAction(inst: Instruction): Action {
  if (inst.mnemonic !== M.s_memtime) return inst.dst === Reg.None ? () => {} : loadScalars;
  return (wave) => {
    wave.setScalar(inst.dst, wave.stepsRun);
    wave.setScalar(inst.dst + 1, 0);
  };
}

function loadScalars(wave: Wave, step: Step): void {
  const { inst } = step;
  const buffer = inst.sourceWords(0) === 4 ? new BufferDescriptor(wave, inst.src0) : undefined;
  const limit = buffer ? buffer.records * (buffer.stride || 1) : ADDRESS_SPACE;
  // The hardware drops the low two bits of both parts of the address.
  const offset = ((inst.imm + wave.scalarSource(step, 1)) & ~3) >>> 0;
  const start = joinAddress(wave.scalars[inst.src0] & ~3, wave.scalars[inst.src0 + 1]) + offset;
  for (let word = 0; word < step.writes.length; word++) {
    const address = start + 4 * word;
    const region = wave.around.memory.find(address, 1);
    if (offset + 4 * word >= limit) wave.setScalar(inst.dst + word, 0);
    else if (region) wave.setScalar(inst.dst + word, region.words[(address - region.address) / 4]);
    // Compilers round a load's width up. Within a page that cannot fault, so only using the surplus is a stop.
    else if (word > 0 && (start % PAGE) + 4 * word < PAGE) wave.setScalar(inst.dst + word, 0, -1);
    else stopOnUnmapped(wave, address);
  }
}

/** Finds the memory that each lane of one instruction reaches. */
class Addresser {
  readonly buffer: BufferDescriptor;
  /** Where the last access that `locate` found lies in its region. */
  offset = 0;
  private readonly scalarOffset: number;
  /** Only a typed instruction, which brings its own format, can use a descriptor that has none. */
  private readonly isUnbound: boolean;
  private index = 0;
  private laneOffset = 0;

  constructor(
    private readonly wave: Wave,
    private readonly step: Step,
  ) {
    this.buffer = new BufferDescriptor(wave, step.inst.src1);
    this.scalarOffset = wave.scalarSource(step, 2) >>> 0;
    this.isUnbound = this.buffer.dataFormat === 0 && formatOf(step.inst.mnemonic) === Format.MUBUF;
  }

  /** Reads a lane's address registers, which its results may then overwrite. */
  selectLane(lane: number): void {
    const { wave, buffer } = this;
    const { src0, modifiers, imm } = this.step.inst;
    if (modifiers & Modifier.Addr64) {
      this.laneOffset = joinAddress(wave.row(src0)[lane], wave.row(src0 + 1)[lane]) + imm;
      return;
    }
    const hasIndex = (modifiers & Modifier.Idxen) !== 0;
    const offset = (modifiers & Modifier.Offen ? wave.row(src0 + +hasIndex)[lane] >>> 0 : 0) + imm;
    this.index = (hasIndex ? wave.row(src0)[lane] >>> 0 : 0) + (buffer.addsLane ? lane : 0);
    this.laneOffset = buffer.isSwizzled ? offset : offset >>> 0;
  }

  /** The region of `bytes` that lie `skipped` bytes into the lane's access, or none if they are out of range. */
  locate(skipped: number, bytes: number, alignment: number): Region | undefined {
    const { wave, buffer, index } = this;
    const offset = this.laneOffset + skipped;
    if (this.isUnbound) return undefined;
    let address = buffer.base + this.scalarOffset;
    if (this.step.inst.modifiers & Modifier.Addr64) address = (address + offset) % ADDRESS_SPACE;
    else if (buffer.isSwizzled) address += this.swizzledOffset(offset, skipped + bytes);
    // On GFX6 the scalar offset has no part in this check.
    else if (buffer.stride === 0 ? offset + bytes > buffer.records : index >= buffer.records) return undefined;
    else address += index * buffer.stride + offset;
    if (buffer.base === wave.around.scratchAddress)
      this.checkScratch(address - buffer.base - wave.scratchOffset, bytes);
    const region = wave.around.memory.find(address, bytes) ?? stopOnUnmapped(wave, address);
    this.offset = address - region.address;
    if (this.offset & (alignment - 1)) {
      wave.stop(
        "misaligned-address",
        `accesses address 0x${address.toString(16)}, which is not a multiple of ${alignment}`,
      );
    }
    return region;
  }

  /** Interleaves the elements of neighbouring indices, as scratch space does with lanes. */
  private swizzledOffset(offset: number, bytes: number): number {
    const { elementBytes, indexStride, stride } = this.buffer;
    if (bytes > elementBytes)
      this.wave.stop("unsupported", `accesses more than one ${elementBytes}-byte element of a swizzled buffer`);
    const within = offset % elementBytes;
    const block = Math.floor(this.index / indexStride) * stride + offset - within;
    return block * indexStride + (this.index % indexStride) * elementBytes + within;
  }

  private checkScratch(offset: number, bytes: number): void {
    const { scratchBytes } = this.wave.around;
    if (offset >= 0 && offset + bytes <= scratchBytes) return;
    this.wave.stop(
      "scratch-range",
      `accesses byte ${offset} of its wave's scratch space, which has ${scratchBytes} bytes`,
    );
  }
}

export function bufferAction(inst: Instruction): Action {
  const name = M[inst.mnemonic];
  // The rest invalidate caches, and the simulator has none.
  if (sourceCount(inst.mnemonic) === 0) return () => {};
  if (name.includes("format")) return transferFormatted;
  if (!isAtomic(traitsOf(inst.mnemonic))) {
    const bytes = name.endsWith("byte") ? 1 : name.endsWith("short") ? 2 : 4;
    const isSigned = /_s(byte|short)$/.test(name);
    return (wave, step) => transfer(wave, step, bytes, isSigned);
  }
  const atomic = new Atomic(inst);
  return (wave, step) => {
    const addresser = new Addresser(wave, step);
    for (let i = 0; i < wave.laneCount; i++) {
      addresser.selectLane(wave.lanes[i]);
      const region = addresser.locate(0, atomic.bytes, atomic.bytes);
      atomic.run(wave, wave.lanes[i], region?.view, addresser.offset);
    }
  };
}

/** Each dword has a range check of its own. */
function transfer(wave: Wave, step: Step, bytes: number, isSigned: boolean): void {
  const { inst } = step;
  const addresser = new Addresser(wave, step);
  const stores = (step.traits & Trait.Stores) !== 0;
  const words = stores ? inst.sourceWords(3) : step.writes.length;
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    addresser.selectLane(lane);
    for (let word = 0; word < words; word++) {
      const region = addresser.locate(4 * word, bytes, bytes);
      if (!stores) {
        const value = region ? readBytes(region.view, addresser.offset, bytes) : 0;
        wave.row(inst.dst + word)[lane] = isSigned ? extractSigned(value, 0, 8 * bytes) : value;
      } else if (region) writeBytes(region.view, addresser.offset, bytes, wave.row(inst.src3 + word)[lane]);
    }
  }
}

function transferFormatted(wave: Wave, step: Step): void {
  const { inst } = step;
  const addresser = new Addresser(wave, step);
  const { buffer } = addresser;
  const isTyped = formatOf(inst.mnemonic) === Format.MTBUF;
  const { descriptors } = wave.around;
  // An unbound buffer is out of range everywhere, so any format serves.
  const format = isTyped
    ? descriptors.format(wave, inst.format & 15, inst.format >> 4)
    : descriptors.format(wave, buffer.dataFormat || 1, buffer.numberFormat);
  const swizzle = isTyped ? IDENTITY_SWIZZLE : unpackSelectors(wave, buffer.selectors);
  const alignment = format.widths[0] % 8 === 0 ? format.widths[0] / 8 : format.bytes;
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    addresser.selectLane(lane);
    const region = addresser.locate(0, format.bytes, alignment);
    texel.fill(0);
    if (step.traits & Trait.Stores) {
      for (let word = inst.sourceWords(3) - 1; word >= 0; word--)
        texel[swizzle[word]] = wave.row(inst.src3 + word)[lane];
      if (region) encodeTexel(format, region.view, addresser.offset, texel);
      continue;
    }
    if (region) fetchElement(format, region.view, addresser.offset);
    texel[Swizzle.One] = oneBits(format);
    for (let word = 0; word < step.writes.length; word++) wave.row(inst.dst + word)[lane] = texel[swizzle[word]];
  }
}

function fetchElement(format: TexelFormat, view: DataView, offset: number): void {
  decodeTexel(format, view, offset, texel);
  if (format.widths[3] !== 2) return;
  // Before GFX9 a two-bit alpha is fetched as unsigned, whatever the number format.
  const alpha = view.getUint8(offset + 3) >> 6;
  if (format.kind === "sint") texel[3] = alpha;
  else if (format.kind === "sscaled") texel[3] = floatBits(alpha);
  else if (format.kind === "snorm") texel[3] = floatBits(alpha / 3);
}
