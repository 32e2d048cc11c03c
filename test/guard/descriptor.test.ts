import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  buildBindingTable,
  buildDescriptorGlobal,
  buildDescriptorHeap,
  decodeDescriptorRecord,
  decodeFaults,
  disassemble,
  guard,
} from "../../src/index.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { countsByLine, EVERY_ENGINE, glsl, lacksTools, runAll, wordsOf } from "./engines.ts";

const GATHER = `layout(local_size_x = 64) in; layout(binding = 0) buffer Io { uint io[64]; };
layout(binding = 1) buffer Slot { uint value; uint visits; } slots[];
void main() { uint i = io[gl_LocalInvocationIndex];
  io[gl_LocalInvocationIndex] = slots[nonuniformEXT(i)].value;
  atomicAdd(slots[nonuniformEXT(i)].visits, 1);
}`;

function gatherJob(guarded, indices, count, table, global) {
  const { code, bindings, logBytes } = guarded;
  const slots = Array.from({ length: count }, (_, element) => [
    `slot${element}`,
    { set: 0, binding: 1, element, u32: [100 + element, 0] },
  ]);
  const buffers = {
    io: { set: 0, binding: 0, u32: indices },
    ...Object.fromEntries(slots),
    log: { ...bindings.log, size: logBytes },
    global: { ...bindings.descriptorGlobal, u32: global },
    heap: { ...bindings.descriptorHeap, u32: table },
  };
  return { shader: code, buffers };
}

const faultsOf = ({ buffers }, map) => decodeFaults(Uint32Array.from(buffers.log.u32), map);

/** A triangle that covers the picture, with coordinates that step two texels of level 0 for each pixel. */
const VERTEX = `layout(location = 0) out vec2 uv;
void main() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0; gl_Position = vec4(uv * 2.0 - 1.0, 0, 1); }`;

/** Level n of texture t is filled with 10 t + n + 1, so a pixel shows both which texture it read and its derivatives. */
function drawJob(fragment, choices) {
  const texture = (element) => ({
    set: 0,
    binding: 1,
    element,
    sampler: "nearest",
    format: "r32_sfloat",
    width: 8,
    height: 8,
    levels: 4,
    f32: [64, 16, 4, 1].flatMap((count, level) => new Array(count).fill(10 * element + level + 1)),
  });
  return {
    draws: [{ vertex: glsl(VERTEX, "vert"), fragment: glsl(fragment, "frag"), count: 3, colors: ["picture"] }],
    buffers: { choices: { set: 0, binding: 0, i32: choices } },
    samplers: { nearest: { filter: "nearest" }, bound: { set: 0, binding: 2, filter: "nearest" } },
    images: { picture: { format: "r32_uint", width: 4, height: 4, clear: 99 }, a: texture(0), c: texture(2) },
  };
}

const fragmentWith = (declarations, sample) => `layout(location = 0) in vec2 uv; layout(location = 0) out uint color;
layout(binding = 0) readonly buffer Choices { int choices[16]; }; ${declarations}
void main() { int i = choices[(uint(gl_FragCoord.y) * 4 + uint(gl_FragCoord.x)) & 15]; color = uint(${sample}.x); }`;
const COMBINED = "layout(binding = 1) uniform sampler2D textures[];";

