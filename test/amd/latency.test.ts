// What graphics shaders do to wait less. The draws of known-draws.ts check the results of such code.
import { describe, expect, test } from "vitest";
import { CHIPS, type Chip, GFX900, GFX1030, GFX1100 } from "../../src/amd/isa/chip.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import type { AmdProgram } from "../../src/amd/program.ts";
import { compile } from "../../src/index.ts";
import { labelOf, targetOf } from "../support/chips.ts";
import { estimateCycles } from "../support/cycles.ts";
import { compileDraw, DRAWS } from "../support/known-draws.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const MEMORY_LATENCY = 320;
const TAPS = DRAWS["taps that share their rows and columns"];

const codeOf = ({ code, stats }: AmdProgram): Uint8Array => code.subarray(0, stats.codeBytes);
const stagesOf = (chip: Chip, modules: Uint8Array[]): AmdProgram[] => compile(modules, targetOf(chip)).stages;
const fragmentOf = (chip: Chip, draw): Uint8Array => codeOf(stagesOf(chip, compileDraw(draw))[1]);

/** About how many times in a row a wave waits for memory. */
function roundTrips(chip: Chip, code: Uint8Array): number {
  const { cycles, issueCycles } = estimateCycles(chip, code);
  return Math.round((cycles - issueCycles) / MEMORY_LATENCY);
}

function vertexListing(chip: Chip, body: string): string {
  const source = `#version 450
    layout(location = 0) in vec4 place; layout(location = 1) in vec2 uv; layout(location = 0) out vec2 passed;
    layout(binding = 0) uniform Settings { mat4 transform; int rounds; };
    void main() { ${body} }`;
  return listing(chip, codeOf(stagesOf(chip, [compileGlsl(source, "vert")])[0]));
}

describe.skipIf(!tools.glslang)("to wait less", () => {
  test("the taps of a filter get the registers to be in flight together", () => {
    const draw = {
      declare: "layout(binding = 0) uniform sampler2D t;",
      body: "o = vec4(0); for (int i = 0; i < 4; i++) o += 0.3 * texture(t, uv + 0.1 * vec2(i, 3 - i));",
    };
    for (const chip of CHIPS) expect(roundTrips(chip, fragmentOf(chip, draw)), labelOf(chip)).toBe(1);
  });

  test("taps that share coordinates take scattered addresses", () => {
    for (const chip of [GFX1030, GFX1100])
      expect(listing(chip, fragmentOf(chip, TAPS))).toMatch(/image_sample v\d+, \[v\d+, v\d+\]/);
  });

  test.skipIf(!hasLlvmMc)("llvm-mc assembles those to our bytes", () => {
    for (const chip of [GFX1030, GFX1100]) {
      const code = fragmentOf(chip, TAPS);
      expect(assembleListings([listing(chip, code)], chip)).toEqual([code]);
    }
  });

  test("a load waits for an earlier one to its register only if it may overtake that", () => {
    const tripsWith = (second: string): number => {
      const declare = "layout(binding = 0) uniform sampler2D t; layout(binding = 1) uniform sampler2D u;";
      const body = `if (uv.x > uv.y) o = texture(t, uv); else o = ${second}; o.xy += uv;`;
      return roundTrips(GFX1030, fragmentOf(GFX1030, { declare, body }));
    };
    expect(tripsWith("texture(u, uv)")).toBe(1);
    expect(tripsWith("texelFetch(u, floatBitsToInt(uv), 0)")).toBe(2);
  });

  test("a linked pair passes no varying that is constant or repeated", () => {
    const [{ vertex }] = stagesOf(GFX900, compileDraw(DRAWS["varyings that are constant or repeated"]));
    expect(vertex?.varyings.map(({ location, component }) => [location, component])).toEqual([
      [0, 0],
      [0, 1],
      [0, 0],
    ]);
  });

  test("attributes are loaded before the first branch", () => {
    const text = vertexListing(GFX900, "gl_Position = place; for (int i = 0; i < rounds; i++) gl_Position.xy *= uv;");
    expect(text.slice(text.indexOf("s_cbranch"))).not.toMatch(/ buffer_load/);
  });

  test("gfx1100 transforms the position while it waits for its parameters", () => {
    const text = vertexListing(GFX1100, "gl_Position = transform * place; passed = uv;");
    expect(text).toMatch(/buffer_store[\s\S]*v_fmac_f32[\s\S]*s_waitcnt_vscnt null, 0x0\s+exp pos0/);
  });
});
