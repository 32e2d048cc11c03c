/** What the commands share: going through the inputs, reporting on each, and the exit status. */
import type { StatisticsRow } from "../api/compare.ts";
import { type Diagnostic, describe } from "../base/errors.ts";
import { NOT_SPIRV } from "../spirv/foreign.ts";
import { type CommonOptions, errorFields, type Mode, OTHER_FILE, type Result } from "./action.ts";
import { isFolder, STANDARD_STREAM } from "./files.ts";
import { findInputs, type Input, SHADER_EXTENSION } from "./inputs.ts";
import { Destination } from "./outputs.ts";
import { Progress } from "./progress.ts";
import { Scheduler } from "./scheduler.ts";
import { warmUpSooner } from "./short-run.ts";
import { beforeSignal } from "./signals.ts";
import { Exit, isStdoutClosed, print, UsageError, warn } from "./terminal.ts";
import { failureOf, INTERNAL, type Perform } from "./work.ts";

/** Adds the paths of each output's files to an input's `--json` fields. */
export type WithPaths = (fields: object | undefined, paths: string[][]) => object;

const withOutputs: WithPaths = (fields, paths) => ({ ...fields, outputs: paths.flat() });

export class Batch {
  readonly inputs: Input[];
  readonly destination: Destination | undefined;
  readonly mode: Mode;
  withPaths = withOutputs;
  /** Gets the rows of the results in the inputs' order. With it, the batch goes on though standard output is closed. */
  takeRow: ((row: StatisticsRow) => void) | undefined;
  /** A signal has stopped it. */
  isInterrupted = false;
  private readonly threads: number | undefined;
  private readonly counts = { ok: 0, failed: 0, skipped: 0 };
  private metBug = false;
  private sawFaults = false;
  private progress: Progress | undefined;

  /** `otherInputs` are further files that no output may replace. */
  constructor(paths: readonly string[], options: CommonOptions, otherInputs: readonly string[] = []) {
    const { output, json = false, threads } = options;
    if ([...paths, ...otherInputs].filter((path) => path === STANDARD_STREAM).length > 1) {
      throw new UsageError("standard input can be read only once");
    }
    if (json && output === STANDARD_STREAM) throw new UsageError("--json and -o - both need standard output");
    this.inputs = findInputs(paths, output);
    const several = paths.length > 1 || this.inputs[0].archive !== undefined || isFolder(paths[0]);
    const inputPaths = [...this.inputs.map(({ path }) => path), ...otherInputs];
    this.destination = output === undefined ? undefined : new Destination(output, inputPaths, options.inPlace);
    this.mode = { writes: output !== undefined, prints: output === undefined && !json, json, several };
    this.threads = threads;
  }

  /** Performs an action on each input and on each module of an archive, going on past failures. */
  async processEach<Settings>(perform: Perform<Settings>, settings: Settings): Promise<Exit> {
    const { destination, mode, counts } = this;
    warmUpSooner(this.inputs);
    const isCutOff = (): boolean => destination === undefined && !this.takeRow && isStdoutClosed();
    const scheduler = new Scheduler(
      perform,
      { inputs: [], settings, mode },
      {
        take: (input, result) => {
          this.report([input], result, mode.several);
          return !isCutOff();
        },
        advance: (fraction) => this.progress?.show(fraction, counts.ok + counts.failed + counts.skipped),
        stagingFolder: () => destination?.makeStagingFolder(),
      },
      this.threads,
    );
    const tidy = (): void => {
      this.progress?.clear();
      destination?.removeStagingFolder();
    };
    if (mode.several) {
      destination?.isStream(true);
      this.progress = Progress.onTerminal();
      if (destination) {
        beforeSignal(() => {
          this.isInterrupted = true;
          return scheduler.stop().then(tidy);
        });
      }
    }
    await scheduler.run(this.inputs).finally(tidy);
    if (mode.several && !isCutOff()) warn(`${counts.ok} ok, ${counts.failed} failed, ${counts.skipped} skipped`);
    return this.status();
  }

  /** Does one piece of work that `inputs` share, here and now, and reports on each of them. */
  attempt(inputs: readonly Input[], action: () => Result): Exit {
    let result: Result;
    try {
      result = action();
    } catch (error) {
      result = { errors: [failureOf(error)] };
    }
    this.report(inputs, result, false);
    return this.status();
  }

  private report(inputs: readonly Input[], result: Result, isOneOfSeveral: boolean): void {
    const { fields, errors = [] } = this.deliver(result, isOneOfSeveral);
    const error: Diagnostic | undefined = errors[0];
    for (const row of result.rows ?? []) this.takeRow?.({ input: inputs.map(({ path }) => path).join(" + "), ...row });
    // A folder may hold other things than shaders. The name only tells whether a file was meant to be one.
    const isForeign =
      error?.code === NOT_SPIRV && inputs.length === 1 && inputs[0].inFolder && !SHADER_EXTENSION.test(inputs[0].path);
    const skipped = isForeign || error?.code === OTHER_FILE;
    this.counts[skipped ? "skipped" : error ? "failed" : "ok"]++;
    this.sawFaults ||= result.sawFaults === true;
    this.metBug ||= error?.code === INTERNAL;
    if (this.mode.json) {
      const failure = error && { error: errorFields(error), skipped: skipped || undefined };
      for (const { path } of inputs)
        this.print(`${JSON.stringify({ input: path, ok: !error, ...failure, ...fields })}\n`);
      return;
    }
    for (const each of errors) {
      const path = inputs[each.at?.module ?? -1]?.path ?? inputs.map((input) => input.path).join(", ");
      this.progress?.clear();
      warn(`${path}: ${skipped ? "skipped: " : ""}${describe(each)}`);
    }
  }

  /** Prints or writes what an input gave, and returns what is left to say of it. */
  private deliver(result: Result, isOneOfSeveral: boolean): Result {
    const { outputs = [], hasParts = false, printed, fields, errors } = result;
    if (this.mode.prints && printed) this.print(printed);
    if (this.destination === undefined || outputs.length === 0) return result;
    try {
      const paths = this.destination.write(outputs, isOneOfSeveral || hasParts);
      return { fields: this.mode.json ? this.withPaths(fields, paths) : undefined, errors };
    } catch (error) {
      return { errors: [failureOf(error)] };
    }
  }

  private print(data: string | Uint8Array): void {
    this.progress?.clearForOutput();
    print(data);
  }

  private status(): Exit {
    const { ok, failed } = this.counts;
    if (this.metBug) return Exit.Bug;
    return failed > 0 || ok === 0 ? Exit.Refused : this.sawFaults ? Exit.Faults : Exit.Fine;
  }
}
