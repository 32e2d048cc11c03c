import fc from "fast-check";
import { expect, test } from "vitest";
import * as integer from "../../src/semantics/integer.ts";
import { words } from "./values.ts";

const signed = (a) => BigInt.asIntN(32, a);
const digits = (a) => a.toString(2).padStart(32, "0");
const reversed = (a) => [...digits(a)].reverse().join("");

/** On unsigned bigints. */
const MEANINGS = {
  mulHighUnsigned: (a, b) => (a * b) >> 32n,
  mulHighSigned: (a, b) => (signed(a) * signed(b)) >> 32n,
  divideUnsigned: (a, b) => (b === 0n ? -1 : a / b),
  remainderUnsigned: (a, b) => (b === 0n ? a : a % b),
  minUnsigned: (a, b) => Math.min(Number(a), Number(b)),
  maxUnsigned: (a, b) => Math.max(Number(a), Number(b)),
  countBits: (a) => digits(a).replaceAll("0", "").length,
  reverseBits: (a) => `0b${reversed(a)}`,
  trailingZeros: (a) => reversed(a).indexOf("1"),
  leadingZeros: (a) => digits(a).indexOf("1"),
  extractUnsigned: (a, offset, count) => BigInt.asUintN(Number(count % 32n), a >> (offset % 32n)),
  extractSigned: (a, offset, count) => BigInt.asIntN(Number(count % 32n), signed(a) >> (offset % 32n)),
  selectBits: (mask, a, b) => b ^ ((a ^ b) & mask),
};

test.each(Object.keys(MEANINGS))("%s agrees with bigint arithmetic", (name) => {
  const { [name]: operation } = integer;
  const property = fc.property(words, words, words, (...operands) => {
    const meaning = MEANINGS[name](...operands.map((word) => BigInt(word >>> 0)));
    return Object.is(operation(...operands), Number(signed(BigInt(meaning))));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("alignUp works past 32 bits", () => {
  expect([0, 1, 16, 17, 2 ** 32 + 1].map((value) => integer.alignUp(value, 16))).toEqual([0, 16, 16, 32, 2 ** 32 + 16]);
});
