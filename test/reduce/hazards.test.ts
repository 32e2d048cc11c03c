import { describe, expect, test } from "vitest";
import { hazardsOf } from "../../src/cli/failures/hazards.ts";
import { assemble } from "../../src/index.ts";
import { Hazard } from "../../src/interpret/hazards.ts";
import { kernel } from "../lower/kernel.ts";
import { randomProgram } from "../random/generator/program.ts";

/** `%own` is a word that no other invocation of the workgroup has, and `%common` one that all have. */
function hazardsIn(body, { groups = 1, ...parts } = {}) {
  const module = kernel({
    imports: "OpCapability GroupNonUniformArithmetic",
    globals: `%float = OpTypeFloat 32 %Tile = OpTypeArray %uint %c64 %TilePointer = OpTypePointer Workgroup %Tile
      %SharedPointer = OpTypePointer Workgroup %uint %tile = OpVariable %TilePointer Workgroup %undefined = OpUndef %uint`,
    locals: "%local = OpVariable %LocalPointer Function",
    body: `%slot = OpIAdd %uint %x %c2 %own = OpAccessChain %WordPointer %io %c0 %slot
      %common = OpAccessChain %WordPointer %io %c0 %c1 %isLow = OpULessThan %bool %x %c5
      %other = OpBitwiseXor %uint %x %c1 %mine = OpAccessChain %SharedPointer %tile %x
      %theirs = OpAccessChain %SharedPointer %tile %other ${body}`,
    ...parts,
  });
  const buffers = { io: { set: 0, binding: 0, u32: Array(66).fill(0x01000001) } };
  return [...hazardsOf(module, (shader) => ({ job: { shader, buffers, groups: [groups], stepLimit: 1e5 } }))];
}

const BARRIER = "OpControlBarrier %c2 %c2 %c264";
const READ_THEIRS = "%r = OpLoad %uint %theirs OpStore %own %r";
const atomic = (name, id = "%r") => `${id} = OpAtomic${name} %uint %common %c1 %c0 %x`;
const stored = (instruction) => `%r = ${instruction} OpStore %own %r`;
const sometimes = (code) =>
  `OpSelectionMerge %end None OpBranchConditional %isLow %arm %end %arm = OpLabel ${code} OpBranch %end %end = OpLabel`;

describe("hazards", () => {
  test.each([
    ["a store to a word of one's own", "OpStore %own %x"],
    ["atomics that commute", `${atomic("IAdd")} ${atomic("ISub", "%s")}`],
    ["an exchange across a barrier", `OpStore %mine %x ${BARRIER} ${READ_THEIRS} ${BARRIER} OpStore %mine %u`],
    ["a variable that is written first", `OpStore %local %x ${stored("OpLoad %uint %local")}`],
    ["a masked shift", `%n = OpBitwiseAnd %uint %x %c31 ${stored("OpShiftLeftLogical %uint %u %n")}`],
    ["an undefined value that is not used", `%unused = OpIAdd %uint %undefined %x OpStore %own %x`],
  ])("has none in %s", (_, body) => {
    expect(hazardsIn(body)).toEqual([]);
  });

  test.each([
    [Hazard.Race, "OpStore %common %x"],
    [Hazard.Race, `%sum = OpIAdd %uint %u %x OpStore %out %sum`],
    [Hazard.Race, `${atomic("IAdd")} OpStore %own %r`],
    [Hazard.Race, `${atomic("IAdd")} ${atomic("Xor", "%s")}`],
    [Hazard.Race, atomic("Exchange")],
    [Hazard.Race, `OpStore %mine %x ${READ_THEIRS}`],
    [Hazard.Race, `OpStore %mine %x ${BARRIER} ${READ_THEIRS} OpStore %mine %u`],
    [Hazard.UnwrittenShared, READ_THEIRS],
    [Hazard.DivergentBarrier, sometimes(BARRIER)],
    [Hazard.Rounding, `%f = OpConvertUToF %float %u ${stored("OpBitcast %uint %f")}`],
    [Hazard.FloatOverflow, `%n = OpNot %uint %x %f = OpConvertSToF %float %n ${stored("OpConvertFToU %uint %f")}`],
    [Hazard.OutOfBounds, "%i = OpIAdd %uint %x %c9 %p = OpAccessChain %WordPointer %io %c0 %i OpStore %p %x"],
    [Hazard.UndefinedValue, "OpStore %own %undefined"],
    [Hazard.UndefinedValue, `${sometimes("OpStore %local %x")} ${stored("OpLoad %uint %local")}`],
    [Hazard.UndefinedValue, stored("OpShiftLeftLogical %uint %u %x")],
    [Hazard.UndefinedValue, stored("OpUDiv %uint %u %x")],
    [Hazard.SubgroupSize, stored("OpGroupNonUniformIAdd %uint %c3 Reduce %x")],
    [Hazard.Unchecked, "OpBranch %loop %loop = OpLabel OpLoopMerge %end %loop None OpBranch %loop %end = OpLabel"],
  ])("finds that a module %s: %#", (hazard, body) => {
    expect(hazardsIn(body)).toEqual([hazard]);
  });

  test("knows that no barrier orders two workgroups", () => {
    expect(hazardsIn(`${BARRIER} OpStore %own %x ${BARRIER}`, { groups: 2 })).toEqual([Hazard.Race]);
  });

  test.each([
    [[], 4],
    [[Hazard.DivergentDerivative], 3],
  ])("finds %j in a derivative that is taken left of column %i", (hazards, column) => {
    const module = assemble(`OpCapability Shader OpMemoryModel Logical GLSL450
      OpEntryPoint Fragment %main "main" %place %color OpExecutionMode %main OriginUpperLeft
      OpDecorate %place BuiltIn FragCoord OpDecorate %color Location 0
      %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
      %float = OpTypeFloat 32 %vec4 = OpTypeVector %float 4 %In = OpTypePointer Input %vec4 %Out = OpTypePointer Output %uint
      %zero = OpConstant %uint 0 %column = OpConstant %float ${column}
      %place = OpVariable %In Input %color = OpVariable %Out Output %zero
      %main = OpFunction %void None %procedure %entry = OpLabel
      %xyzw = OpLoad %vec4 %place %x = OpCompositeExtract %float %xyzw 0 %isLow = OpFOrdLessThan %bool %x %column
      ${sometimes("%d = OpDPdx %float %x %r = OpConvertFToU %uint %d OpStore %color %r")} OpReturn OpFunctionEnd`);
    const drawing = Array.from({ length: 30 }, (_, seed) => randomProgram(seed)).find(
      (each) => each.jobWith(module).draws,
    );
    expect([...hazardsOf(module, (each) => ({ job: drawing.jobWith(each) }))]).toEqual(hazards);
  });

  test("finds none in random programs", () => {
    for (let seed = 0; seed < 20; seed++) {
      const { module, jobWith, lanes } = randomProgram(seed);
      const found = [...hazardsOf(module, (each) => ({ job: jobWith(each) }))];
      expect(
        found.filter((hazard) => hazard !== Hazard.SubgroupSize || lanes <= 32),
        `seed ${seed}`,
      ).toEqual([]);
    }
  });
});
