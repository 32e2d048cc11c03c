/** Finds the independent tools that tests and benchmarks compare with. Each is `undefined` when it is absent. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";

/** Searched for from the working directory, since a bundled benchmark does not know where its source was. */
function findCheckout(): string {
  for (let folder = process.cwd(); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "test/support/oracles.ts"))) return folder;
  }
  throw new Error("Run this from within the shaderwright checkout.");
}

const ifPresent = (path: string): string | undefined => (existsSync(path) ? path : undefined);

export const checkout: string = findCheckout();
export const cacheFolder: string = join(checkout, "node_modules/.cache/shaderwright");
export const sharedFolder: string | undefined = ifPresent(resolve(checkout, "../shared"));

/** Where `.ci/run` installs the conda-forge packages. */
const prefix = join(checkout, ".oracles");

/** The path of the first of these programs that is under `.oracles` or on PATH. */
export function findTool(...names: string[]): string | undefined {
  const folders = [join(prefix, "bin"), ...(process.env.PATH ?? "").split(delimiter)];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

export const tools = {
  spirvAs: findTool("spirv-as"),
  spirvDis: findTool("spirv-dis"),
  spirvVal: findTool("spirv-val"),
  spirvOpt: findTool("spirv-opt"),
  glslang: findTool("glslang", "glslangValidator"),
  llvmMc: findTool("llvm-mc-22"),
  clang: findTool("clang-22"),
  spirvCross: findTool("spirv-cross"),
  chromium: findTool("chromium"),
  cc: findTool("cc", "gcc"),
};

function findIcd(share: string, driver: string): string | undefined {
  const folder = join(share, "vulkan/icd.d");
  const file = existsSync(folder) ? readdirSync(folder).find((name) => name.startsWith(`${driver}_icd.`)) : undefined;
  return file && join(folder, file);
}

/** conda-forge's lavapipe. Debian's is too old for the features that the cases use. */
export const lavapipeIcd: string | undefined = findIcd(join(prefix, "share"), "lvp");
export const radvIcd: string | undefined = findIcd("/usr/share", "radeon");

/** Whether `buildDriver` can build a Vulkan program. */
export const canBuildDrivers: boolean = tools.cc !== undefined && existsSync("/usr/include/vulkan/vulkan.h");

/** The environment for a child process that is to see only this Vulkan driver. */
export function vulkanEnvironment(icd: string, more: Record<string, string> = {}): NodeJS.ProcessEnv {
  return { ...process.env, VK_DRIVER_FILES: icd, VK_ICD_FILENAMES: icd, ...more };
}

/** Builds a C file (absolute, or relative to the checkout) once for each content, and returns the program's path. */
export function buildDriver(source: string, flags: string[] = ["-lvulkan"]): string {
  const path = resolve(checkout, source);
  const hash = createHash("sha256").update(readFileSync(path)).update(flags.join(" ")).digest("hex");
  const program = join(cacheFolder, `${basename(path, ".c")}-${hash.slice(0, 12)}`);
  if (!existsSync(program)) {
    mkdirSync(cacheFolder, { recursive: true });
    // Test files run side by side, and none may see half a program.
    const partial = `${program}.${process.pid}`;
    execFileSync(required(tools.cc, "a C compiler"), ["-O2", "-o", partial, path, ...flags]);
    renameSync(partial, program);
  }
  return program;
}

export function required<T>(found: T | undefined, name: string): T {
  if (found === undefined) throw new Error(`This needs ${name}, which .ci/run installs.`);
  return found;
}

/** Calls `use` with an empty folder, and then removes the folder. */
export function withTemporaryFolder<T>(use: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  try {
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** GLSL text to SPIR-V, by glslang. `stage` is `vert`, `frag` or `comp`; `flags` come after the Vulkan 1.2 default. */
export function compileGlsl(source: string, stage: string, flags: string[] = []): Uint8Array {
  return withTemporaryFolder((folder) => {
    const output = join(folder, "out.spv");
    const target = flags.includes("--target-env") ? [] : ["--target-env", "vulkan1.2"];
    try {
      const options = ["-V", ...target, ...flags, "-o", output, "--stdin", "-S", stage];
      execFileSync(required(tools.glslang, "glslang"), options, { input: source, encoding: "utf8", stdio: "pipe" });
    } catch (error) {
      throw new Error(`glslang failed: ${(error as { stdout?: string }).stdout ?? error}`);
    }
    return new Uint8Array(readFileSync(output));
  });
}
