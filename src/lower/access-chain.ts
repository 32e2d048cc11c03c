import { NONE, type Value } from "../ir/code.ts";
import { LaneOp, Space, spaceOf, Type } from "../lane/ops.ts";
import { significantBits, zeroLowBits } from "../lane/range.ts";
import { HEADER_WORDS } from "../spirv/binary.ts";
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { type Lowering, NO_PARTS, type Operand } from "./context.ts";
import { divideSigned, integerOp } from "./integers.ts";
import { defineBits, defineBools, defineWords, numberAt, numberResult, signedOf, widen } from "./numbers.ts";
import {
  baseOf,
  enterElement,
  enterMember,
  offsetOf,
  type Pointer,
  partsOf,
  pointerOf,
  strideOf,
  Target,
} from "./pointer.ts";

/** The fixed offset from a device address stays below this, so that it always fits an instruction's 32 bits. */
const MAX_FIXED_OFFSET = 2 ** 30;

export function lowerAccessChain(cx: Lowering, hasElement: boolean): void {
  const base = cx.pointerAt(3);
  const pointer = pointerOf(cx, base).copy();
  if (hasElement) stepOverElements(cx, pointer, base);
  for (let word = hasElement ? 5 : 4; cx.hasWord(word); word++) {
    const { kind } = pointer.type;
    if (kind < Kind.Vector || kind > Kind.Struct) cx.invalid("the chain has more indices than the type has levels");
    if (kind === Kind.Struct) stepIntoMember(cx, pointer, cx.constantAt(word));
    else stepIntoElement(cx, pointer, indexAt(cx, word));
  }
  if (cx.resultType.kind !== Kind.Pointer) cx.wrongResultType();
  cx.bind(cx.resultId, cx.resultType, NO_PARTS, pointer);
}

/** A Word or a Pair. Indices are signed. */
function indexAt(cx: Lowering, word: number): Value {
  return signedOf(cx.b, numberAt(cx, word, Kind.Int, 1))[0];
}

function stepOverElements(cx: Lowering, pointer: Pointer, base: Operand): void {
  const element = indexAt(cx, 4);
  if (cx.b.wideBits(element) === 0n) return;
  if (pointer.target === Target.Memory && !isWholeBlock(pointer, base)) {
    advance(cx, pointer, element, pointerStride(cx, base, pointer), true);
  } else if (pointer.resource >= 0 && pointer.type.kind === Kind.Struct) {
    pointer.element = cx.b.binary(LaneOp.IAdd, pointer.element, cx.b.extract(element, 0));
  } else {
    cx.fail("unsupported/pointer", "pointer arithmetic needs a storage buffer, shared memory or a device address");
  }
}

/** A pointer to a block has no stride: its neighbours are the other descriptors of its array. */
function isWholeBlock(pointer: Pointer, operand: Operand): boolean {
  return pointer.resource >= 0 && pointer.type.kind === Kind.Struct && operand.type.stride < 0;
}

function pointerStride(cx: Lowering, operand: Operand, pointer: Pointer): number {
  if (!pointer.explicit) return pointer.type.packedBytes;
  if (operand.type.stride < 0) cx.fail("invalid/layout", `${cx.name(operand.type.id)} has no ArrayStride`);
  return operand.type.stride;
}

function stepIntoMember(cx: Lowering, pointer: Pointer, index: number): void {
  const member = pointer.type.members[index];
  if (!member) cx.invalid(`${cx.name(pointer.type.id)} has no member ${index}`);
  if (pointer.target === Target.Memory) {
    enterMember(cx, pointer, index);
  } else {
    pointer.constant += member.firstPart;
    pointer.type = member.type;
  }
}

function stepIntoElement(cx: Lowering, pointer: Pointer, wideIndex: Value): void {
  const { b } = cx;
  const { element, length } = pointer.type;
  if (pointer.target === Target.Memory) {
    advance(cx, pointer, wideIndex, strideOf(cx, pointer), false);
    enterElement(pointer);
    return;
  }
  const index = b.extract(wideIndex, 0);
  if (pointer.target === Target.Descriptors) {
    pointer.element = b.binary(LaneOp.IAdd, b.withConstant(LaneOp.IMul, pointer.element, length), index);
    if (element.kind === Kind.Struct) pointer.target = Target.Memory;
  } else if (b.isConstant(index)) {
    // A constant past the end may sit in code that never runs, so it is no error.
    pointer.constant += Math.min(b.code.immediate(index) >>> 0, length - 1) * element.parts;
  } else if (length > 1) {
    pointer.dynamic = { index, stride: element.parts, length, outer: pointer.dynamic };
  }
  pointer.type = element;
}

