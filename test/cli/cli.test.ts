import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { decode } from "fast-png";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { assemble, compile, disassemble, listing } from "../../src/index.ts";
import { DOUBLER, triangle } from "../spirv/samples.ts";
import { COMMAND } from "../support/command.ts";

const binary = assemble(DOUBLER);
const [program] = compile(binary, { target: "gfx600" }).stages;
const COMPILE = "compile --target gfx600";

let root: string;
let folder: string;

beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), "shaderwright-"));
});
afterAll(() => rmSync(root, { recursive: true, force: true }));
beforeEach(() => {
  folder = mkdtempSync(join(root, "case-"));
  write({ "a.spv": binary });
});

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

const read = (name) => new Uint8Array(readFileSync(join(folder, name)));
const readText = (name) => readFileSync(join(folder, name), "utf8");
const filesIn = (name) => readdirSync(join(folder, name), { recursive: true }).sort();
const withSideFiles = (...stems) => stems.flatMap((stem) => [`${stem}.bin`, `${stem}.json`, `${stem}.s`]).sort();
const jsonLines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

function cli(line, input) {
  const options = [COMMAND, ...line.split(" ").filter(Boolean)];
  const { status, stdout, stderr } = spawnSync(process.execPath, options, { cwd: folder, input });
  return { status, bytes: new Uint8Array(stdout), stdout: stdout.toString(), stderr: stderr.toString() };
}

describe("compile", () => {
  test("prints the listing of any form of input", () => {
    const expected = { status: 0, stdout: listing(program), stderr: "" };
    expect(cli(`${COMPILE} a.spv`)).toMatchObject(expected);
    expect(cli(`${COMPILE} -`, Buffer.from(`\ufeff${DOUBLER}`, "utf16le"))).toMatchObject(expected);
  });

  test("writes the code and its side files", () => {
    expect(cli(`${COMPILE} a.spv -o x.bin`)).toMatchObject({ status: 0, stdout: "", stderr: "" });
    expect(filesIn(".")).toEqual(["a.spv", ...withSideFiles("x")]);
    expect(read("x.bin")).toEqual(program.code);
    expect(readText("x.s")).toBe(listing(program));
    expect(JSON.parse(readText("x.json"))).toMatchObject({ version: 1, stats: program.stats });
  });

  test("links, and applies the state", () => {
    write({ v: triangle("vs"), f: triangle("fs"), "state.json": '\ufeff{"colorFormats": ["r32_sfloat"]}\r\n' });
    expect(cli(`${COMPILE} --link v f --state state.json -o out`).status).toBe(0);
    expect(filesIn("out")).toEqual(withSideFiles("fragment", "vertex"));
    expect(JSON.parse(readText("out/fragment.json")).colorFormats).toEqual(["r32_sfloat"]);
    expect(cli(`${COMPILE} --link v missing`)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^missing: /),
    });
  });

  test("names the state file when it is wrong", () => {
    write({ cut: '{\n"samples": 1,,', wrong: '{"samples": 3}' });
    expect(cli(`${COMPILE} a.spv --state cut`).stderr).toMatch(/^cut: this is not valid JSON.*line 2.*\n$/);
    expect(cli(`${COMPILE} a.spv --state wrong`)).toMatchObject({ status: 1, stdout: "" });
  });

  test("keeps the entry points that compile when another does not", () => {
    write({ "m.spvasm": triangle("vs", "fs", "gs") });
    expect(cli(`${COMPILE} m.spvasm -o out`)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^.*"gs".*\n$/),
    });
    expect(filesIn("out")).toEqual(withSideFiles("m.fs.fragment", "m.vs.vertex"));
    expect(jsonLines(cli(`${COMPILE} m.spvasm --entry fs --json`).stdout)).toMatchObject([
      { input: "m.spvasm", ok: true, stages: [{ stage: "fragment" }] },
    ]);
  });

  test("keeps an entry point's name from leaving the output folder", () => {
    write({ m: triangle("vs", "fs").replace('"vs"', '"/../../up"') });
    cli(`${COMPILE} m -o out`);
    expect(filesIn("out")).toEqual(withSideFiles("m._up.vertex", "m.fs.fragment"));
  });

  test("gives SPIR-V back word for word", () => {
    expect(cli("compile --target spirv - -o -", Buffer.from(binary).swap32()).bytes).toEqual(binary);
  });

  test("refuses a damaged module in one line, and writes nothing", () => {
    write({ "cut.spv": binary.subarray(0, -12) });
    const { status, stderr } = cli(`${COMPILE} cut.spv -o x.bin`);
    expect(stderr).toMatch(/^cut\.spv: the module is cut short.*word \d+\)\n$/);
    expect([status, filesIn(".")]).toEqual([1, ["a.spv", "cut.spv"]]);
  });
});

