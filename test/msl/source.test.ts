// What the Metal source looks like, what becomes of killed invocations, and what is refused.

import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { run } from "../../src/api/run.ts";
import { assemble } from "../../src/api/text.ts";
import { mutateModule, unlessRefused } from "../fuzz/mutate.ts";
import { kernel, kernelText } from "../lower/kernel.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const IO = "layout(binding = 0) buffer Data { uint words[]; } data;";
const compute = (text, flags = []) => compileGlsl(`#version 460\n${IO}\n${text}`, "comp", flags);
const metal = (module, options = {}) => compile(module, { target: "msl", ...options }).stages[0];

const LOOP = `uint twice(uint level) { return level * 2u; }
void main() {
  for (uint i = 0u; i < 4u; i++) {
    if (i == 2u) continue;
    switch (i) { case 0u: data.words[i] = (i + 1u) * (i - 3u); default: data.words[4] += twice(i); }
  }
}`;
const SIZED = `layout(constant_id = 3) const int count = 2; layout(constant_id = 4) const float scale = 0.1;
void main() { float list[count * 2]; list[data.words[0]] = scale; data.words[1] = uint(list[1]); }`;

describe.skipIf(!tools.glslang)("Metal source", () => {
  test("keeps names, loops and nested expressions", () => {
    const { code } = metal(compute(LOOP));
    expect(code).toContain("for (; i < 4u; i = i + ");
    expect(code).toContain("data.words[i] = (i + 1u) * (i - 3u);");
    expect(code).toContain("uint twice(thread uint& level_)");
    expect(code).toMatch(/case 0u: \{[^}]*\} \/\/ Falls through.\s+default:/);
    expect(code).not.toContain("#line");
  });

  test("gives source lines when asked", () => {
    const { code } = metal(compute(LOOP, ["-g"]), { msl: { lineDirectives: true } });
    expect(code).toMatch(/#line 3 "stdin"\n\s+return level_ \* 2u;/);
  });

  test("a constant that sizes an array is a macro, and a given one is fixed", () => {
    const module = compute(SIZED);
    expect(metal(module).functionConstants).toEqual([
      { id: 3, name: "count", type: "int", default: "2", macro: "SPIRV_CROSS_CONSTANT_ID_3" },
      { id: 4, name: "scale", type: "float", default: "0.1f" },
    ]);
    const fixed = metal(module, { specialization: { 3: 5, 4: 2.5 } });
    expect(fixed.functionConstants).toEqual([]);
    expect(fixed.code).toMatch(/constant int count = 5;[\s\S]*constant float scale = 2.5f;/);
  });

  test("a derivative in an address stays outside the test for helpers", () => {
    const source = `#version 460\n${IO} layout(location = 0) in float x;
      void main() { if (x < 0.0) discard; data.words[uint(dFdx(x))] = 1u; atomicAdd(data.words[uint(dFdy(x))], 1u); }`;
    const { code } = metal(compileGlsl(source, "frag"));
    expect(code.match(/^ {4}device uint\* \w+ = &data.words\[uint\(dfd[xy]/gm)).toHaveLength(2);
  });

  test("coherent memory is volatile scalar by scalar", () => {
    const { code } = metal(
      compute("layout(binding = 1) coherent buffer C { uint w[4]; } c; void main() { c.w[1] = c.w[2]; }"),
    );
    expect(code).toContain("(device C& c ");
    expect(code.match(/<volatile device uint\*>\(&c.w\[[12]\]\)/g)).toHaveLength(2);
  });

  test.each([
    [
      "behind a device address",
      `#extension GL_EXT_buffer_reference : require
      layout(buffer_reference) coherent buffer C { uint w[4]; }; layout(push_constant) uniform P { C c; };`,
    ],
    [
      "under the Vulkan memory model",
      `#extension GL_KHR_memory_scope_semantics : require
      #pragma use_vulkan_memory_model
      layout(binding = 1) coherent buffer C { uint w[4]; } c;`,
    ],
  ])("and so it is %s", (_, declarations) => {
    const { code } = metal(compileGlsl(`#version 460\n${declarations}\nvoid main() { c.w[1] = c.w[2]; }`, "comp"));
    expect(code.match(/<volatile device uint\*>/g)).toHaveLength(2);
  });

  test("a fragment shader's memory barrier needs MSL 3.2", () => {
    const module = compileGlsl("#version 460\nvoid main() { memoryBarrier(); }", "frag");
    expect(() => metal(module)).toThrow(/MSL 3.2 or later is needed for a memory barrier/);
    expect(metal(module, { msl: { version: "3.2" } }).code).toContain("atomic_thread_fence(");
  });

  test.each([
    ["2.3", "atomicCompSwap(data.words[0], 7u, 8u)"],
    ["3.1", "imageAtomicCompSwap(counts, ivec2(0), 7u, 8u)"],
  ])("in MSL %s, a helper's compare-exchange gives the comparator, so that retries end", (version, call) => {
    const source = `#version 460\n${IO} layout(binding = 1, r32ui) uniform uimage2D counts;
      void main() { if (gl_FragCoord.x < 1.0) discard; while (${call} != 7u) {} }`;
    expect(metal(compileGlsl(source, "frag"), { msl: { version } }).code).toMatch(/CompareExchange\(.*\) : 7u;/);
  });

  test("an atomic that acquires and releases stands between fences in MSL 3.2", () => {
    const module = compileGlsl(
      `#version 460\n#extension GL_KHR_memory_scope_semantics : require\n${IO} void main() {
        atomicAdd(data.words[0], 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease); }`,
      "comp",
    );
    const calls = metal(module, { msl: { version: "3.2" } }).code.match(/atomic_\w+(?=\()/g);
    expect(calls).toEqual(["atomic_thread_fence", "atomic_fetch_add_explicit", "atomic_thread_fence"]);
  });

  test("refuses doubles by name", () => {
    const module = compute("void main() { data.words[0] = uint(double(data.words[1]) * 0.5lf); }");
    expect(() => metal(module)).toThrow(/no 64-bit floats.*OpTypeFloat/);
  });

  test.skipIf(!hasClang)("a ray query needs MSL 2.4, and keeps its flags, mask and candidates", async () => {
    const source = `#version 460
      #extension GL_EXT_ray_query : require
      ${IO} layout(binding = 1) uniform accelerationStructureEXT scene;
      void trace(rayQueryEXT query) { rayQueryInitializeEXT(query, scene, 4u, 3u, vec3(1), 2.0, vec3(3), 4.0); }
      void main() {
        rayQueryEXT query;
        trace(query);
        while (rayQueryProceedEXT(query)) data.words[0] += rayQueryGetIntersectionTypeEXT(query, false);
      }`;
    const module = compileGlsl(source, "comp");
    expect(() => metal(module)).toThrow(/MSL 2.4 or later is needed for ray queries/);
    const programs = [false, true].map((argumentBuffers) =>
      metal(module, { msl: { version: "2.4", argumentBuffers } }),
    );
    expect(programs[0].code).toContain(
      "(float3(1.0f), float3(3.0f), 2.0f, 4.0f), scene, uint(3u) & 0xffu, spvRayFlags(4u))",
    );
    expect(programs[0].code).toContain("uint(query.get_candidate_intersection_type()) - 1");
    expect(programs[0].resources[1]).toMatchObject({ type: "accelerationStructure", buffer: 1 });
    expect(await checkMetal(programs)).toEqual([undefined, undefined]);
  });

  test("refuses nesting past its limit, even when spread over calls", () => {
    const nest = (inner) => `${"if (data.words[0] > 0u) ".repeat(300)}${inner};`;
    expect(metal(compute(`void main() { ${nest("data.words[1] = 1u")} }`)).code).toContain("data.words[1] = 1u;");
    const module = compute(`void inner() { ${nest("data.words[1] = 1u")} } void main() { ${nest("inner()")} }`);
    expect(() => metal(module)).toThrow(/nests more than 512 deep/);
  });

  test("a damaged module is translated or refused, and never crashes", () => {
    const random = new Random(1);
    const modules = [compute(LOOP), compute(SIZED)];
    let refused = 0;
    for (let round = 0; round < 2000; round++) {
      const damaged = mutateModule(random.pick(modules), random);
      if (!unlessRefused(() => compile(damaged, { target: "msl" }))) refused++;
    }
    expect(refused).toBeGreaterThan(500);
  });
});

describe.skipIf(!tools.glslang || !hasClang)("a killed invocation in Metal", () => {
  const vertex = () =>
    compileGlsl(
      "#version 460\nvoid main() { gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1); }",
      "vert",
    );
  const fragment = (text) => compileGlsl(`#version 460\nlayout(location = 0) out uvec4 color;\n${text}`, "frag");
  const TEST = "uint x() { return uint(gl_FragCoord.x); } void test() { if (x() == 0u) discard; }";
  const ENDLESS_AT_ZERO = "uint sum = 0u; while (sum < 9u) sum += x();";

  test.each([
    ["serves its neighbours' derivatives", "if (x() == 0u) discard; color = uvec4(dFdxFine(float(5u * x())));"],
    ["stops in the callers too", `test(); ${ENDLESS_AT_ZERO} color = uvec4(sum);`],
    [
      "enters no loop while it serves them",
      `test(); float d = dFdxFine(float(x())); ${ENDLESS_AT_ZERO} color = uvec4(sum + d);`,
    ],
  ])("%s", async (_, body) => {
    const module = fragment(`${TEST} void main() { ${body} }`);
    const job = {
      images: { target: { format: "r32g32b32a32_uint", width: 4, height: 2 } },
      draws: [{ vertex: vertex(), fragment: module, count: 3, colors: ["target"] }],
    };
    const [result] = await runAsMetal([job]);
    if (result instanceof Error) throw result;
    expect(result.images.target.bytes).toEqual(run(job).images.target.bytes);
    expect(result.images.target.bytes.some((byte) => byte !== 0)).toBe(true);
    expect(await checkMetal([metal(module)])).toEqual([undefined]);
  });
});

test("an empty struct among the outputs takes no place", () => {
  const text = kernelText({
    entries: 'OpEntryPoint Vertex %main "main" %index %nothing',
    annotations: "OpDecorate %nothing Location 0",
    globals:
      "%Empty = OpTypeStruct %EmptyPointer = OpTypePointer Output %Empty %nothing = OpVariable %EmptyPointer Output",
  });
  const module = assemble(text.replace("LocalInvocationIndex", "VertexIndex"), { version: "1.3" });
  expect(metal(module).outputs).toEqual([]);
});

test.each(["msl", "gfx600"])("an abort is named as unsupported for %s, and not as a broken block", (target) => {
  const module = kernel({ body: "OpAbortKHR %uint %x %unreached = OpLabel" });
  expect(() => compile(module, { target })).toThrow("OpAbortKHR is not supported");
});

test("a number in place of a struct constituent is refused", () => {
  const module = kernel({
    globals: "%Inner = OpTypeStruct %uint %uint %Outer = OpTypeStruct %Inner %uint",
    body: "%outer = OpCompositeConstruct %Outer %x %x %r = OpCompositeExtract %uint %outer 1 OpStore %out %r",
  });
  expect(() => compile(module, { target: "msl" })).toThrow("a constituent has the wrong type");
});
