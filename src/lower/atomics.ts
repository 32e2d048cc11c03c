import { NONE, type Value } from "../ir/code.ts";
import { Access, AtomicOp, Barrier, ImageAction, ImageFlag, LaneOp, Space, spaceOf, Type } from "../lane/ops.ts";
import { MemorySemantics, Op, Scope } from "../spirv/enums.generated.ts";
import { ACQUIRES, RELEASES } from "../spirv/opcodes.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { emitImage, imageDescriptor, TEXEL } from "./image-operand.ts";
import { texelWords } from "./images.ts";
import { integerLike, integerOp } from "./integers.ts";
import { noteWrite } from "./memory.ts";
import { bitsAt, defineBits, split } from "./numbers.ts";
import { baseOf, type Pointer, pointerOf, Target } from "./pointer.ts";
import { sameShape } from "./types.ts";

const INTEGER_ATOMICS = new Map<Op, AtomicOp>([
  [Op.AtomicExchange, AtomicOp.Exchange],
  [Op.AtomicIAdd, AtomicOp.Add],
  [Op.AtomicISub, AtomicOp.Sub],
  [Op.AtomicSMin, AtomicOp.SMin],
  [Op.AtomicUMin, AtomicOp.UMin],
  [Op.AtomicSMax, AtomicOp.SMax],
  [Op.AtomicUMax, AtomicOp.UMax],
  [Op.AtomicAnd, AtomicOp.And],
  [Op.AtomicOr, AtomicOp.Or],
  [Op.AtomicXor, AtomicOp.Xor],
]);

/** From `AtomicOp.Add` on. */
const COMBINATIONS = [
  LaneOp.IAdd,
  LaneOp.ISub,
  LaneOp.SMin,
  LaneOp.UMin,
  LaneOp.SMax,
  LaneOp.UMax,
  LaneOp.And,
  LaneOp.Or,
  LaneOp.Xor,
];

export function lowerAtomic(cx: Lowering, opcode: Op): void {
  const first = opcode === Op.AtomicStore ? 1 : 3;
  const pointer = pointerOf(cx, cx.pointerAt(first));
  const { type } = pointer;
  const isPrivate = pointer.target === Target.Memory && spaceOf(pointer.access) >= Space.Scratch;
  if (isPrivate || (pointer.target !== Target.Memory && pointer.target !== Target.Texel)) {
    cx.invalid("an atomic needs a storage buffer, an image, shared memory or a device address");
  }
  if ((type.kind !== Kind.Int && type.kind !== Kind.Float) || type.width < 32) {
    cx.lacksHardware("atomics on anything but 32- and 64-bit scalars");
  }
  if (pointer.target === Target.Memory && pointer.constant % type.packedBytes !== 0) {
    cx.fail("invalid/layout", "the atomic is misaligned");
  }
  if (opcode !== Op.AtomicStore && !sameShape(type, cx.resultType)) cx.wrongResultType();
  const semantics = cx.constantAt(first + 2);
  const own =
    pointer.target === Target.Memory && spaceOf(pointer.access) === Space.Shared ? Barrier.Shared : Barrier.Device;
  if (semantics & RELEASES) emitBarrier(cx, memoriesOf(semantics) | own);
  const result = perform(cx, opcode, pointer);
  if (semantics & ACQUIRES) emitBarrier(cx, memoriesOf(semantics) | own);
  if (result !== NONE) defineBits(cx, [result]);
}

function perform(cx: Lowering, opcode: Op, pointer: Pointer): Value {
  const { b } = cx;
  const valueAt = (index: number): Value => bitsAt(cx, index, pointer.type)[0];
  switch (opcode) {
    case Op.AtomicLoad:
      return read(cx, pointer);
    case Op.AtomicStore:
      write(cx, pointer, valueAt(4));
      return NONE;
    case Op.AtomicCompareExchange:
    case Op.AtomicCompareExchangeWeak:
      return modify(cx, pointer, AtomicOp.CompareExchange, valueAt(7), valueAt(8));
    case Op.AtomicIIncrement:
    case Op.AtomicIDecrement: {
      const one = pointer.type.width === 64 ? b.wideConstant(1n) : b.constant(1);
      return modify(cx, pointer, AtomicOp.Add, integerLike(b, one, opcode === Op.AtomicIIncrement ? 1 : -1));
    }
    case Op.AtomicFAddEXT:
      return modifyFloat(cx, pointer, LaneOp.FAdd, valueAt(6));
    case Op.AtomicFMinEXT:
    case Op.AtomicFMaxEXT:
      return modifyFloat(cx, pointer, opcode === Op.AtomicFMinEXT ? LaneOp.FMin : LaneOp.FMax, valueAt(6));
    default:
      return modify(cx, pointer, INTEGER_ATOMICS.get(opcode) ?? cx.unsupportedInstruction(), valueAt(6));
  }
}

