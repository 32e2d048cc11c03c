/** A user's command that fails on a module. */
import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ShaderError } from "../../base/errors.ts";
import { doesNotFail, type Failure, type TimeLimit } from "./failure.ts";

const PLACEHOLDER = "{}";
/** Of each of its two streams, the rest is dropped. */
const MOST_OUTPUT = 1 << 24;

interface Ending {
  /** Its exit status, or the signal that ended it. Undefined if we did. */
  status: number | string | undefined;
  output: string;
}

export class CommandFailure implements Failure {
  private readonly folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  private first: Ending | undefined;
  private stop: (() => void) | undefined;

  constructor(
    readonly module: Uint8Array,
    private readonly command: readonly string[],
    private readonly pattern: RegExp | undefined,
    private readonly limit: TimeLimit,
  ) {}

  async showsOn(module: Uint8Array): Promise<boolean> {
    const { pattern, limit } = this;
    const ending = await this.execute(module);
    const { status, output } = ending;
    const isShown =
      status !== undefined && (pattern?.test(output) ?? (this.first ? status === this.first.status : status !== 0));
    if (this.first) return isShown;
    if (status === undefined)
      throw doesNotFail(`the command was still running after ${limit.seconds} seconds`, "--timeout allows more.");
    if (!isShown)
      throw doesNotFail(pattern ? `the command's output does not match ${pattern}` : "the command succeeds");
    this.first = ending;
    limit.inputIsDone();
    return true;
  }

  close(): void {
    this.stop?.();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private execute(module: Uint8Array): Promise<Ending> {
    const path = join(this.folder, "module.spv");
    writeFileSync(path, module);
    const [program, ...given] = this.command;
    const hasPlace = given.some((each) => each.includes(PLACEHOLDER));
    const args = hasPlace ? given.map((each) => each.replaceAll(PLACEHOLDER, () => path)) : [...given, path];
    return new Promise((resolve, reject) => {
      // In a process group of its own, it can be ended with all that it started, and Ctrl-C cannot pass for its failure.
      const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], detached: process.platform !== "win32" });
      const outputs = ["", ""];
      const end = (status: Ending["status"]): void => {
        clearTimeout(timer);
        this.stop = undefined;
        resolve({ status, output: outputs.join("\n") });
      };
      let wasStopped = false;
      this.stop = () => {
        wasStopped = true;
        killGroup(child);
        child.stdout.destroy();
        child.stderr.destroy();
      };
      const timer = setTimeout(this.stop, this.limit.seconds * 1000);
      for (const [i, stream] of [child.stdout, child.stderr].entries()) {
        stream.setEncoding("utf8").on("data", (text: string) => {
          if (outputs[i].length < MOST_OUTPUT) outputs[i] += text;
        });
      }
      child.on("error", (error) => reject(cannotRun(program, error)));
      child.on("exit", () => killGroup(child));
      child.on("close", (code, signal) => end(wasStopped ? undefined : (signal ?? code ?? undefined)));
    });
  }
}

function cannotRun(program: string, { code }: NodeJS.ErrnoException): ShaderError {
  const hint = "The command is a program and its arguments; no shell reads it.";
  return new ShaderError({
    code: "reduce/command",
    message: `cannot run ${program}: ${code === "ENOENT" ? "there is no such program" : code}`,
    hint,
  });
}

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
  } catch {
    // The group is empty, or the system has no groups.
    child.kill("SIGKILL");
  }
}
