import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decode } from "fast-png";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { canBuildDrivers, checkout, tools } from "../support/oracles.ts";
import { driverEnvironment, hasValidationLayer, hasVulkan, validationEnvironment } from "../support/vulkan.ts";

describe.skipIf(!hasVulkan || !tools.glslang)("on Vulkan", () => {
  let folder: string;

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    cpSync(join(checkout, "examples/guarded-walk"), folder, { recursive: true });
    exec(tools.glslang, "-V -g --target-env vulkan1.2 walk.comp -o plain.spv");
    const job = {
      shader: "plain.spv",
      buffers: { nodes: { u32: [0, 0, 10, 2, 20, 0, 30, 6, 40, 1] }, sums: { size: 16 } },
      pushConstants: { size: 16 },
      addresses: ["nodes", "sums"].map((of, index) => ({ in: "pushConstants", offset: 8 * index, of })),
    };
    writeFileSync(join(folder, "job.json"), JSON.stringify(job));
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  // The command is built outside the checkout, so it finds koffi only by NODE_PATH.
  const environment = (more) => ({ ...driverEnvironment(), NODE_PATH: join(checkout, "node_modules"), ...more });
  const exec = (program, line, more = {}) =>
    spawnSync(program, line.split(" "), { cwd: folder, env: environment(more), encoding: "utf8" });
  const cli = (line, more = {}) => runCommand(folder, line, { env: environment(more) });

  test("run --guard suppresses and reports a bad read", () => {
    const { status, stdout } = cli("run --on vulkan --guard --json job.json");
    expect(status).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({
      buffers: { sums: { u32: [30, 20, 30, 70] } },
      faults: [{ kind: "address", count: 1, line: 15 }],
    });
    expect(cli("run --on vulkan --guard job.json").stdout).toContain("8 bytes past the end of `nodes`");
  });

  test("run draws the interpreter's picture", () => {
    cpSync(join(checkout, "examples/cube"), join(folder, "cube"), { recursive: true });
    const [ours, theirs] = ["cpu", "vulkan"].map((on) => {
      expect(cli(`run --on ${on} cube/job.json -o ${on}.png`).status).toBe(0);
      return decode(readFileSync(join(folder, `${on}.png`))).data;
    });
    expect(ours.filter((value, index) => Math.abs(value - theirs[index]) > 24).length).toBeLessThan(ours.length / 100);
  });

  test("run says what is missing or misused", () => {
    const guarded = "run --on vulkan --guard job.json";
    expect(cli(guarded, { NODE_PATH: "" })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("npm install koffi"),
    });
    expect(cli(`${guarded} --timeout soon`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--timeout takes"),
    });
    expect(cli("run --device any job.json")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("need --on vulkan"),
    });
  });

  test.skipIf(!canBuildDrivers || !hasValidationLayer)(
    "the C example survives its bad link and reports it, by valid use of Vulkan",
    () => {
      expect(cli("guard plain.spv -o walk.spv").status).toBe(0);
      expect(exec(tools.cc, "-std=c99 -pedantic -Wall -Wextra -Werror -I. main.c -lvulkan -o walk")).toMatchObject({
        status: 0,
        stderr: "",
      });
      expect(exec("./walk", "walk.spv log.bin", validationEnvironment)).toMatchObject({
        status: 0,
        stdout: [
          "sums: 30 20 30 70",
          "walk.comp:15: address fault, count 1, first in invocation 2 at nodes + 8000000",
          "Node node = nodes.at[index];\n",
        ].join("\n"),
      });
      expect(cli("report log.bin walk.json").stdout).toMatch(/walk\.comp:15.*Node node = nodes\.at\[index\];/s);
    },
  );
});
