import { describe, expect, test } from "vitest";
import { assemble, disassemble, guard, optimize } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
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

/** Writes 7 to element `%x` of a block's runtime array, through the variable pointer `%chosen` that `forming` makes. */
const throughVariablePointer = (forming) =>
  kernel({
    imports: "OpCapability VariablePointers",
    entries: 'OpEntryPoint GLCompute %main "main" %index\nOpExecutionMode %main LocalSize 4 1 1',
    annotations: `OpMemberDecorate %block 0 Offset 0
      OpMemberDecorate %block 1 Offset 4
      OpDecorate %block Block
      OpDecorate %all DescriptorSet 0
      OpDecorate %all Binding 1`,
    globals: `%block = OpTypeStruct %uint %words
      %blocks = OpTypeArray %block %c2
      %toBlocks = OpTypePointer StorageBuffer %blocks
      %whole = OpTypePointer StorageBuffer %block
      %all = OpVariable %toBlocks StorageBuffer
      %passing = OpTypeFunction %whole %whole`,
    functions: `%same = OpFunction %whole None %passing
      %given = OpFunctionParameter %whole
      %a = OpLabel
      OpReturnValue %given
      OpFunctionEnd`,
    body: `%isLate = OpULessThan %bool %c7 %x
      %short = OpAccessChain %whole %all %c0
      %long = OpAccessChain %whole %all %c1
      ${forming}
      %target = OpAccessChain %WordPointer %chosen %c1 %x
      OpStore %target %c7`,
  });

describe.skipIf(lacksTools).each([
  ["a call", "%chosen = OpFunctionCall %whole %same %long"],
  ["a select", "%chosen = OpSelect %whole %isLate %short %long"],
  ["a phi", "OpBranch %next\n%next = OpLabel\n%chosen = OpPhi %whole %long %entry"],
])("a block that comes from %s", (_, forming) => {
  test("is measured where its pointer is formed", () => {
    const shader = throughVariablePointer(forming);
    expect([validationErrors(shader), validationErrors(guard(shader).code)]).toEqual(["", ""]);
  });

  test.each(EVERY_ENGINE)("may be written up to its last element on %s", (engine) => {
    const buffers = {
      io: { set: 0, binding: 0, size: 16 },
      short: { set: 0, binding: 1, size: 8 },
      long: { set: 0, binding: 1, element: 1, size: 16 },
    };
    const [result] = runAll(engine, [{ shader: throughVariablePointer(forming), buffers }], {});
    expect(result.buffers.long.u32).toEqual([0, 7, 7, 7]);
    expect(result.faults.map(({ kind, count }) => [kind, count])).toEqual([["index", 1]]);
  });
});
