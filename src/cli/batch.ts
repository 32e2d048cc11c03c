/** What the commands share: going through the inputs, reporting on each, and the exit status. */
import { ShaderError } from "../base/errors.ts";
import { NOT_SPIRV } from "../spirv/foreign.ts";
import { type CommonOptions, errorFields } from "./action.ts";
import { findInputs, type Input, isFolder, STANDARD_STREAM } from "./inputs.ts";
import { Destination } from "./outputs.ts";
import { describeBug, Exit, isStdoutClosed, oneLine, print, systemCode, UsageError, warn } from "./terminal.ts";

/** What came of an input that was not refused outright. */
export interface Outcome {
  /** More fields for its `--json` line. */
  fields: object;
  /** The parts of it that were refused. */
  errors?: ShaderError[];
}

export const SHADER_EXTENSION = /\.spv(asm)?$/i;

/** The name that an input's outputs start with. */
export function stemOf(input: Input): string {
  return input.name.replace(SHADER_EXTENSION, "") || "shader";
}

export class Batch {
  readonly inputs: Input[];
  /** Whether the user named more than one file, or a folder. */
  readonly several: boolean;
  readonly destination: Destination | undefined;
  readonly json: boolean;
  private readonly counts = { ok: 0, failed: 0, skipped: 0 };
  private metBug = false;

  /** `otherInputs` are further files that no output may replace. */
  constructor(paths: readonly string[], { output, json = false }: CommonOptions, otherInputs: readonly string[] = []) {
    if ([...paths, ...otherInputs].filter((path) => path === STANDARD_STREAM).length > 1) {
      throw new UsageError("standard input can be read only once");
    }
    if (json && output === STANDARD_STREAM) throw new UsageError("--json and -o - both need standard output");
    this.inputs = findInputs(paths, output);
    this.several = paths.length > 1 || isFolder(paths[0]);
    const inputPaths = [...this.inputs.map(({ path }) => path), ...otherInputs];
    this.destination = output === undefined ? undefined : new Destination(output, inputPaths);
    this.json = json;
  }

  /** Calls `action` for each input, going on past failures. */
  processEach(action: (input: Input) => Outcome): Exit {
    for (const input of this.inputs) {
      if (isStdoutClosed() && this.destination === undefined) return this.status();
      this.attempt([input], () => action(input));
    }
    return this.finish();
  }

  finish(): Exit {
    const { ok, failed, skipped } = this.counts;
    if (this.several) warn(`${ok} ok, ${failed} failed, ${skipped} skipped`);
    return this.status();
  }

  /** Does one piece of work that `inputs` share, and reports on each of them. */
  attempt(inputs: readonly Input[], action: () => Outcome): void {
    let outcome: Outcome;
    try {
      outcome = action();
    } catch (error) {
      // Files' own errors are refusals by now, so a system error is one of standard output.
      if (error instanceof UsageError || systemCode(error) !== undefined) throw error;
      this.metBug ||= !(error instanceof ShaderError);
      const refusal =
        error instanceof ShaderError ? error : new ShaderError({ code: "internal", message: describeBug(error) });
      outcome = { fields: {}, errors: [refusal] };
    }
    const { fields, errors = [] } = outcome;
    const error = errors.at(0);
    // A folder may hold other things than shaders. The name only tells whether a file was meant to be one.
    const skipped =
      error?.code === NOT_SPIRV && inputs.length === 1 && inputs[0].inFolder && !SHADER_EXTENSION.test(inputs[0].path);
    this.counts[skipped ? "skipped" : error ? "failed" : "ok"]++;
    if (this.json) {
      const failure = error && { error: errorFields(error), skipped: skipped || undefined };
      for (const { path } of inputs) print(`${JSON.stringify({ input: path, ok: !error, ...failure, ...fields })}\n`);
      return;
    }
    for (const { message, diagnostic } of errors) {
      const path = inputs[diagnostic.at?.module ?? -1]?.path ?? inputs.map((input) => input.path).join(", ");
      warn(`${path}: ${skipped ? "skipped: " : ""}${message}`);
    }
  }

  /** Prints a listing or a disassembly. One of several gets a comment that says which it is. */
  printText(text: string, title: string | undefined, comment = ";"): void {
    print(title === undefined ? text : `${comment} ${oneLine(title)}\n${text}\n`);
  }

  status(): Exit {
    const { ok, failed } = this.counts;
    return this.metBug ? Exit.Bug : failed > 0 || ok === 0 ? Exit.Refused : Exit.Fine;
  }
}
