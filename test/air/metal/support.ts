// Writes AIR as LLVM text, with the metadata that Apple's compiler would give it, and runs it.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compile, type EngineName, ENGINES as EVERY_ENGINE, type Job, run } from "../../../src/index.ts";
import { floatBits, halfBits, toFloat, toHalf } from "../../../src/semantics/bits.ts";
import { takesAll } from "../../support/corpus.ts";
import { findTool, required, sharedFolder, tools } from "../../support/oracles.ts";
import { validationErrors } from "../../support/spirv-val.ts";

const llvmAs = findTool("llvm-as-22");
export const lacksTools = !llvmAs || !tools.spirvVal;
/** The newest AMD chip stands for those between it and gfx600. */
export const ENGINES: EngineName[] = EVERY_ENGINE.filter((on) => takesAll || (on !== "gfx900" && on !== "gfx1030"));

export const samplesFolder = (): string => join(required(sharedFolder, "the samples"), "air");

export function samplePaths(): string[] {
  if (!sharedFolder) return [];
  const paths = readdirSync(samplesFolder(), { recursive: true, encoding: "utf8" });
  return paths.filter((path) => /\.(metallib|air)$/.test(path)).sort();
}

export function sample(path: string): Uint8Array {
  return new Uint8Array(readFileSync(join(samplesFolder(), path)));
}

/** A parameter or a result's member as LLVM writes it, and its metadata with the `!` of each string left out. */
export type Declared = [llvm: string, metadata: string];

export interface Shader {
  stage?: "kernel" | "vertex" | "fragment";
  name?: string;
  inputs: Declared[];
  outputs?: Declared[];
  /** Without the `ret`. The outputs are the values that they name. */
  body: string;
  /** More metadata operands for the entry. */
  attributes?: string;
}

export const buffer = (name: string, index: number, space = 1): Declared => [
  `ptr addrspace(${space}) %${name}`,
  `"air.buffer", "air.location_index", i32 ${index}, i32 1, "air.read_write", "air.arg_name", "${name}"`,
];
export const builtIn = (llvm: string, kind: string): Declared => [llvm, `"air.${kind}"`];
export const THREAD = builtIn("i32 %id", "thread_position_in_grid");

export const texture = (name: string, index: number, type: string, access = "sample"): Declared => [
  `ptr addrspace(1) %${name}`,
  `"air.texture", "air.location_index", i32 ${index}, i32 1, "air.${access}", "air.arg_type_name", "${type}"`,
];
export const SAMPLER: Declared = ["ptr addrspace(2) %s", `"air.sampler", "air.location_index", i32 0, i32 1`];

const TYPE = /^(<\d+ x \w+>|\[\d+ x \w+\]|ptr addrspace\(\d\)|\w+)/;
const typeOf = (operand: string) => TYPE.exec(operand.trim())?.[0];
const node = (operands: string) => `!{${operands.replace(/!?("[^"]*")/g, "!$1")}}`;

function declarations(text: string): string[] {
  const calls = [...text.matchAll(/call (?:fast )?(.+?) (@(?:air\.|_+metal)[\w.]+)\((.*)\)$/gm)];
  const byName = calls.map(([, result, name, operands]): [string, string] => {
    const types =
      operands === ""
        ? []
        : operands
            .replace(/<(?!\d+ x )[^<>]*>/g, "")
            .split(",")
            .map(typeOf);
    return [name, `declare ${result} ${name}(${types.join(", ")})`];
  });
  return [...new Map(byName).values()];
}

/** @param more Globals, functions, and metadata numbered from 100. */
export function air(shaders: Shader | Shader[], more = ""): Uint8Array {
  const all = [shaders].flat();
  const definitions = all.map(({ stage = "kernel", name = "main0", inputs, outputs = [], body, attributes }, index) => {
    const type = outputs.length === 0 ? "void" : `<{ ${outputs.map(([llvm]) => typeOf(llvm)).join(", ")} }>`;
    const inserts = outputs.map(
      ([llvm], n) => `%r.${n} = insertvalue ${type} ${n ? `%r.${n - 1}` : "undef"}, ${llvm}, ${n}`,
    );
    const results = outputs.map(([, metadata]) => node(metadata)).join(", ");
    const parameters = inputs.map(([, metadata], n) => node(`i32 ${n}, ${metadata}`)).join(", ");
    return `define ${type} @${name}(${inputs.map(([llvm]) => llvm).join(", ")}) {
      ${body}
      ${inserts.join("\n")}
      ret ${type} ${outputs.length === 0 ? "" : `%r.${outputs.length - 1}`}
    }
    !air.${stage} = !{!${index}}
    !${index} = !{ptr @${name}, !{${results}}, !{${parameters}}${attributes ? `, ${attributes}` : ""}}`;
  });
  const text = [...definitions, more].join("\n");
  const input = ['target triple = "air64-apple-macosx14.0.0"', text, ...declarations(text)].join("\n");
  return new Uint8Array(execFileSync(required(llvmAs, "llvm-as-22"), [], { input, maxBuffer: 2 ** 27 }));
}

