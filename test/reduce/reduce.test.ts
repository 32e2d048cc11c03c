import { describe, expect, test } from "vitest";
import * as sound from "../../src/index.ts";
import { assemble, disassemble, reduce, validate } from "../../src/index.ts";
import { firstDifference } from "../../src/reduce/results.ts";
import { kernel } from "../lower/kernel.ts";
import { attempt } from "../random/engines.ts";
import { randomProgram } from "../random/generator/program.ts";
import { withFault } from "../random/plant.ts";
import { hasOracle, oracleVerdicts } from "../validate/oracle.ts";

const has = (pattern) => (module) => pattern.test(disassemble(module));
const programWith = (test) => {
  for (let seed = 0; ; seed++) if (test(randomProgram(seed))) return randomProgram(seed);
};
const RULES = { scalarBlockLayout: true };

describe("reduce", () => {
  test.each(["OpBitFieldInsert", "OpLoopMerge", "OpFunctionCall", "OpAtomicXor", "OpMatrixTimesVector", "OpDPdxFine"])(
    "keeps little but %s, and tries only what is valid",
    async (name) => {
      const stillFails = has(new RegExp(`\\b${name}\\b`));
      const { module } = programWith((program) => stillFails(program.module));
      const tried = [];
      const result = await reduce(module, (each) => tried.push(each) > 0 && stillFails(each));
      expect(stillFails(result)).toBe(true);
      expect(result.length).toBeLessThan(700);
      expect(tried.flatMap((each) => validate(each, RULES))).toEqual([]);
      if (hasOracle) expect(oracleVerdicts([result], RULES)).toEqual([""]);
    },
  );

  test("finds the instruction that a planted fault gets wrong", async () => {
    const faulty = await withFault<typeof sound>(["src/index.ts"], {
      file: "src/lower/integers.ts",
      right: "op <= LaneOp.SMax ? LaneOp.SLt : LaneOp.ULt",
      wrong: "LaneOp.ULt",
    });
    const differs = (program, module) => {
      const job = { ...program.jobWith(module), stepLimit: 1e5 };
      return typeof attempt(() => firstDifference(sound.run(job), faulty.run(job))) === "string";
    };
    const program = programWith((each) => differs(each, each.module));
    const result = await reduce(program.module, (module) => differs(program, module));
    expect(disassemble(result)).toMatch(/ S(Min|Max|Abs|Clamp|Sign) /);
    expect(result.length).toBeLessThan(program.module.length / 4);
  });

  test("drops other entry points and names, and keeps dead code that the failure needs", async () => {
    const module = kernel({
      entries: `OpEntryPoint GLCompute %other "other" OpEntryPoint GLCompute %main "main" %index
        OpExecutionMode %other LocalSize 1 1 1 OpExecutionMode %main LocalSize 64 1 1`,
      annotations: 'OpName %main "main"',
      body: "%sum = OpIAdd %uint %x %u %dead = OpBitReverse %uint %sum OpStore %out %sum",
      functions: "%other = OpFunction %void None %procedure %l = OpLabel OpReturn OpFunctionEnd",
    });
    const text = disassemble(await reduce(module, has(/OpBitReverse/)));
    expect(text).not.toMatch(/other|OpName|OpIAdd|OpStore/);
  });

  test("leaves no variable to be read before it is written", async () => {
    const module = kernel({
      locals: "%v = OpVariable %LocalPointer Function",
      body: "%sum = OpIAdd %uint %x %u OpStore %v %sum %back = OpLoad %uint %v OpStore %out %back",
    });
    const text = disassemble(await reduce(module, has(/(%\w+) = OpVariable \S+ Function[\s\S]*OpLoad %uint \1\b/)));
    expect(text).toMatch(/OpVariable \S+ Function %|OpStore/);
  });

  test("tries no divisor of zero, and no shift that has lost its mask", async () => {
    const module = kernel({
      body: `%odd = OpBitwiseOr %uint %x %c1 %quotient = OpUDiv %uint %u %odd %amount = OpBitwiseAnd %uint %u %c31
        %shifted = OpShiftLeftLogical %uint %quotient %amount OpStore %out %shifted`,
    });
    const isUndefined =
      /OpUDiv \S+ \S+ (%\w+)\b(?<=\1 = Op(ConstantNull|Load)[\s\S]*)|OpShiftLeftLogical \S+ \S+ (%\w+)\b(?<=\3 = OpLoad[\s\S]*)/;
    const tried = [];
    await reduce(module, (each) => tried.push(disassemble(each)) > 0 && has(/OpUDiv[\s\S]*OpShiftLeft/)(each));
    expect(tried.length).toBeGreaterThan(5);
    expect(tried.filter((text) => isUndefined.test(text))).toEqual([]);
  });

  test("reports each better module, the input first, and takes a predicate that waits or spoils its argument", async () => {
    const { module } = randomProgram(3);
    const seen = [];
    const spoiling = async (each) => each.fill(0).length > 0;
    const result = await reduce(module, spoiling, { onProgress: (each) => seen.push(each) });
    expect([seen[0], seen.at(-1)]).toEqual([module, result]);
    expect(seen.map(({ length }) => length)).toEqual(seen.map(({ length }) => length).sort((a, b) => b - a));
  });

  test("takes text, and a module that is valid only outside Vulkan", async () => {
    const text =
      "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 %a = OpTypeBool %b = OpTypeVoid";
    expect(disassemble(await reduce(new TextEncoder().encode(text), has(/OpTypeBool/)))).not.toContain("OpTypeVoid");
    await expect(reduce(assemble(text), () => true, { validation: {} })).rejects.toThrow(/valid module/);
  });

  test.each([
    [kernel({}), () => false, /does not fail to begin with/],
    [kernel({ body: "%r = OpFAdd %uint %x %x" }), () => true, /Only a valid module/],
    ["text", () => true, /Uint8Array/],
    [kernel({}), "false", /a function/],
  ])("refuses what it cannot reduce: %#", async (module, stillFails, message) => {
    await expect(reduce(module, stillFails)).rejects.toThrow(message);
  });
});
