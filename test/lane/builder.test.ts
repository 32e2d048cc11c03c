// Whatever the builder folds, simplifies or expands an operation into must evaluate as the operation itself does.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { capabilitiesOf } from "../../src/amd/capabilities.ts";
import { GFX600 } from "../../src/amd/isa/chip.ts";
import { Code } from "../../src/ir/code.ts";
import { LaneBuilder } from "../../src/lane/builder.ts";
import { evaluate, evaluateWide } from "../../src/lane/evaluate.ts";
import { FloatRule, LaneOp, Type } from "../../src/lane/ops.ts";
import { significantBits } from "../../src/lane/range.ts";
import { doubleBits, floatBits, joinWords, lowWord, toDouble, toFloat } from "../../src/semantics/bits.ts";
import { doubles, floatWords, words } from "../semantics/values.ts";
import { Random } from "../support/random.ts";

const { Bool, Word, Pair } = Type;
const code = new Code();
const unsigned = (word) => BigInt(word >>> 0);

/** On unsigned bigints, whatever the types. */
function apply(op, type, isWide, [a = 0n, b = 0n, c = 0n]) {
  if (op === LaneOp.Select) return a ? b : c;
  return isWide ? evaluateWide(op, type, a, b, c) : unsigned(evaluate(op, type, lowWord(a), lowWord(b), lowWord(c)));
}

/** A builder with inputs whose values it cannot see, and an evaluator for its rows. */
class Bench {
  b = new LaneBuilder(code, capabilitiesOf(GFX600));
  known = new Map();
  /** Stands for hardware whose reciprocals and roots are only estimates. */
  blur = (bits) => bits;

  input(type, bits) {
    const value = this.b.row(LaneOp.Attribute, type);
    this.known.set(value, bits);
    return value;
  }

  constant(type, bits) {
    if (type === Bool) return this.b.bool(bits !== 0n);
    return type === Pair ? this.b.wideConstant(bits) : this.b.constant(lowWord(bits));
  }

  build(op, type, operands) {
    const { b } = this;
    if (op === LaneOp.Select) return b.select(...operands);
    if (operands.length === 1) return b.unary(op, operands[0], type);
    return operands.length === 2 ? b.binary(op, ...operands) : b.ternary(op, ...operands);
  }

  bitsOf(value) {
    if (!this.known.has(value)) this.known.set(value, this.compute(value));
    return this.known.get(value);
  }

  compute(value) {
    if (this.b.isConstant(value)) return unsigned(code.immediate(value));
    const op = code.opcode(value);
    const operands = Array.from({ length: code.operandCount(value) }, (_, n) => code.operand(value, n));
    const bits = operands.map((operand) => this.bitsOf(operand));
    if (op === LaneOp.Vec) return bits[0] | (bits[1] << 32n);
    if (op === LaneOp.Extract) return BigInt.asUintN(32, bits[0] >> BigInt(32 * code.immediate(value)));
    const result = apply(op, code.type(value), this.b.isWide(value) || this.b.isWide(operands[0]), bits);
    return op === LaneOp.FRcp || op === LaneOp.FRsq ? this.blur(result) : result;
  }
}

/** Each is an operation, its result type and its operand types. */
const signatures = (names, ...types) => names.split(" ").map((name) => [name, ...types]);
const LOGIC = [
  ...signatures("And Or Xor", Bool, Bool, Bool),
  ["Not", Bool, Bool],
  ["Select", Bool, Bool, Bool, Bool],
  ["Select", Word, Bool, Word, Word],
];
const INTEGER = [
  ...LOGIC,
  ...signatures(
    "IAdd ISub IMul UMulHigh SMulHigh UDiv URem SMin SMax UMin UMax And Or Xor Shl UShr SShr",
    Word,
    Word,
    Word,
  ),
  ...signatures("Not BitCount", Word, Word),
  ...signatures("UExtract SExtract SelectBits", Word, Word, Word, Word),
  ...signatures("IEq SLt ULt", Bool, Word, Word),
];
const WIDE = [
  ...signatures("IAdd ISub", Pair, Pair, Pair),
  ...signatures("Shl UShr SShr", Pair, Pair, Word),
  ...signatures("IEq SLt ULt", Bool, Pair, Pair),
  ["Select", Pair, Bool, Pair, Pair],
];
const FLOAT = [
  ...LOGIC,
  ...signatures("FAdd FMul FMin FMax", Word, Word, Word),
  ...signatures("FNeg FAbs FSaturate FFloor FCeil FTrunc FRoundEven FRcp FSqrt", Word, Word),
  ...signatures("FToS FToU HalfToFloat FloatToHalf", Word, Word),
  ...signatures("FEq FLt FLe FLessOrGreater", Bool, Word, Word),
];

/** Builds chains of a few operations each, so that the rules which look at two or three in a row get their turn. */
function findWrongSteps(table, samples, isSame, rounds = 3000) {
  const random = new Random(1);
  const wrong = [];
  const anyBits = (type) => {
    if (type === Bool) return BigInt(random.below(2));
    return joinWords(random.pick(samples), type === Pair ? random.pick([0, -1, random.pick(samples)]) : 0);
  };
  for (let round = 0; round < rounds; round++) {
    const bench = new Bench();
    bench.b.floatRule = FloatRule.Exact;
    const chosen = Array.from({ length: 4 }, () => random.pick(table));
    const pools = new Map([Bool, Word, Pair].map((type) => [type, [0, 1].map(() => bench.input(type, anyBits(type)))]));
    for (let step = 0; step < 16; step++) {
      const [name, type, ...operandTypes] = random.pick(chosen);
      const operands = operandTypes.map((wanted) =>
        random.below(3) === 0 ? bench.constant(wanted, anyBits(wanted)) : random.pick(pools.get(wanted).slice(-4)),
      );
      const bits = operands.map((operand) => bench.bitsOf(operand));
      if ((name === "UDiv" || name === "URem") && bits[1] === 0n) continue;
      const value = bench.build(LaneOp[name], type, operands);
      const expected = apply(LaneOp[name], type, operandTypes.includes(Pair), bits);
      const actual = bench.bitsOf(value);
      const isInRange = type !== Word || actual >> BigInt(significantBits(code, value)) === 0n;
      if (!isSame(actual, expected) || code.type(value) !== type || !isInRange) {
        const shown = operands.map((operand, n) => `${LaneOp[code.opcode(operand)]} 0x${bits[n].toString(16)}`);
        wrong.push(`${name}(${shown.join(", ")}) gives 0x${actual.toString(16)}, not 0x${expected.toString(16)}`);
      }
      pools.get(type).push(value);
    }
  }
  return wrong.slice(0, 10);
}

