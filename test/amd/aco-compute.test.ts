// ACO's code runs on real chips, so right answers from it, and no stop, check the simulator from outside.
import { beforeAll, describe, expect, test } from "vitest";
import { decode } from "../../src/amd/isa/decode.ts";
import { Instruction } from "../../src/amd/isa/instruction.ts";
import { listing, wordsOf } from "../../src/amd/isa/listing.ts";
import { Mnemonic } from "../../src/amd/isa/mnemonic.ts";
import { acoPrograms, hasAco } from "../support/aco.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileKernel, expectKernel, KERNELS } from "../support/known-kernels.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { tools } from "../support/oracles.ts";

describe.skipIf(!hasAco || !hasCases)("ACO's code for the trap cases", () => {
  const cases = trapCases();
  let programs = [];
  beforeAll(() => {
    programs = acoPrograms(cases.map(({ bytes }) => [bytes])).map(([program]) => program);
  });
  const run = (program, { groups, input }) =>
    simulatePrograms([program], { groups, buffers: { io: { set: 0, binding: 0, u32: input } } }).buffers.io.u32;

  test.each(cases.map((trap, index) => [trap.name, trap, index]))("%s", (_, trap, index) => {
    expect(run(programs[index], trap)).toEqual(trap.expect);
  });

  test.skipIf(!hasLlvmMc)("has listings that assemble to the same bytes", () => {
    const texts = programs.map(({ code, stats }) => listing(code, stats.codeBytes));
    expect(assembleListings(texts)).toEqual(programs.map(({ code }) => code));
  });

  test("stops when a wait is taken out, but for the few that the path taken does not need", () => {
    const NOP = 0xbf800000;
    const outcomes = programs.flatMap((program, index) =>
      waitsOf(program).map((at) => {
        const words = wordsOf(program.code).fill(NOP, at, at + 1);
        try {
          run({ ...program, code: new Uint8Array(words.buffer) }, cases[index]);
          return "ran";
        } catch (error) {
          return error.code;
        }
      }),
    );
    const stops = outcomes.filter((outcome) => outcome === "simulate/missing-wait").length;
    expect(new Set(outcomes)).toEqual(new Set(["simulate/missing-wait", "ran"]));
    expect(stops / outcomes.length).toBeGreaterThan(0.85);
  });
});

function waitsOf({ code, stats }) {
  const words = wordsOf(code);
  const inst = new Instruction();
  const waits = [];
  for (let at = 0; 4 * at < stats.codeBytes; ) {
    const next = decode(words, at, inst);
    if (inst.mnemonic === Mnemonic.s_waitcnt) waits.push(at);
    at = next;
  }
  return waits;
}

describe.skipIf(!hasAco || !tools.glslang)("ACO's code for a kernel with", () => {
  let programs = [];
  beforeAll(() => {
    programs = acoPrograms(Object.values(KERNELS).map((kernel) => [compileKernel(kernel)]));
  }, 30_000);

  test.each(Object.entries(KERNELS).map((entry, index) => [...entry, index]))("%s", (_, kernel, index) => {
    expectKernel(kernel, (job) => simulatePrograms(programs[index], job));
  });

  test("scratch space and constant data has both", () => {
    const [{ stats, code }] = programs[Object.keys(KERNELS).indexOf("scratch space and constant data")];
    expect([stats.scratchBytesPerWave > 0, code.length > stats.codeBytes]).toEqual([true, true]);
  });
});
