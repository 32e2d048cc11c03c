// Metal's math and common functions. A `fast_` one is SPIR-V's own; a precise one keeps Metal's accuracy and edges.
import { Glsl } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { TypeKind } from "../bitcode/types.ts";
import type { Lifting } from "../lift/context.ts";
import { floatArithmetic } from "../lift/floats.ts";
import type { Num } from "../num.ts";
import * as exp from "./exponential.ts";
import { median } from "./integers.ts";
import type { Family, Intrinsic, Site } from "./site.ts";
import * as trig from "./trigonometric.ts";

type Formula = (x: Num, y: Num, z: Num) => Num;

const standard =
  (instruction: Glsl): Formula =>
  (x, ...rest) =>
    x.glsl(instruction, ...rest);

/** In the operands' own width. The precise form, if it has one, keeps infinities and NaNs whatever the flags say. */
function direct(count: number, fast: Formula, precise?: Formula): Intrinsic {
  return (site) => {
    const operands = site.alike(count, TypeKind.Float) as Parameters<Formula>;
    return site.isFast || !precise ? fast(...operands) : site.lifter.exactly(() => precise(...operands));
  };
}

function widened(site: Site, count: number): Num[] {
  const operands = site.alike(count, TypeKind.Float);
  return operands[0].width > 32 ? site.wrongSignature() : operands.map((operand) => operand.resize(32));
}

/** Worked out in 32 bits. Halves have no `fast_` names, so for them the call's flags choose. */
function inFloat(count: number, fast: Formula, precise: Formula = fast, forHalf: Formula = fast): Intrinsic {
  return (site) => {
    const { bits } = site.numberType(TypeKind.Float).scalar;
    const apply = (formula: Formula): Num => formula(...(widened(site, count) as Parameters<Formula>)).resize(bits);
    if (site.isFast) return apply(fast);
    return bits === 16 && site.mayApproximate ? apply(forHalf) : site.lifter.exactly(() => apply(precise));
  };
}

function sign(x: Num): Num {
  return x.unless(x.gt(0), 1).unless(x.lt(0), -1).unless(x.isNan(), 0);
}

/** Below 1 even where the subtraction rounds up. */
function finiteFract(x: Num): Num {
  return x.glsl(Glsl.Fract).min(1 - 2 ** (x.width === 16 ? -11 : -24));
}

function fract(x: Num): Num {
  return finiteFract(x)
    .unless(x.isInf(), exp.withSignOf(x.like(0), x))
    .unless(x.isNan(), x);
}

function smoothstep(low: Num, high: Num, x: Num): Num {
  const t = x.sub(low).div(high.sub(low)).clamp(0, 1);
  return t.mul(t).mul(t.mul(2).from(3));
}

function nextAfter(x: Num, y: Num): Num {
  const bits = x.bits();
  const step = bits
    .sub(1)
    .unless(x.lt(y).eq(x.gt(0)), bits.add(1))
    .asFloat();
  const smallest = exp.withSignOf(bits.like(1).asFloat(), y);
  return step.unless(x.eq(0), smallest).unless(x.eq(y), y).unless(x.isNan().or(y.isNan()), Number.NaN);
}

/** The exponent that `frexp` gives a normal number, and whether it is one. */
function exponentOf(x: Num): { exponent: Num; isNormal: Num } {
  const field = x.abs().bits().shr(23);
  return { exponent: field.sub(126), isNormal: field.sub(1).lt(254) };
}

/** For the functions that give a second result through a pointer. */
function withSecond(split: (x: Num, site: Site) => [first: Num, second: Num]): Intrinsic {
  return (site) => {
    const { width } = site.number(0);
    const [first, second] = split(widened(site, 1)[0], site);
    site.lifter.store(site.pointer(1), (second.isFloat ? second.resize(width) : second).value);
    return first.resize(width);
  };
}

function parts(): Family {
  return {
    sincos: withSecond((x, site) => {
      if (site.isFast || (site.type.scalar.bits === 16 && site.mayApproximate))
        return [x.glsl(Glsl.Sin), x.glsl(Glsl.Cos)];
      return site.lifter.exactly(() => {
        const angle = trig.fromRadians(x);
        return [trig.sine(angle), trig.cosine(angle)];
      });
    }),
    modf: withSecond((x) => {
      const whole = x.glsl(Glsl.Trunc);
      return [exp.withSignOf(x.sub(whole).unless(x.isInf(), 0), x), whole];
    }),
    frexp: withSecond((x) => {
      const { exponent, isNormal } = exponentOf(x);
      return [
        x.unless(isNormal, x.bits().sub(exponent.shl(23)).asFloat()),
        exponent.like(0).unless(isNormal, exponent),
      ];
    }),
    ilogb(site) {
      const [x] = widened(site, 1);
      const { exponent, isNormal } = exponentOf(x);
      return exponent
        .like(-(2 ** 31))
        .unless(x.isInf(), 2 ** 31 - 1)
        .unless(isNormal, exponent.sub(1));
    },
    ldexp(site) {
      const x = site.number(0, TypeKind.Float);
      const n = site.word(1, x.type.lanes, true);
      return x.map((lane, index) =>
        lane.withId(
          site.lifter.exactly(() => site.lifter.llvm("ldexp", lane.type, lane.value, n.lane(index).value)).id,
        ),
      );
    },
  };
}

