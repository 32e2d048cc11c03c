import { describe, expect, test } from "vitest";
import type { AmdOptions } from "../../src/amd/options.ts";
import { compile } from "../../src/api/compile.ts";
import type { JobBuffer } from "../../src/job/job.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { expectLanes, type LaneRow, range } from "./lane-table.ts";

const words = new Random(1).words(1024);
const bytes = new DataView(new Uint32Array(words).buffer);
const word = (offset: number) => bytes.getUint32(offset, true);

const MEMBERS = `uint8_t a; u16vec3 b; uvec3 c; uint8_t d[3]; layout(row_major) mat2x3 e; mat3x2 f; uint64_t g;
  Inner h[2]; u8vec3 i[2]; u64vec3 j;`;
/** Worked out by hand from Vulkan's rules: each member's offset, and then the strides within it. */
const LAYOUTS = {
  std140: {
    b: 8,
    c: 16,
    d: [32, 16],
    e: [80, 16],
    f: [128, 16],
    g: 176,
    h: [192, 16, 8],
    i: [224, 16],
    j: 256,
    size: 288,
  },
  std430: { b: 8, c: 16, d: [28, 1], e: [32, 8], f: [56, 8], g: 80, h: [88, 16, 8], i: [120, 4], j: 128, size: 160 },
  scalar: { b: 2, c: 8, d: [20, 1], e: [24, 8], f: [48, 8], g: 72, h: [80, 12, 4], i: [104, 3], j: 112, size: 136 },
};

