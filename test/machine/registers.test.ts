// Checks each allocation that a real compile makes against liveness worked out the slow, textbook way.

import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { SHAPES } from "../../bench/shapes.ts";
import { runOn } from "../../src/api/run.ts";
import { adrenoSimulator, simulator } from "../../src/api/simulators.ts";
import { File, followsLanes, isVirtual, Pseudo, unitOf, wordsIn } from "../../src/machine/program.ts";
import { attempt, FEWEST_REGISTERS } from "../api/modules.ts";
import { kernel } from "../lower/kernel.ts";
import { corpusModules, hasCorpus, trapCases } from "../support/corpus.ts";

const watcher = vi.hoisted(() => ({ onAssignment: undefined, forcesIntervals: false }));

vi.mock("../../src/machine/registers.ts", async (importOriginal) => {
  const original = await importOriginal();
  return {
    ...original,
    assignRegisters(program, target, ...rest) {
      program.hasIntervals = watcher.forcesIntervals;
      const assignment = original.assignRegisters(program, target, ...rest);
      if (typeof assignment === "object") watcher.onAssignment?.(program, target, assignment);
      return assignment;
    },
  };
});

const unitsOf = (operand) =>
  isVirtual(operand) ? Array.from({ length: wordsIn(operand) }, (_, n) => unitOf(operand) + n) : [];

/** Pairs of units such that one is written while the other, in the same register, is live. */
function findClashes({ instructions, labels, edges, copies, files }, registers) {
  const written = instructions.map(({ mnemonic, dst, imm }) =>
    mnemonic === Pseudo.Label ? labels[imm].phis.flatMap(unitsOf) : unitsOf(dst),
  );
  const read = instructions.map(({ mnemonic, imm, src0, src1, src2, src3 }) => {
    const listed = mnemonic === Pseudo.Copy ? copies[imm] : mnemonic === Pseudo.Edge ? edges[imm].sources : [];
    return [src0, src1, src2, src3, ...listed].flatMap(unitsOf);
  });
  const definedAt = [];
  written.forEach((units, i) => {
    for (const unit of units) definedAt[unit] ??= i;
  });
  const liveIn = labels.map(() => new Set());
  let clashes = [];
  for (let changed = true; changed; ) {
    const live = new Set();
    changed = false;
    clashes = [];
    for (let i = instructions.length - 1; i >= 0; i--) {
      const { mnemonic, imm } = instructions[i];
      if (mnemonic === Pseudo.End || (mnemonic === Pseudo.Edge && !edges[imm].conditional)) live.clear();
      if (mnemonic === Pseudo.Edge) {
        for (const label of [edges[imm].lanes, edges[imm].wave].filter(Boolean)) {
          for (const unit of liveIn[label.id]) {
            const path = followsLanes(files[unit]) ? edges[imm].lanes : edges[imm].wave;
            if (path === label && definedAt[unit] < i) live.add(unit);
          }
        }
      }
      for (const unit of written[i]) live.add(unit);
      for (const unit of written[i]) {
        for (const other of live) {
          if (registers[other] === registers[unit] && other !== unit && files[other] === files[unit]) {
            clashes.push(`units ${unit} and ${other} at ${i}`);
          }
        }
      }
      for (const unit of written[i]) if (definedAt[unit] === i) live.delete(unit);
      if (mnemonic === Pseudo.Label && live.size > liveIn[imm].size) {
        liveIn[imm] = new Set(live);
        changed = true;
      }
      for (const unit of read[i]) live.add(unit);
    }
  }
  return clashes;
}

/** Operands whose registers are not adjacent, aligned and counted, or that an instruction takes from a slot. */
function findMisplaced(program, target, { registers, counts }) {
  return program.instructions.flatMap(({ mnemonic, dst, src0, src1, src2, src3 }, i) =>
    [dst, src0, src1, src2, src3].filter(isVirtual).flatMap((operand) => {
      const file = program.fileOf(operand);
      const first = registers[unitOf(operand)];
      const isRun = unitsOf(operand).every((unit, n) => registers[unit] === first + n);
      const isCounted = first >= 0 && first + wordsIn(operand) <= counts[file];
      const isUsable = mnemonic < 0 || (file <= File.Vector && first % target.alignment(file, wordsIn(operand)) === 0);
      return isRun && isCounted && isUsable ? [] : [`unit ${unitOf(operand)} at ${i}`];
    }),
  );
}

function problemsOf(modules, options, tamper = () => {}) {
  const problems = [];
  let allocations = 0;
  for (const { name, bytes } of modules) {
    watcher.onAssignment = (program, target, assignment) => {
      const registers = assignment.registers.slice(0, program.unitCount);
      tamper(registers);
      const [first] = [...findClashes(program, registers), ...findMisplaced(program, target, assignment)];
      if (first) problems.push(`${name}: ${first}`);
      allocations++;
    };
    attempt(bytes, options);
  }
  expect(allocations).toBeGreaterThan(modules.length / 2);
  return problems;
}

const shapes = Object.entries(SHAPES).map(([name, { make }]) => ({ name, bytes: kernel(make(40)) }));

describe.each([
  ["all registers", {}],
  ["the fewest registers", FEWEST_REGISTERS],
  ["the fewest registers and live ranges as intervals", FEWEST_REGISTERS, true],
])("with %s, no two live values share one", { timeout: 60_000 }, (_, options, forcesIntervals = false) => {
  beforeAll(() => void Object.assign(watcher, { forcesIntervals }));
  afterAll(() => void Object.assign(watcher, { forcesIntervals: false }));

  test("in generated shaders", () => {
    expect(problemsOf(shapes, options)).toEqual([]);
  });

  test.skipIf(!hasCorpus)("in the trap cases and the corpus's shaders with loops", () => {
    const looping = corpusModules().filter(({ tags }) => tags.includes("loop") && !tags.includes("large"));
    expect(problemsOf([...trapCases(), ...looping], options)).toEqual([]);
  });
});

test("the check sees two registers merged", () => {
  const crowded = shapes.filter(({ name }) => name.startsWith("live"));
  const merge = (registers) => registers.set(registers.map((register) => (register === 13 ? 12 : register)));
  expect(problemsOf(crowded, {}, merge)).toHaveLength(crowded.length);
});

describe("live ranges as intervals", () => {
  afterAll(() => void Object.assign(watcher, { forcesIntervals: false }));

  function takesIntervals(bytes) {
    let found = false;
    watcher.onAssignment = (program) => {
      found ||= program.hasIntervals;
    };
    attempt(bytes);
    return found;
  }

  test.skipIf(!hasCorpus)("are for many values over many branches, and for no real shader", () => {
    expect(takesIntervals(kernel(SHAPES["live values and ifs"].make(1000)))).toBe(true);
    const large = corpusModules().filter(({ tags }) => tags.includes("large"));
    expect(large.filter(({ bytes }) => takesIntervals(bytes)).map(({ name }) => name)).toEqual([]);
  });

  test.skipIf(!hasCorpus).each([
    ["gfx600", simulator(FEWEST_REGISTERS)],
    ["gfx1100", simulator({ target: "gfx1100" })],
    ["a740", adrenoSimulator({ maxRegisters: 8 })],
  ])("give the right answers on %s", (_, backend) => {
    Object.assign(watcher, { forcesIntervals: true, onAssignment: undefined });
    for (const { name, bytes, groups, input, expect: words } of trapCases()) {
      const job = { shader: bytes, groups, buffers: { io: { set: 0, binding: 0, u32: input } } };
      expect(runOn(backend, job).buffers.io.u32, name).toEqual(words);
    }
  });
});
