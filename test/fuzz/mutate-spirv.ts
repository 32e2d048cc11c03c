/** Seeded damage to SPIR-V binaries. Most kinds keep the word counts right, so that the damage gets past the decoder. */
import { HEADER_WORDS, resultPosition, wordsOf } from "../../src/spirv/binary.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { coreInstructions, OperandKind, opcodeName, type Table } from "../../src/spirv/grammar.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { OperandReader } from "../../src/spirv/operands.ts";

/** Gives a whole number below its argument. */
export type Random = (below: number) => number;

export function seededRandom(seed: number): Random {
  let state = seed;
  return (below) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const more = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((more ^ (more >>> 15)) >>> 0) % below;
  };
}

interface Site {
  instruction: number[];
  index: number;
  kind: OperandKind;
  table: Table | undefined;
}

const opcodeOf = (instruction: number[]): Op => instruction[0] & 0xffff;
const resultOf = (instruction: number[]): number =>
  resultPosition(opcodeOf(instruction)) ? instruction[resultPosition(opcodeOf(instruction))] : 0;
const isType = (instruction: number[]): boolean => opcodeName(opcodeOf(instruction)).startsWith("OpType");
const isDecoration = (instruction: number[]): boolean =>
  [Op.Decorate, Op.MemberDecorate].includes(opcodeOf(instruction));
const isFlow = (instruction: number[]): boolean =>
  opcodeOf(instruction) >= Op.Phi && opcodeOf(instruction) <= Op.Unreachable;
const isDebug = (instruction: number[]): boolean => opcodeOf(instruction) <= Op.Line;

class Patient {
  readonly header: number[];
  readonly instructions: number[][] = [];
  readonly sites: Site[] = [];
  readonly random: Random;

  constructor(bytes: Uint8Array, random: Random) {
    const words = wordsOf(bytes);
    const { definitions } = decodeModule(bytes);
    const reader = new OperandReader(words, (id) => definitions[id] ?? 0);
    this.random = random;
    this.header = [...words.subarray(0, HEADER_WORDS)];
    for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
      const instruction = [...words.subarray(at, at + (words[at] >>> 16))];
      this.instructions.push(instruction);
      reader.start(at);
      while (reader.next())
        this.sites.push({ instruction, index: reader.at - at, kind: reader.kind, table: reader.table });
    }
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.random(items.length || 1)];
  }

  /** The place of an instruction that passes the test, or of any if none does. */
  place(test = (instruction: number[]): boolean => !isDebug(instruction)): number {
    const places = this.instructions.flatMap((instruction, i) => (test(instruction) ? [i] : []));
    return this.pick(places) ?? this.random(this.instructions.length);
  }

  change(test: (site: Site) => boolean, value: (old: number, site: Site) => number): void {
    const site = this.pick(this.sites.filter((candidate) => !isDebug(candidate.instruction) && test(candidate)));
    if (site) site.instruction[site.index] = value(site.instruction[site.index], site);
  }

  id(test: (instruction: number[]) => boolean): number {
    return resultOf(this.instructions[this.place((instruction) => resultOf(instruction) !== 0 && test(instruction))]);
  }

  /** Another id that is defined as this one is: a type for a type, a value of the same type for a value. */
  sibling(id: number): number {
    const own = this.instructions.find((instruction) => resultOf(instruction) === id) ?? [0];
    const typed = resultPosition(opcodeOf(own)) === 2;
    return this.id((other) => other !== own && (typed ? other[1] === own[1] : opcodeOf(other) === opcodeOf(own)));
  }

  enumerant(table: Table): number {
    for (;;) {
      const value = this.random(4) === 0 ? 4160 + this.random(1300) : this.random(48);
      if (table.byValue(value) !== undefined) return value;
      if (this.random(400) === 0) return 0;
    }
  }

  bytes(): Uint8Array {
    return new Uint8Array(Uint32Array.from([...this.header, ...this.instructions.flat()]).buffer);
  }
}

function withCount(instruction: number[]): number[] {
  instruction[0] = ((instruction.length << 16) | opcodeOf(instruction)) >>> 0;
  return instruction;
}

function move(p: Patient, from: number, reach: number): void {
  const [instruction] = p.instructions.splice(from, 1);
  p.instructions.splice(Math.max(0, from + p.random(2 * reach + 1) - reach), 0, instruction);
}

/** Flat, Block, Location, Binding, BuiltIn and the rest of the first decorations, with a small parameter. */
function addDecoration(p: Patient): void {
  const decoration = p.random(45);
  const parameters = [1, 6, 7, 11, 29, 30, 31, 32, 33, 34, 35, 36, 37, 39, 43].includes(decoration)
    ? [p.random(20)]
    : [];
  const member = p.random(3) === 0;
  const targets = member ? [Op.TypeStruct] : [Op.Variable, Op.Variable, Op.TypeStruct, Op.TypeArray, Op.Load];
  const target = p.id((instruction) => targets.includes(opcodeOf(instruction)));
  const start = member ? [Op.MemberDecorate, target, p.random(3)] : [Op.Decorate, target];
  p.instructions.splice(p.instructions.findIndex(isType), 0, withCount([...start, decoration, ...parameters]));
}

