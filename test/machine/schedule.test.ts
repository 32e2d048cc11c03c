import fc from "fast-check";
import { expect, test } from "vitest";
import { ABSENT, File, MachineProgram, Pseudo } from "../../src/machine/program.ts";
import { schedule } from "../../src/machine/schedule.ts";

const [COMPUTE, LOAD, STORE, BARRIER] = [0, 1, 2, 3];
const DELAY = 2;
const TIMING = {
  isBarrier: ({ mnemonic }) => mnemonic === BARRIER,
  slots: () => 1,
  delay: (_producer, _consumer, source) => (source < 0 ? 0 : DELAY),
  latency: ({ mnemonic }) => (mnemonic === LOAD ? 10 : 0),
  reads: ({ mnemonic }) => +(mnemonic === LOAD),
  writes: ({ mnemonic }) => +(mnemonic === STORE),
};

/** Each row is a mnemonic and how many instructions back its sources were made; 0 for none. */
function programOf(rows) {
  const program = new MachineProgram();
  const { instructions } = program;
  for (const [mnemonic, first = 0, second = 0] of [...rows, [Pseudo.End]]) {
    const [src0, src1] = [first, second].map((back) => instructions[instructions.length - back]?.dst ?? ABSENT);
    const dst = mnemonic === COMPUTE || mnemonic === LOAD ? program.newRun(File.Vector, 1) : ABSENT;
    instructions.push({ mnemonic, dst, src0, src1, src2: ABSENT, src3: ABSENT, imm: instructions.length });
  }
  return program;
}

function mustPrecede(a, b) {
  const kinds = [a.mnemonic, b.mnemonic];
  if (kinds.includes(BARRIER) || kinds.includes(Pseudo.End) || (kinds.includes(STORE) && !kinds.includes(COMPUTE)))
    return true;
  return a.dst !== ABSENT && (b.src0 === a.dst || b.src1 === a.dst);
}

test("a schedule keeps every instruction and every dependence", () => {
  const row = fc.tuple(fc.constantFrom(COMPUTE, COMPUTE, COMPUTE, LOAD, LOAD, STORE, BARRIER), fc.nat(6), fc.nat(120));
  const keepsOrder = fc.property(fc.array(row, { maxLength: 200, size: "max" }), fc.nat(40), (rows, budget) => {
    const program = programOf(rows);
    const given = program.instructions;
    schedule(program, TIMING, budget, budget);
    const places = given.map((inst) => program.instructions.indexOf(inst));
    expect(program.instructions).toHaveLength(given.length);
    expect(places).not.toContain(-1);
    return given.every((b, j) => given.every((a, i) => i >= j || places[i] < places[j] || !mustPrecede(a, b)));
  });
  fc.assert(keepsOrder, { seed: 3, numRuns: 100 });
});

const CHAIN = [[COMPUTE], [COMPUTE, 1], [COMPUTE, 1], [STORE, 1]];

test("independent chains fill one another's delay slots", () => {
  const program = programOf([...CHAIN, ...CHAIN, ...CHAIN]);
  schedule(program, TIMING, 16, 16);
  expect(program.instructions.map(({ imm }) => imm)).toEqual([0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 12]);
});

test("with no register to spare, the order stays", () => {
  const program = programOf([...CHAIN, ...CHAIN]);
  schedule(program, TIMING, 1, 1);
  expect(program.instructions.map(({ imm }) => imm)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
});
