// Checks tables of GLSL expressions against answers worked out in JavaScript. Each expression is compiled three times:
// with divergent operands, with uniform ones and with constants, since each takes its own path through the compiler.
import { expect } from "vitest";
import { compileGlsl } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { runOnBoth } from "./engines.ts";

export const GLSL_HEADER = `#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
`;

export interface Scalar<T> {
  glsl: string;
  bits: number;
  /** GLSL for the value whose bits are `#`, a `uint64_t`, and for the bits of the value `#`. */
  fromBits: string;
  toBits: string;
  decode(bits: bigint): T;
  encode(value: T): bigint;
  edges: T[];
  random(random: Random): T;
}

export interface FloatScalar extends Scalar<number> {
  mantissa: number;
  leastNormal: number;
  round(value: number): number;
}

function integer(bits: number, isSigned: boolean): Scalar<bigint> & { isSigned: boolean } {
  const decode = (value: bigint): bigint => (isSigned ? BigInt.asIntN : BigInt.asUintN)(bits, value);
  const top = 1n << BigInt(bits - 1);
  const half = 1n << BigInt(bits / 2);
  const glsl = `${isSigned ? "" : "u"}int${bits}_t`;
  return {
    glsl,
    bits,
    isSigned,
    fromBits: `${glsl}(#)`,
    toBits: "uint64_t(#)",
    decode,
    encode: (value) => BigInt.asUintN(bits, value),
    edges: [0n, 1n, -1n, top, top - 1n, top + 1n, half, half - 1n, -half, 2n, -2n, 7n].map(decode),
    random: (random) =>
      decode(
        BigInt.asIntN(bits, (BigInt(random.word()) << 32n) | BigInt(random.word())) >>
          BigInt(random.below(2) * random.below(bits)),
      ),
  };
}

function float(glsl: string, bits: number, mantissa: number, fromBits: string, toBits: string): FloatScalar {
  const bias = 2 ** (bits - mantissa - 2) - 1;
  const infinite = BigInt(2 * bias + 1) << BigInt(mantissa);
  const sign = 1n << BigInt(bits - 1);
  const decode = (word: bigint): number => {
    const magnitude = word & (sign - 1n);
    const exponent = Number(magnitude >> BigInt(mantissa));
    const fraction = Number(BigInt.asUintN(mantissa, word)) / 2 ** mantissa;
    const finite = exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
    return (word & sign ? -1 : 1) * (magnitude > infinite ? NaN : magnitude === infinite ? Infinity : finite);
  };
  const encode = (value: number): bigint => {
    if (Number.isNaN(value)) return infinite | (1n << BigInt(mantissa - 1));
    const size = Math.abs(value);
    const exponent = Math.max(exponentOf(size), 1 - bias);
    const units = size === Infinity ? infinite : BigInt(roundEven((size / 2 ** exponent) * 2 ** mantissa));
    const word = size === Infinity ? infinite : (BigInt(exponent + bias - 1) << BigInt(mantissa)) + units;
    return (word > infinite ? infinite : word) | (value < 0 || Object.is(value, -0) ? sign : 0n);
  };
  const round = (value: number): number => decode(encode(value));
  const whole = 2 ** mantissa;
  const edges = [0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.5 - 0.25 / whole, whole - 0.5, whole + 1, -0, 2, -1e-3];
  const random = (source: Random): number => source.between(-1, 1) * 2 ** (source.below(12) - 4);
  return { glsl, bits, mantissa, leastNormal: 2 ** (1 - bias), fromBits, toBits, decode, encode, round, edges, random };
}

export function exponentOf(size: number): number {
  const guess = Math.floor(Math.log2(size));
  return 2 ** guess > size ? guess - 1 : 2 ** (guess + 1) <= size && size < Infinity ? guess + 1 : guess;
}

