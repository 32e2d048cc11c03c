import { AtomicOp } from "../lane/ops.ts";

/** On one word, or on two if `isWide`. Values are unsigned. Returns the old one. */
export function updateAtomically(
  op: AtomicOp,
  data: DataView,
  offset: number,
  isWide: boolean,
  value: bigint,
  comparand: bigint,
): bigint {
  const old = isWide ? data.getBigUint64(offset, true) : BigInt(data.getUint32(offset, true));
  const next = combine(op, isWide ? 64 : 32, old, value, comparand);
  if (isWide) data.setBigUint64(offset, next, true);
  else data.setUint32(offset, Number(next), true);
  return old;
}

function combine(op: AtomicOp, bits: number, old: bigint, value: bigint, comparand: bigint): bigint {
  switch (op) {
    case AtomicOp.Exchange:
      return value;
    case AtomicOp.CompareExchange:
      return old === comparand ? value : old;
    case AtomicOp.Add:
      return old + value;
    case AtomicOp.Sub:
      return old - value;
    case AtomicOp.SMin:
    case AtomicOp.SMax:
      return BigInt.asIntN(bits, value) < BigInt.asIntN(bits, old) === (op === AtomicOp.SMin) ? value : old;
    case AtomicOp.UMin:
    case AtomicOp.UMax:
      return value < old === (op === AtomicOp.UMin) ? value : old;
    case AtomicOp.And:
      return old & value;
    case AtomicOp.Or:
      return old | value;
    case AtomicOp.Xor:
      return old ^ value;
  }
}