function exactFunctions(): Family {
  const least: Formula = (x, y) => x.min(y);
  const most: Formula = (x, y) => x.max(y);
  const saturate: Formula = (x) => x.glsl(Glsl.NClamp, 0, 1);
  return {
    fabs: direct(1, standard(Glsl.FAbs)),
    floor: direct(1, standard(Glsl.Floor)),
    ceil: direct(1, standard(Glsl.Ceil)),
    trunc: direct(1, standard(Glsl.Trunc)),
    rint: direct(1, standard(Glsl.RoundEven)),
    round: direct(1, (x) => x.llvm("round")),
    copysign: direct(2, exp.withSignOf),
    fmin: direct(2, least, least),
    fmax: direct(2, most, most),
    fmin3: direct(3, (x, y, z) => x.min(y).min(z)),
    fmax3: direct(3, (x, y, z) => x.max(y).max(z)),
    fmedian3: direct(3, median),
    saturate: direct(1, saturate, saturate),
    sign: direct(1, sign),
    fdim: direct(2, (x, y) => x.sub(y).unless(x.lt(y).or(x.eq(y)), 0)),
    fract: direct(1, finiteFract, fract),
    mix: direct(3, (x, y, weight) => x.add(y.sub(x).mul(weight))),
    step: direct(2, standard(Glsl.Step)),
    smoothstep: direct(3, smoothstep),
    divide: direct(
      2,
      (x, y) => x.div(y),
      (x, y) => x.div(y),
    ),
    nextafter: direct(2, nextAfter, nextAfter),
    fma: direct(3, (x, y, z) => x.llvm("fma", y, z)),
  };
}

function approximateFunctions(): Family {
  const ofHalfTurns = (instruction: Glsl, precise: (angle: trig.Angle) => Num): Intrinsic =>
    inFloat(
      1,
      (x) => x.mul(Math.PI).glsl(instruction),
      (x) => precise(trig.fromHalfTurns(x)),
    );
  const ofRadians = (instruction: Glsl, precise: (angle: trig.Angle) => Num): Intrinsic =>
    inFloat(1, standard(instruction), (x) => precise(trig.fromRadians(x)));
  // Metal holds the fast forms of these nearly as tight as the precise ones, which SPIR-V's are far from.
  const tight = (count: number, formula: Formula, forHalf: Glsl): Intrinsic => {
    const write = inFloat(count, formula, formula, standard(forHalf));
    return (site) => (site.isFast ? site.lifter.asWritten(() => write(site)) : write(site));
  };
  return {
    sin: ofRadians(Glsl.Sin, trig.sine),
    cos: ofRadians(Glsl.Cos, trig.cosine),
    tan: ofRadians(Glsl.Tan, trig.tangent),
    sinpi: ofHalfTurns(Glsl.Sin, trig.sine),
    cospi: ofHalfTurns(Glsl.Cos, trig.cosine),
    tanpi: ofHalfTurns(Glsl.Tan, trig.tangent),
    asin: tight(1, trig.asin, Glsl.Asin),
    acos: tight(1, trig.acos, Glsl.Acos),
    atan: tight(1, (x) => trig.atan2(x, x.like(1)), Glsl.Atan),
    atan2: tight(2, trig.atan2, Glsl.Atan2),
    sinh: inFloat(1, standard(Glsl.Sinh), exp.sinh),
    cosh: inFloat(1, standard(Glsl.Cosh), exp.cosh),
    tanh: inFloat(1, standard(Glsl.Tanh), exp.tanh),
    asinh: inFloat(1, standard(Glsl.Asinh), exp.asinh),
    acosh: inFloat(1, standard(Glsl.Acosh), exp.acosh),
    atanh: inFloat(1, standard(Glsl.Atanh), exp.atanh),
    exp: inFloat(1, standard(Glsl.Exp), (x) => exp.exponential(x, Math.E)),
    exp2: inFloat(1, standard(Glsl.Exp2), (x) => exp.exponential(x, 2)),
    exp10: inFloat(
      1,
      (x) => x.mul(Math.log2(10)).glsl(Glsl.Exp2),
      (x) => exp.exponential(x, 10),
    ),
    expm1: inFloat(1, (x) => x.lifter.exactly(() => exp.expm1(x))),
    log: inFloat(1, standard(Glsl.Log), (x) => exp.logarithm(x, Math.E)),
    log2: inFloat(1, standard(Glsl.Log2), (x) => exp.logarithm(x, 2)),
    log10: inFloat(
      1,
      (x) => x.glsl(Glsl.Log2).mul(Math.log10(2)),
      (x) => exp.logarithm(x, 10),
    ),
    log1p: inFloat(1, (x) => x.lifter.exactly(() => exp.log1p(x))),
    pow: inFloat(
      2,
      (x, y) => x.llvm("pow", y),
      (x, y) => exp.withPowerEdges(exp.powr(x.abs(), y), x, y),
    ),
    powr: inFloat(2, standard(Glsl.Pow), exp.powr),
    sqrt: inFloat(1, standard(Glsl.Sqrt), (x) => x.llvm("sqrt")),
    rsqrt: inFloat(1, standard(Glsl.InverseSqrt)),
    fmod: inFloat(
      2,
      (x, y) => x.sub(y.mul(x.div(y).glsl(Glsl.Trunc))),
      (x, y) => x.withId(floatArithmetic(x.lifter as Lifting, Opcode.FRem, x.value, y.value).id),
    ),
  };
}

export function math(): Family {
  return { ...exactFunctions(), ...approximateFunctions(), ...parts() };
}
