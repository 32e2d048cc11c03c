/** From arguments to an exit status. A command's own code is a separate bundle, loaded only when it is run. */
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { defineCompare } from "./definitions/compare.ts";
import { defineCompile } from "./definitions/compile.ts";
import { defineGuard, defineReport } from "./definitions/guard.ts";
import { defineOpt } from "./definitions/opt.ts";
import { defineReduce } from "./definitions/reduce.ts";
import { defineReflect } from "./definitions/reflect.ts";
import { defineRun } from "./definitions/run.ts";
import { defineAsm, defineDis } from "./definitions/text.ts";
import { defineValidate } from "./definitions/validate.ts";
import { defineWeb } from "./definitions/web.ts";
import { suggestionFor } from "./suggest.ts";
import { describeBug, Exit, print, printError, systemCode, UsageError, warn } from "./terminal.ts";

const DEFINITIONS: Record<string, (program: Command) => void> = {
  compile: defineCompile,
  run: defineRun,
  guard: defineGuard,
  report: defineReport,
  validate: defineValidate,
  dis: defineDis,
  asm: defineAsm,
  opt: defineOpt,
  reflect: defineReflect,
  web: defineWeb,
  compare: defineCompare,
  reduce: defineReduce,
};

const FLAG_FILE = "--flagfile=";

const AFTER_HELP = `
--flagfile=FILE stands for the arguments in FILE, one to a line.
--persistent_worker keeps one warm process, which speaks Bazel's JSON worker protocol.

Examples:
  shaderwright run --guard job.json
  shaderwright compile --help

Exit status: 0 fine, 1 an input was refused, 2 wrong usage, 3 run saw faults, 70 a bug.`;

export async function execute(given: readonly string[]): Promise<Exit> {
  try {
    const args = given.flatMap((arg) => (arg.startsWith(FLAG_FILE) ? linesOf(arg.slice(FLAG_FILE.length)) : arg));
    process.exitCode = Exit.Fine;
    checkCommand(args[0]);
    await programFor(args[0]).parseAsync(args, { from: "user" });
    return Number(process.exitCode);
  } catch (error) {
    return statusOf(error);
  }
}

function linesOf(path: string): string[] {
  return new TextDecoder().decode(readFileSync(path)).split(/\r?\n/).filter(Boolean);
}

function checkCommand(given: string | undefined): void {
  const choices = [...Object.keys(DEFINITIONS), "help"];
  if (given === undefined || given.startsWith("-") || choices.includes(given)) return;
  throw new UsageError(`unknown command '${given}'`, { given, choices });
}

/** The other commands are needed only for help. */
function programFor(name: string): Command {
  const program = new Command("shaderwright")
    .description("Checks, optimizes, guards, compiles and runs SPIR-V and Metal libraries.")
    .version(manifest.version)
    .exitOverride()
    .configureOutput({
      writeOut: print,
      writeErr: printError,
      outputError: (text) => warn(text.trim().replaceAll("\n", " ")),
    })
    .addHelpText("after", AFTER_HELP);
  for (const define of Object.hasOwn(DEFINITIONS, name) ? [DEFINITIONS[name]] : Object.values(DEFINITIONS))
    define(program);
  return program;
}

function statusOf(error: unknown): Exit {
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.Fine : Exit.Usage;
  if (error instanceof Error && (error.name === "UsageError" || systemCode(error) !== undefined)) {
    const { mistyped } = error as UsageError;
    warn(`error: ${error.message}${mistyped ? suggestionFor(mistyped) : ""}`);
    return error.name === "UsageError" ? Exit.Usage : Exit.Refused;
  }
  warn(describeBug(error));
  return Exit.Bug;
}