function texelAccess(
  cx: Lowering,
  pointer: Pointer,
  action: ImageAction,
  type: Type,
  op: number,
  data: Value[],
): Value {
  const flags = pointer.access | action | ImageFlag.Coherent;
  const descriptor = imageDescriptor(cx, { handle: pointer.base, flags });
  return emitImage(cx, flags, type, op, [descriptor, NONE, pointer.offset, data[0] ?? NONE, data[1] ?? NONE]);
}

function read(cx: Lowering, pointer: Pointer): Value {
  const { b } = cx;
  const words = pointer.type.parts;
  if (pointer.target === Target.Memory) {
    return b.load(pointer.access | Access.Coherent, baseOf(cx, pointer), pointer.offset, pointer.constant, words);
  }
  const texel = texelAccess(cx, pointer, ImageAction.Read, TEXEL, 0, []);
  return words === 1 ? b.extract(texel, 0) : b.pair(b.extract(texel, 0), b.extract(texel, 1));
}

function write(cx: Lowering, pointer: Pointer, value: Value): void {
  const { b } = cx;
  if (pointer.target === Target.Texel) {
    texelAccess(cx, pointer, ImageAction.Write, Type.Void, 0, [texelWords(cx, split(b, value))]);
  } else {
    noteWrite(cx, pointer);
    b.store(pointer.access | Access.Coherent, baseOf(cx, pointer), pointer.offset, pointer.constant, value);
  }
}

function modify(cx: Lowering, pointer: Pointer, op: AtomicOp, value: Value, comparand = NONE): Value {
  const { b } = cx;
  if (b.isWide(value) && !b.can.wideAtomics && op !== AtomicOp.CompareExchange) {
    return retry(cx, pointer, (old) =>
      op === AtomicOp.Exchange ? value : integerOp(b, COMBINATIONS[op - AtomicOp.Add], old, value),
    );
  }
  if (pointer.target === Target.Texel) {
    return texelAccess(cx, pointer, ImageAction.Atomic, cx.b.code.type(value), op, [value, comparand]);
  }
  noteWrite(cx, pointer);
  return cx.b.atomic(op, pointer.access, pointer.constant, [baseOf(cx, pointer), pointer.offset, value, comparand]);
}

function modifyFloat(cx: Lowering, pointer: Pointer, op: LaneOp, value: Value): Value {
  return retry(cx, pointer, (old) => cx.b.binary(op, old, value));
}

/** Retries a compare-exchange until no other invocation came between. A helper's atomics do nothing, so it leaves. */
function retry(cx: Lowering, pointer: Pointer, change: (old: Value) => Value): Value {
  const { b } = cx;
  const words = cx.flow.repeat(split(b, read(cx, pointer)), (carried) => {
    const expected = b.vec(carried);
    const found = modify(cx, pointer, AtomicOp.CompareExchange, change(expected), expected);
    const isHelper = cx.shader.stage === "fragment" ? b.row(LaneOp.IsHelper, Type.Bool) : b.bool(false);
    return { done: b.binary(LaneOp.Or, b.binary(LaneOp.IEq, found, expected), isHelper), next: split(b, found) };
  });
  return b.vec(words);
}

function memoriesOf(semantics: MemorySemantics): number {
  const device = MemorySemantics.UniformMemory | MemorySemantics.ImageMemory | MemorySemantics.CrossWorkgroupMemory;
  return (semantics & MemorySemantics.WorkgroupMemory ? Barrier.Shared : 0) | (semantics & device ? Barrier.Device : 0);
}

function emitBarrier(cx: Lowering, kinds: number): void {
  if (kinds === 0) return;
  cx.b.row(LaneOp.Barrier, Type.Void, kinds);
  cx.b.forgetLoads();
}

/** OpControlBarrier and OpMemoryBarrier. */
export function lowerBarrier(cx: Lowering, opcode: Op): void {
  if (opcode === Op.MemoryBarrier) {
    emitBarrier(cx, memoriesOf(cx.constantAt(2)));
    return;
  }
  const scope = cx.constantAt(1);
  if (scope !== Scope.Subgroup && (scope !== Scope.Workgroup || cx.shader.stage !== "compute")) {
    cx.invalid("a barrier can wait only for its subgroup, or for the workgroup of a compute shader");
  }
  // Old front ends leave out the semantics, and mean shared memory.
  emitBarrier(cx, memoriesOf(cx.constantAt(3)) | (scope === Scope.Workgroup ? Barrier.Execution | Barrier.Shared : 0));
}
