// Our own code in the simulator: it gives answers that were worked out apart, and stops when a safeguard is taken out.
import { describe, expect, test } from "vitest";
import { decode } from "../../src/adreno/isa/decode.ts";
import { encode } from "../../src/adreno/isa/encode.ts";
import { Modifier } from "../../src/adreno/isa/instruction.ts";
import { Mnemonic } from "../../src/adreno/isa/mnemonic.ts";
import { simulateCompute } from "../../src/adreno/simulator/engine.ts";
import { compile } from "../../src/api/compile.ts";
import { run } from "../../src/api/run.ts";
import { loadJob } from "../../src/job/load.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileDraw, DRAWS, expectPicture, withShaders } from "../support/known-draws.ts";
import { compileKernel, expectKernel } from "../support/known-kernels.ts";
import { tools } from "../support/oracles.ts";
import { ADRENO_KERNELS } from "./kernels.ts";

describe.skipIf(!tools.glslang)("our code for", () => {
  test.each(Object.entries(ADRENO_KERNELS))("a kernel with %s", (_, kernel) => {
    expectKernel(kernel, (job) => run({ ...job, shader: compileKernel(kernel) }, { on: "a740" }));
  });

  test.each(Object.entries(DRAWS))("a draw with %s", (_, draw) => {
    expectPicture(draw, (job) => run(withShaders(job, compileDraw(draw)), { on: "a740" }));
  });
});

const MOST_EDITS_PER_CASE = 12;

/** What becomes of a case when each instruction, in turn, gets the members that `edit` gives for it. */
function outcomesOf({ bytes, groups, input }, edit) {
  const [program] = compile(bytes, { target: "a740" }).stages;
  const outcomes = [];
  for (let at = 0; at < program.ir3.code_dwords && outcomes.length < MOST_EDITS_PER_CASE; at += 2) {
    const words = new Uint32Array(program.code.slice().buffer);
    const inst = decode(words[at], words[at + 1]);
    const change = edit(inst);
    if (!change) continue;
    encode(Object.assign(inst, change), words, at);
    const { environment } = loadJob({ shader: bytes, buffers: { io: { set: 0, binding: 0, u32: input } } }).dispatch;
    try {
      simulateCompute({ ...program, code: new Uint8Array(words.buffer) }, environment).dispatch(groups);
      outcomes.push("ran");
    } catch (error) {
      outcomes.push(error.code);
    }
  }
  return outcomes;
}

const without =
  (flag) =>
  ({ modifiers }) =>
    modifiers & flag && { modifiers: modifiers & ~flag };
const oneSlotLess = ({ mnemonic, nops, repeat }) =>
  nops > 0 ? { nops: nops - 1 } : mnemonic === Mnemonic.nop && repeat > 0 && { repeat: repeat - 1 };

// Some runs go on, since the path taken does not need what another might.
test.skipIf(!hasCases).each([
  ["(sy)", without(Modifier.Sy), "missing-sync", 0.7],
  ["(ss)", without(Modifier.Ss), "missing-sync", 0.5],
  ["(jp)", without(Modifier.Jp), "missing-join", 0.3],
  ["a delay slot", oneSlotLess, "missing-delay", 0.7],
])("the simulator stops when our code for the cases lacks %s", (_, edit, code, share) => {
  const outcomes = trapCases().flatMap((trap) => outcomesOf(trap, edit));
  const stops = outcomes.filter((outcome) => outcome !== "ran");
  expect(new Set(stops)).toEqual(new Set([`simulate/${code}`]));
  expect(stops.length / outcomes.length).toBeGreaterThan(share);
});
