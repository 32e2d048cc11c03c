import { describe, expect, test } from "vitest";
import { ShaderError, validate } from "../../src/index.ts";
import { hasOracle, oracleVerdicts } from "./oracle.ts";
import { shader } from "./shader.ts";

const fragment = (list = "") => `OpEntryPoint Fragment %main "main" ${list} | OpExecutionMode %main OriginUpperLeft`;
const buffer = (second, storage = "StorageBuffer") => ({
  decorations: `OpDecorate %block Block | OpMemberDecorate %block 0 Offset 0 | OpMemberDecorate %block 1 Offset ${second}
    OpDecorate %data DescriptorSet 0 | OpDecorate %data Binding 0`,
  declarations: `%block = OpTypeStruct %float %vec3 | %pointer = OpTypePointer ${storage} %block | %data = OpVariable %pointer ${storage}`,
});
const input = (type) => `%pointer = OpTypePointer Input ${type} | %in = OpVariable %pointer Input`;
const loop = (inside, latch = "OpBranch %head") =>
  `OpBranch %head | %head = OpLabel | OpLoopMerge %end %next None | OpBranch %body | %body = OpLabel | ${inside}
   %next = OpLabel | ${latch} | %end = OpLabel`;

/** A module with one fault, the family that reports it, and the end of its VUID. */
const FAULTS = {
  "a missing capability, once": [{ declarations: "%long = OpTypeInt 64 0 | %signed = OpTypeInt 64 1" }, "capability"],
  "a capability that Vulkan lacks": [{ features: "OpCapability Linkage" }, "capability"],
  "an instruction of a later version": [
    {
      declarations: "%a = OpTypeStruct %uint | %b = OpTypeStruct %uint | %x = OpUndef %a",
      body: "%y = OpCopyLogical %b %x",
    },
    "version",
  ],
  "an undefined id, once": [{ body: "%a = OpIAdd %uint %lost %one | %b = OpIAdd %uint %lost %a" }, "id"],
  "a wrong result type, without its users": [
    { body: "%a = OpFAdd %uint %half %half | %b = OpFMul %float %a %a" },
    "operand-type",
  ],
  "a repeated type, without its users": [
    { declarations: "%again = OpTypeFloat 32 | %x = OpConstant %again 1", body: "%a = OpFAdd %float %x %x" },
    "type",
  ],
  "a lost label, once": [{ body: "OpReturn | %a = OpIAdd %uint %one %one | %b = OpIAdd %uint %a %a" }, "order"],
  "an index outside a vector": [{ body: "%v = OpUndef %vec3 | %x = OpCompositeExtract %float %v 3" }, "composite"],
  "a use that its definition does not dominate": [
    {
      body: "OpSelectionMerge %end None | OpBranchConditional %true %then %end | %then = OpLabel | %a = OpIAdd %uint %one %one | OpBranch %end | %end = OpLabel | %b = OpIAdd %uint %a %a",
    },
    "dominance",
  ],
  "a phi without a predecessor's value": [{ body: "OpBranch %end | %end = OpLabel | %a = OpPhi %uint" }, "phi"],
  "a choice without a merge": [
    { body: "OpBranchConditional %true %a %b | %a = OpLabel | OpReturn | %b = OpLabel" },
    "structure",
  ],
  "a second back edge": [{ body: loop("OpBranchConditional %true %head %next") }, "structure"],
  "a case that falls back over another": [
    {
      body: "OpSelectionMerge %end None | OpSwitch %one %end 1 %a 2 %b | %a = OpLabel | OpBranch %end | %b = OpLabel | OpBranch %a | %end = OpLabel",
    },
    "structure",
  ],
  recursion: [
    {
      body: "%a = OpFunctionCall %void %f",
      functions:
        "%f = OpFunction %void None %action | %l = OpLabel | %b = OpFunctionCall %void %f | OpReturn | OpFunctionEnd",
    },
    "function",
    "None-04634",
  ],
  "a vector that straddles 16 bytes": [buffer(8), "block-layout"],
  "a store to a uniform block": [
    {
      ...buffer(16, "Uniform"),
      declarations: `${buffer(16, "Uniform").declarations} | %part = OpTypePointer Uniform %float`,
      body: "%p = OpAccessChain %part %data %zero | OpStore %p %half",
    },
    "memory",
    "Uniform-06925",
  ],
  "a buffer without a binding": [
    { ...buffer(16), decorations: buffer(16).decorations.replace("OpDecorate %data Binding 0", "") },
    "variable",
    "UniformConstant-06677",
  ],
  "a derivative in a vertex shader": [
    { entry: 'OpEntryPoint Vertex %main "main"', body: "%a = OpDPdx %float %half" },
    "stage",
  ],
  "an integer input that is not flat": [
    { entry: fragment("%in"), decorations: "OpDecorate %in Location 0", declarations: input("%uint") },
    "interface",
    "Flat-04744",
  ],
  "two inputs at one location": [
    {
      entry: fragment("%in %more"),
      decorations: "OpDecorate %in Location 0 | OpDecorate %more Location 0",
      declarations: `${input("%vec3")} | %more = OpVariable %pointer Input`,
    },
    "location",
    "OpEntryPoint-08721",
  ],
  "a built-in of the wrong type": [
    { entry: fragment("%in"), decorations: "OpDecorate %in BuiltIn FragCoord", declarations: input("%vec3") },
    "built-in",
    "FragCoord-04212",
  ],
  "a barrier across the device": [{ body: "OpControlBarrier %one %one %zero" }, "synchronization", "None-04636"],
  "no workgroup size": [{ entry: 'OpEntryPoint GLCompute %main "main"' }, "execution-mode", "None-10685"],
};

