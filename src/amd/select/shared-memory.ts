import { NONE, type Value } from "../../ir/code.ts";
import { Access, AtomicOp, atomicOf, Type } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { hasInstruction } from "../isa/table.ts";
import type { Selection } from "./selection.ts";

const MAX_OFFSET = 0xffff;
/** For the forms with two offsets, which count words. */
const MAX_PAIRED_OFFSET = 4 * 254;

/** The 32-bit form with no result. The other forms lie at fixed distances from it. */
const ATOMICS = new Map<AtomicOp, M>([
  [AtomicOp.Add, M.ds_add_u32],
  [AtomicOp.Sub, M.ds_sub_u32],
  [AtomicOp.SMin, M.ds_min_i32],
  [AtomicOp.SMax, M.ds_max_i32],
  [AtomicOp.UMin, M.ds_min_u32],
  [AtomicOp.UMax, M.ds_max_u32],
  [AtomicOp.And, M.ds_and_b32],
  [AtomicOp.Or, M.ds_or_b32],
  [AtomicOp.Xor, M.ds_xor_b32],
]);

/** The address register, and what remains of `bytes` for an offset field that holds up to `most`. */
function addressOf(s: Selection, inst: Value, bytes: number, most: number): [Operand, number] {
  const dynamic = s.code.operand(inst, 1);
  const base = dynamic === NONE ? Reg.Zero : s.operand(dynamic);
  if (bytes <= most) return [s.toVector(base), bytes];
  return [dynamic === NONE ? s.toVector(s.constant(bytes)) : s.vector(s.add, s.constant(bytes), base), 0];
}

function emitAccess(
  s: Selection,
  inst: Value,
  bytes: number,
  mnemonic: M,
  dst: Operand,
  first = ABSENT,
  second = ABSENT,
): void {
  const isPaired = mnemonic === M.ds_read2_b32 || mnemonic === M.ds_write2_b32;
  const [address, offset] = addressOf(s, inst, bytes, isPaired ? MAX_PAIRED_OFFSET : MAX_OFFSET);
  s.emit(mnemonic, dst, address, first, second).imm = isPaired ? offset / 4 + 256 * (offset / 4 + 1) : offset;
}

export function selectSharedLoad(s: Selection, inst: Value): Operand {
  const flags = s.code.flags(inst);
  const words = s.code.type(inst);
  let mnemonic = flags & Access.Byte ? M.ds_read_u8 : flags & Access.Short ? M.ds_read_u16 : M.ds_read_b32;
  // Only an atomic load is sure to be aligned to its two words.
  if (words === 2) mnemonic = flags & Access.Coherent ? M.ds_read_b64 : M.ds_read2_b32;
  const dst = s.newVector(words);
  emitAccess(s, inst, s.code.immediate(inst), mnemonic, dst);
  return dst;
}

export function selectSharedStore(s: Selection, inst: Value): void {
  const flags = s.code.flags(inst);
  if (flags & Access.Coherent && s.code.type(s.code.operand(inst, 2)) === Type.Pair) {
    emitAccess(s, inst, s.code.immediate(inst), M.ds_write_b64, ABSENT, s.vectorRun(s.code.operand(inst, 2)));
    return;
  }
  const words = s.words(s.code.operand(inst, 2)).map((word) => s.toVector(word));
  const single = flags & Access.Byte ? M.ds_write_b8 : flags & Access.Short ? M.ds_write_b16 : M.ds_write_b32;
  for (let n = 0; n < words.length; n += 2) {
    const bytes = s.code.immediate(inst) + 4 * n;
    emitAccess(s, inst, bytes, n + 1 < words.length ? M.ds_write2_b32 : single, ABSENT, words[n], words[n + 1]);
  }
}

export function selectSharedAtomic(s: Selection, inst: Value): Operand {
  const { code } = s;
  const op = atomicOf(code.flags(inst));
  const isWide = code.type(inst) === Type.Pair;
  const plain = ATOMICS.get(op);
  const returns = plain === undefined || s.uses.wordsRead(inst) !== 0;
  let mnemonic = isWide ? M.ds_wrxchg_rtn_b64 : M.ds_wrxchg_rtn_b32;
  if (op === AtomicOp.CompareExchange) mnemonic = isWide ? M.ds_cmpst_rtn_b64 : M.ds_cmpst_rtn_b32;
  if (plain !== undefined) {
    const add = isWide ? (returns ? M.ds_add_rtn_u64 : M.ds_add_u64) : returns ? M.ds_add_rtn_u32 : M.ds_add_u32;
    mnemonic = add + plain - M.ds_add_u32;
  }
  const value = s.vectorRun(code.operand(inst, 2));
  const dst = returns ? s.newVector(code.type(inst)) : ABSENT;
  if (op === AtomicOp.CompareExchange) {
    const comparand = s.vectorRun(code.operand(inst, 3));
    // Before GFX11 it takes the comparand first, unlike the buffer instructions.
    if (hasInstruction(s.chip, mnemonic)) emitAccess(s, inst, code.immediate(inst), mnemonic, dst, comparand, value);
    else
      emitAccess(
        s,
        inst,
        code.immediate(inst),
        isWide ? M.ds_cmpstore_rtn_b64 : M.ds_cmpstore_rtn_b32,
        dst,
        value,
        comparand,
      );
  } else emitAccess(s, inst, code.immediate(inst), mnemonic, dst, value);
  return dst;
}
