/** The `llvm.*` functions that compute a value. */

import { Opcode } from "../bitcode/module.ts";
import { I1, I64, sameType, shapedLike, structType, type Type, TypeKind } from "../bitcode/types.ts";
import { byLanes, laneOf, needsLanes } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { factOf, moved } from "./facts.ts";
import { classify, floatIntrinsic, saturatingConversion, scaled } from "./float-intrinsics.ts";
import { convert, floatArithmetic } from "./floats.ts";
import { integerIntrinsic, threeWay, withOverflow } from "./integer-intrinsics.ts";
import { arithmetic } from "./integers.ts";
import { bitsOfPointer, pointerFromBits, pointerOf } from "./pointers.ts";
import { compositeValue, type Value } from "./values.ts";

const REDUCING: Readonly<Record<string, Opcode | string>> = {
  add: Opcode.Add,
  mul: Opcode.Mul,
  and: Opcode.And,
  or: Opcode.Or,
  xor: Opcode.Xor,
  fadd: Opcode.FAdd,
  fmul: Opcode.FMul,
  smax: "smax",
  smin: "smin",
  umax: "umax",
  umin: "umin",
  fmax: "maxnum",
  fmin: "minnum",
  fmaximum: "maximum",
  fminimum: "minimum",
};

/** Whether a call of it only informs an optimizer or a debugger. */
export function isHint(name: string): boolean {
  return /^llvm\.(dbg|lifetime|assume|invariant|experimental\.noalias|donothing|sideeffect|prefetch|fake\.use|var\.annotation)\b/.test(
    name,
  );
}

/** `fullName` comes without `llvm.`, and may end in the types of an overload. */
export function callLlvm(cx: Lifting, fullName: string, type: Type, args: readonly Value[]): Value {
  const name = fullName.replace(/\.((nx)?v\d|[ifp]\d|bf16).*/, "");
  const [a, b] = args;
  const need = (holds: boolean): void => {
    if (!holds) cx.invalid(`llvm.${fullName} is called with the wrong types`);
  };
  const holds = (value: { type: Type } | undefined, kind: TypeKind): boolean =>
    value?.type.scalar.kind === kind &&
    (value.type.kind === TypeKind.Vector) === (type.kind === TypeKind.Vector) &&
    value.type.lanes === type.lanes;
  const lanewise = (operands: readonly Value[], make: (...lanes: Value[]) => Value): Value =>
    operands.some((operand) => needsLanes(operand.type)) || needsLanes(type)
      ? byLanes(cx, type, operands, make)
      : make(...operands);
  const { Int, Float } = TypeKind;

  const isFloat = type.scalar.kind === Float;
  const uniform = isFloat ? floatIntrinsic(name) : integerIntrinsic(name);
  if (uniform) {
    const operands = args.slice(0, uniform.length - 1);
    need(holds({ type }, isFloat ? Float : Int) && operands.length === uniform.length - 1);
    need(operands.every((operand) => sameType(operand.type, type)));
    return lanewise(operands, (...lanes) => uniform(cx, ...lanes));
  }
  if (/^[su](add|sub|mul)\.with\.overflow$/.test(name)) {
    need(a?.type.scalar.kind === Int && b !== undefined && sameType(a.type, b.type) && type.members.length === 2);
    need(sameType(type.members[0], a.type) && sameType(type.members[1], shapedLike(a.type, I1)));
    return compositeValue(type, withOverflow(cx, name, a, b));
  }
  const reducer = /^(experimental\.)?vector\.reduce\.(\w+)$/.exec(name)?.[2];
  if (reducer !== undefined && Object.hasOwn(REDUCING, reducer)) {
    const vector = args.at(-1);
    need(
      vector?.type.kind === TypeKind.Vector &&
        args.every((arg) => sameType(arg === vector ? arg.type.element : arg.type, type)),
    );
    need(type.kind === (reducer[0] === "f" ? Float : Int));
    return reduce(cx, REDUCING[reducer], args);
  }
  switch (name) {
    case "expect":
    case "expect.with.probability":
    case "ssa.copy":
    case "annotation":
    case "ptr.annotation":
    case "launder.invariant.group":
    case "strip.invariant.group":
    case "arithmetic.fence":
      return a ?? cx.invalid("it has no operand");
    case "invariant.start":
    case "is.constant":
      return cx.zero(type);
    case "objectsize":
      need(type.kind === Int);
      return integer(cx, type, b?.constant ? 0n : -1n);
    case "ptrmask": {
      need(type.kind === TypeKind.Pointer && a?.pointer !== undefined && b !== undefined && sameType(b.type, I64));
      const bits = arithmetic(cx, Opcode.And, bitsOfPointer(cx, pointerOf(cx, a)), b);
      return pointerFromBits(cx, type, moved(factOf(a), undefined), bits);
    }
    case "lround":
    case "llround":
    case "lrint":
    case "llrint": {
      need(holds({ type }, Int) && holds(a, Float));
      const whole = cx.llvm(name.endsWith("round") ? "round" : "rint", a.type, a);
      return lanewise([whole], (x) => convert(cx, Opcode.FPToSI, x, shapedLike(x.type, type.scalar)));
    }
    case "sincos":
      need(a !== undefined && sameType(type, structType([a.type, a.type])));
      return compositeValue(type, [cx.llvm("sin", a.type, a), cx.llvm("cos", a.type, a)]);
    case "scmp":
    case "ucmp":
      need(holds({ type }, Int) && holds(a, Int) && b !== undefined && sameType(a.type, b.type));
      return threeWay(cx, name === "scmp", type, a, b);
    case "fptosi.sat":
    case "fptoui.sat":
      need(holds({ type }, Int) && holds(a, Float));
      return lanewise([a], (x) => saturatingConversion(cx, name === "fptosi.sat", x, shapedLike(x.type, type.scalar)));
    case "is.fpclass":
      need(sameType(type.scalar, I1) && holds(a, Float) && b?.constant !== undefined);
      return classify(cx, a, Number(BigInt.asUintN(10, b.constant as bigint)));
    case "ldexp":
    case "powi":
      need(holds(a, Float) && sameType(a.type, type) && (holds(b, Int) || b?.type.kind === Int));
      return byLanes(cx, type, [a, b], (x, n) => scaled(cx, name, x, n));
    default:
      return cx.fail("air/unknown-intrinsic", `the intrinsic llvm.${fullName} is not supported`);
  }
}

/** In order, after the starting value if there is one. */
function reduce(cx: Lifting, operation: Opcode | string, args: readonly Value[]): Value {
  const vector = args[args.length - 1];
  const lanes = Array.from({ length: vector.type.length }, (_, i) => laneOf(cx, vector, i));
  return [...args.slice(0, -1), ...lanes].reduce((all, lane) => {
    if (typeof operation === "string") return cx.llvm(operation, lane.type, all, lane);
    return (operation >= Opcode.FAdd ? floatArithmetic : arithmetic)(cx, operation, all, lane);
  });
}
