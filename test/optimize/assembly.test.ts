// Shapes that glslang does not write, words outside the grammar, and bad input.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { optimize } from "../../src/api/optimize.ts";
import { assemble, disassemble } from "../../src/api/text.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { kernel, kernelText, times } from "../lower/kernel.ts";
import { randomProgram } from "../random/generator/program.ts";
import { count, optimizedKernel, optimizedText } from "./harness.ts";

const double = (control) => ({
  body: "%r = OpFunctionCall %uint %double %x\nOpStore %out %r",
  functions: `%double = OpFunction %uint ${control} %unary %a = OpFunctionParameter %uint %l = OpLabel
    %sum = OpIAdd %uint %a %a OpReturnValue %sum OpFunctionEnd`,
});

describe("optimize", () => {
  test("honours DontInline", () => {
    expect(optimizedKernel(double("None"))).not.toContain("OpFunctionCall");
    expect(optimizedKernel(double("DontInline"))).toContain("OpFunctionCall");
  });

  test("runs an inlined variable's initializer at each call", () => {
    optimizedKernel({
      body: `OpBranch %head %head = OpLabel %i = OpPhi %uint %c0 %entry %next %head
        %r = OpFunctionCall %uint %f %i %next = OpIAdd %uint %i %r %more = OpULessThan %bool %next %x
        OpLoopMerge %done %head None OpBranchConditional %more %head %done %done = OpLabel OpStore %out %next`,
      functions: `%f = OpFunction %uint None %unary %a = OpFunctionParameter %uint %l = OpLabel
        %v = OpVariable %LocalPointer Function %c2 %old = OpLoad %uint %v OpStore %v %c9
        %odd = OpULessThan %bool %a %c7 OpSelectionMerge %m None OpBranchConditional %odd %t %m
        %t = OpLabel OpReturnValue %old %m = OpLabel OpReturnValue %c3 OpFunctionEnd`,
    });
  });

  test("inlines a return from a loop whose values are used after it", () => {
    const text = optimizedKernel({
      body: "%r = OpFunctionCall %uint %f %x\nOpStore %out %r",
      functions: `%f = OpFunction %uint None %unary %a = OpFunctionParameter %uint %l = OpLabel OpBranch %head
        %head = OpLabel %i = OpPhi %uint %c0 %l %next %latch OpLoopMerge %done %latch None OpBranch %test
        %test = OpLabel %hit = OpIEqual %bool %i %a OpSelectionMerge %miss None OpBranchConditional %hit %ret %miss
        %ret = OpLabel OpReturnValue %c99 %miss = OpLabel %square = OpIMul %uint %i %i
        %more = OpULessThan %bool %i %c20 OpBranchConditional %more %latch %done
        %latch = OpLabel %next = OpIAdd %uint %i %c3 OpBranch %head
        %done = OpLabel OpReturnValue %square OpFunctionEnd`,
    });
    expect(text).not.toContain("OpFunctionCall");
  });

  test("runs no sum that must not wrap where it would not have run", () => {
    const body = `%small = OpULessThan %bool %x %c7 OpSelectionMerge %m None OpBranchConditional %small %t %m
      %t = OpLabel %sum = OpIAdd %uint %x %c3 OpBranch %m
      %m = OpLabel %r = OpPhi %uint %x %entry %sum %t OpStore %out %r`;
    expect(optimizedKernel({ body })).not.toContain("OpPhi");
    expect(
      optimizedKernel({
        body,
        imports: 'OpExtension "SPV_KHR_no_integer_wrap_decoration"',
        annotations: "OpDecorate %sum NoSignedWrap",
      }),
    ).toContain("OpPhi");
  });

  test("takes a DebugDeclare between a parameter and the first block", () => {
    const module =
      assemble(`OpCapability Shader %d = OpExtInstImport "OpenCL.DebugInfo.100" OpMemoryModel Logical GLSL450
      OpEntryPoint Fragment %main "main" %out OpExecutionMode %main OriginUpperLeft %s = OpString "a" OpDecorate %out Location 0
      %void = OpTypeVoid %float = OpTypeFloat 32 %uint = OpTypeInt 32 0 %bits = OpConstant %uint 32 %one = OpConstant %float 1
      %Local = OpTypePointer Function %float %Out = OpTypePointer Output %float %out = OpVariable %Out Output
      %Main = OpTypeFunction %void %F = OpTypeFunction %void %Local
      %source = OpExtInst %void %d DebugSource %s %unit = OpExtInst %void %d DebugCompilationUnit 1 4 %source HLSL
      %type = OpExtInst %void %d DebugTypeBasic %s %bits Float %none = OpExtInst %void %d DebugExpression
      %local = OpExtInst %void %d DebugLocalVariable %s %type %source 1 1 %unit FlagIsLocal 0
      %main = OpFunction %void None %Main %l = OpLabel %v = OpVariable %Local Function OpStore %v %one
      %call = OpFunctionCall %void %f %v OpReturn OpFunctionEnd
      %f = OpFunction %void None %F %p = OpFunctionParameter %Local %declare = OpExtInst %void %d DebugDeclare %local %p %none
      %k = OpLabel %value = OpLoad %float %p OpStore %out %value OpReturn OpFunctionEnd`);
    expect(optimizedText(module)).toMatch(/DebugValue %\w+ %float_1/);
  });

  test("refuses a module's debug instruction that names a value of a function", () => {
    const module =
      assemble(`OpCapability Shader OpExtension "SPV_KHR_non_semantic_info" %n = OpExtInstImport "NonSemantic.Notes"
      OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
      %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %c1 = OpConstant %uint 1
      %main = OpFunction %void None %fn %l = OpLabel %sum = OpIAdd %uint %c1 %c1 OpReturn OpFunctionEnd
      %note = OpExtInst %void %n 1 %sum`);
    expect(() => optimize(module, { skipValidation: true })).toThrow(
      "is defined inside a function, and used outside it",
    );
  });

  test("refuses a vector of a senseless size, even unvalidated", () => {
    const module = kernel({ globals: "%huge = OpTypeVector %uint 2147483648", body: "" });
    expect(() => optimize(module, { skipValidation: true })).toThrow("no vector has 2147483648 components");
  });

  test("refuses to freeze a vector's length at zero", () => {
    const module = kernel({
      imports: 'OpCapability LongVectorEXT OpExtension "SPV_EXT_long_vector"',
      annotations: "OpDecorate %n SpecId 0",
      globals: "%n = OpSpecConstant %uint 5 %Long = OpTypeVectorIdEXT %uint %n",
      body: "",
    });
    expect(() => optimize(module, { specialization: { 0: 0 }, freezeSpecConstants: true })).toThrow(
      "length would be 0",
    );
  });

  test("inlines no deeper than SPIR-V lets constructs nest", () => {
    const level = (i) => `%f${i} = OpFunction %uint None %unary %a${i} = OpFunctionParameter %uint %l${i} = OpLabel
      %b${i} = OpULessThan %bool %c${i} %a${i} OpSelectionMerge %m${i} None OpBranchConditional %b${i} %t${i} %m${i}
      %t${i} = OpLabel %old${i} = OpAtomicIAdd %uint %shared %c1 %c0 %c1
      ${i < 1099 ? `%r${i} = OpFunctionCall %uint %f${i + 1} %a${i}` : ""} OpBranch %m${i}
      %m${i} = OpLabel OpReturnValue %a${i} OpFunctionEnd`;
    const module = kernel({
      globals: "%SharedPointer = OpTypePointer Workgroup %uint %shared = OpVariable %SharedPointer Workgroup",
      body: "%r = OpFunctionCall %uint %f0 %x",
      functions: times(1100, level),
    });
    expect(count(disassemble(optimize(module)), "OpFunctionCall")).toBe(1);
  });

  test("never makes a phi of images", () => {
    const module = kernel({
      imports: "OpCapability ImageQuery",
      annotations: times(2, (i) => `OpDecorate %image${i} DescriptorSet 1 OpDecorate %image${i} Binding ${i}`),
      globals: `%Image = OpTypeImage %uint 2D 0 0 0 1 Unknown %ImagePointer = OpTypePointer UniformConstant %Image
          %LocalImage = OpTypePointer Function %Image ${times(2, (i) => `%image${i} = OpVariable %ImagePointer UniformConstant`)}`,
      locals: "%chosen = OpVariable %LocalImage Function",
      body: `%i0 = OpLoad %Image %image0 OpStore %chosen %i0 %b = OpIEqual %bool %u %c0
          OpSelectionMerge %m None OpBranchConditional %b %t %m %t = OpLabel %i1 = OpLoad %Image %image1 OpStore %chosen %i1
          OpBranch %m %m = OpLabel %i = OpLoad %Image %chosen %n = OpImageQueryLevels %uint %i OpStore %out %n`,
    });
    expect(disassemble(optimize(module))).not.toContain("OpPhi");
  });

  test.each([
    ["OpUDiv", 7, 0],
    ["OpSDiv", 0x80000000, 0xffffffff],
    ["OpSMod", 0xfffffff9, 2],
    ["OpShiftLeftLogical", 1, 32],
  ])("does not fold %s of %i and %i, which is undefined", (op, a, b) => {
    expect(optimizedText(kernel({ body: `%r = ${op} %uint %c${a} %c${b} OpStore %out %r` }))).toContain(op);
  });

  test.each([
    ["", 1],
    ["RoundingModeRTZ", 2],
    ["DenormFlushToZero", 2],
  ])("under the float controls '%s', %i of two sums stay", (mode, left) => {
    const text = optimizedText(
      kernel({
        imports: mode && `OpCapability ${mode} OpExtension "SPV_KHR_float_controls"`,
        annotations: mode && `OpExecutionMode %main ${mode} 32`,
        globals: "%float = OpTypeFloat 32 %tenth = OpConstant %float 0.1 %denormal = OpConstant %float 0x1p-140",
        body: `%a = OpFAdd %float %tenth %tenth %b = OpFAdd %float %denormal %denormal
          %r = OpFMul %float %a %b %bits = OpBitcast %uint %r OpStore %out %bits`,
      }),
    );
    expect(count(text, "OpFAdd")).toBe(left);
  });

  test("keeps volatile memory operands, and decorations from groups", () => {
    const text = optimizedKernel({
      annotations: "OpDecorate %group RelaxedPrecision %group = OpDecorationGroup OpGroupDecorate %group %a %b",
      body: `%unused = OpLoad %uint %out Volatile %a = OpIMul %uint %x %x %b = OpIMul %uint %u %u OpStore %out %a`,
    });
    expect([count(text, "Volatile"), count(text, "RelaxedPrecision")]).toEqual([1, 1]);
  });

  test.each([
    ["OpDecorate %group Binding 3 %group = OpDecorationGroup OpGroupDecorate %group %io", "has Binding already"],
    ["OpDecorate %group Binding 3 %group = OpDecorationGroup OpGroupDecorate %group %a", "Binding is only for"],
  ])("refuses a group that gives what could not be written directly: %s", (annotations, cause) => {
    const module = kernel({ annotations, body: "%a = OpIMul %uint %x %x OpStore %out %a" });
    expect(() => optimize(module)).toThrow(new RegExp(`with its decoration groups applied, .*${cause}`));
  });

  test.each([
    ["c2", 0],
    ["c3", 1],
  ])("stays valid when a mesh's vertex count folds to 1 + %s, of at most 3", (addend, copies) => {
    const module = assemble(`OpCapability MeshShadingEXT OpExtension "SPV_EXT_mesh_shader" OpMemoryModel Logical GLSL450
      OpEntryPoint MeshEXT %main "main" OpExecutionMode %main LocalSize 1 1 1 OpExecutionMode %main OutputVertices 3
      OpExecutionMode %main OutputPrimitivesEXT 1 OpExecutionMode %main OutputTrianglesEXT
      %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0
      %c1 = OpConstant %uint 1 %c2 = OpConstant %uint 2 %c3 = OpConstant %uint 3
      %main = OpFunction %void None %fn %l = OpLabel %n = OpIAdd %uint %c1 %${addend}
      OpSetMeshOutputsEXT %n %c1 OpReturn OpFunctionEnd`);
    expect(count(optimizedText(module), "OpCopyObject")).toBe(copies);
  });

  test("stays valid when the element of a pointer to a block folds to 1", () => {
    const module = assemble(`OpCapability Shader OpCapability Int64 OpCapability PhysicalStorageBufferAddresses
      OpMemoryModel PhysicalStorageBuffer64 GLSL450 OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
      OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 OpDecorate %BlockPointer ArrayStride 4
      %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %ulong = OpTypeInt 64 0 %Block = OpTypeStruct %uint
      %BlockPointer = OpTypePointer PhysicalStorageBuffer %Block %WordPointer = OpTypePointer PhysicalStorageBuffer %uint
      %c0 = OpConstant %uint 0 %c1 = OpConstant %uint 1 %address = OpConstant %ulong 4096
      %main = OpFunction %void None %fn %l = OpLabel %n = OpIAdd %uint %c0 %c1 %block = OpConvertUToPtr %BlockPointer %address
      %word = OpPtrAccessChain %WordPointer %block %n %c0 OpStore %word %c1 Aligned 4 OpReturn OpFunctionEnd`);
    expect(optimizedText(module)).not.toContain("OpIAdd");
  });

  test.each(["%c0", "%c9"])("stays valid when an index that is never used folds to %s - 1", (from) => {
    optimizedKernel({
      globals: "%int = OpTypeInt 32 1 %Four = OpTypeArray %uint %c4 %FourPointer = OpTypePointer Function %Four",
      locals: "%four = OpVariable %FourPointer Function",
      body: `%never = OpUGreaterThan %bool %x %c99 OpSelectionMerge %m None OpBranchConditional %never %t %m
        %t = OpLabel %i = OpISub %int ${from} %c1 %p = OpAccessChain %LocalPointer %four %i
        %v = OpLoad %uint %p OpStore %out %v OpBranch %m %m = OpLabel`,
    });
  });

  test("compacts ids", () => {
    const { bound, definitions } = decodeModule(optimize(kernel(double("None")), { compactIds: true }));
    expect(definitions.filter((at) => at !== 0)).toHaveLength(bound - 1);
  });

  test("leaves its input as it was", () => {
    const module = kernel(double("None"));
    const copy = module.slice();
    optimize(module);
    expect(module).toEqual(copy);
  });
});

