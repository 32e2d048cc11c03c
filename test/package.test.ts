import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { assemble, compile } from "../src/index.ts";
import { triangle } from "./spirv/samples.ts";
import { checkout, findTool } from "./support/oracles.ts";

/** What a build needs of the checkout. */
const SOURCES = /^(src|web|examples|scripts|package(-lock)?\.json|tsconfig.*|LICENSE|\.gitignore)$/;

const CONSUMER = `
import { assemble, compile, run, type RunResult, ShaderError } from "shaderwright";
const module = assemble(${JSON.stringify(triangle("vs", "fs"))});
export const vgprs: number[] = compile([module], { target: "gfx600" }).stages.map(({ stats }) => stats.vgprs);
const result: RunResult = run({
  images: { target: { format: "r8g8b8a8_unorm", width: 1, height: 1 } },
  draws: [{ vertex: module, fragment: module, count: 3, colors: ["target"] }],
}, { on: "gfx600" });
// @ts-expect-error: the types are real ones, not any.
export const wrong = () => compile(module, { target: "none" });
console.log(JSON.stringify([[...result.images.target.bytes], typeof ShaderError]));
`;

let root: string;
let source: string;

const exec = (cwd, program, ...options) => execFileSync(program, options, { cwd, encoding: "utf8", stdio: "pipe" });

function packed() {
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  return join(source, exec(source, "npm", "pack", "--silent").trim());
}

describe.skipIf(!findTool("git"))("installed outside the checkout", { timeout: 300_000 }, () => {
  beforeAll(() => {
    root = mkdtempSync(join(tmpdir(), "shaderwright-"));
    // Many people keep their checkouts in a folder of this name, which the build must not take for its own.
    source = join(root, "src");
    for (const name of readdirSync(checkout).filter((name) => SOURCES.test(name))) {
      cpSync(join(checkout, name), join(source, name), { recursive: true });
    }
    exec(source, "git", "init");
    exec(source, "git", "add", ".");
    exec(
      source,
      "git",
      "-c",
      "user.name=Test",
      "-c",
      "user.email=test@example.com",
      "commit",
      "--no-gpg-sign",
      "-m",
      "All",
    );
  });
  afterAll(() => rmSync(root, { recursive: true, force: true }));

  test.each([
    ["npm pack", packed],
    ["a git URL", () => `git+${pathToFileURL(source)}`],
  ])("from %s, the command, the library and its types work", (name, specifier) => {
    const project = join(root, name);
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), '{"type": "module"}');
    exec(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", specifier());

    const command = join(project, "node_modules/.bin/shaderwright");
    writeFileSync(join(project, "m.spvasm"), triangle("vs", "fs"));
    exec(project, command, "compile", "--target", "gfx600", "--link", "m.spvasm", "-o", "out");
    const [vertex] = compile([assemble(triangle("vs", "fs"))], { target: "gfx600" }).stages;
    expect(new Uint8Array(readFileSync(join(project, "out/vertex.bin")))).toEqual(vertex.code);

    writeFileSync(join(project, "use.ts"), CONSUMER);
    const tsc = join(checkout, "node_modules/.bin/tsc");
    exec(project, tsc, "--strict", "--module", "nodenext", "--target", "es2022", "use.ts");
    expect(JSON.parse(exec(project, process.execPath, "use.js"))).toEqual([[255, 0, 0, 255], "function"]);

    const forBrowsers = { entryPoints: [join(project, "use.js")], bundle: true, platform: "browser", write: false };
    expect(buildSync(forBrowsers).warnings).toEqual([]);
  });
});
