import { describe, expect, test } from "vitest";
import { toFloat } from "../../src/semantics/bits.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";
import {
  expectRows,
  F16,
  F32,
  F64,
  FLOATS,
  type FloatScalar,
  I32,
  type Row,
  row,
  U32,
  U64,
  withEdges,
  within,
} from "./scalar-table.ts";

/** SPIR-V's numbers for each execution mode and for its capability. */
const MODES = {
  keepDenormals: [4459, 4464],
  flushDenormals: [4460, 4465],
  keepSpecials: [4461, 4466],
  towardZero: [4463, 4468],
};
const header = (bits: number, ...modes: (keyof typeof MODES)[]) =>
  `#extension GL_EXT_spirv_intrinsics : require
  ${modes.map((name) => `spirv_execution_mode(capabilities = [${MODES[name][1]}], ${MODES[name][0]}, ${bits});`).join("\n")}`;

/** Compares bits, so that the sign of a zero and a denormal count. */
function exactly(
  glsl: string,
  operands: FloatScalar[],
  result: FloatScalar,
  answer: (...operands: number[]) => number | undefined,
): Row {
  return row(result.toBits.replace("#", `${result.glsl}(${glsl})`), operands, U64, (...values) => {
    const value = answer(...values);
    return value === undefined || Number.isNaN(value) ? undefined : result.encode(value);
  });
}
const tiny = (type: FloatScalar) =>
  withEdges(within(type, -2 * type.leastNormal, 2 * type.leastNormal), -0, type.leastNormal / 2 ** type.mantissa);

describe.skipIf(!tools.glslang)("float controls", () => {
  test.each(FLOATS)("DenormPreserve on $glsl", (type) => {
    const [small, T] = [tiny(type), type.glsl];
    const nonZero = (value: number) => type.round(value) || undefined;
    const exponent = (a: number) => (a === 0 ? 0 : Math.floor(Math.log2(Math.abs(a) * 2 ** 100)) - 99);
    expectRows(
      [
        exactly("a + b", [small, small], type, (a, b) => nonZero(a + b)),
        exactly(`a * ${T}(2) + b`, [small, small], type, (a, b) => nonZero(2 * a + b)),
        exactly(`fma(a, ${T}(4), b)`, [small, small], type, (a, b) => nonZero(4 * a + b)),
        exactly(`(a + b) * ${T}(2)`, [small, small], type, (a, b) => nonZero(2 * type.round(a + b))),
        exactly("max(-a, b)", [small, small], type, (a, b) => nonZero(Math.max(-a, b))),
        exactly("ceil(a)", [small], type, (a) => nonZero(Math.ceil(a))),
        exactly("floor(a)", [small], type, (a) => nonZero(Math.floor(a))),
        exactly("sign(a)", [small], type, (a) => nonZero(Math.sign(a))),
        exactly("ldexp(a, 3)", [small], type, (a) => nonZero(8 * a)),
        exactly("a", [small], F64, nonZero),
        row("a < b", [small, small], U32, (a, b) => a < b),
        row("int power; frexp(a, power); power", [small], I32, exponent),
      ],
      header(type.bits, "keepDenormals"),
    );
  });

  test("DenormPreserve through roots, division, exp2 and log2", () => {
    const source = `#version 450
      ${header(32, "keepDenormals")}
      layout(binding = 0) buffer B { float x; float power; float r[]; };
      void main() { r[0] = sqrt(x); r[1] = inversesqrt(x); r[2] = log2(x); r[3] = x * 16 / (x * 32); r[4] = exp2(power); }`;
    const buffers = { io: { set: 0, binding: 0, f32: [2 ** -132, -140, 0, 0, 0, 0, 0] } };
    for (const [engine, result] of runOnBoth({ shader: compileGlsl(source, "comp"), buffers })) {
      expect(result.buffers.io.u32.slice(2).map(toFloat), engine).toEqual([2 ** -66, 2 ** 66, -132, 0.5, 2 ** -140]);
    }
  });

  test.each(FLOATS)("DenormFlushToZero on $glsl", (type) => {
    const small = tiny(type);
    const flush = (value: number) => (Math.abs(value) < type.leastNormal ? 0 : value);
    const size = (glsl: string, operands: FloatScalar[], answer: (...operands: number[]) => number) =>
      exactly(`abs(${glsl})`, operands, type, (...values) => Math.abs(flush(answer(...values))));
    const normal = within(type, type.leastNormal, 3 * type.leastNormal);
    expectRows(
      [
        size("a - b", [normal, normal], (a, b) => a - b),
        size(`a * ${type.glsl}(0.25)`, [normal], (a) => a / 4),
        size(`a * ${type.glsl}(1)`, [small], (a) => a),
        size("min(a, b)", [small, small], Math.min),
        size("ldexp(a, -2)", [normal], (a) => a / 4),
      ],
      header(type.bits, "flushDenormals"),
    );
  });

  test.each(FLOATS)("SignedZeroInfNanPreserve on $glsl", (type) => {
    const odd = { ...type, edges: [0, -0, Infinity, -Infinity, NaN, 1, -1, -0.25] };
    const forms: [string, (a: number, b: number) => number][] = [
      ["a + T(0)", (a) => a + 0],
      ["T(0) - a", (a) => 0 - a],
      ["a * T(0)", (a) => a * 0],
      ["a - a", (a) => a - a],
      ["-(a - b)", (a, b) => -(a - b)],
      ["-a * abs(b)", (a, b) => -a * Math.abs(b)],
      ["a * T(-2)", (a) => a * -2],
      ["(a + b) * T(2)", (a, b) => type.round(a + b) * 2],
      // biome-ignore lint/complexity/useMathMinMax: a minimum treats zeros and NaNs otherwise
      ["a < b ? a : b", (a, b) => (a < b ? a : b)],
      ["trunc(a)", Math.trunc],
      ["floor(a)", Math.floor],
      ["ceil(a)", Math.ceil],
    ];
    expectRows(
      forms.flatMap(([form, answer]) => {
        const glsl = form.replaceAll("T(", `${type.glsl}(`);
        return [
          exactly(glsl, [odd, odd], type, answer),
          row(`isnan(${glsl})`, [odd, odd], U32, (a, b) => Number.isNaN(answer(a, b))),
        ];
      }),
      header(type.bits, "keepSpecials"),
    );
  });

  test("RoundingModeRTZ in conversions to halves", () => {
    const chop = (value: number) => {
      const bits = F16.encode(value);
      return F16.decode(Math.abs(F16.decode(bits)) > Math.abs(value) ? bits - 1n : bits) || undefined;
    };
    expectRows(
      [F32, F64].map((type) => exactly("a", [withEdges(type, 1e6, 1 - 2 ** -40)], F16, chop)),
      header(16, "towardZero"),
    );
  });
});
