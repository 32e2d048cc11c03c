/** What the page asks of its worker, and what comes back. A request holds all it needs, so a worker can be replaced. */
import type { Diagnostic, EngineName, EntryPointReflection, OptimizeOptions, Target } from "../src/index.ts";
import type { ArchiveEntry } from "../src/spirv/archive/entry.ts";

export interface Catalog {
  targets: readonly Target[];
  engines: readonly EngineName[];
}

/** Where the bytes of a shader or a job are. */
export type Content =
  | { kind: "file"; blob: Blob }
  | { kind: "text"; text: string }
  | { kind: "archived"; entry: ArchiveEntry }
  | { kind: "refused"; refusal: Diagnostic }
  | { kind: "function"; blob: Blob; library: string; name: string };

/** By path. */
export type Files = Map<string, Blob>;

export interface Item {
  /** A part of an archive or a library has its name after that file's path. */
  path: string;
  role: "shader" | "job";
  content: Content;
  /** Of a job: the paths of its shaders. */
  shaders?: string[];
}

export interface Listing {
  items: Item[];
  /** Paths of the files that are neither shaders nor jobs. */
  others: string[];
}

/** For each line of a pane, from 1: the lines of the SPIR-V and source panes that it stands for, or 0. */
export interface Links {
  spirv: Int32Array;
  source: Int32Array;
}

export interface Problem extends Diagnostic {
  /** Where it is in the SPIR-V and source panes, or 0. */
  spirv: number;
  source: number;
}

/** A module that could be read, and where its parts are shown. */
export interface Subject {
  binary: Uint8Array;
  /** The Metal function that it was made from. */
  metal?: { bytes: Uint8Array; name: string };
  /** By an instruction's word offset: its line in the SPIR-V pane. */
  spirvLines: Int32Array;
  /** By file and line number: the line in the source pane. */
  sourceLines: Map<string, Map<number, number>>;
}

/** All of a module's source files, one after another. */
export interface SourceView {
  text: string;
  files: string[];
  /** For each line, from 1: its number in its own file, or 0 for a heading. */
  numbers: Int32Array;
  links: Links;
}

export interface ModuleView {
  subject: Subject;
  links: Links;
  source: SourceView;
  entryPoints: EntryPointReflection[];
}

export interface Inspection {
  /** Absent if the input was text from the editor, or gave nothing to show. */
  text?: string;
  module?: ModuleView;
  problems: Problem[];
}

export interface Settings {
  target: Target;
  optimize: OptimizeOptions["goal"];
  guard: boolean;
  /** More options of `compile`, as JSON. */
  options: string;
}

export interface Pressure {
  /** For each instruction, its line in the output. */
  lines: Int32Array;
  /** For each register file, vector first: how many are live at each instruction. */
  files: { name: string; live: Int32Array }[];
}

export interface Output {
  target: Target;
  language: "machine" | "metal" | "spirv";
  text: string;
  links: Links;
  code: Uint8Array;
  statistics: Record<string, number>;
  pressure?: Pressure;
}

export interface Compilation {
  output?: Output;
  problem?: Problem;
  milliseconds: number;
}

export interface JobFault {
  /** The path of its shader. */
  shader: string | undefined;
  /** 0 if the instruction is not in the module that is shown. */
  word: number;
  file: string | undefined;
  line: number | undefined;
  summary: string;
  report: string;
}

export interface JobOutcome {
  problem?: Diagnostic;
  /** The job's own picture comes first. */
  pictures: { name: string; width: number; height: number; png: Blob }[];
  /** The first words of each, and how many it has. */
  buffers: { name: string; words: Uint32Array; length: number }[];
  faults: JobFault[];
  milliseconds: number;
}

export interface JobRequest {
  path: string;
  text: string;
  /** All that the job may name, by path. */
  contents: Map<string, Content>;
  engine: EngineName;
  guard: boolean;
}

export interface Calls {
  catalog(request: undefined): Catalog;
  list(request: Files): Listing;
  inspect(request: { content: Content; sources: Files }): Inspection;
  compile(request: {
    subject: Subject;
    entry: { name: string; stage: string } | undefined;
    settings: Settings;
  }): Compilation;
  run(request: JobRequest): JobOutcome;
}

export type Call = keyof Calls;
export type Request<C extends Call> = Parameters<Calls[C]>[0];
export type Answer<C extends Call> = ReturnType<Calls[C]>;
export type Reply = { answer: unknown } | { failure: string };
