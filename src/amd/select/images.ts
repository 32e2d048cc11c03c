import { ShaderError } from "../../base/errors.ts";
import { NONE, type Value } from "../../ir/code.ts";
import {
  AtomicOp,
  ImageAction,
  ImageDim,
  ImageFlag,
  imageActionOf,
  imageDimOf,
  imageNeedsQuad,
  LaneOp,
  Type,
} from "../../lane/ops.ts";
import { ABSENT, File, type Operand, partOf, unitOf, wordsIn } from "../../machine/program.ts";
import { countBits } from "../../semantics/integer.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { Dimension } from "../isa/image-variant.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { hasInstruction } from "../isa/table.ts";
import { ONE } from "./conditions.ts";
import { fromDescriptor, needsLoop, pinnedCopy, withDescriptors } from "./descriptors.ts";
import {
  atomicData,
  type BufferAddress,
  emitBufferAccess,
  emitBufferAtomic,
  withCachePolicy,
  withoutHelpers,
} from "./memory.ts";
import type { Selection } from "./selection.ts";

/** Each sample in its own fragment. */
const IDENTITY_SAMPLE_MAP = 0x76543210;
/** In word 3 of an image descriptor: bit 31 down to 29 are set for multisampled types, and 19:16 hold log2 samples. */
const MULTISAMPLED_TYPES = 0xe0000000 | 0;
/** In word 0 of a sampler. */
const TRUNCATE_COORDINATES = 1 << 27;
const RESIDENCY_WORD = 4;
const LAST_LEVEL_FIELD = (4 << 16) | 16;

export function selectImage(s: Selection, inst: Value): Operand {
  const { code } = s;
  const flags = code.flags(inst);
  const action = imageActionOf(flags);

  if (action === ImageAction.SampleCount)
    return fromDescriptor(s, code.operand(inst, 0), (words) => sampleCount(s, words));
  if (imageDimOf(flags) === ImageDim.Buffer) return selectTexelBuffer(s, inst, action);
  switch (action) {
    case ImageAction.Write: {
      const data = writtenChannels(s, code.operand(inst, 3));
      // The first-level cache of GFX6 can corrupt a store of part of a word.
      const mnemonic = flags & ImageFlag.Lod ? M.image_store_mip : M.image_store;
      emitImage(s, inst, mnemonic, (1 << wordsIn(data)) - 1, Modifier.Glc, ABSENT, data);
      return ABSENT;
    }
    case ImageAction.Atomic: {
      const { data, result } = atomicData(s, inst, code.operand(inst, 3), code.operand(inst, 4));
      const mnemonic = M.image_atomic_swap + code.immediate(inst) - AtomicOp.Exchange;
      emitImage(s, inst, mnemonic, (1 << wordsIn(data)) - 1, result === ABSENT ? 0 : Modifier.Glc, result, data);
      return result;
    }
    case ImageAction.SampleMap:
      return selectSampleMap(s, inst);
    case ImageAction.Gather: {
      const dst = resultRun(s, inst, 4);
      emitImage(
        s,
        inst,
        gatherMnemonic(s, inst),
        flags & ImageFlag.Compare ? 1 : 1 << code.immediate(inst),
        0,
        dst,
        ABSENT,
      );
      return dst;
    }
    default:
      return selectChannels(s, inst, action);
  }
}

/** The instructions that return only the channels that they are asked for, side by side. */
function selectChannels(s: Selection, inst: Value, action: ImageAction): Operand {
  const flags = s.code.flags(inst);
  // The layers of a 1D array come in the second channel.
  const movesLayers =
    action === ImageAction.Size && imageDimOf(flags) === ImageDim.Line && s.chip.generation !== Generation.Gfx9;
  const channelOf = (word: number): number => (movesLayers && word === 2 ? 1 : word);
  const read = s.uses.wordsRead(inst);
  const mask = [0, 1, 2, 3].reduce((bits, word) => bits | (((read >> word) & 1) << channelOf(word)), 0) || 1;
  let mnemonic = action === ImageAction.Size ? M.image_get_resinfo : M.image_get_lod;
  if (action === ImageAction.Sample) mnemonic = sampleMnemonic(flags);
  if (action === ImageAction.Read) mnemonic = flags & ImageFlag.Lod ? M.image_load_mip : M.image_load;
  const dst = resultRun(s, inst, countBits(mask));
  emitImage(s, inst, mnemonic, mask, flags & ImageFlag.Coherent ? Modifier.Glc : 0, dst, ABSENT);
  const wordAt = (word: number): Operand =>
    (read >> word) & 1 ? partOf(dst, countBits(mask & ((1 << channelOf(word)) - 1))) : Reg.Zero;
  return mask === 15 ? dst : s.scatter(inst, [0, 1, 2, 3, RESIDENCY_WORD].map(wordAt));
}

