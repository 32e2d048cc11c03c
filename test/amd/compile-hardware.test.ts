// What a chip or its driver needs and the simulator cannot show, read off the code and the register values.
import { describe, expect, test } from "vitest";
import { compile, listing } from "../../src/api/compile.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

function stageOf(stage: string, source: string, options = {}) {
  const program = compile(compileGlsl(`#version 450\n${source}`, stage), { target: "gfx600", ...options }).stages[0];
  return { ...program, text: listing(program) };
}

const SCOPES = "#extension GL_KHR_memory_scope_semantics : require\nlayout(local_size_x = 128) in;";

describe.skipIf(!tools.glslang)("hardware rules", () => {
  test("coherent loads keep their order when a later load needs the second", () => {
    const { text } = stageOf(
      "comp",
      `${SCOPES} layout(binding = 0) buffer B { uint first; uint second; uint d[]; };
      void main() {
        uint i = gl_LocalInvocationID.x, x = d[i];
        uint a = atomicLoad(first, gl_ScopeDevice, 0, 0), b = atomicLoad(second, gl_ScopeDevice, 0, 0);
        d[i] = d[b] * x + a;
      }`,
    );
    expect(text.match(/( offset:\d+)? glc/g)).toEqual([" glc", " offset:4 glc"]);
  });

  test("a 64-bit atomic store to shared memory is one write", () => {
    const { text } = stageOf(
      "comp",
      `#extension GL_EXT_shader_atomic_int64 : require
      #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
      ${SCOPES} shared uint64_t s;
      void main() { atomicStore(s, uint64_t(gl_LocalInvocationID.x), gl_ScopeWorkgroup, 0, 0); }`,
    );
    expect(text.match(/ds_write\w+/g)).toEqual(["ds_write_b64"]);
  });

  test("a gather clears the sampler's truncation bit", () => {
    const source = `layout(binding = 0) uniform sampler2D t; layout(location = 0) out vec4 o;
      void main() { o = textureGather(t, gl_FragCoord.xy); }`;
    expect(stageOf("frag", source).text).toMatch(/s_and_b32 .*0xf7ffffff[\s\S]*image_gather4/);
  });

  test("a discarded lane stops before a descriptor index", () => {
    const source = `#extension GL_EXT_nonuniform_qualifier : require
      layout(binding = 0) uniform sampler2D t[]; layout(location = 0) flat in int n; layout(location = 0) out vec4 o;
      void main() { if (n < 0) discard; o = texture(t[nonuniformEXT(n)], gl_FragCoord.xy); }`;
    expect(stageOf("frag", source).text).toMatch(/s_and(n2)?_b64 exec, exec[\s\S]*v_readfirstlane/);
  });

  test("whole strides of an attribute's offset go into the index, which the range check sees", () => {
    const vertexInput = {
      bindings: [{ binding: 0, stride: 16 }],
      attributes: [{ location: 0, binding: 0, offset: 1028, format: "r32_sfloat" }],
    };
    const source = "layout(location = 0) in float x; void main() { gl_Position = vec4(x); }";
    expect(stageOf("vert", source, { vertexInput }).text).toMatch(/v_add_i32\S* v\d+, vcc, 64,[\s\S]*idxen offset:4\n/);
  });

  test("multiview stays on where a constant varying folds away the read of the view", () => {
    const header = "#version 460\n#extension GL_EXT_multiview : require\n";
    const vertex = "layout(location = 0) flat out int tints; void main() { gl_Position = vec4(1); tints = 0; }";
    const fragment = `layout(location = 0) flat in int tints; layout(location = 0) out vec4 color;
      void main() { color = vec4(1); if (tints != 0) color.x = gl_ViewIndex; }`;
    const modules = [compileGlsl(header + vertex, "vert"), compileGlsl(header + fragment, "frag")];
    const [stage] = compile(modules, { target: "gfx600" }).stages;
    expect([stage.vertex.parameterExports, stage.vertex.positionExports, stage.assumed]).toEqual([0, 2, ["multiview"]]);
  });

  test("multiview writes the view as the layer", () => {
    const LAYER = 1 << 18;
    const reads = stageOf(
      "vert",
      "#extension GL_EXT_multiview : require\nvoid main() { gl_Position = vec4(gl_ViewIndex); }",
    );
    const plain = "void main() { gl_Position = vec4(1); }";
    expect([reads.registers.PA_CL_VS_OUT_CNTL & LAYER, reads.assumed]).toEqual([LAYER, ["multiview"]]);
    expect(stageOf("vert", plain, { multiview: true }).registers.PA_CL_VS_OUT_CNTL & LAYER).toBe(LAYER);
    expect(stageOf("vert", plain).registers.PA_CL_VS_OUT_CNTL & LAYER).toBe(0);
  });

  test("a vertex shader alone passes the primitive id on when asked", () => {
    const { registers, vertex } = stageOf("vert", "void main() { gl_Position = vec4(1); }", { passPrimitiveId: true });
    expect(registers).toMatchObject({ VGT_PRIMITIVEID_EN: 1, VGT_GS_MODE: 1 });
    expect(vertex.varyings).toEqual([{ location: "PrimitiveId", component: 0, slot: 0, channel: 0 }]);
  });

  test("colour exports leave no gap, and alpha to coverage needs no target", () => {
    const source =
      "layout(location = 0) out vec4 a; layout(location = 2) out vec4 c; void main() { a = c = gl_FragCoord; }";
    expect(stageOf("frag", source).registers).toMatchObject({ SPI_SHADER_COL_FORMAT: 0x44, CB_SHADER_MASK: 0xf0f });
    const depthOnly = stageOf("frag", source, { colorFormats: [], alphaToCoverage: true });
    expect(depthOnly.registers).toMatchObject({ SPI_SHADER_COL_FORMAT: 3, CB_SHADER_MASK: 0b1001 });
  });
});
