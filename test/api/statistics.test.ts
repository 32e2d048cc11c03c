import { describe, expect, test } from "vitest";
import { profileCode } from "../../src/adreno/profile.ts";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { assembleCode, compareStatistics, compile, listing, statistics } from "../../src/index.ts";
import { totalCycles } from "../../src/machine/profile.ts";
import { kernel } from "../lower/kernel.ts";
import { acoPrograms, hasAco } from "../support/aco.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

/** The classes by how their instructions are spelled. The first that fits counts. */
const SPELLINGS = {
  gfx600: {
    waits: /^s_waitcnt/,
    nops: /^[sv]_nop/,
    branches: /^s_c?branch/,
    control: /^s_(endpgm|barrier|sendmsg)/,
    scalarMemory: /^s_(buffer_)?load/,
    scalarAlu: /^s_/,
    interpolations: /^v_interp/,
    vectorAlu: /^v_/,
    localMemory: /^ds_/,
    exports: /^exp/,
    vectorMemory: /^(t?buffer|image)_/,
  },
  a740: {
    nops: /^nop/,
    branches: /^(br|jump|getone|bany|ball)\b/,
    control: /^(end|bar|fence|ccinv|kill|getwid|getfiberid)\b/,
    moves: /^(mov|cov|swz)/,
    specialFunctions: /^(rcp|rsq|log2|exp2|sin|cos|sqrt)\b/,
    textures: /^(i?sam|brcst|quad_shuffle)/,
    interpolations: /^(bary|flat)/,
    localMemory: /^(ldl|stl|shfl|atomic\.(?![bg]\.))/,
    vectorMemory: /^(ld|st|atomic|resinfo)/,
    vectorAlu: /^/,
  },
};

describe.skipIf(!hasCases)("instructions by class", () => {
  test.each(["gfx600", "a740"] as const)("agree with the listing's spelling on %s", (target) => {
    for (const { bytes, name } of trapCases()) {
      const [stage] = compile(bytes, { target }).stages;
      const classes = Object.entries(SPELLINGS[target]);
      const counts = Object.fromEntries(classes.map(([name]) => [name, 0]));
      const lines = listing(stage).split("\n");
      for (const line of lines.filter((text) => !/^[;@]|:$/.test(text)).slice(0, stage.stats.instructions)) {
        const spelled = line.replace(/^.*; /, "").replace(/^(\(\w+\)|\s)*/, "");
        counts[classes.find(([, pattern]) => pattern.test(spelled))?.[0] ?? "none"]++;
      }
      expect(statistics(stage), name).toMatchObject({ ...stage.stats, ...counts });
    }
  });

  test.skipIf(!hasAco).each(CHIPS.filter(({ waveSize }) => waveSize === 64))(
    "add up to ACO's own count for its $name code",
    (chip) => {
      const pipelines = trapCases().map(({ bytes }) => [bytes]);
      const programs = acoPrograms(pipelines.slice(0, 12), { chip }).flatMap((stages) => stages ?? []);
      expect(programs.length).toBeGreaterThan(8);
      for (const program of programs) {
        const all = statistics(program);
        const counted = Object.keys(SPELLINGS.gfx600).reduce((sum, name) => sum + all[name], 0);
        // ACO's size holds the padding of the later chips, and its count does not.
        const padding = listing(program).match(/s_code_end/g)?.length ?? 0;
        expect(counted - padding).toBe(program.stats.instructions);
      }
    },
  );
});

