// What selection leaves to be done once all readers are known.

import { Scratch } from "../../base/scratch.ts";
import { ABSENT, isVirtual, type Operand, Pseudo, partOf, unitOf, wordsIn } from "../../machine/program.ts";
import { Trait } from "../isa/table.ts";
import { newStep, type Step } from "../machine.ts";
import type { Selection } from "./selection.ts";

const readSpace = new Scratch();
const nameSpace = new Scratch();

/** Moves results into the runs that claimed them, drops those that nothing reads, and puts the inputs first. */
export function tidy({ program, renamed, inputs }: Selection): void {
  const { instructions, copies, edges, unitCount } = program;
  const isRead = readSpace.take(unitCount);
  const names = nameSpace.take(unitCount);
  for (const [unit, part] of renamed) names[unit] = part;
  const rename = (operand: Operand): Operand =>
    isVirtual(operand) && names[unitOf(operand)] ? partOf(names[unitOf(operand)], 0, wordsIn(operand)) : operand;
  const read = (given: Operand): Operand => {
    if (!isVirtual(given)) return given;
    const operand = rename(given);
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) isRead[unit++] = 1;
    return operand;
  };
  let firstKept = instructions.length;
  for (let i = instructions.length - 1; i >= 0; i--) {
    const step = instructions[i];
    const opcode: number = step.mnemonic;
    step.dst = rename(step.dst);
    if (isRemovable(step) && !anyRead(isRead, step.dst)) continue;
    step.src0 = read(step.src0);
    step.src1 = read(step.src1);
    step.src2 = read(step.src2);
    if (opcode === Pseudo.Copy) copies[step.imm] = copies[step.imm].map(read);
    else if (opcode === Pseudo.Edge) edges[step.imm].sources = edges[step.imm].sources.map(read);
    instructions[--firstKept] = step;
  }
  instructions.splice(0, firstKept, ...inputs.definitions);
}

/** An update in place may be read in the next round of a loop. */
function isRemovable({ dst, src0, traits }: Step): boolean {
  return isVirtual(dst) && dst !== src0 && !(traits & Trait.Atomic);
}

function anyRead(isRead: Int32Array, run: Operand): boolean {
  for (let unit = unitOf(run), n = wordsIn(run); n > 0; n--) if (isRead[unit++] !== 0) return true;
  return false;
}

/** Defines each gathered run just before its first word is written, so that it is allocated whole. */
export function openGatheredRuns({ program, gathered }: Selection): void {
  if (gathered.size === 0) return;
  const { instructions, runs, copies } = program;
  const output: Step[] = [];
  for (let i = 0; i < instructions.length; i++) {
    const step = instructions[i];
    const run = isVirtual(step.dst) ? runs[unitOf(step.dst)] : ABSENT;
    if (run !== step.dst && gathered.delete(run)) {
      const opening = newStep(Pseudo.Copy, run);
      opening.imm = copies.push(new Array(wordsIn(run)).fill(ABSENT)) - 1;
      output.push(opening);
    }
    output.push(step);
  }
  program.instructions = output;
}
