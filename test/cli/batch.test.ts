import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { assemble, disassemble, reflect } from "../../src/index.ts";
import { DOUBLER, triangle } from "../spirv/samples.ts";
import { COMMAND } from "../support/command.ts";
import { ARCHIVE_HEADER, hashName, moduleEntry } from "../support/fossilize.ts";

const [compute, pair] = [assemble(DOUBLER), assemble(triangle("vs", "fs"))];
const archive = Buffer.concat([
  ARCHIVE_HEADER,
  moduleEntry(1, compute),
  moduleEntry(2, pair, { checksum: 1 }),
  moduleEntry(3, pair),
]);

let root: string;

function write(name, content) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), content);
}

function cli(line, { input, before = [] } = {}) {
  const options = { cwd: root, input, encoding: "utf8", maxBuffer: 1 << 26 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...before, COMMAND, ...line.split(" ")], options);
  return { status, stdout, stderr };
}

/** By name: each file's content. */
function filesIn(folder) {
  const names = readdirSync(join(root, folder), { recursive: true }).sort();
  const files = names.filter((name) => statSync(join(root, folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(root, folder, name), "latin1")]));
}

/** Options for Node that run `code` first in each worker thread. */
function inWorkers(code) {
  write("hook.cjs", `const fs = require("node:fs"); if (!require("node:worker_threads").isMainThread) { ${code} }`);
  return ["--require", join(root, "hook.cjs")];
}

beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), "shaderwright é [x] #%20 "));
  for (let n = 0; n < 40; n++) write(`in/dossier ${n % 3} é/s${n}.spv`, n % 7 === 0 ? pair : compute);
  write("in/dossier 0 é/s3.spvasm", DOUBLER);
  write("in/dossier 0 é/S3.spv", pair);
  write("in/cut.spv", compute.subarray(0, -6));
  write("in/...foz", archive);
  write("in/z.glsl", "#version 450");
}, 120_000);
afterAll(() => rmSync(root, { recursive: true, force: true }));

describe("a batch", { timeout: 60_000 }, () => {
  test.each(["dis", "asm", "opt -O", "reflect", "guard", "compile --target gfx600", "compile --target msl"])(
    "of %s gives the same messages and files on any number of threads",
    (command) => {
      const [one, three] = [1, 3].map((threads) => {
        rmSync(join(root, "out"), { recursive: true, force: true });
        return { ...cli(`${command} in -o out --json --threads ${threads}`), files: filesIn("out") };
      });
      expect(one).toMatchObject({ status: 1, stderr: "44 ok, 2 failed, 1 skipped\n" });
      expect(Object.keys(one.files).length).toBeGreaterThanOrEqual(44);
      expect(three).toEqual(one);
    },
  );

  test.each(["dis", "validate"])("of %s prints in the same order on any number of threads", (command) => {
    expect(cli(`${command} in --threads 3`)).toEqual(cli(`${command} in --threads 1`));
  });

  test("starts no thread for a few files", () => {
    expect(cli("dis in/...foz in/cut.spv", { before: inWorkers('fs.writeFileSync("started", "")') }).status).toBe(1);
    expect(existsSync(join(root, "started"))).toBe(false);
  });

  test.each([
    ["exits", "process.exit(1)"],
    ["runs out of memory", "for (const all = []; ; ) all.push(new Array(1000).fill(0))"],
  ])("fails, goes on and leaves whole files alone when a worker %s", (name, end) => {
    const hook = `const write = fs.writeFileSync; fs.writeFileSync = (path) => { write(path, "half"); ${end}; };`;
    const { status, stderr } = cli(`dis in -o ${name[0]} --threads 2`, {
      before: ["--max-old-space-size=40", ...inWorkers(hook)],
    });
    expect([status, stderr]).toEqual([70, expect.stringContaining("a worker thread ended")]);
    const texts = Object.values(filesIn(name[0]));
    expect(texts.length).toBe(Number(/(\d+) ok/.exec(stderr)[1]));
    expect(texts.length).toBeGreaterThan(0);
    for (const text of texts) expect([disassemble(compute), disassemble(pair)]).toContain(text);
  });

  test("leaves no part of a file when the disk takes no more", () => {
    const script = 'trap "" XFSZ; ulimit -f 1; "$0" "$1" compile --target gfx600 in -o full --threads 2';
    const { status, stderr } = spawnSync("bash", ["-c", script, process.execPath, COMMAND], {
      cwd: root,
      encoding: "utf8",
    });
    expect([status, stderr]).toEqual([1, expect.stringContaining("cannot write full/")]);
    const files = filesIn("full");
    for (const name of Object.keys(files)) expect(JSON.parse(files[name.replace(/\.\w+$/, ".json")]).version).toBe(1);
  });

  test("ends by the signal at Ctrl-C, with whole files and no temporary ones", async () => {
    const child = spawn(process.execPath, [COMMAND, "dis", "-", "-o", "stopped", "--threads", "2"], { cwd: root });
    child.stdin.on("error", () => undefined);
    child.stdin.write(
      Buffer.concat([ARCHIVE_HEADER, ...Array.from({ length: 2000 }, (_, n) => moduleEntry(n, compute))]),
    );
    await vi.waitFor(() => statSync(join(root, "stopped", `${hashName(50)}.spvasm`)), 30_000);
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
    expect(readdirSync(join(root, "stopped")).filter((name) => !name.endsWith(".spvasm"))).toEqual([]);
    expect(new Set(Object.values(filesIn("stopped")))).toEqual(new Set([disassemble(compute)]));
  });

  test("takes names that are not UTF-8, skips a huge unrelated file, and can write beside an archive", () => {
    write("odd/x.foz", archive);
    write("odd/disc.iso", "");
    truncateSync(join(root, "odd/disc.iso"), 2 ** 28);
    const latin1 = (name) => Buffer.concat([Buffer.from(join(root, "odd/")), Buffer.from(name, "latin1")]);
    mkdirSync(latin1("für"));
    writeFileSync(latin1("für/é.spv"), compute);
    expect(cli("dis odd -o odd --threads 2").stderr).toContain("3 ok, 1 failed, 1 skipped");
    expect(readdirSync(join(root, "odd/x.foz.d")).length).toBe(2);
    expect(readFileSync(join(root, "odd/f\ufffdr/\ufffd.spvasm"), "utf8")).toBe(disassemble(compute));
    rmSync(latin1("für/é.spv"));
    rmdirSync(latin1("für"));
  });

  test("does not write two outputs to one file through a link", () => {
    write("two/a.spv", compute);
    write("two/b.spv", pair);
    write("linked/a.spvasm", "");
    symlinkSync("a.spvasm", join(root, "linked/b.spvasm"));
    expect(cli("dis two -o linked").status).toBe(0);
    expect(filesIn("linked")).toMatchObject({ "a.spvasm": disassemble(compute), "b-2.spvasm": disassemble(pair) });
  });
});

