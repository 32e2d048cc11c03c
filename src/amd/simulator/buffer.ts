// Scalar loads, and vector accesses through buffer descriptors.

import { joinAddress, type Region } from "../../job/memory.ts";
import { IDENTITY_SWIZZLE, Swizzle } from "../../job/resources.ts";
import { decodeTexel, encodeTexel, oneBits } from "../../job/texel.ts";
import type { Format as TexelFormat } from "../../pipeline/formats.ts";
import { floatBits } from "../../semantics/bits.ts";
import { Generation } from "../isa/chip.ts";
import { splitFormatCode } from "../isa/data-formats.ts";
import { Format } from "../isa/formats.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, sourceCount } from "../isa/table.ts";
import { EventKind } from "./counters.ts";
import { Bounds, BufferDescriptor, unpackSelectors } from "./descriptors.ts";
import type { Action, MarkAware, Step } from "./step.ts";
import { Addresser, stopOnUnmapped, transferAction } from "./transfer.ts";
import type { Wave } from "./wave.ts";

const ADDRESS_SPACE = 2 ** 48;
const PAGE = 4096;

const texel = new Int32Array(8);

export function scalarLoadAction(inst: Instruction): Action {
  if (inst.mnemonic !== M.s_memtime && inst.mnemonic !== M.s_memrealtime)
    return inst.dst === Reg.None ? () => {} : loadScalars;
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
  const offset = (inst.imm & ~3) + ((wave.scalarSource(step, 1) & ~3) >>> 0);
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

class BufferAddresser extends Addresser {
  readonly buffer: BufferDescriptor;
  private readonly scalarOffset: number;
  /** Only a typed instruction, which brings its own format, can use a descriptor that has none. */
  private readonly isUnbound: boolean;
  private index = 0;
  private laneOffset = 0;

  constructor(wave: Wave, step: Step) {
    super(wave, step);
    this.buffer = new BufferDescriptor(wave, step.inst.src1);
    this.scalarOffset = wave.scalarSource(step, 2) >>> 0;
    this.isUnbound = this.buffer.dataFormat === 0 && formatOf(step.inst.mnemonic) === Format.MUBUF;
  }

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

  locate(skipped: number, bytes: number, alignment: number): Region | undefined {
    const { wave, buffer, index } = this;
    const offset = this.laneOffset + skipped;
    if (this.isUnbound) return undefined;
    let address = buffer.base + this.scalarOffset;
    if (this.step.inst.modifiers & Modifier.Addr64) address = (address + offset) % ADDRESS_SPACE;
    else if (buffer.isSwizzled)
      address += this.swizzledOffset(offset, wave.around.chip.generation === Generation.Gfx6 ? skipped + bytes : bytes);
    else if (this.isOutOfRange(offset + bytes)) return undefined;
    else address += index * buffer.stride + offset;
    if (buffer.base === wave.around.scratchAddress) this.checkScratch(address, bytes);
    if (buffer.base === wave.around.attributeRingAddress)
      wave.lastRingStore = wave.counters.issued[EventKind.Store] + 1;
    return this.resolve(address, bytes, alignment);
  }

  private isOutOfRange(end: number): boolean {
    const { bounds, records, stride } = this.buffer;
    if (bounds === Bounds.None) return records === 0;
    if (bounds !== Bounds.Bytes) return this.index >= records || (bounds === Bounds.IndexAndOffset && end > stride);
    // On GFX6 the scalar offset has no part in this check.
    return end + (this.wave.around.chip.generation === Generation.Gfx6 ? 0 : this.scalarOffset) > records;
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
}

export function bufferAction(inst: Instruction): Action | MarkAware {
  const name = M[inst.mnemonic];
  // The rest invalidate caches, and the simulator has none.
  if (sourceCount(inst.mnemonic) === 0) return () => {};
  const action = name.includes("format") ? transferFormatted : transferAction(inst, BufferAddresser);
  if (inst.mnemonic !== M.buffer_store_dwordx4) return action;
  // Parameters are stored four channels at a time, whether the shader has values for them all or not.
  const markAware: Action = (wave, step) => {
    const isParameter = new BufferDescriptor(wave, inst.src1).base === wave.around.attributeRingAddress;
    for (const code of isParameter ? step.reads.slice(0, -4) : step.reads) wave.checkWritten(code);
    action(wave, step);
  };
  return { markAware };
}

function transferFormatted(wave: Wave, step: Step): void {
  const { inst } = step;
  const addresser = new BufferAddresser(wave, step);
  const { buffer } = addresser;
  const isTyped = formatOf(inst.mnemonic) === Format.MTBUF;
  const { chip, descriptors } = wave.around;
  // An unbound buffer is out of range everywhere, so any format serves.
  const format = isTyped
    ? descriptors.format(wave, ...splitFormatCode(chip, inst.format))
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
    if (region && chip.generation === Generation.Gfx6) fetchElement(format, region.view, addresser.offset);
    else if (region) decodeTexel(format, region.view, addresser.offset, texel);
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