describe.skipIf(lacksTools).each(EVERY_ENGINE)("descriptors on %s", (engine) => {
  test.each(["per-binding", "heap"])("random tables and indices agree with a model, in the %s layout", (layout) => {
    const guarded = guard(glsl(GATHER), { descriptors: { layout } });
    expect(validationErrors(guarded.code)).toBe("");
    const slot = fc.record({
      mask: fc.constantFrom(0x8, 0x8, 0x118, 0x17f, 0x4, 0x1, 0xffffffff),
      cookie: fc.oneof({ weight: 5, arbitrary: fc.nat(3) }, fc.constantFrom(33, 64, 2 ** 32 - 1)),
      timestamp: fc.constantFrom(0, 1, 5, 5, 6, 2 ** 31),
    });
    const index = fc.oneof(
      { weight: 8, arbitrary: fc.nat(10) },
      fc.constantFrom(2 ** 32 - 1, 2 ** 31, 2 ** 30, 0x55555556),
    );
    const scenario = fc.tuple(
      fc.array(slot, { minLength: 1, maxLength: 10 }),
      fc.array(index, { minLength: 64, maxLength: 64 }),
    );
    const scenarios = fc.sample(scenario, { seed: 9, numRuns: engine === "vulkan" ? 8 : 25 });
    const live = [0, 1, 3, 33];
    const jobs = scenarios.map(([slots, indices]) => {
      const table =
        layout === "heap" ? buildDescriptorHeap({ slots }) : buildBindingTable([{ set: 0, binding: 1, slots }]);
      return gatherJob(guarded, indices, slots.length + 1, table, buildDescriptorGlobal({ timestamp: 5, live }));
    });
    runAll(engine, jobs).forEach((result, run) => {
      const [slots, indices] = scenarios[run];
      const isGood = (s) => s && s.mask & 8 && s.mask !== 0xffffffff && live.includes(s.cookie) && s.timestamp <= 5;
      const used = indices.map((i) => (isGood(slots[i]) ? i : layout === "heap" ? slots.length : undefined));
      const bad = indices.filter((i) => !isGood(slots[i])).length;
      expect(result.buffers.io.u32).toEqual(used.map((i) => (i === undefined ? 0 : 100 + i)));
      for (let i = 0; i <= slots.length; i++) {
        expect(result.buffers[`slot${i}`].u32).toEqual([100 + i, used.filter((each) => each === i).length]);
      }
      expect(countsByLine(faultsOf(result, guarded))).toEqual(bad > 0 ? { 4: bad, 5: bad } : {});
      expect(result.buffers.global.u32[5]).toBe(2 * bad);
    });
  });

  test("a binding that the host does not track has its declared length checked; a table of another version fails all", () => {
    const sized = guard(glsl(GATHER.replace("slots[]", "slots[2]")));
    const unsized = guard(glsl(GATHER));
    const indices = Array.from({ length: 64 }, (_, i) => i % 4);
    const cases = [
      [sized, buildBindingTable([])],
      [unsized, buildBindingTable([])],
      [sized, [2, 0, 0, 0]],
    ];
    const jobs = cases.map(([guarded, table]) => gatherJob(guarded, indices, 2, table, buildDescriptorGlobal()));
    const outcomes = runAll(engine, jobs).map((result, i) => [
      result.buffers.io.u32.slice(0, 4),
      faultsOf(result, cases[i][0])[0].count,
    ]);
    expect(outcomes).toEqual([
      [[100, 101, 0, 0], 32],
      [[0, 0, 0, 0], 64],
      [[0, 0, 0, 0], 64],
    ]);
  });

  test.each(["chosen", "result[0]"])("a huge index, %s, touches nothing", (index) => {
    const shader =
      glsl(`layout(binding = 0) buffer Io { uint result[4]; }; layout(push_constant) uniform Push { uint chosen; };
      layout(binding = 1) buffer Slot { uint value; uint open[]; } slots[];
      layout(binding = 2) uniform Constants { uint value; } constants[2];
      layout(binding = 3, r32ui) uniform uimage2D images[];
      layout(binding = 4) uniform usampler2D textures[];
      void main() { uint i = ${index};
        result[0] = slots[i].value + slots[i].open.length() + slots[i].open[0] + 1; result[1] = constants[i].value + 2;
        result[2] = imageLoad(images[i], ivec2(0)).x + imageSize(images[i]).x + 3; result[3] = textureLod(textures[i], vec2(0), 0).x + 4;
        slots[i].value = 9; imageStore(images[i], ivec2(0), uvec4(9));
      }`);
    const seven = (binding) => ({ set: 0, binding, size: 16, fill: 7 });
    const image = (binding) => ({ set: 0, binding, format: "r32_uint", width: 1, height: 1, clear: 7 });
    const jobs = [0x0fffffff, 0x123456, 0x7abcde, 0xc00001].map((i) => ({
      shader,
      pushConstants: { u32: [i] },
      buffers: { io: { ...seven(0), fill: i }, slot: seven(1), constants: seven(2) },
      images: { image: image(3), texture: { ...image(4), sampler: "nearest" } },
      samplers: { nearest: { filter: "nearest" } },
    }));
    for (const { buffers, images, faults } of runAll(engine, jobs, {})) {
      expect([buffers.io.u32, buffers.slot.u32, wordsOf(images.image.bytes)]).toEqual([
        [1, 2, 3, 4],
        [7, 7, 7, 7],
        [7],
      ]);
      expect(countsByLine(faults)).toEqual({ 7: 4, 8: 3, 9: 2 });
    }
  });

  // One quad each with no bad lane, one, three and four.
  const CHOICES = [0, 2, 1, 0, 2, 0, 2, 2, -1, 1, 1, 1, 7, 2, 9, 1];
  const PICTURE = CHOICES.map((i) => (i === 0 || i === 2 ? 10 * i + 2 : 0));

  test.each([
    ["a combined sampler", COMBINED, "texture(textures[nonuniformEXT(i)], uv)"],
    [
      "an image and a sampler that both come from arrays",
      "layout(binding = 1) uniform texture2D textures[]; layout(binding = 2) uniform sampler samplers[];",
      "texture(nonuniformEXT(sampler2D(textures[nonuniformEXT(i & 3)], samplers[nonuniformEXT(i >> 2)])), uv)",
    ],
  ])("a fragment's derivatives survive its neighbours' faults, with %s", (_, declarations, sample) => {
    const [{ images, faults }] = runAll(engine, [drawJob(fragmentWith(declarations, sample), CHOICES)], {});
    expect(wordsOf(images.picture.bytes)).toEqual(PICTURE);
    expect(faults[0]).toMatchObject({ kind: "descriptor", count: 8, stage: "Fragment", variable: "textures" });
  });

  test("a sampler's own index is checked", () => {
    const declarations =
      "layout(binding = 1) uniform texture2D textures[3]; layout(binding = 2) uniform sampler samplers[];";
    const fragment = fragmentWith(declarations, "textureLod(sampler2D(textures[2], samplers[i]), uv, 0)");
    const [good, bad] = runAll(
      engine,
      [0, 1].map((i) => drawJob(fragment, new Array(16).fill(i))),
      {},
    );
    expect([wordsOf(good.images.picture.bytes)[0], good.faults]).toEqual([21, []]);
    expect([wordsOf(bad.images.picture.bytes)[0], bad.faults]).toMatchObject([
      0,
      [{ variable: "samplers", count: 16 }],
    ]);
  });

  test("a descriptor that is passed to a function faults only if the function uses it", () => {
    const declarations = `layout(binding = 1) uniform sampler2D textures[3];
      vec4 inner(sampler2D t) { return texture(t, uv); } vec4 outer(sampler2D t, bool uses) { if (uses) return inner(t); return vec4(50); }
      vec4 fromAll(sampler2D all[3], int i) { return texture(all[i], uv); }`;
    const passed = fragmentWith(declarations, "outer(textures[i], i >= 0)");
    const whole = fragmentWith(declarations, "fromAll(textures, i)");
    const cases = [
      [passed, 2],
      [passed, 1],
      [passed, -1],
      [whole, 2],
      [whole, 1],
    ];
    const results = runAll(
      engine,
      cases.map(([fragment, i]) => drawJob(fragment, new Array(16).fill(i))),
      {},
    );
    const unwritten = [{ count: 16, reason: "never-written", index: 1, descriptor: { set: 0, binding: 1 } }];
    expect(results.map(({ images, faults }) => [wordsOf(images.picture.bytes)[5], faults])).toMatchObject([
      [22, []],
      [0, unwritten],
      [50, []],
      [22, []],
      [0, unwritten],
    ]);
  });
});

