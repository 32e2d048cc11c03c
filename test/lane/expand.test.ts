// The expansions for machines that lack an operation, evaluated row by row against the operation itself.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ADRENO_CAPABILITIES } from "../../src/adreno/capabilities.ts";
import { Code } from "../../src/ir/code.ts";
import { LaneBuilder } from "../../src/lane/builder.ts";
import { evaluate, evaluateWide } from "../../src/lane/evaluate.ts";
import { LaneOp, Type } from "../../src/lane/ops.ts";
import { floatBits, joinWords, SIGN_BIT, toFloat } from "../../src/semantics/bits.ts";

const flush = (bits) => (bits & 0x7f800000 ? bits : bits & SIGN_BIT);
const isFloatOp = (op) => op >= LaneOp.FEq && op !== LaneOp.FNeg && op !== LaneOp.FAbs;

/** Gives a function from input words to the words of `build`'s result, on a machine that flushes denormals. */
function expanded(build) {
  const b = new LaneBuilder(new Code(), ADRENO_CAPABILITIES);
  const { code } = b;
  const result = build(
    b,
    [0, 1, 2, 3].map((n) => b.system(n)),
  );
  const words = b.isWide(result) ? [b.extract(result, 0), b.extract(result, 1)] : [result];
  return (...inputs) => {
    const values = [0];
    for (let row = 1; row < code.length; row++) {
      const op = code.opcode(row);
      const operands = [0, 1, 2].map((n) => (n < code.operandCount(row) ? values[code.operand(row, n)] : 0));
      if (op === LaneOp.System) values[row] = inputs[code.immediate(row)];
      else if (op <= LaneOp.Vec) values[row] = code.immediate(row);
      else if (isFloatOp(op)) {
        const value = evaluate(op, code.type(row), ...operands.map(flush));
        values[row] = code.type(row) === Type.Bool ? value : flush(value);
      } else values[row] = evaluate(op, code.type(row), ...operands);
    }
    return words.map((word) => values[word] | 0);
  };
}

const check = (...property) => fc.assert(fc.property(...property), { seed: 5, numRuns: 2000 });
const word = fc.oneof(fc.integer(), fc.constantFrom(0, 1, -1, 31, 32, 63, SIGN_BIT, ~SIGN_BIT, 0xffff, 0x10000));
const fraction = fc.oneof(fc.nat(0x7fffff), fc.constantFrom(0, 1, 0x7fffff, 0x400000, 0x800, 0x1001, 0x7ff800));
const floatWith = (exponent) =>
  fc.tuple(fc.boolean(), exponent, fraction).map(([sign, field, bits]) => (+sign << 31) | (field << 23) | bits);
const anyFloat = floatWith(fc.oneof(fc.nat(255), fc.integer({ min: 100, max: 150 })));
const sameFloat = (found, expected) => expect(toFloat(found)).toBe(toFloat(expected));

test("a fused multiply-add rounds once", () => {
  const fma = expanded((b, [x, y, z]) => b.ternary(LaneOp.FFma, x, y, z));
  const agrees = (x, y, z) => {
    const exact = evaluate(LaneOp.FFma, Type.Word, flush(x), flush(y), flush(z));
    // Whether a result that rounds up to the least normal number is flushed first is left open.
    if ((exact & ~SIGN_BIT) !== 0x800000) sameFloat(fma(x, y, z)[0], flush(exact));
  };
  check(anyFloat, anyFloat, anyFloat, agrees);
  // Addends that cancel the product, or lie near its last bits, where ties are decided.
  check(anyFloat, anyFloat, fc.integer({ min: -3, max: 3 }), (x, y, ulps) =>
    agrees(x, y, (floatBits(-toFloat(x) * toFloat(y)) + ulps) | 0),
  );
  check(anyFloat, anyFloat, floatWith(fc.integer({ min: 60, max: 160 })), (x, y, scale) =>
    agrees(x, y, floatBits(2 ** Math.floor(Math.log2(Math.abs(toFloat(x) * toFloat(y)))) * toFloat(scale))),
  );
});

test("exponents come out of a float's fields", () => {
  const ldexp = expanded((b, [x, n]) => b.binary(LaneOp.FLdexp, x, n));
  const significand = expanded((b, [x]) => b.unary(LaneOp.FSignificand, x));
  const exponent = expanded((b, [x]) => b.unary(LaneOp.FExponent, x));
  check(anyFloat, fc.oneof(word, fc.integer({ min: -300, max: 300 })), (x, n) => {
    const scaled = evaluate(LaneOp.FLdexp, Type.Word, flush(x), n, 0);
    if ((scaled & ~SIGN_BIT) !== 0x800000) sameFloat(ldexp(x, n)[0], flush(scaled));
    sameFloat(significand(x)[0], evaluate(LaneOp.FSignificand, Type.Word, flush(x), 0, 0));
    expect(exponent(x)[0]).toBe(evaluate(LaneOp.FExponent, Type.Word, flush(x), 0, 0));
  });
});

test.each(["IAdd", "ISub", "Shl", "UShr", "SShr", "IEq", "SLt", "ULt"])("%s of pairs is made of words", (name) => {
  const op = LaneOp[name];
  const isShift = op >= LaneOp.Shl && op <= LaneOp.SShr;
  const run = expanded((b, [p, q, r, s]) => b.binary(op, b.pair(p, q), isShift ? r : b.pair(r, s)));
  check(word, word, word, word, (p, q, r, s) => {
    const [low, high = 0] = run(p, q, r, s);
    expect(joinWords(low, high)).toBe(evaluateWide(op, Type.Pair, joinWords(p, q), joinWords(r, s), 0n));
  });
});

test.each(["UMulHigh", "SMulHigh"])("%s is made of products of halves", (name) => {
  const run = expanded((b, [x, y]) => b.binary(LaneOp[name], x, y));
  check(word, word, (x, y) => run(x, y)[0] === evaluate(LaneOp[name], Type.Word, x, y, 0));
});
