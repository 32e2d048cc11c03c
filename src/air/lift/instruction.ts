/** Each instruction but phis and terminators. */
import { type Instruction, Opcode, Ordering } from "../bitcode/module.ts";
import { I64, sameType, type Type, TypeKind, VOID } from "../bitcode/types.ts";
import { liftAtomic, writeFence } from "./atomics.ts";
import { bitcast } from "./bits.ts";
import { Body } from "./body.ts";
import { byLanes, extractLane, insertLane, insertMember, needsLanes, select, shuffle } from "./composites.ts";
import type { Lifting } from "./context.ts";
import { blockOperation, writeBlockOperation } from "./copies.ts";
import { type Fact, partFact } from "./facts.ts";
import { compareFloats, convert, floatArithmetic } from "./floats.ts";
import { calleeOf } from "./frames.ts";
import { arithmetic, compareIntegers, resize } from "./integers.ts";
import { isHint } from "./llvm-intrinsics.ts";
import { load, store } from "./memory.ts";
import { bitsOfPointer, comparePointers, elementPointer, pointerFromBits, pointerOf, regionStart } from "./pointers.ts";
import { compositeValue, NO_PARTS, RegionKind, type Value } from "./values.ts";

const NOTHING = compositeValue(VOID, NO_PARTS);

export function liftInstruction(cx: Lifting, body: Body, instruction: Instruction): Value {
  const { opcode, type, slot, operands } = instruction;
  const { frame } = body;
  if (opcode === Opcode.Call) return liftCall(cx, body, instruction);
  const values = operands.map((operand) => body.operand(operand));
  const fact = frame.facts[slot];
  if (opcode < Opcode.Alloca) return liftPure(cx, instruction, values, fact);
  if (opcode === Opcode.Alloca) return regionStart(type, frame.regions[slot]);
  if (opcode === Opcode.Fence) {
    writeFence(cx, instruction);
    return NOTHING;
  }
  const stored = opcode === Opcode.Load ? undefined : cx.pointsTo.of(frame, operands[operands.length - 1]);
  if (instruction.ordering !== Ordering.NotAtomic || opcode > Opcode.Store) {
    return liftAtomic(cx, instruction, values, stored, partFact(fact, 0));
  }
  if (opcode === Opcode.Load) return load(cx, values[0], type, instruction, fact);
  store(cx, values[0], values[1], instruction, stored);
  return NOTHING;
}

/** An instruction that touches no memory. `fact` is of its result. */
export function liftPure(
  cx: Lifting,
  instruction: Instruction,
  operands: readonly Value[],
  fact: Fact | undefined,
): Value {
  const { opcode, type, indices } = instruction;
  const [a, b, c] = operands;
  switch (opcode) {
    case Opcode.Select:
      return select(cx, a, b, c);
    case Opcode.Freeze:
      return a;
    case Opcode.ExtractElement:
      return extractLane(cx, a, b);
    case Opcode.InsertElement:
      return insertLane(cx, a, b, c);
    case Opcode.ShuffleVector:
      return shuffle(cx, type, a, b, c);
    case Opcode.ExtractValue:
      return indices.reduce((whole, index) => whole.parts[index], a);
    case Opcode.InsertValue:
      return insertMember(a, indices, b);
    case Opcode.GetElementPtr:
      return elementPointer(cx, instruction, operands);
  }
  if (opcode === Opcode.BitCast && type.scalar.kind !== TypeKind.Pointer) return bitcast(cx, a, type);
  if (!needsLanes(type) && !needsLanes(a.type)) return liftLanes(cx, instruction, type, fact, a, b);
  return byLanes(cx, type, operands, (x, y) => liftLanes(cx, instruction, type.element, fact, x, y));
}

/** An operation in which each lane stands alone. */
function liftLanes(
  cx: Lifting,
  { opcode, variant }: Instruction,
  type: Type,
  fact: Fact | undefined,
  a: Value,
  b: Value,
): Value {
  if (opcode <= Opcode.SExt) return resize(cx, a, type, opcode === Opcode.SExt);
  if (opcode <= Opcode.FPExt) return convert(cx, opcode, a, type);
  if (opcode === Opcode.PtrToInt) return resize(cx, bitsOfPointer(cx, pointerOf(cx, a)), type, false);
  if (opcode === Opcode.IntToPtr) return pointerFromBits(cx, type, fact, resize(cx, a, I64, false));
  if (opcode <= Opcode.AddrSpaceCast) return { ...a, type };
  if (opcode <= Opcode.Xor) return arithmetic(cx, opcode, a, b);
  if (opcode <= Opcode.FNeg) return floatArithmetic(cx, opcode, a, b);
  if (opcode === Opcode.FCmp) return compareFloats(cx, variant, a, b);
  return a.pointer ? comparePointers(cx, variant, a, b) : compareIntegers(cx, variant, a, b);
}

function liftCall(cx: Lifting, body: Body, call: Instruction): Value {
  const { type, slot, fastMath } = call;
  const { name, blocks } = calleeOf(cx, call);
  if (blocks.length === 0 && isHint(name) && type.kind === TypeKind.Void) return NOTHING;
  const args = call.operands.slice(0, -1).map((operand) => body.operand(operand));
  if (blocks.length > 0) return new Body(cx, body.frame.callees[slot]).write(args);
  const operation = blockOperation(cx, name, call);
  let result: Value | undefined;
  if (operation) writeBlockOperation(cx, operation, args);
  else if (/^llvm\.(ubsan)?trap$/.test(name)) body.stop();
  else if (name.startsWith("llvm.")) result = cx.llvm(name.slice("llvm.".length), type, ...args.slice(0, 8));
  else result = cx.intrinsics(cx, { name, args, type, fastMath });
  if (type.kind === TypeKind.Void) return NOTHING;
  if (!result || !sameType(result.type, type)) cx.invalid(`${name} is declared with the wrong type of result`);
  // The analysis gave the call a handle of its own, whose meaning is known only now.
  const expected = body.frame.regions[slot];
  const actual = result.pointer?.regions[0];
  if (!expected || actual?.kind !== RegionKind.Handle) return result;
  expected.meaning = actual.meaning;
  return regionStart(type, expected);
}
