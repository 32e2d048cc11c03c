import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { assemble, compile } from "../../src/index.ts";
import { checkMetal, hasClang } from "../msl/clang.ts";
import { DIST, runCommand } from "../support/command.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const sized = (size, names = ["main"]) =>
  assemble(`OpCapability Shader
OpMemoryModel Logical GLSL450
${names.map((name) => `OpEntryPoint GLCompute %main "${name}"`).join("\n")}
OpExecutionMode %main LocalSize ${size} 1 1
%void = OpTypeVoid
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%start = OpLabel
OpReturn
OpFunctionEnd`);

describe("compile --target msl", () => {
  let folder: string;
  const text = (name) => readFileSync(join(folder, name), "utf8");
  const json = (name) => JSON.parse(text(name));
  const write = (name, data) => writeFileSync(join(folder, name), data);
  const cli = (line) => runCommand(folder, `compile ${line}`);

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    write("a.spv", sized(8));
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  test("writes the source and its side file, with flags over the state", () => {
    write("state.json", JSON.stringify({ msl: { version: "2.4", platform: "ios" } }));
    expect(cli("--target msl a.spv --state state.json --msl-version 3.0 -o a.metal").status).toBe(0);
    const { code, ...facts } = compile(sized(8), { target: "msl", msl: { version: "3.0", platform: "ios" } }).stages[0];
    expect(text("a.metal")).toBe(code);
    expect(json("a.json")).toEqual({ version: 1, ...facts });
    expect(cli("--target msl a.spv").stdout).toContain("kernel void main0()");
  });

  test.each([
    "msl --msl-version 9",
    "msl --msl-option flipVertexY=yes",
    "msl --msl-option nothing=1",
    "gfx600 --msl-ios",
  ])("calls --target %s wrong usage", (flags) => expect(cli(`a.spv --target ${flags}`).status).toBe(2));

  test("keeps the target out of the other targets' bundle", () => {
    expect(readFileSync(join(DIST, "cli/compile-msl.cjs"), "utf8")).toContain("metal_stdlib");
    expect(readFileSync(join(DIST, "cli/compile.cjs"), "utf8")).not.toMatch(/metal_stdlib|worker_threads/);
  });

  test("goes through a large folder in order, past refusals, and replaces no output with another", () => {
    mkdirSync(join(folder, "many"));
    for (let size = 1; size <= 900; size++) write(`many/s${size}.spv`, sized(size));
    write("many/s5.spvasm", sized(1000));
    write("many/bad.spv", sized(2000));
    write("many/notes.txt", "not a shader");
    write("many/two.spv", sized(1, ["x", "y"]));
    write("many/two.x.compute.spv", sized(2));
    const { status, stdout, stderr } = cli("--target msl many -o out --json");
    expect([status, stderr]).toEqual([1, "903 ok, 1 failed, 1 skipped\n"]);
    const lines = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines.map(({ input }) => input)).toEqual(
      readdirSync(join(folder, "many"))
        .sort()
        .map((name) => join("many", name)),
    );
    expect(lines[0].error.code).toBe("limit/workgroup-size");
    const stages = lines.flatMap((line) => line.stages ?? []);
    expect(readdirSync(join(folder, "out")).length).toBe(2 * 904);
    for (const { outputs, workgroupSize, entry } of stages)
      expect(json(outputs[1])).toMatchObject({ workgroupSize, entry });
    expect(cli("--target msl many").stdout.match(/^kernel /gm)?.length).toBe(904);
    expect(cli("--target msl many -o a.spv").status).toBe(2);
  }, 30_000);

  test.skipIf(!tools.glslang)(
    "puts the guards' buffers in the side file, under any scheme",
    async () => {
      const source = `#version 460
layout(local_size_x = 1) in; layout(set = 1, binding = 0, r32ui) uniform uimage2D counts;
layout(set = 1, binding = 1) buffer B { int i; uint all[]; }; void main() { all[i] = imageAtomicAdd(counts, ivec2(i), 1u); }`;
      write("g.spv", compileGlsl(source, "comp"));
      write(
        "table.json",
        JSON.stringify({
          msl: {
            table: [
              { set: 1, binding: 0, texture: 0, buffer: 0 },
              { set: 1, binding: 1, buffer: 1 },
            ],
          },
        }),
      );
      const sources = [];
      for (const flags of ["--msl-bindings sdl", "--state table.json", "--msl-argument-buffers"]) {
        expect(cli(`--target msl --guard g.spv -o g.metal ${flags}`).stderr).toBe("");
        const { guard, resources, mslVersion } = json("g.json");
        expect(guard).toEqual(json("g.sites.json"));
        expect(guard.sites.map(({ kind }) => kind)).toEqual(["image", "index"]);
        const log = resources.find(
          ({ set, binding }) => set === guard.bindings.log.set && binding === guard.bindings.log.binding,
        );
        expect(text("g.metal")).toMatch(new RegExp(`${log.name} \\[\\[(buffer|id)\\(${log.buffer}\\)`));
        expect(text("g.metal").match(/get_width\(\), /g)?.length).toBe(1);
        sources.push({ code: text("g.metal"), mslVersion });
      }
      if (hasClang) expect((await checkMetal(sources)).filter(Boolean)).toEqual([]);
    },
    30_000,
  );
});
