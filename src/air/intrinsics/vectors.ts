// Metal's geometric and relational functions.
import { Glsl, Op } from "../../spirv/enums.generated.ts";
import { I1, shapedLike, TypeKind } from "../bitcode/types.ts";
import type { Num } from "../num.ts";
import { signBit } from "./exponential.ts";
import type { Family, Intrinsic } from "./site.ts";

function dot(x: Num, y: Num): Num {
  return x.type.lanes === 1 ? x.mul(y) : x.make(Op.Dot, x.type.scalar, x.id, y.id);
}

function ofFloats(count: number, apply: (x: Num, y: Num, z: Num) => Num): Intrinsic {
  return (site) => {
    const [x, y, z] = site.alike(count, TypeKind.Float);
    return apply(x, y, z);
  };
}

/** A half's square would overflow, so lengths are worked out in 32 bits. */
function ofLength(count: number, apply: (vector: Num, square: Num) => Num): Intrinsic {
  return ofFloats(count, (x, y) => {
    const vector = count === 2 ? x.resize(32).sub(y.resize(32)) : x.resize(32);
    return apply(vector, dot(vector, vector)).resize(x.width);
  });
}

/** Tests look at the bits, so that a call's fast-math flags cannot fold them away. */
function ofMagnitude(test: (magnitude: Num, infinity: bigint, smallest: bigint) => Num): Intrinsic {
  return ofFloats(1, (x) => {
    const sign = 1n << BigInt(x.width - 1);
    const smallest = 1n << BigInt(x.width === 16 ? 10 : x.width === 32 ? 23 : 52);
    return test(x.bits().and(sign - 1n), sign - smallest, smallest);
  });
}

function reduction(opcode: Op): Intrinsic {
  return (site) => {
    const x = site.number(0, TypeKind.Int).resize(1);
    return x.type.lanes === 1 ? x : x.make(opcode, I1, x.id);
  };
}

export function vectors(): Family {
  const length = (_: Num, square: Num): Num => square.glsl(Glsl.Sqrt);
  const unordered = (x: Num, y: Num): Num => x.lifter.exactly(() => x.isNan().or(y.isNan()));
  return {
    dot: ofFloats(2, dot),
    cross: (site) => site.number(0, TypeKind.Float, 3).glsl(Glsl.Cross, site.alike(2)[1]),
    length: ofLength(1, length),
    distance: ofLength(2, length),
    length_squared: ofLength(1, (_, square) => square),
    distance_squared: ofLength(2, (_, square) => square),
    normalize: ofLength(1, (vector, square) => vector.mul(square.glsl(Glsl.InverseSqrt).splat(vector.type.lanes))),
    reflect: ofFloats(2, (incident, normal) => incident.glsl(Glsl.Reflect, normal)),
    faceforward: ofFloats(3, (normal, incident, reference) => normal.glsl(Glsl.FaceForward, incident, reference)),
    refract(site) {
      const [incident, normal] = site.alike(2, TypeKind.Float);
      return incident.glsl(Glsl.Refract, normal, site.typed(2, incident.type.scalar));
    },
    all: reduction(Op.All),
    any: reduction(Op.Any),
    isnan: ofMagnitude((magnitude, infinity) => magnitude.gt(infinity)),
    isinf: ofMagnitude((magnitude, infinity) => magnitude.eq(infinity)),
    isfinite: ofMagnitude((magnitude, infinity) => magnitude.lt(infinity)),
    isnormal: ofMagnitude((magnitude, infinity, smallest) => magnitude.sub(smallest).lt(infinity - smallest)),
    signbit: ofFloats(1, signBit),
    isunordered: ofFloats(2, unordered),
    isordered: ofFloats(2, (x, y) => unordered(x, y).not()),
    select(site) {
      const [ifFalse, ifTrue] = site.alike(2);
      return ifFalse.unless(site.typed(2, shapedLike(ifFalse.type, I1)), ifTrue);
    },
  };
}
