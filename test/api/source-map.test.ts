import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chipOf } from "../../src/amd/program.ts";
import {
  assembleCode,
  compile,
  guard,
  listing,
  sourceListing,
  statistics,
  TARGETS,
  validate,
} from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const MACHINES = TARGETS.filter((target) => target !== "msl" && target !== "spirv");

const FRAGMENT = `#version 450
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D images[4];
layout(binding = 1) buffer B { int n; float w[]; };
float wave(float x) {
  return sin(x);
}
void main() {
  vec4 c = texture(images[n], uv) * log2(uv.x);
  for (int i = 0; i < n; i++) {
    c.x += exp2(w[i]);
  }
  c.z = wave(c.w);
  color = sqrt(c);
}`;

/** Twelve values are made, kept across line 8 and used up. */
const PRESSURE = `#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer B { vec4 v[]; };
void main() {
  uint i = gl_LocalInvocationIndex;
  vec4 a = v[i], b = v[i + 64], c = v[i + 128];
  memoryBarrierBuffer();
  v[i].x = 1.0;
  memoryBarrierBuffer();
  float sum = dot(a, b * c);
  memoryBarrierBuffer();
  v[i].y = sum;
}`;

const fragments = new Map<string, Uint8Array>();

function fragmentWith(flag: string, isGuarded: boolean): Uint8Array {
  const plain = fragments.get(flag) ?? compileGlsl(FRAGMENT, "frag", [flag]);
  fragments.set(flag, plain);
  const module = isGuarded ? guard(plain).code : plain;
  expect(validate(module)).toEqual([]);
  return module;
}

const mapped = (module, target, more = {}) => {
  const [stage] = compile(module, { target, sourceMap: true, ...more }).stages as never[];
  const { instructions, lines } = (stage as { sourceMap }).sourceMap;
  const texts = listing(stage)
    .split("\n")
    .filter((text) => !/^[;@]|:$/.test(text));
  const matching = (pattern) => instructions.filter((_, n) => pattern.test(texts[n]));
  const linesOf = (pattern) => [...new Set(matching(pattern).map(({ source }) => lines[source]?.line))];
  return { stage, instructions, lines, matching, linesOf };
};

describe.skipIf(!tools.glslang).each(MACHINES)("on %s", (target) => {
  test.each([
    ["OpLine", "-g", false],
    ["DebugLine", "-gVS", false],
    ["OpLine, guarded", "-g", true],
    ["DebugLine, guarded", "-gVS", true],
  ])("instructions have their lines from %s", (_, flag, isGuarded) => {
    const module = fragmentWith(flag, isGuarded);
    const { instructions, lines, matching, linesOf } = mapped(module, target);
    expect(linesOf(/image_sample|\bsam\./)).toEqual([9]);
    // The barycentrics are there from the start.
    expect(Object.values(instructions[0].live)[0]).toBeGreaterThanOrEqual(2);
    expect(linesOf(/v_log_f32|\blog2/)).toEqual([9]);
    expect(linesOf(/v_exp_f32|\bexp2/)).toEqual([11]);
    expect(linesOf(/v_sin_f32|\bsin /)).toEqual([6]);
    expect(linesOf(/v_sqrt_f32|\bsqrt/)).toEqual([14]);
    expect(lines.find(({ line }) => line === 6).text).toBe("  return sin(x);");
    const [sample] = matching(/image_sample|\bsam\./);
    const OP_IMAGE_SAMPLE_IMPLICIT_LOD = 87;
    expect(Buffer.from(module).readUInt16LE(4 * sample.word)).toBe(OP_IMAGE_SAMPLE_IMPLICIT_LOD);
    // The guards' own functions, which record a fault, belong to the line that calls them.
    const recording = linesOf(/atomic/);
    expect(recording.length > 0).toBe(isGuarded);
    expect(recording).not.toContain(undefined);
  });

  test("live registers rise and fall with the values", () => {
    const { lines } = mapped(compileGlsl(PRESSURE, "comp", ["-g"]), target);
    const liveAt = (number) => Object.values(lines.find(({ line }) => line === number).live)[0];
    // Besides the values, there are the index and the store's operands.
    expect(liveAt(8)).toBeGreaterThanOrEqual(13);
    expect(liveAt(8)).toBeLessThanOrEqual(16);
    expect(liveAt(12)).toBeLessThanOrEqual(4);
  });
});

describe.each(MACHINES)("a map for %s", (target) => {
  test.skipIf(!hasCases).each([[{}], [target === "a740" ? { maxRegisters: 8 } : { maxVgprs: 16 }]])(
    "changes no code, and adds up to the statistics, with %j",
    (limits) => {
      for (const { bytes } of trapCases().filter((_, n) => n % 3 === 0)) {
        const { stage, instructions } = mapped(bytes, target, limits);
        const [plain] = compile(bytes, { target, ...limits }).stages;
        expect(Buffer.from((stage as typeof plain).code).equals(plain.code)).toBe(true);
        expect(plain).not.toHaveProperty("sourceMap");
        const stats = statistics(plain);
        expect(instructions.length).toBe(stats.instructions);
        expect(instructions.reduce((sum, { cycles }) => sum + cycles, 0)).toBe(stats.cycles);
        const allocated = "vgprs" in stats ? stats.vgprs : 4 * stats.fullRegisters;
        expect(Math.max(...instructions.map(({ live }) => live.vgprs ?? live.full))).toBeLessThanOrEqual(allocated);
        expect(instructions.filter(({ spirv }) => !/Op[A-Z]/.test(spirv))).toEqual([]);
      }
    },
  );

  const withText = (file, text) => {
    const quoted = (string) => `"${string.replace(/["\\]/g, "\\$&")}"`;
    const source = text === undefined ? "" : `OpSource GLSL 450 %file ${quoted(text)}`;
    return kernel({
      annotations: `%file = OpString ${quoted(file)} ${source}`,
      body: "OpLine %file 1 0 %square = OpIMul %uint %u %u OpStore %out %square",
    });
  };

  test("gives the file and line where there is no text", () => {
    expect(sourceListing(mapped(withText("a b.hlsl", undefined), target).stage)).toContain("; a b.hlsl:1\n");
  });

  test.skipIf(!hasLlvmMc)("keeps any text a comment", () => {
    const piece = fc.constantFrom(
      ..."\n\r\v\f\u0085\u2028\u001b\\;#\"'\té😀",
      "/*",
      "*/",
      "s_endpgm",
      ".long 1",
      "end",
    );
    const text = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""));
    const samples = fc.sample(fc.tuple(text, text), { numRuns: 60, seed: 7 });
    const stages = samples.map(([file, source]) => mapped(withText(file, source), target).stage);
    const texts = stages.map(sourceListing);
    expect(texts.join("")).not.toMatch(/(?!\n)[\p{Cc}\u2028]/u);
    const assembled =
      target === "a740"
        ? texts.map((each) => assembleCode(each, { target }))
        : assembleListings(texts, chipOf(stages[0]));
    expect(assembled).toEqual(stages.map(({ code }) => code));
  });
});
