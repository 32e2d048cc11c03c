import { describe, expect, test } from "vitest";
import { guard } from "../../../src/api/guard.ts";
import { run } from "../../../src/api/run.ts";
import { disassemble } from "../../../src/api/text.ts";
import { floatBits } from "../../../src/semantics/bits.ts";
import { times } from "../../lower/kernel.ts";
import { validationErrors } from "../../support/spirv-val.ts";
import { ENGINES, lacksTools, lifted } from "./checks.ts";
import { liftKernel, moduleOf, runLifted } from "./kernels.ts";

/** `D` and `S` stand for pointers to device and threadgroup memory. `%own` is the thread's word of `%out`. */
function kernel(body: string, before = "") {
  const text = `${before}
    declare void @test.barrier()
    declare i32 @test.sum(i32)
    define void @k(D %in, D %out, i32 %id) {
    start:
      %own = getelementptr i32, D %out, i32 %id
      ${body}
      ret void
    }`;
  return text.replace(/\bD\b/g, "ptr addrspace(1)").replace(/\bS\b/g, "ptr addrspace(3)");
}

function expectOutput(shader: Uint8Array, input: number[], output: number[]) {
  for (const on of ENGINES) expect(runLifted(shader, [input, output.map(() => 0)], on)[1], on).toEqual(output);
}

const list = (length: number, item: (i: number) => number) => Array.from({ length }, (_, i) => item(i));

describe.skipIf(lacksTools)("control flow", () => {
  test("lanes meet again after a short circuit, and after a loop with two exits", () => {
    const shader = lifted(
      kernel(`%low = icmp ult i32 %id, 2
        br i1 %low, label %either, label %second
      second:
        %high = icmp ugt i32 %id, 4
        br i1 %high, label %either, label %join
      either:
        %some = call i32 @test.sum(i32 1)
        br label %join
      join:
        %count = phi i32 [%some, %either], [0, %second]
        br label %loop
      loop:
        %i = phi i32 [0, %join], [%next, %latch]
        %found = icmp eq i32 %i, %id
        br i1 %found, label %end, label %latch
      latch:
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, 4
        br i1 %more, label %loop, label %missed
      missed:
        br label %end
      end:
        %all = call i32 @test.sum(i32 100)
        %total = add i32 %all, %count
        store i32 %total, D %own`),
      8,
    );
    expectOutput(shader, [0], [805, 805, 800, 800, 800, 805, 805, 805]);
  });

  test("a block of an irreducible loop is written once, and lanes from both entries meet in it", () => {
    const shader = lifted(
      kernel(`%odd = trunc i32 %id to i1
        br i1 %odd, label %a, label %b
      a:
        %i = phi i32 [0, %start], [%next, %b]
        br label %b
      b:
        %j = phi i32 [0, %start], [%i, %a]
        %lanes = call i32 @test.sum(i32 1)
        %next = add i32 %j, %lanes
        %more = icmp ult i32 %next, 20
        br i1 %more, label %a, label %end
      end:
        store i32 %next, D %own`),
      8,
    );
    expect(disassemble(shader).match(/OpGroupNonUniformIAdd/g)).toHaveLength(1);
    expectOutput(
      shader,
      [0],
      list(8, () => 24),
    );
  });

  test("a trap ends the thread, and a call that never returns is valid", () => {
    const shader = lifted(
      kernel(
        `switch i32 %id, label %end [i32 1, label %trap i32 7, label %stuck]
      trap:
        call void @llvm.trap()
        br label %end
      stuck:
        %never = call i32 @spin(D %own)
        store i32 %never, D %own
        unreachable
      end:
        store i32 5, D %own`,
        "define i32 @spin(D %p) {\nbr label %l\nl:\nstore i32 1, D %p\nbr label %l\n}",
      ),
      3,
    );
    expectOutput(shader, [0], [5, 0, 5]);
  });

  test("a chain of 1,100 early exits does not nest", () => {
    const exit = (i: number) =>
      `%c${i} = icmp eq i32 %key, ${i}\nbr i1 %c${i}, label %end, label %b${i + 1}\nb${i + 1}:`;
    const shader = lifted(
      kernel(`%key = mul i32 %id, 500\nbr label %b0\nb0:\n${times(1100, exit)}\nbr label %end
      end:
        %which = phi i32 ${times(1101, (i) => `[${i + 1}, %b${i}]`, ", ")}
        store i32 %which, D %own`),
      4,
    );
    expectOutput(shader, [0], [1, 501, 1001, 1101]);
  });
});

