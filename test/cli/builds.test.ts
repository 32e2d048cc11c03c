// The command inside other programs: as a persistent worker, and under CMake.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, test } from "vitest";
import { COMMAND, runCommand } from "../support/command.ts";
import { checkout, findTool } from "../support/oracles.ts";

const SHADER = "examples/prefix-sum/prefix-sum.comp.spvasm";
let folder: string;

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "shaderwright é "));
  cpSync(join(checkout, "examples"), join(folder, "examples"), { recursive: true });
});
afterAll(() => rmSync(folder, { recursive: true }));

const cli = (args, options) => runCommand(folder, args, options);
const request = (line, more) => JSON.stringify({ arguments: line.split(" "), ...more });
const contentsOf = (name) =>
  Object.fromEntries(
    readdirSync(join(folder, name)).map((file) => [file, readFileSync(join(folder, name, file), "latin1")]),
  );

function responsesTo(input, first = []) {
  const { stdout, stderr, status } = cli([...first, "--persistent_worker"], { input });
  expect({ stderr, status }).toEqual({ stderr: "", status: 0 });
  return stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

test("a worker's outputs are those of single commands, from any folder and whatever came before", () => {
  const commands = [
    "compile --target gfx1100",
    "compile --target a740 --guard",
    "compile --target msl",
    "opt -Os",
    "opt --strip-debug",
    "guard",
  ];
  const inside = SHADER.replace("examples/", "");
  const requests = commands.map((command, i) =>
    request(`${command} ${inside} -o ../warm${i}/`, { requestId: i + 1, sandboxDir: "examples" }),
  );
  expect(responsesTo(requests.join("\n"))).toEqual(
    commands.map((_, i) => ({ exitCode: 0, output: "", requestId: i + 1 })),
  );
  commands.forEach((command, i) => {
    writeFileSync(
      join(folder, "flags"),
      `${command} ${join("..", "examples", inside)} -o ../cold${i}/`.replaceAll(" ", "\r\n"),
    );
    expect(cli([`--flagfile=${join(folder, "flags")}`], { cwd: join(folder, "examples") }).status).toBe(0);
    expect(contentsOf(`warm${i}`)).toEqual(contentsOf(`cold${i}`));
  });
});

test("a bad request fails alone", () => {
  const bad = ["nonsense", '{"arguments": ["dis"', '{"arguments": "dis"}', '{"arguments": ["a}', "[]", "{}"];
  bad.push(
    ...["dis -", `asm ${SHADER}`, "dis absent.spv", "compil"].map((line) => request(line)),
    request("dis", { sandboxDir: "absent" }),
  );
  const responses = responsesTo(
    bad.map((text) => `${text}\n${request(`validate ${SHADER}`, { requestId: 7 })}\n`).join(""),
  );
  expect(responses.map(({ exitCode }) => exitCode).join("")).toBe("2020202020202020102020");
  expect(responses.filter(({ exitCode, output }) => (exitCode === 0) !== (output === ""))).toEqual([]);
  expect(responses.at(-4).output).toContain("Did you mean compile?");
});

test("requests may be indented or run together, and follow the arguments that the worker started with", () => {
  const plain = { arguments: [SHADER], inputs: [{ path: '}\\"\\', digest: "" }] };
  const input =
    JSON.stringify(plain, undefined, 2) + JSON.stringify({ cancel: true }) + JSON.stringify(plain).repeat(2);
  const output = cli(["dis", SHADER]).stdout;
  expect(responsesTo(input, ["dis"])).toEqual(Array(3).fill({ exitCode: 0, output, requestId: 0 }));
});

test("a worker answers at once, and makes a folder again that was removed", async () => {
  const worker = spawn(process.execPath, [COMMAND, "--persistent_worker"], { cwd: folder });
  const lines = createInterface(worker.stdout);
  for (let round = 0; round < 2; round++) {
    rmSync(join(folder, "again"), { recursive: true, force: true });
    worker.stdin.write(request(`asm ${SHADER} -o again/a.spv`));
    expect(JSON.parse(await once(lines, "line")).exitCode).toBe(0);
    expect(existsSync(join(folder, "again/a.spv"))).toBe(true);
  }
  worker.kill();
  expect(await once(worker, "exit")).toEqual([null, "SIGTERM"]);
});

const cmake = findTool("cmake");

test.skipIf(!cmake)("the CMake example builds once", () => {
  const run = (...args) => execFileSync(cmake, args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
  run("-S", "examples/cmake", "-B", "build", `-DSHADERWRIGHT=${COMMAND}`);
  expect(run("--build", "build")).toContain("Compiling the shaders of rdna3");
  expect(Object.keys(contentsOf("build/rdna3"))).toContain("fragment.bin");
  expect(Object.keys(contentsOf("build/metal"))).toContain("cube.vert.metal");
  expect(run("--build", "build")).not.toContain("Compiling");
});
