// Rarer features, a row or two each.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";
import {
  expectLaneResults,
  expectLanes,
  expectPixels,
  glslHeader,
  type LaneRow,
  range,
  rowStatements,
  SIDE,
  vertexShader,
} from "./lane-table.ts";
import { expectRows, F16, F32, I16, I32, I64, INTEGERS, max, min, row, U32, U64, upTo } from "./scalar-table.ts";

describe.skipIf(!tools.glslang)("rarer features", () => {
  test.each(["", "layout(derivative_group_quadsNV) in;"])("ids in three dimensions %s", (quads) => {
    const [size, groups] = [
      [6, 4, 3],
      [2, 3, 2],
    ];
    const total = size.map((extent, axis) => extent * groups[axis]);
    const global = (id: number) => [
      id % total[0],
      Math.floor(id / total[0]) % total[1],
      Math.floor(id / total[0] / total[1]),
    ];
    const local = (id: number) => global(id).map((n, axis) => n % size[axis]);
    const rows: LaneRow[] = [
      ...range(3).flatMap((axis): LaneRow[] => [
        [`gl_LocalInvocationID[${axis}]`, (id) => local(id)[axis]],
        [`gl_WorkGroupID[${axis}]`, (id) => Math.floor(global(id)[axis] / size[axis])],
      ]),
      ["gl_NumWorkGroups[id % 3u] * 10u + gl_WorkGroupSize[id % 3u]", (id) => groups[id % 3] * 10 + size[id % 3]],
      ["gl_LocalInvocationIndex", (id) => local(id)[0] + 6 * local(id)[1] + 24 * local(id)[2]],
    ];
    if (quads) rows.push(["dFdx(float(id)) + 100.0 * dFdy(float(id))", () => 1 + 100 * total[0]]);
    const source = `${glslHeader(["NV_compute_shader_derivatives"])}
      layout(local_size_x = 6, local_size_y = 4, local_size_z_id = 0) in; ${quads}
      layout(binding = 0) buffer Results { uint results[]; };
      void main() { uvec3 at = gl_GlobalInvocationID; uint id = at.x + ${total[0]}u * (at.y + ${total[1]}u * at.z); ${rowStatements(rows)} }`;
    const shader = compileGlsl(source, "comp", ["--target-env", quads ? "vulkan1.2" : "vulkan1.3"]);
    expectLaneResults({ shader, groups, specialization: { 0: 3 } }, rows, total[0] * total[1] * total[2]);
  });

  test("the memory model, overlaid shared blocks and 64-bit images", () => {
    expectLanes({
      extensions: [
        "KHR_memory_scope_semantics",
        "EXT_shared_memory_block",
        "EXT_buffer_reference2",
        "EXT_shader_image_int64",
        "EXT_null_initializer",
      ],
      size: 128,
      declarations: `#pragma use_vulkan_memory_model
        layout(buffer_reference, buffer_reference_align = 4) coherent buffer Word { uint value; };
        layout(binding = 1) coherent buffer Cells { Word far; uint cells[]; };
        layout(binding = 2, r32ui) coherent uniform uimage1D line; layout(binding = 3, r64i) uniform i64image1D wide;
        shared Words { uint words[128]; }; shared Bytes { layout(offset = 4) uint8_t bytes[508]; };
        uint table[40] = {};`,
      job: {
        buffers: { cells: { set: 0, binding: 1, size: 8 + 512 }, far: { u32: range(128) } },
        addresses: [{ in: "cells", offset: 0, of: "far" }],
        images: {
          line: { set: 0, binding: 2, type: "1d", format: "r32_uint", width: 128 },
          wide: { set: 0, binding: 3, type: "1d", format: "r64_sint", width: 128 },
        },
      },
      rows: [
        ["words[id] = id * 0x100u; barrier(); bytes[(id * 4u + 1u) % 508u]", (id) => (id % 127) + 1],
        [
          `atomicStore(cells[id], id, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease); barrier();
          atomicLoad(cells[127u - id], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire)`,
          (id) => 127 - id,
        ],
        [
          "imageStore(line, int(id), uvec4(id)); memoryBarrierImage(); barrier(); imageLoad(line, 127 - int(id)).x",
          (id) => 127 - id,
        ],
        [
          "uint before = far[5].value; barrier(); if (id == 99u) far[5].value = 50u; memoryBarrierBuffer(); barrier(); far[5].value + before",
          () => 55,
        ],
        ["imageStore(wide, int(id), i64vec4(-int64_t(id) << 30)); imageLoad(wide, int(id)).x >> 30", (id) => -id],
        ["imageLoad(wide, int(id)).w", () => 1],
        ["(far + 127 - int64_t(id % 100u)).value", (id) => 127 - (id % 100)],
        ["table[id % 40u] += 3u; table[id / 2u % 40u]", (id) => (id % 40 === (id >> 1) % 40 ? 3 : 0)],
      ],
    });
  });

  test("input attachments, half-float texels, gathers from a level, and quad votes", () => {
    const texels = [...range(64), ...range(16).map((n) => 100 + n)];
    const picture = { format: "r32_sfloat", width: SIDE, height: SIDE, levels: 2, texels };
    expectPixels({
      extensions: [
        "AMD_gpu_shader_half_float_fetch",
        "AMD_gpu_shader_half_float",
        "AMD_texture_gather_bias_lod",
        "KHR_shader_subgroup_vote",
        "EXT_shader_quad_control",
      ],
      declarations: `layout(binding = 1, input_attachment_index = 0) uniform subpassInput earlier;
        layout(binding = 2) uniform f16sampler2D halves; layout(binding = 2) uniform sampler2D floats;
        layout(binding = 3, r16f) uniform f16image2D stored; layout(early_fragment_tests) in;`,
      job: {
        samplers: { nearest: {} },
        images: {
          earlier: { set: 0, binding: 1, ...picture },
          picture: { set: 0, binding: 2, sampler: "nearest", ...picture },
          stored: { set: 0, binding: 3, format: "r16_sfloat", width: SIDE, height: SIDE },
        },
      },
      apart: /textureGather/,
      rows: [
        ["subpassLoad(earlier).x", (id) => id],
        ["texture(halves, f16vec2(gl_FragCoord.xy / 8.0)).x", (id) => id],
        ["imageStore(stored, ivec2(x, y), f16vec4(id)); imageLoad(stored, ivec2(x, y)).x", (id) => id],
        ["textureGatherLodAMD(floats, vec2(0.5), 1.0).y", () => 110],
        [
          "textureGather(floats, (gl_FragCoord.xy - vec2(x, y) + vec2(x & 1u, y & 1u) + 3.0) / 8.0, 0, 1.0).y",
          () => 110,
        ],
        ["subgroupQuadAny(id == 9u)", (id) => (id & ~9) === 0],
        ["subgroupQuadAll(id != 11u)", (id) => (id & ~9) !== 2],
      ],
    });
  });

  test("three-way bounds, wide bit fields, vector surgery and saturating dot products", () => {
    const middle = <T extends number | bigint>(...three: T[]) => three.toSorted((a, b) => Number(a - b))[1];
    const instruction = (id: number, signature: string) => `spirv_instruction(id = ${id}) ${signature};`;
    const fields = INTEGERS.filter(({ bits, isSigned }) => bits !== 32 && !isSigned);
    const binary = (a: bigint, bits: number) => [...a.toString(2).padStart(bits, "0")];
    expectRows(
      [
        ...[U32, I32, I16].flatMap((type) => [
          row("mid3(a, b, c)", [type, type, type], type, middle),
          row(
            "min3(a, b, c) - max3(a, b, c)",
            [type, type, type],
            type,
            (a, b, c) => min(a, min(b, c)) - max(a, max(b, c)),
          ),
        ]),
        ...[F16, F32].map((type) => row("mid3(a, b, c)", [type, type, type], type, middle)),
        ...fields.flatMap((type) => {
          const place = upTo(U32, 0, type.bits);
          const fits = (at: bigint, count: bigint, answer: bigint) => (at + count > type.bits ? undefined : answer);
          const mask = (at: bigint, count: bigint) => ((1n << count) - 1n) << at;
          return [
            row("insert(a, b, c, d)", [type, type, place, place], type, (a, b, c, d) =>
              fits(c, d, (a & ~mask(c, d)) | ((b << c) & mask(c, d))),
            ),
            row("signedField(a, b, c)", [type, place, place], type, (a, b, c) =>
              fits(b, c, BigInt.asIntN(Number(c), a >> b)),
            ),
            row("field(a, b, c)", [type, place, place], type, (a, b, c) =>
              fits(b, c, BigInt.asUintN(Number(c), a >> b)),
            ),
            row("reverse(a)", [type], type, (a) => BigInt(`0b${binary(a, type.bits).reverse().join("")}`)),
            row("ones(a)", [type], U32, (a) => binary(a, type.bits).filter((digit) => digit === "1").length),
          ];
        }),
        row("replace(u64vec3(a), b, c).y", [U64, U64, upTo(U32, 0, 2)], U64, (a, b, c) => (c === 1n ? b : a)),
        row("dotAccSatEXT(i64vec2(a, 0), i64vec2(1), b)", [I64, I64], I64, (a, b) =>
          max(-(2n ** 63n), min(a + b, 2n ** 63n - 1n)),
        ),
        row("dotAccSatEXT(u64vec2(a, 0), u64vec2(1), b)", [U64, U64], U64, (a, b) => min(a + b, 2n ** 64n - 1n)),
        row("1.0 / sqrt(abs(a) + 1.0)", [F32], F32, (a) => (Math.abs(a) + 1) ** -0.5, 4),
      ],
      `${glslHeader(["AMD_shader_trinary_minmax", "AMD_gpu_shader_int16", "AMD_gpu_shader_half_float", "EXT_spirv_intrinsics", "EXT_integer_dot_product"]).replace(/.*/, "")}
      ${instruction(78, "u64vec3 replace(u64vec3 a, uint64_t b, uint c)")}
      ${fields
        .flatMap(({ glsl: T }) => [
          instruction(201, `${T} insert(${T} a, ${T} b, uint c, uint d)`),
          instruction(202, `${T} signedField(${T} a, uint b, uint c)`),
          instruction(203, `${T} field(${T} a, uint b, uint c)`),
          instruction(204, `${T} reverse(${T} a)`),
          instruction(205, `uint ones(${T} a)`),
        ])
        .join("\n")}`,
    );
  });

  test("a derived vertex input, and outputs that are written in part", () => {
    const vertex = vertexShader(
      `layout(location = 2) in ivec3 c; layout(location = 0) in float a; layout(location = 0, component = 2) in float b;
      layout(location = 3) in dvec3 d; layout(location = 5) in mat2 e; layout(location = 0) out Block { layout(location = 3) flat ivec4 sum; };`,
      "sum.yw = ivec2(a + b + c.z, d.z + e[1][0]); if (gl_VertexIndex < 3) return; sum.y = 0; gl_Position.x = 9.0;",
    );
    const fragment = compileGlsl(
      `#version 460
      layout(location = 0) in Block { layout(location = 3) flat ivec4 sum; }; layout(location = 0) out ivec4 color;
      void main() { color.xy = sum.yw; color.zw = ivec2(0); }`,
      "frag",
    );
    const programs = compile([vertex, fragment], { target: "gfx600" }).stages;
    const { bindings, attributes } = programs[0].vertexInput ?? expect.unreachable();
    const data = new DataView(new ArrayBuffer(3 * bindings[0].stride));
    const offset = (location: number) => attributes.find((given) => given.location === location)?.offset ?? NaN;
    data.setFloat32(offset(0), 1, true);
    data.setFloat32(offset(0) + 8, 2, true);
    data.setInt32(offset(2) + 8, 4, true);
    data.setFloat64(offset(3) + 16, 8, true);
    data.setFloat32(offset(6), 16, true);
    const job = {
      buffers: { data: { u8: new Uint8Array(data.buffer) } },
      images: { target: { format: "r8g8b8a8_sint", width: 1, height: 1 } },
    };
    const draw = { count: 3, colors: ["target"], attributes, vertexBindings: [{ ...bindings[0], buffer: "data" }] };
    const results = runOnBoth({ ...job, draws: [{ ...draw, vertex, fragment }] }).map(([, result]) => result);
    for (const { images } of [...results, simulatePrograms(programs, { ...job, draw })]) {
      expect([...images.target.bytes]).toEqual([7, 24, 0, 0]);
    }
  });
});
