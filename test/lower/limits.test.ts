// Each stated limit: what lies at it compiles, and what lies past it gets this message.
import { describe, expect, test } from "vitest";
import { SHAPES } from "../../bench/shapes.ts";
import { MAX_MODULE_BYTES } from "../../src/base/limits.ts";
import { FEWEST_REGISTERS, verdict } from "../api/modules.ts";
import { kernel, times } from "./kernel.ts";
import { callChain, graphics, refusal, structTree, variableOf } from "./parts.ts";

function pastLimit(most, make) {
  expect(refusal(make(most))).toBe("compiled");
  return refusal(make(most + 1));
}

test("bytes in a module", () => {
  const bytes = new Uint8Array(MAX_MODULE_BYTES + 4);
  bytes.set(kernel({}));
  expect(verdict(bytes)).toMatchInlineSnapshot(
    `"spirv/too-large: the module has 67108868 bytes, and the limit is 67108864"`,
  );
});

test("invocations in a workgroup", () => {
  const make = (n) => ({ entries: `OpEntryPoint GLCompute %main "main"\nOpExecutionMode %main LocalSize 1 ${n} 1` });
  expect(pastLimit(1024, make)).toMatchInlineSnapshot(
    `"limit/workgroup-size: a workgroup of 1 x 1025 x 1 has more than 1024 invocations (at OpEntryPoint, word N)"`,
  );
  expect(refusal(make(0))).toMatchInlineSnapshot(
    `"invalid/workgroup-size: the compute shader has no workgroup size, or one of zero (at OpEntryPoint, word N)"`,
  );
});

describe("nesting", () => {
  test("of types", () => {
    const make = (n) => ({
      globals: `%t0 = OpTypeStruct %uint\n${times(n - 1, (i) => `%t${i + 1} = OpTypeStruct %t${i}`)}`,
      body: `%v = OpUndef %t${n - 1}`,
    });
    expect(pastLimit(256, make)).toMatchInlineSnapshot(
      `"limit/nesting: types nest more than 256 deep (at %N = OpTypeStruct, word N)"`,
    );
  });

  test("of constants", () => {
    const make = (n) => ({
      globals: `%k0 = OpSpecConstant %uint 1\n${times(n - 1, (i) => `%k${i + 1} = OpSpecConstantOp %uint IAdd %k${i} %k${i}`)}`,
      body: `OpStore %out %k${n - 1}`,
    });
    expect(pastLimit(512, make)).toMatchInlineSnapshot(
      `"limit/nesting: definitions form a cycle, or a chain of more than 512 (at %N = OpSpecConstantOp, word N)"`,
    );
  });

  test("of calls", () => {
    expect(pastLimit(256, (n) => callChain(n - 1, 1))).toMatchInlineSnapshot(
      `"limit/nesting: calls nest more than 256 deep (at %N = OpFunctionCall, word N)"`,
    );
  });

  test("of control flow", { timeout: 30_000 }, () => {
    expect(pastLimit(1023, SHAPES["nested ifs"].make)).toMatchInlineSnapshot(
      `"limit/nesting: control flow nests more than 1023 deep (at OpBranchConditional, word N)"`,
    );
    expect(refusal(SHAPES["nested loops"].make(1024))).toMatchInlineSnapshot(
      `"limit/nesting: control flow nests more than 1023 deep (at OpBranch, word N)"`,
    );
  });

  test("that never ends", () => {
    expect(refusal({ body: "%again = OpFunctionCall %void %main" })).toMatchInlineSnapshot(
      `"invalid/recursion: %N calls itself, which shaders may not (at %N = OpFunctionCall, word N)"`,
    );
    expect(refusal({ globals: "%T = OpTypeStruct %T", body: "%v = OpUndef %T" })).toMatchInlineSnapshot(
      `"limit/nesting: definitions form a cycle, or a chain of more than 512 (at %N = OpTypeStruct, word N)"`,
    );
  });
});