/** Throws unless every function becomes SPIR-V that spirv-val accepts, and compiles for the other targets. */
export function checked(library: Uint8Array): Uint8Array {
  for (const target of ["spirv", "gfx600", "a740", "msl"] as const) {
    const { stages, errors } = compile(library, { target });
    if (errors.length > 0) throw errors[0].error;
    const problems = target === "spirv" ? stages.map(({ code }) => validationErrors(code as Uint8Array)).join("") : "";
    if (problems) throw new Error(problems);
  }
  return library;
}

/** Runs a kernel on every engine, which must agree, and returns the words of the buffer `out`. */
export function outputOf(shader: Uint8Array, words: number, job: Job = {}): number[] {
  const buffers = { out: { set: 0, binding: 0, size: 4 * words }, ...job.buffers };
  const [first, ...others] = ENGINES.map((on) => run({ ...job, shader, buffers }, { on }).buffers.out.u32);
  for (const other of others)
    if (`${other}` !== `${first}`) throw new Error(`the engines differ: ${first} and ${other}`);
  return first;
}

export type Scalar = number | bigint;
const SLOT = 32;

function shapeOf(type: string) {
  const [, lanes = "1", scalar] = /^(?:<(\d) x )?(\w+)/.exec(type) ?? [];
  const bits = scalar === "float" ? 32 : scalar === "half" ? 16 : Number(scalar.slice(1));
  return { lanes: Number(lanes), scalar, bytes: Math.ceil(bits / 8) };
}

function encode(scalar: string, value: Scalar): bigint {
  return BigInt(scalar === "float" ? floatBits(Number(value)) : scalar === "half" ? halfBits(Number(value)) : value);
}

function decode(scalar: string, bits: bigint): Scalar {
  return scalar === "float" ? toFloat(Number(bits)) : scalar === "half" ? toHalf(Number(bits)) : bits;
}

export interface Applied {
  /** Such as `float @air.sin.f32(float)`. A `ptr` operand gets the second result, whose type is `second`. */
  signature: string;
  /** For each thread, the scalars of all operands. */
  rows: Scalar[][];
  second?: string;
  workgroupSize?: number;
  on?: EngineName;
}

/** Calls an intrinsic once in each thread. Returns each thread's scalars: floats as numbers, integers as unsigned. */
export function apply({ signature, rows, second, workgroupSize = 1, on = "cpu" }: Applied): Scalar[][] {
  const [, flags, result, name, list] = /^(fast )?(.+) (@\S+)\((.*)\)$/.exec(signature) ?? [];
  const operands = list === "" ? [] : list.split(", ");
  const loaded = operands.filter((type) => type !== "ptr");
  const results = second ? [result, second] : [result];
  const stride = SLOT * Math.max(loaded.length, 2);
  const place = (base: string, slot: number) =>
    `%${base}.${slot} = getelementptr [${stride} x i8], ptr addrspace(1) %${base}, i32 %id, i32 ${slot * SLOT}`;
  const wide = (type: string) => type.replace(/\bi1\b/, "i8");
  const convert = (type: string, cast: string) => (type === wide(type) ? "bitcast" : cast);
  const body = [
    ...loaded.flatMap((type, n) => [
      place("in", n),
      `%w${n} = load ${wide(type)}, ptr addrspace(1) %in.${n}`,
      `%a${n} = ${convert(type, "trunc")} ${wide(type)} %w${n} to ${type}`,
    ]),
    `%p = alloca ${second ?? "i32"}`,
    `%v0 = call ${flags ?? ""}${result} ${name}(${operands.map((type, n) => (type === "ptr" ? "ptr %p" : `${type} %a${n}`)).join(", ")})`,
    second ? `%v1 = load ${second}, ptr %p` : "",
    ...results.flatMap((type, n) => [
      place("out", n),
      `%x${n} = ${convert(type, "zext")} ${type} %v${n} to ${wide(type)}`,
      `store ${wide(type)} %x${n}, ptr addrspace(1) %out.${n}`,
    ]),
  ].join("\n");
  const shader = checked(air({ inputs: [buffer("out", 0), buffer("in", 1), THREAD], body }));
  const slots = (types: string[]) =>
    types.flatMap((type, n) => {
      const { lanes, scalar, bytes } = shapeOf(type);
      return Array.from({ length: lanes }, (_, lane) => ({ scalar, bytes, at: n * SLOT + lane * bytes }));
    });
  const u8 = new Uint8Array(rows.length * stride);
  rows.forEach((row, thread) => {
    slots(loaded).forEach(({ scalar, bytes, at }, n) => {
      for (let i = 0; i < bytes; i++)
        u8[thread * stride + at + i] = Number((encode(scalar, row[n]) >> BigInt(8 * i)) & 255n);
    });
  });
  const buffers = { out: { set: 0, binding: 0, size: u8.length }, in: { set: 0, binding: 1, u8 } };
  const job = { shader, groups: [rows.length / workgroupSize], workgroupSize: [workgroupSize], buffers };
  const out = new Uint8Array(Uint32Array.from(run(job, { on }).buffers.out.u32).buffer);
  return rows.map((_, thread) =>
    slots(results).map(({ scalar, bytes, at }) => {
      const own = out.subarray(thread * stride + at, thread * stride + at + bytes);
      return decode(
        scalar,
        own.reduceRight((bits, byte) => (bits << 8n) | BigInt(byte), 0n),
      );
    }),
  );
}
