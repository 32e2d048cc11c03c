import { describe, expect, test } from "vitest";
import { disassemble, optimize, validate } from "../../src/index.ts";
import { kernel, times } from "../lower/kernel.ts";
import { count, optimizedKernel, resultsOf } from "./harness.ts";

describe("a loop's boolean phi", () => {
  const loop = (turn) => ({
    globals: "%true = OpConstantTrue %bool %FlagPointer = OpTypePointer Function %bool",
    locals: "%p = OpVariable %FlagPointer Function %q = OpVariable %FlagPointer Function",
    body: `%a = OpULessThan %bool %x %c9 %b = OpULessThan %bool %c4 %x %turns = OpUMod %uint %x %c4
      OpStore %p %a OpStore %q %b OpBranch %loop
      %loop = OpLabel %i = OpPhi %uint %c0 %entry %next %again %oldP = OpLoad %bool %p %oldQ = OpLoad %bool %q
      %repeats = OpULessThan %bool %i %turns OpLoopMerge %end %again None OpBranchConditional %repeats %again %end
      %again = OpLabel %next = OpIAdd %uint %i %c1 ${turn} OpBranch %loop
      %end = OpLabel %r = OpSelect %uint %oldP %c1 %c2 OpStore %out %r`,
  });

  // These crash NVIDIA's compiler.
  test.each(["OpStore %p %b", "OpStore %p %oldQ OpStore %q %oldP"])("is not made for %s", (turn) => {
    for (const options of [{}, { passes: ["ssa"] }] as const)
      expect(count(optimizedKernel(loop(turn), options), "OpPhi %bool")).toBe(0);
  });

  test.each(["OpStore %p %true", "%n = OpULessThan %bool %next %c2 OpStore %p %n"])("is made for %s", (turn) => {
    const text = optimizedKernel(loop(turn));
    expect([count(text, "OpPhi %bool"), count(text, "OpVariable \\S+ Function")]).toEqual([1, 0]);
  });
});

test("a variable stays in memory where its phi would not fit in an instruction", () => {
  const exit = (i) => `%b${i} = OpLabel OpStore %local %c${i % 7} OpBranchConditional %is${i % 7} %end %b${i + 1}`;
  const module = kernel({
    locals: "%local = OpVariable %LocalPointer Function",
    body: `${times(7, (i) => `%is${i} = OpIEqual %bool %x %c${i}`)} OpBranch %loop
      %loop = OpLabel OpLoopMerge %end %again None OpBranch %b0 ${times(32767, exit)}
      %b32767 = OpLabel OpBranch %end %again = OpLabel OpBranch %loop
      %end = OpLabel %r = OpLoad %uint %local OpStore %out %r`,
  });
  const output = optimize(module, { passes: ["ssa"] });
  expect(validate(output)).toEqual([]);
  expect(count(disassemble(output), "OpPhi")).toBe(0);
  expect(resultsOf(output).slice(0, 9)).toEqual([0, 1, 2, 3, 4, 5, 6, 6, 6]);
});
