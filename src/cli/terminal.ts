/** The standard streams, written synchronously so that memory stays flat over a large folder. */
import { fstatSync, writeSync } from "node:fs";
import { oneLine } from "../base/errors.ts";

export enum Exit {
  Fine = 0,
  Refused = 1,
  Usage = 2,
  Faults = 3,
  Bug = 70,
}

/** Wrong usage. Each command is bundled with its own copy of the class, so it is told by its name. */
export class UsageError extends Error {
  override readonly name = "UsageError";

  constructor(
    message: string,
    readonly mistyped?: Mistyped,
  ) {
    super(message);
  }
}

/** A name that is none of its choices. The nearest is suggested. */
export interface Mistyped {
  given: string;
  choices: readonly string[];
}

export function choiceOf<Choice extends string>(flag: string, given: string, choices: readonly Choice[]): Choice {
  if (choices.includes(given as Choice)) return given as Choice;
  throw new UsageError(`${flag} takes ${choices.join(", ")}, not ${JSON.stringify(given)}`, { given, choices });
}

export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;
}

/** Another process may have left a shared descriptor non-blocking. Repeats a read or a write until it goes through. */
export function blocking(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (systemCode(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

export const STDOUT = 1;
export const STDERR = 2;
const closed = new Set<number>();

/** Each bundle has its own copy of this file, so they meet in a global. */
const shared = globalThis as { shaderwrightCapture?: string[] };

/** Whether the standard streams carry a worker's protocol, and so are not the command's to use. */
export function isCaptured(): boolean {
  return shared.shaderwrightCapture !== undefined;
}

/** Gives what the action printed to either stream. */
export async function capturing<Result>(action: () => Promise<Result>): Promise<[Result, string]> {
  const texts: string[] = [];
  shared.shaderwrightCapture = texts;
  try {
    return [await action(), texts.join("")];
  } finally {
    shared.shaderwrightCapture = undefined;
  }
}

function write(descriptor: number, data: string | Uint8Array): void {
  if (shared.shaderwrightCapture) {
    if (typeof data !== "string") throw new UsageError("a worker's response holds only text: name a file with -o");
    shared.shaderwrightCapture.push(data);
    return;
  }
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  try {
    for (let at = 0; at < bytes.length && !closed.has(descriptor); ) {
      at += blocking(() => writeSync(descriptor, bytes, at));
    }
  } catch (error) {
    closed.add(descriptor);
    if (descriptor === STDOUT && systemCode(error) !== "EPIPE") throw error;
  }
}

/** Once the reader has gone, as `head` does, the rest is dropped. */
export function print(data: string | Uint8Array): void {
  write(STDOUT, data);
}

/** Node's streams take a while to load, so they are asked only about a device. */
export function isTerminal(descriptor: typeof STDOUT | typeof STDERR): boolean {
  return (
    !isCaptured() &&
    fstatSync(descriptor).isCharacterDevice() &&
    process[descriptor === STDOUT ? "stdout" : "stderr"].isTTY === true
  );
}

/** One binary may go down a pipe. */
export function checkBinaryOutput(command: string, { prints, several }: { prints: boolean; several: boolean }): void {
  if (prints && (several || isTerminal(STDOUT))) throw new UsageError(`${command} writes binaries: say where with -o`);
}

export function isStdoutClosed(): boolean {
  return closed.has(STDOUT);
}

export function printError(text: string): void {
  write(STDERR, text);
}

export function warn(message: string): void {
  printError(`${oneLine(message)}\n`);
}

export function describeBug(error: unknown): string {
  return `internal error, which is a bug in shaderwright: ${error instanceof Error ? error.message : error}`;
}
