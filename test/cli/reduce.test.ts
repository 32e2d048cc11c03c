import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { disassemble, validate } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { COMMAND, runCommand } from "../support/command.ts";
import { checkout } from "../support/oracles.ts";
import { driverEnvironment, hasVulkan } from "../support/vulkan.ts";

const MODULE = kernel({
  annotations: 'OpName %main "needle"',
  body: "%a = OpIAdd %uint %x %u %b = OpIMul %uint %a %a OpStore %out %b",
});

/** The size of a subgroup is one thing on which sound engines differ. */
const SIZED = kernel({
  imports: "OpCapability GroupNonUniform",
  entries: 'OpEntryPoint GLCompute %main "main" %index %size OpExecutionMode %main LocalSize 64 1 1',
  annotations: "OpDecorate %size BuiltIn SubgroupSize",
  globals: "%size = OpVariable %InputPointer Input",
  body: "%s = OpLoad %uint %size %a = OpIAdd %uint %x %s %b = OpIMul %uint %a %a OpStore %out %b",
});

/** Engines differ first at word 1 of the buffer, and in a shorter way at word 64. */
const SIZED_TWICE = kernel({
  imports: "OpCapability GroupNonUniform",
  entries: 'OpEntryPoint GLCompute %main "main" %index %size OpExecutionMode %main LocalSize 64 1 1',
  annotations: "OpDecorate %size BuiltIn SubgroupSize",
  globals: "%size = OpVariable %InputPointer Input",
  body: `%s = OpLoad %uint %size %slot = OpIAdd %uint %x %c64 %late = OpAccessChain %WordPointer %io %c0 %slot
    OpStore %late %s %a = OpIMul %uint %x %s OpStore %out %a`,
});

describe("reduce", () => {
  let folder: string;
  const path = (name) => join(folder, name);
  const textOf = (name) => disassemble(new Uint8Array(readFileSync(path(name))));
  const options = () =>
    ({ cwd: folder, encoding: "utf8", env: { ...process.env, TMPDIR: path("temporary") } }) as const;
  const cli = (...args) => runCommand(folder, ["reduce", ...args], options());
  const script = (text) => ["--", "sh", "-c", text, "sh"];

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    mkdirSync(path("temporary"));
    writeFileSync(path("in $(x).spv"), MODULE);
    writeFileSync(path("in.spv"), MODULE);
    writeFileSync(path("sized.spv"), SIZED);
    writeFileSync(path("twice.spv"), SIZED_TWICE);
    writeFileSync(
      path("twice.json"),
      JSON.stringify({ shader: "twice.spv", buffers: { io: { set: 0, binding: 0, size: 512 } } }),
    );
    writeFileSync(
      path("job.json"),
      JSON.stringify({ shader: "sized.spv", buffers: { io: { set: 0, binding: 0, size: 256 } } }),
    );
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test("keeps a command failing with the same status", () => {
    const { status, stdout } = cli(
      "in $(x).spv",
      "-o",
      "a; b.spv",
      "--json",
      ...script('grep -q needle "$1" && exit 7; exit 1'),
    );
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, bytesBefore: MODULE.length, outputs: ["a; b.spv"] });
    expect(textOf("a; b.spv")).toContain("needle");
    expect(textOf("a; b.spv")).not.toContain("OpStore");
    expect(readdirSync(path("temporary"))).toEqual([]);
  });

  test("keeps output matching, with the module where {} stands, and gives up on tries that hang", () => {
    const command = script('grep -q needle "$1" && echo "found $2" >&2 || sleep 1000');
    const { status } = cli(
      "in.spv",
      "-o",
      "b.spv",
      "--timeout",
      "1",
      "--match",
      "^found \\$HOME$",
      ...command,
      "{}",
      "$HOME",
    );
    expect(status).toBe(0);
    expect(textOf("b.spv")).toContain("needle");
  });

  test("keeps engines disagreeing", () => {
    expect(cli("job.json", "-o", "c.spv", "--on", "cpu,gfx600,gfx1030-wave32").status).toBe(0);
    expect(textOf("c.spv")).toContain("SubgroupSize");
    expect(textOf("c.spv")).not.toMatch(/OpIMul|OpIAdd/);
  });

  test("keeps the same word differing, makes no race, and says why engines may differ", () => {
    const { status, stderr } = cli("twice.json", "-o", "e.spv", "--on", "cpu,gfx1030-wave32-guarded");
    expect(status).toBe(0);
    expect(stderr).toMatch(/buffer io: word 1 is 0x40 and 0x20/);
    expect(stderr.match(/since the module .*/g)).toEqual(["since the module depends on the size of a subgroup"]);
    expect(textOf("e.spv").match(/OpStore|BuiltIn LocalInvocationIndex/g)).toHaveLength(2);
  });

  test.skipIf(!hasVulkan)("keeps a driver disagreeing, and refuses if there is none", () => {
    const env = { ...driverEnvironment(), NODE_PATH: join(checkout, "node_modules") };
    const args = ["reduce", "twice.json", "-o", "f.spv", "--on", "cpu,vulkan"];
    const { status, stderr } = runCommand(folder, args, { ...options(), env });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/word 1 is 0x40 and 0x\w+, on cpu and vulkan/)]);
    expect(textOf("f.spv")).not.toContain("OpIMul");
    const without = runCommand(folder, args, { ...options(), env: { ...env, NODE_PATH: "" } });
    expect([without.status, without.stderr]).toEqual([1, expect.stringMatching(/nothing to reduce.*koffi/)]);
  });

  test("leaves the best so far, and nothing else, when it is interrupted", async () => {
    const command = script("echo >> tries; [ $(wc -l < tries) -lt 3 ] && exit 1; touch waiting; sleep 1000");
    const child = spawn(
      process.execPath,
      [COMMAND, "reduce", "in.spv", "-o", "d.spv", "--timeout", "999", ...command],
      options(),
    );
    await vi.waitUntil(() => existsSync(path("waiting")), 60_000);
    child.kill("SIGINT");
    expect(await once(child, "close")).toEqual([null, "SIGINT"]);
    const best = new Uint8Array(readFileSync(path("d.spv")));
    expect(validate(best)).toEqual([]);
    expect(best.length).toBeLessThan(MODULE.length);
    expect(readdirSync(path("temporary"))).toEqual([]);
  });

  test.each([
    ["in.spv -o no.spv -- true", 1, /nothing to reduce: the command succeeds/],
    ["in.spv -o no.spv --match x -- false", 1, /does not match/],
    ["in.spv -o no.spv -- ./missing", 1, /no such program/],
    ["job.json -o no.spv --on cpu,gfx600", 1, /cpu and gfx600 agree/],
    ["job.json -o no.spv --on cpu", 2, /two engines/],
    ["job.json -o sized.spv --on cpu,gfx1030-wave32", 2, /would replace the input/],
    ["in.spv -o in.spv -- false", 2, /would replace the input/],
    ["in.spv -o no.spv --match ( -- false", 2, /--match/],
    ["in.spv -o no.spv", 2, /either a command/],
  ])("refuses %s", (line, code, message) => {
    const { status, stderr } = cli(...line.split(" "));
    expect([status, stderr, existsSync(path("no.spv"))]).toEqual([code, expect.stringMatching(message), false]);
  });
});
