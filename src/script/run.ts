import { amending, ShaderError } from "../base/errors.ts";
import type { Fault, ImageContents, Job, RunResult } from "../job/job.ts";
import { encodeTexel, repeatFirst } from "../job/texel.ts";
import { findFormat, isIntegerFormat } from "../pipeline/formats.ts";
import { levelOffset } from "./buffers.ts";
import { failureOf } from "./checks.ts";
import { Pass } from "./pass.ts";
import type { Command, Pipeline, Script, ScriptBuffer } from "./script.ts";
import { viewOf, writeValues } from "./values.ts";

/** With each round of a REPEAT counted. */
const MAX_COMMANDS = 100_000;

export interface ScriptResult<Report extends Fault = Fault> {
  verdict: "passed" | "failed";
  checks: number;
  failures: { line: number; message: string }[];
  /** The first colour target of the last draw or clear, as the script left it. */
  picture?: ImageContents;
  faults: Report[];
}

/** Runs each dispatch and draw as a job. A failed check does not stop the rest. */
export function executeScript<Report extends Fault>(
  script: Script,
  runJob: (job: Job) => RunResult<Report>,
): ScriptResult<Report> {
  const result: ScriptResult<Report> = { verdict: "passed", checks: 0, failures: [], faults: [] };
  const memory = new Map<ScriptBuffer, Uint8Array>();
  let lastDrawn: Pipeline | undefined;

  function contents(buffer: ScriptBuffer): Uint8Array {
    const bytes = memory.get(buffer) ?? new Uint8Array(buffer.bytes);
    memory.set(buffer, bytes);
    return bytes;
  }

  function perform(command: Command): void {
    const { kind, line } = command;
    if (kind === "repeat") {
      for (let round = 0; round < command.times; round++) command.commands.forEach(perform);
    } else if (kind === "write") {
      const { buffer, offset, type, values } = command;
      writeValues(contents(buffer).subarray(offset), type, values.length, (i) => values[i]);
    } else if (kind === "copy") {
      const [from, to] = [contents(command.from), contents(command.to)];
      if (from.length !== to.length)
        throw new ShaderError({ code: "script/copy", message: "the two buffers differ in size", at: { line } });
      to.set(from);
    } else if (kind === "clear") {
      const { colors, depthBuffer } = command.pipeline;
      for (const { buffer, level } of Object.values(colors)) clear(buffer, contents(buffer), level, command.color);
      if (depthBuffer) clear(depthBuffer, contents(depthBuffer), 0, [command.depth]);
      lastDrawn = command.pipeline;
    } else if (kind === "draw" || kind === "dispatch") {
      const pass = new Pass(command.pipeline, contents, line);
      const outcome = atLine(line, () => runJob(kind === "draw" ? pass.draw(command) : pass.dispatch(command.groups)));
      pass.keep(outcome);
      result.faults.push(...outcome.faults);
      if (kind === "draw") lastDrawn = command.pipeline;
    } else {
      const message = failureOf(command, contents);
      result.checks++;
      if (message) result.failures.push({ line, message });
    }
  }

  checkLength(script.commands);
  script.commands.forEach(perform);
  if (result.failures.length > 0) result.verdict = "failed";
  const buffer = lastDrawn?.colors.find(Boolean)?.buffer;
  if (buffer?.extent && buffer.type.format) {
    const { width, height } = buffer.extent;
    const shape = { type: "2d", width, height, depth: 1, layers: 1, levels: buffer.levels, samples: 1 } as const;
    result.picture = { ...shape, format: buffer.type.format, bytes: contents(buffer) };
  }
  return result;
}

function checkLength(commands: readonly Command[]): void {
  let total = 0;
  for (const command of commands) {
    total += command.kind === "repeat" ? command.times * Math.max(command.commands.length, 1) : 1;
    if (total <= MAX_COMMANDS) continue;
    const message = `a script may run ${MAX_COMMANDS} commands`;
    throw new ShaderError({ code: "limit/script", message, at: { line: command.line } });
  }
}

/** The place in a job's refusal is one in the shader, so the script's line goes in the sentence. */
function atLine<Result>(line: number, action: () => Result): Result {
  const hasLine = (code: string): boolean => code.split("/").includes("script");
  return amending(action, ({ code, message }) => (hasLine(code) ? {} : { message: `line ${line}: ${message}` }));
}

function clear(buffer: ScriptBuffer, all: Uint8Array, level: number, color: readonly number[]): void {
  const format = findFormat(buffer.type.format ?? "");
  if (!format) return;
  const bytes = all.subarray(levelOffset(buffer, level), levelOffset(buffer, level + 1));
  const texel = new Int32Array(8);
  (isIntegerFormat(format) ? texel : new Float32Array(texel.buffer)).set(color);
  encodeTexel(format, viewOf(bytes), 0, texel);
  repeatFirst(bytes, buffer.type.stride);
}
