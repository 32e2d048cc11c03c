import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { air, lacksTools, sample } from "../air/metal/support.ts";
import { DIST, runCommand } from "../support/command.ts";
import { sharedFolder } from "../support/oracles.ts";

describe.skipIf(!sharedFolder)("the command on Metal libraries", () => {
  let folder: string;
  const at = (name) => join(folder, name);
  const cli = (line) => runCommand(folder, line);

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    const library = Buffer.from(sample("MetalShaderTools/MyLibrary.metallib"));
    writeFileSync(at("lib.metallib"), library);
    library[library.indexOf("HASH") + 6]++;
    writeFileSync(at("damaged"), library);
    writeFileSync(at("add.metallib"), sample("Metal.jl/constants.15.metallib"));
  }, 60_000);
  afterAll(() => rmSync(folder, { recursive: true }));

  test("writes a module for each function, and names the one that is damaged", () => {
    const { status, stderr } = cli("compile --target spirv damaged -o parts");
    expect(status).toBe(1);
    expect(stderr).toMatch(/^damaged: vertex function "vertexShader": the SHA-256 hash/);
    expect(readdirSync(at("parts"))).toEqual([
      "damaged.fragmentShader.fragment.json",
      "damaged.fragmentShader.fragment.spv",
    ]);
  });

  test("guards each function, alone or before compiling", () => {
    expect(cli("guard lib.metallib -o guarded").status).toBe(0);
    expect(readdirSync(at("guarded")).filter((name) => name.endsWith(".spv"))).toHaveLength(2);
    const { stages } = JSON.parse(cli("compile --guard --link --target gfx600 --json lib.metallib").stdout);
    expect(stages.map(({ metal, guard }) => [metal.name, guard.entryPoints[0].name])).toEqual([
      ["vertexShader", "vertexShader"],
      ["fragmentShader", "fragmentShader"],
    ]);
  });

  test.skipIf(lacksTools).each(["compile --target msl", "guard"])(
    "%s keeps functions' names in the output folder",
    (command) => {
      const kernels = ['"/../../up"', '".."'].map((name) => ({ name, inputs: [], body: "" }));
      writeFileSync(at("names.air"), air(kernels));
      expect(cli(`${command} names.air -o ${command[0]}/out`).status).toBe(0);
      const files = readdirSync(at(command[0]), { recursive: true }).filter((path) => path !== "out");
      expect(files.length).toBeGreaterThan(3);
      expect(files.filter((path) => !/^out\/names\._(up)?\.[\w.]+$/.test(path))).toEqual([]);
    },
  );

  test("takes the threadgroup size, and runs a job", () => {
    expect(cli("compile --target gfx600 --workgroup-size 8,4 add.metallib -o add.bin").status).toBe(0);
    expect(JSON.parse(readFileSync(at("add.json"), "utf8")).workgroupSize).toEqual([8, 4, 1]);
    const buffers = Object.fromEntries([0, 1, 2].map((binding) => [`b${binding}`, { set: 0, binding, f32: [0, 2] }]));
    writeFileSync(at("job.json"), JSON.stringify({ shader: "add.metallib", workgroupSize: [2], buffers }));
    expect(JSON.parse(cli("run job.json --json").stdout).buffers.b2.u32).toEqual([0, 0x40000000]);
  });

  test("compiles SPIR-V without loading the front end", () => {
    expect(cli("compile --target spirv add.metallib -o plain.spv").status).toBe(0);
    cpSync(join(DIST, "cli"), at("cli"), { recursive: true });
    rmSync(at("cli/metal.cjs"));
    const words = "cli/main.cjs compile --target gfx600 plain.spv -o plain.bin".split(" ");
    const { status } = spawnSync(process.execPath, words, { cwd: folder });
    expect(status).toBe(0);
  });
});
