// The arms of a selection may meet before its merge block. No GLSL compiler writes that, so random programs lack it.
import { describe, expect, test } from "vitest";
import { optimize, run } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { hasClang } from "../msl/clang.ts";
import { runAsMetal } from "../msl/run.ts";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { runOnBoth } from "./engines.ts";

const bit = (n) => `%masked${n} = OpBitwiseAnd %uint %x %c${n} %has${n} = OpINotEqual %bool %masked${n} %c0`;
const select = (arms) =>
  `${bit(1)} ${bit(2)} ${bit(4)} OpSelectionMerge %merge None OpBranchConditional %has1 %left %right ${arms}
   OpStore %out %result`;

const SHAPES = {
  "one arm runs into the other": [
    select(`%right = OpLabel %a = OpIAdd %uint %x %c100 OpBranch %left
      %left = OpLabel %b = OpPhi %uint %x %entry %a %right %result = OpIMul %uint %b %c3 OpBranch %merge
      %merge = OpLabel`),
    (x) => 3 * (x & 1 ? x : x + 100),
  ],
  "both run into a block that may leave early": [
    select(`%left = OpLabel OpSelectionMerge %inner None OpBranchConditional %has2 %deep %inner
      %deep = OpLabel OpBranch %inner
      %inner = OpLabel %a = OpPhi %uint %c10 %left %c20 %deep OpBranch %join
      %right = OpLabel OpBranch %join
      %join = OpLabel %b = OpPhi %uint %a %inner %c30 %right %sum = OpIAdd %uint %b %x
      OpBranchConditional %has4 %merge %rest
      %rest = OpLabel %twice = OpIMul %uint %sum %c2 OpBranch %merge
      %merge = OpLabel %factor = OpPhi %uint %c0 %join %twice %rest %result = OpIAdd %uint %factor %sum`),
    (x) => (x + (x & 1 ? (x & 2 ? 20 : 10) : 30)) * (x & 4 ? 1 : 3),
  ],
  "an arm may also leave before they meet": [
    select(`%left = OpLabel OpBranchConditional %has2 %merge %join
      %right = OpLabel OpBranchConditional %has4 %join %merge
      %join = OpLabel %a = OpPhi %uint %c10 %left %c20 %right %sum = OpIAdd %uint %a %x OpBranch %merge
      %merge = OpLabel %result = OpPhi %uint %c1 %left %c2 %right %sum %join`),
    (x) => (x & 1 ? (x & 2 ? 1 : x + 10) : x & 4 ? x + 20 : 2),
  ],
  "the arms also leave and continue a loop": [
    `${bit(2)} ${bit(4)} OpBranch %head
      %head = OpLabel %i = OpPhi %uint %c0 %entry %next %latch %total = OpPhi %uint %c0 %entry %kept %latch
      %next = OpIAdd %uint %i %c1 %goesOn = OpULessThan %bool %next %c3 OpLoopMerge %done %latch None OpBranch %body
      %body = OpLabel %shifted = OpShiftRightLogical %uint %x %i %low = OpBitwiseAnd %uint %shifted %c1
      %isOdd = OpINotEqual %bool %low %c0 OpSelectionMerge %merge None OpBranchConditional %isOdd %left %right
      %left = OpLabel OpBranchConditional %has4 %done %join
      %right = OpLabel OpBranchConditional %has2 %latch %join
      %join = OpLabel %step = OpPhi %uint %c10 %left %c100 %right %sum = OpIAdd %uint %total %step OpBranch %merge
      %merge = OpLabel OpBranch %latch
      %latch = OpLabel %kept = OpPhi %uint %total %right %sum %merge OpBranchConditional %goesOn %head %done
      %done = OpLabel %result = OpPhi %uint %total %left %kept %latch OpStore %out %result`,
    (x) => {
      let total = 0;
      for (let i = 0; i < 3 && !((x >> i) & 1 && x & 4); i++) total += (x >> i) & 1 ? 10 : x & 2 ? 0 : 100;
      return total;
    },
  ],
};

describe.each(Object.entries(SHAPES))("a selection where %s", (_, [body, model]) => {
  const shader = kernel({ body });
  const job = { shader, buffers: { io: { set: 0, binding: 0, size: 256 } } };
  const expected = Array.from({ length: 64 }, (_, x) => model(x));

  test.skipIf(!tools.spirvVal)("is valid, also when optimized", () => {
    expect([shader, optimize(shader)].map((module) => validationErrors(module))).toEqual(["", ""]);
  });

  test("gives its values on every engine", () => {
    const others = [
      ["optimized", run({ ...job, shader: optimize(shader) })],
      ["guarded", run(job, { guard: true })],
    ];
    for (const [engine, { buffers }] of [...runOnBoth(job), ...others])
      expect(buffers.io.u32, engine).toEqual(expected);
  });

  test.skipIf(!hasClang)("gives them as Metal source", { timeout: 120_000 }, async () => {
    const [result] = await runAsMetal([job]);
    expect(result).toMatchObject({ buffers: { io: { u32: expected } } });
  });
});
