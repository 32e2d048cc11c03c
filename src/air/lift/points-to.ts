/**
 * Finds the regions that each pointer may point into, and the widths in which each region is accessed.
 *
 * Each call has a frame of its own, as it will be inlined. Order within a function is ignored, and all frames are
 * walked until nothing changes. Pointers are followed through integers, and through memory by their offset.
 */
import {
  ConstantForm,
  type Instruction,
  type LlvmFunction,
  type LlvmValue,
  Opcode,
  ValueKind,
} from "../bitcode/module.ts";
import { AddressSpace, type Type, TypeKind } from "../bitcode/types.ts";
import type { Lifting } from "./context.ts";
import { blockOperation, fixedNumber } from "./copies.ts";
import { type Fact, isAggregate, isTagged, join, moved, ofParts, partFact, pointsInto, union } from "./facts.ts";
import { calleeOf, Frame } from "./frames.ts";
import { noteAccess } from "./memory.ts";
import { elementSteps } from "./pointers.ts";
import { NO_REGIONS, type Region, RegionKind, type Regions } from "./values.ts";

const MAX_CONSTANT_DEPTH = 200;
const OFFSET_LIMIT = 2n ** 32n;

export class PointsTo {
  /** Those whose pointers have been turned into integers, or read in pieces. */
  private exposed = NO_REGIONS;
  private readonly constants = new Map<LlvmValue, Fact | undefined>();
  private constantDepth = 0;
  private changes = 0;

  constructor(private readonly cx: Lifting) {}

  analyse(frame: Frame, args: readonly (Fact | undefined)[]): void {
    const { contents } = this.cx;
    for (let before = -1; before !== this.changes + contents.changes; ) {
      before = this.changes + contents.changes;
      this.walk(frame, args);
    }
  }

  of(frame: Frame | undefined, value: LlvmValue): Fact | undefined {
    if (value.kind === ValueKind.Instruction || value.kind === ValueKind.Argument) return frame?.facts[value.slot];
    if (value.kind === ValueKind.Global) return pointsInto(this.cx.regions.ofGlobal(value).alone, 0);
    if (value.kind === ValueKind.Function) return undefined;
    if (value.form === ConstantForm.Zero) return this.ofZero(value.type);
    if (value.form !== ConstantForm.Aggregate && value.form !== ConstantForm.Expression) return undefined;
    if (!this.constants.has(value)) {
      if (++this.constantDepth > MAX_CONSTANT_DEPTH) {
        this.cx.fail("limit/nesting", `constants nest more than ${MAX_CONSTANT_DEPTH} deep`);
      }
      this.cx.checkConstant(value);
      const parts = value.elements.map((element) => this.of(undefined, element));
      const whole = value.type.kind === TypeKind.Vector ? parts.reduce(join, undefined) : ofParts(parts);
      for (const operand of value.expression?.operands ?? []) this.of(undefined, operand);
      this.constants.set(value, value.expression ? this.ofResult(undefined, value.expression) : whole);
      this.constantDepth--;
    }
    return this.constants.get(value);
  }

  /** Of an instruction that touches no memory. */
  ofResult(frame: Frame | undefined, instruction: Instruction): Fact | undefined {
    const { opcode, type, operands } = instruction;
    if (type.scalar.kind === TypeKind.Float || opcode === Opcode.ICmp || opcode === Opcode.FCmp) return undefined;
    const first = operands.length > 0 ? this.of(frame, operands[0]) : undefined;
    switch (opcode) {
      case Opcode.GetElementPtr:
        return moved(first, fixedOffset(instruction));
      case Opcode.PtrToInt:
        this.expose(first);
        return type.scalar.bits >= 64 ? first : undefined;
      case Opcode.IntToPtr:
        return isTagged(first) ? first : join(first, pointsInto(this.anyRegions(type.scalar.addressSpace)));
      case Opcode.ExtractValue:
        return instruction.indices.reduce(partFact, first);
      case Opcode.InsertValue:
        return withPart(type, first, instruction.indices, this.of(frame, operands[1]));
      case Opcode.ExtractElement:
        return first;
      case Opcode.InsertElement:
      case Opcode.ShuffleVector:
        return join(first, this.of(frame, operands[1]));
      case Opcode.Select:
        return join(this.of(frame, operands[1]), this.of(frame, operands[2]));
      case Opcode.Phi:
      case Opcode.Freeze:
      case Opcode.BitCast:
      case Opcode.AddrSpaceCast:
        return operands.reduce((all, operand) => join(all, this.of(frame, operand)), first);
      default:
        return this.ofArithmetic(instruction, first, operands.length > 1 ? this.of(frame, operands[1]) : undefined);
    }
  }

