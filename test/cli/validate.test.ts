import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DEFAULT_LIMITS, SWITCHES } from "../../src/validate/options.ts";
import { runCommand } from "../support/command.ts";
import { shader } from "../validate/shader.ts";

describe("the validate command", () => {
  let folder: string;
  const cli = (...words) => runCommand(folder, ["validate", ...words]);

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    writeFileSync(join(folder, "good.spv"), shader({}));
    writeFileSync(
      join(folder, "bad.spv"),
      shader({ body: "%a = OpIAdd %float %one %one | OpMemoryBarrier %one %zero" }),
    );
  }, 120_000);
  afterAll(() => rmSync(folder, { recursive: true }));

  test("is silent on a valid module, and gives each error a line", () => {
    expect(cli("good.spv")).toMatchObject({ status: 0, stdout: "", stderr: "" });
    const { status, stderr } = cli("bad.spv");
    expect(status).toBe(1);
    expect(stderr).toMatch(/bad\.spv.*OpIAdd.*\n.*bad\.spv.*VUID-StandaloneSpirv-MemorySemantics-10869/);
  });

  test("gives every diagnostic as JSON", () => {
    const lines = cli("good.spv", "bad.spv", "--json").stdout.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { ok: true, diagnostics: [] },
      {
        ok: false,
        error: { code: "validate/operand-type" },
        diagnostics: [{}, { vuid: expect.stringContaining("10869") }],
      },
    ]);
  });

  test("has a flag for each option, and names an environment that it lacks", () => {
    const flag = (name) =>
      `--${name
        .replace("LocalSizeId", "Localsizeid")
        .replace(/[A-Z]|\d+/g, "-$&")
        .toLowerCase()}`;
    const limits = Object.keys(DEFAULT_LIMITS).flatMap((name) => [flag(name), "100"]);
    expect(cli("good.spv", ...SWITCHES.map(flag), ...limits, "--target-env", "spv1.3").status).toBe(0);
    expect(cli("good.spv", "--max-id-bound", "3").stderr).toMatch(/limit is 3/);
    expect(cli("good.spv", "--target-env=opengl4.5")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/"opengl4.5" is not supported/),
    });
  });
});