describe("what is outside the grammar", () => {
  const numbered = (parts) => assemble(kernelText(parts), { version: "1.3", preserveIds: true });
  const words = (module) => ` ${new Uint32Array(module.buffer).join(" ")} `;
  const options = { compactIds: true };

  test("an opcode keeps its function as it is, and the ids among its words", () => {
    const { functions } = double("None");
    const module = numbered({
      imports: 'OpExtension "SPV_XYZ_future"',
      globals: "%900 = OpConstant %uint 123456",
      body: "%r = OpFunctionCall %uint %double %x %folded = OpIAdd %uint %c1 %c2 %sum2 = OpIAdd %uint %r %folded OpStore %out %sum2",
      functions: functions.replace("OpReturnValue", "%901 = OpIMul %uint %a %a !0x0003ea60 !900 !901 OpReturnValue"),
    });
    const output = optimize(module, options);
    expect(words(output)).toContain(" 256608 900 901 ");
    const { definitions, words: all } = decodeModule(output);
    expect([all[definitions[900] + 3], all[definitions[901]] & 0xffff]).toEqual([123456, 132]);
    expect(disassemble(output)).toMatch(/SPV_XYZ_future[\s\S]*OpFunctionCall/);
    expect(count(disassemble(output), "OpIAdd")).toBe(2);
  });

  test("a decoration keeps its target, and each access to it", () => {
    const module = numbered({
      annotations: "!0x00030047 !900 !60000",
      globals: "%PrivatePointer = OpTypePointer Private %uint %900 = OpVariable %PrivatePointer Private",
      body: "OpStore %900 %c1 OpStore %900 %c2",
    });
    const output = optimize(module, options);
    expect(words(output)).toContain(" 196679 900 60000 ");
    expect(words(output).match(/ 196670 900 /g)).toHaveLength(2);
  });

  test("an instruction of an unknown set stays, with its operands", () => {
    for (const set of ["NonSemantic.Future", "SPV_XYZ_future"]) {
      const module = numbered({
        imports: `OpExtension "SPV_KHR_non_semantic_info" %900 = OpExtInstImport "${set}"`,
        globals: "%902 = OpTypeFloat 32",
        body: "%901 = OpIMul %uint %x %x !0x0006000c !902 !899 !900 !7 !901",
      });
      expect(disassemble(optimize(module))).toMatch(/OpIMul/);
    }
  });
});

