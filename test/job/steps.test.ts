import { describe, expect, test } from "vitest";
import { INTERPRETER, runOn } from "../../src/api/run.ts";
import { simulator } from "../../src/api/simulators.ts";
import { ENGINES, run } from "../../src/index.ts";
import { emptyFragmentShader, passThroughShader } from "../../src/script/shaders.ts";
import { kernel } from "../lower/kernel.ts";

/** Counts in the buffer from line `line`, while the count is not `end`. */
const loop = (line, end, inside = "") => `OpBranch %before${line}
%before${line} = OpLabel
OpBranch %head${line}
%head${line} = OpLabel
%round${line} = OpPhi %uint %c0 %before${line} %next${line} %latch${line}
OpLine %file ${line} 0
OpLoopMerge %exit${line} %latch${line} None
OpBranch %inside${line}
%inside${line} = OpLabel
${inside}
OpStore %out %round${line}
OpBranch %latch${line}
%latch${line} = OpLabel
%next${line} = OpIAdd %uint %round${line} %c2
%again${line} = OpINotEqual %bool %next${line} ${end}
OpBranchConditional %again${line} %head${line} %exit${line}
%exit${line} = OpLabel`;

const NEARLY_SPENT = { steps: 1_050_000_000 - 4000, subgroups: 4000 };
const [NEVER, SOON] = ["%c1", "%c200"];
const jobOf = (body, more = {}) => ({
  shader: kernel({ annotations: '%file = OpString "a.comp"', body }),
  buffers: { io: { set: 0, binding: 0, size: 256 } },
  ...more,
});

describe.each(ENGINES)("on %s, the message names the loop that does not end", (on) => {
  test.each([
    ["after another", `${loop(3, SOON)}\n${loop(7, NEVER)}`],
    ["around another", loop(7, NEVER, loop(3, SOON))],
    ["inside another", loop(3, SOON, loop(7, NEVER))],
  ])("%s", (_, body) => {
    expect(() => run(jobOf(body, { stepLimit: 20_000 }), { on })).toThrow(/after 20000 steps.*a\.comp:7\)/);
  });
});

describe("the limit on all steps together", () => {
  const afterMost = (job) => () => runOn(simulator(), job, undefined, undefined, { ...NEARLY_SPENT });

  test.each([
    ["the interpreter", INTERPRETER],
    ["a simulator", simulator()],
  ])("grows with the subgroups that %s starts", (_, backend) => {
    const tally = { steps: 50_000_000, subgroups: 0 };
    runOn(backend, jobOf(loop(7, SOON), { groups: [20] }), undefined, undefined, tally);
    expect(tally.subgroups).toBe(20);
    const long = jobOf(loop(7, "%c200000"), { groups: [20] });
    expect(() => runOn(backend, long, undefined, undefined, { steps: 50_000_000, subgroups: 0 })).toThrow(
      "the job is still running after 50250000 steps",
    );
  });

  test("does not call a long job endless", () => {
    expect(afterMost(jobOf(loop(7, SOON), { groups: [65535] }))).toThrow(/^(?!.*endless).*still running/);
  });

  test("stops many invocations that each stay below their own", () => {
    expect(afterMost(jobOf(loop(7, SOON)))).not.toThrow();
    expect(afterMost(jobOf(loop(7, SOON), { groups: [65535] }))).toThrow(/all invocations together.*a\.comp:7\)/);
  });

  test("stops a job that has no loop", () => {
    expect(afterMost(jobOf("OpStore %out %x", { groups: [65535] }))).toThrow(
      "the job is still running after 1050000000",
    );
  });

  test("counts on from one job of a script to the next", () => {
    const tally = { ...NEARLY_SPENT };
    const runMany = () =>
      Array.from({ length: 100 }, () => runOn(simulator(), jobOf(loop(7, SOON)), undefined, undefined, tally));
    expect(runMany).toThrow(/all invocations together|in all waves/);
  });
});

test("pixels that no shader runs for count too", () => {
  const draw = {
    vertex: passThroughShader(),
    fragment: emptyFragmentShader(),
    vertexBindings: [{ binding: 0, buffer: "corners", stride: 8 }],
    attributes: [{ location: 0, binding: 0, format: "r32g32_sfloat" }],
    count: 3,
    depth: { image: "depth", compare: "never" as const },
  };
  const job = {
    buffers: { corners: { f32: [-1, -1, 3, -1, -1, 3] } },
    images: { depth: { format: "d16_unorm", width: 512, height: 512 } },
    draws: [draw],
  };
  expect(() => runOn(simulator(), job, undefined, false, { ...NEARLY_SPENT })).toThrow(/still being rasterized/);
});