const VALID = [
  {},
  buffer(4),
  { body: loop("OpBranchConditional %true %end %next", "OpBranchConditional %true %head %end") },
];

describe("validate", () => {
  test.each(Object.entries(FAULTS))("reports %s", (_, [parts, family, vuid]) => {
    const diagnostics = validate(shader(parts));
    expect(diagnostics.map(({ code }) => code)).toEqual([`validate/${family}`]);
    expect(diagnostics[0].vuid?.replace(/^VUID-\w+-/, "")).toBe(vuid);
  });

  test("accepts their valid neighbours", () => {
    expect(VALID.flatMap((parts) => validate(shader(parts)))).toEqual([]);
  });

  test.skipIf(!hasOracle)("has examples that spirv-val judges alike", () => {
    expect(
      oracleVerdicts(
        Object.values(FAULTS).map(([parts]) => shader(parts)),
        {},
      ),
    ).not.toContain("");
    expect(oracleVerdicts(VALID.map(shader), {})).toEqual(VALID.map(() => ""));
  });

  test("lets a scalar layout use the padding of the last column that ends a struct, as HLSL's packing does", () => {
    const codesAt = (offset) => {
      const { decorations, declarations } = buffer(offset);
      const module = shader({
        decorations: `OpMemberDecorate %inner 0 Offset 0 | OpMemberDecorate %inner 0 ColMajor
          OpMemberDecorate %inner 0 MatrixStride 16 | ${decorations}`,
        declarations: `%matrix = OpTypeMatrix %vec3 2 | %inner = OpTypeStruct %matrix
          ${declarations.replace("%float %vec3", "%inner %float")}`,
      });
      return validate(module, { scalarBlockLayout: true }).map(({ code }) => code);
    };
    expect([codesAt(28), codesAt(24)]).toEqual([[], ["validate/block-layout"]]);
  });

  test("lists every error in order, with its instruction and source line", () => {
    const module = shader({
      debug: '%file = OpString "blur.comp" | OpName %half "half"',
      body: "OpLine %file 7 3 | %a = OpIAdd %uint %half %one | OpLine %file 9 1 | OpMemoryBarrier %one %zero",
    });
    expect(validate(module)).toMatchObject([
      {
        message: expect.stringMatching(/%half must be an integer.*float32/),
        at: { instruction: expect.stringMatching(/= OpIAdd$/), file: "blur.comp", line: 7, column: 3 },
      },
      { vuid: "VUID-StandaloneSpirv-MemorySemantics-10869", at: { instruction: "OpMemoryBarrier", line: 9 } },
    ]);
  });

  test("follows the environment, the layout switches and the limits", () => {
    const codes = (parts, options) => validate(shader(parts), options).map(({ code }) => code);
    expect(codes(buffer(8), { scalarBlockLayout: true })).toEqual([]);
    expect(codes(buffer(2), { skipBlockLayout: true })).toEqual([]);
    expect(codes({ ...buffer(4, "Uniform"), version: "1.0" }, { targetEnv: "vulkan1.0" })).toEqual([
      "validate/block-layout",
    ]);
    expect(
      codes({ ...buffer(4, "Uniform"), version: "1.0" }, { targetEnv: "vulkan1.0", relaxBlockLayout: true }),
    ).toEqual([]);
    expect(codes({}, { targetEnv: "vulkan1.0" })).toEqual(["validate/version"]);
    expect(codes({ features: "OpCapability Linkage" }, { targetEnv: "spv1.3" })).toEqual([]);
    expect(codes(buffer(16), { maxStructMembers: 1, maxGlobalVariables: 0 })).toEqual([
      "validate/limit",
      "validate/limit",
    ]);
  });

  test.each([{ targetEnv: "opencl2.0" }, { scalarLayout: true }, { scalarBlockLayout: 1 }, { maxIdBound: -1 }, null])(
    "refuses the options %j",
    (options) => {
      expect(() => validate(shader({}), options)).toThrow(ShaderError);
    },
  );

  test("gives a diagnostic for what is no module, and for a module cut anywhere", () => {
    expect(validate(new TextEncoder().encode("#version 450\nvoid main() {}"))[0].message).toMatch(/GLSL/);
    const whole = shader(buffer(16));
    for (let length = 0; length < whole.length; length++) expect(validate(whole.slice(0, length))).not.toEqual([]);
  });

  test("takes deep nesting, long chains of types and many breaks without recursion", () => {
    const levels = Array.from({ length: 20_000 }, (_, i) => i);
    const nested = [
      ...levels.map((i) => `OpSelectionMerge %m${i} None\nOpBranchConditional %true %t${i} %m${i}\n%t${i} = OpLabel`),
      ...levels.toReversed().map((i) => `OpBranch %m${i}\n%m${i} = OpLabel`),
    ].join("\n");
    expect(validate(shader({ body: nested })).map(({ code }) => code)).toEqual(["validate/limit"]);
    expect(validate(shader({ body: nested }), { maxControlFlowNestingDepth: 20_000 })).toEqual([]);
    const breaks = levels.map((i) => `OpBranchConditional %true %end %b${i}\n%b${i} = OpLabel`).join("\n");
    expect(validate(shader({ body: loop(`${breaks}\nOpBranch %next`) }))).toEqual([]);
    const arrays = levels.map((i) => `%a${i + 1} = OpTypeArray ${i ? `%a${i}` : "%uint"} %one`).join("\n");
    expect(validate(shader({ declarations: `${arrays}\n%null = OpConstantNull %a20000` }))).toEqual([]);
  });

  test.each([
    ["a\nb", 0],
    ["a\r\nb", 0],
    ["a\rb", 0],
    ["", 0],
    ["a\r\n", 1],
  ])("finds line 2 in the source %j with %i errors", (text, errors) => {
    const module = shader({
      features: 'OpExtension "SPV_KHR_non_semantic_info" | %d = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"',
      debug: `%file = OpString "a" | %text = OpString "${text}"`,
      declarations: "%two = OpConstant %uint 2 | %source = OpExtInst %void %d DebugSource %file %text",
      body: "%line = OpExtInst %void %d DebugLine %source %two %two %one %one",
    });
    expect(validate(module)).toHaveLength(errors);
  });

  test("stops listing at 10,000 errors", () => {
    const body = Array.from({ length: 10_500 }, (_, i) => `%x${i} = OpIAdd %float %one %one`).join("\n");
    const diagnostics = validate(shader({ body }));
    expect([diagnostics.length, diagnostics.at(-1)?.code]).toEqual([10_001, "validate/too-many"]);
  });
});