describe.skipIf(lacksTools)("the guarded code", () => {
  test("of the heap layout keeps NonUniform, leaves samplers alone, and checks only in the branch that uses", () => {
    const declarations =
      "layout(binding = 1) uniform texture2D textures[]; layout(binding = 2) uniform sampler samplers[];";
    const sample = "(i > 0 ? texture(sampler2D(textures[nonuniformEXT(i)], samplers[i]), uv) : vec4(0))";
    const { code, sites } = guard(glsl(fragmentWith(declarations, sample), "frag"), {
      descriptors: { layout: "heap" },
    });
    expect(validationErrors(code)).toBe("");
    expect(sites).toMatchObject([{ kind: "descriptor", variable: "textures" }]);
    const text = disassemble(code);
    const [, index, chain] =
      /OpBranchConditional[\s\S]*?(%\w+) = OpFunctionCall %uint %guard_checkDescriptor.*\n\s*(%\w+) = OpAccessChain \S+ %textures \1/.exec(
        text,
      );
    for (const id of [index, chain]) expect(text).toContain(`OpDecorate ${id} NonUniform`);
    expect(text).toContain("EarlyFragmentTests");
  });

  test("of the heap layout names the shader by its 64-bit FNV-1 hash", () => {
    const bytes = glsl(GATHER);
    const hash = bytes.reduce((h, byte) => BigInt.asUintN(64, h * 0x100000001b3n) ^ BigInt(byte), 0xcbf29ce484222325n);
    const job = gatherJob(
      guard(bytes, { descriptors: { layout: "heap" } }),
      new Array(64).fill(0),
      1,
      buildDescriptorHeap({ slots: [] }),
      buildDescriptorGlobal(),
    );
    expect(decodeDescriptorRecord(Uint32Array.from(runAll("cpu", [job])[0].buffers.global.u32)).hash).toBe(hash);
  });

  test("starts a ray query on the null structure when its descriptor is bad", () => {
    const shader = glsl(`#extension GL_EXT_ray_query : require
      layout(binding = 0) uniform accelerationStructureEXT scenes[]; layout(binding = 1) buffer Io { uint i; };
      void main() { rayQueryEXT q; rayQueryInitializeEXT(q, scenes[i], 0, 255, vec3(0), 0.0, vec3(1), 9.0); while (rayQueryProceedEXT(q)) i++; }`);
    expect(disassemble(guard(shader).code)).toMatch(
      /(%\w+) = OpConvertUToAccelerationStructureKHR.*\n\s*OpRayQueryInitializeKHR %q \1/,
    );
  });

  test.skipIf(!hasCorpus)("of the heap layout is valid for the corpus's bindless shaders", () => {
    const chosen = corpusModules().filter(
      ({ valid, tags }) => valid && tags.includes("bindless") && !tags.includes("descriptor-heap"),
    );
    const errors = chosen.map(({ name, bytes }) => [
      name,
      validationErrors(guard(bytes, { descriptors: { layout: "heap" } }).code),
    ]);
    expect(errors.length).toBeGreaterThan(30);
    expect(errors.filter(([, text]) => text !== "")).toEqual([]);
  });

  test.each(["per-binding", "heap"])("keeps the roles of QCOM's image processing, in the %s layout", (layout) => {
    const module = glsl(
      `#extension GL_QCOM_image_processing : require
      layout(location = 0) flat in uvec2 at; layout(location = 0) out vec4 color;
      layout(binding = 0) uniform sampler2D blocks[3]; layout(binding = 1) uniform sampler2DArray weights[3];
      void main() { color = textureBlockMatchSSDQCOM(blocks[at.x], at, blocks[at.y], at, uvec2(4))
        + textureWeightedQCOM(blocks[0], vec2(at), weights[at.x]); }`,
      "frag",
    );
    expect(validationErrors(guard(module, { descriptors: { layout } }).code)).toBe("");
  });

  test("is refused for an unknown interface version", () => {
    expect(() => guard(glsl(GATHER), { descriptors: { version: 1 } })).toThrow("interface version 1 is unknown");
  });
});