  private ofArithmetic({ opcode, type, operands }: Instruction, a?: Fact, b?: Fact): Fact | undefined {
    if ((!a && !b) || type.scalar.bits < 64) return undefined;
    // A distance, and the low bits that tell alignment, are the same as real addresses would give.
    const isMasked = opcode === Opcode.And || opcode === Opcode.URem;
    if (isMasked && (fixedNumber(operands[1]) ?? OFFSET_LIMIT) < OFFSET_LIMIT) return undefined;

    if (opcode === Opcode.Sub && isTagged(b)) return undefined;
    return moved(join(a, b), undefined);
  }

  private ofZero(type: Type): Fact | undefined {
    if (type.scalar.kind === TypeKind.Pointer) return pointsInto(this.cx.regions.null.alone);
    this.cx.spend(1);
    if (type.kind === TypeKind.Struct) return ofParts(type.members.map((member) => this.ofZero(member)));
    const element = type.kind === TypeKind.Array ? this.ofZero(type.element) : undefined;
    if (element) this.cx.spend(type.length);
    return element && ofParts(new Array(type.length).fill(element));
  }

  expose(fact: Fact | undefined): void {
    const exposed = union(this.exposed, fact?.regions ?? NO_REGIONS);
    if (exposed !== this.exposed) this.changes++;
    this.exposed = exposed;
  }

  /** Where a pointer may point whose bits have not been followed. */
  anyRegions(space: AddressSpace): Regions {
    const isDevice = space === AddressSpace.Device || space === AddressSpace.Constant;
    return isDevice ? union(this.cx.regions.addresses.alone, this.exposed) : this.exposed;
  }

  private note(frame: Frame, slot: number, fact: Fact | undefined): void {
    const joined = join(frame.facts[slot], fact);
    if (joined === frame.facts[slot]) return;
    frame.facts[slot] = joined;
    this.changes++;
  }

  private walk(frame: Frame, args: readonly (Fact | undefined)[]): void {
    const { cx } = this;
    const { fn } = frame;
    const caller = cx.frame;
    cx.frame = frame;
    for (const { slot, copied } of fn.parameters) {
      const own = copied && pointsInto(this.local(frame, slot, copied.size).alone, 0);
      if (copied) cx.contents.copy(own, args[slot], copied.size);
      this.note(frame, slot, own ?? args[slot]);
    }
    for (const { block } of frame.shape.order) {
      for (const instruction of fn.blocks[block] ?? []) {
        cx.instruction = instruction;
        cx.spend(1 + instruction.operands.length + (instruction.type.scalars >> 2));
        this.note(
          frame,
          instruction.opcode === Opcode.Ret ? fn.slotCount : instruction.slot,
          this.step(frame, instruction),
        );
      }
    }
    cx.frame = caller;
  }

  private local(frame: Frame, slot: number, bytes: number): Region {
    frame.regions[slot] ??= this.cx.regions.add(RegionKind.Thread, bytes);
    return frame.regions[slot];
  }

