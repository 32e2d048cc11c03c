// Metal's integer functions, and those whose names serve floats too. The suffix `s` or `u` gives the sign.
import { Op } from "../../spirv/enums.generated.ts";
import { I1, TypeKind } from "../bitcode/types.ts";
import type { Num } from "../num.ts";
import type { Family, Intrinsic, Site } from "./site.ts";

type Formula = (signed: boolean, x: Num, y: Num, z: Num) => Num;

function formula(count: number, apply: Formula, kind?: TypeKind): Intrinsic {
  return (site) => {
    const [x, y, z] = site.alike(count, kind);
    return x.width === 1 ? site.wrongSignature() : apply(site.isSigned, x, y, z);
  };
}

const ofIntegers = (count: number, apply: Formula): Intrinsic => formula(count, apply, TypeKind.Int);

export function median(x: Num, y: Num, z: Num, signed = false): Num {
  return x.min(y, signed).max(x.max(y, signed).min(z, signed), signed);
}

export function mulHigh(x: Num, y: Num, signed: boolean): Num {
  const { lifter, type, width } = x;
  if (width < 32) return x.resize(32, signed).mul(y.resize(32, signed)).shr(width).resize(width);
  const pair = lifter.editor.types.type(Op.TypeStruct, lifter.typeId(type), lifter.typeId(type));
  const high = x.make(Op.CompositeExtract, type, lifter.b.op(Op.UMulExtended, pair, x.id, y.id), 1);
  // A negative factor, read as unsigned, adds the other factor to the upper half.
  return signed ? high.sub(x.shr(width - 1, true).and(y)).sub(y.shr(width - 1, true).and(x)) : high;
}

function saturatedMultiplyAdd(signed: boolean, x: Num, y: Num, z: Num): Num {
  const top = x.width - 1;
  const low = x.mul(y).add(z);
  const carried = mulHigh(x, y, signed).add(low.lt(z).resize(x.width));
  if (!signed) return low.unless(carried.ne(0), -1);
  const high = carried.add(z.shr(top, true));
  return low.unless(high.ne(low.shr(top, true)), high.shr(top, true).xor((1n << BigInt(top)) - 1n));
}

/** A field's offset, and its mask before it is shifted there. A shift by the whole width is undefined in SPIR-V. */
function bitField(site: Site, x: Num, first: number): { offset: Num; mask: Num } {
  const [offset, count] = [first, first + 1].map((index) => {
    const amount = site.number(index, TypeKind.Int).resize(x.width);
    if (amount.type.lanes === x.type.lanes) return amount;
    return amount.type.lanes === 1 ? amount.splat(x.type.lanes) : site.wrongSignature();
  });
  const mask = x
    .like(1)
    .shl(count.and(x.width - 1))
    .sub(1)
    .unless(count.gt(x.width - 1), -1);
  return { offset: offset.and(x.width - 1), mask };
}

/** LLVM's counts take a flag that makes zero undefined. Here it is always the width. */
function countZeros(name: string): Intrinsic {
  return (site) => {
    const x = site.number(0, TypeKind.Int);
    return site.lifter.llvm(name, x.type, x.value, site.lifter.zero(I1));
  };
}

export function integers(): Family {
  const saturated = (name: string): Intrinsic =>
    ofIntegers(2, (signed, x, y) => x.llvm(`${signed ? "s" : "u"}${name}.sat`, y));
  return {
    abs: formula(1, (signed, x) => (signed || x.isFloat ? x.abs() : x)),
    min: formula(2, (signed, x, y) => x.min(y, signed)),
    max: formula(2, (signed, x, y) => x.max(y, signed)),
    min3: formula(3, (signed, x, y, z) => x.min(y, signed).min(z, signed)),
    max3: formula(3, (signed, x, y, z) => x.max(y, signed).max(z, signed)),
    median3: formula(3, (signed, x, y, z) => median(x, y, z, signed)),
    clamp: formula(3, (signed, x, low, high) => x.clamp(low, high, signed)),
    abs_diff: ofIntegers(2, (signed, x, y) => x.max(y, signed).sub(x.min(y, signed))),
    add_sat: saturated("add"),
    sub_sat: saturated("sub"),
    hadd: ofIntegers(2, (signed, x, y) => x.and(y).add(x.xor(y).shr(1, signed))),
    rhadd: ofIntegers(2, (signed, x, y) => x.or(y).sub(x.xor(y).shr(1, signed))),
    mul_hi: ofIntegers(2, (signed, x, y) => mulHigh(x, y, signed)),
    mad_hi: ofIntegers(3, (signed, x, y, z) => mulHigh(x, y, signed).add(z)),
    mad_sat: ofIntegers(3, saturatedMultiplyAdd),
    mul24: ofIntegers(2, (_, x, y) => x.mul(y)),
    mad24: ofIntegers(3, (_, x, y, z) => x.mul(y).add(z)),
    rotate: ofIntegers(2, (_, x, count) => x.llvm("fshl", x, count)),
    popcount: ofIntegers(1, (_, x) => x.llvm("ctpop")),
    reverse_bits: ofIntegers(1, (_, x) => x.llvm("bitreverse")),
    clz: countZeros("ctlz"),
    ctz: countZeros("cttz"),
    extract_bits(site) {
      const x = site.number(0, TypeKind.Int);
      const { offset, mask } = bitField(site, x, 1);
      const field = x.shr(offset).and(mask);
      const sign = mask.xor(mask.shr(1));
      return site.isSigned ? field.xor(sign).sub(sign) : field;
    },
    insert_bits(site) {
      const [base, insert] = site.alike(2, TypeKind.Int);
      const { offset, mask } = bitField(site, base, 2);
      return base.xor(base.xor(insert.shl(offset)).and(mask.shl(offset)));
    },
  };
}
