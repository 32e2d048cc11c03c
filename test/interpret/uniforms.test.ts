// The interpreter computes once what all lanes share. Each lane must still see the value that it would have computed.
import { describe, expect, test } from "vitest";
import { run } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";

/** Counts from 0 while `%next` is below `end`, with `inside` in each round. */
const loop = (end: string, inside = ""): string => `OpBranch %head
%head = OpLabel
%round = OpPhi %uint %c0 %entry %next %head
%next = OpIAdd %uint %round %c1
${inside}
%again = OpULessThan %bool %next ${end}
OpLoopMerge %exit %head None
OpBranchConditional %again %head %exit
%exit = OpLabel`;

const CASES: [string, string, (x: number, lanes: number) => number][] = [
  ["a counter that all lanes end with", `${loop("%c70")}\nOpStore %out %next`, () => 70],
  ["a counter that lanes leave at different rounds", `${loop("%x")}\nOpStore %out %next`, (x) => Math.max(x, 1)],
  [
    "a counter that meets a lane's own value",
    loop("%c70", "%sum = OpIAdd %uint %round %x\nOpStore %out %sum"),
    (x) => 69 + x,
  ],
  [
    "a value that is shared in the first round only",
    `${loop("%c3", "%product = OpIMul %uint %own %c5\n%more = OpIAdd %uint %product %x").replace(
      "%next = ",
      "%own = OpPhi %uint %c1 %entry %more %head\n%next = ",
    )}\nOpStore %out %more`,
    (x) => 125 + 31 * x,
  ],
  [
    "a shuffle, where a lane that names no active one keeps its value",
    "%from = OpIAdd %uint %x %c3\n%got = OpGroupNonUniformShuffle %uint %c3 %x %from\nOpStore %out %got",
    (x, lanes) => (x + 3 < Math.min(64, lanes) ? x + 3 : x),
  ],
  [
    "a counter that is read from the last lane",
    `${loop("%c70")}\n%count = OpGroupNonUniformIAdd %uint %c3 Reduce %next\nOpStore %out %count`,
    (x, lanes) => 70 * Math.min(64, lanes - (x & ~63)),
  ],
];

describe.each([1, 7, 64, 100])("in a workgroup of %i", (lanes) => {
  test.each(CASES)("%s", (_, body, expected) => {
    const shader = kernel({
      imports: "OpCapability GroupNonUniformArithmetic\nOpCapability GroupNonUniformShuffle",
      entries: `OpEntryPoint GLCompute %main "main" %index\nOpExecutionMode %main LocalSize ${lanes} 1 1`,
      body,
    });
    const { buffers } = run({ shader, groups: [2], buffers: { io: { set: 0, binding: 0, size: 4 * lanes } } });
    expect(buffers.io.u32).toEqual(Array.from({ length: lanes }, (_, x) => expected(x, lanes)));
  });
});
