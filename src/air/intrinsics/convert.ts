// `air.convert.KIND.TYPE.KIND.TYPE`, the destination first, and then an optional rounding and `sat`.
import { Glsl } from "../../spirv/enums.generated.ts";
import { TypeKind } from "../bitcode/types.ts";
import { operandsOf } from "../entry/metadata.ts";
import type { Num } from "../num.ts";
import type { Site } from "./site.ts";

const ROUNDINGS = new Map([
  ["rte", Glsl.RoundEven],
  ["rtz", Glsl.Trunc],
  ["rtp", Glsl.Ceil],
  ["rtn", Glsl.Floor],
]);

export function convert(site: Site): Num {
  const [to, toType, from, fromType, ...modifiers] = site.suffixes;
  const rounding = modifiers.find((modifier) => modifier !== "sat");
  if (![to, from].every((kind) => /^[fsu]$/.test(kind)) || (rounding !== undefined && !ROUNDINGS.has(rounding)))
    site.unknown();
  if (/bf16|f8/.test(toType + fromType)) site.unsupported("is not supported: there are no 8-bit floats and no bfloat");
  const type = site.numberType(to === "f" ? TypeKind.Float : TypeKind.Int);
  const x = site.number(0, from === "f" ? TypeKind.Float : TypeKind.Int, type.lanes);
  const width = type.scalar.bits;
  if (width === 1) return x.ne(0);
  if (to === "f") {
    if (rounding !== undefined && rounding !== "rte")
      site.unsupported("is not supported: floats round only to nearest");
    return from === "f"
      ? x.resize(width)
      : (x.width === 1 ? x.resize(32, from === "s") : x).toFloat(from === "s", width);
  }
  const saturates = modifiers.includes("sat");
  if (from !== "f") return (saturates ? intoRange(x, from === "s", width, to === "s") : x).resize(width, from === "s");
  const whole = rounding === undefined ? x : x.glsl(ROUNDINGS.get(rounding) ?? Glsl.Trunc);
  // Under fast math there is no NaN, and Metal leaves the rest undefined. Narrow integers always get the clamp that
  // Apple's hardware applies, since shaders lean on it for colours.
  if (!saturates && width >= 32 && hasFastMath(site)) return whole.toInt(to === "s", width);
  const name = to === "s" ? "fptosi.sat" : "fptoui.sat";
  return site.cx.num(type, site.lifter.exactly(() => site.lifter.llvm(name, type, whole.value)).id);
}

function hasFastMath({ lifter }: Site): boolean {
  const options = lifter.module.namedMetadata.get("air.compile_options") ?? [];
  return options.some((option) => operandsOf(option)[0] === "air.compile.fast_math_enable");
}

function intoRange(x: Num, isSigned: boolean, width: number, toSigned: boolean): Num {
  const magnitudeBits = toSigned ? width - 1 : width;
  const limit = 1n << BigInt(magnitudeBits);
  const raised = isSigned && (!toSigned || width < x.width) ? x.max(toSigned ? -limit : 0, true) : x;
  return magnitudeBits < (isSigned ? x.width - 1 : x.width) ? raised.min(limit - 1n, isSigned) : raised;
}
