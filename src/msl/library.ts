// Functions that SPIR-V has and Metal lacks. Each joins the output on its first use.
import type { Translation } from "./context.ts";

function generic(signature: string, ...lines: string[]): string {
  return `template <typename T>\n${plain(signature, ...lines)}`;
}

function plain(signature: string, ...lines: string[]): string {
  return `static inline ${signature}\n{\n    ${lines.join("\n    ")}\n}`;
}

/** Left unoptimized, the operation cannot be fused with its neighbours. */
function exact(name: string, operator: string): string {
  return `template <typename T, typename U>\n[[clang::optnone]] T ${name}(T a, U b)\n{\n    return a ${operator} b;\n}`;
}

function inverse4(matrix: string, scalar: string): string[] {
  const vector = `${scalar}3`;
  return [
    `${vector} a = m[0].xyz, b = m[1].xyz, c = m[2].xyz, d = m[3].xyz;`,
    `${scalar} x = m[0].w, y = m[1].w, z = m[2].w, w = m[3].w;`,
    `${vector} s = cross(a, b), t = cross(c, d), u = a * y - b * x, v = c * w - d * z;`,
    `${matrix} rows = ${matrix}(`,
    `    ${scalar}4(cross(b, v) + t * y, -dot(b, t)), ${scalar}4(cross(v, a) - t * x, dot(a, t)),`,
    `    ${scalar}4(cross(d, u) + s * w, -dot(d, s)), ${scalar}4(cross(u, c) - s * z, dot(c, s)));`,
    `return transpose(rows) * (${scalar}(1) / (dot(s, v) + dot(t, u)));`,
  ];
}

/** The name of a function that inverts square matrices of the given scalar and size. */
export function inverseFunction(cx: Translation, scalar: string, size: number): string {
  const matrix = `${scalar}${size}x${size}`;
  const scale = `(${scalar}(1) / determinant(m))`;
  const two = `${matrix}(${scalar}2(m[1].y, -m[0].y), ${scalar}2(-m[1].x, m[0].x))`;
  const three = `transpose(${matrix}(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])))`;
  const lines = size === 4 ? inverse4(matrix, scalar) : [`return ${size === 2 ? two : three} * ${scale};`];
  cx.helper(`spvInverse ${matrix}`, plain(`${matrix} spvInverse(${matrix} m)`, ...lines));
  return "spvInverse";
}

const SOURCES: Record<string, () => string> = {
  spvExactAdd: () => exact("spvExactAdd", "+"),
  spvExactSubtract: () => exact("spvExactSubtract", "-"),
  spvExactMultiply: () => exact("spvExactMultiply", "*"),
  spvMod: () => generic("T spvMod(T x, T y)", "return x - y * floor(x / y);"),
  spvSMod: () =>
    generic(
      "T spvSMod(T x, T y)",
      "T rest = T(x % y);",
      "return select(rest, T(rest + y), rest != T(0) && (rest < T(0)) != (y < T(0)));",
    ),
  spvDiffers: () => generic("auto spvDiffers(T a, T b) -> decltype(a < b)", "return a < b || a > b;"),
  spvSign: () => generic("T spvSign(T x)", "return clamp(x, T(-1), T(1));"),
  spvRadians: () => generic("T spvRadians(T degrees)", "return degrees * T(0.017453292f);"),
  spvDegrees: () => generic("T spvDegrees(T radians)", "return radians * T(57.29578f);"),
  spvFindLsb: () => generic("T spvFindLsb(T x)", "return select(T(ctz(x)), T(-1), x == T(0));"),
  spvFindUMsb: () => generic("T spvFindUMsb(T x)", "return T(clz(T(0)) - T(1) - clz(x));"),
  spvFindSMsb: () => generic("T spvFindSMsb(T x)", "return T(clz(T(0)) - T(1) - clz(select(x, T(~x), x < T(0))));"),
  spvReflect: () => generic("T spvReflect(T i, T n)", "return i - T(2) * n * i * n;"),
  spvRefract: () =>
    generic(
      "T spvRefract(T i, T n, T eta)",
      "T k = T(1) - eta * eta * (T(1) - n * i * n * i);",
      "return k < T(0) ? T(0) : eta * i - (eta * n * i + sqrt(k)) * n;",
    ),
  spvFaceForward: () => generic("T spvFaceForward(T n, T i, T reference)", "return i * reference < T(0) ? n : -n;"),
  spvMedian: () => generic("T spvMedian(T a, T b, T c)", "return max(min(a, b), min(max(a, b), c));"),
  spvQuantizeToF16: () =>
    plain(
      "float spvQuantizeToF16(float x)",
      "ushort bits = as_type<ushort>(half(x));",
      "return float(as_type<half>(ushort((bits & 0x7c00) == 0 ? bits & 0x8000 : bits)));",
    ),
  spvHalfTowardZero: () =>
    plain(
      "half spvHalfTowardZero(float x)",
      "half nearest = half(x);",
      "return abs(float(nearest)) > abs(x) ? as_type<half>(ushort(as_type<ushort>(nearest) - 1)) : nearest;",
    ),
};

export function libraryFunction(cx: Translation, name: string): string {
  return cx.made.has(name) ? name : cx.helper(name, SOURCES[name]());
}
