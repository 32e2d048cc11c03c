import { FastMath } from "../bitcode/module.ts";
import { I1, sameType, type Type, TypeKind, typeName, VOID } from "../bitcode/types.ts";
import type { EntryContext } from "../entry/context.ts";
import type { Call, Lifter } from "../lift/lifter.ts";
import { isNative, type Value } from "../lift/values.ts";
import type { Num } from "../num.ts";

export type Result = Num | Value | undefined;
export type Intrinsic = (site: Site) => Result;
/** By name, without `air.`, `fast_` and the suffixes. */
export type Family = Record<string, Intrinsic>;

/** A call of an `air.*` function. Its operands are checked as they are asked for. */
export class Site {
  readonly lifter: Lifter;
  readonly type: Type;
  readonly isFast: boolean;
  readonly base: string;
  /** The parts of the name after the first, such as `s` and `v4i32`. */
  readonly suffixes: readonly string[];

  /** @param name Without its `air.`. */
  constructor(
    readonly cx: EntryContext,
    readonly call: Call,
    name: string,
  ) {
    this.lifter = cx.lifter;
    this.type = call.type;
    this.isFast = name.startsWith("fast_");
    [this.base, ...this.suffixes] = name.slice(this.isFast ? 5 : 0).split(".");
  }

  get isSigned(): boolean {
    return this.suffixes.includes("s");
  }

  get mayApproximate(): boolean {
    return (this.call.fastMath & FastMath.Approximate) !== 0;
  }

  unsupported(cause: string): never {
    return this.lifter.fail("unsupported/intrinsic", `${this.call.name} ${cause}`);
  }

  unknown(): never {
    return this.lifter.fail(
      "air/unknown-intrinsic",
      `${this.call.name} is not defined, and is no intrinsic that we know`,
    );
  }

  wrongSignature(): never {
    const { name, type, args } = this.call;
    const signature = `${typeName(type)} (${args.map((arg) => typeName(arg.type)).join(", ")})`;
    return this.lifter.fail(
      "air/signature",
      `${name} is declared as ${signature}, which is no form of it that we know`,
    );
  }

  onlyIn(stage: string): void {
    if (this.cx.record.stage !== stage) this.unsupported(`needs a ${stage === "compute" ? "kernel" : stage} function`);
  }

  /** Any scalar or short vector; with `kind`, only of that kind. */
  number(index: number, kind?: TypeKind, lanes?: number): Num {
    const arg = this.call.args[index];
    if (!arg || !isNative(arg.type)) this.wrongSignature();
    const { scalar } = arg.type;
    if (scalar.kind !== (kind ?? scalar.kind) || arg.type.lanes !== (lanes ?? arg.type.lanes)) this.wrongSignature();
    return this.cx.num(arg.type, arg.id);
  }

  typed(index: number, type: Type): Num {
    const number = this.number(index);
    return sameType(number.type, type) ? number : this.wrongSignature();
  }

  /** An integer of any width, as 32 bits. */
  word(index: number, lanes = 1, signed = false): Num {
    return this.number(index, TypeKind.Int, lanes).resize(32, signed);
  }

  flag(index: number): Num {
    return this.typed(index, I1);
  }

  /** The first `count` operands, which have one type. */
  alike(count: number, kind?: TypeKind): Num[] {
    const { type } = this.number(0, kind);
    return Array.from({ length: count }, (_, index) => this.typed(index, type));
  }

  pointer(index: number): Value {
    const arg = this.call.args[index];
    return arg?.type.kind === TypeKind.Pointer ? arg : this.wrongSignature();
  }

  /** Undefined where the operand is absent or is known only at run time. */
  constant(index: number): number | undefined {
    const bits = this.call.args[index]?.constant;
    return bits === undefined ? undefined : Number(bits);
  }

  /** The result's type, which must be a scalar or a short vector. */
  numberType(kind?: TypeKind): Type {
    return isNative(this.type) && this.type.scalar.kind === (kind ?? this.type.scalar.kind)
      ? this.type
      : this.wrongSignature();
  }

  /** Checks what an intrinsic gave against the declared result. */
  checked(result: Result): Value | undefined {
    if (!sameType(result?.type ?? VOID, this.type)) this.wrongSignature();
    return result && "lifter" in result ? result.value : result;
  }
}
