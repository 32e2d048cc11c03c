// The common operations that need only bits. They work on rows as they are, which saves the way to numbers and back.
import { SIGN_BIT } from "../../semantics/bits.ts";
import { unsigned24 } from "../../semantics/integer.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import type { Row } from "./wave.ts";

/** For the first `n` lanes, active or not. `width` is the bits in a source; those above it in a result do not count. */
export type WordOperation = (result: Row, a: Row, b: Row, c: Row, n: number, width: number) => void;

const add: WordOperation = (result, a, b, _c, n) => {
  for (let i = 0; i < n; i++) result[i] = a[i] + b[i];
};
const subtract: WordOperation = (result, a, b, _c, n) => {
  for (let i = 0; i < n; i++) result[i] = a[i] - b[i];
};
const select: WordOperation = (result, a, b, c, n) => {
  for (let i = 0; i < n; i++) result[i] = b[i] !== 0 ? a[i] : c[i];
};

export const WORD_OPERATIONS: Partial<Record<M, WordOperation>> = {
  [M.add_u]: add,
  [M.add_s]: add,
  [M.sub_u]: subtract,
  [M.sub_s]: subtract,
  [M.sel_b16]: select,
  [M.sel_b32]: select,
  [M.and_b](result, a, b, _c, n) {
    for (let i = 0; i < n; i++) result[i] = a[i] & b[i];
  },
  [M.or_b](result, a, b, _c, n) {
    for (let i = 0; i < n; i++) result[i] = a[i] | b[i];
  },
  [M.xor_b](result, a, b, _c, n) {
    for (let i = 0; i < n; i++) result[i] = a[i] ^ b[i];
  },
  [M.shl_b](result, a, b, _c, n, width) {
    for (let i = 0; i < n; i++) result[i] = a[i] << (b[i] & (width - 1));
  },
  [M.shr_b](result, a, b, _c, n, width) {
    for (let i = 0; i < n; i++) result[i] = a[i] >>> (b[i] & (width - 1));
  },
  [M.mull_u](result, a, b, _c, n) {
    for (let i = 0; i < n; i++) result[i] = Math.imul(a[i] & 0xffff, b[i] & 0xffff);
  },
  [M.madsh_m16](result, a, b, c, n) {
    for (let i = 0; i < n; i++) result[i] = (Math.imul(a[i] & 0xffff, b[i] >>> 16) << 16) + c[i];
  },
  [M.mul_u24](result, a, b, _c, n) {
    for (let i = 0; i < n; i++) result[i] = Math.imul(unsigned24(a[i]), unsigned24(b[i]));
  },
};

/** `outcomes` are the results where the first source is less, equal and greater. */
export function wordComparison([less, equal, greater]: readonly number[], isSigned: boolean): WordOperation {
  const flip = isSigned ? 0 : SIGN_BIT;
  return (result, a, b, _c, n) => {
    for (let i = 0; i < n; i++) result[i] = a[i] === b[i] ? equal : (a[i] ^ flip) < (b[i] ^ flip) ? less : greater;
  };
}