/** A sparse access adds a word for residency, and writes nothing where the texel is not resident. */
function resultRun(s: Selection, inst: Value, channels: number): Operand {
  if (!(s.code.flags(inst) & ImageFlag.Sparse)) return s.newVector(channels);
  return s.copy(File.Vector, new Array(channels + 1).fill(Reg.Zero));
}

function emitImage(
  s: Selection,
  inst: Value,
  mnemonic: M,
  mask: number,
  given: number,
  dst: Operand,
  data: Operand,
): void {
  const { code } = s;
  const flags = code.flags(inst);
  const image = code.operand(inst, 0);
  const sampler = code.operand(inst, 1);
  const lacksRow =
    s.chip.generation === Generation.Gfx9 && imageDimOf(flags) === ImageDim.Line && mnemonic !== M.image_get_resinfo;
  const namesDimension = hasFeature(s.chip, Feature.ImageDimension);
  const loops = needsLoop(s, image, sampler);
  const parts = data === ABSENT && !loops ? scatteredAddress(s, inst) : undefined;
  let address = parts ? parts[0] : lacksRow ? planeAddress(s, inst) : s.vectorRun(code.operand(inst, 2));
  if (loops && imageNeedsQuad(flags)) address = pinnedCopy(s, address);
  const isLayered = flags & ImageFlag.Arrayed || imageDimOf(flags) === ImageDim.Cube;
  const hasTexelAddress = sampler === NONE && mnemonic !== M.image_get_resinfo;
  withDescriptors(s, image, sampler, (imageWords, samplerWords) => {
    const filter = imageActionOf(flags) === ImageAction.Gather ? withoutTruncation(s, samplerWords) : samplerWords;
    const emit = (): void => {
      const access = s.emit(mnemonic, dst, address, imageWords, filter, parts ? parts[1] : data);
      access.mask = mask;
      // The encoding has no place for the length of the address, but the waits need it.
      access.imm = wordsIn(address) + (parts ? wordsIn(parts[1]) : 0);
      if (namesDimension) access.format = dimensionOf(flags, sampler !== NONE);
      access.modifiers =
        withCachePolicy(s, given, data) |
        (isLayered && !namesDimension ? Modifier.Da : 0) |
        (hasTexelAddress ? Modifier.Unorm : 0);
      if (flags & ImageFlag.Sparse) access.modifiers |= Modifier.Tfe;
    };
    if (data === ABSENT) emit();
    else withoutHelpers(s, emit);
  });
}

/**
 * From GFX10 an address may lie in any registers, at the price of one more word of code. That pays where it saves a
 * copy, as among the taps of a filter, which share rows and columns. Gives the address as two runs.
 */
function scatteredAddress(s: Selection, inst: Value): [Operand, Operand] | undefined {
  const { code } = s;
  const address = code.operand(inst, 2);
  const length: number = code.type(address);
  if (length > s.chip.scatteredAddresses || s.opcode(address) !== LaneOp.Vec) return undefined;
  const words = s.words(address);
  // A word that is part of another run, or that comes from another block, cannot be made in this run.
  const isBound = (word: Operand, n: number): boolean =>
    s.isVector(word) &&
    (wordsIn(s.program.runs[unitOf(word)]) > 1 || s.uses.blockOf(code.operand(address, n)) !== s.block);
  if (!words.some(isBound) || s.isRun(File.Vector, words)) return undefined;
  for (let cut = 1; cut < length; cut++) {
    const parts = [words.slice(0, cut), words.slice(cut)];
    if (parts.every((part) => part.length === 1 || s.isRun(File.Vector, part)))
      return [s.join(File.Vector, parts[0]), s.join(File.Vector, parts[1])];
  }
  return undefined;
}

/** GFX9 keeps a 1D image as a plane of one row, so the address needs the middle of that row, and no change along it. */
function planeAddress(s: Selection, inst: Value): Operand {
  const flags = s.code.flags(inst);
  const words = [...s.words(s.code.operand(inst, 2))];
  const leading = countBits(flags & (ImageFlag.Offset | ImageFlag.Bias | ImageFlag.Compare));
  const gradients = flags & ImageFlag.Gradients ? 2 : 0;
  words.splice(leading + gradients + 1, 0, s.code.operand(inst, 1) === NONE ? Reg.Zero : Reg.Half);
  for (let n = gradients; n > 0; n--) words.splice(leading + n, 0, Reg.Zero);
  return s.join(File.Vector, words);
}

function dimensionOf(flags: number, isSampled: boolean): Dimension {
  const isArrayed = (flags & ImageFlag.Arrayed) !== 0;
  switch (imageDimOf(flags)) {
    case ImageDim.Line:
      return isArrayed ? Dimension.D1Array : Dimension.D1;
    case ImageDim.Volume:
      return Dimension.D3;
    case ImageDim.Cube:
      return isSampled || imageActionOf(flags) === ImageAction.Size ? Dimension.Cube : Dimension.D2Array;
    default:
      if (flags & ImageFlag.Multisampled && imageActionOf(flags) !== ImageAction.SampleMap)
        return Dimension.D2Multisampled + +isArrayed;
      return isArrayed ? Dimension.D2Array : Dimension.D2;
  }
}

