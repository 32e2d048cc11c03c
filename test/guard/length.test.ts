import { describe, expect, test } from "vitest";
import { assemble, disassemble, guard, optimize } from "../../src/index.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll } from "./engines.ts";

const CASES = [
  ["a buffer", "", "", ["-g"]],
  ["a buffer of Vulkan 1.0", "", "", ["-g", "--target-env", "vulkan1.0"]],
  ["an array of buffers", "[2]", "[nonuniformEXT(i >> 2)]", ["-g"]],
  ["a runtime array of buffers", "[]", "[nonuniformEXT(i >> 2)]", ["-g"]],
] as const;

describe.skipIf(lacksTools).each(CASES)("elements that start with a gap, in %s", (_, size, pick, flags) => {
  /** The gaps are where the optimizer removes `before` and `dead`. */
  const shader = () =>
    optimize(
      glsl(
        `layout(local_size_x = 4) in; struct Inner { uint dead, live; }; struct Element { Inner inner[1]; };
        layout(binding = 0) buffer Block { uint before; Element all[]; } block${size};
        void main() { uint i = gl_LocalInvocationIndex; block${pick}.all[i].inner[0].live = i + 1; }`,
        "comp",
        [...flags],
      ),
      { goal: "size" },
    );

  test("are counted through a view of scalars", () => {
    const { code } = guard(shader(), { kinds: ["index"] });
    expect(validationErrors(code)).toBe("");
    const text = disassemble(code);
    const measured = text.match(/OpArrayLength %\w+ (%\w+)/)?.[1];
    expect(size ? text.match(`${measured} = OpAccessChain %\\w+ (%\\w+)`)?.[1] : measured).toBe("%guard_length");
  });

  test.each(EVERY_ENGINE)("may be written up to the last whole one on %s", (engine) => {
    const first = { set: 0, binding: 0, size: 32 };
    const buffers = size ? { first: { ...first, element: 0 }, second: { ...first, element: 1 } } : { first };
    const [result] = runAll(engine, [{ shader: shader(), buffers }], {});
    expect(result.buffers.first.u32).toEqual([0, 0, 1, 0, 2, 0, 3, 0]);
    expect(result.faults.map(({ kind, count }) => [kind, count])).toEqual([["index", 1]]);
  });
});

/** `fill` writes 7 to element `i` of the block that it is given, or of the second of the blocks. */
const handingOn = (isArray) => {
  const [pointee, pick] = isArray ? ["%blocks", "%one"] : ["%block", ""];
  return assemble(`OpCapability Shader
OpCapability VariablePointersStorageBuffer
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %index %short %long
OpExecutionMode %main LocalSize 4 1 1
OpDecorate %index BuiltIn LocalInvocationIndex
OpMemberDecorate %element 0 Offset 4
OpDecorate %array ArrayStride 8
OpMemberDecorate %block 0 Offset 0
OpDecorate %block Block
OpDecorate %short DescriptorSet 0
OpDecorate %short Binding 0
OpDecorate %long DescriptorSet 0
OpDecorate %long Binding 1
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%seven = OpConstant %uint 7
%element = OpTypeStruct %uint
%array = OpTypeRuntimeArray %element
%block = OpTypeStruct %array
%blocks = OpTypeArray %block %two
%whole = OpTypePointer StorageBuffer ${pointee}
%word = OpTypePointer StorageBuffer %uint
%input = OpTypePointer Input %uint
%index = OpVariable %input Input
%short = OpVariable %whole StorageBuffer
%long = OpVariable %whole StorageBuffer
%plain = OpTypeFunction %void
%taking = OpTypeFunction %void %whole
%fill = OpFunction %void None %taking
%given = OpFunctionParameter %whole
%a = OpLabel
%i = OpLoad %uint %index
%target = OpAccessChain %word %given ${pick} %zero %i %zero
OpStore %target %seven
OpReturn
OpFunctionEnd
%relay = OpFunction %void None %taking
%relayed = OpFunctionParameter %whole
%b = OpLabel
%r = OpFunctionCall %void %fill %relayed
OpReturn
OpFunctionEnd
%main = OpFunction %void None %plain
%c = OpLabel
%s = OpFunctionCall %void %fill %short
%t = OpFunctionCall %void %relay %long
OpReturn
OpFunctionEnd`);
};

