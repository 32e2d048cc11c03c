// Every command that takes a module, as a process and as a call, and what it costs.
import { spawnSync } from "node:child_process";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commandPath, type Library } from "./product.ts";

export interface Input {
  module: Uint8Array;
  /** For `asm`, and for `script`. */
  text(): string;
  /** For `run`: what the job has besides the module and a buffer, or in their place. */
  job?: object;
}

export interface Command {
  line: string;
  call(input: Input): unknown;
}

export interface Cost {
  /** Of CPU time. */
  milliseconds: number;
  megabytes: number;
  /** 0 for a result, 1 for a refusal, and anything else for a bug. */
  status: number | string;
  /** What a process printed. */
  output?: string;
}

const BUFFERS = { io: { set: 0, binding: 0, size: 4096 } };

const jobOf = ({ job }: Input): object => ({ shader: "module", buffers: BUFFERS, ...job });

export function commandsOf(library: Library): Record<string, Command> {
  const compiles = library.TARGETS.map((target): [string, Command] => [
    target,
    { line: `compile --target ${target} module -o out/`, call: ({ module }) => library.compile(module, { target }) },
  ]);
  return {
    ...Object.fromEntries(compiles),
    guard: { line: "guard module -o out/", call: ({ module }) => library.guard(module) },
    validate: { line: "validate module", call: ({ module }) => library.validate(module) },
    opt: { line: "opt -O module -o out/", call: ({ module }) => library.optimize(module) },
    dis: { line: "dis module -o out/", call: ({ module }) => library.disassemble(module) },
    asm: { line: "asm text -o out/", call: ({ text }) => library.assemble(text()) },
    reflect: { line: "reflect module", call: ({ module }) => library.reflect(module) },
    run: { line: "run job", call: (input) => library.run(jobOf(input), { readFile: () => input.module }) },
    // Every try fails, which leaves the cost of the reducer itself.
    reduce: { line: "reduce module -o small.spv -- false", call: ({ module }) => library.reduce(module, () => true) },
  };
}

export function scriptCommand(library: Library): Command {
  return { line: "run text", call: ({ text }) => library.runScript(text()) };
}

const MOST_SECONDS = 40;
const REPORT_USAGE = `process.on("exit", () => require("fs").writeFileSync("usage", JSON.stringify(process.resourceUsage())))`;

/** A whole process, and its peak of resident memory. */
export function costOfCommand({ line }: Command, input: Input): Cost {
  const cwd = mkdtempSync(join(tmpdir(), "shaderwright-scaling-"));
  const files = {
    module: input.module,
    text: line.includes(" text") ? input.text() : "",
    job: line.includes(" job") ? JSON.stringify(jobOf(input)) : "",
    "usage.cjs": REPORT_USAGE,
  };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(cwd, name), data);
  const flags = ["--max-old-space-size=1024", "--require", "./usage.cjs"];
  // A process that took the shell's place would inherit the benchmark's own peak.
  const capped = ["-c", `ulimit -t ${MOST_SECONDS}; "$@"; exit`, "sh", process.execPath, ...flags, commandPath()];
  const printed = openSync(join(cwd, "printed"), "w");
  const { status, signal } = spawnSync("sh", [...capped, ...line.split(" ")], {
    cwd,
    stdio: ["ignore", printed, printed],
  });
  closeSync(printed);
  const output = status === 0 ? undefined : readFileSync(join(cwd, "printed"), "utf8");
  const usage = existsSync(join(cwd, "usage"))
    ? JSON.parse(readFileSync(join(cwd, "usage"), "utf8"))
    : { userCPUTime: 0, systemCPUTime: 0, maxRSS: 0 };
  rmSync(cwd, { recursive: true });
  const milliseconds = (usage.userCPUTime + usage.systemCPUTime) / 1000;
  return { milliseconds, megabytes: usage.maxRSS / 1024, status: status ?? `${signal}`, output };
}

/** The entries whose names match the regular expression in an environment variable, or else `usual`. */
export function chosen<T>(
  all: Record<string, T>,
  variable: "BENCH_INPUTS" | "BENCH_COMMANDS",
  usual = /./,
): [string, T][] {
  return Object.entries(all).filter(([name]) => new RegExp(process.env[variable] ?? usual).test(name));
}
