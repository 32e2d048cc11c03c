// What the hardware leaves in registers before the shader starts.
import { type Code, NONE, type Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { ABSENT, type Operand, Pseudo, partOf } from "../../machine/program.ts";
import { attributeSlot, SystemSlot } from "../interface/slots.ts";
import { Reg } from "../isa/operands.ts";
import { FULL, HALF, newStep, type Step } from "../machine.ts";
import type { Ir3Input } from "../program.ts";
import type { Emitter } from "./emitter.ts";

export class Inputs {
  /** They go before all other instructions. */
  readonly definitions: Step[] = [];
  /** Their registers count within their own file, until those are laid out. */
  readonly records: Ir3Input[] = [];
  /** By file: how many registers they take. */
  readonly counts = [0, 0];
  /** By slot. */
  private readonly systemValues: Operand[] = [];
  private readonly attributes: Operand[] = [];

  constructor(private readonly e: Emitter) {}

  /** Each takes the registers from its first component to the last that is read. */
  declareAttributes({ code, order }: LaneShader): void {
    const lengths: number[] = [];
    for (let i = 0; i < order.length; i++) {
      if (code.opcode(order[i]) !== LaneOp.Attribute) continue;
      const word = code.immediate(order[i]);
      lengths[word >> 2] = Math.max(lengths[word >> 2] ?? 0, (word & 3) + 1);
    }
    const room = roomForOutputs(code, order);
    lengths.forEach((words, location) => {
      this.attributes[location] = this.declare(attributeSlot(location), words, false, false);
      this.counts[FULL] += Math.max(0, (room[location] ?? 0) - words);
    });
  }

  /** `word` is location * 4 + component. */
  attribute(word: number): Operand {
    return partOf(this.attributes[word >> 2], word & 3);
  }

  system(slot: SystemSlot, words = 1, component = 0): Operand {
    const isHalf = slot === SystemSlot.FrontFace || slot === SystemSlot.SampleId;
    this.systemValues[slot] ??= this.declare(slot, words, true, isHalf);
    return partOf(this.systemValues[slot], component);
  }

  /** It arrives in the first shared registers. */
  workgroupId(axis: number): Operand {
    const slot = SystemSlot.WorkgroupId;
    if (this.systemValues[slot] === undefined) this.record(slot, Reg.FirstShared, 3, true, false);
    this.systemValues[slot] = ABSENT;
    return Reg.FirstShared + axis;
  }

  private declare(slot: number, words: number, isSystem: boolean, isHalf: boolean): Operand {
    const file = isHalf ? HALF : FULL;
    const step = newStep(Pseudo.Argument, this.e.newPlacedRun(file, words));
    step.imm = this.counts[file];
    this.counts[file] += words;
    this.definitions.push(step);
    this.record(slot, step.imm, words, isSystem, isHalf);
    return step.dst;
  }

  private record(slot: number, register: number, words: number, isSystem: boolean, half: boolean): void {
    const component_mask = (1 << words) - 1;
    this.records.push({ slot, register_id: register, component_mask, inloc: 0, system_value: isSystem, half });
  }
}

/** By location: the words of an output that starts with the attribute, and so can stay in its registers. */
function roomForOutputs(code: Code, order: readonly Value[]): number[] {
  const room: number[] = [];
  for (let i = 0; i < order.length; i++) {
    if (code.opcode(order[i]) !== LaneOp.Export) continue;
    const first = code.operand(order[i], 0);
    if (code.opcode(first) !== LaneOp.Attribute || code.immediate(first) & 3) continue;
    let words = 4;
    while (code.operand(order[i], words - 1) === NONE) words--;
    const location = code.immediate(first) >> 2;
    room[location] = Math.max(room[location] ?? 0, words);
  }
  return room;
}
