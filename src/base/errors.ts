/** Where in a module a diagnostic points. */
export interface Place {
  /** Which of a pipeline's modules, counted from 0. */
  module?: number;
  /** Offset of the instruction from the start of the binary, in words. */
  word?: number;
  /** The instruction, such as `%12 = OpLoad`. */
  instruction?: string;
  file?: string;
  line?: number;
  column?: number;
}

export interface Diagnostic {
  /** A stable name of the form `area/cause`. */
  code: string;
  /** The cause, in the user's terms. */
  message: string;
  at?: Place;
  /** A way out, where there is one. */
  hint?: string;
}

/** An input that we refuse. `message` holds the cause and the place on one line; `diagnostic` holds them as data. */
export class ShaderError extends Error {
  override readonly name = "ShaderError";
  readonly code: string;
  readonly diagnostic: Diagnostic;

  constructor(diagnostic: Diagnostic) {
    super(describe(diagnostic));
    this.code = diagnostic.code;
    this.diagnostic = diagnostic;
  }
}

/** Runs `action`, and adds to its refusal what only the caller knows. */
export function amending<Result>(action: () => Result, amend: (refusal: Diagnostic) => Partial<Diagnostic>): Result {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    throw new ShaderError({ ...error.diagnostic, ...amend(error.diagnostic) });
  }
}

/** A broken invariant of ours, never the input's fault. */
export class InternalError extends Error {
  override readonly name = "InternalError";
}

/** The cause, the place and the hint on one line. */
export function describe({ message, at, hint }: Diagnostic): string {
  const parts: string[] = [];
  if (at?.module !== undefined) parts.push(`input ${at.module + 1}`);
  if (at?.instruction !== undefined) parts.push(at.instruction);
  if (at?.word !== undefined) parts.push(`word ${at.word}`);
  if (at?.line !== undefined) {
    const column = at.column ? `:${at.column}` : "";
    parts.push(at.file ? `${at.file}:${at.line}${column}` : `line ${at.line}${column}`);
  }
  const place = parts.length > 0 ? ` (at ${parts.join(", ")})` : "";
  return oneLine(hint ? `${message}${place}. ${hint}` : `${message}${place}`);
}

/** Names come from the user's file, and must neither break the line nor steer a terminal. */
export function oneLine(text: string): string {
  return text.replace(
    /[\p{Cc}\u2028\u2029]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A value of any type from the user, for a message. `String` would throw for some objects. */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === "function") return "a function";
  if (value === null || typeof value !== "object") return String(value);
  return Array.isArray(value) || ArrayBuffer.isView(value) ? "an array" : "an object";
}
