import { describe, test } from "vitest";
import { tools } from "../support/oracles.ts";
import {
  expectRows,
  exponentOf,
  F16,
  F32,
  F64,
  FLOATS,
  type FloatScalar,
  I32,
  INTEGERS,
  type Row,
  roundEven,
  row,
  U32,
  U64,
  upTo,
  withEdges,
  within,
} from "./scalar-table.ts";

const { abs, floor, max, min, sqrt, PI } = Math;
const clamp = (a: number, low: number, high: number) => min(max(a, low), high);
const vectorOf = (type: FloatScalar) => ({ 16: "f16", 32: "f32", 64: "f64" })[type.bits];
const largest = (type: FloatScalar) => (2 - 2 ** -type.mantissa) * (2 / type.leastNormal);
const extreme = (type: FloatScalar) =>
  withEdges(type, Infinity, -Infinity, largest(type), -largest(type), type.leastNormal);

describe.skipIf(!tools.glslang)("floats", () => {
  test.each(FLOATS)("arithmetic and rounding on $glsl", (type) => {
    const wide = extreme(type);
    const odd = withEdges(wide, NaN);
    const [one, two, three] = [[wide], [wide, wide], [type, type, type]];
    const finite = withEdges(type, largest(type), type.leastNormal);
    const unit = within(type, -1, 1);
    const positive = withEdges(within(type, 0.001, 1000), type.leastNormal, largest(type));
    const exponent = (a: number) => (a === 0 ? 0 : exponentOf(abs(a)) + 1);
    const T = type.glsl;
    expectRows([
      row("a + b", two, type, (a, b) => a + b),
      row("a - b", two, type, (a, b) => a - b),
      row("-abs(a) * b", two, type, (a, b) => -abs(a) * b),
      row("a / b", [type, type], type, (a, b) => (b === 0 ? undefined : a / b), 2.5),
      row(`a / ${T}(3)`, [type], type, (a) => a / 3, 2.5),
      row(`precise ${T} r = a * b + c; r`, three, type, (a, b, c) => type.round(a * b) + c),
      row("fma(a, b, c)", [unit, unit, unit], type, (a, b, c) => a * b + c, 2, 1),
      row(
        "mod(a, b)",
        [within(type, -8, 8), within(type, 1, 4)],
        type,
        (a, b) => (abs(a / b - Math.round(a / b)) < 0.02 ? undefined : a - b * floor(a / b)),
        4,
        8,
      ),
      row("floor(a)", one, type, floor),
      row("ceil(a)", one, type, Math.ceil),
      row("trunc(a)", one, type, Math.trunc),
      row("roundEven(a)", one, type, roundEven),
      row("round(a)", one, type, (a) => (abs(a % 1) === 0.5 ? undefined : Math.round(a))),
      row("fract(a)", [finite], type, (a) => a - floor(a), 1),
      row(`${T} whole; modf(a, whole)`, [finite], type, (a) => a % 1),
      row(`${T} whole; modf(a, whole); whole`, [finite], type, Math.trunc),
      row("int power; frexp(a, power)", [finite], type, (a) => a / 2 / 2 ** (exponent(a) - 1)),
      row("int power; frexp(a, power); power", [finite], I32, exponent),
      row<number | bigint>("ldexp(a, b)", [type, upTo(I32, -14, 14)], type, (a, b) => Number(a) * 2 ** Number(b)),
      row("sign(a)", one, type, Math.sign),
      row("min(a, b)", two, type, min),
      row("max(a, b)", two, type, max),
      row("clamp(a, b, c)", three, type, (a, b, c) => (b > c ? undefined : clamp(a, b, c))),
      row(`clamp(a * b, ${T}(0), ${T}(1))`, [type, type], type, (a, b) => clamp(a * b, 0, 1)),
      row(`(a + b) * ${T}(2)`, [type, type], type, (a, b) => type.round(a + b) * 2),
      row("step(a, b)", two, type, (a, b) => b >= a),
      row("mix(a, b, c)", [unit, unit, unit], type, (a, b, c) => a * (1 - c) + b * c, 4, 2),
      row(
        "smoothstep(a, b, c)",
        [within(type, -2, 0), within(type, 1, 2), type],
        type,
        (a, b, c) => {
          const t = clamp((c - a) / (b - a), 0, 1);
          return t * t * (3 - 2 * t);
        },
        8,
        1,
      ),
      row("sqrt(a)", [withEdges(positive, 0, Infinity)], type, sqrt, 3),
      row("inversesqrt(a)", [positive], type, (a) => 1 / sqrt(a), 2),
      row("isnan(a)", [odd], U32, Number.isNaN),
      row("isinf(a)", [odd], U32, (a) => abs(a) === Infinity),
      row("a < b", [odd, odd], U32, (a, b) => a < b),
      row("!(a >= b)", [odd, odd], U32, (a, b) => !(a >= b)),
      row("a == b", [odd, odd], U32, (a, b) => a === b),
      row("a != b", [odd, odd], U32, (a, b) => a !== b),
    ]);
  });

  // Vulkan gives halves looser bounds, but the same expansions serve both widths.
  test.each([F16, F32])("elementary functions on $glsl", (type) => {
    const from = (low: number, high: number) => [within(type, low, high)];
    const absolute = (error: number) => [max(error * 2 ** type.mantissa, 2), 1] as const;
    expectRows([
      row("radians(a)", from(-360, 360), type, (a) => (a * PI) / 180, 2),
      row("degrees(a)", from(-7, 7), type, (a) => (a * 180) / PI, 2),
      row("sin(a)", from(-PI, PI), type, Math.sin, ...absolute(2 ** -11)),
      row("cos(a)", from(-PI, PI), type, Math.cos, ...absolute(2 ** -11)),
      row("sin(a)", from(-5000, 5000), type, Math.sin, ...absolute(2 ** -9)),
      row("tan(a)", from(-1.4, 1.4), type, Math.tan, ...absolute(2 ** -11)),
      row("asin(a)", from(-1, 1), type, Math.asin, type === F16 ? 5 : 4096),
      row("acos(a)", from(-1, 1), type, Math.acos, type === F16 ? 5 : 4096),
      row("atan(a)", [extreme(type)], type, Math.atan, type === F16 ? 5 : 4096),
      row(
        "atan(a, b)",
        [type, type],
        type,
        (a, b) => (a === 0 && b <= 0 ? undefined : Math.atan2(a, b)),
        type === F16 ? 5 : 4096,
      ),
      row("sinh(a)", from(-8, 8), type, Math.sinh, 20, 1),
      row("cosh(a)", from(-8, 8), type, Math.cosh, 20),
      row("tanh(a)", [withEdges(type, 100, -100, 60000)], type, Math.tanh, 20, 1),
      row("asinh(a)", from(-100, 100), type, Math.asinh, 20, 1),
      row("acosh(a)", from(1, 100), type, Math.acosh, 20, 1),
      row("atanh(a)", from(-0.9, 0.9), type, Math.atanh, 20, 1),
      row("exp(a)", from(-8, 8), type, Math.exp, 19),
      row("exp2(a)", from(-12, 12), type, (a) => 2 ** a, 3),
      row("log(a)", from(0.001, 1000), type, Math.log, 4, 1),
      row("log2(a)", from(0.001, 1000), type, Math.log2, 4, 1),
      row("pow(a, b)", [...from(0.1, 10), ...from(-3, 3)], type, (a, b) => a ** b, 32),
      row("pow(a, b)", [...from(0, 0), ...from(0.5, 3)], type, () => 0),
      ...[0.5, 1, 2, 3, 4, 5, -1].map((b) => row(`pow(a, ${type.glsl}(${b}))`, from(0.1, 8), type, (a) => a ** b, 32)),
    ]);
  });

  test.each(FLOATS)("geometry and matrices of $glsl", (type) => {
    const prefix = vectorOf(type);
    const operands = Array(6).fill(within(type, -1, 1));
    const dot = (u: number[], v: number[]) => u.reduce((sum, x, i) => sum + x * v[i], 0);
    const length = (u: number[]) => sqrt(dot(u, u));
    const spell = (glsl: string) => glsl.replace(/\b(vec|mat)/g, `${prefix}$1`).replaceAll("T(", `${type.glsl}(`);
    const each = (glsl: string, answer: (u: number[], v: number[]) => number | undefined, ulps = 12): Row =>
      row<number>(
        spell(`vec3 u = vec3(a, b, c), v = vec3(d, e, f); ${glsl}`),
        operands,
        type,
        (...x) => answer(x.slice(0, 3), x.slice(3)),
        ulps,
        2,
      );
    const minor = (m: number[][], column: number, line: number) =>
      m.toSpliced(column, 1).map((c) => c.toSpliced(line, 1));
    const determinant = (m: number[][]): number =>
      m.length === 0 ? 1 : m[0].reduce((sum, x, i) => sum + (-1) ** i * x * determinant(minor(m, 0, i)), 0);
    const squares = [2, 3, 4].flatMap((size) => {
      const places = Array.from({ length: size }, (_, i) =>
        Array.from({ length: size }, (_, j) => (i * 5 + j * j + j * i) % 6),
      );
      const glsl = `(mat${size}(${places.flat().map((place) => "abcdef"[place])}) * T(0.25) + mat${size}(1.5))`;
      const matrix = (u: number[], v: number[]) =>
        places.map((c, i) => c.map((place, j) => [...u, ...v][place] / 4 + (i === j ? 1.5 : 0)));
      const inverse = (m: number[][], i: number, j: number) =>
        ((-1) ** (i + j) * determinant(minor(m, j, i))) / determinant(m);
      return [
        each(`determinant(${glsl})`, (u, v) => determinant(matrix(u, v))),
        ...places.flatMap((c, i) =>
          c.map((_, j) => each(`inverse(${glsl})[${i}][${j}]`, (u, v) => inverse(matrix(u, v), i, j), 4)),
        ),
      ];
    });
    expectRows([
      each("dot(u, v)", dot),
      each("length(u)", length),
      each("length(a)", (u) => abs(u[0])),
      each("distance(u, v)", (u, v) => length(u.map((x, i) => x - v[i]))),
      each("normalize(u).y", (u) => (length(u) < 0.1 ? undefined : u[1] / length(u))),
      ...[0, 1, 2].map((i) =>
        each(`cross(u, v)[${i}]`, (u, v) => u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]),
      ),
      each("faceforward(u, u, v).x", (u, v) => (abs(dot(u, v)) < 0.01 ? undefined : -Math.sign(dot(u, v)) * u[0])),
      each("reflect(u, v).z", (u, v) => u[2] - 2 * dot(u, v) * v[2]),
      each("refract(u, v, T(1.25)).y", (u, v) => {
        const k = 1 - 1.5625 * (1 - dot(u, v) ** 2);
        return abs(k) < 0.1 ? undefined : k < 0 ? 0 : 1.25 * u[1] - (1.25 * dot(u, v) + sqrt(k)) * v[1];
      }),
      each("(mat2x3(u, v) * u.xy).z", (u, v) => u[2] * u[0] + v[2] * u[1]),
      each("(u * mat2x3(u, v)).y", dot),
      each("(transpose(mat2x3(u, v)) * mat2x3(v, v.zxy))[1][0]", (u, v) => dot(u, [v[2], v[0], v[1]])),
      each("outerProduct(u, v.xy)[1][2]", (u, v) => u[2] * v[1]),
      each("mat2x3(u, v)[int(a < b)][int(c < d) + 1]", (u, v) => [u, v][+(u[0] < u[1])][+(u[2] < v[0]) + 1]),
      ...squares,
    ]);
  });

  test.each(FLOATS)("conversions to and from $glsl", (type) => {
    const nearest = (a: bigint) => {
      const spare = BigInt(max((a < 0n ? -a : a).toString(2).length - 40, 0));
      // Folding the dropped bits into the last one keeps the second rounding right.
      return type === F64 ? Number(a) : Number((a >> spare) | BigInt(a % (1n << spare) !== 0n)) * 2 ** Number(spare);
    };
    const ties = [2n ** 63n + 2n ** 39n + 1n, 2n ** 53n + 2n ** 29n + 1n, 2n ** 24n + 1n, 65519n, 65520n, 2049n];
    expectRows([
      ...INTEGERS.flatMap((whole) => {
        const top = min(2 ** (whole.bits - Number(whole.isSigned)), 65504 ** (type.bits / 4 - 3));
        const range = withEdges(
          within(type, whole.isSigned ? -top : 0, top),
          top * (1 - 2 ** -type.mantissa),
          2 ** 32,
          2 ** 31,
          2 ** 32 - 0.5,
        );
        const truncate = (a: number) =>
          abs(a) <= top && whole.decode(BigInt(Math.trunc(a))) === BigInt(Math.trunc(a)) ? Math.trunc(a) : undefined;
        return [
          row("a", [withEdges(whole, ...ties)], type, nearest),
          row("a", [range], whole, truncate),
          row("a", [type], whole, truncate),
        ];
      }),
      ...FLOATS.map((to) =>
        row(
          "a",
          [withEdges(extreme(type), NaN, 1 + 2 ** -11 + 2 ** -40, 1 + 2 ** -11, 65519, 65520, 2 ** -24, 3e-6)],
          to,
          (a) => a,
        ),
      ),
    ]);
  });

  test("packing", () => {
    const value = within(F32, -1.5, 1.5);
    const norms = [
      ["Unorm4x8", 8, 255],
      ["Snorm4x8", 8, 127],
      ["Unorm2x16", 16, 65535],
      ["Snorm2x16", 16, 32767],
    ] as const;
    expectRows([
      ...norms.flatMap(([name, bits, scale]) => {
        const low = name[0] === "S" ? -1 : 0;
        const field = (a: number) => BigInt.asUintN(bits, BigInt(Math.round(clamp(a, low, 1) * scale)));
        const isTie = (a: number) => abs(abs((a * scale) % 1) - 0.5) < 0.01;
        return [
          row(`pack${name}(vec4(a, b, b, a).${bits === 8 ? "xyzw" : "xy"})`, [value, value], U32, (a, b) =>
            isTie(a) || isTie(b)
              ? undefined
              : [a, b, b, a].reduce((word, x, i) => word | (field(x) << BigInt(i * bits)), 0n),
          ),
          ...[0, 32 / bits - 1].map((i) =>
            row(
              `unpack${name}(a)[${i}]`,
              [U32],
              F32,
              (a) => max(Number((low ? BigInt.asIntN : BigInt.asUintN)(bits, a >> BigInt(i * bits))) / scale, -1),
              2.5,
            ),
          ),
        ];
      }),
      row("packHalf2x16(vec2(a, b))", [extreme(F16), F16], U32, (a, b) => F16.encode(a) | (F16.encode(b) << 16n)),
      row("unpackHalf2x16(packHalf2x16(vec2(b, a))).y", [within(F32, -100, 100), F32], F16, (a) => a, 1),
      row("unpackHalf2x16(a).x", [U32], F32, (a) => F16.decode(a & 0xffffn)),
      row("unpackHalf2x16(a).y", [U32], F32, (a) => F16.decode(a >> 16n)),
      row("unpackDouble2x32(a).y", [F64], U32, (a) => F64.encode(a) >> 32n),
      row("doubleBitsToUint64(packDouble2x32(uvec2(a, b >> 2)))", [U32, U32], U64, (a, b) => a | ((b >> 2n) << 32n)),
    ]);
  });
});