describe("a folder", () => {
  test("is gone through in order, past bad files", () => {
    write({ "in/z.spv": binary, "in/b/c.spv": binary, "in/b/c.spvasm": DOUBLER, "in/empty": "", "in/README": "Hello" });
    write({ "in/a\n.spv": binary.subarray(0, 24) });
    symlinkSync("..", join(folder, "in/b/loop"));
    const { status, stderr } = cli(`${COMPILE} in -o in/out`);
    const heads = stderr.split("\n").map((line) => line.split(":")[0]);
    expect(heads).toEqual(["in/README", "in/a\\u000a.spv", "in/empty", "3 ok, 2 failed, 1 skipped", ""]);
    expect([status, filesIn("in/out")]).toEqual([1, ["b", ...withSideFiles("b/c", "b/c-2", "z")]]);
    const lines = jsonLines(cli(`${COMPILE} in -o in/out --json`).stdout);
    expect(lines.map(({ ok, error }) => ok || error.code)).toEqual([
      "input/not-spirv",
      "spirv/truncated",
      true,
      true,
      "input/empty",
      true,
    ]);
  });

  test("fails for no unrelated file, unless it is named as a shader or is all there is", () => {
    write({
      "good/a.spv": binary,
      "good/a.comp": "#version 450",
      "none/a.txt": "Hi",
      "bad/a": binary,
      "bad/b.spv": "Hi",
    });
    expect(["good", "none", "bad"].map((name) => cli(`dis ${name}`).status)).toEqual([0, 1, 1]);
  });
});

describe("outputs", () => {
  test("never replace an input or one another", () => {
    write({ "x.json": "{}" });
    symlinkSync("a.spv", join(folder, "link"));
    for (const output of ["a.spv", "link", "x.s", "x.bin --state x.json"]) {
      expect(cli(`${COMPILE} a.spv -o ${output}`).status, output).toBe(2);
    }
    expect(cli("asm a.spv -o .").status).toBe(0);
    expect(filesIn(".")).toEqual(["a-2.spv", "a.spv", "link", "x.json"]);
    expect([read("a.spv"), readText("x.json")]).toEqual([binary, "{}"]);
  });

  test.each([
    [`${COMPILE} a.spv -o x.bin`, "x.json", '{ "shader": "a.spv" }'],
    [`${COMPILE} a.spv -o x.bin`, "x.s", "main:\n  ret\n"],
    [`${COMPILE} a.spv -o .`, "a.json", '{ "version": "1.0.0" }'],
    [`${COMPILE} a.spv -o .`, "a.json", '{ "version": 2, "target": "es2022", "entry": "main.ts" }'],
    [`${COMPILE} a.spv -o x.bin`, "x.s", "s_add:\n  ret\n"],
    ["compile --target a740 a.spv -o x.bin", "x.asm", "mov eax, 1\nend\n"],
    ["compile --target msl a.spv -o x.metal", "x.json", "[]"],
    ["guard a.spv -o x.spv", "x.h", "void draw(void);\n"],
  ])("of `%s` spare a %s that is no side file", (line, name, content) => {
    write({ [name]: content });
    expect(cli(line)).toMatchObject({ status: 1, stderr: expect.stringContaining(`side file ${name} would replace`) });
    expect([filesIn("."), readText(name)]).toEqual([["a.spv", name].sort(), content]);
    // An empty file gives way, and then so does the side file itself.
    write({ [name]: "" });
    expect([cli(line).status, readText(name) !== "", cli(line).status]).toEqual([0, true, 0]);
  });

  test.each([
    `${COMPILE} g/a.spv -o g/a.bin`,
    `${COMPILE} g/a.spv a.spv -o g`,
    `${COMPILE} --guard a.spv -o g`,
    "compile --target msl g/a.spv -o g/a.metal",
    "reflect g/a.spv -o g",
  ])("of `%s` move the site map that has their name", (line) => {
    // Guarding again replaces its own map.
    expect([cli("guard a.spv -o g/").status, cli("guard a.spv -o g/").status]).toEqual([0, 0]);
    expect(filesIn("g")).toEqual(["a.h", "a.json", "a.spv"]);
    const map = readText("g/a.json");
    expect(cli(line)).toMatchObject({ status: 0, stderr: expect.stringContaining("is now g/a.spv.sites.json") });
    expect([cli(line).status, readText("g/a.spv.sites.json")]).toEqual([0, map]);
    expect(readText("g/a.json")).not.toBe(map);
  });

  test("stay in their folder, whatever a job calls its images", () => {
    const image = { format: "r8_unorm", width: 1, height: 1 };
    const images = { "../up": image, "..": image, "/up": image, "..\\up": image };
    write({
      "job.json": JSON.stringify({ shader: "a.spv", buffers: { io: { set: 0, binding: 0, size: 16 } }, images }),
    });
    expect(cli("run job.json -o deep/out/").status).toBe(0);
    expect(filesIn("deep")).toEqual(["out", "out/_.png", "out/_up-2.png", "out/_up-3.png", "out/_up.png"]);
  });

  test.each(["guard a.spv", "opt -O a.spv", "dis a.spv", "asm a.spv", "reflect a.spv", "run job.json"])(
    "of %s leave the old file as it was on a full disk",
    (command) => {
      write({
        "job.json": JSON.stringify({ shader: "a.spv", buffers: { io: { set: 0, binding: 0, size: 16 } } }),
        "x.out": "old",
      });
      const script = `trap "" XFSZ; ulimit -f 0; "$0" "$1" ${command} -o x.out`;
      const { status, stderr } = spawnSync("bash", ["-c", script, process.execPath, COMMAND], {
        cwd: folder,
        encoding: "utf8",
      });
      expect([status, stderr]).toEqual([1, expect.stringContaining("cannot write x.out")]);
      expect([readText("x.out"), filesIn(".")]).toEqual(["old", ["a.spv", "job.json", "x.out"]]);
    },
  );

  test("appear together or not at all", () => {
    write({ "x.bin": "old", "x.json/file": "" });
    expect(cli(`${COMPILE} a.spv -o x.bin`)).toMatchObject({ status: 1, stderr: expect.stringContaining("x.json") });
    expect([readText("x.bin"), filesIn(".")]).toEqual(["old", ["a.spv", "x.bin", "x.json", "x.json/file"]]);
  });

  test("stop quietly when the reader goes away", () => {
    write({ "long.spvasm": "OpNop\n".repeat(50_000) });
    const script = 'set -o pipefail; "$0" "$1" dis long.spvasm | head -n 1';
    const result = spawnSync("bash", ["-c", script, process.execPath, COMMAND], { cwd: folder, encoding: "utf8" });
    expect(result).toMatchObject({ status: 0, stdout: "; SPIR-V\n", stderr: "" });
  });
});

