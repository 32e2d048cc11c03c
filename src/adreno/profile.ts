// Classes and estimated cycles. The wave has the core to itself and issues in order: a cycle for each
// instruction, repeat and delay slot, after any stall that `(ss)` or `(sy)` asks for.
import { type Profiled, weighLoops } from "../machine/profile.ts";
import { decode } from "./isa/decode.ts";
import { resultWords } from "./isa/footprint.ts";
import { type Instruction, Modifier } from "./isa/instruction.ts";
import { Mnemonic as M } from "./isa/mnemonic.ts";
import { isShared } from "./isa/operands.ts";
import { type Row, rowOf, Trait } from "./isa/table.ts";
import { Category } from "./machine.ts";

/** Each instruction is of one, however often it repeats. */
export const ADRENO_CLASSES = [
  "vectorAlu",
  "moves",
  "specialFunctions",
  "textures",
  "vectorMemory",
  "localMemory",
  "interpolations",
  "branches",
  "nops",
  "control",
] as const;

export type AdrenoClass = (typeof ADRENO_CLASSES)[number];

/** Cycles until a result is there, as Mesa's developers measured them for waves of 64 with warm caches. */
const SPECIAL_LATENCY = 10;
const SHARED_REGISTER_LATENCY = 6;
/** By the number of channels, from one. */
const TEXTURE_LATENCY = [51, 53, 62, 64];
const UNIFORM_LATENCY = { first: 18, perWord: 4 };
const MEMORY_LATENCY = { first: 109, perWord: 1 };

function classOf({ mnemonic, category, traits }: Row): AdrenoClass {
  if (mnemonic === M.bary_f || mnemonic === M.flat_b || mnemonic === M.ldlv) return "interpolations";
  switch (category) {
    case Category.Flow:
      return mnemonic === M.nop ? "nops" : traits & Trait.Branch ? "branches" : "control";
    case Category.Move:
      return "moves";
    case Category.Special:
      return "specialFunctions";
    case Category.Texture:
      return "textures";
    case Category.Memory: {
      const isLocalAtomic = mnemonic >= M.atomic_add && mnemonic <= M.atomic_xor;
      if (isLocalAtomic || mnemonic === M.ldl || mnemonic === M.stl || mnemonic === M.shfl) return "localMemory";
      return mnemonic === M.getwid || mnemonic === M.getfiberid ? "control" : "vectorMemory";
    }
    case Category.Barrier:
      return "control";
    default:
      return "vectorAlu";
  }
}

function longLatency(inst: Instruction, category: Category): number {
  const words = Math.max(resultWords(inst), 1);
  if (category === Category.Texture) return TEXTURE_LATENCY[Math.min(words, 4) - 1];
  const { first, perWord } = inst.mnemonic === M.ldc ? UNIFORM_LATENCY : MEMORY_LATENCY;
  return first + perWord * words;
}

/** `code` holds instructions alone. Words that are no instruction are skipped. */
export function profileCode(code: Uint8Array): Profiled<AdrenoClass>[] {
  const view = new DataView(code.buffer, code.byteOffset, code.length);
  const profile: Profiled<AdrenoClass>[] = [];
  let now = 0;
  let ssReady = 0;
  let syReady = 0;
  for (let offset = 0; offset + 8 <= code.length; offset += 8) {
    const inst = decode(view.getUint32(offset, true), view.getUint32(offset + 4, true));
    if (!inst) continue;
    const row = rowOf(inst.mnemonic);
    const before = now;
    if (inst.modifiers & Modifier.Ss) now = Math.max(now, ssReady);
    if (inst.modifiers & Modifier.Sy) now = Math.max(now, syReady);
    const issueCycles = 1 + inst.repeat + inst.nops;
    now += issueCycles;
    if (row.traits & Trait.SyResult) syReady = Math.max(syReady, now + longLatency(inst, row.category));
    else if (row.traits & Trait.SsResult) ssReady = now + SPECIAL_LATENCY;
    else if (isShared(inst.dst)) ssReady = Math.max(ssReady, now + SHARED_REGISTER_LATENCY);
    const target = row.traits & Trait.Branch ? offset + 8 * inst.imm : undefined;
    profile.push({ offset, class: classOf(row), target, cycles: now - before, issueCycles });
  }
  return weighLoops(profile);
}