describe.skipIf(lacksTools).each([
  ["a block", false],
  ["an array of blocks", true],
])("elements that start with a gap, in %s that is a parameter", (_, isArray) => {
  test("are counted only through views", () => {
    const { code } = guard(handingOn(isArray));
    expect(validationErrors(code)).toBe("");
    const text = disassemble(code);
    const measured = [...text.matchAll(/OpArrayLength %\w+ (%\w+)/g)].map(
      ([, id]) => text.match(`${id} = OpAccessChain %\\w+ (%\\w+)`)?.[1] ?? id,
    );
    expect(measured.filter((id) => id.startsWith("%guard_length"))).toHaveLength(2);
    expect(measured.filter((id) => !id.startsWith("%guard_"))).toEqual([]);
  });

  test.each(EVERY_ENGINE)("may be written up to the last whole one on %s", (engine) => {
    const element = isArray ? 1 : 0;
    const buffers = {
      ...(isArray && { a: { set: 0, binding: 0, size: 8 }, b: { set: 0, binding: 1, size: 8 } }),
      short: { set: 0, binding: 0, element, size: 16 },
      long: { set: 0, binding: 1, element, size: 24 },
    };
    const [result] = runAll(engine, [{ shader: handingOn(isArray), buffers }], {});
    expect([result.buffers.short.u32, result.buffers.long.u32]).toEqual([
      [0, 7, 0, 7],
      [0, 7, 0, 7, 0, 7],
    ]);
    expect(result.faults.map(({ kind, count }) => [kind, count])).toEqual([["index", 3]]);
  });
});

/** Writes 7 to element `i` of a block's runtime array, through the variable pointer `%chosen` that `forming` makes. */
const throughVariablePointer = (forming) =>
  assemble(`OpCapability Shader
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %index %all
OpExecutionMode %main LocalSize 4 1 1
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %array ArrayStride 4
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 4
OpDecorate %block Block
OpDecorate %all DescriptorSet 0
OpDecorate %all Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%seven = OpConstant %uint 7
%array = OpTypeRuntimeArray %uint
%block = OpTypeStruct %uint %array
%blocks = OpTypeArray %block %two
%toBlocks = OpTypePointer StorageBuffer %blocks
%whole = OpTypePointer StorageBuffer %block
%word = OpTypePointer StorageBuffer %uint
%input = OpTypePointer Input %uint
%index = OpVariable %input Input
%all = OpVariable %toBlocks StorageBuffer
%plain = OpTypeFunction %void
%passing = OpTypeFunction %whole %whole
%same = OpFunction %whole None %passing
%given = OpFunctionParameter %whole
%a = OpLabel
OpReturnValue %given
OpFunctionEnd
%main = OpFunction %void None %plain
%b = OpLabel
%i = OpLoad %uint %index
%isLate = OpULessThan %bool %seven %i
%short = OpAccessChain %whole %all %zero
%long = OpAccessChain %whole %all %one
${forming}
%target = OpAccessChain %word %chosen %one %i
OpStore %target %seven
OpReturn
OpFunctionEnd`);

describe.skipIf(lacksTools).each([
  ["a call", "%chosen = OpFunctionCall %whole %same %long"],
  ["a select", "%chosen = OpSelect %whole %isLate %short %long"],
  ["a phi", "OpBranch %c\n%c = OpLabel\n%chosen = OpPhi %whole %long %b"],
])("a block that comes from %s", (_, forming) => {
  test("is measured where its pointer is formed", () => {
    const shader = throughVariablePointer(forming);
    expect([validationErrors(shader), validationErrors(guard(shader).code)]).toEqual(["", ""]);
  });

  test.each(EVERY_ENGINE)("may be written up to its last element on %s", (engine) => {
    const buffers = { short: { set: 0, binding: 0, size: 8 }, long: { set: 0, binding: 0, element: 1, size: 16 } };
    const [result] = runAll(engine, [{ shader: throughVariablePointer(forming), buffers }], {});
    expect(result.buffers.long.u32).toEqual([0, 7, 7, 7]);
    expect(result.faults.map(({ kind, count }) => [kind, count])).toEqual([["index", 1]]);
  });
});