/** Drivers set this in nearest samplers, but a gather must pick the texels that linear filtering would. */
function withoutTruncation(s: Selection, sampler: Operand): Operand {
  const [first, ...rest] = s.split(sampler);
  return s.copy(File.Scalar, [s.scalar(M.s_and_b32, first, s.constant(~TRUNCATE_COORDINATES)), ...rest]);
}

/** The mnemonics run through the choices of LOD, then the same with a depth reference, then all that with an offset. */
function sampleMnemonic(flags: number): M {
  const clamp = flags & ImageFlag.MinLod ? 1 : 0;
  let choice = clamp + (flags & ImageFlag.Gradients ? 2 : flags & ImageFlag.Bias ? 5 : 0);
  if (flags & (ImageFlag.Lod | ImageFlag.LodZero)) choice = flags & ImageFlag.Lod ? 4 : 7;
  return M.image_sample + choice + (flags & ImageFlag.Compare ? 8 : 0) + (flags & ImageFlag.Offset ? 16 : 0);
}

function gatherMnemonic(s: Selection, inst: Value): M {
  const flags = s.code.flags(inst);
  const choice = flags & ImageFlag.LodZero ? 5 : flags & ImageFlag.Lod ? 2 : flags & ImageFlag.Bias ? 3 : 0;
  const mnemonic = M.image_gather4 + choice + (flags & ImageFlag.Compare ? 6 : 0) + (flags & ImageFlag.Offset ? 12 : 0);
  if (hasInstruction(s.chip, mnemonic)) return mnemonic;
  const message = `${s.chip.name} has no hardware for a gather with both an offset and a bias or LOD; the targets before it have`;
  throw new ShaderError({ code: "unsupported/hardware", message, at: s.shader.locate(s.code.origin(inst)) });
}

/** The data of a write, less the channels at its end that the shader left undefined. */
function writtenChannels(s: Selection, texel: Value): Operand {
  let count = 4;
  while (
    count > 1 &&
    s.opcode(texel) === LaneOp.Vec &&
    s.code.opcode(s.code.operand(texel, count - 1)) === LaneOp.Undef
  )
    count--;
  return count === 4 ? s.vectorRun(texel) : s.join(File.Vector, s.words(texel).slice(0, count));
}

function selectTexelBuffer(s: Selection, inst: Value, action: ImageAction): Operand {
  const { code } = s;
  const address: BufferAddress = {
    descriptor: code.operand(inst, 0),
    resource: ABSENT,
    vaddr: s.vgpr(code.operand(inst, 2)),
    soffset: Reg.Zero,
    offset: 0,
    modifiers:
      Modifier.Idxen | (code.flags(inst) & ImageFlag.Coherent || action === ImageAction.Write ? Modifier.Glc : 0),
  };
  if (action === ImageAction.Atomic) {
    const data = atomicData(s, inst, code.operand(inst, 3), code.operand(inst, 4));
    emitBufferAtomic(s, code.immediate(inst), code.type(inst) === Type.Pair, address, data);
    return data.result;
  }
  if (action === ImageAction.Write) {
    const data = writtenChannels(s, code.operand(inst, 3));
    emitBufferAccess(s, M.buffer_store_format_x + wordsIn(data) - 1, address, ABSENT, data);
    return ABSENT;
  }
  const dst = s.newVector(32 - Math.clz32(s.uses.wordsRead(inst) & 15));
  emitBufferAccess(s, M.buffer_load_format_x + wordsIn(dst) - 1, address, dst, ABSENT);
  return dst;
}

function sampleCount(s: Selection, descriptor: Operand): Operand {
  const word = partOf(descriptor, 3);
  const count = s.scalar(M.s_lshl_b32, ONE, s.scalar(M.s_bfe_u32, word, s.constant(LAST_LEVEL_FIELD)));
  s.scalar(M.s_cmp_ge_u32, word, s.constant(MULTISAMPLED_TYPES));
  return s.scalar(M.s_cselect_b32, count, ONE);
}

/** An image that is not compressed has a null descriptor for its map, which reads as zero. */
function selectSampleMap(s: Selection, inst: Value): Operand {
  const stored = s.newVector();
  emitImage(s, inst, M.image_load, 1, 0, stored, ABSENT);
  const fallback = fromDescriptor(s, s.code.operand(inst, 0), (words) => {
    s.scalar(M.s_cmp_eq_u32, partOf(words, 1), Reg.Zero);
    return s.scalar(M.s_cselect_b32, s.constant(IDENTITY_SAMPLE_MAP), Reg.Zero);
  });
  return s.vector(M.v_or_b32, fallback, stored);
}
