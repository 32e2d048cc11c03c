import { describe, expect, test } from "vitest";
import { GFX600 } from "../../src/amd/isa/chip.ts";
import { decode } from "../../src/amd/isa/decode.ts";
import { Instruction } from "../../src/amd/isa/instruction.ts";
import { wordsOf } from "../../src/amd/isa/listing.ts";
import { Mnemonic } from "../../src/amd/isa/mnemonic.ts";
import { compileAmd, FEWEST_REGISTERS } from "../api/modules.ts";
import { kernel } from "../lower/kernel.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "./reference-shaders.ts";

const NOP = 0xbf800000;

test.each([
  ["linked", () => compileAmd([REFERENCE_VERTEX, REFERENCE_FRAGMENT]).stages],
  ["alone", () => [REFERENCE_VERTEX, REFERENCE_FRAGMENT].map((module) => compileAmd(module).stages[0])],
])("the reference shaders, %s, take at most 20 and 32 instructions", (_, compile) => {
  const [vertex, fragment] = compile();
  expect(instructionsOf(vertex).length).toBeLessThanOrEqual(20);
  expect(instructionsOf(fragment).length).toBeLessThanOrEqual(32);
});

function instructionsOf({ code, stats }) {
  const words = wordsOf(code);
  const inst = new Instruction();
  const found = [];
  for (let at = 0; 4 * at < stats.codeBytes; ) {
    const next = decode(GFX600, words, at, inst);
    found.push({ at, mnemonic: inst.mnemonic });
    at = next;
  }
  return found;
}

/** What becomes of a run when each instruction of this kind, in turn, is edited. */
function outcomesOf(program, mnemonic, edit, run) {
  return instructionsOf(program)
    .filter((inst) => inst.mnemonic === mnemonic)
    .map(({ at }) => {
      try {
        const code = new Uint8Array(edit(wordsOf(program.code), at).buffer);
        run({
          ...program,
          code,
          stats: { ...program.stats, codeBytes: program.stats.codeBytes + code.length - program.code.length },
        });
        return "ran";
      } catch (error) {
        return error.code;
      }
    });
}

const withoutEachWait = (program, run) =>
  outcomesOf(program, Mnemonic.s_waitcnt, (words, at) => words.fill(NOP, at, at + 1), run);

describe("the simulator stops when our code lacks", () => {
  test("any wait of the reference shaders", () => {
    const [vertex, fragment] = compileAmd([REFERENCE_VERTEX, REFERENCE_FRAGMENT]).stages;
    const corners = [-1, -1, 3, -1, -1, 3];
    const job = {
      buffers: {
        vertices: { f32: [0, 2, 4].flatMap((i) => [corners[i], corners[i + 1], 0, 9, 0.5, 0.5, 1, 0, 1, 1]) },
      },
      samplers: { nearest: {} },
      images: {
        texture: {
          set: 0,
          binding: 0,
          sampler: "nearest",
          format: "r8g8b8a8_unorm",
          width: 1,
          height: 1,
          u8: [10, 20, 30, 40],
        },
        target: { format: "r8g8b8a8_unorm", width: 1, height: 1 },
      },
      draw: {
        vertexBindings: [{ binding: 0, stride: 40, buffer: "vertices" }],
        attributes: vertex.vertexInput.attributes,
        count: 3,
        colors: ["target"],
      },
    };
    expect([...simulatePrograms([vertex, fragment], job).images.target.bytes]).toEqual([10, 0, 30, 40]);
    for (const outcomes of [
      withoutEachWait(vertex, (edited) => simulatePrograms([edited, fragment], job)),
      withoutEachWait(fragment, (edited) => simulatePrograms([vertex, edited], job)),
    ]) {
      expect(new Set(outcomes)).toEqual(new Set(["simulate/missing-wait"]));
    }
  });

  test.skipIf(!hasCases).each([
    ["by default", {}],
    ["with the fewest registers", FEWEST_REGISTERS],
  ])("nearly any wait of the trap cases, %s", { timeout: 60_000 }, (_, options) => {
    const outcomes = trapCases().flatMap(({ bytes, groups, input, expect: expected }) => {
      const run = (program) =>
        simulatePrograms([program], { groups, buffers: { io: { set: 0, binding: 0, u32: input } } }).buffers.io.u32;
      const [program] = compileAmd(bytes, options).stages;
      expect(run(program)).toEqual(expected);
      // Hundreds of spills would take hundreds of long runs.
      return program.stats.spilledVgprs > 100 ? [] : withoutEachWait(program, run);
    });
    // Some waits serve a path that the case does not take.
    const stops = outcomes.filter((outcome) => outcome === "simulate/missing-wait").length;
    expect(new Set([...outcomes, "ran"])).toEqual(new Set(["simulate/missing-wait", "ran"]));
    expect(stops / outcomes.length).toBeGreaterThan(0.85);
  });

  test("an s_nop, or one of its wait states", () => {
    // A vector instruction makes a lane number, and the next one needs it.
    const body = `%lane = OpGroupNonUniformBroadcastFirst %uint %c3 %x
      %value = OpGroupNonUniformBroadcast %uint %c3 %x %lane
      OpStore %first %value`;
    const [program] = compileAmd(kernel({ body })).stages;
    const buffers = { io: { set: 0, binding: 0, u32: [7] } };
    const run = (edited) => simulatePrograms([edited], { groups: [1, 1, 1], buffers }).buffers.io.u32;
    expect(run(program)).toEqual([0]);
    const removed = (words, at) => words.filter((_, i) => i !== at);
    const shortened = (words, at) => (words[at] === (NOP | 0) ? removed(words, at) : words.with(at, words[at] - 1));
    for (const edit of [removed, shortened]) {
      expect(new Set(outcomesOf(program, Mnemonic.s_nop, edit, run))).toEqual(new Set(["simulate/hazard"]));
    }
  });
});
