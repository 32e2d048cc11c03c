import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { run } from "../../src/api/run.ts";
import { disassemble } from "../../src/api/text.ts";
import { compileGlsl, findTool, tools, withTemporaryFolder } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { ENGINES } from "./address-harness.ts";
import { entriesOf, guardedJob, PRELUDE, resultsOf } from "./one-range.ts";

const MESH = "#extension GL_EXT_mesh_shader : require\n";
const RAYS = "#extension GL_EXT_ray_tracing : require\n";
const GLOBAL_ID = ["GlobalInvocationId.x", "GlobalInvocationId.y", "GlobalInvocationId.z"];
const LAUNCH_ID = ["LaunchId.x", "LaunchId.y", "LaunchId.z"];

const STAGES = [
  ["vert", "", "", ["VertexIndex", "InstanceIndex"]],
  ["tesc", "layout(vertices = 3) out;", "barrier();", ["PrimitiveId", "InvocationId"]],
  ["tese", "layout(triangles) in;", "", ["PrimitiveId"]],
  [
    "geom",
    "layout(points) in; layout(points, max_vertices = 1) out;",
    "EmitVertex();",
    ["PrimitiveId", "InvocationId"],
  ],
  ["frag", "", "", ["FragCoord.x", "FragCoord.y"]],
  ["task", MESH, "EmitMeshTasksEXT(1, 1, 1);", GLOBAL_ID],
  [
    "mesh",
    `${MESH}layout(points, max_vertices = 1, max_primitives = 1) out;`,
    "for (uint i = 0; i < data.at[0]; i++) barrier();",
    GLOBAL_ID,
  ],
  ["rgen", RAYS, "", LAUNCH_ID],
  ["rint", RAYS, "reportIntersectionEXT(1, 0);", LAUNCH_ID],
  ["rahit", RAYS, "ignoreIntersectionEXT;", LAUNCH_ID],
  ["rchit", RAYS, "", LAUNCH_ID],
  ["rmiss", RAYS, "", LAUNCH_ID],
  ["rcall", RAYS, "", LAUNCH_ID],
];

const compile = (stage, declarations, body, flags) =>
  compileGlsl(`${PRELUDE}${declarations}\nvoid main() { ${body} }`, stage, flags);
const CORNER = "gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);";
const COLOR = "layout(location = 0) out vec4 color;";

function drawJob(stage, vertex, fragment, options) {
  const { shader, groups: _, ...job } = guardedJob(stage === "vertex" ? vertex : fragment, [1, 1], options);
  const images = { picture: { format: "r8g8b8a8_unorm", width: 4, height: 1, clear: [0, 0, 0, 0] } };
  return { ...job, images, draws: [{ vertex, fragment, [stage]: shader, count: 3, colors: ["picture"] }] };
}

describe.skipIf(!tools.glslang || !tools.spirvVal)("stages", () => {
  test.each(STAGES)("a %s shader stays valid", (stage, declarations, ending, invocation) => {
    const module = compile(stage, declarations, `while (data.at[results[0]] == 0) data.at[1]++; ${ending}`);
    for (const options of [{}, { profile: "translate", stop: true, trackPages: true }]) {
      const result = guard(module, options);
      expect(validationErrors(result.code)).toBe("");
      expect(result.entryPoints[0].invocation).toEqual(invocation);
    }
  });

  for (const engine of ENGINES) {
    test.skipIf(!engine.isPresent)(
      `faults are caught in vertex and fragment shaders on ${engine.name}`,
      { timeout: 30_000 },
      () => {
        const plain = compile("vert", "", CORNER);
        const reading = compile("vert", "", `${CORNER} gl_Position.z = 0.5 * data.at[gl_VertexIndex];`);
        const white = compile("frag", COLOR, "color = vec4(1);");
        const striped = compile("frag", COLOR, "color = vec4(data.at[int(gl_FragCoord.x) == 2 ? 9 : 0], 0, 0, 1);");
        const [vertex, fragment, stopped] = engine.runAll([
          drawJob("vertex", reading, white),
          drawJob("fragment", plain, striped),
          drawJob("fragment", plain, striped, { stop: true }),
        ]);
        expect(entriesOf(vertex)).toMatchObject([{ count: 1, invocation: [2, 0, 0] }]);
        expect(entriesOf(fragment)).toMatchObject([{ count: 1, invocation: [2, 0, 0] }]);
        expect([vertex, fragment].map(({ buffers }) => buffers.fault.u32[5])).toEqual([1, 2]);
        const pixels = ({ images }) => [...new Uint32Array(images.picture.bytes.slice().buffer)];
        expect(pixels(fragment)).toEqual([0xff0000ff, 0xff0000ff, 0xff000000, 0xff0000ff]);
        expect(pixels(stopped)).toEqual([0xff0000ff, 0xff0000ff, 0, 0xff0000ff]);
      },
    );
  }

  test.each([
    ["", true],
    ["if (color.x > 0) discard;", false],
    ["gl_FragDepth = 0;", false],
    ["gl_SampleMask[0] = 1;", false],
    ["results[0] = 1;", false],
  ])("a fragment shader with `%s` gets early tests: %s", (statement, expected) => {
    const { code } = guard(compile("frag", COLOR, `color = vec4(data.at[0]); ${statement}`));
    expect(disassemble(code).includes("EarlyFragmentTests")).toBe(expected);
  });

  test("early tests can be withheld", () => {
    const { code } = guard(compile("frag", COLOR, "color = vec4(data.at[0]);"), { earlyTests: false });
    expect(disassemble(code)).not.toContain("EarlyFragmentTests");
  });

  test("a fragment shader that takes derivatives does not stop", () => {
    const module = compile("frag", COLOR, "color = vec4(dFdx(float(data.at[0])));");
    expect(guard(module, { stop: true }).entryPoints[0].stops).toBe(false);
  });
});

describe.skipIf(!tools.glslang || !tools.spirvVal || !findTool("spirv-link"))(
  "a module with several entry points",
  () => {
    const linked = () =>
      withTemporaryFolder((folder) => {
        const named = (name) => ["-e", name, "--source-entrypoint", "main"];
        const parts = [
          compile("vert", "", "gl_Position = vec4(data.at[0]);", named("place")),
          compile(
            "comp",
            "layout(local_size_x = 4) in;",
            "results[gl_LocalInvocationIndex] = data.at[gl_LocalInvocationIndex];",
            named("copy"),
          ),
        ];
        const paths = parts.map((_, i) => join(folder, `${i}.spv`));
        for (const [i, part] of parts.entries()) writeFileSync(paths[i], part);
        execFileSync(findTool("spirv-link"), ["--target-env", "vulkan1.2", ...paths, "-o", join(folder, "all.spv")]);
        return new Uint8Array(readFileSync(join(folder, "all.spv")));
      });

    test("tells which of them faulted", () => {
      const job = guardedJob(linked(), [5, 6, 7]);
      const result = run(job);
      expect(validationErrors(job.shader)).toBe("");
      expect(resultsOf(result, 4)).toEqual([5, 6, 7, 0]);
      expect(entriesOf(result)).toMatchObject([{ count: 0 }, { count: 1, entryPoint: 1, invocation: [3, 0, 0] }]);
      expect(result.buffers.fault.u32[5]).toBe(4);
    });

    test("can have just one guarded", () => {
      const { code, sites } = guard(linked(), { entry: "copy", kinds: ["address"] });
      expect(validationErrors(code)).toBe("");
      expect(sites.map((site) => site.function)).toEqual(["copy"]);
    });
  },
);
