import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ENGINES, run } from "../../src/api/run.ts";
import { runArithmetic } from "../../src/interpret/arithmetic.ts";
import { LaneList } from "../../src/interpret/lanes.ts";
import { evaluate } from "../../src/lane/evaluate.ts";
import { LAST_ARITHMETIC, LaneOp, Type } from "../../src/lane/ops.ts";
import { floatBits, toFloat } from "../../src/semantics/bits.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

test("every lane loop computes what evaluate does", () => {
  const word = fc.oneof(fc.integer(), fc.float().map(floatBits), fc.integer({ min: -2, max: 40 }));
  const active = new LaneList();
  active.add(1);
  const agrees = fc.property(word, word, word, (a, b, c) => {
    const words = Int32Array.of(0, a, 0, b, 0, c, 0, 0);
    const file = { words, floats: new Float32Array(words.buffer) };
    for (let op = LaneOp.Select; op <= LAST_ARITHMETIC; op++) {
      if (op === LaneOp.FConvert) continue;
      runArithmetic(file, active, { op, type: Type.Word, result: 6, operands: [0, 2, 4], operandWords: [1, 1, 1] });
      const expected = evaluate(op, Type.Word, a, b, c) | 0;
      const bothNaN = op >= LaneOp.FAdd && Number.isNaN(toFloat(expected)) && Number.isNaN(file.floats[7]);
      if (!bothNaN) expect(words[7], LaneOp[op]).toBe(expected);
    }
  });
  fc.assert(agrees, { seed: 3, numRuns: 300 });
});

test.each(ENGINES)("the prefix-sum example gives the squares on %s, and stays as it was", (on) => {
  const readFile = (path) => readFileSync(`examples/prefix-sum/${path}`);
  const job = JSON.parse(`${readFile("job.json")}`);
  expect(run(job, { on, readFile }).buffers.numbers.u32).toEqual(Array.from({ length: 16 }, (_, i) => (i + 1) ** 2));
  expect(job).toEqual(JSON.parse(`${readFile("job.json")}`));
});

describe.skipIf(!tools.glslang)("a compute shader", () => {
  const jobOf = (declarations, body, u32, more = {}) => ({
    shader: compileGlsl(
      `#version 450\n#extension GL_EXT_buffer_reference2 : enable\n#extension GL_EXT_buffer_reference_uvec2 : enable
      layout(binding = 0) buffer B { uint v[]; }; ${declarations}\nvoid main() { ${body} }`,
      "comp",
      ["-g"],
    ),
    ...more,
    buffers: { io: { set: 0, binding: 0, u32 }, ...more.buffers },
  });
  const pointer = "layout(buffer_reference) buffer P { uint w[]; };";

  test("reads zero and drops writes out of a buffer's range", () => {
    expect(run(jobOf("", "v[1] = v[v[0]]; v[v[0]] = 5;", [2, 9])).buffers.io.u32).toEqual([2, 0]);
  });

  test.each(ENGINES)("follows an address in its push constants on %s", (on) => {
    const more = {
      buffers: { far: { u32: [10, 20] } },
      pushConstants: { size: 8 },
      addresses: [{ in: "pushConstants", offset: 0, of: "far" }],
    };
    const job = jobOf(`${pointer} layout(push_constant) uniform C { P p; };`, "v[0] = p.w[1];", [0], more);
    expect(run(job, { on }).buffers.io.u32).toEqual([20]);
  });

  test("meets all its subgroups at a barrier", () => {
    const body = "uint i = gl_LocalInvocationIndex; s[i] = v[i]; barrier(); v[i] = s[149 - i];";
    const words = Array.from({ length: 150 }, (_, i) => i * 3);
    const job = jobOf("layout(local_size_x = 50, local_size_y = 3) in; shared uint s[150];", body, words);
    expect(run(job).buffers.io.u32).toEqual(words.toReversed());
  });

  test.each([
    [
      "",
      "while (v[0] != 0) v[1]++;",
      /^invocation \(0, 0, 0\) of workgroup \(0, 0, 0\) is still in a loop after 1000 steps.*:5\)/,
    ],
    [
      pointer,
      "v[0] = P(uvec2(v[0], 1)).w[0];",
      /reads 4 bytes at the device address 0x100000009, which is in no buffer.*OpLoad/,
    ],
    [
      "shared uint s[4];",
      "s[v[0]] = 1; v[1] = s[v[1]];",
      /writes 4 bytes at offset 36 of 16 bytes of shared memory.*OpStore/,
    ],
    [
      "layout(binding = 3) buffer C { uint c; };",
      "c = 1;",
      /job.shader needs a buffer without a format at set 0, binding 3, where the job has nothing/,
    ],
    [
      "layout(push_constant) uniform C { uint c; };",
      "v[0] = c;",
      /job.shader reads 4 bytes of push constants, but pushConstants gives 0/,
    ],
  ])("is stopped, with the place: %s %s", (declarations, body, message) => {
    expect(() => run(jobOf(declarations, body, [9, 0], { stepLimit: 1000 }))).toThrow(message);
  });
});