describe("memory", () => {
  const indexed = (storage) => (words) => ({
    ...variableOf(storage, `%T = OpTypeArray %uint %c${words}`),
    body: "%at = OpAccessChain %Word %v %x\nOpStore %at %u",
  });

  test("that a workgroup shares", () => {
    expect(pastLimit(8192, indexed("Workgroup"))).toMatchInlineSnapshot(
      `"unsupported/hardware: the compute shader "main" needs 32772 bytes of shared memory, and GFX6 has 32768; the first target that has enough is gfx900 (at OpEntryPoint, word N)"`,
    );
  });

  test("of one invocation", () => {
    expect(pastLimit(32764, indexed("Private"))).toMatchInlineSnapshot(
      `"limit/scratch: the compute shader "main" needs 131060 bytes for each invocation, and the hardware allows 131056 (at OpEntryPoint, word N)"`,
    );
  });

  test("for values that are live at once", { timeout: 30_000 }, () => {
    const parts = {
      annotations: "OpDecorate %Many ArrayStride 4\nOpMemberDecorate %T 0 Offset 0\nOpDecorate %v Binding 1",
      ...variableOf("StorageBuffer", "%Many = OpTypeArray %uint %c40000\n%T = OpTypeStruct %Many"),
      body: "%whole = OpLoad %T %v\nOpStore %out %x\nOpStore %v %whole",
    };
    expect(refusal(parts, FEWEST_REGISTERS)).toMatchInlineSnapshot(
      `"limit/registers: the compute shader "main" does not fit 16 VGPRs, even with spilling (at OpEntryPoint, word N)"`,
    );
  });

  test("of any variable", () => {
    expect(refusal(indexed("Private")(2 ** 32 - 1))).toMatchInlineSnapshot(
      `"limit/variable-size: variables take more than 16777216 bytes (at %N = OpVariable, word N)"`,
    );
  });

  test("in one value", () => {
    const make = (n) => ({ globals: `%T = OpTypeArray %uint %c${n}`, body: "%v = OpUndef %T" });
    expect(pastLimit(2 ** 16, make)).toMatchInlineSnapshot(
      `"limit/value-size: a value has more than 65536 words (at %N = OpUndef, word N)"`,
    );
  });
});

test.each(["Private", "Workgroup", "Input"])("a %s variable cannot hold a runtime array", (storage) => {
  const parts = { ...variableOf(storage, "%T = OpTypeStruct %words"), annotations: "OpDecorate %v Location 0" };
  expect(refusal({ ...parts, body: "%at = OpAccessChain %Word %v %c0 %c0\n%word = OpLoad %uint %at" })).toBe(
    "invalid/instruction: only a buffer or a descriptor array can have no length (at %N = OpVariable, word N)",
  );
});

describe("descriptors", () => {
  const buffers = (set, count) => ({
    annotations: `OpDecorate %v DescriptorSet ${set}\nOpDecorate %v Binding 1`,
    ...variableOf("StorageBuffer", `%T = OpTypeArray %Buffer %c${count}`),
    body: "%at = OpAccessChain %WordPointer %v %c0 %c0 %c0\nOpStore %at %x",
  });

  test("sets", () => {
    expect(pastLimit(31, (set) => buffers(set, 1))).toMatchInlineSnapshot(
      `"limit/descriptors: descriptor set 32 is past the last that is supported, 31 (at %N = OpVariable, word N)"`,
    );
  });

  test("in a binding", () => {
    expect(pastLimit(2 ** 24, (count) => buffers(0, count))).toMatchInlineSnapshot(
      `"limit/descriptors: a binding has more than 16777216 descriptors (at %N = OpVariable, word N)"`,
    );
  });

  test("in a set", () => {
    const descriptors = [{ set: 3, binding: 0, type: "combinedImageSampler", count: 2 ** 24 }];
    expect(refusal({}, { descriptors })).toMatchInlineSnapshot(
      `"limit/descriptors: descriptor set 3 is larger than 1 GiB"`,
    );
  });
});

