// ACO's code runs on real chips, so right answers from it, and no stop, check the simulator from outside.

import { beforeAll, describe, expect, test } from "vitest";
import { CHIPS, Feature, hasFeature } from "../../src/amd/isa/chip.ts";
import { decode } from "../../src/amd/isa/decode.ts";
import { Instruction } from "../../src/amd/isa/instruction.ts";
import { listing, wordsOf } from "../../src/amd/isa/listing.ts";
import { Mnemonic } from "../../src/amd/isa/mnemonic.ts";
import { floatBits } from "../../src/semantics/bits.ts";
import { acoPrograms, hasAco } from "../support/aco.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileKernel, expectKernel, KERNELS } from "../support/known-kernels.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { tools } from "../support/oracles.ts";
import { refinish } from "./refinish.ts";

describe.skipIf(!hasAco || !hasCases).each(CHIPS)(
  "ACO's code on $name, waves of $waveSize, for the trap cases",
  (chip) => {
    const cases = trapCases();
    let programs = [];
    beforeAll(() => {
      programs = acoPrograms(
        cases.map(({ bytes }) => [bytes]),
        { chip },
      ).map(([program]) => program);
    }, 60_000);
    const run = (program, { groups, input }) =>
      simulatePrograms([program], { groups, buffers: { io: { set: 0, binding: 0, u32: input } } }).buffers.io.u32;

    test.each(cases.map((trap, index) => [trap.name, trap, index]))("%s", (_, trap, index) => {
      expect(run(programs[index], trap)).toEqual(trap.expect);
      expect(run(refinish(programs[index]), trap)).toEqual(trap.expect);
    });

    test.skipIf(!hasLlvmMc)("has listings that assemble to the same bytes", () => {
      const texts = programs.map(({ code, stats }) => listing(chip, code, stats.codeBytes));
      expect(assembleListings(texts, chip)).toEqual(programs.map(({ code }) => code));
    });

    test("stops when a wait is taken out, but for the few that the path taken does not need", () => {
      const NOP = 0xbf800000;
      const outcomes = programs.flatMap((program, index) =>
        waitsOf(chip, program)
          .slice(0, 6)
          .map((at) => {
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
  },
);

function waitsOf(chip, { code, stats }) {
  const words = wordsOf(code);
  const inst = new Instruction();
  const waits = [];
  for (let at = 0; 4 * at < stats.codeBytes; ) {
    const next = decode(chip, words, at, inst);
    if (inst.mnemonic === Mnemonic.s_waitcnt) waits.push(at);
    at = next;
  }
  return waits;
}

/** These reach the 16-bit, packed and sub-word instructions. */
const SMALL_KERNELS = {
  "halves, packed and not": {
    body: `f16vec2 h = f16vec2(i & 15, 2) * f16vec2(0.5, -3) + f16vec2(zero + 1, i & 7); float16_t m = max(h.x, h.y) - floor(h.x);
      u16vec2 u = u16vec2(i * 700, i) * uint16_t(zero + 3) + u16vec2(5, 60000); int16_t s = min(int16_t(i) - 50s, 7s) >> 1;
      r = uvec4(floatBitsToUint(float(h.x) * float(h.y) + 1), floatBitsToUint(float(m)), pack32(u), int(s) + int(h.x < h.y));`,
    needsHalves: true,
    expected: (i) => {
      const [x, y] = [(i & 15) / 2 + 1, (i & 7) - 6];
      const packed = ((i * 2100 + 5) & 0xffff) | ((i * 3 + 60000) << 16);
      return [
        floatBits(x * y + 1),
        floatBits(Math.max(x, y) - Math.floor(x)),
        packed,
        (Math.min(i - 50, 7) >> 1) + +(x < y),
      ];
    },
  },
  "bytes, carries and wide LDS accesses": {
    declare: "shared uvec4 wide[96];",
    body: `wide[i] = uvec4(i, i * 0x01020304, 3, ~i); barrier(); uvec4 w = wide[95 - i]; uint c; u8vec4 b = unpack8(w.y);
      r = uvec4(pack32(b.wxzy + uint8_t(9)), uaddCarry(w.w, 50, c), 0, ((w.y >> 16) & 255) * (w.y & 0xffff)); r.z = c + w.x * w.z;`,
    expected: (i) => {
      const y = Math.imul(95 - i, 0x01020304);
      const bytes = [3, 0, 2, 1].map((n, place) => (((y >> (8 * n)) + 9) & 255) << (8 * place));
      return [bytes.reduce((a, b) => a | b), i - 46, +(i > 45) + 3 * (95 - i), ((y >> 16) & 255) * (y & 0xffff)];
    },
  },
};

const kernels = Object.entries({ ...KERNELS, ...SMALL_KERNELS });
const modules = [];

describe.skipIf(!hasAco || !tools.glslang).each(CHIPS)(
  "ACO's code on $name, waves of $waveSize, for a kernel with",
  (chip) => {
    let programs = [];
    beforeAll(() => {
      if (modules.length === 0) modules.push(...kernels.map(([, kernel]) => [compileKernel(kernel)]));
      programs = acoPrograms(modules, { chip });
    }, 60_000);

    const supported = kernels
      .map((entry, index) => [...entry, index])
      .filter(([, kernel]) => !kernel.needsHalves || hasFeature(chip, Feature.Half));
    test.each(supported)("%s", (_, kernel, index) => {
      expectKernel(kernel, (job) => simulatePrograms(programs[index], job), chip.waveSize);
      // Before GFX10 the words do not say how long an image address is, which our waits need to know.
      if (kernel.job?.images && !hasFeature(chip, Feature.ImageDimension)) return;
      expectKernel(kernel, (job) => simulatePrograms(programs[index].map(refinish), job), chip.waveSize);
    });

    test("scratch space and constant data has both", () => {
      const [{ stats, code }] = programs[Object.keys(KERNELS).indexOf("scratch space and constant data")];
      expect([stats.scratchBytesPerWave > 0, code.length > stats.codeBytes]).toEqual([true, true]);
    });
  },
);
