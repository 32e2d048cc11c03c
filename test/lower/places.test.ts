import { describe, expect, test } from "vitest";
import { wordsOf } from "../../src/spirv/binary.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { attempt, isTidy } from "../api/modules.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { kernel, kernelText } from "./kernel.ts";

const WRONG = "OpStore %out %out";

function sourceOf(parts) {
  const { file, line, column } = attempt(kernel(parts)).diagnostic.at;
  return { file, line, column };
}

test("a refusal points to its instruction, and calls ids by their names", () => {
  const bytes = kernel({ annotations: 'OpName %out "result"', body: WRONG });
  const { message, diagnostic } = attempt(bytes);
  expect(wordsOf(bytes)[diagnostic.at.word] & 0xffff).toBe(Op.Store);
  expect(message).toBe(`%result has the wrong type for this instruction (at OpStore, word ${diagnostic.at.word})`);
});

test("sparse ids keep the numbers that the user gave them", () => {
  const text = kernelText({ body: "%4000000 = OpIAdd %uint %x %3000000\n%3000000 = OpCopyObject %uint %x" });
  expect(attempt(new TextEncoder().encode(text)).message).toMatch(
    /^%3000000 is used .*\(at %4000000 = OpIAdd, word \d+\)$/,
  );
});

test("a refusal of a pipeline says which module it concerns", () => {
  const { message, diagnostic } = attempt([REFERENCE_VERTEX, REFERENCE_FRAGMENT], { descriptors: [] });
  expect(diagnostic.at.module).toBe(1);
  expect(message).toContain("input 2");
});

test.each([
  ["a line break", "two\nlines"],
  ["a terminal escape", "\u001b[31mred"],
  ["thousands of characters", "long".repeat(1000)],
])("a name with %s leaves the message one short line", (_, name) => {
  const annotations = `%file = OpString "${name.slice(0, 200)}"\nOpName %out "${name}"`;
  const { message } = attempt(kernel({ annotations, body: `OpLine %file 1 1\n${WRONG}` }));
  expect(message).toSatisfy(isTidy);
});

describe.each([
  ["OpLine", { annotations: '%file = OpString "blur.comp"' }, (line) => `OpLine %file ${line} 5`, "OpNoLine"],
  [
    "DebugLine",
    {
      imports: '%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"',
      annotations: '%file = OpString "blur.comp"',
      globals: "%source = OpExtInst %void %debug DebugSource %file",
    },
    (line) => `%line${line} = OpExtInst %void %debug DebugLine %source %c${line} %c${line} %c5 %c9`,
    "%none = OpExtInst %void %debug DebugNoLine",
  ],
])("under %s", (_, declarations, at, noLine) => {
  test("a refusal names the line in force", () => {
    const parts = {
      ...declarations,
      body: `${at(11)}\nOpStore %out %x\n${at(12)}\nOpStore %out %u\n${WRONG}\n${at(13)}`,
    };
    expect(sourceOf(parts)).toEqual({ file: "blur.comp", line: 12, column: 5 });
    expect(attempt(kernel(parts)).message).toMatch(/\(at OpStore, word \d+, blur\.comp:12:5\)$/);
  });

  test("it names the callee's line, not the call's", () => {
    const functions = `%callee = OpFunction %void None %procedure\n%start = OpLabel\n${at(40)}\nOpKill\nOpFunctionEnd`;
    const body = `${at(12)}\n%call = OpFunctionCall %void %callee`;
    expect(sourceOf({ ...declarations, functions, body }).line).toBe(40);
  });

  test("it names no line that has ended", () => {
    for (const end of [noLine, "OpBranch %next\n%next = OpLabel"]) {
      expect(sourceOf({ ...declarations, body: `${at(12)}\n${end}\n${WRONG}` })).toEqual({});
    }
  });
});

test.skipIf(!tools.glslang).each(["-g", "-gV"])("the back end names the line of glslang's %s output", (flag) => {
  const source = `#version 450
    layout(location = 0) in vec4 position;
    void main() {
      gl_PointSize = 1.0;
      gl_Position = position;
    }`;
  const { code, diagnostic } = attempt(compileGlsl(source, "vert", [flag]), {
    vertexInput: { bindings: [], attributes: [] },
  });
  expect([code, diagnostic.at.line]).toEqual(["pipeline/vertex-input", 5]);
});