  private step(frame: Frame, instruction: Instruction): Fact | undefined {
    const { cx } = this;
    const { opcode, type, operands, alignment } = instruction;
    if (opcode < Opcode.Alloca || opcode === Opcode.Phi) return this.ofResult(frame, instruction);
    if (opcode === Opcode.Call) return this.call(frame, instruction);
    const first = operands.length > 0 ? this.of(frame, operands[0]) : undefined;
    switch (opcode) {
      case Opcode.Alloca: {
        const count = fixedNumber(operands[0]) ?? cx.fail("air/unsupported", "the size of an alloca must be fixed");
        const bytes = Number(count) * (instruction.elementType as Type).size;
        return pointsInto(this.local(frame, instruction.slot, bytes).alone, 0);
      }
      case Opcode.Load:
        noteAccess(first, type, alignment, false);
        if (instruction.ordering) noteAtomic(first);
        return cx.contents.read(first, type);
      case Opcode.Store:
        noteAccess(first, operands[1].type, alignment, true);
        if (instruction.ordering) noteAtomic(first);
        cx.contents.write(first, operands[1].type, this.of(frame, operands[1]));
        return undefined;
      case Opcode.AtomicRMW:
      case Opcode.CmpXchg: {
        const value = operands[operands.length - 1];
        noteAtomic(first);
        cx.contents.write(first, value.type, moved(this.of(frame, value), undefined));
        const old = moved(cx.contents.read(first, value.type), undefined);
        return opcode === Opcode.CmpXchg ? ofParts([old, undefined]) : old;
      }
      default:
        return opcode === Opcode.Ret ? first : undefined;
    }
  }

  private call(frame: Frame, call: Instruction): Fact | undefined {
    const { cx } = this;
    const callee = calleeOf(cx, call);
    const args = call.operands.slice(0, -1).map((operand) => this.of(frame, operand));
    if (callee.blocks.length === 0) return this.declaredCall(frame, call, callee, args);
    frame.callees[call.slot] ??= new Frame(cx, callee, frame);
    const inner = frame.callees[call.slot];
    this.walk(inner, args);
    return inner.facts[callee.slotCount];
  }

  private declaredCall(
    frame: Frame,
    call: Instruction,
    { name }: LlvmFunction,
    args: (Fact | undefined)[],
  ): Fact | undefined {
    const { cx } = this;
    const operation = blockOperation(cx, name, call);
    if (operation) {
      for (const region of args[0]?.regions ?? NO_REGIONS) {
        if (region.kind === RegionKind.Threadgroup) region.writtenWidths |= operation.unit;
      }
      if (operation.copies) cx.contents.copy(args[0], args[1], operation.bytes);
      else cx.contents.fill(args[0], operation.bytes, pointsInto(cx.regions.null.alone));
      return undefined;
    }
    if (name.startsWith("llvm.")) {
      return call.type.scalar.bits >= 64 && call.type.scalar.kind !== TypeKind.Float
        ? moved(args.reduce(join, undefined), undefined)
        : undefined;
    }
    if (name.includes(".atomic.")) noteAtomic(args[0]);
    if (isAggregate(call.type)) return cx.contents.read(pointsInto(cx.regions.addresses.alone), call.type);
    if (call.type.kind !== TypeKind.Pointer) return undefined;
    frame.regions[call.slot] ??= cx.regions.add(RegionKind.Handle, 0);
    return pointsInto(frame.regions[call.slot].alone);
  }
}

function noteAtomic(fact: Fact | undefined): void {
  for (const region of fact?.regions ?? NO_REGIONS) region.hasAtomics = true;
}

function fixedOffset(instruction: Instruction): number | undefined {
  const { constant, steps } = elementSteps(instruction);
  return steps.length === 0 ? Number(BigInt.asIntN(32, constant)) : undefined;
}

function withPart(
  type: Type,
  whole: Fact | undefined,
  path: readonly number[],
  part: Fact | undefined,
): Fact | undefined {
  if (path.length === 0 || (!whole && !part)) return part;
  const parts = whole?.parts?.slice() ?? new Array(type.length).fill(undefined);
  parts[path[0]] = withPart(type.part(path[0]), parts[path[0]], path.slice(1), part);
  return ofParts(parts);
}
