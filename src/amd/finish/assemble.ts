import { ShaderError } from "../../base/errors.ts";
import { Scratch } from "../../base/scratch.ts";
import { Pseudo } from "../../machine/program.ts";
import type { Trace } from "../../machine/trace.ts";
import type { Chip } from "../isa/chip.ts";
import { encode, sizeOf } from "../isa/encode.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { newInstruction } from "../machine.ts";
import { isBranch, isLabel } from "./branches.ts";
import { TABLE_DISTANCE } from "./expand.ts";

/** A branch reaches this many words either way. */
const BRANCH_REACH = 0x7fff;
/** Half the reach, which leaves room for the relays themselves. */
const RELAY_SPACING = 0x4000;
/** A branch may have to cross two stations and the span between them. */
const MAX_RELAYS = (BRANCH_REACH - RELAY_SPACING - 16) >> 1;

/** In words. An assembler would shorten the literal of a nearer table, and so change the distance. */
const NEAREST_TABLE = 17;

/** By generation: three cache lines, which the hardware may fetch beyond the last instruction. */
const PREFETCHED_WORDS = [0, 0, 48, 96];
const CODE_END = 0xbf9f0000 | 0;

const placeSpace = new Scratch();

export interface Assembled {
  code: Uint8Array;
  codeBytes: number;
  instructions: number;
}

/** Encodes the instructions, and appends the padding and the constant data. */
export function assemble(
  chip: Chip,
  given: readonly Instruction[],
  labelCount: number,
  table: readonly number[],
  trace?: Trace<Instruction>,
): Assembled {
  let instructions = given;
  let places = placeSpace.take(labelCount);
  let length = layOut(chip, instructions, places);
  if (length > BRANCH_REACH) {
    const relayed = new Relays(chip, places, labelCount);
    instructions = relayed.insert(instructions);
    places = placeSpace.take(relayed.labelCount);
    length = layOut(chip, instructions, places);
  }
  const padded = length + PREFETCHED_WORDS[chip.generation];
  const tableStart =
    table.length > 0 ? Math.max(padded, placeOfTableAddress(chip, instructions) + NEAREST_TABLE) : padded;
  const words = new Int32Array(tableStart + table.length);
  if (padded > length) words.fill(CODE_END, length, tableStart);
  let count = 0;
  let programCounter = 0;
  for (let i = 0, at = 0; i < instructions.length; i++) {
    const inst = instructions[i];
    if (isLabel(inst)) continue;
    if (isBranch(inst)) inst.imm = places[inst.imm] - at - 1;
    else if (addsTableDistance(inst)) inst.literal = 4 * (tableStart - programCounter);
    at = encode(chip, inst, words, at);
    if (inst.mnemonic === M.s_getpc_b64) programCounter = at;
    trace?.noteEncoded(inst);
    count++;
  }
  if (table.length > 0) words.set(table, tableStart);
  return { code: new Uint8Array(words.buffer), codeBytes: 4 * length, instructions: count };
}

function addsTableDistance(inst: Instruction): boolean {
  return inst.mnemonic === M.s_add_u32 && inst.format === TABLE_DISTANCE;
}

function placeOfTableAddress(chip: Chip, instructions: readonly Instruction[]): number {
  return instructions
    .slice(0, instructions.findIndex(addsTableDistance))
    .reduce((at, inst) => at + sizeOf(chip, inst), 0);
}

/** Fills in the labels' word offsets, and returns the length. */
function layOut(chip: Chip, instructions: readonly Instruction[], places: Int32Array): number {
  let at = 0;
  for (let i = 0; i < instructions.length; i++) {
    const inst = instructions[i];
    if (isLabel(inst)) places[inst.imm] = at;
    else at += sizeOf(chip, inst);
  }
  return at;
}

/** Sends far branches through a chain of plain ones, set at even spacing. Unlike a computed jump, it needs no register. */
class Relays {
  /** By station: from each final label to the station's own label for it. */
  private readonly stations: Map<number, number>[] = [];

  constructor(
    private readonly chip: Chip,
    private readonly places: Int32Array,
    public labelCount: number,
  ) {}

  insert(instructions: readonly Instruction[]): Instruction[] {
    // Station n stands before this instruction, the first at or beyond word n * RELAY_SPACING.
    const anchors: Instruction[] = [];
    let at = 0;
    for (const inst of instructions) {
      if (at >= anchors.length * RELAY_SPACING) anchors.push(inst);
      if (isBranch(inst)) inst.imm = this.nextStop(anchors.length - 1, inst.imm);
      if (!isLabel(inst)) at += sizeOf(this.chip, inst);
    }
    const output: Instruction[] = [];
    let station = 0;
    for (const inst of instructions) {
      if (inst === anchors[station]) this.emitStation(output, station++);
      output.push(inst);
    }
    return output;
  }

  /** Where a branch from the span after station `from` goes first, on its way to `label`. */
  private nextStop(from: number, label: number): number {
    const to = Math.floor(this.places[label] / RELAY_SPACING);
    if (to === from) return label;
    const [first, last, step] = to > from ? [from + 1, to, 1] : [from, to + 1, -1];
    for (let station = first; station !== last + step; station += step) {
      this.stations[station] ??= new Map();
      if (!this.stations[station].has(label)) this.stations[station].set(label, this.labelCount++);
      if (this.stations[station].size <= MAX_RELAYS) continue;
      const message = `the code has branches to more than ${MAX_RELAYS} distant places across one point`;
      throw new ShaderError({ code: "limit/code-size", message });
    }
    return this.stations[first].get(label) as number;
  }

  private emitStation(output: Instruction[], station: number): void {
    const relays = this.stations[station];
    if (!relays) return;
    const emit = (opcode: number, label: number): void => {
      output.push(newInstruction(opcode));
      output[output.length - 1].imm = label;
    };
    const over = this.labelCount++;
    emit(M.s_branch, over);
    for (const [label, own] of relays) {
      const to = Math.floor(this.places[label] / RELAY_SPACING);
      const next = to >= station ? station + 1 : station - 1;
      emit(Pseudo.Label, own);
      emit(M.s_branch, to === station || to === station - 1 ? label : (this.stations[next].get(label) as number));
    }
    emit(Pseudo.Label, over);
  }
}
