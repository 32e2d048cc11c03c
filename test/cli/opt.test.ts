import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { disassemble, optimize } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { runCommand } from "../support/command.ts";

const MODULE = kernel({
  annotations: 'OpName %main "main" OpDecorate %n SpecId 3',
  globals: "%n = OpSpecConstant %uint 1",
  locals: "%v = OpVariable %LocalPointer Function",
  body: "OpStore %v %n %a = OpLoad %uint %v %sum = OpIAdd %uint %a %c2 OpStore %out %sum",
});

/** An image that goes through a variable, as in a front end's raw output. The branch decides whether that can be undone. */
const withImage = (condition) =>
  kernel({
    imports: "OpCapability ImageQuery",
    annotations: "OpDecorate %image DescriptorSet 1 OpDecorate %image Binding 0",
    globals: `%true = OpConstantTrue %bool %Image = OpTypeImage %uint 2D 0 0 0 1 Unknown %Local = OpTypePointer Function %Image
      %Pair = OpTypeArray %Image %c2 %PairPointer = OpTypePointer UniformConstant %Pair
      %ImagePointer = OpTypePointer UniformConstant %Image %image = OpVariable %PairPointer UniformConstant`,
    locals: "%chosen = OpVariable %Local Function",
    body: `%p0 = OpAccessChain %ImagePointer %image %c0 %p1 = OpAccessChain %ImagePointer %image %c1
      %i0 = OpLoad %Image %p0 OpStore %chosen %i0 %zero = OpIEqual %bool %u %c0
      OpSelectionMerge %m None OpBranchConditional ${condition} %t %m %t = OpLabel %i1 = OpLoad %Image %p1 OpStore %chosen %i1
      OpBranch %m %m = OpLabel %i = OpLoad %Image %chosen %levels = OpImageQueryLevels %uint %i OpStore %out %levels`,
  });

describe("opt", () => {
  let folder: string;
  const write = (name, data) => writeFileSync(join(folder, name), data);
  const read = (name) => new Uint8Array(readFileSync(join(folder, name)));
  const cli = (...args) => runCommand(folder, ["opt", ...args]);

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    mkdirSync(join(folder, "in"));
    write("in/good.spv", MODULE);
    write("in/bad.spv", kernel({ body: "%r = OpFAdd %uint %x %x" }));
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  test.each([
    ["", {}],
    ["-O --target-env=vulkan1.1 --scalar-block-layout", {}],
    ["-Os --compact-ids", { goal: "size", compactIds: true }],
    ["--strip-debug", { passes: [], stripDebug: true }],
    ["--scalar-replacement=100 --ssa-rewrite", { passes: ["scalar-replacement", "ssa"] }],
    ["--max-id-bound=5000000", {}],
  ])("with '%s' gives what the library does", (flags, options) => {
    expect(cli(...(flags.match(/\S+/g) ?? []), "in/good.spv", "-o", "out.spv").stderr).toBe("");
    expect(read("out.spv")).toEqual(optimize(MODULE, options));
  });

  test("sets and freezes specialization constants", () => {
    cli("--set-spec-const-default-value", "9:1.5 3:0x28", "--freeze-spec-const", "-O", "in/good.spv", "-o", "out.spv");
    expect(disassemble(read("out.spv"))).toMatch(/OpStore %\w+ %uint_42/);
  });

  test("takes hex floats for specialization constants", () => {
    write(
      "f.spv",
      kernel({
        annotations: "OpDecorate %n SpecId 3",
        globals: "%float = OpTypeFloat 32 %n = OpSpecConstant %float 1",
        body: "",
      }),
    );
    cli("--set-spec-const-default-value=3:0x1.8p+1", "f.spv", "-o", "out.spv");
    expect(disassemble(read("out.spv"))).toContain("OpSpecConstant %float 3");
  });

  test("passes on the limit of scalar replacement", () => {
    const module = kernel({
      globals: "%Four = OpTypeArray %uint %c4 %FourPointer = OpTypePointer Function %Four",
      locals: "%v = OpVariable %FourPointer Function",
      body: "%p = OpAccessChain %LocalPointer %v %c1 OpStore %p %x",
    });
    write("four.spv", module);
    const isWhole = [3, 4, 0].map((limit) => {
      cli(`--scalar-replacement=${limit}`, "four.spv", "-o", "out.spv");
      return /OpVariable %_ptr_Function__arr/.test(disassemble(read("out.spv")));
    });
    expect(isWhole).toEqual([true, false, false]);
  });

  test("replaces its input on request, unless that is refused", () => {
    write("same.spv", MODULE);
    expect(cli("-O", "same.spv", "-o", "same.spv").status).toBe(0);
    expect(read("same.spv")).toEqual(optimize(MODULE));
    expect(cli("-O", "--max-id-bound=3", "same.spv", "-o", "same.spv").status).toBe(1);
    expect(read("same.spv")).toEqual(optimize(MODULE));
  });

  test("validates first unless told not to, and goes on past an invalid module", () => {
    const { status, stdout } = cli("-O", "in", "-o", "all", "--json");
    expect([
      status,
      ...stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).ok),
    ]).toEqual([1, false, true]);
    expect(existsSync(join(folder, "all/bad.spv"))).toBe(false);
    expect(cli("-O", "--skip-validation", "in/bad.spv", "-o", "out.spv").status).toBe(0);
  });

  test("legalizes HLSL's output, or refuses it", () => {
    const outcomes = ["%true", "%zero"].map((condition) => {
      write("raw.spv", withImage(condition));
      return cli("--legalize-hlsl", "raw.spv", "-o", "out.spv");
    });
    expect(outcomes).toMatchObject([
      { status: 0 },
      { status: 1, stderr: expect.stringContaining("the output would be invalid") },
    ]);
  });

  test.each([
    ["--loop-fusion", "spirv-opt's --loop-fusion is not supported"],
    ["--loop-fission=8", "spirv-opt's --loop-fission is not supported"],
    ["-Oconfig=passes.txt", "spirv-opt's -Oconfig is not supported"],
    ["-O2", "unknown option '-O2'"],
    ["--scalar-replacement=many", "takes a whole number"],
    ["--target-env=opencl1.2", '"opencl1.2" is not supported'],
    ["--set-spec-const-default-value=3", "takes ID:VALUE pairs"],
  ])("names %s as wrong usage", (flag, message) => {
    expect(cli(flag, "in/good.spv", "-o", "out.spv")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