describe("bad input", () => {
  const unchecked = (module) => optimize(module, { skipValidation: true });

  test.each([
    ["invalid/recursion", { body: "%r = OpFunctionCall %void %main" }],
    ["invalid/id", { body: "OpStore %out %nowhere" }],
    ["invalid/dominance", { body: "%a = OpIAdd %uint %a %c1 OpStore %out %a" }],
    ["invalid/structure", { body: "OpBranch %l %l = OpLabel OpBranch %l %after = OpLabel" }],
    ["invalid/block", { body: "%l = OpLabel" }],
    ["invalid/id", { globals: "%Loop = OpTypeStruct %Loop" }],
  ])("is refused as %s even without validation", (code, parts) => {
    expect(() => unchecked(kernel(parts))).toThrow(expect.objectContaining({ code }));
  });

  test("is validated first, by the rules that are asked for", () => {
    const mistyped = kernel({ body: "%r = OpFAdd %uint %x %x" });
    expect(() => optimize(mistyped)).toThrow(/OpFAdd/);
    expect(() => optimize(kernel({ body: "!0x000103e7" }))).toThrow(ShaderError);
    expect(() => optimize(kernel({}), { validation: { targetEnv: "vulkan1.0" } })).toThrow(ShaderError);
  });

  test.each([{ goal: "fast" }, { passes: ["magic"] }, { passes: "inline" }, null])(
    "options %j are refused",
    (options) => {
      expect(() => optimize(kernel({}), options)).toThrow(ShaderError);
    },
  );

  test("changed words give a module or a ShaderError, and leave the next call right", () => {
    const { module } = randomProgram(5);
    const expected = optimize(module);
    const change = fc.tuple(fc.nat(module.length / 4 - 1), fc.nat(300));
    const survives = fc.property(fc.array(change, { minLength: 1, maxLength: 3 }), (changes) => {
      const words = new Uint32Array(module.slice().buffer);
      for (const [at, value] of changes) words[at] = (words[at] & 0xffff0000) | value;
      try {
        decodeModule(unchecked(new Uint8Array(words.buffer)));
      } catch (error) {
        if (!(error instanceof ShaderError)) throw error;
      }
    });
    fc.assert(survives, { seed: 6, numRuns: 600 });
    expect(optimize(module)).toEqual(expected);
  });
});
