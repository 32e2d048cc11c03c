import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, reflect } from "../../src/index.ts";
import { reflectionTable } from "../../src/reflect/table.ts";
import { bytesIn, refusalOf, wordsIn } from "../spirv/helpers.ts";
import { triangle } from "../spirv/samples.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const SOURCE = `#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int N = 3;
layout(constant_id = 2) const float SCALE = 0.5;
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; float weight; };
layout(binding = 0) buffer In { float a[]; } source;
layout(binding = 1) buffer Out { float b[]; } sink;
layout(binding = 2) buffer Counter { uint c; };
layout(binding = 3) buffer Idle { uint d; };
layout(binding = 4) buffer Sized { uint e[]; };
layout(binding = 5) uniform sampler2DShadow shadows[N * 2];
layout(binding = 6, r32ui) uniform uimage2D counts;
layout(binding = 7, rgba8) uniform image2D picture;
layout(binding = 8, row_major) uniform U { mat2x3 m; vec4 tail[gl_WorkGroupSize.x + 1]; } u;
layout(push_constant) uniform P { Node head; };
float shade(sampler2DShadow s) { return textureLod(s, vec3(0), 0.0); }
void never() { d = 1u; }
void main() {
  sink.b[e.length()] = source.a[0] * SCALE + shade(shadows[1]) + u.m[0].x;
  head.next.weight = float(atomicAdd(c, 1u) + imageAtomicAdd(counts, imageSize(picture), 1u));
  imageStore(picture, ivec2(0), vec4(0));
}`;

const useOf = (each) => ["used", "read", "written", "atomic", "compares"].filter((key) => each[key]).join(" ");

describe.skipIf(!tools.glslang)("a compute shader", () => {
  test.each([[[]], [["--target-env", "vulkan1.1", "--keep-uncalled"]], [["-gV"]]])(
    "has each binding's use, built with %j",
    (flags) => {
      const [{ bindings, pushConstants }] = reflect(compileGlsl(SOURCE, "comp", flags)).entryPoints;
      expect(bindings.map(useOf)).toEqual([
        "used read",
        "used written",
        "used read written atomic",
        "",
        "used",
        "used read compares",
        "used read written atomic",
        "used written",
        "used read",
      ]);
      expect(pushConstants.map(useOf)).toEqual(["used read"]);
    },
  );

  test("has its sizes after specialization", () => {
    const module = compileGlsl(SOURCE, "comp");
    const [entry] = reflect(module, { specialization: { 0: 8, 1: 5 } }).entryPoints;
    expect(entry).toMatchObject({ workgroupSize: [8, 2, 1], workgroupSizeSpecIds: [0, null, null] });
    expect(entry.bindings[5]).toMatchObject({ name: "shadows", descriptorType: "combinedImageSampler", count: 10 });
    expect(entry.bindings[8].size).toBe(48 + 9 * 16);
    expect(entry.bindings[8].type.members[0]).toMatchObject({ size: 48, matrixStride: 16, flags: ["RowMajor"] });
    expect(entry.specializationConstants).toContainEqual({ id: 1, name: "N", type: "int", default: 3, value: 5 });
    expect(entry.addressedTypes).toMatchObject([{ name: "Node", members: [{ type: { pointee: 0 } }, { offset: 8 }] }]);
    expect(reflectionTable(entry)).toMatch(/48 +144 +tail +vec4\[9\] +stride 16/);
    expect(refusalOf(() => reflect(module, { specialization: { 1: 0.5 } }))?.code).toBe("pipeline/specialization");
  });

  test("counts a lengthened array that reaches past the members after it", () => {
    const module = compileGlsl(
      `#version 460
      layout(constant_id = 0) const int N = 2; layout(binding = 0) buffer B { float a[N]; float b; };
      void main() { b = a[1]; }`,
      "comp",
    );
    const sizes = [1, 3, 4, 10].map(
      (n) => reflect(module, { specialization: { 0: n } }).entryPoints[0].bindings[0].size,
    );
    expect(sizes).toEqual([12, 12, 16, 40]);
  });

  test("gives data or a refusal whatever words are changed", () => {
    const words = wordsIn(compileGlsl(SOURCE, "comp"));
    const change = fc.tuple(fc.nat(words.length - 1), fc.oneof(fc.nat(words[3]), fc.integer()));
    const property = fc.property(fc.array(change, { minLength: 1, maxLength: 4 }), (changes) => {
      const changed = words.slice();
      for (const [at, word] of changes) changed[at] = word;
      const refusal = refusalOf(() => JSON.stringify(reflect(bytesIn(changed)).entryPoints.map(reflectionTable)));
      if (refusal) expect(refusal.message).not.toContain("\n");
    });
    fc.assert(property, { seed: 4, numRuns: 2500 });
  }, 60_000);
});

test("each entry point has its own interface, and names stay as written", () => {
  const text = triangle("vs", "fs", "gs").replace('"fs"', '"é::main <1>"');
  const { entryPoints } = reflect(assemble(text));
  expect(entryPoints.map(({ name, stage }) => `${stage} ${name}`)).toEqual([
    "vertex vs",
    "fragment é::main <1>",
    "geometry gs",
  ]);
  expect(entryPoints[1].outputs).toMatchObject([{ location: 0, type: { name: "vec4" }, written: true }]);
});

test("types that double at each level are refused", () => {
  const types = Array.from({ length: 60 }, (_, n) => `%t${n + 1} = OpTypeStruct %t${n} %t${n}`);
  const text = `OpEntryPoint GLCompute %main "main" %t0 = OpTypeBool ${types.join("\n")}
    %p = OpTypePointer PushConstant %t60 %v = OpVariable %p PushConstant`;
  expect(refusalOf(() => reflect(assemble(text)))?.code).toBe("limit/types");
}, 60_000);
