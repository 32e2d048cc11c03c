import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ENGINES, runScript, ShaderError } from "../../src/index.ts";
import { parseScript } from "../../src/script/parse.ts";
import { executeScript } from "../../src/script/run.ts";
import { tools } from "../support/oracles.ts";
import { compileGlsl } from "../support/scripts.ts";

/** Adds to the first word whether a shared variable's address is null, and 1. */
const COUNTER = `OpCapability Shader
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %io %shared
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%block = OpTypeStruct %uint
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_shared = OpTypePointer Workgroup %uint
%null = OpConstantNull %to_shared
%io = OpVariable %to_block StorageBuffer
%shared = OpVariable %to_shared Workgroup
%main = OpFunction %void None %action
%start = OpLabel
%is_null = OpPtrEqual %bool %shared %null
%step = OpSelect %uint %is_null %zero %one
%word = OpAccessChain %to_word %io %zero
%old = OpLoad %uint %word
%new = OpIAdd %uint %old %step
OpStore %word %new
OpReturn
OpFunctionEnd`;

const AMBER = `#!amber
# Zählt.
SHADER compute count SPIRV-ASM TARGET_ENV spv1.4
${COUNTER}
END
BUFFER words DATA_TYPE uint32 SIZE 8 SERIES_FROM 10 INC_BY 2
PIPELINE compute counting
  ATTACH count
  BIND BUFFER words AS storage DESCRIPTOR_SET 0 BINDING 0 \\
    DESCRIPTOR_OFFSET 16
END
REPEAT 3
  RUN counting 1 1 1
END
EXPECT words IDX 12 EQ 16 21 20
`;

const SECTIONS = `[compute shader spirv]
${COUNTER}
[test]
ssbo 0 subdata uint 0 0x10
compute 1 1 1
probe ssbo uint 0 0 == 17
`;

const refusalOf = (script, options) => {
  try {
    return runScript(script, options);
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
};

describe.each([
  ["AmberScript", AMBER],
  ["a script in sections", SECTIONS],
])("%s", (_, script) => {
  test.each(ENGINES)("passes on %s", (on) => {
    expect(runScript(script, { on })).toEqual({ verdict: "passed", checks: 1, failures: [], faults: [] });
  });

  test("reads the same with a BOM, CRLF or UTF-16", () => {
    const saved = `\ufeff${script.replaceAll("\n", "\r\n")}`;
    for (const form of [saved, Buffer.from(saved), Buffer.from(saved, "utf16le")]) {
      expect(runScript(form).verdict).toBe("passed");
    }
  });

  test("gives a verdict or a diagnostic when it is damaged", () => {
    const words = script.split(/(\s+)/);
    const other = fc.constantFrom("", "\n", "END", "-1", "1e99", "4294967295", "0x", "\\", "[test]", ...words);
    const damage = fc.array(fc.tuple(fc.integer({ min: words.indexOf("OpFunctionEnd"), max: words.length }), other), {
      maxLength: 3,
    });
    const survives = fc.property(damage, (changes) => {
      const damaged = words.slice();
      for (const [at, word] of changes) damaged[at] = word;
      try {
        expect(runScript(damaged.join("")).verdict).toMatch(/passed|failed/);
      } catch (error) {
        expect(error).toBeInstanceOf(ShaderError);
      }
    });
    fc.assert(survives, { seed: 3, numRuns: 500 });
  });
});

test("a failed check gives its line and both values", () => {
  expect(runScript(AMBER.replace("21", "22"))).toMatchObject({
    verdict: "failed",
    failures: [{ line: 46, message: "words has 21 at byte 16, which is not == 22" }],
  });
});

test("refusals name the line and the cause", () => {
  const scripts = [
    AMBER.replace("RUN counting", "RUN countng"),
    AMBER.replace("REPEAT 3", "REPEAT 4000000000"),
    AMBER.replace("SIZE 8", "SIZE 4000000000"),
    AMBER.replace("OpIAdd", "OpIAd"),
    "#!amber\nSHADER geometry g GLSL\nEND",
    "[fragment shader]\nvoid main() {}\n[test]",
    "[test]\nstencilTestEnable true",
  ];
  expect(scripts.map((script) => refusalOf(script)).join("\n")).toMatchInlineSnapshot(`
    "script/syntax: expected the name of a pipeline, not "countng" (at line 44)
    limit/script: a script may run 100000 commands (at line 43)
    limit/script: a script may have 67108864 bytes in a buffer and 268435456 in all (at line 37)
    text/opcode: the script's compute shader: "OpIAd" is not an opcode (at line 32)
    unsupported/script: the script needs a geometry shader (at line 2)
    unsupported/glsl: the script's fragment shader: it is GLSL, and no compileGlsl was given (at line 1)
    unsupported/script: the script needs a stencil test (at line 2)"
  `);
});

test("words that mean nothing are refused, and not read as zero", () => {
  const scripts = ["[test]\ncolorWriteMask red", "[test]\nssbo layout std340", "[compute shader binary]\n7230203 1z\n"];
  expect(scripts.map((script) => refusalOf(script).split(":")[0])).toEqual(Array(3).fill("script/syntax"));
});

test("any refusal of a pass has the script's line", () => {
  const refuse = () => {
    throw new ShaderError({ code: "simulate/descriptor", message: "no" });
  };
  expect(() => executeScript(parseScript(AMBER, {}), refuse)).toThrow("line 44: no");
});

test("a copy into texels of another size is no image", () => {
  const script = `#!amber
IMAGE small FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 4 HEIGHT 4
BUFFER wide FORMAT R32G32B32A32_SFLOAT
COPY small TO wide
EXPECT wide IDX 3 3 SIZE 1 1 EQ_RGBA 0 0 0 0`;
  expect(runScript(script).failures).toEqual([{ line: 5, message: "wide is no image with colours" }]);
});

describe.skipIf(!tools.glslang)("the state of a draw", () => {
  const drawing = (state, depth, color) => `[vertex shader]
#version 450
layout(location = 0) in vec2 place;
void main() { gl_Position = vec4(place, ${depth}, 1); }
[fragment shader]
#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1); }
[require]
fbsize 4 4
[test]
${state}
draw rect -1 -1 2 2
probe all rgba ${color}`;

  test.each([
    ["colorWriteMask 1|4", 0, "1 0 1 0"],
    ["colorWriteMask VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_A_BIT", 0, "0 1 0 1"],
    ["depthClampEnable false", 2, "0 0 0 0"],
    ["depthClampEnable true", 2, "1 1 1 1"],
  ])("%s", (state, depth, color) => {
    expect(runScript(drawing(state, depth, color), { compileGlsl })).toMatchObject({ checks: 1, failures: [] });
  });
});

describe.skipIf(!tools.glslang)("with GLSL", () => {
  test("a compiler's error has the script's line", () => {
    const script = "[require]\n\n[compute shader]\n#version 450\nvoid main() { nothing(); }\n[test]";
    expect(refusalOf(script, { compileGlsl })).toMatch(/^script\/glsl: .*nothing.*\(at line 5\)$/);
  });
});
