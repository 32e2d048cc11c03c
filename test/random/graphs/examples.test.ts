// Shapes of control flow that no source language gives.
import { expect, test } from "vitest";
import { guard } from "../../../src/api/guard.ts";
import { run } from "../../../src/api/run.ts";
import { validate } from "../../../src/api/validate.ts";
import { kernel } from "../../lower/kernel.ts";
import { optimizedKernel } from "../../optimize/harness.ts";

const globals = "%true = OpConstantTrue %bool";

test("opt opens a selection with one arm, whose merge block heads a loop inside a switch", () => {
  const body = `OpSelectionMerge %end None OpSwitch %x %end 1 %case 2 %case
    %case = OpLabel OpSelectionMerge %loop None OpBranchConditional %true %arm %loop
    %arm = OpLabel OpStore %out %c3 %leaves = OpIEqual %bool %x %c1 OpBranchConditional %leaves %end %loop
    %loop = OpLabel %old = OpLoad %uint %out %new = OpIAdd %uint %old %c2 OpStore %out %new
    %repeats = OpULessThan %bool %new %c9 OpLoopMerge %after %loop None OpBranchConditional %repeats %loop %after
    %after = OpLabel OpBranch %end %end = OpLabel`;
  expect(optimizedKernel({ globals, body })).toContain("OpLoopMerge");
});

test("guard cuts a loop with no test, whose merge block heads another loop", () => {
  const module = kernel({
    body: `OpBranch %loop
      %loop = OpLabel %i = OpPhi %uint %c0 %entry %next %again OpLoopMerge %second %again None OpBranch %work
      %work = OpLabel %next = OpIAdd %uint %i %c1 %isLate = OpULessThan %bool %c2 %next
      OpSelectionMerge %again0 None OpBranchConditional %isLate %late %again0
      %late = OpLabel %kept = OpIAdd %uint %next %x %ends = OpULessThan %bool %c5 %kept
      OpBranchConditional %ends %second %again0
      %again0 = OpLabel OpBranch %again %again = OpLabel OpBranch %loop
      %second = OpLabel %old = OpLoad %uint %out %new = OpIAdd %uint %old %kept OpStore %out %new
      %repeats = OpULessThan %bool %new %c99 OpLoopMerge %end %second None OpBranchConditional %repeats %second %end
      %end = OpLabel`,
  });
  const { code } = guard(module);
  expect([validate(module), validate(code)]).toEqual([[], []]);
  const job = { shader: module, buffers: { io: { set: 0, binding: 0, size: 256 } } };
  expect(run(job, { guard: {} }).buffers.io.u32.slice(0, 6)).toEqual([102, 102, 102, 102, 105, 104]);
});

test("guard refuses a loop with no exit in a continue construct", () => {
  const module = kernel({
    body: `%hangs = OpIEqual %bool %x %c99 OpBranch %loop
      %loop = OpLabel OpLoopMerge %end %again None OpBranch %again
      %again = OpLabel OpSelectionMerge %latch None OpBranchConditional %hangs %endless %latch
      %endless = OpLabel OpLoopMerge %never %endless None OpBranch %endless %never = OpLabel OpBranch %latch
      %latch = OpLabel %old = OpLoad %uint %out %repeats = OpIEqual %bool %old %c99 OpBranchConditional %repeats %loop %end
      %end = OpLabel`,
  });
  expect(validate(module)).toEqual([]);
  expect(() => guard(module)).toThrow(expect.objectContaining({ code: "guard/endless-loop" }));
});
