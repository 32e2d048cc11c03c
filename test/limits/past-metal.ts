// A Metal library past each limit of docs/limits.md. LLVM assembles most of them.
import { MAX_MODULE_BYTES } from "../../src/base/limits.ts";
import { air, buffer, type Shader } from "../air/metal/support.ts";
import { times } from "../lower/kernel.ts";
import { type PastLimit, past, slow } from "./past.ts";

const ON = "spirv a740 guard";
const LIST_AT = 88;

/** A library's header, and a list that claims this many functions. */
function header(bytes: number, functions: number): Uint8Array {
  const library = Buffer.alloc(bytes);
  library.write("MTLB");
  library.writeBigUInt64LE(BigInt(bytes), 16);
  library.writeBigUInt64LE(BigInt(LIST_AT), 24);
  library.writeUInt32LE(functions, LIST_AT);
  return library;
}

const shader = (body: string, name?: string): Shader => ({ name, inputs: [buffer("out", 0)], body });
const bitcode = (refusal: RegExp, body: () => string, more = (): string => ""): PastLimit =>
  past(ON, refusal, () => air(shader(body()), more()));

const OUT = "ptr addrspace(1) %out";
const CALL = `call void @f0(${OUT})`;
const LOAD = `%v = load i32, ${OUT}\n%is = icmp eq i32 %v, 0`;

/** Functions that each call the next `calls` times. */
const chain = (length: number, calls: number): string =>
  times(length, (i) => {
    const body = i + 1 < length ? times(calls, () => `call void @f${i + 1}(${OUT})`) : `store i32 1, ${OUT}`;
    return `define void @f${i}(${OUT}) {\n${body}\nret void\n}`;
  });

const nest = (depth: number, open: (i: number) => string, close: (i: number) => string): string =>
  `${LOAD}\n${times(depth, open)}\n${times(depth, (i) => close(depth - 1 - i))}`;

export const PAST_IN_METAL: Record<string, PastLimit> = {
  "bytes of a library": past(ON, /67108864/, () => header(MAX_MODULE_BYTES + 4, 0)),
  "functions of a library": past(ON, /65536 functions/, () => header(256, 65_537)),
  "records of bitcode": slow(
    bitcode(/4194304 records/, () => `${"unreachable\n".repeat(300_000)}${"fence seq_cst\n".repeat(3_900_000)}`),
  ),
  "fields of bitcode": slow(
    bitcode(
      /8388608 fields/,
      () => "",
      () => `@text = addrspace(2) constant [9000000 x i8] c"${"a".repeat(9e6)}"`,
    ),
  ),
  "inlining of a Metal function": bitcode(
    /1048576 instructions/,
    () => CALL,
    () => chain(60, 2),
  ),
  "inlining of all Metal functions": past(ON, /in all/, () =>
    air(
      Array.from({ length: 100 }, (_, i) => shader(CALL, `k${i}`)),
      chain(17, 2),
    ),
  ),
  "nested Metal calls": bitcode(
    /calls nest more than 128/,
    () => CALL,
    () => chain(1000, 1),
  ),
  "nested Metal loops": bitcode(/loops nest too deeply/, () =>
    nest(
      1000,
      (i) => `br label %head${i}\nhead${i}:`,
      (i) => `br i1 %is, label %head${i}, label %exit${i}\nexit${i}:`,
    ),
  ),
  // One function's deeper blocks follow one another behind flags, so this takes calls.
  "nested Metal ifs": bitcode(
    /nests more than 500/,
    () => CALL,
    () =>
      times(20, (f) => {
        const open = (i: number): string =>
          `%is${i} = icmp ugt i32 %v, ${i}\nbr i1 %is${i}, label %then${i}, label %join${i}\nthen${i}:`;
        const close = (i: number): string =>
          `${i === 39 && f < 19 ? `call void @f${f + 1}(${OUT})` : `store i32 ${i}, ${OUT}`}\nbr label %join${i}\njoin${i}:`;
        return `define void @f${f}(${OUT}) {\n${nest(40, open, close)}\nret void\n}`;
      }),
  ),
  "a Metal variable": bitcode(/16777216 bytes/, () => "%p = alloca [100000000 x i32]"),
  "a Metal constant table": bitcode(
    /bytes of data/,
    () =>
      `${LOAD}\n%at = getelementptr i32, ptr addrspace(2) @table, i32 %v\n%w = load i32, ptr addrspace(2) %at\nstore i32 %w, ${OUT}`,
    () => `@table = addrspace(2) constant [70000 x i32] [${times(70_000, (i) => `i32 ${i}`, ", ")}]`,
  ),
};
