/** Compiles Metal source with clang, under the model of Metal's library in header/. */
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { cacheFolder, checkout, required, tools } from "../support/oracles.ts";
import { declarationFault } from "./declarations.ts";

export interface MetalSource {
  code: string;
  /** `2.3` by default. */
  mslVersion?: string;
}

export const hasClang: boolean = tools.clang !== undefined;
const headerFolder: string = join(checkout, "test/msl/header");

const DIALECT = ["-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-cl-single-precision-constant", "-fdeclspec"];
const ERRORS = [
  "return-type",
  "c++17-extensions",
  "c++20-extensions",
  "vla",
  "missing-declarations",
  "return-stack-address",
];
const DIAGNOSTICS = ["-Wno-everything", ...ERRORS.map((name) => `-Werror=${name}`), "-fno-caret-diagnostics"];
const BATCH = 60;

/** Builds a file from the header's folder once for each content and set of flags. */
export function cachedBuild(source: string, flags: string[]): string {
  const hash = createHash("sha256").update(`${headerFolder} ${source} ${flags}`);
  for (const name of readdirSync(headerFolder)) hash.update(readFileSync(join(headerFolder, name)));
  const output = join(cacheFolder, `metal-${hash.digest("hex").slice(0, 12)}`);
  if (!existsSync(output)) {
    mkdirSync(cacheFolder, { recursive: true });
    const partial = `${output}.${process.pid}`;
    execFileSync(required(tools.clang, "clang-22"), [...flags, "-c", join(headerFolder, source), "-o", partial]);
    renameSync(partial, output);
  }
  return output;
}

function dialect(mslVersion = "2.3", more: string[] = []): string[] {
  return [...DIALECT, `-D__METAL_VERSION__=${mslVersion.replace(".", "")}0`, "-ffp-contract=off", "-O0", ...more];
}

/** The flags that compile shaders, with the header precompiled. */
export function shaderFlags(mslVersion?: string, more: string[] = []): string[] {
  const flags = dialect(mslVersion, more);
  const precompile = ["-w", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp", "-fpch-instantiate-templates"];
  const header = cachedBuild("metal_stdlib", [...flags, ...precompile]);
  return [...flags, "-include-pch", header, ...DIAGNOSTICS, "-ferror-limit=0", "-fbracket-depth=1024"];
}

/** Resolves to what the program printed, and never rejects. */
export function execute(program: string, options: string[], input = ""): Promise<{ ok: boolean; output: string }> {
  return new Promise((resolve) => {
    const child = execFile(program, options, { maxBuffer: 1 << 30, timeout: 100_000 }, (error, stdout, stderr) =>
      resolve({ ok: !error, output: `${stdout}${stderr}${error?.signal ?? ""}` }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function onAllCores<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  const worker = async (): Promise<void> => {
    for (let index = next++; index < items.length; index = next++) results[index] = await work(items[index]);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, worker));
  return results;
}

/** Respells, line for line, the few forms that no header can give a meaning. `constants` sets function constants. */
export function asCpp(code: string, constants: Record<number, number> = {}): string {
  return code
    .replace(/\bvolatile /g, "")
    .replace(/^#(include <(metal_\w+|simd\/simd\.h)>|line .*|pragma .*)$/gm, "")
    .replace(
      /^constant (\w+) (\w+) \[\[function_constant\((\d+)\)\]\];/gm,
      (_, type, name, id) =>
        `constant ${type} ${name} = model::at_run_time(${type}(${constants[id] ?? 0})); ` +
        `constant bool ${name}_is_set = model::at_run_time(${id in constants});`,
    )
    .replace(
      /^(\s+)threadgroup ([\w:<>, ]+) (\w+)((?:\[[^\]]+\])*);/gm,
      "$1static struct { $2 value$4; } $3_storage; " +
        "threadgroup auto& $3 = ((threadgroup __typeof_unqual__($3_storage)*)(ulong)&$3_storage)->value;",
    )
    .replace(/\) (const )?threadgroup$/gm, ") $1__generic")
    .replace(/\bthreadgroup (T& operator \[\] \(size_t pos\) (const )?__generic)/g, "$1")
    .replace(/^[^#\n].* \? .*$/gm, (line) => line.replace(/ [?:] /g, "$&model::arm = "));
}

/** In a namespace of its own, with its macros undefined after it, so that one run of clang takes many. */
export function isolated(text: string, index: number): string {
  const macros = [...text.matchAll(/^#define (\w+)/gm)].map(([, name]) => `#undef ${name}\n`);
  return `namespace shader${index} {\n#line 1 "shader${index}"\n${text}\n}\n${macros.join("")}`;
}

/** The first error that clang printed for each shader, by index. */
function firstErrors(output: string, sources: readonly MetalSource[]): Map<number, string> {
  const errors = new Map<number, string>();
  for (const report of output.split(/^(?=.*: (?:fatal )?error: )/m)) {
    const [message, place] = [report.match(/error: (.*)/), report.match(/^shader(\d+):(\d+)/m)];
    if (!message || !place || errors.has(+place[1])) continue;
    errors.set(
      +place[1],
      `${message[1]}\n  ${place[2]}: ${sources[+place[1]].code.split("\n")[+place[2] - 1]?.trim()}`,
    );
  }
  return errors;
}

/**
 * The first error in each source, or `undefined`. `alone` gives each a run of its own at global scope, which is slower,
 * and also finds global names that are ambiguous with the library's.
 */
export async function checkMetal(sources: readonly MetalSource[], alone = false): Promise<(string | undefined)[]> {
  const faults = sources.map(({ code }) => declarationFault(code));
  const check = async (batch: number[]): Promise<void> => {
    const text =
      batch.length === 1
        ? `#line 1 "shader${batch[0]}"\n${asCpp(sources[batch[0]].code)}`
        : batch.map((index) => isolated(asCpp(sources[index].code), index)).join("");
    const flags = [...shaderFlags(sources[batch[0]].mslVersion), "-fsyntax-only", "-"];
    const { ok, output } = await execute(required(tools.clang, "clang-22"), flags, text);
    if (ok) return;
    const errors = firstErrors(output, sources);
    for (const [index, error] of errors) faults[index] ??= error;
    // After an error, clang skips some analyses and reports no template twice, so the rest are checked again.
    const rest = batch.filter((index) => !errors.has(index));
    if (batch.length === 1) faults[batch[0]] ??= output.slice(0, 300);
    else if (errors.size === 0) for (const one of batch) await check([one]);
    else if (rest.length > 0) await check(rest);
  };
  const batches: number[][] = [];
  const open = new Map<string | undefined, number[]>();
  sources.forEach(({ mslVersion }, index) => {
    let batch = open.get(mslVersion);
    if (!batch || batch.length === (alone ? 1 : BATCH)) {
      batch = [];
      batches.push(batch);
      open.set(mslVersion, batch);
    }
    batch.push(index);
  });
  await onAllCores(batches, check);
  return faults;
}