describe("simplification keeps the value", { timeout: 30_000 }, () => {
  const integers = [...fc.sample(words, { seed: 1, numRuns: 300 }), ...new Array(30).fill([0, 1, -1]).flat()];

  test("of integers and Bools, and significantBits bounds it", () => {
    expect(findWrongSteps(INTEGER, integers, Object.is, 6000)).toEqual([]);
  });

  test("of 64-bit integers", () => {
    expect(findWrongSteps(WIDE, integers, Object.is, 1000)).toEqual([]);
  });

  test("of floats under the exact rule, but for the bits of a NaN", () => {
    const favourites = new Array(40).fill([0, -0, 1, -1, NaN].map(floatBits)).flat();
    const samples = [...fc.sample(floatWords, { seed: 1, numRuns: 200 }), ...favourites];
    const isSame = (a, b) => Object.is(toFloat(lowWord(a)), toFloat(lowWord(b)));
    expect(findWrongSteps(FLOAT, samples, isSame, 6000)).toEqual([]);
  });
});

describe("expansion for GFX6", () => {
  const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 1500 });
  const divisors = words.filter((word) => word !== 0);
  const expectDivision = (bench, x, y) => {
    const [dividend, divisor] = [x, y].map((value) => bench.bitsOf(value));
    const results = [LaneOp.UDiv, LaneOp.URem].map((op) => bench.b.binary(op, x, y));
    expect(results.map((value) => bench.bitsOf(value))).toEqual([dividend / divisor, dividend % divisor]);
    expect(results.filter((value) => [LaneOp.UDiv, LaneOp.URem].includes(code.opcode(value)))).toEqual([]);
  };
  /** Rounding errors show first just below a multiple of the divisor. */
  const nearMultiple = (x, y, offset) => BigInt.asUintN(32, x - (x % y) + BigInt(offset));

  test("divides exactly, even with a reciprocal that is off in its last bit", () => {
    const nudge = fc.integer({ min: -1, max: 1 });
    check(words, divisors, nudge, nudge, (x, y, offset, error) => {
      const bench = new Bench();
      bench.blur = (bits) => bits + BigInt(error);
      const dividend = nearMultiple(unsigned(x), unsigned(y), offset);
      expectDivision(bench, bench.input(Word, dividend), bench.input(Word, unsigned(y)));
    });
  });

  test("divides exactly by a constant, whatever is known of the dividend's width", () => {
    check(divisors, fc.integer({ min: 1, max: 32 }), fc.integer({ min: -1, max: 1 }), (y, width, offset) => {
      const bench = new Bench();
      const mask = (1n << BigInt(width)) - 1n;
      const x = bench.b.withConstant(
        LaneOp.And,
        bench.input(Word, nearMultiple(mask, unsigned(y), offset)),
        lowWord(mask),
      );
      expectDivision(bench, x, bench.b.constant(y));
    });
  });

  /** The expansion's result, with estimates of 24 bits, and the operation's own. */
  const onDoubles = (name, ...values) => {
    const bench = new Bench();
    bench.blur = (bits) => bits & ~((1n << 29n) - 1n);
    const bits = values.map(doubleBits);
    const value = bench.build(
      LaneOp[name],
      Pair,
      bits.map((operand) => bench.input(Pair, operand)),
    );
    return [bench.bitsOf(value), apply(LaneOp[name], Pair, true, bits)].map(toDouble);
  };

  test.each(["FFloor", "FCeil", "FTrunc", "FRoundEven", "FFract"])("%s of a double is exact", (name) => {
    check(doubles, (x) => Object.is(...onDoubles(name, x)));
  });

  test.each([
    ["FRcp", 1],
    ["FSqrt", 1],
    ["FRsq", 1],
    ["FDiv", 2],
  ])("%s of doubles is within 2 ulps", (name, count) => {
    const moderate = doubles.filter((x) => x === 0 || !Number.isFinite(x) || Math.abs(Math.log2(Math.abs(x))) < 500);
    check(moderate, moderate, (...values) => {
      const [actual, expected] = onDoubles(name, ...values.slice(0, count));
      return Object.is(actual, expected) || Math.abs(Number(doubleBits(actual) - doubleBits(expected))) <= 2;
    });
  });

  test.each([
    ["FSin", Math.sin],
    ["FCos", Math.cos],
  ])("%s goes by way of turns", (name, meaning) => {
    check(fc.integer({ min: -10_000, max: 10_000 }), (n) => {
      const bench = new Bench();
      const value = bench.b.unary(LaneOp[name], bench.input(Word, unsigned(floatBits(n / 1024))));
      expect(code.opcode(value)).toBe(LaneOp[`${name}Turns`]);
      expect(toFloat(lowWord(bench.bitsOf(value)))).toBeCloseTo(meaning(n / 1024), 5);
    });
  });
});