const MUTATIONS = {
  bit(p: Patient): void {
    const words = p.random(50) === 0 ? p.header : p.instructions[p.place(() => true)];
    words[p.random(words.length)] ^= 1 << p.random(32);
  },
  word(p: Patient): void {
    const words = p.instructions[p.place()];
    words[p.random(words.length)] = p.random(2) ? p.random(64) : p.random(2 ** 32);
  },
  id: (p: Patient) =>
    p.change(
      ({ kind }) => kind === OperandKind.Id,
      () => p.id(() => true),
    ),
  "like id": (p: Patient) =>
    p.change(
      ({ kind }) => kind === OperandKind.Id,
      (id) => p.sibling(id),
    ),
  type: (p: Patient) =>
    p.change(
      ({ kind, instruction }) => kind === OperandKind.ResultType || (kind === OperandKind.Id && isType(instruction)),
      (id) => (p.random(2) ? p.sibling(id) : p.id(isType)),
    ),
  literal: (p: Patient) =>
    p.change(
      ({ kind }) => kind === OperandKind.Integer || kind === OperandKind.TypedNumber,
      (old) => p.pick([old + 1, old - 1, old * 2, old + 4, p.random(5)]) ?? 0,
    ),
  enumerant: (p: Patient) =>
    p.change(
      ({ kind }) => kind >= OperandKind.Value,
      (old, { kind, table }) => (kind === OperandKind.Mask || !table ? old ^ (1 << p.random(15)) : p.enumerant(table)),
    ),
  opcode(p: Patient): void {
    const instruction = p.instructions[p.place()];
    const extended = opcodeOf(instruction) === Op.ExtInst;
    if (extended) instruction[4] = 1 + p.random(81);
    for (let tries = 0; !extended && tries < 20; tries++) {
      const opcode = Math.max(0, opcodeOf(instruction) + p.random(25) - 12);
      if (!coreInstructions().byValue(opcode) || resultPosition(opcode) !== resultPosition(opcodeOf(instruction)))
        continue;
      instruction[0] = (instruction[0] & 0xffff0000) | opcode;
      return;
    }
  },
  length(p: Patient): void {
    const instruction = p.instructions[p.place()];
    if (instruction.length > 1 && p.random(2)) instruction.pop();
    else instruction.push(p.random(2) ? p.random(4) : instruction[instruction.length - 1]);
    withCount(instruction);
  },
  decoration(p: Patient): void {
    const way = p.random(4);
    if (way === 0) p.instructions.splice(p.place(isDecoration), 1);
    else if (way === 1)
      p.change(
        ({ instruction, index }) => isDecoration(instruction) && index === 1,
        (id) => p.sibling(id),
      );
    else addDecoration(p);
  },
  deleted: (p: Patient) => void p.instructions.splice(p.place(), 1),
  moved: (p: Patient) => move(p, p.place(), p.random(2) ? 4 : 40),
  duplicated(p: Patient): void {
    const place = p.place();
    const copy = [...p.instructions[place]];
    if (resultOf(copy) !== 0 && p.random(8) !== 0) copy[resultPosition(opcodeOf(copy))] = p.header[3]++;
    p.instructions.splice(place + 1 + (p.random(4) === 0 ? p.random(10) : 0), 0, copy);
  },
  "control flow"(p: Patient): void {
    const way = p.random(6);
    const labels = new Set(p.instructions.filter((instruction) => opcodeOf(instruction) === Op.Label).map(resultOf));
    const branch = (instruction: number[]): boolean => opcodeOf(instruction) === Op.Branch;
    if (way === 0)
      p.instructions.splice(
        p.place((instruction) => [Op.SelectionMerge, Op.LoopMerge].includes(opcodeOf(instruction))),
        1,
      );
    else if (way === 1) p.instructions[p.place(branch)] = withCount([p.random(2) ? Op.Unreachable : Op.Return]);
    else {
      const order = [...labels];
      const near = (id: number): number => order[order.indexOf(id) + p.random(9) - 4] ?? p.sibling(id);
      p.change(
        ({ instruction, index, kind }) =>
          isFlow(instruction) && kind === OperandKind.Id && labels.has(instruction[index]),
        near,
      );
    }
  },
  stage: (p: Patient) =>
    p.change(
      ({ table, kind }) => kind === OperandKind.Value && table?.name === "ExecutionModel",
      () => p.pick([0, 1, 2, 3, 4, 5, 5313, 5314, 5315, 5316, 5317, 5318, 5364, 5365]) ?? 0,
    ),
  version(p: Patient): void {
    p.header[1] = 0x10000 + (p.random(7) << 8);
  },
};

export type MutationKind = keyof typeof MUTATIONS;
export const MUTATION_KINDS = Object.keys(MUTATIONS) as MutationKind[];

export function mutate(bytes: Uint8Array, kind: MutationKind, random: Random): Uint8Array {
  const patient = new Patient(bytes, random);
  MUTATIONS[kind](patient);
  return patient.bytes();
}

/** Sizes and ids that no compiler writes. spirv-val is not asked about these. */
export function withWildWord(bytes: Uint8Array, word: number, random: Random): Uint8Array {
  const patient = new Patient(bytes, random);
  const wanted = patient.pick([
    OperandKind.Id,
    OperandKind.Integer,
    OperandKind.Integer,
    OperandKind.TypedNumber,
    OperandKind.TypedNumber,
  ]);
  patient.change(
    ({ kind }) => kind === wanted,
    () => word,
  );
  return patient.bytes();
}