test("dis and asm undo each other", () => {
  expect(cli("dis a.spv").stdout).toBe(disassemble(binary));
  expect(cli("dis --raw-id a.spv -o a.txt").status).toBe(0);
  expect(cli("asm a.txt").bytes).toEqual(binary);
  expect(cli("asm - --spirv-version 1.5", DOUBLER).bytes).toEqual(assemble(DOUBLER, { version: "1.5" }));
});

describe.each(["cpu", "gfx600"])("run on %s", (engine) => {
  test("prints a dispatch's buffers, with paths relative to the job", () => {
    const job = { shader: "../a.spv", groups: [1, 1, 1], buffers: { io: { set: 0, binding: 0, u32: [1, 2, 3, 8] } } };
    write({ "jobs/job.json": `\ufeff${JSON.stringify(job)}\r\n` });
    expect(jsonLines(cli(`run jobs/job.json --on ${engine} --json`).stdout)).toMatchObject([
      { input: "jobs/job.json", ok: true, buffers: { io: { u32: [2, 4, 6, 16] } }, faults: [] },
    ]);
    expect(cli(`run jobs/job.json --on ${engine}`).stdout).toContain("00000002 00000004 00000006 00000010");
    expect(cli(`run jobs/job.json --on ${engine} -o a.spv`).status).toBe(2);
  });

  test("writes a draw's picture", () => {
    const images = { target: { format: "r8g8b8a8_unorm", width: 2, height: 1 } };
    const draws = [{ vertex: "m", fragment: "m", count: 3, colors: ["target"] }];
    write({ m: triangle("vs", "fs") });
    expect(cli(`run - --on ${engine} -o x.png`, JSON.stringify({ images, draws }))).toMatchObject({ status: 0 });
    expect([...decode(read("x.png")).data]).toEqual([255, 0, 0, 255, 255, 0, 0, 255]);
  });
});

describe("usage", () => {
  test.each([
    "frobnicate",
    "compile a.spv",
    "compile --target gfx9999 a.spv",
    `${COMPILE} --max-vgprs 3 a.spv`,
    `${COMPILE} --max-sgprs many a.spv`,
    `${COMPILE} a.spv a.spv -o a.spv`,
    "run a.spv --on gpu",
    "dis - -",
    "asm a.spv a.spv",
  ])("is wrong in: %s", (line) => {
    expect(cli(line)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  });

  test.each(["compile", "run", "dis", "asm"])("of %s is shown with an example", (command) => {
    expect(cli(`${command} --help`)).toMatchObject({ status: 0, stdout: expect.stringContaining("Examples:") });
  });

  test("refuses a missing file, and a shader given as a job", () => {
    expect(cli("dis nowhere")).toMatchObject({ status: 1, stderr: "nowhere: no such file or directory\n" });
    expect(cli("run a.spv")).toMatchObject({ status: 1, stderr: expect.stringMatching(/a job is a JSON.*"shader"/s) });
  });
});