describe.skipIf(!tools.glslang)("memory", () => {
  test.each(Object.entries(LAYOUTS))("the %s layout, in each kind of block", (layout, at) => {
    // Each place as an expression of `n`, with its offset and size.
    const places: [string, (n: number) => number, number][] = [
      ["a", () => 0, 1],
      ["b[n % 3u]", (n) => at.b + 2 * (n % 3), 2],
      ["c[n % 3u]", (n) => at.c + 4 * (n % 3), 4],
      ["d[n % 3u]", (n) => at.d[0] + at.d[1] * (n % 3), 1],
      ["e[n % 2u][n % 3u]", (n) => at.e[0] + at.e[1] * (n % 3) + 4 * (n % 2), 4],
      ["f[n % 3u][n % 2u]", (n) => at.f[0] + at.f[1] * (n % 3) + 4 * (n % 2), 4],
      ["g", () => at.g, 8],
      ["h[n % 2u].x", (n) => at.h[0] + at.h[1] * (n % 2), 2],
      ["h[n % 2u].y[n / 3u % 2u]", (n) => at.h[0] + at.h[1] * (n % 2) + at.h[2] + 4 * (Math.floor(n / 3) % 2), 4],
      ["i[n % 2u][n % 3u]", (n) => at.i[0] + at.i[1] * (n % 2) + (n % 3), 1],
      ["j[n % 3u]", (n) => at.j + 8 * (n % 3), 8],
    ];
    const blocks = ["storage", "constant", "ubo", "pointers.far", "pc"];
    const indices: [string, (id: number) => number][] = [
      ["id", (id) => id],
      ["gl_NumWorkGroups.x", () => 1],
      ["5u", () => 5],
    ];
    const rows = blocks.flatMap((block) =>
      places
        .slice(0, block === "pc" ? 7 : undefined)
        .flatMap(([place, offset, size]) =>
          indices.map(
            ([index, n]): LaneRow => [
              `uint n = ${index}; ${/^[ef]/.test(place) ? "floatBitsToUint" : ""}(${block}.${place})${size === 8 ? " >> 32" : ""}`,
              (id) => (size === 8 ? word(offset(n(id)) + 4) : word(offset(n(id))) & (2 ** (8 * size) - 1)),
            ],
          ),
        ),
    );
    const copies = [..."abcdefghij"].map((name) => `copies[id].to.${name} = constant.${name};`);
    rows.push([
      `if (id < 2u) { ${copies.join(" ").replaceAll("[id].to", "[id]")} } storage.rest.length()`,
      () => undefined,
    ]);
    const block = (binding: number, kind: string, name: string) =>
      `layout(binding = ${binding}, ${layout}) ${kind} Block${binding} { ${MEMBERS} ${name === "storage" ? "uvec4 rest[];" : ""} } ${name};`;
    const rest = layout === "scalar" ? at.size : Math.ceil((at.j + 24) / 16) * 16;
    rows[rows.length - 1][1] = () => Math.floor((4096 - rest) / 16);
    const runs = expectLanes({
      extensions: ["EXT_scalar_block_layout", "EXT_buffer_reference", "EXT_nonuniform_qualifier"],
      size: 12,
      declarations: `struct Inner { uint16_t x; uvec2 y; };
        ${block(1, "buffer", "storage")} ${block(2, "readonly buffer", "constant")} ${block(3, "uniform", "ubo")}
        layout(push_constant, ${layout}) uniform Pc { ${MEMBERS.split("\n")[0]} } pc;
        layout(buffer_reference, ${layout}) buffer Far { ${MEMBERS} };
        layout(binding = 4) buffer Pointers { Far far; Far copies[2]; } pointers;
        ${block(5, "buffer", "copy")}
        #define copies pointers.copies`,
      job: {
        buffers: {
          ...Object.fromEntries([1, 2, 3].map((binding) => [`block${binding}`, { set: 0, binding, u32: words }])),
          pointers: { set: 0, binding: 4, size: 48 },
          far: { u32: words },
          copy: { set: 0, binding: 5, size: at.size },
          farCopy: { size: at.size },
        },
        addresses: [
          { in: "pointers", offset: 0, of: "far" },
          ...[0, 1].map((n) => ({ in: "pointers", offset: 8 + 8 * n, of: "farCopy" })),
        ],
        pushConstants: { u32: words.slice(0, 48) },
      },
      rows: [...rows, [`if (id == 3u) { ${copies.join(" ").replaceAll("copies[id].to", "copy")} } 0`, () => 0]],
    });
    const copied = new Uint8Array(at.size);
    for (const [, offset, size] of places)
      for (const n of range(6)) copied.set(new Uint8Array(bytes.buffer, offset(n), size), offset(n));
    for (const { buffers } of runs) {
      expect([buffers.copy.u32, buffers.farCopy.u32]).toEqual(Array(2).fill([...new Uint32Array(copied.buffer)]));
    }
  });

  test("shared and private memory of every width", () => {
    const types = [
      "uint8_t",
      "u8vec3",
      "uint16_t",
      "u16vec3",
      "uvec3",
      "uvec4",
      "uint64_t",
      "u64vec3",
      "f16vec2",
      "dvec2",
      "bool",
    ];
    const last = (type: string) => (type.includes("vec") ? `[${Number(type.at(-1)) - 1}]` : "");
    const cast = (type: string, n: number) => (type === "bool" ? n !== 0 : n);
    expectLanes({
      size: 130,
      apart: /dvec2|shared9\[/,
      declarations: types.map((type, index) => `shared ${type} shared${index}[130];`).join("\n"),
      rows: types.flatMap((type, index): LaneRow[] => [
        [
          `shared${index}[id] = ${type}(id); barrier(); shared${index}[129u - id]${last(type)}`,
          (id) => cast(type, 129 - id),
        ],
        [`shared${index}[gl_NumWorkGroups.x + 2u]${last(type)}`, () => cast(type, 3)],
        ...[3, 40].map(
          (length): LaneRow => [
            `${type} own[${length}]; for (uint i = 0u; i < ${length}u; i++) own[i] = ${type}(i);
            own[id % ${length}u]${last(type)} = ${type}(99)${last(type)}; own[id / 2u % ${length}u]${last(type)}`,
            (id) => cast(type, id % length === (id >> 1) % length ? 99 : (id >> 1) % length),
          ],
        ),
        [
          `const ${type} table[] = ${type}[](${range(9).map((n) => `${type}(${n * 7})`)}); table[id % 9u]${last(type)}`,
          (id) => cast(type, (id % 9) * 7),
        ],
      ]),
    });
  });

  test("far offsets, and indices that start below zero", () => {
    const big = range(70000).map((index) => index * 3);
    const offsets = [63, 64, 255, 256, 1023, 1024, 1025, 16384, 69000];
    expectLanes({
      extensions: ["EXT_buffer_reference"],
      declarations: `layout(buffer_reference, buffer_reference_align = 4) readonly buffer Far { uint words[]; };
        layout(binding = 1) readonly buffer Big { uint words[]; } big;
        layout(binding = 2) buffer Pointers { Far far; };
        shared uint near[8000];`,
      job: {
        buffers: { big: { set: 0, binding: 1, u32: big }, pointers: { set: 0, binding: 2, size: 8 } },
        addresses: [{ in: "pointers", offset: 0, of: "big" }],
      },
      rows: [
        ["for (uint i = id; i < 8000u; i += 64u) near[i] = i * 3u; barrier(); 0", () => 0],
        ...["big.words", "far.words", "near"].flatMap((array) =>
          offsets
            .filter((offset) => array !== "near" || offset < 8000)
            .flatMap((offset): LaneRow[] => [
              [`${array}[${offset}]`, () => big[offset]],
              [`${array}[id + ${offset}u]`, (id) => big[id + offset]],
              [`${array}[gl_NumWorkGroups.x + ${offset}u]`, () => big[offset + 1]],
              [`${array}[-int(id) + ${offset}]`, (id) => big[offset - id]],
              [`${array}[-int(gl_NumWorkGroups.x) + ${offset}]`, () => big[offset - 1]],
              [`${array}[id + 70u * gl_NumWorkGroups.x - 60u]`, (id) => big[id + 10]],
            ]),
        ),
        ["uint own[70]; for (uint i = 0u; i < 70u; i++) own[i] = i; own[-int(id) + 65]", (id) => 65 - id],
      ],
    });
  });

  test("device addresses: a list, casts and arithmetic", () => {
    expectLanes({
      extensions: ["EXT_buffer_reference2", "EXT_buffer_reference_uvec2"],
      declarations: `layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
        layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
        layout(binding = 1) buffer Head { Node head; Word first; };`,
      job: {
        buffers: {
          head: { set: 0, binding: 1, size: 16 },
          words: { u32: words },
          ...Object.fromEntries(range(4).map((n) => [`node${n}`, { u32: [0, 0, 10 ** n] }])),
        },
        addresses: [
          { in: "head", offset: 8, of: "words" },
          ...range(4).map((n) => ({ in: n === 0 ? "head" : `node${n - 1}`, offset: 0, of: `node${n}` })),
        ],
      },
      rows: [
        ["uint sum = 0u; for (Node n = head; uint64_t(n) != 0ul; n = n.next) sum += n.value; sum", () => 1111],
        ["Node n = head; for (uint i = 0u; i < id % 4u; i++) n = n.next; n.value", (id) => 10 ** (id % 4)],
        ["Node both[2] = Node[](head, head.next); both[id % 2u].value", (id) => 10 ** (id % 2)],
        ["(first + 100 - int(id)).value", (id) => words[100 - id]],
        ["Word(uint64_t(first) + 8u * id).value", (id) => words[2 * id]],
        ["Word(uvec2(id % 2u == 0u ? first : first[3])).value", (id) => words[3 * (id % 2)]],
        ["first[500u + id].value = id; first[500u + id].value + 1u", (id) => id + 1],
      ],
    });
  });

  test("arrays of descriptors, with uniform and NonUniform indices", () => {
    const array = <T>(name: string, binding: number, make: (n: number) => T) =>
      Object.fromEntries(range(3).map((n) => [name + n, { set: 0, binding, element: n, ...make(n) }]));
    const picture = (n: number) => ({
      format: "r32_uint",
      width: 2 + n,
      height: 1,
      u32: range(2 + n).map((x) => 10 * n + x),
    });
    const contents = (n: number) => ({ u32: range(64 + n).map((x) => 100 * n + x) });
    const uses: [string, (n: number, id: number) => number][] = [
      ["storage[#].words[id]", (n, id) => 100 * n + id],
      ["storage[#].words.length()", (n) => 64 + n],
      ["atomicAdd(storage[#].words[id], 0u)", (n, id) => 100 * n + id],
      ["ubos[#].words[1].y", (n) => 100 * n + 5],
      ["texelFetch(texels[#], int(id)).x", (n, id) => 100 * n + id],
      ["textureSize(texels[#])", (n) => 64 + n],
      ["textureLod(combined[#], vec2(0.99, 0), 0).x", (n) => 11 * n + 1],
      ["textureSize(combined[#], 0).x", (n) => 2 + n],
      [
        "textureLod(nonuniformEXT(usampler2D(separate[#], samplers[nonuniformEXT(id % 2u)])), vec2(1.01, 0), 0).x",
        (n, id) => (id % 2 ? 11 * n + 1 : 10 * n),
      ],
      ["imageLoad(images[#], ivec2(1, 0)).x", (n) => 10 * n + 1],
      ["imageAtomicOr(images[#], ivec2(1, 0), 0u)", (n) => 10 * n + 1],
      [
        "storage[#].words[id] += 7u; uint word = storage[#].words[id]; storage[#].words[id] -= 7u; word",
        (n, id) => 100 * n + id + 7,
      ],
      ["imageStore(cells[#], int(id), uvec4(id * 9u)); imageLoad(cells[#], int(id)).x", (_, id) => id * 9],
    ];
    expectLanes({
      extensions: ["EXT_nonuniform_qualifier"],
      declarations: `layout(binding = 1) buffer Storage { uint words[]; } storage[];
        layout(binding = 2) uniform Ubo { uvec4 words[4]; } ubos[3];
        layout(binding = 3) uniform usamplerBuffer texels[3];
        layout(binding = 4) uniform usampler2D combined[3];
        layout(binding = 5) uniform utexture2D separate[3];
        layout(binding = 6) uniform sampler samplers[3];
        layout(binding = 7, r32ui) uniform uimage2D images[3];
        layout(binding = 8, r32ui) uniform uimageBuffer cells[3];`,
      job: {
        buffers: {
          ...array("storage", 1, contents),
          ...array("ubo", 2, contents),
          ...array("texels", 3, (n) => ({ ...contents(n), format: "r32_uint" })),
          ...array("cells", 8, (n) => ({ ...contents(n), format: "r32_uint" })),
        },
        samplers: array("sampler", 6, (n) => ({ wrap: n === 0 ? ("repeat" as const) : ("clampToEdge" as const) })),
        images: {
          ...array("combined", 4, (n) => ({ ...picture(n), sampler: "sampler0" })),
          ...array("separate", 5, picture),
          ...array("image", 7, picture),
        },
      },
      rows: uses.flatMap(([use, answer]): LaneRow[] => [
        [use.replaceAll("#", "2"), (id) => answer(2, id)],
        [use.replaceAll("#", "gl_NumWorkGroups.x"), (id) => answer(1, id)],
        [use.replaceAll("#", "nonuniformEXT(id % 3u)"), (id) => answer(id % 3, id)],
        [
          `uint got = 0u; for (uint i = 0u; i < id % 4u; i++) { ${use.replaceAll("#", "nonuniformEXT((id + i) % 3u)").replace(/[^;]*$/, "got += $&;")} } got`,
          (id) => range(id % 4).reduce((sum, i) => sum + answer((id + i) % 3, id), 0),
        ],
      ]),
    });
  });

  const sets = (count: number): Record<string, JobBuffer> =>
    Object.fromEntries(
      range(count).flatMap((set) =>
        [0, 1].map((element) => [`set${set}_${element}`, { set, binding: 3, element, u32: [set, element, 0, 0] }]),
      ),
    );
  const storage = (set: number, binding: number, count = 1) => ({
    set,
    binding,
    count,
    type: "storageBuffer" as const,
  });
  test.each<[string, number, AmdOptions]>([
    ["the defaults", 3, {}],
    ["so many sets that they need a table", 20, {}],
    ["tables above 4 GiB", 3, { addressHigh: 0x1234 }],
    ["tables above 4 GiB, and many sets", 20, { addressHigh: 0xffff8000 }],
    [
      "a layout with unused bindings",
      2,
      {
        descriptors: [
          storage(0, 0),
          { set: 0, binding: 1, type: "combinedImageSampler", count: 30 },
          storage(0, 3, 5),
          { set: 1, binding: 0, type: "sampler" },
          storage(1, 3, 2),
        ],
      },
    ],
    [
      "dynamic buffers",
      2,
      {
        pushConstantBytes: 200,
        descriptors: [
          { ...storage(0, 0), type: "storageBufferDynamic" },
          storage(0, 3, 2),
          { ...storage(1, 3, 2), type: "storageBufferDynamic" },
        ],
      },
    ],
    [
      "chosen user SGPRs",
      2,
      {
        userSgprs: {
          compute: [
            { kind: "pushConstantWord", word: 1 },
            { kind: "descriptorSet", set: 1, sgpr: 3 },
            { kind: "workgroupCount" },
            { kind: "scratch" },
            { kind: "pushConstants", sgpr: 11 },
            { kind: "descriptorSet", set: 0, sgpr: 15 },
          ],
        },
      },
    ],
    [
      "a set table by choice",
      2,
      {
        userSgprs: {
          compute: [
            { kind: "descriptorSetTable" },
            { kind: "pushConstants" },
            { kind: "workgroupCount" },
            { kind: "scratch" },
          ],
        },
      },
    ],
  ])("a driver's choices: %s", (_, count, options) => {
    expectLanes({
      extensions: ["EXT_nonuniform_qualifier"],
      groups: 2,
      declarations: `layout(push_constant) uniform Pc { uint pushed[40]; };
        ${range(count)
          .map((set) => `layout(set = ${set}, binding = 3) buffer Set${set} { uint x, y; } set${set}[2];`)
          .join("\n")}`,
      job: { buffers: sets(count), pushConstants: { u32: words.slice(0, 40) } },
      options,
      rows: [
        ...range(count).map(
          (set): LaneRow => [`set${set}[1].x * 2u + set${set}[nonuniformEXT(id % 2u)].y`, (id) => 2 * set + (id % 2)],
        ),
        ["pushed[1] ^ pushed[39] ^ pushed[id % 40u]", (id) => words[1] ^ words[39] ^ words[id % 40]],
        [
          "uint own[80]; for (uint i = 0u; i < 80u; i++) own[i] = i * id; own[id % 80u] + gl_NumWorkGroups.x",
          (id) => (id % 80) * id + 2,
        ],
      ],
    });
  });

  test("specialization constants", () => {
    expectLanes({
      declarations: `layout(constant_id = 0) const int a = 1; layout(constant_id = 1) const bool b = false;
        layout(constant_id = 2) const float c = 1; layout(constant_id = 3) const uint64_t d = 1;
        layout(constant_id = 4) const double e = 1; layout(constant_id = 5) const int8_t f = int8_t(1);
        layout(constant_id = 6) const float16_t g = 1.0hf; layout(constant_id = 7) const uint kept = 9;
        const int length = b ? -a * 2 + a / 2 : 1; const ivec3 mixed = ivec3(a, length, 4).zyx >> 1;
        shared uint cells[length];`,
      job: { specialization: { 0: -7, 1: true, 2: 2.5, 3: "18446744073709551614", 4: 1e10, 5: -3, 6: 0.75 } },
      rows: [
        ["mixed[id % 3u]", (id) => [2, 5, -4][id % 3]],
        ["if (id < length) cells[id] = id; barrier(); cells[length - 1]", () => 10],
        ["uint own[length]; for (int i = 0; i < length; i++) own[i] = i; own[id % length]", (id) => id % 11],
        ["c * 2.0 + g * 4.0hf + kept", () => 17],
        ["d >> 33", () => 2 ** 31 - 1],
        ["e / 1e5", () => 1e5],
        ["f", () => -3],
      ],
    });
  });

  test("branches over more than 128 KiB of code", () => {
    const steps = range(100).map((n) => `x = (x ^ ${words[n]}u) * ${words[n + 100]}u + (x >> 7);`);
    const declarations = `uint stir(uint x) { ${steps.join(" ")} return x; }
      uint churn(uint x) { return ${"stir(".repeat(50)}x${")".repeat(50)}; }`;
    const churn = (start: number) =>
      range(5000).reduce((x, n) => (Math.imul(x ^ words[n % 100], words[(n % 100) + 100]) + (x >>> 7)) | 0, start);
    const glsl = `uint x = id; for (uint i = 0u; i < 3u; i++) { if (i == gl_NumWorkGroups.x) continue;
      if (id >= 64u + i) x = churn(x); else x++; if (id == 67u) break; } x`;
    expectLanes({
      size: 70,
      declarations,
      groups: 1,
      rows: [[glsl, (id) => (id === 67 ? [0] : [0, 2]).reduce((x, i) => (id >= 64 + i ? churn(x) : x + 1), id)]],
    });
    const alone = `#version 460\nlayout(binding = 0) buffer B { uint w[]; };${declarations} void main() { w[gl_LocalInvocationID.x] = churn(gl_GlobalInvocationID.x + atomicAdd(w[9], 1u)); }`;
    expect(compile(compileGlsl(alone, "comp"), { target: "gfx600" }).stages[0].stats.codeBytes).toBeGreaterThan(
      2 ** 17,
    );
  });
});
