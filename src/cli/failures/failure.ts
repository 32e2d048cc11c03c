/** What `reduce` keeps happening. */
import { ShaderError } from "../../base/errors.ts";

export interface Failure {
  /** The module to reduce. */
  module: Uint8Array;
  /** The first call is with the input. It notes how that fails, and throws if it does not. */
  showsOn(module: Uint8Array): Promise<boolean>;
  /** What the reader of the result should know. */
  notes?(): string[];
  /** Ends what is running, and removes temporary files. */
  close(): void;
}

const FIRST_SECONDS = 600;
const LEAST_SECONDS = 2;

/** Edits make endless loops, so a try may take only so much longer than the input did. */
export class TimeLimit {
  seconds: number;
  private readonly start = performance.now();

  constructor(private readonly given: number | undefined) {
    this.seconds = given ?? FIRST_SECONDS;
  }

  inputIsDone(): void {
    this.seconds = this.given ?? Math.max(LEAST_SECONDS, (10 * (performance.now() - this.start)) / 1000);
  }
}

export function doesNotFail(why: string, hint?: string): ShaderError {
  return new ShaderError({ code: "reduce/does-not-fail", message: `there is nothing to reduce: ${why}`, hint });
}