describe("Adreno", () => {
  const cyclesOf = (...lines) => totalCycles(profileCode(assembleCode(lines.join("\n"), { target: "a740" })));
  const SAMPLE = "sam.base0 (f32)(xyzw)r1.x, r0.x, s#0, t#0";

  test.each([
    ["repeats and delay slots", ["(rpt2)add.f r0.x, (r)r1.x, r2.x", "(nop3) mul.f r0.x, r0.x, r0.x"], 7, 7],
    ["a special function", ["rcp r0.x, r0.x", "(ss)end"], 12, 2],
    ["a sample", [SAMPLE, "(sy)end"], 66, 2],
    ["two samples that overlap", [SAMPLE, SAMPLE, "(sy)end"], 67, 3],
    ["work in a sample's shadow", [SAMPLE, "(rpt5)nop", "(sy)end"], 66, 8],
    ["a sample that nothing waits for", [SAMPLE, "(ss)end"], 2, 2],
    ["nested loops", ["l0:", "nop", "l1:", "nop", "br p0.x, #l1", "br p0.y, #l0", "end"], 145, 145],
  ])("cycles of %s", (_, lines, cycles, issueCycles) => {
    expect(cyclesOf(...lines)).toEqual({ cycles, issueCycles });
  });

  test.skipIf(!tools.glslang).each([
    [64, 256, 16],
    [64, 2048, 8],
    [256, 4096, 8],
    [130, 2049, 12],
    [64, 8192, 2],
  ])("waves of %i threads with %i shared words", (threads, words, wavesPerSimd) => {
    const source = `#version 450
      layout(local_size_x = ${threads}) in; shared uint s[${words}]; layout(binding = 0) buffer B { uint n[]; };
      void main() { s[n[0]] = 1; barrier(); n[1] = s[n[2]]; }`;
    const [stage] = compile(compileGlsl(source, "comp"), { target: "a740" }).stages;
    expect(statistics(stage)).toMatchObject({ wavesPerSimd, ldsBytes: 4 * words });
  });

  test.each([
    [12, 0, 16],
    [13, 0, 14],
    [32, 0, 6],
    [48, 0, 4],
    [4, 20, 12],
  ])("waves with %i registers and a branch stack of %i", (registers, branch_stack_hw, waves) => {
    const [stage] = compile(kernel({ body: "OpStore %out %u" }), { target: "a740" }).stages;
    stage.ir3.max_full_register = registers - 1;
    stage.ir3.binding_state.branch_stack_hw = branch_stack_hw;
    expect(statistics(stage).wavesPerSimd).toBe(waves);
  });
});

test("statistics are refused for what is no machine code", () => {
  const [stage] = compile(kernel({ body: "OpStore %out %u" }), { target: "spirv" }).stages;
  for (const each of [stage, undefined, {}]) expect(() => statistics(each as never)).toThrow("AMD or Adreno code");
});

describe("a comparison", () => {
  const row = (input, stats) => ({ input, entry: "main", stage: "compute", stats });
  const inputsOf = (shaders) => shaders.map(({ input }) => input);

  test("ranks by the largest relative change, and sums what both sides have", () => {
    const base = { instructions: 100, wavesPerSimd: 8, spilledVgprs: 0, moves: 1 };
    const changed = {
      slight: { instructions: 110 },
      fewerWaves: { wavesPerSimd: 4, instructions: 50 },
      spills: { spilledVgprs: 3 },
      otherMix: { moves: 9 },
      better: { instructions: 90 },
      moreWaves: { wavesPerSimd: 10 },
    };
    const before = [...Object.keys(changed), "gone"].map((name) => row(name, base));
    const after = Object.entries({ added: {}, ...changed }).map(([name, stats]) => row(name, { ...base, ...stats }));
    const { regressions, improvements, totals, onlyBefore, onlyAfter } = compareStatistics(before, after);
    expect([regressions, improvements, onlyBefore, onlyAfter].map(inputsOf)).toEqual([
      ["spills", "fewerWaves", "slight"],
      ["moreWaves", "better"],
      ["gone"],
      ["added"],
    ]);
    expect(totals[0]).toEqual({ statistic: "instructions", before: 600, after: 550, rose: 1, fell: 2 });
  });

  test("pairs the shaders of two folders, and repeated names in order", () => {
    const before = ["old/a.spv", "old/x/a.spv", "old/x/a.spv"].map((name, n) => row(name, { vgprs: n + 1 }));
    const after = ["C:\\new\\x\\a.spv", "C:\\new\\x\\a.spv", "C:\\new\\a.spv"];
    const rows = after.map((name, n) => row(name, { vgprs: ((n + 1) % 3) + 1 }));
    expect(compareStatistics(before, rows)).toMatchObject({ shaders: 3, regressions: [], improvements: [] });
  });
});