export function roundEven(value: number): number {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

export const min = (a: bigint, b: bigint): bigint => (a - b < 0n ? a : b);
export const max = (a: bigint, b: bigint): bigint => (a - b > 0n ? a : b);

export const INTEGERS = [8, 16, 32, 64].flatMap((bits) => [integer(bits, false), integer(bits, true)]);
export const [U8, I8, U16, I16, U32, I32, U64, I64] = INTEGERS;
export const F16 = float("float16_t", 16, 10, "uint16BitsToFloat16(uint16_t(#))", "uint64_t(float16BitsToUint16(#))");
export const F32 = float("float", 32, 23, "uintBitsToFloat(uint(#))", "uint64_t(floatBitsToUint(#))");
export const F64 = float("double", 64, 52, "uint64BitsToDouble(#)", "doubleBitsToUint64(#)");
export const FLOATS = [F16, F32, F64];

/** Floats of a type from one range. */
export function within(type: FloatScalar, low: number, high: number): FloatScalar {
  const edges = [...type.edges.filter((edge) => edge >= low && edge <= high), low, high];
  return { ...type, edges, random: (random) => random.between(low, high) };
}

/** A type with more edge values, which come first. */
export function withEdges<T, S extends Scalar<T>>(type: S, ...edges: T[]): S {
  return { ...type, edges: [...edges, ...type.edges] };
}

export function upTo(type: Scalar<bigint>, low: number, high: number): Scalar<bigint> {
  return { ...type, edges: [low, high].map(BigInt), random: (random) => BigInt(low + random.below(high - low + 1)) };
}

type Numeric = number | bigint;

export interface Row {
  /** In terms of `a`, `b`, `c` and so on. Statements may come first. */
  glsl: string;
  operands: Scalar<Numeric>[];
  result: Scalar<Numeric>;
  /** `undefined` where Vulkan leaves the result open. */
  answer(...operands: Numeric[]): Numeric | boolean | undefined;
  /** The error allowed in a float: units in the last place, of the answer or of `floor` if that is greater. */
  ulps?: number;
  floor?: number;
}

export function row<T extends Numeric>(
  glsl: string,
  operands: Scalar<T>[],
  result: Scalar<Numeric>,
  answer: (...operands: T[]) => Numeric | boolean | undefined,
  ulps?: number,
  floor?: number,
): Row {
  return { glsl, operands, result, answer, ulps, floor };
}

const CASES = { divergent: 128, uniform: 24, constant: 4 };
const RESULTS = CASES.divergent + CASES.uniform + CASES.constant;

/** Which case each of a row's results is for. The short lists take some edge values and some random ones. */
const caseOf = (result: number): number => (result < CASES.divergent ? result : (result * 37) % CASES.divergent);

function operandBits({ operands }: Row, random: Random): bigint[][] {
  return Array.from({ length: CASES.divergent }, (_, index) =>
    operands.map((type, place) => {
      const edge = index < 16 && place === 0 ? type.edges[index % type.edges.length] : random.pick(type.edges);
      return type.encode(index < 48 || random.chance(0.1) ? edge : type.random(random));
    }),
  );
}

function shaderOf(rows: Row[], inputs: bigint[][][], header: string): string {
  let start = 0;
  const functions = rows.map(({ glsl, operands, result }, index) => {
    const names = operands.map((_, place) => "abcdefgh"[place]);
    const declarations = operands.map(
      (type, place) => `${type.glsl} ${names[place]} = ${type.fromBits.replace("#", `${names[place]}Bits`)};`,
    );
    const end = glsl.lastIndexOf(";") + 1;
    const value = result.toBits.replace("#", () => `${result.glsl}(${glsl.slice(end)})`);
    return `void row${index}(uint at, ${names.map((name) => `uint64_t ${name}Bits`)}) {
      ${declarations.join(" ")} ${glsl.slice(0, end)} results[${index * RESULTS}u + at] = ${value}; }`;
  });
  const calls = rows.map(({ operands }, index) => {
    const first = start;
    start += operands.length * CASES.divergent;
    return `row${index}(at, ${operands.map((_, place) => `inputs[${first + place}u + which * ${operands.length}u]`)});`;
  });
  const constants = rows.flatMap((_, index) =>
    Array.from({ length: CASES.constant }, (_, count) => {
      const at = RESULTS - 1 - count;
      return `row${index}(${at}u, ${inputs[index][caseOf(at)].map((bits) => `${bits}ul`)});`;
    }),
  );
  return `${GLSL_HEADER}${header}
    layout(local_size_x = ${CASES.divergent}) in;
    layout(binding = 0) readonly buffer Inputs { uint64_t inputs[]; };
    layout(binding = 1) writeonly buffer Results { uint64_t results[]; };
    ${functions.join("\n")}
    void rows(uint at, uint which) { ${calls.join("\n")} }
    void main() {
      rows(gl_LocalInvocationIndex, gl_LocalInvocationIndex);
      if (gl_LocalInvocationIndex != 0u) return;
      for (uint at = ${CASES.divergent}u; at < ${RESULTS - CASES.constant}u; at++) rows(at, at * 37u % ${CASES.divergent}u);
      ${constants.join("\n")}
    }`;
}

function isRight({ result, ulps = 0, floor = 0 }: Row, found: Numeric, answer: Numeric | boolean): boolean {
  if (typeof found === "bigint") return found === result.decode(BigInt(answer));
  const { mantissa, leastNormal, round } = result as FloatScalar;
  const exact = Number(answer);
  if (found === round(exact) || Object.is(found, exact)) return true;
  if (found === 0 && result.bits === 32 && Math.abs(exact) <= leastNormal) return true;
  const unit = 2 ** (exponentOf(Math.max(Math.abs(exact), floor, leastNormal)) - mantissa);
  return Math.abs(found - exact) <= ulps * unit && Number.isFinite(exact);
}

/** Expects every row to give its answers on each engine. Those with doubles run apart, since a740 has none. */
export function expectRows(rows: Row[], header = ""): void {
  const hasDoubles = ({ operands, result }: Row) => [...operands, result].some(({ glsl }) => glsl === "double");
  for (const part of [rows.filter(hasDoubles), rows.filter((each) => !hasDoubles(each))])
    if (part.length > 0) expectInOneShader(part, header);
}

/** A failure lists the first wrong result of each row. */
function expectInOneShader(rows: Row[], header: string): void {
  const random = new Random(rows.length);
  const inputs = rows.map((each) => operandBits(each, random));
  const job = {
    shader: compileGlsl(shaderOf(rows, inputs, header), "comp"),
    buffers: {
      inputs: { set: 0, binding: 0, u32: new Uint32Array(new BigUint64Array(inputs.flat(2)).buffer) },
      results: { set: 0, binding: 1, size: 8 * RESULTS * rows.length },
    },
  };
  const wrong: string[] = [];
  for (const [engine, { buffers }] of runOnBoth(job)) {
    const results = new BigUint64Array(new Uint32Array(buffers.results.u32).buffer);
    rows.forEach((each, index) => {
      for (let at = 0; at < RESULTS; at++) {
        const operands = inputs[index][caseOf(at)].map((bits, place) => each.operands[place].decode(bits));
        const answer = each.answer(...operands);
        const found = each.result.decode(results[index * RESULTS + at]);
        if (answer === undefined || isRight(each, found, answer)) continue;
        const path = at < CASES.divergent ? "divergent" : at < RESULTS - CASES.constant ? "uniform" : "constant";
        const types = `${each.operands[0].glsl} to ${each.result.glsl}`;
        wrong.push(`${engine}: ${each.glsl} (${types}) of ${path} ${operands} is ${found}, not ${answer}`);
        break;
      }
    });
  }
  expect(wrong).toEqual([]);
}