describe.skipIf(lacksTools)("memory", () => {
  const bytes = list(32, (i) => list(4, (k) => (4 * i + k) << (8 * k)).reduce((a, b) => a | b));

  test("threads store neighbouring bytes of a buffer", () => {
    const shader = lifted(
      kernel("%p = getelementptr i8, D %out, i32 %id\n%v = trunc i32 %id to i8\nstore i8 %v, D %p"),
      128,
    );
    expectOutput(shader, [0], bytes);
  });

  test.each([
    ["alone", ""],
    ["beside an atomic", "atomicrmw add S getelementptr (i8, S @shared, i32 128), i32 1 monotonic"],
  ])("threads store neighbouring bytes of threadgroup memory, %s", (_, more) => {
    const shader = lifted(
      kernel(
        `%p = getelementptr i8, S @shared, i32 %id
        %v = trunc i32 %id to i8
        store i8 %v, S %p
        ${more}
        call void @test.barrier()
        %i = and i32 %id, 31
        %q = getelementptr i32, S @shared, i32 %i
        %word = load i32, S %q
        store i32 %word, D %own`,
        "@shared = addrspace(3) global [132 x i8] undef, align 4",
      ),
      128,
    );
    expectOutput(
      shader,
      [0],
      list(128, (i) => bytes[i & 31]),
    );
  });

  test("atomics of many threads all count", () => {
    const shader = lifted(
      kernel(`%half = getelementptr i8, D %out, i32 2
        %float = getelementptr i32, D %out, i32 1
        atomicrmw add D %half, i16 3 monotonic
        atomicrmw sub D %out, i8 1 acq_rel
        atomicrmw fadd D %float, float 0.5 monotonic
        fence seq_cst`),
      100,
    );
    expectOutput(shader, [0], [(300 << 16) | 156, floatBits(50)]);
  });

  const walk = kernel(`%first = load D, D %in
      br label %loop
    loop:
      %node = phi D [%first, %start], [%next, %loop]
      %field = getelementptr {D, i16, i16}, D %node, i32 0, i32 2
      %value = load i16, D %field
      atomicrmw add D %out, i16 %value monotonic
      %odd = trunc i16 %value to i1
      %target = select i1 %odd, D %node, D %out
      %mark = getelementptr i8, D %target, i32 9
      store i8 7, D %mark
      %next = load D, D %node
      %more = icmp ne D %next, null
      br i1 %more, label %loop, label %end
    end:`);
  const nodes = {
    buffers: { nodes: { u32: [0, 0, 5 << 16, 0, 0, 0, 8 << 16, 0] } },
    addresses: [
      { in: "b0", offset: 0, of: "nodes" },
      { in: "nodes", offset: 0, of: "nodes", plus: 16 },
    ],
  };

  test.each(ENGINES)("pointers loaded from a buffer are device addresses, on %s", (on) => {
    const bound = { b0: { set: 0, binding: 0, u32: [0, 0] }, b1: { set: 0, binding: 1, u32: [0, 0, 0] } };
    for (const guarded of [false, true]) {
      const job = { ...nodes, shader: lifted(walk), groups: [1, 1, 1], buffers: { ...bound, ...nodes.buffers } };
      const { buffers, faults } = run(job, { on, guard: guarded });
      expect(faults).toEqual([]);
      expect(buffers.b1.u32).toEqual([13, 0, 0x700]);
      expect([buffers.nodes.u32[2], buffers.nodes.u32[6]]).toEqual([0x50700, 0x80000]);
    }
    expect(validationErrors(guard(lifted(walk)).code)).toBe("");
  });

  test("fixed offsets stay fixed through casts, calls and the stack", () => {
    const text = disassemble(
      lifted(
        kernel(
          `%cell = alloca D
          %inner = getelementptr {i32, [4 x <4 x float>]}, D %in, i64 0, i32 1, i64 2
          store D %inner, ptr %cell
          %value = call i32 @third(ptr %cell)
          store i32 %value, D %own`,
          `define i32 @third(ptr %cell) {
            %p = load D, ptr %cell\n%q = getelementptr i32, D %p, i64 3\n%v = load i32, D %q\nret i32 %v\n}`,
        ),
      ),
    );
    expect(text).toMatch(/OpAccessChain \S+ %b0 %uint_0 %uint_15\n/);
    expect(text).toContain("OpDecorate %b0 NonWritable");
    expect(text).not.toContain("OpDecorate %b1 NonWritable");
  });
});

