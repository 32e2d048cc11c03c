// Function constants, as specialization constants. A value that is given becomes the constant's default.
import type { MetalConstant } from "../../pipeline/metal-function.ts";
import { specializedBits } from "../../pipeline/specialization.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Global, type LlvmValue, type Metadata, Opcode, ValueKind } from "../bitcode/module.ts";
import { I1, type Type, TypeKind } from "../bitcode/types.ts";
import { isNative } from "../lift/values.ts";
import { Num } from "../num.ts";
import { type EntryContext, FirstSpecId } from "./context.ts";
import { asGlobal, asInteger, badMetadata, type Declaration } from "./metadata.ts";

const MAX_INDEX = 65535;
const MAX_EXPRESSION_NODES = 256;

function listed({ lifter }: EntryContext): (readonly Metadata[])[] {
  return (lifter.module.namedMetadata.get("air.function_constants") ?? []).map(({ operands }) => operands);
}

/** Fills the globals that the static initialisers read. */
export function declareFunctionConstants(cx: EntryContext): void {
  const { lifter, record } = cx;
  const byIndex = new Map<number, { value: Num; isDefined: () => number }>();
  for (const [target, type, name, number] of listed(cx)) {
    const global = asGlobal(target);
    const index = asInteger(number);
    if (!global || index === undefined || index > MAX_INDEX || !isNative(global.valueType))
      badMetadata("a function constant lacks its global or its index, or is no scalar or vector");
    let known = byIndex.get(index);
    if (!known) {
      const specIds = Array.from({ length: global.valueType.lanes }, (_, lane) => lane * FirstSpecId.Component + index);
      const text = (operand: Metadata): string => (typeof operand === "string" ? operand : "");
      const constant: MetalConstant = { index, name: text(name), type: text(type), specIds };
      const value = Num.vector(specIds.map((specId) => component(cx, constant, specId, global.valueType.scalar)));
      known = { value, isDefined: definedness(cx, constant) };
      byIndex.set(index, known);
      record.constants.push(constant);
    }
    cx.isDefined.set(global, known.isDefined);
    lifter.store(lifter.global(global), known.value.value);
  }
}

function component(cx: EntryContext, constant: MetalConstant, specId: number, type: Type): Num {
  const { lifter } = cx;
  const given = cx.options.specialization?.[specId];
  if (given === undefined) cx.assume("specialization");
  const kind =
    type.kind === TypeKind.Float ? "float" : /^bool/.test(constant.type) || type.bits === 1 ? "boolean" : "integer";
  const bits = specializedBits(specId, given ?? 0, kind, kind === "boolean" ? 32 : type.bits, (code, message) =>
    lifter.fail(code, message),
  );
  if (kind === "boolean") return cx.num(I1, cx.named(flag(cx, specId, bits !== 0n), constant.name)).resize(type.bits);
  // Metal's signed constants take negative values, which a narrow unsigned constant would not hold.
  const width = type.kind === TypeKind.Int ? Math.max(type.bits, 32) : type.bits;
  const { types } = lifter.editor;
  const typeId = width === type.bits ? lifter.typeId(type) : types.u32;
  const unsigned = BigInt.asUintN(width, bits);
  const words = [Number(unsigned & 0xffffffffn), Number(unsigned >> 32n)].slice(0, Math.ceil(width / 32));
  const id = cx.named(cx.specConstant(specId, Op.SpecConstant, typeId, ...words), constant.name);
  return cx.num(type, width === type.bits ? id : lifter.op(Op.UConvert, type, id));
}

function flag(cx: EntryContext, specId: number, value: boolean): number {
  return cx.specConstant(specId, value ? Op.SpecConstantTrue : Op.SpecConstantFalse, cx.lifter.editor.types.bool);
}

function definedness(cx: EntryContext, constant: MetalConstant): () => number {
  let id = 0;
  return () => {
    constant.definedSpecId = FirstSpecId.IsDefined + constant.index;
    id ||= flag(cx, constant.definedSpecId, cx.options.specialization?.[constant.index] !== undefined);
    return id;
  };
}

/** Whether an optional argument or output exists. */
export function exists(cx: EntryContext, predicate: Global): Num {
  const { lifter } = cx;
  const type = predicate.valueType;
  if (type.kind !== TypeKind.Int || !isNative(type)) badMetadata("the predicate of an optional argument is no boolean");
  return cx.num(type, lifter.load(lifter.global(predicate), type).id).resize(1);
}

/**
 * A slot, a count or a colour's index. It may be a global that a static initialiser computes from function constants,
 * whose values must then be given now: SPIR-V cannot specialize a binding or a location.
 */
export function staticInteger(cx: EntryContext, declaration: Declaration, operand: Metadata): number | undefined {
  const start = asGlobal(operand);
  if (!start) return asInteger(operand);
  const refuse = (cause: string, hint?: string): never =>
    cx.lifter.fail("unsupported/function-constant", `the index of ${declaration.label} ${cause}`, hint);
  let nodes = 0;
  const ofGlobal = (global: Global): number => {
    const index = asInteger(listed(cx).find(([target]) => target === global)?.[3]);
    if (index === undefined) return evaluate(onlyStore(cx, global) ?? global.initializer);
    const given = cx.options.specialization?.[index];
    return given === undefined ? refuse(`depends on function constant ${index}`, "Give that a value.") : Number(given);
  };
  const evaluate = (value: LlvmValue | undefined): number => {
    if (++nodes > MAX_EXPRESSION_NODES) return refuse("takes too many steps to compute");
    if (value?.kind !== ValueKind.Instruction) return asInteger(value) ?? refuse("is never set");
    const [first, second] = value.operands;
    if (value.opcode === Opcode.Load && first.kind === ValueKind.Global) return ofGlobal(first);
    if (value.opcode === Opcode.ZExt || value.opcode === Opcode.SExt) return evaluate(first);
    if (value.opcode === Opcode.Add) return (evaluate(first) + evaluate(second)) >>> 0;
    if (value.opcode === Opcode.Sub) return (evaluate(first) - evaluate(second)) >>> 0;
    if (value.opcode === Opcode.Mul) return Math.imul(evaluate(first), evaluate(second)) >>> 0;
    return refuse("is more than sums and products of function constants");
  };
  return ofGlobal(start) >>> 0;
}

function onlyStore({ lifter }: EntryContext, global: Global): LlvmValue | undefined {
  const stores = lifter.module.functions
    .flatMap(({ blocks }) => blocks.flat())
    .filter(({ opcode, operands }) => opcode === Opcode.Store && operands[0] === global);
  if (stores.length > 1)
    lifter.fail("unsupported/function-constant", `${global.name} is an index, and is set in several places`);
  return stores[0]?.operands[1];
}

/** The slot and the count that follow `air.location_index`. */
export function slotOf(cx: EntryContext, declaration: Declaration, limit: number): { index: number; count: number } {
  const index = staticInteger(cx, declaration, declaration.after("air.location_index"));
  const count = staticInteger(cx, declaration, declaration.after("air.location_index", 2)) ?? 1;
  if (index === undefined || count === 0) badMetadata(`${declaration.label} has no index`);
  if (index + count > limit)
    badMetadata(`${declaration.label} takes index ${index + count - 1}, past the last, ${limit - 1}`);
  return { index, count };
}
