import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { readBitcode } from "../../../src/air/bitcode/read.ts";
import { floatBits } from "../../../src/semantics/bits.ts";
import { required, sharedFolder, tools } from "../../support/oracles.ts";
import { Random } from "../../support/random.ts";
import { hasVulkan, runOnVulkan } from "../../support/vulkan.ts";
import { sampleModules } from "../bitcode/samples.ts";
import { expectSameAsLlvm, lacksTools } from "./checks.ts";
import { disassembleLlvm, jobOf, type Launch, liftKernel, moduleOf, runInLlvm } from "./kernels.ts";
import { edgyWords, graphKernel, integerKernel, type Kernel, memoryKernel } from "./random-kernels.ts";

function expectKernels(kernels: Kernel[]) {
  expectSameAsLlvm(kernels.map(({ text }) => text).join(""), kernels);
}

describe.skipIf(lacksTools)("results are those of LLVM's own execution", () => {
  test("integer operations of every kind of width", () => {
    const random = new Random(1);
    const scalars = [1, 7, 8, 16, 24, 32, 33, 64, 65].map((bits) => [bits, 0]);
    const vectors = [
      [1, 4],
      [5, 2],
      [8, 5],
      [16, 3],
      [32, 4],
      [32, 1],
    ];
    expectKernels(
      [...scalars, ...vectors].map(([bits, lanes]) => integerKernel(`i${bits}x${lanes}`, random, bits, lanes)),
    );
  });

  test("random accesses to every kind of memory", () => {
    const random = new Random(2);
    expectKernels(Array.from({ length: 10 }, (_, i) => memoryKernel(`k${i}`, random)));
  });

  test("a random graph takes the same path", () => {
    const random = new Random(3);
    const kernel = (_: unknown, i: number) =>
      graphKernel(`k${i}`, random, i === 0 ? 120 : 2 + random.below(25), random.pick([0, 10, 40]));
    expectKernels(Array.from({ length: 20 }, kernel));
  });

  test.skipIf(!hasVulkan)("on a Vulkan driver too, which shares no code with our engines", () => {
    const random = new Random(9);
    const kernels = [
      integerKernel("odd", random, 7, 0),
      memoryKernel("memory", random),
      graphKernel("graph", random, 15, 30),
    ];
    const text = kernels.map((kernel) => kernel.text).join("");
    const module = moduleOf(text);
    const results = runOnVulkan(kernels.map((kernel) => jobOf(liftKernel(module, kernel), kernel.buffers)));
    expect(results.map(({ buffers }) => [buffers.b0.u32, buffers.b1.u32])).toEqual(runInLlvm(text, module, kernels));
  });

  test.skipIf(!tools.clang).each(["-O0", "-O2"])("C++ that clang compiles with %s", (level) => {
    const source = new URL("programs.cpp", import.meta.url).pathname;
    const flags = [
      "--target=x86_64-linux",
      "-fno-exceptions",
      "-fno-math-errno",
      "-ffp-contract=off",
      "-fno-strict-aliasing",
      "-fno-pic",
      "-g",
    ];
    const bitcode = execFileSync(required(tools.clang, "clang-22"), [
      level,
      ...flags,
      "-c",
      "-emit-llvm",
      "-o",
      "-",
      source,
    ]);
    const random = new Random(4);
    const names = ["sort", "duff", "exits", "calls", "tables", "arithmetic", "pointer_bytes"];
    const launches = names.map((name) => ({
      name,
      threads: 8,
      buffers: [edgyWords(random, 128), edgyWords(random, 128)],
    }));
    expectSameAsLlvm(disassembleLlvm(bitcode), launches, readBitcode(bitcode));
  });

  test.skipIf(!sharedFolder)("the samples' integer kernels", () => {
    const random = new Random(5);
    const words = (length: number) => edgyWords(random, length);
    const launches: Launch[] = [
      { name: "calc_twiddle", threads: 16, buffers: [words(1), words(16)] },
      { name: "calc_twiddle_u256", threads: 4, buffers: [words(8), words(32)] },
      { name: "radix2_dit_butterfly", threads: 8, buffers: [words(32), words(2), [16]], fixed: { 4: 1, 5: 8 } },
      { name: "radix2_dit_butterfly_u256", threads: 4, buffers: [words(128), words(16), [8]], fixed: { 4: 1, 5: 4 } },
      { name: "copy_bytes", threads: 1, buffers: [words(8), words(8), [3, 5, 22]] },
    ];
    const highProduct = `define i64 @air.mul_hi.u.i64(i64 %a, i64 %b) {
      %x = zext i64 %a to i128\n%y = zext i64 %b to i128\n%p = mul i128 %x, %y
      %h = lshr i128 %p, 64\n%r = trunc i128 %h to i64\nret i64 %r\n}`;
    let count = 0;
    for (const { name, bitcode } of sampleModules()) {
      const launch = launches.find((candidate) => name.endsWith(` ${candidate.name}`));
      if (!launch) continue;
      const text = disassembleLlvm(bitcode).replace(/^declare i64 @air\.mul_hi.*/m, highProduct);
      expectSameAsLlvm(text, [launch], readBitcode(bitcode));
      count++;
    }
    expect(count).toBe(6);
  });

  test.each(["float", "half"])("operations on %s", (type) => {
    const random = new Random(6);
    const call = (name: string, ...args: string[]) =>
      `call T @llvm.${name}(${args.map((arg) => `T ${arg}`).join(", ")})`;
    const numbers = [
      ...["fadd", "fsub", "fmul", "fdiv", "frem"].map((op) => `${op} T %a, %b`),
      ...["sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round"].map((name) => call(name, "%a")),
      ...["copysign", "minimum", "maximum", "minimumnum"].map((name) => call(name, "%a", "%b")),
      call("maxnum", "%a", "1.5"),
      call("fma", "%a", "%b", "%a"),
      "fneg T %a",
      "call T @llvm.ldexp(T %b, i32 %id)",
      "sitofp i32 %word to T",
      "uitofp i7 %small to T",
      "sitofp i7 %small to T",
    ];
    const predicates = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split(" ");
    const results = [
      ...numbers.map((text) => [text, type === "half" ? "fpext T %r to float" : "freeze T %r", "float"]),
      ...predicates.map((predicate) => [`fcmp ${predicate} T %a, %b`, "zext i1 %r to i32", "i32"]),
      ...[3, 60, 96, 264, 516].map((mask) => [
        `call i1 @llvm.is.fpclass(T %a, i32 ${mask})`,
        "zext i1 %r to i32",
        "i32",
      ]),
      ["call i9 @llvm.fptosi.sat(T %a)", "zext i9 %r to i32", "i32"],
      ["call i64 @llvm.fptoui.sat(T %a)", "trunc i64 %r to i32", "i32"],
    ];
    const stores = results.map(([value, widened, stored], i) =>
      `%r = ${value}\n%w = ${widened}\n%p = getelementptr [${results.length} x i32], ptr addrspace(1) %out, i32 %id, i32 ${i}
       store ${stored} %w, ptr addrspace(1) %p`.replace(/%[rwp]\b/g, `$&${i}`),
    );
    const narrowed = type === "half" ? "fptrunc <2 x float> %pair to <2 x half>" : "freeze <2 x float> %pair";
    const text = `define void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id) {
      %row = getelementptr <2 x float>, ptr addrspace(1) %in, i32 %id
      %pair = load <2 x float>, ptr addrspace(1) %row
      %word = load i32, ptr addrspace(1) %row
      %small = trunc i32 %word to i7
      %both = ${narrowed}
      %a = extractelement <2 x T> %both, i32 0
      %b = extractelement <2 x T> %both, i32 1
      ${stores.join("\n")}
      ret void\n}`.replace(/\bT\b/g, type);
    const special = [0, -0, 1, -1, 2.5, -0.5, 0.49999997, 255.5, Infinity, -Infinity, NaN];
    const number = () =>
      random.below(3) === 0
        ? random.pick(special)
        : ((random.word() | 0) / 2 ** 31) * 2 ** (random.below(random.pick([12, 60])) - 5);
    const threads = 128;
    const buffers = [
      Array.from({ length: 2 * threads }, () => floatBits(number()) >>> 0),
      new Array(threads * results.length).fill(0),
    ];
    expectSameAsLlvm(text, [{ name: "k", threads, buffers }], undefined, (word) =>
      (word & 0x7fffffff) > 0x7f800000 ? NaN : word,
    );
  });
});