function advance(cx: Lowering, pointer: Pointer, index: Value, stride: number, mayBeNegative: boolean): void {
  const { b } = cx;
  const word = b.extract(index, 0);
  const isGlobal = spaceOf(pointer.access) === Space.Global;
  const fixed = b.isConstant(word) && !(isGlobal && b.isWide(index)) ? b.code.immediate(word) * stride : -1;
  if (fixed >= 0 && pointer.constant + fixed < MAX_FIXED_OFFSET) {
    pointer.constant += fixed;
  } else if (isSmallSum(cx, index, !isGlobal && b.can.wrapsOffsets)) {
    const staysNegative = mayBeNegative && !b.can.wrapsOffsets && significantBits(b.code, index) === 32;
    advance(cx, pointer, b.code.operand(index, 0), stride, staysNegative);
    advance(cx, pointer, b.code.operand(index, 1), stride, false);
  } else if (isGlobal) {
    pointer.base = b.binary(LaneOp.IAdd, pointer.base, scaleAddress(cx, index, stride));
  } else {
    // Hardware may check the run-time offset alone, so one that can be negative takes the fixed part along.
    const step = b.withConstant(LaneOp.IMul, word, stride);
    const from = mayBeNegative ? offsetOf(cx, pointer) : pointer.offset;
    pointer.offset = from === NONE ? step : b.binary(LaneOp.IAdd, from, step);
    if (mayBeNegative) pointer.constant = 0;
  }
}

/** A constant can leave the index for the instruction's own offset only if the rest is not negative, or offsets wrap. */
function isSmallSum({ b }: Lowering, index: Value, wraps: boolean): boolean {
  const { code } = b;
  if (code.opcode(index) !== LaneOp.IAdd || b.isWide(index) || !b.isConstant(code.operand(index, 1))) return false;
  // A constant that only fills clear low bits carries nothing, so the rest is negative only where the sum is.
  const fillsClearBits =
    significantBits(code, code.operand(index, 1)) <= Math.min(16, zeroLowBits(code, code.operand(index, 0)));
  return wraps || fillsClearBits || significantBits(code, index) < 32;
}

function scaleAddress({ b }: Lowering, index: Value, stride: number): Value {
  const bits = b.isWide(index) ? 64 : significantBits(b.code, index);
  if (bits < 32 && 2 ** bits * stride <= 2 ** 32) return widen(b, b.withConstant(LaneOp.IMul, index, stride), false);
  if (bits <= 32 && stride < 2 ** 31 && (stride & (stride - 1)) !== 0) {
    return b.pair(b.withConstant(LaneOp.IMul, index, stride), b.withConstant(LaneOp.SMulHigh, index, stride));
  }
  const wide = bits === 64 ? index : widen(b, index, bits === 32);
  return integerOp(b, LaneOp.IMul, wide, widen(b, b.constant(stride), false));
}

export function lowerArrayLength(cx: Lowering): void {
  const { b } = cx;
  const pointer = pointerOf(cx, cx.pointerAt(3)).copy();
  if (pointer.target !== Target.Memory || spaceOf(pointer.access) !== Space.Buffer) cx.wrongType(cx.word(3));
  stepIntoMember(cx, pointer, cx.word(4));
  if (pointer.type.kind !== Kind.RuntimeArray) cx.invalid("the member is not a runtime array");
  const start = offsetOf(cx, pointer);
  const size = b.pure(LaneOp.BufferSize, Type.Word, 0, 0, baseOf(cx, pointer));
  const bytes = b.holds(start, 0) ? size : b.binary(LaneOp.ISub, b.binary(LaneOp.UMax, size, start), start);
  defineWords(cx, [b.withConstant(LaneOp.UDiv, bytes, strideOf(cx, pointer))]);
}

/** OpPtrDiff needs no stride on its pointers' type. They then point into an array, whose stride the module may settle. */
function elementStride({ module, declarations }: Lowering, { type }: Operand): number | undefined {
  if (type.stride >= 0 || type.storage === StorageClass.Workgroup) return undefined;
  const { words } = module;
  const strides = new Set<number | undefined>();
  for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
    const isArray = (words[at] & 0xffff) === Op.TypeArray || (words[at] & 0xffff) === Op.TypeRuntimeArray;
    if (isArray && words[at + 2] === type.pointeeId)
      strides.add(declarations.parameter(words[at + 1], Decoration.ArrayStride));
  }
  strides.delete(undefined);
  return strides.size === 1 ? [...strides][0] : undefined;
}

/** OpPtrEqual, OpPtrNotEqual and OpPtrDiff. */
export function lowerPointerComparison(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const first = cx.pointerAt(3);
  const xs = partsOf(cx, first);
  const ys = partsOf(cx, cx.shaped(cx.word(4), first.type));
  if (opcode !== Op.PtrDiff) {
    const equal = xs.map((x, i) => b.binary(LaneOp.IEq, x, ys[i])).reduce((p, q) => b.binary(LaneOp.And, p, q));
    defineBools(cx, [opcode === Op.PtrEqual ? equal : b.not(equal)]);
    return;
  }
  const stride = b.constant(elementStride(cx, first) ?? pointerStride(cx, first, pointerOf(cx, first)));
  if (first.type.storage !== StorageClass.PhysicalStorageBuffer) {
    const bytes = b.binary(LaneOp.ISub, xs[xs.length - 1], ys[ys.length - 1]);
    defineWords(cx, [divideSigned(cx, bytes, stride, false)], true);
    return;
  }
  const count = divideSigned(cx, b.binary(LaneOp.ISub, b.vec(xs), b.vec(ys)), widen(b, stride, false), false);
  defineBits(cx, [numberResult(cx, Kind.Int).width === 64 ? count : b.extract(count, 0)]);
}
