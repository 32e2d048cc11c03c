import { describe, expect, test } from "vitest";
import { assemble, compile, decodeFaults, disassemble, guard, optimize, run } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";

// `npm run fuzz` is the long run, which also has the watchdog and the commands.
test.skipIf(!hasCorpus || !tools.glslang)(
  "damaged input gives a result or a diagnostic, from every reader",
  { timeout: 600_000 },
  async () => {
    const [{ runTrial }, { READERS }] = await Promise.all([import("./trial.ts"), import("./readers.ts")]);
    const outcomes = Array.from({ length: 950 }, (_, seed) => runTrial(seed));
    expect(outcomes.filter(({ faults }) => faults.length > 0)).toEqual([]);
    // Damage that is always refused would test the first checks only.
    const accepting = outcomes.filter(({ results }) => results > 0).map(({ reader }) => reader);
    expect(new Set(accepting)).toEqual(new Set(Object.keys(READERS)));
  },
);

describe("what the fuzzer has found", () => {
  const module = kernel({ body: "OpStore %out %x" });
  const NO_TEXT = { toString: 0 };

  test.each([
    [{ loopBudget: NO_TEXT }, "not an object"],
    [{ kinds: [NO_TEXT] }, "no kind of guard an object"],
    [{ sites: [NO_TEXT] }, "no site an object"],
    [{ descriptors: null }, "descriptors must be an object"],
    [null, "options must be an object"],
  ])("guard options of the wrong type: %j", (options, message) => {
    expect(() => guard(module, options)).toThrow(message);
  });

  test("values of the wrong type in a site map or in ranges", () => {
    const map = guard(module);
    const decode = (changes, ranges) => () =>
      decodeFaults(new Uint8Array(map.logBytes), { ...map, ...changes }, { ranges });
    expect(decode({ siteCount: NO_TEXT })).toThrow("not an object");
    expect(decode({ sites: [{ ...map.sites[0], facts: { axes: NO_TEXT } }] })).toThrow("each fact of site 1");
    expect(decode({}, [{ name: NO_TEXT, begin: 0, end: 4 }])).toThrow("the name of range 0");
    expect(decode({}, [{ begin: NO_TEXT, end: 4 }])).toThrow("not an object");
  });

  test("a component outside its vector, in a module that is not validated", () => {
    const body = `%pair = OpCompositeConstruct %Pair %x %u
      %squares = OpIMul %Pair %pair %pair
      %mixed = OpVectorShuffle %Pair %squares %squares 0 3421807565
      %product = OpIMul %Pair %mixed %squares
      %word = OpCompositeExtract %uint %product 1
      OpStore %out %word`;
    const optimized = optimize(kernel({ globals: "%Pair = OpTypeVector %uint 2", body }), { skipValidation: true });
    expect(disassemble(optimized)).toMatch(/OpVectorShuffle .* 0 3421807565/);
  });

  test("a branch into the middle of a construct, in a module that is not validated", () => {
    const body = `%is = OpULessThan %bool %x %u
      OpSelectionMerge %second None
      OpBranchConditional %is %astray %second
      %astray = OpLabel
      OpBranch %inside
      %second = OpLabel
      OpSelectionMerge %end None
      OpBranchConditional %is %inside %end
      %inside = OpLabel
      OpBranch %end
      %end = OpLabel`;
    expect(() => optimize(kernel({ body }), { skipValidation: true })).toThrow("enters a construct past its header");
  });

  test("a branch round a header to its merge block, in a module that is not validated", () => {
    const body = `%is = OpULessThan %bool %x %u
      OpBranch %loop
      %loop = OpLabel
      OpLoopMerge %end %latch None
      OpBranch %test
      %test = OpLabel
      OpBranchConditional %is %header %merge
      %header = OpLabel
      OpSelectionMerge %merge None
      OpBranchConditional %is %arm %merge
      %arm = OpLabel
      OpBranch %merge
      %merge = OpLabel
      OpBranch %latch
      %latch = OpLabel
      OpBranch %loop
      %end = OpLabel`;
    expect(() => optimize(kernel({ body }), { skipValidation: true })).toThrow("goes round a header");
  });

  describe.each(["gfx600", "gfx1100", "a740"] as const)("blend sources for %s", (target) => {
    /** Writes an output at each location and index. */
    const writing = (...places: number[][]) => {
      const each = (line) => places.map((place, n) => line(`%o${n}`, ...place)).join("\n");
      return assemble(`OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" ${each((id) => id)}
        OpExecutionMode %main OriginUpperLeft
        ${each((id, location, index) => `OpDecorate ${id} Location ${location}\nOpDecorate ${id} Index ${index}`)}
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %float = OpTypeFloat 32
        %one = OpConstant %float 1
        %Result = OpTypePointer Output %float
        ${each((id) => `${id} = OpVariable %Result Output`)}
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        ${each((id) => `OpStore ${id} %one`)}
        OpReturn
        OpFunctionEnd`);
    };

    test("may come in either order, or the second alone", () => {
      for (const shader of [writing([0, 0], [0, 1]), writing([0, 1], [0, 0]), writing([0, 1])])
        expect(compile(shader, { target }).stages).toHaveLength(1);
    });

    test("are only two", () => {
      expect(() => compile(writing([0, 5]), { target })).toThrow("an Index must be 0 or 1");
    });

    test("leave no room for another target", () => {
      for (const shader of [writing([0, 1], [1, 0]), writing([2, 0], [0, 1]), writing([1, 1])])
        expect(() => compile(shader, { target })).toThrow("can write only colour target 0");
    });
  });

  describe("arrays of millions of descriptors, in a simulator", () => {
    const jobWith = (sets: number[]) => ({
      shader: kernel({
        annotations: sets.map((n) => `OpDecorate %a${n} DescriptorSet ${n}\nOpDecorate %a${n} Binding 0`).join("\n"),
        globals: `%Array = OpTypeArray %Buffer %c16777216
          %ArrayPointer = OpTypePointer StorageBuffer %Array
          ${sets.map((n) => `%a${n} = OpVariable %ArrayPointer StorageBuffer`).join("\n")}`,
        body: sets.map((n) => `%p${n} = OpAccessChain %WordPointer %a${n} %c2 %c0 %c0\nOpStore %p${n} %c7`).join("\n"),
      }),
      buffers: {
        io: { set: 0, binding: 0, size: 256 },
        ...Object.fromEntries(sets.map((set) => [`a${set}`, { set, binding: 0, element: 2, size: 4 }])),
      },
    });

    test("hold what the job binds", () => {
      expect(run(jobWith([1]), { on: "gfx600" }).buffers.a1.u32).toEqual([7]);
    });

    test("are refused where they pass 4 GiB together", () => {
      const sets = Array.from({ length: 16 }, (_, n) => n + 1);
      expect(() => run(jobWith(sets), { on: "gfx600" })).toThrow("no room for descriptor set");
    });
  });
});
