// A handle is the index of a descriptor in its set. The set itself is part of the instruction.
import type { Value } from "../../ir/code.ts";
import { LaneOp, Part } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Option } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate } from "../isa/operands.ts";
import { isNumber, type Step } from "../machine.ts";
import type { BindlessBinding } from "../program.ts";
import { scale } from "./integer.ts";
import type { Selection } from "./selection.ts";

/** The highest descriptor that an instruction can name without a register. */
const MAX_FIXED_INDEX = 255;

export interface Descriptor {
  slot: BindlessBinding;
  index: Operand;
  isDivergent: boolean;
}

export function plus(s: Selection, operand: Operand, amount: number): Operand {
  if (amount === 0) return operand;
  return isNumber(operand) ? s.number(s.program.bitsOf(operand) + amount) : s.aluWith(M.add_u, operand, amount);
}

export function selectHandle(s: Selection, inst: Value): Operand {
  const { code } = s;
  const { index, stride } = s.context.bindings.descriptorOf(code.immediate(inst));
  const element = code.operand(inst, 0);
  const fixed = s.bitsOf(element);
  const first = fixed === undefined ? scale(s, element, stride) : s.number(fixed * stride);
  // The sampler is the last of an element's descriptors, whether its binding is a combined one or not.
  const isSampler = code.flags(inst) === Part.Sampler || s.shader.resources[code.immediate(inst)].type === "sampler";
  return plus(s, first, index + (isSampler ? stride - 1 : 0));
}

/** Of a value of `LaneOp.Descriptor`. */
export function descriptorOf(s: Selection, value: Value): Descriptor {
  const handle = s.code.operand(value, 0);
  return { slot: slotOf(s, handle, value), index: s.operand(handle), isDivergent: s.isDivergent(value) };
}

/** Follows the choices that a variable pointer went through. */
function slotOf(s: Selection, handle: Value, user: Value): BindlessBinding {
  const { code } = s;
  const { bindings } = s.context;
  if (code.opcode(handle) === LaneOp.Handle) return bindings.descriptorOf(code.immediate(handle));
  const slots: BindlessBinding[] = [];
  const seen = new Set([handle]);
  for (const value of seen) {
    const op = code.opcode(value);
    if (op === LaneOp.Handle) slots.push(bindings.descriptorOf(code.immediate(value)));
    else if (op === LaneOp.Select || op === LaneOp.Phi)
      for (let n = op === LaneOp.Select ? 1 : 0; n < code.operandCount(value); n++) seen.add(code.operand(value, n));
    else if (op > LaneOp.Undef) s.refuse(user, "reaching a resource through a pointer that was kept in memory");
  }
  if (slots.length === 0) s.refuse(user, "reaching a resource through a null pointer");
  if (slots.some(({ base }) => base !== slots[0].base)) s.refuse(user, "choosing between descriptor sets at run time");
  return slots[0];
}

/** A descriptor's index as category 6 takes it. */
export function indexOperand(s: Selection, index: Operand): Operand {
  const fixed = isNumber(index) ? s.program.bitsOf(index) >>> 0 : Number.POSITIVE_INFINITY;
  return fixed <= MAX_FIXED_INDEX ? immediate(fixed) : s.register(index);
}

/** Emits an instruction of category 6 that goes through a descriptor. */
export function emitThrough(
  s: Selection,
  descriptor: Descriptor,
  mnemonic: M,
  dst: Operand,
  place = ABSENT,
  data = ABSENT,
): Step {
  const step = s.emit(mnemonic, dst, place, indexOperand(s, descriptor.index), data);
  step.base = descriptor.slot.base;
  if (descriptor.isDivergent && step.src1 >= 0) step.options = Option.NonUniform;
  step.mode = 1;
  return step;
}