describe.skipIf(lacksTools)("fast-math flags", () => {
  const product = (multiply: string, add: string) =>
    lifted(
      kernel(`%a = load float, D %in
        %p = fmul ${multiply} float %a, %a
        %s = fadd ${add} float %p, -1.0
        %z = fmul ${add} float %s, 0.0
        %t = fadd ${add} float %s, %z
        store float %t, D %out`),
    );

  test("fast code needs no decoration, and strict code no extension", () => {
    expect(disassemble(product("fast", "fast"))).not.toMatch(/NoContraction|Preserve|FastMath/);
    expect(disassemble(product("nnan ninf nsz", "fast")).match(/NoContraction|Preserve|FastMath/g)).toEqual([
      "NoContraction",
    ]);
    const strict = disassemble(product("", ""));
    expect(strict.match(/NoContraction/g)).toHaveLength(4);
    expect(strict).toContain("SignedZeroInfNanPreserve 32");
  });

  test("in mixed code each instruction has its own", () => {
    const masks = disassemble(product("fast", "nsz")).match(/(?<=FPFastMathMode ).*/g);
    expect(masks).toEqual([
      "NotNaN|NotInf|NSZ|AllowRecip|AllowContract|AllowReassoc|AllowTransform",
      "NSZ",
      "NSZ",
      "NSZ",
    ]);
  });

  test.each([[""], ["fast"]])("a strict sum after a %s product keeps its rounding and its NaN", (flags) => {
    const shader = product(flags, "");
    const a = 1 + 2 ** -12;
    expectOutput(shader, [floatBits(a)], [floatBits(Math.fround(a * a) - 1)]);
    for (const on of ENGINES) {
      expect(runLifted(shader, [[floatBits(Infinity)], [0]], on)[1][0] & 0x7fffffff).toBeGreaterThan(0x7f800000);
    }
  });
});

describe.skipIf(lacksTools)("refusals", () => {
  const doubling = times(
    40,
    (i) => `define void @f${i}() {\ncall void @f${i + 1}()\ncall void @f${i + 1}()\nret void\n}`,
  );
  const loops = `br label %h0\n${times(300, (i) => `h${i}:\nbr label %h${i + 1}`)}\nh300:\nbr label %e299
    ${times(300, (i) => `e${i}:\nbr i1 undef, label %h${i}, label %${i ? `e${i - 1}` : "end"}`)}\nend:`;

  test.each([
    ["call void @f()", "define void @f() {\ncall void @f()\nret void\n}", "f calls itself"],
    ["%f = load ptr, D %in\ncall void %f()", "", "calls through a pointer are not supported (at call in k)"],
    ["store D %in, D %out", "", "is stored in device memory (at store in k)"],
    ["%n = ptrtoint D %in to i64\n%m = add i64 %n, 4\nstore i64 %m, D %out", "", "is stored in device memory"],
    ["%p = alloca i32, i32 %id", "", "the size of an alloca must be fixed"],
    ["%p = alloca [100000000 x i32]", "", "a variable has over 16777216 bytes"],
    ["%v = load [100000 x i32], D %in", "", "more than 16384 scalars"],
    ["%v = load bfloat, D %in", "", "values of type bfloat are not supported"],
    ["%v = load i32, ptr @g", "@g = external global i32", "g is declared, but not defined"],
    ["%v = call i64 @llvm.readcyclecounter()", "", "llvm.readcyclecounter is not supported"],
    ["call void @f0()", `${doubling}\ndefine void @f40() {\nret void\n}`, "with its calls inlined"],
    [loops, "", "its loops nest too deeply"],
  ])("%#", (body, before, message) => {
    expect(() => liftKernel(moduleOf(kernel(body, before)), { name: "k", threads: 1 })).toThrow(message);
  });

  const located = (instruction: string) =>
    kernel(
      `${instruction}, !dbg !4`,
      `!llvm.module.flags = !{!0}\n!llvm.dbg.cu = !{!1}\n!0 = !{i32 2, !"Debug Info Version", i32 3}
      !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
      !2 = !DIFile(filename: "größe.metal", directory: "")
      !3 = distinct !DISubprogram(name: "k", file: !2, unit: !1, spFlags: DISPFlagDefinition)
      !4 = !DILocation(line: 12, column: 7, scope: !3)`,
    ).replace("%id) {", "%id) !dbg !3 {");

  test("code of the standard library has the line of the user's call", () => {
    const inlined = `!5 = !DIFile(filename: "/sdk/include/metal/metal_math", directory: "")
      !6 = distinct !DISubprogram(name: "f", file: !5, unit: !1, spFlags: DISPFlagDefinition)
      !7 = distinct !DILocation(line: 300, column: 1, scope: !6, inlinedAt: !4)
      !8 = !DILocation(line: 200, column: 1, scope: !6, inlinedAt: !7)`;
    const text = `${located("store i32 1, D %out").replace("!dbg !4", "!dbg !8")}\n${inlined}`;
    expect(disassemble(lifted(text))).toMatch(/OpString "größe.metal".*OpLine %\d+ 12 7/s);
  });

  test("source lines reach OpLine and messages", () => {
    expect(disassemble(lifted(located("store i32 1, D %out")))).toMatch(/OpString "größe.metal".*OpLine %\d+ 12 7/s);
    expect(() => lifted(located("store D %in, D %out"))).toThrow("(at store in k, größe.metal:12:7)");
  });
});