describe("interfaces", () => {
  const output = (model, decoration, type) =>
    graphics(model, {
      annotations: `OpDecorate %v ${decoration}`,
      ...variableOf("Output", `%float = OpTypeFloat 32\n${type}\n%zero = OpConstantNull %T`),
      body: "OpStore %v %zero",
    });
  const located = (model) => (location) => output(model, `Location ${location}`, "%T = OpTypeVector %float 4");

  test("colour outputs", () => {
    expect(pastLimit(7, located("Fragment"))).toMatchInlineSnapshot(
      `"limit/locations: the fragment shader "main" writes colour target 8, but the last is 7 (at OpEntryPoint, word N)"`,
    );
  });

  test("varyings", () => {
    expect(pastLimit(31, located("Vertex"))).toMatchInlineSnapshot(
      `"limit/varyings: the vertex shader "main" has varyings that need more than 32 locations (at OpEntryPoint, word N). Linking the vertex and fragment stages packs them."`,
    );
  });

  test("locations", () => {
    expect(refusal(located("Vertex")(64))).toMatchInlineSnapshot(
      `"limit/locations: location 64 runs past the last that is supported, 63 (at %N = OpVariable, word N)"`,
    );
    expect(refusal(output("Vertex", "Location 0", "%T = OpTypeArray %float %c1000"))).toMatchInlineSnapshot(
      `"limit/locations: %N is too large for an interface (at %N = OpVariable, word N)"`,
    );
  });

  test("clip and cull distances", () => {
    const make = (n) => ({
      ...output(
        "Vertex",
        "Block",
        `%Clip = OpTypeArray %float %c4\n%Cull = OpTypeArray %float %c${n - 4}\n%T = OpTypeStruct %Clip %Cull`,
      ),
      annotations: "OpMemberDecorate %T 0 BuiltIn ClipDistance\nOpMemberDecorate %T 1 BuiltIn CullDistance",
    });
    expect(pastLimit(8, make)).toMatchInlineSnapshot(
      `"limit/distances: the vertex shader "main" writes more than 8 clip and cull distances (at OpEntryPoint, word N)"`,
    );
  });
});

describe("a small module that stands for a huge one", { timeout: 30_000 }, () => {
  test("through calls", () => {
    expect(refusal(callChain(60, 2))).toMatch(
      /^limit\/code-size: the shader grows too large once its calls are inlined/,
    );
  });

  test("through calls of a function with many blocks that never run", () => {
    const skipped = `OpSelectionMerge %end None
      OpBranchConditional %yes %end %b0
      ${times(3000, (i) => `%b${i} = OpLabel\nOpBranch ${i < 2999 ? `%b${i + 1}` : "%end"}`)}
      %end = OpLabel`;
    expect(refusal({ ...callChain(40, 2, skipped), globals: "%yes = OpConstantTrue %bool" })).toMatch(
      /^limit\/code-size/,
    );
  });

  test("through a large variable and many edges", () => {
    const body = `%all = OpCompositeConstructReplicateEXT %T %x
      OpSelectionMerge %end None
      OpSwitch %u %end ${times(3000, (i) => `${i} %case${i}`, " ")}
      ${times(3000, (i) => `%case${i} = OpLabel\n${i === 0 ? "OpStore %v %all" : ""}\nOpBranch %end`)}
      %end = OpLabel`;
    expect(refusal({ ...variableOf("Private", "%T = OpTypeArray %uint %c60000"), body })).toMatch(/^limit\/code-size/);
  });

  test("through two families of types with one shape", () => {
    const globals = `${structTree("a", "%uint", 40)}\n${structTree("b", "%uint", 40)}
      %Address = OpTypePointer PhysicalStorageBuffer %a40
      %address = OpUndef %Address`;
    expect(refusal({ globals, body: "%v = OpLoad %b40 %address" })).toMatch(/^limit\/value-size/);
  });

  test("through decoration groups", () => {
    const annotations = `%group = OpDecorationGroup
      ${times(40, (i) => `OpMemberDecorate %group ${i} Offset 0`)}
      OpGroupMemberDecorate %group ${times(30_000, (i) => `%Buffer ${i}`, " ")}`;
    expect(refusal({ annotations })).toMatchInlineSnapshot(
      `"limit/decorations: the module has more than 1048576 decorations (at OpGroupMemberDecorate, word N)"`,
    );
  });

  test("through empty types", () => {
    const parts = variableOf("Workgroup", `${structTree("empty", "", 40)}\n%T = OpTypeStruct %empty40 %uint`);
    expect(refusal({ ...parts, body: "%whole = OpLoad %T %v\nOpStore %v %whole" })).toBe("compiled");
  });
});
