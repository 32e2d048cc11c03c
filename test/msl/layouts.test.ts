// Random buffer layouts, read and written whole and in parts, as Metal source beside the interpreter.
import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { range } from "../compile/lane-table.ts";
import { takesAll } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const LEAVES =
  "float uint vec2 vec3 uvec3 vec4 mat2 mat3 mat4x3 mat2x4 mat3x2 float16_t f16vec3 uint64_t u64vec3".split(" ");
const WORDS = 4096;

function randomLayoutShader(seed) {
  const random = new Random(seed);
  let structs = "";
  const member = (name, depth) => {
    const dimensions = range(random.pick([0, 0, 1, 1, 2])).map(() => 1 + random.below(2));
    const members =
      depth > 0 && random.chance(0.4) && range(1 + random.below(3)).map((i) => member(`${name}_${i}`, depth - 1));
    if (members) structs += `struct S${name} { ${members.map(({ text }) => text).join(" ")} };\n`;
    const type = members ? `S${name}` : random.pick(LEAVES);
    return { name, type, dimensions, members, text: `${type} ${name}${dimensions.map((n) => `[${n}]`).join("")};` };
  };
  const members = range(4).map((i) => member(`m${i}`, 2));
  const path = ({ name, type, dimensions, members }) => {
    const index = (length) =>
      random.chance(0.5) ? `[${random.below(length)}]` : `[(one + ${random.below(4)}) % ${length}]`;
    const steps = dimensions.map(index);
    if (members) steps.push(`.${path(random.pick(members))}`);
    else if (/vec|mat/.test(type)) steps.push(...range(/mat/.test(type) ? 2 : 1).map(() => index(2)));
    return name + steps.slice(0, random.below(steps.length + 2)).join("");
  };
  const block = (binding, name) => {
    const rules = `${random.pick(["std140", "std430", "scalar"])}, ${random.pick(["row_major", "column_major"])}`;
    return `layout(binding = ${binding}, ${rules}) buffer B${name} { ${members.map(({ text }) => text).join(" ")} } ${name};`;
  };
  const copies = range(8).map(() => path(random.pick(members)));
  return `#version 460
    #extension GL_EXT_scalar_block_layout : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    ${structs} ${block(0, "a")} ${block(1, "b")}
    void main() {
      uint one = gl_NumWorkGroups.x;
      ${copies.map((each) => `b.${each} = a.${each};`).join("\n")}
    }`;
}

/** HLSL's constant buffers put a member within the stride of an array's last element, and within a struct's tail. */
const OVERHANGS = `
  struct Tail { float4 first; float second; };
  cbuffer In : register(b0) { float list[3]; float afterList; Tail tail; float afterTail; float2x3 grid; float afterGrid; };
  RWStructuredBuffer<float> result : register(u1);
  [numthreads(1, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
    float copy[3] = list;
    result[0] = list[id.x + 2]; result[1] = afterList; result[2] = copy[id.x + 1]; result[3] = tail.second;
    result[4] = afterTail; result[5] = grid[1][id.x + 2]; result[6] = afterGrid;
  }`;

/** Each store changes the word that its own destination was found by. */
const SELF_INDEXED = `#version 460
  struct Item { uint next; vec2 rest; };
  layout(binding = 0) buffer A { uint unused; };
  layout(binding = 1, row_major) coherent buffer B { uvec2 pairs[2]; Item items[2]; mat2 m; } b;
  void main() {
    b.pairs[b.pairs[0].x - 7u] = uvec2(8, 1);
    b.items[b.items[0].next - 7u] = Item(8u, vec2(2, 3));
    b.m[int(b.m[0][0])] = vec2(1, 5);
  }`;

function jobOf(shader) {
  // Each word is an ordinary float, and two ordinary halves.
  const u32 = range(WORDS).map((i) => 0x3c003c00 + i * 0x10001);
  return { shader, buffers: { a: { set: 0, binding: 0, u32 }, b: { set: 0, binding: 1, u32: u32.map(() => 7) } } };
}

describe.skipIf(!hasClang || !tools.glslang)("buffer layouts in Metal", { timeout: 600_000 }, () => {
  test("copies between layouts move the same bytes as the interpreter, and no padding", async () => {
    const sources = [...range(takesAll ? 200 : 24).map(randomLayoutShader), SELF_INDEXED];
    const modules = sources.map((source) => compileGlsl(source, "comp"));
    const jobs = [...modules, compileGlsl(OVERHANGS, "comp", ["-D", "-e", "main"])].map(jobOf);
    for (const [index, result] of (await runAsMetal(jobs)).entries()) {
      const found = result instanceof Error ? result.message : result.buffers.b.u32;
      expect(found, sources[index] ?? OVERHANGS).toEqual(run(jobs[index]).buffers.b.u32);
    }
  });
});