describe("an archive", () => {
  test("is a folder of modules named by hash, from standard input too", () => {
    const { status, stderr } = cli("asm - -o modules", { input: archive });
    expect([status, ...stderr.split("\n")]).toEqual([
      1,
      expect.stringMatching(/^-.0+2: .*CRC-32/),
      "2 ok, 1 failed, 0 skipped",
      "",
    ]);
    expect(filesIn("modules")).toEqual({
      [`${hashName(1)}.spv`]: Buffer.from(compute).toString("latin1"),
      [`${hashName(3)}.spv`]: Buffer.from(pair).toString("latin1"),
    });
  });

  test("with no modules is said to hold no SPIR-V", () => {
    expect(cli("dis -", { input: ARCHIVE_HEADER })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("no SPIR-V"),
    });
  });
});

test("dis shows a broken module up to the damage, and names a flag that it lacks", () => {
  expect(cli("dis in/cut.spv")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/OpLabel.*\n; DAMAGED: .*\n$/s),
  });
  expect(cli("dis --reorder-blocks in/cut.spv")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--reorder-blocks"),
  });
});

test("a job finds its shader however the accents of the path are composed", () => {
  write("jobs/\u00e9.spv", compute);
  const job = { shader: "e\u0301.spv", groups: [1, 1, 1], buffers: { io: { set: 0, binding: 0, u32: [1, 2, 3, 4] } } };
  write("jobs/job.json", Buffer.from(`\ufeff${JSON.stringify(job)}\r\n`, "utf16le"));
  expect(JSON.parse(cli("run jobs/job.json --json").stdout).buffers.io.u32).toEqual([2, 4, 6, 8]);
});

test("asm takes its version from --target-env", () => {
  expect(cli("asm - --target-env vulkan1.1spv1.4 -o env.spv", { input: DOUBLER }).status).toBe(0);
  expect(new Uint8Array(readFileSync(join(root, "env.spv")))).toEqual(assemble(DOUBLER, { version: "1.4" }));
});

test("reflect takes specialization constants as opt does", () => {
  expect(cli("reflect - --spec 0=-0x10 --spec 1:0x1p-2 --spec 2=true", { input: compute }).status).toBe(0);
  const { status, stderr } = cli("reflect - --spec 0=1.2.3", { input: compute });
  expect([status, stderr]).toEqual([2, expect.stringContaining('ID=VALUE, such as 0=64 or 1=true, not "0=1.2.3"')]);
});

test("reflect prints a table, or the library's data", () => {
  expect(cli("reflect -", { input: compute }).stdout).toMatch(/0 +0 +storageBuffer +1 .*read, written/);
  expect(JSON.parse(cli("reflect - --json", { input: pair }).stdout).entryPoints).toEqual(reflect(pair).entryPoints);
});
